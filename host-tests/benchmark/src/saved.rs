//! What it costs to load a saved image, as a share of compiling its module.

use anyhow::Result;
use thimble_cli::board::{Architecture, Board};

use crate::program::Program;
use crate::table::{Table, geometric_mean};
use crate::thimble::Thimble;

pub fn measure(
    thimble: &Thimble,
    programs: &[Program],
    architectures: &[Architecture],
) -> Result<Table> {
    let mut table = Table::new(["Target", "Mean", "Worst"]);
    for &architecture in architectures {
        let (board, mut shares) = (Board::new(architecture), Vec::new());
        for program in programs {
            let compiling = thimble.run(&board, program, "-O1")?.number("compile_instructions");
            let loading = thimble.run_saved(&board, program)?.number("load_instructions");
            shares.push(
                loading.zip(compiling).map(|(loading, compiling)| 100.0 * loading / compiling),
            );
        }
        let worst = shares.iter().flatten().copied().reduce(f64::max);
        let percent = |share: Option<f64>| format!("{:.1}%", share.unwrap_or(f64::NAN));
        table.row(architecture.name(), [geometric_mean(shares), worst].map(percent));
    }
    Ok(table)
}
