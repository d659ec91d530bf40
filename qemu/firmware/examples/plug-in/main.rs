//! Hosts a WebAssembly plug-in that calls an import. When it traps, the next version takes its place.

#![no_std]
#![no_main]

use core::mem::MaybeUninit;

use thimble_core::code::{CodeBuffer, CodeSlot};
use thimble_core::{Compiler, Options};
use thimble_firmware::native::{Architecture, PLATFORM};
use thimble_firmware::{memory, println};
use thimble_wasm::{Caller, Error, Linker, Module, StackLimit, Store};

// With the static data this is under 256 KiB. The program itself would be in flash.
thimble_firmware::image!(stack = 48 << 10, heap = 68 << 10, code = 64 << 10, main = main);

const VERSIONS: [&[u8]; 2] = [include_bytes!("version-1.wasm"), include_bytes!("version-2.wasm")];

#[repr(align(8))]
struct LinearMemory([u8; 4096]);

/// Gives events to a plug-in until it traps. The event that it trapped on stays in the queue.
fn serve(module: &Module, events: &mut &[(i32, i32)]) -> Result<(), Error> {
    let (mut storage, mut linear_memory) = ([MaybeUninit::uninit(); 1024], LinearMemory([0; 4096]));
    let mut store = Store::new(&mut storage, ());
    let mut linker = Linker::<1>::new();
    linker.func_wrap(&mut store, "host", "report", |_: Caller<()>, percent: i32| {
        println!("{percent}%")
    })?;

    // SAFETY: the image's stack has more than this left.
    let stack = unsafe { StackLimit::below_here(8 << 10) };
    let instance = linker.instantiate_and_start(&mut store, stack, module, &mut linear_memory.0)?;
    let handle = instance.get_typed_func::<(i32, i32), ()>(&store, "handle")?;
    while let Some((&event, later)) = events.split_first() {
        handle.call(&mut store, stack, event)?;
        *events = later;
    }
    Ok(())
}

fn main() {
    let mut compiler = Compiler::new(Architecture::native(), Options::new()).unwrap();
    let mut slots = [CodeSlot::new()];
    let mut buffer = CodeBuffer::new(memory::take_code_space().unwrap(), &mut slots, &PLATFORM);

    let mut events = &[(30, 120), (2, 0), (9, 10)][..];
    for wasm in VERSIONS {
        let mut storage = [0; 1024];
        let module = Module::new(&mut compiler, &mut buffer, wasm, &mut storage).unwrap();
        match serve(&module, &mut events) {
            Ok(()) => return,
            // Dropping the module frees its code's space for the next.
            Err(trap) => println!("swapping the plug-in: {trap}"),
        }
    }
}
