//! Slips get help, and failures of the surroundings get a clear message.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use crate::{ARITHMETIC, Folder, Outcome};

const SPIN: &str = "run --target riscv32 --invoke spin arithmetic.wat";

#[test]
fn wrong_usage_lists_what_would_be_right() {
    let folder = Folder::new();
    for (line, help) in [
        ("", "run, wast, compile, opt, size"),
        ("exec", "run, wast, compile, opt, size"),
        ("compile arithmetic.wat", "riscv32, riscv64, aarch64, hexagon"),
        ("compile --target arm arithmetic.wat", "riscv32, riscv64, aarch64, hexagon"),
        ("compile --target aarch64 --features +zbb arithmetic.wat", "fp, strict-align"),
        ("compile --target hexagon --features -strict-align arithmetic.wat", "cannot turn"),
        ("compile --target riscv32 -O2 arithmetic.wat", "-O0 and -O1"),
        ("compile --target riscv32 --arena lots arithmetic.wat", "64K"),
        ("compile --target riscv32 --emit exe arithmetic.wat", "obj, asm, mir, dot"),
        ("compile --target riscv32 --invoke add arithmetic.wat", "--emit"),
        ("compile --target riscv32", "needs a file"),
        ("run --target riscv32 arithmetic.wat", "--invoke"),
        ("run --target riscv32 --invoke sum arithmetic.wat", "add, divide, swap, count, spin"),
        ("run --target riscv32 --invoke add arithmetic.wat 1", "(i32, i32)"),
        ("run --target riscv32 --invoke add arithmetic.wat 1 4294967296", "argument 2"),
        ("run --target riscv32 --invoke add arithmetic.wat 1 two", "`two` is not a number"),
    ] {
        folder.thimble(line).fails(2, &[help]);
    }
    assert!(folder.thimble("run --help").succeeds().contains("--invoke NAME"));
}

#[test]
fn files_from_other_systems_work() {
    let text = format!("\u{feff}{}", ARITHMETIC.replace('\n', "\r\n"));
    let folder = Folder::new().with("My Sums.WAT", text);
    let line = "run --target RISCV32 --arena 32K --features=-c --invoke add My~Sums.WAT -1 0x2B";
    assert_eq!(folder.thimble(line).succeeds(), "42\n");
}

#[test]
fn unreadable_files_are_named() {
    let folder = Folder::new().with("typo.wat", "(module\n  (fun))").with("notes.txt", "");
    let compile = |file| folder.thimble(&format!("compile --target riscv32 {file}"));
    compile("absent.wasm").fails(1, &["cannot read absent.wasm"]);
    compile("typo.wat").fails(1, &["typo.wat:2:4"]);
    compile("notes.txt").fails(1, &[".wasm, .wat or .mir"]);
}

/// The processes whose working folder is, or was, inside `folder`.
fn processes_under(folder: &Path) -> usize {
    let entries = std::fs::read_dir("/proc").unwrap().flatten();
    let folders = entries.filter_map(|entry| entry.path().join("cwd").read_link().ok());
    folders.filter(|cwd| cwd.starts_with(folder) && cwd != folder).count()
}

#[test]
#[cfg(target_os = "linux")]
fn a_hung_guest_is_stopped_and_leaves_nothing() {
    let (folder, temporary) = (Folder::new(), tempfile::tempdir().unwrap());
    let mut command = folder.command(&format!("{SPIN} --timeout 1"));
    Outcome::of(command.env("TMPDIR", temporary.path()))
        .fails(1, &["no answer for 1.", "--timeout"]);
    assert_eq!(processes_under(temporary.path()), 0);
    assert_eq!(std::fs::read_dir(temporary.path()).unwrap().count(), 0);
}

#[test]
#[cfg(target_os = "linux")]
fn the_emulator_dies_with_a_killed_command() {
    let (folder, temporary) = (Folder::new(), tempfile::tempdir().unwrap());
    let mut thimble = folder.command(SPIN).env("TMPDIR", temporary.path()).spawn().unwrap();
    while processes_under(temporary.path()) == 0 {
        assert_eq!(thimble.try_wait().unwrap(), None);
        std::thread::sleep(Duration::from_millis(20));
    }
    thimble.kill().unwrap();
    thimble.wait().unwrap();
    let gone = (0..3000).any(|_| {
        std::thread::sleep(Duration::from_millis(20));
        processes_under(temporary.path()) == 0
    });
    assert!(gone);
}

fn put_first_on_path(command: &mut Command, folder: &Path) {
    let rest = std::env::var_os("PATH").unwrap();
    let path = [folder.to_owned()].into_iter().chain(std::env::split_paths(&rest));
    command.env("PATH", std::env::join_paths(path).unwrap());
}

#[test]
fn a_crash_of_the_emulator_is_quoted() {
    let script = "#!/bin/sh\necho 'bad opcode' >&2\nkill -ABRT $$\n";
    let folder = Folder::new().with("qemu-system-riscv32", script);
    let stand_in = folder.0.path().join("qemu-system-riscv32");
    std::fs::set_permissions(stand_in, PermissionsExt::from_mode(0o755)).unwrap();
    let mut command = folder.command(SPIN);
    put_first_on_path(&mut command, folder.0.path());
    Outcome::of(&mut command).fails(1, &["QEMU crashed", "SIGABRT", "bad opcode"]);
}

#[test]
fn a_missing_tool_is_named_with_its_package() {
    let folder = Folder::new();
    let mut command = folder.command(SPIN);
    command.env("PATH", folder.0.path()).env("THIMBLE_CACHE", folder.0.path().join("cache"));
    Outcome::of(&mut command).fails(1, &["`qemu-system-riscv32` is missing", "qemu-system-misc"]);
}
