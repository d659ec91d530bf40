//! One compilation, watched: what each pass left, and which bytes are instructions.

use std::ops::Range;
use std::sync::mpsc::{Sender, channel};

use anyhow::Result;
use thimble_core::Pass;
use thimble_core::compiler::Observer;
use thimble_core::ir::generic::COPY;
use thimble_core::ir::{Function, InstId};

use crate::device::Device;
use crate::input::Input;
use crate::workstation::{self, Compiled};

pub struct Survey {
    pub compiled: Compiled,
    /// The passes that ran, in their order.
    pub passes: Vec<PassFigures>,
    /// The stretches of the code that are instructions, in order. The rest is data.
    pub instructions: Vec<Range<usize>>,
    /// Each symbol that calls can name, and where its function starts.
    pub(super) symbols: Vec<(u32, u32)>,
}

/// What stood after a pass, summed over every region. The peak is the greatest of any.
#[derive(Clone, Copy)]
pub struct PassFigures {
    pub pass: Pass,
    pub instructions: u64,
    pub copies: u64,
    pub scratch_peak_bytes: u64,
}

impl Survey {
    pub fn take(device: &Device, input: &Input) -> Result<Self> {
        let (finished, functions) = channel();
        let surveyor = Surveyor { attempt: Notes::default(), finished };
        let compiled = workstation::compile(device, input, Some(Box::new(surveyor)))?;
        let (passes, instructions, symbols) = Default::default();
        let mut survey = Self { compiled, passes, instructions, symbols };
        functions.try_iter().for_each(|notes| survey.add(notes));
        survey.passes.sort_by_key(|figures| figures.pass as usize);
        Ok(survey)
    }

    fn add(&mut self, notes: Notes) {
        self.symbols.extend(notes.symbol.map(|symbol| (symbol, notes.start)));
        for range in notes.instructions {
            match self.instructions.last_mut() {
                Some(last) if last.end == range.start => last.end = range.end,
                _ => self.instructions.push(range),
            }
        }
        for figures in notes.passes {
            let Some(sum) = self.passes.iter_mut().find(|sum| sum.pass == figures.pass) else {
                self.passes.push(figures);
                continue;
            };
            sum.instructions += figures.instructions;
            sum.copies += figures.copies;
            sum.scratch_peak_bytes = sum.scratch_peak_bytes.max(figures.scratch_peak_bytes);
        }
    }
}

/// About one attempt at a function.
#[derive(Default)]
struct Notes {
    symbol: Option<u32>,
    start: u32,
    passes: Vec<PassFigures>,
    /// How many of those belong to regions that were emitted. A region may be given up before that.
    kept_passes: usize,
    instructions: Vec<Range<usize>>,
}

struct Surveyor {
    attempt: Notes,
    finished: Sender<Notes>,
}

impl Observer for Surveyor {
    fn begin_function(&mut self, symbol: Option<u32>, start: u32) {
        self.attempt = Notes { symbol, start, ..Notes::default() };
    }

    fn end_function(&mut self, kept: bool) {
        if kept {
            // The receiver outlives the compilation.
            let _ = self.finished.send(std::mem::take(&mut self.attempt));
        }
    }

    fn after_pass(&mut self, pass: Pass, function: &Function, scratch_peak_bytes: usize) {
        if pass == Pass::Build {
            self.attempt.passes.truncate(self.attempt.kept_passes);
        }
        let all = || function.block_ids().flat_map(|block| function.instructions(block));
        self.attempt.passes.push(PassFigures {
            pass,
            instructions: all().count() as u64,
            copies: all().filter(|&id| function[id].opcode == COPY).count() as u64,
            scratch_peak_bytes: scratch_peak_bytes as u64,
        });
        if pass == Pass::Emit {
            self.attempt.kept_passes = self.attempt.passes.len();
        }
    }

    fn wants_listing(&self) -> bool {
        true
    }

    fn placed(&mut self, _: &Function, _: InstId, offset: u32, size_bytes: u32) {
        if size_bytes != 0 {
            self.attempt.instructions.push(offset as usize..(offset + size_bytes) as usize);
        }
    }
}
