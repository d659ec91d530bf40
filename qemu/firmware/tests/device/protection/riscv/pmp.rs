//! A platform hook for physical memory protection, with the eight entries that small cores have.
//!
//! The entry with the lowest number that matches an address decides:
//!
//! | Entries | Cover | Allow |
//! |---|---|---|
//! | 0 | The firmware's code and constants | Reading, executing |
//! | 1 to 6 | A piece of published code for each pair: its start, and its end | Reading, executing |
//! | 7 | Everything | Reading, writing |
//!
//! Entries that can be changed do not bind machine mode, so the compiler runs in user mode.

use core::arch::asm;
use core::ops::Range;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use thimble_core::code::{CodeRange, Platform, PlatformError};
use thimble_firmware::memory;
use thimble_firmware::native::PLATFORM;

use super::traps;
use crate::protection::PAGE_BYTES;

/// Every pair of entries holds live code.
pub const NO_ENTRY: PlatformError = PlatformError::new(1);

const READ: u8 = 1;
const WRITE: u8 = 2;
const EXECUTE: u8 = 4;
/// The entry reaches from the address of the one before it up to its own.
const TOP_OF_RANGE: u8 = 1 << 3;
const POWER_OF_TWO: u8 = 3 << 3;

#[derive(Default)]
struct Pmp {
    /// The start and the end of each piece, or two zeros.
    pieces: [[AtomicUsize; 2]; 3],
}

/// Runs `work` with the rule in force. The last entry covers the code space wherever it is.
pub fn enforce(_code_space: Range<usize>, work: impl FnOnce(&dyn Platform)) {
    let pmp = Pmp::default();
    pmp.write_entries();
    traps::in_user_mode(|| work(&pmp));
}

impl Pmp {
    /// Changes the piece that starts at `start`, if there is one.
    fn replace(&self, start: usize, new: [usize; 2]) -> Option<()> {
        let piece = self.pieces.iter().find(|piece| piece[0].load(Relaxed) == start)?;
        piece.iter().zip(new).for_each(|(bound, address)| bound.store(address, Relaxed));
        traps::in_machine_mode(|| self.write_entries());
        Some(())
    }

    fn write_entries(&self) {
        let (mut addresses, mut settings) = ([0; 8], [0; 8]);
        (addresses[0], settings[0]) = (memory::program().end, TOP_OF_RANGE | READ | EXECUTE);
        for (index, [start, end]) in self.pieces.iter().enumerate() {
            if start.load(Relaxed) != 0 {
                addresses[2 * index + 1] = start.load(Relaxed);
                addresses[2 * index + 2] = end.load(Relaxed);
                settings[2 * index + 2] = TOP_OF_RANGE | READ | EXECUTE;
            }
        }
        (addresses[7], settings[7]) = (usize::MAX, POWER_OF_TWO | READ | WRITE);
        let settings = u64::from_le_bytes(settings);

        macro_rules! write_addresses {
            ($($entry:literal)*) => {
                $(asm!(concat!("csrw pmpaddr", $entry, ", {}"), in(reg) addresses[$entry] >> 2);)*
            };
        }
        // SAFETY: no entry is locked, so none of them binds the mode that this runs in. Paging is
        // off; with it on, `sfence.vma` would have to follow.
        unsafe {
            write_addresses!(0 1 2 3 4 5 6 7);
            asm!("csrw pmpcfg0, {}", in(reg) settings as usize);
            #[cfg(target_arch = "riscv32")]
            asm!("csrw pmpcfg1, {}", in(reg) (settings >> 32) as usize);
        }
    }
}

// SAFETY: what is not published falls to the last entry, so it is writable. A piece's entries cover
// exactly its range, and the board's one hart fetches the new bytes after `PLATFORM.publish`.
unsafe impl Platform for Pmp {
    /// The hardware may allow as little as 4 bytes, but QEMU checks fetches once for each page.
    fn granule_bytes(&self) -> usize {
        PAGE_BYTES
    }

    fn publish(&self, range: CodeRange) -> Result<(), PlatformError> {
        let start = range.execute_address();
        self.replace(0, [start, start + range.length_bytes()]).ok_or(NO_ENTRY)?;
        PLATFORM.publish(range)
    }

    fn retire(&self, range: CodeRange) -> Result<(), PlatformError> {
        // A range that failed to publish has no entries.
        self.replace(range.execute_address(), [0, 0]);
        Ok(())
    }
}
