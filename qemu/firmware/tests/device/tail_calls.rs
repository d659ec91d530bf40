//! Tail calls run in constant stack, whether or not the functions are cut.

use thimble_core::code::{CodeBuffer, CodeSlot};
use thimble_core::{Access, BinaryOp, Builder, Callee, Compiler, Level, Options, Signature, Type};
use thimble_firmware::memory;
use thimble_firmware::native::{Architecture, PLATFORM};

/// Takes the rounds that are left, a table of the members' addresses, and two sums.
const STEP: Signature = Signature::with_two_results(
    &[Type::I32, Type::Ptr, Type::I64, Type::F32],
    [Type::I32, Type::F32],
);
/// At 16 bytes a frame, more than the stack holds.
const ROUNDS: i32 = 90_000;

extern "C" fn twice(value: i32) -> i32 {
    value.wrapping_mul(2)
}

#[repr(C)]
struct Sums(i32, f32);

extern "C" fn finish(_: i32, _: *const usize, sum: i64, other: f32) -> Sums {
    Sums((sum >> 3) as i32, other)
}

/// Member 0 goes to itself or to 1, that to 2 through the table, and 2 to 0 or out to the firmware.
fn step(member: usize, builder: &mut Builder, cuts: bool) {
    let slot = builder.stack_slot(if member == 1 { 5000 } else { 8 }, 8);
    let (left, twice) = (builder.parameter(0), builder.external(twice as *const () as usize));
    let (address, word) = (builder.stack_address(slot), Access::new(Type::I32).volatile());
    let doubled = builder.call(twice, &[left], Some(Type::I32)).unwrap();
    builder.store(word, address, doubled);
    if cuts {
        builder.cut();
    }
    let [left, table, sum, other] = [0, 1, 2, 3].map(|index| builder.parameter(index));
    let address = builder.stack_address(slot);
    let doubled = builder.load(word, address);
    let (added, one) = (builder.convert(doubled, Type::I64), builder.i32(1));
    let arguments = [builder.sub(left, one), table, builder.add(sum, added), other];
    match member {
        0 => {
            let is_odd = builder.binary(BinaryOp::And, left, one);
            builder.side_exit(is_odd, |builder| builder.tail_call(Callee::Itself, &arguments));
            builder.tail_call(Callee::Member(1), &arguments);
        }
        1 => {
            let next = builder.load(Access::new(Type::Ptr), table);
            builder.tail_call(Callee::Pointer(next, STEP), &arguments);
        }
        _ => {
            let (four, finish) = (builder.i32(4), builder.external(finish as *const () as usize));
            let is_done = builder.compare(thimble_core::IntCondition::SignedLess, left, four);
            builder.side_exit(is_done, |builder| {
                builder.tail_call(Callee::Pointer(finish, STEP), &arguments)
            });
            builder.tail_call(Callee::Member(0), &arguments);
        }
    }
}

fn expected() -> i32 {
    let (mut member, mut left, mut sum) = (0, ROUNDS, 0);
    loop {
        sum += 2 * i64::from(left);
        member = match member {
            0 => i32::from(left & 1 == 0),
            1 => 2,
            _ if left < 4 => return (sum >> 3) as i32,
            _ => 0,
        };
        left -= 1;
    }
}

suite! {
    fn a_ring_of_tail_calls_takes_one_frame() {
        let mut slots = [CodeSlot::new()];
        let mut buffer = CodeBuffer::new(memory::take_code_space().unwrap(), &mut slots, &PLATFORM);
        for (level, cuts) in [(Level::O0, false), (Level::O0, true), (Level::O1, false), (Level::O1, true), (Level::O2, false)] {
            let options = Options::new().level(level).verify_each(true);
            let mut compiler = Compiler::new(Architecture::native(), options).unwrap();
            let group = compiler.compile_group(&mut buffer, &[STEP; 3], |member, it| step(member, it, cuts));
            let group = group.unwrap_or_else(|error| panic!("{error}: {}", compiler.report()));
            let table = [group.address(2).unwrap()];
            let first = group.typed::<(i32, *const usize, i64, f32), (i32, f32)>(0).unwrap();
            // SAFETY: the table names the third member, and no two frames are open at once.
            assert_eq!(unsafe { first.call((ROUNDS, table.as_ptr(), 0, 1.5)) }, (expected(), 1.5));
        }
    }
}
