//! Tail calls that leave an instance.
//!
//! Such a call first frees its own frame. If that was the last above its entry, the entry returns
//! too, and Rust makes the call in a loop. So a chain through any instances holds one entry at a time.

use super::StackLimit;
use super::call::{Callee, located};
use super::func::FEW_SLOTS;
use super::state::InstanceRef;
use super::store::Runtime;
use crate::layout::{WIDEST, Word, slots_of};
use crate::{Error, Routine, limits};
use core::ptr;
use thimble_core::sandbox::FrameWord;

const MOST_SLOTS: usize = WIDEST * limits::PARAMETERS;

/// Its arguments are in the caller's area for tail calls.
#[derive(Clone, Copy)]
pub(crate) struct TailCall {
    pub callee: Callee,
    pub caller: InstanceRef,
    /// In the caller's module.
    pub offset: u32,
}

impl InstanceRef {
    /// The size of a compiled routine's frame.
    pub(super) fn frame_bytes(self, routine: Routine) -> usize {
        let image = self.image();
        let end = image.ends.get(routine.symbol(&image.declarations.outline));
        end.map_or(0, |&end| {
            let end = ptr::with_exposed_provenance::<u32>(self.code(end as usize));
            // SAFETY: every routine but the entry ends with this word.
            FrameWord(unsafe { end.sub(1).read_unaligned() }).frame_bytes()
        })
    }

    fn tail_area(self) -> *mut u64 {
        self.at(self.image().layout.tail_area)
    }
}

impl Runtime {
    /// Takes a tail call from the outbound adapter of a type, whose stack pointer is given.
    ///
    /// # Safety
    ///
    /// The caller is running, and `slots` holds arguments of that type, which is the callee's.
    pub(super) unsafe fn tail_call_out(
        &mut self,
        call: TailCall,
        (type_index, adapter_stack_pointer): (usize, usize),
        stack: StackLimit,
        slots: *mut u64,
    ) -> Result<(), Error> {
        let (instance, signature) = (call.caller, call.callee.signature());
        self.tail_call = Some(call);
        // SAFETY: validation made the area as wide as this type. The caller's caller has room for the
        // results where the context says, or takes its one from the first slot.
        unsafe {
            instance.tail_area().copy_from(slots, slots_of(signature.params));
            let top = adapter_stack_pointer + instance.frame_bytes(Routine::Outbound(type_index));
            if top + *instance.word(Word::FirstFrame) == (*instance.0).entry[0] {
                return Ok(());
            }
            let passed_on = ptr::with_exposed_provenance_mut(*instance.word(Word::ResultArea));
            self.finish_tail_calls(
                stack,
                if signature.returns_in_area() { passed_on } else { slots },
            )
        }
    }

    /// Makes the call that is waiting, and any that it leaves.
    ///
    /// # Safety
    ///
    /// `results` has room for their results, and `self.data` is set.
    #[inline(never)]
    pub(super) unsafe fn finish_tail_calls(
        &mut self,
        stack: StackLimit,
        results: *mut u64,
    ) -> Result<(), Error> {
        while let Some(call) = self.tail_call.take() {
            let signature = call.callee.signature();
            // SAFETY: the slots are enough, and the caller promises the rest.
            let outcome = unsafe {
                if slots_of(signature.params).max(slots_of(signature.results)) <= FEW_SLOTS {
                    self.make_tail_call::<FEW_SLOTS>(call, stack, results)
                } else {
                    stack
                        .require(size_of::<[u64; MOST_SLOTS]>())
                        .and_then(|()| self.make_tail_call::<MOST_SLOTS>(call, stack, results))
                }
            };
            outcome.map_err(|error| located(error, call.caller, call.offset))?;
        }
        Ok(())
    }

    /// The callee gets slots of its own, as it may enter the caller again before it has read them.
    #[inline(never)]
    unsafe fn make_tail_call<const SLOTS: usize>(
        &mut self,
        call: TailCall,
        stack: StackLimit,
        results: *mut u64,
    ) -> Result<(), Error> {
        let mut slots = core::mem::MaybeUninit::<[u64; SLOTS]>::uninit();
        let (slots, signature) = (slots.as_mut_ptr().cast::<u64>(), call.callee.signature());
        // SAFETY: as for `finish_tail_calls`.
        unsafe {
            slots.copy_from(call.caller.tail_area(), slots_of(signature.params));
            self.invoke_alone(call.callee, Some(call.caller), stack, slots)?;
            // The arguments of the next call may lie where the results go.
            if self.tail_call.is_none() {
                results.copy_from(slots, slots_of(signature.results));
            }
        }
        Ok(())
    }
}
