//! How a module is loaded.

use crate::features;
use core::fmt;
use core::ops::ControlFlow;

/// A choice that a store may require to have been made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Choice {
    #[default]
    Unmade,
    No,
    Yes,
}

impl Choice {
    const fn of(yes: bool) -> Self {
        if yes { Self::Yes } else { Self::No }
    }
}

/// The options that last as long as the module.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Conduct {
    pub interrupts: Choice,
    pub fuel: Choice,
    pub skips_initialize: bool,
}

impl Conduct {
    pub fn is_interruptible(self) -> bool {
        self.interrupts == Choice::Yes
    }

    pub fn is_metered(self) -> bool {
        features::FUEL && self.fuel == Choice::Yes
    }

    /// Fuel is counted in every round, so it leaves no test to skip.
    pub fn only_tests_flag(self) -> bool {
        self.is_interruptible() && !self.is_metered()
    }

    pub fn is_watched(self) -> bool {
        self.is_interruptible() || self.is_metered()
    }
}

/// How a module is loaded.
#[derive(Default)]
#[must_use]
pub struct Options<'a> {
    pub(crate) conduct: Conduct,
    pub(crate) has_one_memory: bool,
    pub(crate) partial_memory_bytes: Option<u32>,
    #[cfg(feature = "images")]
    pub(crate) drops_bodies: bool,
    pub(crate) step: Option<&'a mut dyn FnMut() -> ControlFlow<()>>,
}

impl<'a> Options<'a> {
    /// Code that is neither interruptible nor metered, loaded in one go.
    pub const fn new() -> Self {
        let conduct =
            Conduct { interrupts: Choice::Unmade, fuel: Choice::Unmade, skips_initialize: false };
        Self {
            conduct,
            has_one_memory: false,
            partial_memory_bytes: None,
            #[cfg(feature = "images")]
            drops_bodies: false,
            step: None,
        }
    }

    /// Makes the code test the store's [`Interrupt`](crate::Interrupt) flag: when it is entered, in
    /// each loop, on entry to each function that makes calls, and during long bulk operators. A short
    /// counted loop may make up to 1,024 rounds between two tests.
    ///
    /// A store that has a flag runs only modules for which this was called. Pass `false` for one
    /// that is trusted to return.
    pub const fn interruptible(mut self, interruptible: bool) -> Self {
        self.conduct.interrupts = Choice::of(interruptible);
        self
    }

    /// Makes the code use up the store's [fuel](crate::Store::set_fuel), at each loop head
    /// and at those other places.
    ///
    /// A store that was given fuel runs only modules for which this was called. Pass `false` for one
    /// that runs for free.
    #[cfg(feature = "fuel")]
    pub const fn fuel(mut self, is_metered: bool) -> Self {
        self.conduct.fuel = Choice::of(is_metered);
        self
    }

    /// Lets an instance be lent as little as `bytes` for the module's first memory, if it defines
    /// that with a larger minimum.
    ///
    /// An access past what was lent traps, and the memory cannot grow. `memory.size` still gives the
    /// declared minimum.
    pub const fn partial_memory(mut self, bytes: u32) -> Self {
        self.partial_memory_bytes = Some(bytes);
        self
    }

    /// With `false`, refuses what only the proposal for multiple memories allows.
    pub const fn multi_memory(mut self, is_allowed: bool) -> Self {
        self.has_one_memory = !is_allowed;
        self
    }

    /// With `false`, leaves it to the host to call a reactor's `_initialize`. By default an instance
    /// runs that export when it is made or reset, after its start function.
    pub const fn initialize(mut self, runs_it: bool) -> Self {
        self.conduct.skips_initialize = !runs_it;
        self
    }

    /// Calls `step` after each bounded amount of work, whatever the module holds, to feed a watchdog
    /// or yield to other tasks. If it breaks, the load is abandoned.
    pub fn on_step(mut self, step: &'a mut dyn FnMut() -> ControlFlow<()>) -> Self {
        self.step = Some(step);
        self
    }
}

impl fmt::Debug for Options<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Options")
            .field("interruptible", &self.conduct.interrupts)
            .field("fuel", &self.conduct.fuel)
            .field("partial_memory_bytes", &self.partial_memory_bytes)
            .finish_non_exhaustive()
    }
}
