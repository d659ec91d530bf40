//! Whatever runs out, the result is right code or a clean error, and nothing is left behind.

use alloc::boxed::Box;
use alloc::vec;
use alloc::vec::Vec;
use core::mem::MaybeUninit;

use thimble_core::code::{CodeBuffer, CodeSlot, Function};
use thimble_core::{
    BinaryOp, Builder, Compiler, Error, IntCondition, Options, Resource, Signature, Type,
};
use thimble_firmware::memory;
use thimble_firmware::native::PLATFORM;
use thimble_wasm::{Instance, Module, StackLimit, Store};

const RUNAWAY: &[u8] = include_bytes!("modules/runaway.wasm");
const SIGNATURE: Signature = Signature::new(&[Type::I32], Some(Type::I32));
const GUARD: u8 = 0xa5;
const GUARD_BYTES: usize = 256;
/// More than any target has registers.
const LANES: usize = 32;
const ROUNDS: i32 = 3;

/// A loop that mixes many live values under conditions, and may be cut anywhere.
fn mix(builder: &mut Builder) {
    let lanes = [(); LANES].map(|()| builder.variable(Type::I32));
    let (seed, round, top) =
        (builder.parameter_variable(0), builder.variable(Type::I32), builder.label());
    builder.bind_loop(top);
    for index in 0..LANES {
        let (skip, lane, before) = (builder.label(), builder.get(lanes[index]), builder.get(seed));
        let (factor, bit) = (builder.i32(2 * index as i32 + 31), builder.i32(8));
        let product = builder.mul(before, factor);
        let mixed = builder.add(lane, product);
        builder.set(lanes[index], mixed);
        let is_set = builder.binary(BinaryOp::And, mixed, bit);
        builder.branch_if(is_set, skip);
        let other = builder.get(lanes[(index + 7) % LANES]);
        let turned = builder.binary(BinaryOp::Xor, mixed, other);
        builder.set(seed, turned);
        builder.bind(skip);
        builder.cut_if_full();
    }
    let (count, one, limit) = (builder.get(round), builder.i32(1), builder.i32(ROUNDS));
    let count = builder.add(count, one);
    builder.set(round, count);
    let again = builder.compare(IntCondition::SignedLess, count, limit);
    builder.branch_if(again, top);
    builder.seal(top);
    let result = builder.get(seed);
    builder.ret(Some(result));
}

fn mix_natively(mut seed: i32) -> i32 {
    let mut lanes = [0i32; LANES];
    for index in (0..ROUNDS).flat_map(|_| 0..LANES) {
        lanes[index] = lanes[index].wrapping_add(seed.wrapping_mul(2 * index as i32 + 31));
        if lanes[index] & 8 == 0 {
            seed = lanes[index] ^ lanes[(index + 7) % LANES];
        }
    }
    seed
}

fn call(function: &Function, argument: i32) -> i32 {
    // SAFETY: the functions here only compute.
    unsafe { function.typed::<(i32,), i32>().unwrap().call((argument,)) }
}

fn compiler(arena_bytes: usize) -> Result<Compiler, Error> {
    Compiler::new(thimble_targets::host().unwrap(), Options::new().arena_bytes(arena_bytes))
}

/// Compiles `mix` into the middle of `space`. Gives its bytes, having run it, or what ran out.
fn attempt(
    compiler: &mut Compiler,
    space: &mut [u8],
    code_bytes: usize,
) -> Result<Vec<u8>, Resource> {
    let space = &mut space[..code_bytes + 2 * GUARD_BYTES];
    space.fill(GUARD);
    let mut slots = [CodeSlot::new()];
    let mut buffer =
        CodeBuffer::new(&mut space[GUARD_BYTES..][..code_bytes], &mut slots, &PLATFORM);
    let outcome = match compiler.compile(&mut buffer, &SIGNATURE, mix) {
        Ok(function) => {
            assert_eq!(call(&function, 12345), mix_natively(12345));
            Ok(function.bytes().to_vec())
        }
        Err(Error::Full { what, .. }) => Err(what),
        Err(other) => panic!("{other}"),
    };
    drop(buffer);
    assert!(
        space[..GUARD_BYTES]
            .iter()
            .chain(&space[GUARD_BYTES + code_bytes..])
            .all(|&byte| byte == GUARD)
    );
    outcome
}

const AMPLE_CODE_BYTES: usize = 16 << 10;

