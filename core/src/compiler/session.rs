//! Compiling functions into one range of code, and starting one again when it does not fit.

use super::attempt::Attempt;
use super::plan::{Plan, first_sizing};
use super::{Level, State};
use crate::arena::{Arena, at_mut};
use crate::builder::{Builder, Request, Signature, Sizing, Type};
use crate::emit::{Assembly, Symbol};
use crate::error::{Error, Failure, Misuse, Pass};
use crate::sandbox;
use crate::target::Target;
#[cfg(feature = "text")]
use crate::{
    builder::RegionSink,
    ir::{Capacity, Function},
};

/// Where a function's code went.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Compiled {
    /// Its code and data span `start..end`. It is called at `entry`, which need not be the start.
    pub start: u32,
    pub entry: u32,
    pub end: u32,
    pub frame_bytes: u32,
}

pub struct Session<'a> {
    pub(super) target: &'a Target,
    pub(super) code: Assembly<'a>,
    pub(super) symbols: &'a mut [Symbol],
    pub(super) state: &'a mut State,
    #[cfg(feature = "images")]
    pub(super) outlet: super::Outlet<'a>,
}

/// Gives the entry's offset and the frame's size.
type Outcome = Result<(u32, u32), (Failure, Pass)>;

impl<'a> Session<'a> {
    pub(super) fn new(
        target: &'a Target,
        state: &'a mut State,
        code: Assembly<'a>,
        symbols: &'a mut [Symbol],
    ) -> Self {
        Self {
            target,
            code,
            symbols,
            state,
            #[cfg(feature = "images")]
            outlet: super::Outlet::Closed,
        }
    }

