//! The one block of memory that a compiler owns, and the stack that is carved out of it.
//!
//! An [`Arena`] hands out slices front to back. [`Arena::scope`] marks the stack, and dropping the
//! scope releases what it took. Rows must be free of pointers and `usize`, so that a budget runs
//! out at the same point on every host.

#![allow(unsafe_code)]

mod hash_table;
mod linked_rows;
mod no_heap;
mod table_storage;
mod tables;

pub use hash_table::HashTable;
pub use linked_rows::{LinkedRows, Words};
pub use no_heap::NoHeap;
pub(crate) use tables::index_by;
pub use tables::{List, Table, at, at_mut, span, span_mut};

use crate::bits::power_of_two_up_to;
use bumpalo::Bump;
use core::alloc::Layout;
use core::cell::Cell;
use core::mem::MaybeUninit;
use core::ptr::NonNull;

/// Every slice starts on this boundary, so padding does not depend on the host.
const GRAIN: usize = 8;
/// bumpalo sizes chunks in pages, or in powers of two below one page.
const PAGE: usize = 4096;
/// What bumpalo keeps of a chunk on the host where it keeps most.
const CHUNK_OVERHEAD: usize = 64;
const SMALLEST_CHUNK: usize = 512;

/// The arena, or a table in it, has no room left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exhausted;

/// Owns the budget.
pub struct Budget {
    /// Owns `bytes`, and gives them back when it is dropped.
    chunk: Bump,
    bytes: NonNull<[MaybeUninit<u8>]>,
    meter: Meter,
}

// SAFETY: `Bump` is `Send`, and only this value reaches the bytes that it gave out.
unsafe impl Send for Budget {}

/// What every scope of one budget shares.
#[derive(Default)]
struct Meter {
    least_free_bytes: Cell<usize>,
    /// Counts allocations down. The one that finds 1 here fails.
    #[cfg(feature = "fault-injection")]
    until_failure: Cell<u32>,
}

impl Budget {
    /// What is left of so many bytes for the arena. Lent ones give the same, and so the same code.
    #[inline(always)]
    fn usable_bytes(bytes: usize) -> Result<usize, Exhausted> {
        let chunk_bytes = match bytes {
            ..SMALLEST_CHUNK => return Err(Exhausted),
            SMALLEST_CHUNK..PAGE => power_of_two_up_to(bytes),
            _ => bytes / PAGE * PAGE,
        };
        Ok(chunk_bytes - CHUNK_OVERHEAD)
    }

    /// # Safety
    ///
    /// Nothing else uses the buffer for as long as the budget lives.
    pub unsafe fn lent(buffer: &mut [MaybeUninit<u8>]) -> Result<Self, Exhausted> {
        let (usable_bytes, whole) = (Self::usable_bytes(buffer.len())?, NonNull::from(buffer));
        // SAFETY: the overhead has room for the padding, and for a note of the whole buffer.
        let start = unsafe {
            let note = whole.cast::<u8>().add(whole.addr().get().wrapping_neg() % GRAIN).cast();
            note.write(whole);
            note.add(1)
        };
        let bytes = NonNull::slice_from_raw_parts(start.cast(), usable_bytes);
        Ok(Self { chunk: Bump::new(), bytes, meter: Meter::default() })
    }

    /// The buffer that was lent, if one was.
    pub fn into_lent(self) -> Option<NonNull<[MaybeUninit<u8>]>> {
        // SAFETY: without a chunk the bytes were lent, and the note lies before them.
        (self.chunk.allocated_bytes() == 0).then(|| unsafe { self.bytes.cast().sub(1).read() })
    }

    /// Takes at most `bytes` from the global allocator, in one call.
    pub fn take(bytes: usize) -> Result<Self, Exhausted> {
        let usable_bytes = Self::usable_bytes(bytes)?;
        let chunk = Bump::try_with_capacity(usable_bytes).map_err(|_| Exhausted)?;
        chunk.set_allocation_limit(Some(chunk.allocated_bytes()));
        let layout = Layout::from_size_align(usable_bytes, GRAIN).map_err(|_| Exhausted)?;
        let start = chunk.try_alloc_layout(layout).map_err(|_| Exhausted)?;
        let bytes = NonNull::slice_from_raw_parts(start.cast(), usable_bytes);
        Ok(Self { chunk, bytes, meter: Meter::default() })
    }

    /// Makes the `nth` allocation from now fail, or with 0 none. Gives how many the last such
    /// request still had to go.
    #[cfg(feature = "fault-injection")]
    pub fn fail_allocation(&self, nth: u32) -> u32 {
        self.meter.until_failure.replace(nth)
    }

    /// Starts afresh with the whole budget.
    pub fn arena(&mut self) -> Arena<'_> {
        self.meter.least_free_bytes.set(self.bytes.len());
        // SAFETY: the chunk holds these bytes, and `self` stays borrowed while they are used.
        let free = unsafe { self.bytes.as_mut() };
        Arena { total_bytes: free.len(), free, meter: &self.meter }
    }
}

/// The free part of the stack.
pub struct Arena<'a> {
    /// Starts on a `GRAIN` boundary, and is a whole number of grains long.
    free: &'a mut [MaybeUninit<u8>],
    total_bytes: usize,
    meter: &'a Meter,
}

