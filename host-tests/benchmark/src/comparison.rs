//! Thimble beside the yardstick and the peers.

use anyhow::Result;
use thimble_cli::board::{Architecture, Board};

use crate::checked::Yardstick;
use crate::images::Figures;
use crate::program::Program;
use crate::table::{Table, geometric_mean, ratio, whole};
use crate::thimble::Thimble;
use crate::{checked, peers};

/// One engine on one target.
pub struct Series {
    pub engine: &'static str,
    pub architecture: Architecture,
    /// For each program: what the engine reported, and its run cost over the yardstick's.
    figures: Vec<Figures>,
    run_ratios: Vec<Option<f64>>,
}

/// The programs that a mean is taken over.
#[derive(Clone, Copy)]
pub enum Selection {
    /// The integer ones that no engine refuses.
    Common,
    /// Those whose time does not go to floating point.
    Integer,
    All,
}

pub struct Comparison<'a> {
    programs: &'a [Program],
    pub series: Vec<Series>,
}

impl<'a> Comparison<'a> {
    pub fn measure(
        thimble: &Thimble,
        programs: &'a [Program],
        architectures: &[Architecture],
        with_peers: bool,
    ) -> Result<Self> {
        let mut series = Vec::new();
        for &architecture in architectures {
            let board = Board::new(architecture);
            let yardstick = checked::measure(&board, programs, Yardstick::Checked)?;
            let mut add = |engine, figures: Vec<Figures>| {
                let quotient =
                    |(own, other): (&Figures, &Figures)| Some(own.run_cost()? / other.run_cost()?);
                let run_ratios = figures.iter().zip(&yardstick).map(quotient).collect();
                series.push(Series { engine, architecture, figures, run_ratios });
            };
            let at = |level| {
                programs
                    .iter()
                    .map(|program| thimble.run(&board, program, level))
                    .collect::<Result<_>>()
            };
            add("Thimble -O2", at("-O2")?);
            add("Thimble", at("-O1")?);
            if architecture == Architecture::Riscv32 {
                add("Thimble -O0", at("-O0")?);
                for peer in peers::ALL.iter().filter(|_| with_peers) {
                    add(peer.name, peer.measure(programs)?);
                }
            }
        }
        Ok(Self { programs, series })
    }

    pub fn run_ratio(&self, series: &Series, selection: Selection) -> Option<f64> {
        geometric_mean(self.selected(selection).map(|index| series.run_ratios[index]))
    }

    pub fn count(&self, selection: Selection) -> usize {
        self.selected(selection).count()
    }

    fn selected(&self, selection: Selection) -> impl Iterator<Item = usize> {
        (0..self.programs.len()).filter(move |&index| {
            let is_integer = !self.programs[index].workload.uses_floats;
            let accepts = |series: &Series| series.figures[index].refusal().is_none();
            match selection {
                Selection::Common => is_integer && self.series.iter().all(accepts),
                Selection::Integer => is_integer,
                Selection::All => true,
            }
        })
    }

    pub fn run_costs(&self) -> Table {
        self.table(|_| true, ratio, |series, index| series.run_ratios[index])
    }

    pub fn compile_costs(&self) -> Table {
        self.table(Series::is_on_riscv32, whole, |series, index| {
            let instructions = series.figures[index].number("compile_instructions")?;
            Some(instructions / self.programs[index].operators as f64)
        })
    }

    pub fn code_sizes(&self) -> Table {
        self.table(
            |series| series.engine != "wasmi",
            ratio,
            |series, index| {
                Some(
                    series.figures[index].number("code_bytes")?
                        / self.programs[index].code_bytes as f64,
                )
            },
        )
    }

    /// What the programs are, and how `-O1` on the first target fitted them into its arena.
    pub fn workloads(&self) -> Table {
        let headings =
            ["Workload", "n", "Operators", "Regions", "Degraded", "Arena peak", "Stack peak"];
        let mut table = Table::new(headings);
        for (program, figures) in self.programs.iter().zip(&self.series[1].figures) {
            let own = [program.workload.size.into(), program.operators as f64].map(Some);
            let names = ["regions", "degraded_functions", "arena_peak_bytes", "stack_peak_bytes"];
            let cells = own.into_iter().chain(names.map(|name| figures.number(name)));
            table.row(program.name(), cells.map(whole));
        }
        table
    }

    fn table(
        &self,
        includes: fn(&Series) -> bool,
        format: fn(Option<f64>) -> String,
        value: impl Fn(&Series, usize) -> Option<f64>,
    ) -> Table {
        let columns = || self.series.iter().filter(|series| includes(series));
        let mut table =
            Table::new(["Workload".into()].into_iter().chain(columns().map(Series::label)));
        for (index, program) in self.programs.iter().enumerate() {
            table.row(program.name(), columns().map(|series| format(value(series, index))));
        }
        for (name, selection) in [
            ("**Mean, common**", Selection::Common),
            ("**Mean, integer**", Selection::Integer),
            ("**Mean, all**", Selection::All),
        ] {
            let mean =
                |series| geometric_mean(self.selected(selection).map(|index| value(series, index)));
            table.row(name, columns().map(|series| format(mean(series))));
        }
        table
    }
}

impl Series {
    pub fn label(&self) -> String {
        format!("{}, {}", self.engine, self.architecture.name())
    }

    pub fn is_on_riscv32(&self) -> bool {
        self.architecture == Architecture::Riscv32
    }
}
