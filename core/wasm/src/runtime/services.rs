//! The operators that compiled code leaves to Rust.
//!
//! Each routine takes the context of a running instance. Arguments that are `i32` in the module
//! arrive in the low half of a word. The result is the operator's, or else zero for success. One that
//! the host stops has checked its ranges, and done a part of its work.

use super::exceptions::throw;
use super::state::{Growable, InstanceRef, span};
use super::watch::{Items, in_pieces};
use crate::decode::Reader;
use crate::features::{EXCEPTIONS, MULTI_MEMORY};
use crate::layout::{STOPPED, Service};
use core::ptr;

const fn low(word: usize) -> usize {
    word as u32 as usize
}

fn status(outcome: Option<()>) -> u32 {
    outcome.is_none().into()
}

/// Whether so many bytes can be written without heeding the host.
#[inline(always)]
fn is_quick(instance: InstanceRef, count: usize) -> bool {
    count < Items::Bytes as usize || !instance.image().conduct.is_watched()
}

/// # Safety
///
/// The instance is running, and has a memory.
pub(crate) unsafe extern "C" fn memory_copy(
    instance: InstanceRef,
    to: usize,
    from: usize,
    count: usize,
) -> u32 {
    // SAFETY: the memory exists, and both spans lie inside it.
    unsafe {
        let (memory, count) = (&*instance.memory(), low(count));
        let spans = memory.span(low(from), count).zip(memory.span(low(to), count));
        let Some((from, to)) = spans else { return 1 };
        if !is_quick(instance, count) {
            return status(copy(instance, to, from, (count, Items::Bytes)));
        }
        ptr::copy(from, to, count);
    }
    0
}

/// # Safety
///
/// The instance is running, and has a memory.
pub(crate) unsafe extern "C" fn memory_fill(
    instance: InstanceRef,
    to: usize,
    byte: usize,
    count: usize,
) -> u32 {
    // SAFETY: the memory exists, and the span lies inside it.
    unsafe {
        let Some(to) = (*instance.memory()).span(low(to), low(count)) else { return 1 };
        if !is_quick(instance, low(count)) {
            return status(fill_bytes(instance, to, byte as u8, low(count)));
        }
        to.write_bytes(byte as u8, low(count));
    }
    0
}

/// # Safety
///
/// The instance is running, and both ranges are valid.
#[inline(never)]
unsafe fn copy<Item>(
    instance: InstanceRef,
    to: *mut Item,
    from: *const Item,
    length: (usize, Items),
) -> Option<()> {
    // Only an overlap may decide the order, as other addresses differ between targets.
    let last_first = (from..from.wrapping_add(length.0)).contains(&to.cast_const());
    // SAFETY: as the caller promises.
    unsafe {
        in_pieces(instance, length, last_first, &mut |piece| {
            ptr::copy(from.add(piece.start), to.add(piece.start), piece.len());
        })
    }
}

/// # Safety
///
/// As for [`copy`].
#[inline(never)]
unsafe fn fill_bytes(instance: InstanceRef, to: *mut u8, byte: u8, count: usize) -> Option<()> {
    // SAFETY: as the caller promises.
    unsafe {
        in_pieces(instance, (count, Items::Bytes), false, &mut |piece| {
            to.add(piece.start).write_bytes(byte, piece.len());
        })
    }
}

/// # Safety
///
/// As for [`copy`].
#[inline(never)]
unsafe fn fill_elements(
    instance: InstanceRef,
    to: *mut usize,
    value: usize,
    count: usize,
) -> Option<()> {
    // SAFETY: as the caller promises.
    unsafe {
        in_pieces(instance, (count, Items::Elements), false, &mut |piece| {
            piece.for_each(|index| to.add(index).write(value));
        })
    }
}

/// # Safety
///
/// The instance is running, and both memories or tables are its own or its imports.
unsafe fn copy_between<Item, Type>(
    instance: InstanceRef,
    [(target, to), (source, from)]: [(*mut Growable<Item, Type>, usize); 2],
    length: (usize, Items),
) -> Option<()> {
    // SAFETY: as the caller promises, and the spans lie inside them.
    unsafe {
        copy(instance, (*target).span(to, length.0)?, (*source).span(from, length.0)?, length)
    }
}

