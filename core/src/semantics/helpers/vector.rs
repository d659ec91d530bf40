//! The one routine for every operation on vectors that is not written out.

#![allow(unsafe_code)]

use crate::ir::VectorOperation;
use crate::semantics::vectors::{Bytes, evaluate};

pub type Helper = unsafe extern "C" fn(*mut [Bytes; 3], i32);

/// # Safety
///
/// The operation's operands lie at `area`, each at the start of its own 16 bytes, all of which the
/// caller may write.
pub unsafe extern "C" fn operate(area: *mut [Bytes; 3], immediate: i32) {
    let Some(operation) = VectorOperation::from_immediate(immediate) else { return };
    let mut operands = [[0; 16]; 3];
    for (index, (operand, kind)) in operands.iter_mut().zip(operation.kinds().1).enumerate() {
        // SAFETY: as the caller promises. The rest of the area may never have been written.
        unsafe {
            let start = area.cast::<Bytes>().add(index).cast::<u8>();
            start.copy_to_nonoverlapping(operand.as_mut_ptr(), kind.bytes() as usize);
        }
    }
    // SAFETY: as the caller promises.
    unsafe { area.cast::<Bytes>().write(evaluate(operation, &operands)) };
}
