//! The platform hook.

use crate::error::Failure;
use crate::object::given;
use crate::options::SingleCore;
use core::ffi::c_void;
use thimble_core::code::{CodeRange, Platform, PlatformError};

/// A step of a platform hook, for a whole number of granules. It gives zero, or a code of the board's own.
pub type thimble_platform_step =
    Option<unsafe extern "C" fn(context: *mut c_void, start: *mut c_void, length: usize) -> u32>;

/// How written bytes become runnable code: see docs/porting.md. Zeros, or a null pointer in place of the whole, suit
/// one core whose memory is always writable and executable. Each step may be null.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct thimble_platform {
    pub context: *mut c_void,
    /// The unit of protection: zero, or a power of two.
    pub granule_bytes: usize,
    /// What is added to the address at which code is written, to give the one at which it is fetched.
    pub execute_offset: usize,
    /// Makes a free range writable.
    pub begin_writing: thimble_platform_step,
    /// Makes a range executable, for every core. Afterwards Thimble synchronises this core's caches.
    pub publish: thimble_platform_step,
    /// Undoes `publish`.
    pub retire: thimble_platform_step,
}

/// What a step of the firmware's gave, if it has that step.
pub fn outcome(code: Option<u32>) -> Result<(), PlatformError> {
    code.filter(|&code| code != 0).map_or(Ok(()), |code| Err(PlatformError::new(code)))
}

#[derive(Clone, Copy)]
pub struct Hook(Option<thimble_platform>);

// SAFETY: whoever gives the steps vouches for them on every core that uses the object.
unsafe impl Sync for Hook {}

impl Hook {
    pub fn new(platform: Option<&thimble_platform>) -> Result<Self, Failure> {
        let is_valid = platform.is_none_or(|it| {
            it.granule_bytes.count_ones() <= 1
                && it.execute_offset.is_multiple_of(it.granule_bytes.max(16))
        });
        given(is_valid.then_some(Self(platform.copied())))
    }

    fn take(
        &self,
        step: fn(&thimble_platform) -> thimble_platform_step,
        range: CodeRange,
    ) -> Result<(), PlatformError> {
        let Some(platform) = &self.0 else { return Ok(()) };
        let start = core::ptr::with_exposed_provenance_mut(range.write_address());
        // SAFETY: the step was given for such ranges.
        outcome(
            step(platform)
                .map(|step| unsafe { step(platform.context, start, range.length_bytes()) }),
        )
    }
}

// SAFETY: the header asks of the steps what this trait does.
unsafe impl Platform for Hook {
    fn granule_bytes(&self) -> usize {
        self.0.map_or(0, |it| it.granule_bytes)
    }

    fn execute_address(&self, write_address: usize) -> usize {
        write_address.wrapping_add(self.0.map_or(0, |it| it.execute_offset))
    }

    fn begin_writing(&self, range: CodeRange) -> Result<(), PlatformError> {
        self.take(|it| it.begin_writing, range)
    }

    fn publish(&self, range: CodeRange) -> Result<(), PlatformError> {
        self.take(|it| it.publish, range)?;
        // SAFETY: the range is executable now, and other cores were the step's business.
        unsafe { SingleCore::new() }.publish(range)
    }

    fn retire(&self, range: CodeRange) -> Result<(), PlatformError> {
        self.take(|it| it.retire, range)
    }
}
