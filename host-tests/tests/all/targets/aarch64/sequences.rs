//! What takes more than one instruction: relaxed branches, stubs, prologues and distant slots.

use super::constants::{finalized, inserted};
use super::{ASSEMBLER, SP, target, w, x};
use host_tests::rows::{self, Case, opcode};
use thimble_core::ir::{Bank, Inst, Place, Reg, Units, View};
use thimble_core::target::{Encoding, FrameLayout, Stub};

const JUMP_BYTES: i32 = 1 << 27;
const FAR: [i32; 6] = [JUMP_BYTES + 4, -JUMP_BYTES - 4, 1 << 28, -1 << 28, 0xfff_fffc, -0xabc_def0];

fn far_address(register: &str, distance: i32) -> String {
    let (near, rest) = (distance.rem_euclid(1 << 20), distance.div_euclid(1 << 20));
    let r = register;
    format!("adr {r}, #{near}; ror {r}, {r}, #20; add {r}, {r}, #{rest}; ror {r}, {r}, #44")
}

fn far_jump(mnemonic: &str, distance: i32) -> String {
    format!("{}; {mnemonic} x16", far_address("x16", distance))
}

/// Each conditional form, its opposite's text, and how far it reaches.
fn branches() -> Vec<(Inst, String, i32)> {
    let inst = |name, slots: [Reg; 2]| Inst::new(opcode(&target(), name), slots, 0);
    let opposites = "ne eq lo hs pl mi vc vs ls hi lt ge le gt".split(' ');
    let on_flags = (0..).zip(opposites).map(|(code, opposite)| {
        (inst("Bcc", [Reg(code), Reg::NONE]), format!("b.{opposite}"), 1 << 20)
    });
    let on_registers = [
        (inst("CBZW", [w(3), Reg::NONE]), "cbnz w3,", 1 << 20),
        (inst("CBZX", [x(3), Reg::NONE]), "cbnz x3,", 1 << 20),
        (inst("CBNZW", [w(3), Reg::NONE]), "cbz w3,", 1 << 20),
        (inst("CBNZX", [x(3), Reg::NONE]), "cbz x3,", 1 << 20),
        (inst("TBZW", [w(3), Reg(31)]), "tbnz w3, #31,", 1 << 15),
        (inst("TBZX", [x(3), Reg(32)]), "tbnz x3, #32,", 1 << 15),
        (inst("TBNZW", [w(3), Reg(0)]), "tbz w3, #0,", 1 << 15),
        (inst("TBNZX", [x(3), Reg(63)]), "tbz x3, #63,", 1 << 15),
    ];
    on_flags.chain(on_registers.map(|(inst, text, reach)| (inst, text.into(), reach))).collect()
}

#[test]
fn branches_out_of_reach_skip_over_a_jump() {
    let mut cases = Vec::new();
    for (inst, opposite, reach) in branches() {
        let near = [reach, -reach - 4, JUMP_BYTES, 4 - JUMP_BYTES];
        let near = near.map(|distance| (distance, format!("b HERE{distance:+}")));
        let far = FAR.map(|distance| (distance, far_jump("br", distance - 4)));
        for (distance, jump) in near.into_iter().chain(far) {
            let text = format!("{opposite} 1f; {jump}; 1:");
            cases.push(Case::new(inst).at(distance).expecting(text));
        }
    }
    rows::compare(&target(), ASSEMBLER, &cases);
}

#[test]
fn an_inverted_branch_tests_the_opposite() {
    let invert = target().backend().invert_branch;
    let inverted = |(mut inst, opposite, _)| {
        assert!(invert(&mut inst));
        Case::new(inst).at(8).expecting(format!("{opposite} HERE+8"))
    };
    rows::compare(&target(), ASSEMBLER, &Vec::from_iter(branches().into_iter().map(inverted)));
    assert!(!invert(&mut Inst::new(opcode(&target(), "Bcc"), [Reg(14)], 0)));
}

