//! Calls and returns. Legal code passes values as the target's convention says, and a call leaves
//! nothing in the registers that it may clobber.

use super::{Activation, Extent, Interpreter, Memory, Routine, Stop, memory};
use crate::ir::generic::{G_CALL, G_TAIL_CALL, G_TAIL_CALL_INDIRECT};
use crate::ir::{Entry, Inst, Kind, Place};
use crate::lower::legalizer::{Assigner, Location};
use crate::semantics;
use crate::semantics::helpers;
use alloc::boxed::Box;
use alloc::vec::Vec;

/// Those that a function lacks are 0.
pub type Results = [i64; 2];
pub type Host<'h> = dyn Fn(&mut Memory, &[Extent], &[i64]) -> Result<Results, Stop> + 'h;

/// A C function outside the code.
pub struct External<'h> {
    pub address: u64,
    pub parameters: Vec<Kind>,
    pub is_variadic: bool,
    pub results: Vec<Kind>,
    pub run: Box<Host<'h>>,
}

#[derive(Clone, Copy)]
pub(super) enum Callee<'a> {
    Built(&'a Routine),
    Host(&'a External<'a>),
}

impl<'a> Callee<'a> {
    fn parameters(self) -> &'a [Kind] {
        match self {
            Self::Built(routine) => &routine.parameters,
            Self::Host(external) => &external.parameters,
        }
    }

    fn results(self) -> &'a [Kind] {
        match self {
            Self::Built(routine) => &routine.results,
            Self::Host(external) => &external.results,
        }
    }
}

/// How a routine gave up its frame.
pub(super) enum Ending<'a> {
    Return(Results),
    TailCall(Callee<'a>, Vec<i64>),
}

impl<'a> Interpreter<'a> {
    /// Calls a routine, whichever form it is in.
    pub fn run(&mut self, routine: &'a Routine, arguments: &[i64]) -> Result<Results, Stop> {
        self.run_to_return(Callee::Built(routine), arguments.into())
    }

    fn run_to_return(
        &mut self,
        mut callee: Callee<'a>,
        mut arguments: Vec<i64>,
    ) -> Result<Results, Stop> {
        loop {
            let ending = match callee {
                Callee::Host(host) => {
                    return (host.run)(&mut self.memory, self.extents, &arguments);
                }
                Callee::Built(routine) if routine.is_legal => self.run_legal(routine, &arguments),
                Callee::Built(routine) => self.activate(routine, &arguments),
            };
            (callee, arguments) = match ending? {
                Ending::Return(results) => return Ok(results),
                Ending::TailCall(callee, arguments) => (callee, arguments),
            };
        }
    }

    fn run_legal(&mut self, routine: &Routine, arguments: &[i64]) -> Result<Ending<'a>, Stop> {
        let stack_pointer = self.target.machine.stack_pointer;
        let outer = self.read_unit(stack_pointer)?;
        self.write_unit(stack_pointer, outer - 16 * arguments.len() as i64);
        self.put_all(&routine.parameters, arguments)?;
        let mut ending = self.activate(routine, &[])?;
        self.write_unit(stack_pointer, outer);
        if let Ending::Return(results) = &mut ending {
            let mut assigner = Assigner::default();
            for (result, &kind) in results.iter_mut().zip(&routine.results) {
                *result = self.take(&mut assigner, kind)?;
            }
        }
        Ok(ending)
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

    fn put_all(&mut self, kinds: &[Kind], values: &[i64]) -> Result<(), Stop> {
        let mut assigner = Assigner::default();
        kinds
            .iter()
            .zip(values)
            .try_for_each(|(&kind, &value)| self.put(&mut assigner, kind, value))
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

    fn find_callee(&self, inst: &Inst, address: u64) -> Option<Callee<'a>> {
        if let (G_CALL | G_TAIL_CALL, Place::Symbol(symbol)) = (inst.opcode, inst.place()) {
            return self.routines.get(symbol as usize).map(Callee::Built);
        }
        let external = self.externals.iter().find(|external| external.address == address);
        external.map(Callee::Host).or(Routine::at(self.routines, address).map(Callee::Built))
    }

    /// `list` is the call's, without the callee of an indirect tail call.
    fn arguments(
        &mut self,
        frame: &Activation,
        (inst, list): (&Inst, &[Entry]),
        callee: Callee,
    ) -> Result<Vec<i64>, Stop> {
        let routine = frame.routine;
        if routine.is_legal {
            let mut assigner = Assigner::default();
            return callee
                .parameters()
                .iter()
                .map(|&kind| self.take(&mut assigner, kind))
                .collect();
        } else if !self.extents.is_empty() && !has_types(routine, inst, list, callee) {
            return Err(Stop::WrongSignature);
        }
        let inputs = list.iter().filter(|entry| !entry.is_definition());
        let bits = |entry: &Entry| {
            let value = self.read(frame, entry.register)?;
            Ok(semantics::unsigned(routine.kind(entry.register), value) as i64)
        };
        inputs.map(bits).collect()
    }

