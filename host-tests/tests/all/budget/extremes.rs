//! Modules that are large in one way, as the output of real compilers is, with what they compute.

use thimble_cli::input::assemble;

use super::shapes::{ARGUMENT, Sample, repeated};

/// `run` has the parameter, local 0, and so many other locals.
fn sample(others: &str, locals: i32, body: &str, expected: i32) -> Sample {
    let locals = " i32".repeat(locals as usize);
    let text = format!(
        r#"(module (memory 1) {others}
        (func (export "run") (param i32) (result i32) (local {locals}) {body}))"#
    );
    Sample { wasm: assemble(&text).unwrap(), expected }
}

/// A module whose fields cost the time, and not its code.
fn fields(others: &str) -> Sample {
    sample(others, 0, "local.get 0", ARGUMENT)
}

fn step_text(k: i32) -> String {
    format!("local.get 0 i32.const 33 i32.mul i32.const {k} i32.add local.set 0 ")
}

fn step(x: i32, k: i32) -> i32 {
    x.wrapping_mul(33).wrapping_add(k)
}

/// A debug build: each value has a local of its own, and only one is live at a time. The constants
/// repeat, as wider ones would give the longer function more code for each operator.
pub fn temporaries(count: i32) -> Sample {
    let one = |k| {
        format!(
            "local.get {k} i32.const 5 i32.rotl i32.const {} i32.add local.set {} ",
            k % 2000,
            k + 1
        )
    };
    let expected = (0..count).fold(ARGUMENT, |x, k| x.rotate_left(5).wrapping_add(k % 2000));
    sample("", count, &format!("{} local.get {count}", repeated(count, one)), expected)
}

/// The same, but each is set in a loop and read after it.
pub fn temporaries_after_loops(count: i32) -> Sample {
    let one = |k| {
        format!(
            "loop local.get {k} i32.const 33 i32.mul local.set {} {} end ",
            k + 1,
            step_text(k).repeat(k as usize % 7)
        )
    };
    let expected = (0..count).fold(ARGUMENT, |x, _| x.wrapping_mul(33));
    sample("", count, &format!("{} local.get {count}", repeated(count, one)), expected)
}

/// Every second local is written before the first is read. The others are still zero then.
pub fn live_locals(count: i32) -> Sample {
    let write = |k| format!("local.get 0 i32.const {k} i32.mul local.set {} ", 2 * k + 1);
    let read = |k| format!("i32.const 3 i32.rotl local.get {} i32.xor ", k + 1);
    let value = |k: i32| if k % 2 == 0 && k / 2 < count / 2 { ARGUMENT * (k / 2) } else { 0 };
    let body = repeated(count / 2, write) + "i32.const 0 " + &repeated(count, read);
    sample("", count, &body, (0..count).fold(0, |sum: i32, k| sum.rotate_left(3) ^ value(k)))
}

/// Operands that stay on the stack across conditionals.
pub fn live_operands(count: i32) -> Sample {
    let push =
        |k| format!("local.get 0 local.get 0 i32.const 4 i32.and if {} end ", step_text(8 * k));
    let mut x = ARGUMENT;
    let operands = (0..count).map(|k| {
        let next = if x & 4 != 0 { step(x, 8 * k) } else { x };
        std::mem::replace(&mut x, next)
    });
    let expected =
        operands.collect::<Vec<_>>().into_iter().rfold(0, |top, below| below.wrapping_sub(top));
    sample("", 0, &(repeated(count, push) + &"i32.sub ".repeat(count as usize - 1)), expected)
}

/// One nested block for each case. The last but one is taken.
pub fn switch(count: i32) -> Sample {
    let case = |k| format!("end {} br {} ", step_text(k), count - k - 1);
    let body = format!(
        "{} local.get 0 i32.const {} i32.add br_table {} {} end local.get 0",
        "block ".repeat(count as usize + 1),
        count - 2 - ARGUMENT,
        repeated(count + 1, |k| format!("{k} ")),
        repeated(count, case),
    );
    sample("", 0, &body, step(ARGUMENT, count - 2))
}

