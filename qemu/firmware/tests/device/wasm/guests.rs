//! Reactors, WASI's defaults, dynamic imports, backtraces, exceptions and fuel, as an embedder meets them.

use alloc::vec::Vec;
use core::mem::MaybeUninit;

use thimble_firmware::memory;
use thimble_wasm::wasi::{self, Wasi};
use thimble_wasm::{
    Caller, Error, ExnRef, ExternType, FuelAnswer, Instance, InterruptAnswer, Linker, Module,
    Options, Store, Trap, TrapKind, Val,
};

use super::{FLAG, buffer_in, call, compiler, dirty, limit, store, trap_of};

const GUEST: &[u8] = include_bytes!("../modules/guest.wasm");
const LENT_BYTES: usize = 16 << 10;

/// It grants nothing, and counts the callbacks.
struct Host(u32);

impl Wasi for Host {}

/// The module declares a page.
fn load(options: Options) -> Module<'static> {
    let buffer = &mut buffer_in(memory::take_code_space().unwrap());
    let (storage, options) =
        (dirty(Module::storage_bytes(GUEST).unwrap()), options.partial_memory(LENT_BYTES as u32));
    Module::with_options(&mut compiler(), buffer, GUEST, storage, options).unwrap()
}

/// Given 0 it fails itself, and given 1 it leaves a result of the wrong type. Otherwise it calls the
/// guest: to divide by zero, to do so and carry on, or to throw.
fn visit(mut caller: Caller<Host>, params: &[Val], results: &mut [Val]) -> Result<(), Error> {
    let (instance, stack) = (caller.instance().unwrap(), caller.stack());
    let mut call = |name, value| {
        instance.get_typed_func::<i32, i32>(&caller, name)?.call(&mut caller, stack, value)
    };
    results[0] = match params {
        [Val::I32(0)] => return Err(Trap::host(9).into()),
        [Val::I32(1)] => Val::F32(1.0),
        [Val::I32(2)] => Val::I32(call("divide", 0)?),
        [Val::I32(3)] => return Err(Trap::host(trap_of(call("divide", 0)).kind() as u32).into()),
        _ => Val::I32(call("throw", 77)?),
    };
    Ok(())
}

fn start<'s>(store: &mut Store<'s, Host>, module: &'s Module<'s>) -> Result<Instance, Error> {
    let (mut linker, import) = (Linker::<6>::new(), module.imports().next().unwrap());
    let ExternType::Func(ty) = import.ty() else { unreachable!() };
    linker.func_new(store, import.module(), import.name(), ty, visit)?;
    wasi::link(&mut linker, store, module)?;
    linker.instantiate_and_start(store, limit(), module, dirty(LENT_BYTES))
}

fn names<'a>(store: &'a Store<Host>) -> Vec<&'a str> {
    store.backtrace().iter().map(|frame| frame.name(store).unwrap()).collect()
}

