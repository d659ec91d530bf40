//! Checks a target's table of instructions against `llvm-mc`.
//!
//! Each case is spelled by the target, assembled by LLVM, and compared with the target's own bytes.

use crate::{Tool, run_with_input, tool};
use std::collections::HashSet;
use std::fmt::Write;
use thimble_core::Target;
use thimble_core::arena::Budget;
use thimble_core::error::Failure;
use thimble_core::ir::{Capacity, Function, Inst, Opcode, flag, generic};
use thimble_core::sandbox::Sandbox;
use thimble_core::target::{Description, Encoding, Syntax};

/// One instruction on physical registers.
#[derive(Clone, Debug)]
pub struct Case {
    pub inst: Inst,
    /// The distance in bytes to its place, if it has one.
    pub distance: i32,
    pub far: bool,
    /// The assembly that it must equal, where that is not its own spelling.
    /// `HERE` stands for the case's first byte.
    pub expected: Option<String>,
}

impl Case {
    pub fn new(inst: Inst) -> Self {
        Self { inst, distance: 0, far: false, expected: None }
    }

    pub fn at(self, distance: i32) -> Self {
        Self { distance, ..self }
    }

    pub fn far(self) -> Self {
        Self { far: true, ..self }
    }

    pub fn expecting(self, assembly: impl Into<String>) -> Self {
        Self { expected: Some(assembly.into()), ..self }
    }
}

fn syntax(target: &Description) -> &'static Syntax {
    target.machine.syntax.expect("the targets are built with their text feature")
}

/// The target's own bytes for a case.
pub fn encode(target: &Target, case: &Case) -> Result<Vec<u8>, Failure> {
    let mut budget = Budget::take(4096)?;
    let capacity = Capacity { instructions: 4, registers: 0, blocks: 1, entries: 0, objects: 0 };
    let mut function = Function::new(target, capacity, &mut budget.arena())?;
    function.far = case.far;
    // Some rows exist only there.
    function.set_convention(&Sandbox::default().convention(target));
    let block = function.add_block()?;
    let id = function.insert(function.end(block), case.inst)?;
    let mut bytes = Encoding::new();
    (target.backend().encoder.encode)(&function, id, case.distance, &mut bytes)?;
    Ok(bytes.to_vec())
}

/// The assembly for a case.
pub fn spell(target: &Target, case: &Case) -> String {
    case.expected.clone().unwrap_or_else(|| {
        let (mut text, place) = (String::new(), format!("HERE{:+}", case.distance));
        target.backend().write_assembly.expect("the text feature is on")(
            target, &case.inst, &place, &mut text,
        )
        .unwrap_or_else(|_| panic!("{case:?} has no spelling"));
        text
    })
}

/// Each text's bytes, from one run of `llvm-mc`; `None` if the test was skipped for lack of it.
pub fn assemble(arguments: &[&str], texts: &[String]) -> Option<Vec<Vec<u8>>> {
    const MARKER: &str = "the cases follow";
    let mut source = format!(".text\n.ascii \"{MARKER}\"\n");
    for (index, text) in texts.iter().enumerate() {
        let (start, end) = (format!(".Lstart{index}"), format!(".Lend{index}"));
        let text = text.replace("HERE", &start);
        writeln!(source, ".long {end} - {start}\n{start}:\n{text}\n{end}:")
            .expect("a string grows");
    }
    let mut assembler = tool(Tool::LLVM_MC)?;
    assembler.args(arguments).args(["-filetype=obj", "-o", "-"]);
    let output = run_with_input(&mut assembler, source.as_bytes());
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let marker = output.stdout.windows(MARKER.len()).position(|bytes| bytes == MARKER.as_bytes());
    let mut rest = &output.stdout[marker.expect("the marker is assembled") + MARKER.len()..];
    let next = |_| {
        let (length, tail) = rest.split_first_chunk().expect("each case starts with its length");
        let bytes;
        (bytes, rest) = tail.split_at(u32::from_le_bytes(*length) as usize);
        bytes.to_vec()
    };
    Some((0..texts.len()).map(next).collect())
}

/// Asserts that `llvm-mc` gives these bytes for each text.
pub fn compare_bytes(arguments: &[&str], cases: Vec<(String, Result<Vec<u8>, Failure>)>) {
    let (texts, ours): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    let Some(theirs) = assemble(arguments, &texts) else { return };
    let differences: Vec<_> = (texts.iter().zip(&ours).zip(&theirs))
        .filter(|((_, ours), theirs)| ours.as_ref() != Ok(theirs))
        .map(|((text, ours), theirs)| format!("{text}: ours {ours:02x?}, LLVM's {theirs:02x?}"))
        .collect();
    let shown = differences[..differences.len().min(40)].join("\n");
    assert!(differences.is_empty(), "{} of {} differ:\n{shown}", differences.len(), texts.len());
}

/// Asserts that the target and `llvm-mc` encode every case alike.
pub fn compare(target: &Target, arguments: &[&str], cases: &[Case]) {
    let both = |case| (spell(target, case), encode(target, case));
    compare_bytes(arguments, cases.iter().map(both).collect());
}

/// Asserts that every row that reaches the encoder has a case.
pub fn assert_covers(target: &Target, cases: &[Case]) {
    let spellings = (generic::COUNT..).zip(syntax(target).instructions);
    let missing: Vec<_> = spellings
        .filter(|&(index, _)| !target.machine.rows[index].has(flag::PSEUDO))
        .filter(|&(index, _)| cases.iter().all(|case| case.inst.opcode != Opcode(index as u16)))
        .map(|(_, spelling)| spelling.name)
        .collect();
    assert!(missing.is_empty(), "rows without a case: {missing:?}");
}

/// Asserts that `llvm-mc` refuses every one of these lines.
pub fn assert_refused(arguments: &[&str], lines: &[String]) {
    let Some(mut assembler) = tool(Tool::LLVM_MC) else { return };
    let output = run_with_input(assembler.args(arguments), lines.join("\n").as_bytes());
    let report = String::from_utf8_lossy(&output.stderr);
    let faulty_line = |error: &str| error.strip_prefix("<stdin>:")?.split(':').next()?.parse().ok();
    let refused: HashSet<usize> =
        report.lines().filter(|line| line.contains("error:")).filter_map(faulty_line).collect();
    let accepted: Vec<_> = (1..).zip(lines).filter(|(line, _)| !refused.contains(line)).collect();
    assert!(accepted.is_empty(), "LLVM accepts {:?}", &accepted[..accepted.len().min(40)]);
}

/// The first of the target's rows with this name.
pub fn opcode(target: &Description, name: &str) -> Opcode {
    let index = syntax(target).instructions.iter().position(|spelling| spelling.name == name);
    Opcode((generic::COUNT + index.unwrap_or_else(|| panic!("no row is named {name}"))) as u16)
}

/// The routine that a pausing trap calls.
pub fn pauser(target: &Target) -> Vec<u8> {
    let (mut bytes, write) = (Vec::new(), target.backend().encoder.pauser.unwrap());
    write(target, &mut |piece| {
        bytes.extend(piece);
        Ok(())
    })
    .unwrap();
    bytes
}
