//! Makes an instance: links its imports, lays out its context, and runs its segments and start.

use super::backtrace::observe_trap;
use super::call::{Callee, call_out, located};
use super::exceptions;
use super::reclaim::reclaim;
use super::services::{memory_copy, memory_fill, service};
use super::stamp::Stamp;
use super::state::{InstanceRef, MemoryState, Prefix, Record, TableState, clear, prefix_bytes};
use super::store::{Object, Runtime};
use super::watch::pause;
use super::{Extern, Instance, StackLimit};
use crate::declarations::TypeRow;
use crate::decode::entries::{Constant, Description, Mode, Space};
use crate::decode::outline::Section;
use crate::error::Refusal;
use crate::layout::{IMPORT_CODE, Word, closed_key, shape};
use crate::pace::Pace;
use crate::storage::{self, GRAIN};
use crate::types::is_vector;
use crate::{Cause, Error, FuncType, MemoryType, Module, Trap, TrapKind, features};
use crate::{Image, Routine};
use core::ptr;

/// Gives the next import, from its two names.
type Imports<'a> = dyn FnMut(&Runtime, [&[u8]; 2], &Pace<'_>) -> Result<Option<Extern>, Error> + 'a;

/// What one instance takes of a store's storage, on the machine that the image is for.
pub(crate) fn instance_bytes(image: &Image<'_>) -> usize {
    own_bytes(image).saturating_add(exceptions::default_bytes(&image.declarations))
}

fn own_bytes(image: &Image<'_>) -> usize {
    let (declarations, word_bytes) = (&image.declarations, image.layout.word_bytes);
    let directory_entry = 2 * word_bytes;
    let fixed = prefix_bytes(word_bytes) + image.layout.total_bytes + directory_entry;
    let defined = declarations.outline.imported(Space::Table)..declarations.tables.len();
    defined.fold(fixed as usize, |total, table| {
        let length = declarations.table(table).minimum() as usize;
        let bytes = length.saturating_mul(word_bytes as usize).checked_next_multiple_of(GRAIN);
        total.saturating_add(bytes.unwrap_or(usize::MAX))
    })
}

const _: () = assert!(Runtime::ENTRY_BYTES == 2 * size_of::<usize>());

/// # Safety
///
/// The module and the memory outlive the runtime's store, and `runtime.data` is set.
#[inline(never)]
pub(super) unsafe fn instantiate(
    runtime: &mut Runtime,
    stack: StackLimit,
    module: &Module<'_>,
    imports: &mut Imports<'_>,
    memory: &mut [u8],
) -> Result<Instance, Error> {
    let image = &module.image;
    if !module.is_native {
        return Err(Error::WrongTarget);
    }
    runtime.watch.admit(image.conduct)?;
    runtime.backtrace.clear();
    runtime.reserve_exceptions(&image.declarations)?;
    runtime.require(own_bytes(image))?;
    let (used_bytes, callback) = (runtime.used_bytes, runtime.step_callback());
    let pace = &Pace::new(&callback);
    // SAFETY: each step initialises what the next one reads, and the caller promises the rest.
    unsafe {
        let ready = allocate(runtime, module, memory, pace).and_then(|instance| {
            link(runtime, instance, imports, pace)?;
            define(runtime, instance, pace).map(|()| instance)
        });
        // Work that was abandoned may have ended with any error, or none.
        let instance = pace
            .status()
            .map_err(Error::from)
            .and(ready)
            .inspect_err(|_| runtime.used_bytes = used_bytes)?;
        let handle = runtime.register(Object::Instance(instance))?;
        start(runtime, instance, stack, pace).inspect_err(|_| reclaim(runtime, instance, pace))?;
        Ok(Instance(handle))
    }
}

/// Copies the active segments, and runs the start function and `_initialize`.
///
/// # Safety
///
/// The instance is registered in the runtime's store, and `runtime.data` is set.
pub(super) unsafe fn start(
    runtime: &mut Runtime,
    instance: InstanceRef,
    stack: StackLimit,
    pace: &Pace<'_>,
) -> Result<(), Error> {
    let Image { declarations, conduct, .. } = instance.image();
    let outline = &declarations.outline;
    let initialize = declarations.export(b"_initialize", pace).filter(|export| {
        export.space == Space::Function
            && declarations.function_signature(export.index) == FuncType::default()
            && !conduct.skips_initialize
    });
    let start = outline.has(Section::Start).then(|| outline.count(Section::Start));
    // SAFETY: both functions exist and can be entered, and they take and give nothing.
    unsafe {
        run_segments(instance, pace)?;
        pace.step();
        pace.status()?;
        for function in [start, initialize.map(|export| export.index)].into_iter().flatten() {
            let callee = if function < outline.imported(Space::Function) {
                runtime.callee(instance.record(function))?
            } else {
                Callee::Compiled(instance, function)
            };
            runtime.invoke(callee, Some(instance), stack, ptr::dangling_mut())?;
        }
    }
    Ok(())
}

