//! Calls and jumps whose two ends are further apart than one instruction can reach.

use core::mem::transmute;

use super::{Jit, LEVELS, Native, code_space};
use thimble_core::compiler::Request;
use thimble_core::{BinaryOp, Builder, Error, IntCondition, Level, Signature, Type};

const REACH_BYTES: usize = core::cfg_select! {
    target_arch = "aarch64" => { 128 << 20 }
    target_arch = "hexagon" => { 8 << 20 }
    _ => { 1 << 20 }
};
const UNARY: Signature = Signature::new(&[Type::I64], Some(Type::I64));

fn call(address: usize, argument: i64) -> i64 {
    // SAFETY: every function here has this signature.
    unsafe { transmute::<usize, extern "C" fn(i64) -> i64>(address)(argument) }
}

fn leave_a_gap(builder: &mut Builder) {
    let filler = [0; 4096];
    for _ in 0..=REACH_BYTES / filler.len() {
        builder.data(&filler);
    }
}

/// Two functions across a gap: each gives 0 for 0, and otherwise its own number plus what the
/// other gives for one less.
fn call_across_a_gap(jit: &mut Jit) -> Result<[i64; 2], Error> {
    jit.session(
        |session, arena| {
            let mut entries = [0; 2];
            for (symbol, own) in [(0, 1), (1, 100)] {
                let request = Request { symbol: Some(symbol), ..Request::new(UNARY) };
                let compiled = session.function(arena, &request, &mut |builder| {
                    if symbol == 1 {
                        leave_a_gap(builder);
                    }
                    let (count, done) = (builder.parameter(0), builder.label());
                    let [zero, one, own] = [0, 1, own].map(|value| builder.i64(value));
                    let is_zero = builder.compare(IntCondition::Equal, count, zero);
                    builder.branch_if(is_zero, done);
                    let less = builder.sub(count, one);
                    let rest = builder.call_symbol(1 - symbol, &[less], Some(Type::I64)).unwrap();
                    let sum = builder.add(rest, own);
                    builder.ret(Some(sum));
                    builder.bind(done);
                    builder.ret(Some(zero));
                });
                entries[symbol as usize] = compiled?.entry;
            }
            Ok(entries)
        },
        |entries| entries.map(|address| call(address, 5)),
    )
}

suite! {
    fn host_functions_and_helpers_are_reached_from_afar() {
        extern "C" fn triple(value: i64) -> i64 {
            3 * value
        }
        let memory = &mut code_space()[REACH_BYTES..];
        assert!(memory.as_ptr() as usize - triple as *const () as usize > REACH_BYTES);
        let target = Native::native();
        // This makes the division a helper's job wherever the target has such a choice.
        let target = target.feature("m", false).unwrap_or(target);
        for level in LEVELS {
            let build = &mut |builder: &mut Builder| {
                let (value, callee) = (builder.parameter(0), builder.external(triple as *const () as usize));
                let tripled = builder.call(callee, &[value], Some(Type::I64)).unwrap();
                let large = builder.i64(1 << 50);
                let quotient = builder.binary(BinaryOp::Div, large, tripled);
                builder.ret(Some(quotient));
            };
            let result = Jit::new(target, level, memory).function(UNARY, build, |at| call(at, -7));
            assert_eq!(result, (1 << 50) / -21);
        }
    }

    fn calls_between_functions_are_refused_in_the_near_form_and_work_in_the_far() {
        let mut jit = Jit::new(Native::native(), Level::O1, code_space());
        assert_eq!(call_across_a_gap(&mut jit), Err(Error::OutOfReach));
        jit.far = true;
        assert_eq!(call_across_a_gap(&mut jit), Ok([203, 302]));
    }

    fn a_loop_jumps_both_ways_across_a_gap_between_regions() {
        let mut jit = Jit::new(Native::native(), Level::O1, code_space());
        jit.far = true;
        let build = &mut |builder: &mut Builder| {
            let (count, sum) = (builder.parameter_variable(0), builder.variable(Type::I64));
            let (again, done) = (builder.label(), builder.label());
            builder.bind_loop(again);
            let (left, zero) = (builder.get(count), builder.i64(0));
            let is_zero = builder.compare(IntCondition::Equal, left, zero);
            builder.branch_if(is_zero, done);
            builder.cut();
            leave_a_gap(builder);
            let (left, so_far, one) = (builder.get(count), builder.get(sum), builder.i64(1));
            let (more, less) = (builder.add(so_far, left), builder.sub(left, one));
            builder.set(sum, more);
            builder.set(count, less);
            builder.jump(again);
            builder.seal(again);
            builder.bind(done);
            let total = builder.get(sum);
            builder.ret(Some(total));
        };
        assert_eq!(jit.function(UNARY, build, |address| call(address, 100)), 5050);
    }
}
