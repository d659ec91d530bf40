//! Globals.

use super::Val;
use super::state::GlobalState;
use super::store::{AsStore, Handle, Object, Runtime, Store, runtime, runtime_mut};
use crate::types::TypeCode;
use crate::{Error, GlobalType, Mutability};

/// A global in a store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Global(pub(crate) Handle);

impl Global {
    /// A global for modules to import.
    pub fn new<T>(
        store: &mut Store<'_, T>,
        value: Val,
        mutability: Mutability,
    ) -> Result<Self, Error> {
        let runtime = &mut store.runtime;
        let declared = GlobalType { content: value.ty() as TypeCode, mutability };
        let mut bits = [0; _];
        // SAFETY: a global's bits hold any value.
        unsafe { value.store(declared.content, bits.as_mut_ptr(), runtime)? };
        let state = runtime.place(GlobalState { bits, declared })?;
        runtime.register(Object::Global(state)).map(Self)
    }

    pub(super) fn state(self, runtime: &Runtime) -> Result<(*mut u64, GlobalType), Error> {
        let index = self.0.index as usize;
        match runtime.object(self.0)? {
            // SAFETY: the global lives as long as the store.
            Object::Global(state) => {
                Ok(unsafe { ((&raw mut (*state).bits).cast(), (*state).declared) })
            }
            Object::Instance(instance) if instance.image().declarations.can_lend_global(index) => {
                Ok((instance.global(index), instance.image().declarations.global(index)))
            }
            _ => Err(Error::ForeignHandle),
        }
    }

    /// The global's type.
    pub fn ty(&self, store: &impl AsStore) -> Result<GlobalType, Error> {
        Ok(self.state(runtime(store))?.1)
    }

    /// The global's value.
    pub fn get(&self, store: &impl AsStore) -> Result<Val, Error> {
        let runtime = runtime(store);
        let (bits, declared) = self.state(runtime)?;
        // SAFETY: the store is borrowed, and the global holds a value of its type.
        Ok(unsafe { Val::load(declared.content, bits, runtime) })
    }

    /// Sets the global's value.
    pub fn set(&self, store: &mut impl AsStore, value: Val) -> Result<(), Error> {
        let runtime = runtime_mut(store);
        let (bits, declared) = self.state(runtime)?;
        if declared.mutability == Mutability::Const {
            return Err(Error::ImmutableGlobal);
        }
        // SAFETY: the store is borrowed exclusively, and the global has room for its type.
        unsafe { value.store(declared.content, bits, runtime) }
    }
}
