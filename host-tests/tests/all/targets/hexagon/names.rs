//! LLVM reads each row's MIR, and takes it for the same instruction.

use super::rows::with_registers;
use super::{LLVM, spellings, target, with_packet};
use host_tests::{Tool, run_with_input, tool};
use thimble_core::ir::{Form, Units, flag};

#[test]
fn llc_spells_each_row_as_we_do() {
    let target = target();
    let write = target.backend().write_assembly.unwrap();
    let (mut source, mut expected) = (String::new(), Vec::new());
    // The file tests have the rows that change control, and those that need a packet around them.
    const APART: u16 = flag::PSEUDO | flag::PLACE | flag::LIST | flag::EFFECTS;
    for (opcode, spelling) in spellings() {
        if target.machine.rows[opcode.index()].has(APART) || spelling.assembly.contains(".new") {
            continue;
        }
        let mut inst = with_registers(opcode, spelling)[0];
        let steps = spelling.name.ends_with("_pi");
        inst.immediate = if steps || spelling.name.ends_with("_io") { 8 } else { 3 };
        // A load's second result is its pointer, stepped.
        if steps && spelling.name.starts_with("L2") {
            inst.slots[1] = inst.slots[2];
        }
        with_packet(target, &[inst], false, |function| {
            (function.form, function.live_in) = (Form::Framed, Units([0xffff, 0b111, 0]));
            thimble_core::text::print(function, spelling.name, &mut source).unwrap();
        });
        let mut text = String::new();
        write(&target, &inst, "", &mut text).unwrap();
        expected.push((spelling.name, text));
    }
    assert!(expected.len() > 200);
    let Some(mut llc) = tool(Tool::LLC) else { return };
    llc.args([
        "-x",
        "mir",
        "-mtriple=hexagon",
        LLVM[1],
        "-start-after=hexagon-packetizer",
        "-o",
        "-",
    ]);
    let output = run_with_input(&mut llc, source.as_bytes());
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let listing = String::from_utf8_lossy(&output.stdout);
    let differs = |(name, text): &&(&str, String)| {
        let body = listing.split_once(&format!("\n{name}:")).map(|(_, body)| body);
        let theirs = body.and_then(|body| body.split(['{', '}']).nth(1)).unwrap_or_default();
        // Both spell one encoding.
        theirs.trim() != text && *name != "A2_zxtb"
    };
    let different: Vec<_> = expected.iter().filter(differs).collect();
    assert!(different.is_empty(), "{different:?}");
}
