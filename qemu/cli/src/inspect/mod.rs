//! Views of a compilation on the workstation: listings, graphs and figures for each pass.

mod assembly;
mod graph;
mod survey;

use std::collections::HashMap;
use std::sync::mpsc::{Sender, channel};

use anyhow::Result;
use thimble_core::Pass;
use thimble_core::compiler::Observer;
use thimble_core::ir::{Function, InstId};

use crate::device::Device;
use crate::input::Input;
use crate::workstation::{self, Compiled};
pub use survey::{PassFigures, Survey};

/// A text that shows the finished code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum View {
    Assembly,
    Mir,
    Dot,
}

/// Compiles `input` once more, now that `survey` knows every function's name and bytes.
pub fn render(device: &Device, input: &Input, survey: &Survey, view: View) -> Result<String> {
    let Compiled { code, functions, .. } = &survey.compiled;
    let name_at = |offset: u32| {
        let index = functions.partition_point(|function| function.bytes.end <= offset as usize);
        functions.get(index).map(|function| function.name.clone()).unwrap_or_default()
    };
    let (finished, pieces) = channel();
    let renderer = Renderer {
        view,
        symbols: survey.symbols.iter().map(|&(symbol, start)| (symbol, name_at(start))).collect(),
        names: survey.starts.iter().map(|&start| (start, name_at(start))).collect(),
        code: code.clone(),
        attempt: Attempt::default(),
        finished,
    };
    workstation::compile(device, input, Some(Box::new(renderer)))?;
    let text: String = pieces.try_iter().collect();
    Ok(if view == View::Dot { graph::document(&text) } else { text })
}

struct Renderer {
    view: View,
    /// The name of each symbol that calls can name, and of the function at each start.
    symbols: HashMap<u32, String>,
    names: HashMap<u32, String>,
    code: Vec<u8>,
    attempt: Attempt,
    finished: Sender<String>,
}

/// What has been written about the function in hand.
#[derive(Default)]
struct Attempt {
    name: String,
    /// Unique in the output, for labels.
    start: u32,
    region: u32,
    text: String,
    listing: assembly::Progress,
}

impl Attempt {
    fn region_name(&self) -> String {
        match self.region {
            0 => self.name.clone(),
            region => format!("{}.region{region}", self.name),
        }
    }
}

impl Observer for Renderer {
    fn begin_function(&mut self, _: Option<u32>, start: u32) {
        let name = self.names.get(&start).cloned().unwrap_or_default();
        self.attempt = Attempt { name, start, ..Attempt::default() };
        if self.view == View::Assembly {
            assembly::begin(&mut self.attempt);
        }
    }

    fn end_function(&mut self, kept: bool) {
        if kept && self.view == View::Assembly {
            let later_starts = self.names.keys().filter(|&&start| start > self.attempt.start);
            let end = later_starts.min().map_or(self.code.len(), |&start| start as usize);
            assembly::data_up_to(&mut self.attempt, &self.code, end);
        }
        if kept {
            // The receiver outlives the compilation.
            let _ = self.finished.send(std::mem::take(&mut self.attempt.text));
        }
    }

    fn after_pass(&mut self, pass: Pass, function: &Function, _: usize) {
        if pass != Pass::Emit {
            return;
        }
        let name = self.attempt.region_name();
        match self.view {
            // A `String` takes anything, and every target here has its syntax.
            View::Mir => drop(thimble_core::text::print(function, &name, &mut self.attempt.text)),
            View::Dot => graph::cluster(&mut self.attempt, function, &self.symbols),
            View::Assembly => {}
        }
        self.attempt.region += 1;
    }

    fn wants_listing(&self) -> bool {
        self.view == View::Assembly
    }

    fn placed(&mut self, function: &Function, id: InstId, offset: u32, size_bytes: u32) {
        let Self { attempt, code, symbols, .. } = self;
        assembly::data_up_to(attempt, code, offset as usize);
        assembly::instruction(attempt, function, id, symbols, code, size_bytes as usize);
    }
}
