//! The validator's two stacks: the types of operands, and the open blocks.

use super::trace::{PackedBlock, Row, Trace, WORDS_PER_BLOCK, event};
use crate::decode::Reader;
use crate::decode::entries::BlockType;
use crate::decode::opcode::Kind;
use crate::pace::Pace;
use crate::types::TypeCode;
use crate::{Cause, limits};
use thimble_core::arena::{Arena, List};

/// The type of an operand that unreachable code made up. It matches every type.
pub(super) const ANY: TypeCode = 0;

#[derive(Clone, Copy)]
pub(super) struct Frame {
    /// The operator that opened the block, or its second arm.
    pub kind: Kind,
    pub unreachable: bool,
    pub block_type: BlockType,
    /// The operands that belong to the blocks around it.
    pub height: u16,
    /// Where branches go, in the trace.
    pub row: Row,
}

impl Frame {
    fn pack(self) -> PackedBlock {
        let flags = self.row.0 << 3 | (self.kind as u16 % 4) << 1 | u16::from(self.unreachable);
        [flags, self.block_type.0, self.height]
    }

    fn unpack([flags, block_type, height]: PackedBlock) -> Self {
        let (kind, row) = (Kind::of_block(u32::from(flags >> 1)), Row(flags >> 3));
        Self { kind, unreachable: flags & 1 != 0, block_type: BlockType(block_type), height, row }
    }
}

/// Up to this many types are checked within the work of one operator.
const FEW_TYPES: usize = 4;
/// Past this much of the arena, the rest goes to operands until they have their limit.
const BYTES_FIRST_FOR_BLOCKS: usize = 16 << 10;

pub(super) struct Stacks<'a, 't, 'm> {
    pub reader: Reader<'m>,
    operands: List<'a, TypeCode>,
    /// Holds the blocks around the innermost one.
    pub trace: &'a mut Trace<'t>,
    pub innermost: Frame,
    pub most_operands: usize,
    pub deepest: usize,
    /// Bit `code % 32` is set for each type that an operand has had.
    pub types_seen: u32,
    pub pace: &'a Pace<'a>,
}

impl<'t> Trace<'t> {
    /// Leaves the operands their share of the arena, and takes no more than the body could need.
    pub fn for_body(body: &Reader<'_>, is_wanted: bool, arena: &mut Arena<'t>) -> Self {
        let free_bytes = arena.free_bytes();
        let operand_bytes = (free_bytes / 4).max(free_bytes.saturating_sub(BYTES_FIRST_FOR_BLOCKS));
        let room_bytes = free_bytes - operand_bytes.min(limits::OPERANDS).next_multiple_of(8);
        let block_words = (body.remaining() / 2).min(limits::NESTING) * WORDS_PER_BLOCK;
        let words = block_words + if is_wanted { 2 * body.remaining() } else { 0 };
        let room = arena.slice(words.min(room_bytes / 2), 0).unwrap_or_default();
        Self::new(room, body.position, is_wanted)
    }
}

impl<'a, 't, 'm> Stacks<'a, 't, 'm> {
    pub fn new(
        reader: Reader<'m>,
        function_type: BlockType,
        trace: &'a mut Trace<'t>,
        arena: &mut Arena<'a>,
        pace: &'a Pace<'a>,
    ) -> Self {
        let operands = reader.remaining().saturating_mul(limits::PARAMETERS);
        let operands = operands.min(arena.free_bytes()).min(limits::OPERANDS);
        Self {
            reader,
            operands: arena.list(operands).unwrap_or_default(),
            trace,
            pace,
            innermost: Frame {
                kind: Kind::Block,
                unreachable: false,
                block_type: function_type,
                height: 0,
                row: Row::RETURN,
            },
            most_operands: 0,
            deepest: 0,
            types_seen: 0,
        }
    }

    /// Adds an event of the present operator to the trace.
    #[inline(always)]
    pub fn note(&mut self, event: u16) {
        if self.trace.is_whole {
            self.trace.note(self.reader.mark, event);
        }
    }

    #[inline(always)]
    fn count_work(&self, codes: &[TypeCode]) {
        if codes.len() > FEW_TYPES {
            self.pace.spend(codes.len() / FEW_TYPES);
        }
    }

