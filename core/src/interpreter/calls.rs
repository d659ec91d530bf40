//! Calls and returns. Legal code passes values as the target's convention says, and a call leaves
//! nothing in the registers that it may clobber.

use super::{Activation, Extent, Interpreter, Memory, Routine, Stop, memory};
use crate::ir::generic::G_CALL;
use crate::ir::{Inst, Kind, Place};
use crate::lower::legalizer::{Assigner, Location};
use crate::semantics;
use crate::semantics::helpers;
use alloc::boxed::Box;
use alloc::vec::Vec;

pub type Host<'h> = dyn Fn(&mut Memory, &[Extent], &[i64]) -> Result<i64, Stop> + 'h;

/// A C function outside the code.
pub struct External<'h> {
    pub address: u64,
    pub parameters: Vec<Kind>,
    pub result: Option<Kind>,
    pub run: Box<Host<'h>>,
}

impl Interpreter<'_> {
    /// Calls a routine, whichever form it is in. One without a result gives 0.
    pub fn run(&mut self, routine: &Routine, arguments: &[i64]) -> Result<i64, Stop> {
        if !routine.is_legal {
            return self.activate(routine, arguments);
        }
        let stack_pointer = self.target.machine.stack_pointer;
        let outer = self.read_unit(stack_pointer)?;
        self.write_unit(stack_pointer, outer - 16 * arguments.len() as i64);
        let mut assigner = Assigner::default();
        for (&kind, &value) in routine.parameters.iter().zip(arguments) {
            self.put(&mut assigner, kind, value)?;
        }
        self.activate(routine, &[])?;
        self.write_unit(stack_pointer, outer);
        routine.result.map_or(Ok(0), |kind| self.take(&mut Assigner::default(), kind))
    }

    fn stack_address(&self, offset: u32) -> Result<u64, Stop> {
        Ok(self.pointer(self.read_unit(self.target.machine.stack_pointer)?) + u64::from(offset))
    }

    /// Where the next value goes: each location, with its size and its first bit.
    fn parts(&self, assigner: &mut Assigner, kind: Kind) -> Vec<(Location, u32, u32)> {
        match assigner.assign(self.target, kind) {
            (whole, None) => [(whole, kind.bytes(), 0)].into(),
            (low, Some(high)) => [(low, 4, 0), (high, 4, 32)].into(),
        }
    }

    fn put(&mut self, assigner: &mut Assigner, kind: Kind, value: i64) -> Result<(), Stop> {
        for (location, bytes, bit) in self.parts(assigner, kind) {
            let part = semantics::wrap(kind, value) >> bit;
            match location {
                Location::Register(register) => self.write_unit(register, part),
                Location::Stack(offset) => {
                    self.memory.write(self.stack_address(offset)?, bytes, part)?;
                }
            }
        }
        Ok(())
    }

    fn take(&mut self, assigner: &mut Assigner, kind: Kind) -> Result<i64, Stop> {
        let mut value = 0;
        for (location, bytes, bit) in self.parts(assigner, kind) {
            let part = match location {
                Location::Register(register) => self.read_unit(register)?,
                Location::Stack(offset) => self.memory.read(self.stack_address(offset)?, bytes)?,
            };
            value |= if bytes == 4 { i64::from(part as u32) << bit } else { part };
        }
        Ok(semantics::wrap(kind, value))
    }

    pub(super) fn call(
        &mut self,
        frame: &mut Activation,
        inst: &Inst,
        to: i64,
    ) -> Result<(), Stop> {
        let unknown = Stop::Unsupported(inst.opcode);
        let (routine, address) = (frame.routine, self.pointer(to));
        let external = self.externals.iter().find(|external| external.address == address);
        let callee = match inst.place() {
            Place::Symbol(symbol) if inst.opcode == G_CALL => self.routines.get(symbol as usize),
            _ => Routine::at(self.routines, address).filter(|_| external.is_none()),
        };
        let (parameters, result) = match (callee, external) {
            (Some(callee), _) => (&callee.parameters, callee.result),
            (_, Some(external)) => (&external.parameters, external.result),
            _ if routine.is_legal => return self.call_helper(address).ok_or(unknown)?,
            _ => return Err(Stop::UnknownCallee { address }),
        };
        if !self.extents.is_empty() && !has_types(routine, inst, parameters, result) {
            return Err(Stop::WrongSignature);
        }
        let mut assigner = Assigner::default();
        let arguments: Result<Vec<i64>, Stop> = if routine.is_legal {
            parameters.iter().map(|&kind| self.take(&mut assigner, kind)).collect()
        } else {
            let inputs = routine.list(inst).iter().filter(|entry| !entry.is_definition());
            inputs.map(|entry| self.read(frame, entry.register)).collect()
        };
        let value = match (callee, external) {
            (Some(callee), _) => self.run(callee, &arguments?)?,
            (_, external) => {
                (external.ok_or(unknown)?.run)(&mut self.memory, self.extents, &arguments?)?
            }
        };
        if routine.is_legal {
            return self.come_back(result, value);
        }
        if let Some(entry) = routine.list(inst).iter().find(|entry| entry.is_definition()) {
            self.write(frame, entry.register, value);
        }
        Ok(())
    }

    fn call_helper(&mut self, address: u64) -> Option<Result<(), Stop>> {
        let index = u32::try_from(address.checked_sub(memory::HELPERS)?).ok()?;
        let (mut assigner, mut status) = (Assigner::default(), Ok(()));
        let (kind, value) = helpers::call(index, &mut |kind| {
            self.take(&mut assigner, kind).map_err(|stop| status = Err(stop)).unwrap_or(0) as u64
        })?;
        Some(status.and_then(|()| self.come_back(Some(kind), value as i64)))
    }

    fn come_back(&mut self, result: Option<Kind>, value: i64) -> Result<(), Stop> {
        for (units, clobbered) in self.units.iter_mut().zip(self.target.call_clobbered.0) {
            for (number, unit) in units.iter_mut().enumerate() {
                *unit = unit.filter(|_| clobbered >> number & 1 == 0);
            }
        }
        result.map_or(Ok(()), |kind| self.put(&mut Assigner::default(), kind, value))
    }

    /// What a return gives. Legal code has left that in its registers instead.
    pub(super) fn leave(&self, frame: &Activation, inst: &Inst) -> Result<i64, Stop> {
        frame.routine.list(inst).first().map_or(Ok(0), |entry| self.read(frame, entry.register))
    }
}

/// Whether a call that is not lowered yet passes these types, and takes that result or none.
fn has_types(routine: &Routine, call: &Inst, parameters: &[Kind], result: Option<Kind>) -> bool {
    let kinds = |defined: bool| {
        let entries = routine.list(call).iter().filter(move |it| it.is_definition() == defined);
        entries.map(|entry| routine.kind(entry.register).machine())
    };
    kinds(false).eq(parameters.iter().map(|kind| kind.machine()))
        && kinds(true).all(|kind| Some(kind) == result.map(Kind::machine))
}
