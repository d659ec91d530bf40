//! Enters compiled code from Rust, and takes the calls that leave an instance.
//!
//! Arguments and results cross in an array of 8-byte slots, results overwriting arguments. A trap
//! unwinds only to the innermost entry, and goes on from there as an ordinary `Result`.

use super::host::HostFunction;
use super::quick::Attempt;
use super::state::{InstanceRef, Record};
use super::store::{Handle, Object, Runtime};
use super::tail_calls::TailCall;
use crate::Routine;
use crate::features::{EXCEPTIONS, TAIL_CALLS};
use crate::layout::{TAIL_SITE, Word};
use crate::{Error, FuncType, Instance, Trap, TrapKind};
use core::marker::PhantomData;
use core::mem::{self, MaybeUninit};
use core::ptr;

/// How far down the current task's stack compiled code may go.
///
/// It belongs to one stack, so it cannot be sent to another task.
#[derive(Clone, Copy, Debug)]
pub struct StackLimit {
    pub(super) address: usize,
    stack: PhantomData<*const ()>,
}

impl StackLimit {
    /// What the runtime itself may use below the limit: the last frames of compiled code, a
    /// helper, and the way into a host function or another instance. It assumes an optimised build.
    pub const RUNTIME_RESERVE_BYTES: usize = 512 * size_of::<usize>();

    /// Lets compiled code use the stack down to `address`.
    ///
    /// # Safety
    ///
    /// Whenever the limit is passed to a call, that call must be running on a stack that reaches
    /// below `address` by [`Self::RUNTIME_RESERVE_BYTES`], plus whatever host functions, the
    /// interrupt callback and interrupt handlers need of it.
    pub const unsafe fn new(address: usize) -> Self {
        Self { address, stack: PhantomData }
    }

    /// Lets compiled code use `bytes` of the stack below the caller's frame.
    ///
    /// # Safety
    ///
    /// As for [`Self::new`].
    #[inline(always)]
    pub unsafe fn below_here(bytes: usize) -> Self {
        Self { address: stack_pointer().saturating_sub(bytes), stack: PhantomData }
    }

    /// Fails unless `bytes` more of the stack can be used.
    pub(crate) fn require(self, bytes: usize) -> Result<(), Error> {
        if stack_pointer().saturating_sub(bytes) < self.address {
            return Err(Trap::new(TrapKind::StackOverflow).into());
        }
        Ok(())
    }
}

/// In a frame of its own, the marker lies below all of the caller's, however large that is.
#[inline(never)]
pub(super) fn stack_pointer() -> usize {
    let marker = 0u8;
    core::hint::black_box(&raw const marker).addr()
}

/// A module's entry routine. It calls its second argument with its third.
pub(super) type Entry = unsafe extern "C" fn(InstanceRef, usize, *mut u64) -> *const u32;

/// A function that can be called.
#[derive(Clone, Copy)]
pub(crate) enum Callee {
    /// A defined function whose type has an inbound adapter.
    Compiled(InstanceRef, usize),
    Host(*const HostFunction),
}

impl Callee {
    /// The function's type, which must not outlive the store.
    pub fn signature<'s>(self) -> FuncType<'s> {
        match self {
            Self::Compiled(instance, function) => {
                instance.image().declarations.function_signature(function)
            }
            // SAFETY: a host function lives as long as its store.
            Self::Host(host) => unsafe { (*host).signature },
        }
    }
}

impl Runtime {
    /// The reference to the function that a handle names.
    pub(crate) fn record(&self, handle: Handle) -> Result<*const Record, Error> {
        let record = match self.object(handle)? {
            Object::Instance(instance) => instance.record(handle.index as usize),
            // The record comes first in a host function.
            Object::Function(host) => host.cast(),
            _ => ptr::null(),
        };
        if record.is_null() { Err(Error::ForeignHandle) } else { Ok(record) }
    }

    /// # Safety
    ///
    /// `record` is a function reference of this store, and not null.
    pub(crate) unsafe fn callee(&self, record: *const Record) -> Result<Callee, Error> {
        // SAFETY: as the caller promises.
        let (object, function) = unsafe { (self.at((*record).entry), (*record).function) };
        match object {
            Object::Function(host) => Ok(Callee::Host(host)),
            Object::Instance(instance) if instance.image().can_enter(function as usize) => {
                Ok(Callee::Compiled(instance, function as usize))
            }
            _ => Err(Error::ForeignHandle),
        }
    }

    pub(crate) fn resolve(&self, handle: Handle) -> Result<Callee, Error> {
        // SAFETY: `record` only gives references of this store.
        unsafe { self.callee(self.record(handle)?) }
    }

