//! Kernels that clang vectorised for WebAssembly, at `-O2`: beside its own NEON, and beside their
//! scalar builds.

use anyhow::Result;
use host_tests::workloads::{self, Workload};
use thimble_cli::board::{Architecture, Board};

use crate::checked::Yardstick;
use crate::program::Program;
use crate::table::Table;
use crate::thimble::Thimble;
use crate::thorough::{self, Column};

pub fn measure(
    thimble: &Thimble,
    chosen: &[Workload],
    architectures: &[Architecture],
) -> Result<Table> {
    let kernels =
        workloads::VECTORISABLE.into_iter().filter(|it| chosen.is_empty() || chosen.contains(it));
    let scalar = kernels.clone().map(Program::build).collect::<Result<Vec<_>>>()?;
    let vectorised =
        kernels.map(|it| Program::build(it.vectorised())).collect::<Result<Vec<_>>>()?;
    let mut columns: Vec<Column> = Vec::new();
    for &architecture in architectures {
        let board = Board::new(architecture);
        let cost = |program| anyhow::Ok(thimble.run(&board, program, "-O2")?.run_cost());
        let over_scalar = vectorised.iter().zip(&scalar).map(|(with, without)| {
            Ok(cost(with)?.zip(cost(without)?).map(|(with, without)| with / without))
        });
        columns.push((
            format!("Over scalar, {}", architecture.name()),
            over_scalar.collect::<Result<_>>()?,
        ));
        if architecture == Architecture::Aarch64 {
            let ratios =
                thorough::ratios(thimble, &board, &vectorised, "-O2", Yardstick::Vectorised)?;
            columns.push(("Over clang's NEON".into(), ratios));
        }
    }
    Ok(thorough::table(&scalar, &columns))
}
