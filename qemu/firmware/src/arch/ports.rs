//! Files and exit through the ports of the VexRiscv board, a byte at a time.

use core::ffi::CStr;

use crate::io::Access;

/// Reads as the next byte, or as all ones at the end.
const REQUEST: usize = 0xf000_0000;
const REPLY: usize = 0xf000_0004;
const CONSOLE: usize = 0xf000_0008;
const EXIT: usize = 0xf000_000c;
const QUESTIONS: usize = 0xf000_0010;
const ANSWERS: usize = 0xf000_0014;

/// The handle is the file's port. The board has no other files.
pub fn open(name: &CStr, access: Access) -> Option<usize> {
    match (name.to_bytes(), access) {
        (b"request", Access::Read) => Some(REQUEST),
        (b"reply", Access::Append) => Some(REPLY),
        (b"console", Access::Append) => Some(CONSOLE),
        (b"questions", Access::Append) => Some(QUESTIONS),
        (b"answers", Access::Read) => Some(ANSWERS),
        _ => None,
    }
}

/// Returns how many bytes arrived.
pub fn read(port: usize, buffer: &mut [u8]) -> usize {
    // SAFETY: `open` gave this port, which is no memory.
    let next = || u8::try_from(unsafe { (port as *const u32).read_volatile() }).ok();
    buffer.iter_mut().map_while(|place| next().map(|byte| *place = byte)).count()
}

/// Returns how many bytes went out.
pub fn write(port: usize, bytes: &[u8]) -> usize {
    for &byte in bytes {
        // SAFETY: it is one of the ports, which are no memory.
        unsafe { (port as *mut u32).write_volatile(byte.into()) };
    }
    bytes.len()
}

pub fn exit(status: u8) -> ! {
    loop {
        write(EXIT, &[status]);
    }
}
