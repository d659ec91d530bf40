//! Finds the callers of a trap, while their frames are still on the stack.
//!
//! Every routine ends with a word that describes its frame, so running code keeps no record. Each
//! entry that a trap leaves adds its own frames.

use super::state::InstanceRef;
use super::store::{AsStore, Handle, Store, runtime};
use crate::layout::Word;
use crate::{Instance, Routine, TrapKind};
use core::mem::{self, MaybeUninit};
use core::{ptr, slice};
use thimble_core::sandbox::{ContextHeader, FrameWord};

/// A call that was under way at a trap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Frame {
    instance: Instance,
    function: u32,
    /// Each is zero if it is not known.
    offset: u32,
    code_offset: u32,
}

impl Frame {
    /// The instance whose function it is.
    pub const fn instance(&self) -> Instance {
        self.instance
    }

    /// The function's index in its module.
    pub const fn function(&self) -> u32 {
        self.function
    }

    /// What [`Module::function_name`](crate::Module::function_name) gives. An instance that failed
    /// to start has no names, so ask its module.
    pub fn name<'a>(&self, store: &'a impl AsStore) -> Option<&'a str> {
        self.instance.state(runtime(store)).ok()?.image().debug_name(self.function as usize)
    }

    /// The byte offset, in the module, of the operator that trapped or that called out of the
    /// instance. Other calls keep no record of theirs.
    pub fn offset(&self) -> Option<u32> {
        (self.offset != 0).then_some(self.offset)
    }

    /// For those, the offset of a byte of the call instruction in the module's compiled code.
    pub fn code_offset(&self) -> Option<u32> {
        (self.code_offset != 0).then_some(self.code_offset)
    }
}

/// Where compiled code has stopped.
struct Stop {
    code: *const u32,
    link: usize,
    stack_pointer: usize,
}

pub(crate) struct Backtrace {
    frames: *mut Frame,
    capacity: usize,
    length: usize,
    /// Only a store that is lent a buffer links it.
    walk: Option<unsafe fn(&mut Self, InstanceRef, &Stop)>,
}

impl Backtrace {
    pub const NONE: Self = Self { frames: ptr::dangling_mut(), capacity: 0, length: 0, walk: None };

    pub fn clear(&mut self) {
        self.length = 0;
    }

    fn push(&mut self, instance: InstanceRef, function: u32, offset: u32, code_offset: u32) {
        if self.length < self.capacity {
            let instance = Instance(Handle::of(instance));
            let frame = Frame { instance, function, offset, code_offset };
            // SAFETY: the buffer is lent to the store, and has this place.
            unsafe { self.frames.add(self.length).write(frame) };
            self.length += 1;
        }
    }

    /// Adds the frame of the operator at `offset` in the module, and gives its function.
    pub fn push_operator(&mut self, instance: InstanceRef, offset: u32) -> Option<u32> {
        let function = instance.image().function_with_byte(offset)?;
        self.push(instance, function, offset, 0);
        Some(function)
    }

    /// # Safety
    ///
    /// The instance's code has stopped there, and its frames are untouched.
    unsafe fn walk(&mut self, instance: InstanceRef, stop: &Stop) {
        let (image, start) = (instance.image(), instance.code(0));
        // SAFETY: a trap's code follows its stub, and every context has this word.
        let ((kind, mut offset), site) = unsafe {
            (TrapKind::decode(stop.code.read_unaligned()), *instance.word(Word::CallSite) as u32)
        };
        // Only a prologue raises that, before it has built its frame.
        let mut is_built = kind != TrapKind::StackOverflow;
        let (mut address, mut stack_pointer) = (stop.code.addr(), stop.stack_pointer);
        while self.length < self.capacity {
            let code_offset = address.wrapping_sub(start + 1) as u32;
            let end = match image.routine_with_code(code_offset) {
                Some((end, Routine::Function(function))) => {
                    let (function, is_at_trap) = (function as u32, address == stop.code.addr());
                    // At `-O2` the operator may be that of a callee that was put in line.
                    if self.push_operator(instance, mem::take(&mut offset)) != Some(function) {
                        self.push(instance, function, 0, if is_at_trap { 0 } else { code_offset });
                    }
                    end
                }
                Some((end, Routine::Outbound(_))) => {
                    offset = if is_built { site } else { 0 };
                    end
                }
                _ => return,
            };
            let word = ptr::with_exposed_provenance::<u32>(start + end as usize).wrapping_sub(1);
            // SAFETY: the routine ends with this word, which describes a frame that is on the stack.
            unsafe {
                let frame = FrameWord(if is_built { word.read_unaligned() } else { 0 });
                stack_pointer += frame.frame_bytes();
                address = frame.link_depth_bytes().map_or(stop.link, |depth| {
                    ptr::with_exposed_provenance::<usize>(stack_pointer - depth).read_volatile()
                });
            }
            is_built = true;
        }
    }
}

/// The context's `trap_observer`.
///
/// # Safety
///
/// The instance's code has just trapped, with these values.
pub(super) unsafe extern "C" fn observe_trap(
    code: *const u32,
    link: usize,
    stack_pointer: usize,
    context: *mut ContextHeader,
) -> *const u32 {
    let instance = InstanceRef(context);
    // SAFETY: the entry that is running lent its runtime, and the caller promises the rest.
    unsafe {
        let runtime = &mut *(*instance.prefix()).runtime;
        if let Some(walk) = runtime.backtrace.walk {
            if runtime.pending.is_none() {
                runtime.backtrace.clear();
            }
            walk(&mut runtime.backtrace, instance, &Stop { code, link, stack_pointer });
        }
    }
    code
}

impl<'s, T> Store<'s, T> {
    /// Makes each trap write its calls into `frames`, innermost first and as many as fit. Running
    /// code pays nothing for that.
    pub fn set_backtrace(&mut self, frames: &'s mut [MaybeUninit<Frame>]) {
        let (capacity, frames) = (frames.len(), frames.as_mut_ptr().cast());
        self.runtime.backtrace =
            Backtrace { frames, capacity, length: 0, walk: Some(Backtrace::walk) };
    }

    /// After a call or an instantiation has failed, the calls that were under way.
    ///
    /// A function that made a tail call is not among them. An uncaught exception gives only the
    /// place where it was thrown, and the frames of instances that cannot catch.
    pub fn backtrace(&self) -> &[Frame] {
        let Backtrace { frames, length, .. } = self.runtime.backtrace;
        // SAFETY: `push` has written that many, and the store is borrowed.
        unsafe { slice::from_raw_parts(frames, length) }
    }
}
