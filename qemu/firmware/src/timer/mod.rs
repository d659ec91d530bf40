//! A one-shot timer interrupt. It has vectors of its own, so other images do not pay for it.

#[cfg(target_arch = "aarch64")]
mod aarch64;
#[cfg(target_arch = "hexagon")]
mod hexagon;
#[cfg(any(target_arch = "riscv32", target_arch = "riscv64"))]
mod riscv;

use core::sync::atomic::{AtomicPtr, Ordering};

#[cfg(target_arch = "aarch64")]
use aarch64::arm;
#[cfg(target_arch = "hexagon")]
use hexagon::arm;
#[cfg(any(target_arch = "riscv32", target_arch = "riscv64"))]
use riscv::arm;

static HANDLER: AtomicPtr<()> = AtomicPtr::new(core::ptr::null_mut());

/// Calls `handler` once, from an interrupt on the current stack. Under the system emulators a
/// microsecond is a thousand instructions; on Hexagon it is real time, and the interrupt a signal.
///
/// # Safety
///
/// `handler` must not allocate, log or touch a float register, which the interrupt does not save.
pub unsafe fn after(microseconds: u32, handler: fn()) {
    HANDLER.store(handler as *mut (), Ordering::SeqCst);
    arm(microseconds.max(1));
}

fn fire() {
    // SAFETY: `after` stored a `fn()` before it armed the timer.
    let handler = unsafe { core::mem::transmute::<*mut (), fn()>(HANDLER.load(Ordering::SeqCst)) };
    handler();
}
