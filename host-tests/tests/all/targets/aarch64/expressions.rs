//! Random expressions in the shapes that patterns fold, with the values that they must have.

use std::fmt::Write;

use thimble_protocol::generator::random::Random;

const PARAMETERS: usize = 3;
const MEMORY_BYTES: usize = 2 << 16;
const EDGES: [u64; 12] =
    [0, 1, 31, 0x80, 0xfff, 0x1001, 0xffff, 0x1_0000, 0xff_f000, 1 << 31, 0xffff_ffff, 1 << 63];
const ARITHMETIC: [&str; 8] = ["add", "add", "sub", "mul", "and", "and", "or", "xor"];
const SHIFTS: [&str; 7] = ["shl", "shl", "shr_u", "shr_u", "shr_s", "rotl", "rotr"];
const RELATIONS: [&str; 10] =
    ["eq", "ne", "lt_s", "lt_u", "gt_s", "gt_u", "le_s", "le_u", "ge_s", "ge_u"];
/// How many sets of arguments each function is called with.
const CALLS: usize = 6;

/// An expression's text, and its value for each set of arguments, zero-extended.
#[derive(Clone)]
struct Expression {
    text: String,
    width: u32,
    values: [u64; CALLS],
}

fn signed(value: u64, width: u32) -> i64 {
    (value << (64 - width)) as i64 >> (64 - width)
}

fn expression(width: u32, text: String, value: impl Fn(usize) -> u64) -> Expression {
    Expression { text, width, values: std::array::from_fn(|call| value(call) & !0 >> (64 - width)) }
}

fn constant(width: u32, value: u64) -> Expression {
    expression(width, format!("(i{width}.const {})", signed(value, width)), |_| value)
}

fn binary(name: &str, left: Expression, right: Expression) -> Expression {
    let width = left.width;
    let result_width = if RELATIONS.contains(&name) { 32 } else { width };
    expression(result_width, format!("(i{width}.{name} {} {})", left.text, right.text), |call| {
        let (a, b) = (left.values[call], right.values[call]);
        let count = b as u32 % width;
        let order =
            if name.ends_with('s') { signed(a, width).cmp(&signed(b, width)) } else { a.cmp(&b) };
        match name {
            "add" => a.wrapping_add(b),
            "sub" => a.wrapping_sub(b),
            "mul" => a.wrapping_mul(b),
            "div_u" => a / b,
            "and" => a & b,
            "or" => a | b,
            "xor" => a ^ b,
            "shl" => a << count,
            "shr_u" => a >> count,
            "shr_s" => (signed(a, width) >> count) as u64,
            "rotl" => a << count | a >> ((width - count) % width),
            "rotr" => a >> count | a << ((width - count) % width),
            "eq" => order.is_eq().into(),
            "ne" => order.is_ne().into(),
            "lt_s" | "lt_u" => order.is_lt().into(),
            "gt_s" | "gt_u" => order.is_gt().into(),
            "le_s" | "le_u" => order.is_le().into(),
            _ => order.is_ge().into(),
        }
    })
}

/// What the start function leaves at an address.
fn byte_at(address: u64) -> u64 {
    (address * 157 + (address >> 8)) & 0xff
}

struct Generator {
    random: Random,
    /// The parameters and locals of the function so far.
    variables: Vec<Expression>,
}

impl Generator {
    fn run_of_ones(&mut self, width: u32) -> u64 {
        let start = self.random.below(width) * self.random.below(2);
        !0 >> (63 - self.random.below(width)) << start
    }

    fn number(&mut self, width: u32) -> u64 {
        let number = match self.random.below(6) {
            0 => self.random.word(),
            1 => self.run_of_ones(width),
            2 => (1 << self.random.below(width)) + u64::from(self.random.below(2)),
            3 => self.random.pick(&[0, 1, 0xff]),
            _ => self.random.pick(&EDGES).wrapping_sub(self.random.below(2).into()),
        };
        if self.random.below(4) == 0 { !number } else { number }
    }

    fn operand(&mut self, width: u32, depth: u32) -> Expression {
        if self.random.below(2) == 0 {
            constant(width, self.number(width))
        } else {
            self.value(width, depth)
        }
    }

    fn shifted(&mut self, width: u32, depth: u32) -> Expression {
        let limit = self.random.pick(&[5, width + 2]);
        let count = constant(width, self.random.below(limit).into());
        binary(self.random.pick(&SHIFTS), self.value(width, depth), count)
    }

