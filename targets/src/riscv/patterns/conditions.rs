//! Integer compares, and the branches and selects that they fuse into.

use crate::riscv::instructions::*;
use crate::riscv::registers::ZERO;
use crate::shared::fits_signed;
use thimble_core::IntCondition::{self, *};
use thimble_core::error::Failure;
use thimble_core::ir::generic::{G_CONSTANT, G_ICMP, G_SEXT};
use thimble_core::ir::{Function, Inst, Opcode, Reg};
use thimble_core::target::pattern::{A, B, C, D, Selection};

#[derive(Clone, Copy)]
struct Relation {
    condition: IntCondition,
    left: Reg,
    right: Reg,
}

/// The register that holds a value at no cost: zero, or the source of a sign extension.
fn cheapest(function: &Function, register: Reg) -> Reg {
    match function.definition(register) {
        Some(inst) if inst.opcode == G_CONSTANT && inst.wide() == 0 => ZERO,
        Some(inst) if inst.opcode == G_SEXT && inst.left().is_virtual() => inst.left(),
        _ => register,
    }
}

fn small_constant(function: &Function, register: Reg) -> Option<i32> {
    let value = i32::try_from(function.constant_value(register)?).ok()?;
    fits_signed(value, 12).then_some(value)
}

impl Relation {
    /// Restates a relation with 1 or -1 as one with zero, where it can.
    fn new(function: &Function, condition: i32, left: Reg, right: Reg) -> Self {
        let condition = IntCondition::from_number(condition);
        let left = cheapest(function, left);
        let condition = match (small_constant(function, right), condition) {
            (Some(-1), SignedGreater) => SignedGreaterOrEqual,
            (Some(-1), SignedLessOrEqual) => SignedLess,
            (Some(1), SignedLess) => SignedLessOrEqual,
            (Some(1), SignedGreaterOrEqual) => SignedGreater,
            (Some(1), UnsignedLess) | (Some(0), UnsignedLessOrEqual) => Equal,
            (Some(1), UnsignedGreaterOrEqual) | (Some(0), UnsignedGreater) => NotEqual,
            _ => return Self { condition, left, right: cheapest(function, right) },
        };
        Self { condition, left, right: ZERO }
    }

    fn bound(selection: &Selection) -> Self {
        let (left, right) = (selection.register(A), selection.register(B));
        Self::new(selection.function, selection.number(C), left, right)
    }

    /// The branch that is taken when it holds, and that branch's operands.
    #[inline(never)]
    fn branch(self) -> (Opcode, [Reg; 2]) {
        let (straight, swapped) = ([self.left, self.right], [self.right, self.left]);
        match self.condition {
            NotEqual => (BNE, straight),
            SignedLess => (BLT, straight),
            SignedGreaterOrEqual => (BGE, straight),
            SignedGreater => (BLT, swapped),
            SignedLessOrEqual => (BGE, swapped),
            UnsignedLess => (BLTU, straight),
            UnsignedGreaterOrEqual => (BGEU, straight),
            UnsignedGreater => (BLTU, swapped),
            UnsignedLessOrEqual => (BGEU, swapped),
            _ => (BEQ, straight),
        }
    }

    /// One instruction, still without its result, that decides the relation; and whether the
    /// relation holds when that result is zero. An ordering gives 0 or 1.
    fn test(self, function: &Function) -> (Inst, bool) {
        let (branch, [first, second]) = self.branch();
        let with = |opcode, immediate| Inst::new(opcode, [Reg::NONE, self.left], immediate);
        let between = |opcode| Inst::new(opcode, [Reg::NONE, first, second], 0);
        let (less, less_than_constant) =
            if self.condition.is_signed() { (SLT, SLTI) } else { (SLTU, SLTIU) };
        let holds_on_zero = matches!(branch, BEQ | BGE | BGEU);
        let inst = match (self.condition, small_constant(function, self.right)) {
            (Equal | NotEqual, Some(-2048)) => with(XORI, -2048),
            (Equal | NotEqual, Some(value)) => with(ADDI, -value),
            (Equal | NotEqual, None) => between(XOR),
            (SignedLessOrEqual | UnsignedLessOrEqual, Some(value))
                if !matches!(value, -1 | 2047) =>
            {
                return (with(less_than_constant, value + 1), false);
            }
            (_, Some(value)) if second == self.right => with(less_than_constant, value),
            _ => between(less),
        };
        (inst, holds_on_zero)
    }

