//! `thimble compile` and `thimble size`.

use std::path::Path;

use thimble_cli::process::output_of;
use thimble_cli::setup::{Tool, cargo_home};

use crate::{ARITHMETIC, Folder};

/// A jump table and a trap put data among the instructions.
const WITH_DATA: &str = r#"(module (memory 1)
  (func $load (param i32) (result i32) (i32.load (local.get 0)))
  (func (export "choose") (param i32) (result i32)
    (block (block (block (block (block (block (br_table 0 1 2 3 4 5 1 3 0 2 4 5 (local.get 0)))
      (return (i32.const 11))) (return (call $load (local.get 0)))) (return (i32.const 33)))
      (return (i32.mul (local.get 0) (local.get 0)))) unreachable)
    (i32.const 66)))"#;

/// Each target, and part of how it spells a multiplication.
const TARGETS: [(&str, &str); 4] =
    [("riscv32", "mul"), ("riscv64", "mulw"), ("aarch64", "mul"), ("hexagon", "mpyi")];

#[test]
fn llvm_disassembles_every_instruction_of_an_object() {
    let folder = Folder::new().with("data.wat", WITH_DATA);
    for (target, multiply) in TARGETS {
        folder.thimble(&format!("compile --target {target} data.wat")).succeeds();
        let mut objdump = Tool::LLVM_OBJDUMP.command().unwrap();
        let listing = output_of(objdump.arg("-d").arg(folder.0.path().join("data.o"))).unwrap();
        assert!(listing.contains("<choose>:") && listing.contains(multiply), "{listing}");
        assert!(!listing.contains("<unknown>"), "{listing}");
    }
}

#[test]
fn assembly_names_functions_and_wasm_offsets() {
    let wasm = thimble_cli::input::assemble(WITH_DATA).unwrap();
    let multiplication = wasm.windows(3).position(|bytes| bytes == b"\x20\0\x6c").unwrap() + 2;
    let folder = Folder::new().with("data.wasm", wasm);
    for (target, multiply) in TARGETS {
        let listing =
            folder.thimble(&format!("compile --target {target} --emit asm data.wasm")).succeeds();
        assert!(listing.contains("\nchoose:\n") && listing.contains(" function.0"), "{listing}");
        let line = listing.lines().find(|line| line.contains(multiply));
        assert!(line.unwrap().ends_with(&format!("wasm {multiplication:#x}")), "{listing}");
    }
}

#[test]
fn the_graph_shows_a_loop_as_an_edge_back() {
    let graph =
        Folder::new().thimble("compile --target riscv32 --emit dot arithmetic.wat").succeeds();
    assert!(graph.starts_with("digraph") && graph.contains("label=\"count\""), "{graph}");
    let mut edges =
        graph.lines().filter_map(|line| line.trim().strip_suffix(';')?.split_once(" -> "));
    assert!(edges.any(|(from, to)| from == to), "{graph}");
}

#[test]
fn stats_show_instructions_copies_and_memory_after_each_pass() {
    let table = Folder::new().thimble("compile --target riscv32 --stats arithmetic.wat").stderr;
    let headings = table.lines().next().unwrap().split_whitespace();
    assert!(headings.eq(["after", "instructions", "copies", "scratch", "bytes"]), "{table}");
    let row = |pass: &str| {
        let line = table.lines().find(|line| line.starts_with(pass)).unwrap();
        let numbers = line.split_whitespace().filter_map(|word| word.parse().ok());
        <[u64; 3]>::try_from(numbers.collect::<Vec<_>>()).unwrap()
    };
    let (before, after) = (row("phi-elimination"), row("register-coalescer"));
    assert!(after[0] < before[0] && after[1] < before[1] && after[2] > 0, "{table}");
    // The greatest figure of each column has a whole bar.
    assert!(table.matches(&"█".repeat(12)).count() >= 3, "{table}");
}

#[test]
fn figures_alone_write_no_file() {
    let folder = Folder::new();
    let outcome = folder.thimble("compile --target riscv32 --json --stats arithmetic.wat");
    assert!(outcome.json()["code_bytes"].as_u64() > Some(0));
    let mir = folder.thimble("compile --target riscv32 --json --emit mir arithmetic.wat").json();
    assert!(mir["output"].as_str().unwrap().contains("name:            divide"), "{mir}");
    assert_eq!(std::fs::read_dir(folder.0.path()).unwrap().count(), 1);
}

#[test]
fn a_failure_leaves_earlier_files_as_they_were() {
    let folder = Folder::new().with("bad.wat", "(module (func (result i32)))").with("out.o", "old");
    let read = |name| std::fs::read_to_string(folder.0.path().join(name)).unwrap();
    folder.thimble("compile --target riscv32 -o out.o bad.wat").fails(1, &["type mismatch"]);
    folder
        .thimble("compile --target riscv32 -o ./arithmetic.wat arithmetic.wat")
        .fails(2, &["input"]);
    assert_eq!((&*read("out.o"), &*read("arithmetic.wat")), ("old", ARITHMETIC));
}

