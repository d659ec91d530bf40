//! What a module keeps about its types, functions, tables, globals and segments.
//!
//! The rows live in caller-lent storage, and point into the module's bytes for everything long.

#![allow(unsafe_code)]

use crate::decode::Reader;
use crate::decode::entries::{BlockType, Description, Export, Space};
use crate::decode::outline::{Contents, Outline, Section};
use crate::interning;
use crate::layout::{SLOT_BYTES, slots_each};
use crate::pace::Pace;
use crate::storage::{GRAIN, Plain, Rows, Storage, bytes_for};
use crate::types::{
    Bounds, EXN_REF, EXTERN_REF, F32, F64, FUNC_REF, I32, I64, TypeCode, V128, VECTORS,
};
use crate::{ExternType, FuncType, GlobalType, MemoryType, Mutability, TableType, features};
use core::ops::Range;

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct TypeRow {
    /// Where the parameter types start: in the module, or in its respelt type section.
    pub offset: u32,
    pub params: u16,
    pub results: u16,
    /// The first type that equals this one.
    pub canonical: u16,
    /// The bytes between the parameter types and the result types.
    pub gap: u8,
    /// Which adapters the type needs: [`Self::INBOUND`] and [`Self::OUTBOUND`].
    pub adapters: u8,
}

