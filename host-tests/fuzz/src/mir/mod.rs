//! The reader takes or refuses any text. What it takes prints, reads back, and survives the passes.

mod rewording;

pub use rewording::reword;

use thimble_core::checker::Checker;
use thimble_core::compiler::Observer;
use thimble_core::compiler::pipeline::{Need, STAGES};
use thimble_core::ir::Function;
use thimble_core::text::{self, Opt, Problem};
use thimble_core::{Error, Pass, Target};
use thimble_protocol::generator::random::Random;

use crate::setup::{CODE_BYTES, Setup};

pub fn check(input: &[u8]) -> bool {
    let Some((mut setup, source)) = Setup::take(input) else { return false };
    let target = *setup.compiler.target();
    let Ok(file) = text::read(&target, source) else { return false };
    let Ok(printed) = Opt::default().run(&target, &file) else { return false };
    assert_reads_back(&target, &printed);

    let passes = chosen_passes(setup.spare_bits, source);
    match (Opt { passes, verify_each: true, ..Opt::default() }).run(&target, &file) {
        Ok(printed) => assert_reads_back(&target, &printed),
        Err(problem @ Problem::Faulty { .. }) => panic!("{problem}"),
        Err(problem) => judge(&setup, &problem),
    }
    setup.compiler.set_observer(Some(Box::new(Checking::default())));
    let compiled = file.compile(&mut setup.compiler, &mut vec![0; CODE_BYTES]);
    compiled.inspect_err(|problem| judge(&setup, problem)).is_ok()
}

/// One pass, or else most of the pipeline from some point on, with a pass out of its place.
fn chosen_passes(choice: u8, source: &[u8]) -> Vec<Pass> {
    if let Some(stage) = STAGES.get(usize::from(choice)) {
        return vec![stage.pass];
    }
    let random = &mut Random::new(u64::from(choice) << 32 | source.len() as u64);
    let first = random.index(STAGES.len()).min(random.index(STAGES.len()));
    let kept = STAGES[first..].iter().filter(|it| it.need == Need::Always || random.index(4) > 0);
    let mut passes: Vec<_> = kept.map(|stage| stage.pass).collect();
    passes.insert(random.index(passes.len() + 1), STAGES[random.index(STAGES.len())].pass);
    passes
}

/// Allocation must keep every value.
#[derive(Default)]
struct Checking(Checker);

impl Observer for Checking {
    fn after_pass(&mut self, pass: Pass, function: &Function, _: usize) {
        if let Err(mismatch) = self.0.after_pass(pass, function) {
            panic!("{mismatch}");
        }
    }
}

fn judge(setup: &Setup, problem: &Problem) {
    match *problem {
        // Text can ask for an operation at a type that the builder never gives it.
        Problem::Failed { error: Error::Unsupported { .. }, .. } => {}
        Problem::Failed { error, .. } => setup.judge(Some(error)),
        _ => {}
    }
}

fn assert_reads_back(target: &Target, printed: &str) {
    let file = text::read(target, printed.as_bytes());
    let file = file.unwrap_or_else(|error| panic!("this does not read back, {error}:\n{printed}"));
    if let Err(problem) = Opt::default().run(target, &file) {
        panic!("this reads back as faulty, {problem}:\n{printed}");
    }
}
