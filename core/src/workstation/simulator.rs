//! Runs built functions in the interpreter.

use super::capture::Capture;
use super::{Memory, compile_to_fit, watch};
use crate::builder::{Builder, Signature};
use crate::compiler::{Compiler, Diagnosis, Options};
use crate::error::{Error, Pass, Resource};
use crate::interpreter::{self, Extent, External, Interpreter, Routine, Stop};
use crate::ir::{Kind, Place};
use crate::semantics;
use crate::target::Target;
use alloc::boxed::Box;
use alloc::vec::Vec;
use core::cell::RefCell;
use core::fmt;

/// Below this lies nothing, so that a null pointer faults.
const ORIGIN: u64 = 0x1_0000;
const STACK_BYTES: usize = 2 << 20;
/// The least distance between allocations.
const GAP_BYTES: usize = 4096;
const DEFAULT_FUEL: u64 = 100_000_000;

/// Runs what a front end builds, one operation at a time, as a target would.
///
/// Values go in and out as their bits, with a 32-bit one in the low half. Functions are known by
/// their addresses, which [`Builder::external`] takes. Each access must lie within one allocation
/// and be aligned as it promised, and each call must have its callee's types.
///
/// ```
/// use thimble_core::workstation::Simulator;
/// use thimble_core::{Access, Options, Signature, Target, Type};
///
/// fn check(target: Target) -> Result<(), Box<dyn core::error::Error>> {
///     let mut simulator = Simulator::new(target, Options::new())?;
///     let signature = Signature::new(&[Type::Ptr], Some(Type::I32));
///     let second_byte = simulator.build(&signature, |builder| {
///         let packet = builder.parameter(0);
///         let byte = builder.load(Access::new(Type::I32).narrow(1).offset(1), packet);
///         builder.ret(Some(byte));
///     })?;
///     let packet = simulator.allocate(&[7, 9])?;
///     assert_eq!(simulator.call(second_byte, &[packet])?, 9);
///     Ok(())
/// }
/// ```
pub struct Simulator<'h> {
    compiler: Compiler,
    memory: interpreter::Memory,
    extents: Vec<Extent>,
    routines: Vec<Routine>,
    hosts: Vec<External<'h>>,
    fuel: u64,
    position: Option<u32>,
}

impl<'h> Simulator<'h> {
    /// The options' arena decides where [`Builder::cut_if_full`] cuts, as it does on the device.
    pub fn new(target: impl Into<Target>, mut options: Options) -> Result<Self, Error> {
        options.is_simulated = true;
        let stack = Extent { addresses: ORIGIN..ORIGIN + STACK_BYTES as u64, is_writable: true };
        Ok(Self {
            compiler: Compiler::new(target, options)?,
            memory: interpreter::Memory { origin: ORIGIN, bytes: alloc::vec![0; STACK_BYTES] },
            extents: [stack].into(),
            routines: Vec::new(),
            hosts: Vec::new(),
            fuel: DEFAULT_FUEL,
            position: None,
        })
    }

