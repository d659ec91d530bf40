//! Writes generic instructions, for the builder, the combiner and the legaliser alike.
//!
//! Running out of room is remembered, not returned, so that a sequence reads like its formula.
//! The caller asks [`Inserter::status`] before it relies on what was written.

use crate::error::Failure;
use crate::ir::generic::*;
use crate::ir::{Block, ClassId, Function, Inst, InstId, Kind, Opcode, Reg};
use crate::semantics;

pub struct Inserter<'r, 'f> {
    pub function: &'r mut Function<'f>,
    /// New instructions go before this one.
    pub before: InstId,
    /// New constants go after this one, or with `NONE` first in the entry block.
    pub top: InstId,
    /// An `I64` constant goes before `before` too, where a walk that splits it will come across it.
    pub splits: bool,
    /// The registers from this index on were made for the current replacement.
    first_fresh: u16,
    failure: Option<Failure>,
}

impl<'r, 'f> Inserter<'r, 'f> {
    #[inline(always)]
    pub fn new(function: &'r mut Function<'f>, before: InstId) -> Self {
        Self { function, before, top: InstId::NONE, splits: false, first_fresh: 0, failure: None }
    }

    /// Starts the replacement of an instruction.
    #[inline]
    pub fn start(&mut self, id: InstId) {
        self.before = id;
        self.first_fresh = self.function.registers.len() as u16;
    }

    #[inline]
    pub fn status(&self) -> Result<(), Failure> {
        self.failure.map_or(Ok(()), Err)
    }

    /// Whether nothing has failed since the last time. What was written before a failure is valid.
    pub fn forgive(&mut self) -> bool {
        self.failure.take().is_none()
    }

    pub fn fail(&mut self, failure: Failure) {
        self.failure.get_or_insert(failure);
    }

    /// The type that the machine sees.
    #[inline(never)]
    pub fn kind(&self, register: Reg) -> Kind {
        match self.function.registers.get(register.index()) {
            Some(row) if !register.is_part() => row.kind.machine(),
            _ => self.function.machine_kind_of(register),
        }
    }

    #[inline(always)]
    pub fn value(&self, register: Reg) -> Option<i64> {
        self.function.constant_value(register)
    }

    /// The instruction that defines a register, if it has this opcode.
    #[inline(never)]
    pub fn defined_by(&self, register: Reg, opcode: Opcode) -> Option<&Inst> {
        self.function.definition(register).filter(|inst| inst.opcode == opcode)
    }

    #[inline(never)]
    pub fn register(&mut self, kind: Kind) -> Reg {
        self.function.new_register(kind).unwrap_or_else(|failure| {
            self.fail(failure);
            Reg::NONE
        })
    }

    #[inline(never)]
    pub fn insert_before(&mut self, before: InstId, inst: &Inst) -> InstId {
        // After a failure, operands may be missing.
        if self.failure.is_none() {
            match self.function.insert_from(before, inst) {
                Ok(id) => return id,
                Err(failure) => self.fail(failure),
            }
        }
        before
    }

    #[inline]
    pub fn insert(&mut self, inst: Inst) -> InstId {
        self.insert_before(self.before, &inst)
    }

    #[inline(never)]
    pub fn copy(&mut self, to: Reg, from: Reg) -> InstId {
        self.insert(Inst::new(COPY, [to, from], 0))
    }

    /// Writes an instruction with a new result, without folding.
    #[inline(never)]
    pub fn define(&mut self, opcode: Opcode, kind: Kind, a: Reg, b: Reg, immediate: i32) -> Reg {
        if self.failure.is_none() {
            let inst = Inst::new(opcode, [Reg::NONE, a, b], immediate);
            match self.function.insert_definition(self.before, kind, &inst) {
                Ok(result) => return result,
                Err(failure) => self.failure = Some(failure),
            }
        }
        Reg::NONE
    }

    /// The first instruction that a new one at the top of the entry block goes before.
    pub fn below_top(&self) -> InstId {
        match self.top {
            InstId::NONE => self.function.first(Block::ENTRY),
            top => self.function[top].next(),
        }
    }

    /// A constant of any type. The same register serves again, unless another has taken its place
    /// in the function's cache.
    #[inline(never)]
    pub fn constant(&mut self, kind: Kind, value: i64) -> Reg {
        let value = semantics::wrap(kind, value);
        let hash = (value as u32 ^ (value >> 32) as u32).wrapping_add(kind.bits());
        let slot = (hash.wrapping_mul(0x9e37_79b1) >> 20) as usize;
        let slot = slot & self.function.constants.len().wrapping_sub(1);
        let known = self.function.constants[slot];
        if self.function.constant_definition(known).is_some_and(|inst| inst.wide() == value)
            && self.function.registers[known].kind == kind
        {
            return known;
        }
        self.new_constant(kind, slot, value)
    }

    #[inline(never)]
    fn new_constant(&mut self, kind: Kind, slot: usize, value: i64) -> Reg {
        let is_shared = !(self.splits && kind == Kind::I64);
        let before = if is_shared { self.below_top() } else { self.before };
        let result = self.register(kind);
        self.insert_before(before, &Inst::new(G_CONSTANT, [result], 0).with_wide(value));
        if is_shared {
            self.function.constants[slot] = result;
        }
        result
    }

    #[inline(never)]
    pub fn word(&mut self, value: i32) -> Reg {
        self.constant(Kind::I32, value.into())
    }

    /// The type that the checked memory's size is pinned in.
    pub fn size_kind(&self) -> Kind {
        self.kind(self.function.target.machine.memory_size)
    }

    /// The better way to widen an `I32` that is not negative.
    pub fn cheapest_extension(&self) -> Opcode {
        if self.size_kind() == Kind::I64 { G_SEXT } else { G_ZEXT }
    }

    /// An index of the checked memory, in the type of a pointer.
    pub fn extend_index(&mut self, index: Reg) -> Reg {
        match self.function.target.pointer_bytes() {
            4 => index,
            _ => self.unary(self.cheapest_extension(), Kind::I64, index, 0),
        }
    }

    /// Whether the target has a total pattern for an operation on one type.
    pub fn is_selectable(&self, opcode: Opcode, kind: Kind) -> bool {
        let target = self.function.target;
        target.classes[kind as usize] != ClassId::NONE && target.legal.allows(opcode, kind, kind)
    }

    /// If the last instruction written defines `value`, makes it define `result` instead.
    #[inline(never)]
    pub fn rename(&mut self, value: Reg, result: Reg) -> bool {
        if !value.is_virtual() || value.index() < self.first_fresh.into() {
            return false;
        }
        let last = self.function[self.before].previous();
        let defines = self.function.registers.get(value.index()).map(|row| row.definition);
        // A constant may be in the cache.
        if defines != Some(last) || self.function[last].opcode == G_CONSTANT {
            return false;
        }
        self.function[last].set_result(result);
        if let Some(row) = self.function.registers.get_mut(result.index()) {
            row.definition = last;
        }
        if value.index() + 1 == self.function.registers.len() {
            self.function.registers.pop();
        }
        true
    }

    /// Gives `result` the bits of `value`, which ends a replacement.
    #[inline(never)]
    pub fn finish(&mut self, result: Reg, value: Reg) {
        let value = self.convert(G_BITCAST, self.kind(result), value);
        if !self.rename(value, result) {
            self.copy(result, value);
        }
    }
}
