//! One module, running in one block of RAM.

#![allow(unsafe_code)]

use crate::runtime::{Runtime, Sealed, Token};
use crate::{
    AsStore, Error, Instance, IntoFunc, Linker, Module, Options, StackLimit, Store, WasmTypes,
};
use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::ptr::NonNull;
use core::{fmt, slice};
use thimble_core::code::{CodeBuffer, CodeSlot, Platform};
use thimble_core::{Compiler, Target};

/// The most definitions that [`Imports`] holds. WASI takes one for each function that is imported.
const DEFINITIONS: usize = 64;
/// What the store keeps beyond its needs, for tables to grow into.
const SPARE_BYTES: usize = 1 << 10;

/// How a [`Plugin`] is compiled.
#[must_use]
pub struct Setup<'m, 'o> {
    target: Target,
    platform: &'m dyn Platform,
    compiler: thimble_core::Options,
    module: Options<'o>,
}

impl<'m, 'o> Setup<'m, 'o> {
    /// The default options. The platform hook must serve the whole block.
    pub fn new(target: impl Into<Target>, platform: &'m dyn Platform) -> Self {
        let (compiler, module) = (thimble_core::Options::new(), Options::new());
        Self { target: target.into(), platform, compiler, module }
    }

    /// The level, and how much of the block serves as the arena.
    pub fn compiler(self, compiler: thimble_core::Options) -> Self {
        Self { compiler, ..self }
    }

    /// Fuel, interrupts, steps and the rest.
    pub fn module(self, module: Options<'o>) -> Self {
        Self { module, ..self }
    }
}

impl fmt::Debug for Setup<'_, '_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Setup").field("target", &self.target).finish_non_exhaustive()
    }
}

/// A [`Plugin`] that is about to start. What it is lent must last for `'m`.
#[derive(Debug)]
#[non_exhaustive]
pub struct Imports<'p, 'm, T> {
    /// Its store, for fuel, an interrupt flag and host objects.
    pub store: Store<'p, T>,
    /// What it may import.
    pub linker: Linker<'p, DEFINITIONS>,
    /// Its module.
    pub module: &'p Module<'p>,
    lent: PhantomData<&'p &'m ()>,
}

impl<'p, T> Imports<'p, '_, T> {
    /// As [`Linker::func_wrap`].
    pub fn func_wrap<Shape>(
        &mut self,
        module: &'p str,
        name: &'p str,
        body: impl IntoFunc<T, Shape> + 'p,
    ) -> Result<(), Error> {
        self.linker.func_wrap(&mut self.store, module, name, body).map(drop)
    }
}

/// Why a [`Plugin`] did not load, with what it was given. `?` turns it into its error.
#[non_exhaustive]
pub struct NotLoaded<'m, T> {
    /// What went wrong.
    pub error: Error,
    /// The block.
    pub block: &'m mut [u8],
    /// The host's data.
    pub data: T,
}

impl<T> From<NotLoaded<'_, T>> for Error {
    fn from(failure: NotLoaded<'_, T>) -> Self {
        failure.error
    }
}

impl<T> fmt::Debug for NotLoaded<'_, T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.error.fmt(out)
    }
}

/// What lies at the start of a block, where it does not move with the plug-in.
struct Head<'m> {
    module: Option<Module<'m>>,
    buffer: Option<CodeBuffer<'m>>,
    slots: [CodeSlot; 1],
}

/// Owns a block, and whatever has been put in it.
struct Block<'m> {
    bytes: NonNull<[u8]>,
    head: Option<NonNull<Head<'m>>>,
    taken_bytes: usize,
    lent: PhantomData<&'m mut [u8]>,
}

// SAFETY: it stands for the `&mut [u8]` that was lent, a module and a code buffer, which are all `Send`.
unsafe impl Send for Block<'_> {}

impl<'m> Block<'m> {
    fn new(bytes: &'m mut [u8]) -> Self {
        Self { bytes: bytes.into(), head: None, taken_bytes: 0, lent: PhantomData }
    }

