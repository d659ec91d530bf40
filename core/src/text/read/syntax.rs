//! Splits a body into blocks, instructions and operands, without asking what they mean.

use super::error::{Reading, offset_in, refuse};
use alloc::vec::Vec;

pub struct BlockText<'t> {
    pub at: &'t str,
    pub number: u32,
    pub attributes: Vec<&'t str>,
    /// `None` if the block has no such line.
    pub successors: Option<Vec<&'t str>>,
    pub live_ins: Vec<&'t str>,
    pub lines: Vec<Line<'t>>,
}

pub struct Line<'t> {
    pub at: &'t str,
    pub defs: Vec<Operand<'t>>,
    pub flags: Vec<&'t str>,
    pub opcode: &'t str,
    /// The explicit operands.
    pub operands: Vec<Operand<'t>>,
    /// The `implicit` and `implicit-def` operands.
    pub implicit: Vec<Operand<'t>>,
    /// Each memory operand, without its brackets.
    pub memory: Vec<&'t str>,
    /// The next line is in the same bundle.
    pub bundled: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Operand<'t> {
    /// All of it.
    pub at: &'t str,
    /// What is left without the flags, and for a register without the next three.
    pub value: &'t str,
    pub part: Option<&'t str>,
    pub class: Option<&'t str>,
    pub kind: Option<&'t str>,
    pub implicit: bool,
    pub defines: bool,
    pub killed: bool,
    pub dead: bool,
    pub undef: bool,
    pub renamable: bool,
}

/// Flags that change nothing that Thimble relies on.
const INSTRUCTION_FLAGS: &str = "frame-setup frame-destroy nuw nsw exact disjoint nneg samesign \
    inbounds nusw nofpexcept nnan ninf nsz arcp contract afn reassoc unpredictable noconvergent";

impl Operand<'_> {
    pub fn is_virtual(&self) -> bool {
        let others = ["%bb.", "%stack.", "%fixed-stack.", "%subreg.", "%const.", "%jump-table."];
        self.value.starts_with('%') && !others.iter().any(|prefix| self.value.starts_with(prefix))
    }

    pub fn is_frame_object(&self) -> bool {
        self.value.starts_with("%stack.") || self.value.starts_with("%fixed-stack.")
    }

    pub fn is_register(&self) -> bool {
        self.is_virtual() || self.value.starts_with('$')
    }
}

pub fn blocks(body: &str) -> Reading<'_, Vec<BlockText<'_>>> {
    let mut blocks = Vec::<BlockText>::new();
    // The open bundle's brace, and the index of its first line.
    let mut bundle = None;
    for line in body.split(['\n', '\r']) {
        let line = line[..find_outside(line, ";").unwrap_or(line.len())].trim();
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        if line.starts_with("bb.") && bundle.is_none() {
            blocks.push(label(line)?);
            continue;
        }
        let Some(block) = blocks.last_mut() else {
            return refuse!(line, "expected a block's label, such as 'bb.0:'");
        };
        if let Some(list) = line.strip_prefix("successors:") {
            block.successors.get_or_insert_default().extend(split(list)?);
        } else if let Some(list) = line.strip_prefix("liveins:") {
            block.live_ins.extend(split(list)?);
        } else if let Some(opening) = line.strip_suffix('{') {
            if bundle.replace((line, block.lines.len())).is_some() {
                return refuse!(line, "bundles cannot be nested");
            }
            // A header only repeats the operands of the members.
            block
                .lines
                .extend(Some(instruction(opening)?).filter(|first| first.opcode != "BUNDLE"));
        } else if let Some(last) = line.strip_suffix('}') {
            let Some((_, first)) = bundle.take() else {
                return refuse!(line, "'}}' closes no bundle");
            };
            if !last.is_empty() {
                block.lines.push(instruction(last)?);
            }
            block.lines[first..].iter_mut().rev().skip(1).for_each(|line| line.bundled = true);
        } else {
            block.lines.push(instruction(line)?);
        }
    }
    match bundle {
        Some((opening, _)) => refuse!(opening, "the bundle is not closed"),
        None => Ok(blocks),
    }
}

fn label(line: &str) -> Reading<'_, BlockText<'_>> {
    let Some(head) = line.strip_suffix(':') else {
        return refuse!(&line[line.len()..], "expected ':' after the block's label");
    };
    let (name, attributes) = match head.trim_end().strip_suffix(')').map(|it| it.split_once('(')) {
        Some(Some((name, attributes))) => (name.trim_end(), split(attributes)?),
        _ => (head.trim_end(), Vec::new()),
    };
    let number = numbered(name, "bb.")?;
    let (live_ins, lines) = (Vec::new(), Vec::new());
    Ok(BlockText { at: line, number, attributes, successors: None, live_ins, lines })
}

/// The 3 of `bb.3` or `%stack.3.name`.
pub fn numbered<'t>(text: &'t str, prefix: &str) -> Reading<'t, u32> {
    let digits = text.strip_prefix(prefix).and_then(|rest| rest.split('.').next());
    match digits.and_then(|digits| digits.parse().ok()) {
        Some(number) => Ok(number),
        None => refuse!(text, "expected '{prefix}' and a number, found '{text}'"),
    }
}

/// The `x` of `word(x)`.
pub fn argument<'t>(text: &'t str, word: &str) -> Option<&'t str> {
    Some(text.strip_prefix(word)?.strip_prefix('(')?.strip_suffix(')')?.trim())
}

