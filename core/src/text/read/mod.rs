//! Reads MIR. It checks the text's syntax and its names; the verifier checks the function.

mod blocks;
mod error;
mod floats;
mod generic;
mod insertion;
mod instruction;
mod keys;
mod operands;
mod registers;
mod syntax;
mod yaml;

pub use error::ReadError;

use super::names::{Names, Remark};
use super::source::{File, Source, Written};
use crate::ir::generic::{COPY, PHI};
use crate::ir::{Block, ClassId, Entry, Form, Inst, Opcode, Part, Place, Reg, Row, flag};
use crate::target::{Syntax, Target};
use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use error::{LineTable, Reading, Refusal, refuse};
use keys::Keys;
use registers::Registers;

/// Leaves the passes room to add to every table before an index overflows.
const MOST_ROWS: usize = 1 << 14;

/// Reads every function of a file.
pub fn read(target: &Target, bytes: &[u8]) -> Result<File, ReadError> {
    // Bytes that are not UTF-8 do no harm in a comment.
    let text = String::from_utf8_lossy(bytes);
    let text = text.strip_prefix('\u{feff}').unwrap_or(&text);
    let lines = LineTable::new(text);
    read_file(target, text, &lines).map_err(|Refusal { at, message }| {
        let (line, column) = lines.locate(at);
        ReadError { line, column, message }
    })
}

fn read_file<'t>(target: &Target, text: &'t str, lines: &LineTable) -> Reading<'t, File> {
    let Some(syntax) = target.machine.syntax else {
        return refuse!(text, "{} was built without its text form", target.name());
    };
    if let Some(at) = text.find('\0') {
        return refuse!(&text[at..], "this is not UTF-8 text; is it UTF-16, or a binary file?");
    }
    let documents = yaml::documents(text)?;
    let all: Result<Vec<_>, _> = documents.iter().map(|it| Keys::read(target, it)).collect();
    let all = all?;
    let mut file = FileState { physical: registers::physical_names(syntax), symbols: Vec::new() };
    for (index, keys) in all.iter().enumerate() {
        if file.symbol(&unquoted(keys.name)) as usize != index {
            return refuse!(keys.name, "the function '{}' is defined twice", keys.name);
        }
    }
    if all.is_empty() {
        return refuse!(text, "the file holds no function");
    }
    let mut functions = Vec::new();
    for keys in all {
        let name = keys.name;
        let source = read_function(target, syntax, keys, &mut file, lines);
        functions.push(source.map_err(|Refusal { at, message }| Refusal {
            at,
            message: format!("{message} (in function '{name}')"),
        })?);
    }
    Ok(File { functions, symbols: file.symbols })
}

fn unquoted(name: &str) -> String {
    name.replace("''", "'")
}

struct FileState {
    physical: BTreeMap<String, Reg>,
    symbols: Vec<String>,
}

impl FileState {
    fn symbol(&mut self, name: &str) -> u32 {
        let known = self.symbols.iter().position(|known| known == name);
        known.unwrap_or_else(|| {
            self.symbols.push(name.into());
            self.symbols.len() - 1
        }) as u32
    }
}

struct Reader<'r, 't> {
    target: &'r Target,
    syntax: &'static Syntax,
    file: &'r mut FileState,
    keys: Keys<'t>,
    registers: Registers<'t>,
    /// The text gives floats types of their own, so a mismatch is a fault and needs no cast.
    spells_floats: bool,
    block_numbers: BTreeMap<u32, Block>,
    /// How this function writes each symbol.
    symbols: BTreeMap<u32, String>,
    /// The block that is being read.
    items: Vec<Item<'t>>,
}

/// An instruction whose list is not in the pool yet.
struct Item<'t> {
    at: &'t str,
    inst: Inst,
    list: Vec<Entry>,
    /// The positions in a phi's list that are marked `undef`.
    undefined_inputs: Vec<usize>,
    remark: Remark,
}

impl<'t> Item<'t> {
    fn new(at: &'t str, inst: Inst) -> Self {
        Self { at, inst, list: Vec::new(), undefined_inputs: Vec::new(), remark: Remark::default() }
    }
}

