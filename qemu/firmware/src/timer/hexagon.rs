//! User-mode QEMU has no interrupts, so an alarm signal stands in for one.

use crate::arch::{SIGNAL_ACTION, system_call};

const SET_INTERVAL_TIMER: usize = 103;
const ALARM: usize = 14;
const RESTART_CALLS: usize = 0x1000_0000;

extern "C" fn interrupt() {
    super::fire();
}

pub fn arm(microseconds: u32) {
    let action = [interrupt as *const () as usize, RESTART_CALLS, 0, 0, 0];
    let once = [0, 0, microseconds / 1_000_000, microseconds % 1_000_000];
    // SAFETY: both calls only read their blocks.
    unsafe {
        system_call(SIGNAL_ACTION, [ALARM, action.as_ptr() as usize, 0, 8]);
        system_call(SET_INTERVAL_TIMER, [0, once.as_ptr() as usize, 0, 0]);
    }
}
