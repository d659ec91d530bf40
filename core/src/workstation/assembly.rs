//! The assembly listing of one function. Its comments give each instruction's offset in the code,
//! and the front end's position for it.

use super::Placed;
use crate::ir::{Block, Function, InstId, Mark, Place, flag};
use crate::target::Backend;
use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

const LONGEST_PACKET_BYTES: usize = 64;

/// The name of each symbol that calls can name.
pub type Names = BTreeMap<u32, String>;

#[derive(Default)]
pub struct Assembly {
    pub text: String,
    /// How many regions have been emitted.
    pub region: u32,
    pub function: Placed,
    backend: Option<&'static Backend>,
    /// Where the instruction being listed jumps to, if it leaves its region.
    destination: Option<usize>,
    write_position: Option<fn(u32) -> String>,
    /// How far the listing has come.
    offset: usize,
    /// The region, and the first of its blocks that has no label yet.
    next_block: (u32, u16),
    in_packet: bool,
    is_named: bool,
}

fn quoted(name: &str) -> String {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "_.$".contains(c));
    if is_plain { name.into() } else { format!("{name:?}") }
}

fn bytes_directive(bytes: &[u8]) -> String {
    let bytes: Vec<_> = bytes.iter().map(|byte| format!("{byte:#04x}")).collect();
    format!(".byte {}", bytes.join(", "))
}

impl Assembly {
    pub fn new(
        function: Placed,
        backend: &'static Backend,
        write_position: fn(u32) -> String,
    ) -> Self {
        let (offset, write_position) = (function.bytes.start, Some(write_position));
        Self { function, offset, backend: Some(backend), write_position, ..Self::default() }
    }

    /// The function's name, with the region's number after the first.
    pub fn region_name(&self) -> String {
        match self.region {
            0 => self.function.name.clone(),
            region => format!("{}.region{region}", self.function.name),
        }
    }

    /// Lists as data whatever lies between the last instruction and `end`.
    pub fn data_up_to(&mut self, code: &[u8], end: usize) {
        let mut start = core::mem::replace(&mut self.offset, end);
        while start < end {
            // Any multiple of 4 may be the start of a constant.
            let stop = end.min((start + 1).next_multiple_of(4));
            let bytes = bytes_directive(code.get(start..stop).unwrap_or_default());
            self.text += &format!(".Ldata_{start:x}:\n    {bytes}\n");
            start = stop;
        }
    }

    /// Lists what [`Observer::placed`](crate::compiler::Observer::placed) has heard of.
    pub fn instruction(
        &mut self,
        function: &Function,
        id: InstId,
        bytes: core::ops::Range<usize>,
        names: &Names,
        code: &[u8],
    ) {
        let offset = bytes.start;
        self.data_up_to(code, offset);
        self.offset = bytes.end;
        if offset == self.function.entry && !core::mem::replace(&mut self.is_named, true) {
            self.text += &format!("{}:\n", quoted(&self.function.name));
        }
        let comment = function.target.machine.syntax.map_or("", |syntax| syntax.comment);
        if id == InstId::NONE {
            let bytes = bytes_directive(code.get(bytes).unwrap_or_default());
            self.text += &format!("    {bytes:47} {comment} {offset:#06x} stub\n");
            return;
        }
        self.label_blocks_up_to(function, id, offset);
        self.destination = self.find_destination(function, id, code, offset);
        let continues = function[id].is(Mark::BUNDLED);
        let in_packet = core::mem::replace(&mut self.in_packet, continues);
        let mut note = format!("{comment} {offset:#06x}");
        if let Some((position, write)) = function.positions.get(id).zip(self.write_position) {
            note += &format!(" {}", write(position));
        }
        if continues && !in_packet {
            self.text += "  {\n";
        }
        for line in self.spell(function, id, names).lines() {
            self.text +=
                format!("    {:47} {}", line.trim(), core::mem::take(&mut note)).trim_end();
            self.text += "\n";
        }
        if in_packet && !continues {
            self.text += "  }\n";
        }
    }

    /// A label's number is used again in later regions, so only the finished code says where a jump leads.
    fn find_destination(
        &self,
        function: &Function,
        id: InstId,
        code: &[u8],
        offset: usize,
    ) -> Option<usize> {
        let inst = &function[id];
        (function.row(inst.opcode).has(flag::PLACE) && matches!(inst.place(), Place::Label(_)))
            .then_some(())?;
        let mut packet: Vec<u8> =
            code.get(offset..)?.iter().take(LONGEST_PACKET_BYTES).copied().collect();
        let distance = (self.backend?.encoder.relink)(&mut packet, function.far, 0)?;
        offset.checked_add_signed(distance as isize)
    }

    /// Labels the block that `id` starts, if it starts one, and the empty blocks before it.
    fn label_blocks_up_to(&mut self, function: &Function, id: InstId, offset: usize) {
        let (region, first) = self.next_block;
        let first = if region == self.region { first } else { 0 };
        let mut unlabelled = function.block_ids().skip(first.into());
        let is_listed = |block: &Block| {
            function.instructions(*block).next().is_some()
                && !(*block == Block::ENTRY && function.entry_is_virtual())
        };
        let Some(started) = unlabelled.find(is_listed).filter(|&block| function.first(block) == id)
        else {
            return;
        };
        let blocks = (first..=started.0).map(Block);
        if blocks.clone().any(|block| function.blocks[block].label.is_some()) {
            self.text += &format!(".Lregion_{offset:x}:\n");
        }
        for block in blocks {
            if block != Block::ENTRY {
                self.text += &format!("{}:\n", self.block_label(block));
            }
        }
        self.next_block = (self.region, started.0 + 1);
    }

    fn block_label(&self, block: Block) -> String {
        format!(".L{:x}_{}_{}", self.function.bytes.start, self.region, block.0)
    }

    /// The instruction in the target's own syntax: none, one or several lines.
    pub fn spell(&self, function: &Function, id: InstId, names: &Names) -> String {
        let inst = &function[id];
        let place = match function.row(inst.opcode).has(flag::PLACE).then(|| inst.place()) {
            None => format!(".Ldetour_{:x}", self.offset),
            Some(Place::Block(block)) => self.block_label(block),
            Some(Place::Label(_)) => {
                self.destination.map_or(".Lregion".into(), |offset| format!(".Lregion_{offset:x}"))
            }
            Some(Place::Symbol(symbol)) => quoted(names.get(&symbol).map_or("unknown", |it| it)),
            Some(Place::Data(offset)) => format!(".Ldata_{offset:x}"),
            Some(Place::JumpTable(index)) => format!(".Ltable_{index}"),
            Some(Place::HelperSlot(index)) => format!(".Lhelper_{index}"),
            Some(Place::Trap(code)) => format!(".Ltrap_{code:x}"),
        };
        let mut text = String::new();
        if let Some(write) = self.backend.and_then(|backend| backend.write_assembly) {
            // Only what takes no bytes, such as an undefined value, has no spelling.
            let _ = write(function.target, inst, &place, &mut text);
        }
        text
    }
}
