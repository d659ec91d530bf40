//! The interval dump: each register's segments, then the code with its slots.

use super::Names;
use super::print::Printer;
use crate::analysis::{Graph, Intervals};
use crate::arena::Arena;
use crate::ir::{Function, Reg};
use alloc::format;
use alloc::string::String;
use alloc::vec;
use core::fmt::{self, Write};

/// Writes the intervals of a verified function that has no phis, as comment lines.
/// A segment is `[start,end:value)`, and a value's number is the slot that made it.
pub fn print_intervals(
    function: &Function,
    names: &Names,
    arena: &mut Arena,
    out: &mut dyn Write,
) -> fmt::Result {
    let mut scratch = arena.scope();
    let graph = Graph::new(function, &mut scratch).or(Err(fmt::Error))?;
    let intervals = Intervals::of_all(function, &graph, &mut scratch).or(Err(fmt::Error))?;
    let printer = Printer::new(function, names)?;
    let mut text = String::new();
    for register in (0..function.registers.len()).map(Reg::from_index) {
        let segments =
            intervals.of(register).map(|it| format!("[{},{}:{})", it.start, it.end, it.value));
        let segments: String = segments.collect();
        if !segments.is_empty() {
            writeln!(text, "{} {segments}", printer.register(register))?;
        }
    }
    let mut slots = vec![0; function.instruction_rows()];
    for (block, start) in function.block_ids().zip(intervals.blocks.iter().map(|it| it.slot)) {
        slots[function.end(block).index()] = start;
        let mut slot = start + 1;
        for id in function.instructions(block) {
            slots[id.index()] = slot;
            slot += Intervals::width(function, &function[id]);
        }
    }
    printer.body(
        &|id| format!("{:<5}", id.map_or(String::new(), |id| format!("{}", slots[id.index()]))),
        &mut text,
    )?;
    text.lines().filter(|line| !line.is_empty()).try_for_each(|line| writeln!(out, "# {line}"))
}
