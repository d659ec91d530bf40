//! The least that an image can hold and still load, link and run any WebAssembly module.
//! `thimble size` measures it. It exits with 0 if its own small module gives the right result.

#![no_std]
#![no_main]

use core::hint::black_box;
use core::mem::MaybeUninit;

use thimble_core::code::{CodeBuffer, CodeSlot};
use thimble_core::{Compiler, Options};
use thimble_firmware::native::{Architecture, PLATFORM};
use thimble_firmware::{io, memory, stack};
use thimble_wasm::{Instance, Module, StackLimit, Store};

thimble_firmware::image!(stack = 32 << 10, heap = 68 << 10, code = 16 << 10, main = start);

/// `(func (export "run") (param i32) (result i32) (i32.mul (local.get 0) (local.get 0)))`
const SQUARE: &[u8] = b"\0asm\x01\0\0\0\
    \x01\x06\x01\x60\x01\x7f\x01\x7f\
    \x03\x02\x01\0\
    \x07\x07\x01\x03run\0\0\
    \x0a\x09\x01\x07\0\x20\0\x20\0\x6c\x0b";

struct Host;

impl thimble_wasm::wasi::Wasi for Host {}

fn start() {
    io::exit(u8::from(run(black_box(SQUARE)) != Some(49)))
}

fn run(wasm: &[u8]) -> Option<i32> {
    let new = if cfg!(feature = "only-o0") { Compiler::only_o0 } else { Compiler::new };
    let mut compiler = new(Architecture::native(), black_box(Options::new())).ok()?;
    let (mut slots, mut module_storage) = ([CodeSlot::new()], [0; 512]);
    let mut buffer = CodeBuffer::new(memory::take_code_space()?, &mut slots, &PLATFORM);
    #[cfg(not(feature = "fuel"))]
    let module = Module::new(&mut compiler, &mut buffer, wasm, &mut module_storage).ok()?;
    #[cfg(feature = "fuel")]
    let module = {
        let options = thimble_wasm::Options::new().fuel(true);
        Module::with_options(&mut compiler, &mut buffer, wasm, &mut module_storage, options).ok()?
    };

    let mut store_storage = [MaybeUninit::uninit(); 1024];
    #[cfg(feature = "backtraces")]
    let mut frames = [MaybeUninit::uninit(); 4];
    let mut store = Store::new(&mut store_storage, Host);
    #[cfg(feature = "backtraces")]
    store.set_backtrace(&mut frames);
    #[cfg(feature = "fuel")]
    store.set_fuel(black_box(1));
    #[cfg(feature = "wasi")]
    thimble_wasm::wasi::link(black_box(&mut thimble_wasm::Linker::<8>::new()), &mut store, &module)
        .ok()?;
    // SAFETY: the reserve lies between this limit and the bottom of the only stack.
    let stack = unsafe { StackLimit::new(stack::bottom() + StackLimit::RUNTIME_RESERVE_BYTES) };
    let instance =
        Instance::new(&mut store, stack, &module, black_box(&[]), black_box(&mut [])).ok()?;
    let result =
        instance.get_typed_func::<i32, i32>(&store, "run").ok()?.call(&mut store, stack, 7);
    #[cfg(feature = "backtraces")]
    black_box(store.backtrace().first().and_then(|frame| frame.name(&store)));
    result.ok()
}
