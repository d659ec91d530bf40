//! Fuel and interrupts: the two ways in which the host stops a guest that runs on.
//!
//! Running code counts down a slice of the store's fuel in its context. Whenever Rust takes over, it
//! takes that back.

use super::state::InstanceRef;
use super::store::{Runtime, Store};
use crate::layout::Word;
use crate::options::{Choice, Conduct};
use crate::{Error, Trap, TrapKind, features};
use core::mem;
use core::ops::Range;
use core::sync::atomic::{AtomicBool, Ordering};
use thimble_core::sandbox::ContextHeader;

/// A flag that stops or pauses running code. It may be raised from an interrupt or another core.
///
/// Modules loaded with [`Options::interruptible`](crate::Options::interruptible) test it, once it
/// has been given to [`Store::set_interrupt`].
#[derive(Debug, Default)]
#[repr(transparent)]
pub struct Interrupt(AtomicBool);

impl Interrupt {
    /// A flag that is not raised.
    pub const fn new() -> Self {
        Self(AtomicBool::new(false))
    }

    /// Makes running code call the store's callback soon: see [`Options::interruptible`](crate::Options::interruptible).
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

/// What code that has no fuel left should do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[cfg_attr(not(feature = "fuel"), expect(dead_code))]
pub enum FuelAnswer {
    /// Take this much more. If that is still too little, the host is asked again.
    Add(u64),
    /// Stop with [`TrapKind::OutOfFuel`].
    Trap,
}

/// It takes the store's `T`.
type Callback<Answer> = fn(*mut ()) -> Answer;

pub(crate) struct Watch {
    interrupt: Option<(*const Interrupt, Callback<InterruptAnswer>)>,
    fuel: u64,
    /// The host has set the fuel, or the callback.
    has_fuel: bool,
    on_out_of_fuel: Option<Callback<FuelAnswer>>,
}

impl Watch {
    pub const NONE: Self = Self { interrupt: None, fuel: 0, has_fuel: false, on_out_of_fuel: None };

    #[inline(always)]
    pub fn is_set(&self) -> bool {
        self.interrupt.is_some() || (features::FUEL && self.has_fuel)
    }

    /// Refuses to run code that the store is meant to stop, and could not.
    pub fn admit(&self, conduct: Conduct) -> Result<(), Error> {
        if self.interrupt.is_some() && conduct.interrupts == Choice::Unmade {
            return Err(Error::NotInterruptible);
        } else if features::FUEL && self.has_fuel && conduct.fuel == Choice::Unmade {
            return Err(Error::NotMetered);
        }
        Ok(())
    }

    /// What interruptible code tests.
    pub fn flag(&self) -> *const Interrupt {
        static NEVER_RAISED: Interrupt = Interrupt::new();
        self.interrupt.map_or(&raw const NEVER_RAISED, |(flag, _)| flag)
    }

    /// Hands code that is about to run a slice of the fuel.
    #[inline]
    pub fn lend_fuel(&mut self, instance: InstanceRef) {
        if instance.image().conduct.is_metered() {
            let slice = self.fuel.min(i32::MAX as u64);
            self.fuel -= slice;
            // SAFETY: every context has this word, and we may write to the store.
            unsafe { *instance.word(Word::Fuel).cast() = slice as i32 };
        }
    }

