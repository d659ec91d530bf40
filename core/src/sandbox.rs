//! The sandbox: its context's header, the [`Convention`] of the code inside it, and the way in.
//!
//! Only Thimble's own crates may use this module: it is not stable.

use crate::bits;
use crate::builder::{Builder, Type};
use crate::emit::{Encoding, Stub};
use crate::ir::{CheckedMemory, Convention, Units};
use crate::machine::Description;
use crate::target::Target;

/// What code in the sandbox convention may assume.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sandbox {
    /// The memory is never smaller than this.
    pub minimum_memory_bytes: u32,
    /// Whether a call may change the memory's size.
    pub memory_can_grow: bool,
    /// The trap code for a stack overflow. Without one the stack is not checked.
    pub stack_overflow_code: Option<u32>,
    /// How many callee-saved registers carry variables between regions.
    pub register_homes: u8,
}

impl Sandbox {
    /// Three registers hold the context, and the memory's base and size.
    pub fn convention(self, target: &Description) -> Convention {
        let (machine, word_bytes) = (target.machine, target.pointer_bytes());
        let size = Units::of(machine.memory_size);
        Convention {
            pinned: size.with(machine.context).with(machine.memory_base),
            changed_by_calls: if self.memory_can_grow { size } else { Units::NONE },
            homes: self.homes(target),
            context: machine.context,
            helper_table: Some(ContextHeader::HELPERS * word_bytes),
            memory: Some(CheckedMemory {
                base: machine.memory_base,
                size: machine.memory_size,
                size_offset: ContextHeader::MEMORY_BYTES * word_bytes,
                minimum_bytes: self.minimum_memory_bytes,
            }),
            traps_unwind: true,
            stack_overflow_code: self.stack_overflow_code,
        }
    }

    /// The most that [`Self::register_homes`] should be.
    pub fn most_register_homes(target: &Description) -> usize {
        (bits::count(preserved(target)) as usize).saturating_sub(PRESERVED_FOR_VALUES)
    }

    /// The highest, as the allocator likes them least.
    fn homes(&self, target: &Description) -> u32 {
        let mut homes = 0;
        for _ in 0..self.register_homes {
            let left = preserved(target) & !homes;
            homes |= left & 1 << bits::logarithm(left);
        }
        homes
    }

    /// What gave a convention, if a sandbox did.
    pub fn of(convention: &Convention) -> Option<Self> {
        convention.memory.map(|memory| Self {
            minimum_memory_bytes: memory.minimum_bytes,
            memory_can_grow: convention.changed_by_calls.touches(memory.size),
            stack_overflow_code: convention.stack_overflow_code,
            register_homes: bits::count(convention.homes) as u8,
        })
    }
}

/// This many callee-saved registers are left for the values that live across calls.
const PRESERVED_FOR_VALUES: usize = 3;

/// The general registers that calls keep, and that have no other job.
#[inline(never)]
fn preserved(target: &Description) -> u32 {
    let machine = target.machine;
    let pinned = machine.context.mask() | machine.memory_base.mask() | machine.memory_size.mask();
    (target.saved - target.call_clobbered - target.reserved).0[0] & !pinned
}

/// The words at the start of a sandbox's context, which the context register points to.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ContextHeader {
    /// What a trap needs to return to the innermost entry: the stack pointer, the address to
    /// resume at, and a word for the target. Save and restore them around a nested entry.
    pub entry: [usize; 3],
    /// Frames stay above this, but for [`UNCHECKED_BYTES`](crate::emit::frame::FrameLayout::UNCHECKED_BYTES) twice over.
    pub stack_limit: usize,
    /// The address of the table of helpers' addresses.
    pub helpers: usize,
    pub memory_base: usize,
    pub memory_bytes: usize,
    /// The address of a routine of the target's own, if it has one.
    pub target_routine: usize,
}

/// The fields' positions, in words of the target.
impl ContextHeader {
    pub const STACK_POINTER: u32 = 0;
    pub const RESUME_ADDRESS: u32 = 1;
    pub const TARGET_WORD: u32 = 2;
    pub const STACK_LIMIT: u32 = 3;
    pub const HELPERS: u32 = 4;
    pub const MEMORY_BASE: u32 = 5;
    pub const MEMORY_BYTES: u32 = 6;
    pub const TARGET_ROUTINE: u32 = 7;
    pub const WORDS: u32 = 8;
}

/// Builds the body of the entry routine, `extern "C" fn(context, callee, argument) -> *const u8`.
pub(crate) fn enter(builder: &mut Builder, target: &Target) {
    let (machine, word_bytes) = (target.machine, target.pointer_bytes());
    // A trap skips the callees' epilogues, so this frame holds all that they would restore.
    builder.save_all_and_reserve(Sandbox::default().convention(target).pinned);
    let mut stub = Encoding::new();
    (target.backend().encoder.stub)(target, Stub::Enter, &mut stub);
    let stub = builder.data(&stub);
    let [context, callee, argument] = [0, 1, 2].map(|index| builder.parameter(index));
    builder.pin(machine.context, context);
    builder.load_pinned(machine.memory_base, context, ContextHeader::MEMORY_BASE * word_bytes);
    builder.load_pinned(machine.memory_size, context, ContextHeader::MEMORY_BYTES * word_bytes);
    let enter = builder.data_address(stub);
    let outcome = builder.call(enter, &[argument, callee], Some(Type::Ptr));
    builder.ret(outcome);
}
