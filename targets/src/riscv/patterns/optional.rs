//! The patterns that only an image with tail calls or atomics holds.

use crate::riscv::features::{A as ATOMIC, RV64};
use crate::riscv::instructions::*;
use crate::shared::jump_to_tail_register;
use thimble_core::ir::generic::*;
use thimble_core::ir::{Atomic, linked};
use thimble_core::patterns;
use thimble_core::target::pattern::*;

pub const TAIL_CALLS: &[Pattern] = only_if(
    linked::FULL_CALLS,
    patterns! {
        G_TAIL_CALL ANY [] => [PseudoTAIL(; KEEP)];
        G_TAIL_CALL_INDIRECT ANY [] => {|it| jump_to_tail_register(it, PseudoTAILIndirect)};
    },
);

pub const ATOMICS: &[Pattern] = only_if(
    linked::ATOMICS,
    patterns! {
        G_FENCE ANY [field_is(Atomic::ACQUIRE.0)] => [FENCE_ACQUIRE()];
        G_FENCE ANY [field_is(Atomic::RELEASE.0)] => [FENCE_RELEASE()];
        G_FENCE ANY [] => [FENCE_BOTH()];
        G_ATOMICRMW I32 [reg(A), reg_or_zero(B)] if ATOMIC => [PseudoAtomicUpdate32(D, A, B; KEEP)];
        G_ATOMICRMW I64 [reg(A), reg_or_zero(B)] if ATOMIC | RV64 => [PseudoAtomicUpdate64(D, A, B; KEEP)];
        G_ATOMIC_CMPXCHG I32 [reg(A), reg_or_zero(B), reg_or_zero(C)] if ATOMIC
            => [PseudoCompareAndSwap32(D, A, B, C; KEEP)];
        G_ATOMIC_CMPXCHG I64 [reg(A), reg_or_zero(B), reg_or_zero(C)] if ATOMIC | RV64
            => [PseudoCompareAndSwap64(D, A, B, C; KEEP)];
    },
);
