//! Atomics in the simulator, their instructions, and what is refused. The device suites run them.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};

use thimble_core::workstation::{Simulator, Stop};
use thimble_core::{
    Access, AtomicOp, Builder, Compiler, Error, Misuse, Signature, Target, Type, Value,
};
use thimble_targets::riscv::RiscV;

use super::{checking, targets};

const WORD: Access = Access::new(Type::I32);
const SIGNATURE: Signature = Signature::new(&[Type::Ptr, Type::I32], Some(Type::I32));

type Body = fn(&mut Builder, Value, Value) -> Value;

fn front_end(body: Body) -> impl FnMut(&mut Builder) {
    move |builder| {
        let (pointer, value) = (builder.parameter(0), builder.parameter(1));
        let result = body(builder, pointer, value);
        builder.ret(Some(result));
    }
}

fn assembly(target: Target, body: Body) -> Result<String, Error> {
    let mut text = String::new();
    let listing = Compiler::new(target, checking())?.list("f", &SIGNATURE, front_end(body))?;
    listing.write_assembly(&mut text).unwrap();
    Ok(text)
}

#[test]
fn the_simulator_updates_and_checks_alignment() {
    for target in targets() {
        let mut simulator = Simulator::new(target, checking()).unwrap();
        let function = simulator.build(
            &SIGNATURE,
            front_end(|builder, pointer, value| {
                let old = builder.atomic_update(
                    AtomicOp::Min,
                    Access::new(Type::I8).offset(1),
                    pointer,
                    value,
                    AcqRel,
                );
                let word = builder.atomic_load(WORD, pointer, Acquire);
                builder.compare_and_swap(WORD.offset(4), pointer, value, word, SeqCst);
                old
            }),
        );
        let (function, memory) =
            (function.unwrap(), simulator.allocate(&[1, 0xfe, 3, 4, 0xf0, 0, 0, 0]).unwrap());
        assert_eq!(simulator.call(function, &[memory, 0xf0]), Ok(0xffff_fffe));
        assert_eq!(simulator.memory().read(memory, 8).unwrap(), [1, 0xf0, 3, 4, 1, 0xf0, 3, 4]);
        assert_eq!(
            simulator.call(function, &[memory + 1, 0]),
            Err(Stop::Misaligned { address: memory + 1 })
        );
    }
}

#[test]
fn orderings_become_each_architectures_own() {
    let publish: Body = |builder, pointer, value| {
        builder.atomic_store(WORD, pointer, value, Release);
        let old = builder.atomic_update(AtomicOp::Add, WORD, pointer, value, SeqCst);
        builder.compare_and_swap(WORD, pointer, old, value, Acquire);
        builder.atomic_load(WORD, pointer, Acquire)
    };
    let risc_v =
        &["fence rw, w", "sw ", "amoadd.w.aqrl", "lr.w.aq ", "sc.w ", "lw ", "fence r, rw"][..];
    let aarch64 = &["dmb ish ", "str ", "ldaxr", "stlxr", "ldaxr", "stxr", "ldr ", "dmb ishld"];
    let hexagon = &["barrier", "memw(", "memw_locked", "memw_locked", "= memw(", "barrier"];
    for (target, steps) in targets().into_iter().zip([risc_v, risc_v, aarch64, hexagon]) {
        let text = assembly(target, publish).unwrap();
        let rest = steps.iter().try_fold(&*text, |rest, step| Some(rest.split_once(step)?.1));
        assert!(rest.is_some(), "{steps:?} are not in\n{text}");
    }
}

#[test]
fn no_plain_load_is_reused_across_a_fence_or_an_update() {
    let across_a_fence: Body = |builder, pointer, _| {
        let before = builder.load(WORD.offset(40), pointer);
        builder.fence(Acquire);
        let after = builder.load(WORD.offset(40), pointer);
        builder.sub(after, before)
    };
    let across_an_update: Body = |builder, pointer, value| {
        let before = builder.load(WORD.offset(40), pointer);
        builder.compare_and_swap(WORD, pointer, value, before, Acquire);
        builder.load(WORD.offset(40), pointer)
    };
    for (target, offset) in targets().into_iter().zip([" 40(", " 40(", "#40]", "#40)"]) {
        for body in [across_a_fence, across_an_update] {
            let text = assembly(target, body).unwrap();
            assert_eq!(text.matches(offset).count(), 2, "{text}");
        }
    }
}

#[test]
fn what_a_core_lacks_is_refused_by_name() {
    let update: Body = |builder, pointer, value| {
        builder.atomic_update(AtomicOp::Or, WORD, pointer, value, Relaxed)
    };
    let wide: Body = |builder, pointer, value| {
        builder.atomic_load(Access::new(Type::I64), pointer, Relaxed);
        value
    };
    let without = RiscV::rv32imac().a(false).into();
    for (target, body) in [(without, update), (targets()[0], wide)] {
        let message = assembly(target, body).unwrap_err().to_string();
        assert_eq!(message, "the target has no instruction or helper for G_ATOMIC_CMPXCHG");
    }
    assert!(
        assembly(without, |builder, pointer, _| builder.atomic_load(WORD, pointer, SeqCst)).is_ok()
    );
}

#[test]
fn misuse_is_refused() {
    let cases: [(Body, _); 4] = [
        (|builder, pointer, _| builder.atomic_load(WORD, pointer, Release), Misuse::WrongOrdering),
        (|builder, _, value| (builder.fence(Relaxed), value).1, Misuse::WrongOrdering),
        (
            |builder, pointer, _| builder.atomic_load(WORD.aligned(2), pointer, Relaxed),
            Misuse::OutOfRange,
        ),
        (
            |it, pointer, _| it.atomic_update(AtomicOp::Add, WORD, pointer, pointer, Relaxed),
            Misuse::WrongType,
        ),
    ];
    for (body, why) in cases {
        assert_eq!(assembly(targets()[1], body), Err(Error::Invalid(why)));
    }
}
