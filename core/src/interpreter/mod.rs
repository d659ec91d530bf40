//! Runs generic IR, before or after legalisation, as a reference for what passes do to it.
//!
//! It uses the global allocator, and recurses once for each call that the program makes.

mod calls;
mod memory;
mod routine;

pub use calls::External;
pub use memory::Memory;
pub use routine::Routine;

use crate::ir::generic::*;
use crate::ir::{Bank, Block, Inst, Kind, Opcode, Place, Reg, View, flag};
use crate::machine::Description;
use crate::sandbox::ContextHeader;
use crate::semantics;
use alloc::vec;
use alloc::vec::Vec;

/// Why a run gave no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    Trap(u32),
    OutOfFuel,
    OutOfBounds {
        address: u64,
    },
    /// An access broke its own promise of alignment, or the target's rule.
    Misaligned {
        address: u64,
    },
    /// A register was read that holds no value, as after a call that clobbers it.
    Undefined(Reg),
    /// It names an unknown callee or another region, or is one of the target's instructions.
    Unsupported(Opcode),
}

pub struct Interpreter<'a> {
    pub memory: Memory,
    /// By symbol.
    routines: &'a [Routine],
    externals: &'a [External],
    target: &'a Description,
    /// The general and second banks, and the special one.
    units: [[Option<i64>; 32]; 3],
    /// The address that [`Place::Data`] counts from.
    pub data_address: u64,
    /// How many more instructions may run.
    pub fuel: u64,
    /// Whether a misaligned access stops the run if the target is strict and the code is legal, or
    /// if the access promised otherwise.
    pub checks_alignment: bool,
}

/// One call of a routine.
struct Activation<'a> {
    routine: &'a Routine,
    arguments: &'a [i64],
    values: Vec<Option<i64>>,
    /// The stack pointer at entry.
    incoming: u64,
}

enum Flow {
    Next,
    Go(Block),
    Return(i64),
}

impl<'a> Interpreter<'a> {
    /// The stack starts at the end of the memory.
    pub fn new(
        target: &'a Description,
        routines: &'a [Routine],
        externals: &'a [External],
        memory: Memory,
    ) -> Self {
        let mut interpreter = Self {
            routines,
            externals,
            target,
            units: [[None; 32]; 3],
            data_address: 0,
            fuel: 1 << 24,
            checks_alignment: true,
            memory,
        };
        let stack = interpreter.memory.end() & !15;
        interpreter.write_unit(target.machine.stack_pointer, stack as i64);
        interpreter
    }

    /// Pins the registers of the sandbox whose [`ContextHeader`] is at this address, and points the
    /// header at the helpers.
    pub fn enter_sandbox(&mut self, context: u64) -> Result<(), Stop> {
        let (machine, word) = (self.target.machine, self.target.pointer_bytes());
        let field = |index: u32| context + u64::from(index * word);
        self.memory.write(field(ContextHeader::HELPERS), word, memory::HELPER_TABLE as i64)?;
        let base = self.memory.read(field(ContextHeader::MEMORY_BASE), word)?;
        let size = self.memory.read(field(ContextHeader::MEMORY_BYTES), word)?;
        self.write_unit(machine.context, context as i64);
        self.write_unit(machine.memory_base, base);
        self.write_unit(machine.memory_size, size);
        Ok(())
    }

    fn write_unit(&mut self, register: Reg, value: i64) {
        let units = &mut self.units[register.bank() as usize][usize::from(register.unit())..];
        units[0] = Some(value);
        if register.view() == View::Pair {
            units[1] = Some(value >> 32);
        }
    }

    fn read_unit(&self, register: Reg) -> Result<i64, Stop> {
        let units = &self.units[register.bank() as usize][usize::from(register.unit())..];
        let unit = |index: usize| units[index].ok_or(Stop::Undefined(register));
        let is_word = register.bank() == Bank::General && self.target.pointer_bytes() == 4;
        Ok(match register.view() {
            View::Pair => unit(1)? << 32 | i64::from(unit(0)? as u32),
            View::Whole if !is_word => unit(0)?,
            _ => (unit(0)? as i32).into(),
        })
    }

    fn read(&self, frame: &Activation, register: Reg) -> Result<i64, Stop> {
        match register.as_frame_object() {
            Some(index) => Ok(frame.routine.object_address(index, frame.incoming) as i64),
            None if register.is_physical() => self.read_unit(register),
            None => {
                let value = frame.values.get(register.index()).copied().flatten();
                value.ok_or(Stop::Undefined(register))
            }
        }
    }

    fn write(&mut self, frame: &mut Activation, register: Reg, value: i64) {
        match frame.values.get_mut(register.index()) {
            Some(row) => *row = Some(semantics::wrap(frame.routine.kind(register), value)),
            None => self.write_unit(register, value),
        }
    }

    fn pointer(&self, value: i64) -> u64 {
        semantics::unsigned(self.target.machine.pointer, value)
    }

