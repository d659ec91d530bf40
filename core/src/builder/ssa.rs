//! SSA construction: turns the notes on variables into values, phis, and traffic with their homes.
//!
//! Requires:   blocks in the order in which they were placed, exits last.
//! Guarantees: no notes. A home is read at the variable's first use, or before the loop that uses
//!             it. It is written after an assignment that can reach an exit where the variable is
//!             live, or after the loop that assigns it.
//! Memory:     the graph, the loops and 12 bytes a block. One variable is solved at a time, in time
//!             that follows the blocks that it spans.

use super::variables::{NOTE_BLOCK, NOTE_EARLIER, Region, Start, VariableData};
use crate::analysis::{Graph, Loops};
use crate::arena::{Arena, List, Table, span};
use crate::error::Failure;
use crate::ir::generic::*;
use crate::ir::{Block, Entry, Function, Inst, InstId, Opcode, Reg, linked};

/// The variable is only in its home.
const AT_HOME: Reg = Reg::NONE;

/// Visiting this many blocks takes less than a pass over a region.
const BLOCKS_PER_STEP: usize = 1024;
/// What a variable costs besides, in the same measure.
const BLOCKS_PER_VARIABLE: usize = 16;

/// What is known of one variable in one block.
#[derive(Clone, Copy)]
#[repr(align(4))]
struct Flow {
    read: InstId,
    write: InstId,
    phi: InstId,
    /// The value at the block's end.
    value: Reg,
    flags: u16,
}

const UNTOUCHED: Flow =
    Flow { read: InstId::NONE, write: InstId::NONE, phi: InstId::NONE, value: AT_HOME, flags: 0 };

const LIVE_IN: u16 = 1;
/// The home must hold the value when the block starts.
const NEEDS_HOME: u16 = 2;
/// The home holds the value when the block ends.
const CLEAN: u16 = 4;
const STORES_AT_START: u16 = 8;
/// On a header: something in the loop writes or reads the variable.
const LOOP_WRITES: u16 = 16;
const LOOP_READS: u16 = 32;

#[inline(never)]
pub fn construct(
    function: &mut Function,
    variables: &mut [VariableData],
    region: &mut Region,
    scratch: &mut Arena,
) -> Result<(), Failure> {
    let Region { start, exits, .. } = *region;
    let graph = &Graph::new(function, scratch)?;
    let loops = &Loops::new(graph, scratch)?;
    let flows = scratch.table(graph.blocks(), UNTOUCHED)?;
    let work = scratch.list(graph.blocks())?;
    let mut solver = Solver { function, graph, loops, flows, work, start, span: (0, 0) };
    let mut blocks_visited = 0;
    for (index, data) in variables.iter_mut().enumerate() {
        if data.notes == InstId::NONE && start != Start::FirstRegion {
            continue;
        }
        let first_write = solver.gather(data.notes)?;
        if start == Start::FirstRegion || first_write != Block::NONE {
            let mut unfilled = false;
            for exit in exits {
                if region.is_live_at(exit, index) {
                    unfilled |= solver.fill_home_before(exit.block, first_write, data)?;
                }
            }
            let is_parameter = index < solver.function.parameters.len();
            if start == Start::FirstRegion && !unfilled && !is_parameter {
                data.flags |= VariableData::FILLED_EARLY;
            }
        }
        solver.mark_live_blocks()?;
        solver.find_values(index, data)?;
        solver.finish(data)?;
        blocks_visited +=
            solver.span.1.saturating_sub(solver.span.0) + exits.len() + BLOCKS_PER_VARIABLE;
        if linked::CONVENTIONS && blocks_visited >= BLOCKS_PER_STEP {
            blocks_visited = 0;
            solver.function.step();
        }
    }
    Ok(())
}

struct Solver<'s, 'f> {
    function: &'s mut Function<'f>,
    graph: &'s Graph<'s>,
    loops: &'s Loops<'s>,
    flows: &'s mut Table<Flow>,
    work: List<'s, Block>,
    start: Start,
    /// The range of `flows` that the current variable has touched.
    span: (usize, usize),
}

impl Solver<'_, '_> {
    /// Sets flags, and says whether that changed anything.
    #[inline(never)]
    fn mark(&mut self, block: Block, flags: u16) -> bool {
        self.span = (self.span.0.min(block.index()), self.span.1.max(block.index() + 1));
        let flow = &mut self.flows[block];
        let fresh = flow.flags & flags != flags;
        flow.flags |= flags;
        fresh
    }

