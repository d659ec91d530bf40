//! What a function may assume of its surroundings, and owes them, beyond the C convention.

use super::{Function, Reg, Units, linked};

#[derive(Clone, Copy, Debug)]
pub struct Convention {
    /// Never allocated, and generic operations may read them. A function leaves in them what it wrote.
    pub pinned: Units,
    /// Those of them that a call may change. The others hold one value throughout.
    pub changed_by_calls: Units,
    /// A mask of general registers that carry variables between regions. They are never allocated,
    /// change only where an instruction names them, and are restored as other saved registers are.
    pub homes: u32,
    /// A pinned pointer to the words that the offsets below name, or `NONE`.
    pub context: Reg,
    /// The offset of the address of the table of helpers. Without one, theirs lie beside the code.
    pub helper_table: Option<u32>,
    pub memory: Option<CheckedMemory>,
    /// A trap returns from the innermost entry, and does not raise an exception.
    pub traps_unwind: bool,
    /// The trap code for a stack overflow. Without one the stack is not checked.
    pub stack_overflow_code: Option<u32>,
}

/// What `G_CHECKED_ADDRESS` indexes. It is aligned to 8 bytes, is under 2 GiB and never shrinks.
#[derive(Clone, Copy, Debug)]
pub struct CheckedMemory {
    /// Both are pinned.
    pub base: Reg,
    pub size: Reg,
    /// The offset in the context of the size's own word.
    pub size_offset: u32,
    pub minimum_bytes: u32,
}

impl Convention {
    /// Nothing beyond it.
    pub const C: Self = Self {
        pinned: Units::NONE,
        changed_by_calls: Units::NONE,
        homes: 0,
        context: Reg::NONE,
        helper_table: None,
        memory: None,
        traps_unwind: false,
        stack_overflow_code: None,
    };

    /// In a trap's code, says that it [pauses](Self::pauses).
    pub const PAUSE: u32 = 1 << 31;

    /// Whether a conditional trap with this code first asks the context's `pause_handler`, which may
    /// let the code go on with every register as it was. What the handler changes in memory must be
    /// read by volatile accesses.
    pub fn pauses(&self, trap_code: u32) -> bool {
        self.traps_unwind && trap_code & Self::PAUSE != 0
    }

    /// Whether its context is a sandbox's, which also serves the tests of alignment.
    pub fn is_sandbox(&self) -> bool {
        self.memory.is_some()
    }
}

impl Function<'_> {
    #[inline(always)]
    pub fn convention(&self) -> &Convention {
        if linked::CONVENTIONS { &self.convention } else { &Convention::C }
    }

    /// Whether a physical register is a variable's home, which later regions may read.
    #[inline(always)]
    pub fn is_home(&self, register: Reg) -> bool {
        linked::CONVENTIONS && Units([self.convention.homes, 0, 0]).touches(register)
    }

    pub fn set_convention(&mut self, convention: &Convention) {
        self.convention = *convention;
        let &Convention { pinned, changed_by_calls, homes, .. } = self.convention();
        self.reserved |= pinned | Units([homes, 0, 0]);
        self.constant |= pinned - changed_by_calls;
    }
}
