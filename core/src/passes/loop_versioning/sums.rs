//! Indices and addresses as sums, modulo 2³², of what a loop does not change and of its rounds.

use super::nest::Survey;
use crate::analysis::Loop;
use crate::edit::Inserter;
use crate::ir::generic::*;
use crate::ir::{Block, Function, Inst, Kind, Reg};

const MOST_TERMS: usize = 6;
/// How many definitions one sum is followed through.
const MOST_STEPS: usize = 40;
/// A larger guess at a table's size would often reach past the memory, and fail a sound loop.
const LARGEST_TABLE_BYTES: u64 = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Atom {
    /// An `I32` that is defined before the loop.
    Invariant(Reg),
    /// How often the loop with this header has gone round since it was entered.
    Rounds(Block),
    /// An `I32` that changes, but is never above this.
    Bounded(Reg, u16),
}

/// The product of all three. The scale is an invariant `I32`, or `NONE`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Term {
    pub atom: Atom,
    pub scale: Reg,
    pub factor: i32,
}

#[derive(Clone, Copy)]
pub struct Sum {
    terms: [Term; MOST_TERMS],
    length: u8,
    pub constant: i32,
}

/// A register that is still to be taken apart, and what it is multiplied by.
#[derive(Clone, Copy)]
struct Part {
    register: Reg,
    scale: Reg,
    factor: i32,
}

impl Part {
    const fn of(register: Reg, factor: i32) -> Self {
        Self { register, scale: Reg::NONE, factor }
    }
}

struct Expansion<'e, 'f> {
    function: &'e Function<'f>,
    survey: &'e Survey<'e>,
    within: &'e Loop,
    waiting: heapless::Vec<Part, 8, u8>,
    sum: &'e mut Sum,
}

// Sums are large, so they are filled in place, which keeps the compiler's stack small.
impl Sum {
    pub const ZERO: Self = Self {
        terms: [Term { atom: Atom::Rounds(Block::NONE), scale: Reg::NONE, factor: 0 }; MOST_TERMS],
        length: 0,
        constant: 0,
    };

    pub fn restart(&mut self, constant: i32) {
        (self.length, self.constant) = (0, constant);
    }

    pub fn terms(&self) -> &[Term] {
        self.terms.get(..self.length.into()).unwrap_or_default()
    }

    /// Whether two differ only by a constant.
    pub fn has_terms_of(&self, other: &Self) -> bool {
        self.length == other.length && self.terms().iter().all(|term| other.terms().contains(term))
    }

    pub fn invariants(&self) -> impl Iterator<Item = &Term> {
        self.terms().iter().filter(|term| matches!(term.atom, Atom::Invariant(_)))
    }

    pub fn variants(&self) -> impl Iterator<Item = &Term> {
        self.terms().iter().filter(|term| !matches!(term.atom, Atom::Invariant(_)))
    }

    pub fn negate(&mut self) {
        self.terms.iter_mut().for_each(|term| term.factor = term.factor.wrapping_neg());
        self.constant = self.constant.wrapping_neg();
    }

    fn add(&mut self, new: Term) -> Option<()> {
        let position =
            self.terms().iter().position(|it| (it.atom, it.scale) == (new.atom, new.scale));
        let length = usize::from(self.length);
        let term = self.terms.get_mut(position.unwrap_or(length))?;
        let factor = new.factor.wrapping_add(position.map_or(0, |_| term.factor));
        *term = Term { factor, ..new };
        self.length += u8::from(position.is_none());
        if factor == 0 {
            self.length -= 1;
            self.terms.swap(position.unwrap_or(length), self.length.into());
        }
        Some(())
    }

