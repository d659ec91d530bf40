//! Rewrites that need physical registers: they drop extensions that a W write has already done,
//! join neighbouring accesses into pairs, and let arithmetic set the flags.
//!
//! Requires:   framed code, so that every instruction is one that will be encoded.
//! Guarantees: no instruction is added.
//! Memory:     the graph, and the live units at each block's start.

use super::encode::word;
use super::formats::{Addressing, FORMATS, Format, condition, sized};
use super::instructions::*;
use super::registers::{CLASSES, NZCV, XZR, x, zero};
use crate::shared::within;
use thimble_core::analysis::{Graph, PhysicalLiveness};
use thimble_core::arena::Arena;
use thimble_core::error::Failure;
use thimble_core::ir::generic::BLOCK_END;
use thimble_core::ir::{Function, Inst, InstId, Mark, Opcode, Reg, Row, Units, View, flag};

/// How many instructions a rewrite looks back over.
const WINDOW: usize = 6;

fn format(row: &Row) -> Format {
    FORMATS[usize::from(row.format)].0
}

/// An earlier instruction, with what those between it and the start of the search do.
struct Earlier {
    id: InstId,
    read: Units,
    changed: Units,
    flags: u16,
}

/// The nearest earlier instruction of the block that is `wanted`. Calls end the search.
fn find(function: &Function, from: InstId, wanted: &dyn Fn(&Inst) -> bool) -> Option<Earlier> {
    let mut found = Earlier { id: from, read: Units::NONE, changed: Units::NONE, flags: 0 };
    for _ in 0..WINDOW {
        found.id = function[found.id].previous();
        let inst = &function[found.id];
        let row = function.row(inst.opcode);
        if inst.opcode == BLOCK_END || row.has(flag::CALLS | flag::EFFECTS) {
            return None;
        } else if wanted(inst) {
            return Some(found);
        }
        found.read |= function.units_read(inst);
        found.changed |= function.units_defined(inst);
        found.flags |= row.flags;
    }
    None
}

fn definition(function: &Function, from: InstId, register: Reg) -> Option<Earlier> {
    find(function, from, &|inst| function.units_defined(inst).touches(register))
}

/// Deletes a zero extension whose input was written through its W view, if need be by making that
/// write go to the extension's register.
fn drop_extension(function: &mut Function, id: InstId, live_after: &Units) -> Option<()> {
    let [to, from, ..] = function[id].slots;
    let earlier = definition(function, id, from)?;
    let writer = function[earlier.id];
    let row = function.row(writer.opcode);
    if row.defs != 1 || writer.slots[0] != from || format(row) == Format::Pseudo {
        return None;
    }
    if !to.overlaps(from) {
        // A jump to a shared epilogue does not name the values that it takes along.
        let carried = x(0).mask() | function.frame.carried;
        let is_result = function.epilogue_label.is_some() && from.mask() & carried != 0;
        let is_needed = is_result || (*live_after | function.reserved | earlier.read).touches(from);
        // A trap in between leaves through code that reads only reserved registers.
        let is_busy = (earlier.read | earlier.changed | function.reserved).touches(to);
        if is_needed || is_busy || row.has(flag::TIED) {
            return None;
        }
        function[earlier.id].set_register(0, to.with_view(View::Narrow));
    }
    function.remove(id);
    Some(())
}

/// The pair row that does the work of two of this access.
fn pair_row(inst: &Inst, row: &Row) -> Option<Opcode> {
    let has_offset = matches!(format(row), Format::Scaled | Format::Unscaled);
    let pair = Opcode(LDPWi.0 + inst.opcode.0.checked_sub(LDRWui.0)? / Addressing::COUNT);
    (has_offset && pair.0 <= STPDi.0 && !inst.is(Mark::VOLATILE)).then_some(pair)
}

