//! One attempt at a function: takes each region through the pipeline, and emits it.

use super::Session;
#[cfg(feature = "positions")]
use super::mapping::Mapping;
use super::pipeline::Stage;
use super::plan::Plan;
use crate::arena::Arena;
use crate::builder::{RegionSink, Sizing};
use crate::emit::{self, Assembly, Symbol};
use crate::error::{Failure, Misuse, Pass, Resource};
use crate::ir::{Form, Function, Oddities, linked};
use core::slice;

pub(super) struct Attempt<'a, 's> {
    pub session: &'a mut Session<'s>,
    pub plan: &'a mut Plan,
}

impl RegionSink for Attempt<'_, '_> {
    fn new_tag(&mut self) -> u16 {
        let tag = &mut self.session.state.last_tag;
        *tag = tag.wrapping_add(1);
        *tag
    }

    fn symbol_count(&self) -> usize {
        self.session.symbols.len()
    }

    fn code(&mut self) -> Assembly<'_> {
        let code = &mut self.session.code;
        Assembly { bytes: code.bytes, length: code.length, ..*code }
    }

    fn retry_region(
        &mut self,
        sizing: &mut Sizing,
        kept_bytes: u32,
        failure: Failure,
        during: Pass,
    ) -> bool {
        // Larger tables need a new attempt, but a smaller region needs less of them.
        let failure = match failure.resource() {
            Some(Resource::Variables | Resource::Labels) => Failure::full(Resource::Arena),
            _ => failure,
        };
        if !linked::CONVENTIONS
            || self.plan.frame_grew
            || !self.plan.step_down(sizing, failure, during)
        {
            return false;
        }
        // A region's branches are linked last, so none of them waits for a symbol.
        self.session.code.roll_back(kept_bytes, &mut []);
        self.session.state.shared_routines.take_if(|offset| *offset >= kept_bytes);
        self.session.state.statistics.retries += 1;
        true
    }

    fn prepare(&self, function: &mut Function) {
        function.far = self.session.code.far;
        #[cfg(feature = "text")]
        if self.session.state.observer.as_ref().is_some_and(|observer| observer.wants_listing()) {
            function.positions.keep_on_heap(function.instruction_capacity());
        }
    }

    fn compile_region(
        &mut self,
        function: &mut Function,
        scratch: &mut Arena,
        labels: &mut [Symbol],
        sizing: &mut Sizing,
        is_first: bool,
    ) -> Result<u32, (Failure, Pass)> {
        let outgoing_bytes = function.frame.outgoing_bytes.next_multiple_of(8);
        function.optimising = self.plan.optimising;
        self.passed(Pass::Build, function, scratch)?;
        #[cfg(feature = "workstation")]
        if self.session.state.observer.as_mut().is_some_and(|it| it.takes_region(function, labels))
        {
            return Ok(0);
        }
        let mut stages = self.plan.pipeline.stages.iter();
        while stages.len() > 0 {
            self.run_until_reshaped(&mut stages, function, &mut scratch.scope(), sizing)?;
        }
        if !is_first && function.frame.outgoing_bytes > outgoing_bytes {
            sizing.outgoing_bytes = function.frame.outgoing_bytes.max(2 * outgoing_bytes);
            self.plan.frame_grew = true;
            return Err((Failure::full(Resource::Frame), Pass::Frame));
        }
        if function.form != Form::Framed {
            return Err((Misuse::WrongForm.into(), Pass::Emit));
        }

        let emitted = self.emit(function, &mut scratch.scope(), labels);
        let start = emitted.map_err(|failure| (failure, Pass::Emit))?;
        self.report_pass(Pass::Emit, function, scratch);
        // The prologue and epilogue of a cut function are not regions of the front end's.
        self.session.state.statistics.regions +=
            u32::from(is_first || function.epilogue_label.is_some());
        Ok(start)
    }
}

