//! Prints how run cost and the longest step of loading follow the arena's size, as a Markdown
//! table, and writes the plot to the file that is named.

use anyhow::{Context, Result, ensure};
use host_tests::workloads;
use thimble_cli::board::{Architecture, Board};
use thimble_cli::call::{Call, call};
use thimble_cli::device::Device;
use thimble_cli::input::Input;
use thimble_cli::protocol::Value;

const ARENAS_KIB: [u64; 8] = [12, 16, 24, 32, 64, 128, 256, 4096];

/// Run cost over that in the largest arena: the geometric mean and the worst.
type Point = [f64; 2];

fn main() -> Result<()> {
    let plot = std::env::args().nth(1).context("usage: budgets PLOT.svg")?;
    let runs = ARENAS_KIB.iter().map(|&kib| run_all(kib)).collect::<Result<Vec<_>>>()?;
    println!(
        "| Arena | Run cost, mean | Worst | Regions | Degraded functions | Longest step |\n|--:|--:|--:|--:|--:|--:|"
    );
    let mut points = Vec::new();
    for (kib, calls) in ARENAS_KIB.iter().zip(&runs) {
        let pairs = calls.iter().zip(&runs[runs.len() - 1]);
        let ratios: Vec<_> = pairs
            .map(|(call, best)| call.cost.instructions as f64 / best.cost.instructions as f64)
            .collect();
        let mean = ratios.iter().product::<f64>().powf(1.0 / ratios.len() as f64);
        let worst = ratios.iter().copied().fold(0.0, f64::max);
        let figures = || calls.iter().map(|call| &call.figures);
        let (regions, degraded): (u64, u64) =
            (figures().map(|it| it.regions).sum(), figures().map(|it| it.degraded_functions).sum());
        let step = figures().map(|it| it.longest_step_instructions).max().unwrap_or(0) as f64 / 1e6;
        println!(
            "| {kib} KiB | {mean:.2} | {worst:.2} | {regions} | {degraded} | {step:.1} million |"
        );
        points.push([mean, worst]);
    }
    Ok(std::fs::write(plot, draw(&points))?)
}

fn run_all(arena_kib: u64) -> Result<Vec<Call>> {
    let mut device = Device::new(Board::new(Architecture::Riscv32))?;
    device.settings.arena_bytes = arena_kib << 10;
    let run = |workload: &workloads::Workload| {
        let (wasm, n) = (std::fs::read(workload.wasm()?)?, workload.size);
        let run =
            call(&device, Input::Wasm(wasm), "run", vec![vec![Value::I32 { bits: n as u32 }]])
                .with_context(|| format!("{} in {arena_kib} KiB", workload.name))?;
        let expected = Value::I32 { bits: workload.native_result(n)? as u32 };
        ensure!(run.outcome == Ok(vec![expected]), "{} is wrong in {arena_kib} KiB", workload.name);
        Ok(run)
    };
    workloads::MAIN.iter().map(run).collect()
}

fn draw(points: &[Point]) -> String {
    let tenths = (points.iter().map(|point| point[1]).fold(1.0, f64::max) * 10.0).ceil();
    let x = |index: usize| 70.0 + 70.0 * index as f64;
    let y = |ratio: f64| 270.0 - 220.0 * (ratio - 0.9) / (tenths / 10.0 - 0.9);
    let mut svg = String::from(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="600" height="320" font-family="sans-serif" font-size="13" fill="#222">
<rect width="100%" height="100%" fill="#fff"/>
<text x="12" y="24" font-weight="bold">Run cost on RV32 over that in a 4 MiB arena</text>
<text x="315" y="310" text-anchor="middle">arena, KiB (not to scale)</text>
"##,
    );
    for ratio in (9..=tenths as u32).map(|tenth| f64::from(tenth) / 10.0) {
        let y = y(ratio);
        svg += &format!(
            "<path d=\"M55 {y:.1}H575\" stroke=\"#ddd\"/><text x=\"48\" y=\"{y:.1}\" dy=\"4\" text-anchor=\"end\">{ratio:.1}</text>\n"
        );
    }
    for (index, kib) in ARENAS_KIB.iter().enumerate() {
        svg += &format!("<text x=\"{}\" y=\"290\" text-anchor=\"middle\">{kib}</text>\n", x(index));
    }
    for (series, (name, colour)) in
        [("geometric mean", "#1f6feb"), ("worst workload", "#d9730d")].into_iter().enumerate()
    {
        let line: Vec<_> = points
            .iter()
            .enumerate()
            .map(|(index, point)| format!("{},{:.1}", x(index), y(point[series])))
            .collect();
        let (line, row) = (line.join(" "), 24 + 18 * series);
        svg += &format!(
            "<polyline points=\"{line}\" fill=\"none\" stroke=\"{colour}\" stroke-width=\"2\"/><text x=\"470\" y=\"{row}\" fill=\"{colour}\">{name}</text>\n"
        );
    }
    svg + "</svg>\n"
}
