//! Every row, at the edges of its operands' ranges and just past them.

use super::{ASSEMBLER, SP, target, w, x};
use host_tests::rows::{self, Case, opcode};
use thimble_core::Target;
use thimble_core::ir::{Inst, Opcode, Reg, Row, View, flag, generic};
use thimble_core::target::Spelling;

/// The immediate, and the number in the slot after the registers.
type Numbers = Vec<(i32, u16)>;

/// Each single bit of a field, and both its ends.
fn unsigned(bits: u32, scale: i32) -> impl Iterator<Item = i32> + Clone {
    (0..bits).map(|bit| 1 << bit).chain([0, (1 << bits) - 1]).map(move |value| value * scale)
}

fn signed(bits: u32, scale: i32) -> impl Iterator<Item = i32> + Clone {
    unsigned(bits - 1, scale).chain([-scale, -scale << (bits - 1)])
}

fn crossed(immediates: impl IntoIterator<Item = i32>, numbers: &[u16]) -> Numbers {
    immediates.into_iter().flat_map(|first| numbers.iter().map(move |&n| (first, n))).collect()
}

fn alone(immediates: impl IntoIterator<Item = i32>) -> Numbers {
    crossed(immediates, &[0])
}

/// Each mask's one canonical code, for elements up to this width.
fn mask_codes(width: i32) -> impl Iterator<Item = i32> {
    (1..=width.ilog2()).flat_map(|power| {
        let size = 1 << power;
        let prefix = (size & 64) << 6 | (-2 * size) & 63;
        (0..size).flat_map(move |turn| (0..size - 1).map(move |ones| prefix | turn << 6 | ones))
    })
}

/// What the architecture allows for a row, and what it does not.
fn ranges(row: &Row, spelling: &Spelling, wide: bool) -> (Numbers, Numbers) {
    let Spelling { name, assembly, .. } = *spelling;
    let mnemonic = assembly.split(' ').next().unwrap();
    let (width, size) = (if wide { 64 } else { 32 }, i32::from(row.access_bytes));
    let top = width as u16 - 1;
    let has = |field| assembly.contains(field);
    match mnemonic {
        _ if name.starts_with("MOVIv") => (alone(0..256), alone([256, -1])),
        "ld1" | "st1" if has("{i}") => (alone([size]), alone([0, -size, 2 * size])),
        _ if let Some(ranges) = vector_ranges(name, assembly) => ranges,
        "ld1" | "st1" => (alone([0]), vec![]),
        _ if has("{acquire}") => (alone([0, 1, 2, 3, 7]), alone([4, 8, -1])),
        _ if has("{shift}") => {
            let kinds = if name.starts_with("ADD") || name.starts_with("SUB") { 3 } else { 4 };
            let amounts = |kind| [0, 1, 16, width - 1].map(|amount| kind << 6 | amount);
            let too_far = if wide { -1 } else { 32 };
            (alone((0..kinds).flat_map(amounts)), alone([kinds << 6, too_far]))
        }
        _ if has("{extend}") => {
            let fits = |kind: &i32| !wide || (kind & 3 == 3) == name.ends_with("64");
            let (good, bad): (Vec<_>, Vec<_>) = (0..8).partition(fits);
            let good = good.into_iter().flat_map(|kind| [0, 1, 4].map(|by| kind << 3 | by));
            (alone(good), alone(bad.into_iter().map(|kind| kind << 3).chain([5, 29, 64, -1])))
        }
        _ if has("{mask}") => {
            let too_wide = if wide { 0x2000 } else { 0x1000 };
            (alone(mask_codes(width)), alone([31, 0x103f, 0x3e, 0x3f, too_wide, -1]))
        }
        _ if has("{float}") => (alone(0..256), alone([256, -1])),
        _ if has("{index}") => (crossed(0..2, &[0, 1]), vec![(2, 0), (0, 2), (-1, 0)]),
        "ccmp" => (crossed(0..16, &[0, 16, 31]), alone([16, -1])),
        _ if has("{condition}") => (alone(0..16), alone([16, -1])),
        "add" | "adds" | "sub" | "subs" if has("{i}") => {
            (crossed(unsigned(12, 1), &[0, 12]), vec![(4096, 0), (-1, 0), (1, 1), (1, 24)])
        }
        "movz" | "movn" | "movk" => {
            let shifts: Vec<_> = (0..top).step_by(16).collect();
            (crossed(unsigned(16, 1), &shifts), vec![(1 << 16, 0), (-1, 0), (1, 8), (1, top + 1)])
        }
        "sbfm" | "ubfm" | "bfm" => (
            crossed([0, 1, 5, width - 1], &[0, 1, top - 1, top]),
            vec![(width, 0), (-1, 0), (0, top + 1)],
        ),
        "extr" => (alone([0, 1, width - 1]), alone([width, -1])),
        "brk" => (alone(unsigned(16, 1)), alone([1 << 16, -1])),
        "ldp" | "stp" => (alone(signed(7, size / 2)), alone([32 * size, -33 * size, 2])),
        _ if name.ends_with("ui") || name.ends_with("checked") => {
            let between = if size == 1 { -2 } else { size / 2 };
            (alone(unsigned(12, size)), alone([size << 12, -size, between]))
        }
        _ if size != 0 => (alone(signed(9, 1)), alone([256, -257])),
        "b.{branch}" => (crossed([0], &Vec::from_iter(0..16)), vec![(0, 16)]),
        "tbz" | "tbnz" => {
            (crossed([0], &[top - 31, top - 15, top]), vec![(0, top + 1), (0, top ^ 32)])
        }
        _ => (alone([0]), vec![]),
    }
}