    pub(super) fn call(
        &mut self,
        frame: &mut Activation,
        inst: &Inst,
        to: i64,
    ) -> Result<(), Stop> {
        let (routine, address) = (frame.routine, self.pointer(to));
        let callee = match self.find_callee(inst, address) {
            Some(callee) => callee,
            None if !routine.is_legal => return Err(Stop::UnknownCallee { address }),
            None => return self.call_helper(address).ok_or(Stop::Unsupported(inst.opcode))?,
        };
        let arguments = self.arguments(frame, (inst, routine.list(inst)), callee)?;
        let results = self.run_to_return(callee, arguments)?;
        if routine.is_legal {
            return self.come_back(callee.results(), &results);
        }
        let outputs = routine.list(inst).iter().filter(|entry| entry.is_definition());
        outputs.zip(results).for_each(|(entry, value)| self.write(frame, entry.register, value));
        Ok(())
    }

    pub(super) fn tail_call(
        &mut self,
        frame: &Activation,
        inst: &Inst,
    ) -> Result<Ending<'a>, Stop> {
        let (list, address) = match frame.routine.list(inst) {
            [list @ .., pointer] if inst.opcode == G_TAIL_CALL_INDIRECT => {
                (list, self.pointer(self.read(frame, pointer.register)?))
            }
            list => (list, 0),
        };
        let callee = self.find_callee(inst, address).ok_or(Stop::UnknownCallee { address })?;
        if !are_alike(callee.results().iter().copied(), &frame.routine.results) {
            return Err(Stop::WrongSignature);
        }
        Ok(Ending::TailCall(callee, self.arguments(frame, (inst, list), callee)?))
    }

    fn call_helper(&mut self, address: u64) -> Option<Result<(), Stop>> {
        let index = u32::try_from(address.checked_sub(memory::HELPERS)?).ok()?;
        let (mut assigner, mut status) = (Assigner::default(), Ok(()));
        if index == helpers::FOR_VECTORS {
            let arguments =
                [self.target.machine.pointer, Kind::I32].map(|kind| self.take(&mut assigner, kind));
            let [area, immediate] = arguments;
            let done = area.and_then(|area| self.call_for_vectors(area, immediate?));
            return Some(done.and_then(|()| self.come_back(&[Kind::I32], &[0])));
        }
        let (kind, value) = helpers::call(index, &mut |kind| {
            self.take(&mut assigner, kind).map_err(|stop| status = Err(stop)).unwrap_or(0) as u64
        })?;
        Some(status.and_then(|()| self.come_back(&[kind], &[value as i64])))
    }

    fn come_back(&mut self, kinds: &[Kind], values: &[i64]) -> Result<(), Stop> {
        for (units, clobbered) in self.units.iter_mut().zip(self.target.call_clobbered.0) {
            for (number, unit) in units.iter_mut().enumerate() {
                *unit = unit.filter(|_| clobbered >> number & 1 == 0);
            }
        }
        self.put_all(kinds, values)
    }

    /// What a return gives. Legal code has left that in its registers instead.
    pub(super) fn leave(&self, frame: &Activation, inst: &Inst) -> Result<Ending<'a>, Stop> {
        let mut results = [0; 2];
        for (result, entry) in results.iter_mut().zip(frame.routine.list(inst)) {
            *result = self.read(frame, entry.register)?;
        }
        Ok(Ending::Return(results))
    }
}

fn are_alike(found: impl Iterator<Item = Kind>, expected: &[Kind]) -> bool {
    found.map(Kind::machine).eq(expected.iter().map(|kind| kind.machine()))
}

/// Whether a call that is not lowered yet passes a callee's types, and takes its results or none.
fn has_types(routine: &Routine, call: &Inst, list: &[Entry], callee: Callee) -> bool {
    let kinds = |defined: bool| {
        let entries = list.iter().filter(move |it| it.is_definition() == defined);
        entries.map(|entry| routine.kind(entry.register))
    };
    let named = call.named_arguments();
    named.is_some() == matches!(callee, Callee::Host(host) if host.is_variadic)
        && are_alike(kinds(false).take(named.unwrap_or(usize::MAX)), callee.parameters())
        && (kinds(true).next().is_none() || are_alike(kinds(true), callee.results()))
}
