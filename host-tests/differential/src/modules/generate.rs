//! Makes a module with `wasm-smith`, and gives it a memory, tables and exports to work with.

use std::sync::LazyLock;

use arbitrary::Unstructured;
use thimble_protocol::generator::random::Random;
use wasm_smith::Config;

use super::body::{self, Style};
use super::outline::{Outline, element_type, is_function, keyword};
use super::{Line, Role, exceptions};

/// How the name of each exported function that was generated starts.
pub const FUNCTION: &str = "call";
/// Allows the next call its loops and calls.
pub const REFUEL: &str = "refuel";
/// Sums up the memory and the tables.
pub const DIGEST: &str = "digest";
/// Counts the mileposts passed: one stands after every [`body::MILE`] generated instructions.
pub const MILEPOSTS: &str = "mileposts";
/// Set before an indirect call past its table's end, a trap that wasmi has no kind of its own for.
pub const PAST_TABLE: &str = "past-table";

/// How much of the memory starts with values.
pub const FILLED_BYTES: u32 = 256;

static IMPORTS: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let text = r#"(module
        (import "host" "flip" (func (param i32) (result i32)))
        (import "host" "reverse"
            (func (param i32 f64 i64 f32 i32 i64 f64) (result f64 i64 i32 f32 i64 f64 i32))))"#;
    thimble_cli::input::assemble(text).expect("the imports are well formed")
});

fn configuration(random: &mut Random) -> Config {
    let usual = random.pick(&[(1, 100), (1, 60), (1, 60), (2, 35), (3, 20)]);
    let (functions, instructions) = if random.percent(2) { (2, 300) } else { usual };
    let imports = random.percent(15);
    Config {
        available_imports: imports.then(|| IMPORTS.clone()),
        max_imports: if imports { 2 } else { 0 },
        min_types: 3,
        max_types: 8,
        min_funcs: functions,
        max_funcs: functions,
        max_instructions: instructions,
        min_memories: 1,
        max_tables: 2,
        max_elements: 4,
        max_element_segments: 3,
        max_data_segments: 3,
        min_globals: 2,
        max_globals: 10,
        max_exports: 0,
        allow_start_export: false,
        multi_value_enabled: imports || random.percent(20),
        allow_floats: random.percent(55),
        reference_types_enabled: random.percent(40),
        compact_imports_enabled: false,
        exceptions_enabled: false,
        extended_const_enabled: random.percent(30),
        gc_enabled: false,
        memory64_enabled: false,
        relaxed_simd_enabled: false,
        simd_enabled: false,
        tail_call_enabled: random.percent(30),
        threads_enabled: false,
        wide_arithmetic_enabled: false,
        ..Config::default()
    }
}

fn smith(random: &mut Random) -> String {
    loop {
        // A list goes on while bytes are odd, and a function ends at a zero.
        let odd = random.pick(&[0, 0, 30, 60]);
        let mut bytes: Vec<_> = (0..1024).flat_map(|_| random.word().to_le_bytes()).collect();
        bytes.iter_mut().for_each(|byte| *byte |= u8::from(*byte == 0 || random.percent(odd)));
        let module = wasm_smith::Module::new(configuration(random), &mut Unstructured::new(&bytes));
        if let Ok(module) = module {
            return wasmprinter::print_bytes(module.to_bytes()).expect("the module is valid");
        }
    }
}

pub fn module(random: &mut Random) -> Vec<Line> {
    let text = smith(random);
    let outline = Outline::of(&text);
    let style = Style::random(random);
    let mut lines = Vec::new();
    // The harness exports everything, under names that a script can spell.
    let mut source = text.lines().filter(|&line| line != ")" && keyword(line) != "(export");
    while let Some(line) = source.next() {
        if is_function(line) {
            body::rewrite(line, &mut source, &outline, &style, random, &mut lines);
        } else {
            lines.push(declaration(line, &style, random));
        }
    }
    lines.extend(harness(&outline, &style, random));
    // The lowered code names labels by depth, so no block may go.
    for line in lines.iter_mut().filter(|_| style.has_exceptions) {
        if matches!(line.role, Role::Opening | Role::Else | Role::End) {
            line.role = Role::Fixed;
        }
    }
    lines
}

