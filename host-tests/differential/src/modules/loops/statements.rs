//! What a loop does in each round.

use thimble_protocol::generator::random::Random;

use super::function::Stream;
use super::words::{binary, constant, get, set, with};

/// An `i32`.
fn load(random: &mut Random, stream: &Stream) -> String {
    let Stream { address, offset, bytes } = stream;
    let sign = random.pick(&["s", "u"]);
    match bytes {
        8 => format!(
            "(i32.wrap_i64 (i64.shr_u {} (i64.const {})))",
            wide_load(random, stream),
            random.pick(&[0, 32, 13])
        ),
        4 => format!("(i32.load offset={offset} {address})"),
        _ => format!("(i32.load{}_{sign} offset={offset} {address})", 8 * bytes),
    }
}

fn wide_load(random: &mut Random, Stream { address, offset, bytes }: &Stream) -> String {
    let sign = random.pick(&["s", "u", "u"]);
    match bytes {
        8 => format!("(i64.load offset={offset} {address})"),
        _ => format!("(i64.load{}_{sign} offset={offset} {address})", 8 * bytes),
    }
}

fn store(Stream { address, offset, bytes }: &Stream, wide: &str) -> String {
    match bytes {
        8 => format!("(i64.store offset={offset} {address} {wide})"),
        4 => format!("(i32.store offset={offset} {address} (i32.wrap_i64 {wide}))"),
        _ => format!("(i32.store{} offset={offset} {address} (i32.wrap_i64 {wide}))", 8 * bytes),
    }
}

/// One that accesses the stream, and goes on.
pub fn plain(random: &mut Random, stream: &Stream, counter: &str) -> String {
    let (loaded, wide) = (load(random, stream), wide_load(random, stream));
    let (own, other) = random.pick(&[("$a", "$b"), ("$b", "$a")]);
    let operation = random.pick(&["add", "add", "xor", "sub", "mul"]);
    let put = |value: &str| store(stream, &format!("(i64.extend_i32_s {value})"));
    match random.below(14) {
        0 | 1 => set(own, &binary("add", &with("mul", &get(own), 5), &loaded)),
        2 => set(other, &loaded),
        3 | 4 => set(own, &binary("add", &get(own), &binary("mul", &loaded, &get(other)))),
        5 | 6 => put(&binary(operation, &get(own), &loaded)),
        7 => put(&binary(operation, &get(own), counter)),
        8 => put(&with("add", &get(own), 1)),
        9 => format!(
            "(local.set $wide (i64.add (i64.mul {wide} (i64.extend_i32_u {})) (local.get $carry))) {} \
             (local.set $carry (i64.shr_{} (local.get $wide) (i64.const 32)))",
            get(own),
            store(stream, "(local.get $wide)"),
            random.pick(&["u", "u", "s"]),
        ),
        10 => format!(
            "(local.set $wide (i64.add (local.get $wide) (local.tee $carry {wide}))) {}",
            set(own, &binary("add", &get(own), "(i64.lt_u (local.get $wide) (local.get $carry))")),
        ),
        11 => format!(
            "(local.set $float (f32.add (f32.mul (local.get $float) (f32.const 0.75)) \
             (f32.convert_i32_s {loaded})))"
        ),
        12 => format!("(global.set $kept {})", binary(operation, "(global.get $kept)", &loaded)),
        _ => format!("{} {}", put(&get(other)), set(own, &binary("xor", &get(own), &loaded))),
    }
}

/// One that may skip its access, call, leave, trap or grow the memory.
pub fn special(random: &mut Random, stream: &Stream, is_that_round: &str) -> String {
    let Stream { address, .. } = stream;
    let (loaded, access) = (load(random, stream), plain(random, stream, &constant(3)));
    let is_rare = format!("(i32.and {is_that_round} (i32.eqz {}))", with("and", &get("$seed"), 6));
    let length = constant(random.pick(&[0, 1, 2, 3, 4, 7, 8, 12, 16, 21, 24, 32, 33, 64]));
    let nearby = with("add", address, random.pick(&[-40, -8, -3, 1, 4, 8, 48]));
    match random.below(12) {
        0 => format!("(if {} (then {access}))", with("and", &get("$a"), 1)),
        1 => format!(
            "(if (i32.eqz {is_that_round}) (then {access}) (else {}))",
            set("$b", &get("$a"))
        ),
        2 => format!(
            "(br_if {} (i32.eqz {}))",
            random.pick(&["$out", "$done"]),
            with("and", &loaded, 15)
        ),
        3 => format!("{access} (if {is_rare} (then unreachable))"),
        4 => set("$b", &binary("div_u", &loaded, &format!("(i32.eqz {is_rare})"))),
        5 => format!("(if {is_that_round} (then (drop (memory.grow (i32.const 1))))) {access}"),
        6 => format!("(if {is_that_round} (then (call $grow {}))) {access}", get("$a")),
        7 => set("$a", &format!("(call $peek {address} {})", get("$a"))),
        8 => format!("{access} (call $poke {nearby} {}) {}", get("$b"), set("$b", &loaded)),
        9 => format!("(memory.copy {address} {nearby} {length}) {access}"),
        10 => format!(
            "(memory.fill {address} {} {length}) {access}",
            random.pick(&[get("$a"), constant(0), constant(0x1a5)])
        ),
        _ => format!(
            "(call $product {address} (local.get $wide) (local.get $carry) \
             (local.tee $wide (i64.mul (i64.add (local.get $wide) (i64.const 1)) (i64.const 0xfedcba9876543211))) \
             (i64.extend_i32_s {loaded})) (local.set $carry (i64.load offset=8 {address}))"
        ),
    }
}
