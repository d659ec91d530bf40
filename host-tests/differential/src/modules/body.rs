//! Rewrites a generated function so that it runs far, ends, and shows what it computed.
//!
//! As `wasm-smith` leaves it, a function traps at its first access or skips most of itself, and
//! computes mostly on constants. So most operands that could trap are brought into range, jumps
//! become conditional, values pass through a pool of locals, and each NaN is made canonical.

use thimble_protocol::generator::random::Random;

use super::exceptions::{self, Clause, TAGS, only_lowered, only_real};
use super::generate::FILLED_BYTES;
use super::outline::{Outline, Signature, field, keyword, type_index};
use super::{Line, Role, vectors};

/// The generated instructions between two mileposts.
pub const MILE: usize = 16;

const NUMBERS: [&str; 4] = ["i32", "i64", "f32", "f64"];

/// What one module leans toward.
pub struct Style {
    pub page_bytes: u32,
    pub memory_bytes: u32,
    /// The locals of each type in the pool.
    pool: u32,
    /// How often, in a thousand, an instruction that may trap is left as it is.
    wild: u32,
    pub has_vectors: bool,
    pub has_exceptions: bool,
    /// They are all alike, but for their maximum.
    pub memories: u32,
}

impl Style {
    pub fn random(random: &mut Random) -> Self {
        let (page_bytes, memory_bytes) =
            random.pick(&[(1, 389), (1, 1024), (1, 4203), (1 << 16, 1 << 16)]);
        Self {
            page_bytes,
            memory_bytes,
            pool: random.pick(&[1, 1, 2, 2, 3, 8]),
            wild: random.pick(&[0, 20, 60]),
            has_exceptions: random.percent(30),
            memories: if page_bytes == 1 {
                random.pick(&[1, 1, 2, 3])
            } else {
                random.pick(&[1, 1, 1, 2])
            },
            has_vectors: random.percent(25),
        }
    }
}

struct Label {
    is_loop: bool,
    /// The types that a branch to it takes.
    types: Vec<String>,
    /// Those of a `try_table`.
    clauses: Vec<Clause>,
}

impl Label {
    fn new(is_loop: bool, types: &[&str]) -> Self {
        Self { is_loop, types: types.iter().map(|&of| of.into()).collect(), clauses: Vec::new() }
    }
}

struct Rewriter<'a> {
    outline: &'a Outline<'a>,
    style: &'a Style,
    random: &'a mut Random,
    results: Vec<&'a str>,
    /// The types that the pool has.
    numbers: &'static [&'static str],
    labels: Vec<Label>,
}

/// Takes the lines of the function that `header` starts from `source`.
pub fn rewrite<'a>(
    header: &'a str,
    source: &mut dyn Iterator<Item = &'a str>,
    outline: &'a Outline<'a>,
    style: &'a Style,
    random: &mut Random,
    lines: &mut Vec<Line>,
) {
    let is_empty = header.matches('(').count() == header.matches(')').count();
    let source =
        source.take_while(|&line| line != "  )").take(if is_empty { 0 } else { usize::MAX });
    let (locals, code): (Vec<_>, Vec<_>) = source.partition(|line| keyword(line) == "(local");
    let has_floats = code.iter().any(|line| line.contains("f32") || line.contains("f64"));
    let numbers = &NUMBERS[..if has_floats { 4 } else { 2 }];
    let results = Signature::of(header).results;
    let labels = vec![Label::new(false, &results)];
    let mut rewriter = Rewriter { outline, style, random, results, numbers, labels };
    let mut push = |role, text: &str| lines.push(Line { text: text.into(), role });

    push(Role::Fixed, &header[..header.len() - usize::from(is_empty)]);
    locals.into_iter().for_each(|line| push(Role::Fixed, line));
    let pool = || {
        numbers.iter().flat_map(|&of| (0..style.pool).map(move |at| (of, format!("${of}.{at}"))))
    };
    let scratch = numbers
        .iter()
        .map(|&of| (of, format!("${of}")))
        .chain([("i32", "$a".into()), ("i32", "$b".into())]);
    let references = outline.tables.iter().enumerate().map(|(at, &of)| (of, format!("$table{at}")));
    scratch
        .chain(references)
        .chain(pool())
        .for_each(|(of, name)| push(Role::Declaration, &format!("    (local {name} {of})")));
    if style.has_vectors {
        push(Role::Declaration, &format!("    {}", vectors::LOCALS));
    }
    push(Role::Plain, &format!("    {}", rewriter.spend_fuel()));
    for (of, name) in pool() {
        let address = rewriter.random.below(FILLED_BYTES / 8) * 8;
        push(Role::Plain, &format!("    i32.const {address} {of}.load local.set {name}"));
    }
    for (count, line) in (1..).zip(&code) {
        // There an `unreachable` may stand for results that the operand stack does not hold.
        let is_last = code.get(count).is_none_or(|next| matches!(keyword(next), "end" | "else"));
        let closes = matches!(keyword(line), "end" | "else");
        let indent = " ".repeat(2 + 2 * (rewriter.labels.len() - usize::from(closes)).min(12));
        let mut push = |role, text: &str| push(role, &format!("{indent}{text}"));
        let line = [";;", "(;="]
            .iter()
            .fold(*line, |line, comment| line.split(comment).next().unwrap_or(line))
            .trim();
        let (role, text) = rewriter.instruction(line, is_last);
        push(role, &text);
        rewriter.sequel(line, &mut |text| push(Role::Plain, &text));
        if style.has_vectors && rewriter.random.percent(20) {
            push(Role::Plain, &rewriter.on_vectors());
        }
        if style.has_exceptions && rewriter.random.percent(6) {
            push(Role::Plain, &rewriter.exceptional_statement());
        }
        if count % MILE == 0 {
            push(Role::Plain, "global.get $mileposts i32.const 1 i32.add global.set $mileposts");
            push(Role::Plain, &rewriter.statement());
        }
    }
    pool().for_each(|(of, name)| push(Role::Plain, &format!("    {}", observe(of, &name))));
    if style.has_vectors {
        push(Role::Plain, &format!("    {}", vectors::OBSERVATION));
    }
    push(Role::Fixed, "  )");
}

