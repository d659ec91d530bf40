//! At `-O2`, a `memory.copy` or `memory.fill` of a short, constant length becomes loads and stores.

use super::{Translator, at};
use crate::TrapKind;
use crate::decode::opcode::Kind;
use thimble_core::{BinaryOp, Type, Value};

/// A copy holds all its pieces at once, as its ranges may overlap.
const MOST_PIECES: usize = 8;

impl Translator<'_, '_, '_> {
    /// Says whether it did. `source` is an index to copy from, or the byte to fill with.
    #[inline(never)]
    pub(super) fn short_range(&mut self, kind: Kind, [to, source, length]: [Value; 3]) -> bool {
        let Some(length @ 1..=32) = self.builder.constant_value(length) else { return false };
        // The data is likely to be as aligned as its length.
        let (length, bytes) = (length as u32, 1 << (length | 4).trailing_zeros());
        let count = (length / u32::from(bytes)) as usize;
        if count > MOST_PIECES || kind == Kind::MemoryInit {
            return false;
        }
        let access = |piece: usize| {
            let offset = piece as u32 * u32::from(bytes);
            at(Type::I32, offset).aligned(1).likely_aligned(bytes).narrow(bytes)
        };
        let trap = self.trap_code(TrapKind::MemoryOutOfBounds);
        let builder = &mut *self.builder;
        let mut pieces = [Value::NONE; MOST_PIECES];
        if kind == Kind::MemoryCopy {
            let from = builder.checked_address(source, length, trap);
            for (piece, value) in pieces.iter_mut().enumerate().take(count) {
                *value = builder.load(access(piece), from);
            }
        } else {
            let [mask, spread] = [0xff, 0x0101_0101].map(|bits| builder.i32(bits));
            let byte = builder.binary(BinaryOp::And, source, mask);
            pieces.fill(builder.binary(BinaryOp::Mul, byte, spread));
        }
        let to = builder.checked_address(to, length, trap);
        for (piece, value) in pieces.into_iter().enumerate().take(count) {
            builder.store(access(piece), to, value);
        }
        true
    }
}