/// How much more of a buffer a memory could use than at first.
fn growth_bytes(memory: MemoryType) -> usize {
    let [least, most] = [memory.minimum_bytes(), memory.maximum_bytes().unwrap_or(u32::MAX.into())]
        .map(|bytes| bytes.next_multiple_of(GRAIN as u64));
    (most - least).try_into().unwrap_or(usize::MAX)
}

/// Gives each memory that the module defines its least size of the buffer, and a share of the rest.
///
/// # Safety
///
/// The instance is allocated, and the buffer outlives it.
unsafe fn lend_memories(
    instance: InstanceRef,
    buffer: &mut [u8],
    pace: &Pace<'_>,
) -> Result<(), Error> {
    let (module, mut rest) = (&instance.image().declarations, storage::aligned(buffer));
    let (defined, mut needed_bytes) = (module.defined_memories(), module.least_buffer_bytes());
    if needed_bytes > rest.len() as u64 {
        return Err(Error::Memory { needed_bytes, lent_bytes: rest.len() });
    }
    for index in defined.clone() {
        let Some(declared) = module.memory_type(index) else { continue };
        let (least_bytes, mut bytes) = (module.least_bytes_of(index) as usize, rest.len());
        if features::MULTI_MEMORY && index + 1 != defined.end {
            // What the later ones have no use for is left to this one.
            let spare_bytes = bytes - needed_bytes as usize;
            let later = (index + 1..defined.end).filter_map(|index| module.memory_type(index));
            let (sharers, wanted_bytes) =
                later.map(growth_bytes).fold((1, 0_usize), |all, bytes| {
                    (all.0 + usize::from(bytes != 0), all.1.saturating_add(bytes))
                });
            let share = (spare_bytes / sharers).max(spare_bytes.saturating_sub(wanted_bytes));

            let least_bytes = least_bytes.next_multiple_of(GRAIN);
            let unlent_bytes =
                (declared.minimum_bytes() as usize).next_multiple_of(GRAIN) - least_bytes;
            bytes = least_bytes
                + growth_bytes(declared).saturating_add(unlent_bytes).min(share) / GRAIN * GRAIN;
            needed_bytes -= least_bytes as u64;
            pace.spend(defined.len());
        }
        let (own, others) = rest.split_at_mut_checked(bytes).unwrap_or_default();
        let state = MemoryState::new(declared, least_bytes as u64, own, pace)?;
        // SAFETY: the instance has a place for each memory that it defines.
        unsafe { instance.memory_at(index).write(state) };
        rest = others;
    }
    Ok(())
}

/// Takes the instance's storage, and sets its memory and the words that every instance has.
unsafe fn allocate(
    runtime: &mut Runtime,
    module: &Module<'_>,
    memory: &mut [u8],
    pace: &Pace<'_>,
) -> Result<InstanceRef, Error> {
    let image = &module.image;
    let declared = MemoryType::new(0, Some(0));
    let own_memory = MemoryState { items: ptr::dangling_mut(), length: 0, capacity: 0, declared };
    let defines_memory = image.declarations.defined_memories().contains(&0);
    let bytes = size_of::<Prefix>() + image.layout.total_bytes as usize;
    let prefix = runtime.allocate(bytes)?.cast::<Prefix>();
    // SAFETY: the bytes are ours, and hold the prefix and the whole context.
    unsafe {
        clear(prefix.cast(), bytes, pace);
        pace.status()?;
        prefix.write(Prefix {
            image: ptr::from_ref(image).cast(),
            code_address: module.code.address(),
            entry_routine: module.code.address() + image.entry as usize,
            records: prefix.add(1).byte_add(image.layout.record(1) as usize).cast(),
            record_count: image.declarations.records.into(),
            memory: if defines_memory { &raw mut (*prefix).own_memory } else { ptr::null_mut() },
            runtime: ptr::null_mut(),
            entry: runtime.next_entry() as usize,
            stack_pointer: ptr::null_mut(),
            grown_bytes: 0,
            stamp: Stamp::draw(prefix.cast()),
            own_memory,
        });
        let instance = InstanceRef(prefix.add(1).cast());
        (*instance.0).helpers = thimble_core::semantics::helpers::table();
        (*instance.0).target_routine = image.target_routine;
        (*instance.0).trap_observer = observe_trap;
        (*instance.0).pause_handler = Some(pause);
        *instance.word(Word::Service) = service as *const () as usize;
        *instance.word(Word::MemoryCopy) = memory_copy as *const () as usize;
        *instance.word(Word::MemoryFill) = memory_fill as *const () as usize;
        *instance.word(Word::CallOut) = call_out as *const () as usize;
        lend_memories(instance, memory, pace).map(|()| instance)
    }
}

