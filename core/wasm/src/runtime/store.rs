//! The store, which holds instances and the objects that the host defines.

use super::backtrace::Backtrace;
use super::exceptions::Exceptions;
use super::host::HostFunction;
use super::stamp::Stamp;
use super::state::{GlobalState, InstanceRef, MemoryState, TableState};
use super::tail_calls::TailCall;
use super::watch::Watch;
use crate::storage::GRAIN;
use crate::{Error, limits};
use core::marker::PhantomData;
use core::mem::{self, MaybeUninit};
use core::ops::ControlFlow;
use core::{fmt, ptr};

/// The callback for the steps of instantiation, which takes the store's `T`.
type Step = fn(*mut ()) -> ControlFlow<()>;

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
/// A handle may outlive what it names. Its stamp then gives it away, but as stamps wrap round in the
/// end, it is never trusted: each use looks it up and checks its kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub(crate) struct Handle {
    /// The instance's, or the store's for an object of the host's.
    stamp: Stamp,
    pub entry: u32,
    pub index: u32,
}

impl Handle {
    /// That of an instance that is registered.
    pub fn of(instance: InstanceRef) -> Self {
        // SAFETY: the prefix is initialised.
        let prefix = unsafe { &*instance.prefix() };
        Self { stamp: prefix.stamp, entry: prefix.entry as u32, index: 0 }
    }

    /// Another index of the same instance.
    pub fn with_index(self, index: u32) -> Self {
        Self { index, ..self }
    }
}

/// A store without its types and lifetimes.
///
/// Objects grow up from the start of the storage, and their directory grows down from its end.
pub struct Runtime {
    start: *mut u8,
    pub(crate) used_bytes: usize,
    total_bytes: usize,
    entries: u32,
    stamp: Stamp,
    /// The store's `T`, which is only valid during a call.
    pub(crate) data: *mut (),
    /// Why a call out of compiled code failed, while that code unwinds.
    pub(crate) pending: Option<Error>,
    pub(crate) watch: Watch,
    pub(crate) backtrace: Backtrace,
    pub(crate) exceptions: Exceptions,
    /// The call that an instance has left to be made in its place.
    pub(crate) tail_call: Option<TailCall>,
    pub(crate) table_limit: Option<u32>,
    step: Option<Step>,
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
        Ok(Handle { stamp: self.stamp_of(object), entry, index: 0 })
    }

    /// Forgets the last object, and frees the storage from `start` on.
    ///
    /// # Safety
    ///
    /// The object starts there, and no other points to anything from there on.
    pub(crate) unsafe fn remove_last(&mut self, start: *mut u8) {
        self.used_bytes = start.addr() - self.start.addr();
        self.entries -= 1;
    }

    /// # Safety
    ///
    /// The entry is below [`Self::next_entry`], as is that of every record and instance.
    pub(crate) unsafe fn at(&self, entry: u32) -> Object {
        // SAFETY: `register` wrote every entry below `entries`.
        unsafe { self.entry_place(entry).read() }
    }

    pub(crate) fn objects(&self) -> impl Iterator<Item = Object> {
        // SAFETY: these are the entries.
        (0..self.entries).map(|entry| unsafe { self.at(entry) })
    }

    #[inline(always)]
    fn stamp_of(&self, object: Object) -> Stamp {
        match object {
            // SAFETY: the prefix is initialised.
            Object::Instance(instance) => unsafe { (*instance.prefix()).stamp },
            _ => self.stamp,
        }
    }

    /// # Safety
    ///
    /// As for [`Self::at`].
    #[inline(never)]
    pub(crate) unsafe fn handle(&self, entry: u32, index: u32) -> Handle {
        // SAFETY: as the caller promises.
        Handle { stamp: self.stamp_of(unsafe { self.at(entry) }), entry, index }
    }

    #[inline(never)]
    pub(crate) fn object(&self, handle: Handle) -> Result<Object, Error> {
        // SAFETY: the entry is checked first.
        let object = (handle.entry < self.entries).then(|| unsafe { self.at(handle.entry) });
        object.filter(|&object| self.stamp_of(object) == handle.stamp).ok_or(Error::ForeignHandle)
    }

    #[inline(always)]
    pub(crate) fn instance(&self, handle: &Handle) -> Option<InstanceRef> {
        // SAFETY: the entry is checked first.
        match (handle.entry < self.entries).then(|| unsafe { self.at(handle.entry) })? {
            object @ Object::Instance(it) if self.stamp_of(object) == handle.stamp => Some(it),
            _ => None,
        }
    }

    /// Shrinks the storage until about `kept_bytes` are free, and gives what was cut off its end.
    pub(crate) fn give_up_all_but(&mut self, kept_bytes: usize) -> ptr::NonNull<[u8]> {
        let (given_bytes, directory) = (
            self.free_bytes().saturating_sub(kept_bytes) / GRAIN * GRAIN,
            self.entry_place(self.entries).wrapping_add(1),
        );
        self.total_bytes -= given_bytes;
        // SAFETY: the directory moves down into free bytes, and nothing points into it.
        unsafe {
            directory.byte_sub(given_bytes).copy_from(directory, self.entries as usize);
            ptr::NonNull::slice_from_raw_parts(
                ptr::NonNull::new_unchecked(self.start.add(self.total_bytes)),
                given_bytes,
            )
        }
    }

    /// Leaves the error with which compiled code is about to trap.
    #[cold]
    pub(crate) fn fail(&mut self, error: Error) {
        // One that has a place comes from further in, and has its frames so far.
        if error.as_trap().is_none_or(|trap| trap.instance.is_none()) {
            self.backtrace.clear();
        }
        self.pending = Some(error);
    }

    /// What a [`Pace`](crate::pace::Pace) calls. It is good for as long as `self.data` is.
    pub(crate) fn step_callback(&self) -> impl Fn() -> bool + use<> {
        let (step, data) = (self.step, self.data);
        move || step.is_none_or(|step| step(data).is_continue())
    }
}

