//! A guest's memory, reached only through checked pointers. They need not be aligned.

use super::Errno;

pub(super) struct GuestMemory<'a>(pub &'a mut [u8]);

impl GuestMemory<'_> {
    #[inline(never)]
    pub fn bytes(&mut self, start: u32, length: u32) -> Result<&mut [u8], Errno> {
        let rest = self.0.get_mut(start as usize..);
        rest.and_then(|rest| rest.get_mut(..length as usize)).ok_or(Errno::FAULT)
    }

    /// Checks that an array lies in the memory, so that no address within it overflows.
    pub fn check_array(&mut self, start: u32, count: u32, item_bytes: u32) -> Result<(), Errno> {
        self.bytes(start, count.checked_mul(item_bytes).ok_or(Errno::FAULT)?).map(drop)
    }

    /// Reads an unsigned integer of up to 8 bytes.
    #[inline(never)]
    pub fn get(&mut self, address: u32, size_bytes: u32) -> Result<u64, Errno> {
        let bytes = self.bytes(address, size_bytes)?;
        Ok(bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)))
    }

    /// Writes an integer, and zeros in any bytes after the eighth.
    #[inline(never)]
    pub fn set(&mut self, address: u32, size_bytes: u32, mut value: u64) -> Result<(), Errno> {
        for byte in self.bytes(address, size_bytes)? {
            (*byte, value) = (value as u8, value >> 8);
        }
        Ok(())
    }
}
