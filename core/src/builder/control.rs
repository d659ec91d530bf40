//! Labels, branches and traps.

use super::{Builder, Value};
use crate::arena::{Arena, Exhausted, List, at};
use crate::emit::Symbol;
use crate::error::{Failure, Misuse, Resource};
use crate::ir::generic::{G_BR, G_BRCOND, G_BRJT};
use crate::ir::{Block, Entry, Inst, InstId, IntCondition, Kind, Place, Reg};

/// A place in the function to branch to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(align(4))]
#[repr(C)]
pub struct Label {
    pub(super) index: u16,
    pub(super) generation: u16,
}

impl Label {
    /// Fills a table's unused rows. Using it is a fault.
    #[doc(hidden)]
    pub const NONE: Self = Self { index: u16::MAX, generation: 0 };

    /// Its row: below the number of labels in the request plus four. Rows are reused.
    #[doc(hidden)]
    pub const fn index(self) -> usize {
        self.index as usize
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Free,
    Unbound,
    /// Bound in this region, and still open to backward branches.
    Loop,
    /// The same, bound in an earlier region.
    OuterLoop,
    /// An outer loop that was sealed in this region.
    SealedOuterLoop,
    /// Closed, but its symbol is needed until this region is emitted.
    Entered,
    /// Leads to the epilogue for tail calls of the callee that stands in place of its generation.
    #[cfg(feature = "full-calls")]
    TailExit,
}

impl State {
    #[inline(always)]
    pub fn is_tail_exit(self) -> bool {
        #[cfg(feature = "full-calls")]
        return self == Self::TailExit;
        #[cfg(not(feature = "full-calls"))]
        false
    }
}

#[derive(Clone, Copy)]
pub(super) struct LabelData {
    /// Where this region's branches to it go, or `NONE`. In a free row, the next free row.
    pub block: Block,
    pub generation: u16,
    pub state: State,
}

/// Rows are reused once closed, so their number follows the nesting and not the length.
pub(super) struct LabelTable<'a> {
    pub rows: List<'a, LabelData>,
    /// Each row's place in the code, for branches between regions.
    pub symbols: List<'a, Symbol>,
    first_free: Block,
}

impl Default for LabelTable<'_> {
    fn default() -> Self {
        Self { rows: List::default(), symbols: List::default(), first_free: Block::NONE }
    }
}

impl<'a> LabelTable<'a> {
    pub fn take_tables(&mut self, capacity: usize, arena: &mut Arena<'a>) -> Result<(), Exhausted> {
        let capacity = capacity.min(u16::MAX.into());
        (self.rows, self.symbols) = (arena.list(capacity)?, arena.list(capacity)?);
        Ok(())
    }

    fn open(&mut self, first_generation: u16) -> Result<Label, Exhausted> {
        let mut fresh =
            LabelData { block: Block::NONE, generation: first_generation, state: State::Unbound };
        let mut index = self.first_free.index();
        if let Some(row) = self.rows.get_mut(index) {
            fresh.generation = row.generation.wrapping_add(1);
            self.first_free = core::mem::replace(row, fresh).block;
            self.symbols[index] = Symbol::NEW;
        } else {
            index = self.rows.push(fresh)?;
            self.symbols.push(Symbol::NEW)?;
        }
        Ok(Label { index: index as u16, generation: fresh.generation })
    }

    pub fn handle(&self, index: usize) -> Label {
        Label { index: index as u16, generation: self.rows[index].generation }
    }

    pub fn free(&mut self, index: usize) {
        self.rows[index].block = core::mem::replace(&mut self.first_free, Block(index as u16));
        self.rows[index].state = State::Free;
    }

    pub fn keep_first(&mut self, count: usize) {
        self.rows.truncate(count);
        self.symbols.truncate(count);
        self.first_free = Block::NONE;
    }
}

/// Up to this many cases are compared one by one, which is shorter than a table.
const FEW_CASES: usize = 3;

