//! `-O2` beside LLVM, with a mean of its own for the workloads that were not profiled for it.

use anyhow::Result;

use thimble_cli::board::{Architecture, Board};

use crate::checked::{self, Yardstick};
use crate::program::Program;
use crate::table::{Table, geometric_mean, ratio};
use crate::thimble::Thimble;

/// A heading, and a figure for each workload.
pub type Column = (String, Vec<Option<f64>>);

/// Over checked LLVM, with as little care for alignment as that takes.
pub fn over_checked(
    thimble: &Thimble,
    programs: &[Program],
    architectures: &[Architecture],
) -> Result<Table> {
    let column = |&architecture: &Architecture| {
        let board = Board::new(architecture);
        let lax = board.clone().with_features("-strict-align").unwrap_or(board);
        let ratios = ratios(thimble, &lax, programs, "-O2", Yardstick::Checked)?;
        Ok((architecture.name().into(), ratios))
    };
    let columns: Vec<_> = architectures.iter().map(column).collect::<Result<_>>()?;
    Ok(table(programs, &columns))
}

/// The signal kernels over native code, with the default features.
pub fn over_native(
    thimble: &Thimble,
    programs: &[Program],
    architectures: &[Architecture],
) -> Result<Table> {
    let kernels: Vec<_> = programs.iter().filter(|it| it.workload.is_kernel()).cloned().collect();
    let mut columns = Vec::new();
    for &architecture in architectures {
        for level in ["-O1", "-O2"] {
            let board = Board::new(architecture);
            let ratios = ratios(thimble, &board, &kernels, level, Yardstick::Native)?;
            columns.push((format!("{level}, {}", architecture.name()), ratios));
        }
    }
    Ok(table(&kernels, &columns))
}

pub fn ratios(
    thimble: &Thimble,
    board: &Board,
    programs: &[Program],
    level: &str,
    yardstick: Yardstick,
) -> Result<Vec<Option<f64>>> {
    let units = checked::measure(&Board::new(board.architecture()), programs, yardstick)?;
    let quotient = |(program, unit): (_, crate::images::Figures)| {
        let own = thimble.run(board, program, level)?.run_cost();
        Ok(own.zip(unit.run_cost()).map(|(own, unit)| own / unit))
    };
    programs.iter().zip(units).map(quotient).collect()
}

pub fn table(programs: &[Program], columns: &[Column]) -> Table {
    let headings = columns.iter().map(|(heading, _)| heading.as_str());
    let mut table = Table::new(["Workload"].into_iter().chain(headings));
    for (index, Program { workload, .. }) in programs.iter().enumerate() {
        let name = format!("{}{}", workload.name, if workload.is_held_out { " †" } else { "" });
        table.row(&name, columns.iter().map(|(_, values)| ratio(values[index])));
    }
    for (name, held_out) in [
        ("**Mean, profiled**", &[false][..]),
        ("**Mean, held out †**", &[true]),
        ("**Mean, all**", &[false, true]),
    ] {
        let includes = |program: &Program| held_out.contains(&program.workload.is_held_out);
        let mean = |(_, values): &Column| {
            let chosen = programs.iter().zip(values).filter(|(it, _)| includes(it));
            ratio(geometric_mean(chosen.map(|(_, &value)| value)))
        };
        table.row(name, columns.iter().map(mean));
    }
    table
}
