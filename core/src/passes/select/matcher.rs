//! Finds the first pattern that matches an instruction.

use super::Selection;
use crate::error::Failure;
use crate::ir::generic::{G_ADD, G_CONSTANT, G_FRAME_INDEX};
use crate::ir::{Inst, Kind, Reg, flag};
use crate::target::pattern::{Filter, Match, Pattern, Types};

/// The most operands that wait to be matched at once.
const DEEPEST: usize = 8;

impl Selection<'_, '_> {
    pub(super) fn replace_root(&mut self) -> Result<(), Failure> {
        let (target, row) = (self.function.target, self.function.row(self.root.opcode));
        let mut uses = [Reg::NONE; 3];
        let mut leading = [0; 2];
        let given = self.function.use_slots(&self.root);
        for (index, &register) in given.iter().enumerate().take(3) {
            uses[index] = register;
            if let (Some(opcode), Some(inst)) =
                (leading.get_mut(index), self.function.definition(register))
                && inst.opcode.needs_selection()
            {
                *opcode = inst.opcode.0 as u8;
            }
        }
        let (count, types) = (given.len(), self.types_of(&self.root));
        self.bind_result();
        for pattern in target.machine.patterns.rooted_at(self.root.opcode) {
            let leads = |first: u8, second: u8| {
                (pattern.leading[0] == 0 || pattern.leading[0] == first)
                    && (pattern.leading[1] == 0 || pattern.leading[1] == second)
            };
            if !pattern.types.meets(types) || pattern.features & !target.features != 0 {
                continue;
            }
            let matched = (leads(leading[0], leading[1]) && self.matches(pattern, uses, count))
                || (pattern.nested
                    && leads(leading[1], leading[0])
                    && row.has(flag::COMMUTES)
                    && self.matches(pattern, [uses[1], uses[0], uses[2]], count));
            if matched {
                return self.act(pattern.action);
            }
        }
        Err(Failure::Unsupported(self.root.opcode))
    }

    fn types_of(&self, inst: &Inst) -> Types {
        let registers = self.function.row(inst.opcode).registers;
        let first = if registers > 0 { self.function.kind_of(inst.slots[0]) } else { Kind::I32 };
        let second = if registers > 1 { self.function.kind_of(inst.slots[1]) } else { Kind::I32 };
        Types::pair(first, second)
    }

    fn matches(&mut self, pattern: &Pattern, uses: [Reg; 3], count: usize) -> bool {
        // Waiting operands lie in order from `next` to the end, so nested ones go in front.
        let mut waiting = [Reg::NONE; DEEPEST + 3];
        let mut next = DEEPEST - count;
        [waiting[next], waiting[next + 1], waiting[next + 2]] = uses;
        let mut field = if self.root.opcode == G_CONSTANT {
            self.root.wide()
        } else {
            self.root.immediate.into()
        };
        let mut named = 0u32;
        self.fixed.clear();
        self.far_offset = None;
        for step in pattern.matches {
            let operand = waiting[next % (DEEPEST + 1)];
            next += 1;
            let (name, value) = match *step {
                Match::Register(name) => (name, Some(operand.0.into())),
                Match::RegisterOrZero(name) => {
                    (name, Some(self.register_or_zero(operand).0.into()))
                }
                Match::Constant(name, filter) => {
                    (name, self.function.constant_value(operand).and_then(filter))
                }
                Match::Field(name, filter) => {
                    next -= 1;
                    (name, filter(field))
                }
                Match::AnyField(name) => {
                    next -= 1;
                    (name, Some(field as i32))
                }
                Match::FieldIs(value) if field == i64::from(value) => {
                    next -= 1;
                    continue;
                }
                Match::When(test) if test(self) => {
                    next -= 1;
                    continue;
                }
                Match::Is(value) if self.function.constant_value(operand) == Some(value.into()) => {
                    continue;
                }
                Match::Fixed(physical) if self.bind_fixed(physical, operand) => continue,
                Match::Address { base, offset, total, fits }
                    if self.bind_address(operand, [base, offset], total, fits) =>
                {
                    continue;
                }
                Match::Operation { opcode, types, shared } => {
                    let Some(inst) =
                        self.function.definition(operand).filter(|inst| inst.opcode == opcode)
                    else {
                        return false;
                    };
                    let inner = self.function.use_slots(inst);
                    if inner.len() > next || !self.can_absorb(inst, inner, types, shared) {
                        return false;
                    }
                    next -= inner.len();
                    waiting
                        .iter_mut()
                        .skip(next)
                        .zip(inner)
                        .for_each(|(place, register)| *place = *register);
                    field = inst.immediate.into();
                    continue;
                }
                _ => return false,
            };
            let Some(value) = value else { return false };
            let earlier = core::mem::replace(&mut self.bound[usize::from(name)], value);
            if named >> name & 1 != 0 && earlier != value {
                return false;
            }
            named |= 1 << name;
        }
        true
    }

