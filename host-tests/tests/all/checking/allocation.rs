//! The checker accepts what the allocators do to the workloads, and catches faults planted after them.

use std::sync::{Arc, Mutex};

use host_tests::workloads;
use thimble_cli::board::Architecture;
use thimble_core::checker::{Cause, Checker, Mismatch};
use thimble_core::compiler::Observer;
use thimble_core::ir::generic::COPY;
use thimble_core::ir::{Function, Inst, InstId, Reg, View, flag};
use thimble_core::{Compiler, Level, Options, Pass, text};
use thimble_wasm::{Image, Module};

use super::{apply, crowded_loop, ids, target, with_function};

struct Watching(Arc<Mutex<Checker>>);

impl Observer for Watching {
    fn after_pass(&mut self, pass: Pass, function: &Function, _: usize) {
        if let Err(mismatch) = self.0.lock().unwrap().after_pass(pass, function) {
            let mut listing = String::new();
            text::print(function, "region", &mut listing).unwrap();
            panic!("{listing}{mismatch}");
        }
    }
}

fn check_workloads(architecture: Architecture) {
    for workload in workloads::MAIN {
        let wasm = match workload.wasm() {
            Ok(path) => std::fs::read(path).unwrap(),
            Err(error) => return host_tests::skip(&format!("{error:#}")),
        };
        for level in [Level::O0, Level::O1, Level::O2] {
            println!("{} at {level:?}", workload.name);
            let options = Options::new().level(level).verify_each(true);
            let mut compiler = Compiler::new(target(architecture), options).unwrap();
            let checker = Arc::new(Mutex::default());
            compiler.set_observer(Some(Box::new(Watching(Arc::clone(&checker)))));
            let mut storage = vec![0; Module::storage_bytes(&wasm).unwrap()];
            let (mut code, options) = (vec![0; 4 << 20], thimble_wasm::Options::new());
            let image = Image::compile(&mut compiler, &mut code, &wasm, &mut storage, options);
            let operators =
                image.unwrap_or_else(|it| panic!("{it}\n{}", compiler.report())).operators();
            assert!(checker.lock().unwrap().checked_reads() > operators as usize / 2);
        }
    }
}

#[test]
fn workloads_pass_on_riscv32() {
    check_workloads(Architecture::Riscv32);
}

#[test]
fn workloads_pass_on_riscv64() {
    check_workloads(Architecture::Riscv64);
}

#[test]
fn workloads_pass_on_aarch64() {
    check_workloads(Architecture::Aarch64);
}

#[test]
fn workloads_pass_on_hexagon() {
    check_workloads(Architecture::Hexagon);
}

/// Allocates a crowded function, lets `plant` spoil it, and asks the checker.
/// Gives `None` if `plant` found nowhere to do so.
fn planted(
    architecture: Architecture,
    allocator: Pass,
    plant: &dyn Fn(&mut Function) -> Option<()>,
) -> Option<Result<(), Mismatch>> {
    with_function(architecture, &crowded_loop(30), |function, arena| {
        function.optimising = allocator == Pass::Regalloc;
        let mut checker = Checker::default();
        let early = [Pass::Legalizer, Pass::InstructionSelect, Pass::PhiElimination];
        for pass in early.into_iter().chain(function.optimising.then_some(Pass::RegisterCoalescer))
        {
            apply(pass, function, arena);
            checker.after_pass(pass, function).unwrap();
        }
        apply(allocator, function, arena);
        plant(function)?;
        Some(checker.after_pass(allocator, function))
    })
}

fn assert_caught(plant: &dyn Fn(&mut Function) -> Option<()>, is_expected: fn(Cause) -> bool) {
    for architecture in Architecture::ALL {
        for allocator in [Pass::Regalloc, Pass::RegallocFast] {
            let verdict = planted(architecture, allocator, plant);
            let caught = matches!(verdict, Some(Err(mismatch)) if is_expected(mismatch.cause));
            assert!(caught, "{architecture:?}, {allocator}: {verdict:?}");
        }
    }
}

fn wrong_value(cause: Cause) -> bool {
    matches!(cause, Cause::WrongValue(_))
}

fn find(function: &Function, wanted: impl Fn(&Inst) -> bool) -> Option<InstId> {
    ids(function).into_iter().find(|&id| wanted(&function[id]))
}

fn frame_accesses(function: &Function, access: u16) -> Vec<InstId> {
    let is_wanted = |inst: &Inst| {
        function.row(inst.opcode).has(access) && inst.slots[1].as_frame_object().is_some()
    };
    ids(function).into_iter().filter(|&id| is_wanted(&function[id])).collect()
}

#[test]
fn sound_allocations_pass() {
    for architecture in Architecture::ALL {
        for allocator in [Pass::Regalloc, Pass::RegallocFast] {
            assert_eq!(planted(architecture, allocator, &|_| Some(())), Some(Ok(())));
        }
    }
}

#[test]
fn a_lost_spill_is_caught() {
    assert_caught(
        &|function| frame_accesses(function, flag::STORES).first().map(|&id| function.remove(id)),
        wrong_value,
    );
}

