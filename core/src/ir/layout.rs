//! Changes to the order of the blocks. A block's id is its position, so each renumbers them.

use super::generic::{G_BR, PHI};
use super::{Block, Entry, Form, Function, Inst, InstId, Opcode, Place};
use crate::arena::{Arena, Table};
use crate::error::Failure;

impl Function<'_> {
    /// The unconditional jump of the function's present form.
    pub fn jump_opcode(&self) -> Opcode {
        if self.form < Form::Selected { G_BR } else { self.target.machine.jump }
    }

    /// Ends a block with a jump.
    pub fn append_jump(&mut self, block: Block, to: Block) -> Result<InstId, Failure> {
        let jump = Inst::new(self.jump_opcode(), [], 0).with_place(Place::Block(to));
        self.insert(self.end(block), jump)
    }

    /// If a block falls into the next one, makes it jump there instead.
    pub fn end_fall_through(&mut self, block: Block) -> Result<(), Failure> {
        if self.falls_through(block) && block.index() + 1 < self.blocks.len() {
            self.append_jump(block, Block(block.0 + 1))?;
        }
        Ok(())
    }

    /// Adds an empty block at a position, in a function without phis. Whatever fell into the block
    /// that was there now falls through the new one, and branches keep their destinations.
    pub fn insert_block(&mut self, position: Block) -> Result<(), Failure> {
        self.add_block()?;
        for index in (position.index() + 1..self.blocks.len()).rev() {
            self.blocks.swap(index - 1, index);
        }
        for block in self.block_ids() {
            let end = self.end(block);
            self[end].immediate = block.0.into();
            self.change_successors(block, &mut |to| Block(to.0 + u16::from(to >= position)));
        }
        self.declared_live_ins = &mut [];
        Ok(())
    }

    /// Lays the blocks out in this order, which starts with the entry and has no repeats.
    ///
    /// Blocks that are left out are deleted, with their inputs to phis; no other block may branch
    /// to one. After a failure the order is as it was. Memory: 10 bytes a block.
    pub fn reorder_blocks(&mut self, order: &[Block], scratch: &mut Arena) -> Result<(), Failure> {
        if self.block_ids().eq(order.iter().copied()) {
            return Ok(());
        }
        let mut scratch = scratch.scope();
        let positions = scratch.table(self.blocks.len(), Block::NONE)?;
        let reordered = scratch.table(order.len(), self.blocks[0])?;
        for (position, &block) in order.iter().enumerate() {
            positions[block] = Block(position as u16);
            reordered[position] = self.blocks[block];
            if order.get(position + 1).is_none_or(|next| next.0 != block.0 + 1) {
                self.end_fall_through(block)?;
            }
        }
        for (block, &position) in self.block_ids().zip(&*positions) {
            let end = self.end(block);
            if position == Block::NONE {
                while self.first(block) != end {
                    self.remove(self.first(block));
                }
                self.remove(end);
            } else {
                self[end].immediate = position.0.into();
                self.change_successors(block, &mut |successor| positions[successor]);
                self.renumber_phis(block, positions);
            }
        }
        self.blocks.truncate(order.len());
        self.blocks.iter_mut().zip(&*reordered).for_each(|(data, moved)| *data = *moved);
        self.declared_live_ins = &mut [];
        Ok(())
    }

    fn renumber_phis(&mut self, block: Block, positions: &Table<Block>) {
        let mut id = self.first(block);
        while self[id].opcode == PHI {
            let range = self[id].list_range();
            let mut kept = range.start;
            for index in range.clone() {
                let input = self.pool[index];
                let from = positions[input.block().index()];
                self.pool[kept] = Entry::edge(input.register, from);
                kept += usize::from(from != Block::NONE);
            }
            self[id].set_list(range.start, kept - range.start);
            id = self[id].next();
        }
    }
}
