//! The store, which holds instances and the objects that the host defines.

use super::host::HostFunction;
use super::state::{GlobalState, InstanceRef, MemoryState, TableState};
use crate::Error;
use crate::storage::GRAIN;
use core::marker::PhantomData;
use core::mem::{self, MaybeUninit};
use core::sync::atomic::{AtomicBool, Ordering};
use core::{fmt, ptr};

/// A flag that stops or pauses running code. It may be raised from an interrupt or another core.
///
/// Only modules loaded with [`Options::interruptible`](crate::Options::interruptible) test it.
#[derive(Debug, Default)]
#[repr(transparent)]
pub struct Interrupt(AtomicBool);

impl Interrupt {
    /// A flag that is not raised.
    pub const fn new() -> Self {
        Self(AtomicBool::new(false))
    }

    /// Makes running code call the store's callback at its next loop head or function entry.
    pub fn raise(&self) {
        self.0.store(true, Ordering::Release);
    }

    /// Lowers the flag. The runtime does this itself just before it calls the callback.
    pub fn lower(&self) {
        self.0.store(false, Ordering::SeqCst);
    }
}

/// What interrupted code should do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum InterruptAnswer {
    /// Carry on.
    Continue,
    /// Stop with [`TrapKind::Interrupted`](crate::TrapKind::Interrupted).
    Trap,
}

/// An interrupt callback, which takes the store's `T`.
type Callback = fn(*mut ()) -> InterruptAnswer;

/// What a handle can name.
#[derive(Clone, Copy)]
pub(crate) enum Object {
    Instance(InstanceRef),
    Function(*const HostFunction),
    Table(*mut TableState),
    Memory(*mut MemoryState),
    Global(*mut GlobalState),
}

/// Names an object of the host's, or an index of an instance.
///
/// A handle may outlive its store and meet another in the same storage, so it is never trusted:
/// each use looks it up and checks its kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Handle {
    store: u32,
    pub entry: u32,
    pub index: u32,
}

/// A store without its types and lifetimes.
///
/// Objects grow up from the start of the storage, and their directory grows down from its end.
pub struct Runtime {
    start: *mut u8,
    pub(crate) used_bytes: usize,
    total_bytes: usize,
    entries: u32,
    /// The store's `T`, which is only valid during a call.
    pub(crate) data: *mut (),
    /// Why a call out of compiled code failed, while that code unwinds.
    pub(crate) pending: Option<Error>,
    pub(crate) interrupt: Option<(*const Interrupt, Callback)>,
    pub(crate) table_limit: u32,
}

// SAFETY: it points to what it borrows exclusively, to modules and flags, which are `Sync`, and to
// host functions, which are `Send`.
unsafe impl Send for Runtime {}

impl Runtime {
    pub(crate) const ENTRY_BYTES: usize = size_of::<Object>();

    pub(crate) fn free_bytes(&self) -> usize {
        self.total_bytes - self.used_bytes - self.entries as usize * Self::ENTRY_BYTES
    }

    pub(crate) fn require(&self, needed_bytes: usize) -> Result<(), Error> {
        let free_bytes = self.free_bytes();
        if needed_bytes > free_bytes {
            return Err(Error::Storage { needed_bytes, free_bytes });
        }
        Ok(())
    }

    /// Where the next allocation starts.
    pub(crate) fn top(&self) -> *mut u8 {
        self.start.wrapping_add(self.used_bytes)
    }

    /// Takes uninitialised bytes.
    pub(crate) fn allocate(&mut self, bytes: usize) -> Result<*mut u8, Error> {
        let (start, bytes) = (self.top(), bytes.next_multiple_of(GRAIN));
        self.require(bytes)?;
        self.used_bytes += bytes;
        Ok(start)
    }

    /// Moves a value that needs no drop into the storage, and leaves room to register it.
    pub(crate) fn place<V: Copy>(&mut self, value: V) -> Result<*mut V, Error> {
        const { assert!(align_of::<V>() <= GRAIN) };
        self.require(size_of::<V>().next_multiple_of(GRAIN) + Self::ENTRY_BYTES)?;
        let place = self.allocate(size_of::<V>())?.cast::<V>();
        // SAFETY: the bytes are ours, aligned and enough.
        unsafe { place.write(value) };
        Ok(place)
    }

    fn entry_place(&self, entry: u32) -> *mut Object {
        self.start.wrapping_add(self.total_bytes).cast::<Object>().wrapping_sub(entry as usize + 1)
    }

    /// The entry that the next object will get.
    pub(crate) fn next_entry(&self) -> u32 {
        self.entries
    }

    pub(crate) fn register(&mut self, object: Object) -> Result<Handle, Error> {
        self.require(Self::ENTRY_BYTES)?;
        let entry = self.entries;
        // SAFETY: the place is free, as just checked, and aligned like the end of the storage.
        unsafe { self.entry_place(entry).write(object) };
        self.entries += 1;
        Ok(self.handle(entry, 0))
    }

    pub(crate) fn handle(&self, entry: u32, index: u32) -> Handle {
        Handle { store: self.start.addr() as u32, entry, index }
    }

