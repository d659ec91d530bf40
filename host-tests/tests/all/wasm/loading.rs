//! Compiling a module ends in code or a clean error, and leaves the compiler as good as new.

use std::mem::MaybeUninit;
use std::ops::ControlFlow;

use thimble_core::code::{CodeBuffer, CodeSlot};
use thimble_core::{Compiler, Resource, Target};
use thimble_targets::riscv::RiscV;
use thimble_wasm::{Error, Image, Instance, Module, Options, StackLimit, Store};

use super::validation::{SPEC_MODULES, mutants};
use super::{assemble, compiler, validate};
use crate::code_buffer::NeverRun;

pub fn compile(
    compiler: &mut Compiler,
    wasm: &[u8],
    room: usize,
    options: Options,
) -> Result<Vec<u8>, Error> {
    let (mut code, mut storage) = (vec![0; room], vec![0; Module::storage_bytes(wasm)?]);
    let length = Image::compile(compiler, &mut code, wasm, &mut storage, options)?.code_bytes();
    code.truncate(length);
    Ok(code)
}

/// Two functions, the second of which needs several regions of a 16 KiB arena.
fn long_module() -> Vec<u8> {
    let round = "local.get 0 local.get 0 i32.mul i32.const 3 i32.add local.set 0 ".repeat(300);
    assemble(&format!(
        r#"(module (func) (func (export "f") (param i32) (result i32) {round} local.get 0))"#
    ))
}

#[test]
fn a_failure_does_not_change_what_is_compiled_next() {
    let (wasm, used) = (long_module(), &mut compiler(16 << 10));
    let fresh = compile(&mut compiler(16 << 10), &wasm, 1 << 16, Options::new()).unwrap();

    let full = compile(used, &wasm, fresh.len() / 2, Options::new()).unwrap_err();
    let Error::Compile { error: thimble_core::Error::Full { what, .. }, function, .. } = full
    else {
        panic!("{full}");
    };
    assert_eq!((what, function), (Resource::Code, Some(1)));
    let invalid = assemble("(module (func) (func i32.add))");
    assert!(matches!(compile(used, &invalid, 1 << 16, Options::new()), Err(Error::Refused { .. })));
    assert!(compile(used, &wasm, 1 << 16, Options::new()).unwrap() == fresh);
}

#[test]
fn a_load_abandoned_at_any_step_leaks_nothing() {
    let (wasm, compiler) = (long_module(), &mut compiler(16 << 10));
    let mut steps = 0;
    let count = &mut || {
        steps += 1;
        ControlFlow::Continue(())
    };
    compile(compiler, &wasm, 1 << 16, Options::new().on_step(count)).unwrap();
    assert!(steps >= compiler.statistics().regions - 1 && steps > 4, "{steps}");

    let mut storages = vec![vec![0; Module::storage_bytes(&wasm).unwrap()]; steps as usize];
    let (mut space, mut slots) = (vec![0; 1 << 16], [CodeSlot::new()]);
    let mut buffer = CodeBuffer::new(&mut space, &mut slots, &NeverRun);
    let free = buffer.reclaim();
    for (allowed, storage) in storages.iter_mut().enumerate() {
        let mut left = 0..allowed;
        let step =
            &mut || left.next().map_or(ControlFlow::Break(()), |_| ControlFlow::Continue(()));
        let error = Module::with_options(
            compiler,
            &mut buffer,
            &wasm,
            storage,
            Options::new().on_step(step),
        );
        assert!(matches!(error, Err(Error::Compile { error: thimble_core::Error::Abandoned, .. })));
        assert_eq!(buffer.reclaim(), free);
    }
}

#[test]
fn code_for_another_machine_is_never_entered() {
    let wasm = assemble("(module (func) (start 0))");
    let (mut space, mut slots, mut storage) = ([0; 1024], [CodeSlot::new()], [0; 512]);
    let mut buffer = CodeBuffer::new(&mut space, &mut slots, &NeverRun);
    let module = Module::new(&mut compiler(16 << 10), &mut buffer, &wasm, &mut storage).unwrap();
    let mut objects = [MaybeUninit::uninit(); 1024];
    // SAFETY: no stack is allowed at all.
    let stack = unsafe { StackLimit::new(usize::MAX) };
    let instance = Instance::new(&mut Store::new(&mut objects, ()), stack, &module, &[], &mut []);
    assert_eq!(instance, Err(Error::WrongTarget));
}

#[test]
fn whatever_validates_compiles() {
    let Some(modules) = &*SPEC_MODULES else { return };
    let compiler = &mut compiler(16 << 10);
    let originals = modules.iter().filter(|wasm| wasm.len() <= 200).step_by(16);
    let mut compiled = 0;
    for wasm in originals.flat_map(|wasm| mutants(wasm)) {
        if validate(compiler, &wasm).is_ok() {
            let outcome = compile(compiler, &wasm, 1 << 14, Options::new());
            assert!(outcome.is_ok(), "{outcome:?}: {wasm:02x?}");
            compiled += 1;
        }
    }
    assert!(compiled > 300, "{compiled}");
}

/// Code that shares no functions calls whatever its table holds with its own context.
#[test]
fn a_stale_handle_cannot_reach_the_functions_of_a_module_that_shares_none() {
    let fields = r#"(func) (table 1 funcref) (elem (i32.const 0) 0)
        (global (mut funcref) (ref.func 0))"#;
    let exports = r#"(export "table" (table 0)) (export "global" (global 0))"#;
    let texts = [format!("(module {fields} {exports})"), format!("(module {fields})")];
    let (binaries, mut storages) = (texts.map(|text| assemble(&text)), [[0; 512]; 2]);

    // Instantiating runs none of this code, so a target with the workstation's word size will do.
    let real = Target::from(if usize::BITS == 64 { RiscV::rv64gc() } else { RiscV::rv32imac() });
    let mut description = *real;
    description.abi.native = true;
    // SAFETY: the code is never called.
    let target = unsafe { Target::new(description, real.backend()) };
    let compiler = &mut Compiler::new(target, Default::default()).unwrap();
    let (mut space, mut slots) = ([0; 4096], <[CodeSlot; 2]>::default());
    let mut buffer = CodeBuffer::new(&mut space, &mut slots, &NeverRun);
    let load = |(wasm, storage): (_, _)| {
        Module::new(compiler, &mut buffer, Vec::as_slice(wasm), <[u8; 512]>::as_mut_slice(storage))
    };
    let modules = binaries.iter().zip(&mut storages).map(load);
    let modules = modules.collect::<Result<Vec<_>, _>>().unwrap();
    // SAFETY: no stack is allowed at all.
    let stack = unsafe { StackLimit::new(usize::MAX) };

    let mut objects = [MaybeUninit::uninit(); 1024];
    let mut store = Store::new(&mut objects, ());
    let open = Instance::new(&mut store, stack, &modules[0], &[], &mut []).unwrap();
    let table = open.get_table(&store, "table").unwrap();
    let global = open.get_global(&store, "global").unwrap();
    let function = table.get(&store, 0).unwrap();
    assert_eq!(global.set(&mut store, function), Ok(()));

    let mut store = Store::new(&mut objects, ());
    Instance::new(&mut store, stack, &modules[1], &[], &mut []).unwrap();
    assert_eq!(table.set(&mut store, 0, function), Err(Error::ForeignHandle));
    assert_eq!(global.set(&mut store, function), Err(Error::ForeignHandle));
}
