//! Statements on vectors, for modules of either kind.
//!
//! They work on the locals of [`LOCALS`], and need the module to have [`DECLARATIONS`].

use thimble_protocol::generator::random::Random;
use thimble_protocol::generator::vectors::{shuffle_order, vector_bits};

pub const LOCALS: &str =
    "(local $vector0 v128) (local $vector1 v128) (local $vector2 v128) (local $quiet v128)";
pub const DECLARATIONS: &str = "  (global $vector (mut v128) (v128.const i32x4 1 -2 0x7f80ff00 0x40490fdb))
  (func $exchange (param v128 i32 v128) (result v128 i64 v128)
    (local.get 2) (i64.extend_i32_s (local.get 1)) (i8x16.shl (local.get 0) (local.get 1)))
  (func (export \"vector\") (result i64)
    (i64.sub (i64x2.extract_lane 0 (global.get $vector)) (i64x2.extract_lane 1 (global.get $vector))))";

/// By how many vectors they take, the shapes and names of operators that give one. `*` stands for `s` or
/// `u`, `?` for `low` or `high`, and `<` for the next narrower shape.
const OPERATORS: [(usize, &str, &str); 21] = [
    (1, "v128", "not"),
    (2, "v128", "and andnot or xor"),
    (3, "v128", "bitselect"),
    (1, "i8x16 i16x8 i32x4 i64x2", "abs neg"),
    (2, "i8x16 i16x8 i32x4 i64x2", "add add sub eq ne"),
    (2, "i8x16 i16x8 i32x4", "min_* max_* lt_* le_* gt_* ge_*"),
    (2, "i8x16 i16x8", "add_sat_* sub_sat_* avgr_u"),
    (1, "i16x8 i32x4 i64x2", "extend_?_<_*"),
    (2, "i16x8 i32x4 i64x2", "mul extmul_?_<_*"),
    (1, "i16x8 i32x4", "extadd_pairwise_<_*"),
    (1, "i8x16", "popcnt"),
    (2, "i8x16", "swizzle narrow_i16x8_*"),
    (2, "i16x8", "q15mulr_sat_s narrow_i32x4_*"),
    (2, "i32x4", "dot_i16x8_s"),
    (2, "i64x2", "lt_s le_s gt_s ge_s"),
    (1, "i32x4", "trunc_sat_f32x4_* trunc_sat_f64x2_*_zero"),
    (1, "f32x4 f64x2", "abs neg sqrt ceil floor trunc nearest"),
    (2, "f32x4 f64x2", "add sub mul div min max pmin pmax"),
    (2, "f32x4 f64x2", "eq ne lt le gt ge"),
    (1, "f32x4", "convert_i32x4_* demote_f64x2_zero"),
    (1, "f64x2", "convert_low_i32x4_* promote_low_f32x4"),
];

const INTEGERS: [&str; 4] = ["i8x16", "i16x8", "i32x4", "i64x2"];

/// Folded instructions for what a statement may use.
pub struct Surroundings<'a> {
    /// An `i32` local, which it reads and writes.
    pub word: &'a str,
    pub address: &'a str,
    pub offset: u32,
    /// How many there are at that address: 1, 2, 4, 8 or 16.
    pub bytes: u32,
}

