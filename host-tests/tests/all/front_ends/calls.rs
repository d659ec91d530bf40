//! Tail calls, two results, narrow types and variadic calls in the simulator, and what is refused.
//! The device suites hold them to clang and rustc.

use thimble_core::workstation::{Simulator, Stop};
use thimble_core::{Access, BinaryOp, Builder, Callee, Compiler, Error, Misuse, Signature, Type};

use super::{UNARY, checking, compiled, targets};

use Type::*;

const DIVIDE: Signature = Signature::with_two_results(&[I64, U8], [I64, U8]);
const HOST: usize = 0x40;

/// Counts down by tail calls, through both members, and ends in the host.
fn count_down(member: usize, builder: &mut Builder, cuts: bool) {
    if cuts {
        builder.cut();
    }
    let (left, divisor, one) = (builder.parameter(0), builder.parameter(1), builder.i64(1));
    let low = builder.convert(left, U16);
    let more = builder.label();
    builder.branch_if(low, more);
    let host = builder.external(HOST);
    builder.tail_call(Callee::Pointer(host, DIVIDE), &[left, divisor]);
    builder.bind(more);
    let less = builder.sub(left, one);
    builder.tail_call(Callee::Member(1 - member), &[less, divisor]);
}

#[test]
fn tail_calls_open_no_frames_and_carry_two_results() {
    for (target, cuts) in targets().into_iter().skip(1).take(2).zip([false, true]) {
        let mut simulator = Simulator::new(target, checking()).unwrap();
        simulator.define_pair_host(HOST, &DIVIDE, |_, values| {
            Ok([values[0] / values[1], values[0] % values[1]])
        });
        let group =
            simulator.build_group(&[DIVIDE; 2], |member, it| count_down(member, it, cuts)).unwrap();
        assert_eq!(
            simulator.call_pair(group[0], &[0x3_0fff, 0x107]),
            Ok([0x3_0000 / 7, 0x3_0000 % 7])
        );
    }
}

#[test]
fn members_share_results_that_c_would_return_through_memory() {
    let divide = |member, builder: &mut Builder| {
        let (number, divisor) = (builder.parameter(0), builder.parameter(1));
        if member == 0 {
            let [quotient, remainder] = builder.call_pair(Callee::Member(1), &[number, divisor]);
            return builder.ret_pair(quotient, remainder);
        }
        let divisor = builder.convert(divisor, I64);
        let [quotient, remainder] =
            [BinaryOp::Div, BinaryOp::Rem].map(|it| builder.binary(it, number, divisor));
        let remainder = builder.convert(remainder, I32);
        builder.ret_pair(quotient, remainder);
    };
    for target in targets() {
        let mut simulator = Simulator::new(target, checking()).unwrap();
        let group = simulator.build_group(&[DIVIDE; 2], divide).unwrap();
        assert_eq!(simulator.call_pair(group[0], &[-23i64 as u64, 5]), Ok([-4i64 as u64, 253]));
        let through_a_pointer =
            simulator.build_group(&[DIVIDE; 2], |member, it| count_down(member, it, false));
        let refusal =
            (target.pointer_bytes() == 4).then_some(Error::Invalid(Misuse::ResultsInMemory));
        assert_eq!(through_a_pointer.err(), refusal);
    }
}

#[test]
fn a_variadic_host_gets_promoted_arguments_and_must_be_called_as_one() {
    const PRINT: Signature = Signature::new(&[I8], Some(I16));
    for (signature, expected) in [
        (PRINT.variadic(), Ok(0xffff_8000)),
        (Signature::new(&[I8, F64], Some(I16)), Err(Stop::WrongSignature)),
    ] {
        let mut simulator = Simulator::new(targets()[0], checking()).unwrap();
        simulator.define_host(HOST, &signature, |_, values| {
            assert_eq!(values, [0xffff_ff80, 0.5f64.to_bits()]);
            Ok(0x1_8000)
        });
        let function = simulator.build(&UNARY, |builder| {
            let (host, arguments) =
                (builder.external(HOST), [builder.parameter(0), builder.f32(0.5)]);
            let result = builder.call_with(Callee::Pointer(host, PRINT.variadic()), &arguments);
            builder.ret(result);
        });
        assert_eq!(simulator.call(function.unwrap(), &[0x180]), expected);
    }
}

#[test]
fn narrow_types_load_convert_and_make_constants_as_rust_does() {
    let mut simulator = Simulator::new(targets()[0], checking()).unwrap();
    let memory = simulator.allocate(&[0x80, 0xff]).unwrap();
    let expected = [
        (I8, [-128, 0x45, 127, -2]),
        (U8, [128, 0x45, 255, 254]),
        (I16, [-128, 0x2345, 300, -2]),
        (U16, [0xff80, 0x2345, 300, 0xfffe]),
    ];
    for (of, values) in expected {
        for (way, value) in values.into_iter().enumerate() {
            let function = simulator.build(&UNARY, |builder| {
                let (pointer, wide, float) = (
                    builder.external(memory as usize),
                    builder.i64(0x1_0001_2345),
                    builder.f64(300.9),
                );
                let made = [
                    builder.load(Access::new(of), pointer),
                    builder.convert(wide, of),
                    builder.convert(float, of),
                    builder.constant(of, !1),
                ];
                builder.ret(Some(made[way]));
            });
            assert_eq!(
                simulator.call(function.unwrap(), &[0]),
                Ok(u64::from(value as u32)),
                "{of:?} {way}"
            );
        }
    }
}

#[test]
fn misuse_is_refused() {
    const MANY: Signature = Signature::new(&[I32; 9], Some(I32));
    fn tail_call(builder: &mut Builder, signature: Signature, count: usize) {
        let (callee, zero) = (builder.external(HOST), builder.i32(0));
        builder.tail_call(Callee::Pointer(callee, signature), &vec![zero; count]);
    }
    let cases: [(_, fn(&mut Builder), _); 8] = [
        (UNARY, |it| tail_call(it, MANY, 9), Misuse::TailCallOnStack),
        (UNARY, |it| tail_call(it, UNARY.variadic(), 2), Misuse::TailCallOnStack),
        (UNARY, |it| tail_call(it, Signature::new(&[I32], Some(U8)), 1), Misuse::TailCallResults),
        (UNARY, |it| tail_call(it, UNARY, 2), Misuse::WrongArgumentCount),
        (UNARY.variadic(), |it| it.trap(0), Misuse::VariadicFunction),
        (UNARY, |it| _ = it.variable(U8), Misuse::NarrowType),
        (DIVIDE, |it| it.ret(None), Misuse::WrongArgumentCount),
        (
            UNARY,
            |it| {
                let zero = it.i32(0);
                it.ret_pair(zero, zero)
            },
            Misuse::WrongArgumentCount,
        ),
    ];
    for target in targets() {
        for (signature, front_end, why) in cases {
            let mut compiler = Compiler::new(target, checking()).unwrap();
            assert_eq!(
                compiled(&mut compiler, &signature, front_end, |_| ()),
                Err(Error::Invalid(why))
            );
        }
    }
}