    /// Runs a body, in a frame of its own.
    fn activate(&mut self, routine: &Routine, arguments: &[i64]) -> Result<i64, Stop> {
        let stack_pointer = self.target.machine.stack_pointer;
        let incoming = self.pointer(self.read_unit(stack_pointer)?);
        let values = vec![None; routine.kinds.len()];
        let mut frame = Activation { routine, arguments, values, incoming };
        self.write_unit(stack_pointer, incoming.wrapping_sub(routine.frame_bytes) as i64);
        let (mut from, mut block) = (Block::NONE, Block::ENTRY);
        loop {
            let body = routine.blocks.get(block.index()).ok_or(Stop::Unsupported(G_BR))?;
            let phis = body.iter().take_while(|inst| inst.opcode == PHI).count();
            self.take_edge(&mut frame, &body[..phis], from)?;
            let mut next = Block(block.0 + 1);
            for inst in &body[phis..] {
                self.fuel = self.fuel.checked_sub(1).ok_or(Stop::OutOfFuel)?;
                match self.step(&mut frame, inst)? {
                    Flow::Next => {}
                    Flow::Go(target) => {
                        next = target;
                        break;
                    }
                    Flow::Return(value) => {
                        self.write_unit(stack_pointer, incoming as i64);
                        return Ok(value);
                    }
                }
            }
            (from, block) = (block, next);
        }
    }

    /// All of a block's phis read before any writes.
    fn take_edge(
        &mut self,
        frame: &mut Activation,
        phis: &[Inst],
        from: Block,
    ) -> Result<(), Stop> {
        let input = |phi: &Inst| {
            let entry = frame.routine.list(phi).iter().find(|entry| entry.block() == from);
            self.read(frame, entry.ok_or(Stop::Undefined(phi.result()))?.register)
        };
        let values = phis.iter().map(input).collect::<Result<Vec<_>, _>>()?;
        for (phi, value) in phis.iter().zip(values) {
            self.write(frame, phi.result(), value);
        }
        Ok(())
    }

    fn step(&mut self, frame: &mut Activation, inst: &Inst) -> Result<Flow, Stop> {
        let unsupported = Stop::Unsupported(inst.opcode);
        let row = ROWS.get(inst.opcode.index()).ok_or(unsupported)?;
        let mut operands = [0; 3];
        let uses = &inst.slots[row.defs.into()..row.registers.into()];
        for (operand, &register) in operands.iter_mut().zip(uses) {
            *operand = self.read(frame, register)?;
        }
        let [a, b, c] = operands;
        let value = match inst.opcode {
            G_BRCOND if a == 0 => return Ok(Flow::Next),
            G_BR | G_BRCOND => {
                return match inst.place() {
                    Place::Block(block) => Ok(Flow::Go(block)),
                    Place::Trap(code) => Err(Stop::Trap(code)),
                    _ => Err(unsupported),
                };
            }
            G_BRJT | G_BRINDIRECT => {
                let targets = frame.routine.list(inst);
                let target = match inst.opcode {
                    G_BRJT => targets.get(a as usize),
                    _ => targets.iter().find(|entry| memory::block_address(entry.block()) == a),
                };
                return target.map(|entry| Flow::Go(entry.block())).ok_or(unsupported);
            }
            G_CALL | G_CALL_INDIRECT => return self.call(frame, inst, a).map(|()| Flow::Next),
            G_RETURN => return self.leave(frame, inst).map(Flow::Return),
            _ if row.has(flag::STORES) => {
                return self.store(frame.routine, inst, b, a).map(|()| Flow::Next);
            }
            _ if row.has(flag::LOADS) => self.load(frame.routine, inst, a)?,
            IMPLICIT_DEF => 0,
            G_CONSTANT => inst.wide(),
            G_PARAMETER => *frame.arguments.get(inst.immediate as usize).ok_or(unsupported)?,
            G_FRAME_INDEX => a.wrapping_add(inst.immediate.into()),
            G_CODE_ADDRESS => self.place_address(inst.place()).ok_or(unsupported)? as i64,
            G_CHECKED_ADDRESS => {
                let (machine, index) = (self.target.machine, i64::from(a as u32));
                if index + i64::from(inst.immediate as u32) > self.read_unit(machine.memory_size)? {
                    return Err(Stop::Trap(inst.upper()));
                }
                self.read_unit(machine.memory_base)? + index
            }
            G_SELECT => [b, c][usize::from(a == 0)],
            G_TRUNC if frame.routine.kind(inst.result()) == Kind::S1 => a & 1,
            opcode => {
                let kinds = [0, 1].map(|slot| frame.routine.kind(inst.slots[slot]));
                semantics::evaluate(opcode, kinds, a, b, inst.immediate).ok_or(unsupported)?
            }
        };
        self.write(frame, inst.result(), value);
        Ok(Flow::Next)
    }
}
