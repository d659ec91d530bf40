//! Targets for Thimble: one builder of options for each architecture, behind a feature each.
//!
//! Every target compiles on every host, and gives the same bytes there as on the device.
//!
//! ```
//! use thimble_core::code::{CodeBuffer, CodeSlot};
//! use thimble_core::{Compiler, Options, Signature, Type};
//! use thimble_targets::riscv::RiscV;
//! # use thimble_core::code::{CodeRange, Platform, PlatformError};
//! # struct NeverRun;
//! # // SAFETY: no core calls the code.
//! # unsafe impl Platform for NeverRun {
//! #     fn publish(&self, _: CodeRange) -> Result<(), PlatformError> { Ok(()) }
//! # }
//! # let platform = NeverRun;
//!
//! let mut compiler = Compiler::new(RiscV::rv32imac(), Options::new())?;
//! let (mut memory, mut slots) = ([0; 256], [CodeSlot::new()]);
//! let mut buffer = CodeBuffer::new(&mut memory, &mut slots, &platform);
//! let signature = Signature::new(&[Type::I32; 2], Some(Type::I32));
//! let function = compiler.compile(&mut buffer, &signature, |builder| {
//!     let (a, b) = (builder.parameter(0), builder.parameter(1));
//!     let sum = builder.add(a, b);
//!     builder.ret(Some(sum));
//! })?;
//! // c.add a0, a1; c.jr ra
//! assert_eq!(function.bytes(), [0x2e, 0x95, 0x82, 0x80]);
//! # Ok::<(), thimble_core::Error>(())
//! ```
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `aarch64`, `hexagon`, `riscv` (default) | The module of that name |
//! | `defmt` | `defmt::Format` for [`OptionError`] |
//! | `nightly` | Hexagon's `SingleCore`, whose inline assembly needs a nightly compiler |
//! | `workstation` | The spellings that `thimble-core`'s listings need, and `object_file` |
//!
//! A module has `SingleCore`, `SeveralCores` and `native` only in a build for its own architecture. Code for an
//! extension that the processor lacks raises an illegal-instruction exception: `native` names only
//! those that the firmware itself was built with.
//!
//! The terms of [stability](thimble_core#stability) are those of `thimble-core`. The `text` feature
//! serves Thimble's own tools, and may change in any version.

#![no_std]
#![cfg_attr(all(target_arch = "hexagon", feature = "nightly"), feature(asm_experimental_arch))]
#![deny(missing_docs, unsafe_code, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

#[cfg(feature = "workstation")]
extern crate alloc;

#[cfg(feature = "aarch64")]
pub mod aarch64;
#[cfg(any(
    all(feature = "riscv", any(target_arch = "riscv32", target_arch = "riscv64")),
    all(feature = "aarch64", target_arch = "aarch64"),
    all(doc, feature = "riscv")
))]
mod cores;
#[cfg(feature = "workstation")]
mod elf;
mod error;
#[cfg(feature = "hexagon")]
pub mod hexagon;
#[cfg(feature = "riscv")]
pub mod riscv;
#[cfg_attr(
    not(all(feature = "aarch64", feature = "hexagon", feature = "riscv")),
    allow(dead_code, reason = "each target uses only a part")
)]
mod shared;

#[cfg(feature = "workstation")]
pub use elf::object_file;
#[cfg(feature = "workstation")]
#[doc(hidden)]
pub use elf::object_file_of;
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
