//! The one block of memory that a compiler owns, and the stack that is carved out of it.
//!
//! An [`Arena`] hands out slices front to back. [`Arena::scope`] marks the stack, and dropping the
//! scope releases what it took. Rows must be free of pointers and `usize`, so that a budget runs
//! out at the same point on every host.

#![allow(unsafe_code)]

use allocator_api2::alloc::{AllocError, Allocator};
use bumpalo::Bump;
use core::alloc::Layout;
use core::cell::Cell;
use core::marker::PhantomData;
use core::mem::{self, MaybeUninit};
use core::ops::{Deref, DerefMut, Index, IndexMut, Range};
use core::ptr::NonNull;
use core::slice::SliceIndex;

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
    chunk: Bump,
    usable_bytes: usize,
    meter: Meter,
}

/// What every scope of one budget shares.
#[derive(Default)]
struct Meter {
    least_free_bytes: Cell<usize>,
    /// Counts allocations down. The one that finds 1 here fails.
    #[cfg(feature = "fault-injection")]
    until_failure: Cell<u32>,
}

impl Budget {
    /// Takes at most `bytes` from the global allocator, in one call.
    pub fn take(bytes: usize) -> Result<Self, Exhausted> {
        let chunk_bytes = match bytes {
            ..SMALLEST_CHUNK => return Err(Exhausted),
            SMALLEST_CHUNK..PAGE => 1 << bytes.ilog2(),
            _ => bytes / PAGE * PAGE,
        };
        let usable_bytes = chunk_bytes - CHUNK_OVERHEAD;
        let chunk = Bump::try_with_capacity(usable_bytes).map_err(|_| Exhausted)?;
        chunk.set_allocation_limit(Some(chunk.allocated_bytes()));
        Ok(Self { chunk, usable_bytes, meter: Meter::default() })
    }

    /// Makes the `nth` allocation from now fail, or with 0 none. Gives how many the last such
    /// request still had to go.
    #[cfg(feature = "fault-injection")]
    pub fn fail_allocation(&self, nth: u32) -> u32 {
        self.meter.until_failure.replace(nth)
    }

    /// Starts afresh with the whole budget.
    pub fn arena(&mut self) -> Arena<'_> {
        self.chunk.reset();
        self.meter.least_free_bytes.set(self.usable_bytes);
        let layout = Layout::from_size_align(self.usable_bytes, GRAIN).ok();
        let free = match layout.and_then(|layout| self.chunk.try_alloc_layout(layout).ok()) {
            // SAFETY: bumpalo gave out this many bytes, and `self` stays borrowed while they are used.
            Some(start) => unsafe {
                core::slice::from_raw_parts_mut(start.as_ptr().cast(), self.usable_bytes)
            },
            None => Default::default(),
        };
        Arena { free, total_bytes: self.usable_bytes, meter: &self.meter }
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
        let (taken, free) =
            mem::take(&mut self.free).split_at_mut_checked(size).ok_or(Exhausted)?;
        self.meter.least_free_bytes.set(self.meter.least_free_bytes.get().min(free.len()));
        self.free = free;
        Ok(NonNull::from(taken).cast())
    }

    fn uninitialised<T>(&mut self, count: usize) -> Result<&'a mut [MaybeUninit<T>], Exhausted> {
        const { assert!(align_of::<T>() <= GRAIN) };
        let start = self.bytes(count, size_of::<T>())?;
        // SAFETY: `bytes` split off enough aligned bytes, which nothing else borrows during `'a`.
        Ok(unsafe { core::slice::from_raw_parts_mut(start.as_ptr().cast(), count) })
    }

    /// Takes `count` rows that all start as `fill`.
    pub fn slice<T: Copy>(&mut self, count: usize, fill: T) -> Result<&'a mut [T], Exhausted> {
        let rows = self.uninitialised(count)?;
        for row in rows.iter_mut() {
            row.write(fill);
        }
        // SAFETY: every row was written above.
        Ok(unsafe { rows.assume_init_mut() })
    }

    /// Takes room for `capacity` rows. The time does not depend on the capacity.
    pub fn list<T: Copy>(&mut self, capacity: usize) -> Result<List<'a, T>, Exhausted> {
        Ok(List { rows: self.uninitialised(capacity)?, length: 0 })
    }

    /// Takes as many rows as `fill` pushes, and lends it `side_count` side rows meanwhile.
    ///
    /// The side rows and the unused room are released, and do not count toward the peak.
    pub fn collect<T: Copy, S: Copy>(
        &mut self,
        side_count: usize,
        side_fill: S,
        fill: impl FnOnce(&mut [S], &mut List<T>) -> Result<(), Exhausted>,
    ) -> Result<&'a mut [T], Exhausted> {
        let least_free_bytes = self.meter.least_free_bytes.get();
        let side_bytes = side_count.saturating_mul(size_of::<S>()).next_multiple_of(GRAIN);
        let room = self.free.len().checked_sub(side_bytes).ok_or(Exhausted)? / size_of::<T>();
        let mut scope = self.scope();
        let mut rows = scope.list(room)?;
        let start = rows.as_ptr();
        let filled = fill(scope.slice(side_count, side_fill)?, &mut rows);
        // A list that `fill` swapped in says nothing about these bytes.
        let length = if rows.as_ptr() == start { rows.len() } else { 0 };
        self.meter.least_free_bytes.set(least_free_bytes);
        filled?;
        // SAFETY: these are the same bytes as the list's first `length` rows, which it initialised.
        Ok(unsafe { self.uninitialised(length)?.assume_init_mut() })
    }

    /// Takes a hash table with room for `capacity` rows or more.
    pub fn hash_table<T: Copy>(&mut self, capacity: usize) -> Result<HashTable<'a, T>, Exhausted> {
        let size = HashTable::<T>::bytes_for(capacity);
        let start = self.bytes(size, 1)?;
        let storage = TableStorage { start, size, lent: Cell::new(false), arena: PhantomData };
        // This cannot fail, as the storage is large enough, and it links no code for rehashing.
        let rows = hashbrown::HashTable::with_capacity_in(capacity, storage);
        Ok(HashTable { rows, room: capacity })
    }
}

