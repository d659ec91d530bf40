//! The compiler: a target, options and a budget.

mod attempt;
#[cfg(feature = "positions")]
mod diagnosis;
mod group;
#[cfg(feature = "positions")]
mod mapping;
mod observer;
mod options;
pub mod pipeline;
mod plan;
mod publish;
mod session;
mod statistics;
#[cfg(feature = "images")]
mod streaming;

pub use crate::builder::{JumpTable, Request};
pub use crate::emit::Symbol;
#[cfg(feature = "positions")]
pub use diagnosis::Diagnosis;
pub use observer::Observer;
pub use options::{Level, Options};
pub use session::{Compiled, Session};
pub use statistics::Statistics;
#[cfg(feature = "images")]
pub use streaming::{Outlet, Summary};

use crate::arena::{Arena, Budget};
use crate::emit::Assembly;
use crate::error::Error;
use crate::target::Target;
use alloc::boxed::Box;
use core::mem::MaybeUninit;
use core::sync::atomic::{AtomicBool, Ordering};
use pipeline::{OPTIMISING, Pipeline, QUICK};

static OPTIMISER_IS_LINKED: AtomicBool = AtomicBool::new(false);

/// Whether [`Compiler::new`] has been called. In an image that never calls it, link-time
/// optimisation sees that this stays false, and drops what a client does only for the optimiser.
#[inline(always)]
pub fn optimiser_is_linked() -> bool {
    OPTIMISER_IS_LINKED.load(Ordering::Relaxed)
}

/// Compiles functions, one after another, in a fixed amount of memory.
///
/// The code that it makes does not borrow it: drop the compiler to get the memory back.
pub struct Compiler {
    target: Target,
    budget: Budget,
    /// How much of its range the current session has written.
    code_length: usize,
    state: State,
}

/// What a session may change.
struct State {
    options: Options,
    /// That of the options' level.
    pipeline: &'static Pipeline,
    statistics: Statistics,
    observer: Option<Box<dyn Observer + Send>>,
    /// Counts functions and regions, so that a handle from another is noticed.
    last_tag: u16,
    /// Where the session last wrote the target's shared routines.
    shared_routines: Option<u32>,
    #[cfg(feature = "images")]
    helpers_used: u32,
    #[cfg(feature = "images")]
    has_dropped_code: bool,
    /// Where the session's map of the code ends, or 0.
    #[cfg(feature = "positions")]
    map_end: u32,
    #[cfg(feature = "positions")]
    diagnosis: Option<Diagnosis>,
    #[cfg(feature = "verifier")]
    report: crate::verifier::Report,
}

impl State {
    /// Forgets the code so far.
    #[inline(always)]
    fn restart(&mut self) {
        (self.statistics, self.shared_routines) = (Statistics::default(), None);
        #[cfg(feature = "images")]
        {
            (self.helpers_used, self.has_dropped_code) = (0, false);
        }
        #[cfg(feature = "positions")]
        {
            (self.map_end, self.diagnosis) = (0, None);
        }
    }
}

impl Compiler {
    /// Takes the arena from the global allocator. The compiler never calls the allocator again.
    ///
    /// # Errors
    ///
    /// [`Error::NoArena`] if the allocator refuses, or the arena is under 512 bytes.
    pub fn new(target: impl Into<Target>, options: Options) -> Result<Self, Error> {
        Self::with_pipeline(target.into(), options, Self::pipeline_of(&options), None)
    }

    /// The same, but the arena is all of `buffer`, whatever the options say, and the global allocator is
    /// never called. [`Self::into_arena`] gives it back.
    ///
    /// # Errors
    ///
    /// [`Error::NoArena`] if it is under 512 bytes.
    #[allow(unsafe_code)]
    pub fn with_arena(
        target: impl Into<Target>,
        options: Options,
        buffer: &'static mut [MaybeUninit<u8>],
    ) -> Result<Self, Error> {
        // SAFETY: it is lent for good.
        unsafe { Self::with_arena_unchecked(target.into(), options, buffer) }
    }

    /// # Safety
    ///
    /// Nothing else uses the buffer for as long as the compiler lives.
    #[doc(hidden)]
    #[allow(unsafe_code)]
    pub unsafe fn with_arena_unchecked(
        target: Target,
        options: Options,
        buffer: &mut [MaybeUninit<u8>],
    ) -> Result<Self, Error> {
        let options = options.arena_bytes(buffer.len());
        // SAFETY: as the caller promises.
        let budget = unsafe { Budget::lent(buffer) }.or(Err(Error::NoArena))?;
        Self::with_pipeline(target, options, Self::pipeline_of(&options), Some(budget))
    }

