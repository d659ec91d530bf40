//! Blocks, loops and branches.
//!
//! A branch carries its values saved for the depths that they will have.

use super::Translator;
use super::labels::Destination;
use super::nesting::{Frame, NOT_TAKEN};
use super::strips::Rhythm;
use crate::decode::entries::BlockType;
use crate::decode::opcode::Kind;
use crate::validate::trace::Row;
use crate::{FuncType, features};
use thimble_core::Label;
use thimble_core::arena::at;
use thimble_core::compiler::optimiser_is_linked;

impl<'t> Translator<'t, '_, '_> {
    fn signature(&self, block_type: BlockType) -> FuncType<'t> {
        self.module.block_signature(block_type)
    }

    /// How many operands a branch to a block carries.
    #[inline(never)]
    pub(super) fn arity(&self, frame: &Frame) -> usize {
        let FuncType { params, results } = self.signature(frame.block_type);
        if frame.kind == Kind::Loop { params.len() } else { results.len() }
    }

    pub(super) fn push_frame(&mut self, kind: Kind, block_type: BlockType, row: Row) {
        // The function's own parameters are not on the stack.
        let height = self.height.saturating_sub(self.signature(block_type).params.len()) as u16;
        self.nesting.push(Frame { kind, block_type, height, row, target: 0 });
    }

    pub(super) fn open(&mut self, kind: Kind) {
        let block_type = self.reader.block_type();
        if kind == Kind::Loop && optimiser_is_linked() {
            self.make_room_for_loop();
        }
        let may_skip_tests = kind == Kind::Loop && self.environment.conduct.only_tests_flag();
        let rhythm = if may_skip_tests { self.choose_rhythm() } else { Rhythm::EveryRound };
        let condition = (kind == Kind::If).then(|| (self.pop(), self.progress.next_row.take()));
        // A cut inside the block would save the stack on only one of the paths to its end.
        self.save();
        let row = self.progress.next_row.take();
        self.push_frame(kind, block_type, row);
        if let Some((condition, second_arm)) = condition {
            let slot = self.nesting.push_arm();
            let otherwise = self.label(slot, Destination::new(second_arm, self.height));
            self.builder.branch_unless(condition, otherwise);
        } else if kind == Kind::Loop {
            self.progress.loops += 1;
            self.progress.open_loops += 1;
            if let Rhythm::EveryStrip = rhythm {
                self.begin_strip();
            }
            let head = self.label_of(0);
            self.builder.bind_loop(head);
            if let Rhythm::EveryRound = rhythm {
                self.check_in();
            }
        }
        self.ask_for_cut_unless(!self.nesting.is_full());
    }

    pub(super) fn second_arm(&mut self) {
        self.finish_arm();
        // The block is opened anew, as what was open at the last cut must stay as it was.
        let frame = self.nesting.frame(0);
        let target = *at(self.nesting.words, frame.target.into());
        self.end_loan(frame.target.into());
        self.nesting.pop();
        let slot = self.nesting.push(Frame { kind: Kind::Else, ..frame });
        self.move_slot(target, slot);
        self.ask_for_cut_unless(!self.nesting.is_full());

        let otherwise = self.nesting.pop_arm();
        self.bind(otherwise);
        self.arrive(frame.height.into(), self.signature(frame.block_type).params);
    }

    /// The results are already at the depths where the block's end expects them.
    pub(super) fn finish_arm(&mut self) {
        if self.builder.is_reachable() {
            self.save();
            let end = self.label_of(0);
            self.builder.jump(end);
        }
    }

    pub(super) fn close(&mut self) {
        if features::EXCEPTIONS && self.body.summary.has_tries {
            self.add_handler();
        }
        let frame = self.nesting.frame(0);
        let target = frame.target.into();
        if frame.kind == Kind::Loop {
            self.progress.open_loops -= 1;
            if self.builder.is_thorough() {
                self.keep_room_for_copy();
            }
            self.seal(target);
            if core::mem::take(&mut self.progress.strip) != 0 {
                self.seal(frame.landing());
                self.lower(usize::from(frame.height) - 1);
            }
        } else if frame.kind == Kind::If || self.is_branched_to(target) {
            if self.builder.is_reachable() {
                self.save();
            }
            if frame.kind == Kind::If {
                let otherwise = self.nesting.pop_arm();
                self.bind(otherwise);
            }
            self.bind(target);
            self.arrive(frame.height.into(), self.signature(frame.block_type).results);
        }
        if self.nesting.depth == 1 && self.builder.is_reachable() {
            self.leave();
        }
        if self.nesting.depth == 1 && self.module.catches() {
            self.add_last_handler();
        }
        self.nesting.pop();
    }

    /// A loop of an earlier region stays open, so that what is live there is still asked.
    fn seal(&mut self, slot: usize) {
        if let Some(head) = self.end_loan(slot).filter(|_| !self.is_branched_to(slot)) {
            self.builder.seal(head);
        }
    }

    /// Passes over code that cannot run, up to the `else` or `end` of the innermost block.
    pub(super) fn skip_unreachable(&mut self) {
        let mut depth = 0_usize;
        loop {
            let operator = self.reader.operator();
            match operator.kind {
                Kind::Block | Kind::Loop | Kind::If | Kind::TryTable => {
                    depth += 1;
                    let Row(row) = &mut self.progress.next_row;
                    *row = row.wrapping_add(1 + u16::from(operator.kind == Kind::If));
                    self.progress.loops += u32::from(operator.kind == Kind::Loop);
                }
                Kind::Else | Kind::End if depth == 0 => break,
                Kind::End => depth -= 1,
                Kind::Illegal => break,
                _ => {}
            }
            if !self.reader.skip_at_pace(operator, self.environment.pace) {
                return self.builder.abandon();
            }
        }
        self.reader.position = self.reader.mark;
        self.lower(self.nesting.frame(0).height.into());
    }

    /// The label of the block at a depth.
    #[inline(never)]
    pub(super) fn label_of(&mut self, depth: usize) -> Label {
        let frame = self.nesting.frame(depth);
        let operands = usize::from(frame.height) + self.arity(&frame);
        self.label(frame.target.into(), Destination::new(frame.row, operands))
    }

    /// Goes to a block with the values on top of the stack, which it leaves as high as it was.
    pub(super) fn branch(&mut self, depth: usize) {
        if depth == self.nesting.depth - 1 {
            return self.leave();
        }
        let frame = self.nesting.frame(depth);
        let (to, arity) = (usize::from(frame.height), self.arity(&frame));
        let from = self.height - arity;
        if arity > 1 {
            // A cut must not save an operand over a value that has been moved.
            self.save();
        }
        // Saved values that keep their depths need not move.
        for offset in 0..if arity > 1 && from == to { 0 } else { arity } {
            if offset > 0 {
                self.make_room();
            }
            let value = self.peek(from + offset);
            self.place(to + offset, value);
        }
        let label = self.label_of(depth);
        self.builder.jump(label);
    }

    pub(super) fn branch_if(&mut self) {
        let (depth, condition) = (self.reader.index(), self.pop());
        let (frame, returns) = (self.nesting.frame(depth), depth == self.nesting.depth - 1);
        if self.progress.strip != 0 && depth == 0 && frame.kind == Kind::Loop {
            return self.go_round_in_strips();
        }
        let arity = self.arity(&frame);
        if arity != 0 || returns {
            self.save();
        }
        if !returns && (arity == 0 || usize::from(frame.height) + arity == self.height) {
            let label = self.label_of(depth);
            return self.builder.branch_if(condition, label);
        }
        let not_taken = self.label(NOT_TAKEN, Destination::UNKNOWN);
        self.builder.branch_unless(condition, not_taken);
        self.branch(depth);
        self.bind_and_clear(NOT_TAKEN);
    }
}
