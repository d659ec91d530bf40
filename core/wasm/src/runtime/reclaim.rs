//! Gives back the storage of an instance whose segments or start function failed.
//!
//! No code is running by then, and a host function cannot add objects to a store. So all that can
//! still point into the instance is an older table or global. A handle to it may remain too, but
//! has its stamp, which no later instance will.

use super::state::{InstanceRef, TableState};
use super::store::{Object, Runtime};
use crate::pace::Pace;
use crate::types::{FUNC_REF, TypeCode};
use core::ops::Range;

/// Removes the store's last object, which is `instance`, unless an older one depends on it.
///
/// # Safety
///
/// No code of the store is running.
pub(super) unsafe fn reclaim(runtime: &mut Runtime, instance: InstanceRef, pace: &Pace<'_>) {
    let start = instance.prefix().cast::<u8>();
    let taken = Taken { addresses: start.addr()..runtime.top().addr(), pace };
    // SAFETY: these are the store's older objects, and only they could point to what is freed.
    unsafe {
        if !(0..runtime.next_entry() - 1).any(|entry| taken.is_used_by(runtime.at(entry))) {
            runtime.remove_last(start);
        }
    }
}

struct Taken<'p> {
    /// Those that the store has given out since the instance's first.
    addresses: Range<usize>,
    pace: &'p Pace<'p>,
}

impl Taken<'_> {
    unsafe fn is_used_by(&self, object: Object) -> bool {
        // SAFETY: the object is initialised, and each index is one of its module's.
        unsafe {
            match object {
                Object::Function(_) | Object::Memory(_) => false,
                Object::Table(table) => self.is_used_by_table(&*table),
                Object::Global(global) => {
                    self.holds((*global).declared.content, (*global).bits[0] as usize)
                }
                Object::Instance(older) => {
                    let module = &older.image().declarations;
                    let mut globals = module.globals.iter().enumerate();
                    globals
                        .any(|(index, row)| self.holds(row.content, *older.global(index) as usize))
                        || (0..module.tables.len())
                            .any(|index| self.is_used_by_table(&*older.table(index)))
                }
            }
        }
    }

    /// A table that grew meanwhile may itself lie here.
    #[inline(never)]
    fn is_used_by_table(&self, table: &TableState) -> bool {
        // SAFETY: the elements below the length are initialised.
        let element = |index| unsafe { *table.items.add(index) };
        table.items.wrapping_add(table.capacity).addr() > self.addresses.start
            || (0..table.length).any(|index| self.holds(table.declared.element, element(index)))
    }

    fn holds(&self, code: TypeCode, bits: usize) -> bool {
        self.pace.spend(1);
        code == FUNC_REF && self.addresses.contains(&bits)
    }
}
