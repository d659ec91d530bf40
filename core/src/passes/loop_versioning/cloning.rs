//! Copies a nest as it was written, and puts the guard's branches before the two versions.
//!
//! ```text
//! preheader, tests ─► fast entry ─► the nest, rewritten ─► what followed it
//!              └────► slow entry ─► the copy, cold ──────┘
//! ```

use super::guard::Test;
use super::nest::Nest;
use crate::arena::{Arena, Table};
use crate::edit::Inserter;
use crate::error::Failure;
use crate::ir::generic::{G_BRCOND, PHI};
use crate::ir::{Block, Entry, Function, Inst, InstId, Place, Reg, flag};
use core::ops::Range;

/// Where the two versions lie once they are connected.
pub struct Versions {
    pub fast: Range<Block>,
    /// The slow version goes from the end of the fast one to here.
    pub end: Block,
}

/// The copy, in blocks at the end of the layout that nothing leads to yet.
pub struct Twin<'a> {
    pub fast_entry: Block,
    slow_entry: Block,
    /// For each block of the root's range, its copy.
    blocks: &'a Table<Block>,
    /// For each register of the nest, its copy.
    registers: &'a Table<Reg>,
}

impl<'a> Twin<'a> {
    #[inline(never)]
    pub fn new(
        function: &mut Function,
        nest: &Nest,
        arena: &mut Arena<'a>,
    ) -> Result<Self, Failure> {
        let (fast_entry, slow_entry) = (function.add_block()?, function.add_block()?);
        let blocks = arena.table(nest.root.blocks().count(), Block::NONE)?;
        let registers = arena.table(function.registers.len(), Reg::NONE)?;
        for block in nest.blocks() {
            blocks[block.index() - nest.root.header.index()] = function.add_block()?;
        }
        for (index, copy) in registers.iter_mut().enumerate() {
            if nest.contains(nest.survey.home(Reg::from_index(index))) {
                *copy = function.new_register_like(Reg::from_index(index))?;
            }
        }
        let twin = Self { fast_entry, slow_entry, blocks, registers };
        function.append_jump(fast_entry, nest.root.header)?;
        function.append_jump(slow_entry, twin.block(nest, nest.root.header))?;
        function.blocks[slow_entry].cold = true;
        for block in nest.blocks() {
            twin.copy_block(function, nest, block)?;
        }
        Ok(twin)
    }

    fn block(&self, nest: &Nest, block: Block) -> Block {
        if nest.contains(block) {
            self.blocks[block.index() - nest.root.header.index()]
        } else {
            block
        }
    }

    pub fn register(&self, register: Reg) -> Reg {
        match self.registers.get(register.index()) {
            Some(&copy) if copy != Reg::NONE => register.moved_to(copy),
            _ => register,
        }
    }

    fn copy_block(
        &self,
        function: &mut Function,
        nest: &Nest,
        block: Block,
    ) -> Result<(), Failure> {
        let copy = self.block(nest, block);
        function.blocks[copy].cold = true;
        let mut cursor = function.forward(block);
        while let Some(id) = cursor.next(function) {
            let mut inst = function[id].detached();
            let row = function.row(inst.opcode);
            inst.registers_mut(row).iter_mut().for_each(|it| *it = self.register(*it));
            if row.has(flag::LIST) {
                let start = function.pool.len();
                for index in inst.list_range() {
                    let Entry { register, mut tag } = function.pool[index];
                    if inst.opcode == PHI {
                        tag = if nest.contains(Block(tag)) {
                            self.block(nest, Block(tag))
                        } else {
                            self.slow_entry
                        }
                        .0;
                    }
                    function.push_entry(Entry { register: self.register(register), tag })?;
                }
                inst.set_list(start, inst.list_range().len());
            }
            let new = function.insert(function.end(copy), inst)?;
            function.positions.set(new, function.positions.get(id));
        }
        if function.falls_through(block) && block.index() + 1 < self.fast_entry.index() {
            function.append_jump(copy, Block(block.0 + 1))?;
        }
        function.change_successors(copy, &mut |next| self.block(nest, next));
        Ok(())
    }

    /// It leaves the reads after the nest to [`super::merging`].
    #[inline(never)]
    pub fn connect(
        &self,
        function: &mut Function,
        nest: &Nest,
        tests: &[Test],
        scratch: &mut Arena,
    ) -> Result<Versions, Failure> {
        let (root, old_blocks) = (nest.root, self.fast_entry.0);
        let mut id = function.first(root.header);
        while function[id].opcode == PHI {
            let range = function[id].list_range();
            for input in function.pool[range].iter_mut().filter(|it| it.block() == root.preheader) {
                input.tag = self.fast_entry.0;
            }
            id = function[id].next();
        }
        for block in (0..old_blocks).map(Block).filter(|&block| !nest.contains(block)) {
            self.extend_phis(function, nest, block)?;
        }

        let first_test = function.blocks.len() as u16;
        let mut block = root.preheader;
        function.end_fall_through(block)?;
        while function.first_terminator(block) != function.end(block) {
            function.remove(function.last(block));
        }
        for (index, &Test(relation, left, right)) in tests.iter().enumerate() {
            let next =
                if index + 1 == tests.len() { self.fast_entry } else { function.add_block()? };
            let out = &mut Inserter::new(function, InstId::NONE);
            out.start(out.function.end(block));
            let fails = out.compare(relation, left, right);
            out.insert(Inst::new(G_BRCOND, [fails], 0).with_place(Place::Block(self.slow_entry)));
            out.status()?;
            function.append_jump(core::mem::replace(&mut block, next), next)?;
        }

        // What only leaves the nest goes after both versions, so that no new edge goes backward.
        let mut order = scratch.list(function.blocks.len())?;
        let before = (0..root.header.0).chain(first_test..function.blocks.len() as u16).map(Block);
        before.chain([self.fast_entry]).try_for_each(|block| order.push(block).map(drop))?;
        let start = Block(order.len() as u16);
        nest.blocks().try_for_each(|block| order.push(block).map(drop))?;
        let fast = start..Block(order.len() as u16);
        (self.slow_entry.0..first_test).try_for_each(|block| order.push(Block(block)).map(drop))?;
        let end = Block(order.len() as u16);
        for block in (root.header.0..old_blocks).map(Block).filter(|&block| !nest.contains(block)) {
            order.push(block)?;
        }
        function.reorder_blocks(&order, scratch)?;
        Ok(Versions { fast, end })
    }

    /// Gives a block's phis an input from the copy for each that they have from the nest.
    fn extend_phis(
        &self,
        function: &mut Function,
        nest: &Nest,
        block: Block,
    ) -> Result<(), Failure> {
        let mut id = function.first(block);
        while function[id].opcode == PHI {
            let (range, start) = (function[id].list_range(), function.pool.len());
            if function.pool[range.clone()].iter().any(|input| nest.contains(input.block())) {
                for index in range {
                    let input = function.pool[index];
                    function.push_entry(input)?;
                    if nest.contains(input.block()) {
                        let from = self.block(nest, input.block());
                        function.push_entry(Entry::edge(self.register(input.register), from))?;
                    }
                }
                let length = function.pool.len() - start;
                function[id].set_list(start, length);
            }
            id = function[id].next();
        }
        Ok(())
    }
}
