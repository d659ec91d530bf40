//! What a text says about a function that the IR has no room for.

use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::vec::Vec;

/// The names that a function was read with. The default numbers everything as the IR does.
#[derive(Clone, Default)]
pub struct Names {
    /// Each virtual register's name or number, without the `%`.
    pub(super) registers: Vec<String>,
    /// The number of the first register that a pass adds.
    pub(super) next_register: usize,
    /// Each frame object's id and alignment.
    pub(super) objects: Vec<(u32, u32)>,
    /// Each symbol as it was written, with its `@` or `&`.
    pub(super) symbols: Vec<String>,
    /// The text was legalised, but gave no register banks.
    pub(super) without_banks: bool,
    /// The text's live-ins need not be complete.
    pub(super) untracked: bool,
    pub(super) remarks: Remarks,
}

/// Text that is printed again as it was read, until a pass makes it stale.
#[derive(Clone, Default)]
pub(super) struct Remarks {
    /// By instruction: the flags before its opcode, such as `nsw`.
    pub flags: BTreeMap<u16, String>,
    /// By instruction: its register mask and implicit operands.
    pub implicit: BTreeMap<u16, Vec<String>>,
    /// By block.
    pub live_ins: BTreeMap<u16, String>,
    pub successors: BTreeMap<u16, String>,
}
