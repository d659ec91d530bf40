//! The reader on files as editors and operating systems leave them, and on files that are damaged.

use thimble_cli::board::Architecture;
use thimble_core::interpreter::{Interpreter, Memory, Routine};
use thimble_core::ir::Kind;
use thimble_core::text::{self, Opt, Problem};
use thimble_core::{Compiler, Options, Type};

use super::{target, with_function};

const PLAIN: &str = "---
name: choose
tracksRegLiveness: true
stack:
  - { id: 0, size: 8, alignment: 8 }
body: |
  bb.0:
    successors: %bb.1, %bb.2
    liveins: $x10, $x11
    %a:_(s32) = COPY $x10
    %b:_(s32) = COPY $x11
    %slot:_(p0) = G_FRAME_INDEX %stack.0
    G_STORE %a(s32), %slot(p0) :: (store (s16), align 1)
    %less:_(s1) = G_ICMP intpred(slt), %a(s32), %b
    G_BRCOND %less(s1), %bb.2
  bb.1:
    %0:_(s32) = G_CONSTANT i32 -7
  bb.2:
    %1:_(s32) = G_PHI %b(s32), %bb.0, %0(s32), %bb.1
    $x10 = COPY %1(s32)
    PseudoRET implicit $x10
...
";

fn reprinted(bytes: &[u8]) -> Result<String, String> {
    let target = target(Architecture::Riscv32);
    let file = text::read(&target, bytes).map_err(|error| error.to_string())?;
    Opt::default().run(&target, &file).map_err(|problem| problem.to_string())
}

#[test]
fn layout_comments_and_line_ends_make_no_difference() {
    let body = PLAIN.find("  bb.0").unwrap();
    let variants = [
        PLAIN.replace('\n', "\r\n"),
        PLAIN.replace('\n', "\r"),
        format!("\u{feff}{PLAIN}"),
        PLAIN.replace('\n', "  \n\n"),
        PLAIN.replace('\n', "\n# a comment: with a colon\n"),
        format!("{}{}", &PLAIN[..body], PLAIN[body..].replace('\n', " ; a (comment\n")),
        PLAIN.replace("    ", "\t"),
        PLAIN.replace(", ", " ,").replace(" = ", "="),
        PLAIN.replace("---\n", "").replace("\n...\n", ""),
        PLAIN.replace("name: choose", "name: 'choose' # quoted"),
        PLAIN.replace("- { id: 0, size: 8, alignment: 8 }", "- id: 0\n    size: 8"),
    ];
    let expected = reprinted(PLAIN.as_bytes()).unwrap();
    for variant in variants {
        assert_eq!(reprinted(variant.as_bytes()).as_ref(), Ok(&expected), "{variant:?}");
    }
    let latin_1 = [b"# caf\xe9\n", PLAIN.as_bytes()].concat();
    assert_eq!(reprinted(&latin_1), Ok(expected));
}

#[test]
fn an_error_has_the_same_line_and_column_however_lines_end() {
    let wrong = PLAIN.replace("i32 -7", "i32 x");
    for text in [wrong.replace('\n', "\r\n"), wrong.replace('\n', "\r"), format!("\u{feff}{wrong}")]
    {
        let expected = "17:32: expected an integer, found 'x' (in function 'choose')";
        assert_eq!(reprinted(text.as_bytes()), Err(expected.into()));
    }
}

#[test]
fn what_is_not_mir_is_named() {
    let wide: Vec<_> = PLAIN.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(reprinted(&wide).unwrap_err().contains("UTF-16"));
    assert_eq!(reprinted(b"# nothing\n"), Err("1:1: the file holds no function".into()));
    let nested = format!("name: {}", "[".repeat(100_000));
    assert!(reprinted(nested.as_bytes()).unwrap_err().contains("nested too deeply"));
}

#[test]
fn a_signature_follows_from_live_ins_and_the_return() {
    let signature = |architecture, body: &str| {
        let (target, mir) = (target(architecture), format!("name: f\nbody: |\n bb.0:\n{body}"));
        text::read(&target, mir.as_bytes()).unwrap().functions[0].signature(&target)
    };
    let mixed =
        " liveins: $x0, $w1, $s0\n $w0 = COPY $w1\n $s1 = COPY $s0\n RET_ReallyLR implicit $w0";
    let expected = (vec![Type::I64, Type::I32, Type::F32], Some(Type::I32));
    assert_eq!(signature(Architecture::Aarch64, mixed), expected);
    let pair = " $x10 = COPY $x11\n PseudoRET implicit $x10, implicit $x11";
    assert_eq!(signature(Architecture::Riscv32, pair), (vec![Type::I32; 2], Some(Type::I64)));
    assert_eq!(signature(Architecture::Riscv64, " PseudoRET"), (vec![], None));
}