    /// Files a variable's notes by block, and gives the first block that writes it.
    #[inline(never)]
    fn gather(&mut self, mut note: InstId) -> Result<Block, Failure> {
        let mut first_write = Block::NONE;
        self.span = (self.flows.len(), 0);
        while note != InstId::NONE {
            let Inst { opcode, slots, .. } = self.function[note];
            let block = Block(slots[NOTE_BLOCK].0);
            let flow = &mut self.flows[block];
            let (own_flag, loop_flag) = if opcode == READ_VARIABLE {
                flow.read = note;
                (LIVE_IN, LOOP_READS)
            } else {
                (flow.write, flow.value, first_write) = (note, slots[0], block);
                (0, LOOP_WRITES)
            };
            self.mark(block, own_flag);
            let mut around = self.loops.around(block);
            while let Some(found) = around.filter(|found| self.mark(found.header, loop_flag)) {
                around = self.loops.parent(found);
            }
            note = InstId(slots[NOTE_EARLIER].0);
        }
        Ok(first_write)
    }

    /// Adds the stores that an exit needs. Says whether some path to it may have no write.
    #[inline(never)]
    fn fill_home_before(
        &mut self,
        exit: Block,
        first_write: Block,
        data: &mut VariableData,
    ) -> Result<bool, Failure> {
        if first_write == Block::NONE {
            return Ok(true);
        }
        let mut unfilled = false;
        self.work.push(exit)?;
        while let Some(block) = self.work.pop() {
            let predecessors = self.graph.predecessors(block);
            if predecessors.iter().any(|&earlier| self.is_in_writing_loop(earlier)) {
                self.store_at_start(block, data)?;
                continue;
            }
            for &earlier in predecessors {
                let write = self.flows[earlier].write;
                if write != InstId::NONE {
                    if self.mark(earlier, CLEAN) {
                        self.access(write, G_STORE, self.function[write].slots[0], data)?;
                    }
                } else if earlier < first_write {
                    unfilled = true;
                } else if self.mark(earlier, NEEDS_HOME) {
                    self.work.push(earlier)?;
                }
            }
        }
        Ok(unfilled)
    }

    fn is_in_writing_loop(&self, block: Block) -> bool {
        let outermost =
            core::iter::successors(self.loops.around(block), |inner| self.loops.parent(inner))
                .last();
        outermost.is_some_and(|found| self.flows[found.header].flags & LOOP_WRITES != 0)
    }

    fn store_at_start(&mut self, block: Block, data: &mut VariableData) -> Result<(), Failure> {
        self.mark(block, LIVE_IN | STORES_AT_START);
        let (mut read, first) = (self.flows[block].read, self.function.after_phis(block));
        if read == InstId::NONE {
            let value = self.function.new_register(data.kind)?;
            read = self.function.insert(first, Inst::new(READ_VARIABLE, [value], 0))?;
            self.flows[block].read = read;
        } else {
            self.function.move_before(read, first);
        }
        let read = &self.function[read];
        self.access(read.next(), G_STORE, read.slots[0], data)
    }

