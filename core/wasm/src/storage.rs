//! Carves typed tables out of bytes that the caller lends.

#![allow(unsafe_code)]

use crate::pace::Pace;
use core::mem;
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

/// The part of the lent bytes that is still free.
pub(crate) struct Storage<'m>(&'m mut [u8]);

impl<'m> Storage<'m> {
    pub fn new(bytes: &'m mut [u8], pace: &Pace<'_>) -> Self {
        let bytes = aligned(bytes);
        pace.in_pieces(bytes.len(), &mut |piece| {
            span_mut(bytes, piece).fill(0);
            true
        });
        Self(bytes)
    }

    #[inline(never)]
    fn bytes(&mut self, length: usize) -> Option<&'m mut [u8]> {
        let (taken, free) = mem::take(&mut self.0).split_at_mut_checked(length)?;
        self.0 = free;
        // An empty slice need not be aligned.
        (length != 0).then_some(taken)
    }

    /// Takes `count` rows of zeros, or no rows if they do not fit.
    pub fn take<T: Plain>(&mut self, count: usize) -> &'m mut [T] {
        const { assert!(align_of::<T>() <= GRAIN) };
        let Some(taken) = self.bytes(bytes_for::<T>(count)) else { return &mut [] };
        // SAFETY: the bytes are aligned, enough, and borrowed for `'m`; any bytes are a `Plain` row.
        unsafe { core::slice::from_raw_parts_mut(taken.as_mut_ptr().cast(), count) }
    }
}