    /// Runs a front end as [`Compiler::compile`] would, and gives the function's address.
    pub fn build(
        &mut self,
        signature: &Signature<'_>,
        mut front_end: impl FnMut(&mut Builder<'_>),
    ) -> Result<usize, Error> {
        let addresses = self.build_group(&[*signature], |_, builder| front_end(builder))?;
        Ok(addresses[0])
    }

    /// The same for [`Compiler::compile_group`].
    pub fn build_group(
        &mut self,
        signatures: &[Signature<'_>],
        mut front_end: impl FnMut(usize, &mut Builder<'_>),
    ) -> Result<Vec<usize>, Error> {
        let results = signatures.iter().map(|signature| self.kinds(signature).1).collect();
        let ((_, data), capture) = watch(&mut self.compiler, Capture::new(results), |compiler| {
            compile_to_fit(|code| {
                Ok(((), compiler.compile_group_into(code, signatures, &mut front_end)?))
            })
        })?;
        let full = Error::Full { what: Resource::Code, during: Pass::Emit };
        let data = self.place(&data, false).or(Err(full))? as u32;
        let first = self.routines.len();
        for mut routine in capture.routines {
            routine.change_places(&mut |place| match place {
                Place::Data(offset) => Place::Data(data + offset),
                Place::Symbol(symbol) => Place::Symbol(first as u32 + symbol),
                other => other,
            });
            self.routines.push(routine);
        }
        Ok((first..self.routines.len()).map(Routine::address).collect())
    }

    /// Why the last function could not be built.
    pub fn diagnosis(&self) -> Option<Diagnosis> {
        self.compiler.diagnosis()
    }

    /// Answers the calls of an address, in place of any earlier answer. Any address will do, a real
    /// function's included: only as much of it counts as the target's pointers hold.
    ///
    /// A variadic one is given all its arguments, with any float among the further ones as an `F64`.
    pub fn define_host(
        &mut self,
        address: usize,
        signature: &Signature<'_>,
        mut host: impl FnMut(&mut Memory<'_>, &[u64]) -> Result<u64, Stop> + 'h,
    ) {
        self.define_pair_host(address, signature, move |memory, arguments| {
            Ok([host(memory, arguments)?, 0])
        });
    }

    /// The same for a function with two results.
    pub fn define_pair_host(
        &mut self,
        address: usize,
        signature: &Signature<'_>,
        host: impl FnMut(&mut Memory<'_>, &[u64]) -> Result<[u64; 2], Stop> + 'h,
    ) {
        let ((parameters, results), host) = (self.kinds(signature), RefCell::new(host));
        let run = Box::new(move |bytes: &mut _, extents: &[Extent], arguments: &[i64]| {
            let arguments: Vec<_> = arguments.iter().map(|&bits| bits as u64).collect();
            let results = host.borrow_mut()(&mut Memory { bytes, extents }, &arguments)?;
            Ok(results.map(|bits| bits as i64))
        });
        let address = semantics::unsigned(self.compiler.target().machine.pointer, address as i64);
        self.hosts.retain(|other| other.address != address);
        let is_variadic = signature.is_variadic();
        self.hosts.push(External { address, parameters, is_variadic, results, run });
    }

    /// Copies bytes into memory of their own, aligned to 8, and gives their address. There is room
    /// for 250 MiB in all.
    pub fn allocate(&mut self, bytes: &[u8]) -> Result<u64, Stop> {
        self.place(bytes, true)
    }

    /// For preparing a call, or looking at what it wrote.
    pub fn memory(&mut self) -> Memory<'_> {
        Memory { bytes: &mut self.memory, extents: &self.extents }
    }

    /// How many operations one call may run. It starts as a hundred million.
    pub fn set_fuel(&mut self, operations: u64) {
        self.fuel = operations;
    }

    /// Calls a function that was built. One without a result gives 0.
    pub fn call(&mut self, address: usize, arguments: &[u64]) -> Result<u64, Stop> {
        self.call_pair(address, arguments).map(|[first, _]| first)
    }

    /// The same for a function with two results.
    pub fn call_pair(&mut self, address: usize, arguments: &[u64]) -> Result<[u64; 2], Stop> {
        self.position = None;
        let unknown = Stop::UnknownCallee { address: address as u64 };
        let routine = Routine::at(&self.routines, address as u64).ok_or(unknown)?;
        if arguments.len() != routine.parameters.len() {
            return Err(Stop::WrongSignature);
        }
        let arguments: Vec<_> = arguments.iter().map(|&bits| bits as i64).collect();
        let memory =
            interpreter::Memory { origin: ORIGIN, bytes: core::mem::take(&mut self.memory.bytes) };
        let mut interpreter =
            Interpreter::new(self.compiler.target(), &self.routines, &self.hosts, memory);
        interpreter.guard(&self.extents);
        interpreter.fuel = self.fuel;
        let outcome = interpreter.run(routine, &arguments);
        self.position = interpreter.position.filter(|_| outcome.is_err());
        self.memory = interpreter.memory;
        let values = outcome?;
        Ok([0, 1].map(|index| {
            routine.results.get(index).map_or(0, |&kind| semantics::unsigned(kind, values[index]))
        }))
    }

    /// The [position](Builder::set_position) of the operation at which the last call stopped.
    pub fn stop_position(&self) -> Option<u32> {
        self.position
    }

    fn kinds(&self, signature: &Signature<'_>) -> (Vec<Kind>, Vec<Kind>) {
        let target = self.compiler.target();
        let parameters = signature.parameters().iter().map(|of| of.kind(target));
        let results = [signature.result(), signature.second_result()].into_iter().flatten();
        (parameters.collect(), results.map(|of| of.kind(target)).collect())
    }

    fn place(&mut self, bytes: &[u8], is_writable: bool) -> Result<u64, Stop> {
        let offset = (self.memory.bytes.len() + GAP_BYTES).next_multiple_of(8);
        let start = ORIGIN + offset as u64;
        let addresses = start..start + bytes.len() as u64;
        if addresses.end > Place::LARGEST.into() {
            return Err(Stop::OutOfMemory);
        }
        self.memory.bytes.resize(offset, 0);
        self.memory.bytes.extend_from_slice(bytes);
        self.extents.push(Extent { addresses, is_writable });
        Ok(start)
    }
}

impl fmt::Debug for Simulator<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Simulator")
            .field("target", self.compiler.target())
            .finish_non_exhaustive()
    }
}
