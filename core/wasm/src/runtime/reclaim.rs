//! Gives back the storage of an instance whose segments or start function failed.
//!
//! No code is running by then, and a host function cannot add objects to a store. So all that can
//! still point into the instance is an older table or global, or an exception. A handle to it may remain too, but
//! has its stamp, which no later instance will.

use super::state::{InstanceRef, TableState};
use super::store::{Object, Runtime};
use crate::features;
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
            if features::EXCEPTIONS {
                runtime.exceptions.forget(&taken.addresses);
            }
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
        // A table that grew meanwhile may itself lie here.
        let lies_here = |table: &TableState| {
            table.items.wrapping_add(table.capacity).addr() > self.addresses.start
        };
        // SAFETY: the object is initialised.
        unsafe {
            object.tables().any(|table| lies_here(&*table))
                || object.any_reference(FUNC_REF, &mut |bits| {
                    self.pace.spend(1);
                    self.addresses.contains(&bits)
                })
        }
    }
}

impl Object {
    /// The table that it is, or those that it defines or imports.
    fn tables(self) -> impl Iterator<Item = *mut TableState> {
        (0..).map_while(move |index| match self {
            Self::Table(table) if index == 0 => Some(table),
            Self::Instance(it) if index < it.image().declarations.tables.len() => {
                Some(it.table(index))
            }
            _ => None,
        })
    }

    /// Whether a reference of this type, in one of its globals or tables, passes `test`.
    ///
    /// # Safety
    ///
    /// The object is initialised.
    #[inline(never)]
    pub(super) unsafe fn any_reference(
        self,
        code: TypeCode,
        test: &mut dyn FnMut(usize) -> bool,
    ) -> bool {
        // SAFETY: as the caller promises, and each index is one of its module's.
        unsafe {
            let is_in_global = match self {
                Self::Global(it) => (*it).declared.content == code && test((*it).bits[0] as usize),
                Self::Instance(instance) => {
                    let mut rows = instance.image().declarations.globals.iter().enumerate();
                    rows.any(|(index, row)| {
                        row.content == code && test(*instance.global(index) as usize)
                    })
                }
                _ => false,
            };
            let mut tables =
                self.tables().map(|table| &*table).filter(|it| it.declared.element == code);
            is_in_global || tables.any(|it| (0..it.length).any(|index| test(*it.items.add(index))))
        }
    }
}
