//! What a store keeps apart: its handles from another's, and one guest from the rest.

use core::mem::MaybeUninit;
use core::ops::ControlFlow;

use thimble_firmware::memory;
use thimble_wasm::{Error, Func, Instance, InterruptAnswer, Linker, Module, Options, Store, Val};

use super::{
    ENDLESS_START, FLAG, RUNAWAY, STATEFUL, TENANT, buffer_in, call, compiler, dirty, limit, load,
    load_all, store,
};

/// `(module (memory (export "m") 2))`, which takes several steps to clear.
const TWO_PAGES: &[u8] = b"\0asm\x01\0\0\0\x05\x03\x01\0\x02\x07\x05\x01\x01m\x02\0";

/// Allows as many steps as the store's data says.
fn count_down(left: &mut u32) -> ControlFlow<()> {
    left.checked_sub(1).map_or(ControlFlow::Break(()), |fewer| {
        *left = fewer;
        ControlFlow::Continue(())
    })
}

fn is_abandoned(error: Error) -> bool {
    matches!(error, Error::Compile { error: thimble_core::Error::Abandoned, .. })
}

/// Grows the instance's table in ever smaller steps, until not one element more can be had.
fn exhaust(store: &mut Store<()>, instance: Instance) {
    for step in [4096, 64, 1] {
        while call::<i32, _>(store, instance, "grow", step).unwrap() != -1 {}
    }
}

suite! {
    fn instantiating_and_resetting_can_be_abandoned_at_any_step() {
        let (module, store) = (load(TWO_PAGES), &mut store(0));
        store.set_on_step(count_down);
        let (free_bytes, mut steps) = (store.free_bytes(), 0);
        let instance = loop {
            *store.data_mut() = steps;
            match Instance::new(store, limit(), &module, &[], dirty(2 << 16)) {
                Ok(instance) => break instance,
                Err(error) => assert!(is_abandoned(error) && store.free_bytes() == free_bytes, "{error}"),
            }
            steps += 1;
        };
        assert!(steps > 3, "{steps}");
        let memory = instance.get_memory(store, "m").unwrap();
        for allowed in 0..=steps {
            memory.data_mut(store).unwrap().fill(1);
            *store.data_mut() = allowed;
            assert_eq!(instance.reset(store, limit()).map_err(is_abandoned), if allowed < steps { Err(true) } else { Ok(()) });
        }
        assert!(memory.data(store).unwrap().iter().all(|&byte| byte == 0));
    }

    fn every_handle_kept_across_a_swap_is_foreign() {
        const FOREIGN: Option<Error> = Some(Error::ForeignHandle);
        let [module, tenant] = load_all([STATEFUL, TENANT]);
        let mut storage = [MaybeUninit::new(0); 2048];
        let old = &mut Store::new(&mut storage, ());
        let host = Func::wrap(old, || {}).unwrap();
        let instance = Instance::new(old, limit(), &module, &[], dirty(64)).unwrap();
        let change = instance.get_typed_func::<(), ()>(old, "change").unwrap();
        let (memory, table) = (instance.get_memory(old, "memory").unwrap(), instance.get_table(old, "table").unwrap());
        let (global, reference) = (instance.get_global(old, "starts").unwrap(), table.get(old, 0).unwrap());
        let (mut by_instance, mut by_item) = (Linker::<1>::new(), Linker::<2>::new());
        by_instance.instance("owner", instance).unwrap();
        by_item.define("owner", "memory", memory).unwrap().define("owner", "table", table).unwrap();

        for filler in [None, Some(0), Some(0xff)] {
            filler.inspect(|&byte| storage.fill(MaybeUninit::new(byte)));
            let new = &mut Store::new(&mut storage, ());
            assert_ne!(Func::wrap(new, || {}).unwrap(), host);
            let successor = Instance::new(new, limit(), &module, &[], dirty(64)).unwrap();
            assert_eq!(change.call(new, limit(), ()).err(), FOREIGN);
            assert_eq!([host, change.func()].map(|it| it.call(new, limit(), &[], &mut []).err()), [FOREIGN; 2]);
            assert_eq!([memory.data(new).err(), table.get(new, 0).err(), global.get(new).err()], [FOREIGN; 3]);
            assert_eq!([call::<(), _>(new, instance, "change", ()).err(), instance.reset(new, limit()).err()], [FOREIGN; 2]);
            assert_eq!(instance.get_export(new, "change"), None);
            assert_eq!(successor.get_table(new, "table").unwrap().set(new, 0, reference).err(), FOREIGN);
            assert_eq!(call(new, successor, "change", ()), Ok(()));
            assert_eq!(by_instance.instantiate_and_start(new, limit(), &tenant, &mut []).err(), FOREIGN);
            assert_eq!(by_item.instantiate_and_start(new, limit(), &tenant, &mut []).err(), FOREIGN);
        }
    }

    fn a_flag_that_a_module_would_ignore_is_an_error_unless_that_was_asked_for() {
        let (compiler, buffer) = (&mut compiler(), &mut buffer_in(memory::take_code_space().unwrap()));
        let [deaf, endless] = [RUNAWAY, ENDLESS_START].map(|wasm| Module::new(compiler, buffer, wasm, dirty(512)).unwrap());
        let trusted = Module::with_options(compiler, buffer, RUNAWAY, dirty(512), Options::new().interruptible(false)).unwrap();
        let store = &mut store(());
        let [before, exempt] = [&deaf, &trusted].map(|module| Instance::new(store, limit(), module, &[], &mut []).unwrap());
        assert_eq!(call(store, before, "add", 5), Ok(5));

        store.set_interrupt(&FLAG, |()| InterruptAnswer::Trap);
        FLAG.raise();
        let free_bytes = store.free_bytes();
        assert_eq!(call::<i32, _>(store, before, "add", 5), Err(Error::NotInterruptible));
        assert_eq!(before.reset(store, limit()), Err(Error::NotInterruptible));
        assert_eq!([&deaf, &endless].map(|module| Instance::new(store, limit(), module, &[], &mut [])), [Err(Error::NotInterruptible); 2]);
        assert_eq!(store.free_bytes(), free_bytes);
        let later = Instance::new(store, limit(), &trusted, &[], &mut []).unwrap();
        assert_eq!([exempt, later].map(|instance| call(store, instance, "add", 5)), [Ok(5); 2]);
    }

    fn a_guests_tables_take_at_most_half_of_what_is_free_unless_a_limit_is_set() {
        let (module, mut storage) = (load(STATEFUL), [MaybeUninit::uninit(); 16 << 10]);
        let store = &mut Store::new(&mut storage, ());
        let guests = [(); 3].map(|()| {
            let (guest, free_bytes) = (Instance::new(store, limit(), &module, &[], dirty(16)).unwrap(), store.free_bytes());
            exhaust(store, guest);
            assert!((free_bytes / 2..free_bytes / 2 + 16).contains(&store.free_bytes()), "{} of {free_bytes}", store.free_bytes());
            guest
        });
        let (table, free_bytes) = (guests[2].get_table(store, "table").unwrap(), store.free_bytes());
        assert_eq!(guests[2].reset(store, limit()), Ok(()));
        exhaust(store, guests[2]);
        assert_eq!(store.free_bytes(), free_bytes);

        assert!(table.grow(store, 8, Val::FuncRef(None)).is_ok(), "the host is not held to the share");
        store.set_table_limit(u32::MAX);
        exhaust(store, guests[2]);
        assert!(store.free_bytes() < 8);
    }
}
