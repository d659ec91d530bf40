//! Wide switches and many side exits, in the simulator. The boards' suite `wide` runs and counts them.

use thimble_core::workstation::Simulator;
use thimble_core::{Builder, Compiler, Error, IntCondition, Misuse, Type};

use super::{UNARY, checking, compiled, targets};

/// Gives three times the index of the case, or -1.
fn switch(builder: &mut Builder, count: i32, reads_old_value: bool) {
    let cases: Vec<_> = (0..count).map(|_| builder.label()).collect();
    let (index, default) = (builder.parameter(0), builder.label());
    builder.switch(index, &cases, default);
    for (number, label) in (0..count).zip(cases).chain([(-1, default)]) {
        builder.bind(label);
        let result = if reads_old_value { index } else { builder.i32((3 * number).max(-1)) };
        builder.ret(Some(result));
        if !reads_old_value {
            builder.cut_if_full();
        }
    }
}

#[test]
fn a_switch_of_any_width_compiles_and_can_be_simulated() {
    for target in targets() {
        for (count, arena_bytes) in
            [(64, 16 << 10), (256, 16 << 10), (256, 64 << 10), (2000, 64 << 10)]
        {
            let options = checking().arena_bytes(arena_bytes);
            let front_end = |builder: &mut Builder| switch(builder, count, false);
            let mut compiler = Compiler::new(target, options).unwrap();
            compiled(&mut compiler, &UNARY, front_end, |_| ()).unwrap();
            assert_eq!(compiler.statistics().unoptimised_functions, 0);
            let mut simulator = Simulator::new(target, options).unwrap();
            let function = simulator.build(&UNARY, front_end).unwrap();
            for index in [0, 1, count as u64 - 1] {
                assert_eq!(simulator.call(function, &[index]), Ok(3 * index));
            }
            assert_eq!(simulator.call(function, &[count as u64]), Ok(u32::MAX.into()));
        }
    }
}

#[test]
fn values_outlast_a_switch_that_fits() {
    let mut compiler = Compiler::new(targets()[0], checking()).unwrap();
    let mut compile = |count| compiled(&mut compiler, &UNARY, |it| switch(it, count, true), |_| ());
    assert_eq!(compile(120), Ok(()));
    assert_eq!(compile(2000), Err(Error::Invalid(Misuse::StaleValue)));
}

#[test]
fn a_thousand_side_exits_need_no_retry() {
    let guards = |builder: &mut Builder| {
        let (exit, which) = (builder.label(), builder.variable(Type::I32));
        for guard in 0..1000 {
            let (x, number) = (builder.parameter(0), builder.i32(guard));
            let fails = builder.compare(IntCondition::Equal, x, number);
            builder.side_exit(fails, |builder| {
                let code = builder.i32(guard + 1);
                builder.set(which, code);
                builder.jump(exit);
            });
            builder.cut_if_full();
        }
        builder.bind(exit);
        let which = builder.get(which);
        builder.ret(Some(which));
    };
    for target in targets() {
        let mut compiler = Compiler::new(target, checking()).unwrap();
        compiled(&mut compiler, &UNARY, guards, |_| ()).unwrap();
        assert_eq!(compiler.statistics().retries, 0, "{target:?}");
        let mut simulator = Simulator::new(target, checking()).unwrap();
        let function = simulator.build(&UNARY, guards).unwrap();
        for (x, which) in [(0, 1), (617, 618), (1000, 0)] {
            assert_eq!(simulator.call(function, &[x]), Ok(which));
        }
    }
}

#[test]
fn a_side_exit_must_leave() {
    let mut compiler = Compiler::new(targets()[0], checking()).unwrap();
    let front_end = |builder: &mut Builder| {
        let x = builder.parameter(0);
        builder.side_exit(x, |_| {});
        builder.ret(Some(x));
    };
    let refused = compiled(&mut compiler, &UNARY, front_end, |_| ());
    assert_eq!(refused, Err(Error::Invalid(Misuse::OpenExit)));
}
