//! Validates, compiles and runs WebAssembly inside firmware, in a fixed amount of RAM.
//!
//! A [`Module`] is compiled from bytes that stay where they are. A [`Store`] holds its instances
//! and the host's functions, and a [`Linker`] joins them by name. The caller lends all the storage.
//!
//! ```
//! use core::mem::MaybeUninit;
//! use thimble_core::{Compiler, code::CodeBuffer};
//! use thimble_wasm::{Caller, Error, Linker, Module, StackLimit, Store, Trap};
//!
//! /// Runs a plug-in once, and gives the sum of the bytes that it logs.
//! fn run<'m>(
//!     compiler: &mut Compiler,
//!     buffer: &mut CodeBuffer<'m>,
//!     (wasm, storage): (&'m [u8], &'m mut [u8]),
//!     memory: &mut [u8],
//!     stack: StackLimit,
//! ) -> Result<u32, Error> {
//!     let module = Module::new(compiler, buffer, wasm, storage)?;
//!     let mut objects = [MaybeUninit::uninit(); 1024];
//!     let mut store = Store::new(&mut objects, 0);
//!     let mut linker = Linker::<1>::new();
//!     linker.func_wrap(&mut store, "env", "log", |mut caller: Caller<u32>, address: u32| {
//!         let (memory, sum) = caller.memory_and_data();
//!         *sum += u32::from(*memory.get(address as usize).ok_or(Trap::host(1))?);
//!         Ok::<_, Trap>(())
//!     })?;
//!     let instance = linker.instantiate_and_start(&mut store, stack, &module, memory)?;
//!     instance.get_typed_func::<i32, ()>(&store, "run")?.call(&mut store, stack, 100)?;
//!     Ok(store.into_data())
//! }
//! ```
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `float-helpers` (default) | The routines that stand in for missing floating-point instructions |
//! | `vectors` | Fixed-width SIMD, and the type `v128`. It includes `float-helpers` |
//! | `tail-calls` (default) | `return_call` and `return_call_indirect` |
//! | `exceptions` (default) | Tags, `try_table`, `throw` and `throw_ref` |
//! | `multi-memory` (default) | Several linear memories in one module |
//! | `extended-constants` (default) | Arithmetic in constant expressions |
//! | `fuel` (default) | A deterministic limit on the work that guests do |
//! | `images` | `Module::save` and `Module::from_image`, for code that is kept in flash |
//! | `loader` | `Loader`, which returns between the steps of a load |
//! | `defmt` | `defmt::Format` for errors and traps |
//!
//! The terms of [stability](thimble_core#stability) are those of `thimble-core`. A module that is
//! refused as unsupported or past a limit may be accepted by a later version.

#![no_std]
#![cfg_attr(all(target_arch = "hexagon", feature = "loader"), feature(asm_experimental_arch))]
#![deny(missing_docs, unsafe_code, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

pub mod limits;
pub mod wasi;

mod cause;
mod declarations;
mod decode;
mod error;
mod features;
mod image;
mod interning;
mod layout;
mod load;
#[cfg(feature = "loader")]
mod loader;
mod locals;
mod module;
mod options;
#[cfg(doctest)]
mod ownership;
mod pace;
mod plugin;
mod runtime;
#[cfg(feature = "images")]
mod saved;
mod shortage;
mod storage;
mod translate;
mod trap;
mod types;
mod validate;

pub use cause::{Category, Cause};
pub use error::Error;
#[doc(hidden)]
pub use image::{Image, Routine};
#[cfg(feature = "loader")]
pub use loader::Loader;
pub use module::{ExportType, ImportType, Module};
pub use options::Options;
pub use plugin::{Imports, NotLoaded, Plugin, Setup};
#[cfg(feature = "fuel")]
pub use runtime::FuelAnswer;
pub use runtime::{
    AsStore, Caller, ExnRef, Extern, ExternRef, Frame, Func, Global, HostResult, Instance,
    Interrupt, InterruptAnswer, IntoFunc, Linker, Memory, StackLimit, Store, Table, Tag, TypedFunc,
    Val, WasmType, WasmTypes,
};
pub use trap::{Trap, TrapKind};
pub use types::{ExternType, FuncType, GlobalType, MemoryType, Mutability, TableType, ValType};
