//! What a call across an instance's border costs, beside wasmi.

use std::path::Path;

use anyhow::{Result, bail};
use thimble_cli::board::{Architecture, Board};
use thimble_cli::emulator::{DEFAULT_PATIENCE, boot};
use thimble_cli::firmware::{self, Profile, Program};

use crate::images::{self, Figures};
use crate::table::{Table, whole};

pub fn measure(architectures: &[Architecture]) -> Result<Table> {
    let mut table = Table::new(["Target", "To an import", "Into an export", "Between instances"]);
    for &architecture in architectures {
        let (board, features) = (Board::new(architecture), ["float-helpers", "panic-message"]);
        let image =
            firmware::build(&board, Program::Example("crossings"), &features, Profile::Release)?;
        table.row(architecture.name(), costs(&board, &image)?);
        if architecture == Architecture::Riscv32 {
            let image = images::build(&board, "wasmi-crossings", "fast", "wasmi", &[])?;
            table.row("riscv32, wasmi", costs(&board, &image)?);
        }
    }
    Ok(table)
}

fn costs(board: &Board, image: &Path) -> Result<[String; 3]> {
    let booted = boot(board, image, &[], &[], DEFAULT_PATIENCE)?;
    if let Some(failure) = booted.failure() {
        bail!("crossings on {board}: {failure}");
    }
    let figures = Figures::parse(&booted.console);
    Ok(["import", "export", "instance"].map(|name| whole(figures.number(name))))
}
