//! What real compilers make large fits a small arena, in linear time and bounded steps.

use thimble_cli::device::Device;
use thimble_cli::input::assemble;
use thimble_cli::protocol::{Command, Reply};

use super::extremes::*;
use super::shapes::{ARGUMENT, Sample, Shape, nested_tries, repeated, tail_exits};

const MOST_STEP_INSTRUCTIONS: u64 = 3_000_000;

/// Ten times each size must fit 64 KiB.
const SHAPES: [Shape; 21] = [
    ("temporaries", temporaries, 4999),
    ("live locals", live_locals, 500),
    ("live operands", live_operands, 400),
    ("a switch", switch, 400),
    ("a switch with a value", switch_with_value, 300),
    ("an else chain", else_chain, 400),
    ("nested conditionals", nested_conditionals, 400),
    ("nested loops", nested_loops, 200),
    ("a chain of loads", load_chain, 200),
    ("arguments", arguments, 100),
    ("results", results, 100),
    ("like results", like_results, 100),
    ("long lives", long_lives, 2),
    ("crowded loops", crowded_loops, 2),
    ("no operations", no_operations, 5000),
    ("dead calls", dead_calls, 100),
    ("try_tables", nested_tries, 40),
    ("tail calls", tail_exits, 150),
    ("types", types, 999),
    ("exports", exports, 1000),
    ("segments", segments, 5000),
];

fn run(device: &Device, arena_bytes: u64, name: &str, sample: &Sample) -> super::Call {
    super::run(device, arena_bytes, name, &sample.wasm, ARGUMENT, sample.expected)
}

fn each_fits_in_linear_time_and_bounded_steps(device: Device) {
    // `-O2` fills its regions further, so the larger sample may have to try some of them again.
    let (mut faults, most_ratio) =
        (Vec::new(), if device.settings.level == 2 { 15.0 } else { 12.0 });
    for (name, generate, count) in SHAPES {
        let [small, large] =
            [count, 10 * count].map(|count| run(&device, 64 << 10, name, &generate(count)).figures);
        let ratio = large.compile_instructions as f64 / small.compile_instructions as f64;
        let step = small.longest_step_instructions.max(large.longest_step_instructions);
        let line = format!("{name}: {ratio:.2} times the instructions, in steps of {step}");
        println!("{line}");
        // A region that is tried again is paid for twice.
        let allowance = if large.retries > small.retries { 0.5 } else { 0.0 };
        if ratio > most_ratio + allowance || !(1..=MOST_STEP_INSTRUCTIONS).contains(&step) {
            faults.push(line);
        }
        assert_eq!(large.degraded_functions, 0, "{name}");
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

on_every_target!(each_fits_in_linear_time_and_bounded_steps);

#[test]
fn o2_also_takes_linear_time_and_bounded_steps() {
    let mut device = super::device("riscv32");
    device.settings.level = 2;
    each_fits_in_linear_time_and_bounded_steps(device);
}

fn a_thousand_cases_fit_16_kib(device: Device) {
    assert_eq!(run(&device, 16 << 10, "a switch", &switch(1000)).figures.degraded_functions, 0);
}

on_every_target!(a_thousand_cases_fit_16_kib);

fn an_interpreter_loses_little_by_a_small_arena(device: Device) {
    let sample = interpreter();
    let [small, ample] =
        [16 << 10, 1 << 20].map(|bytes| run(&device, bytes, "an interpreter", &sample));
    let ratio = super::cost(&small) / super::cost(&ample);
    println!("{ratio:.3} times the cost");
    assert!(small.figures.regions > 10 && ratio <= 1.6, "{ratio:.2} times the cost");
}

on_every_target!(an_interpreter_loses_little_by_a_small_arena);

#[test]
fn nested_loops_stay_linear_in_a_large_arena() {
    let device = super::device("riscv32");
    let [small, large] = [1000, 2000].map(|count| {
        run(&device, 1 << 20, "nested loops", &nested_loops(count)).figures.compile_instructions
    });
    assert!(large * 10 <= small * 24, "{small} and {large} instructions");
}

#[test]
fn code_that_outgrows_a_short_jump_is_not_compiled_twice() {
    let device = super::device("riscv32");
    let [small, large] =
        [4000, 40_000].map(|count| run(&device, 64 << 10, "loads", &load_chain(count)).figures);
    assert!(large.code_bytes > 1 << 20, "{} bytes", large.code_bytes);
    assert!(large.compile_instructions <= 12 * small.compile_instructions);
}

#[test]
fn a_local_that_is_set_in_a_loop_crosses_a_cut_before_the_loop_ends() {
    run(&super::device("riscv32"), 12 << 10, "loops", &temporaries_after_loops(600));
}

#[test]
fn twenty_dependent_loads_need_no_retry() {
    for arena_bytes in [16 << 10, 64 << 10, 1 << 20] {
        let run = run(&super::device("riscv32"), arena_bytes, "loads", &load_chain(20));
        assert_eq!(run.figures.retries, 0, "in {arena_bytes} bytes");
    }
}

#[test]
fn a_region_that_overflows_costs_only_itself() {
    // Rotating a pair by a variable grows more in the legaliser than the builder expects.
    let dense = "local.get 1 local.get 1 i64.rotl i64.const 77 i64.add local.set 1 ".repeat(100);
    let plain = "local.get 0 i32.const 33 i32.mul i32.const 1 i32.add local.set 0 ".repeat(6000);
    let [without, with] = ["", &dense].map(|last| {
        let text = format!(
            r#"(module (func (export "run") (param i32) (result i32) (local i64) {plain}
            local.get 0 i64.extend_i32_u local.set 1 {last} local.get 1 i32.wrap_i64))"#
        );
        let x = (0..6000).fold(ARGUMENT, |x, _| x.wrapping_mul(33).wrapping_add(1));
        let turn = |y: u64, _| y.rotate_left(y as u32).wrapping_add(77);
        let rounds = if last.is_empty() { 0 } else { 100 };
        let expected = (0..rounds).fold(u64::from(x as u32), turn) as i32;
        let sample = Sample { wasm: assemble(&text).unwrap(), expected };
        run(&super::device("riscv32"), 64 << 10, "a dense end", &sample).figures
    });
    assert!(with.retries > without.retries);
    assert!(with.compile_instructions < without.compile_instructions * 7 / 4);
}

