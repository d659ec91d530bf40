//! A one-shot timer interrupt. It has vectors of its own, so other images do not pay for it.

use core::sync::atomic::{AtomicPtr, Ordering};

#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
#[cfg_attr(target_arch = "hexagon", path = "hexagon.rs")]
#[cfg_attr(any(target_arch = "riscv32", target_arch = "riscv64"), path = "riscv.rs")]
mod hardware;

static HANDLER: AtomicPtr<()> = AtomicPtr::new(core::ptr::null_mut());

/// Calls `handler` once, from an interrupt on the current stack. Under the system emulators a
/// microsecond is a thousand instructions; on Hexagon it is real time, and the interrupt a signal.
///
/// # Safety
///
/// `handler` must not allocate, log or touch a float register, which the interrupt does not save.
pub unsafe fn after(microseconds: u32, handler: fn()) {
    HANDLER.store(handler as *mut (), Ordering::SeqCst);
    hardware::arm(microseconds.max(1));
}

fn fire() {
    // SAFETY: `after` stored a `fn()` before it armed the timer.
    let handler = unsafe { core::mem::transmute::<*mut (), fn()>(HANDLER.load(Ordering::SeqCst)) };
    handler();
}
