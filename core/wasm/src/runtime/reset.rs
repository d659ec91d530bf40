//! Puts an instance back as it was when it was made.

use super::instantiate::{initialise_globals, start};
use super::state::{InstanceRef, MemoryState, TableState, clear};
use super::store::{Object, Runtime, runtime_mut};
use super::{Instance, StackLimit, Store};
use crate::Error;
use crate::decode::entries::Space;
use crate::pace::Pace;

impl Instance {
    /// Starts the instance afresh, in the storage that it has. Its handles stay valid.
    ///
    /// The memory, tables and globals that its module defines get their first sizes and contents,
    /// and dropped segments come back. Then the active segments are copied and the start function
    /// and `_initialize` run, as at instantiation. What it imports is not its own, and changes only by those two.
    ///
    /// A memory or table stays as large as the minimum with which any instance has imported it.
    /// After a trap in the start function, or if it is abandoned, the instance can be reset again.
    pub fn reset<T>(&self, store: &mut Store<'_, T>, stack: StackLimit) -> Result<(), Error> {
        // SAFETY: no code is running, as this is the store itself and not a `Caller`.
        unsafe { reset(runtime_mut(store), *self, stack) }
    }
}

/// # Safety
///
/// No code of the store is running, and `runtime.data` is set.
unsafe fn reset(runtime: &mut Runtime, handle: Instance, stack: StackLimit) -> Result<(), Error> {
    let instance = handle.state(runtime)?;
    let image = instance.image();
    runtime.watch.admit(image.conduct)?;
    let (declarations, layout) = (&image.declarations, &image.layout);
    let callback = runtime.step_callback();
    let pace = &Pace::new(&callback);
    // SAFETY: these are the instance's own. Nothing becomes smaller than any code takes it to be.
    unsafe {
        for memory in declarations.defined_memories().map(|index| instance.memory_at(index)) {
            (*memory).restart(least_pages(runtime, memory), pace);
        }
        for index in declarations.outline.imported(Space::Table)..declarations.tables.len() {
            let table = instance.table(index);
            (*table).length = least_elements(runtime, table) as usize;
            clear((*table).items.cast(), (*table).length * size_of::<usize>(), pace);
        }
        initialise_globals(instance, pace);
        let flags = layout.dropped_flags();
        instance.at::<u8>(flags.start).write_bytes(0, flags.len());
        pace.status()?;
        start(runtime, instance, stack, pace)
    }
}

fn instances(runtime: &Runtime) -> impl Iterator<Item = InstanceRef> {
    runtime.objects().filter_map(|object| match object {
        Object::Instance(instance) => Some(instance),
        _ => None,
    })
}

/// Code leaves out the checks that the minimum of its own module's declaration covers.
fn least_pages(runtime: &Runtime, memory: *mut MemoryState) -> u32 {
    instances(runtime).fold(0, |least, user| {
        let module = &user.image().declarations;
        let indices = (0..module.memory_count()).filter(|&index| user.memory_at(index) == memory);
        let declared = indices.filter_map(|index| module.memory_type(index));
        declared.fold(least, |least, declared| least.max(declared.pages.minimum))
    })
}

/// The same for a table.
fn least_elements(runtime: &Runtime, table: *mut TableState) -> u32 {
    instances(runtime).fold(0, |least, user| {
        let module = &user.image().declarations;
        let indices = (0..module.tables.len()).filter(|&index| user.table(index) == table);
        indices.fold(least, |least, index| least.max(module.table(index).minimum()))
    })
}
