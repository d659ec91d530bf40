//! Finds the first pattern that matches an instruction.

use super::Selection;
use super::selection::Usage;
use crate::error::Failure;
use crate::ir::generic::G_CONSTANT;
use crate::ir::{Inst, Kind, Reg, Row, flag};
use crate::target::pattern::{ANY, D, Match, Pattern, Types};

/// The operands that wait to be matched, the next in the lowest bits. More than four are refused
/// when a pattern is made.
type Waiting = u64;

#[inline(always)]
fn waiting_uses(inst: &Inst, row: &Row) -> Waiting {
    let [first, second, third, fourth] = inst.slots;
    let (low, high) = (
        u32::from(first.0) | u32::from(second.0) << 16,
        u32::from(third.0) | u32::from(fourth.0) << 16,
    );
    let all = u64::from(low) | u64::from(high) << 32;
    if row.defs == 0 { all } else { all >> 16 }
}

impl Selection<'_, '_> {
    #[inline(always)]
    pub(super) fn replace_root(&mut self, row: &Row) -> Result<(), Failure> {
        let target = self.function.target;
        let uses = waiting_uses(&self.root, row);
        // Past the real uses this reads a number as a register, but no pattern asks about those.
        let leading = [
            self.defining_opcode(Reg(uses as u16)),
            self.defining_opcode(Reg((uses >> 16) as u16)),
        ];
        let types = self.types_of(&self.root, row);
        *self.binding(D.index() as u8) = self.root.slots[0].0.into();
        for pattern in target.machine.patterns.rooted_at(self.root.opcode) {
            if !pattern.types.meets(types) {
                continue;
            }
            let leads = |first: u8, second: u8| {
                (pattern.leading[1] == 0 || pattern.leading[1] == second)
                    && (pattern.leading[0] == 0 || pattern.leading[0] == first)
            };
            let exchanged = || (uses as u32).rotate_left(16).into();
            let matched = (leads(leading[0], leading[1]) && self.matches(pattern, uses))
                || (pattern.nested
                    && leads(leading[1], leading[0])
                    && row.has(flag::COMMUTES)
                    && self.matches(pattern, exchanged()));
            if matched {
                self.act(&pattern.action)?;
                self.root.uses(row).iter().for_each(|&operand| Usage::forget(self.usage, operand));
                return Ok(());
            }
        }
        Err(Failure::Unsupported(self.root.opcode))
    }

    #[inline(always)]
    fn defining_opcode(&self, operand: Reg) -> u8 {
        match self.usage.get(operand.index()) {
            Some(usage) => usage.opcode,
            None if operand.is_virtual() => self.opcode_of_new(operand),
            None => 0,
        }
    }

    #[cold]
    fn opcode_of_new(&self, operand: Reg) -> u8 {
        self.function
            .definition(operand)
            .filter(|inst| inst.opcode.needs_selection())
            .map_or(0, |inst| inst.opcode.0 as u8)
    }

    #[inline(always)]
    fn types_of(&self, inst: &Inst, row: &Row) -> Types {
        let first =
            if row.registers > 0 { self.function.kind_of(inst.slots[0]) } else { Kind::I32 };
        let second =
            if row.registers > 1 { self.function.kind_of(inst.slots[1]) } else { Kind::I32 };
        Types::pair(first, second)
    }

    #[inline(always)]
    fn matches(&mut self, pattern: &Pattern, uses: Waiting) -> bool {
        if pattern.features & !self.function.target.features != 0 {
            return false;
        }
        let matched = self.take_steps(pattern, uses);
        if !matched {
            self.fixed.clear();
            self.far_offset = None;
        }
        matched
    }

