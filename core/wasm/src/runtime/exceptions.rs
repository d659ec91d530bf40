//! Tags, and the store's fixed number of places for exceptions.
//!
//! A place is free again once its exception is caught, unless a clause took a reference to it. When
//! all are held, the stack, globals and tables are searched for references. If that frees none, the
//! oldest gives way. A reference is a serial number above the place's index, so one that has lost its
//! exception is told from the next, and no search has to be exact.

use super::StackLimit;
use super::call::{Entry, located, stack_pointer};
use super::state::InstanceRef;
use super::store::{AsStore, Handle, Object, Runtime, runtime};
use crate::declarations::Declarations;
use crate::layout::{self, SLOT_BYTES, Word};
use crate::types::EXN_REF;
use crate::{Error, FuncType, Routine, Trap, TrapKind};
use core::mem::{self, offset_of};
use core::num::NonZeroU32;
use core::ops::Range;
use core::ptr;

/// A reference to an exception that a guest has caught.
///
/// The store may reuse the place of an exception that only the host refers to. Throwing it then gives
/// [`TrapKind::LostException`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ExnRef(pub(super) NonZeroU32);

/// A tag that an instance exports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tag(pub(crate) Handle);

impl Tag {
    /// What its exceptions hold, and its type.
    pub(super) fn identity<'s>(self, runtime: &Runtime) -> Result<(usize, FuncType<'s>), Error> {
        let Object::Instance(instance) = runtime.object(self.0)? else {
            return Err(Error::ForeignHandle);
        };
        let (image, index) = (instance.image(), self.0.index as usize);
        let type_index = image.declarations.tag_type(index).ok_or(Error::ForeignHandle)?;
        // SAFETY: the instance has this tag, and is linked.
        let identity = unsafe { *instance.at(image.layout.tag(index)) };
        Ok((identity, image.declarations.signature(type_index)))
    }

    /// The tag's type, whose parameters are the values that its exceptions carry.
    pub fn ty<'a>(&self, store: &'a impl AsStore) -> Result<FuncType<'a>, Error> {
        Ok(self.identity(runtime(store))?.1)
    }
}

const DEFAULT_PLACES: u32 = 16;
const INDEX_BITS: u32 = 10;
const MOST_PLACES: u32 = 1 << INDEX_BITS;

/// What comes before an exception's values.
#[repr(C, align(8))]
struct Header {
    tag: u64,
    /// Zero if the place has never been used.
    reference: u32,
    /// Where it was thrown: an entry of the store's directory, and an offset in its module.
    thrower: u32,
    offset: u32,
    is_held: bool,
    /// During a search: it has been reached, and its own values have been searched.
    marks: [bool; 2],
}

const _: () = {
    let values = size_of::<Header>() as i32;
    assert!(offset_of!(Header, tag) as i32 - values == layout::EXCEPTION_TAG);
    assert!(offset_of!(Header, reference) as i32 - values == layout::EXCEPTION_REFERENCE);
    assert!(offset_of!(Header, is_held) as i32 - values == layout::EXCEPTION_IS_HELD);
};

pub(crate) struct Exceptions {
    first: *mut Header,
    place_bytes: usize,
    count: u32,
    wanted_count: u32,
    last_serial: u32,
    /// The limit of the stack that code is running on, and where the outermost call began on that.
    pub stack: (usize, usize),
}

fn place_bytes(module: &Declarations<'_>) -> usize {
    size_of::<Header>() + usize::from(module.widest_tag) * SLOT_BYTES as usize
}

/// What the first instance of a module with tags takes of a store for the places.
pub(super) fn default_bytes(module: &Declarations<'_>) -> usize {
    if module.tag_count() == 0 { 0 } else { DEFAULT_PLACES as usize * place_bytes(module) }
}

impl Exceptions {
    pub const NONE: Self = Self {
        first: ptr::null_mut(),
        place_bytes: 0,
        count: 0,
        wanted_count: DEFAULT_PLACES,
        last_serial: 0,
        stack: (0, 0),
    };

