//! For a firmware without a heap.

use core::alloc::{GlobalAlloc, Layout};

/// A global allocator that has nothing to give. Rust wants one wherever `alloc` is linked, so a firmware
/// without a heap names this, and [lends the arena](crate::Compiler::with_arena):
///
/// ```no_run
/// #[global_allocator] static HEAP: thimble_core::NoHeap = thimble_core::NoHeap;
/// # fn main() {}
/// ```
#[derive(Clone, Copy, Debug)]
pub struct NoHeap;

// SAFETY: any allocation may fail.
unsafe impl GlobalAlloc for NoHeap {
    unsafe fn alloc(&self, _: Layout) -> *mut u8 {
        core::ptr::null_mut()
    }

    unsafe fn dealloc(&self, _: *mut u8, _: Layout) {}
}