/// The replies to commands that must all be carried out.
fn replies(commands: &[Command]) -> Vec<Reply> {
    let answer = super::device("riscv32").execute(commands).unwrap();
    assert_eq!(answer.failure, None);
    answer.replies
}

fn load(text: &str) -> Command {
    Command::Load { bytes: assemble(text).unwrap() }
}

#[test]
fn linking_to_an_instance_is_linear() {
    let [small, large] = [1000, 10_000].map(|count| {
        let exports = repeated(count, |k| format!(r#"(export "f{k}" (func 0))"#));
        let imports = repeated(count, |k| format!(r#"(import "first" "f{k}" (func))"#));
        let replies = replies(&[
            load(&format!("(module (func) {exports})")),
            Command::Instantiate { module: 0 },
            Command::Register { module: 0, name: "first".into() },
            load(&format!("(module {imports})")),
            Command::Instantiate { module: 1 },
        ]);
        let Reply::Instantiated { cost, longest_step_instructions } = &replies[4] else {
            panic!("{replies:?}");
        };
        assert!(*longest_step_instructions <= MOST_STEP_INSTRUCTIONS);
        cost.instructions
    });
    assert!(large <= 12 * small, "{small} and {large} instructions");
}

#[test]
fn a_trap_costs_the_same_in_any_function() {
    let [early, late] = [15, 3999].map(|index| {
        let others = "(func)".repeat(index);
        let replies = replies(&[
            load(&format!(r#"(module {others} (func (export "run") unreachable))"#)),
            Command::Instantiate { module: 0 },
            Command::Invoke { module: 0, name: "run".into(), arguments: Vec::new() },
        ]);
        let Reply::Trapped { message, cost, .. } = &replies[2] else { panic!("{replies:?}") };
        assert!(message.contains(&format!("in function {index} ")), "{message}");
        cost.instructions
    });
    // The trap and its backtrace each search for the function, in eight more halvings.
    assert!(late < early + 400, "{early} and {late} instructions");
}
