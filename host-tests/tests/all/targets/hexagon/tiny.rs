//! What the tiny cores lack. LLVM's V71T is the stricter of its two.

use super::oracle::{judge, judge_on, split};
use super::packets::verify_for;
use super::rows::with_registers;
use super::{encode, inst, r, spellings, target, with_packet};
use host_tests::{Tool, tool};
use thimble_core::Target;
use thimble_core::ir::{Block, Inst, Place, Reg, flag};
use thimble_core::target::{Encoding, Stub};
use thimble_targets::hexagon::Hexagon;

fn tiny() -> Target {
    Hexagon::v60().tiny_core(true).into()
}

/// Such packets must suit the full cores too.
pub fn judge_tiny(packets: &[Vec<u32>]) -> Result<(), String> {
    judge(packets)?;
    judge_on("hexagonv67t", packets)?;
    judge_on("hexagonv71t", packets)
}

fn accepts(target: Target, members: &[Inst]) -> bool {
    with_packet(target, members, false, |function| {
        target.backend().check_packet.unwrap()(function, function.first(Block::ENTRY)).is_ok()
    })
}

fn multiply(to: u8) -> Inst {
    inst("M2_mpyi", [r(to), r(9), r(9)], 0)
}

#[test]
fn the_rows_that_need_slot_three_are_llvms() {
    let Some(_) = tool(Tool::LLVM_MC) else { return };
    let (mut accepted, mut refused) = (Vec::new(), Vec::new());
    for (opcode, spelling) in spellings() {
        let members = [multiply(1), with_registers(opcode, spelling)[0]];
        let is_real = !target().machine.rows[opcode.index()].has(flag::PSEUDO);
        if is_real && accepts(target(), &members) {
            let list = if accepts(tiny(), &members) { &mut accepted } else { &mut refused };
            list.push(encode(&members, 0, false).unwrap());
        }
    }
    assert!(accepted.len() > 150 && refused.len() > 50, "{} {}", accepted.len(), refused.len());
    assert_eq!(judge_tiny(&accepted), Ok(()));
    for packet in refused.chunks(1) {
        assert!(judge_on("hexagonv71t", packet).is_err(), "{packet:08x?}");
    }
}

#[test]
fn the_verifier_refuses_what_only_a_full_core_runs() {
    let Some(_) = tool(Tool::LLVM_MC) else { return };
    let set = |to| inst("A2_tfrsi", [r(to)], 1);
    let [load, store] = [("L2_loadri_io", 1), ("S2_storeri_io", 2)]
        .map(|(name, value)| inst(name, [r(value), r(9)], 4 * i32::from(value)));
    for (members, why) in [
        (&[set(1), set(2), set(3), set(4)][..], "only three slots"),
        (&[load, store], "only one access"),
        (&[multiply(1), multiply(2)], "need slot 3"),
    ] {
        assert_eq!(verify_for(target(), members), Ok(()));
        assert!(verify_for(tiny(), members).is_err_and(|report| report.contains(why)), "{why}");
        assert!(judge_tiny(&[encode(members, 0, false).unwrap()]).is_err(), "{why}");
    }
    // LLVM assembles it, but does not list it among these cores' features.
    let jump = inst("J4_cmpeqi_t_jumpnv_nt", [r(1), Reg(0)], 0).with_place(Place::Trap(1));
    assert!(accepts(target(), &[set(1), jump]) && !accepts(tiny(), &[set(1), jump]));
    // An extender takes a word, but no slot.
    let four_words = [inst("A2_tfrsi", [r(3)], 1 << 20), multiply(4), load];
    assert_eq!(verify_for(tiny(), &four_words), Ok(()));
    assert_eq!(judge_tiny(&[encode(&four_words, 0, false).unwrap()]), Ok(()));
}

/// The disassembler does not judge the order of words.
#[test]
fn a_multiplication_comes_first_in_its_packet() {
    let alone = encode(&[multiply(1)], 0, false).unwrap()[0] & !super::PARSE_BITS;
    let others = [("A2_tfrsi", 0), ("S2_asl_i_r", 1), ("J2_jump", 0), ("ENDLOOP0", 0)];
    for (name, immediate) in others {
        let other = inst(name, [r(2), r(9)], immediate);
        let is_control = name == "J2_jump" || name == "ENDLOOP0";
        let members = if is_control { [multiply(1), other] } else { [other, multiply(1)] };
        let words = encode(&members, 0, false).unwrap();
        assert_eq!((words.len(), words[0] & !super::PARSE_BITS), (2, alone), "{name}");
    }
}

#[test]
fn the_stubs_are_legal() {
    for stub in [
        Stub::Enter,
        Stub::Unwind,
        Stub::Leave,
        Stub::KeepLink,
        Stub::Pause,
        Stub::Trap(-8),
        Stub::Halt,
    ] {
        let mut bytes = Encoding::new();
        (tiny().backend().encoder.stub)(&tiny(), stub, &mut bytes);
        assert_eq!(judge_tiny(&split(&bytes)), Ok(()), "{stub:?}");
    }
}
