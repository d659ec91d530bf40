//! The builder's figures: the eBPF example beside native C, and what small functions cost to compile.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use host_tests::Tool;
use object::{Object, ObjectSection};
use thimble_cli::board::{Architecture, Board};
use thimble_cli::emulator::{DEFAULT_PATIENCE, boot};
use thimble_cli::process::output_of;

use crate::images::{self, Figures, build_folder};
use crate::table::{Table, geometric_mean, ratio, whole};

const PROGRAMS: [&str; 5] = ["filter", "checksum", "flow", "lines", "arithmetic"];

fn source(program: &str) -> PathBuf {
    host_tests::checkout_dir().join(format!("qemu/ebpf/programs/{program}.c"))
}

/// A UDP packet that the filter accepts, with lines of text in it.
fn packet() -> Vec<u8> {
    let header =
        [0x45, 0, 0, 0x73, 0, 0, 0x40, 0, 0x40, 0x11, 0xb8, 0x61, 192, 168, 0, 1, 192, 168, 0, 199];
    let text = "Accept-Encoding: identity\r\n".repeat(17);
    [&[2; 12][..], &[8, 0], &header, &[0, 9, 0x1f, 0x90, 0, 8, 0, 0], text.as_bytes()].concat()
}

fn ebpf_text(program: &str) -> Result<Vec<u8>> {
    let object = build_folder().join(format!("front-ends/{program}.o"));
    let mut clang = Tool::CLANG.command()?;
    clang.args(["--target=bpfel", "-mcpu=v4", "-O2", "-ffreestanding", "-c", "-o"]);
    output_of(clang.arg(&object).arg(source(program)))?;
    let bytes = fs::read(object)?;
    let file = object::File::parse(&*bytes)?;
    Ok(file.section_by_name(".text").context("a program has no code")?.data()?.into())
}

fn build_image(board: &Board) -> Result<PathBuf> {
    let folder = build_folder().join(format!("front-ends/{board}"));
    fs::create_dir_all(&folder)?;
    let mut text = String::new();
    for program in PROGRAMS {
        writeln!(text, "unsigned long long run_{program}(unsigned char *, unsigned long long);")?;
    }
    let entries = PROGRAMS.map(|program| format!("run_{program}")).join(", ");
    writeln!(
        text,
        "void *native_program(unsigned at) {{ return (void *[]){{{entries}, 0}}[at]; }}"
    )?;
    fs::write(folder.join("index.c"), text)?;
    let mut objects = Vec::new();
    for (name, source) in
        PROGRAMS.map(|it| (it, source(it))).into_iter().chain([("index", folder.join("index.c"))])
    {
        let object = folder.join(name).with_extension("o");
        output_of(
            board
                .clang()?
                .arg(format!("-Drun=run_{name}"))
                .arg("-c")
                .arg(source)
                .arg("-o")
                .arg(&object),
        )?;
        objects.push(object);
    }
    images::build(board, "front-ends", "release", "builder", &objects)
}

fn run(board: &Board, image: &Path, position: usize, text: &[u8]) -> Result<Figures> {
    let words = [text.len() as u32, position as u32].map(u32::to_le_bytes);
    let booted = boot(
        board,
        image,
        &[words.as_flattened(), text, &packet()].concat(),
        &[],
        DEFAULT_PATIENCE,
    )?;
    match booted.failure() {
        Some(failure) => bail!("the builder's benchmark on {board}: {failure}"),
        None => Ok(Figures::parse(&booted.console)),
    }
}

/// The table of run costs, and that of compile costs.
pub fn measure(architectures: &[Architecture]) -> Result<[Table; 2]> {
    let (mut ratios, mut small) = (Vec::new(), Vec::new());
    for &architecture in architectures {
        let board = Board::new(architecture);
        let image = build_image(&board)?;
        let over_native = |(position, program)| {
            let figures = run(&board, &image, position, &ebpf_text(program)?)?;
            Ok(figures
                .number("ebpf")
                .zip(figures.number("native"))
                .map(|(ours, theirs)| ours / theirs))
        };
        ratios.push(PROGRAMS.into_iter().enumerate().map(over_native).collect::<Result<Vec<_>>>()?);
        small.push(run(&board, &image, PROGRAMS.len(), &[])?);
    }
    let headings = |first| [first].into_iter().chain(architectures.iter().map(|it| it.name()));
    let (mut running, mut compiling) =
        (Table::new(headings("Program")), Table::new(headings("Function")));
    for (position, program) in PROGRAMS.into_iter().enumerate() {
        running.row(program, ratios.iter().map(|column| ratio(column[position])));
    }
    running
        .row("**Mean**", ratios.iter().map(|column| ratio(geometric_mean(column.iter().copied()))));
    for (name, title) in [("identity", "`return x`"), ("guards", "1,000 side exits")] {
        for level in ["O1", "O0"] {
            let cells =
                small.iter().map(|figures| whole(figures.number(&format!("{name}_{level}"))));
            compiling.row(&format!("{title}, `-{level}`"), cells);
        }
    }
    Ok([running, compiling])
}