    /// # Safety
    ///
    /// The bytes are not used once the block has ended.
    unsafe fn take(&mut self, length: usize, alignment: usize) -> Result<&'m mut [u8], Error> {
        let (first, free_bytes) = (self.bytes.cast::<u8>(), self.bytes.len());
        let start = (first.addr().get() + self.taken_bytes).next_multiple_of(alignment)
            - first.addr().get();
        let needed_bytes = start.saturating_add(length);
        if needed_bytes > free_bytes {
            return Err(Error::Storage { needed_bytes, free_bytes });
        }
        self.taken_bytes = needed_bytes;
        // SAFETY: these bytes lie in the block, after all that is in use.
        Ok(unsafe { slice::from_raw_parts_mut(first.add(start).as_ptr(), length) })
    }

    /// # Safety
    ///
    /// As for [`Self::take`].
    unsafe fn take_head(&mut self) -> Result<NonNull<Head<'m>>, Error> {
        // SAFETY: the place is aligned and large enough.
        unsafe {
            let head = NonNull::from(self.take(size_of::<Head>(), align_of::<Head>())?).cast();
            head.write(Head { module: None, buffer: None, slots: [CodeSlot::new()] });
            Ok(*self.head.insert(head))
        }
    }

    /// The arena and the room that the code did not need are free again afterwards.
    #[inline(never)]
    fn compile(&mut self, wasm: &'m [u8], setup: Setup<'m, '_>) -> Result<(), Error> {
        let Setup { target, platform, compiler: options, module } = setup;
        let (granule_bytes, arena_bytes) = (platform.granule_bytes().max(16), options.arena());
        // SAFETY: the head is dropped when the block ends, and the compiler before this returns.
        unsafe {
            let (head, storage) =
                (self.take_head()?.as_ptr(), self.take(Module::storage_bytes(wasm)?, 1)?);
            let rest = self.take(arena_bytes.saturating_add(granule_bytes), granule_bytes)?.len();
            self.taken_bytes -= rest;
            let start = self.taken_bytes;
            let code = self.take(self.bytes.len() - start - arena_bytes, 1)?;
            let arena = uninitialised(self.take(arena_bytes, 1)?);
            let mut compiler = Compiler::with_arena_unchecked(target, options, arena)?;
            let buffer = (*head).buffer.insert(CodeBuffer::new(code, &mut (*head).slots, platform));
            let module = (*head).module.insert(Module::with_options(
                &mut compiler,
                buffer,
                wasm,
                storage,
                module,
            )?);
            self.taken_bytes = start + module.code_bytes().next_multiple_of(granule_bytes);
        }
        Ok(())
    }

    /// Frees the code, and leaves no uninitialised byte and none of the guest's.
    fn end(&mut self) {
        let Some(head) = self.head.take() else { return };
        // SAFETY: nothing else refers to the block any more.
        unsafe {
            let Head { module, buffer, .. } = &mut *head.as_ptr();
            *module = None;
            // If the code cannot be retired, it may not be writable.
            if buffer.take().is_none_or(|mut buffer| buffer.reclaim().is_ok()) {
                self.bytes.as_mut().fill(0);
            }
        }
    }

    fn give_back(mut self) -> &'m mut [u8] {
        self.end();
        // SAFETY: they were lent for `'m`, and nothing is left in them.
        unsafe { self.bytes.as_mut() }
    }
}

impl Drop for Block<'_> {
    fn drop(&mut self) {
        self.end();
    }
}

/// # Safety
///
/// The bytes are written again before their lender reads them.
unsafe fn uninitialised(bytes: &mut [u8]) -> &mut [MaybeUninit<u8>] {
    // SAFETY: the two types are laid out alike.
    unsafe { slice::from_raw_parts_mut(bytes.as_mut_ptr().cast(), bytes.len()) }
}

/// A store that owns its module and the module's instance, all in one lent block. It can be kept in a
/// structure or a static, and needs no heap.
///
/// ```
/// use thimble_core::{Target, code::Platform};
/// use thimble_wasm::{Caller, Error, Plugin, Setup, StackLimit};
///
/// fn run(ram: &mut [u8], wasm: &[u8], target: Target, hook: &dyn Platform, stack: StackLimit) -> Result<i32, Error> {
///     let mut plugin = Plugin::load(ram, wasm, Setup::new(target, hook), 0, stack, |imports| {
///         imports.func_wrap("env", "count", |mut caller: Caller<u32>| *caller.data_mut() += 1)
///     })?;
///     plugin.call(stack, "run", 100)
/// }
/// ```
///
/// Its store cannot be taken out of it, as the module ends with it:
///
/// ```compile_fail
/// use thimble_wasm::{Plugin, Store};
///
/// fn steal<'m>(plugin: &mut Plugin<'m, ()>, other: &mut Store<'m, ()>) {
///     plugin.with_store(|store| core::mem::swap(store, other));
/// }
/// ```
pub struct Plugin<'m, T> {
    store: Store<'m, T>,
    instance: Instance,
    block: Block<'m>,
}