    /// # Safety
    ///
    /// `slots` holds the callee's arguments and has room for its results, and `self.data` is set.
    pub(crate) unsafe fn invoke(
        &mut self,
        callee: Callee,
        caller: Option<InstanceRef>,
        stack: StackLimit,
        slots: *mut u64,
    ) -> Result<(), Error> {
        // SAFETY: as the caller promises; and a tail call has the results of its caller.
        unsafe {
            self.invoke_alone(callee, caller, stack, slots)?;
            if TAIL_CALLS && self.tail_call.is_some() {
                return self.finish_tail_calls(stack, slots);
            }
        }
        Ok(())
    }

    /// The same, but it may leave a tail call to be made.
    #[inline]
    pub(super) unsafe fn invoke_alone(
        &mut self,
        callee: Callee,
        caller: Option<InstanceRef>,
        stack: StackLimit,
        slots: *mut u64,
    ) -> Result<(), Error> {
        self.backtrace.clear();
        // Host functions that call one another never pass a check in compiled code.
        stack.require(0)?;
        // SAFETY: as the caller promises.
        unsafe {
            match callee {
                Callee::Host(host) => ((*host).invoke)(host, self, caller, stack, slots),
                Callee::Compiled(instance, function) => {
                    self.enter(instance, function, stack, slots)
                }
            }
        }
    }

    /// # Safety
    ///
    /// As for [`Self::invoke`].
    unsafe fn enter(
        &mut self,
        instance: InstanceRef,
        function: usize,
        stack: StackLimit,
        slots: *mut u64,
    ) -> Result<(), Error> {
        let image = instance.image();
        self.watch.admit(image.conduct)?;
        if image.conduct.is_watched() {
            self.check_in(image.conduct, 1).map_err(|kind| {
                let instance = Some(Instance(Handle::of(instance)));
                let mut trap = Trap::new(kind);
                (trap.function, trap.instance) = (Some(function as u32), instance);
                trap
            })?;
        }
        let inbound = Routine::Inbound(image.declarations.function(function).type_index.into());
        let address = |routine| instance.code(image.offset(routine));
        let (header, prefix, first_frame) =
            (instance.0, instance.prefix(), instance.word(Word::FirstFrame));
        let outer_stack = EXCEPTIONS.then(|| self.exceptions.enter(stack));
        // SAFETY: the instance's code was compiled for this machine and is published. It checks
        // every access, and the embedder vouched for the stack. An outer entry to the same
        // instance gets its state back below.
        unsafe {
            let outer = ((*header).entry, (*header).stack_limit, (*prefix).runtime, *first_frame);
            if image.declarations.tail_slots() != 0 {
                *first_frame = instance.frame_bytes(inbound);
            }
            self.watch.lend_fuel(instance);
            (*header).stack_limit = stack.address;
            *instance.word(Word::Interrupt) = self.watch.flag().expose_provenance();
            *instance.word(Word::Callee) = address(Routine::Function(function));
            (*prefix).runtime = self;
            instance.refresh_memory_size();
            let shadow_stack_top = (*prefix).stack_pointer.as_ref().map_or(0, |&top| top);
            let entry = ptr::with_exposed_provenance::<()>(address(Routine::Entry));
            let trap = mem::transmute::<*const (), Entry>(entry)(instance, address(inbound), slots);
            ((*header).entry, (*header).stack_limit, (*prefix).runtime, *first_frame) = outer;
            self.watch.reclaim_fuel(instance);
            if let Some(outer_stack) = outer_stack {
                self.exceptions.stack = outer_stack;
            }
            let exception = if EXCEPTIONS { instance.word(Word::Exception).replace(0) } else { 0 };
            if trap.is_null() && exception == 0 {
                return Ok(());
            }
            Err(self.after_failure(instance, trap, exception, shadow_stack_top))
        }
    }

    /// # Safety
    ///
    /// An entry has just given this address of a trap's code, or null and has left this exception.
    #[cold]
    #[inline(never)]
    pub(super) unsafe fn after_failure(
        &mut self,
        instance: InstanceRef,
        trap: *const u32,
        exception: usize,
        shadow_stack_top: u32,
    ) -> Error {
        // SAFETY: as the caller promises.
        unsafe {
            *instance.word(Word::Failed) = 0;
            // The guest's frames are gone, and their epilogues have not run.
            if let Some(top) = (*instance.prefix()).stack_pointer.as_mut() {
                *top = shadow_stack_top;
            }
            if EXCEPTIONS && trap.is_null() {
                return self.uncaught(exception);
            }
            let (kind, offset) = TrapKind::decode(trap.read_unaligned());
            located(self.pending.take().unwrap_or(Trap::new(kind).into()), instance, offset)
        }
    }
}

