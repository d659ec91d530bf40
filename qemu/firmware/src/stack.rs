//! The bounds of the native stack, and how deep it has been used.

use crate::arch::stack_pointer;

unsafe extern "C" {
    static __stack_bottom: u8;
}

const PAINT: u32 = 0x5a7c_c3a5;
/// Deeper use than this is reported as this much.
const PAINTED_BYTES: usize = 64 << 10;

/// The lowest address of the stack.
pub fn bottom() -> usize {
    &raw const __stack_bottom as usize
}

/// Runs `work`, and says how many bytes of stack it used at its deepest.
pub fn measure<T>(work: impl FnOnce() -> T) -> (T, usize) {
    let top = stack_pointer();
    let lowest = top.saturating_sub(PAINTED_BYTES).max(bottom());
    paint(lowest);
    let result = in_own_frame(work);
    (result, top - first_overwritten(lowest, top))
}

#[inline(never)]
fn in_own_frame<T>(work: impl FnOnce() -> T) -> T {
    work()
}

/// Stops a little short of its own frame: unoptimised, the store is a call that needs room too.
#[inline(never)]
fn paint(mut address: usize) {
    let spared_bytes = if cfg!(debug_assertions) { 256 } else { 0 };
    let end = stack_pointer() - spared_bytes;
    while address < end {
        // SAFETY: this part of the stack is below every live frame.
        unsafe { (address as *mut u32).write_volatile(PAINT) };
        address += size_of::<u32>();
    }
}

fn first_overwritten(mut address: usize, top: usize) -> usize {
    // SAFETY: the address is inside the stack, and `paint` or a frame has written it.
    while address < top && unsafe { (address as *const u32).read_volatile() } == PAINT {
        address += size_of::<u32>();
    }
    address
}
