//! The simulator's memory, as tests and host functions see it.

use crate::interpreter::{self, Extent, Stop};

/// What has been [allocated](super::Simulator::allocate), the stack, and the functions' data.
pub struct Memory<'m> {
    pub(super) bytes: &'m mut interpreter::Memory,
    pub(super) extents: &'m [Extent],
}

impl Memory<'_> {
    /// The bytes at an address, which must all lie in one allocation.
    pub fn read(&mut self, address: u64, length_bytes: usize) -> Result<&[u8], Stop> {
        Extent::check(self.extents, address, length_bytes as u64, false)?;
        Ok(self.bytes.at(address, length_bytes)?)
    }

    /// Overwrites the bytes at an address, under the same rule.
    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Stop> {
        Extent::check(self.extents, address, bytes.len() as u64, true)?;
        self.bytes.at(address, bytes.len())?.copy_from_slice(bytes);
        Ok(())
    }
}

impl core::fmt::Debug for Memory<'_> {
    fn fmt(&self, out: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        out.debug_struct("Memory").finish_non_exhaustive()
    }
}