    #[inline(never)]
    fn mark_live_blocks(&mut self) -> Result<(), Failure> {
        for index in self.span.0..self.span.1 {
            if self.flows[index].read == InstId::NONE {
                continue;
            }
            self.work.push(Block(index as u16))?;
            while let Some(block) = self.work.pop() {
                for &earlier in self.graph.predecessors_inline(block) {
                    let passes_through =
                        earlier != Block::ENTRY && self.flows[earlier].write == InstId::NONE;
                    if passes_through && self.mark(earlier, LIVE_IN) {
                        self.work.push(earlier)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Finds the value on entry to each live block, in layout order, and resolves the reads.
    #[inline(never)]
    fn find_values(&mut self, index: usize, data: &mut VariableData) -> Result<(), Failure> {
        for position in self.span.0..self.span.1 {
            let Flow { read, write, flags, .. } = self.flows[position];
            if flags & LIVE_IN == 0 {
                continue;
            }
            let block = Block(position as u16);
            let (mut value, mut clean) = match self.graph.predecessors_inline(block) {
                [Block::ENTRY] => self.first_value(block, index, data)?,
                &[only] if only < block && flags & (LOOP_READS | LOOP_WRITES) == 0 => {
                    self.at_end(only)
                }
                _ => self.merge(block, data)?,
            };
            if read != InstId::NONE {
                let result = self.function[read].slots[0];
                if value == result {
                    self.function.remove(read);
                } else if value == AT_HOME {
                    let before = self.function[read].next();
                    self.function.remove(read);
                    self.access(before, G_LOAD, result, data)?;
                    value = result;
                } else {
                    self.function.replace(read, Inst::new(COPY, [result, value], 0));
                }
            }
            if write == InstId::NONE {
                clean |= flags & STORES_AT_START != 0;
                self.flows[position].value = value;
                self.flows[position].flags |= if clean { CLEAN } else { 0 };
            }
        }
        Ok(())
    }

    /// The value at a block's end, and whether the home holds it.
    #[inline]
    fn at_end(&self, block: Block) -> (Reg, bool) {
        let flow = &self.flows[block];
        (flow.value, flow.flags & CLEAN != 0)
    }

    /// The value in a block that control enters the region by.
    fn first_value(
        &mut self,
        block: Block,
        index: usize,
        data: &VariableData,
    ) -> Result<(Reg, bool), Failure> {
        let is_parameter = index < self.function.parameters.len();
        let is_fresh = match self.start {
            Start::WholeFunction => is_parameter || block == Block(1),
            Start::FirstRegion => !is_parameter && block == Block(1),
            Start::LaterRegion => false,
        };
        Ok(if is_fresh {
            (data.initial_value(self.function, index)?, false)
        } else {
            (AT_HOME, true)
        })
    }

    /// The value in a block with several ways in, or at the head of a loop.
    #[inline(never)]
    fn merge(&mut self, block: Block, data: &mut VariableData) -> Result<(Reg, bool), Failure> {
        let Flow { flags, read, .. } = self.flows[block];
        let predecessors = self.graph.predecessors(block);
        let heads = self.loops.around(block).filter(|found| found.header == block);
        let forward = span(
            predecessors,
            0..predecessors.iter().take_while(|&&earlier| earlier < block).count(),
        );
        let changes_in_loop =
            heads.is_some_and(|found| !found.single_entry || flags & LOOP_WRITES != 0);
        let mut clean = false;
        if let Some(&first) = forward.first().filter(|_| !changes_in_loop) {
            if flags & LOOP_READS != 0 && forward.len() == 1 {
                self.load_at_end(first, data)?;
            }
            let ends = forward.iter().map(|&earlier| self.at_end(earlier));
            let (first, mut same, mut some_at_home) = (self.at_end(first).0, true, false);
            clean = true;
            for (value, is_clean) in ends {
                same &= value == first;
                some_at_home |= value == AT_HOME;
                clean &= is_clean;
            }
            if same || (clean && some_at_home) {
                return Ok((if same { first } else { AT_HOME }, clean));
            }
        }
        let result = match read {
            InstId::NONE => self.function.new_register(data.kind)?,
            _ => self.function[read].slots[0],
        };
        let phi = Inst::new(PHI, [result], 0).with_list(0, 0);
        self.flows[block].phi = self.function.insert(self.function.first(block), phi)?;
        Ok((result, clean))
    }

    /// The value at a block's end, in a register.
    fn load_at_end(&mut self, block: Block, data: &mut VariableData) -> Result<Reg, Failure> {
        if self.flows[block].value == AT_HOME {
            let value = self.function.new_register(data.kind)?;
            self.access(self.function.first_terminator(block), G_LOAD, value, data)?;
            self.flows[block].value = value;
        }
        Ok(self.flows[block].value)
    }

    /// Fills the phis, deletes the write notes, and leaves `flows` untouched for the next variable.
    #[inline(never)]
    fn finish(&mut self, data: &mut VariableData) -> Result<(), Failure> {
        for position in self.span.0..self.span.1 {
            let Flow { phi, write, .. } = self.flows[position];
            if write != InstId::NONE {
                self.function.remove(write);
            }
            if phi != InstId::NONE {
                let (start, predecessors) =
                    (self.function.pool.len(), self.graph.predecessors(Block(position as u16)));
                for &earlier in predecessors {
                    let value = self.load_at_end(earlier, data)?;
                    self.function.push_entry(Entry::edge(value, earlier))?;
                }
                self.function[phi].set_list(start, predecessors.len());
            }
        }
        if let Some(touched) = self.flows.get_mut(self.span.0..self.span.1) {
            touched.fill(UNTOUCHED);
        }
        Ok(())
    }

    /// Inserts a load or store of a variable's home.
    fn access(
        &mut self,
        mut before: InstId,
        opcode: Opcode,
        mut value: Reg,
        data: &mut VariableData,
    ) -> Result<(), Failure> {
        let function = &mut *self.function;
        if linked::CONVENTIONS && opcode == G_LOAD && data.flags & VariableData::MULTIPLE_OF_8 != 0
        {
            let (loaded, mask) =
                (function.new_register(data.kind)?, function.new_register(data.kind)?);
            function.insert(before, Inst::new(G_CONSTANT, [mask], 0).with_wide(-8))?;
            before = function.insert(before, Inst::new(G_AND, [value, loaded, mask], 0))?;
            value = loaded;
        }
        let access = data.access(function, opcode, value)?;
        function.insert(before, access).map(drop)
    }
}
