//! A function reduced to the lanes that each instruction reads and writes.

use crate::ir::generic::{COPY, IMPLICIT_DEF, PHI};
use crate::ir::{
    Bank, Entry, Function, Inst, InstId, Mark, ObjectKind, Part, Place, Reg, Units, View, flag,
};
use crate::verifier::edges::for_each_edge;
use alloc::vec;
use alloc::vec::Vec;

/// Thirty-two bits that can hold part of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lane {
    Virtual {
        index: u16,
        lane: u8,
    },
    Physical {
        bank: u8,
        unit: u8,
        lane: u8,
    },
    /// A lane of a register that never changes.
    Fixed {
        bank: u8,
        unit: u8,
        lane: u8,
    },
    Stack {
        word: u32,
    },
}

#[derive(Clone)]
pub struct Operand {
    pub register: Reg,
    /// Empty for a frame object or an `undef` use.
    pub lanes: Vec<Lane>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// A copy, a spill or a reload.
    Move,
    Phi,
    Undefined,
    /// Its result depends only on its operands, so with constant operands it may be repeated.
    Repeatable,
    Other,
}

/// What must stay the same: the opcode, the immediate and the slots that are not registers.
pub type Identity = (u16, i32, [u16; 4]);

pub struct Step {
    pub id: InstId,
    pub role: Role,
    pub identity: Identity,
    pub flags: u16,
    pub reads: Vec<Operand>,
    pub writes: Vec<Operand>,
    /// The lanes that lose their values, before the writes.
    pub clobbers: Vec<Lane>,
    /// For a phi, the block that each read comes from. For a branch, where it goes.
    pub blocks: Vec<usize>,
}

pub struct Body {
    /// The block's end marker, which stays with it when blocks are renumbered.
    pub id: InstId,
    pub steps: Vec<Step>,
    pub successors: Vec<usize>,
}

pub struct Program {
    pub blocks: Vec<Body>,
}

impl Program {
    pub fn of(function: &Function) -> Self {
        let body = |block| {
            let mut successors = Vec::new();
            for_each_edge(function, block, &mut |successor| successors.push(successor.index()));
            successors.sort_unstable();
            successors.dedup();
            let steps = function.instructions(block).map(|id| step(function, id)).collect();
            Body { id: function.end(block), steps, successors }
        };
        Self { blocks: function.block_ids().map(body).collect() }
    }
}

fn step(function: &Function, id: InstId) -> Step {
    let inst = &function[id];
    let row = function.row(inst.opcode);
    let (mut reads, mut writes, mut clobbers) = (Vec::new(), Vec::new(), Vec::new());
    let slots = inst.slots[..row.registers.into()].iter().enumerate();
    let slots = slots.map(|(slot, &register)| {
        (register, slot < row.defs.into(), inst.is(Mark::on(slot, Mark::UNDEF)))
    });
    let listed = function.list(inst).iter().filter(|_| !row.has(flag::BRANCHES)).map(|entry| {
        let marks = if inst.opcode == PHI { 0 } else { entry.tag };
        (entry.register, marks & Entry::DEFINES != 0, marks & Mark::UNDEF != 0)
    });
    let special = |mask: u8| registers_of(Units([0, 0, mask.into()]));
    let implicit = special(row.implicit_defs()).map(|register| (register, true, false));
    let implicit = implicit.chain(special(row.implicit_uses()).map(|it| (it, false, false)));
    for (register, defines, undefined) in slots.chain(listed).chain(implicit) {
        if !defines {
            let lanes = if undefined { Vec::new() } else { lanes(function, register) };
            reads.push(Operand { register, lanes });
            continue;
        }
        // A narrow write also changes the rest of its register.
        let is_half = register.is_virtual() && function.class_of(register).view == View::Pair;
        let whole = match register.is_virtual() {
            true => register.whole(),
            false if register.view() == View::Narrow => register.with_view(View::Whole),
            false => register,
        };
        if undefined || !is_half {
            clobbers.extend(lanes(function, whole));
        }
        let written = if is_half || inst.opcode == COPY { register } else { whole };
        writes.push(Operand { register, lanes: lanes(function, written) });
    }
    if row.has(flag::CALLS) {
        for register in registers_of(function.units_changed(inst) - function.units_defined(inst)) {
            let lanes = lanes(function, register);
            match function.reserved.touches(register) {
                true => writes.push(Operand { register, lanes }),
                false => clobbers.extend(lanes),
            }
        }
    }

    let mut role = match inst.opcode {
        COPY => Role::Move,
        PHI => Role::Phi,
        IMPLICIT_DEF => Role::Undefined,
        _ if row.has(flag::REMATERIALISABLE) && row.implicit_defs() == 0 => Role::Repeatable,
        _ => Role::Other,
    };
    if let Some(slot) = spill_slot(function, inst) {
        role = Role::Move;
        match row.has(flag::STORES) {
            true => (reads, writes) = (vec![reads.swap_remove(0)], vec![slot.clone()]),
            false => {
                (reads, writes[0].lanes) = (vec![slot.clone()], lanes(function, inst.result()))
            }
        }
        clobbers.extend(slot.lanes.iter().filter(|_| row.has(flag::STORES)));
    }
    let listed =
        function.list(inst).iter().filter(|_| role == Role::Phi || row.has(flag::BRANCHES));
    let mut blocks: Vec<_> = listed.map(|entry| entry.block().index()).collect();
    if let (true, Place::Block(block)) = (row.has(flag::PLACE), inst.place()) {
        blocks.push(block.index());
    }
    let identity = identity(function, inst);
    Step { id, role, identity, flags: row.flags, reads, writes, clobbers, blocks }
}

