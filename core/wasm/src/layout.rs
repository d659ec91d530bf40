//! Where compiled code finds things in its instance's context, on a target of any word size.

use crate::declarations::Declarations;
use crate::decode::entries::Space;
use crate::storage::GRAIN;
use crate::types::{TypeCode, VECTORS, is_vector};
use thimble_core::sandbox::ContextHeader;

/// The words that follow the back end's header.
#[derive(Clone, Copy)]
pub(crate) enum Word {
    /// The address of the routine behind each [`Service`].
    Service = ContextHeader::WORDS as isize,
    MemoryCopy,
    MemoryFill,
    /// The address of the routine that calls a function outside the instance.
    CallOut,
    /// The address of the interrupt flag.
    Interrupt,
    /// What an adapter is about to call: code for an inbound one, a record for an outbound one.
    Callee,
    /// The module offset of the call that an outbound adapter is making.
    CallSite,
}

pub(crate) const FIXED_WORDS: u32 = Word::CallSite as u32 + 1;

/// The rare operators, which share one routine.
#[derive(Clone, Copy)]
pub(crate) enum Service {
    MemoryGrow,
    MemoryInit,
    TableInit,
    TableCopy,
    TableGrow,
    TableFill,
    Interrupt,
}

impl Service {
    /// Packs the request into a word. The limits on tables and segments make it fit.
    pub const fn with(self, table: usize, source: usize) -> u32 {
        self as u32 | (table as u32) << 3 | (source as u32) << 10
    }

    /// Undoes [`Self::with`].
    pub const fn decode(request: u32) -> (Self, usize, usize) {
        let service = match request & 7 {
            0 => Self::MemoryGrow,
            1 => Self::MemoryInit,
            2 => Self::TableInit,
            3 => Self::TableCopy,
            4 => Self::TableGrow,
            5 => Self::TableFill,
            _ => Self::Interrupt,
        };
        (service, (request >> 3 & 0x7f) as usize, (request >> 10) as usize)
    }
}

/// A global, or an argument or result on its way through memory, takes this much.
pub(crate) const SLOT_BYTES: u32 = 8;
/// The most slots that a value takes.
pub(crate) const WIDEST: usize = 1 + VECTORS as usize;

/// How many slots each value of a list takes: two if any is a vector, so that an index tells its place.
#[inline(always)]
pub(crate) const fn slots_each(mut codes: &[TypeCode]) -> usize {
    while VECTORS && let [first, rest @ ..] = codes {
        if is_vector(*first) {
            return 2;
        }
        codes = rest;
    }
    1
}

/// The words of a table that compiled code reads.
pub(crate) const TABLE_ELEMENTS: u32 = 0;
pub(crate) const TABLE_LENGTH: u32 = 1;
/// The words of a function's record that compiled code reads.
pub(crate) const RECORD_KEY: u32 = 0;
pub(crate) const RECORD_CODE: u32 = 1;

/// The size of a table's state, and of a memory's.
pub(crate) const fn growable_bytes(word_bytes: u32) -> u32 {
    3 * word_bytes + 16
}

pub(crate) const fn record_bytes(word_bytes: u32) -> u32 {
    2 * word_bytes + 8
}

/// The key of a type in a module that is not open. It is odd, so it is no other module's key.
pub(crate) const fn closed_key(type_index: usize) -> usize {
    2 * type_index + 1
}

/// Byte offsets from the context. An import's place holds a pointer to the real thing.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub word_bytes: u32,
    globals: u32,
    /// For each global: twice a slot if any is a vector.
    #[cfg(feature = "vectors")]
    global_bytes: u32,
    tables: u32,
    imports: u32,
    types: u32,
    records: u32,
    element_flags: u32,
    data_flags: u32,
    pub total_bytes: u32,
}

impl Layout {
    pub fn new(module: &Declarations<'_>, word_bytes: u32) -> Self {
        let globals = (FIXED_WORDS * word_bytes).next_multiple_of(SLOT_BYTES);
        let is_wide = module.globals.iter().any(|row| is_vector(row.content));
        let global_bytes = SLOT_BYTES << u32::from(is_wide);
        let tables = globals + module.globals.len() as u32 * global_bytes;
        let imports = tables + module.tables.len() as u32 * growable_bytes(word_bytes);
        let types = imports + module.outline.imported(Space::Function) as u32 * word_bytes;
        let records = types + if module.open { module.types.len() as u32 * word_bytes } else { 0 };
        let element_flags = records + u32::from(module.records) * record_bytes(word_bytes);
        let data_flags = element_flags + module.elements.len() as u32;
        let total_bytes = (data_flags + module.data.len() as u32).next_multiple_of(GRAIN as u32);
        Self {
            word_bytes,
            globals,
            #[cfg(feature = "vectors")]
            global_bytes,
            tables,
            imports,
            types,
            records,
            element_flags,
            data_flags,
            total_bytes,
        }
    }

    pub fn word(&self, word: Word) -> u32 {
        word as u32 * self.word_bytes
    }

    pub fn global(&self, index: usize) -> u32 {
        let each = core::cfg_select! {
            feature = "vectors" => { self.global_bytes }
            _ => { SLOT_BYTES }
        };
        self.globals + index as u32 * each
    }

    pub fn table(&self, index: usize) -> u32 {
        self.tables + index as u32 * growable_bytes(self.word_bytes)
    }

    pub fn imported_function(&self, index: usize) -> u32 {
        self.imports + index as u32 * self.word_bytes
    }

    /// In an open module, a word that holds the type's outbound adapter. Its address is the key
    /// of the type, so one comparison tells that a callee has this type and this instance.
    pub fn type_word(&self, type_index: usize) -> u32 {
        self.types + type_index as u32 * self.word_bytes
    }

    /// Takes the `record` of a defined function's row.
    pub fn record(&self, record: u16) -> u32 {
        self.records + (u32::from(record) - 1) * record_bytes(self.word_bytes)
    }

    /// The bytes that say which segments are dropped.
    pub fn dropped_flags(&self) -> core::ops::Range<u32> {
        self.element_flags..self.total_bytes
    }

    /// A byte that is set once the segment is dropped.
    pub fn element_dropped(&self, segment: usize) -> u32 {
        self.element_flags + segment as u32
    }

    /// A byte that is set once the segment is dropped.
    pub fn data_dropped(&self, segment: usize) -> u32 {
        self.data_flags + segment as u32
    }
}