/// Joins an access with an earlier one beside it in memory.
fn pair(function: &mut Function, id: InstId) -> Option<()> {
    let second = function[id];
    let row = function.row(second.opcode);
    let opcode = pair_row(&second, row)?;
    let [value, base, ..] = second.slots;
    let earlier = find(function, id, &|inst| {
        inst.slots[1] == base
            && inst.immediate.abs_diff(second.immediate) == row.access_bytes.into()
            && pair_row(inst, function.row(inst.opcode)) == Some(opcode)
    })?;
    let first = function[earlier.id];
    let other = first.slots[0];
    // The second load moves up to the first; the first store moves down to the second.
    let loads = row.has(flag::LOADS);
    let (barriers, clashes) = if loads {
        let in_use = (earlier.read | earlier.changed).with(other);
        (flag::STORES, in_use.touches(value) || other.overlaps(base))
    } else {
        (flag::LOADS | flag::STORES, earlier.changed.touches(other))
    };
    if clashes || earlier.changed.touches(base) || earlier.flags & (barriers | flag::BRANCHES) != 0
    {
        return None;
    }
    let (low, high) =
        if first.immediate < second.immediate { (first, second) } else { (second, first) };
    let undefined = |access: &Inst, slot| Mark::on(slot, access.marks & Mark::UNDEF);
    let both = Inst::new(opcode, [low.slots[0], high.slots[0], base], low.immediate)
        .marked(undefined(&low, 0) | undefined(&high, 1));
    word(&both)?;
    let (kept, dropped) = if loads { (earlier.id, id) } else { (id, earlier.id) };
    function.replace(kept, both);
    function.remove(dropped);
    Some(())
}

/// The row that also sets the flags.
fn flag_setting(opcode: Opcode) -> Option<Opcode> {
    let families = [(ADDWrr, SUBXrx64, ADDSWrr), (ANDWrr, ANDXri, ANDSWrr)];
    let setting = |(first, last, setting): (_, _, Opcode)| {
        within(opcode, first, last).map(|index| Opcode(setting.0 + index))
    };
    families.into_iter().find_map(setting)
}

/// Deletes a compare with zero that only the next instruction reads, by letting the instruction
/// that computed its operand set the flags.
fn fold_compare(function: &mut Function, reader: InstId, live_after: &Units) -> Option<()> {
    let id = function[reader].previous();
    let compare = function[id];
    let [result, value, ..] = compare.slots;
    let wide = value.view() == View::Whole;
    if compare.opcode != sized(SUBSWri, wide) || compare.immediate != 0 || result != zero(wide) {
        return None;
    }
    let mut inst = function[reader];
    let is_branch = inst.opcode == Bcc;
    // Only the zero and sign flags agree, so an order must become a test of the sign.
    let code = match if is_branch { inst.slots[0].0.into() } else { inst.immediate } {
        code if code & !1 == condition::EQ || code & !1 == condition::MI => code,
        condition::LT => condition::MI,
        condition::GE => condition::MI ^ 1,
        _ => return None,
    };
    let earlier = definition(function, id, value)?;
    let writer = function[earlier.id];
    let opcode = flag_setting(writer.opcode)?;
    let class = &CLASSES[usize::from(function.row(opcode).classes[0].0)];
    let is_contested = (earlier.read | earlier.changed | *live_after).touches(NZCV);
    if is_contested || writer.slots[0] != value || !class.contains(value) || value.overlaps(XZR) {
        return None;
    }
    if is_branch {
        inst.slots[0].0 = code as u16;
    } else {
        inst.immediate = code;
    }
    function.replace(reader, inst);
    function[earlier.id].opcode = opcode;
    function.remove(id);
    Some(())
}

pub fn run(function: &mut Function, scratch: &mut Arena) -> Result<(), Failure> {
    let graph = Graph::new(function, scratch)?;
    let liveness = PhysicalLiveness::new(function, &graph, scratch)?;
    for block in function.block_ids() {
        let mut live = liveness.live_out(&graph, block);
        // Nothing after this has changed since `live` took it in.
        let mut done = function.end(block);
        while function[done].previous() != function.end(block) {
            let id = function[done].previous();
            let rewritten = match format(function.row(function[id].opcode)) {
                Format::Move => drop_extension(function, id, &live),
                Format::Scaled | Format::Unscaled => pair(function, id),
                Format::Select | Format::BranchOnFlags => fold_compare(function, id, &live),
                _ => None,
            };
            if rewritten.is_none() {
                let inst = &function[id];
                live = (live - function.units_changed(inst)) | function.units_read(inst);
                done = id;
            }
        }
    }
    Ok(())
}