impl Builder<'_> {
    /// Makes a label, to be placed by [`Self::bind`] or [`Self::bind_loop`].
    pub fn label(&mut self) -> Label {
        let opened = self.labels.open(self.function_tag.wrapping_mul(0x9e37));
        self.keep(opened.or(Err(Failure::full(Resource::Labels)))).unwrap_or(Label::NONE)
    }

    /// Places a label here, after all the branches to it. Control falls into it.
    pub fn bind(&mut self, label: Label) {
        if let Some(index) = self.join(label) {
            if self.labels.symbols[index] == Symbol::NEW {
                self.labels.free(index);
            } else {
                self.labels.rows[index].state = State::Entered;
            }
        }
    }

    /// Places a label here that later code may branch back to as well. Control falls into it.
    ///
    /// If a cut comes before [`Self::seal`], values made before the label cannot be used after it.
    pub fn bind_loop(&mut self, label: Label) {
        let Some(index) = self.join(label) else { return };
        // Branches from earlier regions enter above the header, so they keep a row of their own.
        if self.labels.symbols[index] != Symbol::NEW {
            let entered = self.label().index;
            if self.has_failed() {
                return;
            }
            self.labels.rows[usize::from(entered)].state = State::Entered;
            self.labels.symbols[usize::from(entered)] =
                core::mem::replace(&mut self.labels.symbols[index], Symbol::NEW);
            for block in
                self.function.blocks.iter_mut().filter(|block| block.label == Some(label.index))
            {
                block.label = Some(entered);
            }
        }
        self.check_dominance |= !self.is_reachable();
        let header = self.new_block();
        self.jump_to(header);
        self.place(header);
        self.labels.rows[index].block = header;
        self.labels.rows[index].state = State::Loop;
    }

    /// Says that no more branches go to a loop's label. Loops still open at the function's end are
    /// sealed then, but one that is open at a cut passes its variables through the frame.
    pub fn seal(&mut self, label: Label) {
        let Some(index) = self.label_index(label) else { return };
        let row = &mut self.labels.rows[index];
        match row.state {
            State::Unbound => self.fail(Misuse::NotALoop.into()),
            State::OuterLoop if row.block != Block::NONE => row.state = State::SealedOuterLoop,
            _ => self.labels.free(index),
        }
    }

    /// Goes to a label.
    pub fn jump(&mut self, label: Label) {
        let block = self.destination(label);
        self.jump_to(block);
    }

    /// Goes to a label if the `I32` condition holds.
    pub fn branch_if(&mut self, condition: Value, label: Label) {
        let condition = self.expect(condition, Kind::I32);
        #[cfg(feature = "specialise")]
        match self.decided(condition) {
            Some(true) => return self.jump(label),
            Some(false) => return self.label_index(label).map_or((), drop),
            None => self.note_failed(condition),
        }
        let block = self.destination(label);
        if self.is_reachable() {
            self.append(Inst::new(G_BRCOND, [condition], block.0.into()));
            let (chain_start, next) = (self.chain_start, self.new_block());
            self.jump_to(next);
            #[cfg(feature = "specialise")]
            let facts = core::mem::take(&mut self.facts);
            self.place(next);
            self.chain_start = chain_start;
            #[cfg(feature = "specialise")]
            {
                self.facts = facts;
            }
        }
    }

    /// If the `I32` condition holds, runs what `exit` builds, which must leave by [`Self::jump`],
    /// [`Self::ret`] or [`Self::trap`]. It can use the values at hand, and is kept out of the way.
    ///
    /// Unlike a label that is bound at the function's end, it takes no memory once it is built, so a
    /// function can have any number. `exit` is not called if the condition is known not to hold.
    pub fn side_exit(&mut self, condition: Value, exit: impl FnOnce(&mut Self)) {
        self.expect(condition, Kind::I32);
        #[cfg(feature = "specialise")]
        let way = match self.decided(condition.register) {
            Some(false) => return,
            _ => self.leave_way(),
        };
        let onward = self.label();
        self.branch_unless(condition, onward);
        self.mark_cold();
        exit(self);
        self.require(!self.is_reachable(), Misuse::OpenExit);
        self.bind(onward);
        #[cfg(feature = "specialise")]
        self.rejoin_way(way, condition.register);
    }

    /// Goes to a label if the `I32` condition does not hold.
    pub fn branch_unless(&mut self, condition: Value, label: Label) {
        let zero = self.i32(0);
        let fails = self.compare(IntCondition::Equal, condition, zero);
        self.branch_if(fails, label);
    }

    /// Goes to the label at an unsigned `I32` index, or to `default` if that is past the end.
    ///
    /// [`Self::switch_capacity`] cases fit an empty region. With the `specialise` feature, a switch
    /// with more that does not fit is also a [cut](Self::cut), so its cases should use no earlier
    /// `Value`.
    pub fn switch(&mut self, index: Value, cases: &[Label], default: Label) {
        #[cfg(feature = "specialise")]
        if let Some(known) = self.constant_value(index).filter(|_| self.specialises) {
            self.expect(index, Kind::I32);
            return self.jump(*cases.get(known as u32 as usize).unwrap_or(&default));
        } else if self.splits_switch(cases.len()) {
            return self.switch_across_cut(index, cases, default);
        }
        self.switch_with(index, cases.len(), &mut |case| *at(cases, case), default);
    }

    /// As [`Self::switch`]. It asks for each case once, in order.
    #[doc(hidden)]
    pub fn switch_with(
        &mut self,
        index: Value,
        count: usize,
        case: &mut dyn FnMut(usize) -> Label,
        default: Label,
    ) {
        self.expect(index, Kind::I32);
        if count <= FEW_CASES {
            for number in 0..count {
                let (label, expected) = (case(number), self.i32(number as i32));
                if label != default {
                    let matches = self.compare(IntCondition::Equal, index, expected);
                    self.branch_if(matches, label);
                }
            }
            return self.jump(default);
        }
        let limit = self.i32(count as i32);
        let beyond = self.compare(IntCondition::UnsignedGreaterOrEqual, index, limit);
        self.branch_if(beyond, default);
        let start = self.function.pool.len();
        for number in 0..count {
            let block = self.destination(case(number));
            if self.is_reachable() {
                let pushed = self.function.push_entry(Entry::edge(Reg::NONE, block));
                self.keep(pushed);
            }
        }
        self.weight += 5 + count;
        self.append(Inst::new(G_BRJT, [index.register], 0).with_list(start, count));
        self.end = InstId::NONE;
    }

    /// Stops with the target's breakpoint or illegal-instruction exception. The four bytes after
    /// that instruction hold the code.
    pub fn trap(&mut self, code: u32) {
        self.mark_cold();
        self.append(Inst::new(G_BR, [], 0).with_place(Place::Trap(code)));
        self.end = InstId::NONE;
    }

    /// Does as [`Self::trap`] if the `I32` condition holds.
    pub fn trap_if(&mut self, condition: Value, code: u32) {
        let condition = self.expect(condition, Kind::I32);
        #[cfg(feature = "specialise")]
        match self.decided(condition) {
            Some(false) => return,
            _ => self.note_failed(condition),
        }
        self.append(Inst::new(G_BRCOND, [condition], 0).with_place(Place::Trap(code)));
    }

    /// Says that the code from the last label or branch to the next rarely runs.
    pub fn mark_cold(&mut self) {
        if let Some(block) = self.order.last().filter(|_| self.is_reachable()) {
            self.function.blocks[block.index()].cold = true;
        }
    }

    pub(super) fn label_index(&mut self, label: Label) -> Option<usize> {
        let index = usize::from(label.index);
        let open = self.labels.rows.get(index).is_some_and(|row| {
            row.generation == label.generation
                && matches!(row.state, State::Unbound | State::Loop | State::OuterLoop)
        });
        self.require(open, Misuse::StaleLabel);
        self.failure.is_none().then_some(index)
    }

    /// The block that a branch from here goes to.
    fn destination(&mut self, label: Label) -> Block {
        let Some(index) = self.label_index(label) else { return Block::NONE };
        if self.labels.rows[index].block == Block::NONE && self.is_reachable() {
            self.labels.rows[index].block = self.new_block();
        }
        self.labels.rows[index].block
    }

    /// Merges this region's branches to an unbound label, and earlier regions', into the flow.
    fn join(&mut self, label: Label) -> Option<usize> {
        let index = self.label_index(label)?;
        self.require(self.labels.rows[index].state == State::Unbound, Misuse::BoundTwice);
        if self.labels.symbols[index] != Symbol::NEW {
            self.jump(label);
            let entry = self.new_block();
            self.place(entry);
            if self.has_failed() {
                return None;
            }
            self.function.blocks[entry.index()].label = Some(label.index);
        }
        let merge = core::mem::replace(&mut self.labels.rows[index].block, Block::NONE);
        if merge != Block::NONE {
            self.jump_to(merge);
            self.place(merge);
        }
        self.failure.is_none().then_some(index)
    }

    pub(super) fn new_block(&mut self) -> Block {
        self.weight += 2;
        let added = self.function.add_block();
        self.keep(added).unwrap_or(Block::NONE)
    }

    #[inline(never)]
    pub(super) fn jump_to(&mut self, block: Block) {
        self.append(Inst::new(G_BR, [], block.0.into()));
        self.end = InstId::NONE;
    }

    /// Makes a block the next in order, and the one being filled.
    pub(super) fn place(&mut self, block: Block) {
        if self.failure.is_none()
            && let Ok(position) = self.order.push(block)
        {
            self.chain_start = position as u16;
            #[cfg(feature = "specialise")]
            self.facts.clear();
            self.end = self.function.end(block);
        }
    }
}
