//! What is known ahead in a function that may need several regions: which resident locals are live
//! where, and how large each loop is.
//!
//! Liveness is solved backwards over the validator's [trace](crate::validate::trace). What is kept is
//! one row of bits for each label and checkpoint, from which [`Flow::look_ahead`] reaches any point.
//!
//! Memory: an eighth of the arena, or up to a quarter if the first 32 locals need that. What does
//! not fit counts as live: first the later locals, which compilers use least, and then all.

use super::Body;
use crate::decode::Reader;
use crate::decode::opcode::Kind;
use crate::pace::Pace;
use crate::validate::trace::{Row, STRETCH_BYTES, Trace, event};
use thimble_core::arena::{List, at, at_mut, span_mut};
use thimble_core::compiler::optimiser_is_linked;

/// Each sweep settles one more level of loops inside loops.
const MOST_SWEEPS: usize = 10;
/// A body with fewer bytes than the arena has, divided by this, is very rarely cut.
const ARENA_BYTES_PER_UNCUT_BYTE: usize = 96;
const EVENTS_PER_UNIT: usize = 16;

#[derive(Default)]
pub(crate) struct Flow<'a> {
    /// The loops' weights, and then the rows.
    pub table: &'a mut [u32],
    loops: usize,
    /// The words in a row. Zero if nothing is known.
    words: usize,
    start: usize,
}

