//! Backtraces, fuel, interrupts, stubs and partial memory.

use serde_json::{Value, json};

use crate::{Folder, targets};

fn names(report: &Value) -> Vec<&str> {
    let frames = report["backtrace"].as_array().unwrap();
    frames.iter().map(|frame| frame["name"].as_str().unwrap()).collect()
}

/// A leaf without a frame, below a function with floats to save, below one that is cut and has a
/// large frame. `tick` goes down by the way that its argument chooses.
fn chain() -> String {
    let locals: String = (0..300).map(|at| format!("(local $l{at} f64)")).collect();
    let fill: String = (0..300)
        .map(|at| format!("(local.set $l{at} (f64.load offset={at} (i32.const 0)))"))
        .collect();
    let sum: String = (0..300).map(|at| format!("local.get $l{at} f64.add ")).collect();
    format!(
        r#"(import "env" "abort" (func $abort)) (memory 1) (table funcref (elem $filter))
        (func $read (param i32) (result i32) (i32.load (local.get 0)))
        (func $deep (call $deep))
        (func $leave (return_call $abort))
        (func $filter (param i32) (result f64) (local f64)
          (local.set 1 (f64.sqrt (f64.convert_i32_s (local.get 0))))
          (if (i32.eq (local.get 0) (i32.const 1)) (then (call $abort)))
          (if (i32.eq (local.get 0) (i32.const 2)) (then (call $deep)))
          (if (i32.eq (local.get 0) (i32.const 3)) (then (call $leave)))
          (f64.add (local.get 1) (f64.convert_i32_s (call $read (local.get 0)))))
        (func $large (param i32) (result f64) {locals} {fill}
          (call_indirect (param i32) (result f64) (local.get 0) (i32.const 0)) {sum})
        (func $tick (export "tick") (param i32) (result f64) (f64.neg (call $large (local.get 0))))"#
    )
}

#[test]
fn a_trap_names_its_callers_on_every_target() {
    let folder = Folder::new().with("chain.wat", chain());
    for (target, level) in targets().flat_map(|it| [(it, "-O0"), (it, "-O1"), (it, "-O2")]) {
        let options = format!("--target {target} {level} --arena 32K --stub-imports --json");
        let run =
            |way| folder.thimble(&format!("run {options} --invoke tick chain.wat {way}")).json();
        assert_eq!(names(&run(70_000)), ["read", "filter", "large", "tick"], "{options}");
        if level != "-O1" {
            continue;
        }
        for way in [1, 3] {
            let report = run(way);
            assert_eq!(names(&report), ["filter", "large", "tick"], "{options}");
            assert!(report["trap"].as_str().unwrap().ends_with(": env.abort"), "{report}");
        }
        assert_eq!(names(&run(2)), ["deep"; 64], "{options}");
    }
}

#[test]
fn a_backtrace_is_printed_as_text() {
    let hostile = r#"(func (@name "\1b[2J\n") unreachable) (func $_ZN6sensor4pollEv call 0) (func call 1) (start 2)"#;
    let folder = Folder::new()
        .with("hostile.wat", hostile)
        .with("named.wat", include_str!("../guests/named-backtrace.wat"));
    let outcome = folder.thimble("run --target riscv32 --invoke tick named.wat 70000");
    outcome.fails(
        1,
        &["0: read_sensor (function 0, byte offset 44)\n   1: filter (function 1)\n   2: tick"],
    );
    let outcome = folder.thimble("run --target riscv32 hostile.wat");
    outcome.fails(
        1,
        &[r"0: \u{1b}[2J\n (function 0", "1: sensor::poll() (function 1)\n   2: (function 2)\n"],
    );
}

const WORK: &str = r#"(memory 1) (table 0 funcref)
    (func $leaf (param i32) (result i32) (i32.load8_u (local.get 0)))
    (func $twice (param i32) (result i32) (i32.add (call $leaf (local.get 0)) (call $leaf (local.get 0))))
    (func (export "work") (param $n i32) (result i32) (local $sum i32)
      (memory.fill (i32.const 0) (i32.const 1) (i32.const 6400))
      (memory.copy (i32.const 1) (i32.const 0) (i32.const 32))
      (drop (memory.grow (i32.const 1)))
      (drop (table.grow (ref.null func) (i32.const 160)))
      (loop
        (local.set $sum (i32.add (local.get $sum) (call $twice (local.get $n))))
        (br_if 0 (local.tee $n (i32.add (local.get $n) (i32.const -1)))))
      (local.get $sum))
    (func $fill (export "fill") (drop (memory.grow (i32.const 400))) (loop (memory.fill (i32.const 0) (i32.const 1) (i32.const 26000000)) (br 0)))
    (func $odd (export "odd") (local i32) (local.set 0 (i32.const 1))
      (loop (br_if 0 (local.tee 0 (i32.add (local.get 0) (i32.const 2))))))"#;

