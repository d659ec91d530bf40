//! Files and exit through the debugger interface that QEMU's system emulators offer.

use core::ffi::CStr;

use super::call_host;
use crate::io::Access;

const OPEN: usize = 0x01;
const WRITE: usize = 0x05;
const READ: usize = 0x06;
const EXIT_EXTENDED: usize = 0x20;
const APPLICATION_EXIT: usize = 0x2_0026;

pub fn open(name: &CStr, access: Access) -> Option<usize> {
    let mode = match access {
        Access::Read => 1,
        Access::Append => 9,
    };
    // SAFETY: the block describes a string that the host only reads.
    let handle = unsafe { call_host(OPEN, &[name.as_ptr() as usize, mode, name.count_bytes()]) };
    (handle != usize::MAX).then_some(handle)
}

/// Returns how many bytes arrived.
pub fn read(handle: usize, buffer: &mut [u8]) -> usize {
    // SAFETY: the block describes `buffer`, which the host may fill.
    let left = unsafe { call_host(READ, &[handle, buffer.as_mut_ptr() as usize, buffer.len()]) };
    buffer.len().saturating_sub(left)
}

/// Returns how many bytes went out.
pub fn write(handle: usize, bytes: &[u8]) -> usize {
    // SAFETY: the block describes `bytes`, which the host only reads.
    let left = unsafe { call_host(WRITE, &[handle, bytes.as_ptr() as usize, bytes.len()]) };
    bytes.len().saturating_sub(left)
}

pub fn exit(status: u8) -> ! {
    loop {
        // SAFETY: the block holds no address.
        unsafe { call_host(EXIT_EXTENDED, &[APPLICATION_EXIT, status.into()]) };
    }
}