impl TypeRow {
    /// Functions of this type are called from outside their instance.
    pub const INBOUND: u8 = 1;
    /// The module calls functions of this type that are outside its instance.
    pub const OUTBOUND: u8 = 2;
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct FunctionRow {
    /// A canonical type index.
    pub type_index: u16,
    /// Zero unless references to the function may exist. For a defined function it is then one
    /// more than the index of its record in an instance.
    pub record: u16,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct TableRow {
    minimum: u32,
    maximum: u32,
    has_maximum: u16,
    element: u16,
}

impl From<TableType> for TableRow {
    fn from(TableType { element, length }: TableType) -> Self {
        Self {
            minimum: length.minimum,
            maximum: length.maximum.unwrap_or(0),
            has_maximum: length.maximum.is_some().into(),
            element: element.into(),
        }
    }
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct GlobalRow {
    pub content: TypeCode,
    pub mutable: u8,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct ElementRow {
    /// Where the count of items is in the module.
    pub offset: u32,
    pub element: u16,
    pub expressions: u16,
}

// SAFETY: the row is `repr(C)`, and its fields are integers that leave no gap.
unsafe impl Plain for TypeRow {}
// SAFETY: as above.
unsafe impl Plain for FunctionRow {}
// SAFETY: as above.
unsafe impl Plain for TableRow {}
// SAFETY: as above.
unsafe impl Plain for GlobalRow {}
// SAFETY: as above.
unsafe impl Plain for ElementRow {}
// SAFETY: as above.
unsafe impl Plain for Contents {}

pub(crate) struct Declarations<'m> {
    pub outline: Outline<'m>,
    pub types: Rows<'m, TypeRow>,
    pub functions: Rows<'m, FunctionRow>,
    pub tables: Rows<'m, TableRow>,
    pub globals: Rows<'m, GlobalRow>,
    pub elements: Rows<'m, ElementRow>,
    /// Where the length of each data segment is in the module.
    pub data: Rows<'m, u32>,
    /// A hash table of where each export is in the module.
    pub exports: Rows<'m, u32>,
    pub export_seed: u32,
    /// What few modules have: where the type of each memory after the first is in the module, the
    /// canonical type of each tag, and a copy of the type section with one byte for every value type.
    rare: Rows<'m, u32>,
    /// The first memory.
    pub memory: Option<MemoryType>,
    /// That is never smaller than this.
    pub least_memory_bytes: u32,
    /// The most slots that the values of any tag take.
    pub widest_tag: u16,
    /// The most slots of any tail call that may pass its values through the context, or zero.
    pub widest_tail_call: u16,
    /// Code tests for an exception after each call.
    pub may_catch: bool,
    /// It may have several memories.
    pub takes_memories: bool,
    #[cfg(feature = "images")]
    pub has_extended_constants: bool,
    /// How many defined functions have a record.
    pub records: u16,
    /// Function references may pass between an instance and the world, so any of its tables may
    /// hold a stranger, and any of its references may be called by one.
    pub open: bool,
    /// Some function type has a vector.
    #[cfg(feature = "vectors")]
    pub passes_vectors: bool,
}

impl<'m> Declarations<'m> {
    pub fn storage_bytes(outline: &Outline<'_>) -> usize {
        bytes_for::<TypeRow>(outline.total(Section::Type))
            + bytes_for::<FunctionRow>(outline.total(Section::Function))
            + bytes_for::<TableRow>(outline.total(Section::Table))
            + bytes_for::<GlobalRow>(outline.total(Section::Global))
            + bytes_for::<ElementRow>(outline.total(Section::Element))
            + bytes_for::<u32>(outline.total(Section::Data))
            + bytes_for::<u32>(interning::slot_count(outline.count(Section::Export)))
            + bytes_for::<u32>(Self::rare_words(outline))
    }

    fn further_memories(outline: &Outline<'_>) -> usize {
        if features::MULTI_MEMORY { outline.total(Section::Memory).saturating_sub(1) } else { 0 }
    }

    fn respelt_start(outline: &Outline<'_>) -> usize {
        let tags = if features::EXCEPTIONS { outline.total(Section::Tag) } else { 0 };
        Self::further_memories(outline) + tags
    }

    fn rare_words(outline: &Outline<'_>) -> usize {
        Self::respelt_start(outline) + outline.contents.respelt_bytes.div_ceil(4) as usize
    }

    /// Blank rows, for validation to fill.
    pub fn new(outline: Outline<'m>, storage: &mut Storage<'m>) -> Self {
        Self {
            types: storage.take(outline.total(Section::Type)),
            functions: storage.take(outline.total(Section::Function)),
            tables: storage.take(outline.total(Section::Table)),
            globals: storage.take(outline.total(Section::Global)),
            elements: storage.take(outline.total(Section::Element)),
            data: storage.take(outline.total(Section::Data)),
            exports: storage.take(interning::slot_count(outline.count(Section::Export))),
            export_seed: 0,
            rare: storage.take(Self::rare_words(&outline)),
            memory: None,
            least_memory_bytes: 0,
            widest_tag: 0,
            widest_tail_call: 0,
            may_catch: features::EXCEPTIONS && outline.total(Section::Tag) != 0,
            takes_memories: false,
            #[cfg(feature = "images")]
            has_extended_constants: false,
            records: 0,
            open: false,
            #[cfg(feature = "vectors")]
            passes_vectors: false,
            outline,
        }
    }

    /// The bytes of the tables that [`Self::new`] takes before `data`, and of those after it.
    #[cfg(feature = "images")]
    pub fn rows_around_data(&self) -> ([&[u8]; 5], [&[u8]; 2]) {
        use crate::storage::as_bytes;
        let Self { types, functions, tables, globals, elements, exports, rare, .. } = self;
        let before = [
            as_bytes(types),
            as_bytes(functions),
            as_bytes(tables),
            as_bytes(globals),
            as_bytes(elements),
        ];
        (before, [as_bytes(exports), as_bytes(rare)])
    }

    /// The type with this index, or the empty type if there is none.
    pub fn signature(&self, type_index: usize) -> FuncType<'m> {
        let row = self.types.get(type_index).copied().unwrap_or_default();
        let wasm = if self.outline.contents.respelt_bytes == 0 {
            self.outline.wasm
        } else {
            self.respelt()
        };
        let codes = |start, count| wasm.get(start..start + usize::from(count)).unwrap_or_default();
        let start = row.offset as usize;
        let results = start + usize::from(row.params) + usize::from(row.gap);
        FuncType { params: codes(start, row.params), results: codes(results, row.results) }
    }

    /// Makes the copy of the type section hold `code` at a position.
    pub fn respell(&mut self, position: usize, code: TypeCode) {
        let word = self.rare.get_mut(Self::respelt_start(&self.outline) + position / 4);
        if let Some(word) = word {
            let mut bytes = word.to_ne_bytes();
            bytes[position % 4] = code;
            *word = u32::from_ne_bytes(bytes);
        }
    }

    #[cold]
    fn respelt(&self) -> &'m [u8] {
        let words = self.rare.get(Self::respelt_start(&self.outline)..).unwrap_or_default();
        // SAFETY: the words are borrowed for `'m`. Validation writes them while it reads the type
        // section, and keeps no signature from one type to the next.
        unsafe { core::slice::from_raw_parts(words.as_ptr().cast(), size_of_val(words)) }
    }

    /// What every function must do for the sake of others. Validating a body may add to it.
    pub fn duties(&self) -> (bool, bool) {
        (self.catches(), self.tail_slots() != 0)
    }

    pub fn catches(&self) -> bool {
        features::EXCEPTIONS && self.may_catch
    }

    /// The size of the context's area for tail calls.
    pub fn tail_slots(&self) -> usize {
        if features::TAIL_CALLS { self.widest_tail_call.into() } else { 0 }
    }

    pub fn tag_count(&self) -> usize {
        Self::respelt_start(&self.outline) - Self::further_memories(&self.outline)
    }

    pub fn set_tag(&mut self, tag: usize, canonical_type: usize) {
        if let Some(row) = self.rare.get_mut(Self::further_memories(&self.outline) + tag) {
            *row = canonical_type as u32;
        }
    }

    pub fn tag_type(&self, tag: usize) -> Option<usize> {
        (tag < self.tag_count()).then_some(())?;
        Some(*self.rare.get(Self::further_memories(&self.outline) + tag)? as usize)
    }

    /// The types of the values that a tag's exceptions carry.
    pub fn payload(&self, tag: usize) -> &'m [TypeCode] {
        self.tag_type(tag).map_or(&[], |type_index| self.signature(type_index).params)
    }