/// Makes memories and tables small, and puts each segment where it fits.
fn declaration(line: &str, style: &Style, random: &mut Random) -> Line {
    let start = line.split_inclusive(";)").next().unwrap_or(line);
    let mut memory = || match style.page_bytes {
        1 => {
            let most_bytes = style.memory_bytes + random.pick(&[0, 200, 200]);
            format!("  (memory {} {most_bytes} (pagesize 1))", style.memory_bytes)
        }
        _ => format!("  (memory 1 {})", 1 + random.below(2)),
    };
    let offset = line.split_once("(offset ").or(line.split_once("(i32.const "));
    let text = match (keyword(line), offset) {
        ("(memory", _) => (0..style.memories).map(|_| memory()).collect(),
        ("(table", _) => {
            format!("{start} 8 12 {})", element_type(line))
        }
        (kind @ ("(elem" | "(data"), Some((before, rest))) => {
            let after = rest.split_once(')').map_or("", |(_, after)| after);
            let fits = kind == "(elem" || after.len() < 200;
            let (offset, after) = if fits { (random.below(4), after) } else { (0, " \"\")") };
            match line.contains("(offset ") {
                true => {
                    format!("{before}(i32.sub (i32.const {}) (i32.const 9)){after}", offset + 9)
                }
                false => format!("{before}(i32.const {offset}){after}"),
            }
        }
        _ => line.into(),
    };
    let is_fixed = matches!(keyword(line), "(module" | "(memory");
    Line { text, role: if is_fixed { Role::Fixed } else { Role::Declaration } }
}

/// What ends every module.
fn harness(outline: &Outline, style: &Style, random: &mut Random) -> Vec<Line> {
    let functions = 0..outline.functions.len();
    let all: String = functions.clone().map(|index| format!(" {index}")).collect();
    let bytes = random.words(FILLED_BYTES).into_iter().flat_map(u64::to_le_bytes);
    let filling: String = bytes.map(|byte| format!("\\{byte:02x}")).collect();
    let mut optional = vec![
        format!("  (table $all funcref (elem{all}))"),
        format!("  (data (i32.const 0) \"{filling}\")"),
        "  (global $sum (export \"sum\") (mut i64) (i64.const 0))".into(),
        format!("  (global $mileposts (export \"{MILEPOSTS}\") (mut i32) (i32.const 0))"),
        digest(style.page_bytes, style.memories, outline.tables.len()),
        edge(outline, style, random),
    ];
    optional.extend(style.has_vectors.then(|| super::vectors::DECLARATIONS.into()));
    let further = 1..style.memories;
    optional
        .extend(further.map(|at| format!("  (data (memory {at}) (i32.const {at}) \"{filling}\")")));
    optional.extend(style.has_exceptions.then(exceptions::declarations));
    let exported = functions.skip(outline.imported);
    optional.extend(exported.map(|at| format!("  (export \"{FUNCTION}{at}\" (func {at}))")));
    optional
        .extend((0..outline.globals).map(|at| format!("  (export \"global{at}\" (global {at}))")));
    let fixed = format!(
        "  (global $fuel (mut i32) (i32.const 0))
  (global $past (export \"{PAST_TABLE}\") (mut i32) (i32.const 0))
  (func (export \"{REFUEL}\") i32.const 60 global.set $fuel i32.const 0 global.set $past))"
    );
    let optional = optional.into_iter().map(|text| Line { text, role: Role::Declaration });
    optional.chain([Line { text: fixed, role: Role::Fixed }]).collect()
}

/// A function that reads at the end of the memory or of a table, or one further, by its argument.
fn edge(outline: &Outline, style: &Style, random: &mut Random) -> String {
    let (load, bytes) =
        random.pick(&[("load", 8), ("load32_s", 4), ("load16_u", 2), ("load8_s", 1)]);
    let offset = random.pick(&[0, 5, 200]);
    let read = match random.below(2 * outline.tables.len() as u32 + 2) as usize {
        table if table <= outline.tables.len() => format!(
            "table.size {table} i32.add i32.const 1 i32.sub table.get {table} ref.is_null i64.extend_i32_u"
        ),
        _ => format!(
            "memory.size i32.const {} i32.mul i32.add i32.const {} i32.sub i64.{load} offset={offset}",
            style.page_bytes,
            offset + bytes
        ),
    };
    format!(
        "  (func (export \"edge\") (param i32) (result i64)\n    local.get 0 i32.const 1 i32.and {read})"
    )
}

/// A function whose result depends on all of the memories, and on the tables' sizes and nulls.
pub fn digest(page_bytes: u32, memories: u32, tables: usize) -> String {
    let table = |at| {
        format!(
            "
    table.size {at} local.set $at
    loop
      local.get $sum i64.const 3 i64.mul
      local.get $at i32.const 1 i32.sub local.tee $at table.get {at} ref.is_null
      i64.extend_i32_u i64.add local.set $sum local.get $at br_if 0
    end"
        )
    };
    let memory = |at| {
        format!(
            "
    memory.size {at} i32.const {page_bytes} i32.mul local.tee $at
    i64.extend_i32_u local.get $sum i64.add i32.const 0 i64.load {at} i64.add local.set $sum
    loop
      local.get $sum i64.const 7 i64.rotl local.get $at i32.const 8 i32.sub local.tee $at
      i64.load {at} i64.add local.set $sum local.get $at i32.const 8 i32.ge_u br_if 0
    end"
        )
    };
    format!(
        "  (func (export \"{DIGEST}\") (result i64) (local $at i32) (local $sum i64){}{}
    local.get $sum)",
        (0..memories).map(memory).collect::<String>(),
        (0..tables).map(table).collect::<String>(),
    )
}