#[test]
fn a_lost_reload_is_caught() {
    assert_caught(
        // One reload can be spare, if its register happens to hold the value still.
        &|function| {
            let reloads = frame_accesses(function, flag::LOADS);
            reloads.iter().rev().take(4).for_each(|&id| function.remove(id));
            reloads.first().map(drop)
        },
        wrong_value,
    );
}

#[test]
fn two_live_values_in_one_spill_slot_are_caught() {
    let plant = |function: &mut Function| {
        let spills = frame_accesses(function, flag::STORES);
        let [kept, moved] = [*spills.get(4)?, *spills.get(5)?].map(|id| function[id]);
        let place = |inst: &Inst| (inst.slots[1], inst.immediate);
        for id in frame_accesses(function, flag::LOADS | flag::STORES) {
            if place(&function[id]) == place(&moved) {
                (function[id].slots[1], function[id].immediate) = place(&kept);
            }
        }
        Some(())
    };
    assert_caught(&plant, wrong_value);
}

#[test]
fn a_reload_before_the_call_that_clobbers_it_is_caught() {
    let plant = |function: &mut Function| {
        let call = find(function, |inst| function.row(inst.opcode).has(flag::CALLS))?;
        let reloads = frame_accesses(function, flag::LOADS);
        let mut later = ids(function).into_iter().skip_while(|&id| id != call);
        let is_clobbered =
            |id: InstId| function.target.call_clobbered.touches(function[id].slots[0]);
        let reload = later.find(|&id| reloads.contains(&id) && is_clobbered(id))?;
        function.move_before(reload, call);
        Some(())
    };
    assert_caught(&plant, wrong_value);
}

#[test]
fn exchanged_operands_are_caught() {
    let plant = |function: &mut Function| {
        let subtracts = |inst: &Inst| {
            let row = function.row(inst.opcode);
            (row.defs, row.registers) == (1, 3) && !row.has(flag::COMMUTES)
        };
        find(function, subtracts).map(|id| function[id].slots.swap(1, 2))
    };
    assert_caught(&plant, wrong_value);
}

#[test]
fn a_wrongly_rebuilt_constant_is_caught() {
    let plant = |function: &mut Function| {
        let is_constant = |inst: &Inst| function.row(inst.opcode).has(flag::REMATERIALISABLE);
        find(function, is_constant).map(|id| function[id].immediate ^= 1)
    };
    assert_caught(&plant, wrong_value);
}

#[test]
fn a_lost_or_repeated_store_is_caught() {
    let stores = |function: &Function| {
        let is_store = |inst: &Inst| {
            function.row(inst.opcode).has(flag::STORES) && inst.slots[1].is_physical()
        };
        ids(function).into_iter().filter(|&id| is_store(&function[id])).collect::<Vec<_>>()
    };
    let lose = |function: &mut Function| stores(function).first().map(|&id| function.remove(id));
    assert_caught(&lose, |cause| cause == Cause::Missing);
    let repeat = |function: &mut Function| {
        let id = *stores(function).first()?;
        function.insert(id, function[id]).ok().map(drop)
    };
    assert_caught(&repeat, |cause| cause == Cause::Unexpected);
}

#[test]
fn a_branch_that_goes_the_other_way_is_caught() {
    let plant = |function: &mut Function| {
        let branch = find(function, |inst| {
            function.row(inst.opcode).flags & flag::JUMP == flag::CONDITIONAL_JUMP
        })?;
        let jump = function[branch].next();
        (function[branch].immediate, function[jump].immediate) =
            (function[jump].immediate, function[branch].immediate);
        Some(())
    };
    assert_caught(&plant, |cause| cause == Cause::WrongEdge);
}

#[test]
fn a_copy_of_half_a_register_is_caught() {
    let plant = |function: &mut Function| {
        let id = find(function, |inst| inst.opcode == COPY && inst.slots[0].view() == View::Whole)?;
        function[id].slots[..2].iter_mut().for_each(|slot| *slot = slot.with_view(View::Narrow));
        Some(())
    };
    let verdict = planted(Architecture::Aarch64, Pass::Regalloc, &plant);
    assert!(matches!(verdict, Some(Err(it)) if wrong_value(it.cause)), "{verdict:?}");
}

/// Every value in the function is needed, so no instruction can write elsewhere unnoticed.
#[test]
fn every_misplaced_result_is_caught() {
    let architecture = Architecture::Riscv64;
    let mut planted_faults = 0;
    for position in 0.. {
        let plant = |function: &mut Function| {
            let writes = |&id: &InstId| function.row(function[id].opcode).defs == 1;
            let id = ids(function).into_iter().filter(writes).nth(position)?;
            let written = function[id].slots[0];
            let other = if written.unit() == 5 { 6 } else { 5 };
            function[id].slots[0] = Reg::physical(written.bank(), written.view(), other);
            Some(())
        };
        let Some(verdict) = planted(architecture, Pass::Regalloc, &plant) else { break };
        assert!(verdict.is_err(), "the result of writer {position} went astray unnoticed");
        planted_faults += 1;
    }
    assert!(planted_faults > 60, "{planted_faults}");
}
