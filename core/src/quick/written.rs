//! The same allocator for code that the builder did not make. There a virtual register may have
//! several definitions, in any order, and physical registers may be live across blocks.
//!
//! Memory: that of [`super::run`], and physical liveness.

use super::slots::size_index;
use super::{Allocator, Value};
use crate::analysis::{PhysicalLiveness, Shape};
use crate::arena::Arena;
use crate::error::Failure;
use crate::ir::{Block, Entry, Function, Mark, Units, flag};
use alloc::vec::Vec;

/// What the walk over the layout has seen of a virtual register.
#[derive(Clone, Copy)]
struct Seen {
    defined_in: Block,
    /// Some block reads a value that it was entered with.
    crosses: bool,
}

pub fn run_on_any(
    function: &mut Function,
    Shape { graph, .. }: &Shape,
    scratch: &mut Arena,
) -> Result<(), Failure> {
    let liveness = PhysicalLiveness::new(function, graph, scratch)?;
    let mut allocator = Allocator::new(function, scratch)?;
    allocator.find_varying(&mut scratch.scope())?;
    for block in allocator.function.block_ids().rev() {
        // Nothing can be moved or reloaded between terminators, or on only some of the ways out.
        let function = &*allocator.function;
        let (mut kept, mut readers) = (liveness.live_out(graph, block), 0);
        for inst in function.instructions(block).map(|id| &function[id]) {
            if function.is_terminator(inst) {
                kept |= function.units_read(inst) | function.units_changed(inst);
                readers += usize::from(function.row(inst.opcode).registers > 0);
            }
        }
        let [general, second, _] = (kept - function.reserved).0;
        let is_outside = block == Block::ENTRY && function.entry_is_virtual();
        if allocator.continues && (general | second != 0 || readers > 1 || is_outside) {
            allocator.start_trace()?;
            allocator.continues = false;
        }
        allocator.allocate_block(block, Units([general, second, 0]))?;
    }
    allocator.finish()
}

impl Allocator<'_, '_> {
    /// Records the definitions. One that lies below a read of its register in another block is
    /// reached before that read, so its register gets a slot now.
    fn find_varying(&mut self, scratch: &mut Arena) -> Result<(), Failure> {
        let unseen = Seen { defined_in: Block::NONE, crosses: false };
        let seen = scratch.table(self.function.registers.len(), unseen)?;
        for block in self.function.block_ids() {
            let mut cursor = self.function.forward(block);
            while let Some(id) = cursor.next(self.function) {
                let inst = self.function[id];
                let row = self.function.row(inst.opcode);
                let in_slots = inst.registers(row).iter().enumerate().map(|(slot, &register)| {
                    let defines = if slot < row.defs.into() { Entry::DEFINES } else { 0 };
                    Entry { register, tag: defines | inst.marks >> (3 * slot) & Mark::UNDEF }
                });
                let listed = self.function.list(&inst).iter().filter(|_| !row.has(flag::BRANCHES));
                let operands = in_slots.chain(listed.copied());
                let operands: Vec<_> = operands.filter(|it| it.register.is_virtual()).collect();
                for &Entry { register, tag } in &operands {
                    if tag & Mark::UNDEF == 0 && (tag & Entry::DEFINES == 0 || register.is_part()) {
                        seen[register].crosses |= seen[register].defined_in != block;
                    }
                }
                for entry in operands.iter().filter(|entry| entry.is_definition()) {
                    let value = entry.register.whole();
                    let Seen { defined_in, crosses } = seen[value];
                    self.values[value].varies |= crosses
                        || defined_in != Block::NONE
                        || entry.register != inst.result()
                        || entry.register.is_part();
                    if crosses && self.values[value].slot == Value::NO_SLOT {
                        self.give_new_slot(value, size_index(self.function.class_of(value)));
                    }
                    seen[value].defined_in = block;
                    self.function.registers[value].definition = id;
                }
            }
        }
        // Unreachable code may read what nothing defines.
        for (value, seen) in self.values.iter_mut().zip(seen.iter()) {
            value.varies |= seen.defined_in == Block::NONE;
        }
        Ok(())
    }
}
