//! Variables, and the notes from which [`super::ssa`] or [`super::homes`] later finds their values.
//!
//! Along a chain of blocks that each have one way in, a variable's value is known. Elsewhere a
//! read leaves a placeholder. Placeholders and each block's last write are instructions, chained
//! by variable, so they use the rows that later passes need anyway.

use super::{Builder, Label, Type, Value};
use crate::arena::Arena;
use crate::error::{Failure, Misuse, Resource};
use crate::ir::generic::{COPY, G_CONSTANT, G_LOAD, G_PARAMETER, READ_VARIABLE, WRITE_VARIABLE};
use crate::ir::{Block, Frame, Function, Inst, InstId, Kind, Opcode, Reg, linked};

/// Holds a value that can change. It lasts for the whole function, across cuts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variable(u32);

impl Variable {
    /// Variables are numbered as they are declared, after the parameters.
    #[doc(hidden)]
    pub const fn from_index(index: u32) -> Self {
        Self(index)
    }

    /// Variables are numbered from 0 as they are declared, after the parameters.
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy)]
pub(crate) struct VariableData {
    /// Its offset among the locals, once it has had to be in the frame; or else a register.
    pub home: u32,
    /// Its value as of its latest note.
    pub current: Reg,
    /// The latest note in this region.
    pub notes: InstId,
    /// The position of that note's block; the entry if there is no note.
    pub block: Block,
    pub kind: Kind,
    pub flags: u8,
}

impl VariableData {
    pub const NO_HOME: u32 = u32::MAX;
    /// Some region reads its home.
    pub const LOADED: u8 = 1;
    /// Wherever the first region is left, its home is filled or will not be read.
    pub const FILLED_EARLY: u8 = 2;
    pub const MULTIPLE_OF_8: u8 = 4;
    pub const IN_REGISTER: u8 = 8;

    #[inline(always)]
    pub fn register_home(&self) -> Option<Reg> {
        (linked::CONVENTIONS && self.flags & Self::IN_REGISTER != 0)
            .then_some(Reg(self.home as u16))
    }

    #[inline(always)]
    pub const fn new(kind: Kind) -> Self {
        let (home, notes) = (Self::NO_HOME, InstId::NONE);
        Self { home, current: Reg::NONE, notes, block: Block::ENTRY, kind, flags: 0 }
    }

    pub fn forget_notes(&mut self) {
        (self.notes, self.block) = (InstId::NONE, Block::ENTRY);
    }

    /// A load or store of its home.
    #[inline(never)]
    pub fn access(
        &mut self,
        function: &mut Function,
        opcode: Opcode,
        value: Reg,
    ) -> Result<Inst, Failure> {
        let (bytes, alignment) = (self.kind.bytes(), Frame::alignment_of(self.kind));
        if self.home == Self::NO_HOME {
            let home = function.frame.reserve(bytes, bytes);
            self.home = home.ok_or(Failure::full(Resource::Frame))?;
        }
        if opcode == G_LOAD {
            self.flags |= Self::LOADED;
        }
        if let Some(home) = self.register_home() {
            return Ok(Inst::new(
                COPY,
                if opcode == G_LOAD { [value, home] } else { [home, value] },
                0,
            ));
        }
        Ok(Inst::access(opcode, value, Frame::LOCALS, self.home as i32, alignment))
    }

    /// Defines its parameter, or else zero, at the start of the entry block.
    #[inline(never)]
    pub fn initial_value(&self, function: &mut Function, index: usize) -> Result<Reg, Failure> {
        let value = function.new_register(self.kind)?;
        let definition = match index < function.parameters.len() {
            true => Inst::new(G_PARAMETER, [value], index as i32),
            false => Inst::new(G_CONSTANT, [value], 0).with_wide(0),
        };
        function.insert(function.first(Block::ENTRY), definition)?;
        Ok(value)
    }
}

/// A block that jumps to another region.
#[derive(Clone, Copy)]
pub(crate) struct Exit {
    pub block: Block,
    /// `None` for a loop that has been sealed, where everything counts as live.
    pub label: Option<Label>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Start {
    WholeFunction,
    FirstRegion,
    LaterRegion,
}

/// How a region meets the others.
pub(crate) struct Region<'r> {
    pub start: Start,
    pub exits: &'r [Exit],
    pub is_live: &'r mut dyn FnMut(Variable, Option<Label>) -> bool,
}

