//! Makes written code runnable.

#![allow(unsafe_code)]

use thimble_core::code::{CodeRange, Platform, PlatformError};

/// The hook for one hart whose code buffer is always writable and executable.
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
    /// Every range that it publishes is executable, and runs only on the hart that wrote it.
    pub const unsafe fn new() -> Self {
        Self
    }
}

// SAFETY: the caller of `new` vouched for permissions and for there being one hart, and `fence.i`
// makes that hart's fetches see its earlier stores.
unsafe impl Platform for SingleCore {
    fn publish(&self, _range: CodeRange) -> Result<(), PlatformError> {
        // SAFETY: `fence.i` changes no register. Spelled by its fields, it needs no Zifencei flag.
        unsafe {
            core::arch::asm!(".insn i 0x0f, 1, x0, x0, 0", options(nostack, preserves_flags))
        };
        Ok(())
    }
}