/// Checks each import's type, and stores a pointer to it.
unsafe fn link(
    runtime: &Runtime,
    instance: InstanceRef,
    imports: &mut Imports<'_>,
    pace: &Pace<'_>,
) -> Result<(), Error> {
    let image @ Image { declarations, layout, conduct, .. } = instance.image();
    let mut reader = declarations.outline.reader(Section::Import);
    let mut linked = [0; 5];
    for _ in 0..declarations.outline.count(Section::Import) {
        let import = reader.import();
        let refusal = |cause| Error::from(Refusal { cause, offset: reader.mark as u32 });
        let item = imports(runtime, [import.module, import.name], pace)?;
        pace.spend(4);
        let index = linked[import.space as usize];
        linked[import.space as usize] += 1;
        // SAFETY: the layout has a place for each import, and the store's objects are initialised.
        let fits = unsafe {
            match (import.description, item.ok_or(refusal(Cause::UnknownImport))?) {
                (Description::Function { type_index }, Extern::Func(function)) => {
                    let record = runtime.record(function.0)?;
                    let place = instance.at::<usize>(layout.imported_function(index));
                    *place = record.expose_provenance();
                    // Only the long way takes back the fuel that the code holds.
                    *place.add(IMPORT_CODE as usize) = match *record {
                        Record { key: 0, code: code @ 1.., .. } if !conduct.is_metered() => code,
                        _ => instance.code(
                            image.offset(Routine::Outbound(declarations.canonical(type_index))),
                        ),
                    };
                    let wanted = declarations.signature(type_index);
                    pace.spend((wanted.params.len() + wanted.results.len()) / 16);
                    runtime.callee(record)?.signature() == wanted
                }
                (Description::Table(wanted), Extern::Table(table)) => {
                    let state = table.state(runtime)?;
                    *instance.at(layout.table(index)) = state;
                    let found = (*state).present_type();
                    found.element == wanted.element && found.length.satisfies(wanted.length)
                }
                (Description::Memory(wanted), Extern::Memory(memory)) => {
                    let state = memory.state(runtime)?;
                    match index {
                        0 => (*instance.prefix()).memory = state,
                        _ => *instance.at(layout.memory(index)) = state,
                    }
                    let found = (*state).present_type();
                    found.page_shift == wanted.page_shift && found.pages.satisfies(wanted.pages)
                }
                (Description::Global(wanted), Extern::Global(global)) => {
                    let (bits, found) = global.state(runtime)?;
                    *instance.at(layout.global(index)) = bits;
                    found == wanted
                }
                (Description::Tag { type_index }, Extern::Tag(tag)) if features::EXCEPTIONS => {
                    let (identity, found) = tag.identity(runtime)?;
                    *instance.at(layout.tag(index)) = identity;
                    pace.spend(found.params.len() / 16);
                    found == declarations.signature(type_index)
                }
                _ => false,
            }
        };
        if !fits {
            return Err(refusal(Cause::IncompatibleImport));
        }
    }
    Ok(())
}