suite! {
    fn a_reactor_is_initialised_once_and_is_granted_nothing() {
        let (module, store) = (load(Options::new()), &mut store(Host(0)));
        let instance = start(store, &module).unwrap();
        let starts = instance.get_global(store, "starts").unwrap();
        assert_eq!(starts.get(store), Ok(Val::I32(1)));
        instance.reset(store, limit()).unwrap();
        assert_eq!(starts.get(store), Ok(Val::I32(1)));
        assert_eq!(instance.get_memory(store, "memory").unwrap().data(store).unwrap().len(), LENT_BYTES);

        let allocations = memory::allocations();
        assert_eq!(call(store, instance, "ask", ()), Ok((8, 28, 52, 0)));
        assert_eq!(wasi::run(store, limit(), instance), Ok(300));
        assert_eq!(memory::allocations(), allocations);
    }

    fn a_backtrace_goes_on_past_the_host() {
        let (module, mut frames) = (load(Options::new()), [MaybeUninit::uninit(); 3]);
        let store = &mut store(Host(0));
        store.set_backtrace(&mut frames);
        let instance = start(store, &module).unwrap();
        let fail = |store: &mut Store<Host>, name, way: i32| call::<i32, _>(store, instance, name, way).unwrap_err();
        let trap = *fail(store, "outer", 2).as_trap().unwrap();
        assert_eq!(names(store), ["divide", "middle", "outer"]);
        assert_eq!(store.backtrace()[0].offset(), trap.offset());
        assert_eq!(GUEST[store.backtrace()[1].offset().unwrap() as usize..][..2], [0x10, 0]);
        // The buffer has no room for `catch`.
        fail(store, "catch", 2);
        assert_eq!(names(store), ["divide", "middle", "outer"]);
        for way in [0, 3] {
            fail(store, "outer", way);
            assert_eq!(names(store), ["middle", "outer"]);
        }
        assert_eq!(fail(store, "outer", 1), Error::TypeMismatch);
        assert_eq!(fail(store, "outer", 4).as_trap().map(Trap::kind), Some(TrapKind::UncaughtException));
        assert_eq!(names(store), ["throw"]);
    }

    fn an_exception_passes_through_the_host_and_has_a_bounded_place() {
        let (module, store) = (load(Options::new()), &mut store(Host(0)));
        store.set_exception_limit(1);
        let instance = start(store, &module).unwrap();
        assert_eq!(call(store, instance, "catch", 4), Ok(77));
        let first: Option<ExnRef> = call(store, instance, "hold", 5).unwrap();
        assert_eq!(call(store, instance, "open", first), Ok(5));
        let second: Option<ExnRef> = call(store, instance, "hold", 6).unwrap();
        assert_eq!(trap_of(call::<i32, _>(store, instance, "open", first)).kind(), TrapKind::LostException);
        assert_eq!(call(store, instance, "open", second), Ok(6));
    }

    fn the_host_adds_fuel_until_it_has_had_enough() {
        let (module, store) = (load(Options::new().fuel(true)), &mut store(Host(0)));
        assert_eq!(trap_of(start(store, &module)).kind(), TrapKind::OutOfFuel);
        let store = &mut super::store(Host(0));
        store.set_on_out_of_fuel(|Host(count)| {
            *count += 1;
            if *count <= 30 { FuelAnswer::Add(7) } else { FuelAnswer::Trap }
        });
        let instance = start(store, &module).unwrap();
        assert_eq!(call(store, instance, "sum", 100), Ok(5050.0_f32));
        // One for `_initialize`, one for the call, and one for each round.
        assert_eq!((store.data().0, store.fuel()), (15, 15 * 7 - 102));
        assert_eq!(trap_of(call::<f32, _>(store, instance, "sum", 0)).kind(), TrapKind::OutOfFuel);
        assert_eq!((store.data().0, store.fuel()), (31, 0));
    }

    fn a_long_copy_heeds_the_flag_and_a_store_with_fuel_wants_a_meter() {
        let (module, store) = (load(Options::new().interruptible(true)), &mut store(Host(0)));
        let instance = start(store, &module).unwrap();
        store.set_interrupt(&FLAG, |Host(count)| {
            *count += 1;
            FLAG.raise();
            if *count == 8 { InterruptAnswer::Trap } else { InterruptAnswer::Continue }
        });
        let memory = instance.get_memory(store, "memory").unwrap();
        memory.data_mut(store).unwrap().iter_mut().zip(0_u32..).for_each(|(byte, at)| *byte = (at % 251) as u8);
        FLAG.raise();
        assert_eq!(call(store, instance, "shift", ()), Ok(()));
        assert!(memory.data(store).unwrap()[1..=16000].iter().zip(0_u32..).all(|(&byte, at)| byte == (at % 251) as u8));
        // Once on entry, and before each of four pieces.
        assert_eq!(store.data().0, 5);
        let trap = trap_of(call::<(), _>(store, instance, "shift", ()));
        assert_eq!((trap.kind(), GUEST[trap.offset().unwrap() as usize]), (TrapKind::Interrupted, 0xfc));
        store.set_fuel(100);
        assert_eq!(call::<(), _>(store, instance, "shift", ()), Err(Error::NotMetered));
    }
}