#[test]
#[ignore = "in the long run"]
fn size_gives_an_image_for_each_choice_of_levels() {
    let report = Folder::new().thimble("size --target riscv32 --json").json();
    let bytes = |image: &str| {
        let flash_bytes = report[format!("{image}_flash_bytes")].as_u64().unwrap();
        let file = std::fs::read(report[format!("{image}_elf")].as_str().unwrap()).unwrap();
        assert!(flash_bytes < file.len() as u64, "{report}");
        // The size must not depend on where the checkout or cargo's home is.
        let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap();
        for sources in [checkout.join("core"), cargo_home().unwrap().join("registry")] {
            assert!(!String::from_utf8_lossy(&file).contains(sources.to_str().unwrap()));
        }
        flash_bytes
    };
    // Less than this would mean that the optimiser saw through the input and dropped passes.
    assert!(48 << 10 < bytes("backend") && bytes("backend") < bytes("wasm"), "{report}");
    // Less of a difference would mean that something still links the optimiser.
    for (only_o0, both) in [("o0_backend", "backend"), ("o0_wasm", "wasm")] {
        assert!(bytes(only_o0) + (48 << 10) < bytes(both), "{report}");
    }
    for feature in [
        "tail_calls",
        "exceptions",
        "multi_memory",
        "extended_constants",
        "fuel",
        "backtraces",
        "wasi",
    ] {
        assert!(report[format!("{feature}_added_flash_bytes")].as_u64() > Some(100), "{report}");
    }
    for (without_o2, with) in [("backend", "o2_backend"), ("wasm", "o2_wasm")] {
        assert!(bytes(without_o2) + (6 << 10) < bytes(with), "{report}");
    }
}

#[test]
fn the_verifier_accepts_a_layout_that_changes_edges_but_moves_no_block() {
    let module = r#"(module (func (export "f") (param i32) (result i32)
      (if (result i32) (i32.const 1)
        (then (select (i32.const 2) (i32.const 3) (local.get 0)))
        (else (i32.const 4)))))"#;
    let folder = Folder::new().with("constant.wat", module);
    for (target, _) in TARGETS {
        folder.thimble(&format!("compile --target {target} --verify-each constant.wat")).succeeds();
    }
}

/// Two values of each register meet in many blocks. The verifier's intervals tell them apart, and so
/// take far more room than the allocator's.
#[test]
fn a_check_that_finds_no_room_is_reported_and_changes_no_code() {
    const REGISTERS: usize = 48;
    const JOINS: usize = 88;
    let each = |count, line: &dyn Fn(usize) -> String| (0..count).map(line).collect::<String>();
    let loads = each(REGISTERS, &|n| format!("    %{n}:gpr = LW $x2, 0\n"));
    let forks =
        each(JOINS, &|n| format!("  bb.{}:\n    BEQ %0, $x0, %bb.{}\n", n + 1, JOINS + 2 + n));
    let joins = each(JOINS, &|n| format!("  bb.{}:\n    SW %0, %0, 0\n", JOINS + 2 + n));
    let stores = each(REGISTERS, &|n| format!("    SW %{n}, %0, 0\n"));
    let mir = format!(
        "name: f\nbody: |\n  bb.0:\n{loads}{forks}  bb.{}:\n{loads}{joins}{stores}    PseudoRET\n",
        JOINS + 1
    );
    let folder = Folder::new().with("joins.mir", mir);
    let [plain, tight, roomy] =
        ["", "--verify-each", "--verify-each --arena 256K"].map(|options| {
            folder.thimble(&format!("compile --target riscv32 --json {options} joins.mir"))
        });
    assert_eq!(tight.json()["code_hash"], plain.json()["code_hash"]);
    assert!(tight.json()["skipped_checks"].as_u64() > Some(0), "{tight:#?}");
    assert!(tight.stderr.contains("found no room"), "{tight:#?}");
    for whole in [plain, roomy] {
        assert_eq!((&whole.json()["skipped_checks"], &*whole.stderr), (&0.into(), ""));
    }
}

#[test]
fn the_least_arena_does_and_a_smaller_one_does_not() {
    let module = format!("(module (func {} {}))", "block ".repeat(3000), "end ".repeat(3000));
    let folder = Folder::new().with("deep.wat", module);
    let compile =
        |options: &str| folder.thimble(&format!("compile --target riscv32 {options} deep.wat"));
    let least: u64 = compile("--least-arena").succeeds().trim().parse().unwrap();
    assert_eq!(compile("--least-arena --json").json()["least_arena_bytes"], least);
    compile(&format!("--json --arena {least}")).succeeds();
    compile(&format!("--arena {}", least - 4096)).fails(1, &["nesting", "bytes would do"]);
    compile("--least-arena --emit asm").fails(2, &["--least-arena"]);
}

/// Both arms leave the first region, and the block that ends first lies in between.
#[test]
fn a_jump_between_regions_names_where_it_leads() {
    let filler =
        "(local.set 1 (i32.mul (i32.add (local.get 1) (local.get 0)) (local.get 1)))".repeat(200);
    let module = format!(
        "(module (func (export \"f\") (param i32 i32) (result i32)
            (block (br_if 0 (local.get 0)) {filler} (return (local.get 1))) (i32.const 1234)))"
    );
    let folder = Folder::new().with("long.wat", module);
    for (target, _) in TARGETS {
        let run =
            folder.thimble(&format!("compile --target {target} --arena 16384 --emit asm long.wat"));
        let listing = run.succeeds();
        let names = listing
            .split_whitespace()
            .filter(|word| word.starts_with(".Lregion") && !word.ends_with(':'));
        let after = |name: &str| listing.split_once(&format!("\n{name}:")).map(|(_, rest)| rest);
        let destinations: Vec<_> = names.map(|name| after(name).expect(name)).collect();
        let gives_1234 = |rest: &&str| rest.lines().take(5).any(|line| line.contains("1234"));
        assert_eq!(destinations.iter().copied().filter(gives_1234).count(), 1, "{listing}");
    }
}
