//! The embedding API and the sandbox, with real code.

mod crossings;
mod guests;
mod plugins;
mod recovery;
mod stores;
mod vectors;

use alloc::boxed::Box;
use alloc::vec;
use core::mem::MaybeUninit;

use thimble_core::Compiler;
use thimble_core::code::{CodeBuffer, CodeSlot};
use thimble_firmware::native::PLATFORM;
use thimble_firmware::{memory, stack, timer};
use thimble_wasm::{
    Caller, Cause, Error, Instance, Interrupt, InterruptAnswer, Linker, Module, Options,
    StackLimit, Store, Trap, TrapKind, Val, WasmTypes,
};

const PLUGIN: &[u8] = include_bytes!("../modules/plugin.wasm");
const RUNAWAY: &[u8] = include_bytes!("../modules/runaway.wasm");
const ENDLESS_START: &[u8] = include_bytes!("../modules/endless-start.wasm");
const STATEFUL: &[u8] = include_bytes!("../modules/stateful.wasm");
const TENANT: &[u8] = include_bytes!("../modules/tenant.wasm");

const STALE: u8 = 0xa5;
static FLAG: Interrupt = Interrupt::new();

fn compiler() -> Compiler {
    Compiler::new(thimble_targets::host().unwrap(), thimble_core::Options::new()).unwrap()
}

fn buffer_in(space: &'static mut [u8]) -> CodeBuffer<'static> {
    CodeBuffer::new(space, Box::leak(Box::<[CodeSlot; 3]>::default()), &PLATFORM)
}

/// Bytes on an 8-byte boundary, which hold something that a guest must never see.
fn dirty(length: usize) -> &'static mut [u8] {
    let bytes = vec![STALE; length + 7].leak();
    let padding = bytes.as_ptr().align_offset(8);
    &mut bytes[padding..][..length]
}

fn load_into(buffer: &mut CodeBuffer<'static>, wasm: &'static [u8]) -> Module<'static> {
    let (storage, options) =
        (dirty(Module::storage_bytes(wasm).unwrap()), Options::new().interruptible(true));
    Module::with_options(&mut compiler(), buffer, wasm, storage, options).unwrap()
}

