//! Prologues, epilogues, and the last step from a pseudo or a frame offset to real instructions.
//!
//! The saves lie at the top of the frame, in pairs. The first of them moves the stack pointer.

use super::formats::{Addressing, FORMATS, Format, Operand, condition, extend, sized};
use super::immediates;
use super::instructions::*;
use super::registers::{CONTEXT, LR, SCRATCH, SP, XZR, zero};
use crate::shared::{Inserter, units};
use thimble_core::error::Failure;
use thimble_core::ir::generic::COPY;
use thimble_core::ir::{Bank, Function, Inst, InstId, Mark, Opcode, Place, Reg, View, linked};
use thimble_core::sandbox::ContextHeader;
use thimble_core::target::{Description, FrameLayout};

/// One or two registers of a bank that are saved side by side.
#[derive(Clone, Copy)]
struct Save {
    first: Reg,
    second: Option<Reg>,
    offset_bytes: i32,
}

/// Lowest address first. AAPCS64 has twelve general registers to save and eight float ones.
fn saves(layout: &FrameLayout) -> heapless::Vec<Save, 10> {
    let mut saves = heapless::Vec::new();
    let mut offset_bytes = 0;
    for bank in [Bank::General, Bank::Second] {
        let register = |unit| Reg::physical(bank, View::Whole, unit);
        let mut registers = units(layout.saved.0[bank as usize]).map(register);
        while let Some(first) = registers.next() {
            let second = registers.next();
            let pushed = saves.push(Save { first, second, offset_bytes });
            debug_assert!(pushed.is_ok());
            offset_bytes += if second.is_some() { 16 } else { 8 };
        }
    }
    saves
}

fn save_bytes(layout: &FrameLayout) -> i32 {
    let count = layout.saved.0[0].count_ones() + layout.saved.0[1].count_ones();
    (8 * count).next_multiple_of(16) as i32
}

fn body_bytes(layout: &FrameLayout) -> i32 {
    layout.body_bytes.next_multiple_of(16) as i32
}

pub fn frame_bytes(_: &Description, layout: &FrameLayout) -> u32 {
    (body_bytes(layout) + save_bytes(layout)) as u32
}

/// The rows that move saved registers one way: for one and for two, as X and as D.
struct Transfer {
    in_place: [[Opcode; 2]; 2],
    moving: [Opcode; 2],
}

const STORES: Transfer =
    Transfer { in_place: [[STRXui, STRDui], [STPXi, STPDi]], moving: [STRXpre, STPXpre] };
const LOADS: Transfer =
    Transfer { in_place: [[LDRXui, LDRDui], [LDPXi, LDPDi]], moving: [LDRXpost, LDPXpost] };

impl Save {
    /// The save at the bottom also adds `step_bytes` to the stack pointer.
    fn instruction(self, rows: &Transfer, step_bytes: i32) -> Inst {
        let Self { first, second, offset_bytes } = self;
        let (is_pair, is_float) = (usize::from(second.is_some()), first.bank() == Bank::Second);
        let in_place = rows.in_place[is_pair][usize::from(is_float)];
        let moving = sized(rows.moving[is_pair], is_float);
        match (second, offset_bytes) {
            (Some(second), 0) => Inst::new(moving, [SP, first, second, SP], step_bytes),
            (None, 0) => Inst::new(moving, [SP, first, SP], step_bytes),
            (Some(second), _) => Inst::new(in_place, [first, second, SP], offset_bytes),
            (None, _) => Inst::new(in_place, [first, SP], offset_bytes),
        }
    }
}

/// `to = from + amount`, for an amount below 16 MiB either way. It keeps the flags.
fn add(out: &mut Inserter, to: Reg, mut from: Reg, amount: i32) -> Result<(), Failure> {
    let opcode = if amount < 0 { SUBXri } else { ADDXri };
    let (upper, lower) = (amount.unsigned_abs() >> 12, amount.unsigned_abs() & 0xfff);
    if upper != 0 {
        out.add(opcode, [to, from, Reg(12)], upper as i32)?;
        from = to;
    }
    if lower != 0 || from != to {
        out.add(opcode, [to, from, Reg(0)], lower as i32)?;
    }
    Ok(())
}

