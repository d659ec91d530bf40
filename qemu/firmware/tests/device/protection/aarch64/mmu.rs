//! A platform hook for an MMU, with separate mappings for writing and for executing.
//!
//! | Pages of the code space | At their own address | At the alias |
//! |---|---|---|
//! | Free, or being written | Reading, writing | Nothing |
//! | Published | Reading | Reading, executing |
//!
//! `SCTLR_EL1.WXN` is all that keeps writable pages from running, so the tests show that it is on.

use alloc::boxed::Box;
use core::arch::asm;
use core::ops::Range;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use thimble_core::code::{CodeRange, Platform, PlatformError};
use thimble_firmware::memory;
use thimble_firmware::native::PLATFORM;

use crate::protection::PAGE_BYTES;

const ALIAS_DISTANCE: usize = 2 << 30;

const UNMAPPED: usize = 0;
const TABLE: usize = 3;
/// A valid, inner-shareable page that has been accessed, with attribute 1 (cached memory).
const READ_WRITE: usize = 3 | 1 << 10 | 3 << 8 | 1 << 2;
const READ_EXECUTE: usize = READ_WRITE | 1 << 7;
const READ: usize = READ_EXECUTE | 3 << 53;
/// In `SCTLR_EL1`.
const WRITABLE_NEVER_EXECUTES: usize = 1 << 19;

#[repr(align(4096))]
struct Table([AtomicUsize; 512]);

impl Table {
    fn leak() -> &'static Self {
        Box::leak(Box::new(Self([const { AtomicUsize::new(UNMAPPED) }; 512])))
    }
}

struct Mmu(&'static Table);

/// Runs `work` with the rule in force, which it then stays.
pub fn enforce(code_space: Range<usize>, work: impl FnOnce(&dyn Platform)) {
    let mmu = Mmu(Table::leak());
    mmu.map(memory::program(), 0, READ_EXECUTE);
    mmu.map(memory::ram(), 0, READ_WRITE);
    // This makes the alias's tables, so that publishing need not allocate.
    mmu.map(code_space, ALIAS_DISTANCE, UNMAPPED);
    // SAFETY: the new tables map all that is in use to its present address.
    unsafe {
        asm!(
            "msr ttbr0_el1, {table}",
            "isb",
            "mrs {control}, sctlr_el1",
            "orr {control}, {control}, {rule}",
            "tlbi vmalle1",
            "dsb ish",
            "msr sctlr_el1, {control}",
            "isb",
            table = in(reg) mmu.0,
            control = out(reg) _,
            rule = const WRITABLE_NEVER_EXECUTES,
        );
    }
    forget_translations();
    work(&mmu);
}

/// Makes changes to the tables take effect on every core.
fn forget_translations() {
    // SAFETY: the tables are read again, and nothing else changes.
    unsafe { asm!("dsb ishst", "tlbi vmalle1is", "dsb ish", "isb") };
}

impl Mmu {
    /// Maps each page of `physical` at `distance` above itself.
    fn map(&self, physical: Range<usize>, distance: usize, permissions: usize) {
        for page in physical.step_by(PAGE_BYTES) {
            self.entry(page + distance).store(page | permissions, Relaxed);
        }
        forget_translations();
    }

    fn entry(&self, address: usize) -> &AtomicUsize {
        let mut table = self.0;
        for shift in [30, 21] {
            let entry = &table.0[address >> shift & 511];
            if entry.load(Relaxed) == UNMAPPED {
                entry.store(core::ptr::from_ref(Table::leak()) as usize | TABLE, Relaxed);
            }
            // SAFETY: the entry holds the address of a leaked table.
            table = unsafe { &*((entry.load(Relaxed) & !TABLE) as *const Table) };
        }
        &table.0[address >> 12 & 511]
    }
}

fn physical(range: CodeRange) -> Range<usize> {
    range.write_address()..range.write_address() + range.length_bytes()
}

// SAFETY: what is not published is writable, and a range is whole pages. The board's one core
// fetches the new bytes at the alias after `PLATFORM.publish`, which needs both mappings.
unsafe impl Platform for Mmu {
    fn granule_bytes(&self) -> usize {
        PAGE_BYTES
    }

    fn execute_address(&self, write_address: usize) -> usize {
        write_address + ALIAS_DISTANCE
    }

    fn publish(&self, range: CodeRange) -> Result<(), PlatformError> {
        self.map(physical(range), 0, READ);
        self.map(physical(range), ALIAS_DISTANCE, READ_EXECUTE);
        PLATFORM.publish(range)
    }

    fn retire(&self, range: CodeRange) -> Result<(), PlatformError> {
        self.map(physical(range), ALIAS_DISTANCE, UNMAPPED);
        self.map(physical(range), 0, READ_WRITE);
        Ok(())
    }
}
