//! Callee-saved and reserved registers keep their values, also when a trap skips the epilogues.

use alloc::vec::Vec;

use super::probe::{RESERVED, Slots, probe};
use super::{Jit, LEVELS, Native, code_space};
use thimble_core::compiler::Request;
use thimble_core::ir::Units;
use thimble_core::sandbox::{ContextHeader, Sandbox};
use thimble_core::{Access, Builder, Level, Signature, Target, Type, Value};

const TRAP_CODE: u32 = 0x7654_3210;
const OVERFLOW_CODE: u32 = 0x0123_4567;
/// More values of each bank than any target has registers.
const VALUES: usize = 40;

fn reserving() -> Target {
    Native::native().reserve(RESERVED).unwrap().into()
}

/// Calls a function, and gives its result and the slots of the registers that it changed.
fn changes(callee: usize, [a, b, c]: [usize; 3]) -> (usize, Vec<usize>) {
    let sentinel = |slot: usize| 0x5a5a_1234_a5a5_4321_u64.wrapping_mul(2 * slot as u64 + 1);
    let mut slots: Slots = core::array::from_fn(sentinel);
    let has_floats = reserving().abi.float_bytes != 0;
    // SAFETY: each test compiles a function of three words or fewer, which calls no Rust.
    let result = unsafe { probe(a, b, c, callee, &mut slots, has_floats) };
    (result, (0..slots.len()).filter(|&slot| slots[slot] != sentinel(slot)).collect())
}

/// Holds `VALUES` integers and as many floats at once, runs `middle`, and stores them reversed.
fn crowd(builder: &mut Builder, table: Value, middle: impl FnOnce(&mut Builder)) {
    let access = |at: usize| {
        let of = if at.is_multiple_of(2) { Type::I32 } else { Type::F32 };
        Access::new(of).offset(4 * at as i32).volatile()
    };
    let values: Vec<_> = (0..2 * VALUES).map(|at| builder.load(access(at), table)).collect();
    middle(builder);
    for (at, &value) in values.iter().enumerate() {
        builder.store(access(2 * VALUES - 2 - at / 2 * 2 + at % 2), table, value);
    }
}

fn table() -> [[u32; 2]; VALUES] {
    core::array::from_fn(|at| [at as u32, 1000 + at as u32])
}

fn changed_by_a_crowd(target: Target, level: Level, memory: &mut [u8]) -> Vec<usize> {
    let mut values = table();
    let build = &mut |builder: &mut Builder| {
        let table = builder.parameter(0);
        crowd(builder, table, |_| {});
        builder.ret(None);
    };
    let run = |address| changes(address, [&raw mut values as usize, 0, 0]).1;
    let changed =
        Jit::new(target, level, memory).function(Signature::new(&[Type::Ptr], None), build, run);
    assert!(values.into_iter().rev().eq(table()));
    changed
}

/// Enters a crowded function that calls a second one, in the middle of which comes `innermost`.
/// Gives the trap's code, if there is one.
fn in_a_sandbox(
    level: Level,
    memory: &mut [u8],
    innermost: fn(&mut Builder, Value),
) -> Option<u32> {
    let sandbox = Sandbox { stack_overflow_code: Some(OVERFLOW_CODE), ..Sandbox::default() };
    let request = |symbol| Request {
        symbol: Some(symbol),
        convention: sandbox.convention(&reserving()),
        ..Request::new(Signature::new(&[Type::Ptr], Some(Type::Ptr)))
    };
    let mut values = table();
    let mut context = ContextHeader {
        stack_limit: &raw const values as usize - (64 << 10),
        ..ContextHeader::BLANK
    };
    let outcome = Jit::new(reserving(), level, memory).session(
        |session, arena| {
            let mut entries = [session.entry_routine(arena, false)?.entry, 0, 0];
            for symbol in [1, 2] {
                let compiled = session.function(arena, &request(symbol), &mut |builder| {
                    let table = builder.parameter(0);
                    crowd(builder, table, |builder| match symbol {
                        1 => drop(builder.call_symbol(2, &[table], Some(Type::Ptr))),
                        _ => innermost(builder, table),
                    });
                    let null = builder.constant(Type::Ptr, 0);
                    builder.ret(Some(null));
                });
                entries[symbol as usize] = compiled?.entry;
            }
            Ok(entries)
        },
        |[enter, outer, _]| {
            let arguments = [&raw mut context as usize, outer, &raw mut values as usize];
            let (code, changed) = changes(enter, arguments);
            assert_eq!(changed, [], "{level:?}");
            // SAFETY: a trap gives the address of its code, which is still published.
            (code != 0).then(|| unsafe { (code as *const u32).read_unaligned() })
        },
    );
    outcome.unwrap()
}

fn assert_ends_in(expected: Option<u32>, innermost: fn(&mut Builder, Value)) {
    let memory = code_space();
    for level in LEVELS {
        assert_eq!(in_a_sandbox(level, memory, innermost), expected, "{level:?}");
    }
}

suite! {
    fn a_crowded_function_keeps_them() {
        let memory = code_space();
        for level in LEVELS {
            assert_eq!(changed_by_a_crowd(reserving(), level, memory), [], "{level:?}");
        }
    }

    fn the_probe_sees_a_missing_save_and_a_missing_reservation() {
        let (memory, mut careless) = (code_space(), *reserving());
        let unreserved = changed_by_a_crowd(Native::native().into(), Level::O1, memory);
        assert_eq!(unreserved, [usize::from(RESERVED)]);

        // Register 20 is callee-saved everywhere, and so is its neighbour in a pair.
        careless.saved = careless.saved - Units([0b11 << 20, 0, 0]);
        // SAFETY: only the probe calls the code, and it puts those registers back.
        let careless = unsafe { Target::new(careless, reserving().backend()) };
        assert_eq!(changed_by_a_crowd(careless, Level::O1, memory), [20, 21]);
    }

    fn a_sandbox_keeps_them_when_it_returns() {
        assert_ends_in(None, |_, _| {});
    }

    fn a_sandbox_keeps_them_across_a_trap() {
        assert_ends_in(Some(TRAP_CODE), |builder, table| {
            let nonzero = builder.load(Access::new(Type::I32).offset(4), table);
            builder.trap_if(nonzero, TRAP_CODE);
        });
    }

    fn a_sandbox_keeps_them_across_a_stack_overflow() {
        assert_ends_in(Some(OVERFLOW_CODE), |builder, table| {
            builder.call_self(&[table]);
        });
    }

    fn a_frame_larger_than_the_room_left_traps_before_it_is_used() {
        assert_ends_in(Some(OVERFLOW_CODE), |builder, _| write_to_a_slot(builder, 64 << 10));
    }

    fn a_large_frame_that_fits_does_not_trap() {
        assert_ends_in(None, |builder, _| write_to_a_slot(builder, 56 << 10));
    }
}

fn write_to_a_slot(builder: &mut Builder, size_bytes: u32) {
    let slot = builder.stack_slot(size_bytes, 4);
    let (address, value) = (builder.stack_address(slot), builder.i32(1));
    for offset in [0, size_bytes as i32 - 4] {
        builder.store(Access::new(Type::I32).offset(offset).volatile(), address, value);
    }
}
