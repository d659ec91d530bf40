//! Thimble itself: through its command line, and pass by pass in an image of the benchmark's own.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;
use thimble_cli::board::{Architecture, Board};
use thimble_cli::firmware::executable_from;
use thimble_cli::process::output_of;
use thimble_core::{Level, Pass};

use crate::images::{self, Figures};
use crate::program::Program;

pub struct Thimble {
    command: PathBuf,
    /// Several tables show the same run.
    runs: RefCell<HashMap<String, Figures>>,
}

impl Thimble {
    pub fn build() -> Result<Self> {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.current_dir(host_tests::checkout_dir()).args(["build", "--bin", "thimble"]);
        Ok(Self {
            command: executable_from(cargo, "the thimble command")?,
            runs: RefCell::default(),
        })
    }

    /// `thimble run`, with the default arena.
    pub fn run(&self, board: &Board, program: &Program, level: &str) -> Result<Figures> {
        self.run_with(board, program, &[level])
    }

    pub fn run_with(&self, board: &Board, program: &Program, options: &[&str]) -> Result<Figures> {
        let (file, size) = (program.path.to_string_lossy(), program.workload.size.to_string());
        let key = format!("{board} {options:?} {file} {size}");
        if let Some(figures) = self.runs.borrow().get(&key) {
            return Ok(figures.clone());
        }
        let figures = self
            .json("run", board, &[options, &["--invoke", "run", &file, &size]].concat())?
            .checked(program, "Thimble")?;
        self.runs.borrow_mut().insert(key, figures.clone());
        Ok(figures)
    }

    /// The same from an image that the workstation has made.
    pub fn run_saved(&self, board: &Board, program: &Program) -> Result<Figures> {
        let (file, size) = (program.path.to_string_lossy(), program.workload.size.to_string());
        let image = format!("{file}.image");
        self.json("compile", board, &["--emit", "image", "-o", &image, &file])?;
        self.json("run", board, &["--invoke", "run", &image, &size])?.checked(program, "An image")
    }

    pub fn size(&self, board: &Board) -> Result<Figures> {
        self.json("size", board, &[])
    }

    fn json(&self, subcommand: &str, board: &Board, arguments: &[&str]) -> Result<Figures> {
        let mut command = Command::new(&self.command);
        command.env("THIMBLE_PROFILE", "release").args([subcommand, "--json"]);
        command.args(["--target", board.architecture().name()]).args(arguments);
        command.args((!board.has("strict-align")).then_some("--features=-strict-align"));
        let answer: Value = serde_json::from_str(&output_of(&mut command)?)?;
        let fields = answer.as_object().context("`--json` gives no object")?.iter();
        let lines = fields
            .map(|(name, value)| (name.as_str(), value))
            .chain([("result", &answer["results"][0])]);
        let lines =
            lines.map(|(name, value)| format!("{name} {}\n", value.to_string().trim_matches('"')));
        Ok(Figures::parse(&lines.collect::<String>()))
    }
}

/// Compiles and runs each program on RV32, once with every pass and once without each of `left_out`.
pub fn profile(programs: &[Program], level: Level, left_out: &[Pass]) -> Result<Vec<Vec<Figures>>> {
    let board = Board::new(Architecture::Riscv32);
    let image = images::build(&board, "passes", "release", "thimble", &[])?;
    let masks = [0].into_iter().chain(left_out.iter().map(|&pass| 1 << pass as u32));
    let run = |program, mask| {
        Figures::parse(&images::run(
            &board,
            &image,
            program,
            mask | u32::from(level == Level::O2) << 31,
        )?)
        .checked(program, "Thimble")
    };
    masks.map(|mask| programs.iter().map(|program| run(program, mask)).collect()).collect()
}