/// The same, but the table carries a value to blocks that each lie on one more operand.
pub fn switch_with_value(count: i32) -> Sample {
    let body = format!(
        "{} i32.const 7 local.get 0 br_table {} {}",
        repeated(count, |k| format!("i32.const {k} block (result i32) ")),
        repeated(count, |k| format!("{k} ")),
        "end i32.add ".repeat(count as usize),
    );
    sample("", 0, &body, 7 + (0..count - ARGUMENT).sum::<i32>())
}

pub fn else_chain(count: i32) -> Sample {
    let arm = |k| {
        format!("local.get 0 i32.const {} i32.eq if (result i32) i32.const {k} else ", count - k)
    };
    let body = repeated(count, arm) + "i32.const -1 " + &"end ".repeat(count as usize);
    sample("", 0, &body, count - ARGUMENT)
}

/// Each conditional is in the first arm of the last.
pub fn nested_conditionals(count: i32) -> Sample {
    let open = |k| format!("local.get 0 if {}", step_text(2 * k));
    let body =
        repeated(count, open) + &"else unreachable end ".repeat(count as usize) + "local.get 0";
    sample("", 0, &body, (0..count).fold(ARGUMENT, |x, k| step(x, 2 * k)))
}

pub fn nested_loops(count: i32) -> Sample {
    let open = |k| format!("loop {}", step_text(2 * k));
    let close = "local.get 0 i32.eqz br_if 0 end ".repeat(count as usize);
    let expected = (0..count).fold(ARGUMENT, |x, k| step(x, 2 * k));
    sample("", 0, &(repeated(count, open) + &close + "local.get 0"), expected)
}

/// A bounds check for each operator. The words at 0, 4 and 8 point at each other in a ring.
pub fn load_chain(count: i32) -> Sample {
    let ring = r#"(data (i32.const 0) "\04\00\00\00\08\00\00\00")"#;
    let start = format!("local.get 0 i32.const {ARGUMENT} i32.sub ");
    sample(ring, 0, &(start + &"i32.load ".repeat(count as usize)), count % 3 * 4)
}

pub fn arguments(count: i32) -> Sample {
    let fold = repeated(count, |k| format!("i32.const 33 i32.mul local.get {k} i32.add "));
    // The last parameter is also assigned to.
    let fold = format!("{fold} local.set {last} local.get {last}", last = count - 1);
    let callee = format!(
        "(func $f (param{}) (result i32) i32.const 0 {fold})",
        " i32".repeat(count as usize)
    );
    let body = repeated(count, |k| format!("i32.const {} ", k * k)) + "call $f";
    sample(&callee, 0, &body, (0..count).fold(0, |x, k| step(x, k * k)))
}

pub fn results(count: i32) -> Sample {
    let values = repeated(count, |k| format!("i32.const {} ", k * k));
    let callee = format!("(func $f (result{}) {values})", " i32".repeat(count as usize));
    let body = "call $f ".to_owned() + &"i32.sub ".repeat(count as usize - 1);
    sample(&callee, 0, &body, (0..count).rfold(0, |top, k| k * k - top))
}

/// The same with one constant, so that a region is little but accesses to the frame.
pub fn like_results(count: i32) -> Sample {
    let count = count as usize;
    let callee =
        format!("(func $f (result{}) {})", " i32".repeat(count), "i32.const 1 ".repeat(count));
    sample(&callee, 0, &("call $f ".to_owned() + &"i32.add ".repeat(count - 1)), count as i32)
}

/// Many locals that live through many blocks of each region.
pub fn long_lives(count: i32) -> Sample {
    const LOCALS: i32 = 200;
    let writes = repeated(LOCALS, |k| format!("i32.const {k} local.set {} ", k + 1));
    let reads = repeated(LOCALS, |k| format!("local.get {} i32.add ", k + 1));
    let round =
        "block local.get 0 br_if 0 end ".repeat(60) + "local.get 0 " + &reads + "local.set 0 ";
    let body = writes + &round.repeat(count as usize) + "local.get 0";
    sample("", LOCALS, &body, ARGUMENT + count * (0..LOCALS).sum::<i32>())
}

