//! A function that was built, compiled and published.

use super::entry::{Parameters, Returned, Shape, TypedFunction};
use super::{Code, CodeBuffer};
use crate::builder::Signature;
use crate::error::Error;

/// Owns a compiled function's code, which stays callable until this is dropped.
#[derive(Debug)]
pub struct Function<'m> {
    code: Code<'m>,
    entry_offset: u32,
    frame_bytes: u32,
    shape: Shape,
    is_native: bool,
    #[cfg(feature = "positions")]
    map_end: u32,
}

impl<'m> Function<'m> {
    pub(crate) fn new(
        code: Code<'m>,
        entry_offset: u32,
        frame_bytes: u32,
        signature: &Signature<'_>,
        is_native: bool,
    ) -> Self {
        Self {
            code,
            entry_offset,
            frame_bytes,
            shape: Shape::of(signature),
            is_native,
            #[cfg(feature = "positions")]
            map_end: 0,
        }
    }

    /// A way to call the function, if it has these types and was compiled for this machine.
    ///
    /// `Arguments` is a tuple, and `Output` is `()` for a function without a result.
    pub fn typed<Arguments: Parameters, Output: Returned>(
        &self,
    ) -> Result<TypedFunction<'_, Arguments, Output>, Error> {
        if !self.is_native {
            return Err(Error::WrongTarget);
        }
        TypedFunction::new(self.address(), self.shape).ok_or(Error::WrongSignature)
    }

    /// Where to call the function, in the platform's C convention, until it is dropped or moved.
    pub fn address(&self) -> usize {
        self.code.address() + self.entry_offset as usize
    }

    /// Whether `address` lies in the function's code or data, for a fault handler or a profiler.
    pub fn contains(&self, address: usize) -> bool {
        self.code.offset_of(address).is_some()
    }

    /// The function's code and read-only data.
    pub fn bytes(&self) -> &[u8] {
        self.code.bytes()
    }

    /// The stack that one call takes, not counting the functions that it calls.
    pub fn frame_bytes(&self) -> usize {
        self.frame_bytes as usize
    }

    /// Moves the code into the largest free range of a buffer, which may be the one it is in.
    ///
    /// An [`address`](Self::address) taken earlier is void afterwards. After an error nothing has moved.
    pub fn move_code<'buffer: 'm>(
        &mut self,
        buffer: &mut CodeBuffer<'buffer>,
    ) -> Result<(), Error> {
        self.code = buffer.copy(self.code.bytes())?;
        Ok(())
    }
}

#[cfg(feature = "positions")]
impl Function<'_> {
    pub(crate) fn with_map(self, map_end: u32) -> Self {
        Self { map_end, ..self }
    }

    fn map(&self) -> super::map::Map<'_> {
        super::map::Map { code: self.bytes(), address: self.code.address(), end: self.map_end }
    }

    /// The [position](crate::Builder::set_position) of the operation that the instruction at an
    /// address came from, for a fault handler or a profiler. It needs
    /// [`Options::code_map`](crate::Options::code_map).
    ///
    /// What the compiler adds, such as a spill, counts with the operation next to it, and a packet
    /// with one of its members. A trap's stub has no position, as its code tells the same.
    pub fn position_at(&self, address: usize) -> Option<u32> {
        self.map().position_at(address)
    }

    /// The addresses that hold instructions, apart from tables and data: one range for each region,
    /// last to first. Without [`Options::code_map`](crate::Options::code_map) there are none.
    pub fn instruction_ranges(&self) -> impl Iterator<Item = core::ops::Range<usize>> {
        self.map().instruction_ranges()
    }
}