    #[inline(never)]
    fn take_steps(&mut self, pattern: &Pattern, mut waiting: Waiting) -> bool {
        let mut field = self.root.immediate;
        let mut named = 0u32;
        for step in pattern.matches {
            let (operand, mut consumes) = (Reg(waiting as u16), true);
            let (name, value) = match *step {
                Match::Register(name) => (name, operand.0.into()),
                Match::RegisterOrZero(name) => (name, self.register_or_zero(operand).0.into()),
                Match::Constant(name, filter) => match self.constant(operand).and_then(filter) {
                    Some(value) => (name, value),
                    None => return false,
                },
                Match::Field(name, filter) => {
                    let field = if self.root.opcode == G_CONSTANT {
                        self.root.wide()
                    } else {
                        field.into()
                    };
                    consumes = false;
                    match filter(field) {
                        Some(value) => (name, value),
                        None => return false,
                    }
                }
                Match::AnyField(name) => {
                    consumes = false;
                    (name, field)
                }
                Match::FieldIs(value)
                    if field == value
                        && (self.root.opcode != G_CONSTANT || self.root.wide() == value.into()) =>
                {
                    continue;
                }
                Match::When(test) if test(self) => continue,
                Match::Is(value) if self.constant(operand) == Some(value.into()) => (UNNAMED, 0),
                Match::Fixed(physical) if self.bind_fixed(physical, operand) => (UNNAMED, 0),
                Match::Address { base, offset, total, fits }
                    if self.bind_address(operand, [base, offset], total, fits) =>
                {
                    (UNNAMED, 0)
                }
                Match::Operation { opcode, types, shared } => {
                    let Some(inst) =
                        self.function.definition(operand).filter(|inst| inst.opcode == opcode)
                    else {
                        return false;
                    };
                    if !self.can_absorb(inst, types, shared) {
                        return false;
                    }
                    waiting >>= 16;
                    for inner in self.function.use_slots(inst).iter().rev() {
                        waiting = waiting << 16 | u64::from(inner.0);
                    }
                    field = inst.immediate;
                    continue;
                }
                _ => return false,
            };
            if consumes {
                waiting >>= 16;
            }
            let earlier = core::mem::replace(self.binding(name), value);
            if pattern.repeats_name {
                if named >> name & 1 != 0 && earlier != value {
                    return false;
                }
                named |= 1 << name;
            }
        }
        true
    }

    #[inline(never)]
    fn constant(&self, operand: Reg) -> Option<i64> {
        self.function.constant_value(operand)
    }

    #[inline(always)]
    fn can_absorb(&self, inst: &Inst, types: Types, shared: bool) -> bool {
        let is_private = || {
            let usage = self.usage.get(inst.slots[0].index());
            usage.is_some_and(|used| used.count == 1 && used.defined_in == self.block)
        };
        let row = self.function.row(inst.opcode);
        (shared || is_private())
            && (types == ANY || types.meets(self.types_of(inst, row)))
            && (inst.next() == self.before
                || inst.uses(row).iter().all(|&register| self.keeps_its_value(register)))
    }

    /// Whether reading an operand later than it was written to be read gives the same.
    #[inline]
    pub(super) fn keeps_its_value(&self, register: Reg) -> bool {
        !register.is_physical() || self.function.constant.covers(register)
    }

    #[inline(always)]
    fn register_or_zero(&self, operand: Reg) -> Reg {
        if self.defining_opcode(operand) == G_CONSTANT.0 as u8 {
            self.zero_for(operand)
        } else {
            operand
        }
    }

    #[inline(never)]
    fn zero_for(&self, operand: Reg) -> Reg {
        let (target, kind) = (self.function.target, self.function.kind_of(operand));
        if self.constant(operand) != Some(0) || target.machine.zero == Reg::NONE || kind.is_float()
        {
            return operand;
        }
        target.machine.zero.with_view(self.function.class(target.classes[kind as usize & 3]).view)
    }

    /// A register holds one value, and needs one copy however often the pattern names it.
    #[cold]
    fn bind_fixed(&mut self, physical: Reg, value: Reg) -> bool {
        match self.fixed.iter().find(|(other, _)| other.overlaps(physical)) {
            Some(&earlier) => earlier == (physical, value),
            None => self.fixed.push((physical, value)).is_ok(),
        }
    }
}

/// A binding that no pattern reads.
const UNNAMED: u8 = 15;
