//! Every row at the edges of its operands' ranges.

use super::{LLVM, PARSE_BITS, encode, inst, oracle, p, r, spellings, target, words};
use host_tests::rows::assemble;
use host_tests::{Tool, run_with_input, tool};
use std::collections::BTreeSet;
use thimble_core::ir::{Bank, Inst, Opcode, Place, Reg, View, flag};
use thimble_core::target::{Encoding, Spelling, Stub};

/// One instruction, after the producer that a `.new` operand needs.
struct Case {
    members: Vec<Inst>,
    distance: i32,
    place: String,
}

impl Case {
    fn new(tested: Inst, spelling: &Spelling) -> Self {
        let target = target();
        let fresh = spelling.assembly.split_once("}.new").map(|(before, _)| {
            tested.slots[usize::from(before.as_bytes()[before.len() - 1] - b'0')]
        });
        let producer = fresh.map(|fresh| match fresh.bank() {
            Bank::Second => inst("S2_tstbit_i", [fresh, r(7)], 1),
            _ => inst("S2_asl_i_r", [fresh, r(7)], 1),
        });
        let has_place = target.machine.rows[tested.opcode.index()].has(flag::PLACE | flag::DETOURS);
        let place = if has_place { "0" } else { "" }.into();
        Self { members: producer.into_iter().chain([tested]).collect(), distance: 0, place }
    }

    /// Where it can, LLVM decides for itself whether a number needs an extender.
    fn text(&self) -> String {
        let (target, mut text) = (target(), String::from("{ "));
        for member in &self.members {
            let write = target.backend().write_assembly.expect("the text feature is on");
            write(&target, member, "PLACE", &mut text).expect("every row has a spelling");
            text += "; ";
        }
        let decides = self.place.is_empty() && !self.is_misaligned();
        text.replace("##", if decides { "#" } else { "##" })
            .replace("@PCREL", "")
            .replace("PLACE", &self.place)
            + "}"
    }

    /// Left to itself, LLVM rounds such an offset down.
    fn is_misaligned(&self) -> bool {
        let tested = self.members[self.members.len() - 1];
        let bytes = target().machine.rows[tested.opcode.index()].access_bytes;
        tested.immediate % i32::from(bytes.max(1)) != 0
    }
}

/// Both sides of every power of two, at every scale.
fn edges(most_bits: u32) -> BTreeSet<i32> {
    let limits = (0..=most_bits).flat_map(|bits| [1i32 << bits, (1i32 << bits).wrapping_neg()]);
    let near = limits.flat_map(|limit| [0, 1, 2, 4, 8].map(|less| limit.wrapping_sub(less)));
    near.chain([0x15, 0x2a8, 0x5550]).collect()
}

/// The row on low registers, and with each in turn at its highest.
pub fn with_registers(opcode: Opcode, spelling: &Spelling) -> Vec<Inst> {
    let machine = target().machine;
    let row = &machine.rows[opcode.index()];
    let choose =
        |slot: usize, high: bool| match machine.classes.get(usize::from(row.classes[slot].0)) {
            None => Reg::physical(Bank::Special, View::Whole, 5),
            Some(class) if class.bank == Bank::Second => p(if high { 3 } else { slot as u8 % 3 }),
            Some(class) if high => class.register(if class.view == View::Pair { 30 } else { 31 }),
            Some(class) => class.register(2 * slot as u8 + 8),
        };
    let variant = |highest: usize| {
        let mut inst = Inst::new(opcode, [Reg(0); 4], 0);
        for slot in 0..usize::from(row.registers) {
            let slot_named = if row.has(flag::TIED) && slot == 1 { 0 } else { slot };
            inst.slots[slot] = choose(slot_named, slot_named == highest);
        }
        inst
    };
    let named = |slot: &usize| spelling.assembly.contains(&format!("{{{slot}}}"));
    [usize::MAX].into_iter().chain((0..4).filter(named)).map(variant).collect()
}

