//! The least that an image can hold and still compile anything that the builder can express.
//! `thimble size` measures it. It exits with 0 if `a * b + c` comes out right.

#![no_std]
#![no_main]

use core::hint::black_box;

use thimble_core::code::{CodeBuffer, CodeSlot};
use thimble_core::{
    Access, BinaryOp, Builder, Compiler, FloatCondition, IntCondition, Options, Signature, Type,
    UnaryOp,
};
use thimble_firmware::native::{Architecture, PLATFORM};
use thimble_firmware::{io, memory};

thimble_firmware::image!(stack = 16 << 10, heap = 68 << 10, code = 16 << 10, main = start);

fn start() {
    io::exit(u8::from(multiply_and_add() != Some(47)))
}

fn multiply_and_add() -> Option<i32> {
    let new = if cfg!(feature = "only-o0") { Compiler::only_o0 } else { Compiler::new };
    let mut compiler = new(Architecture::native(), black_box(Options::new())).ok()?;
    let mut slots = [CodeSlot::new()];
    let mut buffer = CodeBuffer::new(memory::take_code_space()?, &mut slots, &PLATFORM);
    let signature = black_box(Signature::new(&[Type::I32; 3], Some(Type::I32)));
    let function = compiler.compile(&mut buffer, &signature, |builder| {
        if black_box(false) {
            use_everything(builder);
        }
        let [a, b, c] = [0, 1, 2].map(|index| builder.parameter(index));
        let product = builder.mul(a, b);
        let sum = builder.add(product, c);
        builder.ret(Some(sum));
    });
    // SAFETY: the function only computes, and the stack has room for it.
    Some(unsafe { function.ok()?.typed::<(i32, i32, i32), i32>().ok()?.call((6, 7, 5)) })
}

/// Never runs, but the optimiser cannot know that, so it must keep all that this can reach.
fn use_everything(builder: &mut Builder) {
    let any_type = black_box(Type::I32);
    let variable = builder.variable(any_type);
    let mut value = builder.constant(any_type, black_box(0));
    let label = builder.label();
    builder.bind_loop(label);
    builder.set(variable, value);
    builder.cut_if_full();
    value = builder.get(variable);
    value = builder.binary(black_box(BinaryOp::Add), value, value);
    value = builder.unary(black_box(UnaryOp::Abs), value);
    value = builder.compare(black_box(IntCondition::Equal), value, value);
    value = builder.compare_floats(black_box(FloatCondition::Equal), value, value);
    value = builder.select(value, value, value);
    value = builder.sign_extend_low(value, black_box(8));
    value = builder.saturate(value, black_box(8));
    value = builder.saturate_unsigned(value, black_box(8));
    value = builder.convert(value, any_type);
    value = builder.convert_unsigned(value, any_type);
    value = builder.bitcast(value, any_type);

    let slot = builder.stack_slot(black_box(4), black_box(4));
    let data = builder.data(black_box(&[]));
    let pointers =
        [builder.stack_address(slot), builder.data_address(data), builder.external(black_box(0))];
    let pointer = builder.offset(pointers[0], value);
    value = builder.load(black_box(Access::new(any_type)), pointer);
    builder.store(black_box(Access::new(any_type)), pointer, value);
    builder.call(pointer, black_box(&pointers), black_box(None));
    builder.call_self(black_box(&pointers));

    #[cfg(feature = "atomics-and-calls")]
    use_atomics_and_calls(builder, pointer, value);

    builder.trap_if(value, black_box(0));
    builder.branch_if(value, label);
    builder.switch(value, black_box(&[label]), label);
    builder.seal(label);
    builder.bind(label);
    builder.jump(label);
    builder.trap(black_box(0));
}

#[cfg(feature = "atomics-and-calls")]
fn use_atomics_and_calls(
    builder: &mut Builder,
    pointer: thimble_core::Value,
    value: thimble_core::Value,
) {
    use thimble_core::{AtomicOp, Callee};
    let (access, ordering) =
        black_box((Access::new(Type::I32), core::sync::atomic::Ordering::SeqCst));
    builder.atomic_load(access, pointer, ordering);
    builder.atomic_store(access, pointer, value, ordering);
    builder.atomic_update(black_box(AtomicOp::Add), access, pointer, value, ordering);
    builder.compare_and_swap(access, pointer, value, value, ordering);
    let [first, second] = builder.call_pair(black_box(Callee::Itself), black_box(&[]));
    builder.ret_pair(first, second);
    builder.tail_call(black_box(Callee::Itself), black_box(&[]));
}
