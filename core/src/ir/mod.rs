//! One IR, from generic SSA operations to target instructions on physical registers.
//!
//! Only Thimble's own crates may use this module: it is not stable.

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

pub use frame::{Frame, FrameObject, ObjectKind};
pub use function::{Block, BlockData, Capacity, Cursor, Form, Function, Sandbox, VirtualRegister};
pub use instruction::{Entry, Inst, InstId, Mark, Opcode, Place};
pub use register::{Bank, ClassId, Part, Reg, Units, View};
pub use row::{Row, flag};
pub use types::{FloatCondition, IntCondition, Kind};