fn identity(function: &Function, inst: &Inst) -> Identity {
    let row = function.row(inst.opcode);
    let mut slots = inst.slots.map(|slot| slot.0);
    for (slot, register) in inst.slots.iter().enumerate() {
        let is_register = slot < row.registers.into() && register.as_frame_object().is_none();
        if is_register || (row.has(flag::LIST) && slot >= 2) {
            slots[slot] = 0;
        }
    }
    // Blocks are renumbered, and edges are checked apart.
    let names_block = row.has(flag::PLACE) && matches!(inst.place(), Place::Block(_));
    (inst.opcode.0, if names_block { 0 } else { inst.immediate }, slots)
}

/// The words of the frame that a spill or a reload reaches.
fn spill_slot(function: &Function, inst: &Inst) -> Option<Operand> {
    let register = inst.source();
    let mut classes = function.target.machine.classes.iter();
    let class = classes.find(|class| class.spill == inst.opcode || class.reload == inst.opcode)?;
    let object = function.objects.get(register.as_frame_object()?)?;
    let first = object.offset_bytes.wrapping_add_signed(inst.immediate) / 4;
    let bytes = match function.row(inst.opcode).access_bytes {
        0 => class.kind.bytes(),
        bytes => bytes.into(),
    };
    let lanes = (first..first + bytes.div_ceil(4)).map(|word| Lane::Stack { word }).collect();
    (object.kind == ObjectKind::Spill).then_some(Operand { register, lanes })
}

fn registers_of(units: Units) -> impl Iterator<Item = Reg> {
    let banks = [Bank::General, Bank::Second, Bank::Special].into_iter();
    let all =
        banks.flat_map(|bank| (0..32).map(move |unit| Reg::physical(bank, View::Whole, unit)));
    all.take(if units.is_empty() { 0 } else { 96 }).filter(move |&it| units.touches(it))
}

/// From the low bits to the high.
fn lanes(function: &Function, register: Reg) -> Vec<Lane> {
    if register.is_virtual() {
        let range = match register.part() {
            Part::Whole => 0..function.class_of(register).kind.bytes() as u8 / 4,
            Part::Low => 0..1,
            Part::High => 1..2,
        };
        return range.map(|lane| Lane::Virtual { index: register.index() as u16, lane }).collect();
    }
    if !register.is_physical() {
        return Vec::new();
    }
    let (bank, unit) = (register.bank() as u8, register.unit());
    let is_wide = || {
        let mut classes = function.target.machine.classes.iter();
        classes.any(|class| class.contains(register) && class.kind.bytes() == 8)
    };
    let places = match register.view() {
        View::Pair => vec![(unit, 0), (unit + 1, 0)],
        View::Vector => (0..4).map(|lane| (unit, lane)).collect(),
        View::Whole if is_wide() => vec![(unit, 0), (unit, 1)],
        _ => vec![(unit, 0)],
    };
    let lane = |(unit, lane)| match function.constant.covers(register) {
        true => Lane::Fixed { bank, unit, lane },
        false => Lane::Physical { bank, unit, lane },
    };
    places.into_iter().map(lane).collect()
}
