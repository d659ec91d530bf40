//! An optimising compiler back end that runs inside firmware, in a fixed amount of RAM.
//!
//! A [`Compiler`] runs a front end against a [`Builder`], and publishes the result in a
//! [`CodeBuffer`](code::CodeBuffer). Targets come from the `thimble-targets` crate.
//!
//! ```
//! use thimble_core::code::{CodeBuffer, Function};
//! use thimble_core::{Compiler, Error, Signature, Type};
//!
//! fn multiply_and_add<'m>(compiler: &mut Compiler, buffer: &mut CodeBuffer<'m>) -> Result<Function<'m>, Error> {
//!     let signature = Signature::new(&[Type::I32; 3], Some(Type::I32));
//!     compiler.compile(buffer, &signature, |builder| {
//!         let [a, b, c] = [0, 1, 2].map(|index| builder.parameter(index));
//!         let product = builder.mul(a, b);
//!         let sum = builder.add(product, c);
//!         builder.ret(Some(sum));
//!     })
//! }
//! ```
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `atomics` (default) | Atomic accesses and fences |
//! | `full-calls` (default) | Tail calls, two results, 8- and 16-bit types and variadic calls |
//! | `float-helpers` (default) | The routines that stand in for missing floating-point instructions |
//! | `specialise` (default) | Folding of what a front end knows, and switches of any width. It includes `float-helpers` |
//! | `verifier` (default) | Checks of the IR between passes, on request |
//! | `vectors` | 128-bit vectors. It includes `float-helpers` |
//! | `images` | The module `saved`: code that is kept in flash, and runs there |
//! | `defmt` | `defmt::Format` for errors and statistics |
//! | `positions` | The front end's positions, in a `Diagnosis` of each error and in a map of the code |
//! | `workstation` | That, and the module `workstation`: a simulator and listings, for testing front ends |
//!
//! # Stability
//!
//! What these pages show keeps working in later versions. These may change in any version:
//!
//! - items hidden from these pages, which serve Thimble's own crates and are not checked for misuse;
//! - the features `checker`, `fault-injection`, `interpreter` and `text`, which only add such items;
//! - the numbers that `as` gives for an enum's variants, and the wording of messages;
//! - the code that is generated, and where a budget runs out.

#![no_std]
#![cfg_attr(has_allocator_api, feature(allocator_api))]
#![deny(missing_docs, unsafe_code, clippy::unwrap_used, clippy::expect_used, clippy::panic)]
#![allow(clippy::bad_bit_mask, reason = "a mask is zero where its feature is off")]

extern crate alloc;

mod builder;
pub mod code;
#[cfg(feature = "images")]
pub mod saved;
#[cfg(feature = "workstation")]
pub mod workstation;

#[doc(hidden)]
pub mod analysis;
#[doc(hidden)]
pub mod arena;
#[doc(hidden)]
pub mod bits;
#[cfg(feature = "checker")]
#[doc(hidden)]
pub mod checker;
#[doc(hidden)]
pub mod compiler;
mod edit;
#[doc(hidden)]
pub mod emit;
#[doc(hidden)]
pub mod error;
#[cfg(feature = "interpreter")]
#[doc(hidden)]
pub mod interpreter;
#[doc(hidden)]
pub mod ir;
#[doc(hidden)]
pub mod lower;
#[doc(hidden)]
pub mod machine;
mod passes;
mod quick;
#[doc(hidden)]
pub mod sandbox;
#[doc(hidden)]
pub mod semantics;
#[doc(hidden)]
pub mod target;
#[cfg(feature = "text")]
#[doc(hidden)]
pub mod text;
#[cfg(feature = "verifier")]
#[doc(hidden)]
pub mod verifier;

pub use arena::NoHeap;
#[cfg(feature = "full-calls")]
pub use builder::Callee;
pub use builder::{
    Access, BinaryOp, Builder, Data, Label, Signature, StackSlot, Type, UnaryOp, Value, Variable,
};
#[cfg(feature = "positions")]
pub use compiler::Diagnosis;
pub use compiler::{Compiler, Level, Options, Statistics};
pub use error::{Error, Misuse, Operation, Pass, Resource};
#[cfg(feature = "atomics")]
pub use ir::AtomicOp;
pub use ir::{FloatCondition, IntCondition};
#[cfg(feature = "vectors")]
pub use ir::{Lanes, VectorOp};
pub use target::Target;
#[cfg(feature = "verifier")]
pub use verifier::Report;
