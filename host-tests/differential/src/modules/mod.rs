//! WebAssembly modules from `wasm-smith` and modules of loops, with wasmi as the reference.
//!
//! A module is kept as lines of text, each of which may go when it is shrunk.

mod body;
mod exceptions;
mod generate;
mod loops;
mod outline;
pub mod reference;
mod script;
mod vectors;

use std::ops::Range;

use thimble_cli::board::Board;
use thimble_core::compiler::Observer;
use thimble_core::ir::Function;
use thimble_core::ir::generic::G_CHECKED_ADDRESS;
use thimble_core::{Pass, Target};
use thimble_protocol::generator::cases::{self, ModuleCase, Request, Settings};
use thimble_protocol::generator::random::Random;
use thimble_wasm::{Category, Error, Image, Options};

use crate::case::{AMPLE_ARENA_BYTES, Case, Prepared};
use crate::checked::{self, Compiled, Refusal};
use crate::tally::Tally;

/// A module does real work if it passes this many mileposts before its first trap.
const WORKING_MILEPOSTS: u32 = 6;

#[derive(Clone)]
pub struct Module {
    /// Chooses the arguments.
    seed: u64,
    lines: Vec<Line>,
    settings: Settings,
    interruptible: bool,
    is_metered: bool,
}

#[derive(Clone, PartialEq)]
struct Line {
    text: String,
    role: Role,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// It stays, whatever else goes.
    Fixed,
    Declaration,
    /// Instructions that leave the nesting as it was.
    Plain,
    Opening,
    Else,
    End,
}

/// Notices a loop that runs without its checks.
#[derive(Default)]
struct Versioning {
    has_happened: bool,
    hot_checks: usize,
}

impl Observer for Versioning {
    fn after_pass(&mut self, pass: Pass, function: &Function, _: usize) {
        let hot = function.block_ids().filter(|&block| !function.blocks[block].cold);
        let all = hot.flat_map(|block| function.instructions(block));
        let checks = all.filter(|&id| function[id].opcode == G_CHECKED_ADDRESS).count();
        self.has_happened |= pass == Pass::LoopVersioning && checks < self.hot_checks;
        self.hot_checks = checks;
    }
}

impl Module {
    /// A module of loops, which is mostly compiled at `-O2`.
    pub fn looping(seed: u64) -> Self {
        let random = &mut Random::new(seed);
        let (mut settings, interruptible) = (Settings::random(random), random.percent(25));
        // Interruptible loops run in strips, at every level.
        if random.percent(if interruptible { 60 } else { 90 }) {
            settings.level = 2;
        }
        Self {
            seed,
            lines: loops::module(random),
            settings,
            interruptible,
            is_metered: random.percent(10),
        }
    }

    fn text(&self, is_lowered: bool) -> String {
        let lines = self.lines.iter().filter(|line| !line.text.is_empty());
        exceptions::reading(
            &lines.flat_map(|line| [&line.text, "\n"]).collect::<String>(),
            is_lowered,
        )
    }

    /// The reference takes the module with its exceptions lowered.
    fn assemble(&self, is_lowered: bool) -> Result<Vec<u8>, String> {
        thimble_cli::input::assemble(&self.text(is_lowered)).map_err(|error| error.to_string())
    }

    fn compile(
        &self,
        target: Target,
        wasm: &[u8],
        versioning: &mut Versioning,
    ) -> Result<Option<Compiled>, String> {
        let mut is_too_large = false;
        let compiled = checked::compile(target, self.settings, versioning, |compiler, code| {
            let options = Options::new().interruptible(self.interruptible).fuel(self.is_metered);
            let length = thimble_wasm::Module::storage_bytes(wasm).and_then(|bytes| {
                Ok(Image::compile(compiler, code, wasm, &mut vec![0; bytes], options)?.code_bytes())
            });
            length.map_err(|error| match error {
                Error::Compile { error, .. } => Refusal::BackEnd(error),
                _ => {
                    is_too_large = matches!(error, Error::Refused { cause, .. } if cause.category() == Category::Limit);
                    Refusal::Other(error.to_string())
                }
            })
        });
        if is_too_large && self.settings.arena_bytes < AMPLE_ARENA_BYTES {
            Ok(None)
        } else {
            compiled
        }
    }