    #[inline(always)]
    pub fn has_places(&self) -> bool {
        crate::features::EXCEPTIONS && self.count != 0
    }

    fn places(&self) -> impl Iterator<Item = *mut Header> + use<> {
        let Self { first, place_bytes, count, .. } = *self;
        (0..count as usize).map(move |index| first.wrapping_byte_add(index * place_bytes))
    }

    fn find(&self, reference: u32) -> Option<*mut Header> {
        let index = Some(reference % MOST_PLACES).filter(|&index| index < self.count)?;
        let place = self.first.wrapping_byte_add(index as usize * self.place_bytes);
        // SAFETY: the place is initialised.
        (reference != 0 && unsafe { (*place).reference } == reference).then_some(place)
    }

    fn values(&self, place: *mut Header) -> Range<usize> {
        place.wrapping_add(1).expose_provenance()..place.addr() + self.place_bytes
    }

    /// Notes the stack of a call from Rust, and gives what to put back after it.
    pub fn enter(&mut self, stack: StackLimit) -> (usize, usize) {
        let outer = self.stack;
        if outer.1 == 0 || outer.0 != stack.address {
            self.stack = (stack.address, stack_pointer());
        }
        outer
    }

    /// Drops the exceptions that may point into storage that is being freed.
    pub fn forget(&mut self, freed: &Range<usize>) {
        for place in self.places() {
            let words = self.values(place).step_by(SLOT_BYTES as usize);
            // SAFETY: the place is initialised.
            unsafe {
                let mut words = words.map(|word| *ptr::with_exposed_provenance::<usize>(word));
                if freed.contains(&((*place).tag as usize)) || words.any(|it| freed.contains(&it)) {
                    ((*place).reference, (*place).is_held) = (0, false);
                }
            }
        }
    }

    fn mark(&self, reference: u32) {
        if let Some(place) = self.find(reference) {
            // SAFETY: the place is initialised.
            unsafe { (*place).marks[0] = true };
        }
    }

    /// # Safety
    ///
    /// The addresses can be read. On the stack they may hold anything, hence the volatile reads.
    unsafe fn mark_all(&self, addresses: Range<usize>) {
        for address in (addresses.start.next_multiple_of(4)..addresses.end & !3).step_by(4) {
            // SAFETY: as the caller promises.
            self.mark(unsafe { ptr::with_exposed_provenance::<u32>(address).read_volatile() });
        }
    }
}

impl Runtime {
    /// Makes the places wide enough for a module's tags. They last as long as the store.
    pub(super) fn reserve_exceptions(&mut self, module: &Declarations<'_>) -> Result<(), Error> {
        let old = &self.exceptions;
        let (bytes, count) =
            (place_bytes(module).max(old.place_bytes), old.wanted_count.max(old.count));
        if module.tag_count() == 0 || (bytes, count) == (old.place_bytes, old.count) {
            return Ok(());
        }
        let first = self.allocate(count as usize * bytes)?;
        let places = &mut self.exceptions;
        // SAFETY: the new places are fresh, and no smaller. No code is running, so none is in flight.
        unsafe {
            first.write_bytes(0, count as usize * bytes);
            for (index, old) in places.places().enumerate() {
                first.add(index * bytes).copy_from(old.cast(), places.place_bytes);
            }
        }
        (places.first, places.place_bytes, places.count) = (first.cast(), bytes, count);
        Ok(())
    }

