//! An image's memory, and the two regions that it lends out: the heap, and the space for code.

use core::alloc::{GlobalAlloc, Layout};
use core::cell::{Cell, RefCell};
use core::ops::Range;
use core::ptr::{self, NonNull};
use core::sync::atomic::{AtomicBool, Ordering};

unsafe extern "C" {
    static __program_start: u8;
    static __ram_start: u8;
    static mut __heap_start: u8;
    static mut __heap_end: u8;
    static mut __jit_start: u8;
    static mut __jit_end: u8;
}

struct Heap {
    free: RefCell<linked_list_allocator::Heap>,
    allocations: Cell<usize>,
}

// SAFETY: every board has one core, and no interrupt handler allocates.
unsafe impl Sync for Heap {}

#[global_allocator]
static HEAP: Heap =
    Heap { free: RefCell::new(linked_list_allocator::Heap::empty()), allocations: Cell::new(0) };

// SAFETY: the inner allocator upholds the contract.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.allocations.set(self.allocations.get().wrapping_add(1));
        self.free.borrow_mut().allocate_first_fit(layout).map_or(ptr::null_mut(), NonNull::as_ptr)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: `alloc` gave out this block with this layout.
        unsafe { self.free.borrow_mut().deallocate(NonNull::new_unchecked(block), layout) }
    }
}

/// # Safety
///
/// Call it once, before anything allocates.
pub(crate) unsafe fn start_heap() {
    let start = &raw mut __heap_start;
    // SAFETY: the link script reserves this range for the heap alone.
    unsafe { HEAP.free.borrow_mut().init(start, &raw mut __heap_end as usize - start as usize) }
}

/// How often the global allocator has been asked for memory.
pub fn allocations() -> usize {
    HEAP.allocations.get()
}

/// How much of the heap is in use.
pub fn heap_used_bytes() -> usize {
    HEAP.free.borrow().used()
}

/// How much of the heap is free, not always in one piece.
pub fn heap_free_bytes() -> usize {
    HEAP.free.borrow().free()
}

/// Takes bytes from the heap for good, on an 8-byte boundary, with whatever they hold. Not
/// touching them saves the emulator from backing a large buffer that is hardly used.
pub fn leak_uncleared(bytes: usize) -> Option<&'static mut [u8]> {
    let layout = Layout::from_size_align(bytes.max(1), 8).ok()?;
    let block = HEAP.free.borrow_mut().allocate_first_fit(layout).ok()?;
    // SAFETY: the block is ours alone. It is RAM that no Rust object owns, so it holds some bytes.
    Some(unsafe { core::slice::from_raw_parts_mut(block.as_ptr(), bytes) })
}

/// Gives back what [`leak_uncleared`] took.
///
/// # Safety
///
/// Nothing uses the bytes any more.
pub unsafe fn free_uncleared(bytes: NonNull<[u8]>) {
    // SAFETY: this is the layout that the block was taken with.
    unsafe {
        let layout = Layout::from_size_align_unchecked(bytes.len().max(1), 8);
        HEAP.free.borrow_mut().deallocate(bytes.cast(), layout);
    }
}

/// The pages of the image's own code and constants, which a real board would have in flash.
pub fn program() -> Range<usize> {
    &raw const __program_start as usize..ram().start
}

/// Every writable byte: static data, the code space, the stack and the heap.
pub fn ram() -> Range<usize> {
    &raw const __ram_start as usize..&raw mut __heap_end as usize
}

pub(crate) fn code_range() -> Range<usize> {
    &raw mut __jit_start as usize..&raw mut __jit_end as usize
}

/// The image's writable and executable memory. Only the first call gets it.
pub fn take_code_space() -> Option<&'static mut [u8]> {
    static TAKEN: AtomicBool = AtomicBool::new(false);
    // Not every core can swap. There is only one, and no interrupt handler comes here.
    let is_first = !TAKEN.load(Ordering::Relaxed);
    TAKEN.store(true, Ordering::Relaxed);
    // SAFETY: the link script reserves this range, and `TAKEN` lets only one reference out.
    is_first.then(|| unsafe {
        core::slice::from_raw_parts_mut(&raw mut __jit_start, code_range().len())
    })
}
