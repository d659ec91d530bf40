//! Differential testing with generated programs.
//!
//! A program's own evaluation is the reference. It is compared with the interpreter after each
//! generic pass, and with the code that the device compiles, which must also be the workstation's.

mod arithmetic;
#[path = "../../../qemu/firmware/src/bin/generated/generator/mod.rs"]
#[allow(dead_code, reason = "some of it serves only the device")]
mod generator;
mod reference;
mod shrink;
mod workstation;

use std::fmt;
use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use thimble_cli::board::Board;
use thimble_cli::emulator;
use thimble_cli::firmware::{self, Profile, Program as Image};
use thimble_core::pipeline::{Need, STAGES};
use thimble_core::{Pass, Target};

use generator::program::LARGEST_MEMORY_BYTES;
use generator::random::Random;
use generator::wire::{self, Case, Input};
use workstation::Refusal;

const CASES_PER_BOOT: u64 = 250;
const PATIENCE: Duration = Duration::from_secs(20);

/// What a campaign has covered.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub programs: u32,
    pub functions: u32,
    /// Programs that ran for too long, or did not fit a small arena.
    pub discarded: u32,
    pub runs: u32,
    pub trapped_runs: u32,
    /// Forms of programs that were interpreted.
    pub interpreted: u32,
    pub programs_on_device: u32,
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { programs, functions, discarded, runs, trapped_runs, interpreted, .. } = self;
        write!(f, "{programs} programs of {functions} functions, {discarded} more discarded; ")?;
        write!(f, "{runs} runs, {trapped_runs} to a trap; {interpreted} forms interpreted; ")?;
        write!(f, "{} programs run on the device", self.programs_on_device)
    }
}

pub struct Campaign {
    board: Board,
    target: Target,
    /// Without one, only the workstation checks.
    image: Option<PathBuf>,
    pub tally: Tally,
}

/// Which of some cases failed, and how.
struct Fault {
    position: usize,
    on_device: bool,
    message: String,
}

impl Campaign {
    pub fn on_workstation(board: Board) -> Result<Self> {
        let target = thimble_cli::workstation::target(&board)?;
        Ok(Self { board, target, image: None, tally: Tally::default() })
    }

    pub fn on_device(board: Board) -> Result<Self> {
        let profile = Profile::from_environment(Profile::Dev)?;
        let features = ["float-helpers", "panic-message", "verifier"];
        let image = firmware::build(&board, Image::Binary("generated"), &features, profile)?;
        Ok(Self { image: Some(image), ..Self::on_workstation(board)? })
    }

    /// Stops at the first failure, which it shrinks and describes.
    pub fn run(&mut self, seeds: Range<u64>) -> Result<Option<Failure>> {
        for start in seeds.clone().step_by(CASES_PER_BOOT as usize) {
            let cases: Vec<_> = (start..seeds.end.min(start + CASES_PER_BOOT)).map(case).collect();
            if let Some(fault) = self.first_fault(&cases, true)? {
                let tally = self.tally;
                let failure = self.shrink(cases[fault.position].clone(), fault)?;
                self.tally = tally;
                return Ok(Some(failure));
            }
        }
        Ok(None)
    }

    fn first_fault(&mut self, cases: &[Case], uses_device: bool) -> Result<Option<Fault>> {
        let (mut expected, mut fault) = (Vec::new(), None);
        for (position, case) in cases.iter().enumerate() {
            match self.check_on_workstation(case) {
                Ok(Some(report)) => expected.push((position, report)),
                Ok(None) => self.tally.discarded += 1,
                Err(message) => {
                    fault = Some(Fault { position, on_device: false, message });
                    break;
                }
            }
        }
        let Some(image) = self.image.as_ref().filter(|_| uses_device) else { return Ok(fault) };
        let mut request = format!("{}\n", self.features()).into_bytes();
        for &(position, _) in &expected {
            cases[position].clone().exchange(&mut |word| {
                request.extend(word.to_le_bytes());
                word
            });
        }
        let boot = emulator::boot(&self.board, image, &request, &[], PATIENCE)?;
        let reply = String::from_utf8_lossy(&boot.reply);
        let mut lines = reply.lines();
        for (position, report) in expected {
            let message = match lines.next() {
                Some(line) if line == report => {
                    self.tally.programs_on_device += 1;
                    continue;
                }
                Some(line) => format!("the device says\n  {line}\nand not\n  {report}"),
                None => boot.failure().unwrap_or_else(|| "the device ended early".into()),
            };
            return Ok(Some(Fault { position, on_device: true, message }));
        }
        Ok(fault)
    }

    /// Gives what the device should report, unless the case is of no use.
    fn check_on_workstation(&mut self, case: &Case) -> Result<Option<String>, String> {
        let program = case.program();
        let run = |&input| Some((input, reference::run(&program, input)?.outcome));
        let Some(runs) = case.inputs.iter().map(run).collect::<Option<Vec<_>>>() else {
            return Ok(None);
        };
        let mut compilation = workstation::compile(self.target, case, &program, false);
        self.tally.interpreted += compilation.interpret(&program, &runs)?;
        let code = match compilation.code {
            Ok(code) => code,
            Err(Refusal::Full) => return Ok(None),
            Err(Refusal::Fault(message)) => return Err(message),
        };
        let outcomes: Vec<_> = runs.iter().map(|&(_, outcome)| outcome).collect();
        self.tally.programs += 1;
        self.tally.functions += program.routines.len() as u32;
        self.tally.runs += outcomes.len() as u32;
        self.tally.trapped_runs += outcomes.iter().filter(|one| one.trap != 0).count() as u32;
        Ok(Some(wire::report(&code, &outcomes)))
    }

    /// Every feature of the board, as `--features` takes them.
    fn features(&self) -> String {
        let item = |(name, on)| format!("{}{name}", if on { '+' } else { '-' });
        self.board.features().map(item).collect::<Vec<_>>().join(",")
    }
}

pub use shrink::Failure;

/// Chooses a seed's options and inputs.
fn case(seed: u64) -> Case {
    let random = &mut Random::new(!seed);
    let optional = STAGES.iter().filter(|stage| stage.need == Need::Optional);
    let optional: Vec<_> = optional.map(|stage| stage.pass).collect();
    let mut case = Case {
        seed,
        dropped: Vec::new(),
        optimising: random.percent(80),
        far: random.percent(10),
        verify_each: random.percent(5),
        skipped: if random.percent(30) { random.pick(&optional) } else { Pass::Build } as u32,
        arena_bytes: random.pick(&[12, 16, 24, 32, 64, 64, 64, 256]) << 10,
        inputs: Vec::new(),
    };
    let program = case.program();
    for _ in 0..2 {
        let input = Input { seed: random.word() as u32, memory_bytes: LARGEST_MEMORY_BYTES - 100 };
        case.inputs.push(input);
        // A check that is wrongly dropped, or off by one, shows when an access just fails or fits.
        let minimum = program.sandbox.map_or(0, |sandbox| sandbox.minimum_memory_bytes);
        let mut ends = reference::run(&program, input).map_or(Vec::new(), |run| run.record_ends);
        ends.retain(|&end| end > minimum);
        if let Some(&last) = ends.last() {
            let sizes = [random.pick(&ends) - 1, last - random.below(2)];
            case.inputs.extend(sizes.map(|memory_bytes| Input { memory_bytes, ..input }));
        }
    }
    case
}
