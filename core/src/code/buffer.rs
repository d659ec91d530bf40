//! Shares caller-lent memory between pieces of published code.
//!
//! Only the buffer changes the list of pieces. A handle's drop is one atomic store to its slot, so
//! it needs no lock and no compare-and-swap, and may happen on any core or in an interrupt.

#![allow(unsafe_code)]

use super::{CodeError, CodeRange, Platform};
use core::fmt;
use core::marker::PhantomData;
use core::ops::Range;
use core::ptr::NonNull;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicU8, AtomicU16, AtomicUsize};

/// The back end aligns code and its data relative to a start on this boundary.
const LEAST_GRANULE: usize = 16;
/// Ends the list of pieces. No slot has this index.
const END: u16 = u16::MAX;

const VACANT: u8 = 0;
const LIVE: u8 = 1;
const DROPPED: u8 = 2;

/// The record of one function or module in a [`CodeBuffer`].
///
/// Slots are lent apart from the code's memory, which may be read-only while the code is live.
#[derive(Debug, Default)]
pub struct CodeSlot {
    start: AtomicUsize,
    end: AtomicUsize,
    /// The slot of the piece at the next higher address.
    next: AtomicU16,
    state: AtomicU8,
}

impl CodeSlot {
    /// An unused slot.
    pub const fn new() -> Self {
        Self {
            start: AtomicUsize::new(0),
            end: AtomicUsize::new(0),
            next: AtomicU16::new(0),
            state: AtomicU8::new(VACANT),
        }
    }
}

/// Memory that holds compiled code. Space comes back when the code's handle is dropped.
///
/// ```
/// use thimble_core::code::{CodeBuffer, CodeRange, CodeSlot, Platform, PlatformError};
///
/// /// On a board, this is a target's `SingleCore` or a hook of the board's own.
/// struct NeverRun;
/// // SAFETY: no core calls the code.
/// unsafe impl Platform for NeverRun {
///     fn publish(&self, _: CodeRange) -> Result<(), PlatformError> {
///         Ok(())
///     }
/// }
///
/// #[repr(align(16))]
/// struct Memory([u8; 4096]);
///
/// let (mut memory, mut slots) = (Memory([0; 4096]), [const { CodeSlot::new() }; 4]);
/// let mut buffer = CodeBuffer::new(&mut memory.0, &mut slots, &NeverRun);
/// assert_eq!(buffer.reclaim(), Ok(4096));
/// ```
pub struct CodeBuffer<'m> {
    /// On a granule boundary.
    start: NonNull<u8>,
    /// A whole number of granules.
    length_bytes: usize,
    granule_bytes: usize,
    slots: &'m [CodeSlot],
    /// The slot of the piece at the lowest address.
    first: AtomicU16,
    platform: &'m dyn Platform,
    memory: PhantomData<&'m mut [u8]>,
}

// SAFETY: `start` stands for the `&'m mut [u8]` that was lent, and the other fields are `Sync`.
unsafe impl Send for CodeBuffer<'_> {}

impl<'m> CodeBuffer<'m> {
    /// Uses the whole granules of `memory`, for as many live pieces of code as there are `slots`.
    pub fn new(
        memory: &'m mut [u8],
        slots: &'m mut [CodeSlot],
        platform: &'m dyn Platform,
    ) -> Self {
        let granule_bytes = platform.granule_bytes().max(LEAST_GRANULE);
        let padding = memory.as_ptr().addr().wrapping_neg() & (granule_bytes - 1);
        let memory = memory.get_mut(padding..).unwrap_or_default();
        slots.fill_with(CodeSlot::new);
        Self {
            length_bytes: memory.len() & !(granule_bytes - 1),
            start: NonNull::from(memory).cast(),
            granule_bytes,
            slots: &slots[..slots.len().min(END.into())],
            first: AtomicU16::new(END),
            platform,
            memory: PhantomData,
        }
    }

    fn range(&self, offsets: Range<usize>) -> CodeRange {
        let write_address = self.start.as_ptr().expose_provenance() + offsets.start;
        let execute_address = self.platform.execute_address(write_address);
        CodeRange { write_address, execute_address, length_bytes: offsets.len() }
    }

    /// The link that follows the slot `index`, or the list's head for `END`.
    fn link(&self, index: u16) -> &AtomicU16 {
        self.slots.get(usize::from(index)).map_or(&self.first, |slot| &slot.next)
    }

    /// Retires dropped code. Gives the largest free range and the slot of the piece below it.
    fn collect(&mut self) -> Result<(Range<usize>, u16), CodeError> {
        let mut largest = (0..0, END);
        let (mut below, mut free_from) = (END, 0);
        loop {
            let index = self.link(below).load(Relaxed);
            let slot = self.slots.get(usize::from(index));
            let piece = slot.map_or(self.length_bytes..self.length_bytes, |slot| {
                slot.start.load(Relaxed)..slot.end.load(Relaxed)
            });
            if let Some(slot) = slot.filter(|slot| slot.state.load(Acquire) == DROPPED) {
                self.platform.retire(self.range(piece)).map_err(CodeError::Platform)?;
                self.link(below).store(slot.next.load(Relaxed), Relaxed);
                slot.state.store(VACANT, Relaxed);
                continue;
            }
            if piece.start - free_from > largest.0.len() {
                largest = (free_from..piece.start, below);
            }
            if slot.is_none() {
                return Ok(largest);
            }
            (below, free_from) = (index, piece.end);
        }
    }

