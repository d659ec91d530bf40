//! Views of a compilation on the workstation: listings, graphs and figures for each pass.

mod graph;
mod survey;

use std::sync::mpsc::{Sender, channel};

use anyhow::Result;
use thimble_core::Pass;
use thimble_core::compiler::Observer;
use thimble_core::ir::{Form, Function, InstId};
use thimble_core::target::Backend;
use thimble_core::workstation::assembly::{Assembly, Names};

use crate::device::Device;
use crate::input::Input;
use crate::workstation::{self, Compiled, Placed};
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
    let name_at = |offset| function_at(functions, offset).map(|function| function.name.clone());
    let symbols =
        survey.symbols.iter().filter_map(|&(symbol, start)| Some((symbol, name_at(start)?)));
    let (finished, pieces) = channel();
    let renderer = Renderer {
        view,
        symbols: symbols.collect(),
        functions: functions.clone(),
        code: code.clone(),
        backend: workstation::target(&device.board)?.backend(),
        attempt: Assembly::default(),
        mir: String::new(),
        finished,
    };
    workstation::compile(device, input, Some(Box::new(renderer)))?;
    let text: String = pieces.try_iter().collect();
    Ok(if view == View::Dot { graph::document(&text) } else { text })
}

fn function_at(functions: &[Placed], offset: u32) -> Option<&Placed> {
    functions.get(functions.partition_point(|function| function.bytes.end <= offset as usize))
}

struct Renderer {
    view: View,
    symbols: Names,
    functions: Vec<Placed>,
    code: Vec<u8>,
    backend: &'static Backend,
    /// What has been written about the function in hand, in any view.
    attempt: Assembly,
    /// The region before emission, when its literals are still in their instructions. Afterwards it
    /// names data outside itself, and so cannot be compiled again.
    mir: String,
    finished: Sender<String>,
}

impl Observer for Renderer {
    fn begin_function(&mut self, _: Option<u32>, start: u32) {
        let Some(function) = function_at(&self.functions, start).cloned() else { return };
        self.attempt = Assembly::new(function, self.backend, |offset| format!("wasm {offset:#x}"));
        if self.view == View::Assembly {
            self.attempt.text += "\n";
        }
    }

    fn end_function(&mut self, kept: bool) {
        if kept && self.view == View::Assembly {
            self.attempt.data_up_to(&self.code, self.attempt.function.bytes.end);
        }
        if kept {
            // The receiver outlives the compilation.
            let _ = self.finished.send(std::mem::take(&mut self.attempt.text));
        }
    }

    fn after_pass(&mut self, pass: Pass, function: &Function, _: usize) {
        if pass != Pass::Emit {
            if self.view == View::Mir && function.form == Form::Framed {
                let name = self.attempt.region_name();
                self.mir.clear();
                // A `String` takes anything, and every target here has its syntax.
                let _ = thimble_core::text::print(function, &name, &mut self.mir);
            }
            return;
        }
        match self.view {
            View::Mir => self.attempt.text += &self.mir,
            View::Dot => graph::cluster(&mut self.attempt, function, &self.symbols),
            View::Assembly => {}
        }
        self.attempt.region += 1;
    }

    fn wants_listing(&self) -> bool {
        self.view == View::Assembly
    }

    fn placed(&mut self, function: &Function, id: InstId, offset: u32, size_bytes: u32) {
        let bytes = offset as usize..(offset + size_bytes) as usize;
        self.attempt.instruction(function, id, bytes, &self.symbols, &self.code);
    }
}
