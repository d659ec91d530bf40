//! The stack frame that all regions of a function share.
//!
//! From the stack pointer upward: outgoing arguments, locals (stack slots, variables' homes and
//! spills), then whatever the target saves.

use super::{Kind, Reg, Units};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectKind {
    /// Its address may be taken.
    Local,
    /// Only the allocator's loads and stores reach it.
    Spill,
    /// In the caller's frame. The offset counts from the stack pointer at entry.
    Incoming,
}

/// Bytes of the stack. An operand names one, and the instruction's immediate is an offset into it.
#[derive(Clone, Copy, Debug)]
pub struct FrameObject {
    pub offset_bytes: u32,
    pub size_bytes: u32,
    pub kind: ObjectKind,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Frame {
    /// Room at the stack pointer for the arguments of calls.
    pub outgoing_bytes: u32,
    pub local_bytes: u32,
    /// The spill area that regions take turns to use: its offset and size in bytes.
    pub spill_area: (u32, u32),
    /// Where the helper for vectors finds its operands, once a region has needed it.
    #[cfg(feature = "vectors")]
    pub vector_area: Option<u32>,
    /// Every unit written in the regions so far.
    pub written: Units,
    /// A mask of the general registers that a jump to a shared epilogue may take along unnamed,
    /// beside those of a single result.
    pub carried: u32,
    pub makes_calls: bool,
    /// How far below the stack pointer at entry the prologue saves the link register, or zero.
    pub link_depth_bytes: u8,
    /// The whole frame's size, once the prologue is built.
    pub total_bytes: u32,
}

impl Frame {
    /// In a built function, the object that spans all locals.
    pub const LOCALS: Reg = Reg::frame_object(0);
    /// Offsets must fit every target's longest addressing sequence.
    pub const LARGEST_BYTES: u32 = 1 << 23;

    /// What an access to a whole value among the locals can promise, as a frame is aligned to 8.
    #[inline(always)]
    pub const fn alignment_of(kind: Kind) -> u32 {
        if kind.is_vector() { 8 } else { kind.bytes() }
    }

    /// Takes room among the locals and gives its offset, unless the frame would be too large.
    #[inline(never)]
    pub fn reserve(&mut self, size_bytes: u32, alignment: u32) -> Option<u32> {
        let offset = (self.local_bytes + alignment - 1) & !(alignment - 1);
        self.local_bytes =
            offset.checked_add(size_bytes).filter(|&end| end <= Self::LARGEST_BYTES)?;
        Some(offset)
    }
}
