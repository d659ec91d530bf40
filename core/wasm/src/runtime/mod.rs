//! Instances, and the calls between compiled code and Rust.
//!
//! Everything that compiled code can reach lives in a store's storage, in its linear memories or in
//! a module. All three are borrowed for the store's whole life, and a store frees only a failed
//! instance that nothing points to, so its pointers stay valid. Whoever holds `&mut Runtime` may use
//! all of them.

#![allow(unsafe_code)]

mod backtrace;
mod call;
mod dynamic;
mod exceptions;
mod func;
mod global;
mod host;
mod instance;
mod instantiate;
mod linker;
mod memory;
mod quick;
mod reclaim;
mod reset;
mod services;
mod stamp;
mod state;
mod store;
mod table;
mod tail_calls;
mod value;
mod watch;

pub use backtrace::Frame;
pub use call::StackLimit;
pub use exceptions::{ExnRef, Tag};
pub use func::{Func, TypedFunc};
pub use global::Global;
pub use host::{Caller, HostResult, IntoFunc};
pub use instance::{Extern, Instance};
pub use linker::Linker;
pub use memory::Memory;
pub use store::{AsStore, Store};
pub use table::Table;
pub use value::{ExternRef, Val, WasmType, WasmTypes};
#[cfg(feature = "fuel")]
pub use watch::FuelAnswer;
pub use watch::{Interrupt, InterruptAnswer};

pub(crate) use instantiate::instance_bytes;
pub(crate) use store::{Runtime, Sealed, Token};