    /// Writes what it is in the first round of every loop, with each bounded value zero, plus `offset`.
    pub fn write_start(&self, out: &mut Inserter, offset: i32) -> Reg {
        let mut total = None;
        // What is added comes first, so that nothing needs negating.
        for subtracts in [false, true] {
            for term in self.terms().iter().filter(|term| (term.factor < 0) == subtracts) {
                let Atom::Invariant(value) = term.atom else { continue };
                let value = scaled(out, value, term.scale, term.factor.wrapping_abs());
                total = Some(match (total, subtracts) {
                    (None, false) => value,
                    (None, true) => out.negate(value),
                    (Some(total), _) => {
                        out.binary(if subtracts { G_SUB } else { G_ADD }, total, value)
                    }
                });
            }
        }
        let constant = self.constant.wrapping_add(offset);
        match total {
            Some(total) => out.with(G_ADD, total, constant),
            None => out.word(constant),
        }
    }

    /// Adds `left - right`, for two `I32`. The second may be `NONE`.
    #[inline(never)]
    pub fn add_difference(
        &mut self,
        function: &Function,
        survey: &Survey,
        within: &Loop,
        [left, right]: [Reg; 2],
    ) -> Option<()> {
        let mut expansion = Expansion::new(function, survey, within, self);
        expansion.wait(Part::of(left, 1))?;
        if right != Reg::NONE {
            expansion.wait(Part::of(right, -1))?;
        }
        expansion.finish()
    }

    /// Adds how far a pointer is past the checked memory's base, if it was made from that.
    ///
    /// In a wider pointer the true distance may differ by a multiple of 2³². But an access is in the
    /// memory, so if this sum is too, they are the same.
    #[inline(never)]
    pub fn add_address(
        &mut self,
        function: &Function,
        survey: &Survey,
        within: &Loop,
        mut pointer: Reg,
    ) -> Option<()> {
        let base = function.convention().memory?.base;
        let mut expansion = Expansion::new(function, survey, within, self);
        while pointer != base {
            let inst = function.definition(pointer)?;
            let added;
            (pointer, added) = match inst.opcode {
                G_CHECKED_ADDRESS => (base, inst.source()),
                G_ADD => (inst.left(), inst.right()),
                _ => return None,
            };
            let extension =
                function.definition(added).filter(|it| matches!(it.opcode, G_SEXT | G_ZEXT));
            expansion.wait(Part::of(extension.map_or(added, Inst::source), 1))?;
        }
        expansion.finish()
    }
}

/// Writes a product. The scale may be `NONE`.
pub fn scaled(out: &mut Inserter, mut value: Reg, scale: Reg, factor: i32) -> Reg {
    if scale != Reg::NONE {
        value = out.binary(G_MUL, value, scale);
    }
    match factor > 0 && factor.cast_unsigned().is_power_of_two() {
        true => out.with(G_SHL, value, factor.trailing_zeros() as i32),
        false => out.with(G_MUL, value, factor),
    }
}

impl<'e, 'f> Expansion<'e, 'f> {
    fn new(
        function: &'e Function<'f>,
        survey: &'e Survey<'e>,
        within: &'e Loop,
        sum: &'e mut Sum,
    ) -> Self {
        Self { function, survey, within, waiting: heapless::Vec::new(), sum }
    }

    fn wait(&mut self, part: Part) -> Option<()> {
        self.waiting.push(part).ok()
    }

    fn finish(&mut self) -> Option<()> {
        for _ in 0..MOST_STEPS {
            let Some(part) = self.waiting.pop() else { return Some(()) };
            self.take_apart(part)?;
        }
        None
    }

    fn constant(&self, register: Reg) -> Option<i32> {
        self.function.constant_value(register).map(|value| value as i32)
    }

