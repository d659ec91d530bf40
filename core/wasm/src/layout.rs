//! Where compiled code finds things in its instance's context, on a target of any word size.

use crate::declarations::Declarations;
use crate::decode::entries::Space;
use crate::storage::GRAIN;
use crate::types::{EXN_REF, EXTERN_REF, FUNC_REF, TypeCode, VECTORS, is_vector};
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
    /// The module offset of the call that an outbound adapter is making, perhaps with [`TAIL_SITE`].
    CallSite,
    /// Not zero from when a host function that was called directly has failed, until the trap.
    Failed,
    /// An `i32`: the part of the store's fuel that the running code has. Below zero it pauses.
    Fuel,
    /// The address of the values of the exception that is being thrown, or zero.
    Exception,
    /// Where the several results go of a function whose arguments are in the area for tail calls.
    ResultArea,
    /// The stack pointer with which the innermost entry called its function, if there is that area.
    FirstFrame,
}

pub(crate) const FIXED_WORDS: u32 = Word::FirstFrame as u32 + 1;

/// Marks the site of a tail call.
pub(crate) const TAIL_SITE: usize = 1 << 31;
/// What `memory.grow` and `table.grow` get from their service if the host has stopped it.
pub(crate) const STOPPED: u32 = -2_i32 as u32;

/// Every target has this many argument registers.
pub(crate) const REGISTER_WORDS: usize = 6;

/// The parts of an exception that compiled code uses, as offsets from its values.
pub(crate) const EXCEPTION_TAG: i32 = -24;
pub(crate) const EXCEPTION_REFERENCE: i32 = -16;
pub(crate) const EXCEPTION_IS_HELD: i32 = -4;

/// The rare operators, which share one routine.
#[derive(Clone, Copy)]
pub(crate) enum Service {
    MemoryGrow,
    MemoryInit,
    TableInit,
    TableCopy,
    TableGrow,
    TableFill,
    /// These two serve every memory but the first.
    MemoryCopy,
    MemoryFill,
    Throw,
    ThrowAgain,
}

impl Service {
    /// Packs the request into a word. The limits on tables, memories, tags and segments make it fit.
    pub const fn with(self, target: usize, source: usize) -> u32 {
        self as u32 | (target as u32) << 4 | (source as u32) << 11
    }

    /// Undoes [`Self::with`].
    pub const fn decode(request: u32) -> (Self, usize, usize) {
        let service = match request & 15 {
            0 => Self::MemoryGrow,
            1 => Self::MemoryInit,
            2 => Self::TableInit,
            3 => Self::TableCopy,
            4 => Self::TableGrow,
            5 => Self::TableFill,
            6 => Self::MemoryCopy,
            7 => Self::MemoryFill,
            8 => Self::Throw,
            _ => Self::ThrowAgain,
        };
        (service, (request >> 4 & 0x7f) as usize, (request >> 11) as usize)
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

/// How many slots a whole list takes.
pub(crate) const fn slots_of(codes: &[TypeCode]) -> usize {
    codes.len() * slots_each(codes)
}

/// The words of a table, or of a memory after the first, that compiled code reads.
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
    2 * word_bytes + 16
}

/// An imported function has the address of its record, and then that of the code to call.
pub(crate) const IMPORT_CODE: u32 = 1;

/// A signature as one number, with a decimal digit for each value. It is zero for more than eight values.
pub(crate) const fn shape(params: &[TypeCode], results: &[TypeCode]) -> u32 {
    const fn with_digits(mut shape: u32, mut codes: &[TypeCode]) -> u32 {
        while let [code, rest @ ..] = codes {
            let digit = match *code {
                FUNC_REF => 6,
                EXTERN_REF => 7,
                EXN_REF => 8,
                number => 0x80 - number,
            };
            (shape, codes) = (10 * shape + digit as u32, rest);
        }
        shape
    }
    if params.len() + results.len() > 8 {
        0
    } else {
        with_digits(10 * with_digits(0, params) + 9, results)
    }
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
    memories: u32,
    tags: u32,
    imports: u32,
    types: u32,
    records: u32,
    element_flags: u32,
    data_flags: u32,
    /// Where a tail call puts the arguments that have no register. It comes last, as its size is
    /// known only once every function is validated.
    pub tail_area: u32,
    pub total_bytes: u32,
}

impl Layout {
    pub fn new(module: &Declarations<'_>, word_bytes: u32) -> Self {
        let globals = (FIXED_WORDS * word_bytes).next_multiple_of(SLOT_BYTES);
        let is_wide = module.globals.iter().any(|row| is_vector(row.content));
        let global_bytes = SLOT_BYTES << u32::from(is_wide);
        let tables = globals + module.globals.len() as u32 * global_bytes;
        let memories = tables + module.tables.len() as u32 * growable_bytes(word_bytes);
        let further_memories = module.memory_count().saturating_sub(1) as u32;
        let tags = memories + further_memories * growable_bytes(word_bytes);
        let imports = tags + module.tag_count() as u32 * word_bytes;
        let types = imports + module.outline.imported(Space::Function) as u32 * 2 * word_bytes;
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
            memories,
            tags,
            imports,
            types,
            records,
            element_flags,
            data_flags,
            tail_area: total_bytes,
            total_bytes,
        }
    }

    pub fn add_tail_area(&mut self, slots: usize) {
        self.total_bytes = self.tail_area + slots as u32 * SLOT_BYTES;
    }

    /// For any memory but the first.
    pub fn memory(&self, index: usize) -> u32 {
        self.memories + (index as u32 - 1) * growable_bytes(self.word_bytes)
    }

    /// A word that holds the tag's identity, which is the address of its word where it is defined.
    pub fn tag(&self, index: usize) -> u32 {
        self.tags + index as u32 * self.word_bytes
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
        self.imports + index as u32 * 2 * self.word_bytes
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
        self.element_flags..self.tail_area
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