    /// Frees the places to which nothing refers. It is entered as compiled code is, so that every
    /// register has been saved on the stack.
    unsafe extern "C" fn sweep_exceptions(&mut self) -> *const u32 {
        let places = &self.exceptions;
        // SAFETY: the stack reaches from here to the outermost call, and the objects are initialised.
        unsafe {
            places.places().for_each(|place| (*place).marks = [false; 2]);
            places.mark_all(stack_pointer()..places.stack.1);
            self.objects().for_each(|object| {
                object.any_reference(EXN_REF, &mut |bits| (places.mark(bits as u32), false).1);
            });
            while let Some(place) = places.places().find(|&place| (*place).marks == [true, false]) {
                (*place).marks[1] = true;
                places.mark_all(places.values(place));
            }
            places.places().for_each(|place| (*place).is_held &= (*place).marks[0]);
        }
        ptr::null()
    }

    /// Turns the exception with which an instance has returned into an error.
    #[cold]
    pub(super) fn uncaught(&mut self, values: usize) -> Error {
        // SAFETY: the context pointed to the values of a place, whose tag is a word of an instance.
        let Header { reference, offset, thrower, .. } =
            *unsafe { &*ptr::with_exposed_provenance::<Header>(values).sub(1) };
        let error = Trap::with_detail(TrapKind::UncaughtException, reference).into();
        self.backtrace.clear();
        let thrower = self.objects().nth(thrower as usize);
        match thrower {
            Some(Object::Instance(thrower)) => {
                self.backtrace.push_operator(thrower, offset);
                located(error, thrower, offset)
            }
            _ => error,
        }
    }

    /// Puts an exception in flight again, unless it is lost.
    pub(super) fn throw_again(&self, instance: InstanceRef, reference: u32) -> Option<()> {
        let values = self.exceptions.values(self.exceptions.find(reference)?);
        // SAFETY: every context has this word, and we may write to the store.
        unsafe { *instance.word(Word::Exception) = values.start };
        Some(())
    }
}

/// Puts a new exception in flight, for the code to fill in.
///
/// # Safety
///
/// The instance is running and has this tag, and nothing else refers to its runtime.
pub(super) unsafe fn throw(instance: InstanceRef, tag: usize, offset: u32) {
    // SAFETY: as the caller promises. The store made its places when the instance was made, and the
    // outer entry gets its words back.
    unsafe {
        let runtime = (*instance.prefix()).runtime;
        if (*runtime).exceptions.places().all(|place| (*place).is_held) {
            let entry = instance.code(instance.image().offset(Routine::Entry));
            let entry = mem::transmute::<*const (), Entry>(ptr::with_exposed_provenance(entry));
            let outer = (*instance.0).entry;
            entry(instance, Runtime::sweep_exceptions as *const () as usize, runtime.cast());
            (*instance.0).entry = outer;
        }
        let places = &mut (*runtime).exceptions;
        let serial = places.last_serial.wrapping_add(MOST_PLACES).max(MOST_PLACES);
        let age =
            |place: *mut Header| (serial | (MOST_PLACES - 1)).wrapping_sub((*place).reference);
        let numbered = || (0..).zip(places.places());
        let free = numbered().find(|&(_, place)| !(*place).is_held);
        let Some((index, place)) = free.or_else(|| numbered().max_by_key(|&(_, it)| age(it)))
        else {
            return;
        };
        places.last_serial = serial;
        let tag = *instance.at::<usize>(instance.image().layout.tag(tag)) as u64;
        let (reference, thrower) = (serial | index, (*instance.prefix()).entry as u32);
        place.write(Header { tag, reference, thrower, offset, is_held: false, marks: [false; 2] });
        *instance.word(Word::Exception) = places.values(place).start;
    }
}

#[cfg(feature = "exceptions")]
impl<T> super::Store<'_, T> {
    /// Sets how many exceptions the store can keep at once: from 1 to 1,024, and by default 16.
    ///
    /// The places are taken from the storage when a module with tags is next instantiated. Each is
    /// 24 bytes, and 8 for each value of the widest tag. A store never gives any back.
    pub fn set_exception_limit(&mut self, exceptions: u32) {
        self.runtime.exceptions.wanted_count = exceptions.clamp(1, MOST_PLACES);
    }
}
