//! Targets for Thimble: one builder of options for each architecture, behind a feature each.
//!
//! Every target compiles on every host, and gives the same bytes there as on the device.

#![no_std]
#![cfg_attr(all(target_arch = "hexagon", feature = "nightly"), feature(asm_experimental_arch))]
#![deny(missing_docs, unsafe_code, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

#[cfg(feature = "aarch64")]
pub mod aarch64;
mod error;
#[cfg(feature = "hexagon")]
pub mod hexagon;
#[cfg(feature = "riscv")]
pub mod riscv;
#[doc(hidden)]
pub mod shared;

pub use error::OptionError;

/// The target that this very program runs on, if Thimble has it and its feature is on.
pub fn host() -> Option<thimble_core::Target> {
    core::cfg_select! {
        all(feature = "riscv", any(target_arch = "riscv32", target_arch = "riscv64")) => {
            Some(riscv::RiscV::native().into())
        }
        all(feature = "aarch64", target_arch = "aarch64") => {
            Some(aarch64::AArch64::native().into())
        }
        all(feature = "hexagon", target_arch = "hexagon") => {
            Some(hexagon::Hexagon::native().into())
        }
        _ => { None }
    }
}
