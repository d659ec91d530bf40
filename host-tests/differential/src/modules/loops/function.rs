//! One function: its loops' counters, and the streams of addresses that follow them.

use thimble_protocol::generator::random::Random;

use super::super::vectors;
use super::words::{binary, constant, get, set, with};
use super::{Line, Memory, Role, statements};

/// A place that a loop's statements may access.
pub struct Stream {
    pub address: String,
    pub offset: u32,
    pub bytes: u32,
}

struct Counter {
    local: String,
    start: String,
    step: i32,
    /// One less than the rounds, if nothing makes the counter miss its bound.
    last_round: String,
    bound: String,
    relation: &'static str,
}

/// How far a stream goes in each round of one loop.
struct Stride {
    /// Times the counter.
    scale: String,
    per_round: String,
    falls: bool,
}

struct Writer<'a> {
    memory: Memory,
    random: &'a mut Random,
    lines: Vec<Line>,
    locals: Vec<String>,
    /// The counts and addresses are constants, which the compiler can judge by itself.
    is_constant: bool,
    /// The lowest address of the stream before, for the next to overlap.
    neighbour: Option<String>,
}

pub fn write(index: u32, memory: Memory, random: &mut Random, lines: &mut Vec<Line>) {
    let is_constant = random.percent(12);
    let mut writer =
        Writer { memory, random, lines: vec![], locals: vec![], is_constant, neighbour: None };
    for _ in 0..writer.random.pick(&[1, 1, 1, 2, 3]) {
        writer.nest();
    }
    for local in writer.locals.clone() {
        if writer.random.percent(20) {
            writer.plain(set("$a", &binary("add", &with("rotl", &get("$a"), 7), &get(&local))));
        }
    }
    let mut locals: String = writer.locals.iter().map(|it| format!(" (local {it} i32)")).collect();
    if memory.has_vectors {
        locals = format!("{locals} {}", vectors::LOCALS);
        writer.plain(vectors::OBSERVATION.into());
    }
    let fixed = |text| Line { text, role: Role::Fixed };
    lines.push(fixed(format!(
        "  (func (;{index};) $loops{index} (param $seed i32) (param $a i32) (param $wide i64) \
         (result i32 i32 i64 i32)\n    (local $b i32) (local $carry i64) (local $float f32){locals}"
    )));
    lines.append(&mut writer.lines);
    lines.push(fixed(
        "    local.get $a local.get $b (i64.xor (local.get $wide) (local.get $carry))\n    \
         (i32.trunc_sat_f32_s (local.get $float)))"
            .into(),
    ));
}

