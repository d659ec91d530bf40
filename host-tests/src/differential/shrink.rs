//! Makes a failing case small, and writes it out.

use std::fmt;
use std::path::PathBuf;

use anyhow::Result;
use thimble_cli::setup::announce;
use thimble_core::Pass;

use super::generator::wire::Case;
use super::{Campaign, Fault, workstation};

/// How many candidates go to the device at once. Those after the first that fails are wasted.
const CANDIDATES_PER_BOOT: usize = 6;

pub struct Failure {
    pub seed: u64,
    summary: String,
    file: PathBuf,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}\nshrunk to {}", self.summary, self.file.display())
    }
}

impl Campaign {
    pub(super) fn shrink(&mut self, mut case: Case, mut fault: Fault) -> Result<Failure> {
        // Shrinking a hang takes long, and the seed should not wait for it.
        announce(&format!("shrinking seed {} on {}: {}", case.seed, self.board, fault.message));
        let statements = case.program().routines.into_iter().flat_map(|one| one.statements);
        case.dropped = vec![false; statements.filter(|one| one.is_optional()).count()];
        let simpler: [fn(&mut Case); 3] = [
            |case| case.arena_bytes = 256 << 10,
            |case| case.far = false,
            |case| case.skipped = Pass::Build as u32,
        ];
        let mut length = case.dropped.len().next_power_of_two();
        while length > 1 {
            length /= 2;
            // From the end, where what goes cannot change what the rest computes.
            let mut ends: Vec<_> = (0..=case.dropped.len()).rev().step_by(length).collect();
            while !ends.is_empty() {
                ends.retain(|&end| case.dropped[end.saturating_sub(length)..end].contains(&false));
                let drop_run = |&end: &usize| {
                    let mut candidate = case.clone();
                    candidate.dropped[end.saturating_sub(length)..end].fill(true);
                    candidate
                };
                let candidates: Vec<_> =
                    ends.iter().take(CANDIDATES_PER_BOOT).map(drop_run).collect();
                let tried = self.adopt_first(&candidates, &mut case, &mut fault)?;
                ends.drain(..tried);
            }
        }
        for simplify in simpler {
            let mut candidate = case.clone();
            simplify(&mut candidate);
            self.adopt_first(&[candidate], &mut case, &mut fault)?;
        }
        self.describe(&case, &fault)
    }

    /// Takes the first candidate that fails in the same place, and says how many were tried.
    fn adopt_first(
        &mut self,
        candidates: &[Case],
        case: &mut Case,
        fault: &mut Fault,
    ) -> Result<usize> {
        let Some(found) = self.first_fault(candidates, fault.on_device)? else {
            return Ok(candidates.len());
        };
        let tried = found.position + 1;
        if found.on_device == fault.on_device {
            (*case, *fault) = (candidates[found.position].clone(), found);
        }
        Ok(tried)
    }

    fn describe(&self, case: &Case, fault: &Fault) -> Result<Failure> {
        let Case { seed, arena_bytes, .. } = *case;
        let mut summary = format!("seed {seed} fails on {}", self.board);
        summary += &format!(" at -O{} in {arena_bytes} bytes", u8::from(case.optimising));
        if case.skipped != Pass::Build as u32 {
            summary += &format!(" without {}", Pass::ALL[case.skipped as usize]);
        }
        summary += &format!("{}: {}", if case.far { " with far calls" } else { "" }, fault.message);

        let target = self.board.architecture().name();
        let mut text =
            format!("# target: {target}\n# features: {}\n# passes: none\n", self.features());
        text.extend(summary.lines().map(|line| format!("#   {line}\n")));
        text += &workstation::compile(self.target, case, &case.program(), true).text();
        let folder = crate::checkout_dir().join("target/differential");
        let file = folder.join(format!("{}-{seed}.mir", self.board));
        std::fs::create_dir_all(&folder)?;
        std::fs::write(&file, text)?;
        Ok(Failure { seed, summary, file })
    }
}
