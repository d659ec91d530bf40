//! What to compile for.

use crate::error::Failure;
use crate::object::{given, text};
use core::ffi::c_char;
use thimble_core::{Level, Options, Target};
#[cfg(target_arch = "aarch64")]
pub use thimble_targets::aarch64::{AArch64 as Architecture, SingleCore};
#[cfg(target_arch = "hexagon")]
pub use thimble_targets::hexagon::{Hexagon as Architecture, SingleCore};
#[cfg(any(target_arch = "riscv32", target_arch = "riscv64"))]
pub use thimble_targets::riscv::{RiscV as Architecture, SingleCore};

pub const THIMBLE_O0: u32 = 1;
pub const THIMBLE_O1: u32 = 2;
/// It needs the part `o2`.
pub const THIMBLE_O2: u32 = 3;

/// How to compile. Zeros give the defaults, as does a null pointer in place of the whole.
#[repr(C)]
pub struct thimble_options {
    /// `THIMBLE_O1` by default.
    pub level: u32,
    /// The compiler's budget: 64 KiB by default. A `thimble_jit` takes all that is left of its memory instead.
    pub arena_bytes: usize,
    /// Null, or changes to the options of the library's own target, such as "+zbb,-strict-align".
    pub features: *const c_char,
    /// A bit for each general register that compiled code must leave alone.
    pub reserved_registers: u32,
}

pub unsafe fn read(chosen: Option<&thimble_options>) -> Result<(Target, Options), Failure> {
    let (mut target, mut options) = (Architecture::native(), Options::new());
    let Some(chosen) = chosen else { return Ok((target.into(), options)) };
    options = options.level(given(match chosen.level {
        THIMBLE_O0 => Some(Level::O0),
        0 | THIMBLE_O1 => Some(Level::O1),
        THIMBLE_O2 => core::cfg_select! {
            feature = "o2" => { Some(Level::O2) }
            _ => { None }
        },
        _ => None,
    })?);
    if chosen.arena_bytes != 0 {
        options = options.arena_bytes(chosen.arena_bytes);
    }
    // SAFETY: the caller of the C function vouches for the text.
    let features = if chosen.features.is_null() { "" } else { unsafe { text(chosen.features) }? };
    for item in features.split(',').map(str::trim_ascii).filter(|item| !item.is_empty()) {
        target = given(
            target.feature(item.trim_start_matches(['+', '-']), !item.starts_with('-')).ok(),
        )?;
    }
    for number in (0..32).filter(|number| chosen.reserved_registers >> number & 1 != 0) {
        target = given(target.reserve(number).ok())?;
    }
    Ok((target.into(), options))
}