fn load(wasm: &'static [u8]) -> Module<'static> {
    load_into(&mut buffer_in(memory::take_code_space().unwrap()), wasm)
}

fn load_all<const COUNT: usize>(binaries: [&'static [u8]; COUNT]) -> [Module<'static>; COUNT] {
    let mut buffer = buffer_in(memory::take_code_space().unwrap());
    binaries.map(|wasm| load_into(&mut buffer, wasm))
}

fn store<'s, T>(data: T) -> Store<'s, T> {
    Store::new(vec![MaybeUninit::new(STALE); 2048].leak(), data)
}

fn limit() -> StackLimit {
    // SAFETY: the image's stack is far larger.
    unsafe { StackLimit::below_here(32 << 10) }
}

fn call<Results: WasmTypes, T>(
    store: &mut Store<T>,
    instance: Instance,
    name: &str,
    params: impl WasmTypes,
) -> Result<Results, Error> {
    instance.get_typed_func(store, name)?.call(store, limit(), params)
}

fn trap_of<V>(outcome: Result<V, Error>) -> Trap {
    *outcome.err().unwrap().as_trap().unwrap()
}

fn checksum(mut caller: Caller<u32>, start: u32, length: u32) -> Result<u64, Trap> {
    let bytes = caller.memory().get(start as usize..).and_then(|rest| rest.get(..length as usize));
    Ok(bytes.ok_or(Trap::host(22))?.iter().fold(0, |sum, &byte| sum << 8 | u64::from(byte)))
}

/// Counts its calls. Given a depth it descends, given -1 it recurses for ever, given -2 it grows
/// the memory, and given -3 it calls something that traps and carries on.
fn visit(mut caller: Caller<u32>, request: i32) -> Result<i32, Error> {
    *caller.data_mut() += 1;
    let (instance, stack) = (caller.instance().unwrap(), caller.stack());
    let descend = instance.get_typed_func::<i32, i32>(&caller, "descend")?;
    match request {
        0 => Ok(0),
        -1 => descend.call(&mut caller, stack, -1),
        -2 => instance.get_memory(&caller, "memory").unwrap().grow(&mut caller, 4096).map(|_| 0),
        -3 => {
            let divide = instance.get_typed_func::<(i32, i32), (i32, i32)>(&caller, "divide")?;
            Ok(trap_of(divide.call(&mut caller, stack, (1, 0))).kind() as i32)
        }
        depth => descend.call(&mut caller, stack, depth - 1),
    }
}

fn plugin<'s>(
    store: &mut Store<'s, u32>,
    module: &'s Module,
    memory: &'s mut [u8],
) -> Result<Instance, Error> {
    let mut linker = Linker::<2>::new();
    linker
        .func_wrap(store, "host", "checksum", checksum)?
        .func_wrap(store, "host", "visit", visit)?;
    linker.instantiate_and_start(store, limit(), module, memory)
}

suite! {
    fn a_host_function_reads_memory_and_traps() {
        let (module, store) = (load(PLUGIN), &mut store(0));
        let instance = plugin(store, &module, dirty(4096)).unwrap();
        assert_eq!(call(store, instance, "checksum", (16, 7)), Ok(u64::from_be_bytes(*b"\0thimble")));
        let trap = trap_of(call::<u64, _>(store, instance, "checksum", (4090, 7)));
        assert_eq!((trap.host_code(), trap.function()), (Some(22), Some(2)));
        assert_eq!(PLUGIN[trap.offset().unwrap() as usize..][..2], [0x10, 0], "call 0");
    }

    fn a_host_function_calls_back_in() {
        let (module, store) = (load(PLUGIN), &mut store(0));
        let instance = plugin(store, &module, dirty(4096)).unwrap();
        assert_eq!((call(store, instance, "descend", 4), *store.data()), (Ok(4 + 3 + 2 + 1), 5));
        assert_eq!(call(store, instance, "descend", -3), Ok(TrapKind::DivisionByZero as i32 - 3));
        assert_eq!(trap_of(call::<i32, _>(store, instance, "descend", -1)).kind(), TrapKind::StackOverflow);
        assert_eq!(call(store, instance, "descend", 2), Ok(3));
    }

    fn a_trap_names_its_place_and_leaves_the_instance_usable() {
        let (module, store) = (load(PLUGIN), &mut store(0));
        let instance = plugin(store, &module, dirty(4096)).unwrap();
        let trap = trap_of(call::<(i32, i32), _>(store, instance, "divide", (i32::MIN, -1)));
        assert_eq!((trap.kind(), trap.function()), (TrapKind::IntegerOverflow, Some(4)));
        assert_eq!(PLUGIN[trap.offset().unwrap() as usize], 0x6d, "i32.div_s");
        assert_eq!(call(store, instance, "divide", (-7, 2)), Ok((-3, -1)));
    }

    fn memory_is_clean_and_grows_to_what_was_lent() {
        let (module, store) = (load(PLUGIN), &mut store(0));
        let (roomy, tight) = (plugin(store, &module, dirty(9000)).unwrap(), plugin(store, &module, dirty(5000)).unwrap());
        assert_eq!(trap_of(call::<i32, _>(store, roomy, "last_byte", 0)).kind(), TrapKind::MemoryOutOfBounds);
        assert_eq!(call(store, roomy, "last_byte", -2), Ok(0));
        assert_eq!(call(store, roomy, "grow", 1), Ok(-1));
        assert!(!roomy.get_memory(store, "memory").unwrap().data(store).unwrap().contains(&STALE));
        assert_eq!([905, 904].map(|bytes| call(store, tight, "grow", bytes)), [Ok(-1), Ok(4096)]);
    }

    fn slips_are_errors_that_leave_the_store_as_it_was() {
        let (module, store, other) = (load(PLUGIN), &mut store(0), &mut store(0));
        let small = plugin(store, &module, dirty(4000));
        assert!(matches!(small, Err(Error::Memory { needed_bytes: 4096, lent_bytes: 4000, .. })));
        let free_bytes = store.free_bytes();
        let unlinked = Instance::new(store, limit(), &module, &[], dirty(4096));
        assert!(matches!(unlinked, Err(Error::Refused { cause: Cause::UnknownImport, .. })));
        assert_eq!(store.free_bytes(), free_bytes);

        let instance = plugin(store, &module, dirty(4096)).unwrap();
        assert_eq!(call::<i32, _>(store, instance, "missing", ()), Err(Error::UnknownExport));
        assert_eq!(call::<i32, _>(store, instance, "grow", 1_i64), Err(Error::TypeMismatch));
        let grow = instance.get_func(store, "grow").unwrap();
        assert_eq!(grow.call(store, limit(), &[Val::I32(0)], &mut []), Err(Error::TypeMismatch));
        assert_eq!(grow.call(other, limit(), &[Val::I32(0)], &mut [Val::I32(0)]), Err(Error::ForeignHandle));
        let total = instance.get_global(store, "total").unwrap();
        assert_eq!(total.set(store, Val::F32(1.0)), Err(Error::TypeMismatch));
        assert_eq!(total.set(store, Val::I32(9)).and_then(|()| total.get(store)), Ok(Val::I32(9)));
    }

    fn an_instance_takes_exactly_what_its_module_says() {
        let (module, store) = (load(RUNAWAY), &mut store(()));
        let free_bytes = store.free_bytes();
        Instance::new(store, limit(), &module, &[], &mut []).unwrap();
        assert_eq!(free_bytes - store.free_bytes(), module.instance_bytes());
    }

    fn nothing_calls_the_global_allocator() {
        let (compiler, buffer) = (&mut compiler(), &mut buffer_in(memory::take_code_space().unwrap()));
        let (storage, linear, store) = (dirty(1024), dirty(4096), &mut store(0));
        let allocations = memory::allocations();
        let module = Module::new(compiler, buffer, PLUGIN, storage).unwrap();
        let instance = plugin(store, &module, linear).unwrap();
        assert_eq!(call(store, instance, "descend", 3), Ok(6));
        assert_eq!(memory::allocations(), allocations);
    }

    fn a_timer_interrupt_pauses_and_then_stops_an_endless_loop() {
        let (module, store) = (load(RUNAWAY), &mut store(0));
        store.set_interrupt(&FLAG, |ticks| {
            *ticks += 1;
            if *ticks == 3 {
                return InterruptAnswer::Trap;
            }
            // SAFETY: the handler only stores to a flag.
            unsafe { timer::after(2000, || FLAG.raise()) };
            InterruptAnswer::Continue
        });
        let instance = Instance::new(store, limit(), &module, &[], &mut []).unwrap();
        // SAFETY: as above.
        unsafe { timer::after(2000, || FLAG.raise()) };
        let trap = trap_of(call::<(), _>(store, instance, "spin", ()));
        assert_eq!((trap.kind(), trap.function(), *store.data()), (TrapKind::Interrupted, Some(0), 3));
        assert_eq!(call(store, instance, "add", 5), Ok(5));
    }

    fn a_timer_interrupt_stops_a_start_function() {
        let (module, store) = (load(ENDLESS_START), &mut store(()));
        store.set_interrupt(&FLAG, |()| InterruptAnswer::Trap);
        // SAFETY: the handler only stores to a flag.
        unsafe { timer::after(2000, || FLAG.raise()) };
        assert_eq!(trap_of(Instance::new(store, limit(), &module, &[], &mut [])).kind(), TrapKind::Interrupted);
    }

    fn endless_recursion_stays_within_a_small_stack() {
        const TASK_BYTES: usize = 2048;
        let (module, store) = (load(RUNAWAY), &mut store(()));
        let instance = Instance::new(store, limit(), &module, &[], &mut []).unwrap();
        let recurse = instance.get_typed_func::<i64, i64>(store, "recurse").unwrap();
        // SAFETY: the real stack is far larger.
        let small = unsafe { StackLimit::below_here(TASK_BYTES) };
        let (outcome, used_bytes) = stack::measure(|| recurse.call(store, small, 0));
        let trap = trap_of(outcome);
        assert_eq!((trap.kind(), trap.function()), (TrapKind::StackOverflow, Some(1)));
        assert!((TASK_BYTES / 2..TASK_BYTES + StackLimit::RUNTIME_RESERVE_BYTES).contains(&used_bytes), "{used_bytes}");
        assert_eq!(call(store, instance, "add", 5), Ok(5));
    }

    fn moved_code_runs_two_instances() {
        let (first_space, second_space) = memory::take_code_space().unwrap().split_at_mut(0x1_0010);
        let (first_address, second_address) = (first_space.as_ptr().addr(), second_space.as_ptr().addr());
        let (mut first, mut second) = (buffer_in(first_space), buffer_in(second_space));
        let mut module = load_into(&mut first, RUNAWAY);
        module.move_code(&mut second).unwrap();
        let _overwritten = first.copy(&vec![0; 0x1_0000]).unwrap();
        let functions_at = |start| (start..start + module.code_bytes()).filter_map(|address| module.function_at(address));
        assert_eq!((functions_at(first_address).max(), functions_at(second_address).max()), (None, Some(4)));

        let store = &mut store(());
        let [one, other] = [(); 2].map(|()| Instance::new(store, limit(), &module, &[], &mut []).unwrap());
        let totals = [(one, 5), (other, 70), (one, 1)].map(|(instance, amount)| call(store, instance, "add", amount));
        assert_eq!(totals, [Ok(5), Ok(70), Ok(6)]);
        assert_eq!(call(store, other, "root", 49.5), Ok(7.0));
    }
}
