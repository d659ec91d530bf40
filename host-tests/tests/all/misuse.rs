//! A front end that breaks a rule of the builder is told which, and spoils nothing.

use thimble_core::code::{CodeBuffer, CodeSlot};
use thimble_core::{
    Access, BinaryOp, Builder, Compiler, Error, Misuse, Options, Signature, Type, UnaryOp,
};
use thimble_targets::riscv::RiscV;

use crate::code_buffer::NeverRun;

type FrontEnd = fn(&mut Builder);

/// Compiles `fn(i32, *mut u8)`, which returns where the front end leaves off.
fn compile(compiler: &mut Compiler, front_end: &dyn Fn(&mut Builder)) -> Result<Vec<u8>, Error> {
    let (mut space, mut slots) = ([0; 1024], [CodeSlot::new()]);
    let mut buffer = CodeBuffer::new(&mut space, &mut slots, &NeverRun);
    let free = buffer.reclaim();
    let signature = Signature::new(&[Type::I32, Type::Ptr], None);
    let function = compiler.compile(&mut buffer, &signature, front_end);
    let bytes = function.map(|function| function.bytes().to_vec());
    assert_eq!(buffer.reclaim(), free);
    bytes
}

fn compiler() -> Compiler {
    Compiler::new(RiscV::rv32imac(), Options::new().verify_each(true)).unwrap()
}

fn load(builder: &mut Builder, access: Access) {
    let pointer = builder.parameter(1);
    builder.load(access, pointer);
}

const CASES: &[(Misuse, FrontEnd)] = &[
    (Misuse::WrongType, |builder| {
        let (narrow, wide) = (builder.parameter(0), builder.i64(1));
        builder.add(narrow, wide);
    }),
    (Misuse::WrongType, |builder| {
        let wide = builder.i64(1);
        builder.binary(BinaryOp::MulQ15, wide, wide);
    }),
    (Misuse::WrongType, |builder| {
        let integer = builder.parameter(0);
        builder.unary(UnaryOp::Sqrt, integer);
    }),
    (Misuse::WrongType, |builder| {
        let integer = builder.parameter(0);
        builder.load(Access::new(Type::I32), integer);
    }),
    (Misuse::UnknownVariable, |builder| _ = builder.parameter(2)),
    (Misuse::StaleLabel, |builder| {
        let label = builder.label();
        builder.bind(label);
        builder.jump(label);
    }),
    (Misuse::UnboundLabel, |builder| {
        let (label, condition) = (builder.label(), builder.parameter(0));
        builder.branch_if(condition, label);
    }),
    (Misuse::BoundTwice, |builder| {
        let label = builder.label();
        builder.bind_loop(label);
        builder.bind(label);
    }),
    (Misuse::NotALoop, |builder| {
        let label = builder.label();
        builder.seal(label);
    }),
    (Misuse::WrongArgumentCount, |builder| _ = builder.call_self(&[])),
    (Misuse::WrongArgumentCount, |builder| {
        let surplus = builder.parameter(0);
        builder.ret(Some(surplus));
    }),
    (Misuse::OutOfRange, |builder| load(builder, Access::new(Type::I32).narrow(3))),
    (Misuse::OutOfRange, |builder| load(builder, Access::new(Type::I32).narrow(0))),
    (Misuse::OutOfRange, |builder| load(builder, Access::new(Type::F32).narrow(2))),
    (Misuse::OutOfRange, |builder| load(builder, Access::new(Type::I32).aligned(3))),
    (Misuse::OutOfRange, |builder| _ = builder.stack_slot(4, 16)),
    (Misuse::OutOfRange, |builder| {
        let word = builder.parameter(0);
        builder.saturate(word, 32);
    }),
];

#[test]
fn each_broken_rule_is_named() {
    let sound = |builder: &mut Builder| {
        load(builder, Access::new(Type::I32).volatile());
        builder.ret(None);
    };
    let (used, fresh) = (&mut compiler(), compile(&mut compiler(), &sound).unwrap());
    for (index, &(rule, front_end)) in CASES.iter().enumerate() {
        let outcome = compile(used, &|builder| {
            front_end(builder);
            builder.ret(None);
        });
        assert_eq!(outcome, Err(Error::Invalid(rule)), "case {index}");
        assert_eq!(compile(used, &sound).as_ref(), Ok(&fresh), "after case {index}");
    }
    assert_eq!(compile(used, &|_| {}), Err(Error::Invalid(Misuse::MissingReturn)));
    assert_eq!(compile(used, &|builder| builder.abandon()), Err(Error::Abandoned));
}

#[test]
fn a_volatile_load_is_kept_whatever_else_is_promised() {
    let length = |access: Access| {
        let unread_load = |builder: &mut Builder| {
            load(builder, access);
            builder.ret(None);
        };
        compile(&mut compiler(), &unread_load).unwrap().len()
    };
    let word = Access::new(Type::I32);
    assert!(length(word.volatile()) > length(word.invariant()));
    assert_eq!(length(word.volatile().invariant()), length(word.volatile()));
    assert_eq!(length(word.invariant().volatile()), length(word.volatile()));
}

#[test]
fn an_arena_that_cannot_be_had_is_refused() {
    for bytes in [0, 511, usize::MAX / 2, usize::MAX] {
        let refusal = Compiler::new(RiscV::rv32imac(), Options::new().arena_bytes(bytes)).err();
        assert_eq!(refusal, Some(Error::NoArena), "{bytes}");
    }
}

#[test]
fn a_loop_that_nothing_enters_leaves_no_code() {
    let front_end = |builder: &mut Builder, has_loop: bool| {
        builder.ret(None);
        builder.cut();
        if has_loop {
            let head = builder.label();
            builder.bind_loop(head);
            let [number, pointer] = [0, 1].map(|index| builder.parameter(index));
            builder.store(Access::new(Type::I32), pointer, number);
            builder.branch_if(number, head);
            builder.seal(head);
            builder.ret(None);
        }
    };
    let regions = [false, true].map(|has_loop| {
        let options = Options::new().verify_each(true);
        let mut compiler = Compiler::new(RiscV::rv64gc(), options).unwrap();
        compile(&mut compiler, &|builder| front_end(builder, has_loop)).unwrap();
        compiler.statistics().regions
    });
    assert_eq!(regions, [1, 1]);
}