impl Surroundings<'_> {
    pub fn statement(&self, random: &mut Random) -> String {
        let (word, depth) = (self.word, 1 + random.below(2));
        let (vector, local) = (self.vector(random, depth), format!("$vector{}", random.below(3)));
        let (size, lane) = self.lane(random, 8);
        let shape = INTEGERS[size];
        match random.below(12) {
            0 | 1 if self.bytes == 16 => {
                format!("(v128.store {} {vector})", self.place(random, 16, ""))
            }
            2 => {
                let (size, lane) = self.lane(random, self.bytes);
                format!(
                    "(v128.store{}_lane {} {vector})",
                    8 << size,
                    self.place(random, 1 << size, &lane)
                )
            }
            3 => {
                let number = match random.below(6) {
                    0 => format!("(v128.any_true {vector})"),
                    1 => format!("({shape}.all_true {vector})"),
                    2 => format!("({shape}.bitmask {vector})"),
                    _ if size == 3 => {
                        format!("(i32.wrap_i64 (i64x2.extract_lane {lane} {vector}))")
                    }
                    _ if size == 2 => format!("(i32x4.extract_lane {lane} {vector})"),
                    _ => format!(
                        "({shape}.extract_lane_{} {lane} {vector})",
                        random.pick(&["s", "u"])
                    ),
                };
                format!("(local.set {word} (i32.add (local.get {word}) {number}))")
            }
            4 if random.percent(40) => format!(
                "(call $exchange {vector} (local.get {word}) (local.get {local})) local.set {local} drop local.set $vector0"
            ),
            5 => format!("(global.set $vector (i64x2.add (global.get $vector) {vector}))"),
            6 | 7 => format!("(local.set {local} ({shape}.add (local.get {local}) {vector}))"),
            _ => format!("(local.set {local} {vector})"),
        }
    }

    /// The base-2 logarithm of a lane's size, and a lane's number.
    fn lane(&self, random: &mut Random, most_bytes: u32) -> (usize, String) {
        let size = random.below(most_bytes.min(8).ilog2() + 1);
        (size as usize, (random.below(16 >> size) * random.below(2)).to_string())
    }

    fn place(&self, random: &mut Random, bytes: u32, lane: &str) -> String {
        format!(
            "offset={} align={} {lane} {}",
            self.offset,
            1 << random.below(bytes.ilog2() + 1),
            self.address
        )
    }

    fn load(&self, random: &mut Random) -> String {
        let (size, lane) = self.lane(random, self.bytes);
        let (bytes, bits) = (1 << size, 8 << size);
        match random.below(6) {
            0..=2 if self.bytes == 16 => format!("(v128.load {})", self.place(random, 16, "")),
            0 | 3 if self.bytes >= 8 => {
                let (shape, sign) =
                    (random.pick(&["8x8", "16x4", "32x2"]), random.pick(&["s", "u"]));
                format!("(v128.load{shape}_{sign} {})", self.place(random, 8, ""))
            }
            1 | 4 if size >= 2 => {
                format!("(v128.load{bits}_zero {})", self.place(random, bytes, ""))
            }
            2 | 4 => format!(
                "(v128.load{bits}_lane {} (local.get $vector1))",
                self.place(random, bytes, &lane)
            ),
            _ => format!("(v128.load{bits}_splat {})", self.place(random, bytes, "")),
        }
    }

    fn vector(&self, random: &mut Random, depth: u32) -> String {
        let (size, lane) = self.lane(random, 8);
        let (shape, word) = (INTEGERS[size], format!("(local.get {})", self.word));
        let number = if size == 3 { format!("(i64.extend_i32_s {word})") } else { word.clone() };
        let Some(depth) = depth.checked_sub(1) else {
            let bits = vector_bits(random);
            return match random.below(12) {
                0..=3 => self.load(random),
                4 => format!("({shape}.splat {number})"),
                5 => "(global.get $vector)".into(),
                6 | 7 => format!("(v128.const i64x2 {} {})", bits as i64, (bits >> 64) as i64),
                _ => format!("(local.get $vector{})", random.below(3)),
            };
        };
        let [a, b] = [depth, depth].map(|depth| self.vector(random, depth));
        match random.below(16) {
            0 | 1 => format!(
                "(i8x16.shuffle {} {a} {b})",
                shuffle_order(random).map(|it| it.to_string()).join(" ")
            ),
            2 | 3 => {
                let count = if random.percent(30) {
                    word
                } else {
                    format!("(i32.const {})", random.below(40))
                };
                format!("({shape}.{} {a} {count})", random.pick(&["shl", "shr_s", "shr_u"]))
            }
            4 => format!("({shape}.replace_lane {lane} {a} {number})"),
            5 if random.percent(40) => format!("(select {a} {b} (i32.and {word} (i32.const 2)))"),
            5 => format!(
                "(block (result v128) (drop (br_if 0 {a} (i32.and {word} (i32.const 1)))) {b})"
            ),
            _ => operator(random, [a, b, "(local.get $vector2)".into()]),
        }
    }
}

fn operator(random: &mut Random, operands: [String; 3]) -> String {
    let (count, shapes, names) = random.pick(&OPERATORS);
    let [shape, name] =
        [shapes, names].map(|words| random.pick(&words.split(' ').collect::<Vec<_>>()));
    let narrower = INTEGERS.windows(2).find(|pair| pair[1] == shape).map_or("", |pair| pair[0]);
    let name = name
        .replace('*', random.pick(&["s", "u"]))
        .replace('?', random.pick(&["low", "high"]))
        .replace('<', narrower);
    let result = format!("({shape}.{name} {})", operands[..count].join(" "));
    match shape {
        // Any NaN becomes all ones, which is also what a compare that holds has given.
        "f32x4" | "f64x2" => format!(
            "(v128.or (local.tee $quiet {result}) ({shape}.ne (local.get $quiet) (local.get $quiet)))"
        ),
        _ => result,
    }
}

/// Makes the global depend on the locals.
pub const OBSERVATION: &str = "(global.set $vector (v128.xor (i8x16.sub (global.get $vector) (local.get $vector0)) \
    (i16x8.add (local.get $vector1) (i64x2.shl (local.get $vector2) (i32.const 1)))))";