impl Region<'_> {
    /// Whether the variable with this index may be read after an exit.
    #[inline]
    pub fn is_live_at(&mut self, exit: &Exit, index: usize) -> bool {
        exit.label.is_none() || (self.is_live)(Variable(index as u32), exit.label)
    }
}

/// Replaces a region's notes.
pub(crate) type Resolver =
    fn(&mut Function, &mut [VariableData], &mut Region, &mut Arena) -> Result<(), Failure>;

/// A note's slots after its register.
pub(super) const NOTE_BLOCK: usize = 1;
pub(super) const NOTE_EARLIER: usize = 2;

impl Builder<'_> {
    /// Declares a variable, which starts as zero.
    pub fn variable(&mut self, of: Type) -> Variable {
        self.require(of.narrowness().is_none(), Misuse::NarrowType);
        let pushed = self.variables.push(VariableData::new(self.kind(of)));
        let index = self.keep(pushed.or(Err(Failure::full(Resource::Variables))));
        Variable(index.map_or(u32::MAX, |index| index as u32))
    }

    /// Says that an `I32` variable is always a multiple of 8, which a cut would otherwise hide. Its
    /// low bits are cleared wherever it crosses one.
    #[doc(hidden)]
    pub fn promise_multiple_of_8(&mut self, variable: Variable) {
        match self.variables.get_mut(variable.index()) {
            Some(data) if data.kind == Kind::I32 => data.flags |= VariableData::MULTIPLE_OF_8,
            _ => self.fail(Misuse::WrongType.into()),
        }
    }

    /// The variable that starts with a parameter's value. Parameters count from 0.
    pub fn parameter_variable(&mut self, index: usize) -> Variable {
        self.require(index < self.function.parameters.len(), Misuse::UnknownVariable);
        Variable(index as u32)
    }

    /// The value of a parameter's variable: the parameter itself, unless it has been set.
    pub fn parameter(&mut self, index: usize) -> Value {
        let variable = self.parameter_variable(index);
        self.get(variable)
    }

    /// A variable's value at this point.
    #[inline]
    pub fn get(&mut self, variable: Variable) -> Value {
        match self.variables.get(variable.index()) {
            Some(data) if data.block.0 >= self.chain_start => self.value(data.current),
            _ => self.get_unknown(variable),
        }
    }

    fn get_unknown(&mut self, variable: Variable) -> Value {
        let Some(&data) = self.variables.get(variable.index()) else {
            self.fail(Misuse::UnknownVariable.into());
            return Value::NONE;
        };
        let block = self.current_position();
        let slots = [Reg::NONE, Reg(block.0), Reg(data.notes.0)];
        let note = Inst::new(READ_VARIABLE, slots, self.chain_start.into());
        let value = self.define(data.kind, note);
        if self.is_reachable() {
            let notes = self.function[self.end].previous();
            self.variables[variable.index()] =
                VariableData { current: value.register, notes, block, ..data };
        }
        value
    }

    /// Assigns to a variable.
    pub fn set(&mut self, variable: Variable, value: Value) {
        let Some(&data) = self.variables.get(variable.index()) else {
            return self.fail(Misuse::UnknownVariable.into());
        };
        let mut current = self.expect(value, data.kind);
        if current.is_physical() {
            current = self.compute(data.kind, COPY, [current, Reg::NONE], 0).register;
        }
        if !self.is_reachable() || (current == data.current && data.block.0 >= self.chain_start) {
            return;
        }
        let block = self.current_position();
        let mut notes = data.notes;
        if data.block == block && self.function[notes].opcode == WRITE_VARIABLE {
            self.function[notes].slots[0] = current;
            self.function.move_before(notes, self.end);
        } else {
            notes =
                self.append(Inst::new(WRITE_VARIABLE, [current, Reg(block.0), Reg(notes.0)], 0));
        }
        self.variables[variable.index()] = VariableData { current, notes, block, ..data };
    }

    /// The number that the current block will have once the blocks are in order.
    #[inline]
    fn current_position(&self) -> Block {
        Block((self.order.len() as u16).wrapping_sub(1))
    }
}
