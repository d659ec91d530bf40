//! Lets a session's code leave its buffer a function at a time, for an image.
//!
//! Flash cannot be patched, so a call must know its callee's place when it is written. A first run
//! therefore only measures. A second finds every symbol bound, and writes.

use super::{Compiled, Compiler, Level, Options, Session};
use crate::emit::Symbol;
use crate::error::{Error, Misuse, Resource};
use crate::machine::Processor;

/// What becomes of a function's code once it is whole.
#[derive(Clone, Copy)]
pub enum Outlet<'o> {
    /// It stays in the buffer.
    Closed,
    /// It stays until the buffer is full, and from then on is dropped.
    Measuring,
    Writing(&'o dyn Fn(&[u8]) -> Result<(), Error>),
}

/// What an image's header says of its code.
pub struct Summary {
    pub processor: Processor,
    pub level: Level,
    pub arena_bytes: usize,
    pub code_bytes: u32,
    /// One more than the greatest index of a helper that it may call.
    pub helpers_used: u32,
}

impl Compiler {
    /// For the last session.
    #[doc(hidden)]
    pub fn summary(&self) -> Summary {
        self.state.summary(&self.target)
    }

    /// Whether all the last session's code is still in its buffer.
    #[doc(hidden)]
    pub fn has_kept_code(&self) -> bool {
        !self.state.has_dropped_code
    }
}

impl super::State {
    fn summary(&self, target: &crate::target::Target) -> Summary {
        let Options { level, arena_bytes, .. } = self.options;
        Summary {
            processor: target.into(),
            level,
            arena_bytes,
            code_bytes: self.statistics.code_bytes,
            helpers_used: self.helpers_used,
        }
    }
}

impl<'a> Session<'a> {
    /// For a new session. To write, it needs the symbols as measuring has left them.
    pub fn set_outlet(&mut self, outlet: Outlet<'a>, symbols: &'a mut [Symbol]) {
        if !matches!(outlet, Outlet::Writing(_)) {
            symbols.fill(Symbol::NEW);
        }
        (self.outlet, self.symbols) = (outlet, symbols);
    }

    /// After measuring, goes back to the start of the code.
    pub(crate) fn start_writing(&mut self, write: &'a dyn Fn(&[u8]) -> Result<(), Error>) {
        (*self.code.length, self.code.origin, self.outlet) = (0, 0, Outlet::Writing(write));
        self.state.restart();
    }

    pub(crate) fn summary(&self) -> Summary {
        self.state.summary(self.target)
    }

    pub(crate) fn kept_code(&mut self) -> Option<&[u8]> {
        (!self.state.has_dropped_code).then(|| &*self.code.span(0..*self.code.length))
    }

    /// After writing, checks that the code is as long as it was measured to be.
    pub(crate) fn require_length(&self, length: u32) -> Result<(), Error> {
        (self.code.length() == length).then_some(()).ok_or(Error::Invalid(Misuse::Changed))
    }

    pub(super) fn is_writing(&self) -> bool {
        matches!(self.outlet, Outlet::Writing(_))
    }

    /// Compiles a function, again if dropping the code before it makes room, and lets its code go.
    #[inline(always)]
    pub(super) fn streamed(
        &mut self,
        mut compile: impl FnMut(&mut Self) -> Result<Compiled, Error>,
    ) -> Result<Compiled, Error> {
        loop {
            let mut outcome = compile(self);
            if !self.drain(&mut outcome) {
                return outcome;
            }
        }
    }

    /// Says whether to try again.
    #[inline(never)]
    fn drain(&mut self, outcome: &mut Result<Compiled, Error>) -> bool {
        let (held, reach) =
            (self.code.origin..*self.code.length, self.target.machine.near_reach_bytes);
        match (self.outlet, *outcome) {
            (Outlet::Closed, _) => return false,
            // Dropped calls cannot be asked whether they reach. This way the buffer's size does not matter.
            (_, Ok(compiled)) if !self.code.far && compiled.end > reach => {
                *outcome = Err(Error::OutOfReach)
            }
            (Outlet::Writing(write), Ok(compiled)) => {
                *outcome = write(self.code.span(held.clone())).map(|()| compiled)
            }
            (Outlet::Measuring, Err(Error::Full { what: Resource::Code, .. }))
                if !held.is_empty() =>
            {
                (self.code.origin, self.state.has_dropped_code) = (held.end, true);
                return true;
            }
            _ if !self.state.has_dropped_code => return false,
            _ => {}
        }
        self.code.origin = held.end;
        false
    }
}