/// For a row on vectors that has variants. The immediate has two bits for the lanes' size, one for
/// "unsigned", one for "high half", eight for a number, and then the lane that is read.
fn vector_ranges(name: &str, assembly: &str) -> Option<(Numbers, Numbers)> {
    let has = |fields: &[&str]| fields.iter().any(|field| assembly.contains(field));
    has(&["T}", "W}", "E}", "R}", "I}", "{k}"]).then_some(())?;
    let short = ["MULv", "MLAv", "MLSv", "REV64v", "DUPw", "INSw", "UMOVw"].contains(&name);
    let sizes = match name {
        "EXTv" => 0..1,
        "SMOVw" => 0..2,
        "INSs" | "UMOVs" => 2..3,
        "INSx" | "INSd" | "UMOVx" | "UMOVd" => 3..4,
        "SHLregv" | "SHRv" | "SRAv" => 0..4,
        _ if name.starts_with('F') || name.contains("CVTF") => 2..4,
        _ if short || has(&["{s}", "W}"]) => 0..3,
        _ => 0..4,
    };
    let allowed = u32::from(has(&["{s}"])) | u32::from(has(&["{two}"])) << 1;
    let (mut good, mut bad) = (Vec::new(), Vec::new());
    for (size, variant) in (0..4).flat_map(|size| (0..4).map(move |variant| (size, variant))) {
        let numbers = match name {
            "EXTv" => 0..16,
            "SHRv" | "SRAv" => 1..(8 << size) + 1,
            _ if has(&["{k}"]) => 0..8 << size,
            _ if has(&["E}", "I}"]) => 0..16 >> size,
            _ => 0..1,
        };
        let sources = if has(&["F}"]) { 16 >> size } else { 1 };
        let shape =
            |number: u32, source: u32| (size | variant << 2 | number << 4 | source << 12) as i32;
        if !sizes.contains(&size) || variant & !allowed != 0 {
            bad.push(shape(numbers.start, 0));
            continue;
        }
        bad.extend([shape(numbers.end, 0), shape(numbers.start, sources)]);
        good.extend(numbers.flat_map(|number| [shape(number, 0), shape(number, sources - 1)]));
    }
    good.dedup();
    Some((alone(good), alone(bad)))
}

fn distances(name: &str) -> Vec<i32> {
    match name {
        "ADR" => signed(21, 1).collect(),
        "B" | "BL" | "TCRETURNdi" => signed(26, 4).collect(),
        _ if name.ends_with("checked") => vec![12, 1 << 20],
        _ if name.starts_with("TB") => signed(14, 4).collect(),
        _ => signed(19, 4).collect(),
    }
}