#[test]
fn addresses_and_jumps_reach_any_distance() {
    let case =
        |name, distance| Case::new(Inst::new(opcode(&target(), name), [x(9)], 0)).at(distance);
    let addresses = FAR.into_iter().chain([1 << 20, -(1 << 20) - 1]);
    let mut cases =
        Vec::from_iter(addresses.map(|d| case("ADR", d).expecting(far_address("x9", d))));
    for (name, view, register) in [("LDRSl", View::Narrow, "s9"), ("LDRDl", View::Whole, "d9")] {
        let load = Inst::new(opcode(&target(), name), [Reg::physical(Bank::Second, view, 9)], 0);
        let text = format!("{}; ldr {register}, [x16]", far_address("x16", 1 << 20));
        cases.push(Case::new(load).at(1 << 20).expecting(text));
    }
    cases.extend(FAR.map(|distance| case("B", distance).expecting(far_jump("br", distance))));
    cases.extend(FAR.map(|distance| case("BL", distance).expecting(far_jump("blr", distance))));
    rows::compare(&target(), ASSEMBLER, &cases);
}

#[test]
fn relinking_sets_the_distance_and_gives_the_old_one() {
    let (target, mut cases) = (target(), Vec::new());
    for (name, place, indirect) in [("B", Place::Label(1), "br"), ("BL", Place::Symbol(1), "blr")] {
        for far in [false, true] {
            let inst = Inst::new(opcode(&target, name), [], 0).with_place(place);
            let mut bytes = rows::encode(&target, &Case { far, ..Case::new(inst) }).unwrap();
            let mut old = 0;
            for distance in
                [4, -4, JUMP_BYTES - 4, -JUMP_BYTES, JUMP_BYTES, 0].into_iter().chain(FAR)
            {
                let reaches = far || (-JUMP_BYTES..JUMP_BYTES).contains(&distance);
                let given = (target.backend().encoder.relink)(&mut bytes, far, distance);
                assert_eq!(given, reaches.then_some(old), "{name} to {distance}");
                old = if reaches { distance } else { old };
                let text =
                    if far { far_jump(indirect, old) } else { format!("{name} HERE{old:+}") };
                cases.push((text, Ok(bytes.clone())));
            }
        }
    }
    rows::compare_bytes(ASSEMBLER, cases);
}

#[test]
fn stubs_are_what_they_say() {
    let stubs = [
        (Stub::Enter, "mov x16, sp; stp x16, x30, [x28]; br x1".into()),
        (Stub::Unwind, "ldr x16, [x28, #80]; br x16".into()),
        (
            Stub::Leave,
            "mov x0, x30; mov x2, sp; mov x3, x28; ldr x16, [x28, #64]; blr x16; \
             ldp x16, x30, [x28]; mov sp, x16; ret"
                .into(),
        ),
        (Stub::KeepLink, "mov x1, x30".into()),
        (Stub::Pause, "str x30, [x28, #96]; ldr x16, [x28, #88]; blr x16".into()),
        (Stub::Trap(-JUMP_BYTES), format!("bl HERE-{JUMP_BYTES}")),
        (Stub::Trap(-JUMP_BYTES - 4), far_jump("blr", -JUMP_BYTES - 4)),
        (Stub::Halt, "brk #1".into()),
    ];
    let encode = |(stub, text)| {
        let mut bytes = Encoding::new();
        (target().backend().encoder.stub)(&target(), stub, &mut bytes);
        (text, Ok(bytes.to_vec()))
    };
    rows::compare_bytes(ASSEMBLER, stubs.map(encode).into());
}

fn against(text: &str, code: Vec<Inst>) -> (String, Result<Vec<u8>, thimble_core::error::Failure>) {
    let encoded = code.into_iter().map(|inst| rows::encode(&target(), &Case::new(inst)));
    (text.into(), encoded.collect::<Result<Vec<_>, _>>().map(|parts| parts.concat()))
}

