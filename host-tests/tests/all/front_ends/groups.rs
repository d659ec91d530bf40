use thimble_core::code::{CodeBuffer, CodeSlot};
use thimble_core::workstation::Simulator;
use thimble_core::{Builder, Compiler, Error, Misuse, Signature, Type};

use super::{UNARY, checking, compiled, targets};
use crate::code_buffer::NeverRun;

/// Member 0 says whether a number is even, and member 1 whether it is odd.
fn parity(member: usize, builder: &mut Builder) {
    let (number, more) = (builder.parameter(0), builder.label());
    builder.branch_if(number, more);
    let answer = builder.i32((member == 0).into());
    builder.ret(Some(answer));
    builder.bind(more);
    let step = builder.i32(-1);
    let less = builder.add(number, step);
    let answer = builder.call_member(1 - member, &[less]);
    builder.ret(answer);
}

#[test]
fn members_call_each_other() {
    for target in targets() {
        let mut simulator = Simulator::new(target, checking()).unwrap();
        // The second group's members must not reach the first's.
        simulator.build_group(&[UNARY; 2], |_, builder| builder.trap(1)).unwrap();
        let addresses = simulator.build_group(&[UNARY; 2], parity).unwrap();
        for number in 0..5 {
            assert_eq!(simulator.call(addresses[0], &[number]), Ok(1 - number % 2));
            assert_eq!(simulator.call(addresses[1], &[number]), Ok(number % 2));
        }
    }
}

#[test]
fn a_group_is_published_whole_or_not_at_all() {
    for target in targets() {
        let mut compiler = Compiler::new(target, checking()).unwrap();
        let (mut space, mut slots) = ([0; 1024], [CodeSlot::new()]);
        let mut buffer = CodeBuffer::new(&mut space, &mut slots, &NeverRun);
        let free = buffer.reclaim();
        let unlike = [UNARY, Signature::new(&[Type::I64], Some(Type::I32))];
        let refused =
            compiler.compile_group(&mut buffer, &[UNARY, UNARY, unlike[1]], |member, it| {
                parity(member % 2, it)
            });
        assert_eq!(refused.unwrap_err(), Error::Invalid(Misuse::WrongType));
        assert_eq!(compiler.diagnosis().unwrap().member(), 2);
        let mismatched = compiler.compile_group(&mut buffer, &unlike, parity).map(drop);
        assert_eq!(mismatched, Err(Error::Invalid(Misuse::WrongType)));
        assert_eq!(compiler.diagnosis().unwrap().member(), 0);
        assert_eq!(buffer.reclaim(), free);

        let group = compiler.compile_group(&mut buffer, &[UNARY; 2], parity).unwrap();
        let [even, odd] = [0, 1].map(|member| group.address(member).unwrap());
        assert!(even < odd && group.contains(even) && group.contains(odd));
        assert!(group.frame_bytes(1).unwrap() > 0);
        assert_eq!((group.member_count(), group.address(2)), (2, None));
    }
}

#[test]
fn a_function_alone_has_no_members_to_call() {
    let mut compiler = Compiler::new(targets()[0], checking()).unwrap();
    let refused = compiled(&mut compiler, &UNARY, |builder| parity(1, builder), |_| ());
    assert_eq!(refused, Err(Error::Invalid(Misuse::UnknownMember)));
}
