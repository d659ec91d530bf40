//! Makes a failing case small.

use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::bench::Bench;
use crate::case::{AMPLE_ARENA_BYTES, Case};

const CANDIDATES_PER_BOOT: usize = 24;
/// Shorter than a campaign's, since a hang is now the likely outcome.
const PATIENCE: Duration = Duration::from_secs(4);
/// After this, what has been reached will do.
const TIME_LIMIT: Duration = Duration::from_secs(90);
/// Runs of up to this many parts are tried at every place, and longer ones end to end.
const SLIDING_PARTS: usize = 4;

pub struct Failure<C> {
    pub case: C,
    pub on_device: bool,
    pub message: String,
}

impl<C: Case> Failure<C> {
    pub fn shrink(&mut self, bench: &Bench) -> Result<()> {
        let start = Instant::now();
        self.simplify_options(bench)?;
        let parts = self.case.parts();
        let halvings = std::iter::successors(Some(parts), |length| Some(length * 2 / 3));
        let long = halvings.take_while(|&length| length > SLIDING_PARTS);
        for length in long.chain((1..=SLIDING_PARTS).rev()) {
            let step = if length > SLIDING_PARTS { length } else { 1 };
            // From the end, where what goes cannot change what the rest computes.
            let ends = (1..=parts).rev().step_by(step);
            let mut runs = ends.map(|end| end.saturating_sub(length)..end).peekable();
            while runs.peek().is_some() && start.elapsed() < TIME_LIMIT {
                self.leave_out_some(bench, &mut runs)?;
            }
        }
        self.simplify_options(bench)
    }

    fn simplify_options(&mut self, bench: &Bench) -> Result<()> {
        let changes: [fn(&mut C); 4] = [
            |case| case.settings().arena_bytes = AMPLE_ARENA_BYTES,
            |case| case.settings().skipped = None,
            |case| case.settings().level = 1,
            C::drop_own_option,
        ];
        for change in changes {
            let mut candidate = self.case.clone();
            change(&mut candidate);
            if candidate.options() != self.case.options() {
                self.adopt_last(bench, vec![candidate])?;
            }
        }
        Ok(())
    }

    /// Finds which of the next runs can go by themselves, and then how many of those together.
    fn leave_out_some(
        &mut self,
        bench: &Bench,
        runs: &mut dyn Iterator<Item = Range<usize>>,
    ) -> Result<()> {
        let valid = runs.filter_map(|run| Some((run.clone(), self.case.without(run)?)));
        let (runs, alone): (Vec<_>, Vec<_>) = valid.take(CANDIDATES_PER_BOOT).unzip();
        let mut together: Vec<C> = Vec::new();
        for (run, fault) in runs.into_iter().zip(self.faults(bench, &alone)?) {
            if fault.is_some() {
                together.extend(together.last().unwrap_or(&self.case).without(run));
            }
        }
        self.adopt_last(bench, together)
    }

    fn adopt_last(&mut self, bench: &Bench, candidates: Vec<C>) -> Result<()> {
        let faults = self.faults(bench, &candidates)?;
        let failing = candidates.into_iter().zip(faults).filter_map(|(case, it)| Some((case, it?)));
        if let Some((case, message)) = failing.last() {
            (self.case, self.message) = (case, message);
        }
        Ok(())
    }

    /// How each candidate fails, if it does so on the same machine.
    fn faults(&self, bench: &Bench, candidates: &[C]) -> Result<Vec<Option<String>>> {
        let prepared = candidates.iter().map(|case| case.prepare(bench.target, false));
        if !self.on_device {
            return Ok(prepared.map(Result::err).collect());
        }
        let prepared: Vec<_> = prepared.map(|outcome| outcome.ok().flatten()).collect();
        let ready: Vec<_> = prepared.iter().flatten().collect();
        let mut faults = bench.run(&ready, PATIENCE)?.into_iter();
        Ok(prepared.iter().map(|case| case.as_ref().and_then(|_| faults.next()?)).collect())
    }
}