fn cases(opcode: Opcode, spelling: &Spelling) -> Vec<Case> {
    let mut insts = with_registers(opcode, spelling);
    let plain = insts[0];
    if spelling.assembly.contains("{i}") || spelling.assembly.contains("{#}") {
        let values = edges(15).into_iter().chain([i32::MIN, i32::MAX]);
        insts.extend(values.map(|value| {
            let mut inst = plain;
            inst.immediate = value;
            inst
        }));
    }
    for slot in (0..4).filter(|slot| spelling.assembly.contains(&format!("{{n{slot}}}"))) {
        insts.extend(edges(10).into_iter().map(|value| {
            let mut inst = plain;
            inst.slots[slot] = Reg(value as u16);
            inst
        }));
    }
    // Short of an extender, the assembler spells this one with its neighbour's opcode.
    if spelling.name == "A4_combineii" {
        insts.iter_mut().for_each(|inst| inst.immediate ^= 1 << 20);
    }
    let mut cases: Vec<_> = insts.into_iter().map(|inst| Case::new(inst, spelling)).collect();
    if spelling.assembly.contains("{p}") {
        let reach = match spelling.name {
            "C4_addipc" => 1 << 28,
            "J2_jump" | "J2_call" | "PS_tailcall_i" => 1 << 23,
            name if name.starts_with("J2_loop") => 1 << 8,
            name if name.starts_with("J4") => 1 << 10,
            _ => 1 << 16,
        };
        for distance in [-reach - 4, -reach, -4, 0x54, reach - 4, reach, (1 << 28) - 4] {
            let is_near = (-reach..reach).contains(&distance) || spelling.name == "C4_addipc";
            let place = format!("{}{distance}", if is_near { "" } else { "##" });
            cases.push(Case { distance, place, ..Case::new(plain, spelling) });
        }
    }
    cases
}

fn all_cases() -> Vec<Case> {
    let is_real = |(opcode, spelling): &(Opcode, &Spelling)| {
        !target().machine.rows[opcode.index()].has(flag::PSEUDO)
            && spelling.name != "ENDLOOP0"
            && !spelling.name.starts_with("PS_swap")
    };
    spellings().filter(is_real).flat_map(|(opcode, spelling)| cases(opcode, spelling)).collect()
}

fn assembled(texts: &[String]) -> Option<Vec<Vec<u32>>> {
    let arguments = [LLVM[0], LLVM[1], "-mno-pairing", "-mno-compound"];
    Some(assemble(&arguments, texts)?.iter().map(|bytes| words(bytes)).collect())
}

#[test]
fn every_row_agrees_with_llvm() {
    let encoded =
        |case: Case| Some((case.text(), encode(&case.members, case.distance, false).ok()?));
    let (texts, ours): (Vec<_>, Vec<_>) = all_cases().into_iter().filter_map(encoded).unzip();
    let Some(theirs) = assembled(&texts) else { return };
    // Where two orders of the words are legal, the assembler may choose the other.
    let unordered =
        |words: &[u32]| words.iter().map(|word| word & !PARSE_BITS).collect::<BTreeSet<_>>();
    let differences: Vec<_> = (texts.iter().zip(&ours).zip(&theirs))
        .filter(|((_, ours), theirs)| unordered(ours) != unordered(theirs))
        .map(|((text, ours), theirs)| format!("{text}: ours {ours:08x?}, LLVM's {theirs:08x?}"))
        .collect();
    assert!(
        differences.is_empty(),
        "{} differ: {:#?}",
        differences.len(),
        &differences[..differences.len().min(40)]
    );
    assert_eq!(oracle::judge(&ours), Ok(()));
}

#[test]
fn what_is_refused_is_out_of_range_for_llvm_too() {
    let refused = |case: &Case| encode(&case.members, case.distance, false).is_err();
    // LLVM lets negative numbers wrap into unsigned fields, has a second `combine` to turn to, and
    // extends a stored number, which we leave to a register.
    let is_strict =
        |text: &String| !["#-", "combine(#", "+#0) = #"].iter().any(|it| text.contains(it));
    let refused = all_cases().into_iter().filter(refused).filter(|case| !case.is_misaligned());
    let texts: Vec<_> = refused.map(|case| case.text()).filter(is_strict).collect();
    let shift = |count| encode(&[inst("S2_asl_i_r", [r(1), r(2)], count)], 0, false);
    assert!(shift(0).is_ok() && shift(-1).is_err());
    assert!(texts.len() > 1000);
    let Some(mut assembler) = tool(Tool::LLVM_MC) else { return };
    let output = run_with_input(assembler.args(LLVM), texts.join("\n").as_bytes());
    let errors = String::from_utf8_lossy(&output.stderr);
    let lines: BTreeSet<usize> = (errors.lines().filter(|line| line.contains(": error:")))
        .filter_map(|line| line.split(':').nth(1)?.parse().ok())
        .collect();
    let accepted: Vec<_> = (1..).zip(&texts).filter(|(line, _)| !lines.contains(line)).collect();
    assert!(
        accepted.is_empty(),
        "{} accepted: {:?}",
        accepted.len(),
        &accepted[..accepted.len().min(40)]
    );
}

#[test]
fn compare_and_swap_is_the_packets_that_it_says() {
    let pair = |unit| Reg::physical(Bank::General, View::Pair, unit);
    let swaps = [
        inst("PS_swap32", [r(7), r(7), r(21), r(10)], 0),
        inst("PS_swap64", [pair(6), r(27), pair(20), pair(10)], 0),
    ];
    let texts =
        swaps.map(|swap| host_tests::rows::spell(&target(), &host_tests::rows::Case::new(swap)));
    let Some(theirs) = assembled(&texts) else { return };
    assert_eq!(swaps.map(|swap| encode(&[swap], 0, false).unwrap()).to_vec(), theirs);
    assert!(encode(&[inst("PS_swap32", [r(1), r(2), r(1), r(3)], 0)], 0, false).is_err());
}

