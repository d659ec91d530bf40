//! What file tests cannot show about the machine passes: spills saved, and memory taken.

use std::fmt::Write;

use thimble_core::arena::Budget;
use thimble_core::compiler::pipeline::{Need, STAGES, Stage};
use thimble_core::ir::generic::COPY;
use thimble_core::ir::{Function, flag};
use thimble_core::text::{self, Opt};
use thimble_core::{Pass, Target};
use thimble_targets::riscv::RiscV;

fn target() -> Target {
    RiscV::rv32imac().into()
}

fn function_text(body: &str) -> String {
    let lines = body
        .lines()
        .map(|line| format!("{}{line}\n", if line.starts_with("bb.") { "  " } else { "    " }));
    format!("---\nname: f\nbody: |\n{}...\n", lines.collect::<String>())
}

fn count(function: &Function, test: impl Fn(&thimble_core::ir::Inst) -> bool) -> usize {
    let all = function.block_ids().flat_map(|block| function.instructions(block));
    all.filter(|&id| test(&function[id])).count()
}

/// The loads and stores that reach the stack after the `-O1` pipeline, saves and restores included.
fn stack_accesses(body: &str, left_out: Option<Pass>) -> usize {
    let target = target();
    let runs = |stage: &&Stage| {
        !matches!(stage.need, Need::OnlyQuick | Need::Thorough) && Some(stage.pass) != left_out
    };
    let mut accesses = 0;
    let mut watcher = |_, function: &Function| {
        accesses = count(function, |inst| {
            function.row(inst.opcode).has(flag::LOADS | flag::STORES)
                && inst.slots[1] == target.machine.stack_pointer
        });
    };
    let passes = STAGES.iter().filter(runs).map(|stage| stage.pass).collect();
    let mut opt = Opt { passes, verify_each: true, watcher: Some(&mut watcher), ..Opt::default() };
    opt.run(&target, &text::read(&target, function_text(body).as_bytes()).unwrap()).unwrap();
    accesses
}

#[test]
fn the_localiser_keeps_constants_from_spilling() {
    // The constants start in the entry block, which needs its registers for twelve loaded values.
    // Only the loop after it reads them, which makes them the last that the allocator gives up.
    let each = |line: &dyn Fn(usize) -> String| (1..=12).map(line).collect::<String>();
    let store = |value: String| format!("G_STORE {value}(s32), %p(p0) :: (volatile store (s32))\n");
    let constants = each(&|n| format!("%c{n}:_(s32) = G_CONSTANT i32 {}\n", n * 0x1_0101));
    let loads = each(&|n| format!("%v{n}:_(s32) = G_LOAD %p(p0) :: (volatile load (s32))\n"));
    let (stores, repeated) =
        (each(&|n| store(format!("%v{n}"))), each(&|n| store(format!("%c{n}"))));
    let body = format!(
        "bb.0:\n%p:_(p0) = COPY $x10\n{constants}{loads}{stores}bb.1:\n{repeated}G_BR %bb.1"
    );

    assert_eq!(stack_accesses(&body, None), 0);
    let without = stack_accesses(&body, Some(Pass::Localizer));
    assert!(without >= 8, "only {without} stack accesses without the localiser");
}

/// Runs copy propagation in an arena with no free byte, and gives the copies that are left.
fn copies_left_without_memory(body: &str) -> usize {
    let target = target();
    let file = text::read(&target, function_text(body).as_bytes()).unwrap();
    let mut budget = Budget::take(1 << 20).unwrap();
    let mut arena = budget.arena();
    let mut function = Function::new(&target, file.functions[0].capacity(1), &mut arena).unwrap();
    file.functions[0].fill(&mut function, &mut arena).unwrap();
    arena.list::<u8>(arena.free_bytes()).unwrap();

    Stage::of(Pass::MachineCp).unwrap().apply(&mut function, target.backend(), &mut arena).unwrap();
    assert!(!function.did_less);
    count(&function, |inst| inst.opcode == COPY)
}

#[test]
fn copy_propagation_needs_no_arena_for_any_number_of_copies() {
    let mut body = String::new();
    for block in 0..150 {
        writeln!(body, "bb.{block}:\nrenamable $x11 = COPY $x10").unwrap();
        for register in (11..20).cycle().take(36) {
            writeln!(body, "renamable $x{} = COPY renamable $x{register}", register + 1).unwrap();
        }
        writeln!(body, "SW renamable $x20, $x10, 0\nBNE $x10, $x0, %bb.{}", block + 1).unwrap();
    }
    body += "bb.150:\nPseudoRET";
    assert_eq!(copies_left_without_memory(&body), 0);
}

#[test]
fn a_full_tracker_forgets_its_oldest_copy() {
    let left_of = |copies: usize| {
        let registers = 11..11 + copies;
        let made = registers.clone().map(|number| format!("renamable $x{number} = COPY $x10\n"));
        let read = registers.map(|number| format!("SW renamable $x{number}, $x10, 0\n"));
        let body: String = made.chain(read).collect();
        copies_left_without_memory(&format!("bb.0:\n{body}PseudoRET"))
    };
    assert_eq!([16, 17, 19].map(left_of), [0, 1, 3]);
}
