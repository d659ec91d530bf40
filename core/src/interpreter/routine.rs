//! A copy of a function that outlives the arena.

use crate::ir::generic::ROWS;
use crate::ir::{
    Block, Entry, Form, FrameObject, Function, Inst, Kind, ObjectKind, Place, Reg, View, flag,
};
use alloc::collections::BTreeMap;
use alloc::vec::Vec;

/// A routine's address is this plus four times its index.
const FIRST_ADDRESS: usize = 0x2000_0000;

/// A function in `Generic` or `Legal` form, or one region of it.
pub struct Routine {
    pub(super) blocks: Vec<Vec<Inst>>,
    pub(super) positions: Vec<Vec<Option<u32>>>,
    /// The labels that lead into it.
    pub(crate) entries: Vec<(u32, Block)>,
    /// If it is the entry of a function that was cut: the others, and where each label leads.
    regions: Vec<Self>,
    labels: BTreeMap<u32, (usize, Block)>,
    pub(super) pool: Vec<Entry>,
    pub(super) kinds: Vec<Kind>,
    pub(crate) parameters: Vec<Kind>,
    pub(crate) results: Vec<Kind>,
    pub(super) is_legal: bool,
    pub(super) convention: crate::ir::Convention,
    pub(super) frame_bytes: u64,
    objects: Vec<FrameObject>,
    outgoing_bytes: u64,
    pointer: Kind,
}

impl Routine {
    /// Legal code no longer says what types it returns, so the caller does.
    pub fn new(function: &Function, results: &[Kind]) -> Self {
        let copy_block = |block| function.instructions(block).map(|id| function[id]).collect();
        let positions =
            |block| function.instructions(block).map(|id| function.positions.get(id)).collect();
        let entry = |block: Block| Some((function.blocks[block].label?.into(), block));
        let locals = function.objects.iter().filter(|object| object.kind != ObjectKind::Incoming);
        let local_bytes = locals.map(|object| object.offset_bytes + object.size_bytes).max();
        let outgoing_bytes = u64::from(function.frame.outgoing_bytes).next_multiple_of(16);
        Self {
            blocks: function.block_ids().map(copy_block).collect(),
            positions: function.block_ids().map(positions).collect(),
            entries: function.block_ids().filter_map(entry).collect(),
            regions: Vec::new(),
            labels: BTreeMap::new(),
            pool: function.pool.to_vec(),
            kinds: function.registers.iter().map(|register| register.kind).collect(),
            parameters: function.parameters.to_vec(),
            results: results.into(),
            convention: *function.convention(),
            is_legal: function.form != Form::Generic,
            frame_bytes: outgoing_bytes + u64::from(local_bytes.unwrap_or(0)).next_multiple_of(16),
            objects: function.objects.to_vec(),
            outgoing_bytes,
            pointer: function.target.machine.pointer,
        }
    }

    /// Joins the other regions to the one that a function starts in. No two may share a label.
    pub fn with_regions(mut self, regions: Vec<Self>) -> Self {
        self.frame_bytes = regions.iter().map(|it| it.frame_bytes).fold(self.frame_bytes, u64::max);
        self.regions = regions;
        for (index, region) in self.regions.iter_mut().enumerate() {
            region.frame_bytes = self.frame_bytes;
            self.labels
                .extend(region.entries.iter().map(|&(label, block)| (label, (index, block))));
        }
        self
    }

    pub(super) fn find(&self, label: u32) -> Option<(&Self, Block)> {
        self.labels.get(&label).map(|&(index, block)| (&self.regions[index], block))
    }

    /// Rewrites every place, in every region.
    pub fn change_places(&mut self, change: &mut dyn FnMut(Place) -> Place) {
        for inst in self.blocks.iter_mut().flatten() {
            if ROWS.get(inst.opcode.index()).is_some_and(|row| row.has(flag::PLACE)) {
                *inst = inst.with_place(change(inst.place()));
            }
        }
        self.regions.iter_mut().for_each(|region| region.change_places(change));
    }

    /// What an indirect call names the routine with this index by.
    pub const fn address(index: usize) -> usize {
        FIRST_ADDRESS + 4 * index
    }

    pub fn at(routines: &[Self], address: u64) -> Option<&Self> {
        let offset = usize::try_from(address).ok()?.checked_sub(FIRST_ADDRESS)?;
        routines.get(offset / 4).filter(|_| offset % 4 == 0)
    }

    pub(super) fn list(&self, inst: &Inst) -> &[Entry] {
        &self.pool[inst.list_range()]
    }

    /// A type of the operand's size.
    pub(super) fn kind(&self, register: Reg) -> Kind {
        match self.kinds.get(register.index()) {
            Some(&kind) => kind,
            None if register.is_physical() && register.view() == View::Narrow => Kind::I32,
            None => self.pointer,
        }
    }

    pub(super) fn object_address(&self, index: usize, incoming: u64) -> u64 {
        let object = self.objects[index];
        let start = match object.kind {
            ObjectKind::Incoming => incoming,
            _ => incoming.wrapping_sub(self.frame_bytes).wrapping_add(self.outgoing_bytes),
        };
        start.wrapping_add(object.offset_bytes.into())
    }
}
