//! Errors, as codes and as text.

use core::ffi::{CStr, c_char};
use core::fmt::{self, Write};
use core::ptr;
use thimble_core::code::CodeError;

/// What a call came to.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(i32)]
pub enum thimble_status {
    THIMBLE_OK = 0,
    /// A pointer is null, a number is unknown or a text is malformed.
    THIMBLE_BAD_ARGUMENT = 1,
    /// The handle was never made, or its object has been destroyed.
    THIMBLE_STALE_HANDLE = 2,
    /// The object is in the middle of another call.
    THIMBLE_BUSY = 3,
    /// Some lent memory is too small.
    THIMBLE_NO_ROOM = 4,
    /// A front end broke a rule of the builder.
    THIMBLE_MISUSE = 5,
    /// The module is malformed, invalid, unsupported or past a limit, or an import does not fit.
    THIMBLE_REFUSED = 6,
    THIMBLE_NO_EXPORT = 7,
    THIMBLE_WRONG_TYPES = 8,
    THIMBLE_TRAP = 9,
    /// The image is absent, truncated, damaged or foreign.
    THIMBLE_BAD_IMAGE = 10,
    /// The image must be compiled again.
    THIMBLE_STALE_IMAGE = 11,
    /// A platform hook or a sink gave an error.
    THIMBLE_HOOK_FAILED = 12,
    THIMBLE_ABANDONED = 13,
    THIMBLE_FAILED = 14,
}

use thimble_status::*;

const TEXTS: [&CStr; 15] = [
    c"success",
    c"a pointer is null, a number is unknown or a text is malformed",
    c"the handle is stale",
    c"the object is in the middle of another call",
    c"some lent memory is too small",
    c"a front end broke a rule of the builder",
    c"the module was refused",
    c"no export has that name and kind",
    c"the values do not have the expected types",
    c"the guest trapped",
    c"the image cannot be used",
    c"the image must be compiled again",
    c"a hook failed",
    c"the work was abandoned",
    c"the work failed",
];

/// More about a call that failed. It is only written then.
#[repr(C)]
pub struct thimble_error {
    pub status: i32,
    /// What a host function or a hook gave, or else zero.
    pub code: u32,
    /// For `thimble_error_text`.
    pub details: [u64; 7],
}

#[derive(Clone, Copy)]
pub enum Failure {
    Plain(thimble_status),
    Core(thimble_core::Error),
    #[cfg(feature = "wasm")]
    Wasm(thimble_wasm::Error),
}

impl From<thimble_status> for Failure {
    fn from(status: thimble_status) -> Self {
        Self::Plain(status)
    }
}

impl From<thimble_core::Error> for Failure {
    fn from(error: thimble_core::Error) -> Self {
        Self::Core(error)
    }
}

#[cfg(feature = "wasm")]
impl From<thimble_wasm::Error> for Failure {
    fn from(error: thimble_wasm::Error) -> Self {
        Self::Wasm(error)
    }
}

fn classify(error: thimble_core::Error) -> (thimble_status, u32) {
    use thimble_core::Error::*;
    #[cfg(feature = "images")]
    use thimble_core::saved::ImageError;
    let status = match error {
        Code(CodeError::Platform(error)) => return (THIMBLE_HOOK_FAILED, error.code()),
        Full { .. } | NoArena | Code(_) => THIMBLE_NO_ROOM,
        Invalid(_) => THIMBLE_MISUSE,
        Abandoned => THIMBLE_ABANDONED,
        #[cfg(feature = "images")]
        Image(error) => match error {
            ImageError::Sink(error) => return (THIMBLE_HOOK_FAILED, error.code()),
            ImageError::NoRoom => THIMBLE_NO_ROOM,
            ImageError::Stale => THIMBLE_STALE_IMAGE,
            _ => THIMBLE_BAD_IMAGE,
        },
        _ => THIMBLE_FAILED,
    };
    (status, 0)
}

impl Failure {
    fn classify(self) -> (thimble_status, u32) {
        match self {
            Self::Plain(status) => (status, 0),
            Self::Core(error) => classify(error),
            #[cfg(feature = "wasm")]
            Self::Wasm(error) => {
                use thimble_wasm::Error::*;
                match error {
                    Compile { error, .. } => classify(error),
                    Code(error) => classify(error.into()),
                    #[cfg(feature = "images")]
                    Image(error) => classify(error.into()),
                    Trap(trap) => (THIMBLE_TRAP, trap.host_code().unwrap_or(0)),
                    Refused { enough_arena_bytes: Some(_), .. }
                    | Storage { .. }
                    | Memory { .. } => (THIMBLE_NO_ROOM, 0),
                    Refused { .. } => (THIMBLE_REFUSED, 0),
                    UnknownExport => (THIMBLE_NO_EXPORT, 0),
                    TypeMismatch => (THIMBLE_WRONG_TYPES, 0),
                    _ => (THIMBLE_FAILED, 0),
                }
            }
        }
    }
}

/// In the last word of the details, it says that the others hold a [`Failure`].
const WRITTEN: u64 = u64::from_le_bytes(*b"thimble!");
const _: () = assert!(size_of::<Failure>() <= 6 * size_of::<u64>());

/// Does the work of a call, and gives its status.
///
/// # Safety
///
/// `error` is null, or can be written.
pub unsafe fn report(
    error: *mut thimble_error,
    work: impl FnOnce() -> Result<(), Failure>,
) -> thimble_status {
    let Err(failure) = work() else { return THIMBLE_OK };
    let (status, code) = failure.classify();
    if !error.is_null() {
        // SAFETY: as the caller promises, and the details have room.
        unsafe {
            error.write(thimble_error { status: status as i32, code, details: [WRITTEN; 7] });
            (&raw mut (*error).details).cast::<Failure>().write(failure);
        }
    }
    status
}

/// A status in words.
#[unsafe(no_mangle)]
pub extern "C" fn thimble_status_text(status: i32) -> *const c_char {
    TEXTS.get(status as usize).unwrap_or(&c"an unknown status").as_ptr()
}

/// Keeps as many whole characters as fit.
struct Cut<'t>(&'t mut [u8]);

impl Write for Cut<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let length = text.floor_char_boundary(self.0.len());
        self.0
            .split_off_mut(..length)
            .ok_or(fmt::Error)?
            .copy_from_slice(&text.as_bytes()[..length]);
        if length == text.len() { Ok(()) } else { Err(fmt::Error) }
    }
}

/// Writes an error's whole message, cut to `capacity` with its zero byte. Only a firmware that calls this holds the
/// messages.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_error_text(
    error: *const thimble_error,
    text: *mut c_char,
    capacity: usize,
) -> thimble_status {
    // SAFETY: the pointers are valid unless null, and `report` has written the mark after a failure.
    unsafe {
        if error.is_null() || text.is_null() || capacity == 0 || (*error).details[6] != WRITTEN {
            return THIMBLE_BAD_ARGUMENT;
        }
        text.write_bytes(0, capacity);
        let mut out = Cut(&mut *ptr::slice_from_raw_parts_mut(text.cast(), capacity - 1));
        _ = match (&raw const (*error).details).cast::<Failure>().read() {
            Failure::Plain(status) => {
                out.write_str(TEXTS[status as usize].to_str().unwrap_or_default())
            }
            Failure::Core(error) => write!(out, "{error}"),
            #[cfg(feature = "wasm")]
            Failure::Wasm(error) => write!(out, "{error}"),
        };
    }
    THIMBLE_OK
}
