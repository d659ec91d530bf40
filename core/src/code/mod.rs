//! Where compiled code lives: the buffer, the hook that makes it executable, and handles to it.

mod buffer;
mod entry;
mod function;
mod group;
#[cfg(feature = "positions")]
pub(crate) mod map;
mod platform;

#[doc(inline)]
pub use crate::error::{CodeError, PlatformError};
pub use buffer::{Code, CodeBuffer, CodeSlot, Draft};
pub use entry::{Parameters, Returned, Scalar, TypedFunction};
#[cfg(feature = "images")]
pub(crate) use entry::{call_after, fits_registers};
pub use function::Function;
pub use group::Group;
pub(crate) use group::Member;
pub use platform::{CodeRange, Platform};