#[test]
fn the_end_of_a_loop_is_marked_and_padded() {
    let end = inst("ENDLOOP0", [], 0);
    let [first, second] = [inst("S2_ct0", [r(1), r(2)], 0), inst("L2_loadri_io", [r(3), r(4)], 0)];
    let extended = inst("A2_addi", [r(1), r(2)], 1 << 20);
    let packets = [vec![end], vec![second, end], vec![second, first, end], vec![extended, end]];
    let texts = [
        "{ nop; nop }:endloop0",
        "{ nop; r3 = memw(r4+#0) }:endloop0",
        "{ r1 = ct0(r2); r3 = memw(r4+#0) }:endloop0",
        "{ r1 = add(r2,##1048576) }:endloop0",
    ];
    let Some(theirs) = assembled(&texts.map(String::from)) else { return };
    assert_eq!(packets.map(|members| encode(&members, -8, false).unwrap()).to_vec(), theirs);
}

#[test]
fn each_of_two_jumps_has_its_own_distance() {
    let jump = |name, predicate| inst(name, [p(predicate)], 0);
    let members =
        [inst("C2_cmpeq", [p(1), r(1), r(2)], 0), jump("J2_jumptnew", 1), jump("J2_jumpf", 0)];
    let ours = super::with_packet(target(), &members, false, |function| {
        let mut bytes = Encoding::new();
        for (id, distance) in
            function.instructions(thimble_core::ir::Block::ENTRY).zip([0, 8, 1 << 20])
        {
            (target().backend().encoder.encode)(function, id, distance, &mut bytes).unwrap();
        }
        words(&bytes)
    });
    let text = "{ p1 = cmp.eq(r1,r2); if (p1.new) jump:nt 8; if (!p0) jump:nt ##1048576 }";
    let Some(theirs) = assembled(&[text.into()]) else { return };
    assert_eq!(ours, theirs[0]);
}

#[test]
fn relinking_finds_the_jump_in_its_packet() {
    let relink = target().backend().encoder.relink;
    for (name, place) in [("J2_jump", Place::Label(0)), ("J2_call", Place::Symbol(0))] {
        let members = [
            inst("S2_asl_i_r", [r(1), r(2)], 3),
            inst(name, [], 0).with_place(place),
            inst("A2_tfr", [r(3), r(4)], 0),
        ];
        for (far, reach) in [(false, 1 << 23), (true, 1 << 28)] {
            let bytes_at = |distance| -> Vec<u8> {
                encode(&members, distance, far)
                    .unwrap()
                    .into_iter()
                    .flat_map(u32::to_le_bytes)
                    .collect()
            };
            let (mut bytes, mut old) = (bytes_at(0), 0);
            for distance in [-reach, reach - 4, 0x54, -4] {
                assert_eq!(relink(&mut bytes, far, distance), Some(old));
                assert_eq!(bytes, bytes_at(distance));
                old = distance;
            }
            assert_eq!(relink(&mut bytes, far, reach).is_some(), far);
        }
    }
}

#[test]
fn stubs_are_legal_packets() {
    let target = target();
    for stub in [
        Stub::Enter,
        Stub::Unwind,
        Stub::Leave,
        Stub::KeepLink,
        Stub::Pause,
        Stub::Trap(-20),
        Stub::Halt,
    ] {
        let mut bytes = Encoding::new();
        (target.backend().encoder.stub)(&target, stub, &mut bytes);
        assert!(!bytes.is_empty());
        assert_eq!(oracle::judge(&oracle::split(&bytes)), Ok(()), "{stub:?}");
    }
}

#[test]
fn the_pauser_is_legal_and_keeps_the_loop_and_the_predicates() {
    let bytes = host_tests::rows::pauser(&target());
    assert_eq!(oracle::judge(&oracle::split(&bytes)), Ok(()));
    let Some(mut disassembler) = tool(Tool::LLVM_MC) else { return };
    disassembler.args(["-triple=hexagon", "-mcpu=hexagonv60", "--disassemble"]);
    let listed: String = bytes.iter().map(|byte| format!("{byte:#x} ")).collect();
    let text =
        String::from_utf8(run_with_input(&mut disassembler, listed.as_bytes()).stdout).unwrap();
    for control in ["sa0", "lc0", "p3:0"] {
        assert!(
            text.contains(&format!("r0 = {control}")) && text.contains(&format!("{control} = r0")),
            "{text}"
        );
    }
}
