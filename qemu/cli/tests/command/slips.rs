//! Slips get help, and files work as other systems save them.

use crate::text::SCALE;
use crate::{ARITHMETIC, Folder};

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
        ("compile --target riscv32 -O3 arithmetic.wat", "-O0, -O1 and -O2"),
        ("compile --target riscv32 --arena lots arithmetic.wat", "64K"),
        ("compile --target riscv32 --emit exe arithmetic.wat", "obj, asm, mir, dot"),
        ("compile --target riscv32 --invoke add arithmetic.wat", "--emit"),
        ("compile --target riscv32", "needs a file"),
        ("run --target riscv32 arithmetic.wat", "--invoke"),
        ("run --target riscv32 --board esp32 arithmetic.wat", "qemu, vexriscv"),
        ("run --target riscv64 --board vexriscv arithmetic.wat", "is a riscv32 core"),
        ("wast --target riscv32 --board vexriscv --features +d,+zbb all.wast", "lacks f, d, zbb"),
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
    let from_windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let assertion = "\n;; A comment ends with its line.\n\
        (assert_return (invoke \"add\" (i32.const 1) (i32.const 2)) (i32.const 3))\n";
    let folder = Folder::new()
        .with("My Sums.WAT", from_windows(ARITHMETIC))
        .with("My Sums.WASM", thimble_cli::input::assemble(ARITHMETIC).unwrap())
        .with("My Sums.WAST", from_windows(&[ARITHMETIC, assertion].concat()))
        .with("plain.mir", SCALE)
        .with("My Scale.MIR", from_windows(SCALE));
    let line = "run --target RISCV32 --arena 32K --features=-c --invoke add My~Sums.WAT -1 0x2B";
    assert_eq!(folder.thimble(line).succeeds(), "42\n");
    let tally = folder.thimble("wast --target riscv32 My~Sums.WAST").succeeds();
    assert_eq!(tally, "1 passed, 0 failed, 0 skipped\n");

    let code = |file: &str| {
        folder.thimble(&format!("compile --target riscv32 -o My~Code.O {file}")).succeeds();
        std::fs::read(folder.0.path().join("My Code.O")).unwrap()
    };
    assert_eq!(code("My~Sums.WASM"), code("arithmetic.wat"));
    assert_eq!(code("My~Scale.MIR"), code("plain.mir"));
}

#[test]
fn unreadable_files_are_named() {
    let folder = Folder::new().with("typo.wat", "(module\n  (fun))").with("notes.txt", "");
    let compile = |file| folder.thimble(&format!("compile --target riscv32 {file}"));
    compile("absent.wasm").fails(1, &["cannot read absent.wasm"]);
    compile("typo.wat").fails(1, &["typo.wat:2:4"]);
    compile("notes.txt").fails(1, &[".wasm, .wat, .mir or .image"]);
}
