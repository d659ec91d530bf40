//! Finds the first pattern that matches an instruction.

use super::Selection;
use super::selection::Usage;
use crate::error::Failure;
use crate::ir::generic::G_CONSTANT;
use crate::ir::{AlignmentHint, Inst, Kind, Reg, Row, flag};
use crate::lower::pattern::{ANY, D, Filter, HINTED, Match, Pattern, Shortcut, Types};

/// The operands that wait to be matched, the next in the lowest bits. More than four are refused
/// when a pattern is made.
type Waiting = u64;

impl Selection<'_, '_> {
    /// Replaces the instruction that `before` names.
    #[inline(always)]
    pub(super) fn replace_root(&mut self, row: &Row) -> Result<(), Failure> {
        let inst = &self.function[self.before];
        let (opcode, types) = (inst.opcode, self.types_of(inst, row));
        let hinted = if inst.hint() == AlignmentHint::None { 0 } else { HINTED };
        let lacking = !(self.function.target.features | hinted);
        // Past the real uses this reads a number as a register, but no pattern asks about those.
        let first_use = usize::from(row.defs & 1);
        let first = self.defining_opcode(inst.slots[first_use]);
        let second = self.defining_opcode(inst.slots[first_use + 1]);
        for pattern in self.patterns.rooted_at(opcode) {
            if pattern.features & lacking != 0 || !pattern.types.meets(types) {
                continue;
            }
            let leads = |first: u8, second: u8| {
                (pattern.leading[1] == 0 || pattern.leading[1] == second)
                    && (pattern.leading[0] == 0 || pattern.leading[0] == first)
            };
            let immediate = match (pattern.shortcut, pattern.matches) {
                (Shortcut::SameOperands, _) => 0,
                (Shortcut::SameImmediate, _) => self.function[self.before].immediate,
                (Shortcut::Immediate, &[_, Match::Constant(_, filter)]) => {
                    let is_constant = second == G_CONSTANT.0 as u8;
                    match is_constant.then(|| self.absorb_constant(filter)) {
                        Some(Some(value)) => value,
                        _ => continue,
                    }
                }
                (Shortcut::Access, &[.., Match::Address { fits, .. }])
                    if let Some(offset) = self.keep_address(row, [first, second], fits) =>
                {
                    offset
                }
                _ => {
                    if (leads(first, second) && self.try_pattern(pattern, false)?)
                        || (pattern.is_nested()
                            && leads(second, first)
                            && row.has(flag::COMMUTES)
                            && self.try_pattern(pattern, true)?)
                    {
                        return Ok(());
                    }
                    continue;
                }
            };
            self.function.change_operation(self.before, pattern.opcode, immediate);
            return Ok(());
        }
        Err(Failure::unsupported(opcode))
    }

    /// Takes the root's right operand away, if it is a constant that the filter accepts.
    #[inline(always)]
    fn absorb_constant(&mut self, filter: Filter) -> Option<i32> {
        let constant = self.function[self.before].right();
        let value = filter(self.function.constant_definition(constant)?.wide())?;
        Usage::forget(self.usage, constant);
        self.function[self.before].set_right(Reg::NONE);
        Some(value)
    }

    /// Says whether the pattern matched, with the first two uses `exchanged` or not.
    #[inline(never)]
    fn try_pattern(&mut self, pattern: &Pattern, exchanged: bool) -> Result<bool, Failure> {
        let inst = &self.function[self.before];
        let row = self.function.row(inst.opcode);
        self.root.overwrite(inst);
        let [result, a, b, c] = inst.slots;
        let [first, second, third] = match row.defs {
            0 => [result, a, b],
            _ if exchanged => [b, a, c],
            _ => [a, b, c],
        };
        let uses =
            u64::from(u32::from(first.0) | u32::from(second.0) << 16) | u64::from(third.0) << 32;
        *self.binding(D.index() as u8) = result.0.into();
        if !self.take_steps(pattern, uses) {
            self.fixed.clear();
            self.far_offset = None;
            return Ok(false);
        }
        self.act(&pattern.action)?;
        self.root.uses(row).iter().for_each(|&operand| Usage::forget(self.usage, operand));
        Ok(true)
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
    #[inline(never)]
    fn opcode_of_new(&self, operand: Reg) -> u8 {
        self.function
            .definition(operand)
            .filter(|inst| inst.opcode.needs_selection())
            .map_or(0, |inst| inst.opcode.0 as u8)
    }

    #[inline(always)]
    fn types_of(&self, inst: &Inst, row: &Row) -> Types {
        let kind = |slot: usize| match self.function.registers.get(inst.slots[slot].index()) {
            _ if slot >= row.registers.into() => Kind::I32,
            Some(register) if !inst.slots[slot].is_part() => register.kind,
            _ => self.function.kind_of(inst.slots[slot]),
        };
        Types::pair(kind(0), kind(1))
    }

    #[inline(always)]
    fn take_steps(&mut self, pattern: &Pattern, mut waiting: Waiting) -> bool {
        let mut field = self.root.immediate;
        let mut named = 0u32;
        for step in pattern.matches {
            let (operand, mut consumes) = (Reg(waiting as u16), true);
            let (name, value) = match *step {
                Match::Register(name) => (name, operand.0.into()),
                Match::RegisterOrZero(name) => (name, self.register_or_zero(operand).0.into()),
                Match::Constant(name, filter) => {
                    match self.function.constant_value(operand).and_then(filter) {
                        Some(value) => (name, value),
                        None => return false,
                    }
                }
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
                Match::Is(value) if self.function.constant_value(operand) == Some(value.into()) => {
                    (UNNAMED, 0)
                }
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
            if pattern.repeats_name() {
                if named >> name & 1 != 0 && earlier != value {
                    return false;
                }
                named |= 1 << name;
            }
        }
        true
    }

    #[inline(always)]
    fn can_absorb(&self, inst: &Inst, types: Types, shared: bool) -> bool {
        let is_private = || {
            let usage = self.usage.get(inst.result().index());
            usage.is_some_and(|used| used.count == 1 && used.defined_in == self.block)
        };
        let row = self.function.row(inst.opcode);
        (shared || is_private())
            && (types == ANY || types.meets(self.types_of(inst, row)))
            && self.can_repeat(inst, row)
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
        if self.function.constant_value(operand) != Some(0)
            || target.machine.zero == Reg::NONE
            || kind.is_float()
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
