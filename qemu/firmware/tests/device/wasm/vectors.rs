//! `v128` in the embedding API.

use thimble_wasm::{Caller, Linker, Val};

use super::{call, limit, load, store};

const VECTORS: &[u8] = include_bytes!("../modules/vectors.wasm");

const fn lanes(low: u64, high: u64) -> u128 {
    (high as u128) << 64 | low as u128
}

suite! {
    fn vectors_cross_in_calls_and_globals() {
        let (module, store) = (load(VECTORS), &mut store(()));
        let mut linker = Linker::<1>::new();
        let mix = |_: Caller<()>, tag: u32, total: u128, more: u128| total + (more << 8) + u128::from(tag);
        linker.func_wrap(store, "host", "mix", mix).unwrap();
        let instance = linker.instantiate_and_start(store, limit(), &module, &mut []).unwrap();
        let total = instance.get_global(store, "total").unwrap();

        let typed = call(store, instance, "accumulate", (0x5_0000, lanes(0x10, 0x20)));
        assert_eq!(typed, Ok((lanes(0x5_1011, 0x2022), 0x5_0000)));
        assert_eq!(total.get(store), Ok(Val::V128(lanes(0x11, 0x22))));

        total.set(store, Val::V128(lanes(u64::MAX, 7))).unwrap();
        let mut results = [Val::I32(0); 2];
        let accumulate = instance.get_func(store, "accumulate").unwrap();
        accumulate.call(store, limit(), &[Val::I32(3), Val::V128(1)], &mut results).unwrap();
        assert_eq!(results, [Val::V128(lanes(0x103, 7)), Val::I32(3)]);
    }
}