fn instruction(line: &str) -> Reading<'_, Line<'_>> {
    let at = line.trim();
    let (mut rest, memory) = match find_outside(at, "::") {
        Some(position) => (&at[..position], split(&at[position + 2..])?),
        None => (at, Vec::new()),
    };
    let memory = memory.into_iter().map(|text| match argument(text, "") {
        Some(inside) => Ok(inside),
        None => refuse!(text, "expected a memory operand in brackets"),
    });
    let mut defs = Vec::new();
    if let Some(position) = find_outside(rest, "=") {
        for text in split(&rest[..position])? {
            let def = operand(text, true)?;
            if !def.is_register() {
                return refuse!(text, "expected a register before '=', found '{text}'");
            }
            defs.push(def);
        }
        rest = &rest[position + 1..];
    }
    let mut flags = Vec::new();
    let opcode = loop {
        let word;
        (word, rest) = first_word(rest);
        if !INSTRUCTION_FLAGS.split(' ').any(|flag| flag == word) {
            break word;
        }
        flags.push(word);
    };
    if !opcode.starts_with(|c: char| c.is_ascii_alphabetic()) {
        return refuse!(opcode, "expected an opcode, found '{opcode}'");
    }
    let operands: Result<Vec<_>, _> =
        split(rest)?.into_iter().map(|it| operand(it, false)).collect();
    let (implicit, operands) = operands?.into_iter().partition(|operand| operand.implicit);
    let memory = memory.collect::<Result<_, _>>()?;
    Ok(Line { at, defs, flags, opcode, operands, implicit, memory, bundled: false })
}

pub fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    let (word, rest) = text.split_at(text.find(char::is_whitespace).unwrap_or(text.len()));
    (word, rest.trim_start())
}

fn operand(at: &str, defines: bool) -> Reading<'_, Operand<'_>> {
    // LLVM explains some immediates in a comment.
    let value = at.split("/*").next().unwrap_or(at).trim_end();
    let mut operand = Operand { at, value, defines, ..Operand::default() };
    loop {
        let (word, rest) = first_word(operand.value);
        match word {
            "implicit" => operand.implicit = true,
            "implicit-def" => (operand.implicit, operand.defines) = (true, true),
            "killed" => operand.killed = true,
            "dead" => operand.dead = true,
            "undef" => operand.undef = true,
            "renamable" => operand.renamable = true,
            // It follows from the bundle.
            "internal" => {}
            "early-clobber" | "debug-use" | "def" | "debug-location" | "debug-instr-number" => {
                return refuse!(word, "'{word}' is outside the supported subset of MIR");
            }
            _ => break,
        }
        operand.value = rest;
    }
    if !operand.is_register() {
        if offset_in(at, operand.value) != 0 {
            return refuse!(operand.value, "expected a register after the flags");
        }
        return Ok(operand);
    }
    if operand.killed && operand.defines || operand.dead && !operand.defines {
        return refuse!(at, "only a use can be killed, and only a definition can be dead");
    }

    let mut rest = operand.value;
    let mut name = |sigil: char| {
        let tail = rest.strip_prefix(sigil)?;
        let is_name = |c: char| c.is_alphanumeric() || "_-".contains(c);
        let name;
        (name, rest) = tail.split_at(tail.find(|c| !is_name(c)).unwrap_or(tail.len()));
        Some(name)
    };
    let length = name('%').or_else(|| name('$')).map_or(0, str::len);
    (operand.part, operand.class) = (name('.'), name(':'));
    operand.value = &operand.value[..1 + length];
    while let Some((inside, tail)) =
        rest.trim_start().strip_prefix('(').and_then(|it| it.split_once(')'))
    {
        rest = tail;
        // The row says which operands are tied.
        if !inside.starts_with("tied-def") {
            operand.kind = Some(inside.trim());
        }
    }
    match rest.trim_start() {
        _ if length == 0 => refuse!(operand.value, "expected a register's name"),
        "" => Ok(operand),
        extra => refuse!(extra, "expected ',' before '{extra}'"),
    }
}

/// The first place where `wanted` stands outside brackets, quotes and `/* */`.
fn find_outside(text: &str, wanted: &str) -> Option<usize> {
    let (mut depth, mut closer) = (0usize, None);
    for (position, character) in text.char_indices() {
        let rest = &text[position..];
        match (closer, character) {
            (Some(end), _) => closer = closer.filter(|_| !rest.starts_with(end)),
            _ if depth == 0 && rest.starts_with(wanted) => return Some(position),
            (_, '"') => closer = Some("\""),
            (_, '/') if rest.starts_with("/*") => closer = Some("*/"),
            (_, '(') => depth += 1,
            (_, ')') => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    None
}

/// The trimmed elements of a list with commas.
pub fn split(list: &str) -> Reading<'_, Vec<&str>> {
    let (mut rest, mut elements) = (list.trim(), Vec::new());
    let mut more = !rest.is_empty();
    while more {
        let comma = find_outside(rest, ",");
        let element = rest[..comma.unwrap_or(rest.len())].trim();
        if element.is_empty() {
            return refuse!(rest, "expected an operand");
        }
        elements.push(element);
        more = comma.is_some();
        rest = &rest[comma.map_or(0, |position| position + 1)..];
    }
    Ok(elements)
}

pub fn integer(text: &str) -> Option<i128> {
    match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok().map(i128::from),
        None => text.parse().ok(),
    }
}
