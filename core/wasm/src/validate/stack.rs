//! The validator's two stacks: the types of operands, and the open blocks.

use crate::decode::Reader;
use crate::decode::entries::BlockType;
use crate::decode::opcode::Kind;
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
}

pub(super) struct Stacks<'a, 'm> {
    pub reader: Reader<'m>,
    operands: List<'a, TypeCode>,
    /// The blocks around the innermost one.
    outer: List<'a, Frame>,
    pub innermost: Frame,
    pub most_operands: usize,
    pub deepest: usize,
    /// Bit `code % 32` is set for each type that an operand has had.
    pub types_seen: u32,
}

impl<'a, 'm> Stacks<'a, 'm> {
    /// Takes no more of the arena than the reader's body could need.
    pub fn new(reader: Reader<'m>, function_type: BlockType, arena: &mut Arena<'a>) -> Self {
        let frames = arena.free_bytes() / 4 * 3 / size_of::<Frame>();
        let frames = frames.min(reader.remaining() / 2).min(limits::NESTING);
        let outer = arena.list(frames).unwrap_or_default();
        let operands = reader.remaining().saturating_mul(limits::PARAMETERS);
        let operands = operands.min(arena.free_bytes()).min(limits::OPERANDS);
        Self {
            reader,
            operands: arena.list(operands).unwrap_or_default(),
            outer,
            innermost: Frame {
                kind: Kind::Block,
                unreachable: false,
                block_type: function_type,
                height: 0,
            },
            most_operands: 0,
            deepest: 0,
            types_seen: 0,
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
        for &code in wanted.iter().rev() {
            self.pop(code);
        }
    }

    /// Checks the top operands and leaves them as they are.
    pub fn peek_all(&mut self, wanted: &[TypeCode]) {
        let own = self.operands.get(self.innermost.height.into()..).unwrap_or_default();
        let mut pairs = own.iter().rev().zip(wanted.iter().rev());
        let agree = pairs.all(|(&found, &wanted)| found == wanted || found == ANY);
        let enough = own.len() >= wanted.len() || self.innermost.unreachable;
        self.reader.require(agree && enough, Cause::TypeMismatch);
    }

    pub fn open(&mut self, kind: Kind, block_type: BlockType) {
        if self.outer.push(self.innermost).is_err() {
            let at_limit = self.outer.len() == limits::NESTING;
            let cause = if at_limit { Cause::NestingTooDeep } else { Cause::ArenaForNesting };
            // A body has no room to close more blocks than half its length.
            let is_cut_short = self.reader.remaining() < self.outer.len() && !at_limit;
            self.reader.refuse(if is_cut_short { Cause::UnexpectedEnd } else { cause });
        }
        self.deepest = self.deepest.max(self.outer.len());
        let height = self.operands.len() as u16;
        self.innermost = Frame { kind, unreachable: false, block_type, height };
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
        self.outer.pop().map(|frame| self.innermost = frame).is_some()
    }

    pub fn mark_unreachable(&mut self) {
        self.operands.truncate(self.innermost.height.into());
        self.innermost.unreachable = true;
    }

    /// Reads a label and gives its block.
    pub fn label(&mut self) -> Frame {
        let depth = self.reader.index();
        self.reader.require(depth <= self.outer.len(), Cause::UnknownLabel);
        let frame = self.outer.get(self.outer.len().wrapping_sub(depth));
        frame.copied().unwrap_or(self.innermost)
    }
}
