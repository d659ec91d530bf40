//! Arguments and results, in both directions, for every prefix of four lists of twenty types.

use alloc::vec::Vec;
use core::mem::transmute;

use super::{Jit, LEVELS, Native, code_space};
use thimble_core::{Access, Builder, Signature, Type, Value};

const MOST: usize = 20;

/// Where a callee leaves its arguments, widened.
static mut RECEIVED: [u64; MOST] = [0; MOST];

/// A value's bits. An `i32` is sign-extended, so that a side which trusts the other to have done
/// that is found out.
trait Bits {
    const TYPE: Type;
    fn narrow(bits: u64) -> Self;
    fn widen(self) -> u64;
}

macro_rules! bits {
    ($($rust:ty: $type:ident, $narrow:expr, $widen:expr;)*) => {$(
        impl Bits for $rust {
            const TYPE: Type = Type::$type;
            fn narrow(bits: u64) -> Self { $narrow(bits) }
            fn widen(self) -> u64 { $widen(self) }
        }
    )*};
}

bits! {
    i32: I32, |bits| bits as i32, |value| value as u64;
    i64: I64, |bits| bits as i64, |value| value as u64;
    f32: F32, |bits| f32::from_bits(bits as u32), |value: f32| value.to_bits() as i32 as u64;
    f64: F64, f64::from_bits, f64::to_bits;
}

fn widen(builder: &mut Builder, value: Value) -> Value {
    match builder.type_of(value) {
        Type::I64 => value,
        Type::F64 => builder.bitcast(value, Type::I64),
        Type::I32 => builder.convert(value, Type::I64),
        _ => {
            let bits = builder.bitcast(value, Type::I32);
            builder.convert(bits, Type::I64)
        }
    }
}

/// The argument at a position, or past them the result. All halves differ, and many are negative.
fn sample(position: usize) -> u64 {
    0x9e37_79b9_c2b2_ae35_u64.wrapping_mul(2 * position as u64 + 1)
}

fn widened_sample(position: usize, of: Type) -> u64 {
    match of {
        Type::I32 | Type::F32 => sample(position) as i32 as u64,
        _ => sample(position),
    }
}

/// Rustc's two sides of one signature.
struct Case {
    parameters: &'static [Type],
    result: Type,
    /// Records its arguments, and returns the sample.
    callee: *const (),
    /// Calls an address with the samples, and widens the result.
    caller: unsafe fn(usize) -> u64,
}

/// Pushes a case for each prefix. Its result has the type that comes next in the list.
macro_rules! prefixes {
    ($cases:ident [$($name:ident: $type:ty,)*]) => {};
    ($cases:ident [$($name:ident: $type:ty,)*] $next:ident $($rest:ident)*) => {{
        extern "C" fn callee($($name: $type),*) -> $next {
            let arguments: &[u64] = &[$($name.widen()),*];
            // SAFETY: there is one thread, and no list is longer than the table.
            unsafe { (&raw mut RECEIVED).cast::<u64>().copy_from(arguments.as_ptr(), arguments.len()) };
            $next::narrow(sample(MOST))
        }
        unsafe fn caller(address: usize) -> u64 {
            // SAFETY: the caller compiled a function with this signature.
            let callee = unsafe { transmute::<usize, extern "C" fn($($type),*) -> $next>(address) };
            let _samples = &mut (0..).map(sample);
            callee($(<$type>::narrow(_samples.next().unwrap())),*).widen()
        }
        let (parameters, callee) = (&[$(<$type>::TYPE),*], callee as *const ());
        $cases.push(Case { parameters, result: $next::TYPE, callee, caller });
        // Each expansion's `argument` is a name of its own.
        prefixes!($cases [$($name: $type,)* argument: $next,] $($rest)*);
    }};
}

fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    prefixes!(cases [] i32 f64 i64 f32 i32 i32 f64 f32 i64 i32 f32 f64 i64 i32 f32 i64 f64 i32 f32 i64 f64);
    // Pairs that start at an odd register, and one that meets the last register.
    prefixes!(cases [] i32 i64 i64 i64 i64 i32 i64 i32 i32 i64 i32 i64 i64 i32 i32 i32 i64 i32 i32 i64 i32);
    // Floats that run out of their own registers, and then of the general ones.
    prefixes!(cases [] f32 f64 f32 f32 f64 f64 f32 f64 f32 f64 f32 f64 f64 f32 f32 f64 f32 f64 f32 f32 f64);
    // Floats that still find registers after the integers have gone to the stack.
    prefixes!(cases [] i32 i32 i32 i32 i32 i64 i32 i32 i32 i32 f32 i32 f64 i64 i32 f32 f32 i32 f64 i32 f32);
    assert_eq!(cases.len(), 4 * (MOST + 1));
    cases
}

/// Runs `call` for every case at each level, and checks what arrived and what came back.
fn check(call: fn(&mut Jit, &Case) -> u64) {
    let memory = code_space();
    for level in LEVELS {
        let mut jit = Jit::new(Native::native(), level, memory);
        for case in cases() {
            // SAFETY: there is one thread, here and below.
            unsafe { RECEIVED = [0; MOST] };
            let result = call(&mut jit, &case);
            let received = unsafe { RECEIVED };
            let parameters = case.parameters;
            let sent = parameters.iter().enumerate().map(|(at, &of)| widened_sample(at, of));
            assert_eq!(received[..parameters.len()], sent.collect::<Vec<_>>(), "{parameters:?}");
            assert_eq!(result, widened_sample(MOST, case.result), "{level:?} {parameters:?}");
        }
    }
}

fn call_from_rust(jit: &mut Jit, case: &Case, build: &mut dyn FnMut(&mut Builder)) -> u64 {
    let signature = Signature::new(case.parameters, Some(case.result));
    // SAFETY: the function has the case's signature.
    jit.function(signature, build, |address| unsafe { (case.caller)(address) })
}

/// In each of these conventions the caller clears up, so this may be given any arguments.
extern "C" fn ignore() {}

suite! {
    fn rust_calls_compiled_code() {
        check(|jit, case| call_from_rust(jit, case, &mut |builder| {
            let table = builder.external(&raw mut RECEIVED as usize);
            for position in 0..case.parameters.len() {
                let argument = builder.parameter(position);
                let bits = widen(builder, argument);
                builder.store(Access::new(Type::I64).offset(8 * position as i32), table, bits);
            }
            let result = builder.constant(case.result, sample(MOST));
            builder.ret(Some(result));
        }));
    }

    fn compiled_code_calls_rust() {
        check(|jit, case| {
            let build = &mut |builder: &mut Builder| {
                let constant = |(position, &of)| builder.constant(of, sample(position));
                let arguments: Vec<_> = case.parameters.iter().enumerate().map(constant).collect();
                let callee = builder.external(case.callee as usize);
                let result = builder.call(callee, &arguments, Some(case.result)).unwrap();
                let bits = widen(builder, result);
                builder.ret(Some(bits));
            };
            // SAFETY: that is the function's signature.
            let run = |address| unsafe { transmute::<usize, extern "C" fn() -> u64>(address)() };
            jit.function(Signature::new(&[], Some(Type::I64)), build, run)
        });
    }

    fn arguments_and_results_survive_other_calls() {
        check(|jit, case| call_from_rust(jit, case, &mut |builder| {
            let count = case.parameters.len();
            let arguments: Vec<_> = (0..count).map(|position| builder.parameter(position)).collect();
            let other = builder.external(ignore as *const () as usize);
            let callee = builder.external(case.callee as usize);
            // These fill every register that can carry an argument.
            let noise = [[builder.i64(-1); 8], [builder.f64(-1.0); 8]];
            builder.call(other, noise.as_flattened(), None);
            let result = builder.call(callee, &arguments, Some(case.result));
            builder.call(other, noise.as_flattened(), None);
            builder.ret(result);
        }));
    }
}