    #[inline(never)]
    pub(crate) fn object(&self, handle: Handle) -> Result<Object, Error> {
        if handle.store != self.start.addr() as u32 || handle.entry >= self.entries {
            return Err(Error::ForeignHandle);
        }
        // SAFETY: `register` wrote every entry below `entries`.
        Ok(unsafe { self.entry_place(handle.entry).read() })
    }
}

/// Holds instances and whatever they share, in storage that the caller lends, and the host's data.
///
/// Nothing in a store is freed before the store is. To replace a plug-in, give it a store of its
/// own: once that is gone, its storage, memory and module are free to use again.
///
/// A handle such as a [`Func`](crate::Func) belongs to one store, and gives
/// [`Error::ForeignHandle`] with another. The exception is a later store in the same storage, where
/// it may name some other object. That is safe, but of no use.
///
/// ```
/// use core::mem::MaybeUninit;
/// use thimble_wasm::{Error, Global, Mutability, Store, Val};
///
/// let mut storage = [MaybeUninit::uninit(); 256];
/// let mut store = Store::new(&mut storage, ());
/// let gain = Global::new(&mut store, Val::I32(1), Mutability::Var)?;
/// gain.set(&mut store, Val::I32(8))?;
/// assert_eq!(gain.get(&store)?, Val::I32(8));
/// assert_eq!(gain.get(&Store::new(&mut [], ())), Err(Error::ForeignHandle));
/// # Ok::<(), Error>(())
/// ```
pub struct Store<'s, T> {
    pub(crate) runtime: Runtime,
    data: T,
    /// Invariant, as the store takes in further borrows for `'s`, and callbacks that take a `T`.
    lent: PhantomData<fn(&'s (), &mut T) -> &'s ()>,
}

impl<'s, T> Store<'s, T> {
    /// Enough storage for one function, global, memory or table that the host defines, less a
    /// closure's captures and a word for each element of a table.
    pub const OBJECT_BYTES: usize = 16 * size_of::<usize>();

    /// An empty store.
    ///
    /// It needs [`Module::instance_bytes`](crate::Module::instance_bytes) for each instance, and
    /// [`Self::OBJECT_BYTES`] for each of the host's objects. Tables grow into what is left.
    pub fn new(storage: &'s mut [MaybeUninit<u8>], data: T) -> Self {
        let padding = storage.as_ptr().addr().wrapping_neg() % GRAIN;
        let storage = storage.get_mut(padding..).unwrap_or_default();
        let runtime = Runtime {
            total_bytes: storage.len() / GRAIN * GRAIN,
            start: storage.as_mut_ptr().cast(),
            used_bytes: 0,
            entries: 0,
            data: ptr::null_mut(),
            pending: None,
            interrupt: None,
            table_limit: crate::limits::TABLE_ELEMENTS as u32,
        };
        Self { runtime, data, lent: PhantomData }
    }

    /// The host's data.
    pub fn data(&self) -> &T {
        &self.data
    }

    /// The host's data.
    pub fn data_mut(&mut self) -> &mut T {
        &mut self.data
    }

    /// Ends the store, and gives back the host's data.
    pub fn into_data(self) -> T {
        self.data
    }

    /// The bytes of storage that are still free.
    pub fn free_bytes(&self) -> usize {
        self.runtime.free_bytes()
    }

    /// Makes interruptible code watch `flag`, and call `callback` when it is raised.
    pub fn set_interrupt(&mut self, flag: &'s Interrupt, callback: fn(&mut T) -> InterruptAnswer) {
        // SAFETY: thin pointers and references are passed alike, and it only ever gets our `T`.
        let callback =
            unsafe { mem::transmute::<fn(&mut T) -> InterruptAnswer, Callback>(callback) };
        self.runtime.interrupt = Some((flag, callback));
    }

    /// Stops every table from growing past this many elements.
    pub fn set_table_limit(&mut self, elements: u32) {
        self.runtime.table_limit = elements.min(crate::limits::TABLE_ELEMENTS as u32);
    }
}

impl<T> fmt::Debug for Store<'_, T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Store").field("free_bytes", &self.free_bytes()).finish_non_exhaustive()
    }
}

/// Only this crate can make one, so only this crate can call the methods that take one.
pub struct Token(pub(crate) ());

pub trait Sealed {
    fn runtime(&self, token: Token) -> &Runtime;
    /// Also points the runtime at the host's data.
    fn runtime_mut(&mut self, token: Token) -> &mut Runtime;
}

/// Gives access to a store: the [`Store`] itself, or the [`Caller`](super::Caller) of a host
/// function.
pub trait AsStore: Sealed {}

impl<T> AsStore for Store<'_, T> {}

impl<T> Sealed for Store<'_, T> {
    fn runtime(&self, _: Token) -> &Runtime {
        &self.runtime
    }

    fn runtime_mut(&mut self, _: Token) -> &mut Runtime {
        self.runtime.data = (&raw mut self.data).cast();
        &mut self.runtime
    }
}

pub(crate) fn runtime(store: &impl AsStore) -> &Runtime {
    store.runtime(Token(()))
}

pub(crate) fn runtime_mut(store: &mut impl AsStore) -> &mut Runtime {
    store.runtime_mut(Token(()))
}
