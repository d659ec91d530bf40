//! The control-flow graph for Graphviz: a cluster for each region, and a box for each block.

use std::collections::BTreeSet;

use thimble_core::ir::{Block, Function};
use thimble_core::verifier::edges::for_each_edge;
use thimble_core::workstation::assembly::{Assembly, Names};

pub fn document(clusters: &str) -> String {
    format!("digraph code {{\n  node [shape=box, fontname=monospace];\n{clusters}}}\n")
}

pub fn cluster(attempt: &mut Assembly, function: &Function, symbols: &Names) {
    let prefix = format!("L{:x}_{}", attempt.function.bytes.start, attempt.region);
    let title = escaped(&attempt.region_name());
    let mut text = format!("  subgraph cluster_{prefix} {{\n    label=\"{title}\";\n");
    for block in function.block_ids() {
        let Block(number) = block;
        let mut label = format!(".{prefix}_{number}:\\l");
        for id in function.instructions(block) {
            for line in attempt.spell(function, id, symbols).lines() {
                label += &format!("  {}\\l", escaped(line.trim()));
            }
        }
        let style = if function.blocks[block.index()].cold { ", style=dashed" } else { "" };
        text += &format!("    {prefix}_{number} [label=\"{label}\"{style}];\n");
        let mut successors = BTreeSet::new();
        for_each_edge(function, block, &mut |Block(successor)| successors.extend([successor]));
        text.extend(
            successors.iter().map(|to| format!("    {prefix}_{number} -> {prefix}_{to};\n")),
        );
    }
    attempt.text += &(text + "  }\n");
}

fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace(char::is_control, " ")
}
