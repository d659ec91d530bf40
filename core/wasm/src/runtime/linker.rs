//! Finds a module's imports by name.

use super::instantiate::instantiate;
use super::store::{Runtime, runtime, runtime_mut};
use super::{Caller, Extern, Func, Instance, IntoFunc, StackLimit, Store, Val};
use crate::pace::Pace;
use crate::{Error, ExternType, FuncType, ImportType, Module, Trap, TrapKind};

#[derive(Clone, Copy, Debug)]
enum Definition<'n> {
    Item(&'n str, Extern),
    Exports(Instance),
}

/// Up to `CAPACITY` named definitions, from which modules take their imports.
///
/// A later definition hides an earlier one of the same name. Definitions belong to one store: with
/// another, an import that would come from one gives [`Error::ForeignHandle`].
#[derive(Clone, Debug, Default)]
pub struct Linker<'n, const CAPACITY: usize> {
    definitions: heapless::Vec<(&'n str, Definition<'n>), CAPACITY>,
}

impl<'n, const CAPACITY: usize> Linker<'n, CAPACITY> {
    /// A linker that defines nothing.
    pub const fn new() -> Self {
        Self { definitions: heapless::Vec::new() }
    }

    fn add(&mut self, module: &'n str, definition: Definition<'n>) -> Result<&mut Self, Error> {
        self.definitions.push((module, definition)).map_err(|_| Error::LinkerFull)?;
        Ok(self)
    }

    /// Defines one import.
    pub fn define(
        &mut self,
        module: &'n str,
        name: &'n str,
        item: impl Into<Extern>,
    ) -> Result<&mut Self, Error> {
        self.add(module, Definition::Item(name, item.into()))
    }

    /// Defines one import as a host function: see [`Func::wrap`].
    pub fn func_wrap<'s, T, Shape>(
        &mut self,
        store: &mut Store<'s, T>,
        module: &'n str,
        name: &'n str,
        body: impl IntoFunc<T, Shape> + 's,
    ) -> Result<&mut Self, Error> {
        if self.definitions.is_full() {
            return Err(Error::LinkerFull);
        }
        self.define(module, name, Func::wrap(store, body)?)
    }

    /// Defines one import as a host function whose type is known only at run time: see [`Func::new`].
    pub fn func_new<'s, T>(
        &mut self,
        store: &mut Store<'s, T>,
        module: &'n str,
        name: &'n str,
        ty: FuncType<'s>,
        body: impl Fn(Caller<'_, T>, &[Val], &mut [Val]) -> Result<(), Error> + Copy + Send + 's,
    ) -> Result<&mut Self, Error> {
        if self.definitions.is_full() {
            return Err(Error::LinkerFull);
        }
        self.define(module, name, Func::new(store, ty, body)?)
    }

    /// Defines each function that `module` imports and the linker lacks, as one that traps with
    /// [`TrapKind::UnknownImport`]. Each takes a definition, and one of the host's objects in the store.
    pub fn stub_unknown_imports<'s, 'm: 'n + 's, T>(
        &mut self,
        store: &mut Store<'s, T>,
        module: &Module<'m>,
    ) -> Result<&mut Self, Error> {
        for (index, import) in (0..).zip(module.imports()) {
            if let ExternType::Func(ty) = import.ty()
                && self.get(store, &import)?.is_none()
            {
                self.func_new(store, import.module(), import.name(), ty, move |_, _, _| {
                    Err(Trap::with_detail(TrapKind::UnknownImport, index).into())
                })?;
            }
        }
        Ok(self)
    }

    /// What an import would be given, whether or not its type fits.
    pub fn get<T>(
        &self,
        store: &Store<'_, T>,
        import: &ImportType<'_>,
    ) -> Result<Option<Extern>, Error> {
        let names = [import.module(), import.name()].map(str::as_bytes);
        self.find(runtime(store), names, &Pace::unwatched())
    }

    fn find(
        &self,
        runtime: &Runtime,
        [wanted_module, wanted_name]: [&[u8]; 2],
        pace: &Pace<'_>,
    ) -> Result<Option<Extern>, Error> {
        pace.spend(self.definitions.len() / 2);
        let mut candidates = self.definitions.iter().rev();
        let found = candidates.find_map(|&(module, definition)| match definition {
            _ if module.as_bytes() != wanted_module => None,
            Definition::Item(name, item) => (name.as_bytes() == wanted_name).then_some(Ok(item)),
            Definition::Exports(instance) => {
                instance.export(runtime, wanted_name, pace).transpose()
            }
        });
        found.transpose()
    }

    /// Defines every export of an instance under the name `module`. That counts as one definition.
    pub fn instance(&mut self, module: &'n str, instance: Instance) -> Result<&mut Self, Error> {
        self.add(module, Definition::Exports(instance))
    }

    /// Like [`Instance::new`], with the imports found by name.
    pub fn instantiate_and_start<'s, T>(
        &self,
        store: &mut Store<'s, T>,
        stack: StackLimit,
        module: &'s Module<'_>,
        memory: &'s mut [u8],
    ) -> Result<Instance, Error> {
        let find = &mut |runtime: &Runtime, names: [&[u8]; 2], pace: &Pace<'_>| {
            self.find(runtime, names, pace)
        };
        // SAFETY: the module and the memory are lent for as long as the store lives.
        unsafe { instantiate(runtime_mut(store), stack, module, find, memory) }
    }
}