    fn can_absorb(&self, inst: &Inst, uses: &[Reg], types: Types, shared: bool) -> bool {
        let is_private = || {
            let usage = self.usage.get(inst.slots[0].index());
            usage.is_some_and(|used| used.count == 1 && used.defined_in == self.block)
        };
        (shared || is_private())
            && (types == crate::target::pattern::ANY || types.meets(self.types_of(inst)))
            && (inst.next() == self.before
                || uses.iter().all(|&register| self.keeps_its_value(register)))
    }

    /// Whether reading an operand later than it was written to be read gives the same.
    #[inline]
    fn keeps_its_value(&self, register: Reg) -> bool {
        !register.is_physical() || self.function.constant.covers(register)
    }

    fn register_or_zero(&self, operand: Reg) -> Reg {
        let target = self.function.target;
        if self.function.constant_value(operand) != Some(0) || target.machine.zero == Reg::NONE {
            return operand;
        }
        match self.function.kind_of(operand).machine() {
            Kind::F32 | Kind::F64 => operand,
            kind => target
                .machine
                .zero
                .with_view(self.function.class(target.classes[kind as usize]).view),
        }
    }

    /// A register holds one value, and needs one copy however often the pattern names it.
    fn bind_fixed(&mut self, physical: Reg, value: Reg) -> bool {
        match self.fixed.iter().find(|(other, _)| other.overlaps(physical)) {
            Some(&earlier) => earlier == (physical, value),
            None => self.fixed.push((physical, value)).is_ok(),
        }
    }

    fn bind_address(&mut self, mut base: Reg, names: [u8; 2], total: bool, fits: Filter) -> bool {
        let mut offset = self.root.immediate;
        let mut best = fits(offset.into()).map(|bound| (base, bound));
        for _ in 0..3 {
            if base.as_frame_object().is_some() {
                best = Some((base, offset));
                break;
            }
            let Some(inst) = self.function.definition(base) else { break };
            let added = match inst.opcode {
                G_FRAME_INDEX => Some(inst.immediate),
                G_ADD => self
                    .function
                    .constant_value(inst.slots[2])
                    .and_then(|value| value.try_into().ok()),
                _ => None,
            };
            let sum = added.and_then(|added| offset.checked_add(added));
            // A frame is small, so an offset past that range is never reached by working code.
            let Some(sum) = sum
                .filter(|sum| sum.unsigned_abs() < 1 << 23 && self.keeps_its_value(inst.slots[1]))
            else {
                break;
            };
            (base, offset) = (inst.slots[1], sum);
            best = fits(offset.into()).map(|bound| (base, bound)).or(best);
        }
        // Accesses near one another then share a sum, where each would need its own constant.
        let is_anchored = base.is_physical() && best.is_some_and(|(near, _)| near != base);
        if total && (best.is_none() || is_anchored) {
            let low_parts = [offset << 20 >> 20, offset & 0xfff, 0];
            best = low_parts.into_iter().find_map(|low| {
                self.far_offset = Some((names[0], offset.checked_sub(low)?));
                Some((base, fits(low.into())?))
            });
        }
        let Some((base, offset)) = best else { return false };
        self.bound[usize::from(names[0])] = base.0.into();
        self.bound[usize::from(names[1])] = offset;
        true
    }
}
