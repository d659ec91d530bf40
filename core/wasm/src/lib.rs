//! Validates, compiles and runs WebAssembly inside firmware, in a fixed amount of RAM.
//!
//! A [`Module`] is compiled from bytes that stay where they are. A [`Store`] holds its instances
//! and the host's functions, and a [`Linker`] joins them by name. The caller lends all the storage.

#![no_std]
#![deny(missing_docs, unsafe_code, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

pub mod limits;

mod cause;
mod declarations;
mod decode;
mod error;
mod image;
mod layout;
mod load;
mod module;
mod runtime;
mod storage;
mod translate;
mod trap;
mod types;
mod validate;

pub use cause::{Category, Cause};
pub use error::Error;
#[doc(hidden)]
pub use image::{Image, Routine};
pub use load::Options;
pub use module::{ExportType, ImportType, Module};
pub use runtime::{
    AsStore, Caller, Extern, ExternRef, Func, Global, HostResult, Instance, Interrupt,
    InterruptAnswer, IntoFunc, Linker, Memory, StackLimit, Store, Table, TypedFunc, Val, WasmType,
    WasmTypes,
};
pub use trap::{Trap, TrapKind};
pub use types::{ExternType, FuncType, GlobalType, MemoryType, Mutability, TableType, ValType};
