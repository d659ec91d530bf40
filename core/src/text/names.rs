//! What a text says about a function that the IR has no room for.

use crate::ir::ClassId;
use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::vec::Vec;

/// The names that a function was read with. The default numbers everything as the IR does.
#[derive(Clone, Default)]
pub struct Names {
    /// Each virtual register's name or number, without the `%`.
    pub(super) registers: Vec<String>,
    /// Each one's class or bank as it was written, which holds while it has the class it was given.
    pub(super) classes: Vec<Option<(ClassId, String)>>,
    /// The number of the first register that a pass adds.
    pub(super) next_register: u64,
    /// Each frame object's id and alignment.
    pub(super) objects: Vec<(u32, u32)>,
    /// Each symbol as it was written, with its `@` or `&`.
    pub(super) symbols: BTreeMap<u32, String>,
    /// The text was legalised, but gave no register banks.
    pub(super) without_banks: bool,
    /// The text's live-ins need not be complete.
    pub(super) untracked: bool,
    pub(super) remarks: Remarks,
}

/// Text that is printed again as it was read, until a pass makes it stale.
#[derive(Clone, Default)]
pub(super) struct Remarks {
    pub instructions: BTreeMap<u16, Remark>,
    /// By block.
    pub live_ins: BTreeMap<u16, String>,
    pub successors: BTreeMap<u16, String>,
}

#[derive(Clone, Default)]
pub(super) struct Remark {
    /// The flags before the opcode, such as `nsw`.
    pub flags: String,
    /// Another name for the opcode.
    pub opcode: Option<&'static str>,
    /// The register mask and the implicit operands.
    pub implicit: Option<Vec<String>>,
}