/// Where every failed index into our own tables goes. With no arguments, one call serves a whole
/// function, which saves several KiB of flash over the built-in check.
#[cold]
#[inline(never)]
#[allow(clippy::panic)]
fn out_of_range() -> ! {
    panic!("an index into Thimble's own tables is out of range")
}

/// `&rows[index]`, in less code.
#[inline(always)]
pub fn at<T>(rows: &[T], index: usize) -> &T {
    rows.get(index).unwrap_or_else(|| out_of_range())
}

/// `&mut rows[index]`, in less code.
#[inline(always)]
pub fn at_mut<T>(rows: &mut [T], index: usize) -> &mut T {
    rows.get_mut(index).unwrap_or_else(|| out_of_range())
}

/// `&rows[range]`, in less code.
#[inline(always)]
pub fn span<T>(rows: &[T], range: Range<usize>) -> &[T] {
    rows.get(range).unwrap_or_else(|| out_of_range())
}

/// `&mut rows[range]`, in less code.
#[inline(always)]
pub fn span_mut<T>(rows: &mut [T], range: Range<usize>) -> &mut [T] {
    rows.get_mut(range).unwrap_or_else(|| out_of_range())
}

/// A vector of fixed capacity in the arena.
pub struct List<'a, T> {
    /// The first `length` rows are initialised.
    rows: &'a mut [MaybeUninit<T>],
    length: usize,
}

impl<T> Default for List<'_, T> {
    fn default() -> Self {
        Self { rows: Default::default(), length: 0 }
    }
}

impl<T: Copy> List<'_, T> {
    /// Appends a row and gives its index.
    #[inline(always)]
    pub fn push(&mut self, row: T) -> Result<usize, Exhausted> {
        let index = self.length;
        self.rows.get_mut(index).ok_or(Exhausted)?.write(row);
        self.length = index + 1;
        Ok(index)
    }

    /// Removes the last row.
    #[inline]
    pub fn pop(&mut self) -> Option<T> {
        let row = *self.last()?;
        self.length -= 1;
        Some(row)
    }

    /// Keeps the first `length` rows.
    pub fn truncate(&mut self, length: usize) {
        self.length = self.length.min(length);
    }

    /// Removes every row.
    pub fn clear(&mut self) {
        self.length = 0;
    }

    /// The most rows that fit.
    pub fn capacity(&self) -> usize {
        self.rows.len()
    }
}

