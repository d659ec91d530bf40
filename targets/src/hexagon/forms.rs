//! An instruction's other forms: predicated, on a new predicate, and on a new value.
//!
//! Related rows stand in a fixed order in the table, so that each is found by counting.

use super::instructions::*;
use super::layout::Layout;
use crate::shared::within;
use thimble_core::ir::{Inst, Opcode, Reg, flag};

// `Row::format`. The low two bits of a predicated row count from the first of its four.
const NEGATED: u8 = 1 << 0;
const NEW: u8 = 1 << 1;
pub const IF: u8 = 1 << 2;
pub const IF_NOT: u8 = IF | NEGATED;
pub const IF_NEW: u8 = IF | NEW;
pub const IF_NOT_NEW: u8 = IF_NOT | NEW;
pub const FLOAT: u8 = 1 << 3;
/// A tiny core has the unit for it only in slot 3.
pub const HEAVY: u8 = 1 << 4;

/// The row that stands `count` after another.
pub const fn after(first: Opcode, count: u16) -> Opcode {
    Opcode(first.0 + count)
}

/// What a predicated instruction waits on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Condition {
    pub predicate: Reg,
    pub negated: bool,
    /// The predicate is computed in the same packet.
    pub new: bool,
}

impl Condition {
    #[inline(always)]
    pub fn of(inst: &Inst) -> Option<Self> {
        let row = row(inst.opcode);
        (row.format & IF != 0).then(|| Self {
            predicate: inst.slots[usize::from(row.registers - 1) % 4],
            negated: row.format & NEGATED != 0,
            new: row.format & NEW != 0,
        })
    }

    pub fn opposite(self) -> Self {
        Self { negated: !self.negated, ..self }
    }

    /// The row for this condition among the four that start at `first`.
    pub fn among(self, first: Opcode) -> Opcode {
        after(first, u16::from(self.negated) + 2 * u16::from(self.new))
    }
}

/// The first of the four rows that do the same under a condition, if there are any.
#[inline(always)]
pub fn first_predicated(opcode: Opcode) -> Option<Opcode> {
    match opcode {
        A2_tfrsi => Some(C2_cmoveit),
        A2_addi | A2_tfr => Some(A2_paddit),
        _ => within(opcode, L2_loadrb_io, S4_storerd_rr)
            .map(|index| after(L2_ploadrbt_io, 4 * index)),
    }
}

/// Puts an instruction under a condition, if it has such a form.
#[inline(never)]
pub fn guard(inst: &mut Inst, condition: Condition) -> Option<()> {
    let old = inst.opcode;
    inst.opcode = condition.among(first_predicated(old)?);
    inst.slots[usize::from(row(old).registers) % 4] = condition.predicate;
    if old == A2_tfr {
        inst.immediate = 0;
    }
    Some(())
}

/// The plain access that a tested one makes when its address is aligned.
pub fn when_aligned(opcode: Opcode) -> Option<Opcode> {
    let load = within(opcode, PS_loadrh_tested, PS_loadrd_tested);
    let store = within(opcode, PS_storerh_tested, PS_storerd_tested);
    load.map(|index| after(L2_loadrh_io, index)).or(store.map(|index| after(S2_storerh_io, index)))
}

/// The plain access behind a predicated one.
pub fn unpredicated_access(opcode: Opcode) -> Option<Opcode> {
    within(opcode, L2_ploadrbt_io, S4_pstorerdfnew_rr).map(|index| after(L2_loadrb_io, index / 4))
}

/// A jump on a predicate, made to read it in the packet that computes it.
pub fn on_new_predicate(opcode: Opcode) -> Option<Opcode> {
    within(opcode, J2_jumpt, J2_jumpfnewpt).map(|index| after(J2_jumpt, index | 2))
}

/// A jump on a predicate, predicted to be taken.
pub fn likely(opcode: Opcode) -> Opcode {
    within(opcode, J2_jumpt, J2_jumpfnewpt).map_or(opcode, |index| after(J2_jumpt, index | 4))
}

/// A store, made to take its value in the packet that computes it.
pub fn new_value_store(opcode: Opcode) -> Option<Opcode> {
    let offset = within(opcode, S2_storerb_io, S2_storeri_io);
    let indexed = within(opcode, S4_storerb_rr, S4_storeri_rr);
    offset.or(indexed.map(|index| index + 3)).map(|index| after(S2_storerbnew_io, index))
}

/// One instruction for a compare and the jump on its result, if `fresh` is a new value.
pub fn new_value_jump(compare: &Inst, jump: &Inst, fresh: Reg) -> Option<Inst> {
    let mut relation = within(compare.opcode, C2_cmpeq, C2_cmpgtui)?;
    let kind = within(jump.opcode, J2_jumpt, J2_jumpfnewpt)?;
    let [_, left, right, _] = compare.slots;
    let other = if relation >= 3 {
        (left == fresh && compare.immediate >> 5 == 0).then_some(Reg(compare.immediate as u16))?
    } else if left == fresh {
        right
    } else {
        // The rows for "less" follow the three for registers and the three for numbers.
        relation += if relation == 0 { 0 } else { 5 };
        (right == fresh).then_some(left)?
    };
    let opcode = after(J4_cmpeq_t_jumpnv_nt, 4 * relation + (kind >> 2) * 2 + (kind & 1));
    let marks = jump.marks & thimble_core::ir::Mark::TRAPS;
    Some(Inst::new(opcode, [fresh, other], jump.immediate).marked(marks))
}

pub fn is_mux(opcode: Opcode) -> bool {
    within(opcode, C2_mux, C2_muxii).is_some()
}

/// The two transfers that a `mux` chooses between: first the one for a true predicate.
#[inline(always)]
pub fn mux_arms(mux: &Inst) -> Option<[Inst; 2]> {
    let [result, _, first, second] = mux.slots;
    let copy = |from| Inst::new(A2_tfr, [result, from], 0);
    let set = |value| Inst::new(A2_tfrsi, [result], value);
    Some(match mux.opcode {
        C2_mux => [copy(first), copy(second)],
        C2_muxir => [copy(first), set(mux.immediate)],
        C2_muxri => [set(mux.immediate), copy(first)],
        C2_muxii => [set(mux.immediate), set((first.0 as i16).into())],
        _ => return None,
    })
}

/// Whether a new-value store or jump can take this instruction's result from `register`.
pub fn produces_new_value(inst: &Inst, register: Reg, for_jump: bool) -> bool {
    let row = row(inst.opcode);
    let excluded = if for_jump { IF | FLOAT } else { IF };
    row.defs == 1
        && inst.slots[0] == register
        && row.format & excluded == 0
        && !row.has(flag::EFFECTS | flag::STORES)
}

pub fn takes_new_value(opcode: Opcode) -> bool {
    layout(opcode).is(Layout::NEW_VALUE)
}

pub fn invert_branch(inst: &mut Inst) -> bool {
    let index = within(inst.opcode, J2_jumpt, J4_cmpltu_f_jumpnv_t);
    inst.opcode = index.map_or(inst.opcode, |index| after(J2_jumpt, index ^ 1));
    index.is_some()
}