    /// Takes back what is left of it. Gives the unit that the code has used beyond it, if any.
    #[inline]
    pub fn reclaim_fuel(&mut self, instance: InstanceRef) -> u64 {
        if !instance.image().conduct.is_metered() {
            return 0;
        }
        // SAFETY: as above.
        let left: i32 = unsafe { instance.word(Word::Fuel).cast::<i32>().replace(0) };
        self.fuel += left.max(0) as u64;
        (left < 0).into()
    }
}

/// A bulk operator uses a unit of fuel for each so many whole items.
#[derive(Clone, Copy)]
pub(super) enum Items {
    Bytes = 64,
    Elements = 16,
}

/// It heeds the host after so many units.
const UNITS_PER_PIECE: usize = 64;

impl Runtime {
    /// Uses fuel that is not lent, and answers the flag, as far as the code is meant to.
    #[inline(never)]
    pub(super) fn check_in(&mut self, conduct: Conduct, units: u64) -> Result<(), TrapKind> {
        let watch = &mut self.watch;
        if conduct.is_metered() {
            while watch.fuel < units {
                match watch.on_out_of_fuel.map(|callback| callback(self.data)) {
                    Some(FuelAnswer::Add(more)) => watch.fuel = watch.fuel.saturating_add(more),
                    _ => return Err(TrapKind::OutOfFuel),
                }
            }
            watch.fuel -= units;
        }
        let Some((flag, callback)) = watch.interrupt.filter(|_| conduct.is_interruptible()) else {
            return Ok(());
        };
        // SAFETY: the store borrows the flag.
        let flag = unsafe { &*flag };
        if flag.0.load(Ordering::Acquire) {
            flag.lower();
            if callback(self.data) == InterruptAnswer::Trap {
                return Err(TrapKind::Interrupted);
            }
        }
        Ok(())
    }
}

/// The same for an instance that is running. `None` leaves an error pending.
///
/// # Safety
///
/// The instance is running, and nothing else refers to the runtime that its entry lent.
unsafe fn check_in_running(instance: InstanceRef, units: u64) -> Option<()> {
    // SAFETY: as the caller promises.
    let runtime = unsafe { &mut *(*instance.prefix()).runtime };
    let owed = runtime.watch.reclaim_fuel(instance);
    let outcome = runtime.check_in(instance.image().conduct, owed + units);
    runtime.watch.lend_fuel(instance);
    outcome.map_err(|kind| runtime.fail(Trap::new(kind).into())).ok()
}

/// The context's `pause_handler`.
///
/// # Safety
///
/// The instance is running, and `distance` lies in the stub of one of its pauses.
pub(super) unsafe extern "C" fn pause(
    distance: *const u8,
    context: *mut ContextHeader,
) -> *const u8 {
    // SAFETY: as the caller promises.
    unsafe {
        match check_in_running(InstanceRef(context), 0) {
            Some(()) => distance.wrapping_offset(distance.cast::<i32>().read_unaligned() as isize),
            None => distance.wrapping_add(size_of::<i32>()),
        }
    }
}

/// Gives `work` the ranges that make up `0..count`, and heeds the host before each. `None` leaves an
/// error pending.
///
/// # Safety
///
/// As for [`check_in_running`].
#[inline(never)]
pub(super) unsafe fn in_pieces(
    instance: InstanceRef,
    (count, items): (usize, Items),
    last_first: bool,
    work: &mut dyn FnMut(Range<usize>),
) -> Option<()> {
    let is_watched = instance.image().conduct.is_watched();
    let most = if is_watched { UNITS_PER_PIECE * items as usize } else { count };
    let mut done = 0;
    while done < count {
        let length = most.min(count - done);
        if is_watched && length >= items as usize {
            // SAFETY: as the caller promises.
            unsafe { check_in_running(instance, (length / items as usize) as u64)? };
        }
        let start = if last_first { count - done - length } else { done };
        work(start..start + length);
        done += length;
    }
    Some(())
}

impl<'s, T> Store<'s, T> {
    /// Makes interruptible code watch `flag`, and call `callback` when it is raised.
    ///
    /// From now on, a module that was loaded without
    /// [`Options::interruptible`](crate::Options::interruptible) gives [`Error::NotInterruptible`]
    /// when it is instantiated, and so does every call into an instance that it already has.
    pub fn set_interrupt(&mut self, flag: &'s Interrupt, callback: fn(&mut T) -> InterruptAnswer) {
        // SAFETY: thin pointers and references are passed alike, and it only ever gets our `T`.
        let callback =
            unsafe { mem::transmute::<fn(&mut T) -> InterruptAnswer, Callback<_>>(callback) };
        self.runtime.watch.interrupt = Some((flag, callback));
    }
}

#[cfg(feature = "fuel")]
impl<T> Store<'_, T> {
    /// Sets the fuel that the store's instances share. It starts at zero.
    ///
    /// A unit pays for a call from outside an instance, for entering a function that makes calls, for
    /// arriving at a loop's head, or for 64 bytes or 16 elements of a bulk operator or of growth. The
    /// count is the same at every level and on every target.
    ///
    /// From now on, a module that was loaded without [`Options::fuel`](crate::Options::fuel) gives
    /// [`Error::NotMetered`] when it is instantiated or called.
    pub fn set_fuel(&mut self, units: u64) {
        (self.runtime.watch.fuel, self.runtime.watch.has_fuel) = (units, true);
    }

    /// The fuel that is left.
    pub fn fuel(&self) -> u64 {
        self.runtime.watch.fuel
    }

    /// Calls `callback` when code needs more fuel than is left. Without one, that code traps.
    pub fn set_on_out_of_fuel(&mut self, callback: fn(&mut T) -> FuelAnswer) {
        // SAFETY: as in `set_interrupt`.
        let callback = unsafe { mem::transmute::<fn(&mut T) -> FuelAnswer, Callback<_>>(callback) };
        (self.runtime.watch.on_out_of_fuel, self.runtime.watch.has_fuel) = (Some(callback), true);
    }
}

#[cfg(feature = "fuel")]
impl<T> super::Caller<'_, T> {
    /// The fuel that is left.
    pub fn fuel(&self) -> u64 {
        self.runtime.watch.fuel
    }

    /// Sets it, as a host function may to charge for its own work.
    pub fn set_fuel(&mut self, units: u64) {
        self.runtime.watch.fuel = units;
    }
}