/// Holds instances and whatever they share, in storage that the caller lends, and the host's data.
///
/// An instance that has started is not freed before the store is. To replace a plug-in, give it a
/// store of its own: once that is gone, its storage, memory and module are free to use again.
///
/// A handle such as a [`Func`](crate::Func) belongs to one store, and gives
/// [`Error::ForeignHandle`] with any other, even a later one in the same storage.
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
    pub const OBJECT_BYTES: usize = 18 * size_of::<usize>();

    /// An empty store.
    ///
    /// It needs [`Module::instance_bytes`](crate::Module::instance_bytes) for each instance, and
    /// [`Self::OBJECT_BYTES`] for each of the host's objects. Tables grow into what is left:
    /// see [`Self::set_table_limit`].
    pub fn new(storage: &'s mut [MaybeUninit<u8>], data: T) -> Self {
        let padding = storage.as_ptr().addr().wrapping_neg() % GRAIN;
        let storage = storage.get_mut(padding..).unwrap_or_default();
        let start = storage.as_mut_ptr().cast();
        let runtime = Runtime {
            total_bytes: storage.len() / GRAIN * GRAIN,
            start,
            stamp: Stamp::draw(start),
            used_bytes: 0,
            entries: 0,
            data: ptr::null_mut(),
            pending: None,
            watch: Watch::NONE,
            backtrace: Backtrace::NONE,
            exceptions: Exceptions::NONE,
            tail_call: None,
            table_limit: None,
            step: None,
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

    /// Calls `step` after each bounded amount of work while an instance is made or reset, as
    /// [`Options::on_step`](crate::Options::on_step) does while a module loads. If it breaks, that
    /// is abandoned. A start function is guest code: see [`Self::set_interrupt`].
    pub fn set_on_step(&mut self, step: fn(&mut T) -> ControlFlow<()>) {
        // SAFETY: thin pointers and references are passed alike, and it only ever gets our `T`.
        self.runtime.step =
            Some(unsafe { mem::transmute::<fn(&mut T) -> ControlFlow<()>, Step>(step) });
    }

    /// Stops every table from growing past this many elements.
    ///
    /// This replaces the default limit, by which an instance's `table.grow`s take no more of the
    /// storage in all than they leave free.
    pub fn set_table_limit(&mut self, elements: u32) {
        self.runtime.table_limit = Some(elements.min(limits::TABLE_ELEMENTS as u32));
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

    #[inline]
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
