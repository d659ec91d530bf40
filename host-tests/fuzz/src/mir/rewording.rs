//! Changes MIR by whole words and lines. Damage to single bytes seldom gets past the reader.

use std::ops::Range;

use thimble_core::ir::{Opcode, Reg, flag, generic};
use thimble_core::target::{Class, Machine, Syntax};
use thimble_protocol::generator::random::Random;

use crate::setup;

const NUMBERS: &str = "0 1 2 3 4 7 8 15 16 31 32 63 64 255 256 2047 2048 4095 4096 32767 65535 \
    65536 1048576 2147483647 4294967295 -1 -2 -8 -256 -2048 -2049 -32768 -2147483648";
const TYPES: &str = "s1 s32 s64 p0 f32 f64";
const PLACES: &str = "%bb.0 %bb.1 %bb.2 trap(1) label(1) data(8) helper(4) table(%bb.0) &f";
const REGISTER_FLAGS: &str = "undef killed dead renamable internal";
/// Those that the reader turns into others, and so are not in the table.
const LLVM_OPERATIONS: &str = "G_ANYEXT G_FREEZE G_PTRTOINT G_INTTOPTR G_FPTOSI G_CTLZ_ZERO_UNDEF \
    G_PTR_ADD G_UADDO G_SMULO G_UNMERGE_VALUES G_ASSERT_SEXT";
const KEYS: [&str; 12] = [
    "legalized: true",
    "isSSA: false",
    "isSSA: true",
    "tracksRegLiveness: true",
    "farReach: true",
    "epilogueLabel: 1",
    "parameters: [s32, s64, f32, f64]",
    "sandbox: { minimumMemory: 65536, canGrow: true, stackOverflowTrap: 1 }",
    "frameInfo: { isCalleeSavedInfoValid: true }",
    "frameInfo: { maxCallFrameSize: 70000 }",
    "stack: [{ id: 0, size: 8, type: spill-slot }]",
    "stack: [{ id: 1, size: 70000 }, { id: 0, size: 3 }]",
];

/// Makes one to three changes to an input of the `mir` subject.
pub fn reword(input: &[u8], random: &mut Random) -> Option<Vec<u8>> {
    let (&(mut header), text) = input.split_first_chunk::<2>()?;
    if random.index(2) == 0 {
        header[1] = random.word() as u8;
    }
    let machine = setup::target(header[0]).machine;
    let text = String::from_utf8_lossy(text).into_owned();
    let mut editor = Editor { text, random, machine, syntax: machine.syntax? };
    for _ in 0..=editor.random.index(3) {
        match editor.random.index(10) {
            0..4 => editor.replace_word(),
            4..6 => editor.add_instruction(),
            6..8 => editor.add_operation(),
            _ => editor.change_line(),
        };
    }
    Some([&header, editor.text.as_bytes()].concat())
}

/// A change that finds nothing to work on gives `None`, and leaves the text as it was.
struct Editor<'r> {
    text: String,
    random: &'r mut Random,
    machine: &'static Machine,
    syntax: &'static Syntax,
}

fn is_virtual(word: &str) -> bool {
    word.starts_with('%') && !word.starts_with("%bb.")
}

