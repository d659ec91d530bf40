//! Loads a module: validates its sections, then validates and compiles one function at a time.

use crate::declarations::Declarations;
use crate::decode::entries::Space;
use crate::decode::outline::{Contents, Outline, Section};
use crate::error::Refusal;
use crate::image::BODIES_PER_LANDMARK;
use crate::layout::Layout;
use crate::pace::Pace;
use crate::storage::Storage;
use crate::translate::{Body, Environment, Flow, hot_locals, leaves, stack_pointer};
use crate::validate::trace::Trace;
use crate::validate::{LoopWeights, Notes, validate_body, validate_sections};
use crate::{Cause, Error, Image, Options, Routine, features, shortage};
use core::cell::Cell;
use thimble_core::arena::{Arena, Exhausted, at_mut};
#[cfg(feature = "images")]
use thimble_core::compiler::Outlet;
use thimble_core::compiler::{Session, optimiser_is_linked};
use thimble_core::{Compiler, Target};

/// What makes better code, and holds of nearly every module. If one does not, compiling starts again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Guesses {
    /// Every call reaches in its short form.
    near: bool,
    /// This global is always a multiple of 8.
    stack_pointer: Option<usize>,
}

impl<'m> Image<'m> {
    /// Validates a module and compiles it into `code`, for the compiler's target.
    pub fn compile(
        compiler: &mut Compiler,
        code: &mut [u8],
        wasm: &'m [u8],
        storage: &'m mut [u8],
        options: Options<'_>,
    ) -> Result<Self, Error> {
        let mut image = Self::NOT_YET;
        Self::compile_into(&mut image, compiler, code, wasm, storage, options);
        image
    }

    /// What the place for an image holds at first.
    pub(crate) const NOT_YET: Result<Self, Error> =
        Err(Error::Storage { needed_bytes: 0, free_bytes: 0 });

    /// The same, in a place of the caller's, as each copy of an image would take the back end's stack.
    #[inline(always)]
    pub(crate) fn compile_into(
        image: &mut Result<Self, Error>,
        compiler: &mut Compiler,
        code: &mut [u8],
        wasm: &'m [u8],
        storage: &'m mut [u8],
        options: Options<'_>,
    ) {
        Self::compile_then(
            image,
            compiler,
            code,
            (wasm, storage),
            options,
            #[cfg(feature = "images")]
            Outlet::Closed,
            |_, _, _, _, _| Ok(()),
        );
    }

