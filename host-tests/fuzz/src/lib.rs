//! The bodies of the fuzz targets. Each takes any bytes, and panics if Thimble does wrong.
//!
//! An input's first two bytes choose the target and the options.

pub mod builder;
pub mod mir;
#[cfg(feature = "seeds")]
pub mod seeds;
pub mod wasm;

mod allocations;
mod setup;

/// A fuzz target.
pub struct Subject {
    pub name: &'static str,
    /// Says whether the input was compiled, and not refused.
    pub check: fn(&[u8]) -> bool,
}

pub const SUBJECTS: [Subject; 3] = [
    Subject { name: "wasm", check: wasm::check },
    Subject { name: "mir", check: mir::check },
    Subject { name: "builder", check: builder::check },
];