/// Gives a trap that has no place yet the place `offset` in the instance's module.
#[cold]
pub(crate) fn located(mut error: Error, instance: InstanceRef, offset: u32) -> Error {
    if let Error::Trap(trap @ Trap { offset: 0, .. }) = &mut error {
        trap.offset = offset;
        trap.function = instance.image().function_with_byte(offset);
        trap.instance = Some(Instance(Handle::of(instance)));
    }
    error
}

/// What an outbound adapter calls. Gives zero, or one after leaving an error in `pending`.
///
/// # Safety
///
/// The instance is running, its callee word holds a reference, and `slots` holds arguments of the
/// type `type_index` and has room for its results. `shape` is that type's, or zero if the instance is
/// metered or makes tail calls. Only a tail call needs the adapter's stack pointer.
pub(crate) unsafe extern "C" fn call_out(
    instance: InstanceRef,
    slots: *mut u64,
    type_index: usize,
    shape: u32,
    stack_pointer: MaybeUninit<usize>,
) -> u32 {
    // SAFETY: the entry that is running lent its runtime, and waits for this to return.
    unsafe {
        let runtime = &mut *(*instance.prefix()).runtime;
        let record = &*ptr::with_exposed_provenance(*instance.word(Word::Callee));
        let (stack, site) =
            (StackLimit::new((*instance.0).stack_limit), *instance.word(Word::CallSite));
        match runtime.call_reference_quickly(record, shape, stack, slots) {
            Attempt::Returned => instance.refresh_memory_size(),
            Attempt::Declined => return call_out_fully(instance, slots, type_index, stack_pointer),
            Attempt::Failed => return hand_back(instance, runtime.take_failure(), site).into(),
        }
        0
    }
}

/// # Safety
///
/// As for [`call_out`].
#[inline(never)]
unsafe fn call_out_fully(
    instance: InstanceRef,
    slots: *mut u64,
    type_index: usize,
    stack_pointer: MaybeUninit<usize>,
) -> u32 {
    // SAFETY: as there. The callee's type is compared with that of the slots before it sees them.
    unsafe {
        let runtime = &mut *(*instance.prefix()).runtime;
        let record = ptr::with_exposed_provenance(*instance.word(Word::Callee));
        let (site, module) = (*instance.word(Word::CallSite), &instance.image().declarations);
        let (offset, is_tail) = ((site & !TAIL_SITE) as u32, TAIL_CALLS && site & TAIL_SITE != 0);
        let stack = StackLimit::new((*instance.0).stack_limit);
        runtime.watch.reclaim_fuel(instance);
        let outcome = runtime.callee(record).and_then(|callee| {
            if callee.signature() != module.signature(type_index) {
                return Err(Trap::new(TrapKind::SignatureMismatch).into());
            } else if is_tail {
                let call = TailCall { callee, caller: instance, offset };
                let adapter = (type_index, stack_pointer.assume_init());
                return runtime.tail_call_out(call, adapter, stack, slots);
            }
            runtime.invoke(callee, Some(instance), stack, slots)
        });
        runtime.watch.lend_fuel(instance);
        instance.refresh_memory_size();
        outcome.map_or_else(|error| hand_back(instance, error, site).into(), |()| 0)
    }
}

/// Gives running code the error of its call from `site`. False if that is an exception which it may
/// catch, and true if it must trap.
///
/// # Safety
///
/// The instance is running.
#[cold]
#[inline(never)]
pub(super) unsafe fn hand_back(instance: InstanceRef, error: Error, site: usize) -> bool {
    // SAFETY: the entry that is running lent its runtime.
    unsafe {
        let runtime = &mut *(*instance.prefix()).runtime;
        instance.refresh_memory_size();
        if instance.image().declarations.catches()
            && let Some(trap) =
                error.as_trap().filter(|it| it.kind() == TrapKind::UncaughtException)
            && runtime.throw_again(instance, trap.detail).is_some()
        {
            return false;
        }
        // A backtrace reads it, and a call back into the instance may have changed it.
        *instance.word(Word::CallSite) = if TAIL_CALLS && site & TAIL_SITE != 0 { 0 } else { site };
        runtime.fail(error);
        // A direct call has no site here, as its trap's code holds that.
        runtime.pending = Some(if site == 0 {
            error
        } else {
            located(error, instance, (site & !TAIL_SITE) as u32)
        });
        true
    }
}
