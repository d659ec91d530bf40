//! Builds `a * b + c`, and calls it.

#![no_std]
#![no_main]

use thimble_core::code::{CodeBuffer, CodeSlot};
use thimble_core::{Compiler, Options, Signature, Type};
use thimble_firmware::native::{Architecture, PLATFORM};
use thimble_firmware::{memory, println};

// The heap is one static region, and only the compiler's arena comes from it.
thimble_firmware::image!(stack = 32 << 10, heap = 68 << 10, code = 4 << 10, main = main);

fn main() {
    let mut compiler = Compiler::new(Architecture::native(), Options::new()).unwrap();
    let mut slots = [CodeSlot::new()];
    let mut buffer = CodeBuffer::new(memory::take_code_space().unwrap(), &mut slots, &PLATFORM);

    let signature = Signature::new(&[Type::I32; 3], Some(Type::I32));
    let function = compiler.compile(&mut buffer, &signature, |builder| {
        let [a, b, c] = [0, 1, 2].map(|index| builder.parameter(index));
        let product = builder.mul(a, b);
        let sum = builder.add(product, c);
        builder.ret(Some(sum));
    });
    let function = function.unwrap();
    // SAFETY: the function only computes.
    let result = unsafe { function.typed::<(i32, i32, i32), i32>().unwrap().call((6, 7, 5)) };
    println!("6 * 7 + 5 = {result}");
}
