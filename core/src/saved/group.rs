//! Built functions that run from an image.
//!
//! Nothing in an image is patched, so the code finds what is outside it through a table in RAM: the
//! address of the helpers, and then one word for each external. A member is entered through a wrapper,
//! which takes that table as its first argument and pins it in the context register.

#![allow(unsafe_code)]

use super::{Kind, SavedImage};
use crate::builder::{Signature, Type};
use crate::code::{Code, Parameters, Returned, call_after, fits_registers};
use crate::error::{Error, ImageError};
use crate::machine::Processor;
use crate::semantics::helpers;
use core::fmt;
use core::marker::PhantomData;

/// An image of built functions holds no source, so this can never change: helpers and vector
/// operations keep their numbers.
pub(super) const CONTRACT: u32 = 1;

/// A member's row. The tables are the number of members and of externals, these rows, and the
/// externals' names, each after its length.
#[derive(Clone, Copy, Default)]
pub(super) struct Member {
    pub entry_offset: u32,
    pub frame_bytes: u32,
    pub shape: u64,
}

impl Member {
    pub const BYTES: usize = 16;

    pub fn to_bytes(self) -> [u8; Self::BYTES] {
        let words = u64::from(self.frame_bytes) << 32 | u64::from(self.entry_offset);
        (u128::from(self.shape) << 64 | u128::from(words)).to_le_bytes()
    }

    fn from_bytes(bytes: &[u8; Self::BYTES]) -> Self {
        let bits = u128::from_le_bytes(*bytes);
        Self {
            entry_offset: bits as u32,
            frame_bytes: (bits >> 32) as u32,
            shape: (bits >> 64) as u64,
        }
    }
}

/// A digit for each of two results and of the first parameters, whatever features this build has.
pub(super) fn shape(signature: &Signature<'_>) -> u64 {
    let digit = |of: Type| match of {
        Type::I32 => 1,
        Type::I64 => 2,
        Type::F32 => 3,
        Type::F64 => 4,
        Type::Ptr => 5,
        #[cfg(feature = "full-calls")]
        Type::I8 | Type::U8 | Type::I16 | Type::U16 => 6 + of as u64 - Type::I8 as u64,
        #[cfg(feature = "vectors")]
        Type::V128 => 10,
    };
    let second = core::cfg_select! {
        feature = "full-calls" => { signature.second_result() }
        _ => { None }
    };
    let parameters = signature.parameters().iter().take(14).rev().map(|&of| Some(of));
    parameters
        .chain([second, signature.result()])
        .fold(0, |digits, of| digits << 4 | of.map_or(0, digit))
}

/// Built functions that lie in an image, with their externals bound.
///
/// Members are numbered as their signatures were given to
/// [`Compiler::save_group`](crate::Compiler::save_group).
#[derive(Debug)]
pub struct SavedGroup<'m> {
    code: Code<'m>,
    members: &'m [[u8; Member::BYTES]],
    bindings: &'m [usize],
    is_native: bool,
}

fn take_number(bytes: &mut &[u8]) -> Option<usize> {
    let (word, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(u32::from_le_bytes(*word) as usize)
}

impl<'m> SavedGroup<'m> {
    /// Asks `resolve` for the address of each external, by its index and its name. `bindings` needs one
    /// word more than there are externals.
    ///
    /// # Errors
    ///
    /// An [`ImageError`] says why this firmware cannot run the image.
    ///
    /// # Safety
    ///
    /// The caller vouches for the image: Thimble wrote it, and nobody has changed it on purpose. Every
    /// core that calls it can execute it where it lies, with no older bytes in its caches.
    pub unsafe fn load(
        image: SavedImage<'m>,
        processor: impl Into<Processor>,
        bindings: &'m mut [usize],
        mut resolve: impl FnMut(usize, &str) -> Option<usize>,
    ) -> Result<Self, ImageError> {
        let processor = processor.into();
        let code = image.admit(Kind::Group, CONTRACT, 0, &processor)?;
        let (mut tables, damaged) = (image.parts()[1], ImageError::Damaged);
        let (members, externals) =
            take_number(&mut tables).zip(take_number(&mut tables)).ok_or(damaged)?;
        let members = tables.split_off(..members.saturating_mul(Member::BYTES)).ok_or(damaged)?;
        let Some([for_helpers, addresses @ ..]) = bindings.get_mut(..=externals) else {
            return Err(ImageError::NoRoom);
        };
        *for_helpers = helpers::table();
        for (index, address) in addresses.iter_mut().enumerate() {
            let name = take_number(&mut tables).and_then(|length| tables.split_off(..length));
            let name = name.and_then(|name| str::from_utf8(name).ok()).ok_or(damaged)?;
            *address = resolve(index, name).ok_or(ImageError::Unbound(index as u16))?;
        }
        Ok(Self {
            code,
            members: members.as_chunks().0,
            bindings,
            is_native: processor.is_native(),
        })
    }

    fn member(&self, index: usize) -> Option<Member> {
        self.members.get(index).map(Member::from_bytes)
    }

    /// How many functions it has.
    pub fn member_count(&self) -> usize {
        self.members.len()
    }

    /// As [`Group::typed`](crate::code::Group::typed).
    pub fn typed<Arguments: Parameters, Output: Returned>(
        &self,
        member: usize,
    ) -> Result<SavedFunction<'_, Arguments, Output>, Error> {
        if !self.is_native {
            return Err(Error::WrongTarget);
        }
        let wanted = fits_registers::<Arguments, Output>().map(|signature| shape(&signature));
        let is_it = self.member(member).is_some_and(|it| Some(it.shape) == wanted);
        let address = self.address(member).filter(|_| is_it).ok_or(Error::WrongSignature)?;
        Ok(SavedFunction { address, bindings: self.bindings, types: PhantomData })
    }

    /// Where to call a member in the C convention, with [`Self::bindings`] before its own arguments.
    pub fn address(&self, member: usize) -> Option<usize> {
        Some(self.code.address() + self.member(member)?.entry_offset as usize)
    }

    /// The first argument of a call through [`Self::address`].
    pub fn bindings(&self) -> *const usize {
        self.bindings.as_ptr()
    }

    /// The stack that one call of a member takes, not counting the functions that it calls.
    pub fn frame_bytes(&self, member: usize) -> Option<usize> {
        Some(self.member(member)?.frame_bytes as usize)
    }

    /// Whether `address` lies in the group's code or data.
    pub fn contains(&self, address: usize) -> bool {
        self.code.offset_of(address).is_some()
    }
}

/// A member of a [`SavedGroup`] whose types have been checked.
pub struct SavedFunction<'f, Arguments, Output> {
    address: usize,
    bindings: &'f [usize],
    types: PhantomData<fn(Arguments) -> Output>,
}

impl<Arguments: Parameters, Output: Returned> SavedFunction<'_, Arguments, Output> {
    /// Calls the function.
    ///
    /// # Safety
    ///
    /// As [`TypedFunction::call`](crate::code::TypedFunction::call), and each external was bound to
    /// what the function takes it for.
    pub unsafe fn call(&self, arguments: Arguments) -> Output {
        // SAFETY: the wrapper takes the bindings and then these types, and the image is borrowed.
        unsafe { call_after(self.bindings.as_ptr(), arguments, self.address) }
    }
}

impl<Arguments, Output> Clone for SavedFunction<'_, Arguments, Output> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<Arguments, Output> Copy for SavedFunction<'_, Arguments, Output> {}

impl<Arguments, Output> fmt::Debug for SavedFunction<'_, Arguments, Output> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_tuple("SavedFunction").field(&self.address).finish()
    }
}
