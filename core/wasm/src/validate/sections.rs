//! Validates everything but the function bodies, and fills in the declarations.
//!
//! Memory: none of the arena.

use crate::declarations::{Declarations, ElementRow, GlobalRow, TypeRow};
use crate::decode::Reader;
use crate::decode::entries::{Constant, Description, Mode, Space};
use crate::decode::outline::Section;
use crate::error::Refusal;
use crate::interning;
use crate::layout::slots_of;
use crate::pace::Pace;
use crate::types::{FUNC_REF, I32, TypeCode};
use crate::{Cause, FuncType, Mutability, features, limits};
use thimble_core::arena::at_mut;

const UNKNOWN: [Cause; 5] = {
    use Cause::*;
    [UnknownFunction, UnknownTable, UnknownMemory, UnknownGlobal, UnknownTag]
};

/// The sections that are checked here, in an order in which each needs only those before it.
const ORDER: [Section; 10] = {
    use Section::*;
    [Type, Import, Function, Table, Memory, Tag, Global, Export, Element, Data]
};

/// `type_slots` are zeros, more of them than there are types. If `pace` gives up, so does this.
pub(crate) fn validate_sections(
    module: &mut Declarations<'_>,
    type_slots: &mut [u32],
    pace: &Pace<'_>,
) -> Result<(), Refusal> {
    let has_few = module.takes_memories || module.outline.total(Section::Memory) <= 1;
    module.outline.require(has_few, Section::Memory, Cause::MultipleMemories)?;
    let seed = |section| interning::hash(0, module.outline.reader(section).rest(), pace);
    let type_seed = seed(Section::Type);
    module.export_seed = seed(Section::Export);
    let reader = module.outline.reader(Section::Type);
    let mut checker = Checker { module, reader, type_slots, type_seed, declared: [0; 5], pace };
    for section in ORDER {
        checker.reader = checker.module.outline.reader(section);
        for index in 0..checker.module.outline.count(section) {
            checker.reader.mark = checker.reader.position;
            checker.entry(section, index);
            checker.count_work(2);
            checker.reader.status()?;
        }
        checker.reader.finish()?;
    }
    checker.start();
    if checker.module.open {
        for function in 0..checker.module.functions.len() {
            if checker.module.function(function).record != 0 {
                checker.expose(function);
            }
            checker.count_work(1);
        }
    }
    checker.reader.status()
}

/// Fills an empty slot, and gives what the slot then holds.
fn claim(slot: &mut u32, entry: u32) -> u32 {
    if *slot == 0 {
        *slot = entry;
    }
    *slot
}

struct Checker<'c, 'm> {
    module: &'c mut Declarations<'m>,
    reader: Reader<'m>,
    /// A hash table of one more than the index of each distinct type.
    type_slots: &'c mut [u32],
    type_seed: u32,
    /// How many entries each index space has so far.
    declared: [usize; 5],
    pace: &'c Pace<'c>,
}

impl Checker<'_, '_> {
    fn count_work(&mut self, units: usize) {
        self.reader.require(self.pace.spend(units), Cause::UnexpectedEnd);
    }

    fn entry(&mut self, section: Section, index: usize) {
        let space = match section {
            Section::Type => return self.function_type(index),
            Section::Import => return self.import(),
            Section::Export => return self.export(),
            Section::Element => return self.element_segment(index),
            Section::Data => return self.data_segment(index),
            Section::Function => Space::Function,
            Section::Table => Space::Table,
            Section::Memory => Space::Memory,
            Section::Tag if features::EXCEPTIONS => Space::Tag,
            _ => Space::Global,
        };
        let (position, description) = (self.reader.position, self.reader.description(space));
        if let Description::Global(global) = description {
            let first_value = self.reader.constant();
            self.constant(first_value, global.content);
        }
        self.declare(space, description, position);
    }

