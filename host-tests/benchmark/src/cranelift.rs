//! Cranelift, in an installed `wasmtime`. It compiles for RV64GC on the workstation; nothing is run.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use object::{Object, ObjectSymbol};
use thimble_cli::process::output_of;

use crate::images::build_folder;
use crate::program::Program;
use crate::table::{Table, geometric_mean, ratio, whole};

/// Compressed instructions, one thread, and explicit checks in place of guard pages and signals.
const OPTIONS: [&str; 6] = [
    "--target=riscv64gc-unknown-linux-gnu",
    "-Ccranelift-has_zca,cranelift-has_zcd",
    "-Cparallel-compilation=n,cache=n,native-unwind-info=n",
    "-Oopt-level=2,signals-based-traps=n",
    "-Omemory-reservation=0,memory-guard-size=0",
    "-Daddress-map=n",
];
const EMPTY_MODULE: &[u8] = b"\0asm\x01\0\0\0";

pub fn measure(wasmtime: &Path, programs: &[Program]) -> Result<Table> {
    let version = output_of(Command::new(wasmtime).arg("--version"))
        .context("--cranelift takes the path of a `wasmtime` program")?;
    let version = version.split(" (").next().unwrap_or_default().trim();
    let (start_up, _) = compile(wasmtime, EMPTY_MODULE)?;

    let costs = format!("{} instructions per operator", std::env::consts::ARCH);
    let mut table = Table::new([version, &costs, "RV64 code size"]);
    let mut rows = Vec::new();
    for program in programs {
        let (instructions, code_bytes) = compile(wasmtime, &program.bytes)?;
        let cost = Some((instructions - start_up) / program.operators as f64);
        let size = Some(code_bytes / program.code_bytes as f64);
        table.row(program.name(), [whole(cost), ratio(size)]);
        rows.push((cost, size));
    }
    let (costs, sizes): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
    table.row("**Mean, all**", [whole(geometric_mean(costs)), ratio(geometric_mean(sizes))]);
    Ok(table)
}

/// Gives the instructions that the whole process ran, and the bytes of the module's own functions.
fn compile(wasmtime: &Path, module: &[u8]) -> Result<(f64, f64)> {
    let folder = build_folder().join("cranelift");
    fs::create_dir_all(&folder)?;
    let [input, output, counts] = ["module.wasm", "module.o", "counts"].map(|it| folder.join(it));
    fs::write(&input, module)?;

    let mut valgrind = Command::new("valgrind");
    valgrind.arg("--tool=callgrind").arg(format!("--callgrind-out-file={}", counts.display()));
    valgrind.arg(wasmtime).arg("compile").args(OPTIONS).arg(input).arg("-o").arg(&output);
    output_of(&mut valgrind).context("--cranelift needs valgrind, and a wasmtime with RISC-V")?;

    let counts = fs::read_to_string(counts)?;
    let total = counts.lines().find_map(|line| line.strip_prefix("summary: "));
    let instructions = total.context("callgrind gave no total")?.trim().parse()?;
    let elf = fs::read(output)?;
    let elf = object::File::parse(&*elf)?;
    let functions = elf.symbols().filter(|it| it.name().is_ok_and(|it| it.contains("::function[")));
    Ok((instructions, functions.map(|function| function.size()).sum::<u64>() as f64))
}
