//! Specialises a saturating Q15 FIR filter for coefficients that arrive at run time. Each new filter
//! is compiled while the old one is live, and its cost is printed beside the generic loop's.

#![no_std]
#![no_main]

use core::hint::black_box;

use thimble_core::code::{CodeBuffer, CodeSlot, Function};
use thimble_core::{Access, BinaryOp, Builder, Compiler, Options, Signature, Type};
use thimble_firmware::native::{Architecture, PLATFORM};
use thimble_firmware::{counters, memory, println};

thimble_firmware::image!(stack = 32 << 10, heap = 68 << 10, code = 8 << 10, main = main);

const TAPS: usize = 11;
const OUTPUTS: usize = 256;
type Samples = [i16; OUTPUTS + TAPS - 1];

#[inline(never)]
fn generic(coefficients: &[i16], input: &[i16], output: &mut [i16]) {
    for (window, result) in input.windows(coefficients.len()).zip(output) {
        let products = window.iter().zip(coefficients).map(|(&x, &c)| i32::from(x) * i32::from(c));
        *result = (products.fold(0, i32::wrapping_add) >> 15).clamp(-0x8000, 0x7fff) as i16;
    }
}

/// Builds `fn(input, output, count)`, with the taps unrolled and the zero ones left out.
fn specialise(builder: &mut Builder, coefficients: &[i16]) {
    let [input, output, count] = [0, 1, 2].map(|index| builder.parameter_variable(index));
    let (top, sample) = (builder.label(), Access::new(Type::I32).narrow_signed(2));
    builder.bind_loop(top);
    let [from, to, left] = [input, output, count].map(|variable| builder.get(variable));
    let mut sum = builder.i32(0);
    for (tap, &coefficient) in coefficients.iter().enumerate().filter(|(_, c)| **c != 0) {
        let (x, c) =
            (builder.load(sample.offset(2 * tap as i32), from), builder.i32(coefficient.into()));
        let product = builder.mul(x, c);
        sum = builder.add(sum, product);
    }
    let [one, two, fifteen] = [1, 2, 15].map(|number| builder.i32(number));
    let scaled = builder.binary(BinaryOp::ShiftRight, sum, fifteen);
    let result = builder.saturate(scaled, 16);
    builder.store(sample, to, result);

    let next = [builder.offset(from, two), builder.offset(to, two), builder.sub(left, one)];
    for (variable, value) in [input, output, count].into_iter().zip(next) {
        builder.set(variable, value);
    }
    builder.branch_if(next[2], top);
    builder.seal(top);
    builder.ret(None);
}

fn apply(filter: &Function, input: &Samples) -> [i16; OUTPUTS] {
    let mut output = [0; OUTPUTS];
    let typed = filter.typed::<(*const i16, *mut i16, i32), ()>().unwrap();
    // SAFETY: it reads `TAPS` samples for each of the outputs, and writes those.
    unsafe { typed.call((input.as_ptr(), output.as_mut_ptr(), OUTPUTS as i32)) };
    output
}

fn main() {
    let mut compiler = Compiler::new(Architecture::native(), Options::new()).unwrap();
    let mut slots = [CodeSlot::new(), CodeSlot::new()];
    let mut buffer = CodeBuffer::new(memory::take_code_space().unwrap(), &mut slots, &PLATFORM);
    let signature = Signature::new(&[Type::Ptr, Type::Ptr, Type::I32], None);
    let input: Samples = core::array::from_fn(|index| (index * index * 97) as i16);

    let half_band: [i16; TAPS] = [307, 0, -2014, 0, 9899, 16384, 9899, 0, -2014, 0, 307];
    let sharpen = [0, 0, 0, -4096, -8192, 32767, -8192, -4096, 0, 0, 0];
    let mut live = None;
    for coefficients in black_box([half_band, sharpen, half_band]) {
        let new =
            compiler.compile(&mut buffer, &signature, |builder| specialise(builder, &coefficients));
        if let Some((old, its_output)) = &live {
            assert_eq!(apply(old, &input), *its_output, "the old filter runs until the swap");
        }
        let (new, mut expected) = (new.unwrap(), [0; OUTPUTS]);
        let ((), slow) =
            counters::measure(|| generic(black_box(&coefficients), &input, &mut expected));
        let (output, fast) = counters::measure(|| apply(&new, &input));
        assert_eq!(output, expected);
        println!("specialised: {} instructions; generic: {}", fast.instructions, slow.instructions);
        // Dropping the old filter frees its space for the next.
        live = Some((new, output));
    }
}
