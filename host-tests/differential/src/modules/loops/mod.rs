//! Makes a module of loops whose accesses end at, straddle and wrap past the memory's edges.
//!
//! `wasm-smith` hardly ever writes a counted loop, and those are what `-O2` takes the checks out of.
//! A function's argument chooses its counts and its addresses, so one piece of code meets both sides
//! of every guard.

mod function;
mod product;
mod statements;

use thimble_protocol::generator::random::Random;

use super::generate::{FUNCTION, REFUEL, digest};
use super::{Line, Role};

/// Arguments go by the export's name, so each name is three more calls.
const NAMES: u32 = 5;

#[derive(Clone, Copy)]
struct Memory {
    page_bytes: u32,
    least_bytes: u32,
    has_vectors: bool,
}

const HELPERS: &str = "  (global $kept (export \"kept\") (mut i32) (i32.const 1))
  (func $peek (param i32 i32) (result i32)
    (i32.add (i32.load16_s offset=2 (local.get 0)) (i32.rotl (local.get 1) (i32.const 3))))
  (func $poke (param i32 i32) (local i32)
    (global.set $kept (i32.add (local.get 2) (i32.xor (global.get $kept) (local.get 1))))
    (i32.store8 (local.get 0) (local.get 1)))
  (func $grow (param i32) (if (local.get 0) (then (drop (memory.grow (i32.const 1))))))";

pub fn module(random: &mut Random) -> Vec<Line> {
    let (page_bytes, least_bytes) =
        random.pick(&[(1, 2048), (1, 2048), (1, 2501), (1, 4096), (1, 4098), (1 << 16, 1 << 16)]);
    let memory = Memory { page_bytes, least_bytes, has_vectors: random.percent(30) };
    let limits = match page_bytes {
        1 => format!("{least_bytes} {} (pagesize 1)", least_bytes + random.pick(&[0, 40, 200])),
        _ => format!("1 {}", 1 + random.below(2)),
    };
    let fixed = |text| Line { text, role: Role::Fixed };
    let mut lines = vec![fixed(format!("(module\n  (memory {limits})\n{HELPERS}"))];
    lines.push(fixed(product::routine(random)));
    lines.extend(memory.has_vectors.then(|| fixed(super::vectors::DECLARATIONS.into())));
    for start in [0, least_bytes - 1024] {
        let bytes = (0..128).flat_map(|_| random.word().to_le_bytes());
        let filling: String = bytes.map(|byte| format!("\\{byte:02x}")).collect();
        let text = format!("  (data (i32.const {start}) \"{filling}\")");
        lines.push(Line { text, role: Role::Declaration });
    }
    for index in 0..1 + random.below(2) {
        function::write(index, memory, random, &mut lines);
        lines.extend((0..NAMES).map(|name| Line {
            text: format!("  (export \"{FUNCTION}{index}.{name}\" (func $loops{index}))"),
            role: Role::Declaration,
        }));
    }
    lines.push(fixed(format!("{}\n  (func (export \"{REFUEL}\")))", digest(page_bytes, 1, 0))));
    lines
}

/// Folded instructions of type `i32`.
mod words {
    pub fn constant(value: impl Into<i64>) -> String {
        format!("(i32.const {})", value.into() as i32)
    }

    pub fn get(local: &str) -> String {
        format!("(local.get {local})")
    }

    pub fn set(local: &str, value: &str) -> String {
        format!("(local.set {local} {value})")
    }

    pub fn binary(operation: &str, left: &str, right: &str) -> String {
        format!("(i32.{operation} {left} {right})")
    }

    pub fn with(operation: &str, left: &str, right: impl Into<i64>) -> String {
        binary(operation, left, &constant(right))
    }
}
