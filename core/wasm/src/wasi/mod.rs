//! WASI preview 1, for a guest that needs arguments, clocks and standard streams but no files.
//!
//! The store's data implements [`Wasi`], and grants only what it overrides. Every other call links,
//! and gives the guest an error number. A pointer or length that leaves the guest's memory gives
//! [`Errno::FAULT`], before anything is read or written. Nothing here allocates.
//!
//! ```
//! use thimble_wasm::wasi::{self, Errno, Stream, Wasi};
//! use thimble_wasm::{Error, Linker, Module, StackLimit, Store};
//!
//! struct Console(fn(&[u8]));
//!
//! impl Wasi for Console {
//!     fn write(&mut self, _: Stream, bytes: &[u8]) -> Result<usize, Errno> {
//!         self.0(bytes);
//!         Ok(bytes.len())
//!     }
//! }
//!
//! /// Runs a command, and gives its exit status.
//! fn run<'s>(
//!     store: &mut Store<'s, Console>,
//!     stack: StackLimit,
//!     module: &'s Module<'s>,
//!     memory: &'s mut [u8],
//! ) -> Result<u32, Error> {
//!     let mut linker = Linker::<{ wasi::FUNCTIONS }>::new();
//!     wasi::link(&mut linker, store, module)?;
//!     let instance = linker.instantiate_and_start(store, stack, module, memory)?;
//!     wasi::run(store, stack, instance)
//! }
//! ```

mod calls;
mod functions;
mod memory;
mod poll;

use crate::{Error, ExternType, Instance, Linker, Module, StackLimit, Store, Trap, Val};
use calls::Guest;
use memory::GuestMemory;

/// The name of the module that guests import from.
pub const MODULE: &str = "wasi_snapshot_preview1";
/// How many functions that has, and so the most definitions that [`link`] adds.
pub const FUNCTIONS: usize = functions::ALL.len();

/// An error number of WASI's. The constants are those that Thimble gives, and that streams usually do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Errno(
    /// The number, as the specification gives it.
    pub u16,
);

impl Errno {
    /// The operation would block.
    pub const AGAIN: Self = Self(6);
    /// The descriptor is not open for this.
    pub const BADF: Self = Self(8);
    /// An address is bad.
    pub const FAULT: Self = Self(21);
    /// An argument is invalid, or a clock is not supported.
    pub const INVAL: Self = Self(28);
    /// Input or output failed.
    pub const IO: Self = Self(29);
    /// The function is not supported.
    pub const NOSYS: Self = Self(52);
    /// The descriptor is no directory.
    pub const NOTDIR: Self = Self(54);
    /// The descriptor is no socket.
    pub const NOTSOCK: Self = Self(57);
    /// The operation is not supported.
    pub const NOTSUP: Self = Self(58);
    /// A value is too large for its type.
    pub const OVERFLOW: Self = Self(61);
    /// Nobody reads the stream any more.
    pub const PIPE: Self = Self(64);
    /// The descriptor has no position.
    pub const SPIPE: Self = Self(70);
}

/// A standard stream. Its number is its descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Stream {
    /// Standard input.
    Input,
    /// Standard output.
    Output,
    /// Standard error.
    Error,
}

/// What lies behind a stream. C's library buffers the output to a terminal only by lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum StreamKind {
    /// A character device.
    Terminal,
    /// Anything else.
    Pipe,
}

/// A clock, in the order of WASI's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Clock {
    /// The time since the start of 1970, in UTC.
    Real,
    /// The time since any fixed moment.
    Monotonic,
    /// The processor time that the guest has used.
    Process,
    /// The same for its thread.
    Thread,
}

/// What a firmware grants its guests. Times are in nanoseconds.
#[allow(unused_variables)]
pub trait Wasi {
    /// The arguments, from the program's name on, without their final zeros.
    fn argument(&self, index: usize) -> Option<&[u8]> {
        None
    }

    /// The environment's variables, each as `NAME=value`.
    fn variable(&self, index: usize) -> Option<&[u8]> {
        None
    }

    /// Reads a clock.
    fn time(&mut self, clock: Clock) -> Result<u64, Errno> {
        Err(Errno::INVAL)
    }

    /// A clock's step. By default that is a microsecond, for each clock that can be read.
    fn resolution(&mut self, clock: Clock) -> Result<u64, Errno> {
        self.time(clock).map(|_| 1_000)
    }

    /// Waits for at least this long.
    fn sleep(&mut self, nanoseconds: u64) -> Result<(), Errno> {
        Err(Errno::NOTSUP)
    }

    /// Fills `bytes` with random ones, which guests take to be fit for cryptography.
    fn random(&mut self, bytes: &mut [u8]) -> Result<(), Errno> {
        Err(Errno::NOSYS)
    }

    /// Waits for standard input, and gives how many bytes it has put in `buffer`. Zero is the end.
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize, Errno> {
        Err(Errno::BADF)
    }

    /// Writes to standard output or error, and gives how many of the bytes it has taken.
    fn write(&mut self, stream: Stream, bytes: &[u8]) -> Result<usize, Errno> {
        Err(Errno::BADF)
    }

    /// What a stream is, unless it is not open. Every call but reading and writing asks this first.
    fn stream_kind(&self, stream: Stream) -> Option<StreamKind> {
        None
    }

    /// Closes a stream.
    fn close(&mut self, stream: Stream) -> Result<(), Errno> {
        Err(Errno::NOTSUP)
    }
}

/// Defines those of WASI's functions that `module` imports and `linker` lacks. Each takes a
/// definition, and one of the host's objects in the store.
///
/// They work on their caller's first memory. `proc_exit` gives [`Trap::exit`].
pub fn link<T: Wasi, const CAPACITY: usize>(
    linker: &mut Linker<'_, CAPACITY>,
    store: &mut Store<'_, T>,
    module: &Module<'_>,
) -> Result<(), Error> {
    for import in module.imports().filter(|import| import.module() == MODULE) {
        if let Some(function) = functions::ALL.iter().find(|it| it.name == import.name())
            && matches!(import.ty(), ExternType::Func(_))
            && linker.get(store, &import)?.is_none()
        {
            linker.func_new(
                store,
                MODULE,
                function.name,
                function.ty(),
                move |mut caller, params, results| {
                    let (memory, host) = caller.memory_and_data();
                    answer(
                        function.call,
                        Guest { memory: GuestMemory(memory), host },
                        params,
                        results,
                    )
                },
            )?;
        }
    }
    Ok(())
}

fn answer(
    call: functions::Call,
    mut guest: Guest<'_>,
    params: &[Val],
    results: &mut [Val],
) -> Result<(), Error> {
    // No call that does anything needs a 64-bit argument, or any after the fourth.
    let mut arguments = [0; 4];
    for (argument, value) in arguments.iter_mut().zip(params) {
        if let Val::I32(value) = *value {
            *argument = value as u32;
        }
    }
    // Only `proc_exit` has no result.
    let result = results.first_mut().ok_or(Trap::exit(arguments[0]))?;
    *result = Val::I32(guest.answer(call, arguments).map_or_else(|errno| errno.0.into(), |()| 0));
    Ok(())
}

/// Runs a command's `_start`, and gives its exit status.
pub fn run<T>(
    store: &mut Store<'_, T>,
    stack: StackLimit,
    instance: Instance,
) -> Result<u32, Error> {
    let outcome = instance.get_typed_func::<(), ()>(store, "_start")?.call(store, stack, ());
    outcome
        .map_or_else(|error| error.as_trap().and_then(Trap::exit_status).ok_or(error), |()| Ok(0))
}
