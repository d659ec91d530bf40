//! Ctrl-C and its like wait until an emulator has been stopped and its folder removed.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI32, AtomicUsize};

static DEFERRALS: AtomicUsize = AtomicUsize::new(0);
static PENDING_SIGNAL: AtomicI32 = AtomicI32::new(0);

/// Lets a [`Deferral`] hold back the signals that ask this process to end.
pub fn watch() {
    extern "C" fn note(signal: libc::c_int) {
        PENDING_SIGNAL.store(signal, SeqCst);
        deliver();
    }
    #[cfg(unix)]
    let signals = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP];
    #[cfg(not(unix))]
    let signals = [libc::SIGINT, libc::SIGTERM];
    for signal in signals {
        // SAFETY: the handler uses only atomics, `signal` and `raise`, which a handler may.
        unsafe {
            // What `nohup` or a shell has switched off stays off.
            if libc::signal(signal, libc::SIG_IGN) != libc::SIG_IGN {
                libc::signal(signal, note as *const () as libc::sighandler_t);
            }
        }
    }
}

pub(crate) fn is_pending() -> bool {
    PENDING_SIGNAL.load(SeqCst) != 0
}

/// Dying of the signal itself tells a calling shell to stop its script too.
fn deliver() {
    if is_pending() && DEFERRALS.load(SeqCst) == 0 {
        let signal = PENDING_SIGNAL.load(SeqCst);
        // SAFETY: neither call touches this program's memory.
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
}

/// While one exists, a watched signal only makes [`is_pending`] true.
pub(crate) struct Deferral(());

impl Deferral {
    pub fn begin() -> Self {
        DEFERRALS.fetch_add(1, SeqCst);
        Self(())
    }
}

impl Drop for Deferral {
    fn drop(&mut self) {
        DEFERRALS.fetch_sub(1, SeqCst);
        deliver();
    }
}
