//! Compiled code that is kept in flash, and runs where it lies.
//!
//! An [`ImageWriter`] takes an image to a [`PageSink`] while it is compiled. After a reboot
//! [`SavedImage::open`] checks it. `thimble-wasm` saves and loads modules, and [`SavedGroup`] is for
//! built functions.
//!
//! ```
//! use thimble_core::saved::{ImageError, Processor, SavedGroup, SavedImage};
//!
//! extern "C" fn read_sensor() -> i32 {
//!     21
//! }
//!
//! /// Calls the first function of the newer of two slots.
//! fn run(slots: [&[u8]; 2], processor: Processor) -> Result<i32, thimble_core::Error> {
//!     let (_, image) = SavedImage::newest(&slots).ok_or(ImageError::Absent)?;
//!     let mut bindings = [0; 2];
//!     let resolve = |_, name: &str| (name == "read_sensor").then_some(read_sensor as *const () as usize);
//!     // SAFETY: only this firmware writes the slots, which can be executed.
//!     let group = unsafe { SavedGroup::load(image, processor, &mut bindings, resolve) }?;
//!     // SAFETY: the function only calls `read_sensor`.
//!     Ok(unsafe { group.typed::<(), i32>(0)?.call(()) })
//! }
//! ```

mod group;
#[doc(hidden)]
mod header;
mod image;
mod saving;
mod writer;

pub use crate::error::{Feature, ImageError};
pub use crate::machine::Processor;
pub use group::{SavedFunction, SavedGroup};
#[doc(hidden)]
pub use header::{Header, Kind};
pub use image::SavedImage;
#[doc(hidden)]
pub use writer::Pages;
pub use writer::{ImageWriter, PageSink};
