use std::cell::RefCell;

use thimble_core::workstation::{Simulator, Stop};
use thimble_core::{Access, Builder, IntCondition, Level, Signature, Type};

use super::{UNARY, checking, recurrence, targets};

fn simulators<'h>() -> impl Iterator<Item = Simulator<'h>> {
    targets().into_iter().map(|target| Simulator::new(target, checking()).unwrap())
}

#[test]
fn a_function_that_is_cut_gives_what_a_whole_one_does() {
    let step = |x: u32, step| x.wrapping_mul(3).wrapping_add(step);
    let expected = (0..3).fold(7, |x, _| (0..500).fold(x, step));
    for target in targets() {
        for (level, arena_bytes) in [
            (Level::O2, 64 << 10),
            (Level::O1, 1 << 20),
            (Level::O1, 8 << 10),
            (Level::O0, 8 << 10),
        ] {
            let options = checking().level(level).arena_bytes(arena_bytes);
            let mut simulator = Simulator::new(target, options).unwrap();
            let function = simulator.build(&UNARY, |builder| recurrence(builder, 500, 3)).unwrap();
            assert_eq!(
                simulator.call(function, &[7]),
                Ok(expected.into()),
                "{target:?} {options:?}"
            );
        }
    }
}

#[test]
fn branches_find_labels_whose_rows_are_used_again_across_cuts() {
    let front_end = |builder: &mut Builder| {
        let total = builder.variable(Type::I32);
        for bit in 0..6 {
            let (skip, mask, bits) = (builder.label(), builder.i32(1 << bit), builder.parameter(0));
            let is_set = builder.binary(thimble_core::BinaryOp::And, bits, mask);
            builder.branch_unless(is_set, skip);
            builder.cut();
            let (so_far, added) = (builder.get(total), builder.i32(10i32.pow(bit)));
            let sum = builder.add(so_far, added);
            builder.set(total, sum);
            // Branches from earlier regions may enter a loop too.
            if bit % 2 == 0 {
                builder.bind(skip);
            } else {
                builder.bind_loop(skip);
                builder.seal(skip);
            }
        }
        let result = builder.get(total);
        builder.ret(Some(result));
    };
    for mut simulator in simulators() {
        let function = simulator.build(&UNARY, front_end).unwrap();
        for bits in 0..64 {
            assert_eq!(simulator.call(function, &[bits]), Ok(format!("{bits:b}").parse().unwrap()));
        }
    }
}

#[test]
fn host_functions_get_their_arguments_and_the_memory() {
    extern "C" fn report() {}
    let address = report as *const () as usize;
    let types = Signature::new(&[Type::Ptr, Type::I64, Type::F32], Some(Type::I32));
    for target in targets() {
        let heard = RefCell::new(Vec::new());
        let mut simulator = Simulator::new(target, checking()).unwrap();
        simulator.define_host(address, &types, |memory, arguments| {
            heard
                .borrow_mut()
                .push((memory.read(arguments[0], 2)?.to_vec(), arguments[1..].to_vec()));
            memory.write(arguments[0], b"no").map(|()| 40)
        });
        let function = simulator.build(&Signature::new(&[Type::Ptr], Some(Type::I32)), |builder| {
            let arguments = [builder.parameter(0), builder.i64(-5), builder.f32(1.5)];
            let callee = builder.external(address);
            let answer = builder.call(callee, &arguments, Some(Type::I32)).unwrap();
            let table = builder.data(&[1, 2]);
            let table = builder.data_address(table);
            let two = builder.load(Access::new(Type::I32).narrow(1).offset(1), table);
            let sum = builder.add(answer, two);
            builder.ret(Some(sum));
        });
        let text = simulator.allocate(b"hi").unwrap();
        assert_eq!(simulator.call(function.unwrap(), &[text]), Ok(42));
        assert_eq!(simulator.memory().read(text, 2), Ok(&b"no"[..]));
        assert_eq!(
            *heard.borrow(),
            [(b"hi".to_vec(), vec![-5i64 as u64, 1.5f32.to_bits().into()])]
        );
    }
}

#[test]
fn a_bad_access_stops_at_its_position() {
    for mut simulator in simulators() {
        let signature = Signature::new(&[Type::Ptr], Some(Type::I32));
        let read = simulator.build(&signature, |builder| {
            let pointer = builder.parameter(0);
            builder.set_position(0);
            let word = builder.load(Access::new(Type::I32), pointer);
            builder.set_position(1);
            builder.ret(Some(word));
        });
        let write_data = simulator.build(&Signature::new(&[], None), |builder| {
            let data = builder.data(&[0; 4]);
            let (pointer, zero) = (builder.data_address(data), builder.i32(0));
            builder.store(Access::new(Type::I32), pointer, zero);
            builder.ret(None);
        });
        let (read, packet) = (read.unwrap(), simulator.allocate(&[1, 0, 0, 0, 2, 0, 0]).unwrap());
        simulator.allocate(&[0; 64]).unwrap();
        assert_eq!((simulator.call(read, &[packet]), simulator.stop_position()), (Ok(1), None));
        for address in [0, packet - 4, packet + 4, packet + 8] {
            assert_eq!(simulator.call(read, &[address]), Err(Stop::OutOfBounds { address }));
            assert_eq!(simulator.stop_position(), Some(0));
        }
        let address = packet + 2;
        assert_eq!(simulator.call(read, &[address]), Err(Stop::Misaligned { address }));
        assert!(matches!(simulator.call(write_data.unwrap(), &[]), Err(Stop::OutOfBounds { .. })));
    }
}

#[test]
fn calls_that_would_crash_a_device_say_why() {
    for mut simulator in simulators() {
        let countdown = simulator.build(&UNARY, |builder| {
            let (count, zero, step) = (builder.parameter(0), builder.i32(0), builder.i32(-1));
            let is_done = builder.compare(IntCondition::Equal, count, zero);
            builder.trap_if(is_done, 9);
            let less = builder.add(count, step);
            let result = builder.call_self(&[less]);
            builder.ret(result);
        });
        let countdown = countdown.unwrap();
        assert_eq!(simulator.call(countdown, &[255]), Err(Stop::Trap(9)));
        assert_eq!(simulator.call(countdown, &[256]), Err(Stop::StackOverflow));
        assert_eq!(simulator.call(countdown, &[]), Err(Stop::WrongSignature));

        let mut call_with = |address, of| {
            let caller = simulator.build(&UNARY, |builder| {
                let (callee, argument) = (builder.external(address), builder.constant(of, 0));
                let result = builder.call(callee, &[argument], Some(Type::I32));
                builder.ret(result);
            });
            simulator.call(caller.unwrap(), &[0])
        };
        assert_eq!(call_with(countdown, Type::I32), Err(Stop::Trap(9)));
        assert_eq!(call_with(countdown, Type::F32), Err(Stop::WrongSignature));
        assert_eq!(call_with(0x40, Type::I32), Err(Stop::UnknownCallee { address: 0x40 }));

        let long = simulator.build(&UNARY, |builder| recurrence(builder, 1, i32::MAX)).unwrap();
        simulator.set_fuel(1000);
        assert_eq!(simulator.call(long, &[0]), Err(Stop::OutOfFuel));
    }
}