/// Makes a global depend on a local.
fn observe(of: &str, local: &str) -> String {
    let widen = match of {
        "i32" => " i64.extend_i32_u",
        "f32" => " i32.reinterpret_f32 i64.extend_i32_s",
        "f64" => " i64.reinterpret_f64",
        _ => "",
    };
    format!("global.get $sum i64.const 5 i64.rotl local.get {local}{widen} i64.add global.set $sum")
}

fn zero(of: &str) -> String {
    of.strip_suffix("ref").map_or(format!("{of}.const 0"), |heap| format!("ref.null {heap}"))
}

fn join(words: impl Iterator<Item = String>) -> String {
    words.collect::<Vec<_>>().join(" ")
}

impl Rewriter<'_> {
    /// A local of the pool, if it has the type.
    fn local(&mut self, of: &str) -> Option<String> {
        self.numbers.contains(&of).then(|| format!("${of}.{}", self.random.below(self.style.pool)))
    }

    fn get(&mut self, of: &str) -> String {
        self.local(of).map_or(zero(of), |local| format!("local.get {local}"))
    }

    /// Returns if there is none.
    fn spend_fuel(&mut self) -> String {
        let zeros = join(self.results.iter().map(|of| zero(of)));
        format!(
            "global.get $fuel i32.const 1 i32.sub global.set $fuel \
             global.get $fuel i32.const 0 i32.lt_s if {zeros} return end"
        )
    }

    /// Leaves the operand stack as it is.
    fn statement(&mut self) -> String {
        if self.random.percent(85) {
            let of = self.random.pick(self.numbers);
            return observe(of, &self.local(of).unwrap_or_default());
        }
        self.call_statement("")
    }

    /// Lowered code that passes on the exception in flight, from within so many more blocks.
    fn dispatch(&self, blocks: usize) -> String {
        let clauses = self.labels.iter().rev().flat_map(|label| label.clauses.iter().copied());
        let zeros = join(self.results.iter().map(|of| zero(of)));
        exceptions::dispatch(clauses, self.labels.len() + blocks, &zeros)
    }

    /// What the reference runs after a call. `cleanup` comes before an exception goes on.
    fn after_call(&self, cleanup: &str) -> String {
        let test = format!(" global.get $thrown if {cleanup} {} end", self.dispatch(1));
        if self.style.has_exceptions { only_lowered(&test) } else { String::new() }
    }

    /// Picks clauses for a `try_table` here, and gives their text.
    fn clauses(&mut self) -> (Vec<Clause>, String) {
        let mut clauses = Vec::new();
        for _ in 0..3 {
            let level = self.labels.len().saturating_sub(1 + self.random.below(3) as usize);
            let tag = match &self.labels[level] {
                Label { is_loop: true, .. } => continue,
                Label { types, .. } if types.is_empty() => self.random.pick(&[None, None, Some(4)]),
                Label { types, .. } => match TAGS.iter().position(|&of| *types == [of]) {
                    None => continue,
                    tag => tag,
                },
            };
            clauses.push(Clause { tag, level });
        }
        let text = join(clauses.iter().map(|clause| clause.text(self.labels.len())));
        (clauses, text)
    }

    /// Perhaps throws.
    fn throw(&mut self, odds: u32) -> String {
        let tag = self.random.below(TAGS.len() as u32) as usize;
        let value = if TAGS[tag] == "empty" { String::new() } else { self.get(TAGS[tag]) };
        let (word, thrown) = (self.get("i32"), exceptions::throw(tag));
        let onward = only_lowered(&self.dispatch(1));
        format!("{word} i32.const {odds} i32.rem_u i32.eqz if {value} {thrown}{onward} end")
    }

    /// A throw, a call with a cleanup, or a `try_table` around both. It leaves the stack as it is.
    fn exceptional_statement(&mut self) -> String {
        if self.random.percent(15) {
            return self.throw(11);
        } else if self.random.percent(30) {
            let cleanup = observe("i32", &self.local("i32").unwrap_or_default());
            return self.call_statement(&cleanup);
        }
        let of = self.random.pick(self.numbers);
        self.labels.extend([Label::new(false, &[]), Label::new(false, &[of])]);
        let (clauses, text) = self.clauses();
        self.labels.push(Label { clauses, ..Label::new(false, &[]) });
        let body = [self.call_statement(""), self.throw(2), self.statement()].join(" ");
        self.labels.truncate(self.labels.len() - 3);
        let opening = only_real(&format!("try_table {text}")) + &only_lowered("block");
        let local = self.local(of).unwrap_or_default();
        format!("block block (result {of}) {opening} {body} end br 1 end local.set {local} end")
    }

    /// With a `cleanup`, an exception is caught by reference and thrown again after that.
    fn call_statement(&mut self, cleanup: &str) -> String {
        let Outline { types, functions, .. } = self.outline;
        let callee = self.random.below(functions.len() as u32);
        let Signature { parameters, results } = &types[functions[callee as usize]];
        let arguments = join(parameters.iter().map(|of| self.get(of)));
        let keep =
            |of: &&str| self.local(of).map_or("drop".into(), |local| format!("local.set {local}"));
        let kept = join(results.iter().rev().map(keep));
        let call = format!("{arguments} call {callee}{} {kept}", self.after_call(cleanup));
        if cleanup.is_empty() {
            return call;
        }
        only_real("block block (result exnref) try_table (catch_all_ref 0) ")
            + &call
            + &only_real(&format!(" end br 1 end {cleanup} throw_ref end"))
    }

    fn on_vectors(&mut self) -> String {
        let (word, mask) =
            (self.local("i32").unwrap_or_default(), self.random.pick(&[0, 127, 112, 124]));
        let address = format!("(i32.and (local.get {word}) (i32.const {mask}))");
        let is_wild = self.random.below(1000) < self.style.wild;
        let offset = if is_wild {
            self.style.memory_bytes - self.random.below(24)
        } else {
            self.random.pick(&[0, 0, 1, 16, 110])
        };
        vectors::Surroundings { word: &word, address: &address, offset, bytes: 16 }
            .statement(self.random)
    }

    /// What follows an instruction.
    fn sequel(&mut self, line: &str, push: &mut dyn FnMut(String)) {
        const CONDITIONS: [&str; 7] = ["eqz", "eq", "ne", "lt", "le", "gt", "ge"];
        let Some((of, operation)) = keyword(line).split_once('.') else { return };
        let stem = operation.split('_').next().unwrap_or(operation);
        if !NUMBERS.contains(&of) || stem.starts_with("store") || CONDITIONS.contains(&stem) {
            return;
        }
        if stem != "const" && self.random.percent(40) {
            push(self.local(of).map_or(String::new(), |local| format!("local.tee {local}")));
        }
    }

    fn instruction(&mut self, line: &str, is_last: bool) -> (Role, String) {
        let is_wild = self.random.below(1000) < self.style.wild;
        let text = match keyword(line) {
            opening @ ("block" | "loop" | "if") => {
                let (Signature { parameters, results }, is_loop) =
                    (Signature::of(line), opening == "loop");
                let mut label = Label::new(is_loop, if is_loop { &parameters } else { &results });
                let mut text = line.to_owned();
                if opening == "block" && self.style.has_exceptions && self.random.percent(50) {
                    let (clauses, listed) = self.clauses();
                    let real = format!("try_table{} {listed}", &line[opening.len()..]);
                    (label.clauses, text) = (clauses, only_real(&real) + &only_lowered(line));
                }
                self.labels.push(label);
                return (Role::Opening, text);
            }
            "else" => return (Role::Else, line.into()),
            "end" => {
                self.labels.pop();
                return (Role::End, line.into());
            }
            "br" | "br_if" | "br_table" | "return" => self.branch(line, is_wild),
            "call" => format!("{line}{}", self.after_call("")),
            "call_indirect" => self.indirect_call(line, is_wild) + &self.after_call(""),
            "return_call" | "return_call_indirect" => self.tail_call(line, is_wild),
            "unreachable" if !is_wild && !is_last => "nop".into(),
            name => match name.split_once('.') {
                Some((of @ ("memory" | "table"), operation)) if !is_wild => {
                    self.bulk(of, operation, line)
                }
                Some((of, operation)) if NUMBERS.contains(&of) => {
                    self.numeric(of, operation, line, is_wild)
                }
                _ => line.into(),
            },
        };
        (Role::Plain, text)
    }

    fn branch(&mut self, line: &str, is_wild: bool) -> String {
        let depths: Vec<usize> = line.split(' ').filter_map(|word| word.parse().ok()).collect();
        let label = |depth: usize| &self.labels[self.labels.len() - 1 - depth];
        let depth = depths.last().copied().unwrap_or(self.labels.len() - 1);
        let goes_back = depths.iter().any(|&depth| label(depth).is_loop);
        let (is_loop, drops) = (label(depth).is_loop, " drop".repeat(label(depth).types.len()));
        // Loops go round a few times, and most other branches are not taken.
        let condition = match is_loop {
            true => "global.get $fuel i32.const 3 i32.and".into(),
            false => format!("{} i32.const 7 i32.and i32.const 5 i32.eq", self.get("i32")),
        };
        let text = match keyword(line) {
            _ if is_wild => line.into(),
            "br_if" if is_loop => format!("i32.const 0 {condition} select {line}"),
            "br_if" if self.random.percent(50) => line.into(),
            "br_if" => format!("i32.const 3 i32.and i32.const 2 i32.eq {line}"),
            "br_table" if !goes_back && self.random.percent(40) => {
                format!("i32.const 7 i32.and {line}")
            }
            "br_table" => format!("drop {condition} br_if {depth}{drops}"),
            _ if depth == 0 && !is_loop && self.labels.len() > 1 && self.random.percent(30) => {
                line.into()
            }
            _ => format!("{condition} br_if {depth}{drops}"),
        };
        if goes_back { format!("{} {text}", self.spend_fuel()) } else { text }
    }

    fn indirect_call(&mut self, line: &str, is_wild: bool) -> String {
        let Outline { types, functions, .. } = self.outline;
        let (call, wanted) = (keyword(line), type_index(line));
        let fitting: Vec<_> = (0..functions.len()).filter(|&at| functions[at] == wanted).collect();
        if is_wild || self.random.below(200) < self.style.wild {
            let own = line.split(' ').nth(1).filter(|word| !word.starts_with('('));
            let table = self.random.pick(&[own.unwrap_or("0"), "$all"]);
            return format!(
                "i32.const 9 i32.rem_u local.tee $a local.get $a table.size {table} i32.ge_u \
                 global.set $past {call} {table} (type {wanted})"
            );
        }
        if fitting.is_empty() {
            let drops = " drop".repeat(types[wanted].parameters.len());
            return format!(
                "drop{drops} {}",
                join(types[wanted].results.iter().map(|of| self.get(of)))
            );
        }
        let (one, other) = (self.random.pick(&fitting), self.random.pick(&fitting));
        format!(
            "local.set $a i32.const {one} i32.const {other} local.get $a select {call} $all (type {wanted})"
        )
    }

    /// It is often a plain call, so that what follows it runs too.
    fn tail_call(&mut self, line: &str, is_wild: bool) -> String {
        let Outline { types, functions, .. } = self.outline;
        let mut calls = [line.to_owned(), line.replacen("return_", "", 1)];
        let (signature, index) = match line.strip_prefix("return_call ") {
            Some(callee) => (&types[functions[callee.trim().parse::<usize>().unwrap()]], ""),
            None => {
                calls = calls.map(|call| self.indirect_call(&call, is_wild));
                (&types[type_index(line)], "i32")
            }
        };
        let [parameters, results] =
            [&signature.parameters, &signature.results].map(|it| it.join(" "));
        let (word, [tail, plain]) = (self.get("i32"), calls);
        format!(
            "{word} i32.const 3 i32.and i32.const 1 i32.eq \
             if (param {parameters} {index}) (result {results}) {tail} else {plain} end{}",
            self.after_call("")
        )
    }

    fn bulk(&mut self, of: &str, operation: &str, line: &str) -> String {
        let mask = if of == "memory" { 127 } else { 3 };
        let [one, other] = [(); 2].map(|()| self.random.below(self.style.memories));
        let line = &match operation {
            _ if of != "memory" => line.into(),
            "copy" => format!("{line} {one} {other}"),
            "init" => line.replace("memory.init", &format!("memory.init {one}")),
            _ => format!("{line} {one}"),
        };
        let (length, source) = match operation {
            "copy" => (mask, mask),
            "fill" if of == "memory" => (mask, -1),
            "init" => (i32::from(self.random.percent(10)), 0),
            "grow" if self.style.page_bytes == 1 && of == "memory" => {
                return format!("i32.const 63 i32.and {line}");
            }
            "grow" => return format!("i32.const 1 i32.and {line}"),
            "get" => return format!("i32.const 7 i32.and {line}"),
            "set" | "fill" => return self.table_store(operation, line),
            _ => return line.into(),
        };
        format!(
            "local.set $b local.set $a i32.const {mask} i32.and local.get $a i32.const {source} i32.and \
             local.get $b i32.const {length} i32.and {line}"
        )
    }

    fn table_store(&mut self, operation: &str, line: &str) -> String {
        let table = line.split(' ').nth(1).unwrap_or("0");
        let (hold, length) = match operation {
            "fill" => ("local.set $b ", "local.get $b i32.const 3 i32.and "),
            _ => ("", ""),
        };
        format!(
            "{hold}local.set $table{table} i32.const 3 i32.and local.get $table{table} {length}{line}"
        )
    }

    fn numeric(&mut self, of: &str, operation: &str, line: &str, is_wild: bool) -> String {
        let is_float = of.starts_with('f');
        match operation {
            "const" if self.random.percent(60) => self.get(of),
            _ if operation.starts_with("load") => self.access(line, is_wild),
            _ if operation.starts_with("store") => {
                let access = self.access(line, is_wild);
                let (address, store) = access.split_at(access.find(keyword(line)).unwrap_or(0));
                format!("local.set ${of} {address}local.get ${of} {store}")
            }
            "div_s" | "div_u" | "rem_s" | "rem_u" if !is_wild => {
                format!(
                    "local.tee ${of} {of}.const 3 local.get ${of} {of}.const 0 {of}.ne select {line}"
                )
            }
            _ if operation.starts_with("trunc_f") && !is_wild => {
                let from = &operation["trunc_".len()..][..3];
                format!(
                    "local.tee ${from} {from}.abs {from}.const 7.5 local.get ${from} {from}.abs \
                     {from}.const 2e9 {from}.lt select {line}"
                )
            }
            "add" | "sub" | "mul" | "div" | "min" | "max" | "sqrt" | "ceil" | "floor" | "trunc"
            | "nearest" | "demote_f64" | "promote_f32"
                if is_float =>
            {
                format!(
                    "{line} local.tee ${of} {of}.const nan local.get ${of} local.get ${of} {of}.eq select"
                )
            }
            _ => line.into(),
        }
    }

    /// Brings the address into the memory, or for a wild access near the memory's end.
    fn access(&mut self, line: &str, is_wild: bool) -> String {
        let Style { memory_bytes, page_bytes, .. } = *self.style;
        let alignment =
            field(line, " align=").map_or(String::new(), |bytes| format!(" align={bytes}"));
        let offset = self.random.pick(&[0, 0, 1, 4, 8, 30, 120]);
        let memory = self.random.below(self.style.memories);
        let (address, offset) = match (is_wild, self.random.below(4)) {
            (true, 0) if self.random.percent(30) => return line.into(),
            (true, 0 | 1) => ("i32.const 7 i32.and".into(), memory_bytes - self.random.below(14)),
            (true, _) => {
                let end = format!("memory.size {memory} i32.const {page_bytes} i32.mul i32.add");
                (format!("i32.const -16 i32.or {end} i32.const {offset} i32.sub"), offset)
            }
            (false, 0) => ("i32.const 248 i32.and".into(), offset),
            (false, 1) => {
                ("i32.const 24 i32.shr_u".into(), self.random.pick(&[offset, memory_bytes - 263]))
            }
            // No range shows that these are small.
            (false, _) => ("i32.const 0xe000001f i32.and i32.const 3 i32.rotl".into(), offset),
        };
        format!("{address} {} {memory} offset={offset}{alignment}", keyword(line))
    }
}
