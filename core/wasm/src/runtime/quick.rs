//! The short ways across an instance's border, for which types were checked beforehand.
//!
//! **In:** a record's shape stands for its whole signature. It is zero wherever an entry has more to
//! do than set a few words, and the call then takes the long way.
//!
//! **Out:** an import has the address of a C function that takes the arguments and then the context.
//! That is a typed host function's own, or else the outbound adapter.

use super::StackLimit;
use super::call::{Entry, hand_back};
use super::state::{InstanceRef, Record};
use super::store::{Handle, Object, Runtime};
use crate::Error;
use crate::layout::Word;
use core::{mem, ptr};

pub(super) enum Attempt {
    Returned,
    /// Nothing has happened.
    Declined,
    /// The error is pending.
    Failed,
}

/// A function's handle, and which of its instance's records is its own.
#[derive(Clone, Copy)]
pub(super) struct Shortcut {
    pub handle: Handle,
    record: usize,
}

impl Shortcut {
    pub fn new(runtime: &Runtime, handle: Handle) -> Self {
        let record = match (runtime.instance(&handle), runtime.record(handle)) {
            // SAFETY: the prefix is initialised. An import's record gives a number past the last.
            (Some(instance), Ok(record)) => unsafe {
                record.addr().wrapping_sub((*instance.prefix()).records.addr())
                    / size_of::<Record>()
            },
            _ => usize::MAX,
        };
        Self { handle, record }
    }
}

impl Runtime {
    /// # Safety
    ///
    /// As for [`Self::invoke`], with a callee of this shape, which is not zero.
    #[inline(never)]
    pub(super) unsafe fn call_quickly(
        &mut self,
        shortcut: &Shortcut,
        shape: u32,
        stack: StackLimit,
        slots: *mut u64,
    ) -> Attempt {
        let Some(instance) = self.instance(&shortcut.handle) else { return Attempt::Declined };
        // SAFETY: the record is checked to be one of the instance's, and to have the shape.
        unsafe {
            let prefix = instance.prefix();
            let record = (*prefix).records.wrapping_add(shortcut.record);
            if shortcut.record >= (*prefix).record_count || (*record).shape != shape {
                return Attempt::Declined;
            }
            self.enter_quickly(instance, &*record, stack, slots)
        }
    }

    /// The same for a reference of this store, from a module whose type has that shape.
    #[inline(always)]
    pub(super) unsafe fn call_reference_quickly(
        &mut self,
        record: &Record,
        shape: u32,
        stack: StackLimit,
        slots: *mut u64,
    ) -> Attempt {
        // SAFETY: as the caller promises.
        unsafe {
            match self.at(record.entry) {
                Object::Instance(instance) if shape != 0 && record.shape == shape => {
                    self.enter_quickly(instance, record, stack, slots)
                }
                _ => Attempt::Declined,
            }
        }
    }

    #[inline(always)]
    unsafe fn enter_quickly(
        &mut self,
        instance: InstanceRef,
        record: &Record,
        stack: StackLimit,
        slots: *mut u64,
    ) -> Attempt {
        let prefix = instance.prefix();
        // SAFETY: as in `enter`. The instance is not running, so no outer entry has state to keep.
        unsafe {
            if !(*prefix).runtime.is_null() || self.watch.is_set() || self.exceptions.has_places() {
                return Attempt::Declined;
            }
            self.backtrace.clear();
            (*instance.0).stack_limit = stack.address;
            *instance.word(Word::Callee) = record.code;
            (*prefix).runtime = self;
            instance.refresh_memory_size();
            let shadow_stack_top = (*prefix).stack_pointer.as_ref().map_or(0, |&top| top);
            let entry = ptr::with_exposed_provenance::<()>((*prefix).entry_routine);
            let inbound = instance.code(record.inbound as usize);
            let trap = mem::transmute::<*const (), Entry>(entry)(instance, inbound, slots);
            if !trap.is_null() {
                return instance.leave_after_trap(trap, shadow_stack_top);
            }
            (*prefix).runtime = ptr::null_mut();
        }
        Attempt::Returned
    }

    /// The error of an attempt that failed.
    #[cold]
    pub(super) fn take_failure(&mut self) -> Error {
        self.pending.take().unwrap_or(Error::ForeignHandle)
    }
}

impl InstanceRef {
    #[cold]
    #[inline(never)]
    unsafe fn leave_after_trap(self, trap: *const u32, shadow_stack_top: u32) -> Attempt {
        // SAFETY: the entry that lent the runtime has just ended with this trap.
        unsafe {
            let runtime = &mut *(&raw mut (*self.prefix()).runtime).replace(ptr::null_mut());
            runtime.pending = Some(runtime.after_failure(self, trap, 0, shadow_stack_top));
        }
        Attempt::Failed
    }

    /// Tells the running code that a host function which it called directly has failed.
    ///
    /// # Safety
    ///
    /// The instance is running, and that function is about to return to it.
    #[cold]
    #[inline(never)]
    pub(super) unsafe fn fail_direct_call(self, error: &Error) {
        // SAFETY: as the caller promises.
        unsafe { *self.word(Word::Failed) = hand_back(self, *error, 0).into() };
    }
}
