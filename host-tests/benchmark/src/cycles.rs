//! Thimble beside native code on the VexRiscv core, and what strict alignment adds to its code.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use host_tests::Tool;
use host_tests::workloads::Workload;
use object::write::elf::{FileHeader, ProgramHeader, Writer};
use object::{Endianness, Object, ObjectSegment, elf};
use thimble_cli::board::{Architecture, Board, Model};
use thimble_cli::device::Device;
use thimble_cli::emulator::{DEFAULT_PATIENCE, boot_with};
use thimble_cli::input::Input;
use thimble_cli::progress::Progress;
use thimble_cli::workstation;

use crate::images::{self, Figures};
use crate::program::Program;
use crate::table::Table;
use crate::thorough;

/// The simulator is slow, so each workload does this fraction of its usual work.
const SIZE_DIVISOR: i32 = 4;

/// Bytes, and the address that they are loaded at.
type Segment = (u64, Vec<u8>);

pub fn measure(workloads: &[Workload]) -> Result<Table> {
    let board = Board::new(Architecture::Riscv32).on(Model::VexRiscv)?;
    let image = images::build(&board, "resumed", "release", "vexriscv,thimble", &[])?;
    let headings =
        ["-O1", "-O1, handler", "-O2", "-O2, handler", "Instructions, -O2", "Strict size over lax"];
    let mut columns = headings.map(|heading| (heading.to_owned(), Vec::new()));
    let mut programs = Vec::new();
    // C has no float routines to link with here.
    for &workload in workloads.iter().filter(|it| !(it.uses_floats && it.is_kernel())) {
        let mut shortened = workload;
        shortened.size /= SIZE_DIVISOR;
        let program = Program::build(shortened)?;
        let _progress = Progress::show(&format!("simulating {}", program.name()));
        let native = native(&board, &program)?;
        let over_native = |own: &Figures, name| Some(own.number(name)? / native.number(name)?);
        let runs = [(1, false), (1, true), (2, false), (2, true)]
            .map(|(level, has_handler)| compiled(&board, &image, &program, level, has_handler));
        let runs: Vec<_> = runs.into_iter().collect::<Result<_>>()?;
        let size = code_bytes(&program, "")? / code_bytes(&program, "-strict-align")?;
        let cycles = runs.iter().map(|run| over_native(run, "run_cycles"));
        let ratios = cycles.chain([over_native(&runs[2], "run_instructions"), Some(size)]);
        columns.iter_mut().zip(ratios).for_each(|((_, values), ratio)| values.push(ratio));
        programs.push(program);
    }
    Ok(thorough::table(&programs, &columns))
}

fn code_bytes(program: &Program, features: &str) -> Result<f64> {
    let device = Device::new(Board::new(Architecture::Riscv32).with_features(features)?)?;
    let compiled = workstation::compile(&device, &Input::Wasm(program.bytes.clone()), None)?;
    Ok(compiled.figures.code_bytes as f64)
}

fn native(board: &Board, program: &Program) -> Result<Figures> {
    let (entry, workload) = read_elf(&program.workload.riscv32()?)?;
    let recipe = (include_str!("../images/src/bin/native.rs"), &workload);
    let figures = images::cached(recipe, program, || {
        let (_, caller) = read_elf(&images::build(board, "native", "release", "vexriscv", &[])?)?;
        simulate(board, &[caller, workload.clone()].concat(), program, entry as u32)
    })?;
    figures.checked(program, "native code")
}

/// Compiling on the simulator would take many times longer than running. So the image compiles
/// under QEMU, on a bare machine whose RAM covers the board's, and saves its memory for the board.
fn compiled(
    board: &Board,
    image: &Path,
    program: &Program,
    level: u8,
    has_handler: bool,
) -> Result<Figures> {
    let mut qemu = Tool::QEMU_RISCV32.command()?;
    qemu.args(["-M", "none", "-m", "2G", "-cpu", "sifive-e31", "-display", "none"]);
    qemu.args(["-monitor", "none", "-semihosting-config", "enable=on,target=native", "-device"]);
    qemu.arg(format!("loader,cpu-num=0,file={}", image.to_string_lossy().replace(',', ",,")));
    let request = [&[has_handler.into(), level], &program.bytes[..]].concat();
    let saved = boot_with(qemu, &request, &[], DEFAULT_PATIENCE)?;
    if let Some(failure) = saved.failure() {
        bail!("cannot compile {} for the core: {failure}", program.name());
    }
    let (start, _) = read_elf(image)?;
    ensure!(!saved.reply.is_empty(), "the image saved nothing for {}", program.name());
    Figures::parse(&simulate(board, &[(start, saved.reply)], program, has_handler.into())?)
        .checked(program, "Thimble")
}

/// The entry point and the contents.
fn read_elf(path: &Path) -> Result<(u64, Vec<Segment>)> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let file = object::File::parse(&*bytes)?;
    let segments = file.segments().map(|segment| Ok((segment.address(), segment.data()?.to_vec())));
    Ok((file.entry(), segments.collect::<Result<_>>()?))
}

/// Boots the board with `segments` in its RAM, and gives what it printed.
fn simulate(board: &Board, segments: &[Segment], program: &Program, choice: u32) -> Result<String> {
    let mut bytes = Vec::new();
    let mut writer = Writer::new(Endianness::Little, false, &mut bytes);
    writer.reserve_file_header();
    writer.reserve_program_headers(segments.len() as u32);
    let offsets: Vec<_> = segments.iter().map(|(_, data)| writer.reserve(data.len(), 1)).collect();
    writer.write_file_header(&FileHeader {
        os_abi: elf::ELFOSABI_NONE,
        abi_version: 0,
        e_type: elf::ET_EXEC,
        e_machine: elf::EM_RISCV,
        e_entry: segments[0].0,
        e_flags: 0,
    })?;
    for ((address, data), offset) in segments.iter().zip(offsets) {
        writer.write_program_header(&ProgramHeader {
            p_type: elf::PT_LOAD,
            p_flags: elf::PF_R | elf::PF_W | elf::PF_X,
            p_offset: offset as u64,
            p_vaddr: *address,
            p_paddr: *address,
            p_filesz: data.len() as u64,
            p_memsz: data.len() as u64,
            p_align: 1,
        });
    }
    segments.iter().for_each(|(_, data)| writer.write(data));
    let image = tempfile::NamedTempFile::new()?;
    fs::write(&image, bytes)?;
    images::run_with(board, image.path(), program, choice, &[])
}
