//! Handles to instances, and their exports.

use super::instantiate::instantiate;
use super::state::InstanceRef;
use super::store::{AsStore, Handle, Object, Runtime, Store, runtime, runtime_mut};
use super::{Func, Global, Memory, StackLimit, Table, Tag, TypedFunc, WasmTypes};
use crate::decode::entries::Space;
use crate::decode::outline::Section;
use crate::error::Refusal;
use crate::pace::Pace;
use crate::{Cause, Error, Module};

/// Something that can be imported or exported.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Extern {
    /// A function.
    Func(Func),
    /// A table.
    Table(Table),
    /// A linear memory.
    Memory(Memory),
    /// A global.
    Global(Global),
    /// A tag.
    Tag(Tag),
}

macro_rules! extern_kinds {
    ($($kind:ident $into:ident $get:ident $words:literal;)*) => {$(
        impl From<$kind> for Extern {
            fn from(handle: $kind) -> Self {
                Self::$kind(handle)
            }
        }

        impl Extern {
            #[doc = concat!("The ", $words, ", if that is what this is.")]
            pub const fn $into(self) -> Option<$kind> {
                match self {
                    Self::$kind(handle) => Some(handle),
                    _ => None,
                }
            }
        }

        impl Instance {
            #[doc = concat!("The exported ", $words, " of this name.")]
            pub fn $get(&self, store: &impl AsStore, name: &str) -> Option<$kind> {
                self.get_export(store, name)?.$into()
            }
        }
    )*};
}

extern_kinds! {
    Func into_func get_func "function";
    Table into_table get_table "table";
    Memory into_memory get_memory "memory";
    Global into_global get_global "global";
    Tag into_tag get_tag "tag";
}

/// An instance of a module, in a store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Instance(pub(crate) Handle);

impl Instance {
    /// Instantiates a module with its imports in order, and runs its start function. Then it runs
    /// the export `_initialize`, if there is one, in which a reactor has its constructors.
    ///
    /// If the module defines a memory, it lives in `memory` and can grow until it fills it. Up to
    /// 7 bytes are lost unless `memory` starts on an 8-byte boundary. Several memories each take
    /// their minimum of it, and an equal share of the rest.
    ///
    /// After an error the store has its storage back, and any handle that a host function took from
    /// the instance gives [`Error::ForeignHandle`]. The half-made instance stays only if its segments
    /// or start function left one of its functions in an older table or global, or grew an older
    /// table into new storage.
    pub fn new<'s, T>(
        store: &mut Store<'s, T>,
        stack: StackLimit,
        module: &'s Module<'_>,
        imports: &[Extern],
        memory: &'s mut [u8],
    ) -> Result<Self, Error> {
        let outline = &module.image.declarations.outline;
        if imports.len() > outline.count(Section::Import) {
            let offset = outline.reader(Section::Import).end() as u32;
            return Err(Refusal { cause: Cause::SurplusImports, offset }.into());
        }
        let mut imports = imports.iter();
        let next = &mut |_: &Runtime, _: [&[u8]; 2], _: &Pace<'_>| Ok(imports.next().copied());
        // SAFETY: the module and the memory are lent for as long as the store lives.
        unsafe { instantiate(runtime_mut(store), stack, module, next, memory) }
    }

    pub(super) fn state(self, runtime: &Runtime) -> Result<InstanceRef, Error> {
        match runtime.object(self.0)? {
            Object::Instance(instance) => Ok(instance),
            _ => Err(Error::ForeignHandle),
        }
    }

    pub(super) fn export(
        self,
        runtime: &Runtime,
        name: &[u8],
        pace: &Pace<'_>,
    ) -> Result<Option<Extern>, Error> {
        let module = &self.state(runtime)?.image().declarations;
        let Some(export) = module.export(name, pace) else { return Ok(None) };
        let handle = self.0.with_index(export.index as u32);
        Ok(Some(match export.space {
            Space::Function => Extern::Func(Func(handle)),
            Space::Table => Extern::Table(Table(handle)),
            Space::Memory => Extern::Memory(Memory(handle)),
            Space::Global => Extern::Global(Global(handle)),
            Space::Tag => Extern::Tag(Tag(handle)),
        }))
    }

    /// The export of this name. An instance of another store has none.
    pub fn get_export(&self, store: &impl AsStore, name: &str) -> Option<Extern> {
        self.export(runtime(store), name.as_bytes(), &Pace::unwatched()).ok()?
    }

    /// The exported function of this name, if it has these types.
    pub fn get_typed_func<Params: WasmTypes, Results: WasmTypes>(
        &self,
        store: &impl AsStore,
        name: &str,
    ) -> Result<TypedFunc<Params, Results>, Error> {
        let function = self.export(runtime(store), name.as_bytes(), &Pace::unwatched())?;
        function.and_then(Extern::into_func).ok_or(Error::UnknownExport)?.typed(store)
    }
}
