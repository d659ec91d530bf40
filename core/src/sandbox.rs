//! The sandbox: its context's header, the [`Convention`] of the code inside it, and the way in.
//!
//! Only Thimble's own crates may use this module: it is not stable.

use crate::bits;
use crate::builder::{Access, Builder, Type};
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
    /// Called after a trap, while its frames are still on the stack. Gives the entry's result.
    pub trap_observer: TrapObserver,
    /// Called at a trap that [pauses](Convention::pauses), with a pointer to four bytes. It gives
    /// the address after them to trap, or adds their signed value to the pointer to go on.
    pub pause_handler: Option<unsafe extern "C" fn(*const u8, *mut Self) -> *const u8>,
    /// The entry routine sets these two to code of its own.
    pub unwinder: usize,
    pub pauser: usize,
    /// The link register, during a pause.
    pub kept_link: usize,
}

/// Takes the address of the trap's code, the return address if no frame holds it yet, the stack
/// pointer and the context.
pub type TrapObserver =
    unsafe extern "C" fn(*const u32, usize, usize, *mut ContextHeader) -> *const u32;

/// The last four bytes of a function that was compiled with [`Request::describes_frame`].
///
/// [`Request::describes_frame`]: crate::compiler::Request::describes_frame
#[derive(Clone, Copy, Debug)]
pub struct FrameWord(pub u32);

impl FrameWord {
    pub fn frame_bytes(self) -> usize {
        (self.0 << 8 >> 8) as usize
    }

    /// How far below the top of the frame the return address lies, if it is saved.
    pub fn link_depth_bytes(self) -> Option<usize> {
        Some((self.0 >> 24) as usize).filter(|&depth| depth != 0)
    }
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
    pub const TRAP_OBSERVER: u32 = 8;
    pub const PAUSE_HANDLER: u32 = 9;
    pub const UNWINDER: u32 = 10;
    pub const PAUSER: u32 = 11;
    pub const KEPT_LINK: u32 = 12;
    pub const WORDS: u32 = 13;

    /// No memory, no stack limit, and nobody who watches.
    pub const BLANK: Self = {
        extern "C" fn ignore(
            code: *const u32,
            _: usize,
            _: usize,
            _: *mut ContextHeader,
        ) -> *const u32 {
            code
        }
        Self {
            entry: [0; 3],
            stack_limit: 0,
            helpers: 0,
            memory_base: 0,
            memory_bytes: 0,
            target_routine: 0,
            trap_observer: ignore,
            pause_handler: None,
            unwinder: 0,
            pauser: 0,
            kept_link: 0,
        }
    };
}

/// Builds the body of the entry routine, `extern "C" fn(context, callee, argument) -> *const u8`.
pub(crate) fn enter(builder: &mut Builder, target: &Target, may_pause: bool) {
    let (machine, word_bytes) = (target.machine, target.pointer_bytes());
    // A trap skips the callees' epilogues, so this frame holds all that they would restore.
    builder.save_all_and_reserve(Sandbox::default().convention(target).pinned);
    let encoder = &target.backend().encoder;
    let [stub, unwinder] = [Stub::Enter, Stub::Leave].map(|stub| {
        let mut bytes = Encoding::new();
        (encoder.stub)(target, stub, &mut bytes);
        builder.data(&bytes)
    });
    let pauser = encoder.pauser.filter(|_| may_pause);
    let pauser = pauser.map(|pauser| builder.data_in_pieces(&|write| pauser(target, write)));
    let [context, callee, argument] = [0, 1, 2].map(|index| builder.parameter(index));
    for (word, code) in [(ContextHeader::UNWINDER, Some(unwinder)), (ContextHeader::PAUSER, pauser)]
    {
        if let Some(address) = code.map(|code| builder.data_address(code)) {
            let place = Access::new(Type::Ptr).offset((word * word_bytes) as i32);
            builder.store(place, context, address);
        }
    }
    builder.pin(machine.context, context);
    builder.load_pinned(machine.memory_base, context, ContextHeader::MEMORY_BASE * word_bytes);
    builder.load_pinned(machine.memory_size, context, ContextHeader::MEMORY_BYTES * word_bytes);
    let enter = builder.data_address(stub);
    let outcome = builder.call(enter, &[argument, callee], Some(Type::Ptr));
    builder.ret(outcome);
}