impl<'m, T> Plugin<'m, T> {
    /// Compiles a module, lets `define` say what it may import, and starts an instance of it.
    ///
    /// `block` must be executable. It holds the code, the module's tables and the store, and all that is
    /// left is linear memory. While compiling, its end serves as the arena.
    pub fn load(
        block: &'m mut [u8],
        wasm: &'m [u8],
        setup: Setup<'m, '_>,
        data: T,
        stack: StackLimit,
        define: impl for<'p> FnOnce(&mut Imports<'p, 'm, T>) -> Result<(), Error>,
    ) -> Result<Self, NotLoaded<'m, T>> {
        let mut block = Block::new(block);
        let compiled = block.compile(wasm, setup);
        Self::start(block, compiled, data, stack, define)
    }

    /// The same for a module that is already loaded, such as one from a saved image. The block then
    /// holds no code.
    pub fn with_module(
        block: &'m mut [u8],
        module: Module<'m>,
        data: T,
        stack: StackLimit,
        define: impl for<'p> FnOnce(&mut Imports<'p, 'm, T>) -> Result<(), Error>,
    ) -> Result<Self, NotLoaded<'m, T>> {
        let mut block = Block::new(block);
        // SAFETY: the head is dropped when the block ends.
        let placed =
            unsafe { block.take_head().map(|head| (*head.as_ptr()).module = Some(module)) };
        Self::start(block, placed, data, stack, define)
    }

    /// Out of line, to keep the linker off the compiler's stack.
    #[inline(never)]
    fn start(
        mut block: Block<'m>,
        loaded: Result<(), Error>,
        data: T,
        stack: StackLimit,
        define: impl for<'p> FnOnce(&mut Imports<'p, 'm, T>) -> Result<(), Error>,
    ) -> Result<Self, NotLoaded<'m, T>> {
        // SAFETY: only the store keeps these. It never leaves the plug-in, and ends before the block.
        let parts = loaded.and_then(|()| unsafe {
            let module = block.head.and_then(|head| (*head.as_ptr()).module.as_ref());
            let rest = uninitialised(block.take(block.bytes.len() - block.taken_bytes, 1)?);
            Ok((module.ok_or(Error::ForeignHandle)?, rest))
        });
        let (module, rest) = match parts {
            Ok(parts) => parts,
            Err(error) => return Err(NotLoaded { error, block: block.give_back(), data }),
        };
        let mut imports = Imports {
            store: Store::new(rest, data),
            linker: Linker::new(),
            module,
            lent: PhantomData,
        };
        let started = define(&mut imports).and_then(|()| {
            let Imports { store, linker, .. } = &mut imports;
            let kept_bytes = module
                .memory()
                .map_or(usize::MAX, |_| module.instance_bytes().saturating_add(SPARE_BYTES));
            // SAFETY: the store's storage is lent for `'m`, and the runtime clears a memory before use.
            let memory = unsafe { store.runtime.give_up_all_but(kept_bytes).as_mut() };
            linker.instantiate_and_start(store, stack, module, memory)
        });
        match started {
            Ok(instance) => Ok(Self { store: imports.store, instance, block }),
            Err(error) => {
                Err(NotLoaded { error, data: imports.store.into_data(), block: block.give_back() })
            }
        }
    }

    /// Its instance. The plug-in itself serves wherever a handle wants its store.
    pub fn instance(&self) -> Instance {
        self.instance
    }

    /// Looks an export up and calls it. To call one often, keep its [`TypedFunc`](crate::TypedFunc).
    pub fn call<Params: WasmTypes, Results: WasmTypes>(
        &mut self,
        stack: StackLimit,
        name: &str,
        params: Params,
    ) -> Result<Results, Error> {
        self.instance.get_typed_func(self, name)?.call(self, stack, params)
    }

    /// The host's data.
    pub fn data(&self) -> &T {
        self.store.data()
    }

    /// The host's data.
    pub fn data_mut(&mut self) -> &mut T {
        self.store.data_mut()
    }

    /// Lends its store, to add fuel, read a backtrace or reset the instance.
    pub fn with_store<V>(&mut self, work: impl FnOnce(&mut Store<'_, T>) -> V) -> V {
        work(&mut self.store)
    }

    /// Gives back the block, cleared, and the host's data.
    pub fn end(self) -> (&'m mut [u8], T) {
        let data = self.store.into_data();
        (self.block.give_back(), data)
    }
}

impl<T> AsStore for Plugin<'_, T> {}

impl<T> Sealed for Plugin<'_, T> {
    fn runtime(&self, token: Token) -> &Runtime {
        self.store.runtime(token)
    }

    fn runtime_mut(&mut self, token: Token) -> &mut Runtime {
        self.store.runtime_mut(token)
    }
}

impl<T> fmt::Debug for Plugin<'_, T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Plugin").field("instance", &self.instance).finish_non_exhaustive()
    }
}
