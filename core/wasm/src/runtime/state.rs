//! What an instance is made of. Compiled code reads these too: see [`Layout`].

use super::stamp::Stamp;
use super::store::Runtime;
use crate::decode::Reader;
use crate::decode::entries::{Constant, Space};
use crate::layout::{self, Layout, Word};
use crate::pace::Pace;
use crate::{GlobalType, Image, MemoryType, TableType, features};
use core::mem::offset_of;
use core::ops::Range;
use thimble_core::sandbox::ContextHeader;

pub(crate) const WORD_BYTES: u32 = size_of::<usize>() as u32;

/// A memory of bytes, or a table of words.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Growable<Item, Type> {
    pub items: *mut Item,
    /// The items below this are initialised.
    pub length: usize,
    pub capacity: usize,
    pub declared: Type,
}

pub(crate) type MemoryState = Growable<u8, MemoryType>;
pub(crate) type TableState = Growable<usize, TableType>;

impl<Item, Type> Growable<Item, Type> {
    /// The first of `count` items from `start`, if they all exist.
    pub fn span(&self, start: usize, count: usize) -> Option<*mut Item> {
        span(start, count, self.length).map(|_| self.items.wrapping_add(start))
    }
}

pub(crate) fn span(start: usize, count: usize, length: usize) -> Option<Range<usize>> {
    (count <= length.checked_sub(start)?).then(|| start..start + count)
}

/// Writes zeros. False if `pace` gives up first.
///
/// # Safety
///
/// The caller may write these bytes.
#[inline(never)]
pub(crate) unsafe fn clear(start: *mut u8, length_bytes: usize, pace: &Pace<'_>) -> bool {
    pace.in_pieces(length_bytes, &mut |piece| {
        // SAFETY: the piece lies within them.
        unsafe { start.add(piece.start).write_bytes(0, piece.len()) };
        true
    })
}

/// A global that the host defined.
#[derive(Clone, Copy)]
pub(crate) struct GlobalState {
    pub bits: [u64; layout::WIDEST],
    pub declared: GlobalType,
}

/// What a function reference points to.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Record {
    /// Equal to the key that a `call_indirect` expects only if it may jump straight to `code`.
    pub key: usize,
    /// For a host function, what an import may call directly, or zero.
    pub code: usize,
    /// The instance or host function, in the store's directory.
    pub entry: u32,
    pub function: u32,
    /// Its [shape](layout::shape), if it can be [entered quickly](super::quick), and otherwise zero.
    pub shape: u32,
    /// Where its inbound adapter then lies in the code.
    pub inbound: u32,
}

/// The part of an instance that only Rust reads. The context follows it.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
pub(crate) struct Prefix {
    pub image: *const Image<'static>,
    pub code_address: usize,
    pub entry_routine: usize,
    pub records: *const Record,
    pub record_count: usize,
    /// The first memory, or null.
    pub memory: *mut MemoryState,
    /// Null unless the instance is running.
    pub runtime: *mut Runtime,
    pub entry: usize,
    /// The global `__stack_pointer`, or null.
    pub stack_pointer: *mut u32,
    /// What the instance's `table.grow`s have taken of the store.
    pub grown_bytes: usize,
    pub stamp: Stamp,
    pub own_memory: MemoryState,
}

pub(crate) const fn prefix_bytes(word_bytes: u32) -> u32 {
    (10 * word_bytes + size_of::<Stamp>() as u32 + layout::growable_bytes(word_bytes))
        .next_multiple_of(8)
}

const _: () = {
    assert!(size_of::<Prefix>() == prefix_bytes(WORD_BYTES) as usize);
    assert!(size_of::<TableState>() == layout::growable_bytes(WORD_BYTES) as usize);
    assert!(size_of::<MemoryState>() <= size_of::<TableState>());
    assert!(size_of::<Record>() == layout::record_bytes(WORD_BYTES) as usize);
    assert!(size_of::<ContextHeader>() == (ContextHeader::WORDS * WORD_BYTES) as usize);
    assert!(offset_of!(TableState, items) == (layout::TABLE_ELEMENTS * WORD_BYTES) as usize);
    assert!(offset_of!(TableState, length) == (layout::TABLE_LENGTH * WORD_BYTES) as usize);
    assert!(offset_of!(Record, key) == (layout::RECORD_KEY * WORD_BYTES) as usize);
    assert!(offset_of!(Record, code) == (layout::RECORD_CODE * WORD_BYTES) as usize);
};