impl<'a> Arena<'a> {
    /// Marks the stack. What the scope takes is released when it is dropped.
    pub fn scope(&mut self) -> Arena<'_> {
        Arena { free: self.free, ..*self }
    }

    /// The bytes not yet taken.
    pub fn free_bytes(&self) -> usize {
        self.free.len()
    }

    /// The bytes taken, by this scope and those around it.
    pub fn used_bytes(&self) -> usize {
        self.total_bytes - self.free.len()
    }

    /// The most bytes that were in use at once since the last [`Self::restart_peak`].
    pub fn peak_bytes(&self) -> usize {
        self.total_bytes - self.meter.least_free_bytes.get()
    }

    /// Forgets the peak, so that the next one belongs to one pass.
    pub fn restart_peak(&self) {
        self.meter.least_free_bytes.set(self.free.len());
    }

    #[inline(never)]
    fn bytes(&mut self, count: usize, each: usize) -> Result<NonNull<u8>, Exhausted> {
        #[cfg(feature = "fault-injection")]
        if self.meter.until_failure.replace(self.meter.until_failure.get().saturating_sub(1)) == 1 {
            return Err(Exhausted);
        }
        let size = count.checked_mul(each).filter(|&size| size <= self.free.len());
        let size = (size.ok_or(Exhausted)? + GRAIN - 1) & !(GRAIN - 1);
        let (start, rest) = (self.free.as_mut_ptr(), self.free.len() - size);
        self.meter.least_free_bytes.set(self.meter.least_free_bytes.get().min(rest));
        // SAFETY: the free part is whole grains, so rounding up stays within it.
        self.free = unsafe { core::slice::from_raw_parts_mut(start.add(size), rest) };
        NonNull::new(start.cast()).ok_or(Exhausted)
    }

    fn uninitialised<T>(&mut self, count: usize) -> Result<&'a mut [MaybeUninit<T>], Exhausted> {
        const { assert!(align_of::<T>() <= GRAIN) };
        let start = self.bytes(count, size_of::<T>())?;
        // SAFETY: `bytes` split off enough aligned bytes, which nothing else borrows during `'a`.
        Ok(unsafe { core::slice::from_raw_parts_mut(start.as_ptr().cast(), count) })
    }

    /// Takes `count` rows that all start as `fill`.
    #[inline]
    pub fn slice<T: Copy>(&mut self, count: usize, fill: T) -> Result<&'a mut [T], Exhausted> {
        const { assert!(align_of::<T>() <= GRAIN) };
        if size_of::<T>() == 0 || !GRAIN.is_multiple_of(size_of::<T>()) {
            let rows = self.uninitialised(count)?;
            for row in rows.iter_mut() {
                row.write(fill);
            }
            // SAFETY: every row was written above.
            return Ok(unsafe { rows.assume_init_mut() });
        }
        let mut grain = [MaybeUninit::<u32>::uninit(); 2];
        for index in 0..GRAIN / size_of::<T>() {
            // SAFETY: that many rows fit a grain.
            unsafe { grain.as_mut_ptr().cast::<T>().add(index).write_unaligned(fill) };
        }
        let start = self.filled_bytes(count, size_of::<T>(), grain[0], grain[1])?;
        // SAFETY: as in `uninitialised`, and each grain holds whole copies of `fill`.
        Ok(unsafe { core::slice::from_raw_parts_mut(start.as_ptr().cast(), count) })
    }

    /// One loop for all small rows, which is also twice as fast as a small machine's `memset`.
    #[inline(never)]
    fn filled_bytes(
        &mut self,
        count: usize,
        each: usize,
        low: MaybeUninit<u32>,
        high: MaybeUninit<u32>,
    ) -> Result<NonNull<u8>, Exhausted> {
        let start = self.bytes(count, each)?;
        let grains = (self.free.as_ptr().addr() - start.addr().get()) / GRAIN;
        // SAFETY: `bytes` split off these whole, aligned grains.
        for grain in unsafe { core::slice::from_raw_parts_mut(start.as_ptr().cast(), grains) } {
            *grain = [low, high];
        }
        Ok(start)
    }

    /// The same as a [`Table`].
    #[inline(always)]
    pub fn table<T: Copy>(&mut self, count: usize, fill: T) -> Result<&'a mut Table<T>, Exhausted> {
        self.slice(count, fill).map(Table::from_mut)
    }

    /// Takes room for `capacity` rows. The time does not depend on the capacity.
    pub fn list<T: Copy>(&mut self, capacity: usize) -> Result<List<'a, T>, Exhausted> {
        self.uninitialised(capacity).map(List::new)
    }

    /// Takes as many rows as `fill` pushes.
    ///
    /// It is lent an arena of `side_bytes` meanwhile. Those and the unused room are released, and
    /// do not count toward the peak.
    #[inline(always)]
    pub fn collect<T: Copy, E: From<Exhausted>>(
        &mut self,
        side_bytes: usize,
        fill: impl FnOnce(&mut Arena, &mut List<T>) -> Result<(), E>,
    ) -> Result<&'a mut Table<T>, E> {
        let least_free_bytes = self.meter.least_free_bytes.get();
        let room = self.free.len().saturating_sub(side_bytes.next_multiple_of(GRAIN));
        let mut scope = self.scope();
        let mut rows = scope.list(room / size_of::<T>())?;
        let start = rows.as_ptr();
        let filled = fill(&mut scope, &mut rows);
        // A list that `fill` swapped in says nothing about these bytes.
        let length = if rows.as_ptr() == start { rows.len() } else { 0 };
        self.meter.least_free_bytes.set(least_free_bytes);
        filled?;
        // SAFETY: these are the same bytes as the list's first `length` rows, which it initialised.
        Ok(Table::from_mut(unsafe { self.uninitialised(length)?.assume_init_mut() }))
    }
}
