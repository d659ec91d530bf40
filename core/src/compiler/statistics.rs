//! What a compilation took, and each step down that it made.

use core::fmt;

/// Figures on one function or one module.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Statistics {
    /// Functions compiled, a client's adapters included.
    pub functions: u32,
    /// The regions that they were compiled in. A function that was not cut is one.
    pub regions: u32,
    /// Code, tables and read-only data.
    pub code_bytes: u32,
    /// The most of the arena that was in use at once.
    pub arena_peak_bytes: u32,
    /// The first step down: how often a region or a function was started again, with less in a
    /// region or with larger tables.
    pub retries: u32,
    /// The second: functions for which an optional pass did less, or was left out.
    pub reduced_functions: u32,
    /// The third: functions that fell back to `-O0`.
    pub unoptimised_functions: u32,
    /// Checks that `verify_each` asked for and that found no room in the arena. Unless this is zero,
    /// the code is not wholly verified.
    pub skipped_checks: u32,
}

impl Statistics {
    /// The functions that lost an optimisation for lack of memory.
    pub fn degraded_functions(&self) -> u32 {
        self.reduced_functions + self.unoptimised_functions
    }
}

impl fmt::Display for Statistics {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(
            formatter,
            "functions: {}, regions: {}, code: {} bytes, arena peak: {} bytes, retries: {}, \
             reduced: {}, unoptimised: {}",
            self.functions,
            self.regions,
            self.code_bytes,
            self.arena_peak_bytes,
            self.retries,
            self.reduced_functions,
            self.unoptimised_functions,
        )?;
        if self.skipped_checks != 0 {
            write!(formatter, ", skipped checks: {}", self.skipped_checks)?;
        }
        Ok(())
    }
}
