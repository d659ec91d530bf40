//! Makes written code runnable.

#![allow(unsafe_code)]

use core::arch::asm;
use thimble_core::code::{CodeRange, Platform, PlatformError};

/// No core has shorter cache lines, and longer ones are only visited more than once.
const LINE_BYTES: usize = 32;

/// The hook for one core whose code buffer is always writable and executable.
///
/// A hook that changes permissions can end its own `publish` by calling this one's.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct SingleCore;

impl SingleCore {
    /// Makes the hook.
    ///
    /// # Safety
    ///
    /// Every range that it publishes is executable, and runs only on the thread that wrote it.
    pub const unsafe fn new() -> Self {
        Self
    }
}

fn lines(address: usize, length_bytes: usize) -> impl Iterator<Item = usize> {
    (address & !(LINE_BYTES - 1)..address + length_bytes).step_by(LINE_BYTES)
}

// SAFETY: the caller of `new` vouched for permissions and for there being one thread. `publish`
// writes the data cache back, drops the instruction cache's lines, and empties the pipeline.
unsafe impl Platform for SingleCore {
    fn publish(&self, range: CodeRange) -> Result<(), PlatformError> {
        // SAFETY: the range is mapped, and none of these changes a register or memory's contents.
        unsafe {
            for line in lines(range.write_address(), range.length_bytes()) {
                asm!("dccleaninva({})", in(reg) line, options(nostack));
            }
            asm!("syncht", options(nostack));
            for line in lines(range.execute_address(), range.length_bytes()) {
                asm!("icinva({})", in(reg) line, options(nostack));
            }
            asm!("isync", options(nostack));
        }
        Ok(())
    }
}