    /// Retires dropped code now, and gives the length of the largest free range.
    ///
    /// Writing new code does this too, as does dropping the buffer.
    pub fn reclaim(&mut self) -> Result<usize, CodeError> {
        Ok(self.collect()?.0.len())
    }

    /// Opens the largest free range for writing.
    #[doc(hidden)]
    pub fn draft(&mut self) -> Result<Draft<'_, 'm>, CodeError> {
        let (free, below) = self.collect()?;
        let vacant = self.slots.iter().position(|slot| slot.state.load(Relaxed) == VACANT);
        let index = vacant.ok_or(CodeError::NoSlot)? as u16;
        if free.is_empty() {
            return Err(CodeError::Full);
        }
        self.platform.begin_writing(self.range(free.clone())).map_err(CodeError::Platform)?;
        Ok(Draft { buffer: self, free, below, index })
    }

    /// Publishes a copy of code, which may come from another buffer.
    #[doc(hidden)]
    pub fn copy(&mut self, code: &[u8]) -> Result<Code<'m>, CodeError> {
        let mut draft = self.draft()?;
        draft.bytes().get_mut(..code.len()).ok_or(CodeError::Full)?.copy_from_slice(code);
        draft.publish(code.len())
    }
}

impl fmt::Debug for CodeBuffer<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("CodeBuffer")
            .field("start", &self.start)
            .field("length_bytes", &self.length_bytes)
            .finish_non_exhaustive()
    }
}

impl Drop for CodeBuffer<'_> {
    fn drop(&mut self) {
        // Nobody is left to hear of a failure, and the range then merely stays published.
        let _ = self.collect();
    }
}

/// A range that is open for writing. Dropping it abandons what was written.
#[doc(hidden)]
pub struct Draft<'b, 'm> {
    buffer: &'b mut CodeBuffer<'m>,
    free: Range<usize>,
    below: u16,
    index: u16,
}

impl<'m> Draft<'_, 'm> {
    fn start(&self) -> NonNull<u8> {
        // SAFETY: a free range lies within the buffer.
        unsafe { self.buffer.start.add(self.free.start) }
    }

    /// The range, which starts on a 16-byte boundary.
    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: no handle covers a free range, and `begin_writing` made it writable.
        unsafe { core::slice::from_raw_parts_mut(self.start().as_ptr(), self.free.len()) }
    }

    /// Makes the first `length_bytes` executable.
    pub fn publish(self, length_bytes: usize) -> Result<Code<'m>, CodeError> {
        if length_bytes > self.free.len() {
            return Err(CodeError::Full);
        }
        let buffer = &*self.buffer;
        let end = self.free.start + length_bytes.max(1).next_multiple_of(buffer.granule_bytes);
        let range = buffer.range(self.free.start..end);
        let slot = &buffer.slots[usize::from(self.index)];
        slot.start.store(self.free.start, Relaxed);
        slot.end.store(end, Relaxed);
        slot.next.store(buffer.link(self.below).load(Relaxed), Relaxed);
        slot.state.store(LIVE, Relaxed);
        buffer.link(self.below).store(self.index, Relaxed);
        // SAFETY: the slot keeps the buffer from writing here until the handle is dropped.
        let bytes = unsafe { core::slice::from_raw_parts(self.start().as_ptr(), length_bytes) };
        let code = Code { bytes: bytes.into(), address: range.execute_address, state: &slot.state };
        // On failure the handle is dropped, so a half-published range is retired like any other.
        buffer.platform.publish(range).map_err(CodeError::Platform)?;
        Ok(code)
    }
}

/// Owns published code, which stays executable until this is dropped.
#[doc(hidden)]
#[derive(Debug)]
pub struct Code<'m> {
    /// Not a reference: the bytes may be rewritten as soon as `drop` has stored.
    bytes: NonNull<[u8]>,
    address: usize,
    state: &'m AtomicU8,
}

// SAFETY: the bytes never change while the handle lives.
unsafe impl Send for Code<'_> {}
// SAFETY: as for `Send`.
unsafe impl Sync for Code<'_> {}

impl Code<'_> {
    /// Code that belongs to no buffer, and is executed where it is read.
    #[cfg(feature = "images")]
    pub(crate) fn in_place(bytes: &[u8]) -> Code<'_> {
        static UNHEEDED: AtomicU8 = AtomicU8::new(VACANT);
        Code { bytes: bytes.into(), address: bytes.as_ptr().expose_provenance(), state: &UNHEEDED }
    }

    /// Where the first byte is executed.
    pub fn address(&self) -> usize {
        self.address
    }

    /// The published bytes.
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the memory is lent for `'m`, and the platform keeps published code readable.
        unsafe { self.bytes.as_ref() }
    }

    /// How far into the code `address` is executed, if it lies inside.
    pub fn offset_of(&self, address: usize) -> Option<usize> {
        address.checked_sub(self.address).filter(|&offset| offset < self.bytes.len())
    }
}

impl Drop for Code<'_> {
    fn drop(&mut self) {
        self.state.store(DROPPED, Release);
    }
}
