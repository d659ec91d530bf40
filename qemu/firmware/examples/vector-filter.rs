//! Specialises a Q15 FIR filter that works on eight samples at once, for coefficients that arrive at
//! run time. Its cost is printed beside that of a generic loop.

#![no_std]
#![no_main]

use core::hint::black_box;

use thimble_core::VectorOp::{Add, Narrow, ShiftRight, Splat, WideningMulHigh, WideningMulLow};
use thimble_core::code::{CodeBuffer, CodeSlot};
use thimble_core::{Access, Builder, Compiler, Lanes, Options, Signature, Type};
use thimble_firmware::native::{Architecture, PLATFORM};
use thimble_firmware::{counters, memory, println};

thimble_firmware::image!(stack = 32 << 10, heap = 68 << 10, code = 8 << 10, main = main);

const TAPS: usize = 11;
const OUTPUTS: usize = 256;

#[inline(never)]
fn generic(coefficients: &[i16], input: &[i16], output: &mut [i16]) {
    for (window, result) in input.windows(coefficients.len()).zip(output) {
        let products = window.iter().zip(coefficients).map(|(&x, &c)| i32::from(x) * i32::from(c));
        *result = (products.fold(0, i32::wrapping_add) >> 15).clamp(-0x8000, 0x7fff) as i16;
    }
}

/// Builds `fn(input, output, groups)`, where a group is eight outputs. Zero taps are left out.
fn specialise(builder: &mut Builder, coefficients: &[i16]) {
    let [input, output, groups] = [0, 1, 2].map(|index| builder.parameter_variable(index));
    let (top, samples) = (builder.label(), Access::new(Type::V128).aligned(2));
    builder.bind_loop(top);
    let [from, to, left] = [input, output, groups].map(|variable| builder.get(variable));
    // Four sums of 32 bits each.
    let mut sums = [builder.v128(0); 2];
    for (tap, &coefficient) in coefficients.iter().enumerate().filter(|(_, c)| **c != 0) {
        let (window, factor) =
            (builder.load(samples.offset(2 * tap as i32), from), builder.i32(coefficient.into()));
        let factors = builder.vector(Splat, Lanes::I16x8, &[factor]);
        for (sum, half) in sums.iter_mut().zip([WideningMulLow, WideningMulHigh]) {
            let products = builder.vector(half, Lanes::I16x8, &[window, factors]);
            *sum = builder.vector(Add, Lanes::I32x4, &[*sum, products]);
        }
    }
    let [one, fifteen, sixteen] = [1, 15, 16].map(|number| builder.i32(number));
    let scaled = sums.map(|sum| builder.vector(ShiftRight, Lanes::I32x4, &[sum, fifteen]));
    let results = builder.vector(Narrow, Lanes::I32x4, &scaled);
    builder.store(samples, to, results);

    let next = [builder.offset(from, sixteen), builder.offset(to, sixteen), builder.sub(left, one)];
    for (variable, value) in [input, output, groups].into_iter().zip(next) {
        builder.set(variable, value);
    }
    builder.branch_if(next[2], top);
    builder.seal(top);
    builder.ret(None);
}

fn main() {
    let mut compiler = Compiler::new(Architecture::native(), Options::new()).unwrap();
    let mut slots = [CodeSlot::new()];
    let mut buffer = CodeBuffer::new(memory::take_code_space().unwrap(), &mut slots, &PLATFORM);
    let signature = Signature::new(&[Type::Ptr, Type::Ptr, Type::I32], None);
    let input: [i16; OUTPUTS + TAPS - 1] =
        core::array::from_fn(|index| (index * index * 97) as i16);
    let coefficients: [i16; TAPS] =
        black_box([307, 0, -2014, 0, 9899, 16384, 9899, 0, -2014, 0, 307]);

    let filter = compiler
        .compile(&mut buffer, &signature, |builder| specialise(builder, &coefficients))
        .unwrap();
    let typed = filter.typed::<(*const i16, *mut i16, i32), ()>().unwrap();
    let (mut output, mut expected) = ([0; OUTPUTS], [0; OUTPUTS]);
    let ((), slow) = counters::measure(|| generic(black_box(&coefficients), &input, &mut expected));
    // SAFETY: it reads `TAPS` samples for each of the outputs, and writes those.
    let ((), fast) = counters::measure(|| unsafe {
        typed.call((input.as_ptr(), output.as_mut_ptr(), OUTPUTS as i32 / 8))
    });
    assert_eq!(output, expected);
    println!("specialised: {} instructions; generic: {}", fast.instructions, slow.instructions);
}
