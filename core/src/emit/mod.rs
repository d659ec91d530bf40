//! Emission: relaxes branches, and writes a region's bytes.
//!
//! Requires:   framed form, in final order.
//! Guarantees: every branch has its shortest form; branches to other regions and functions are
//!             linked or chained. The region's tables come first, then any shared routines that it
//!             is the first to need, its code, its trap stubs and its detours.
//! Memory:     16 bytes for each instruction with a place, and 8 a block.
//!
//! Everything is encoded once, as if every place were near. Only the instructions with a place are
//! written again, and the bytes between them move once.

mod assembly;
mod detours;
mod encoder;
mod encoding;
pub mod frame;
mod layout;
mod tables;
mod traps;

pub use assembly::{Assembly, Symbol};
pub use detours::{DetourSite, Detours};
pub use encoder::{Encoder, Sink, Stub};
pub use encoding::Encoding;

use crate::arena::{Arena, List, Table};
use crate::error::Failure;
use crate::ir::generic::IMPLICIT_DEF;
use crate::ir::{Function, InstId, Place, flag, linked};
use layout::{Aim, Anchor, Destination, Fixup, Layout};
use tables::Tables;
use traps::TrapStubs;

/// Hears of each instruction's offset and size, in order. `InstId::NONE` stands for a stub.
pub type Listing<'l> = dyn FnMut(&Function, InstId, u32, u32) + 'l;

pub struct Output<'o, 'c> {
    pub code: &'o mut Assembly<'c>,
    pub labels: &'o mut [Symbol],
    pub symbols: &'o mut [Symbol],
    /// Where the target's shared routines were last written.
    pub shared_routines: &'o mut Option<u32>,
    pub listing: Option<&'o mut Listing<'o>>,
}

/// They stand for no code, and are kept this long for liveness' sake.
pub fn drop_implicit_definitions(function: &mut Function) {
    for block in function.block_ids() {
        let mut cursor = function.forward(block);
        while let Some(id) = cursor.next(function) {
            if function[id].opcode == IMPLICIT_DEF {
                function.remove(id);
            }
        }
    }
}

/// Gives the offset of the first instruction.
#[inline(never)]
pub fn run(function: &Function, mut output: Output, scratch: &mut Arena) -> Result<u32, Failure> {
    let tables = Tables::reserve(function, output.code, scratch)?;
    let encoder = output.code.encoder;
    let detours = encoder.detours;
    let shared_routines = detours.map_or(Ok(0), |it| (it.prepare)(it, function, &mut output))?;
    let Output { code, labels, symbols, listing, .. } = output;
    let start = code.length();
    let blocks =
        scratch.table(function.blocks.len(), Anchor { offset: start, fixups_before: 0 })?;
    let mut stubs = TrapStubs::new(function, encoder);
    let fixups = scratch.collect(0, |_, fixups| {
        write_all(function, code, &tables, shared_routines, &mut stubs, blocks, fixups)
    })?;

    let mut layout =
        Layout { function, encoder, fixups, blocks, stub_bytes: stubs.size_bytes, shared_routines };
    while layout.grow(code)? {}
    layout.rewrite(code)?;
    let end = code.length();
    let mut stubs = TrapStubs::new(function, encoder);
    let traps = layout.instructions().iter().filter(|fixup| fixup.destination.is(Aim::Trap));
    let trap_code = |fixup: &Fixup| function[fixup.id].immediate as u32;
    for fixup in traps.clone() {
        let pauses = function.convention().pauses(trap_code(fixup));
        let back_bytes = if pauses { end - layout.packet_end(fixup)? } else { 0 };
        stubs.place(trap_code(fixup), back_bytes, &mut |bytes| code.append(bytes))?;
    }
    if let Some(detours) = detours {
        (detours.each)(detours, &layout, &mut |_, bytes| code.append(bytes))?;
    }
    tables.fill(function, code, &|block| layout.block_offset(block.index()));

    for (index, block) in function.blocks.iter().enumerate() {
        if let Some(label) = block.label {
            code.bind(
                labels.get_mut(usize::from(label)).ok_or(Failure::INTERNAL)?,
                layout.block_offset(index),
            )?;
        }
    }
    for (index, fixup) in layout.instructions().iter().enumerate() {
        let symbol = match fixup.destination.number() as usize {
            label if fixup.destination.is(Aim::Label) => labels.get_mut(label),
            symbol if fixup.destination.is(Aim::Symbol) => symbols.get_mut(symbol),
            _ => continue,
        };
        code.link(symbol.ok_or(Failure::INTERNAL)?, layout.packet_offset(index)?)?;
    }
    if let Some(listing) = listing.filter(|_| linked::POSITIONS) {
        layout.list(listing, start, end)?;
        TrapStubs::list(function, encoder, listing, end, traps.map(trap_code))?;
        if let Some(detours) = detours {
            (detours.each)(detours, &layout, &mut |offset, bytes| {
                listing(function, InstId::NONE, offset, bytes.len() as u32);
                Ok(())
            })?;
        }
    }
    Ok(start)
}

#[inline(never)]
fn write_all(
    function: &Function,
    code: &mut Assembly,
    tables: &Tables,
    shared_routines: u32,
    stubs: &mut TrapStubs,
    blocks: &mut Table<Anchor>,
    fixups: &mut List<Fixup>,
) -> Result<(), Failure> {
    let (mut bytes, mut detour_bytes) = (Encoding::new(), 0);
    let add_fixup = |fixups: &mut List<Fixup>, id, offset, size, aim, number| {
        let destination = Destination::new(aim, number);
        fixups.push(Fixup { offset, shift: 0, destination, id, first_size: size, size })
    };
    for block in function.block_ids().skip(function.entry_is_virtual().into()) {
        blocks[block] = Anchor { offset: code.length(), fixups_before: fixups.len() as u32 };
        let end = function.end(block);
        let mut id = function[end].next();
        while id != end {
            if let Some(write_run) = code.encoder.write_run {
                let written;
                (id, written) = write_run(function, id, code.room());
                code.extend_to(code.length() as usize + written)?;
                if id == end {
                    break;
                }
            }
            bytes.clear();
            (code.encoder.encode)(function, id, 0, &mut bytes)?;
            let inst = &function[id];
            let row = function.row(inst.opcode);
            if row.has(flag::PLACE | flag::DETOURS) {
                let (aim, number) = match inst.place() {
                    _ if row.has(flag::DETOURS) => {
                        let detours = code.encoder.detours.ok_or(Failure::INTERNAL)?;
                        let earlier_bytes = detour_bytes;
                        detour_bytes += (detours.size)(detours, function, id, earlier_bytes)?;
                        match detour_bytes == earlier_bytes {
                            true => (Aim::Code, shared_routines),
                            false => (Aim::Detour, earlier_bytes),
                        }
                    }
                    Place::Block(block) => (Aim::Block, block.0.into()),
                    Place::Label(label) => (Aim::Label, label),
                    Place::Symbol(symbol) => (Aim::Symbol, symbol),
                    Place::Trap(trap_code) => {
                        (Aim::Trap, stubs.place(trap_code, 0, &mut |_| Ok(()))?)
                    }
                    Place::Data(offset) => (Aim::Code, offset),
                    place => (Aim::Code, tables.offset_of(place)),
                };
                add_fixup(fixups, id, code.length(), bytes.len() as u8, aim, number)?;
            }
            code.append(&bytes)?;
            id = inst.next();
        }
    }
    add_fixup(fixups, InstId::NONE, code.length(), 0, Aim::Code, 0)?;
    Ok(())
}