    /// Notes a memory whose type lies at `position` in the module.
    pub fn set_memory(&mut self, index: usize, memory: MemoryType, position: usize) {
        if index == 0 {
            self.memory = Some(memory);
        } else if let Some(row) = self.rare.get_mut(index - 1).filter(|_| features::MULTI_MEMORY) {
            *row = position as u32;
        }
    }

    pub fn memory_count(&self) -> usize {
        usize::from(self.memory.is_some()) + Self::further_memories(&self.outline)
    }

    pub fn defined_memories(&self) -> Range<usize> {
        self.outline.imported(Space::Memory)..self.memory_count()
    }

    pub fn memory_type(&self, index: usize) -> Option<MemoryType> {
        let Some(further) = index.checked_sub(1) else { return self.memory };
        (further < Self::further_memories(&self.outline)).then_some(())?;
        Some(Reader::new(self.outline.wasm, *self.rare.get(further)? as usize).memory_type())
    }

    /// Only a memory that the module defines can be lent less than it declares.
    pub fn settle_least_memory(&mut self, partial_bytes: Option<u32>) {
        let declared = self.memory.map_or(0, |memory| memory.minimum_bytes() as u32);
        let partial_bytes = partial_bytes.filter(|_| self.outline.imported(Space::Memory) == 0);
        self.least_memory_bytes = declared.min(partial_bytes.unwrap_or(declared));
    }

    /// What code takes a memory's size to be at least.
    pub fn least_bytes_of(&self, memory: usize) -> u32 {
        if memory == 0 || !features::MULTI_MEMORY {
            return self.least_memory_bytes;
        }
        self.memory_type(memory).map_or(0, |memory| memory.minimum_bytes() as u32)
    }

    /// What the defined memories need, each on a boundary.
    pub fn least_buffer_bytes(&self) -> u64 {
        self.defined_memories().fold(0, |bytes: u64, memory| {
            bytes.next_multiple_of(GRAIN as u64) + u64::from(self.least_bytes_of(memory))
        })
    }

    /// The slot of `exports` that has this name, or else the empty one where it belongs.
    pub fn export_slot(&self, name: &[u8], pace: &Pace<'_>) -> Option<usize> {
        let key_of = |offset| [Reader::new(self.outline.wasm, offset as usize).sized(), &[]];
        interning::find(&self.exports, self.export_seed, [name, &[]], &key_of, pace)
    }

