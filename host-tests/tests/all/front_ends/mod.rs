//! What the author of a front end relies on, through the documented API alone.

mod atomics;
mod calls;
mod diagnoses;
mod ebpf;
mod final_code;
mod groups;
mod listings;
mod maps;
mod simulator;
mod specialising;
mod vectors;
mod wide;

use thimble_core::code::{CodeBuffer, CodeSlot, Function};
use thimble_core::{Builder, Compiler, Error, IntCondition, Options, Signature, Target, Type};
use thimble_targets::{aarch64::AArch64, hexagon::Hexagon, riscv::RiscV};

use crate::code_buffer::NeverRun;

const UNARY: Signature = Signature::new(&[Type::I32], Some(Type::I32));

fn targets() -> [Target; 4] {
    [RiscV::rv32imac().into(), RiscV::rv64gc().into(), AArch64::new().into(), Hexagon::v60().into()]
}

fn checking() -> Options {
    Options::new().verify_each(true)
}

/// Compiles into a buffer of its own, and lets `look` see the function.
fn compiled<T>(
    compiler: &mut Compiler,
    signature: &Signature,
    front_end: impl FnMut(&mut Builder),
    look: impl FnOnce(&Function) -> T,
) -> Result<T, Error> {
    let (mut space, mut slots) = (vec![0; 1 << 18], [CodeSlot::new()]);
    let mut buffer = CodeBuffer::new(&mut space, &mut slots, &NeverRun);
    compiler.compile(&mut buffer, signature, front_end).map(|function| look(&function))
}

/// Runs `x = 3 * x + step` for each of `steps`, `rounds` times over. Each step is its own position.
fn recurrence(builder: &mut Builder, steps: u32, rounds: i32) {
    let (x, round) = (builder.parameter_variable(0), builder.variable(Type::I32));
    let again = builder.label();
    builder.bind_loop(again);
    for step in 0..steps {
        builder.set_position(step);
        let (old, three, added) = (builder.get(x), builder.i32(3), builder.i32(step as i32));
        let product = builder.mul(old, three);
        let new = builder.add(product, added);
        builder.set(x, new);
        builder.cut_if_full();
    }
    builder.set_position(steps);
    let (done, one, limit) = (builder.get(round), builder.i32(1), builder.i32(rounds));
    let done = builder.add(done, one);
    builder.set(round, done);
    let goes_on = builder.compare(IntCondition::SignedLess, done, limit);
    builder.branch_if(goes_on, again);
    builder.seal(again);
    let result = builder.get(x);
    builder.ret(Some(result));
}