    /// A register that is zero exactly when the relation holds, if the flag is set; otherwise
    /// exactly when it does not.
    fn evaluate(self, selection: &mut Selection) -> Result<(Reg, bool), Failure> {
        if self.right == ZERO && matches!(self.condition, Equal | NotEqual) {
            return Ok((self.left, self.condition == Equal));
        }
        let (inst, holds_on_zero) = self.test(selection.function);
        Ok((selection.define(inst.opcode, &inst.slots[1..3], inst.immediate)?, holds_on_zero))
    }
}

/// Branches on the relation `C` between `A` and `B`.
pub fn branch(selection: &mut Selection) -> Result<(), Failure> {
    let (opcode, operands) = Relation::bound(selection).branch();
    selection.emit(Inst::new(opcode, operands, selection.root.immediate))
}

/// Gives the relation `C` between `A` and `B` as 0 or 1.
pub fn compare(selection: &mut Selection) -> Result<(), Failure> {
    let (relation, result) = (Relation::bound(selection), selection.register(D));
    let inst = match (relation.condition, relation.test(selection.function)) {
        (Equal, _) => Inst::new(SLTIU, [result, relation.evaluate(selection)?.0], 1),
        (NotEqual, _) => Inst::new(SLTU, [result, ZERO, relation.evaluate(selection)?.0], 0),
        (_, (_, true)) => Inst::new(XORI, [result, relation.evaluate(selection)?.0], 1),
        (_, (mut inst, false)) => {
            inst.set_result(result);
            inst
        }
    };
    selection.emit(inst)
}

/// Gives `B` if `A` holds and otherwise `C`, by a branch over a move.
pub fn select(selection: &mut Selection) -> Result<(), Failure> {
    let function = &*selection.function;
    let (result, condition) = (selection.register(D), selection.register(A));
    let (mut moved, mut kept) = (selection.register(B), selection.register(C));
    let kind = function.kind_of(result);
    let free = |register| if kind.is_float() { register } else { cheapest(function, register) };
    let mut relation = Relation { condition: NotEqual, left: condition, right: ZERO };
    let mut shares_condition = true;
    if let Some(inst) = function.definition(condition).filter(|inst| inst.opcode == G_ICMP)
        && inst.left().is_virtual()
        && inst.right().is_virtual()
    {
        relation = Relation::new(function, inst.immediate, inst.left(), inst.right());
        shares_condition = !selection.has_one_use(condition);
    }
    // The kept value is overwritten, so it costs a copy unless this is its last use.
    let dies = |register| free(register) != ZERO && selection.has_one_use(register);
    let exchanged = free(kept) == ZERO || (dies(moved) && !dies(kept));
    if exchanged {
        (moved, kept, relation.condition) = (kept, moved, relation.condition.negated());
    }
    // There is one slot for a compared register that is neither of the two values.
    let mut slots = [ZERO, kept, free(moved), ZERO];
    let is_extra = |register| !slots.contains(&register);
    if is_extra(relation.left) && is_extra(relation.right) {
        let (left, holds_on_zero) =
            if shares_condition { (condition, exchanged) } else { relation.evaluate(selection)? };
        relation =
            Relation { condition: if holds_on_zero { Equal } else { NotEqual }, left, right: ZERO };
    }
    let (taken, compared) = relation.branch();
    let operands = compared.map(|register| {
        slots.iter().position(|&slot| slot == register).unwrap_or_else(|| {
            slots[3] = register;
            3
        })
    });
    slots[0] = result;
    let opcode = if kind.is_float() { in_precision(PseudoMoveIf_S, kind) } else { PseudoMoveIf };
    selection.emit(Inst::new(opcode, slots, Skip { branch: opposite(taken), operands }.pack()))
}