impl Flow<'_> {
    /// The room to set aside for the table.
    pub fn most_bytes(body_bytes: usize, free_bytes: usize) -> usize {
        if body_bytes > free_bytes / ARENA_BYTES_PER_UNCUT_BYTE { free_bytes / 4 } else { 0 }
    }

    /// Adds the rows to `table`, which holds the loops' weights.
    #[inline(never)]
    pub fn solve(
        &mut self,
        body: &Body<'_, '_>,
        trace: &Trace<'_>,
        table: &mut List<'_, u32>,
        pace: &Pace<'_>,
    ) {
        (self.loops, self.start) = (table.len(), body.reader.position);
        let rows = usize::from(Row::first_label(body.reader.remaining()).0) + body.summary.labels;
        let Some(events) = trace.events().filter(|_| rows < event::INDEX_LIMIT.into()) else {
            return;
        };
        // The table's room is a quarter of the arena, and each level will hold its row's number.
        let others = (body.nesting_bytes() + body.operand_bytes()) / 16 + body.summary.deepest;
        let room = (table.capacity() - self.loops).saturating_sub(others);
        let words = (room / 2 / rows).max((rows <= room).into());
        let words = words.min(body.locals.residents.len().div_ceil(32));
        for _ in 0..rows * words {
            _ = table.push(0);
        }
        let bits = span_mut(table, self.loops..self.loops + rows * words);
        let mut is_settled =
            |word| pace.spend(events.len() / EVENTS_PER_UNIT) && !sweep(events, bits, words, word);
        if (0..words).all(|word| (0..MOST_SWEEPS).any(|_| is_settled(word))) {
            self.words = words;
        } else {
            table.truncate(self.loops);
        }
    }

    pub(super) fn has_rows(&self) -> bool {
        optimiser_is_linked() && self.words != 0
    }

    pub(super) fn loop_weight(&self, number: usize) -> Option<usize> {
        self.table.get(number).filter(|_| number < self.loops).map(|&weight| weight as usize)
    }

    pub(super) fn is_live(&self, local: usize, row: Row) -> bool {
        let word = self.table.get(self.place(row, local / 32));
        !optimiser_is_linked()
            || local / 32 >= self.words
            || word.is_none_or(|word| word >> (local % 32) & 1 != 0)
    }

    fn place(&self, row: Row, word: usize) -> usize {
        self.loops + usize::from(row.0) * self.words + word
    }

    /// The checkpoint of the first operator that starts in the same stretch as `position`.
    fn checkpoint(&self, position: usize) -> Row {
        Row::checkpoint(position - self.start)
    }

    /// Adds to `Row::AHEAD` what is live at a row, or everything, unless it was overwritten first.
    fn reach(&mut self, row: Option<Row>) {
        for word in 0..self.words {
            let live = row.map_or(u32::MAX, |row| *at(self.table, self.place(row, word)));
            let unwritten = !at(self.table, self.place(Row::WRITTEN, word));
            *at_mut(self.table, self.place(Row::AHEAD, word)) |= live & unwritten;
        }
    }

    /// Sets [`Row::AHEAD`] to what is live before the next operator of `body`.
    ///
    /// `outer` gives the row of the open block at a depth, and whether it is a loop.
    #[inline(never)]
    pub(super) fn look_ahead(
        &mut self,
        mut body: Reader<'_>,
        mut next_row: Row,
        outer: &dyn Fn(usize) -> (Row, bool),
    ) {
        if self.words == 0 {
            return;
        }
        let both = self.place(Row::AHEAD, 0)..self.place(Row::WRITTEN, self.words);
        span_mut(self.table, both).fill(0);
        let mut opened = heapless::Vec::<Row, 16>::new();
        let mut loops_left = 0;
        let checkpoint = self.checkpoint(body.position);
        let last = loop {
            if self.checkpoint(body.position) != checkpoint {
                break Some(self.checkpoint(body.position));
            }
            let target = |depth: usize| match opened.iter().nth_back(depth) {
                Some(&row) => (row, false),
                None => outer(depth - opened.len() + loops_left),
            };
            let operator = body.operator();
            match operator.kind {
                Kind::LocalGet | Kind::LocalSet | Kind::LocalTee => {
                    let local = body.index();
                    let row =
                        if operator.kind == Kind::LocalGet { Row::AHEAD } else { Row::WRITTEN };
                    if local / 32 < self.words && !self.is_live(local, Row::WRITTEN) {
                        *at_mut(self.table, self.place(row, local / 32)) |= 1 << (local % 32);
                    }
                }
                Kind::Loop => break Some(next_row),
                Kind::Block | Kind::If => {
                    body.block_type();
                    if operator.kind == Kind::If {
                        self.reach(Some(next_row.take()));
                    }
                    if opened.push(next_row.take()).is_err() {
                        break None;
                    }
                }
                Kind::Else | Kind::End => match target(0) {
                    (row, false) => break Some(row),
                    _ => loops_left += 1,
                },
                kind @ (Kind::Branch | Kind::BranchIf | Kind::BranchTable) => {
                    let count = if kind == Kind::BranchTable { body.index() + 1 } else { 1 };
                    // A long table must not be read again for each cut before it.
                    if count > STRETCH_BYTES {
                        break None;
                    }
                    for _ in 0..count {
                        self.reach(Some(target(body.index()).0));
                    }
                    if kind != Kind::BranchIf {
                        return;
                    }
                }
                Kind::Return | Kind::Unreachable | Kind::Illegal => return,
                _ => body.skip_immediates(operator),
            }
        };
        self.reach(last);
    }
}

/// Runs over the events for the 32 locals of one word. True if a loop's head changed, so that
/// another sweep is needed.
#[inline(never)]
fn sweep(events: &[u16], rows: &mut [u32], words: usize, word: usize) -> bool {
    let (reads, writes) = (event::READ / 32 + word as u16, event::WRITE / 32 + word as u16);
    let (mut live, mut changed) = (0_u32, false);
    for &event in events {
        if event / 32 == reads {
            live |= 1 << (event % 32);
        } else if event / 32 == writes {
            live &= !(1 << bit_position(event.into()));
        } else if event >= event::BRANCH {
            let index = event % event::INDEX_LIMIT;
            let row = at_mut(rows, usize::from(index) * words + word);
            match event - index {
                event::BRANCH => live |= *row,
                event::STOP => live = 0,
                tag => changed |= core::mem::replace(row, live) != live && tag == event::LOOP_HEAD,
            }
        }
    }
    changed
}

/// LLVM turns `!(1 << (index % 32))` into a rotation by `index`, and on Hexagon gets that wrong from
/// 32 up. Hiding the remainder keeps it.
#[inline(always)]
fn bit_position(index: usize) -> usize {
    if cfg!(target_arch = "hexagon") { core::hint::black_box(index % 32) } else { index % 32 }
}