    pub fn target(&self) -> &'a Target {
        self.target
    }

    /// Calls `step` between the passes over a long region, and during other long work. If it gives
    /// false, and goes on doing so, the function is abandoned.
    pub fn set_step(&mut self, step: &'a dyn Fn() -> bool) {
        self.code.step = Some(step);
    }

    pub fn symbols(&self) -> &[Symbol] {
        self.symbols
    }

    /// Compiles what a front end builds. It may be run several times, and must build the same
    /// function each time, though it may cut it in other places.
    ///
    /// A client takes its own tables from the arena first. After an error the session is as it was.
    pub fn function(
        &mut self,
        arena: &mut Arena,
        request: &Request,
        front_end: &mut dyn FnMut(&mut Builder),
    ) -> Result<Compiled, Error> {
        self.streamed(|session| {
            session.attempts(arena, request, &mut |attempt, sizing, arena| {
                let (target, step) = (attempt.session.target, attempt.session.code.step);
                Builder::run((target, step), attempt, sizing, request, arena, front_end)
            })
        })
    }

    /// Compiles `extern "C" fn(context, callee, argument) -> *const u8`, the way into a sandbox.
    ///
    /// It loads the pinned registers from the [`ContextHeader`](sandbox::ContextHeader) and
    /// gives what `callee(argument)` does, which should be a null pointer. After a trap it gives
    /// the address of the trap's code instead: four bytes, perhaps misaligned. Unless it
    /// `may_pause`, no trap may.
    pub fn entry_routine(&mut self, arena: &mut Arena, may_pause: bool) -> Result<Compiled, Error> {
        let signature = Signature::new(&[Type::Ptr; 3], Some(Type::Ptr));
        let request = Request {
            variables: Some(0),
            labels: Some(0),
            trusted: true,
            specialises: false,
            ..Request::new(signature)
        };
        let target = self.target;
        self.function(arena, &request, &mut |builder| sandbox::enter(builder, target, may_pause))
    }

    /// Compiles a function that `fill` writes into empty tables, from whatever form it is in.
    /// `objects` is how many frame objects it has.
    #[cfg(feature = "text")]
    pub fn filled_function(
        &mut self,
        arena: &mut Arena,
        symbol: Option<u32>,
        objects: usize,
        fill: &mut dyn for<'f> FnMut(&mut Function<'f>, &mut Arena<'f>) -> Result<(), Failure>,
    ) -> Result<Compiled, Error> {
        let request = Request { symbol, ..Request::new(Signature::new(&[], None)) };
        self.attempts(arena, &request, &mut |attempt, sizing, mut arena| {
            if !attempt.plan.optimising {
                attempt.plan.pipeline = &super::pipeline::QUICK_FOR_TEXT;
            }
            let mut arena = arena.scope();
            let mut function = Function::without_tables(attempt.session.target);
            let mut prepare = || {
                let capacity = Capacity { objects: objects + 2, ..sizing.fit(arena.free_bytes())? };
                function.take_tables(capacity, &mut arena)?;
                attempt.prepare(&mut function);
                fill(&mut function, &mut arena)
            };
            prepare().map_err(|failure| (failure, Pass::Build))?;
            let entry = attempt.compile_region(&mut function, &mut arena, &mut [], sizing, true)?;
            Ok((entry, function.frame.total_bytes))
        })
    }

    /// Gives the length of the code, having checked that every function that is called exists.
    pub fn finish(self) -> Result<usize, Error> {
        if self.symbols.iter().any(|symbol| symbol.is_awaited()) {
            return Err(Error::Invalid(Misuse::UndefinedSymbol));
        }
        Ok(*self.code.length)
    }

    fn attempts(
        &mut self,
        arena: &mut Arena,
        request: &Request,
        build: &mut dyn FnMut(&mut Attempt, &mut Sizing, Arena) -> Outcome,
    ) -> Result<Compiled, Error> {
        let is_unplaced = |symbol: &Symbol| symbol.offset().is_none() || self.is_writing();
        if request
            .symbol
            .is_some_and(|symbol| !self.symbols.get(symbol as usize).is_some_and(is_unplaced))
        {
            return Err(Error::Invalid(Misuse::UnknownSymbol));
        }
        let start = self.code.length();
        let regions_before = self.state.statistics.regions;
        #[cfg(feature = "verifier")]
        let skipped_before = self.state.statistics.skipped_checks;
        let mut plan = Plan::new(&self.state.options, self.state.pipeline, request);
        let mut sizing = first_sizing(&self.state.options, &plan, request);
        #[cfg(feature = "positions")]
        let map_end_before = self.state.map_end;
        loop {
            if let Some(observer) = &mut self.state.observer {
                observer.begin_function(request.symbol, start);
            }
            let outcome =
                build(&mut Attempt { session: self, plan: &mut plan }, &mut sizing, arena.scope());
            self.note_peak(arena);
            if let Some(observer) = &mut self.state.observer {
                observer.end_function(outcome.is_ok());
            }
            match outcome {
                Ok((entry, frame_bytes)) => {
                    self.accept(request, &plan, entry)?;
                    return Ok(Compiled { start, entry, end: self.code.length(), frame_bytes });
                }
                Err((failure, pass)) => {
                    self.code.roll_back(start, self.symbols);
                    self.state.shared_routines.take_if(|offset| *offset >= start);
                    self.state.statistics.regions = regions_before;
                    #[cfg(feature = "verifier")]
                    {
                        self.state.report.function = request.symbol;
                        self.state.statistics.skipped_checks = skipped_before;
                    }
                    #[cfg(feature = "positions")]
                    let details = {
                        self.state.map_end = map_end_before;
                        core::mem::take(&mut sizing.details)
                    };
                    if !plan.step_down(&mut sizing, failure, pass) {
                        #[cfg(feature = "positions")]
                        {
                            let (error, member) = (failure.during(pass), request.symbol);
                            self.state.diagnosis =
                                Some(super::Diagnosis { error, member, details });
                        }
                        return Err(failure.during(pass));
                    }
                    self.state.statistics.retries += 1;
                }
            }
        }
    }

    fn accept(&mut self, request: &Request, plan: &Plan, entry: u32) -> Result<(), Error> {
        if let Some(symbol) = request.symbol {
            #[cfg(feature = "images")]
            if self.is_writing() && at_mut(self.symbols, symbol as usize).offset() != Some(entry) {
                return Err(Error::Invalid(Misuse::Changed));
            }
            let bound = self.code.bind(at_mut(self.symbols, symbol as usize), entry);
            bound.map_err(|failure| failure.during(Pass::Emit))?;
        }
        let fell_back = !plan.optimising && self.state.options.level != Level::O0;
        let statistics = &mut self.state.statistics;
        statistics.functions += 1;
        statistics.code_bytes = self.code.length();
        statistics.unoptimised_functions += u32::from(fell_back);
        statistics.reduced_functions += u32::from(plan.reduced && !fell_back);
        Ok(())
    }

    pub(super) fn note_peak(&mut self, arena: &Arena) {
        let peak = &mut self.state.statistics.arena_peak_bytes;
        *peak = (arena.peak_bytes() as u32).max(*peak);
        arena.restart_peak();
    }
}

#[cfg(not(feature = "images"))]
impl Session<'_> {
    fn is_writing(&self) -> bool {
        false
    }

    #[inline(always)]
    fn streamed<T>(&mut self, compile: impl FnOnce(&mut Self) -> T) -> T {
        compile(self)
    }
}
