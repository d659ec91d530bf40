//! Makes a device's backtrace readable: names demangled, and source lines from the module's DWARF.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use addr2line::gimli::{Dwarf, EndianSlice, LittleEndian, SectionId};
use thimble_core::compiler::Observer;
use thimble_core::ir::{Function, InstId, flag};
use wasmparser::{Parser, Payload};

use crate::device::Device;
use crate::input::Input;
use crate::protocol::{Frame, MOST_FRAMES};
use crate::workstation;

/// A function's name can be as long as its module, and demangling can multiply that.
const LONGEST_MANGLED_BYTES: usize = 4096;

pub struct Backtrace {
    pub entries: Vec<Entry>,
    /// There were more frames than these.
    pub is_cut_short: bool,
}

pub struct Entry {
    pub function: u32,
    pub name: Option<String>,
    /// Of the operator, in the module.
    pub offset: Option<u32>,
    pub source: Option<Source>,
}

pub struct Source {
    pub file: String,
    pub line: u32,
    pub column: Option<u32>,
}

impl Backtrace {
    /// `code_hash` is that of the code which the frames are from.
    pub fn new(frames: &[Frame], device: &Device, input: &Input, code_hash: u64) -> Self {
        let lines = match input.wasm() {
            Ok(wasm) if !frames.is_empty() => Lines::read(wasm),
            _ => None,
        };
        let has_callers = frames.iter().any(|frame| frame.code_offset.is_some());
        let calls = (lines.is_some() && has_callers).then(|| Calls::find(device, input, code_hash));
        let entry = |frame: &Frame| {
            let offset = frame.offset.or_else(|| {
                let calls = calls.as_ref()?.as_ref()?;
                *calls.range(..=frame.code_offset?).next_back()?.1
            });
            Entry {
                function: frame.function,
                name: frame.name.as_deref().map(demangle),
                source: lines.as_ref().zip(offset).and_then(|(lines, offset)| lines.at(offset)),
                offset,
            }
        };
        let entries = frames.iter().take(MOST_FRAMES).map(entry).collect();
        Self { entries, is_cut_short: frames.len() > MOST_FRAMES }
    }
}

impl fmt::Display for Backtrace {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (depth, Entry { function, name, offset, source }) in self.entries.iter().enumerate() {
            match name {
                Some(name) => write!(f, "{depth:>4}: {} (function {function}", escape(name))?,
                None => write!(f, "{depth:>4}: (function {function}")?,
            }
            offset.map_or(Ok(()), |offset| write!(f, ", byte offset {offset}"))?;
            writeln!(f, ")")?;
            if let Some(Source { file, line, column }) = source {
                write!(f, "        at {}:{line}", escape(file))?;
                column.map_or(Ok(()), |column| write!(f, ":{column}"))?;
                writeln!(f)?;
            }
        }
        if self.is_cut_short { writeln!(f, "      … and further callers") } else { Ok(()) }
    }
}

/// Spells out whatever a terminal would obey or hide.
fn escape(text: &str) -> String {
    let spell = |letter: char| match letter {
        '\'' | '"' | '\\' => letter.to_string(),
        _ => letter.escape_debug().to_string(),
    };
    text.chars().map(spell).collect()
}

fn demangle(name: &str) -> String {
    if name.len() > LONGEST_MANGLED_BYTES {
        return name.into();
    } else if let Ok(rust) = rustc_demangle::try_demangle(name) {
        return format!("{rust:#}");
    }
    // Without the prefix, a name such as `f` would be read as a type.
    let symbol = name.starts_with("_Z").then(|| cpp_demangle::Symbol::new(name).ok()).flatten();
    symbol.and_then(|symbol| symbol.demangle(&Default::default()).ok()).unwrap_or(name.into())
}

struct Lines<'w> {
    context: addr2line::Context<EndianSlice<'w, LittleEndian>>,
    /// DWARF's addresses count from the contents of the code section.
    code_start: u64,
}

impl<'w> Lines<'w> {
    fn read(wasm: &'w [u8]) -> Option<Self> {
        let (mut sections, mut code_start) = (BTreeMap::new(), 0);
        for payload in Parser::new(0).parse_all(wasm).map_while(Result::ok) {
            match payload {
                Payload::CodeSectionStart { unchecked_range, .. } => {
                    code_start = unchecked_range.start
                }
                Payload::CustomSection(section) => {
                    _ = sections.insert(section.name(), section.data())
                }
                _ => {}
            }
        }
        sections.get(SectionId::DebugLine.name())?;
        let dwarf = Dwarf::load(|id| {
            let bytes = sections.get(id.name()).copied().unwrap_or_default();
            Ok::<_, ()>(EndianSlice::new(bytes, LittleEndian))
        });
        Some(Self { context: addr2line::Context::from_dwarf(dwarf.ok()?).ok()?, code_start })
    }

    fn at(&self, offset: u32) -> Option<Source> {
        let address = u64::from(offset).checked_sub(self.code_start)?;
        let location = self.context.find_location(address).ok()??;
        Some(Source { file: location.file?.into(), line: location.line?, column: location.column })
    }
}

/// The offset in the module of each call, by its offset in the code.
///
/// The device keeps no such table. This machine makes the same code, and can.
#[derive(Clone, Default)]
struct Calls(Arc<Mutex<BTreeMap<u32, Option<u32>>>>);

impl Calls {
    fn find(device: &Device, input: &Input, code_hash: u64) -> Option<BTreeMap<u32, Option<u32>>> {
        let calls = Self::default();
        let compiled = workstation::compile(device, input, Some(Box::new(calls.clone()))).ok()?;
        (compiled.figures.code_hash == code_hash).then_some(())?;
        Some(std::mem::take(&mut *calls.0.lock().ok()?))
    }
}

impl Observer for Calls {
    fn wants_listing(&self) -> bool {
        true
    }

    fn placed(&mut self, function: &Function, id: InstId, offset: u32, _: u32) {
        let mut calls = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        // Code that was given up is written over.
        while calls
            .last_entry()
            .filter(|last| *last.key() >= offset)
            .map(|it| it.remove())
            .is_some()
        {}
        if id != InstId::NONE && function.row(function[id].opcode).has(flag::CALLS) {
            calls.insert(offset, function.positions.get(id));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{demangle, escape};

    #[test]
    fn names_are_demangled_and_stay_text() {
        for (name, shown) in [
            ("_ZN4core9panicking5panic17h0123456789abcdefE", "core::panicking::panic"),
            ("_RNvCs1234_5guest4main", "guest::main"),
            ("_ZN6sensor4readEi", "sensor::read(int)"),
            ("f", "f"),
            ("<&'a T>::größe", "<&'a T>::größe"),
            ("a\x1b[2J\nb\u{9b}\u{202e}", r"a\u{1b}[2J\nb\u{9b}\u{202e}"),
        ] {
            assert_eq!(escape(&demangle(name)), shown);
        }
    }
}