/// Many values that live through nested loops, which is the allocator's worst.
pub fn crowded_loops(count: i32) -> Sample {
    const LOCALS: i32 = 160;
    const LOOPS: usize = 30;
    let writes =
        repeated(LOCALS, |k| format!("local.get 0 i32.const {k} i32.mul local.set {} ", k + 1));
    let reads =
        repeated(LOCALS, |k| format!("local.get {} local.get 0 i32.add local.set 0 ", k + 1));
    let ends = "local.get 0 i32.eqz br_if 0 end ".repeat(LOOPS);
    let round = writes + &"loop ".repeat(LOOPS) + &reads + &ends;
    let expected = (0..count).fold(ARGUMENT, |x, _| x.wrapping_mul(1 + (0..LOCALS).sum::<i32>()));
    sample("", LOCALS, &(round.repeat(count as usize) + "local.get 0"), expected)
}

/// Operators that emit nothing, reachable and then not.
pub fn no_operations(count: i32) -> Sample {
    let (live, dead) = ("nop local.get 0 local.set 0 ", "i32.const 1 drop ");
    let body = live.repeat(count as usize) + "local.get 0 return " + &dead.repeat(count as usize);
    sample("", 0, &body, ARGUMENT)
}

pub fn dead_calls(count: i32) -> Sample {
    let words = " i32".repeat(1000);
    let callee = format!("(func $f (param{words}) (result{words}) unreachable)");
    let body = format!("local.get 0 return {} unreachable", "call $f ".repeat(count as usize));
    sample(&callee, 0, &body, ARGUMENT)
}

pub fn types(count: i32) -> Sample {
    let word = |k: i32, place: i32| [" i32", " i64", " f32", " f64"][k as usize >> (2 * place) & 3];
    fields(&repeated(count, |k| {
        format!("(type (func (param{})))", repeated(7, |place| word(k, place).into()))
    }))
}

/// Their names descend.
pub fn exports(count: i32) -> Sample {
    fields(&repeated(count - 1, |k| format!(r#"(export "f{:05}" (func 0))"#, count - k)))
}

pub fn segments(count: i32) -> Sample {
    let one = |k| format!(r#"(global i32 (i32.const {k})) (data (i32.const {}) "x")"#, k % 60_000);
    let table =
        format!("(table {count} funcref) (elem (i32.const 0) func{})", " 0".repeat(count as usize));
    fields(&(repeated(count, one) + &table))
}

/// A loop over a switch of 256 short cases, for a thousand rounds for each unit of the argument.
pub fn interpreter() -> Sample {
    const CASES: i32 = 256;
    let (rounds, accumulator, other) = ("0", "1", "2");
    let case = |k: i32| {
        let (to, from) = if k % 3 == 0 { (other, accumulator) } else { (accumulator, other) };
        format!(
            "end local.get {to} i32.const {} i32.rotl local.get {from} i32.add i32.const {k} i32.xor \
             local.set {to} br {} ",
            k % 31 + 1,
            CASES - 1 - k
        )
    };
    let body = format!(
        "(local.set {rounds} (i32.mul (local.get {rounds}) (i32.const 1000))) loop {} \
         (i32.load8_u (i32.and (local.get {rounds}) (i32.const 255))) br_table {} {} end \
         (br_if 0 (local.tee {rounds} (i32.sub (local.get {rounds}) (i32.const 1)))) end \
         (i32.xor (local.get {accumulator}) (local.get {other}))",
        "block ".repeat(CASES as usize + 1),
        repeated(CASES + 1, |k| format!("{k} ")),
        repeated(CASES, case),
    );
    let opcode = |address: i32| address * 77 % CASES;
    let program =
        format!(r#"(data (i32.const 0) "{}")"#, repeated(256, |k| format!("\\{:02x}", opcode(k))));
    let mut state = [0_i32; 2];
    for k in (1..=ARGUMENT * 1000).rev().map(|round| opcode(round % 256)) {
        let to = usize::from(k % 3 == 0);
        state[to] = state[to].rotate_left(k as u32 % 31 + 1).wrapping_add(state[1 - to]) ^ k;
    }
    sample(&program, 2, &body, state[0] ^ state[1])
}
