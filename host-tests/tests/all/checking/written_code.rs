//! Random code in shapes that only text has: registers with many definitions, halves, physical
//! registers across blocks, fall-through, and loops to the entry. The verifier and the allocation
//! checker judge every pass.

use thimble_cli::board::Architecture;
use thimble_core::checker::Checker;
use thimble_core::ir::Function;
use thimble_core::text::{self, Opt};
use thimble_protocol::generator::random::Random;

use super::target;

/// In a template `N` is a narrow virtual register, `W` a wide one, `P` a callee-saved physical one
/// and `K` a small number. `B` is a block.
struct Templates {
    classes: [&'static str; 2],
    physical: [&'static str; 2],
    first_values: [&'static str; 2],
    lines: &'static [&'static str],
    branch: &'static str,
    jump: &'static str,
    end: &'static str,
}

const COPIES: [&str; 7] = [
    "{N} = COPY {N}",
    "{N} = COPY {N}",
    "{W} = COPY {W}",
    "{W} = COPY {W}",
    "{N} = COPY {P}",
    "{P} = COPY {N}",
    "{N} = IMPLICIT_DEF",
];

const RISCV: Templates = Templates {
    classes: ["gpr", "gpr"],
    physical: ["$x8", "$x9"],
    first_values: ["ADDI $x0, {K}", "LW $x2, {K}"],
    lines: &[
        "{N} = ADDI $x0, {K}",
        "{N} = COPY $x0",
        "{N} = SUB {N}, {W}",
        "{W} = ADDI {N}, {K}",
        "SW {N}, {W}, 0",
        "$x10 = COPY {N}\nPseudoCALL &g, csr_ilp32_lp64, implicit $x10, implicit-def $x10\n{W} = COPY $x10",
    ],
    branch: "BLT {N}, {W}, {B}",
    jump: "PseudoBR {B}",
    end: "$x10 = COPY {N}\nPseudoRET implicit $x10",
};

const AARCH64: Templates = Templates {
    classes: ["gpr32", "gpr64"],
    physical: ["$w19", "$w20"],
    first_values: ["MOVi32imm {K}", "LDRXui $sp, {K}"],
    lines: &[
        "{N} = MOVi32imm {K}",
        "{N} = COPY {W}.sub_32",
        "undef {W}.sub_32 = COPY {N}",
        "{N} = SUBWrr {N}, {W}.sub_32",
        "{W} = SUBXrr {W}, {W}",
        "STRWui {N}, {W}, 0",
        "$x0 = COPY {W}\nBL &g, csr_aarch64_aapcs, implicit $x0, implicit-def $w0\n{N} = COPY $w0",
    ],
    branch: "CBZW {N}, {B}",
    jump: "B {B}",
    end: "$x0 = COPY {W}\nRET_ReallyLR implicit $x0",
};

const HEXAGON: Templates = Templates {
    classes: ["intregs", "doubleregs"],
    physical: ["$r16", "$r19"],
    first_values: ["A2_tfrsi {K}", "L2_loadrd_io $r29, 8"],
    lines: &[
        "{N} = A2_tfrsi {K}",
        "{N} = COPY {W}.isub_lo",
        "{N} = COPY {W}.isub_hi",
        "{W}.isub_lo = COPY {N}",
        "{W}.isub_hi = COPY {N}",
        "{W}.isub_hi = A2_sub {N}, {W}.isub_lo",
        "{W} = A2_subp {W}, {W}",
        "S2_storerd_io {N}, 0, {W}",
        "$d0 = COPY {W}\nJ2_call &g, hexagoncsr, implicit $d0, implicit-def $r0\n{N} = COPY $r0",
    ],
    branch: "%p:predregs = C2_cmpgt {N}, {W}.isub_hi\nJ2_jumpt %p, {B}",
    jump: "J2_jump {B}",
    end: "$d0 = COPY {W}\nPS_jmpret $r31, implicit $d0",
};

fn generate(templates: &Templates, random: &mut Random) -> String {
    let registers = [2, 3, 5, 16][random.index(4)];
    let blocks = 1 + random.index(6);
    let mut lines = vec!["bb.0:".to_owned()];
    for number in 0..registers {
        for (index, prefix) in ["n", "w"].into_iter().enumerate() {
            let (class, value) = (templates.classes[index], templates.first_values[index]);
            lines.push(format!("%{prefix}{number}:{class} = {value}"));
        }
    }
    let choices = [&COPIES[..], templates.lines].concat();
    for block in 1..=blocks {
        // A line that two blocks in a row start with is one that could be hoisted.
        let shared = format!("%n0 = COPY %n{}", registers - 1);
        lines.extend((random.index(2) == 0).then_some(shared));
        lines.extend(
            (0..random.index(4 + registers)).map(|_| choices[random.index(choices.len())].into()),
        );
        match if block == blocks { 0 } else { random.index(7) } {
            0 => lines.push(templates.end.into()),
            1 => lines.push(templates.jump.into()),
            2 => lines.extend([templates.branch.into(), templates.jump.into()]),
            3..=5 => lines.push(templates.branch.into()),
            _ => {}
        }
        lines.extend((block < blocks).then(|| format!("bb.{block}:")));
    }
    let mut text = String::from("name: f\nbody: |\n  ");
    for piece in lines.join("\n").replace('\n', "\n  ").split(['{', '}']) {
        text += &match piece {
            "N" => format!("%n{}", random.index(registers)),
            "W" => format!("%w{}", random.index(registers)),
            "P" => templates.physical[random.index(2)].into(),
            "K" => random.index(3).to_string(),
            "B" => format!("%bb.{}", random.index(blocks)),
            _ => piece.into(),
        };
    }
    text
}

fn check(architecture: Architecture, templates: &Templates) {
    const PIPELINES: [&str; 3] = [
        "register-coalescer,copy-hoisting,regalloc,machine-cp",
        "copy-hoisting,regalloc,machine-cp",
        "regalloc-fast,machine-cp",
    ];
    let target = target(architecture);
    let mut failures = Vec::new();
    for seed in 1..=240 {
        let mir = generate(templates, &mut Random::new(seed));
        let file = text::read(&target, mir.as_bytes()).unwrap_or_else(|it| panic!("{mir}\n{it}"));
        let (mut checker, mut checked, mut dumps) = (Checker::default(), Ok(()), String::new());
        let mut watcher = |pass, function: &Function| {
            checked = checked.and(checker.after_pass(pass, function));
        };
        let mut opt = Opt::new(PIPELINES[seed as usize % PIPELINES.len()]).unwrap();
        opt.verify_each = true;
        opt.print_after_all = Some(&mut dumps);
        opt.watcher = Some(&mut watcher);
        let outcome = opt.run(&target, &file).map(drop).map_err(|it| it.to_string());
        if let Err(why) = checked.map_err(|it| it.to_string()).and(outcome) {
            failures.push((format!("{mir}\n{dumps}"), format!("seed {seed}: {why}")));
        }
    }
    if let Some((text, why)) = failures.iter().min_by_key(|(text, _)| text.len()) {
        let all: Vec<_> =
            failures.iter().map(|(_, why)| why.lines().take(2).collect::<String>()).collect();
        panic!("{}\nThe shortest:\n{text}\n{why}", all.join("\n"));
    }
}

#[test]
fn on_riscv32() {
    check(Architecture::Riscv32, &RISCV);
}

#[test]
fn on_aarch64() {
    check(Architecture::Aarch64, &AARCH64);
}

#[test]
fn on_hexagon() {
    check(Architecture::Hexagon, &HEXAGON);
}
