//! All that a firmware needs to compile `a * b + c` and call it, on QEMU's RV32 `virt` machine.

#![no_std]
#![no_main]

use core::mem::MaybeUninit;

use semihosting::{println, process};
use thimble_core::code::{CodeBuffer, CodeSlot};
use thimble_core::{Compiler, Error, Options, Signature, Type};
use thimble_targets::riscv::{RiscV, SingleCore};

const ARENA_BYTES: usize = 64 << 10;
const CODE_BYTES: usize = 4 << 10;

#[global_allocator]
static HEAP: thimble_core::NoHeap = thimble_core::NoHeap;

core::arch::global_asm!(
    ".section .text.start, \"ax\"",
    ".globl _start",
    "_start: la sp, __stack_top",
    "tail {start}",
    start = sym start,
);

extern "C" fn start() -> ! {
    static mut ARENA: [MaybeUninit<u8>; ARENA_BYTES] = [MaybeUninit::uninit(); ARENA_BYTES];
    static mut CODE: [u8; CODE_BYTES] = [0; CODE_BYTES];
    // SAFETY: this runs once, and nothing else can name the two regions.
    let (arena, code) = unsafe {
        let arena = core::slice::from_raw_parts_mut((&raw mut ARENA).cast(), ARENA_BYTES);
        (arena, core::slice::from_raw_parts_mut((&raw mut CODE).cast(), CODE_BYTES))
    };
    match multiply_and_add(arena, code) {
        Ok(result) => println!("6 * 7 + 5 = {result}"),
        Err(error) => panic!("{error}"),
    }
    process::exit(0)
}

fn multiply_and_add(arena: &'static mut [MaybeUninit<u8>], code: &mut [u8]) -> Result<i32, Error> {
    let mut compiler = Compiler::with_arena(RiscV::native(), Options::new(), arena)?;
    // SAFETY: all of this machine's RAM can be executed, and it has one hart.
    let (platform, mut slots) = (unsafe { SingleCore::new() }, [CodeSlot::new()]);
    let mut buffer = CodeBuffer::new(code, &mut slots, &platform);

    let signature = Signature::new(&[Type::I32; 3], Some(Type::I32));
    let function = compiler.compile(&mut buffer, &signature, |builder| {
        let [a, b, c] = [0, 1, 2].map(|index| builder.parameter(index));
        let product = builder.mul(a, b);
        let sum = builder.add(product, c);
        builder.ret(Some(sum));
    })?;
    // SAFETY: the function only computes.
    Ok(unsafe { function.typed::<(i32, i32, i32), i32>()?.call((6, 7, 5)) })
}