#[test]
fn saves_are_paired_and_the_stack_stays_aligned() {
    let layout = |body_bytes, general, floats, stack_check| {
        let saved = Units([general, floats, 0]);
        FrameLayout { body_bytes, saved, makes_calls: true, stack_check }
    };
    let check = "ldr x16, [x28, #24]";
    let frames = [
        (layout(0, 0, 0, None), 0, String::new(), ""),
        (layout(0, 1 << 30, 0, None), 16, "str x30, [sp, #-16]!".into(), "ldr x30, [sp], #16"),
        (layout(0, 0, 1 << 8, None), 16, "str d8, [sp, #-16]!".into(), "ldr d8, [sp], #16"),
        (
            layout(4, 1 << 30 | 3 << 19, 3 << 8, Some(7)),
            64,
            format!(
                "{check}; cmp sp, x16; b.lo .; stp x19, x20, [sp, #-48]!; str x30, [sp, #16]
                 stp d8, d9, [sp, #24]; sub sp, sp, #16"
            ),
            "add sp, sp, #16; ldp d8, d9, [sp, #24]; ldr x30, [sp, #16]; ldp x19, x20, [sp], #48",
        ),
        (
            layout(0x12_3451, 0, 0, Some(7)),
            0x12_3460,
            format!(
                "{check}; subs x16, sp, x16; b.lo .; cmp x16, #0x124000; b.lo .
                 sub sp, sp, #0x123000; sub sp, sp, #0x460"
            ),
            "add sp, sp, #0x123000; add sp, sp, #0x460",
        ),
    ];
    let (hooks, mut cases) = (target().backend().frames, Vec::new());
    for (layout, bytes, prologue, epilogue) in frames {
        assert_eq!((hooks.frame_bytes)(&target(), &layout), bytes);
        for (text, build) in [(&*prologue, hooks.prologue), (epilogue, hooks.epilogue)] {
            cases.push(against(text, inserted(&|function, end| build(function, end, &layout))));
        }
    }
    rows::compare_bytes(ASSEMBLER, cases);
}

#[test]
fn any_frame_offset_is_reached() {
    let cases = [
        ("LDRXui", 32760, "ldr x3, [sp, #32760]"),
        ("LDRXui", 252, "ldur x3, [sp, #252]"),
        ("LDURXi", 256, "ldr x3, [sp, #256]"),
        ("STRXui", 32768, "add x16, sp, #32768; str x3, [x16]"),
        ("STRXui", 0x80_0ff8, "add x16, sp, #0x800000; str x3, [x16, #0xff8]"),
        ("STRXui", 0x1001, "add x16, sp, #0x1000; stur x3, [x16, #1]"),
        ("LDRSWui", 0x1ff1, "add x16, sp, #0x1000; add x16, x16, #0xff1; ldrsw x3, [x16]"),
        ("LDRXui", -260, "sub x16, sp, #260; ldr x3, [x16]"),
        ("ADDXri", 4095, "add x3, sp, #4095"),
        ("ADDXri", 0x80_0001, "add x3, sp, #0x800000; add x3, x3, #1"),
        ("ADDXri", -8, "sub x3, sp, #8"),
    ];
    let finish = |(name, offset, text)| {
        against(text, finalized(Inst::new(opcode(&target(), name), [x(3), SP, Reg(0)], offset)))
    };
    rows::compare_bytes(ASSEMBLER, cases.map(finish).into());
}

#[test]
fn the_pauser_keeps_every_register_that_a_call_may_change() {
    let general = |access| {
        (0..18)
            .filter(|&unit| unit != 16)
            .map(move |unit| format!("{access} x{unit}, [sp, #{}]; ", 8 * unit))
    };
    let vectors = |access| {
        (0..16).map(move |pair| {
            format!("{access} q{}, q{}, [sp, #{}]; ", 2 * pair, 2 * pair + 1, 160 + 32 * pair)
        })
    };
    let [saves, loads] = [("str", "stp"), ("ldr", "ldp")]
        .map(|(one, two)| general(one).chain(vectors(two)).collect::<String>());
    let text = format!(
        "sub sp, sp, #672; {saves}mrs x0, nzcv; str x0, [sp, #152]; mov x0, x30; mov x1, x28; \
         ldr x16, [x28, #72]; blr x16; mov x16, x0; ldr x0, [sp, #152]; msr nzcv, x0; \
         {loads}add sp, sp, #672; ldr x30, [x28, #96]; br x16"
    );
    rows::compare_bytes(ASSEMBLER, vec![(text, Ok(rows::pauser(&target())))]);
}
