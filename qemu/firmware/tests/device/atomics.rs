//! Atomic updates give what a model does, and lose nothing to an interrupt.

use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use core::sync::atomic::{AtomicU32, Ordering};

use thimble_core::code::{CodeBuffer, CodeSlot};
use thimble_core::{Access, AtomicOp, Builder, Compiler, Level, Options, Signature, Type};
use thimble_firmware::native::{Architecture, PLATFORM};
use thimble_firmware::{memory, timer};

const ORDERINGS: [Ordering; 5] = [Relaxed, Acquire, Release, AcqRel, SeqCst];
const SIZES: &[u8] = if cfg!(target_arch = "riscv32") { &[1, 2, 4] } else { &[1, 2, 4, 8] };
const START: u64 = 0x8172_63f4_25b6_07c8;
const OPERANDS: [u64; 3] = [1, 0xfedc_ba98_f6e5_d4c3, 0x7f6e_5d4c_3b2a_1908];

/// The word that an operation leaves, and the zero-extended value that it gives. `None` is a swap of
/// `expected` for `operand`.
fn model(
    operation: Option<AtomicOp>,
    (bytes, offset): (u8, u8),
    operand: u64,
    expected: u64,
) -> (u64, u64) {
    let (spare, mask) = (64 - 8 * u32::from(bytes), u64::MAX >> (64 - 8 * bytes));
    let (old, operand) = (START >> (8 * offset) & mask, operand & mask);
    let signed = |value: &u64| (value << spare) as i64;
    let new = match operation {
        None if old == expected & mask => operand,
        None => old,
        Some(AtomicOp::Exchange) => operand,
        Some(AtomicOp::Add) => old.wrapping_add(operand),
        Some(AtomicOp::Sub) => old.wrapping_sub(operand),
        Some(AtomicOp::And) => old & operand,
        Some(AtomicOp::Or) => old | operand,
        Some(AtomicOp::Xor) => old ^ operand,
        Some(AtomicOp::Min) => core::cmp::min_by_key(old, operand, signed),
        Some(AtomicOp::Max) => core::cmp::max_by_key(old, operand, signed),
        Some(AtomicOp::MinUnsigned) => old.min(operand),
        Some(_) => old.max(operand),
    };
    (START ^ ((old ^ new) & mask) << (8 * offset), old)
}

static WORD: AtomicU32 = AtomicU32::new(0);
static INTERRUPTS: AtomicU32 = AtomicU32::new(0);
const MOST_INTERRUPTS: u32 = 200;

fn interrupt() {
    WORD.fetch_add(1 << 16, Relaxed);
    let count = INTERRUPTS.fetch_add(1, Relaxed) + 1;
    if count < MOST_INTERRUPTS {
        // SAFETY: it only updates two words and arms the timer.
        unsafe { timer::after(1 + count % 3, interrupt) };
    }
}

/// Flips the word's low bits until the interrupts are over, and gives how often.
fn contend(builder: &mut Builder, access: Access, swaps: bool) {
    let (rounds, again) = (builder.variable(Type::I32), builder.label());
    builder.bind_loop(again);
    let [word, interrupts] = [&WORD, &INTERRUPTS].map(|it| builder.external(it.as_ptr() as usize));
    let (one, most) = (builder.i32(1), builder.i32(MOST_INTERRUPTS as i32));
    let mut done = one;
    if swaps {
        let old = builder.atomic_load(access, word, Acquire);
        let new = builder.binary(thimble_core::BinaryOp::Xor, old, one);
        let seen = builder.compare_and_swap(access, word, old, new, AcqRel);
        done = builder.compare(thimble_core::IntCondition::Equal, seen, old);
    } else {
        builder.atomic_update(AtomicOp::Xor, access, word, one, Relaxed);
    }
    let count = builder.get(rounds);
    let count = builder.add(count, done);
    builder.set(rounds, count);
    let so_far = builder.atomic_load(Access::new(Type::I32), interrupts, Relaxed);
    let left = builder.sub(most, so_far);
    builder.branch_if(left, again);
    builder.seal(again);
    builder.ret(Some(count));
}

suite! {
    fn every_update_at_every_size_and_offset() {
        let mut slots = [CodeSlot::new()];
        let mut buffer = CodeBuffer::new(memory::take_code_space().unwrap(), &mut slots, &PLATFORM);
        let signature = Signature::new(&[Type::Ptr, Type::I64, Type::I64], Some(Type::I64));
        let mut orderings = ORDERINGS.into_iter().cycle();
        for level in [Level::O0, Level::O1, Level::O2] {
            let mut compiler = Compiler::new(Architecture::native(), Options::new().level(level).verify_each(true)).unwrap();
            for operation in AtomicOp::ALL.map(Some).into_iter().chain([None]) {
                for (&bytes, ordering) in SIZES.iter().zip(&mut orderings) {
                    let function = compiler.compile(&mut buffer, &signature, |builder| {
                        let [pointer, operand, expected] = [0, 1, 2].map(|index| builder.parameter(index));
                        let access = Access::new(Type::I64).narrow(bytes);
                        let old = match operation {
                            Some(operation) => builder.atomic_update(operation, access, pointer, operand, ordering),
                            None => builder.compare_and_swap(access, pointer, expected, operand, ordering),
                        };
                        builder.fence(if ordering == Relaxed { SeqCst } else { ordering });
                        builder.ret(Some(old));
                    });
                    let function = function.unwrap_or_else(|error| panic!("{error}: {}", compiler.report()));
                    let typed = function.typed::<(*mut u8, u64, u64), u64>().unwrap();
                    for (offset, operand) in (0..8).step_by(bytes.into()).flat_map(|at| OPERANDS.map(|it| (at, it))) {
                        let (mut word, expected) = (START, START >> (8 * offset) ^ (operand & 8) << (8 * bytes - 4));
                        // SAFETY: the access lies within the word.
                        let old = unsafe { typed.call(((&raw mut word).cast::<u8>().add(offset.into()), operand, expected)) };
                        let wanted = model(operation, (bytes, offset), operand, expected);
                        assert_eq!((word, old), wanted, "{level:?} {operation:?} of {bytes} at {offset}");
                    }
                }
            }
        }
    }

    fn an_interrupt_that_writes_the_same_word_loses_nothing() {
        let mut slots = [CodeSlot::new()];
        let mut buffer = CodeBuffer::new(memory::take_code_space().unwrap(), &mut slots, &PLATFORM);
        let mut compiler = Compiler::new(Architecture::native(), Options::new()).unwrap();
        for (of, swaps) in [(Type::U8, false), (Type::U8, true), (Type::I32, false), (Type::I32, true)] {
            let signature = Signature::new(&[], Some(Type::I32));
            let function = compiler.compile(&mut buffer, &signature, |it| contend(it, Access::new(of), swaps)).unwrap();
            [&WORD, &INTERRUPTS].into_iter().for_each(|word| word.store(0, SeqCst));
            // SAFETY: the handler is fit for an interrupt, and the function touches only the two words.
            let flips = unsafe {
                timer::after(1, interrupt);
                function.typed::<(), u32>().unwrap().call(())
            };
            assert_eq!(WORD.load(SeqCst), MOST_INTERRUPTS << 16 | flips & 1, "{of:?} {swaps}");
        }
    }
}
