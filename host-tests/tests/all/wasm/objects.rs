//! The memories, tables and globals that the host defines, which need no compiled code.

use std::mem::MaybeUninit;

use thimble_wasm::{
    Error, Extern, Func, Global, Linker, Memory, MemoryType, Mutability, Store, Table, TableType,
    TrapKind, Val, ValType,
};

const NULL: Val = Val::FuncRef(None);

#[test]
fn a_memory_grows_into_zeros_until_its_buffer_or_its_type_ends() {
    #[repr(align(8))]
    struct Buffer([u8; 16]);

    for (maximum, most) in [(None, 16), (Some(9), 9)] {
        let (mut storage, mut buffer) = ([MaybeUninit::uninit(); 256], Buffer([0xa5; 16]));
        let store = &mut Store::new(&mut storage, ());
        let declared = MemoryType::new(4, maximum).with_byte_pages();
        let memory = Memory::new(store, declared, &mut buffer.0).unwrap();
        memory.data_mut(store).unwrap().fill(7);
        assert_eq!(memory.grow(store, most - 3), Err(Error::CannotGrow));
        assert_eq!(memory.grow(store, most - 4), Ok(4));
        let expected = [vec![7; 4], vec![0; most as usize - 4]].concat();
        assert_eq!(memory.data(store), Ok(&*expected));
        let present = memory.ty(store).unwrap();
        assert_eq!((present.page_bytes(), present.minimum_bytes()), (1, most.into()));
    }
}

#[test]
fn a_buffer_below_the_minimum_is_refused_with_both_sizes() {
    let (mut storage, mut buffer) = ([MaybeUninit::uninit(); 256], [0; 64]);
    let made =
        Memory::new(&mut Store::new(&mut storage, ()), MemoryType::new(1, None), &mut buffer);
    assert!(matches!(made, Err(Error::Memory { needed_bytes: 65536, lent_bytes: 57..=64, .. })));
}

#[test]
fn a_table_keeps_its_elements_as_it_moves_and_stops_at_the_limit() {
    let mut storage = [MaybeUninit::uninit(); 1024];
    let store = &mut Store::new(&mut storage, ());
    let table = Table::new(store, TableType::new(ValType::FuncRef, 4, None), NULL).unwrap();
    let function = Val::FuncRef(Some(Func::wrap(store, || {}).unwrap()));
    table.set(store, 3, function).unwrap();
    assert_eq!(table.grow(store, 1, NULL), Ok(4));
    assert_eq!([3, 4].map(|index| table.get(store, index)), [Ok(function), Ok(NULL)]);
    let beyond = table.get(store, 5).unwrap_err();
    assert_eq!(beyond.as_trap().map(|trap| trap.kind()), Some(TrapKind::TableOutOfBounds));
    assert_eq!(table.set(store, 0, Val::ExternRef(None)), Err(Error::TypeMismatch));

    // The move left room to spare, which the limit covers too.
    store.set_table_limit(6);
    assert_eq!(table.grow(store, 2, NULL), Err(Error::CannotGrow));
    assert_eq!(table.grow(store, 1, NULL), Ok(5));
    store.set_table_limit(0);
    assert_eq!(table.grow(store, 0, NULL), Ok(6));
}

#[test]
fn a_global_keeps_its_type_and_a_constant_its_value() {
    let mut storage = [MaybeUninit::uninit(); 256];
    let store = &mut Store::new(&mut storage, ());
    let [constant, variable] = [Mutability::Const, Mutability::Var]
        .map(|mutability| Global::new(store, Val::I64(-1), mutability).unwrap());
    assert_eq!(constant.set(store, Val::I64(0)), Err(Error::ImmutableGlobal));
    assert_eq!(variable.set(store, Val::I32(0)), Err(Error::TypeMismatch));
    assert_eq!([constant, variable].map(|global| global.get(store)), [Ok(Val::I64(-1)); 2]);
    let declared = variable.ty(store).unwrap();
    assert_eq!((declared.content(), declared.mutability()), (ValType::I64, Mutability::Var));
    assert_eq!(Extern::from(variable).into_global(), Some(variable));
    assert_eq!(Extern::from(variable).into_func(), None);
}

#[test]
fn a_full_linker_or_store_takes_nothing() {
    let mut storage = [MaybeUninit::uninit(); Store::<()>::OBJECT_BYTES + 7];
    let (store, mut linker) = (&mut Store::new(&mut storage, ()), Linker::<1>::new());
    linker.func_wrap(store, "env", "first", || {}).unwrap();
    let free_bytes = store.free_bytes();
    assert_eq!(linker.func_wrap(store, "env", "second", || {}).err(), Some(Error::LinkerFull));
    let long = Table::new(store, TableType::new(ValType::FuncRef, 100, None), NULL);
    assert!(matches!(long, Err(Error::Storage { .. })));
    assert_eq!(store.free_bytes(), free_bytes);
}
