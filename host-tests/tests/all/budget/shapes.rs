//! Modules of any size, each stressing one part of the compiler, with what they compute.

use thimble_cli::input::assemble;

/// A module that exports `run`, and the result of `run(ARGUMENT)`.
pub struct Sample {
    pub wasm: Vec<u8>,
    pub expected: i32,
}

pub const ARGUMENT: i32 = 37;

/// A name, a generator, and the smaller of the two sizes to try.
pub type Shape = (&'static str, fn(i32) -> Sample, i32);

pub const ALL: [Shape; 6] = [
    ("straight-line code", straight_line, 400),
    ("a chain of branches", branches, 300),
    ("many loops", loops, 150),
    ("a wide br_table", wide_table, 3000),
    ("copy chains", copies, 300),
    ("many functions", functions, 60),
];

/// `run` has locals `$a` (its parameter) to `$e`, and gives `$a + $b`.
fn sample(others: &str, body: &str, (a, b): (i32, i32)) -> Sample {
    let text = format!(
        "(module {others} (func (export \"run\") (param $a i32) (result i32) \
         (local $b i32) (local $c i32) (local $d i32) (local $e i32) \
         {body} (i32.add (local.get $a) (local.get $b))))"
    );
    Sample { wasm: assemble(&text).unwrap(), expected: a.wrapping_add(b) }
}

pub fn repeated(count: i32, text: impl Fn(i32) -> String) -> String {
    (0..count).map(text).collect()
}

/// Ten operators that cannot be folded.
fn step_text(k: i32) -> String {
    format!(
        "local.get $a local.get $b i32.const 40503 i32.mul i32.add local.tee $a \
         i32.const {k} i32.xor local.set $b nop\n"
    )
}

fn step((a, b): (i32, i32), k: i32) -> (i32, i32) {
    let a = a.wrapping_add(b.wrapping_mul(40503));
    (a, a ^ k)
}

pub fn straight_line(count: i32) -> Sample {
    sample("", &repeated(count, step_text), (0..count).fold((ARGUMENT, 0), step))
}

fn branches(count: i32) -> Sample {
    let rung = |k| {
        format!(
            "(if (i32.and (local.get $b) (i32.const 4)) (then (local.set $a (i32.add (local.get $a) (i32.const {k})))) (else {})) (local.set $b (i32.add (local.get $b) (local.get $a)))",
            step_text(k)
        )
    };
    let climb = |(a, b): (i32, i32), k| {
        let (a, b) = if b & 4 != 0 { (a.wrapping_add(k), b) } else { step((a, b), k) };
        (a, b.wrapping_add(a))
    };
    sample("", &repeated(count, rung), (0..count).fold((ARGUMENT, 0), climb))
}

fn loops(count: i32) -> Sample {
    let one = |k| {
        format!(
            "(local.set $c (i32.const 3)) (loop {} (br_if 0 (local.tee $c (i32.sub (local.get $c) (i32.const 1)))))",
            step_text(k)
        )
    };
    let rounds = |state, k| (0..3).fold(state, |state, _| step(state, k));
    sample("", &repeated(count, one), (0..count).fold((ARGUMENT, 0), rounds))
}

fn wide_table(count: i32) -> Sample {
    let targets = repeated(count, |case| format!("{} ", case * case % 3));
    // The last case is the one taken, so every piece of the table is passed.
    let index = format!("(i32.add (local.get $a) (i32.const {}))", count - 1 - ARGUMENT);
    let body = format!(
        "(block (block (block (br_table {targets} 2 {index})) {}) {})",
        step_text(5),
        step_text(9)
    );
    let skipped = ((count - 1) * (count - 1) % 3) as usize;
    sample("", &body, [5, 9].into_iter().skip(skipped).fold((ARGUMENT, 0), step))
}

/// Values rotate through four locals, under a condition, so every merge is a cycle of copies.
fn copies(count: i32) -> Sample {
    let turn = "(if (i32.and (local.get $a) (i32.const 1)) (then (local.set $e (local.get $b)) \
        (local.set $b (local.get $c)) (local.set $c (local.get $d)) (local.set $d (local.get $a)) \
        (local.set $a (local.get $e)))) (local.set $a (i32.add (local.get $a) (i32.const 3)))";
    let rotate = |[a, b, c, d]: [i32; 4], _| {
        let [a, b, c, d] = if a & 1 != 0 { [b, c, d, a] } else { [a, b, c, d] };
        [a + 3, b, c, d]
    };
    let [a, b, ..] = (0..count).fold([ARGUMENT, 0, 0, 0], rotate);
    sample("", &turn.repeat(count as usize), (a, b))
}

fn functions(count: i32) -> Sample {
    let one = |k| {
        format!(
            "(func $f{k} (param $a i32) (param $b i32) (result i32) {} (local.get $b))",
            step_text(k)
        )
    };
    let call = |k| format!("(local.set $b (call $f{k} (local.get $a) (local.get $b)))");
    let b = (0..count).fold(0, |b, k| step((ARGUMENT, b), k).1);
    sample(&repeated(count, one), &repeated(count, call), (ARGUMENT, b))
}

/// Blocks, conditions and loops, each inside the last.
pub fn nested(depth: i32) -> Sample {
    let open = |k: i32| {
        format!("{} {}", ["block", "local.get $a if", "loop"][k as usize % 3], step_text(2 * k))
    };
    let enter = |(state, entered): ((i32, i32), bool), k| {
        let entered = entered && (k % 3 != 1 || state.0 != 0);
        (if entered { step(state, 2 * k) } else { state }, entered)
    };
    let body = repeated(depth, open) + &"end ".repeat(depth as usize);
    sample("", &body, (0..depth).fold(((ARGUMENT, 0), true), enter).0)
}

/// Calls that may throw, in `try_table`s inside one another. Every seventh is caught one further out.
pub fn nested_tries(count: i32) -> Sample {
    let others = "(tag $near (param i32)) (tag $far (param i32))
        (func $risk (param i32 i32) (result i32)
          (if (i32.eq (local.get 1) (i32.const 3)) (then (throw $near (local.get 0))))
          (if (i32.eq (local.get 1) (i32.const 5)) (then (throw $far (local.get 0))))
          (i32.const 1))";
    let round = |k: i32| {
        format!(
            "(local.set $b (i32.add (local.get $b) (block $outer (result i32) (try_table (result i32) (catch $far $outer)
               (i32.mul (i32.const 2) (block $inner (result i32) (try_table (result i32) (catch $near $inner)
                 (local.set $a (i32.xor (local.get $a) (i32.const {k})))
                 (call $risk (local.get $a) (i32.const {})))))))))",
            k % 7
        )
    };
    let values = (0..count).fold((ARGUMENT, 0), |(a, b): (i32, i32), k| {
        (
            a ^ k,
            b + match k % 7 {
                3 => 2 * (a ^ k),
                5 => a ^ k,
                _ => 2,
            },
        )
    });
    sample(others, &format!("try_table {} end", repeated(count, round)), values)
}

/// A long function that leaves by a tail call to one of many others.
pub fn tail_exits(count: i32) -> Sample {
    let callees = count.min(150);
    let callee = |k| {
        format!("(func $f{k} (param i32) (result i32) (i32.add (local.get 0) (i32.const {k})))")
    };
    let exit = |k: i32| {
        let name = k % callees;
        format!(
            "(if (i32.eq (local.get 0) (i32.const {k})) (then (return_call $f{name} (local.get 0))))"
        )
    };
    let chooser =
        format!("(func $choose (param i32) (result i32) {} unreachable)", repeated(count, exit));
    let body = format!("(local.set $b (call $choose (i32.const {})))", count - 2);
    sample(
        &(chooser + &repeated(callees, callee)),
        &body,
        (ARGUMENT, count - 2 + (count - 2) % callees),
    )
}