    /// Gives where the types start, and how many there are. In the section's copy they follow
    /// `after`, or else start as far from its end as they do in the module.
    fn value_types(&mut self, after: Option<usize>) -> (usize, usize) {
        let count = self.reader.count();
        self.reader.require(count <= limits::PARAMETERS, Cause::TooManyParameters);
        let respelt_bytes = self.module.outline.contents.respelt_bytes as usize;
        let start = match (respelt_bytes, after) {
            (0, _) => self.reader.position,
            (_, Some(after)) => after,
            (_, None) => respelt_bytes.saturating_sub(self.reader.remaining()),
        };
        self.count_work(count / 4);
        for position in start..start + count.min(limits::PARAMETERS) {
            let code = self.reader.value_type();
            self.module.open |= code == FUNC_REF;
            if respelt_bytes != 0 {
                self.module.respell(position, code);
            }
            #[cfg(feature = "vectors")]
            {
                self.module.passes_vectors |= code == crate::types::V128;
            }
        }
        (start, count)
    }

    fn function_type(&mut self, index: usize) {
        match self.reader.byte() {
            0x60 => {}
            0x4e..=0x50 | 0x5e | 0x5f => self.reader.reject(Cause::GarbageCollection),
            _ => self.reader.reject(Cause::TypeEncoding),
        }
        let (offset, params) = self.value_types(None);
        let (results_offset, results) = self.value_types(Some(offset + params));
        if self.reader.failed() {
            return;
        }
        *at_mut(&mut self.module.types, index) = TypeRow {
            offset: offset as u32,
            params: params as u16,
            results: results as u16,
            gap: (results_offset - offset - params) as u8,
            ..TypeRow::default()
        };
        let key_of = |entry: u32| {
            let FuncType { params, results } = self.module.signature(entry as usize - 1);
            [params, results]
        };
        let own = index as u32 + 1;
        let slot =
            interning::find(self.type_slots, self.type_seed, key_of(own), &key_of, self.pace);
        let first = slot.map_or(own, |slot| claim(at_mut(self.type_slots, slot), own));
        at_mut(&mut self.module.types, index).canonical = first as u16 - 1;
    }

    fn declare(&mut self, space: Space, description: Description, position: usize) {
        let index = self.declared[space as usize];
        self.declared[space as usize] += 1;
        let module = &mut *self.module;
        match description {
            Description::Function { type_index } => {
                self.reader.require(type_index < module.types.len(), Cause::UnknownType);
                at_mut(&mut module.functions, index).type_index =
                    module.canonical(type_index) as u16;
            }
            Description::Table(table) => *at_mut(&mut module.tables, index) = table.into(),
            Description::Memory(memory) => module.set_memory(index, memory, position),
            Description::Tag { .. } if !features::EXCEPTIONS => {}
            Description::Tag { type_index } => {
                self.reader.require(type_index < module.types.len(), Cause::UnknownType);
                let FuncType { params, results } = module.signature(type_index);
                self.reader.require(results.is_empty(), Cause::TagResults);
                module.widest_tag = module.widest_tag.max(slots_of(params) as u16);
                self.pace.spend(params.len() / 16);
                module.set_tag(index, module.canonical(type_index));
            }
            Description::Global(global) => {
                let mutable = (global.mutability == Mutability::Var).into();
                *at_mut(&mut module.globals, index) =
                    GlobalRow { content: global.content, mutable };
            }
        }
    }

    /// Notes that the world can reach something that the module uses.
    fn share(&mut self, description: Description) {
        self.module.open |= match description {
            Description::Table(table) => table.element == FUNC_REF,
            Description::Global(global) => global.content == FUNC_REF,
            _ => false,
        };
    }

    fn import(&mut self) {
        let import = self.reader.import();
        self.declare(import.space, import.description, import.position);
        self.share(import.description);
    }

    fn describe(&mut self, space: Space, index: usize) -> Option<Description> {
        let description = self.module.describe(space, index);
        self.reader.require(description.is_some(), UNKNOWN[space as usize]);
        description
    }

    fn export(&mut self) {
        self.reader.check_names(1, self.pace);
        let (export, own) = (self.reader.export(), self.reader.mark as u32);
        let slot = self.module.export_slot(export.name, self.pace);
        let first = slot.map_or(own, |slot| claim(at_mut(&mut self.module.exports, slot), own));
        self.reader.require(first == own, Cause::DuplicateExport);
        match self.describe(export.space, export.index) {
            Some(Description::Function { .. }) => self.expose(export.index),
            Some(description) => self.share(description),
            None => {}
        }
    }

    fn is_imported(&self, function: usize) -> bool {
        function < self.module.outline.imported(Space::Function)
    }

