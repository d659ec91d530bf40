//! The text form, the verifier and the allocation checker, where a file test cannot reach.

mod allocation;
mod dumps;
mod fixed_inputs;
mod reader;
mod verifier;
mod written_code;

use thimble_cli::board::{Architecture, Board};
use thimble_core::arena::{Arena, Budget};
use thimble_core::compiler::pipeline::Stage;
use thimble_core::ir::{Function, InstId};
use thimble_core::{Pass, Target, text};

fn target(architecture: Architecture) -> Target {
    thimble_cli::workstation::target(&Board::new(architecture)).unwrap()
}

/// Reads one function, and lends it with its arena.
fn with_function<T>(
    architecture: Architecture,
    mir: &str,
    inspect: impl FnOnce(&mut Function, &mut Arena) -> T,
) -> T {
    let target = target(architecture);
    let file = text::read(&target, mir.as_bytes()).unwrap_or_else(|error| panic!("{error}"));
    let source = &file.functions[0];
    let mut budget = Budget::take(1 << 22).unwrap();
    let mut arena = budget.arena();
    let mut function = Function::new(&target, source.capacity(8), &mut arena).unwrap();
    source.fill(&mut function, &mut arena).unwrap();
    inspect(&mut function, &mut arena)
}

fn apply(pass: Pass, function: &mut Function, arena: &mut Arena) {
    let backend = target_of(function).backend();
    Stage::of(pass).unwrap().apply(function, backend, arena).unwrap();
}

fn ids(function: &Function) -> Vec<InstId> {
    function.block_ids().flat_map(|block| function.instructions(block)).collect()
}

/// Generic code that keeps `count` values live round a loop with a call, and swaps two of them.
fn crowded_loop(count: usize) -> String {
    let each = |line: &dyn Fn(usize) -> String| (0..count).map(line).collect::<String>();
    let loads =
        each(&|n| format!("    %v{n}:_(s64) = G_LOAD %p, offset({}) :: (load (s64))\n", 8 * n));
    let stores =
        each(&|n| format!("    G_STORE %v{n}, %p, offset({}) :: (store (s64))\n", 8 * n + 8));
    format!(
        "name: crowded
parameters: [ p0, s32 ]
body: |
  bb.0:
    %p:_(p0) = G_PARAMETER 0
    %n:_(s32) = G_PARAMETER 1
    %big:_(s32) = G_CONSTANT i32 305419896
{loads}    G_BR %bb.1
  bb.1:
    %a:_(s32) = G_PHI %n, %bb.0, %b, %bb.1
    %b:_(s32) = G_PHI %big, %bb.0, %a, %bb.1
    %i:_(s32) = G_PHI %n, %bb.0, %next, %bb.1
    G_CALL &crowded, implicit %p, implicit %a, implicit-def %r:_(s32)
{stores}    %next:_(s32) = G_SUB %i, %r
    %more:_(s1) = G_ICMP intpred(ult), %big, %next
    G_BRCOND %more, %bb.1
    G_BR %bb.2
  bb.2:
    %sum:_(s32) = G_SUB %b, %i
    G_RETURN implicit %sum
"
    )
}

/// The default target that a function was made for.
fn target_of(function: &Function) -> Target {
    target(Architecture::parse(function.target.machine.name).unwrap())
}