/// Number 31 is the stack pointer wherever the class has that.
fn instruction(target: &Target, index: usize, units: [u8; 4], numbers: (i32, u16)) -> Inst {
    let (row, spelling) = (&target.machine.rows[index], spelling(target, index));
    let mut inst = Inst::new(Opcode(index as u16), [], numbers.0);
    let count = usize::from(row.registers);
    for (slot, class) in row.classes.iter().enumerate().take(count) {
        let class = &target.machine.classes[usize::from(class.0)];
        let choices = [
            class.register(units[slot]),
            class.special,
            class.register(29 - slot as u8 * u8::from(class.view == View::Vector)),
        ];
        inst.slots[slot] =
            choices.into_iter().find(|&it| it != Reg::NONE && class.contains(it)).unwrap();
    }
    if count < 4 {
        inst.slots[count] = Reg(numbers.1);
    }
    if row.has(flag::TIED) {
        inst.slots[1] = inst.slots[0];
    } else if spelling.name.ends_with("pre") || spelling.name.ends_with("post") {
        inst.slots[0] = inst.slots[count - 1];
    } else if spelling.name.starts_with("CCMP") {
        inst.slots[2] = Reg(15 - (numbers.0 as u16 & 15));
    }
    inst
}

fn spelling(target: &Target, index: usize) -> &'static Spelling {
    &target.machine.syntax.expect("the text feature is on").instructions[index - generic::COUNT]
}

const UNITS: [[u8; 4]; 7] = [
    [9, 31, 31, 31],
    [0, 1, 2, 4],
    [8, 16, 30, 0],
    [31, 30, 0, 15],
    [21, 31, 10, 30],
    [30, 0, 31, 1],
    [7, 24, 13, 31],
];

/// The cases that must be encoded, and those that must be refused.
fn cases(target: &Target) -> (Vec<Case>, Vec<Case>) {
    let (mut encoded, mut refused) = (Vec::new(), Vec::new());
    for (index, row) in target.machine.rows.iter().enumerate().skip(generic::COUNT) {
        if row.has(flag::PSEUDO) {
            continue;
        }
        let spelling = spelling(target, index);
        let wide = instruction(target, index, UNITS[0], (0, 0)).slots[0].view() == View::Whole;
        let (good, bad) = ranges(row, spelling, wide);
        let distances =
            if row.has(flag::PLACE | flag::DETOURS) { distances(spelling.name) } else { vec![0] };
        let case = |units, numbers| Case::new(instruction(target, index, units, numbers));
        for (turn, &numbers) in good.iter().enumerate() {
            let sets = if good.len() > 100 { &UNITS[turn % UNITS.len()..][..1] } else { &UNITS };
            // Loading one register twice is unpredictable.
            let is_sound = |units: &&[u8; 4]| match spelling.assembly.contains("w16") {
                true => !units.contains(&16),
                false => row.defs < 3 || units[1] != units[2],
            };
            for &units in sets.iter().filter(is_sound) {
                encoded.extend(distances.iter().map(|&distance| case(units, numbers).at(distance)));
            }
        }
        refused.extend(bad.into_iter().map(|numbers| case(UNITS[0], numbers)));
    }
    (encoded, refused)
}

#[test]
fn every_row_is_encoded_as_llvm_does() {
    let (encoded, _) = cases(&target());
    rows::compare(&target(), ASSEMBLER, &encoded);
    rows::assert_covers(&target(), &encoded);
}

#[test]
fn numbers_just_out_of_range_are_refused() {
    let (_, refused) = cases(&target());
    assert!(refused.len() > 400);
    for case in refused {
        let name = spelling(&target(), case.inst.opcode.index()).name;
        assert!(rows::encode(&target(), &case).is_err(), "{name} accepts {case:?}");
    }
}

#[test]
fn registers_outside_the_class_are_refused() {
    let target = target();
    for (name, slots) in [
        ("ADDXri", [x(0), x(31), Reg(0), Reg(0)]),
        ("ADDXrr", [x(0), SP, x(1), Reg(0)]),
        ("ADDWrr", [w(0), x(1), w(2), Reg(0)]),
        ("ANDXri", [x(31), x(1), Reg(0), Reg(0)]),
        ("STRXui", [SP, x(1), Reg(0), Reg(0)]),
        ("LDRXui", [x(0), x(31), Reg(0), Reg(0)]),
        ("LDRDui", [x(0), x(1), Reg(0), Reg(0)]),
        ("MOVKXi", [x(0), x(1), Reg(0), Reg(0)]),
        ("STPXpre", [x(0), x(1), x(2), x(3)]),
    ] {
        let case = Case::new(Inst::new(opcode(&target, name), slots, 0));
        assert!(rows::encode(&target, &case).is_err(), "{name} accepts {slots:?}");
    }
}
