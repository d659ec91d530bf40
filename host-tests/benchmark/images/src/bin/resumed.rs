//! Compiles a module under QEMU, and runs it on the VexRiscv board.
//!
//! The first boot compiles, and saves all of memory but the stack and the heap. Booted from that
//! copy, the image finds the module ready, and runs it.
//!
//! The first boot's request is two bytes and the module. The first byte, and the second boot's choice, say
//! whether `misaligned-handler` is on. The second is the level's number.

#![no_std]
#![no_main]

extern crate alloc;

use alloc::vec;
use core::mem::MaybeUninit;
use core::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use benchmark_images::{Request, report};
use semihosting::fs::{self, File};
use semihosting::io::Read;
use thimble_core::code::{CodeBuffer, CodeSlot};
use thimble_core::{Compiler, Level, Options};
use thimble_firmware::counters::{Counts, measure};
use thimble_firmware::native::PLATFORM;
use thimble_firmware::{arch, memory};
use thimble_targets::riscv::RiscV;
use thimble_wasm::{Instance, Module, StackLimit, Store};

thimble_firmware::image!(stack = 256 << 10, heap = 4 << 20, code = 2 << 20, main = main);

/// All that the module borrows, as the second boot starts with an empty heap.
struct Kept {
    wasm: [u8; 512 << 10],
    storage: [u8; 256 << 10],
    slots: MaybeUninit<[CodeSlot; 1]>,
    buffer: MaybeUninit<CodeBuffer<'static>>,
    module: MaybeUninit<Module<'static>>,
}

static mut KEPT: MaybeUninit<Kept> = MaybeUninit::zeroed();
static MODULE: AtomicPtr<Module<'static>> = AtomicPtr::new(core::ptr::null_mut());

fn main() {
    // SAFETY: it is null, or the first boot has pointed it at a module that is kept.
    match unsafe { MODULE.load(Relaxed).as_ref() } {
        None => semihosting::process::exit(compile().map_or(1, |()| 0)),
        Some(module) => run(module),
    }
}

/// QEMU lacks the board's ports, so this speaks to it by semihosting.
fn compile() -> Option<()> {
    // SAFETY: only the first boot comes here, once, and zeros are valid for every field.
    let kept = unsafe { (&raw mut KEPT).cast::<Kept>().as_mut()? };
    let (mut file, mut length) = (File::open(c"request").ok()?, 0);
    while let read @ 1.. = file.read(&mut kept.wasm[length..]).ok()? {
        length += read;
    }
    let (&[has_handler, level], wasm) = kept.wasm[..length].split_first_chunk()?;
    let options = Options::new().level(if level == 2 { Level::O2 } else { Level::O1 });

    let mut compiler =
        Compiler::new(RiscV::rv32imac().misaligned_handler(has_handler != 0), options).ok()?;
    let space = memory::take_code_space()?;
    let saved = memory::program().start..space.as_ptr_range().end.addr();
    let slots = kept.slots.write([CodeSlot::new()]);
    let buffer = kept.buffer.write(CodeBuffer::new(space, slots, &PLATFORM));
    let module = Module::new(&mut compiler, buffer, wasm, &mut kept.storage).ok()?;
    MODULE.store(kept.module.write(module), Relaxed);

    // SAFETY: the range is RAM, and only the emulator reads it.
    let saved = unsafe { core::slice::from_raw_parts(saved.start as *const u8, saved.len()) };
    fs::write(c"reply", saved).ok()
}

fn run(module: &Module) {
    let request = Request::read();
    if request.choice != 0 {
        // SAFETY: the code space holds only the module.
        unsafe { arch::finish_misaligned_accesses() };
    }
    let mut linear_memory =
        vec![0; module.memory().map_or(0, |memory| memory.minimum_bytes() as usize)];
    let mut store_storage = vec![MaybeUninit::uninit(); module.instance_bytes() + 1024];
    let mut store = Store::new(&mut store_storage, ());
    // SAFETY: the stack is twice as large, and little of it is in use.
    let stack = unsafe { StackLimit::below_here(128 << 10) };
    let instance = Instance::new(&mut store, stack, module, &[], &mut linear_memory).unwrap();
    let entry = instance.get_typed_func::<i32, i32>(&store, "run").unwrap();
    let (result, running) = measure(|| entry.call(&mut store, stack, request.argument));
    report(result.unwrap(), Counts::default(), running);
}
