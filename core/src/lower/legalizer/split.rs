//! 64-bit operations on a 32-bit machine, as operations on halves.
//!
//! A type without a class exists only as its halves. One with a class is taken apart and put
//! together by `G_EXTRACT` and `G_MERGE_VALUES`.

use super::Legalizer;
use crate::ir::IntCondition::{self, *};
use crate::ir::generic::*;
use crate::ir::{Entry, Inst, Kind, Opcode, Reg};

/// Low, then high.
type Halves = [Reg; 2];
const UNNAMED: Halves = [Reg::NONE; 2];

impl Legalizer<'_, '_, '_> {
    /// The row of a register that exists only as its halves.
    fn row_of(&mut self, wide: Reg) -> Option<&mut Halves> {
        if !self.splits || self.kind(wide) != Kind::I64 {
            return None;
        }
        while self.halves.len() <= wide.index() {
            self.halves.push(UNNAMED).ok()?;
        }
        self.halves.get_mut(wide.index())
    }

    /// If the walk has not reached the definition yet, this names the halves that it must define.
    pub(super) fn halves(&mut self, wide: Reg) -> Halves {
        let row = self.row_of(wide).copied();
        if let Some(named) = row.filter(|&named| named != UNNAMED) {
            return named;
        }
        let inst = self.function.definition(wide).map_or(Inst::new(PHI, [], 0), Inst::detached);
        let [_, low, high, _] = inst.slots;
        match inst.opcode {
            G_CONSTANT => self.constant_halves(&inst),
            _ if row.is_some() => {
                let named = [self.register(Kind::I32), self.register(Kind::I32)];
                self.halves[wide] = named;
                named
            }
            G_MERGE_VALUES => [low, high],
            G_ZEXT => [low, self.word(0)],
            G_SEXT => [low, self.sign(low)],
            _ => [
                self.define(G_EXTRACT, Kind::I32, wide, Reg::NONE, 0),
                self.define(G_EXTRACT, Kind::I32, wide, Reg::NONE, 32),
            ],
        }
    }

    fn constant_halves(&mut self, constant: &Inst) -> Halves {
        [self.word(constant.immediate), self.word(constant.upper() as i32)]
    }

    /// Defines a 64-bit register by its halves.
    pub(super) fn join(&mut self, wide: Reg, low: Reg, high: Reg) {
        match self.row_of(wide) {
            Some(row) if *row == UNNAMED => *row = [low, high],
            Some(&mut named) => {
                self.copy(named[0], low);
                self.copy(named[1], high);
            }
            None => _ = self.insert(Inst::new(G_MERGE_VALUES, [wide, low, high], 0)),
        }
    }

    /// Gives `false` for an operation that has to be expanded first, or needs a helper.
    pub(super) fn split(&mut self, inst: &Inst) -> bool {
        let [result, a, b, c] = inst.slots;
        let opcode = inst.opcode;
        let [low, high] = match opcode {
            PHI => return self.split_phi(inst),
            // These two are what a type with a class is split by.
            G_EXTRACT if self.row_of(a).is_none() => return false,
            G_MERGE_VALUES if self.row_of(result).is_none() => return false,
            G_TRUNC | G_EXTRACT | G_ICMP => {
                let halves = self.halves(a);
                let value = if opcode == G_ICMP {
                    let right = self.halves(b);
                    self.compare_halves(IntCondition::from_number(inst.immediate), halves, right)
                } else {
                    halves[usize::from(opcode == G_EXTRACT && inst.immediate != 0)]
                };
                self.finish(result, value);
                return true;
            }
            IMPLICIT_DEF => [self.word(0); 2],
            G_CONSTANT => self.constant_halves(inst),
            G_BITCAST if !self.splits => return false,
            COPY | G_BITCAST => self.halves(a),
            G_MERGE_VALUES => [a, b],
            G_ZEXT => [self.origin(a), self.word(0)],
            G_SEXT => {
                let low = self.origin(a);
                [low, self.sign(low)]
            }
            G_SELECT => {
                let (yes, no) = (self.halves(b), self.halves(c));
                [self.select(a, yes[0], no[0]), self.select(a, yes[1], no[1])]
            }
            G_SEXT_INREG | G_BSWAP | G_CTPOP | G_CTLZ | G_CTTZ => {
                let halves = self.halves(a);
                self.split_unary(opcode, halves, inst.immediate)
            }
            G_MUL if !self.has(G_MUL, Kind::I32) => return false,
            G_ROTL | G_ROTR if !self.splits => return false,
            G_ADD | G_SUB | G_MUL | G_AND | G_OR | G_XOR => {
                let (left, right) = (self.halves(a), self.halves(b));
                self.split_arithmetic(opcode, left, right)
            }
            G_SHL | G_LSHR | G_ASHR | G_ROTL | G_ROTR => {
                let (halves, [count, _]) = (self.halves(a), self.halves(b));
                self.split_shift(opcode, halves, count)
            }
            _ => return false,
        };
        self.join(result, low, high);
        true
    }

    /// What a register is a copy of, so that constants show through a truncation.
    fn origin(&self, register: Reg) -> Reg {
        let source = self.defined_by(register, COPY).map(|copy| copy.source());
        source.filter(|source| source.is_whole_virtual()).unwrap_or(register)
    }

    fn split_phi(&mut self, inst: &Inst) -> bool {
        let results = self.halves(inst.result());
        let (inputs, high_start) = (inst.list_range(), self.function.pool.len());
        for index in inputs.clone() {
            let entry = self.function.pool[index];
            let [low, high] = self.halves(entry.register);
            self.function.pool[index].register = low;
            self.push_entry(Entry { register: high, ..entry });
        }
        self.insert(Inst::new(PHI, [results[0]], 0).with_upper(inst.upper()));
        self.insert(Inst::new(PHI, [results[1]], 0).with_list(high_start, inputs.len()));
        true
    }

    fn compare_halves(&mut self, condition: IntCondition, a: Halves, b: Halves) -> Reg {
        if matches!(condition, Equal | NotEqual) {
            let (low, high) = (self.binary(G_XOR, a[0], b[0]), self.binary(G_XOR, a[1], b[1]));
            if self.value(high) == Some(0) {
                return self.compare(condition, a[0], b[0]);
            }
            let difference = self.binary(G_OR, low, high);
            return self.compare_with(condition, difference, 0);
        }
        let is_strict = condition as u8 & 1 == 0;
        let strict = if is_strict { condition } else { condition.negated() };
        let unsigned = if matches!(strict, SignedLess | UnsignedLess) {
            UnsignedLess
        } else {
            UnsignedGreater
        };
        let by_low = self.compare(unsigned, a[0], b[0]);
        let tie = self.compare(Equal, a[1], b[1]);
        let by_low = self.binary(G_AND, tie, by_low);
        let by_high = self.compare(strict, a[1], b[1]);
        let holds = self.binary(G_OR, by_high, by_low);
        if is_strict { holds } else { self.compare_with(Equal, holds, 0) }
    }

    /// Applies an operation to each of two `I32`.
    #[inline(never)]
    pub(super) fn on_both(&mut self, opcode: Opcode, [a, b]: Halves, immediate: i32) -> Halves {
        [self.unary(opcode, Kind::I32, a, immediate), self.unary(opcode, Kind::I32, b, immediate)]
    }

    fn split_unary(&mut self, opcode: Opcode, [low, high]: Halves, bits: i32) -> Halves {
        let count = match opcode {
            G_SEXT_INREG => {
                let low = if bits < 32 { self.unary(opcode, Kind::I32, low, bits) } else { low };
                return [low, self.sign(low)];
            }
            G_BSWAP => return self.on_both(opcode, [high, low], 0),
            G_CTPOP => {
                let [low, high] = self.on_both(opcode, [low, high], 0);
                self.binary(G_ADD, low, high)
            }
            _ => {
                let (near, far) = if opcode == G_CTLZ { (high, low) } else { (low, high) };
                let is_empty = self.compare_with(Equal, near, 0);
                let half = self.select(is_empty, far, near);
                let count = self.unary(opcode, Kind::I32, half, 0);
                let skipped = self.with(G_SHL, is_empty, 5);
                self.binary(G_ADD, count, skipped)
            }
        };
        [count, self.word(0)]
    }

    fn split_arithmetic(&mut self, opcode: Opcode, a: Halves, b: Halves) -> Halves {
        let low = self.binary(opcode, a[0], b[0]);
        let high = match opcode {
            G_ADD => {
                let carry = match self.value(b[0]) {
                    Some(1) => self.compare_with(Equal, low, 0),
                    Some(-1) => self.compare_with(NotEqual, a[0], 0),
                    Some(_) => self.compare(UnsignedLess, low, a[0]),
                    None => self.compare(UnsignedLess, low, b[0]),
                };
                let sum = self.binary(G_ADD, a[1], b[1]);
                self.binary(G_ADD, sum, carry)
            }
            G_SUB => {
                let borrow = self.compare(UnsignedLess, a[0], b[0]);
                let difference = self.binary(G_SUB, a[1], b[1]);
                self.binary(G_SUB, difference, borrow)
            }
            G_MUL if self.is_sign_extended(a) && self.is_sign_extended(b) => {
                self.binary(G_SMULH, a[0], b[0])
            }
            G_MUL => {
                let carried = self.binary(G_UMULH, a[0], b[0]);
                let across = self.binary(G_MUL, a[0], b[1]);
                let sum = self.binary(G_ADD, carried, across);
                let across = self.binary(G_MUL, a[1], b[0]);
                self.binary(G_ADD, sum, across)
            }
            _ => self.binary(opcode, a[1], b[1]),
        };
        [low, high]
    }

    fn is_sign_extended(&self, [low, high]: Halves) -> bool {
        match (self.value(low), self.defined_by(high, G_ASHR)) {
            (Some(low), _) => self.value(high) == Some(low >> 31),
            (_, Some(shift)) => shift.left() == low && self.value(shift.right()) == Some(31),
            _ => false,
        }
    }

    /// `main` shifted by `count`, with the bits that come in taken from `next`.
    fn funnel(&mut self, is_left: bool, main: Reg, next: Reg, count: Reg) -> Reg {
        let (toward, away) = if is_left { (G_SHL, G_LSHR) } else { (G_LSHR, G_SHL) };
        let kept = self.binary(toward, main, count);
        let incoming = match self.value(count).map(|count| count as i32 & 31) {
            Some(0) => return main,
            Some(count) => self.with(away, next, 32 - count),
            None => {
                // In two steps, since a count of zero must shift everything out.
                let once = self.with(away, next, 1);
                let rest = self.with(G_XOR, count, -1);
                self.binary(away, once, rest)
            }
        };
        self.binary(G_OR, kept, incoming)
    }

    fn split_shift(&mut self, opcode: Opcode, [low, high]: Halves, count: Reg) -> Halves {
        let is_left = matches!(opcode, G_SHL | G_ROTL);
        // Bits move from the source half toward the sink half.
        let (source, sink) = if is_left { (low, high) } else { (high, low) };
        let crosses = self.with(G_AND, count, 32);
        let (source, sink) = if matches!(opcode, G_ROTL | G_ROTR) {
            let (source, sink) =
                (self.select(crosses, sink, source), self.select(crosses, source, sink));
            (self.funnel(is_left, source, sink, count), self.funnel(is_left, sink, source, count))
        } else {
            let known = self.value(crosses);
            let moved = self.binary(opcode, source, count);
            // What a known count leaves unused is not written.
            let fill =
                if opcode == G_ASHR && known != Some(0) { self.sign(high) } else { self.word(0) };
            let mixed =
                if known == Some(32) { moved } else { self.funnel(is_left, sink, source, count) };
            (self.select(crosses, fill, moved), self.select(crosses, moved, mixed))
        };
        if is_left { [source, sink] } else { [sink, source] }
    }
}