    pub fn export(&self, name: &[u8], pace: &Pace<'_>) -> Option<Export<'m>> {
        let offset = *self.exports.get(self.export_slot(name, pace)?)?;
        (offset != 0).then(|| Reader::new(self.outline.wasm, offset as usize).export())
    }

    pub fn canonical(&self, type_index: usize) -> usize {
        self.types.get(type_index).map_or(0, |row| row.canonical.into())
    }

    pub fn function(&self, function: usize) -> FunctionRow {
        self.functions.get(function).copied().unwrap_or_default()
    }

    pub fn function_signature(&self, function: usize) -> FuncType<'m> {
        self.signature(self.function(function).type_index.into())
    }

    /// The distance between the values of one of the module's lists, in an area.
    #[inline(always)]
    pub fn slot_bytes(&self, codes: &[TypeCode]) -> u32 {
        let is_possible = core::cfg_select! {
            feature = "vectors" => { self.passes_vectors }
            _ => { false }
        };
        SLOT_BYTES * if is_possible { slots_each(codes) as u32 } else { 1 }
    }

    pub fn block_signature(&self, block: BlockType) -> FuncType<'m> {
        if block.0 < BlockType::INLINE {
            return self.signature(block.0.into());
        }
        let results: &[TypeCode] = match block.0 as TypeCode {
            I32 => &[I32],
            I64 => &[I64],
            F32 => &[F32],
            F64 => &[F64],
            V128 if VECTORS => &[V128],
            FUNC_REF => &[FUNC_REF],
            EXTERN_REF => &[EXTERN_REF],
            EXN_REF => &[EXN_REF],
            _ => &[],
        };
        FuncType { params: &[], results }
    }

    pub fn table(&self, table: usize) -> TableType {
        let row = self.tables.get(table).copied().unwrap_or_default();
        let maximum = (row.has_maximum != 0).then_some(row.maximum);
        let length = Bounds { minimum: row.minimum, maximum };
        TableType { element: row.element as TypeCode, length }
    }

    pub fn global(&self, global: usize) -> GlobalType {
        let row = self.globals.get(global).copied().unwrap_or_default();
        let mutability = if row.mutable == 0 { Mutability::Const } else { Mutability::Var };
        GlobalType { content: row.content, mutability }
    }

    /// Whether the table exists, and the world may write to it. A stale handle can name any table,
    /// and code that is not open would run a stranger as its own.
    pub fn can_lend_table(&self, table: usize) -> bool {
        self.tables.get(table).is_some_and(|row| self.open || row.element != u16::from(FUNC_REF))
    }

    /// The same for a global, whose value can end up in a table.
    pub fn can_lend_global(&self, global: usize) -> bool {
        self.globals.get(global).is_some_and(|row| self.open || row.content != FUNC_REF)
    }

    /// The description of an index, if the space has that index.
    pub fn describe(&self, space: Space, index: usize) -> Option<Description> {
        match space {
            Space::Function => {
                let type_index = self.functions.get(index)?.type_index.into();
                Some(Description::Function { type_index })
            }
            Space::Table => self.tables.get(index).map(|_| Description::Table(self.table(index))),
            Space::Memory => self.memory_type(index).map(Description::Memory),
            Space::Tag => self.tag_type(index).map(|type_index| Description::Tag { type_index }),
            Space::Global => {
                self.globals.get(index).map(|_| Description::Global(self.global(index)))
            }
        }
    }

    pub fn extern_type(&self, description: Description) -> ExternType<'m> {
        match description {
            Description::Function { type_index } => ExternType::Func(self.signature(type_index)),
            Description::Tag { type_index } => ExternType::Tag(self.signature(type_index)),
            Description::Table(table) => ExternType::Table(table),
            Description::Memory(memory) => ExternType::Memory(memory),
            Description::Global(global) => ExternType::Global(global),
        }
    }

    /// Asks for one of the adapters of a canonical type.
    pub fn need_adapter(&mut self, type_index: usize, adapter: u8) {
        if let Some(row) = self.types.get_mut(type_index) {
            row.adapters |= adapter;
        }
    }
}