#[test]
fn operations_that_become_several_keep_their_meaning() {
    let cases: [(&str, [i64; 2], i64); 9] = [
        ("%c:_(s1) = G_TRUNC %a; %r:_(s64) = G_SEXT %c", [3, 0], -1),
        ("%c:_(s1) = G_TRUNC %a; %r:_(s64) = G_SEXT %c", [2, 0], 0),
        ("%s:_(s64), %r:_(s64) = G_UADDO %a, %b", [-1, 1], 1),
        ("%r:_(s64), %o:_(s1) = G_SSUBO %a, %b", [i64::MIN, 1], i64::MAX),
        (
            "%l:_(s32), %h:_(s32) = G_UNMERGE_VALUES %a; %r:_(s64) = G_MERGE_VALUES %h, %l",
            [1, 0],
            1 << 32,
        ),
        ("%n:_(s32) = G_CTLZ %a; %r:_(s64) = G_SHL %b, %n", [1 << 60, 5], 40),
        ("%p:_(p0) = G_INTTOPTR %a; %r:_(s64) = G_CTTZ %p", [1 << 40, 0], 40),
        ("%c:_(s64) = G_ICMP intpred(ugt), %a, %b; %r:_(s64) = G_SELECT %c, %b, %a", [-1, 7], 7),
        ("%f:_(s64) = G_FNEG %a; %r:_(s64) = G_ADD %f, %b", [0, 1], i64::MIN + 1),
    ];
    for (lines, arguments, expected) in cases {
        let mir = format!(
            "name: f\nparameters: [ s64, s64 ]\nbody: |\n bb.0:\n %a:_(s64) = G_PARAMETER 0
             %b:_(s64) = G_PARAMETER 1\n {}\n G_RETURN implicit %r",
            lines.replace(';', "\n")
        );
        let result = with_function(Architecture::Aarch64, &mir, |function, _| {
            let (routine, memory) = (
                Routine::new(function, &[Kind::I64]),
                Memory { origin: 4096, bytes: vec![0; 256] },
            );
            Interpreter::new(function.target, &[], &[], memory).run(&routine, &arguments)
        });
        assert_eq!(result, Ok([expected, 0]), "{lines}");
    }
}

#[test]
fn an_undefined_read_does_not_change_a_saved_register() {
    let target = target(Architecture::Hexagon);
    let mir = "name: f\nframeInfo: { isCalleeSavedInfoValid: true }\nbody: |\n bb.0:
        $r1 = COPY $r2\n $r0 = A2_and $r1, undef $r27\n PS_jmpret $r31, implicit $r0";
    let mut compiler = Compiler::new(target, Options::new().verify_each(true)).unwrap();
    let compiled =
        text::read(&target, mir.as_bytes()).unwrap().compile(&mut compiler, &mut [0; 64]);
    assert_eq!(compiled.map(|(_, length)| length).map_err(|it| it.to_string()), Ok(12));
}

/// Arenas come in whole pages, so the text grows until it fits but leaves the verifier no room.
#[test]
fn no_arena_is_so_small_that_faulty_text_compiles() {
    let target = target(Architecture::Riscv32);
    let blocks: String = (0..20).map(|number| format!(" bb.{number}:\n")).collect();
    for count in 0..80 {
        let padding = " $x11 = ADDI $x0, 1\n".repeat(count);
        let mir = format!(
            "name: f\nframeInfo: {{ isCalleeSavedInfoValid: true }}\nbody: |\n{blocks}{padding}
             $x9 = ADDI $x0, 1\n PseudoRET"
        );
        let file = text::read(&target, mir.as_bytes()).unwrap();
        let problem = |bytes| {
            let mut compiler = Compiler::new(target, Options::new().arena_bytes(bytes)).unwrap();
            let compiled = file.compile(&mut compiler, &mut [0; 1024]);
            compiled.expect_err(&format!("{count} more instructions in {bytes} bytes"))
        };
        let problems: Vec<_> = (4096..16384).step_by(4096).map(problem).collect();
        assert!(matches!(problems[..], [Problem::Failed { .. }, .., Problem::Faulty { .. }]));
    }
}

#[test]
fn code_with_a_prologue_compiles_without_a_second_one() {
    let compiled = |body: &str| {
        let target = target(Architecture::Aarch64);
        let mir = format!(
            "name: f\nframeInfo: {{ isCalleeSavedInfoValid: true }}\nbody: |\n bb.0:\n{body}"
        );
        let mut code = vec![0; 64];
        let mut compiler = Compiler::new(target, Options::new()).unwrap();
        let file = text::read(&target, mir.as_bytes()).unwrap();
        let (_, length) = file.compile(&mut compiler, &mut code).unwrap();
        code[..length].as_chunks().0.iter().copied().map(u32::from_le_bytes).collect::<Vec<_>>()
    };
    let body = " $w1 = COPY $w0\n $w0 = MOVi32imm 7\n RET_ReallyLR implicit $w0, implicit $w1";
    // mov w1, w0; mov w0, #7; ret
    assert_eq!(compiled(body), [0x2a00_03e1, 0x5280_00e0, 0xd65f_03c0]);
}

/// Whatever is left of a file either compiles or is refused: neither the reader nor a pass panics.
#[test]
fn damaged_text_is_refused_or_compiles() {
    let target = target(Architecture::Riscv32);
    let mut compiler = Compiler::new(target, Options::new().verify_each(true)).unwrap();
    let mut code = vec![0; 4096];
    let (mut compiled, mut refused) = (0, 0);
    let mut attempt = |text: String| {
        let Ok(file) = text::read(&target, text.as_bytes()) else { return refused += 1 };
        match file.compile(&mut compiler, &mut code) {
            Ok(_) => compiled += 1,
            Err(problem @ text::Problem::Failed { .. }) => {
                panic!("{text}{problem}\n{}", compiler.report())
            }
            Err(_) => refused += 1,
        }
    };
    for at in 0..PLAIN.len() {
        attempt(PLAIN[..at].into());
        for other in ["", "é", "1", "("] {
            attempt(format!("{}{other}{}", &PLAIN[..at], &PLAIN[at + 1..]));
        }
    }
    let words =
        ["%a", "%less", "%slot", "%0", "%bb.0", "%bb.1", "$x10", "$x2", "$noreg", "%stack.0"];
    for old in words {
        for ((at, _), new) in
            PLAIN.match_indices(old).flat_map(|found| words.map(|new| (found, new)))
        {
            let rest =
                PLAIN[at + old.len()..].trim_start_matches("(s32)").trim_start_matches("(p0)");
            attempt(format!("{}{new}{rest}", &PLAIN[..at]));
        }
    }
    assert!(compiled > 100 && refused > 1000, "{compiled} compiled, {refused} refused");
}
