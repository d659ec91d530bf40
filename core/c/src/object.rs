//! Objects in the caller's memory, and the checks of what C passes.

use crate::error::Failure;
use crate::error::thimble_status::*;
use core::any::TypeId;
use core::ffi::{CStr, c_char, c_void};
use core::mem::MaybeUninit;
use core::ptr::NonNull;
use core::slice;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Names an object, and may be copied. All zeros names none.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct thimble_handle {
    pub place: *mut c_void,
    pub stamp: usize,
}

#[repr(C)]
struct Object<State> {
    /// Zero once it is destroyed.
    stamp: usize,
    kind: TypeId,
    is_busy: bool,
    state: State,
}

/// An odd number that no recent object has had. Not every core can swap, and two objects that are made at
/// once lie in different places.
pub fn new_stamp() -> usize {
    static LAST: AtomicUsize = AtomicUsize::new(0);
    let stamp = LAST.load(Relaxed).wrapping_add(0x9e37_79b2) | 1;
    LAST.store(stamp, Relaxed);
    stamp
}

/// What is left of a block of the caller's.
pub struct Room(pub &'static mut [MaybeUninit<u8>]);

impl Room {
    /// # Safety
    ///
    /// The bytes are Thimble's until what is made in them has ended.
    pub unsafe fn new(start: *mut c_void, length: usize) -> Result<Self, Failure> {
        let start = NonNull::new(start)
            .filter(|_| length <= isize::MAX as usize)
            .ok_or(THIMBLE_BAD_ARGUMENT)?;
        // SAFETY: as the caller promises.
        Ok(Self(unsafe { slice::from_raw_parts_mut(start.as_ptr().cast(), length) }))
    }

    pub fn take<Row>(
        &mut self,
        count: usize,
        mut new: impl FnMut() -> Row,
    ) -> Result<&'static mut [Row], Failure> {
        let padding = self.0.as_ptr().align_offset(align_of::<Row>());
        let length = count.saturating_mul(size_of::<Row>()).saturating_add(padding);
        let taken = self.0.split_off_mut(..length).ok_or(THIMBLE_NO_ROOM)?;
        // SAFETY: these bytes are aligned and enough, and each row is written.
        unsafe {
            let rows = taken.as_mut_ptr().add(padding).cast::<Row>();
            (0..count).for_each(|index| rows.add(index).write(new()));
            Ok(slice::from_raw_parts_mut(rows, count))
        }
    }

    /// All the rest, cleared.
    pub fn into_bytes(self) -> &'static mut [u8] {
        self.0.fill(MaybeUninit::new(0));
        // SAFETY: they were just written.
        unsafe { self.0.assume_init_mut() }
    }

    /// Puts an object at the start, whose state `make` builds from the rest.
    pub fn create<State: 'static>(
        mut self,
        make: impl FnOnce(Self) -> Result<State, Failure>,
    ) -> Result<thimble_handle, Failure> {
        let place = self
            .take(1, MaybeUninit::<Object<State>>::zeroed)?
            .as_mut_ptr()
            .cast::<Object<State>>();
        let (state, stamp) = (make(self)?, new_stamp());
        // SAFETY: the place was just taken.
        unsafe {
            place.write(Object { stamp, kind: TypeId::of::<State>(), is_busy: false, state })
        };
        Ok(thimble_handle { place: place.cast(), stamp })
    }
}

impl thimble_handle {
    /// # Safety
    ///
    /// It is zeros, or was given out, and the memory that its object had can still be read.
    unsafe fn idle<State: 'static>(&self) -> Result<*mut Object<State>, Failure> {
        let object = self.place.cast::<Object<State>>();
        // SAFETY: as the caller promises. The other fields are only read under the right stamp.
        unsafe {
            let is_live = !object.is_null()
                && object.is_aligned()
                && self.stamp != 0
                && (*object).stamp == self.stamp;
            if !is_live || (*object).kind != TypeId::of::<State>() {
                return Err(THIMBLE_STALE_HANDLE.into());
            }
            if (*object).is_busy { Err(THIMBLE_BUSY.into()) } else { Ok(object) }
        }
    }

    /// Lends the object's state. A callback that comes back to it finds it busy.
    pub unsafe fn with<State: 'static, V>(
        &self,
        work: impl FnOnce(&mut State) -> Result<V, Failure>,
    ) -> Result<V, Failure> {
        // SAFETY: as for `idle`, and the flag keeps the state from being lent twice.
        unsafe {
            let object = self.idle::<State>()?;
            (*object).is_busy = true;
            let outcome = work(&mut (*object).state);
            (*object).is_busy = false;
            outcome
        }
    }

    pub unsafe fn destroy<State: 'static>(&self) -> Result<(), Failure> {
        // SAFETY: as for `idle`, and nothing finds the state once the stamp is gone.
        unsafe {
            let object = self.idle::<State>()?;
            (*object).stamp = 0;
            (&raw mut (*object).state).drop_in_place();
        }
        Ok(())
    }
}

pub fn given<Argument>(argument: Option<Argument>) -> Result<Argument, Failure> {
    argument.ok_or(THIMBLE_BAD_ARGUMENT.into())
}

/// An empty list may be null.
pub unsafe fn list<'c, Item>(first: *const Item, count: usize) -> Result<&'c [Item], Failure> {
    if count == 0 {
        return Ok(&[]);
    }
    let is_possible =
        !first.is_null() && first.is_aligned() && count <= isize::MAX as usize / size_of::<Item>();
    // SAFETY: the caller of the C function vouches for that many.
    given(is_possible.then(|| unsafe { slice::from_raw_parts(first, count) }))
}

pub unsafe fn text<'c>(start: *const c_char) -> Result<&'c str, Failure> {
    // SAFETY: the caller of the C function vouches for the zero byte.
    given((!start.is_null()).then(|| unsafe { CStr::from_ptr(start) }.to_str().ok()).flatten())
}
