//! Hardware loops and tests of alignment, from WebAssembly to the device.

use std::fmt::Write;
use thimble_cli::board::{Architecture, Board};
use thimble_cli::device::Device;
use thimble_cli::input::{Input, assemble};
use thimble_cli::inspect::{Survey, View, render};
use thimble_cli::script::Script;

fn device() -> Device {
    Device::new(Board::new(Architecture::Hexagon)).unwrap()
}

fn listing(module: &str) -> String {
    let input = Input::Wasm(assemble(module).unwrap());
    render(&device(), &input, &Survey::take(&device(), &input).unwrap(), View::Assembly).unwrap()
}

fn run(module: &str, assertions: &str) {
    let file = tempfile::Builder::new().suffix(".wast").tempfile().unwrap();
    std::fs::write(&file, format!("{module}\n{assertions}")).unwrap();
    let tally = Script::read(file.path()).unwrap().run(&device()).unwrap();
    assert!(tally.failures.is_empty(), "{:#?}", &tally.failures[..tally.failures.len().min(10)]);
    assert_eq!(tally.passed, assertions.lines().count());
}

/// A loop that would go on for longer traps.
const MOST_ROUNDS: i32 = 40;

#[test]
fn a_hardware_loop_runs_as_often_as_its_own_test_says() {
    type Relation = fn(i32, i32) -> bool;
    let relations: [(&str, Relation); 9] = [
        ("ne", |a, b| a != b),
        ("lt_s", |a, b| a < b),
        ("le_s", |a, b| a <= b),
        ("gt_s", |a, b| a > b),
        ("ge_s", |a, b| a >= b),
        ("lt_u", |a, b| (a as u32) < b as u32),
        ("le_u", |a, b| a as u32 <= b as u32),
        ("gt_u", |a, b| a as u32 > b as u32),
        ("ge_u", |a, b| a as u32 >= b as u32),
    ];
    let (mut module, mut assertions) = (String::from("(module"), String::new());
    for ((relation, goes_on), step) in
        relations.iter().flat_map(|it| [1, 4, -1, -4].map(|step| (it, step)))
    {
        for constant in [None, Some(0), Some(12), Some(i32::MAX - 2)] {
            let name = format!("{relation} {step} {constant:?}");
            let bound = constant.map_or("local.get $bound".into(), |it| format!("i32.const {it}"));
            write!(
                module,
                "(func (export \"{name}\") (param $i i32) (param $bound i32) (result i32) (local $rounds i32)
                   (loop $again
                     (local.set $rounds (i32.add (local.get $rounds) (i32.const 1)))
                     (if (i32.gt_u (local.get $rounds) (i32.const {MOST_ROUNDS})) (then unreachable))
                     (local.set $i (i32.add (local.get $i) (i32.const {step})))
                     (br_if $again (i32.{relation} (local.get $i) ({bound}))))
                   (i32.add (local.get $rounds) (i32.shl (local.get $i) (i32.const 8))))"
            )
            .unwrap();
            for bound in constant.map_or(vec![0, 7, -1, i32::MIN, i32::MAX], |it| vec![it]) {
                for start in [-16, -9, -4, -1, 0, 1, 4, 9, 16].map(|away| bound.wrapping_add(away))
                {
                    let after = |rounds: i32| start.wrapping_add(rounds * step);
                    let last = (1..=MOST_ROUNDS).find(|&rounds| !goes_on(after(rounds), bound));

                    let call =
                        format!("(invoke \"{name}\" (i32.const {start}) (i32.const {bound}))");
                    assertions += &match last.map(|rounds| rounds + (after(rounds) << 8)) {
                        Some(result) => format!("(assert_return {call} (i32.const {result}))\n"),
                        None => format!("(assert_trap {call} \"unreachable\")\n"),
                    };
                }
            }
        }
    }
    module += ")";
    let loops = listing(&module).matches("loop0(").count();
    assert!(loops >= 60, "only {loops} hardware loops");
    run(&module, &assertions);
}

/// QEMU lets a misaligned access through, so the listing has to show that none can happen.
#[test]
fn every_wide_access_is_tested_and_its_detour_is_right() {
    let (mut module, mut assertions) = (String::from("(module (memory 1)"), String::new());
    let kinds = [("16", "16_s", 2), ("16", "16_u", 2), ("32", "32_s", 4), ("", "", 8)];
    for ((store, load, bytes), offset) in
        kinds.iter().flat_map(|it| [0, 3, 4096].map(|offset| (it, offset)))
    {
        for hint in [1, 2, *bytes].into_iter().collect::<std::collections::BTreeSet<u32>>() {
            let (name, place) =
                (format!("{load} {offset} {hint}"), format!("offset={offset} align={hint}"));
            write!(
                module,
                "(func (export \"put {name}\") (param i32 i64) (i64.store{store} {place} (local.get 0) (local.get 1)))
                 (func (export \"get {name}\") (param i32) (result i64) (i64.load{load} {place} (local.get 0)))"
            )
            .unwrap();
            for address in 0..8 {
                let value = 0x8192_a3b4_c5d6_e7f8_u64.rotate_left(address + hint) | 0x8000_8000;
                let unused = 64 - 8 * bytes;
                let signed = (value << unused) as i64 >> unused;
                let expected = if load.ends_with('u') { signed & 0xffff } else { signed };
                let at = format!("(i32.const {address})");
                writeln!(
                    assertions,
                    "(assert_return (invoke \"put {name}\" {at} (i64.const {value})))"
                )
                .unwrap();
                writeln!(
                    assertions,
                    "(assert_return (invoke \"get {name}\" {at}) (i64.const {expected}))"
                )
                .unwrap();
            }
        }
    }
    module += ")";
    let listing = listing(&module);
    let own = listing.lines().filter(|line| line.contains(" wasm "));
    let is_wide =
        |line: &&str| ["memh(", "memuh(", "memw(", "memd("].iter().any(|it| line.contains(it));
    let accesses: Vec<_> = own.filter(is_wide).collect();
    assert!(accesses.len() >= 50, "only {} accesses", accesses.len());
    for access in accesses {
        assert!(access.contains("if (p3"), "{access}");
    }
    run(&module, &assertions);
}