/// Initialises the records, tables, tags and globals that the module defines.
unsafe fn define(
    runtime: &mut Runtime,
    instance: InstanceRef,
    pace: &Pace<'_>,
) -> Result<(), Error> {
    let image @ Image { declarations, layout, .. } = instance.image();
    let outline = &declarations.outline;
    let is_plain = !image.conduct.is_watched() && declarations.duties() == (false, false);
    instance.refresh_memory();
    // SAFETY: the layout has a place for each of these.
    unsafe {
        for (type_index, row) in declarations.types.iter().enumerate() {
            pace.spend(1);
            if declarations.open && row.adapters & TypeRow::OUTBOUND != 0 {
                let adapter = instance.code(image.offset(Routine::Outbound(type_index)));
                *instance.at(layout.type_word(type_index)) = adapter;
            }
        }
        for function in outline.imported(Space::Function)..declarations.functions.len() {
            pace.spend(1);
            let Some(record) = instance.record(function).as_mut() else { continue };
            let type_index = declarations.function(function).type_index.into();
            let open_key = instance.at::<usize>(layout.type_word(type_index)).addr();
            let FuncType { params, results } = declarations.signature(type_index);
            *record = Record {
                shape: if is_plain && image.can_enter(function) {
                    shape(params, results)
                } else {
                    0
                },
                inbound: image.offset(Routine::Inbound(type_index)) as u32,
                key: if declarations.open { open_key } else { closed_key(type_index) },
                code: instance.code(image.offset(Routine::Function(function))),
                entry: runtime.next_entry(),
                function: function as u32,
            };
        }
        for table in outline.imported(Space::Table)..declarations.tables.len() {
            instance.table(table).write(TableState::new(declarations.table(table), runtime, pace)?);
        }
        for tag in outline.imported(Space::Tag)..declarations.tag_count() {
            pace.spend(1);
            let word = instance.at::<usize>(layout.tag(tag));
            *word = word.addr();
        }
        initialise_globals(instance, pace);
        if let Some(global) = image.stack_pointer(pace) {
            (*instance.prefix()).stack_pointer = instance.global(global).cast();
        }
    }
    Ok(())
}

/// # Safety
///
/// The instance is linked, and the caller may write to the store.
pub(super) unsafe fn initialise_globals(instance: InstanceRef, pace: &Pace<'_>) {
    let declarations = &instance.image().declarations;
    let mut reader = declarations.outline.reader(Section::Global);
    for global in declarations.outline.imported(Space::Global)..declarations.globals.len() {
        pace.spend(2);
        reader.description(Space::Global);
        // SAFETY: the layout has a place for each global.
        unsafe {
            let (place, constant) = (instance.global(global), reader.constant());
            if is_vector(declarations.global(global).content) {
                let bytes = match constant {
                    Constant::Global(import) => instance.global(import).cast(),
                    _ => declarations
                        .outline
                        .wasm
                        .as_ptr()
                        .add(instance.evaluate_plain(constant) as usize),
                };
                ptr::copy(bytes, place.cast(), 16);
            } else {
                *place = instance.evaluate(constant, pace);
            }
        }
    }
}

/// Copies the active segments, and drops all but the passive ones. It stops early if `pace` gives up.
unsafe fn run_segments(instance: InstanceRef, pace: &Pace<'_>) -> Result<(), Error> {
    let Image { declarations, layout, .. } = instance.image();
    let trap = |kind, offset| located(Trap::new(kind).into(), instance, offset as u32);
    let evaluate = |start| instance.evaluate(start, pace) as u32 as usize;
    // SAFETY: validation checked each segment's target and type, and the layout has its flag.
    unsafe {
        let mut reader = declarations.outline.reader(Section::Element);
        for segment in 0..declarations.elements.len() {
            let (offset, header, count) =
                (reader.position, reader.element_header(), reader.count());
            let mut elements = None;
            if let Mode::Active { target, start } = header.mode {
                let span = (*instance.table(target)).span(evaluate(start), count);
                elements = Some(span.ok_or_else(|| trap(TrapKind::TableOutOfBounds, offset))?);
            }
            *instance.at(layout.element_dropped(segment)) = !matches!(header.mode, Mode::Passive);
            for index in (0..count).take_while(|_| pace.spend(1)) {
                let item = reader.element_item(header.expressions);
                if let Some(elements) = elements {
                    *elements.add(index) = instance.evaluate_plain(item) as usize;
                }
            }
            if !pace.spend(2) {
                return Ok(());
            }
        }
        let mut reader = declarations.outline.reader(Section::Data);
        for segment in 0..declarations.data.len() {
            let (offset, mode, bytes) = (reader.position, reader.data_header(), reader.sized());
            if let Mode::Active { target, start } = mode {
                let to = (*instance.memory_at(target)).span(evaluate(start), bytes.len());
                let to = to.ok_or_else(|| trap(TrapKind::MemoryOutOfBounds, offset))?;
                pace.in_pieces(bytes.len(), &mut |piece| {
                    ptr::copy(bytes.as_ptr().add(piece.start), to.add(piece.start), piece.len());
                    true
                });
                *instance.at(layout.data_dropped(segment)) = true;
            }
            if !pace.spend(2) {
                return Ok(());
            }
        }
    }
    Ok(())
}
