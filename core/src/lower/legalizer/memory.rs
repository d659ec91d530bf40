//! Bounds checks, jump tables, and accesses that have to go in pieces.

use super::Legalizer;
use crate::arena::span_mut;
use crate::error::Misuse;
use crate::ir::IntCondition::{self, UnsignedGreater, UnsignedGreaterOrEqual, UnsignedLess};
use crate::ir::generic::*;
use crate::ir::{AlignmentHint, Inst, Kind, Opcode, Place, Reg, flag};
use crate::machine::DoubtfulAccesses;

impl Legalizer<'_, '_, '_> {
    /// Writes the check, and makes the instruction itself the sum.
    #[inline(never)]
    pub(super) fn checked_address(&mut self, inst: &Inst) {
        let Some(memory) = self.function.convention().memory else {
            return self.fail(Misuse::WrongConvention.into());
        };
        let (size, code, end) = (memory.size, inst.trap_code(), inst.immediate as u32);
        let (index, size_kind) = (inst.source(), self.size_kind());
        // A sign-extended index is either right or past every memory.
        let extended = self.extend_index(index);
        let compared = if size_kind == Kind::I64 { extended } else { index };
        let known = self.value(index);
        let needed = end.saturating_add(known.unwrap_or(0) as u32);
        if needed > memory.minimum_bytes && (known.is_some() || end != 1) {
            let needed = self.constant(size_kind, needed.into());
            self.trap_if(UnsignedLess, size, needed, code);
        }
        if known.is_none() && end == 1 {
            self.trap_if(UnsignedGreaterOrEqual, compared, size, code);
        } else if known.is_none() {
            let back = self.constant(size_kind, -i64::from(end));
            let limit = self.define(G_ADD, size_kind, size, back, 0);
            self.trap_if(UnsignedGreater, compared, limit, code);
        }
        if self.status().is_ok() {
            let (id, slots) = (self.before, [inst.result(), memory.base, extended]);
            self.function.replace(id, Inst::new(G_ADD, slots, 0));
        }
    }

    fn trap_if(&mut self, condition: IntCondition, a: Reg, b: Reg, code: u32) {
        let fails = self.define(G_ICMP, Kind::I32, a, b, condition as i32);
        self.insert(Inst::new(G_BRCOND, [fails], 0).with_place(Place::Trap(code)));
    }

    pub(super) fn jump_table(&mut self, inst: &Inst) {
        let pointer = self.pointer;
        let table = self.code_address(Place::JumpTable(inst.list_range().start as u32));
        let index = self.extend_index(inst.selector());
        let offset = self.with(G_SHL, index, 2);
        let entry = self.binary(G_ADD, table, offset);
        let load = if pointer == Kind::I64 { G_SEXTLOAD32 } else { G_LOAD };
        let distance = self.register(pointer);
        self.insert(Inst::access(load, distance, entry, 0, 4));
        let address = self.binary(G_ADD, table, distance);
        self.insert(Inst::new(G_BRINDIRECT, [address], 0).with_upper(inst.upper()));
    }

    #[inline(always)]
    pub(super) fn may_be_misaligned(&self, inst: &Inst) -> bool {
        self.function.target.strict_alignment
            && self.usable_alignment(inst) < self.function.access_bytes(inst)
    }

    /// A target with detours tests an access as it runs, so a likely alignment is enough for it.
    /// One with shared routines has one for any word that is to take little code.
    fn usable_alignment(&self, inst: &Inst) -> u32 {
        let doubtful = self.function.target.machine.doubtful_accesses;
        let has_routines = doubtful == DoubtfulAccesses::TestedOrShared;
        inst.alignment().max(match inst.hint() {
            _ if doubtful == DoubtfulAccesses::Split => 0,
            AlignmentHint::OfVector(_) if self.reaches_anywhere(inst) => 16,
            _ if has_routines && !self.function.convention().is_sandbox() => 0,
            AlignmentHint::Likely(bytes) | AlignmentHint::OfVector(bytes) => bytes.into(),
            AlignmentHint::Unlikely if has_routines && self.function.access_bytes(inst) >= 4 => {
                self.pointer.bytes()
            }
            _ => 0,
        })
    }

    fn reaches_anywhere(&self, inst: &Inst) -> bool {
        let is_load = self.function.row(inst.opcode).has(flag::LOADS);
        self.function.target.vectors.reaches_anywhere(self.function.access_bytes(inst), is_load)
    }

    pub(super) fn access(&mut self, inst: &Inst) {
        let mut inst = inst.detached();
        // The pieces' offsets must not wrap.
        if inst.immediate > i32::MAX - 8 && self.pointer == Kind::I64 {
            let mut base = inst.base();
            if base.as_frame_object().is_some() {
                base = self.define(G_FRAME_INDEX, Kind::I64, base, Reg::NONE, 0);
            }
            let offset = core::mem::take(&mut inst.immediate);
            inst.set_base(self.with(G_ADD, base, offset));
        }
        let is_load = self.function.row(inst.opcode).has(flag::LOADS);
        let is_double = self.kind(inst.value()).bytes() > self.pointer.bytes();
        match (is_load, is_double) {
            (true, true) => self.load_halves(&inst),
            (false, true) => self.store_halves(&inst),
            (true, false) => self.load_pieces(&inst),
            (false, false) => self.store_pieces(&inst),
        }
    }

    /// Writes part of an access, `offset` bytes into it.
    fn piece(&mut self, whole: &Inst, opcode: Opcode, value: Reg, offset: u32) -> Reg {
        let mut piece = whole.detached();
        (piece.opcode, piece.slots[0]) = (opcode, value);
        piece.immediate = whole.immediate.wrapping_add(offset as i32);
        piece.set_alignment(whole.alignment().min(4));
        self.insert(piece);
        value
    }

    fn load_piece(&mut self, whole: &Inst, opcode: Opcode, kind: Kind, offset: u32) -> Reg {
        let value = self.register(kind);
        self.piece(whole, opcode, value, offset)
    }

    fn load_halves(&mut self, inst: &Inst) {
        let opcode = match inst.opcode {
            G_SEXTLOAD32 | G_ZEXTLOAD32 => G_LOAD,
            other => other,
        };
        let low = self.load_piece(inst, opcode, Kind::I32, 0);
        let high = match inst.opcode {
            G_LOAD => self.load_piece(inst, G_LOAD, Kind::I32, 4),
            G_SEXTLOAD8 | G_SEXTLOAD16 | G_SEXTLOAD32 => self.sign(low),
            _ => self.word(0),
        };
        self.join(inst.value(), low, high);
    }

    fn store_halves(&mut self, inst: &Inst) {
        let [low, high] = self.halves(inst.value());
        self.piece(inst, if inst.opcode == G_STORE32 { G_STORE } else { inst.opcode }, low, 0);
        if inst.opcode == G_STORE {
            self.piece(inst, G_STORE, high, 4);
        }
    }

    fn load_pieces(&mut self, inst: &Inst) {
        let (bytes, step) = (self.function.access_bytes(inst), self.usable_alignment(inst));
        let kind = self.kind(inst.value()).integer();
        let (signed, unsigned) = match step {
            1 => (G_SEXTLOAD8, G_ZEXTLOAD8),
            2 => (G_SEXTLOAD16, G_ZEXTLOAD16),
            _ => (G_SEXTLOAD32, G_ZEXTLOAD32),
        };
        let extends_sign = matches!(inst.opcode, G_SEXTLOAD16 | G_SEXTLOAD32);
        // Each step is taken for all the pieces before the next, so that an in-order core seldom waits.
        let mut pieces = [Reg::NONE; 8];
        let pieces = span_mut(&mut pieces, 0..(bytes / step.max(1)) as usize);
        for (index, piece) in pieces.iter_mut().enumerate() {
            let offset = index as u32 * step;
            let opcode = if extends_sign && offset + step == bytes { signed } else { unsigned };
            *piece = self.load_piece(inst, opcode, kind, offset);
        }
        for (index, piece) in pieces.iter_mut().enumerate() {
            *piece = self.with(G_SHL, *piece, 8 * index as i32 * step as i32);
        }
        let value = pieces.iter().copied().reduce(|low, high| self.binary(G_OR, low, high));
        self.finish(inst.value(), value.unwrap_or(Reg::NONE));
    }

    fn store_pieces(&mut self, inst: &Inst) {
        let (bytes, step) = (self.function.access_bytes(inst), self.usable_alignment(inst));
        let value = self.bits(inst.value());
        let opcode = match step {
            1 => G_STORE8,
            2 => G_STORE16,
            _ => G_STORE32,
        };
        let (mut offset, mut shifted) = (0, value);
        while offset < bytes {
            // The next piece is made while this one is stored.
            let piece = shifted;
            if offset + step < bytes {
                shifted = self.with(G_LSHR, value, 8 * (offset + step) as i32);
            }
            self.piece(inst, opcode, piece, offset);
            offset += step;
        }
    }
}