    /// Empties the lines that can go from a range, and says where instructions went.
    fn empty(&mut self, range: Range<usize>) -> Vec<usize> {
        let (mut gone, mut open) = (Vec::new(), Vec::<Vec<usize>>::new());
        for index in range.filter(|&index| !self.lines[index].text.is_empty()) {
            match (self.lines[index].role, open.last_mut()) {
                (Role::Declaration | Role::Plain, _) => gone.push(index),
                (Role::Opening, _) => open.push(vec![index]),
                (Role::Else, Some(block)) => block.push(index),
                (Role::End, Some(_)) => {
                    gone.extend(open.pop().into_iter().flatten().chain([index]))
                }
                _ => {}
            }
        }
        gone.iter().for_each(|&index| self.lines[index].text.clear());
        gone.retain(|&index| self.lines[index].role != Role::Declaration);
        gone.sort();
        gone
    }

    fn is_valid(&self) -> bool {
        self.assemble(true).is_ok_and(|wasm| reference::is_valid(&wasm))
    }

    /// Shrinking lowers this. `unreachable` counts for less than what it stands in for.
    fn weight(&self) -> usize {
        let lines = self.lines.iter().filter(|line| !line.text.is_empty());
        lines.map(|line| if line.text.trim() == "unreachable" { 1 } else { 2 }).sum()
    }
}

impl Case for Module {
    fn new(seed: u64) -> Self {
        let random = &mut Random::new(seed);
        let (settings, interruptible) = (Settings::random(random), random.percent(15));
        Self {
            seed,
            lines: generate::module(random),
            settings,
            interruptible,
            is_metered: random.percent(15),
        }
    }

    fn prepare(&self, target: Target, _: bool) -> Result<Option<Prepared>, String> {
        let (wasm, lowered) = (self.assemble(false)?, self.assemble(true)?);
        let run = reference::run(&lowered, self.seed).map_err(|error| format!("wasmi: {error}"))?;
        let Some(run) = run else { return Ok(None) };
        let mut versioning = Versioning::default();
        let Some(Compiled { code, statistics }) = self.compile(target, &wasm, &mut versioning)?
        else {
            return Ok(None);
        };
        let calls =
            run.steps.iter().filter(|step| step.action.export.starts_with(generate::FUNCTION));
        let tally = Tally {
            functions: self.lines.iter().filter(|line| outline::is_function(&line.text)).count()
                as u64,
            runs: calls.clone().count() as u64,
            trapped_runs: calls.filter(|step| step.effect.is_err()).count() as u64,
            working: (run.mileposts_before_trap >= WORKING_MILEPOSTS).into(),
            versioned: versioning.has_happened.into(),
            ..Tally::of(statistics)
        };
        let (actions, effects): (_, Vec<_>) =
            run.steps.into_iter().map(|step| (step.action, step.effect)).unzip();
        let Self { settings, interruptible, is_metered, .. } = *self;
        let case = ModuleCase { wasm, settings, interruptible, is_metered, actions };
        let request = thimble_protocol::encode(&Request::Module(case));
        Ok(Some(Prepared { request, report: cases::report(&code, &effects), tally }))
    }

    fn settings(&mut self) -> &mut Settings {
        &mut self.settings
    }

    fn drop_own_option(&mut self) {
        (self.interruptible, self.is_metered) = (false, false);
    }

    fn options(&self) -> String {
        self.settings.describe()
            + if self.interruptible { ", interruptible" } else { "" }
            + if self.is_metered { ", with fuel" } else { "" }
    }

    fn parts(&self) -> usize {
        self.lines.len()
    }

    /// Where the operand stack would no longer add up, `unreachable` takes the instructions' place.
    fn without(&self, parts: Range<usize>) -> Option<Self> {
        let mut smaller = self.clone();
        let gone = smaller.empty(parts);
        if smaller.weight() == self.weight() || smaller.is_valid() {
            return (smaller.weight() < self.weight()).then_some(smaller);
        }
        let mut previous = None;
        for index in gone {
            let between = previous.map(|previous: usize| &smaller.lines[previous + 1..index]);
            if between.is_none_or(|lines| lines.iter().any(|line| !line.text.is_empty())) {
                smaller.lines[index] = Line { text: "    unreachable".into(), role: Role::Plain };
            }
            previous = Some(index);
        }
        (smaller.weight() < self.weight() && smaller.is_valid()).then_some(smaller)
    }

    fn as_test(&self, _: &Board, _: Target, comment: &str) -> (&'static str, String) {
        let run =
            self.assemble(true).ok().and_then(|wasm| reference::run(&wasm, self.seed).ok()?);
        let steps = run.map_or(Vec::new(), |run| run.steps);
        ("wast", script::write(comment, self.settings.arena_bytes, &self.text(false), &steps))
    }
}
