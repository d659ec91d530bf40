//! The operators that compiled code leaves to Rust.
//!
//! Each routine takes the context of a running instance. Arguments that are `i32` in the module
//! arrive in the low half of a word. The result is the operator's, or else zero for success.

use super::InterruptAnswer;
use super::state::{InstanceRef, span};
use super::store::Runtime;
use crate::decode::Reader;
use crate::layout::Service;
use core::ptr;

const fn low(word: usize) -> usize {
    word as u32 as usize
}

fn status(outcome: Option<()>) -> u32 {
    outcome.is_none().into()
}

/// # Safety
///
/// The instance has a memory.
pub(crate) unsafe extern "C" fn memory_copy(
    instance: InstanceRef,
    to: usize,
    from: usize,
    count: usize,
) -> u32 {
    // SAFETY: the memory exists, and both spans lie inside it.
    unsafe {
        let memory = &*instance.memory();
        let spans = memory.span(low(from), low(count)).zip(memory.span(low(to), low(count)));
        status(spans.map(|(from, to)| ptr::copy(from, to, low(count))))
    }
}

/// # Safety
///
/// The instance has a memory.
pub(crate) unsafe extern "C" fn memory_fill(
    instance: InstanceRef,
    to: usize,
    byte: usize,
    count: usize,
) -> u32 {
    // SAFETY: the memory exists, and the span lies inside it.
    unsafe {
        let span = (*instance.memory()).span(low(to), low(count));
        status(span.map(|to| to.write_bytes(byte as u8, low(count))))
    }
}

/// `value` is where to copy from, or the reference to fill with.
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
    let (service, table, source) = Service::decode(request as u32);
    let (to, from, count) = (low(to), low(value), low(count));
    // SAFETY: validation checked that the memory, tables and segments exist, and that references
    // have the tables' types. The entry that is running lent its runtime.
    unsafe {
        let runtime = &mut *(*instance.prefix()).runtime;
        match service {
            Service::MemoryGrow => {
                let old_pages = (*instance.memory()).grow(count as u32);
                instance.refresh_memory();
                old_pages.unwrap_or(u32::MAX)
            }
            Service::MemoryInit => status(memory_init(instance, source, to, from, count)),
            Service::TableInit => status(table_init(instance, table, source, to, from, count)),
            Service::TableCopy => {
                let from = (*instance.table(source)).span(from, count);
                let spans = from.zip((*instance.table(table)).span(to, count));
                status(spans.map(|(from, to)| ptr::copy(from, to, count)))
            }
            Service::TableGrow => {
                table_grow(runtime, instance, table, count as u32, value).unwrap_or(u32::MAX)
            }
            Service::TableFill => status((*instance.table(table)).fill(to, count, value)),
            Service::Interrupt => runtime.interrupt.map_or(0, |(flag, callback)| {
                (*flag).lower();
                (callback(runtime.data) == InterruptAnswer::Trap).into()
            }),
        }
    }
}

/// Unless the host has set a limit, an instance takes no more in all than it leaves free. A limit
/// on each table or each step would not do, as a module can have many of both.
///
/// # Safety
///
/// The instance is in the runtime's store and has this table, and `value` has the table's type.
unsafe fn table_grow(
    runtime: &mut Runtime,
    instance: InstanceRef,
    table: usize,
    count: u32,
    value: usize,
) -> Option<u32> {
    // SAFETY: as the caller promises.
    let (table, grown_bytes) =
        unsafe { (&mut *instance.table(table), &mut (*instance.prefix()).grown_bytes) };
    let free_bytes = runtime.free_bytes();
    let share_bytes = free_bytes.saturating_sub(*grown_bytes) / 2;
    let room_bytes = if runtime.table_limit.is_some() { free_bytes } else { share_bytes };
    let old_length = table.grow(runtime, room_bytes, count, value);
    *grown_bytes += free_bytes - runtime.free_bytes();
    old_length
}

/// # Safety
///
/// The instance has a memory and this segment, and the caller may write to the store.
unsafe fn memory_init(
    instance: InstanceRef,
    segment: usize,
    to: usize,
    from: usize,
    count: usize,
) -> Option<()> {
    let image = instance.image();
    let offset = *image.declarations.data.get(segment)?;
    let bytes = Reader::new(image.declarations.outline.wasm, offset as usize).sized();
    // SAFETY: the flag and the memory exist, and the span lies inside the memory.
    unsafe {
        let is_dropped = *instance.at::<u8>(image.layout.data_dropped(segment)) != 0;
        let bytes = bytes.get(span(from, count, if is_dropped { 0 } else { bytes.len() })?)?;
        ptr::copy(bytes.as_ptr(), (*instance.memory()).span(to, count)?, count);
    }
    Some(())
}

/// # Safety
///
/// The instance has this table and this segment, their types agree, and the caller may write to
/// the store.
unsafe fn table_init(
    instance: InstanceRef,
    table: usize,
    segment: usize,
    to: usize,
    from: usize,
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
        for index in 0..wanted.end {
            let item = items.element_item(row.expressions != 0);
            if let Some(place) = index.checked_sub(from) {
                *elements.add(place) = instance.evaluate(item) as usize;
            }
        }
    }
    Some(())
}