#[test]
fn fuel_is_the_same_at_every_level_and_on_every_target() {
    // The entry, `work`, 100 rounds that each enter `twice`, the fill, and the two growths.
    let needed = 1 + 1 + 2 * 100 + 6400 / 64 + 65536 / 64 + 160 / 16;
    let folder = Folder::new().with("work.wat", WORK);
    let run = |options: &str, fuel: u64| {
        folder.thimble(&format!("run {options} --fuel {fuel} --json --invoke work work.wat 100"))
    };
    for (target, level) in targets().flat_map(|it| [(it, 0), (it, 1), (it, 2)]) {
        let report = run(&format!("--target {target} -O{level}"), needed).json();
        assert_eq!(
            json!([report["results"], report["fuel_used"]]),
            json!([[200], needed]),
            "{target} -O{level}"
        );
    }
    assert_eq!(run("--target riscv32 --interruptible", 1 << 40).json()["fuel_used"], needed);
    run("--target riscv32", needed - 1).fails(1, &["out of fuel", "0: twice", "1: work"]);
    run("--target riscv32", 50).fails(1, &["out of fuel", "0: work"]);
    run("--target riscv32", 500).fails(1, &["out of fuel"]);
    run("--target riscv32", 0).fails(1, &["out of fuel"]);
    folder.thimble("run --target riscv32 --fuel -1 work.wat").fails(2, &["--fuel takes"]);
}

#[test]
fn interruptible_code_traps_when_its_time_is_up() {
    let folder = Folder::new().with("work.wat", WORK);
    for (target, name) in targets().zip(["odd", "fill", "odd", "odd"]) {
        let line = format!(
            "run --target {target} --interruptible --timeout 0.05 --invoke {name} work.wat"
        );
        folder.thimble(&line).fails(1, &["trap: interrupted", &format!("0: {name}")]);
    }
}

#[test]
fn a_module_runs_in_less_memory_than_it_declares() {
    let module = r#"(memory 1) (data (i32.const 3000) "\07")
        (func (export "read") (param i32) (result i32) (i32.load8_u (local.get 0)))
        (func (export "past") (result i32) (i32.load (i32.const 16381)))
        (func (export "sizes") (result i32 i32 i32) (memory.size) (memory.grow (i32.const 0)) (memory.grow (i32.const 1)))"#;
    let folder = Folder::new().with("page.wat", module);
    let run = |options: &str| folder.thimble(&format!("run --target riscv32 page.wat {options}"));
    assert_eq!(run("--partial-memory 16K --invoke read 3000").succeeds(), "7\n");
    assert_eq!(run("--partial-memory 16K --invoke read 16383").succeeds(), "0\n");
    assert_eq!(run("--partial-memory 16K --invoke sizes").succeeds(), "1\n1\n-1\n");
    assert_eq!(run("--partial-memory 16K --memory 128K --invoke sizes").succeeds(), "1\n1\n1\n");
    for options in [
        "16K --invoke read 16384",
        "16K --invoke past",
        "16K -O2 --invoke past",
        "2K --invoke sizes",
    ] {
        run(&format!("--partial-memory {options}")).fails(1, &["out of bounds memory access"]);
    }
    run("--partial-memory 16K --memory 8K --invoke sizes").fails(1, &["16384", "8192"]);
}

#[test]
fn options_after_the_file_are_the_guests_unless_a_function_is_invoked() {
    let folder = Folder::new().with("empty.wat", r#"(func (export "_start"))"#);
    assert_eq!(
        folder.thimble("run --target riscv32 empty.wat --verbose -n3 -- --json").succeeds(),
        ""
    );
    folder
        .thimble("run --target riscv32 empty.wat --verbose --invoke _start")
        .fails(2, &["no option `--verbose`"]);
    folder.thimble("run --target riscv32 --env =x empty.wat").fails(2, &["NAME=VALUE"]);
}
