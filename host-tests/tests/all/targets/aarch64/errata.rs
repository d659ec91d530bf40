//! No code holds a sequence of the Cortex-A53's errata 835769 and 843419, judged by its words alone.

use super::super::objects::{Object, WORKLOADS, device};
use thimble_cli::board::Architecture;
use thimble_cli::input::{Input, assemble};

const NOP: u32 = 0xd503_201f;

/// The whole class of loads, stores and prefetches.
fn is_access(word: u32) -> bool {
    word & 0x0a00_0000 == 0x0800_0000
}

/// `madd`, `msub` and their long forms, into an X register and from any but the zero register.
fn accumulates(word: u32) -> bool {
    matches!(word >> 21, 0x4d8 | 0x4d9 | 0x4dd) && word >> 10 & 31 != 31
}

/// Checks the code, and gives the number of `nop`s, each of which must be needed.
fn check(name: &str, input: &Input, features: &str, level: u8) -> usize {
    let mut device = device(Architecture::Aarch64, features);
    device.settings.level = level;
    let code = Object::compile(&device, input).instructions(|_| 4);
    let mut nops = 0;
    for (index, &(offset, word)) in code.iter().enumerate() {
        let before = || code[index - 1].1;
        let place = || format!("{name} {features} at {offset:#x}");
        assert!(word & 0x9f00_0000 != 0x9000_0000, "{}: adrp", place());
        assert!(!(accumulates(word) && index > 0 && is_access(before())), "{}", place());
        if word == NOP {
            assert!(is_access(before()) && accumulates(code[index + 1].1), "{}: nop", place());
            nops += 1;
        }
    }
    nops
}

#[test]
fn the_workloads_have_neither_sequence() {
    for (features, level) in [("", 0), ("", 1), ("", 2), ("-strict-align", 1)] {
        for (name, input) in &*WORKLOADS {
            check(name, input, features, level);
        }
    }
}

#[test]
fn a_nop_parts_a_guests_access_from_its_product() {
    let input = Input::Wasm(assemble(include_str!("access-then-multiply-add.wat")).unwrap());
    for features in ["", "-strict-align", "-fp"] {
        check("dot", &input, features, 0);
        assert_eq!(check("dot", &input, features, 1), 2, "{features}");
    }
}

/// A function that is these lines.
fn nops_in(body: &str) -> usize {
    let text = format!(
        "---\nname: f\ntracksRegLiveness: true\nbody: |\n  bb.0:\n    liveins: $x0, $x1, $x2\n    \
         {body}\n    RET_ReallyLR implicit $x0\n..."
    );
    check(body, &Input::Mir(text), "", 0)
}

#[test]
fn every_kind_of_access_is_parted_from_every_kind_of_product() {
    let accesses = [
        "$x2 = LDRXui $x1, 0",
        "STRBBui $w2, $x1, 0",
        "$x2, $x3 = LDPXi $x1, 0",
        "$x2 = LDRXchecked $x1, 0, implicit-def $nzcv",
        "$d0 = MOVf64imm 4614256656552045848",
        "$s0 = MOVf32imm 1078530011",
    ];
    let products = [
        ("$x0 = MADDXrrr $x1, $x1, $x0", 1),
        ("$x0 = MSUBXrrr $x1, $x1, $x0", 1),
        ("$x0 = SMADDLrrr $w1, $w1, $x0", 1),
        ("$x0 = UMADDLrrr $w1, $w1, $x0", 1),
        ("$x0 = MADDXrrr $x1, $x1, $xzr", 0),
        ("$w0 = MADDWrrr $w1, $w1, $w0, implicit-def $x0", 0),
    ];
    let next_block = "\n  bb.1:\n    liveins: $x0, $x1\n    ";
    let empty_block =
        "\n    B %bb.1\n  bb.1:\n    liveins: $x0, $x1\n  bb.2:\n    liveins: $x0, $x1\n    ";
    for access in accesses {
        for (product, nops) in products {
            for between in ["\n    ", "\n    $x5 = IMPLICIT_DEF\n    ", next_block, empty_block] {
                assert_eq!(
                    nops_in(&[access, between, product].concat()),
                    nops,
                    "{access} {product}"
                );
            }
        }
    }
}

#[test]
fn there_is_room_for_a_nop_after_every_other_instruction() {
    let pair = "STRXui $x0, $x1, 0\n    $x0 = MADDXrrr $x1, $x1, $x0";
    assert_eq!(nops_in(&[pair; 400].join("\n    ")), 400);
}
