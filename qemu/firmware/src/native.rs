//! The target and the platform hook of whichever board this is.

#[cfg(target_arch = "aarch64")]
pub use thimble_targets::aarch64::{AArch64 as Architecture, SingleCore};
#[cfg(target_arch = "hexagon")]
pub use thimble_targets::hexagon::{Hexagon as Architecture, SingleCore};
#[cfg(any(target_arch = "riscv32", target_arch = "riscv64"))]
pub use thimble_targets::riscv::{RiscV as Architecture, SingleCore};

// SAFETY: every board has one core, and its code space is always writable and executable.
pub static PLATFORM: SingleCore = unsafe { SingleCore::new() };