pub fn prologue(
    function: &mut Function,
    before: InstId,
    layout: &FrameLayout,
) -> Result<(), Failure> {
    let total_bytes = frame_bytes(function.target, layout);
    if layout.saved.touches(LR) {
        // It is the last of the general registers.
        let offset_bytes = 8 * (layout.saved.0[0].count_ones() as i32 - 1);
        function.frame.link_depth_bytes = (save_bytes(layout) - offset_bytes) as u8;
    }
    let out = &mut Inserter { function, before };
    if let Some(code) = layout.stack_check {
        out.add(LDRXui, [SCRATCH, CONTEXT], 8 * ContextHeader::STACK_LIMIT as i32)?;
        let trap = Inst::new(Bcc, [Reg(condition::LO as u16)], 0).with_place(Place::Trap(code));
        if total_bytes <= FrameLayout::UNCHECKED_BYTES {
            out.add(SUBSXrx64, [XZR, SP, SCRATCH], extend::UXTX)?;
        } else {
            // The room is compared, since a limit plus the frame's size could wrap round.
            out.add(SUBSXrx64, [SCRATCH, SP, SCRATCH], extend::UXTX)?;
            out.insert(trap)?;
            let rounded = total_bytes.next_multiple_of(if total_bytes < 4096 { 1 } else { 4096 });
            let (size, shift) = immediates::arithmetic(rounded.into()).ok_or(Failure::INTERNAL)?;
            out.add(SUBSXri, [XZR, SCRATCH, shift], size)?;
        }
        out.insert(trap)?;
    }
    for save in &saves(layout) {
        out.insert(save.instruction(&STORES, -save_bytes(layout)))?;
    }
    add(out, SP, SP, -body_bytes(layout))
}

pub fn epilogue(
    function: &mut Function,
    before: InstId,
    layout: &FrameLayout,
) -> Result<(), Failure> {
    let out = &mut Inserter { function, before };
    add(out, SP, SP, body_bytes(layout))?;
    for save in saves(layout).iter().rev() {
        out.insert(save.instruction(&LOADS, save_bytes(layout)))?;
    }
    Ok(())
}

fn copy(to: Reg, from: Reg) -> Inst {
    let wide = to.view() == View::Whole;
    match (to.bank(), from.bank()) {
        (Bank::General, Bank::General) => {
            Inst::new(Operand::Shifted.of(ORRWrr, wide), [to, zero(wide), from], 0)
        }
        _ if linked::VECTORS && to.view() == View::Vector => Inst::new(ORRv, [to, from, from], 0),
        (Bank::Second, Bank::Second) => Inst::new(sized(FMOVSr, wide), [to, from], 0),
        (Bank::Second, _) => Inst::new(sized(FMOVWSr, wide), [to, from], 0),
        (_, Bank::Second) => Inst::new(sized(FMOVSWr, wide), [to, from], 0),
        _ => Inst::new(sized(ADDWri, wide), [to, from, Reg(0)], 0),
    }
}

/// Brings a load's or store's offset into range, by way of the scratch register if need be.
fn reach(out: &mut Inserter, mut inst: Inst, access_bytes: u8) -> Result<Inst, Failure> {
    let form = match Addressing::for_offset(inst.immediate, access_bytes) {
        Some(form) => form,
        None => {
            let lower = inst.immediate & 0xfff;
            let (form, kept) = Addressing::for_offset(lower, access_bytes)
                .map_or((Addressing::Scaled, 0), |form| (form, lower));
            add(out, SCRATCH, inst.slots[1], inst.immediate - kept)?;
            inst.set_register(1, SCRATCH);
            inst.immediate = kept;
            form
        }
    };
    inst.opcode = form.of(inst.opcode);
    Ok(inst)
}