/// The context pointer of an instance in a live store. Nothing else may be wrapped in this.
///
/// Methods that take an index rely on its being in range for the instance's module.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct InstanceRef(pub *mut ContextHeader);

impl InstanceRef {
    #[inline(always)]
    pub fn prefix(self) -> *mut Prefix {
        self.0.cast::<Prefix>().wrapping_sub(1)
    }

    /// The module. The result must not outlive the store.
    pub fn image<'s>(self) -> &'s Image<'s> {
        // SAFETY: the store borrows the module for as long as it lives.
        unsafe { &*(*self.prefix()).image }
    }

    fn layout<'s>(self) -> &'s Layout {
        &self.image().layout
    }

    pub fn at<V>(self, offset: u32) -> *mut V {
        self.0.wrapping_byte_add(offset as usize).cast()
    }

    #[inline(always)]
    pub fn word(self, word: Word) -> *mut usize {
        self.at(word as u32 * WORD_BYTES)
    }

    /// The address of the code at `offset` in the module's.
    pub fn code(self, offset: usize) -> usize {
        // SAFETY: the prefix is initialised.
        unsafe { (*self.prefix()).code_address + offset }
    }

    #[inline(always)]
    pub fn memory(self) -> *mut MemoryState {
        // SAFETY: the prefix is initialised.
        unsafe { (*self.prefix()).memory }
    }

    pub fn memory_at(self, index: usize) -> *mut MemoryState {
        if index == 0 || !features::MULTI_MEMORY {
            return self.memory();
        }
        self.own_or_imported(Space::Memory, index, self.layout().memory(index))
    }

    /// Tells compiled code where its memory is and how large, which others may have changed.
    #[inline(never)]
    pub fn refresh_memory(self) {
        // SAFETY: the header and any memory are initialised, and we may write to the store.
        unsafe {
            if let Some(memory) = self.memory().as_ref() {
                (*self.0).memory_base = memory.items.expose_provenance();
                (*self.0).memory_bytes = memory.length;
            }
        }
    }

    /// The same once that has been done, as a memory never moves.
    #[inline(always)]
    pub fn refresh_memory_size(self) {
        // SAFETY: as above.
        unsafe {
            self.memory().as_ref().into_iter().for_each(|it| (*self.0).memory_bytes = it.length)
        }
    }

    /// The thing at `offset`, or what is pointed to from there if it is imported.
    fn own_or_imported<V>(self, space: Space, index: usize, offset: u32) -> *mut V {
        if index < self.image().declarations.outline.imported(space) {
            // SAFETY: linking stored a pointer in the place of each import.
            return unsafe { self.at::<*mut V>(offset).read() };
        }
        self.at(offset)
    }

    #[inline(never)]
    pub fn global(self, index: usize) -> *mut u64 {
        self.own_or_imported(Space::Global, index, self.layout().global(index))
    }

    #[inline(never)]
    pub fn table(self, index: usize) -> *mut TableState {
        self.own_or_imported(Space::Table, index, self.layout().table(index))
    }

    /// The record of any function index, or null if it has none.
    pub fn record(self, function: usize) -> *mut Record {
        let declarations = &self.image().declarations;
        let offset = match declarations.function(function).record {
            _ if function < declarations.outline.imported(Space::Function) => {
                self.layout().imported_function(function)
            }
            0 => return core::ptr::null_mut(),
            record => self.layout().record(record),
        };
        self.own_or_imported(Space::Function, function, offset)
    }

    /// The bits of a valid constant expression.
    pub fn evaluate(self, constant: Constant, pace: &Pace<'_>) -> u64 {
        match constant {
            Constant::Extended(position) if features::EXTENDED_CONSTANTS => {
                let mut reader = Reader::new(self.image().declarations.outline.wasm, position);
                let bits = reader.fold_constant(&mut |next| {
                    pace.spend(1);
                    next.map_or_else(|(it, a, b)| it.apply(a, b), |it| self.evaluate_plain(it))
                });
                bits.unwrap_or(0)
            }
            plain => self.evaluate_plain(plain),
        }
    }

    /// The same for one without arithmetic, as a reference is.
    pub fn evaluate_plain(self, constant: Constant) -> u64 {
        match constant {
            Constant::Extended(_) => 0,
            Constant::Bits(_, bits) => bits,
            Constant::Function(function) => self.record(function).expose_provenance() as u64,
            // SAFETY: validation checked the index, and the global is an import, so it is set.
            Constant::Global(index) => unsafe { self.global(index).read() },
        }
    }
}
