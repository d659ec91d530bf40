//! Makes written code runnable on several cores.

#![allow(unsafe_code)]

#[cfg(target_arch = "aarch64")]
use crate::aarch64::SingleCore;
#[cfg(not(target_arch = "aarch64"))]
use crate::riscv::SingleCore;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicUsize, fence};
use thimble_core::code::{CodeRange, Platform, PlatformError};

/// The hook for up to `CORES` cores that share coherent memory, in which code is always writable and
/// executable. Any of them may compile. It needs no lock or compare-and-swap.
///
/// Publishing waits until each core that has [joined](Self::join) has [synchronised](Self::synchronise).
#[derive(Debug)]
pub struct SeveralCores<const CORES: usize> {
    this_core: fn() -> usize,
    interrupt: fn(usize),
    has_joined: [AtomicBool; CORES],
    /// How often each core has published. Only that core writes it.
    published: [AtomicUsize; CORES],
    /// For each core, those counts as it last saw them.
    seen: [[AtomicUsize; CORES]; CORES],
}

/// After this the core fetches no instruction that is older than the stores which it has seen.
fn discard_fetched() {
    // SAFETY: neither changes a register. `fence.i` is spelled by its fields, so it needs no Zifencei flag.
    unsafe {
        #[cfg(target_arch = "aarch64")]
        core::arch::asm!("isb", options(nostack, preserves_flags));
        #[cfg(not(target_arch = "aarch64"))]
        core::arch::asm!(".insn i 0x0f, 1, x0, x0, 0", options(nostack, preserves_flags));
    }
}

impl<const CORES: usize> SeveralCores<CORES> {
    /// `this_core` gives the number of the core that calls it, below `CORES`. `interrupt` makes the core
    /// with a number call [`Self::synchronise`] soon, usually in an interrupt's handler.
    ///
    /// # Safety
    ///
    /// Every range that it publishes is executable. Compiled code runs only on cores that have joined, and
    /// no task moves to another core inside one of these methods. On AArch64, the cores share one inner
    /// shareable domain, and `SingleCore::new` says what EL0 needs.
    pub const unsafe fn new(this_core: fn() -> usize, interrupt: fn(usize)) -> Self {
        Self {
            this_core,
            interrupt,
            has_joined: [const { AtomicBool::new(false) }; CORES],
            published: [const { AtomicUsize::new(0) }; CORES],
            seen: [const { [const { AtomicUsize::new(0) }; CORES] }; CORES],
        }
    }

    /// Call this on each core before it first runs compiled code, and after it has [left](Self::leave).
    pub fn join(&self) {
        self.has_joined[(self.this_core)()].store(true, Relaxed);
        // Either a publisher sees the flag, or this core sees its code.
        fence(SeqCst);
        self.synchronise();
    }

    /// Call this on a core before it stops answering interrupts, as when it is switched off.
    pub fn leave(&self) {
        self.has_joined[(self.this_core)()].store(false, Release);
    }

    /// Brings this core up to date with all that has been published, and says so to those who wait.
    pub fn synchronise(&self) {
        for (published, seen) in self.published.iter().zip(&self.seen[(self.this_core)()]) {
            // An interrupt may come here in between, and its newer count must not be lost.
            loop {
                let count = published.load(Acquire);
                discard_fetched();
                seen.store(count, Release);
                if published.load(Relaxed) == count {
                    break;
                }
            }
        }
    }
}

// SAFETY: the caller of `new` vouched for permissions. `SingleCore` serves this core, and on AArch64 every
// cache. Each other core that may call the code sees the count after the stores, and then discards what it
// has fetched.
unsafe impl<const CORES: usize> Platform for SeveralCores<CORES> {
    fn publish(&self, range: CodeRange) -> Result<(), PlatformError> {
        // SAFETY: the other cores follow below.
        unsafe { SingleCore::new() }.publish(range)?;
        let writer = (self.this_core)();
        let published = &self.published[writer];
        published.store(published.load(Relaxed).wrapping_add(1), Release);
        fence(SeqCst);
        let is_behind = |&core: &usize| {
            core != writer
                && self.has_joined[core].load(Acquire)
                && self.seen[core][writer].load(Acquire) != published.load(Relaxed)
        };
        (0..CORES).filter(is_behind).for_each(self.interrupt);
        // Another core may be waiting here too, with its interrupts masked.
        while (0..CORES).any(|core| is_behind(&core)) {
            self.synchronise();
        }
        Ok(())
    }
}