suite! {
    fn every_arena_gives_right_code_or_names_what_ran_out() {
        let space = memory::take_code_space().unwrap();
        let (mut refused, mut cut, mut whole) = (0, 0, 0);
        for arena_bytes in [512, 1024, 2048].into_iter().chain((1..=24).map(|pages| pages << 12)) {
            let below = vec![GUARD; 1 << 17];
            let mut compiler = compiler(arena_bytes).unwrap();
            let above = vec![GUARD; 1 << 17];
            let between = above.as_ptr().addr() - below.as_ptr_range().end.addr();
            assert!(between <= arena_bytes + 16, "the guards are beside the arena");
            let outcome = attempt(&mut compiler, space, AMPLE_CODE_BYTES);
            match (&outcome, compiler.statistics().regions) {
                (Err(what), _) => refused += usize::from(*what != Resource::Code),
                (Ok(_), 1) => whole += 1,
                (Ok(_), _) => cut += 1,
            }
            assert_eq!(attempt(&mut compiler, space, AMPLE_CODE_BYTES), outcome);
            assert!(below.iter().chain(&above).all(|&byte| byte == GUARD));
        }
        assert!(refused >= 3 && cut >= 3 && whole >= 3 && refused + cut + whole == 27, "{refused} {cut} {whole}");
    }

    fn every_code_buffer_gives_the_same_code_or_is_named() {
        let (space, compiler) = (memory::take_code_space().unwrap(), &mut compiler(16 << 10).unwrap());
        let fresh = attempt(compiler, space, AMPLE_CODE_BYTES).unwrap();
        for code_bytes in (16..fresh.len() + 64).step_by(48) {
            let expected = if code_bytes / 16 * 16 >= fresh.len() { Ok(fresh.clone()) } else { Err(Resource::Code) };
            assert_eq!(attempt(compiler, space, code_bytes), expected, "{code_bytes}");
        }
        assert_eq!(attempt(compiler, space, AMPLE_CODE_BYTES), Ok(fresh));
    }

    fn any_one_allocation_may_fail() {
        let (space, compiler) = (memory::take_code_space().unwrap(), &mut compiler(32 << 10).unwrap());
        let fresh = attempt(compiler, space, AMPLE_CODE_BYTES).unwrap();
        let mut nth = 0;
        while compiler.fail_allocation(nth + 1) == 0 {
            nth += 1;
            attempt(compiler, space, AMPLE_CODE_BYTES).expect("a retry has all the memory");
        }
        assert!(nth > 100, "{nth}");
        compiler.fail_allocation(0);
        assert_eq!(attempt(compiler, space, AMPLE_CODE_BYTES), Ok(fresh));
    }

    fn each_step_down_is_reported_and_gives_right_code() {
        let (space, compiler) = (memory::take_code_space().unwrap(), &mut compiler(128 << 10).unwrap());
        let mut slots = [CodeSlot::new()];
        let mut buffer = CodeBuffer::new(space, &mut slots, &PLATFORM);
        let (mut reduced, mut unoptimised, mut nth) = (0, 0, 0);
        while compiler.fail_allocation(nth + 1) == 0 {
            nth += 1;
            // A front end that never cuts cannot be given smaller regions.
            let function = compiler.compile(&mut buffer, &SIGNATURE, |builder| triple_plus(builder, 5)).unwrap();
            assert_eq!(call(&function, 7), 26);
            reduced += compiler.statistics().reduced_functions;
            unoptimised += compiler.statistics().unoptimised_functions;
        }
        assert!(reduced > 0 && unoptimised > 0, "{reduced} {unoptimised}");
    }

    fn ten_thousand_rounds_leak_nothing() {
        let mut slots = [const { CodeSlot::new() }; 3];
        let mut buffer = CodeBuffer::new(&mut memory::take_code_space().unwrap()[..8 << 10], &mut slots, &PLATFORM);
        let compiler = &mut compiler(16 << 10).unwrap();
        let (mut storage, mut instances) = (vec![0; Module::storage_bytes(RUNAWAY).unwrap()], Box::new([MaybeUninit::uninit(); 1024]));
        let resident = compiler.compile(&mut buffer, &SIGNATURE, |builder| triple_plus(builder, -1)).unwrap();
        let before = (buffer.reclaim().unwrap(), memory::heap_used_bytes());
        for round in 0..10_000 {
            let function = compiler.compile(&mut buffer, &SIGNATURE, |builder| triple_plus(builder, round)).unwrap();
            assert_eq!((call(&function, 2), call(&resident, round)), (6 + round, 3 * round - 1));
            // A module costs as much as twenty of those functions.
            if round % 20 == 0 {
                let module = Module::new(compiler, &mut buffer, RUNAWAY, &mut storage).unwrap();
                // SAFETY: the image's stack is far larger.
                let (store, stack) = (&mut Store::new(&mut *instances, ()), unsafe { StackLimit::below_here(32 << 10) });
                let add = Instance::new(store, stack, &module, &[], &mut []).unwrap().get_typed_func::<i32, i32>(store, "add");
                assert_eq!(add.unwrap().call(store, stack, round), Ok(round));
            }
        }
        assert_eq!((buffer.reclaim().unwrap(), memory::heap_used_bytes()), before);
    }
}

fn triple_plus(builder: &mut Builder, constant: i32) {
    let (parameter, three, constant) =
        (builder.parameter(0), builder.i32(3), builder.i32(constant));
    let product = builder.mul(parameter, three);
    let sum = builder.add(product, constant);
    builder.ret(Some(sum));
}