impl<T> Deref for List<'_, T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: `length` only grows in `push`, which initialises the row that it adds.
        unsafe { core::slice::from_raw_parts(self.rows.as_ptr().cast(), self.length) }
    }
}

impl<T> DerefMut for List<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`.
        unsafe { core::slice::from_raw_parts_mut(self.rows.as_mut_ptr().cast(), self.length) }
    }
}

impl<T, I: SliceIndex<[T]>> Index<I> for List<'_, T> {
    type Output = I::Output;

    #[inline(always)]
    fn index(&self, index: I) -> &I::Output {
        self.get(index).unwrap_or_else(|| out_of_range())
    }
}

impl<T, I: SliceIndex<[T]>> IndexMut<I> for List<'_, T> {
    #[inline(always)]
    fn index_mut(&mut self, index: I) -> &mut I::Output {
        self.get_mut(index).unwrap_or_else(|| out_of_range())
    }
}

/// A hash table that never grows. The caller supplies hashes.
///
/// It offers no iteration and no removal: their results would depend on the host's probe width.
pub struct HashTable<'a, T> {
    rows: hashbrown::HashTable<T, TableStorage<'a>>,
    room: usize,
}

impl<T: Copy> HashTable<'_, T> {
    /// What a table takes from the arena: enough for the host with the widest probe group.
    pub const fn bytes_for(capacity: usize) -> usize {
        const WIDEST_GROUP: usize = 16;
        let wanted = if capacity < WIDEST_GROUP - 1 { WIDEST_GROUP } else { capacity * 8 / 7 };
        wanted.next_power_of_two() * (size_of::<T>() + 1) + 3 * WIDEST_GROUP
    }

    /// The row with this hash that `matches`. At most one row may match.
    pub fn find(&mut self, hash: u32, matches: impl FnMut(&T) -> bool) -> Option<&mut T> {
        self.rows.find_mut(spread(hash), matches)
    }

    /// Adds a row that is not in the table yet.
    pub fn insert(&mut self, hash: u32, row: T) -> Result<(), Exhausted> {
        self.room = self.room.checked_sub(1).ok_or(Exhausted)?;
        // The room was reserved, so this never holds. It lets rustc drop the code for growing.
        if self.rows.len() == self.rows.capacity() {
            return Err(Exhausted);
        }
        self.rows.insert_unique(spread(hash), row, |_| 0);
        Ok(())
    }
}

/// hashbrown reads the low bits and the top seven bits of the host's word.
fn spread(hash: u32) -> u64 {
    let mixed = hash.wrapping_mul(0x9e37_79b1);
    let mixed = u64::from(mixed ^ mixed >> 15);
    mixed << 32 | mixed
}

/// Lends one block of the arena, once.
struct TableStorage<'a> {
    start: NonNull<u8>,
    size: usize,
    lent: Cell<bool>,
    arena: PhantomData<&'a mut [u8]>,
}

// SAFETY: the block stays valid for `'a` wherever this value moves, and is lent only once.
unsafe impl Allocator for TableStorage<'_> {
    fn allocate(&self, layout: Layout) -> Result<NonNull<[u8]>, AllocError> {
        let padding = self.start.addr().get().wrapping_neg() & (layout.align() - 1);
        if self.lent.replace(true) || padding + layout.size() > self.size {
            return Err(AllocError);
        }
        // SAFETY: the padding lies within the block, as checked above.
        let start = unsafe { self.start.add(padding) };
        Ok(NonNull::slice_from_raw_parts(start, layout.size()))
    }

    unsafe fn deallocate(&self, _: NonNull<u8>, _: Layout) {}
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hash_table_holds_exactly_its_capacity() -> Result<(), Exhausted> {
        let mut budget = Budget::take(1 << 16)?;
        for capacity in 0..500u16 {
            let mut arena = budget.arena();
            // Alternates between the two alignments that a table's storage can have.
            arena.slice(usize::from(capacity % 2), 0u8)?;
            let mut table = arena.hash_table(capacity.into())?;
            (0..capacity).try_for_each(|key| table.insert(key.into(), [key; 3]))?;
            assert_eq!(table.insert(capacity.into(), [capacity; 3]), Err(Exhausted));
            assert!((0..capacity).all(|key| table.find(key.into(), |row| row[0] == key).is_some()));
        }
        Ok(())
    }
}
