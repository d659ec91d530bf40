//! Every packet of the workloads and scripts is legal, and both judges can tell when one is not.

use super::super::objects::device;
use super::oracle::{judge, split};
use super::tiny::judge_tiny;
use super::{PARSE_BITS, encode, inst, p, r, target, with_packet};
use host_tests::{Tool, shared_dir, tool, workloads};
use std::collections::BTreeSet;
use thimble_cli::board::Architecture;
use thimble_cli::input::Input;
use thimble_cli::inspect::Survey;
use thimble_cli::script::Script;
use thimble_core::arena::Budget;
use thimble_core::ir::{Form, Inst, Units};
use thimble_core::{Pass, Report, Target, verifier};

/// The distinct packets of these modules, at both levels.
fn packets_of(features: &str, modules: &[(String, Vec<u8>)]) -> Vec<Vec<u32>> {
    let mut device = device(Architecture::Hexagon, features);
    let mut packets = BTreeSet::new();
    for (name, wasm) in modules {
        let input = Input::Wasm(wasm.clone());
        for level in 0..=2 {
            device.settings.level = level;
            let survey =
                Survey::take(&device, &input).unwrap_or_else(|error| panic!("{name}: {error:#}"));
            let code = &survey.compiled.code;
            packets
                .extend(survey.instructions.iter().flat_map(|range| split(&code[range.clone()])));
        }
    }
    packets.into_iter().collect()
}

fn assert_legal(modules: &[(String, Vec<u8>)], fewest_packets: usize) {
    let [full, tiny] = ["", "+tiny-core"].map(|features| packets_of(features, modules));
    assert!(full.len().min(tiny.len()) > fewest_packets, "{} and {}", full.len(), tiny.len());
    assert_eq!(judge(&full), Ok(()));
    assert_eq!(judge_tiny(&tiny), Ok(()));
}

#[test]
fn the_workloads_packets_are_legal() {
    let read = |workload: &workloads::Workload| {
        (workload.name.into(), std::fs::read(workload.wasm().unwrap()).unwrap())
    };
    assert_legal(&workloads::MAIN.each_ref().map(read), 10_000);
}

#[test]
fn the_scripts_packets_are_legal() {
    let Some(shared) = shared_dir() else { return };
    let mut modules = Vec::new();
    for entry in
        ["wasm-spec", "cases"].iter().flat_map(|name| shared.join(name).read_dir().unwrap())
    {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "wast") {
            let named =
                |(line, wasm): (_, &[u8])| (format!("{}:{line}", path.display()), wasm.to_vec());
            modules.extend(Script::read(&path).unwrap().valid_modules().map(named));
        }
    }
    assert_legal(&modules, 5_000);
}

/// What the verifier says of a function that is this one packet.
fn verify(members: &[Inst]) -> Result<(), String> {
    verify_for(target(), members)
}

pub fn verify_for(target: Target, members: &[Inst]) -> Result<(), String> {
    with_packet(target, members, false, |function| {
        (function.form, function.live_in) = (Form::Framed, Units([0xffff, 0b111, 0]));
        let (mut budget, mut report) = (Budget::take(8192).unwrap(), Report::default());
        verifier::verify(
            function,
            target.backend(),
            &mut budget.arena(),
            Pass::Packetizer,
            &mut report,
        )
        .map_err(|_| report.to_string())
    })
}

/// One packet of these words in this order, which the encoder would not have chosen.
fn planted(words: &[u32]) -> Vec<u32> {
    let parse = |index| if index + 1 == words.len() { PARSE_BITS } else { 1 << 14 };
    words.iter().enumerate().map(|(index, word)| word & !PARSE_BITS | parse(index)).collect()
}

