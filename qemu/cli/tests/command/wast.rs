//! `thimble wast`, and above all that it can fail.

use crate::Folder;

const MODULE: &str = r#"(module $first
  (import "spectest" "global_i32" (global $imported i32))
  (func (export "imported") (result i32) (global.get $imported))
  (func (export "f32") (param i32) (result f32) (f32.reinterpret_i32 (local.get 0)))
  (func (export "f64") (param i64) (result f64) (f64.reinterpret_i64 (local.get 0)))
  (func (export "divide") (param i32) (result i32) (i32.div_s (i32.const 7) (local.get 0)))
  (func $endless (export "endless") (call $endless))
  (func (export "spin") (loop (br 0))))
"#;

const TRUE: &str = r#"(assert_return (invoke "imported") (i32.const 666))
(assert_return (invoke "f32" (i32.const 0xffc00000)) (f32.const nan:canonical))
(assert_return (invoke "f64" (i64.const 0x7ff8000000000001)) (f64.const nan:arithmetic))
(assert_trap (invoke "divide" (i32.const 0)) "integer divide by zero")
(assert_exhaustion (invoke "endless") "call stack exhausted")
(assert_invalid (module (func (result i32))) "type mismatch")
(assert_malformed (module binary "\00asm") "unexpected end")
(assert_malformed (module quote "(func (i32.nonsense))") "unknown operator")
(assert_unlinkable (module (import "spectest" "print_i32" (func))) "incompatible import type")
(assert_trap (module (func $start unreachable) (start $start)) "unreachable")
(register "first" $first)
(module (func (export "again") (import "first" "divide") (param i32) (result i32)))
(assert_return (invoke "again" (i32.const 2)) (i32.const 3))
"#;

/// One false assertion a line.
const FALSE: &str = r#"(assert_return (invoke "imported") (i32.const 667))
(assert_return (invoke "imported") (i64.const 666))
(assert_return (invoke "imported"))
(assert_return (invoke "missing"))
(assert_return (invoke "f32" (i32.const 0x80000000)) (f32.const 0))
(assert_return (invoke "f32" (i32.const 0x7fc00001)) (f32.const nan:canonical))
(assert_return (invoke "f32" (i32.const 0x7fa00000)) (f32.const nan:arithmetic))
(assert_return (invoke "f64" (i64.const 0x7ff0000000000000)) (f64.const nan:arithmetic))
(assert_return (invoke "f32" (i32.const 0x7fc00000)) (f64.const nan:canonical))
(assert_return (invoke "divide" (i32.const 0)) (i32.const 0))
(assert_trap (invoke "divide" (i32.const 0)) "integer overflow")
(assert_trap (invoke "divide" (i32.const 1)) "integer divide by zero")
(assert_exhaustion (invoke "divide" (i32.const 0)) "call stack exhausted")
(assert_invalid (module (func)) "type mismatch")
(assert_malformed (module quote "(func)") "unexpected token")
(assert_unlinkable (module) "unknown import")
(assert_unlinkable (module (func (result i32))) "unknown import")
(assert_trap (module) "unreachable")
"#;

#[test]
fn true_assertions_pass() {
    let folder = Folder::new().with("true.wast", [MODULE, TRUE].concat());
    let report = folder.thimble("wast --target riscv32 true.wast true.wast").succeeds();
    assert!(report.ends_with("\n22 passed, 0 failed, 0 skipped\n"), "{report}");
}

#[test]
fn every_false_assertion_fails_with_its_line() {
    let folder = Folder::new().with("false.wast", [MODULE, FALSE].concat());
    let outcome = folder.thimble("wast --target riscv32 false.wast");
    outcome.fails(1, &[]);
    let (first, count) = (MODULE.lines().count() + 1, FALSE.lines().count());
    for line in first..first + count {
        assert!(outcome.stdout.contains(&format!("false.wast:{line}: expected")), "{outcome:#?}");
    }
    assert!(outcome.stdout.ends_with(&format!("0 passed, {count} failed, 0 skipped\n")));
}

#[test]
fn nothing_passes_after_a_broken_module_or_a_hang() {
    let holds = "(assert_return (invoke \"imported\") (i32.const 666))\n";
    let folder = Folder::new()
        .with("broken.wast", [MODULE, "(module (func (result i32)))\n", holds].concat())
        .with("hang.wast", [MODULE, holds, "(invoke \"spin\")\n", holds].concat());
    let report =
        |line: &str| folder.thimble(&format!("wast --target riscv32 --json {line}")).json();
    let broken = report("broken.wast");
    assert_eq!((&broken["passed"], &broken["failed"]), (&0.into(), &2.into()), "{broken}");
    let hang = report("--timeout 5 hang.wast");
    assert_eq!((&hang["passed"], &hang["failed"]), (&1.into(), &2.into()), "{hang}");
}

#[test]
fn a_script_that_cannot_be_read_fails() {
    let folder = Folder::new().with("cut.wast", "(module)\n(assert_return (invoke");
    let outcome = folder.thimble("wast --target riscv32 cut.wast absent.wast");
    outcome.fails(1, &[]);
    assert!(
        outcome.stdout.contains("cut.wast:2:") && outcome.stdout.contains("cannot read absent")
    );
}

#[test]
fn a_trap_in_another_instance_says_whose_it_is() {
    let calls = r#"(register "first" $first)
        (module (func $divide (import "first" "divide") (param i32) (result i32))
          (func (export "theirs") (result i32) (call $divide (i32.const 0)))
          (func (export "ours") unreachable))
        (invoke "theirs")
        (invoke "ours")"#;
    let folder = Folder::new().with("calls.wast", [MODULE, calls].concat());
    let report = folder.thimble("wast --target riscv32 --json calls.wast").json();
    let [theirs, ours] = [0, 1].map(|index| report["failures"][index].as_str().unwrap());
    assert!(
        theirs.contains("in function 3") && theirs.contains("registered as \"first\""),
        "{theirs}"
    );
    assert!(ours.contains("in function 2") && !ours.contains("instance"), "{ours}");
}

#[test]
fn many_modules_leave_each_memory_room_to_grow() {
    let grows = |name: &str, pages| {
        format!(
            r#"(module {name} (memory 1) (func (export "grow") (result i32) (memory.grow (i32.const {pages}))))
            (assert_return (invoke "grow") (i32.const 1))"#
        )
    };
    // A module with a name may be called again, so its memory stays.
    let named = (0..200).map(|number| grows(&format!("$m{number}"), 1));
    let script: String = (0..200).map(|_| grows("", 80)).chain(named).collect();
    let report = Folder::new().with("many.wast", script).thimble("wast --target riscv32 many.wast");
    assert_eq!(report.succeeds(), "400 passed, 0 failed, 0 skipped\n");
}
