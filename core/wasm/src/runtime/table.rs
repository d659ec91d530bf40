//! Tables of references, whose elements live in the store's storage.

use super::Val;
use super::state::{TableState, clear};
use super::store::{AsStore, Handle, Object, Runtime, Store, runtime, runtime_mut};
use crate::pace::Pace;
use crate::storage::{GRAIN, bytes_for};
use crate::types::is_reference;
use crate::{Error, TableType, Trap, TrapKind, limits};

impl TableState {
    /// A table of the declared minimum length, full of nulls.
    pub(super) fn new(
        declared: TableType,
        runtime: &mut Runtime,
        pace: &Pace<'_>,
    ) -> Result<Self, Error> {
        let length = declared.minimum() as usize;
        if length > limits::TABLE_ELEMENTS || declared.minimum() > declared.length.most() {
            return Err(Error::CannotGrow);
        }
        let items = runtime.allocate(bytes_for::<usize>(length))?;
        // SAFETY: the bytes are ours.
        unsafe { clear(items, bytes_for::<usize>(length), pace) };
        pace.status()?;
        Ok(Self { items: items.cast(), length, capacity: length, declared })
    }

    /// The declared type, with the present length as its minimum.
    pub(super) fn present_type(&self) -> TableType {
        let mut present = self.declared;
        present.length.minimum = self.length as u32;
        present
    }

    pub(super) fn fill(&mut self, start: usize, count: usize, value: usize) -> Option<()> {
        let first = self.span(start, count)?;
        // SAFETY: the span lies inside the table.
        (0..count).for_each(|index| unsafe { first.add(index).write(value) });
        Some(())
    }

    /// Makes room for `count` more elements, in at most `room_bytes` of the storage. Gives the first.
    pub(super) fn reserve(
        &mut self,
        runtime: &mut Runtime,
        room_bytes: usize,
        count: u32,
    ) -> Option<*mut usize> {
        let old_length = self.length;
        let limit = runtime.table_limit.unwrap_or(limits::TABLE_ELEMENTS as u32);
        let most = limit.min(self.declared.length.most()) as usize;
        let length = old_length.checked_add(count as usize)?;
        (length <= most.max(old_length)).then_some(())?;
        if length > self.capacity {
            self.enlarge(runtime, room_bytes, length, most)?;
        }
        Some(self.items.wrapping_add(old_length))
    }

    /// Extends the elements where they lie if nothing follows them. Otherwise moves them, with
    /// room to spare, since the old place is never used again.
    fn enlarge(
        &mut self,
        runtime: &mut Runtime,
        room_bytes: usize,
        length: usize,
        most: usize,
    ) -> Option<()> {
        let old_bytes = bytes_for::<usize>(self.capacity);
        let is_last = self.items.cast::<u8>().wrapping_add(old_bytes) == runtime.top();
        let mut allocate = |bytes| (bytes <= room_bytes).then(|| runtime.allocate(bytes).ok())?;
        if is_last {
            allocate(bytes_for::<usize>(length) - old_bytes)?;
            self.capacity = length;
            return Some(());
        }
        let room = room_bytes / GRAIN * GRAIN / size_of::<usize>();
        let capacity = (2 * self.capacity).min(most).min(room).max(length);
        let items = allocate(bytes_for::<usize>(capacity))?.cast::<usize>();
        // SAFETY: the new place is fresh, and longer than the old.
        unsafe { items.copy_from_nonoverlapping(self.items, self.length) };
        (self.items, self.capacity) = (items, capacity);
        Some(())
    }
}

/// A table in a store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Table(pub(crate) Handle);

const OUT_OF_BOUNDS: Error = Error::Trap(Trap::new(TrapKind::TableOutOfBounds));

impl Table {
    /// A table for modules to import, full of `value`.
    pub fn new<T>(store: &mut Store<'_, T>, ty: TableType, value: Val) -> Result<Self, Error> {
        let runtime = &mut store.runtime;
        if !is_reference(ty.element) {
            return Err(Error::TypeMismatch);
        }
        let used_bytes = runtime.used_bytes;
        let value = value.to_slot(ty.element, runtime)? as usize;
        let mut table = TableState::new(ty, runtime, &Pace::unwatched())?;
        table.fill(0, table.length, value);
        let state = runtime.place(table).inspect_err(|_| runtime.used_bytes = used_bytes)?;
        runtime.register(Object::Table(state)).map(Self)
    }

    pub(super) fn state(self, runtime: &Runtime) -> Result<*mut TableState, Error> {
        let index = self.0.index as usize;
        match runtime.object(self.0)? {
            Object::Table(state) => Ok(state),
            Object::Instance(instance) if instance.image().declarations.can_lend_table(index) => {
                Ok(instance.table(index))
            }
            _ => Err(Error::ForeignHandle),
        }
    }

    /// The table's type, whose minimum is the present length.
    pub fn ty(&self, store: &impl AsStore) -> Result<TableType, Error> {
        // SAFETY: the store is borrowed, so nothing changes the table.
        Ok(unsafe { &*self.state(runtime(store))? }.present_type())
    }

    /// The element at `index`.
    pub fn get(&self, store: &impl AsStore, index: u32) -> Result<Val, Error> {
        let runtime = runtime(store);
        // SAFETY: the store is borrowed, and the element exists and has the table's type.
        unsafe {
            let table = &*self.state(runtime)?;
            let element = *table.span(index as usize, 1).ok_or(OUT_OF_BOUNDS)?;
            Ok(Val::from_slot(table.declared.element, element as u64, runtime))
        }
    }

    /// Sets the element at `index`.
    pub fn set(&self, store: &mut impl AsStore, index: u32, value: Val) -> Result<(), Error> {
        let runtime = runtime_mut(store);
        // SAFETY: the store is borrowed exclusively.
        let table = unsafe { &mut *self.state(runtime)? };
        let value = value.to_slot(table.declared.element, runtime)? as usize;
        table.fill(index as usize, 1, value).ok_or(OUT_OF_BOUNDS)
    }

    /// Adds `count` copies of `value`, and gives the old length.
    pub fn grow(&self, store: &mut impl AsStore, count: u32, value: Val) -> Result<u32, Error> {
        let runtime = runtime_mut(store);
        // SAFETY: the store is borrowed exclusively.
        let table = unsafe { &mut *self.state(runtime)? };
        let value = value.to_slot(table.declared.element, runtime)? as usize;
        table.reserve(runtime, runtime.free_bytes(), count).ok_or(Error::CannotGrow)?;
        let old_length = table.length;
        table.length += count as usize;
        table.fill(old_length, count as usize, value);
        Ok(old_length as u32)
    }
}
