//! Targets for Thimble: one builder of options for each architecture, behind a feature each.
//!
//! Every target compiles on every host, and gives the same bytes there as on the device.

#![no_std]
#![deny(missing_docs, unsafe_code, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod error;
#[doc(hidden)]
pub mod shared;

pub use error::OptionError;