impl Editor<'_> {
    /// Where a piece of the text stands in it.
    fn span(&self, piece: &str) -> Range<usize> {
        let start = piece.as_ptr().addr() - self.text.as_ptr().addr();
        start..start + piece.len()
    }

    fn body(&self) -> &str {
        self.text.split_once("body:").map_or(&self.text, |(_, body)| body)
    }

    fn word(&mut self, fits: impl Fn(&str) -> bool) -> Option<Range<usize>> {
        let words = self.body().split(|c: char| !c.is_alphanumeric() && !"_%$.-".contains(c));
        let spans: Vec<_> =
            words.filter(|word| !word.is_empty() && fits(word)).map(|it| self.span(it)).collect();
        self.random.choose(&spans).cloned()
    }

    fn copy_of_word(&mut self, fits: impl Fn(&str) -> bool) -> Option<String> {
        self.word(fits).map(|span| self.text[span].into())
    }

    fn line(&mut self) -> Option<Range<usize>> {
        let lines = self.body().split_inclusive('\n').filter(|line| line.starts_with("  "));
        let spans: Vec<_> = lines.map(|line| self.span(line)).collect();
        self.random.choose(&spans).cloned()
    }

    fn one_of(&mut self, words: &str) -> Option<String> {
        self.random.choose(&words.split(' ').collect::<Vec<_>>()).map(|&word| word.into())
    }

    fn replace_word(&mut self) -> Option<()> {
        let span = self.word(|_| true)?;
        let old = self.text[span.clone()].to_owned();
        let spellings = self.syntax.instructions;
        let new = if old.starts_with("%bb.") {
            self.one_of(PLACES)?
        } else if old.starts_with(['%', '$']) {
            match self.random.index(8) {
                0 => format!("{} {old}", self.one_of(REGISTER_FLAGS)?),
                1 => format!("{old}.{}", self.random.choose(&self.syntax.parts)?),
                _ => self.register(None)?,
            }
        } else if old.parse::<i64>().is_ok() {
            self.one_of(NUMBERS)?
        } else if TYPES.split(' ').any(|name| name == old) {
            self.one_of(TYPES)?
        } else if self.syntax.classes.contains(&old.as_str()) || old == "_" {
            self.random.choose(self.syntax.classes)?.to_string()
        } else if let Some(model) = spellings.iter().find(|spelling| spelling.name == old) {
            let alike: Vec<_> =
                spellings.iter().filter(|it| it.operands == model.operands).collect();
            self.random.choose(&alike)?.name.into()
        } else if old.starts_with(char::is_uppercase) {
            generic::name(Opcode(self.random.index(generic::COUNT) as u16))?.into()
        } else {
            String::new()
        };
        self.text.replace_range(span, &new);
        Some(())
    }

    /// Mostly one that the text has already, as that may hold a value.
    fn register(&mut self, class: Option<&Class>) -> Option<String> {
        let found = match self.random.index(8) {
            0..3 => self.copy_of_word(is_virtual),
            3 | 4 => self.copy_of_word(|word| word.starts_with('$')),
            5 if self.text.contains("stack:") => Some("%stack.0".into()),
            _ => None,
        };
        found.or_else(|| {
            let flag = ["", "undef "][self.random.index(2)];
            Some(format!("{flag}{}", self.physical(class)?))
        })
    }

    fn physical(&mut self, class: Option<&Class>) -> Option<String> {
        let class = class.or(self.random.choose(self.machine.classes))?;
        let members = (0..32).map(|unit| class.register(unit)).filter(|&it| class.contains(it));
        let members: Vec<_> =
            members.chain([class.special]).filter(|&it| it != Reg::NONE).collect();
        let mut name = String::from("$");
        (self.syntax.write_register)(*self.random.choose(&members)?, &mut name).ok()?;
        Some(name)
    }

    /// Any row of the target's table, with operands of the right sorts.
    fn add_instruction(&mut self) -> Option<()> {
        let index = self.random.index(self.syntax.instructions.len());
        let (spelling, row) =
            (self.syntax.instructions[index], self.machine.rows[generic::COUNT + index]);
        let classes = self.machine.classes;
        let class = |slot: usize| classes.get(usize::from(row.classes[slot].0));
        let mut results = Vec::new();
        for slot in 0..usize::from(row.defs) {
            let name = self.syntax.classes.get(usize::from(row.classes[slot].0));
            results.push(match name.filter(|_| self.random.index(2) == 0) {
                Some(name) => format!("%{}:{name}", self.random.index(100)),
                None => self.physical(class(slot))?,
            });
        }
        let mut operands = Vec::new();
        for field in spelling.operands.split(',').map(str::trim).filter(|it| !it.is_empty()) {
            operands.push(match field.as_bytes() {
                [b'r', slot @ b'0'..=b'3'] => self.register(class(usize::from(slot - b'0')))?,
                [b'n', b'0'..=b'3'] | [b'i' | b'w'] | [b'i', b'/', ..] => self.one_of(NUMBERS)?,
                b"p" => self.one_of(PLACES)?,
                _ => field.into(),
            });
        }
        if row.has(flag::BRANCHES) && row.has(flag::LIST) {
            operands.push(self.one_of(PLACES)?);
        }
        let equals = if results.is_empty() { "" } else { " = " };
        let (results, operands) = (results.join(", "), operands.join(", "));
        let at = self.line()?.end;
        self.text.insert_str(at, &format!("    {results}{equals}{} {operands}\n", spelling.name));
        Some(())
    }

    /// A generic operation on a value, just after its definition. Most later readers get the result.
    fn add_operation(&mut self) -> Option<()> {
        let span = self.line()?;
        let (defined, _) = self.text[span.clone()].trim().split_once(" = ")?;
        let (value, about) = defined.split_once(':')?;
        let (value, own_type) = (value.to_owned(), about.split(['(', ')']).nth(1)?.to_owned());
        let opcode = Opcode(self.random.index(generic::COUNT) as u16);
        let name = match self.random.index(6) {
            0 => self.one_of(LLVM_OPERATIONS)?,
            _ => generic::name(opcode)?.into(),
        };
        let mut kind =
            || if self.random.index(2) == 0 { self.one_of(TYPES) } else { Some(own_type.clone()) };
        let (first, second) = (kind()?, kind()?);
        let result = format!("%{}", 100 + self.random.index(900));
        let results = match name.ends_with('O') || name == "G_UNMERGE_VALUES" {
            true => format!("{result}:_({first}), {result}0:_({second})"),
            false => format!("{result}:_({first})"),
        };
        let other = self.copy_of_word(is_virtual).filter(|_| self.random.index(2) == 0);
        let other = other.unwrap_or(value.clone());
        let operands = match (name.as_str(), self.random.index(5)) {
            ("G_ICMP", _) => format!("intpred({}), {value}, {other}", self.one_of("eq slt uge")?),
            ("G_FCMP", _) => format!("floatpred({}), {value}, {other}", self.one_of("une ole")?),
            ("G_SELECT", _) => format!("{other}, {value}, {value}"),
            (_, 0 | 1) => value.clone(),
            (_, 2 | 3) => format!("{value}, {other}"),
            _ => format!("{value}, {}", self.one_of(NUMBERS)?),
        };
        let mut rest = self.text.split_off(span.end);
        if first == own_type {
            rest = [",", "(", "\n"].iter().fold(rest, |text, end| {
                text.replace(&format!("{value}{end}"), &format!("{result}{end}"))
            });
        }
        self.text += &format!("    {results} = {name} {operands}\n{rest}");
        Some(())
    }

    fn change_line(&mut self) -> Option<()> {
        let (span, elsewhere) = (self.line()?, self.line()?.end);
        let line = self.text[span.clone()].trim_end().to_owned();
        match self.random.index(8) {
            0 | 1 => self.text.replace_range(span, ""),
            2 => self.text.insert_str(elsewhere, &format!("{line}\n")),
            3 => {
                let (to, from) = (self.register(None)?, self.register(None)?);
                self.text.insert_str(elsewhere, &format!("    {to} = COPY {from}\n"));
            }
            4 => {
                let (sort, register) =
                    (self.one_of("implicit implicit-def")?, self.register(None)?);
                self.text.replace_range(span, &format!("{line}, {sort} {register}\n"));
            }
            5 => {
                let (result, _) = line.split_once(" = ")?;
                self.text.replace_range(span, &format!("{result} = IMPLICIT_DEF\n"));
            }
            6 => {
                let label = format!("  bb.{}:\n", self.random.index(6));
                self.text.insert_str(elsewhere, &label);
            }
            _ => {
                let (at, key) = (self.text.find("body:")?, self.random.choose(&KEYS)?);
                self.text.insert_str(at, &format!("{key}\n"));
            }
        }
        Some(())
    }
}
