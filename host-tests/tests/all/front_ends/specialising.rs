//! Each function compiles to the bytes of the plainer one that it must become, or does not where
//! that would be wrong.

use thimble_core::{
    Access, BinaryOp, Builder, Compiler, IntCondition, Signature, Type, UnaryOp, Value,
};

use super::{checking, compiled, targets};

const WORD: Access = Access::new(Type::I32);
const SIGNATURE: Signature = Signature::new(&[Type::I32, Type::Ptr, Type::Ptr], Some(Type::I32));

type Body<'b> = &'b dyn Fn(&mut Builder) -> Value;

/// The instructions on each target, without the data before them.
fn code(body: Body) -> Vec<Vec<u8>> {
    let on = |target| {
        let front_end = |builder: &mut Builder| {
            let result = body(builder);
            builder.ret(Some(result));
        };
        let mut compiler = Compiler::new(target, checking()).unwrap();
        compiled(&mut compiler, &SIGNATURE, front_end, |function| {
            let length = (function.address()..).take_while(|&it| function.contains(it)).count();
            function.bytes()[function.bytes().len() - length..].to_vec()
        })
    };
    targets().map(|target| on(target).unwrap()).into()
}

fn assert_differ(one: Body, other: Body) {
    code(one).iter().zip(code(other)).for_each(|(one, other)| assert_ne!(*one, other));
}

#[test]
fn the_dead_side_of_a_constant_branch_or_switch_is_never_built() {
    let plain = code(&|builder| builder.parameter(0));
    for switches in [false, true] {
        let folded = code(&|builder| {
            let (live, dead, two) = (builder.label(), builder.label(), builder.i32(2));
            match switches {
                true => builder.switch(two, &[dead, dead, live, dead, dead], dead),
                false => builder.branch_if(two, live),
            }
            builder.bind(dead);
            assert!(!builder.is_reachable());
            builder.trap(1);
            builder.bind(live);
            builder.parameter(0)
        });
        assert_eq!(folded, plain);
    }
}

#[test]
fn a_constant_that_comes_through_a_merge_folds_its_branch_too() {
    let body = |tests_again: bool| {
        code(&move |builder| {
            let (flag, one, x) =
                (builder.variable(Type::I32), builder.i32(1), builder.parameter(0));
            let (merge, live) = (builder.label(), builder.label());
            builder.set(flag, one);
            builder.branch_if(x, merge);
            let pointer = builder.parameter(1);
            builder.store(WORD, pointer, x);
            builder.bind(merge);
            if tests_again {
                let is_set = builder.get(flag);
                builder.branch_if(is_set, live);
                builder.trap(1);
            }
            builder.bind(live);
            x
        })
    };
    assert_eq!(body(true), body(false));
}

/// Adds up eight fields of an object, and checks its shape before the first `checks` of them.
fn fields(builder: &mut Builder, checks: i32, between: &dyn Fn(&mut Builder)) -> Value {
    let mut sum = builder.parameter(0);
    for field in 0..8 {
        let object = builder.parameter(1);
        if field < checks {
            let (shape, wanted) = (builder.load(WORD, object), builder.i32(0x1234));
            let differs = builder.compare(IntCondition::NotEqual, shape, wanted);
            builder.side_exit(differs, |builder| {
                let (state, number) = (builder.parameter(2), builder.i32(field));
                builder.store(WORD, state, number);
                builder.ret(Some(number));
            });
        }
        let value = builder.load(WORD.offset(4 + 4 * field), object);
        sum = builder.add(sum, value);
        between(builder);
    }
    sum
}

#[test]
fn eight_equal_shape_checks_cost_what_one_does() {
    let store = |pointer, offset| {
        move |builder: &mut Builder| {
            let (pointer, value) = (builder.parameter(pointer), builder.parameter(0));
            builder.store(WORD.offset(offset), pointer, value);
        }
    };
    for harmless in [&|_: &mut Builder| (), &store(1, 64) as &dyn Fn(&mut Builder)] {
        assert_eq!(code(&|it| fields(it, 8, harmless)), code(&|it| fields(it, 1, harmless)));
    }
    let call = |builder: &mut Builder| {
        let callee = builder.parameter(2);
        builder.call(callee, &[], None);
    };
    for may_reshape in [&store(1, 0), &store(2, 64), &call as &dyn Fn(&mut Builder)] {
        assert_differ(&|it| fields(it, 8, may_reshape), &|it| fields(it, 1, may_reshape));
    }
}