    #[inline(always)]
    pub fn push_inline(&mut self, code: TypeCode) {
        self.types_seen |= 1 << (code % 32);
        match self.operands.push(code) {
            Ok(index) if index < self.most_operands => {}
            Ok(index) => self.most_operands = index + 1,
            Err(_) => self.operands_full(),
        }
    }

    #[cold]
    fn operands_full(&mut self) {
        let at_limit = self.operands.len() == limits::OPERANDS;
        self.reader.refuse(if at_limit { Cause::TooManyOperands } else { Cause::ArenaForOperands });
    }

    #[inline(never)]
    pub fn push_all(&mut self, codes: &[TypeCode]) {
        self.count_work(codes);
        for &code in codes {
            self.push_inline(code);
        }
    }

    #[inline(always)]
    pub fn pop_inline(&mut self, wanted: TypeCode) {
        let length = self.operands.len();
        if length > self.innermost.height.into() && self.operands.last() == Some(&wanted) {
            self.operands.pop();
        } else {
            self.pop(wanted);
        }
    }

    /// Gives the operand's type, or `wanted` if it has any.
    #[inline(never)]
    pub fn pop(&mut self, wanted: TypeCode) -> TypeCode {
        if self.operands.len() <= self.innermost.height.into() {
            self.reader.require(self.innermost.unreachable, Cause::TypeMismatch);
            return wanted;
        }
        match self.operands.pop() {
            Some(ANY) | None => wanted,
            Some(found) => {
                self.reader.require(found == wanted || wanted == ANY, Cause::TypeMismatch);
                found
            }
        }
    }

    #[inline(never)]
    pub fn pop_all(&mut self, wanted: &[TypeCode]) {
        self.count_work(wanted);
        for &code in wanted.iter().rev() {
            self.pop(code);
        }
    }

    /// Checks the top operands and leaves them as they are.
    pub fn peek_all(&mut self, wanted: &[TypeCode]) {
        self.count_work(wanted);
        let own = self.operands.get(self.innermost.height.into()..).unwrap_or_default();
        let mut pairs = own.iter().rev().zip(wanted.iter().rev());
        let agree = pairs.all(|(&found, &wanted)| found == wanted || found == ANY);
        let enough = own.len() >= wanted.len() || self.innermost.unreachable;
        self.reader.require(agree && enough, Cause::TypeMismatch);
    }

    pub fn open(&mut self, kind: Kind, block_type: BlockType, row: Row) {
        let at_limit = self.trace.depth == limits::NESTING;
        if at_limit || !self.trace.push_block(self.innermost.pack()) {
            let cause = if at_limit { Cause::NestingTooDeep } else { Cause::ArenaForNesting };
            // A body has no room to close more blocks than half its length.
            let is_cut_short = self.reader.remaining() < self.trace.depth && !at_limit;
            self.reader.refuse(if is_cut_short { Cause::UnexpectedEnd } else { cause });
        }
        self.deepest = self.deepest.max(self.trace.depth);
        let height = self.operands.len() as u16;
        self.innermost = Frame { kind, unreachable: false, block_type, height, row };
    }

    /// Checks that the innermost block holds its results and nothing else, and removes them.
    pub fn finish_arm(&mut self, results: &[TypeCode]) {
        self.pop_all(results);
        let is_empty = self.operands.len() == self.innermost.height.into();
        self.reader.require(is_empty, Cause::TypeMismatch);
        self.innermost.unreachable = false;
    }

    /// Leaves the innermost block. False if that was the function's own.
    pub fn close(&mut self) -> bool {
        let Some(level) = self.trace.depth.checked_sub(1) else { return false };
        (self.innermost, self.trace.depth) = (Frame::unpack(self.trace.block(level)), level);
        true
    }

    pub fn mark_unreachable(&mut self) {
        self.operands.truncate(self.innermost.height.into());
        self.innermost.unreachable = true;
        self.note(event::STOP);
    }

    /// Reads the label of a branch, and gives its block.
    pub fn label(&mut self) -> Frame {
        let (depth, mut frame) = (self.reader.index(), self.innermost);
        match self.trace.depth.checked_sub(depth) {
            Some(level) if depth != 0 => frame = Frame::unpack(self.trace.block(level)),
            Some(_) => {}
            None => self.reader.refuse(Cause::UnknownLabel),
        }
        self.note(event::BRANCH | frame.row.0);
        frame
    }
}
