//! What interruption and fuel add to the instructions that a program runs.

use anyhow::{Result, ensure};
use thimble_cli::board::{Architecture, Board};

use crate::program::Program;
use crate::table::{Table, geometric_mean};
use crate::thimble::Thimble;

const AMPLE_FUEL: &str = "--fuel=1000000000000";

pub fn measure(
    thimble: &Thimble,
    programs: &[Program],
    architectures: &[Architecture],
) -> Result<Table> {
    let controls = [("Interruptible", "--interruptible"), ("Fuel", AMPLE_FUEL)];
    let levels = ["-O1", "-O2"];
    let headings =
        levels.iter().flat_map(|level| controls.map(|(name, _)| format!("{name}, `{level}`")));
    let mut table = Table::new(["Target".into()].into_iter().chain(headings));
    let mut fuel_used = vec![None; programs.len()];
    for &architecture in architectures {
        let (board, mut cells) = (Board::new(architecture), Vec::new());
        for (level, (_, option)) in
            levels.into_iter().flat_map(|level| controls.map(|it| (level, it)))
        {
            let mut ratios = Vec::new();
            for (program, first_used) in programs.iter().zip(&mut fuel_used) {
                let with = thimble.run_with(&board, program, &[level, option])?;
                if let Some(used) = with.number("fuel_used") {
                    let is_same = *first_used.get_or_insert(used) == used;
                    ensure!(is_same, "{} uses other fuel on {board} at {level}", program.name());
                }
                let without = thimble.run(&board, program, level)?;
                let [with, without] = [with, without].map(|run| run.number("run_instructions"));
                ratios.push(with.zip(without).map(|(with, without)| with / without));
            }
            let most = ratios.iter().flatten().copied().reduce(f64::max);
            let added = |ratio: Option<f64>| 100.0 * (ratio.unwrap_or(f64::NAN) - 1.0);
            cells.push(format!("{:.1}% ({:.0}%)", added(geometric_mean(ratios)), added(most)));
        }
        table.row(architecture.name(), cells);
    }
    Ok(table)
}
