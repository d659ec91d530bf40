//! Runs generic IR, before or after legalisation, as a reference for what passes do to it.
//!
//! It uses the global allocator, and recurses once for each call that the program makes.

mod calls;
mod memory;
mod routine;
mod stop;
mod vectors;

pub use calls::{External, Results};
pub use memory::{Extent, Memory};
pub use routine::Routine;
pub use stop::Stop;

use crate::ir::generic::*;
use crate::ir::{Bank, Block, Inst, Kind, Place, Reg, View, flag};
use crate::machine::Description;
use crate::machine::definition::Group;
use crate::sandbox::ContextHeader;
use crate::semantics;
use alloc::collections::BTreeMap;
use alloc::vec;
use alloc::vec::Vec;
use calls::Ending;

pub struct Interpreter<'a> {
    pub memory: Memory,
    /// By symbol.
    routines: &'a [Routine],
    externals: &'a [External<'a>],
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
    /// If there are any, each access must lie in one. The first is the stack.
    extents: &'a [Extent],
    open_calls: u32,
    /// The front end's position for the latest instruction.
    pub position: Option<u32>,
}

/// One call of a routine.
struct Activation<'a> {
    routine: &'a Routine,
    arguments: &'a [i64],
    values: Vec<Option<i64>>,
    vectors: BTreeMap<u16, semantics::vectors::Bytes>,
    /// The stack pointer at entry.
    incoming: u64,
    /// The block that a region with several entries is being entered by.
    entry: Block,
}

enum Flow<'a> {
    Next,
    Go(Block),
    /// To a label, in any region.
    Leave(u32),
    End(Ending<'a>),
}

impl<'a> Interpreter<'a> {
    /// The stack starts at the end of the memory.
    pub fn new(
        target: &'a Description,
        routines: &'a [Routine],
        externals: &'a [External<'a>],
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
            extents: &[],
            open_calls: 0,
            position: None,
            memory,
        };
        let stack = interpreter.memory.end() & !15;
        interpreter.write_unit(target.machine.stack_pointer, stack as i64);
        interpreter
    }

    /// Confines accesses to these extents, and calls to their callees' types. The first is the stack.
    pub fn guard(&mut self, extents: &'a [Extent]) {
        self.extents = extents;
        if let Some(stack) = extents.first() {
            self.write_unit(self.target.machine.stack_pointer, stack.addresses.end as i64);
        }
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
    fn activate(&mut self, routine: &Routine, arguments: &[i64]) -> Result<Ending<'a>, Stop> {
        let stack_pointer = self.target.machine.stack_pointer;
        let incoming = self.pointer(self.read_unit(stack_pointer)?);
        let bottom = incoming.wrapping_sub(routine.frame_bytes);
        if self.open_calls == stop::MOST_OPEN_CALLS
            || self
                .extents
                .first()
                .is_some_and(|stack| !(stack.addresses.start..=incoming).contains(&bottom))
        {
            return Err(Stop::StackOverflow);
        }
        self.write_unit(stack_pointer, bottom as i64);
        self.open_calls += 1;
        let (mut region, mut entry) = (routine, Block::ENTRY);
        let ending = loop {
            let values = vec![None; region.kinds.len()];
            let mut frame = Activation {
                routine: region,
                arguments,
                values,
                vectors: BTreeMap::new(),
                incoming,
                entry,
            };
            match self.run_region(&mut frame)? {
                Flow::Leave(label) => {
                    (region, entry) = routine.find(label).ok_or(Stop::Unsupported(G_BR))?;
                }
                Flow::End(ending) => break ending,
                Flow::Next | Flow::Go(_) => return Err(Stop::Unsupported(G_BR)),
            }
        };
        self.open_calls -= 1;
        self.write_unit(stack_pointer, incoming as i64);
        Ok(ending)
    }

    /// Gives the way in which control leaves it.
    fn run_region(&mut self, frame: &mut Activation) -> Result<Flow<'a>, Stop> {
        let (routine, mut from, mut block) = (frame.routine, Block::NONE, Block::ENTRY);
        loop {
            let body = routine.blocks.get(block.index()).ok_or(Stop::Unsupported(G_BR))?;
            let phis = body.iter().take_while(|inst| inst.opcode == PHI).count();
            self.take_edge(frame, &body[..phis], from)?;
            let mut next = Block(block.0 + 1);
            for (inst, &position) in body.iter().zip(&routine.positions[block.index()]).skip(phis) {
                self.position = position;
                self.fuel = self.fuel.checked_sub(1).ok_or(Stop::OutOfFuel)?;
                match self.step(frame, inst)? {
                    Flow::Next => {}
                    Flow::Go(target) => {
                        next = target;
                        break;
                    }
                    leaves => return Ok(leaves),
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
            self.read_bytes(frame, entry.ok_or(Stop::Undefined(phi.result()))?.register)
        };
        let values = phis.iter().map(input).collect::<Result<Vec<_>, _>>()?;
        for (phi, value) in phis.iter().zip(values) {
            self.write_bytes(frame, phi.result(), value);
        }
        Ok(())
    }

    fn step(&mut self, frame: &mut Activation, inst: &Inst) -> Result<Flow<'a>, Stop> {
        let unsupported = Stop::Unsupported(inst.opcode);
        let row = ROWS.get(inst.opcode.index()).ok_or(unsupported)?;
        if inst.opcode.is_in(Group::Vector)
            || (row.registers > 0 && frame.routine.kind(inst.value()).is_vector())
        {
            return self.step_on_vectors(frame, inst).map(|()| Flow::Next);
        }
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
                    Place::Label(label) => Ok(Flow::Leave(label)),
                    // Nothing here asks it to stop.
                    Place::Trap(code) if frame.routine.convention.pauses(code) => Ok(Flow::Next),
                    Place::Trap(code) => Err(Stop::Trap(code)),
                    _ => Err(unsupported),
                };
            }
            REGION_ENTRIES => return Ok(Flow::Go(frame.entry)),
            G_BRJT | G_BRINDIRECT => {
                let targets = frame.routine.list(inst);
                let target = match inst.opcode {
                    G_BRJT => targets.get(a as usize),
                    _ => targets.iter().find(|entry| memory::block_address(entry.block()) == a),
                };
                return target.map(|entry| Flow::Go(entry.block())).ok_or(unsupported);
            }
            G_CALL | G_CALL_INDIRECT => return self.call(frame, inst, a).map(|()| Flow::Next),
            G_RETURN => return self.leave(frame, inst).map(Flow::End),
            G_TAIL_CALL | G_TAIL_CALL_INDIRECT => {
                return self.tail_call(frame, inst).map(Flow::End);
            }
            G_FENCE => return Ok(Flow::Next),
            G_ATOMICRMW | G_ATOMIC_CMPXCHG => self.update(frame.routine, inst, operands)?,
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
