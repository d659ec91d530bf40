//! Runs seeds of one kind on one target until enough have passed.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use thimble_cli::board::{Architecture, Board};
use thimble_cli::firmware::Profile;
use thimble_protocol::generator::cases::ProgramCase;

use crate::bench::Bench;
use crate::case::{Case, features};
use crate::modules::Module;
use crate::shrink::Failure;
use crate::tally::Tally;

const PATIENCE: Duration = Duration::from_secs(20);
/// Past this many failures a campaign gives up.
const MOST_FAILURES: u64 = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Functions,
    Modules,
    /// Modules of loops that run up to the memory's edges.
    Loops,
}

pub struct Campaign {
    pub kind: Kind,
    pub architecture: Architecture,
    /// As `--features` takes them. With `None` they change from boot to boot.
    pub features: Option<String>,
    pub first_seed: u64,
    /// How many functions, or modules, are to be run.
    pub goal: u64,
    /// The profile of the device's image. With `None` only the workstation checks.
    pub firmware: Option<Profile>,
    /// For how many programs in a hundred the device may run the workstation's code, and not
    /// compile its own.
    pub shipped_percent: u64,
    /// How many failures to shrink. Later ones are likely to be the same.
    pub most_shrunk: u64,
}

pub enum Event<'a> {
    /// The workstation starts on this seed, or with `None` has done its part of a batch.
    Preparing(Option<u64>),
    Progress(&'a Tally),
    /// A failure, or the file that one was shrunk to.
    Report(String),
}

impl Kind {
    /// How far a tally has come toward a goal.
    pub fn count(self, tally: &Tally) -> u64 {
        if self == Self::Functions { tally.functions } else { tally.cases }
    }

    /// Enough that the emulator's start hardly counts.
    fn seeds_per_boot(self) -> u64 {
        if self == Self::Functions { 1000 } else { 250 }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Functions => "functions",
            Self::Modules => "modules",
            Self::Loops => "loops",
        })
    }
}

/// The choices of features that a campaign takes in turn.
fn variations(architecture: Architecture) -> &'static [&'static str] {
    match architecture {
        Architecture::Riscv32 => &[
            "",
            "+d,+zba,+zbb",
            "-m,-c",
            "+f",
            "+zba,+zbb,-strict-align",
            "+d,-strict-align",
            "-strict-align",
            "+d,-c",
            "-m,+zbb",
            "+misaligned-handler",
        ],
        Architecture::Riscv64 => &[
            "",
            "-f",
            "+zba,+zbb",
            "-m,-c",
            "-d,+zba",
            "-strict-align",
            "-f,+zbb,-strict-align",
            "+misaligned-handler",
        ],
        Architecture::Aarch64 => &["", "-strict-align", "-fp", "", "-fp,-strict-align"],
        Architecture::Hexagon => {
            &["", "+tiny-core", "-hardware-loops", "", "+tiny-core,-hardware-loops"]
        }
    }
}

impl Campaign {
    /// It carries on after a failure, and counts it in the tally.
    pub fn run(&self, listener: &mut dyn FnMut(Event)) -> Result<Tally> {
        let (mut tally, mut seed) = (Tally::default(), self.first_seed);
        while !self.is_over(&tally) {
            let variations = variations(self.architecture);
            let turn = seed / self.kind.seeds_per_boot() % variations.len() as u64;
            let features = self.features.as_deref().unwrap_or(variations[turn as usize]);
            let board = Board::new(self.architecture).with_features(features)?;
            let bench = Bench::new(board, self.firmware)?;
            match self.kind {
                Kind::Functions => {
                    self.batch(ProgramCase::new, &bench, &mut seed, &mut tally, listener)
                }
                Kind::Modules => self.batch(Module::new, &bench, &mut seed, &mut tally, listener),
                Kind::Loops => self.batch(Module::looping, &bench, &mut seed, &mut tally, listener),
            }?;
            listener(Event::Progress(&tally));
        }
        Ok(tally)
    }

    /// A failure counts toward the goal, so that a run of one seed ends with that seed.
    fn is_over(&self, tally: &Tally) -> bool {
        self.kind.count(tally) + tally.failed >= self.goal || tally.failed >= MOST_FAILURES
    }

    /// Takes seeds up to the next change of features.
    fn batch<C: Case>(
        &self,
        new: fn(u64) -> C,
        bench: &Bench,
        next_seed: &mut u64,
        tally: &mut Tally,
        listener: &mut dyn FnMut(Event),
    ) -> Result<()> {
        let (mut ready, mut failures, mut foreseen) = (Vec::new(), Vec::new(), *tally);
        loop {
            let seed = std::mem::replace(next_seed, next_seed.wrapping_add(1));
            listener(Event::Preparing(Some(seed)));
            let case = new(seed);
            match case.prepare(bench.target, seed % 100 < self.shipped_percent) {
                Ok(Some(prepared)) => {
                    foreseen += prepared.tally;
                    ready.push((seed, case, prepared));
                }
                Ok(None) => tally.discarded += 1,
                Err(message) => {
                    foreseen.failed += 1;
                    failures.push((seed, Failure { case, on_device: false, message }));
                }
            }
            if self.is_over(&foreseen) || next_seed.is_multiple_of(self.kind.seeds_per_boot()) {
                break;
            }
        }
        listener(Event::Preparing(None));

        let cases: Vec<_> = ready.iter().map(|(.., prepared)| prepared).collect();
        let faults = bench.run(&cases, PATIENCE)?;
        for ((seed, case, prepared), fault) in ready.into_iter().zip(faults) {
            match fault {
                Some(message) => failures.push((seed, Failure { case, on_device: true, message })),
                None => *tally += prepared.tally,
            }
        }
        for (seed, mut failure) in failures {
            tally.failed += 1;
            if tally.failed <= MOST_FAILURES {
                listener(Event::Report(self.describe(bench, seed, &failure)));
            }
            if tally.failed <= self.most_shrunk {
                failure.shrink(bench)?;
                let file = self.write_test(bench, seed, &failure)?;
                listener(Event::Report(format!("  seed {seed} is shrunk to {}", file.display())));
            }
        }
        Ok(())
    }

    fn describe(&self, bench: &Bench, seed: u64, failure: &Failure<impl Case>) -> String {
        let (kind, board) = (self.kind, &bench.board);
        format!(
            "seed {seed} fails on {board} at {}: {}\n  \
             again: cargo campaign --{kind} 1 --seed {seed} {}:{}",
            failure.case.options(),
            failure.message,
            self.architecture.name(),
            features(board),
        )
    }

    fn write_test(
        &self,
        bench: &Bench,
        seed: u64,
        failure: &Failure<impl Case>,
    ) -> Result<PathBuf> {
        let Failure { case, message, .. } = failure;
        let comment = format!("On {} at {}: {message}", bench.board, case.options());
        let (extension, text) = case.as_test(&bench.board, bench.target, &comment);
        let folder = host_tests::checkout_dir().join("target/differential");
        let file = folder.join(format!("{}-{seed}.{extension}", bench.board));
        std::fs::create_dir_all(&folder)?;
        std::fs::write(&file, text)?;
        Ok(file)
    }
}