    /// Ends the compiler, and gives back the buffer that [`Self::with_arena`] was lent.
    #[allow(unsafe_code)]
    pub fn into_arena(self) -> Option<&'static mut [MaybeUninit<u8>]> {
        // SAFETY: it was lent for good, and the budget was its only user.
        self.budget.into_lent().map(|mut buffer| unsafe { buffer.as_mut() })
    }

    #[inline(always)]
    fn pipeline_of(options: &Options) -> &'static Pipeline {
        OPTIMISER_IS_LINKED.store(true, Ordering::Relaxed);
        match options.level {
            Level::O0 => &QUICK,
            Level::O1 => &OPTIMISING,
            #[cfg(feature = "o2")]
            Level::O2 => &pipeline::THOROUGH,
        }
    }

    /// A compiler that works at `-O0`, whatever the level in `options`. A firmware that makes no
    /// other does not link the optimiser.
    ///
    /// # Errors
    ///
    /// As [`Self::new`].
    pub fn only_o0(target: impl Into<Target>, options: Options) -> Result<Self, Error> {
        Self::with_pipeline(target.into(), options.level(Level::O0), &QUICK, None)
    }

    #[inline(always)]
    fn with_pipeline(
        target: Target,
        options: Options,
        pipeline: &'static Pipeline,
        lent: Option<Budget>,
    ) -> Result<Self, Error> {
        let budget =
            lent.map_or_else(|| Budget::take(options.arena_bytes), Ok).or(Err(Error::NoArena))?;
        let state = State {
            options,
            pipeline,
            statistics: Statistics::default(),
            observer: None,
            last_tag: 0,
            shared_routines: None,
            #[cfg(feature = "images")]
            helpers_used: 0,
            #[cfg(feature = "images")]
            has_dropped_code: false,
            #[cfg(feature = "positions")]
            map_end: 0,
            #[cfg(feature = "positions")]
            diagnosis: None,
            #[cfg(feature = "verifier")]
            report: crate::verifier::Report::default(),
        };
        Ok(Self { target, budget, code_length: 0, state })
    }

    /// What the code is for.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// Figures on the last function or module that was compiled, or that failed to.
    pub fn statistics(&self) -> Statistics {
        self.state.statistics
    }

    /// What the verifier found, after [`Error::Verification`].
    #[cfg(feature = "verifier")]
    pub fn report(&self) -> &crate::verifier::Report {
        &self.state.report
    }

    #[doc(hidden)]
    pub fn options(&self) -> Options {
        self.state.options
    }

    #[doc(hidden)]
    pub fn optimises(&self) -> bool {
        self.state.options.level != Level::O0
    }

    /// Whether it works at `-O2`.
    #[doc(hidden)]
    pub fn is_thorough(&self) -> bool {
        self.state.pipeline.method.is_thorough()
    }

    #[doc(hidden)]
    pub fn set_observer(
        &mut self,
        observer: Option<Box<dyn Observer + Send>>,
    ) -> Option<Box<dyn Observer + Send>> {
        core::mem::replace(&mut self.state.observer, observer)
    }

    /// See [`Budget::fail_allocation`].
    #[doc(hidden)]
    #[cfg(feature = "fault-injection")]
    pub fn fail_allocation(&self, nth: u32) -> u32 {
        self.budget.fail_allocation(nth)
    }

    /// The whole arena, for a client's work outside a session.
    #[doc(hidden)]
    pub fn arena(&mut self) -> Arena<'_> {
        self.budget.arena()
    }

    /// Starts compiling functions that can call each other into one range of code, which must be
    /// aligned to 8 bytes. It resets the symbols and the statistics.
    ///
    /// After [`Error::OutOfReach`] the session is spoilt: start again with `far`.
    #[doc(hidden)]
    #[inline(never)]
    pub fn session<'s>(
        &'s mut self,
        code: &'s mut [u8],
        symbols: &'s mut [Symbol],
        far: bool,
    ) -> (Session<'s>, Arena<'s>) {
        symbols.fill(Symbol::NEW);
        self.code_length = 0;
        self.state.restart();
        let code = Assembly {
            bytes: code,
            length: &mut self.code_length,
            #[cfg(feature = "images")]
            origin: 0,
            encoder: &self.target.backend().encoder,
            far,
            step: None,
        };
        (Session::new(&self.target, &mut self.state, code, symbols), self.budget.arena())
    }
}

impl core::fmt::Debug for Compiler {
    fn fmt(&self, formatter: &mut core::fmt::Formatter) -> core::fmt::Result {
        let mut fields = formatter.debug_struct("Compiler");
        fields
            .field("target", &self.target)
            .field("options", &self.state.options)
            .finish_non_exhaustive()
    }
}
