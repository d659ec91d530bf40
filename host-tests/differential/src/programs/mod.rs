//! Programs for the builder. A program's own evaluation is the reference, for the interpreter after
//! each generic pass and for the device.

mod arithmetic;
mod forms;
mod reference;

use std::ops::Range;

use thimble_cli::board::Board;
use thimble_core::Target;
use thimble_core::compiler::pipeline::{Need, STAGES, Stage};
use thimble_protocol::generator::build;
use thimble_protocol::generator::cases::{
    self, Input, Layout, ProgramCase, Request, Settings, Shipment,
};
use thimble_protocol::generator::program::{LARGEST_MEMORY_BYTES, Program};
use thimble_protocol::generator::random::Random;

use crate::case::{Case, Prepared, features};
use crate::checked::{self, Compiled, Refusal};
use crate::tally::Tally;
use forms::Forms;

fn compile(
    case: &ProgramCase,
    target: Target,
    program: &Program,
    forms: &mut Forms,
) -> Result<Option<(Compiled, Layout)>, String> {
    let mut layout = None;
    let compiled = checked::compile(target, case.settings, forms, |compiler, code| {
        let built = build::compile(program, compiler, code, case.far).map_err(Refusal::BackEnd)?;
        Ok(layout.insert(built).length as usize)
    });
    Ok(compiled?.zip(layout))
}

impl Case for ProgramCase {
    fn new(seed: u64) -> Self {
        let random = &mut Random::new(!seed);
        let (settings, far) = (Settings::random(random), random.percent(10));
        let mut case = Self { seed, dropped: Vec::new(), settings, far, inputs: Vec::new() };
        let program = case.program();
        for _ in 0..2 {
            let seed = random.word() as u32;
            let input = Input { seed, memory_bytes: LARGEST_MEMORY_BYTES - 100 };
            case.inputs.push(input);
            // A check that is wrongly dropped, or off by one, shows when an access just fails or fits.
            let Some(sandbox) = program.sandbox else { continue };
            let mut ends =
                reference::run(&program, input).map_or(Vec::new(), |run| run.record_ends);
            let least = sandbox.minimum_memory_bytes;
            ends.retain(|&end| end > least);
            if let Some(&last) = ends.last() {
                let failing = if ends[0] == least + 1 { least } else { random.pick(&ends) - 1 };
                let sizes = [failing, last - random.below(2)];
                case.inputs.extend(sizes.map(|memory_bytes| Input { memory_bytes, ..input }));
            }
        }
        case
    }

    fn prepare(&self, target: Target, may_ship: bool) -> Result<Option<Prepared>, String> {
        let program = self.program();
        let run = |&input| Some(reference::run(&program, input)?.outcome);
        let Some(outcomes) = self.inputs.iter().map(run).collect::<Option<Vec<_>>>() else {
            return Ok(None);
        };
        let mut forms = Forms::new(&target, &program, false);
        let Some((Compiled { code, statistics }, layout)) =
            compile(self, target, &program, &mut forms)?
        else {
            return Ok(None);
        };
        let shipment =
            (may_ship && !forms.names_helpers).then(|| Shipment { code: code.clone(), layout });
        let tally = Tally {
            shipped: shipment.is_some().into(),
            functions: program.routines.len() as u64,
            runs: outcomes.len() as u64,
            trapped_runs: outcomes.iter().filter(|outcome| outcome.trap != 0).count() as u64,
            interpreted: forms.interpret(&target, &program, &code, &self.inputs, &outcomes)?,
            ..Tally::of(statistics)
        };
        let request = thimble_protocol::encode(&Request::Program(self.clone(), shipment));
        Ok(Some(Prepared { request, report: cases::report(&code, &outcomes), tally }))
    }

    fn settings(&mut self) -> &mut Settings {
        &mut self.settings
    }

    fn drop_own_option(&mut self) {
        self.far = false;
    }

    fn options(&self) -> String {
        self.settings.describe() + if self.far { " with far calls" } else { "" }
    }

    fn parts(&self) -> usize {
        let whole = Self { dropped: Vec::new(), ..self.clone() }.program();
        let statements = whole.routines.iter().flat_map(|routine| &routine.statements);
        statements.filter(|statement| statement.is_optional()).count()
    }

    fn without(&self, parts: Range<usize>) -> Option<Self> {
        let mut smaller = self.clone();
        smaller.dropped.resize(parts.end.max(self.dropped.len()), false);
        let flags = &mut smaller.dropped[parts];
        flags.contains(&false).then(|| flags.fill(true))?;
        Some(smaller)
    }

    fn as_test(&self, board: &Board, target: Target, comment: &str) -> (&'static str, String) {
        let program = self.program();
        let mut forms = Forms::new(&target, &program, true);
        // Whether it compiles or not, the functions have been built.
        let _ = compile(self, target, &program, &mut forms);
        let mut text: String = comment.lines().map(|line| format!("# {line}\n")).collect();
        text += &format!("# target: {}\n", board.architecture().name());
        text += &format!("# features: {}\n", features(board));
        text += &format!("# passes: {}\n", passes(self.settings).join(","));
        text += "# llc: LLVM has no G_PARAMETER.\n";
        ("mir", text + &forms.text())
    }
}

/// The names of the passes that these settings run.
fn passes(settings: Settings) -> Vec<&'static str> {
    let runs = |stage: &&Stage| match stage.need {
        Need::Always => true,
        _ if stage.need.is_optional() && settings.skipped_pass() == Some(stage.pass) => false,
        Need::Thorough => settings.level == 2,
        Need::Optional | Need::OnlyOptimising => settings.level != 0,
        Need::OnlyQuick => settings.level == 0,
    };
    STAGES.iter().filter(runs).map(|stage| stage.pass.name()).collect()
}
