//! Where compiled code lives: the buffer, the hook that makes it executable, and handles to it.

mod buffer;
mod platform;

pub use buffer::{Code, CodeBuffer, CodeError, CodeSlot, Draft};
pub use platform::{CodeRange, Platform, PlatformError};
