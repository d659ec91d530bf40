use thimble_core::{BinaryOp, Builder, Compiler, Diagnosis, Error, Misuse, Type, UnaryOp};

use super::{UNARY, checking, compiled, recurrence, targets};

/// The fault is at position 5, between operations at others.
fn diagnose(fault: impl Fn(&mut Builder)) -> Diagnosis {
    let mut compiler = Compiler::new(targets()[0], checking().code_map(true)).unwrap();
    let front_end = |builder: &mut Builder| {
        builder.set_position(4);
        builder.parameter(0);
        builder.set_position(5);
        fault(builder);
        builder.set_position(6);
        let zero = builder.i32(0);
        builder.ret(Some(zero));
    };
    let error = compiled(&mut compiler, &UNARY, front_end, |_| ()).unwrap_err();
    let diagnosis = compiler.diagnosis().unwrap();
    assert_eq!(diagnosis.error(), error);
    compiled(&mut compiler, &UNARY, |builder| recurrence(builder, 1, 1), |_| ()).unwrap();
    assert_eq!(compiler.diagnosis(), None);
    diagnosis
}

#[test]
fn a_wrong_type_is_named_with_the_right_one() {
    let mixed = diagnose(|builder| {
        let (narrow, wide) = (builder.parameter(0), builder.i64(1));
        builder.add(narrow, wide);
    });
    let text = "at position 5: an operand has the wrong type: expected I32, found I64";
    assert_eq!(mixed.to_string(), text);
    assert_eq!((mixed.expected(), mixed.found()), (Some(Type::I32), Some(Type::I64)));

    let root = diagnose(|builder| {
        let integer = builder.parameter(0);
        builder.unary(UnaryOp::Sqrt, integer);
    });
    assert!(root.to_string().ends_with("expected a float, found I32"), "{root}");
    let bits = diagnose(|builder| {
        let float = builder.f64(1.0);
        builder.binary(BinaryOp::Xor, float, float);
    });
    assert!(bits.to_string().ends_with("expected an integer, found F64"), "{bits}");
    let empty = diagnose(|builder| builder.ret(None));
    assert!(empty.to_string().ends_with("expected 1 value, found 0 values"), "{empty}");
}

#[test]
fn a_branch_back_to_a_plain_label_names_the_call_that_was_wanted() {
    let diagnosis = diagnose(|builder| {
        let label = builder.label();
        builder.bind(label);
        builder.jump(label);
    });
    assert_eq!(diagnosis.position(), Some(5));
    assert!(diagnosis.to_string().contains("`bind_loop`"), "{diagnosis}");
}

#[test]
fn a_fault_that_shows_later_keeps_its_own_position_or_has_none() {
    let undefined = diagnose(|builder| {
        let (condition, skip) = (builder.parameter(0), builder.label());
        builder.branch_if(condition, skip);
        let sometimes = builder.add(condition, condition);
        builder.bind(skip);
        builder.set_position(0);
        builder.trap_if(sometimes, 1);
    });
    assert_eq!(undefined.error(), Error::Invalid(Misuse::NotDominated));
    assert_eq!(undefined.position(), Some(0));

    let dangling = diagnose(|builder| {
        let (condition, nowhere) = (builder.parameter(0), builder.label());
        builder.branch_if(condition, nowhere);
    });
    assert_eq!(dangling.error(), Error::Invalid(Misuse::UnboundLabel));
    assert_eq!(dangling.position(), None);
}
