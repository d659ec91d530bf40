//! A copy of a function that outlives the arena.

use crate::ir::{Entry, Form, FrameObject, Function, Inst, Kind, ObjectKind, Reg, View};
use alloc::vec::Vec;

/// A whole function in `Generic` or `Legal` form.
pub struct Routine {
    pub(super) blocks: Vec<Vec<Inst>>,
    pub(super) pool: Vec<Entry>,
    pub(super) kinds: Vec<Kind>,
    pub(super) parameters: Vec<Kind>,
    pub(super) result: Option<Kind>,
    pub(super) is_legal: bool,
    pub(super) frame_bytes: u64,
    objects: Vec<FrameObject>,
    outgoing_bytes: u64,
    pointer: Kind,
}

impl Routine {
    /// Legal code no longer says what type it returns, so the caller does.
    pub fn new(function: &Function, result: Option<Kind>) -> Self {
        let copy_block = |block| function.instructions(block).map(|id| function[id]).collect();
        let locals = function.objects.iter().filter(|object| object.kind != ObjectKind::Incoming);
        let local_bytes = locals.map(|object| object.offset_bytes + object.size_bytes).max();
        let outgoing_bytes = u64::from(function.frame.outgoing_bytes).next_multiple_of(16);
        Self {
            blocks: function.block_ids().map(copy_block).collect(),
            pool: function.pool.to_vec(),
            kinds: function.registers.iter().map(|register| register.kind).collect(),
            parameters: function.parameters.to_vec(),
            result,
            is_legal: function.form != Form::Generic,
            frame_bytes: outgoing_bytes + u64::from(local_bytes.unwrap_or(0)).next_multiple_of(16),
            objects: function.objects.to_vec(),
            outgoing_bytes,
            pointer: function.target.machine.pointer,
        }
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