    /// Allows references to a function.
    fn refer_to(&mut self, function: usize) {
        let is_defined = !self.is_imported(function);
        let Some(row) = self.module.functions.get_mut(function) else {
            return self.reader.refuse(Cause::UnknownFunction);
        };
        if row.record == 0 {
            self.module.records += u16::from(is_defined);
            row.record = self.module.records.max(1);
        }
        // A table that holds an imported function holds a stranger.
        self.module.open |= !is_defined;
    }

    /// Allows calls to a function from outside its instance.
    fn expose(&mut self, function: usize) {
        self.refer_to(function);
        if !self.is_imported(function) {
            let type_index = self.module.function(function).type_index;
            self.module.need_adapter(type_index.into(), TypeRow::INBOUND);
        }
    }

    fn start(&mut self) {
        if !self.module.outline.has(Section::Start) {
            return;
        }
        self.reader = self.module.outline.reader(Section::Start);
        self.reader.mark -= 1;
        let function = self.module.outline.count(Section::Start);
        self.describe(Space::Function, function);
        let is_plain = self.module.function_signature(function) == FuncType::default();
        self.reader.require(is_plain, Cause::StartType);
        let type_index = self.module.function(function).type_index;
        self.module.need_adapter(type_index.into(), TypeRow::INBOUND);
    }

    fn constant(&mut self, constant: Constant, wanted: TypeCode) {
        let found = match constant {
            Constant::Extended(position) if features::EXTENDED_CONSTANTS => {
                #[cfg(feature = "images")]
                {
                    self.module.has_extended_constants = true;
                }
                self.type_of_extended(position)
            }
            plain => self.type_of_plain(plain),
        };
        self.reader.require(found == wanted, Cause::TypeMismatch);
    }

    #[inline(never)]
    fn type_of_extended(&mut self, position: usize) -> TypeCode {
        // It has been read to its end, unless the reader has failed.
        self.reader.status().map_or(0, |()| {
            let found =
                Reader::new(self.module.outline.wasm, position).fold_constant(&mut |next| {
                    self.count_work(1);
                    u64::from(match next {
                        Ok(plain) => self.type_of_plain(plain),
                        Err((operator, left, right)) => {
                            let fit = [left, right] == [operator.operand.into(); 2];
                            self.reader.require(fit, Cause::TypeMismatch);
                            operator.result
                        }
                    })
                });
            found.inspect_err(|&cause| self.reader.refuse(cause)).unwrap_or(0) as TypeCode
        })
    }

    fn type_of_plain(&mut self, constant: Constant) -> TypeCode {
        match constant {
            Constant::Bits(found, _) => found,
            Constant::Extended(_) => 0,
            Constant::Function(function) => {
                self.refer_to(function);
                FUNC_REF
            }
            Constant::Global(index) => {
                let is_imported = index < self.module.outline.imported(Space::Global);
                self.reader
                    .require(index < self.declared[Space::Global as usize], Cause::UnknownGlobal);
                let global = self.module.global(index);
                self.reader
                    .require(global.mutability == Mutability::Const, Cause::ConstantRequired);
                self.reader.require(is_imported, Cause::OwnGlobalInConstant);
                global.content
            }
        }
    }

    fn element_segment(&mut self, index: usize) {
        let header = self.reader.element_header();
        if let Mode::Active { target, start } = header.mode {
            self.describe(Space::Table, target);
            self.constant(start, I32);
            let fits = self.module.table(target).element == header.element;
            self.reader.require(fits, Cause::TypeMismatch);
        }
        *at_mut(&mut self.module.elements, index) = ElementRow {
            offset: self.reader.position as u32,
            element: header.element.into(),
            expressions: header.expressions.into(),
        };
        for _ in 0..self.reader.count() {
            self.reader.mark = self.reader.position;
            let item = self.reader.element_item(header.expressions);
            self.constant(item, header.element);
            self.count_work(1);
            if self.reader.failed() {
                return;
            }
        }
    }

    fn data_segment(&mut self, index: usize) {
        if let Mode::Active { target, start } = self.reader.data_header() {
            self.describe(Space::Memory, target);
            self.constant(start, I32);
        }
        *at_mut(&mut self.module.data, index) = self.reader.position as u32;
        self.reader.sized();
    }
}
