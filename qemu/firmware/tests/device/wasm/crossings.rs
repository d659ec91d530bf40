//! The short ways across an instance's border give what the long ones do.

use thimble_wasm::{Caller, Error, Instance, Linker, Module, Store, Trap, Val};

use super::{call, dirty, limit, load, store, trap_of};

const DIRECT: &[u8] = include_bytes!("../modules/direct.wasm");

/// Given 0 it fails, and otherwise it grows the memory.
fn ask(mut caller: Caller<()>, bytes: u32) -> Result<i32, Error> {
    if bytes == 0 {
        return Err(Trap::host(7).into());
    }
    let memory = caller.instance().unwrap().get_memory(&caller, "memory").unwrap();
    memory.grow(&mut caller, bytes).map(|_| -5)
}

fn host(store: &mut Store<()>) -> Linker<'static, 3> {
    let mut linker = Linker::new();
    let mix =
        |a: i32, b: i64, c: f32, d: f64, e: u32, f: u64, g: f64, h: i32, i: i64, j: f32, k: i32| {
            (i64::from(a + h + k) + b + i) as f64
                + (u64::from(e) + f) as f64
                + f64::from(c + j)
                + d
                + g
        };
    linker.func_wrap(store, "host", "mix", mix).unwrap();
    linker.func_wrap(store, "host", "wide", |value: i64| value.rotate_left(32)).unwrap();
    linker.func_wrap(store, "host", "ask", ask).unwrap();
    linker
}

fn start<'s>(store: &mut Store<'s, ()>, module: &'s Module<'s>) -> Instance {
    host(store).instantiate_and_start(store, limit(), module, dirty(64)).unwrap()
}

suite! {
    fn every_type_reaches_a_host_function() {
        let (module, store) = (load(DIRECT), &mut store(()));
        let instance = start(store, &module);
        assert_eq!(call(store, instance, "mix", ()), Ok(0x2_0000_0000_u64 as f64 + 879.75));
        assert_eq!(call(store, instance, "wide", 0x8000_0001_0000_0002_u64), Ok(0x2_8000_0001_u64));
    }

    fn a_failure_stops_the_guest_and_growth_is_seen_at_once() {
        let (module, store) = (load(DIRECT), &mut store(()));
        let instance = start(store, &module);
        let after = instance.get_global(store, "after").unwrap();
        for name in ["ask", "ask_indirectly"] {
            assert_eq!(trap_of(call::<i32, _>(store, instance, name, 0)).host_code(), Some(7));
        }
        assert_eq!(after.get(store), Ok(Val::I32(0)));
        assert_eq!(call(store, instance, "ask_indirectly", 2), Ok(-5));
        assert_eq!((call(store, instance, "ask", 8), after.get(store)), (Ok(-5), Ok(Val::I32(11))));
    }

    fn values_and_failures_cross_between_instances() {
        let (module, store) = (load(DIRECT), &mut store(()));
        let inner = start(store, &module);
        let mix = host(store).get(store, &module.imports().next().unwrap()).unwrap().unwrap();
        let [wide, ask] = ["wide", "ask"].map(|name| inner.get_func(store, name).unwrap().into());
        let outer = Instance::new(store, limit(), &module, &[mix, wide, ask], dirty(64)).unwrap();
        assert_eq!(call(store, outer, "wide", 1_i64), Ok(1_i64 << 32));
        assert_eq!(trap_of(call::<i32, _>(store, outer, "ask", 0)).host_code(), Some(7));
        assert_eq!(call(store, outer, "ask", 3), Ok(-5));
        let sizes = [inner, outer].map(|instance| instance.get_global(store, "after").unwrap().get(store));
        assert_eq!(sizes, [Ok(Val::I32(4)), Ok(Val::I32(1))]);
    }

    fn a_typed_function_serves_no_other_store() {
        let (module, store, other) = (load(DIRECT), &mut store(()), &mut store(()));
        let wide = start(store, &module).get_typed_func::<i64, i64>(store, "wide").unwrap();
        start(other, &module);
        assert_eq!(wide.call(other, limit(), 1), Err(Error::ForeignHandle));
    }
}