impl Writer<'_> {
    fn push(&mut self, role: Role, text: String) {
        self.lines.push(Line { text: format!("    {text}"), role });
    }

    fn plain(&mut self, text: String) {
        self.push(Role::Plain, text);
    }

    /// A new local with this value.
    fn local(&mut self, value: &str) -> String {
        let name = format!("$v{}", self.locals.len());
        self.locals.push(name.clone());
        self.plain(set(&name, value));
        name
    }

    fn held(&mut self, value: &str) -> String {
        get(&self.local(value))
    }

    /// A number below 2 to the `bits`, which as a rule depends on the argument.
    fn chance(&mut self, bits: u32) -> String {
        if self.is_constant {
            return constant(self.random.below(1 << bits));
        }
        let salted = with("xor", &get("$seed"), self.random.word() as i32);
        with("shr_u", &with("mul", &salted, self.random.word() as i32 | 1), 32 - bits)
    }

    /// `rare` once in 2 to the `bits` times.
    fn rarely(&mut self, bits: u32, rare: &str, usual: &str) -> String {
        format!("(select {usual} {rare} {})", self.chance(bits))
    }

    fn counter(&mut self, bits: u32) -> Counter {
        let step = self.random.pick(&[1, 1, 1, 1, 1, 2, 4, 4, 8, 3, 12, -1, -1, -2, -4]);
        let last_round = match self.random.percent(25) {
            true => constant(self.random.below(1 << bits)),
            false => self.chance(bits),
        };
        let last_round = self.held(&last_round);
        let start = match self.random.below(8) {
            0..3 if step > 0 => constant(0),
            0..3 => binary("mul", &with("add", &last_round, 1), &constant(-step)),
            3 | 4 => with("add", &self.chance(8), 400),
            // The counter may wrap on its way.
            _ => {
                let edge = self.random.pick(&[0, i32::MIN]).wrapping_sub(step * (3 << bits) / 2);
                with("add", &with("mul", &self.chance(bits + 1), step), edge)
            }
        };
        let start = self.held(&start);
        let orders = if step > 0 {
            ["lt_s", "lt_u", "le_s", "le_u"]
        } else {
            ["gt_s", "gt_u", "ge_s", "ge_u"]
        };
        let relation = if self.random.percent(45) { "ne" } else { self.random.pick(&orders) };
        let rounds = with("add", &last_round, !relation.contains("e_"));
        let mut bound = binary("add", &start, &with("mul", &rounds, step));
        if self.random.percent(35) {
            // The counter misses its bound, or needs so many rounds that a span wraps.
            let far = self.random.pick(&[1, -1, 1, -1, -64, 1 << 28, 1 << 29, 1 << 30, i32::MIN]);
            bound = binary("add", &bound, &self.rarely(3, &constant(far), &constant(0)));
        }
        let bound = self.held(&bound);
        Counter { local: self.local(&start), start, step, last_round, bound, relation }
    }

    fn stride(&mut self, counter: &Counter, bytes: u32, is_innermost: bool) -> Stride {
        let usual = (bytes / counter.step.unsigned_abs()).max(1) as i32;
        let factor = match is_innermost {
            true => self.random.pick(&[usual, usual, usual, usual, 2 * usual, -usual, 1, 3]),
            false => self.random.pick(&[0, usual, 8, 16, -8, 10]),
        };
        let mut scale = constant(factor);
        if self.random.percent(12) {
            let odd = self.random.pick(&[1, factor + 1, -factor, factor + (1 << 30), 1 << 28]);
            let chosen = self.rarely(3, &constant(odd), &scale);
            scale = self.held(&chosen);
        }
        let per_round = with("mul", &scale, counter.step);
        Stride { scale, per_round, falls: factor * counter.step < 0 }
    }

    /// Where a range of this length starts: mostly inside, or else about an edge or its neighbour.
    fn lowest(&mut self, length: &str, offset: u32, bytes: u32) -> String {
        let Memory { page_bytes, least_bytes, .. } = self.memory;
        let size = match self.is_constant {
            true => constant(least_bytes),
            false => with("mul", "(memory.size)", page_bytes),
        };
        let unit = self.random.pick(&[1, bytes, bytes]);
        let [past, before, beside] = [(2, 2), (2, 1), (3, 4)]
            .map(|(bits, less)| with("mul", &with("sub", &self.chance(bits), less), unit));
        let mut lowest = with("add", &with("shl", &self.chance(6), 3), 64);
        if let Some(neighbour) = self.neighbour.clone().filter(|_| self.random.percent(60)) {
            lowest = self.rarely(1, &binary("add", &neighbour, &beside), &lowest);
        }
        let misfit = constant(self.random.pick(&[1, 2, 4]));
        lowest = binary("add", &lowest, &self.rarely(4, &misfit, &constant(0)));
        lowest = self.rarely(3, &binary("add", &binary("sub", &size, length), &past), &lowest);
        lowest = self.rarely(4, &with("add", &before, offset), &lowest);
        let lowest = self.held(&lowest);
        self.neighbour = Some(lowest.clone());
        lowest
    }

    /// Also gives what steps its pointer, if it has one of its own.
    fn stream(&mut self, counters: &[Counter]) -> (Stream, Option<String>) {
        let sizes: &[u32] =
            if self.memory.has_vectors { &[4, 8, 16, 16, 16] } else { &[1, 2, 2, 4, 4, 4, 8] };
        let (bytes, offset) = (self.random.pick(sizes), self.random.pick(&[0, 0, 0, 8, 24, 2]));
        let strides: Vec<_> = (1..)
            .zip(counters)
            .map(|(depth, counter)| self.stride(counter, bytes, depth == counters.len()))
            .collect();
        let (mut length, mut first) = (constant(bytes), constant(-i64::from(offset)));
        for (counter, stride) in counters.iter().zip(&strides) {
            let span = binary("mul", &stride.per_round, &counter.last_round);
            length = binary(if stride.falls { "sub" } else { "add" }, &length, &span);
            if stride.falls {
                first = binary("sub", &first, &span);
            }
        }
        let is_table = self.random.percent(10);
        length = with("add", &length, if is_table { 7 * bytes } else { 0 });
        first = binary("add", &self.lowest(&length, offset, bytes), &first);

        let (mut address, stepping);
        if let [Stride { per_round, .. }] = &strides[..]
            && self.random.percent(45)
        {
            let pointer = self.local(&first);
            address = get(&pointer);
            stepping = Some(set(&pointer, &binary("add", &address, per_round)));
        } else {
            let pairs = || counters.iter().zip(&strides);
            let base = pairs().fold(first, |base, (counter, stride)| {
                binary("sub", &base, &binary("mul", &counter.start, &stride.scale))
            });
            address = pairs().fold(self.held(&base), |sum, (counter, stride)| {
                binary("add", &sum, &binary("mul", &get(&counter.local), &stride.scale))
            });
            stepping = None;
        }
        if is_table {
            address = binary("add", &address, &with("mul", &with("and", &get("$a"), 7), bytes));
        }
        (Stream { address, offset, bytes }, stepping)
    }

    fn nest(&mut self) {
        let bits: &[u32] =
            self.random.pick(&[&[5][..], &[4], &[4], &[2], &[2, 4], &[2, 3], &[1, 2, 3]]);
        let counters: Vec<_> = bits.iter().map(|&bits| self.counter(bits)).collect();
        let (streams, steppings): (Vec<_>, Vec<_>) =
            (0..1 + self.random.below(3)).map(|_| self.stream(&counters)).unzip();
        let steppings: Vec<_> = steppings.into_iter().flatten().collect();
        self.push(Role::Opening, "block $out".into());
        self.level(&counters, &streams, &steppings);
        self.push(Role::End, "end".into());
    }

    /// The loop of the first counter, and those inside it.
    fn level(&mut self, counters: &[Counter], streams: &[Stream], steppings: &[String]) {
        let Some((counter, inner)) = counters.split_first() else { return };
        let Counter { local, start, step, bound, relation, .. } = counter;
        let goes_on = binary(relation, &get(local), bound);
        let tests_first = self.random.percent(25);
        self.plain(set(local, start));
        self.push(Role::Opening, "block $done loop $again".into());
        if tests_first {
            self.plain(format!("(br_if $done (i32.eqz {goes_on}))"));
        }
        let round = self.random.below(12) as i32;
        let is_that_round = binary("eq", &get(local), &with("add", start, round * step));
        let (count, is_plain) = match inner.is_empty() {
            true => (streams.len() + self.random.index(4), self.random.percent(50)),
            false => (self.random.index(2), true),
        };
        for stream in streams.iter().cycle().take(count) {
            let is_special = !is_plain && self.random.percent(35);
            let statement = match is_special {
                _ if self.memory.has_vectors && (stream.bytes == 16 || self.random.percent(70)) => {
                    let Stream { ref address, offset, bytes } = *stream;
                    vectors::Surroundings { word: "$b", address, offset, bytes }
                        .statement(self.random)
                }
                true => statements::special(self.random, stream, &is_that_round),
                false => statements::plain(self.random, stream, &get(local)),
            };
            self.plain(statement);
        }
        self.level(inner, streams, steppings);
        if inner.is_empty() {
            steppings.iter().for_each(|stepping| self.plain(stepping.clone()));
        }
        self.plain(set(local, &with("add", &get(local), *step)));
        self.plain(if tests_first {
            "br $again".into()
        } else {
            format!("(br_if $again {goes_on})")
        });
        self.push(Role::End, "end end".into());
    }
}