/// Whether a float constant is better loaded than built.
fn is_worth_a_load(inst: &Inst) -> bool {
    let wide = inst.opcode == MOVf64imm;
    let bits = if wide { inst.wide() as u64 } else { (inst.immediate as u32).into() };
    immediates::differences(0, bits) > 1
}

/// Gives both halves of a vector these bits.
fn fill_vector(out: &mut Inserter, to: Reg, bits: u64) -> Result<(), Failure> {
    let bytes = bits.to_le_bytes();
    if bytes.iter().all(|byte| matches!(byte, 0 | 0xff)) {
        return out.add(
            MOVIv2d,
            [to],
            bytes.iter().rfold(0, |mask, &byte| mask << 1 | i32::from(byte & 1)),
        );
    }
    let size = (0..3).find(|size| bits == bits.rotate_left(8 << size));
    let (scratch, opcode, bits) = match size {
        Some(0) => return out.add(MOVIv16b, [to], bytes[0].into()),
        Some(size) => (SCRATCH.with_view(View::Narrow), DUPw, bits >> (64 - (8 << size))),
        None => (SCRATCH, DUPx, bits),
    };
    immediates::build(scratch, bits, &mut |inst| out.insert(inst))?;
    out.add(opcode, [to, scratch], size.unwrap_or(0))
}

pub fn finalize(function: &mut Function, id: InstId) -> Result<(), Failure> {
    let mut inst = function[id];
    let row = function.row(inst.opcode);
    let [to, from, shift, _] = inst.slots;
    let out = &mut Inserter { function, before: id };
    match (inst.opcode, FORMATS[usize::from(row.format)].0) {
        (COPY, _) => {
            let undefined = inst.is(Mark::on(1, Mark::UNDEF));
            let copy = copy(to, from);
            let source = usize::from(out.function.row(copy.opcode).registers) - 1;
            let is_read_twice = linked::VECTORS && copy.opcode == ORRv;
            let marks =
                Mark::on(source, Mark::UNDEF) | Mark::on(1, Mark::UNDEF * u16::from(is_read_twice));
            let marks = if undefined { marks } else { 0 };
            out.function.replace(id, copy.marked(marks));
            return Ok(());
        }
        // The frame is only sure to be aligned to 8.
        (LDRQui | STRQui, _)
            if linked::VECTORS
                && from == SP
                && inst.immediate % 16 != 0
                && out.function.target.strict_alignment =>
        {
            add(out, SCRATCH, SP, inst.immediate)?;
            let opcode = if inst.opcode == LDRQui { LD1Onev16b } else { ST1Onev16b };
            out.insert(Inst::new(opcode, [to, SCRATCH], 0).marked(inst.marks & !Mark::OPERANDS))?;
        }
        (MOVv128imm, _) if linked::VECTORS => fill_vector(out, to, inst.wide() as u64)?,
        (_, format @ (Format::Scaled | Format::Unscaled)) => {
            inst.opcode.0 -= u16::from(format == Format::Unscaled);
            let reaching = reach(out, inst, row.access_bytes)?;
            out.function.replace(id, reaching);
            return Ok(());
        }
        (ADDXri, _) if shift.0 == 0 && !(0..=0xfff).contains(&inst.immediate) => {
            add(out, to, from, inst.immediate)?;
        }
        (MOVi32imm | MOVi64imm, _) => {
            immediates::build(to, inst.wide() as u64, &mut |inst| out.insert(inst))?;
        }
        (MOVf32imm | MOVf64imm, _) if is_worth_a_load(&inst) => {
            out.function[id].opcode = sized(LDRSliteral, inst.opcode == MOVf64imm);
            return Ok(());
        }
        (MOVf32imm | MOVf64imm, _) => {
            let scratch = SCRATCH.with_view(to.view());
            immediates::build(scratch, inst.wide() as u64, &mut |inst| out.insert(inst))?;
            out.insert(copy(to, scratch))?;
        }
        (ADJCALLSTACKDOWN | ADJCALLSTACKUP, _) => {}
        _ => return Ok(()),
    }
    function.remove(id);
    Ok(())
}
