//! The workstation's compilation of a case, with the verifier and the allocation checker on.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use thimble_core::checker::Checker;
use thimble_core::compiler::Observer;
use thimble_core::ir::{Form, Function};
use thimble_core::{Compiler, Error, Pass, Statistics, Target};
use thimble_protocol::generator::cases::{CODE_BYTES, Settings};

use crate::case::AMPLE_ARENA_BYTES;

pub struct Compiled {
    pub code: Vec<u8>,
    pub statistics: Statistics,
}

/// Why a front end made no code.
pub enum Refusal {
    BackEnd(Error),
    Other(String),
}

#[derive(Default)]
struct Findings<O> {
    observer: O,
    checker: Checker,
    level: u8,
    first_mismatch: Option<String>,
}

/// The compiler keeps its observer, so the findings are shared with it.
struct Shared<O>(Arc<Mutex<Findings<O>>>);

impl<O> Shared<O> {
    fn findings(&self) -> MutexGuard<'_, Findings<O>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<O: Observer> Observer for Shared<O> {
    fn begin_function(&mut self, symbol: Option<u32>, offset: u32) {
        self.findings().observer.begin_function(symbol, offset);
    }

    fn end_function(&mut self, kept: bool) {
        self.findings().observer.end_function(kept);
    }

    fn after_pass(&mut self, pass: Pass, function: &Function, scratch_peak_bytes: usize) {
        let findings = &mut *self.findings();
        findings.observer.after_pass(pass, function, scratch_peak_bytes);
        if matters_to_checker(pass, function, findings.level)
            && let Err(mismatch) = findings.checker.after_pass(pass, function)
        {
            findings.first_mismatch.get_or_insert(format!("the checker says: {mismatch}"));
        }
    }
}

/// The checker is slow, and its proof for allocated code covers the passes before that too.
/// But the pipeliner writes new code, so at `-O2` one proof ends before it and another starts after it.
fn matters_to_checker(pass: Pass, function: &Function, level: u8) -> bool {
    function.form >= Form::Physical && Checker::PASSES.contains(&pass)
        || function.form < Form::Virtual
        || level == 2 && matches!(pass, Pass::CopyHoisting | Pass::Pipeliner)
}

/// Runs `front_end`, which gives the length of its code. `None` is an honest lack of room.
pub fn compile<O: Observer + Default + Send + 'static>(
    target: Target,
    settings: Settings,
    observer: &mut O,
    front_end: impl FnOnce(&mut Compiler, &mut [u8]) -> Result<usize, Refusal>,
) -> Result<Option<Compiled>, String> {
    let shared = Shared(Arc::default());
    std::mem::swap(&mut shared.findings().observer, observer);
    shared.findings().level = settings.level;
    let attempt = || {
        let options = settings.options().verify_each(true);
        let mut compiler = Compiler::new(target, options).map_err(|error| error.to_string())?;
        compiler.set_observer(Some(Box::new(Shared(shared.0.clone()))));
        let mut code = vec![0; CODE_BYTES];
        match front_end(&mut compiler, &mut code) {
            Ok(length) => Ok(Some(Compiled {
                code: code[..length].into(),
                statistics: compiler.statistics(),
            })),
            Err(Refusal::BackEnd(Error::Full { .. }))
                if settings.arena_bytes < AMPLE_ARENA_BYTES =>
            {
                Ok(None)
            }
            Err(Refusal::BackEnd(error @ Error::Verification { .. })) => {
                Err(format!("{error}: {}", compiler.report()))
            }
            Err(Refusal::BackEnd(error)) => Err(error.to_string()),
            Err(Refusal::Other(message)) => Err(message),
        }
    };
    let outcome = catch_unwind(AssertUnwindSafe(attempt));
    let outcome = outcome.unwrap_or_else(|_| Err("the compiler panicked".into()));
    let findings = &mut *shared.findings();
    std::mem::swap(&mut findings.observer, observer);
    findings.first_mismatch.take().map_or(outcome, Err)
}