fn read_function<'t>(
    target: &Target,
    syntax: &'static Syntax,
    keys: Keys<'t>,
    file: &mut FileState,
    lines: &LineTable,
) -> Reading<'t, Source> {
    let texts = syntax::blocks(keys.body)?;
    if texts.is_empty() {
        return refuse!(keys.body, "the body has no blocks");
    }
    let mut block_numbers = BTreeMap::new();
    for (index, text) in texts.iter().enumerate() {
        if block_numbers.insert(text.number, Block(index as u16)).is_some() {
            return refuse!(text.at, "bb.{} is defined twice", text.number);
        }
    }
    if texts.iter().map(|text| 1 + text.lines.len()).sum::<usize>() > MOST_ROWS / 2 {
        return refuse!(keys.name, "the function has more than {} lines", MOST_ROWS / 2);
    }
    let registers = Registers::collect(target, syntax, &keys.registers, &texts)?;
    let spells_floats =
        registers.rows.iter().any(|it| it.class == ClassId::NONE && it.kind.is_float());
    let (symbols, items) = (BTreeMap::new(), Vec::new());
    let mut reader = Reader {
        target,
        syntax,
        file,
        keys,
        registers,
        spells_floats,
        block_numbers,
        symbols,
        items,
    };
    let (mut headers, mut blocks) = (Vec::new(), Vec::new());
    for (index, text) in texts.iter().enumerate() {
        let mut header = reader.header(text)?;
        header.position = lines.locate(text.at);
        headers.push(header);
        blocks.push(reader.body(Block(index as u16), text)?);
    }
    reader.infer_floats(&mut blocks)?;
    reader.define_undefined_inputs(&mut blocks)?;

    let form = reader.infer_form(&blocks);
    // The allocator could choose a register that the prologue does not save.
    if reader.keys.has_prologue && form < Form::Physical {
        return refuse!(
            reader.keys.name,
            "a function with a prologue cannot have virtual registers or generic operations"
        );
    }
    let (instructions, pool) = reader.flatten(blocks, lines)?;
    Ok(Source {
        name: unquoted(reader.keys.name),
        names: reader.names(),
        form,
        blocks: headers,
        instructions,
        pool,
        registers: reader.registers.rows,
        objects: reader.keys.objects.iter().map(|it| it.object).collect(),
        frame: reader.keys.frame,
        has_prologue: reader.keys.has_prologue,
        parameters: reader.keys.parameters,
        sandbox: reader.keys.sandbox,
        epilogue_label: reader.keys.epilogue_label,
        far: reader.keys.far,
    })
}

impl<'t> Reader<'_, 't> {
    fn row(&self, opcode: Opcode) -> &'static Row {
        &self.target.machine.rows[opcode.index()]
    }

    fn infer_form(&self, blocks: &[Vec<Item>]) -> Form {
        let mut definitions = alloc::vec![0u32; self.registers.rows.len()];
        let (mut generic, mut virtuals, mut phis, mut unframed) = (false, false, false, false);
        for Item { inst, list, .. } in blocks.iter().flatten() {
            let row = self.row(inst.opcode);
            generic |= inst.opcode.needs_selection();
            phis |= inst.opcode == PHI;
            unframed |= inst.opcode == COPY;
            let slots = inst.slots[..row.registers.into()].iter().enumerate();
            let slots = slots.map(|(slot, &register)| (register, slot < row.defs.into()));
            let listed = list.iter().map(|entry| (entry.register, entry.is_definition()));
            for (register, defines) in slots.chain(listed) {
                unframed |= register.as_frame_object().is_some();
                virtuals |= register.is_virtual();
                generic |= self.registers.generic_kind(register).is_some();
                if let Some(count) = definitions.get_mut(register.index()).filter(|_| defines) {
                    *count += if register.part() == Part::Whole { 1 } else { 2 };
                }
            }
        }
        let is_ssa = self.keys.is_ssa.unwrap_or(definitions.iter().all(|&count| count < 2));
        match () {
            () if generic && self.keys.legalized => Form::Legal,
            () if generic => Form::Generic,
            () if virtuals && (phis || is_ssa) => Form::Selected,
            () if virtuals => Form::Virtual,
            () if self.keys.has_prologue && !unframed => Form::Framed,
            () => Form::Physical,
        }
    }

    fn flatten(
        &self,
        blocks: Vec<Vec<Item<'t>>>,
        lines: &LineTable,
    ) -> Reading<'t, (Vec<Written>, Vec<Entry>)> {
        let (mut written, mut pool, mut tables) = (Vec::new(), Vec::new(), BTreeMap::new());
        let mut addresses = Vec::new();
        for (block, items) in blocks.into_iter().enumerate() {
            for Item { at, mut inst, list, remark, .. } in items {
                let row = self.row(inst.opcode);
                if row.has(flag::LIST) {
                    if row.has(flag::BRANCHES) {
                        tables.insert(block as u32, pool.len() as u32);
                    }
                    inst = inst.with_list(pool.len(), list.len());
                    pool.extend(list);
                }
                if pool.len().max(written.len()) > MOST_ROWS {
                    return refuse!(at, "the function is too long");
                }
                if let (true, Place::JumpTable(owner)) = (row.has(flag::PLACE), inst.place()) {
                    addresses.push((written.len(), owner, at));
                }
                let position = lines.locate(at);
                written.push(Written { inst, block: Block(block as u16), position, remark });
            }
        }
        for (index, owner, at) in addresses {
            let Some(&start) = tables.get(&owner) else {
                return refuse!(at, "the table's block has no indirect jump");
            };
            written[index].inst = written[index].inst.with_place(Place::JumpTable(start));
        }
        Ok((written, pool))
    }

    fn names(&self) -> Names {
        let declarations = &self.registers.declarations;
        let numbers = declarations.iter().filter_map(|it| it.name.parse::<u32>().ok());
        let rows = declarations.iter().zip(&self.registers.rows);
        Names {
            registers: declarations.iter().map(|it| it.name.into()).collect(),
            classes: rows.map(|(it, row)| it.class.map(|name| (row.class, name.into()))).collect(),
            next_register: numbers.max().map_or(0, |last| u64::from(last) + 1),
            objects: self.keys.objects.iter().map(|it| (it.id, it.alignment)).collect(),
            symbols: self.symbols.clone(),
            without_banks: self.keys.legalized && !self.keys.has_banks,
            untracked: !self.keys.tracks_liveness,
            remarks: Default::default(),
        }
    }
}