    fn condition(&mut self, depth: u32) -> Expression {
        let width = self.random.pick(&[32, 64]);
        match self.random.below(6) {
            0 if depth > 0 => binary(
                self.random.pick(&["and", "or"]),
                self.condition(depth - 1),
                self.condition(depth - 1),
            ),
            1 if depth > 0 => binary("eq", self.condition(depth - 1), constant(32, 0)),
            2 => {
                let bit = constant(width, 1 << self.random.below(width));
                binary("ne", binary("and", self.value(width, depth), bit), constant(width, 0))
            }
            _ => binary(
                self.random.pick(&RELATIONS),
                self.value(width, depth),
                self.operand(width, depth),
            ),
        }
    }

    fn load(&mut self, width: u32, depth: u32) -> Expression {
        let mask = constant(32, self.random.pick(&[0xff, 0x3fc, 0x7fff]));
        let index = binary("and", self.value(32, depth), mask);
        let index = binary("shl", index, constant(32, self.random.below(2).into()));
        let index = match self.random.below(3) {
            0 => {
                let count = constant(32, self.random.below(32).into());
                let mask = constant(32, self.random.pick(&[0x1fe, 0x3fc, 0x7f8, 0x6f8]));
                binary("and", binary("shr_u", self.value(32, depth), count), mask)
            }
            // The shift drops some top bits, which scaling in 64 bits would not.
            1 => {
                let (count, mask) =
                    self.random.pick(&[(1, 0x8000_00ff), (2, 0xff), (2, 0x4000_00ff), (3, 0xff)]);
                let small = binary("shr_u", self.value(32, depth), constant(32, 24));
                let index =
                    binary("xor", binary("and", self.value(32, depth), constant(32, mask)), small);
                binary("shl", index, constant(32, count))
            }
            _ => index,
        };
        let offset = self.random.pick(&[0, 0, 1, 8, 255, 257, 4096, 4097, 32768, 0xff00]);
        let (bits, sign) = (self.random.pick(&[8, 16, 32, width]), self.random.pick(&["s", "u"]));
        let suffix = if bits == width { String::new() } else { format!("{bits}_{sign}") };
        expression(
            width,
            format!("(i{width}.load{suffix} offset={offset} {})", index.text),
            |call| {
                let address = index.values[call] + offset;
                let bytes = (0..u64::from(bits / 8)).map(|at| byte_at(address + at) << (8 * at));
                if sign == "s" { signed(bytes.sum(), bits) as u64 } else { bytes.sum() }
            },
        )
    }

    fn conversion(&mut self, width: u32, depth: u32) -> Expression {
        let (name, from, bits) = self.random.pick(match width {
            32 => &[("wrap_i64", 64, 64), ("extend8_s", 32, 8), ("extend16_s", 32, 16)][..],
            _ => &[("extend_i32_u", 32, 64), ("extend_i32_s", 32, 32), ("extend32_s", 64, 32)],
        });
        let inner = self.value(from, depth);
        let text = format!("(i{width}.{name} {})", inner.text);
        expression(width, text, |call| signed(inner.values[call], bits) as u64)
    }

    /// A variable's bytes in reverse, or nearly: half the time one is out of place.
    fn swap(&mut self, width: u32) -> Expression {
        let (source, flawed) = (self.value(width, 0), self.random.below(2 * width / 8) * 8);
        let byte = |to: u32| {
            let turn = (2 * width - 8 - 2 * to
                + if to == flawed { self.random.pick(&[8, 16, 1, width - 1]) } else { 0 })
                % width;
            let moved = binary("rotr", source.clone(), constant(width, turn.into()));
            binary("and", moved, constant(width, 0xff << to))
        };
        (0..width).step_by(8).map(byte).reduce(|all, next| binary("or", all, next)).unwrap()
    }

    fn choice(&mut self, width: u32, depth: u32) -> Expression {
        let (test, yes, no) =
            (self.condition(depth), self.operand(width, depth), self.operand(width, depth));
        let (c, a, b) = (&test.text, &yes.text, &no.text);
        let text = match self.random.below(2) {
            0 => format!("(select {a} {b} {c})"),
            _ => format!("(if (result i{width}) {c} (then {a}) (else {b}))"),
        };
        expression(width, text, |call| if test.values[call] != 0 { &yes } else { &no }.values[call])
    }

