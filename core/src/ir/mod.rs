//! One IR, from generic SSA operations to target instructions on physical registers.
//!
//! Only Thimble's own crates may use this module: it is not stable.

mod accessors;
mod convention;
mod cursor;
mod frame;
mod function;
mod instruction;
mod layout;
mod loop_facts;
mod oddities;
mod operands;
mod positions;
mod virtual_registers;

pub use crate::machine::{
    Atomic, AtomicOp, Bank, ClassId, FloatCondition, IntCondition, Kind, Lanes, Opcode, Part, Reg,
    Row, Units, VectorForm, VectorOp, VectorOperation, View, flag, generic, linked,
};
pub use accessors::AlignmentHint;
pub use convention::{CheckedMemory, Convention};
pub use cursor::Cursor;
pub use frame::{Frame, FrameObject, ObjectKind};
pub use function::{Block, BlockData, Capacity, Form, Function};
pub use instruction::{Entry, Inst, InstId, Mark, Place};
pub use oddities::Oddities;
pub use virtual_registers::VirtualRegister;
