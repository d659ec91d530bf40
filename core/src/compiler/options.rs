//! What the user chooses about a compiler.

use crate::error::Pass;

/// How hard the compiler tries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Level {
    /// Compiles fastest and in the least memory. Variables live in the frame.
    O0,
    /// Optimises.
    #[default]
    O1,
    /// Spends more time and flash, above all on loops. It needs the feature `o2`.
    #[cfg(feature = "o2")]
    O2,
}

/// A compiler's settings. The default is `-O1` in 64 KiB, without the verifier.
///
/// ```
/// use thimble_core::{Level, Options};
///
/// let options = Options::new().arena_bytes(32 * 1024).level(Level::O0);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Options {
    pub(super) arena_bytes: usize,
    pub(super) level: Level,
    /// A bit for each pass.
    pub(super) skipped: u32,
    #[cfg(feature = "positions")]
    pub(super) code_map: bool,
    /// A function is to stay as it was written, so that each fault shows.
    #[cfg(feature = "workstation")]
    pub(crate) is_simulated: bool,
    #[cfg(feature = "verifier")]
    pub(super) verify_each: bool,
}

impl Options {
    /// The defaults.
    pub const fn new() -> Self {
        Self {
            arena_bytes: 64 * 1024,
            level: Level::O1,
            skipped: 0,
            #[cfg(feature = "workstation")]
            is_simulated: false,
            #[cfg(feature = "positions")]
            code_map: false,
            #[cfg(feature = "verifier")]
            verify_each: false,
        }
    }

    /// The most memory that compiling takes. Only whole multiples of 4 KiB are sure to be used.
    pub const fn arena_bytes(self, arena_bytes: usize) -> Self {
        Self { arena_bytes, ..self }
    }

    /// How hard the compiler tries.
    pub const fn level(self, level: Level) -> Self {
        Self { level, ..self }
    }

    /// Leaves out an optional pass. Naming a required one changes nothing.
    pub const fn skip(self, pass: Pass) -> Self {
        Self { skipped: self.skipped | 1 << pass as u32, ..self }
    }

    /// Keeps a map beside the code, for
    /// [`Function::position_at`](crate::code::Function::position_at) and
    /// [`instruction_ranges`](crate::code::Function::instruction_ranges). It takes 16 bytes of code a
    /// region and 8 for each change of position, and makes regions about a sixth shorter.
    #[cfg(feature = "positions")]
    pub const fn code_map(self, code_map: bool) -> Self {
        Self { code_map, ..self }
    }

    /// Runs the verifier after every pass. The code that comes out is the same.
    #[cfg(feature = "verifier")]
    pub const fn verify_each(self, verify_each: bool) -> Self {
        Self { verify_each, ..self }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self::new()
    }
}

#[doc(hidden)]
impl Options {
    pub const fn arena(&self) -> usize {
        self.arena_bytes
    }
}
