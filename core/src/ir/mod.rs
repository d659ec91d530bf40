//! One IR, from generic SSA operations to target instructions on physical registers.
//!
//! Only Thimble's own crates may use this module: it is not stable.

mod cursor;
mod frame;
mod function;
pub mod generic;
mod instruction;
mod layout;
pub mod linked;
mod operands;
mod register;
mod row;
mod types;
mod virtual_registers;

pub use cursor::Cursor;
pub use frame::{Frame, FrameObject, ObjectKind};
pub use function::{Block, BlockData, Capacity, Form, Function, Sandbox};
pub use instruction::{Entry, Inst, InstId, Mark, Opcode, Place};
pub use register::{Bank, ClassId, Part, Reg, Units, View};
pub use row::{Row, flag};
pub use types::{FloatCondition, IntCondition, Kind};
pub use virtual_registers::VirtualRegister;
