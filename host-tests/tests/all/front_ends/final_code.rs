//! What a pass wins is still there at the end of the whole pipeline, on every target.

use thimble_core::{
    Access, Builder, Compiler, IntCondition, Options, Pass, Signature, Target, Type,
};

use super::{checking, targets};

const WORD: Access = Access::new(Type::I32);
const SIGNATURE: Signature =
    Signature::new(&[Type::I32, Type::I32, Type::I32, Type::Ptr], Some(Type::I32));

/// One line for each instruction.
fn instructions(target: Target, options: Options, front_end: fn(&mut Builder)) -> Vec<String> {
    let mut text = String::new();
    let listing = Compiler::new(target, options).unwrap().list("f", &SIGNATURE, front_end).unwrap();
    listing.write_assembly(&mut text).unwrap();
    let lines = text.lines().filter_map(|line| line.strip_prefix("    "));
    lines.map(|line| line.split("  ").next().unwrap().to_owned()).collect()
}

fn count(lines: &[String], part: &str) -> usize {
    lines.iter().filter(|line| line.contains(part)).count()
}

#[test]
fn a_constant_that_is_stored_and_returned_is_built_once_and_never_copied() {
    for target in targets() {
        let lines = instructions(target, checking(), |builder| {
            let (pointer, constant) = (builder.parameter(3), builder.i32(1234));
            builder.store(WORD, pointer, constant);
            builder.ret(Some(constant));
        });
        assert_eq!((lines.len(), count(&lines, "1234")), (3, 1), "{lines:#?}");
    }
}

#[test]
fn a_constant_that_three_edges_share_is_built_once() {
    for target in targets() {
        let lines = instructions(target, checking(), |builder| {
            let (result, done, constant) =
                (builder.variable(Type::I32), builder.label(), builder.i32(1234));
            builder.set(result, constant);
            for index in 0..3 {
                let condition = builder.parameter(index);
                builder.branch_if(condition, done);
            }
            let pointer = builder.parameter(3);
            let loaded = builder.load(WORD, pointer);
            builder.set(result, loaded);
            builder.bind(done);
            let result = builder.get(result);
            builder.ret(Some(result));
        });
        assert_eq!(count(&lines, "1234"), 1, "{lines:#?}");
    }
}

#[test]
fn copy_propagation_saves_a_copy_and_leaves_the_calls_registers_alone() {
    let front_end = |builder: &mut Builder| {
        let (x, callee) = (builder.parameter(0), builder.parameter(3));
        let result = builder.call(callee, &[x], Some(Type::I32)).unwrap();
        let sum = builder.add(result, x);
        builder.ret(Some(sum));
    };
    for target in targets() {
        let [with, without] = [checking(), checking().skip(Pass::MachineCp)]
            .map(|it| instructions(target, it, front_end));
        assert!(with.len() < without.len(), "{with:#?} {without:#?}");
    }
}

#[test]
fn a_copy_that_both_sides_of_a_branch_make_is_made_once() {
    let front_end = |builder: &mut Builder| {
        let (next, kept) = (builder.parameter_variable(0), builder.parameter_variable(1));
        let [again, other, done] = [(); 3].map(|()| builder.label());
        builder.bind_loop(again);
        let (x, y, pointer) = (builder.get(next), builder.get(kept), builder.parameter(3));
        builder.branch_unless(y, done);
        let loaded = builder.load(WORD.volatile(), pointer);
        let is_less = builder.compare(IntCondition::SignedLess, x, loaded);
        builder.set(kept, x);
        builder.branch_if(is_less, other);
        builder.store(WORD, pointer, loaded);
        builder.set(next, loaded);
        builder.jump(again);
        builder.bind(other);
        let sum = builder.add(loaded, loaded);
        builder.set(next, sum);
        builder.jump(again);
        builder.seal(again);
        builder.bind(done);
        builder.ret(Some(x));
    };
    for target in targets() {
        let [with, without] = [checking(), checking().skip(Pass::CopyHoisting)]
            .map(|it| instructions(target, it, front_end));
        assert!(with.len() < without.len(), "{with:#?} {without:#?}");
    }
}

#[test]
fn a_nested_pattern_gets_its_input_in_the_register_that_it_names() {
    let lines = instructions(targets()[3], checking(), |builder| {
        let ([x, yes, no], one) = ([0, 1, 2].map(|index| builder.parameter(index)), builder.i32(1));
        let low_bit = builder.binary(thimble_core::BinaryOp::And, x, one);
        let chosen = builder.select(low_bit, yes, no);
        builder.ret(Some(chosen));
    });
    assert_eq!((count(&lines, "p2 = r0"), count(&lines, "and(")), (1, 0), "{lines:#?}");
}