    fn value(&mut self, width: u32, depth: u32) -> Expression {
        let Some(depth) = depth.checked_sub(1 + self.random.below(5) / 4) else {
            let variables = self.variables.iter().filter(|variable| variable.width == width);
            return self.random.pick(&variables.cloned().collect::<Vec<_>>());
        };
        match self.random.below(18) {
            0..=2 => self.shifted(width, depth),
            3 | 4 => self.conversion(width, depth),
            5 | 6 => self.choice(width, depth),
            7 => self.load(width, depth),
            8 if width == 32 => self.condition(depth),
            9 => {
                let room = self.run_of_ones(width);
                let kept = binary("and", self.value(width, depth), constant(width, !room));
                let start = constant(width, room.trailing_zeros().into());
                let field =
                    binary(self.random.pick(&["shl", "shr_u"]), self.value(width, depth), start);
                binary("or", kept, binary("and", field, constant(width, room)))
            }
            10 => {
                let count = u64::from(self.random.below(width));
                let high = binary("shl", self.value(width, depth), constant(width, count));
                let rest = constant(width, u64::from(width) - count);
                binary("or", high, binary("shr_u", self.value(width, depth), rest))
            }
            12 => self.swap(width),
            13 if width == 64 => {
                let mut half = || match self.random.below(4) {
                    0 => binary("and", self.value(64, depth), constant(64, 0xffff_ffff)),
                    1 => self.conversion(64, depth),
                    _ => binary(
                        self.random.pick(&["shr_u", "shr_s"]),
                        self.value(64, depth),
                        constant(64, self.random.pick(&[31, 32, 40])),
                    ),
                };
                binary("mul", half(), half())
            }
            11 if self.random.below(2) == 0 => {
                binary("div_u", self.value(width, depth), constant(width, self.number(width) | 1))
            }
            11 => binary("sub", constant(width, 0), self.value(width, depth)),
            _ => binary(
                self.random.pick(&ARITHMETIC),
                self.value(width, depth),
                self.operand(width, depth),
            ),
        }
    }

    /// A function, and the assertions on it. Its locals give some values more than one reader.
    fn function(&mut self, name: usize) -> (String, String) {
        self.variables.clear();
        for (index, width) in [32, 64].repeat(PARAMETERS).into_iter().enumerate() {
            let values: [u64; CALLS] = std::array::from_fn(|_| self.number(width));
            self.variables
                .push(expression(width, format!("(local.get {index})"), |call| values[call]));
        }
        let parameters = self.variables.clone();
        let mut body = String::new();
        for width in [32, 64] {
            let (shared, index) = (self.value(width, 1), self.variables.len());
            write!(body, "(local.set {index} {}) ", shared.text).unwrap();
            self.variables.push(Expression { text: format!("(local.get {index})"), ..shared });
        }
        let width = self.random.pick(&[32, 64]);
        let result = self.value(width, 4);
        let assertion = |call: usize| {
            let spell = |value: &Expression| constant(value.width, value.values[call]).text;
            let arguments: String = parameters.iter().map(spell).collect();
            format!("(assert_return (invoke \"{name}\" {arguments}) {})\n", spell(&result))
        };
        let header =
            format!("(param {}) (result i{width}) (local i32 i64)", "i32 i64 ".repeat(PARAMETERS));
        let function = format!("(func (export \"{name}\") {header} {body}{})\n", result.text);
        (function, (0..CALLS).map(assertion).collect())
    }
}

/// A script with this many functions, and its number of assertions.
pub fn script(seed: u64, functions: usize) -> (String, usize) {
    let mut generator = Generator { random: Random::new(seed), variables: Vec::new() };
    let (functions_text, assertions): (String, String) =
        (0..functions).map(|name| generator.function(name)).unzip();
    let fill = format!(
        "(func $fill (local $at i32) (loop
            (i32.store8 (local.get $at) (i32.add
                (i32.mul (local.get $at) (i32.const 157))
                (i32.shr_u (local.get $at) (i32.const 8))))
            (local.tee $at (i32.add (local.get $at) (i32.const 1)))
            (br_if 0 (i32.ne (i32.const {MEMORY_BYTES})))))"
    );
    let module = format!("(module (memory 2) (start $fill) {fill}\n{functions_text})\n");
    (module + &assertions, functions * CALLS)
}
