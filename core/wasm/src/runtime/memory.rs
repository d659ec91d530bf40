//! Linear memory, in a buffer that the caller lends.

use super::state::{MemoryState, clear};
use super::store::{AsStore, Handle, Object, Runtime, Store, runtime, runtime_mut};
use crate::pace::Pace;
use crate::{Error, MemoryType, limits, storage};

impl MemoryState {
    /// Clears only the initial size, so that spare room costs no time until it is grown into. The
    /// buffer may be too small for that size, if it has `least_bytes`.
    pub(super) fn new(
        declared: MemoryType,
        least_bytes: u64,
        buffer: &mut [u8],
        pace: &Pace<'_>,
    ) -> Result<Self, Error> {
        // Compiled code takes an aligned index to mean an aligned address.
        let buffer = storage::aligned(buffer);
        let capacity = buffer.len().min(limits::MEMORY_BYTES);
        if declared.pages.minimum > declared.pages.most() {
            return Err(Error::CannotGrow);
        } else if (capacity as u64) < least_bytes {
            return Err(Error::Memory { needed_bytes: least_bytes, lent_bytes: capacity });
        }
        let mut memory = Self { items: buffer.as_mut_ptr(), length: 0, capacity, declared };
        memory.restart(declared.pages.minimum, pace);
        Ok(memory)
    }

    /// Makes it so many pages of zeros, or as much of them as was lent. It has never been smaller, or
    /// is new, so it stays sound even if `pace` gives up.
    pub(super) fn restart(&mut self, pages: u32, pace: &Pace<'_>) {
        let bytes = u64::from(pages) * u64::from(self.declared.page_bytes());
        self.length = bytes.min(self.capacity as u64) as usize;
        // SAFETY: the bytes lie within the lent buffer.
        unsafe { clear(self.items, self.length, pace) };
    }

    /// The declared type, with the whole pages that it has as its minimum.
    pub(super) fn present_type(&self) -> MemoryType {
        let mut present = self.declared;
        present.pages.minimum = (self.length >> self.declared.page_shift) as u32;
        present
    }

    /// Gives the old size in pages. `clear` is given the new bytes, and may refuse them.
    #[inline]
    pub(super) fn grow(
        &mut self,
        pages: u32,
        clear: impl FnOnce(*mut u8, usize) -> Option<()>,
    ) -> Option<u32> {
        let old_pages = self.present_type().pages.minimum.max(self.declared.pages.minimum);
        if pages != 0 {
            let shift = self.declared.page_shift;
            let most = ((self.capacity >> shift) as u32).min(self.declared.pages.most());
            let length =
                (old_pages.checked_add(pages).filter(|&new| new <= most)? as usize) << shift;
            clear(self.items.wrapping_add(self.length), length - self.length)?;
            self.length = length;
        }
        Some(old_pages)
    }

    pub(super) fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: the buffer is lent to this memory alone.
        unsafe { core::slice::from_raw_parts_mut(self.items, self.length) }
    }
}

/// A linear memory in a store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Memory(pub(crate) Handle);

impl Memory {
    /// A memory for modules to import. It can grow until it fills `buffer`.
    ///
    /// Up to 7 bytes are lost unless the buffer starts on an 8-byte boundary.
    pub fn new<'s, T>(
        store: &mut Store<'s, T>,
        ty: MemoryType,
        buffer: &'s mut [u8],
    ) -> Result<Self, Error> {
        let state = store.runtime.place(MemoryState::new(
            ty,
            ty.minimum_bytes(),
            buffer,
            &Pace::unwatched(),
        )?)?;
        store.runtime.register(Object::Memory(state)).map(Self)
    }

    pub(super) fn state(self, runtime: &Runtime) -> Result<*mut MemoryState, Error> {
        let index = self.0.index as usize;
        match runtime.object(self.0)? {
            Object::Memory(state) => Ok(state),
            Object::Instance(instance) if index < instance.image().declarations.memory_count() => {
                Ok(instance.memory_at(index))
            }
            _ => Err(Error::ForeignHandle),
        }
    }

    /// The memory's type, whose minimum is the present size.
    pub fn ty(&self, store: &impl AsStore) -> Result<MemoryType, Error> {
        // SAFETY: the store is borrowed, so nothing changes the memory.
        Ok(unsafe { &*self.state(runtime(store))? }.present_type())
    }

    /// The memory's bytes.
    pub fn data<'a>(&self, store: &'a impl AsStore) -> Result<&'a [u8], Error> {
        let state = self.state(runtime(store))?;
        // SAFETY: the store stays borrowed, so nothing changes the memory.
        Ok(unsafe { core::slice::from_raw_parts((*state).items, (*state).length) })
    }

    /// The memory's bytes.
    pub fn data_mut<'a>(&self, store: &'a mut impl AsStore) -> Result<&'a mut [u8], Error> {
        // SAFETY: the store stays borrowed exclusively.
        Ok(unsafe { &mut *self.state(runtime_mut(store))? }.bytes_mut())
    }

    /// Adds pages of zeros, and gives the old number of pages.
    pub fn grow(&self, store: &mut impl AsStore, pages: u32) -> Result<u32, Error> {
        // SAFETY: the store is borrowed exclusively, and the new bytes lie within the lent buffer.
        unsafe {
            let zero = |start, bytes| clear(start, bytes, &Pace::unwatched()).then_some(());
            (*self.state(runtime_mut(store))?).grow(pages, zero).ok_or(Error::CannotGrow)
        }
    }
}