impl Attempt<'_, '_> {
    /// Gives the offset of the region's code.
    #[inline(always)]
    fn emit(
        &mut self,
        function: &mut Function,
        scratch: &mut Arena,
        labels: &mut [Symbol],
    ) -> Result<u32, Failure> {
        let Session { code, symbols, state, .. } = &mut *self.session;
        #[cfg(feature = "images")]
        {
            state.helpers_used = state.helpers_used.max(function.helpers_used.into());
        }
        if function.may_hold(Oddities::IMPLICIT_DEFINITIONS) {
            emit::drop_implicit_definitions(function);
        }
        if let Some(place_literals) = code.encoder.place_literals {
            place_literals(function, code)?;
        }
        let shared_routines = &mut state.shared_routines;
        let output = emit::Output { code, labels, symbols, shared_routines, listing: None };
        #[cfg(feature = "positions")]
        {
            let mut observer = state.observer.as_deref_mut().filter(|it| it.wants_listing());
            let mut mapping = match state.options.code_map {
                true => Mapping::new(function, scratch)?,
                false => Mapping::default(),
            };
            let is_heard = observer.is_some() || mapping.is_wanted();
            let listing = &mut |function: &Function, id, offset, size| {
                mapping.note(function, id, offset, size);
                observer.iter_mut().for_each(|it| it.placed(function, id, offset, size));
            };
            let listing = is_heard.then_some(listing as _);
            let start = emit::run(function, emit::Output { listing, ..output }, scratch)?;
            mapping.append(code, start, &mut state.map_end).map(|()| start)
        }
        #[cfg(not(feature = "positions"))]
        emit::run(function, output, scratch)
    }

    /// Runs the passes that can share one graph.
    fn run_until_reshaped(
        &mut self,
        stages: &mut slice::Iter<Stage>,
        function: &mut Function,
        scratch: &mut Arena,
        sizing: &mut Sizing,
    ) -> Result<(), (Failure, Pass)> {
        let (mut shape, find_shape) = (None, self.plan.pipeline.find_shape);
        for stage in stages {
            if !stage.accepts(function.form) || !self.plan.runs(stage) {
                continue;
            }
            stage
                .apply_with(
                    function,
                    self.session.target.backend(),
                    &mut shape,
                    find_shape,
                    scratch,
                )
                .map_err(|failure| (failure, stage.pass))?;
            if core::mem::take(&mut function.did_less) {
                if self.plan.can_shrink(sizing) {
                    return Err((Failure::full(Resource::Arena), stage.pass));
                }
                self.plan.reduced = true;
            }
            self.passed(stage.pass, function, scratch)?;
            if function.reshaped {
                break;
            }
            #[cfg(feature = "verifier")]
            if self.session.state.options.verify_each
                && shape.is_some_and(|shape| !shape.describes(function))
            {
                return Err((Failure::INTERNAL, stage.pass));
            }
        }
        Ok(())
    }

    fn passed(
        &mut self,
        pass: Pass,
        function: &Function,
        scratch: &mut Arena,
    ) -> Result<(), (Failure, Pass)> {
        self.report_pass(pass, function, scratch);
        if !function.step() {
            return Err((Failure::ABANDONED, pass));
        }
        #[cfg(feature = "verifier")]
        if self.session.state.options.verify_each {
            let verified = crate::verifier::verify(
                function,
                self.session.target.backend(),
                &mut scratch.scope(),
                pass,
                &mut self.session.state.report,
            );
            self.session.note_peak(scratch);
            self.session.state.statistics.skipped_checks +=
                self.session.state.report.skipped_checks;
            verified.map_err(|failure| (failure, pass))?;
        }
        Ok(())
    }

    #[inline(never)]
    fn report_pass(&mut self, pass: Pass, function: &Function, scratch: &Arena) {
        if let Some(observer) = &mut self.session.state.observer {
            observer.after_pass(
                pass,
                function,
                scratch.peak_bytes().saturating_sub(scratch.used_bytes()),
            );
            self.session.note_peak(scratch);
        }
    }
}