    /// The same, with one more piece of work that counts among the steps.
    #[inline(always)]
    pub(crate) fn compile_then(
        declared: &mut Result<Self, Error>,
        compiler: &mut Compiler,
        code: &mut [u8],
        (wasm, storage): (&'m [u8], &'m mut [u8]),
        mut options: Options<'_>,
        #[cfg(feature = "images")] outlet: Outlet<'_>,
        then: impl FnOnce(&mut Self, &mut Compiler, &mut [u8], Guesses, &Pace<'_>) -> Result<(), Error>,
    ) {
        let step = Cell::new(options.step.take());
        let callback = || {
            let mut lent = step.take();
            let goes_on = lent.as_mut().is_none_or(|step| step().is_continue());
            step.set(lent);
            goes_on
        };
        let pace = &Pace::new(&callback);
        *declared = Self::declare(compiler, wasm, storage, &options, pace);
        if let Ok(image) = declared {
            let mut guesses = Guesses { near: true, stack_pointer: None };
            if optimiser_is_linked() && compiler.optimises() && compiler.target().strict_alignment {
                guesses.stack_pointer = stack_pointer::candidate(&image.declarations, pace);
            }
            // Each guess can only be given up once.
            while pace.status().is_ok() {
                let (tried, duties) = (guesses, image.declarations.duties());
                match &mut image.compile_routines(
                    compiler,
                    code,
                    &mut guesses,
                    pace,
                    #[cfg(feature = "images")]
                    outlet,
                ) {
                    Err(Error::Compile { error: thimble_core::Error::OutOfReach, .. })
                        if tried.near =>
                    {
                        guesses.near = false
                    }
                    Err(error) => {
                        shortage::advise(error, &image.declarations.outline, pace);
                        *declared = Err(*error);
                        break;
                    }
                    Ok(()) if guesses == tried && duties == image.declarations.duties() => {
                        if let Err(error) = then(image, compiler, code, guesses, pace) {
                            *declared = Err(error);
                        }
                        break;
                    }
                    Ok(()) => {}
                }
            }
        }
        // Work that was abandoned may have ended with any error, or none.
        if let Err(error) = pace.status() {
            *declared = Err(error.into());
        }
    }

    /// Does everything up to the function bodies.
    ///
    /// The steps before the back end are out of line, to keep their frames off its stack.
    #[inline(never)]
    fn declare(
        compiler: &Compiler,
        wasm: &'m [u8],
        storage: &'m mut [u8],
        options: &Options<'_>,
        pace: &Pace<'_>,
    ) -> Result<Self, Error> {
        let contents = &mut Contents::default();
        let outline = Outline::new(wasm, contents, pace)?;
        let (needed_bytes, free_bytes) = (Self::storage_bytes(&outline), storage.len());
        let too_small = Error::Storage { needed_bytes, free_bytes };
        let mut storage = Storage::new(storage.get_mut(..needed_bytes).ok_or(too_small)?, pace);
        pace.status()?;
        let routines = Routine::symbol_count(&outline);
        let mut kept = storage.take(1);
        kept.fill(*outline.contents);
        let [kept] = kept.keep() else { return Err(too_small) };
        let mut declarations = Declarations::new(Outline { wasm, contents: kept }, &mut storage);
        declarations.takes_memories = features::MULTI_MEMORY && !options.has_one_memory;
        // There are two routines for each type, and none has an end yet.
        let mut ends = storage.take(routines);
        validate_sections(&mut declarations, &mut ends, pace)?;
        ends.fill(0);
        declarations.settle_least_memory(options.partial_memory_bytes);
        Ok(Self {
            layout: Layout::new(&declarations, compiler.target().pointer_bytes()),
            declarations,
            symbols: storage.take(routines),
            ends,
            landmarks: storage.take(Self::landmark_count(&outline)),
            #[cfg(feature = "images")]
            body_ends: None,
            entry: 0,
            code_bytes: 0,
            operators: 0,
            conduct: options.conduct,
            target_routine: compiler.target().routine_address(),
        })
    }

    /// It stops early if it has to give up a guess or finds a new duty, or if the load is abandoned.
    #[inline(never)]
    pub(crate) fn compile_routines(
        &mut self,
        compiler: &mut Compiler,
        code: &mut [u8],
        guesses: &mut Guesses,
        pace: &Pace<'_>,
        #[cfg(feature = "images")] outlet: Outlet<'_>,
    ) -> Result<(), Error> {
        let Self { declarations, layout, ends, .. } = self;
        let (conduct, duties) = (self.conduct, declarations.duties());
        let is_thorough = compiler.is_thorough();
        let (optimises, step) = (optimiser_is_linked() && compiler.optimises(), || pace.step());
        #[cfg(not(feature = "images"))]
        let (mut session, mut arena) = compiler.session(code, &mut self.symbols, !guesses.near);
        #[cfg(feature = "images")]
        let (mut session, mut arena) = compiler.session(code, &mut [], !guesses.near);
        #[cfg(feature = "images")]
        session.set_outlet(outlet, &mut self.symbols);
        session.set_step(&step);
        let entry = session.entry_routine(&mut arena, conduct.is_watched())?;
        (self.entry, *at_mut(ends, 0), self.operators) = (entry.entry, entry.end, 0);

        let (target, stack_pointer) = (session.target(), guesses.stack_pointer);
        let leaves = if is_thorough { leaves::find(declarations, &mut arena, pace) } else { &[] };
        let environment = &Environment { layout, target, conduct, stack_pointer, pace, leaves };
        let mut bodies = declarations.outline.reader(Section::Code);
        for (number, function) in defined_functions(declarations).enumerate() {
            if !pace.step() {
                return Ok(());
            }
            // Each later body overwrites the place of a landmark, until its own does.
            if let Some(landmark) =
                self.landmarks.get_mut(number.wrapping_sub(1) / BODIES_PER_LANDMARK)
            {
                *landmark = bodies.position as u32;
            }
            let (arena_bytes, scope) = (arena.free_bytes(), &mut arena.scope());
            let mut body = Body::new(function, &mut bodies);
            bodies.status()?;
            let mut flow = Flow::default();
            let wanted_flow = optimises.then_some((&mut flow, target, is_thorough));
            validate_next(declarations, &mut body, wanted_flow, scope, pace)?;
            if duties != declarations.duties() {
                return Ok(());
            }
            if conduct.only_tests_flag() {
                body.make_room_for_strips();
            }
            self.operators += body.summary.operators;
            if optimiser_is_linked()
                && !stack_pointer::survey(&mut body, stack_pointer, scope, pace)
            {
                guesses.stack_pointer = None;
                return Ok(());
            }
            if optimiser_is_linked() {
                hot_locals::choose(&mut body, target, is_thorough, scope, pace);
            }
            match environment.compile_function(declarations, &mut session, scope, &body, &mut flow)
            {
                Ok(compiled) => {
                    let symbol = Routine::Function(function).symbol(&declarations.outline);
                    *at_mut(ends, symbol) = compiled.end;
                }
                Err(error) => return Err(shortage::blame(error, &body, arena_bytes)),
            }
        }
        bodies.finish()?;

        compile_adapters(environment, declarations, &mut session, &mut arena, ends)?;
        self.code_bytes = session.finish()?;
        self.layout.add_tail_area(self.declarations.tail_slots());
        Ok(())
    }
}

#[inline(never)]
fn compile_adapters(
    environment: &Environment<'_>,
    module: &Declarations<'_>,
    session: &mut Session<'_>,
    arena: &mut Arena<'_>,
    ends: &mut [u32],
) -> Result<(), thimble_core::Error> {
    for adapter in module.adapters() {
        environment.pace.step().then_some(()).ok_or(thimble_core::Error::Abandoned)?;
        let compiled = environment.compile_adapter(module, session, arena, adapter)?;
        *at_mut(ends, adapter.1.symbol(&module.outline)) = compiled.end;
    }
    Ok(())
}

pub(crate) fn validate(
    compiler: &mut Compiler,
    wasm: &[u8],
    storage: &mut [u8],
) -> Result<(), Error> {
    let pace = &Pace::unwatched();
    let declarations =
        &mut Image::declare(compiler, wasm, storage, &Options::new(), pace)?.declarations;
    let mut bodies = declarations.outline.reader(Section::Code);
    for function in defined_functions(declarations) {
        let (arena, body) = (&mut compiler.arena(), &mut Body::new(function, &mut bodies));
        bodies.status()?;
        if let Err(refusal) = validate_next(declarations, body, None, arena, pace) {
            let mut error = refusal.into();
            shortage::advise(&mut error, &declarations.outline, pace);
            return Err(error);
        }
    }
    Ok(bodies.finish()?)
}

fn defined_functions(module: &Declarations<'_>) -> core::ops::Range<usize> {
    module.outline.imported(Space::Function)..module.functions.len()
}

/// Validates a body, and solves `flow` if the body may need several regions, for a target and at `-O2`
/// or not. The tables of both stay in the arena.
#[inline(never)]
fn validate_next<'a, 'm>(
    module: &mut Declarations<'m>,
    body: &mut Body<'a, 'm>,
    flow: Option<(&mut Flow<'a>, &Target, bool)>,
    arena: &mut Arena<'a>,
    pace: &Pace<'_>,
) -> Result<(), Refusal> {
    let params = module.function_signature(body.function).params;
    body.parameters = params.len();
    body.locals.read(&mut body.reader, params, arena, pace)?;
    let free_bytes = arena.free_bytes();
    // At `-O2` a loop may take twice its room, and a call more than that.
    let growth = if flow.as_ref().is_some_and(|flow| flow.2) { 3 } else { 1 };
    let flow_bytes = Flow::most_bytes(growth * body.reader.remaining(), free_bytes);
    let mut flow = flow.filter(|_| optimiser_is_linked() && flow_bytes != 0);
    let lent_bytes = free_bytes - if flow.is_some() { flow_bytes } else { 0 };
    let mut outcome =
        Err(Refusal { cause: Cause::ArenaForNesting, offset: body.reader.mark as u32 });
    let table = arena.collect::<u32, Exhausted>(lent_bytes, |lent, table| {
        let trace = Trace::for_body(&body.reader, flow.is_some(), lent);
        let loops = flow.as_ref().map(|(_, target, _)| LoopWeights::new(table, target));
        let (reader, locals, mut notes) =
            (body.reader.clone(), &mut body.locals, Notes { trace, loops });
        let summary = validate_body(module, body.function, reader, locals, &mut notes, lent, pace);
        outcome = summary.map(|summary| body.summary = summary);
        let trace = notes.trace;
        if let Some((flow, ..)) = flow.as_mut().filter(|_| outcome.is_ok()) {
            flow.solve(body, &trace, table, pace);
        }
        Ok(())
    });
    match (flow, table) {
        (Some((flow, ..)), Ok(table)) => flow.table = table,
        (Some((flow, ..)), Err(_)) => *flow = Flow::default(),
        (None, _) => {}
    }
    outcome
}
