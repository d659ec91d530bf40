//! Runs the workloads through Thimble, checked LLVM and the on-device peers, checks every checksum,
//! and prints the tables of `docs/benchmarks.md` and `docs/passes.md`.

mod chart;
mod checked;
mod comparison;
mod control;
mod cranelift;
mod crossings;
mod cycles;
mod front_ends;
mod images;
mod passes;
mod peers;
mod program;
mod saved;
mod table;
mod thimble;
mod thorough;
mod vectors;

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::{Parser, ValueEnum};
use host_tests::workloads::{self, Workload};
use thimble_cli::board::{Architecture, Board};
use thimble_core::Level;

use comparison::Comparison;
use program::Program;
use table::{Table, whole};
use thimble::Thimble;

#[derive(Parser)]
#[command(name = "cargo benchmark", about)]
struct Arguments {
    /// Only these targets
    #[arg(long, value_delimiter = ',', value_parser = Architecture::parse)]
    target: Vec<Architecture>,
    /// Only these workloads
    #[arg(long, value_delimiter = ',', value_parser = workload_named)]
    workload: Vec<Workload>,
    /// Leave out these parts
    #[arg(long, value_delimiter = ',')]
    without: Vec<Part>,
    /// Only these parts
    #[arg(long, value_delimiter = ',')]
    only: Vec<Part>,
    /// Also measure Cranelift, in this `wasmtime` program. It needs valgrind
    #[arg(long, value_name = "WASMTIME")]
    cranelift: Option<PathBuf>,
    /// Also put the tables and the chart into the docs
    #[arg(long, conflicts_with_all = ["target", "workload", "without"])]
    write_docs: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Part {
    /// Run cost, compile cost and code size, beside checked LLVM
    Comparison,
    /// wasmi and Silverfir-nano
    Peers,
    /// `-O2` beside checked LLVM, and the signal kernels beside native code
    O2,
    /// Vectorised kernels beside clang's NEON and beside their scalar builds
    Vectors,
    /// Cycles on the VexRiscv core beside native code, and the size of strict code
    Cycles,
    /// The eBPF example beside native C, and what small functions cost to compile
    FrontEnds,
    /// What interruption and fuel cost
    Control,
    /// Calls to and from the host and between instances, beside wasmi
    Crossings,
    /// Loading saved images beside compiling
    Saved,
    Flash,
    /// The table of passes
    Passes,
    /// The runs that leave out one pass each
    Savings,
}

impl Part {
    /// The part whose table this one adds to.
    fn whole(self) -> Self {
        match self {
            Self::Peers => Self::Comparison,
            Self::Savings => Self::Passes,
            _ => self,
        }
    }
}

fn workload_named(name: &str) -> Result<Workload> {
    let names: Vec<_> = workloads::all().iter().map(|workload| workload.name).collect();
    let names = names.join(", ");
    Workload::named(name).with_context(|| format!("the workloads are {names}"))
}

fn or_all<'a, T>(chosen: &'a [T], all: &'a [T]) -> &'a [T] {
    if chosen.is_empty() { all } else { chosen }
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let parts = or_all(&arguments.only, Part::value_variants());
    let wants = |part: Part| {
        parts.iter().any(|chosen| chosen.whole() == part.whole())
            && !arguments.without.contains(&part)
    };
    let architectures = or_all(&arguments.target, &Architecture::ALL);
    let every_workload = workloads::all();
    let chosen = or_all(&arguments.workload, &every_workload).iter().copied();
    let are_used = [Part::Comparison, Part::O2, Part::Control, Part::Saved, Part::Passes]
        .into_iter()
        .any(wants)
        || arguments.cranelift.is_some();
    let programs = chosen.filter(|_| are_used).map(Program::build).collect::<Result<Vec<_>>>()?;
    let show = |page, title, table: Table| {
        println!("{title}\n\n{table}");
        if arguments.write_docs { replace_table(page, title, &table) } else { Ok(()) }
    };

    if wants(Part::Crossings) {
        show("benchmarks.md", "## Crossings", crossings::measure(architectures)?)?;
    }
    // The rest need the command, which takes minutes to build.
    if parts == [Part::Crossings] && arguments.cranelift.is_none() {
        return Ok(());
    }
    let thimble = &Thimble::build()?;
    if let Some(wasmtime) = &arguments.cranelift {
        show("benchmarks.md", "## Cranelift", cranelift::measure(wasmtime, &programs)?)?;
    }
    if wants(Part::Comparison) {
        let measured = Comparison::measure(thimble, &programs, architectures, wants(Part::Peers))?;
        show("benchmarks.md", "## Run cost", measured.run_costs())?;
        if architectures.contains(&Architecture::Riscv32) {
            show("benchmarks.md", "## Compile cost", measured.compile_costs())?;
        }
        show("benchmarks.md", "## Code size", measured.code_sizes())?;
        show("benchmarks.md", "## Workloads and memory", measured.workloads())?;
        if arguments.write_docs {
            fs::write(
                host_tests::checkout_dir().join("docs/run-cost.svg"),
                chart::draw(&measured),
            )?;
        }
    }
    if wants(Part::O2) {
        show(
            "benchmarks.md",
            "## -O2",
            thorough::over_checked(thimble, &programs, architectures)?,
        )?;
        show(
            "benchmarks.md",
            "## Signal kernels",
            thorough::over_native(thimble, &programs, architectures)?,
        )?;
    }
    if wants(Part::Vectors) {
        show(
            "benchmarks.md",
            "## Vectors",
            vectors::measure(thimble, &arguments.workload, architectures)?,
        )?;
    }
    if wants(Part::Cycles) && architectures.contains(&Architecture::Riscv32) {
        let measured = cycles::measure(or_all(&arguments.workload, &every_workload))?;
        show("benchmarks.md", "## Cycles on a real core", measured)?;
    }
    if wants(Part::FrontEnds) {
        let [running, compiling] = front_ends::measure(architectures)?;
        show("benchmarks.md", "## An eBPF JIT", running)?;
        show("benchmarks.md", "## Small functions", compiling)?;
    }
    if wants(Part::Control) {
        show(
            "control.md",
            "## What they cost",
            control::measure(thimble, &programs, architectures)?,
        )?;
    }
    if wants(Part::Saved) {
        show(
            "benchmarks.md",
            "## Saved images",
            saved::measure(thimble, &programs, architectures)?,
        )?;
    }
    if wants(Part::Flash) {
        show("benchmarks.md", "## Flash", flash(thimble, architectures)?)?;
    }
    if wants(Part::Passes) {
        for (title, level) in
            [("## Costs and savings", Level::O1), ("## Costs and savings at -O2", Level::O2)]
        {
            show("passes.md", title, passes::measure(&programs, level, wants(Part::Savings))?)?;
        }
    }
    Ok(())
}

fn flash(thimble: &Thimble, architectures: &[Architecture]) -> Result<Table> {
    let mut table = Table::new([
        "Target",
        "Back end",
        "With WebAssembly",
        "With WebAssembly and -O2",
        "Only to run images",
        "That, with float helpers",
    ]);
    for &architecture in architectures {
        let figures = thimble.size(&Board::new(architecture))?;
        let names = [
            "backend_flash_bytes",
            "wasm_flash_bytes",
            "o2_wasm_flash_bytes",
            "runtime_flash_bytes",
            "float_runtime_flash_bytes",
        ];
        table.row(architecture.name(), names.map(|name| whole(figures.number(name))));
    }
    Ok(table)
}

/// Replaces the first table after a heading.
fn replace_table(page: &str, heading: &str, table: &Table) -> Result<()> {
    let path = host_tests::checkout_dir().join("docs").join(page);
    let text = fs::read_to_string(&path)?;
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let after = |start: usize, test: &dyn Fn(&str) -> bool| {
        start + lines[start..].iter().take_while(|line| !test(line)).count()
    };
    let start = after(after(0, &|line| line.trim_end() == heading), &|line| line.starts_with('|'));
    ensure!(start < lines.len(), "{page} has no table under `{heading}`");
    let end = after(start, &|line| !line.starts_with('|'));
    Ok(fs::write(path, format!("{}{table}{}", lines[..start].concat(), lines[end..].concat()))?)
}
