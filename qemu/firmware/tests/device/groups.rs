//! The members of a group call each other, wherever the group is moved.

use thimble_core::code::{CodeBuffer, CodeSlot};
use thimble_core::{Builder, Compiler, Error, Level, Options, Signature, Type};
use thimble_firmware::memory;
use thimble_firmware::native::PLATFORM;

const SIGNATURES: [Signature; 2] = [
    Signature::new(&[Type::I32], Some(Type::I64)),
    Signature::new(&[Type::I32, Type::I64], Some(Type::I64)),
];

/// Member 0 is the factorial, and member 1 multiplies that of one less by a factor.
fn factorial(member: usize, builder: &mut Builder) {
    let number = builder.parameter(0);
    if member == 0 {
        let (more, one) = (builder.label(), builder.i64(1));
        builder.branch_if(number, more);
        builder.ret(Some(one));
        builder.bind(more);
        let factor = builder.convert(number, Type::I64);
        let result = builder.call_member(1, &[number, factor]);
        return builder.ret(result);
    }
    let (factor, step) = (builder.parameter(1), builder.i32(-1));
    let less = builder.add(number, step);
    let rest = builder.call_member(0, &[less]).unwrap();
    let product = builder.mul(rest, factor);
    builder.ret(Some(product));
}

suite! {
    fn members_call_each_other_after_a_move() {
        let mut slots = [CodeSlot::new(), CodeSlot::new()];
        let mut buffer = CodeBuffer::new(memory::take_code_space().unwrap(), &mut slots, &PLATFORM);
        for level in [Level::O0, Level::O1, Level::O2] {
            let target = thimble_targets::host().unwrap();
            let mut compiler = Compiler::new(target, Options::new().level(level)).unwrap();
            let mut group = compiler.compile_group(&mut buffer, &SIGNATURES, factorial).unwrap();
            group.move_code(&mut buffer).unwrap();
            assert_eq!(group.typed::<(i32,), i64>(1).unwrap_err(), Error::WrongSignature);
            assert_eq!(group.typed::<(i32,), i64>(2).unwrap_err(), Error::WrongSignature);
            let whole = group.typed::<(i32,), i64>(0).unwrap();
            let scaled = group.typed::<(i32, i64), i64>(1).unwrap();
            // SAFETY: they only compute, in forty small frames.
            let results = unsafe { (whole.call((20,)), scaled.call((4, -7))) };
            assert_eq!(results, (2_432_902_008_176_640_000, -42));
        }
    }
}