/// `value` is where to copy from, or what to fill with or to throw.
///
/// # Safety
///
/// The instance is running, and the request is that of a valid operator of its module.
pub(crate) unsafe extern "C" fn service(
    instance: InstanceRef,
    to: usize,
    value: usize,
    count: usize,
    request: usize,
) -> u32 {
    let (service, target, source) = Service::decode(request as u32);
    let (to, from, count) = (low(to), low(value), low(count));
    // SAFETY: validation checked that the memories, tables, tags and segments exist, and that
    // references have the tables' types. The entry that is running lent its runtime.
    unsafe {
        let runtime = (*instance.prefix()).runtime;
        let old_size = |outcome: Option<u32>| {
            outcome.unwrap_or(if (*runtime).pending.is_some() { STOPPED } else { u32::MAX })
        };
        status(match service {
            Service::MemoryGrow => {
                let clear = |start, bytes| fill_bytes(instance, start, 0, bytes);
                let old_pages = (*instance.memory_at(target)).grow(count as u32, clear);
                instance.refresh_memory();
                return old_size(old_pages);
            }
            Service::TableGrow => return old_size(table_grow(instance, target, count, value)),
            Service::MemoryInit => memory_init(instance, (target, to), (source, from), count),
            Service::TableInit => table_init(instance, (target, to), (source, from), count),
            Service::TableCopy => {
                let ends = [(instance.table(target), to), (instance.table(source), from)];
                copy_between(instance, ends, (count, Items::Elements))
            }
            Service::TableFill => (*instance.table(target))
                .span(to, count)
                .and_then(|to| fill_elements(instance, to, value, count)),
            Service::MemoryCopy if MULTI_MEMORY => {
                let ends = [(instance.memory_at(target), to), (instance.memory_at(source), from)];
                copy_between(instance, ends, (count, Items::Bytes))
            }
            Service::MemoryFill if MULTI_MEMORY => (*instance.memory_at(target))
                .span(to, count)
                .and_then(|to| fill_bytes(instance, to, value as u8, count)),
            Service::Throw if EXCEPTIONS => {
                throw(instance, source, value as u32);
                Some(())
            }
            Service::ThrowAgain if EXCEPTIONS => (*runtime).throw_again(instance, value as u32),
            _ => None,
        })
    }
}

/// Unless the host has set a limit, an instance takes no more in all than it leaves free. A limit
/// on each table or each step would not do, as a module can have many of both.
///
/// # Safety
///
/// The instance is running and has this table, and `value` has the table's type.
unsafe fn table_grow(
    instance: InstanceRef,
    table: usize,
    count: usize,
    value: usize,
) -> Option<u32> {
    // SAFETY: as the caller promises.
    unsafe {
        let (table, prefix) = (instance.table(table), instance.prefix());
        let runtime = &mut *(*prefix).runtime;
        let free_bytes = runtime.free_bytes();
        let share_bytes = free_bytes.saturating_sub((*prefix).grown_bytes) / 2;
        let room_bytes = if runtime.table_limit.is_some() { free_bytes } else { share_bytes };
        let first = (*table).reserve(runtime, room_bytes, count as u32)?;
        (*prefix).grown_bytes += free_bytes - runtime.free_bytes();
        fill_elements(instance, first, value, count)?;
        (*table).length += count;
        Some(((*table).length - count) as u32)
    }
}

/// # Safety
///
/// The instance is running, and has this memory and this segment.
unsafe fn memory_init(
    instance: InstanceRef,
    (memory, to): (usize, usize),
    (segment, from): (usize, usize),
    count: usize,
) -> Option<()> {
    let image = instance.image();
    let offset = *image.declarations.data.get(segment)?;
    let bytes = Reader::new(image.declarations.outline.wasm, offset as usize).sized();
    // SAFETY: the flag and the memory exist, and the span lies inside the memory.
    unsafe {
        let is_dropped = *instance.at::<u8>(image.layout.data_dropped(segment)) != 0;
        let bytes = bytes.get(span(from, count, if is_dropped { 0 } else { bytes.len() })?)?;
        let to = (*instance.memory_at(memory)).span(to, count)?;
        copy(instance, to, bytes.as_ptr(), (count, Items::Bytes))
    }
}

/// # Safety
///
/// The instance is running, and has this table and this segment, whose types agree.
unsafe fn table_init(
    instance: InstanceRef,
    (table, to): (usize, usize),
    (segment, from): (usize, usize),
    count: usize,
) -> Option<()> {
    let image = instance.image();
    let row = image.declarations.elements.get(segment)?;
    let mut items = Reader::new(image.declarations.outline.wasm, row.offset as usize);
    let length = items.count();
    // SAFETY: the flag and the table exist, and the span lies inside the table.
    unsafe {
        let is_dropped = *instance.at::<u8>(image.layout.element_dropped(segment)) != 0;
        let wanted = span(from, count, if is_dropped { 0 } else { length })?;
        let elements = (*instance.table(table)).span(to, count)?;
        // The items before `from` have to be read too.
        in_pieces(instance, (wanted.end, Items::Elements), false, &mut |piece| {
            for index in piece {
                let item = items.element_item(row.expressions != 0);
                if let Some(place) = index.checked_sub(from) {
                    *elements.add(place) = instance.evaluate_plain(item) as usize;
                }
            }
        })
    }
}
