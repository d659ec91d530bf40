//! What a board supplies so that written bytes become runnable code.

#![allow(unsafe_code)]

use super::PlatformError;

/// A whole number of granules of a code buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct CodeRange {
    pub(super) write_address: usize,
    pub(super) execute_address: usize,
    pub(super) length_bytes: usize,
}

impl CodeRange {
    /// The granules that hold these bytes.
    #[cfg(feature = "images")]
    pub(crate) fn around(bytes: &[u8], granule_bytes: usize) -> Self {
        let (first, end) = (bytes.as_ptr().expose_provenance(), bytes.as_ptr_range().end.addr());
        let start = first - first % granule_bytes;
        let length_bytes = end.next_multiple_of(granule_bytes) - start;
        Self { write_address: start, execute_address: start, length_bytes }
    }

    /// Where the bytes are written.
    pub const fn write_address(self) -> usize {
        self.write_address
    }

    /// Where the same bytes are fetched as instructions.
    pub const fn execute_address(self) -> usize {
        self.execute_address
    }

    /// The length of the range.
    pub const fn length_bytes(self) -> usize {
        self.length_bytes
    }
}

/// Changes permissions and synchronises caches for a [`CodeBuffer`](super::CodeBuffer).
///
/// A range is opened by `begin_writing`, a prefix of it may then be published, and that same prefix
/// is retired once nothing can call it. What was opened and not published is opened again later.
/// No range ever overlaps live code.
///
/// - Dropping a handle calls nothing. Its range is retired when the buffer is next written to,
///   reclaimed or dropped.
/// - A range whose `publish` failed is retired too.
/// - A compilation that fails makes no call after `begin_writing`.
///
/// # Safety
///
/// - After `begin_writing` succeeds, the range is writable at its write address.
/// - After `publish` succeeds, and until `retire`, every core that may call the code executes the
///   written bytes at the execute address, and can read them at both addresses.
/// - No step affects memory outside its range.
/// - `granule_bytes` always gives the same answer, and `execute_address` adds the same multiple of
///   the granule, and of 16, to every address of one buffer.
/// - All this holds for any memory that safe code can pair the hook with. So a hook for one region
///   either fails for ranges outside it, or has an `unsafe` constructor.
/// - Code that is forgotten, or that outlives its buffer, is never retired. So a hook that takes
///   away write permission serves only memory that is lent for good.
pub unsafe trait Platform: Sync {
    /// The unit in which permissions change: a power of two. Less than 16 counts as 16.
    fn granule_bytes(&self) -> usize {
        16
    }

    /// Where the byte written at `write_address` is fetched as an instruction.
    fn execute_address(&self, write_address: usize) -> usize {
        write_address
    }

    /// Makes the range writable.
    fn begin_writing(&self, _range: CodeRange) -> Result<(), PlatformError> {
        Ok(())
    }

    /// Makes the range executable, and returns when every core may run it.
    fn publish(&self, range: CodeRange) -> Result<(), PlatformError>;

    /// Turns a published range back into ordinary memory.
    fn retire(&self, _range: CodeRange) -> Result<(), PlatformError> {
        Ok(())
    }
}
