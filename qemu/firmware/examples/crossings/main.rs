//! Counts the instructions of a call out to the host, in from the host, and between two instances.

#![no_std]
#![no_main]

mod rounds;

use core::mem::MaybeUninit;

use rounds::{WASM, report};
use thimble_core::code::{CodeBuffer, CodeSlot};
use thimble_core::{Compiler, Options};
use thimble_firmware::memory;
use thimble_firmware::native::{Architecture, PLATFORM};
use thimble_wasm::{Error, Linker, Module, StackLimit, Store};

thimble_firmware::image!(stack = 64 << 10, heap = 72 << 10, code = 4 << 10, main = main);

fn main() {
    cross().unwrap();
}

fn cross() -> Result<(), Error> {
    let (mut slots, mut tables) = ([CodeSlot::new()], [0; 512]);
    let mut buffer = CodeBuffer::new(memory::take_code_space().unwrap(), &mut slots, &PLATFORM);
    let mut compiler = Compiler::new(Architecture::native(), Options::new())?;
    let module = Module::new(&mut compiler, &mut buffer, WASM, &mut tables)?;
    // SAFETY: the image's stack has more than this left.
    let stack = unsafe { StackLimit::below_here(8 << 10) };

    let mut storage = [MaybeUninit::uninit(); 2048];
    let (store, mut linker) = (&mut Store::new(&mut storage, ()), Linker::<1>::new());
    linker.func_wrap(store, "env", "echo", |value: i32| value)?;
    let first = linker.instantiate_and_start(store, stack, &module, &mut [])?;
    let mut linker = Linker::<1>::new();
    let second =
        linker.instance("env", first)?.instantiate_and_start(store, stack, &module, &mut [])?;

    for (name, instance) in [("import", first), ("instance", second)] {
        let rounds = instance.get_typed_func::<i32, i32>(store, "rounds")?;
        report(name, |count| rounds.call(store, stack, count).unwrap());
    }
    let echo = first.get_typed_func::<i32, i32>(store, "echo")?;
    report("export", |count| {
        (1..count + 1).map(|value| echo.call(store, stack, value).unwrap()).sum()
    });
    Ok(())
}
