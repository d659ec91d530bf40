//! `thimble run`.

use serde_json::json;

use crate::Folder;

fn run(folder: &Folder, line: &str) -> crate::Outcome {
    folder.thimble(&format!("run --target riscv32 {line}"))
}

#[test]
fn results_are_signed_decimals_one_to_a_line() {
    let folder = Folder::new();
    assert_eq!(run(&folder, "--invoke add arithmetic.wat -0x10 0xfffffffe").succeeds(), "-18\n");
    assert_eq!(
        run(&folder, "--invoke divide arithmetic.wat -9000000000 2").succeeds(),
        "-4500000000\n"
    );
    assert_eq!(
        run(&folder, "--invoke swap arithmetic.wat -inf -1.5 -O0").succeeds(),
        "-1.5\n-inf\n"
    );
}

#[test]
fn json_counts_what_the_device_executed() {
    let folder = Folder::new();
    let count = |n: u64| run(&folder, &format!("--json --invoke count arithmetic.wat {n}")).json();
    let (short, long) = (count(1), count(1001));
    assert_eq!((&short["results"], &short["trap"]), (&json!([1]), &json!(null)));
    assert_eq!(short["compile_instructions"], long["compile_instructions"]);
    let number = |report: &serde_json::Value, field: &str| report[field].as_u64().unwrap();
    let thousand_turns = number(&long, "run_instructions") - number(&short, "run_instructions");
    assert!(thousand_turns % 1000 == 0 && (3000..12_000).contains(&thousand_turns), "{long}");
    for field in ["code_bytes", "arena_peak_bytes", "regions", "instance_bytes", "stack_peak_bytes"]
    {
        assert!((1..=65536).contains(&number(&long, field)), "{field} in {long}");
    }
    assert_eq!(long["degraded_functions"], 0);
}

#[test]
fn stats_share_the_compile_cost_among_the_passes() {
    let outcome = run(&Folder::new(), "--json --stats --invoke count arithmetic.wat 1");
    let report = outcome.json();
    let passes = report["pass_instructions"].as_object().unwrap();
    let sum: u64 = passes.values().map(|count| count.as_u64().unwrap()).sum();
    let all = report["compile_instructions"].as_u64().unwrap();
    assert!(sum <= all && sum > all / 10 * 8, "{report}");
    assert!(passes["regalloc"].as_u64() > Some(0) && outcome.stderr.contains("regalloc"));
}

#[test]
fn a_trap_is_reported_with_its_kind() {
    let outcome = run(&Folder::new(), "--json --invoke divide arithmetic.wat 1 0");
    outcome.fails(1, &["integer divide by zero", "in function 1"]);
    assert!(outcome.json()["trap"].as_str().unwrap().starts_with("integer divide by zero"));
    assert_eq!(outcome.json()["results"], json!([]));
}

#[test]
fn a_refused_module_names_the_cause() {
    let folder = Folder::new()
        .with("cut.wasm", b"\0asm\x01\0\0\0\x01\x05\x01\x60")
        .with("invalid.wat", "(module (func (export \"f\") (result i32) (i64.const 1)))")
        .with("imports.wat", "(module (import \"env\" \"clock\" (func)))")
        .with("large.wat", "(module (memory 17) (func (export \"f\")))");
    run(&folder, "--invoke f cut.wasm").fails(1, &["cut.wasm", "unexpected end", "byte offset"]);
    run(&folder, "--invoke f invalid.wat").fails(1, &["type mismatch", "byte offset"]);
    run(&folder, "--invoke f imports.wat").fails(1, &["unknown import"]);
    run(&folder, "--invoke f --memory 64K large.wat")
        .fails(1, &["1114112", "65536", "-zstack-size", "--stack-first"]);
    run(&folder, "--invoke add --arena 256 arithmetic.wat 1 2").fails(1, &["arena"]);
    run(&folder, "--invoke add --arena 2G arithmetic.wat 1 2").fails(1, &["more than is free"]);
    let outcome = run(&folder, "--json --invoke f invalid.wat");
    assert!(outcome.json()["error"].as_str().unwrap().contains("type mismatch"));
}

#[test]
fn the_readme_counts_primes() {
    let checkout = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
    let readme = std::fs::read_to_string(format!("{checkout}/README.md")).unwrap();
    let line = readme
        .lines()
        .find_map(|line| line.strip_prefix("cargo thimble ").filter(|it| it.contains("primes")))
        .unwrap();
    let printed = crate::Outcome::of(Folder::new().command(line).current_dir(checkout)).succeeds();
    let is_prime = |n: &u32| (2..=n.isqrt()).all(|divisor| !n.is_multiple_of(divisor));
    let expected = (2..line.rsplit(' ').next().unwrap().parse().unwrap()).filter(is_prime).count();
    assert_eq!(printed, format!("{expected}\n"));
    assert!(readme.contains(&format!("Prints {expected}.")));
}

#[test]
fn only_the_real_core_counts_cycles() {
    let run = |board: &str| {
        let line =
            format!("run --target riscv32 {board} --json --invoke count arithmetic.wat 9000");
        Folder::new().thimble(&line).json()
    };
    let (emulated, real) = (run(""), run("--board vexriscv"));
    assert_eq!(
        [&real["results"], &real["code_hash"]],
        [&emulated["results"], &emulated["code_hash"]]
    );
    for span in ["run", "compile"] {
        let [cycles, instructions] =
            ["cycles", "instructions"].map(|unit| format!("{span}_{unit}"));
        assert!(emulated.get(&cycles).is_none());
        assert!(real[&cycles].as_u64().unwrap() > real[&instructions].as_u64().unwrap(), "{real}");
    }
    let [emulated, real] = [emulated, real].map(|run| run["run_instructions"].as_f64().unwrap());
    assert!((0.95..1.05).contains(&(real / emulated)), "{real} and {emulated}");
}

#[test]
fn a_vector_is_read_by_its_lanes_and_printed_as_one_number() {
    let module = r#"(func (export "sum") (param v128 v128) (result v128)
        (i32x4.add (local.get 0) (local.get 1)))"#;
    let folder = Folder::new().with("lanes.wat", module);
    let sum = run(&folder, "--invoke sum lanes.wat i32x4~1~2~3~-1 i64x2:0x10,0x100000000");
    assert_eq!(sum.succeeds(), "0x00000000000000030000000200000011\n");
    run(&folder, "--invoke sum lanes.wat i32x4:1,2,3 0").fails(2, &["i32x4:1,2,3", "not a number"]);
}