#[test]
fn planted_illegal_packets_fail_both_judges() {
    let Some(_) = tool(Tool::LLVM_MC) else { return };
    let load = |to| inst("L2_loadri_io", [r(to), r(9)], 0);
    let shift = |to| inst("S2_asl_i_r", [r(to), r(9)], 3);
    let set = |to, value| inst("A2_tfrsi", [r(to)], value);
    let call = inst("J2_callr", [r(8)], 0).with_list(0, 0);
    let cases = [
        (vec![load(1), load(2), load(3)], "three instructions need slots 0 and 1"),
        (vec![shift(1), shift(2), shift(3)], "three instructions need slots 2 and 3"),
        (vec![set(1, 1), set(1, 2)], "writes a register twice"),
        (vec![set(1, 1 << 20), set(2, 1 << 20), set(3, 0)], "more than four words"),
        (vec![inst("J2_jumpt", [p(0)], 0), call], "its jumps cannot go together"),
        (vec![set(2, 0), inst("A2_padditnew", [r(1), r(9), p(0)], 0)], "`.new` predicate"),
    ];
    for (members, why) in cases {
        assert!(verify(&members).is_err_and(|report| report.contains(why)), "{why}");
        let alone = members.iter().flat_map(|&member| encode(&[member], 0, false).unwrap());
        assert!(judge(&[planted(&alone.collect::<Vec<_>>())]).is_err(), "{why}");
    }
    let legal = [load(1), load(2), shift(3), shift(4)];
    assert_eq!(verify(&legal), Ok(()));
    assert_eq!(judge(&[encode(&legal, 0, false).unwrap()]), Ok(()));
}

#[test]
fn the_verifier_and_the_encoder_refuse_what_shares_a_slot_or_a_distance() {
    let producer = inst("A2_addi", [r(1), r(2)], 1);
    let store = |name, offset| inst(name, [r(1), r(9)], offset);
    let call = inst("J2_callr", [r(8)], 0).with_list(0, 0);
    let (setup, jump) = (inst("J2_loop0r", [r(8)], 0), inst("J2_jumpt", [p(0)], 0));
    let cases = [
        (vec![setup, setup], "two instructions need slot 3"),
        (vec![call, call], "two instructions need slot 2"),
        (
            vec![producer, store("S2_storerinew_io", 0), store("S2_storeri_io", 4)],
            "two instructions need slot 0",
        ),
        (vec![jump, call], "its jumps cannot go together"),
        (vec![setup, jump], "also sets up a loop"),
    ];
    for (members, why) in cases {
        assert!(verify(&members).is_err_and(|report| report.contains(why)), "{why}");
        assert!(encode(&members, 0, false).is_err(), "{why}");
    }
    assert!(encode(&[jump, jump], 0, false).is_ok());
    assert!(encode(&[store("S2_storeri_io", 0), store("S2_storeri_io", 4)], 0, false).is_ok());
}

#[test]
fn a_planted_misordered_packet_fails_both_judges() {
    let producer = inst("A2_addi", [r(1), r(2)], 1);
    let store = inst("S2_storerinew_io", [r(1), r(9)], 0);
    assert_eq!(verify(&[producer, store]), Ok(()));
    assert!(verify(&[store, producer]).is_err_and(|report| report.contains("`.new` value")));
    let words = encode(&[producer, store], 0, false).unwrap();
    assert_eq!(judge(std::slice::from_ref(&words)), Ok(()));
    assert!(judge(&[planted(&[words[1], words[0]])]).is_err());
}

#[test]
fn the_oracle_sees_what_the_disassembler_misses() {
    let members = [inst("L2_loadri_io", [r(1), r(9)], 0), inst("S2_asl_i_r", [r(2), r(9)], 3)];
    let words = encode(&members, 0, false).unwrap();
    assert_eq!(judge(std::slice::from_ref(&words)), Ok(()));
    assert!(
        judge(&[planted(&[words[1], words[0]])]).is_err_and(|why| why.contains("out of order"))
    );
    let extender = encode(&[inst("A2_tfrsi", [r(3)], 1 << 20)], 0, false).unwrap()[0];
    assert!(judge(&[planted(&[words[0], extender])]).is_err());
    assert!(tool(Tool::LLVM_MC).is_none() || judge(&[planted(&[extender, words[0]])]).is_err());
}

#[test]
fn a_legal_packet_that_changes_the_meaning_fails_the_verifier() {
    let [store, load] = ["S2_storeri_io", "L2_loadri_io"].map(|name| inst(name, [r(1), r(9)], 4));
    let cases = [
        ([inst("A2_tfrsi", [r(1)], 1), store], "reads a register after writing it"),
        ([store, load], "loads what it has stored"),
        (
            [inst("J2_jumpt", [p(0)], 0).with_place(thimble_core::ir::Place::Trap(1)), store],
            "a store follows a jump",
        ),
    ];
    for (members, why) in cases {
        assert!(verify(&members).is_err_and(|report| report.contains(why)), "{why}");
    }
}