#[test]
fn a_divisor_in_data_becomes_a_shift() {
    let divided = code(&|builder| {
        let table = builder.data(&[0, 0, 0xf8, 0xff]);
        let (table, two) = (builder.data_address(table), builder.i32(2));
        let entry = builder.offset(table, two);
        let negative = builder.load(WORD.narrow_signed(2), entry);
        let (x, eight) = (builder.parameter(0), builder.unary(UnaryOp::Negate, negative));
        builder.binary(BinaryOp::DivUnsigned, x, eight)
    });
    let shifted = code(&|builder| {
        let (x, three) = (builder.parameter(0), builder.i32(3));
        builder.binary(BinaryOp::ShiftRightUnsigned, x, three)
    });
    assert_eq!(divided, shifted);
}

#[test]
fn float_constants_fold_with_exact_bits() {
    let folded = |a: f32, b: f64| {
        code(&move |builder| {
            let (a, b) = (builder.f32(a), builder.f64(b));
            let root = builder.unary(UnaryOp::Sqrt, b);
            let root = builder.convert(root, Type::F32);
            let quotient = builder.binary(BinaryOp::Div, a, root);
            builder.bitcast(quotient, Type::I32)
        })
    };
    let constant = |number: f32| code(&move |builder| builder.i32(number.to_bits() as i32));
    for (a, b) in [(0.1, 3.0), (-0.0, 2.0), (f32::MIN_POSITIVE, 50.0), (1.0, 0.0)] {
        assert_eq!(folded(a, b), constant(a / f64::sqrt(b) as f32));
    }
    // Which NaN comes out is the target's affair.
    assert_ne!(folded(1.0, -1.0), constant(f32::NAN));
}

#[test]
fn a_slot_that_does_not_escape_becomes_values() {
    let count_down = |in_a_slot: bool, escapes: bool| {
        move |builder: &mut Builder| {
            let (variable, slot) =
                (builder.variable(Type::I32), in_a_slot.then(|| builder.stack_slot(16, 4)));
            let address = slot.map(|slot| builder.stack_address(slot));
            let set = |builder: &mut Builder, value| match address {
                Some(address) => builder.store(WORD.offset(8), address, value),
                None => builder.set(variable, value),
            };
            let (start, again) = (builder.parameter(0), builder.label());
            set(builder, start);
            builder.bind_loop(again);
            let count = match address {
                Some(address) => builder.load(WORD.offset(8), address),
                None => builder.get(variable),
            };
            let (pointer, step) = (builder.parameter(1), builder.i32(-1));
            let less = builder.add(count, step);
            set(builder, less);
            let stored = address.filter(|_| escapes).unwrap_or(pointer);
            builder.store(Access::new(Type::Ptr), pointer, stored);
            builder.branch_if(less, again);
            builder.seal(again);
            less
        }
    };
    assert_eq!(code(&count_down(true, false)), code(&count_down(false, false)));
    let lengths = |escapes| code(&count_down(true, escapes)).into_iter().map(|code| code.len());
    assert!(lengths(true).zip(lengths(false)).all(|(escaping, private)| escaping > private));
}

#[test]
fn a_store_to_a_slot_that_escapes_is_still_forwarded() {
    let body = |reloads: bool| {
        code(&move |builder| {
            let [first, second] = [(); 2].map(|()| builder.stack_slot(4, 4));
            let [first, second] = [first, second].map(|slot| builder.stack_address(slot));
            let (x, callee, seven) = (builder.parameter(0), builder.parameter(1), builder.i32(7));
            builder.store(WORD, first, x);
            builder.store(WORD, second, seven);
            let again = if reloads { builder.load(WORD, first) } else { x };
            builder.call(callee, &[first, second, again], Some(Type::I32)).unwrap()
        })
    };
    assert_eq!(body(true), body(false));
}

#[test]
fn an_external_costs_what_a_constant_does() {
    let calls = |address: fn(&mut Builder) -> Value| {
        code(&move |builder| {
            (0..3).fold(builder.parameter(0), |x, _| {
                let callee = address(builder);
                builder.call(callee, &[x], Some(Type::I32)).unwrap()
            })
        })
    };
    assert_eq!(
        calls(|it| it.external(0x4000_1234)),
        calls(|it| it.constant(Type::Ptr, 0x4000_1234))
    );
}
