//! Carves typed tables out of bytes that the caller lends.

#![allow(unsafe_code)]

use crate::pace::Pace;
use core::marker::PhantomData;
use core::ops::{Deref, DerefMut};
use core::ptr::NonNull;
use thimble_core::arena::span_mut;

/// Every table starts on this boundary, so sizes can be added up before there is an address.
pub(crate) const GRAIN: usize = 8;

/// What `count` rows take.
pub(crate) const fn bytes_for<T>(count: usize) -> usize {
    (count * size_of::<T>()).next_multiple_of(GRAIN)
}

/// Drops up to `GRAIN - 1` bytes from the front, to reach a boundary.
pub(crate) fn aligned(bytes: &mut [u8]) -> &mut [u8] {
    let padding = bytes.as_ptr().addr().wrapping_neg() % GRAIN;
    bytes.get_mut(padding..).unwrap_or_default()
}

/// A row without padding, whose bytes are all initialised when the lender gets them back.
///
/// # Safety
///
/// The type has no padding bytes, and any bytes at all are a valid value of it.
pub(crate) unsafe trait Plain: Copy {}

// SAFETY: integers have no padding and no invalid values.
unsafe impl Plain for u32 {}
// SAFETY: it is a transparent `u32`.
unsafe impl Plain for thimble_core::compiler::Symbol {}

#[cfg(feature = "images")]
pub(crate) fn as_bytes<T: Plain>(rows: &[T]) -> &[u8] {
    // SAFETY: a `Plain` row has no padding.
    unsafe { core::slice::from_raw_parts(rows.as_ptr().cast(), size_of_val(rows)) }
}

/// A table that is borrowed for `'m`. It is no reference, as that of a saved image lies in flash.
pub(crate) struct Rows<'m, T>(NonNull<[T]>, PhantomData<&'m mut [T]>);

// SAFETY: it stands for a reference to plain rows.
unsafe impl<T: Plain> Send for Rows<'_, T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Plain> Sync for Rows<'_, T> {}

impl<'m, T> Rows<'m, T> {
    /// Gives up writing.
    pub fn keep(self) -> &'m [T] {
        // SAFETY: the rows are borrowed for `'m`, and this was the only way to them.
        unsafe { self.0.as_ref() }
    }
}

impl<T> Deref for Rows<'_, T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: the rows are borrowed, and this is the only way to them.
        unsafe { self.0.as_ref() }
    }
}

impl<T> DerefMut for Rows<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: the same, and whoever made a read-only storage has promised not to come here.
        unsafe { self.0.as_mut() }
    }
}

/// The part of the lent bytes that is still free. It starts on a boundary.
pub(crate) struct Storage<'m>(Rows<'m, u8>);

impl<'m> Storage<'m> {
    pub fn new(bytes: &'m mut [u8], pace: &Pace<'_>) -> Self {
        let bytes = aligned(bytes);
        pace.in_pieces(bytes.len(), &mut |piece| {
            span_mut(bytes, piece).fill(0);
            true
        });
        Self(Rows(bytes.into(), PhantomData))
    }

    /// Rows that are already filled.
    ///
    /// # Safety
    ///
    /// The bytes start on a boundary, and no table that is taken from them is borrowed mutably.
    #[cfg(feature = "images")]
    pub unsafe fn read_only(bytes: &'m [u8]) -> Self {
        Self(Rows(bytes.into(), PhantomData))
    }

    #[inline(never)]
    fn bytes(&mut self, length: usize) -> Option<NonNull<u8>> {
        let (start, left) = (self.0.0.cast::<u8>(), self.0.0.len().checked_sub(length)?);
        // SAFETY: that many bytes are there.
        self.0.0 = NonNull::slice_from_raw_parts(unsafe { start.add(length) }, left);
        // An empty slice need not be aligned.
        (length != 0).then_some(start)
    }

    /// Takes `count` rows, or none if they do not fit. Those of a new storage are zeros.
    pub fn take<T: Plain>(&mut self, count: usize) -> Rows<'m, T> {
        const { assert!(align_of::<T>() <= GRAIN) };
        let taken = self.bytes(bytes_for::<T>(count));
        let (start, count) = taken.map_or((NonNull::dangling(), 0), |start| (start.cast(), count));
        Rows(NonNull::slice_from_raw_parts(start, count), PhantomData)
    }
}
