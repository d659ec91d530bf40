//! Functions that were compiled together, and call each other directly.

use super::entry::{Parameters, Returned, Shape, TypedFunction};
use super::{Code, CodeBuffer};
use crate::builder::Signature;
use crate::error::Error;

/// What a group keeps of each member, in a table at the end of its code.
#[derive(Clone, Copy, Default)]
pub(crate) struct Member {
    entry_offset: u32,
    frame_bytes: u32,
    shape: Shape,
}

impl Member {
    pub(crate) fn new(entry_offset: u32, frame_bytes: u32, signature: &Signature<'_>) -> Self {
        Self { entry_offset, frame_bytes, shape: Shape::of(signature) }
    }

    pub(crate) fn to_bytes(self) -> [u8; 16] {
        let words = u64::from(self.frame_bytes) << 32 | u64::from(self.entry_offset);
        (u128::from(self.shape.0) << 64 | u128::from(words)).to_le_bytes()
    }

    fn from_bytes(bytes: [u8; 16]) -> Self {
        let bits = u128::from_le_bytes(bytes);
        let shape = Shape((bits >> 64) as u64);
        Self { entry_offset: bits as u32, frame_bytes: (bits >> 32) as u32, shape }
    }
}

/// Owns the code of a group of functions, which stays callable until this is dropped.
///
/// Members are numbered as their signatures were given. The methods give `None` or
/// [`Error::WrongSignature`] for a number past the last.
#[derive(Debug)]
pub struct Group<'m> {
    code: Code<'m>,
    member_count: usize,
    is_native: bool,
    #[cfg(feature = "positions")]
    map_end: u32,
}

impl<'m> Group<'m> {
    pub(crate) fn new(code: Code<'m>, member_count: usize, is_native: bool) -> Self {
        Self {
            code,
            member_count,
            is_native,
            #[cfg(feature = "positions")]
            map_end: 0,
        }
    }

    fn member(&self, index: usize) -> Option<Member> {
        let from_end = self.member_count.checked_sub(index)?.checked_sub(1)?;
        self.bytes().as_rchunks().1.iter().nth_back(from_end).copied().map(Member::from_bytes)
    }

    /// How many functions it has.
    pub fn member_count(&self) -> usize {
        self.member_count
    }

    /// As [`Function::typed`](super::Function::typed).
    pub fn typed<Arguments: Parameters, Output: Returned>(
        &self,
        member: usize,
    ) -> Result<TypedFunction<'_, Arguments, Output>, Error> {
        if !self.is_native {
            return Err(Error::WrongTarget);
        }
        let found = self.address(member).zip(self.member(member));
        found
            .and_then(|(address, member)| TypedFunction::new(address, member.shape))
            .ok_or(Error::WrongSignature)
    }

    /// Where to call a member, in the platform's C convention, until the group is dropped or moved.
    pub fn address(&self, member: usize) -> Option<usize> {
        Some(self.code.address() + self.member(member)?.entry_offset as usize)
    }

    /// The stack that one call of a member takes, not counting the functions that it calls.
    pub fn frame_bytes(&self, member: usize) -> Option<usize> {
        Some(self.member(member)?.frame_bytes as usize)
    }

    /// Whether `address` lies in the group's code or data.
    pub fn contains(&self, address: usize) -> bool {
        self.code.offset_of(address).is_some()
    }

    /// The group's code and read-only data.
    pub fn bytes(&self) -> &[u8] {
        self.code.bytes()
    }

    /// As [`Function::move_code`](super::Function::move_code).
    pub fn move_code<'buffer: 'm>(
        &mut self,
        buffer: &mut CodeBuffer<'buffer>,
    ) -> Result<(), Error> {
        self.code = buffer.copy(self.code.bytes())?;
        Ok(())
    }
}

#[cfg(feature = "positions")]
impl Group<'_> {
    pub(crate) fn with_map(self, map_end: u32) -> Self {
        Self { map_end, ..self }
    }

    fn map(&self) -> super::map::Map<'_> {
        super::map::Map { code: self.bytes(), address: self.code.address(), end: self.map_end }
    }

    /// As [`Function::position_at`](super::Function::position_at).
    pub fn position_at(&self, address: usize) -> Option<u32> {
        self.map().position_at(address)
    }

    /// As [`Function::instruction_ranges`](super::Function::instruction_ranges).
    pub fn instruction_ranges(&self) -> impl Iterator<Item = core::ops::Range<usize>> {
        self.map().instruction_ranges()
    }
}