    fn take_apart(&mut self, part: Part) -> Option<()> {
        let Part { register, scale, factor } = part;
        let times = |register, by: i32| Part { register, scale, factor: factor.wrapping_mul(by) };
        if let Some(value) = self.constant(register) {
            if scale != Reg::NONE {
                return self.wait(Part::of(scale, factor.wrapping_mul(value)));
            }
            self.sum.constant = self.sum.constant.wrapping_add(factor.wrapping_mul(value));
            return Some(());
        }
        (register.is_whole_virtual() && self.function.kind_of(register).machine() == Kind::I32)
            .then_some(())?;
        let definition = self.function.definition(register);
        let is_offset = |inst: &&Inst| {
            inst.opcode == G_ADD
                && inst.left().is_virtual()
                && self.constant(inst.right()).is_some()
        };
        if self.survey.is_invariant(register, self.within) && definition.filter(is_offset).is_none()
        {
            return self.sum.add(Term { atom: Atom::Invariant(register), scale, factor });
        }
        let inst = definition?;
        let (left, right) = (inst.left(), inst.right());
        let is_scale = |it| scale == Reg::NONE && self.survey.is_invariant(it, self.within);
        match inst.opcode {
            G_ADD | G_SUB => {
                self.wait(times(left, 1))?;
                self.wait(times(right, if inst.opcode == G_ADD { 1 } else { -1 }))
            }
            G_XOR if self.constant(right) == Some(-1) => {
                self.wait(times(left, -1))?;
                self.wait(times(right, 1))
            }
            G_SHL => self.wait(times(left, 1 << (self.constant(right)? & 31))),
            G_MUL if let Some(by) = self.constant(right) => self.wait(times(left, by)),
            G_MUL if is_scale(right) => self.wait(Part { register: left, scale: right, factor }),
            G_MUL if is_scale(left) => self.wait(Part { register: right, scale: left, factor }),
            PHI => self.counter(inst, part),
            _ => {
                let highest = self.highest(inst)?;
                let bytes = u64::from(highest) * u64::from(factor.cast_unsigned());
                (scale == Reg::NONE && bytes < LARGEST_TABLE_BYTES).then_some(())?;
                self.sum.add(Term { atom: Atom::Bounded(register, highest as u16), scale, factor })
            }
        }
    }

    /// A phi to which every round adds the same.
    fn counter(&mut self, phi: &Inst, part: Part) -> Option<()> {
        let header = self.survey.home(phi.result());
        let own = self.survey.simple_loop(header)?;
        let input = |entering: bool| {
            let mut inputs = self.function.list(phi).iter();
            inputs.find(|it| (it.block() == own.preheader) == entering).map(|it| it.register)
        };
        let mut next = input(false)?;
        // An unrolled loop adds its step several times.
        for _ in 0..8 {
            if next == phi.result() {
                return self.wait(Part { register: input(true)?, ..part });
            }
            let inst =
                self.function.definition(next).filter(|it| matches!(it.opcode, G_ADD | G_SUB))?;
            let (mut step, factor) =
                (inst.right(), part.factor.wrapping_mul(if inst.opcode == G_ADD { 1 } else { -1 }));
            next = inst.left();
            if inst.opcode == G_ADD && self.survey.is_invariant(next, self.within) {
                (next, step) = (step, next);
            }
            let (scale, factor) = match self.constant(step) {
                Some(step) => (part.scale, factor.wrapping_mul(step)),
                None if part.scale == Reg::NONE && self.survey.is_invariant(step, self.within) => {
                    (step, factor)
                }
                None => return None,
            };
            self.sum.add(Term { atom: Atom::Rounds(header), scale, factor })?;
        }
        None
    }

    /// A bound on an instruction's unsigned result, from it and the definitions of its operands.
    fn highest(&self, inst: &Inst) -> Option<u32> {
        let own = |inst: &Inst| {
            let operand = || self.constant(inst.right()).map(i32::cast_unsigned);
            match inst.opcode {
                G_CONSTANT => Some(inst.immediate.cast_unsigned()),
                G_ICMP | G_FCMP => Some(1),
                G_ZEXTLOAD8 => Some(0xff),
                G_AND => operand(),
                G_LSHR => Some(u32::MAX >> (operand()? & 31)),
                G_UREM => operand()?.checked_sub(1),
                _ => None,
            }
        };
        let of = |register| self.function.definition(register).and_then(own);
        match inst.opcode {
            G_OR | G_XOR => (of(inst.left())? | of(inst.right())?)
                .checked_add(1)?
                .checked_next_power_of_two()
                .map(|it| it - 1),
            G_LSHR if let Some(highest) = of(inst.left()) => {
                Some(highest >> (self.constant(inst.right())? & 31))
            }
            _ => own(inst),
        }
    }
}
