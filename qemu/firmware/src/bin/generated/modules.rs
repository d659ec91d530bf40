//! Loads a WebAssembly module, and carries out a list of actions on one instance of it.

use alloc::boxed::Box;
use alloc::vec;
use alloc::vec::Vec;
use core::num::NonZeroU32;

use thimble_core::code::CodeBuffer;
use thimble_core::{Compiler, Target};
use thimble_firmware::stack;
use thimble_protocol::generator::cases::{
    self, Action, Effect, LARGEST_WASM_MEMORY_BYTES, ModuleCase,
};
use thimble_wasm::{
    Error, Extern, ExternRef, FuelAnswer, Instance, Interrupt, InterruptAnswer, Linker, Module,
    Options, StackLimit, Store, Val, ValType,
};

use crate::{Answer, words};

const STORE_BYTES: usize = 64 << 10;
const STACK_RESERVE_BYTES: usize = 64 << 10;

pub fn answer(target: Target, case: &ModuleCase, buffer: &mut CodeBuffer) -> Answer {
    let mut compiler = Compiler::new(target, case.settings.options()).map_err(words)?;
    let mut storage = vec![0; Module::storage_bytes(&case.wasm).map_err(words)?];
    let options = Options::new().interruptible(case.interruptible).fuel(case.is_metered);
    let module = Module::with_options(&mut compiler, buffer, &case.wasm, &mut storage, options);
    let module = module.map_err(words)?;
    let outcomes = run(&module, &case.actions).map_err(words)?;
    Ok((cases::report(module.code(), &outcomes), module.code_bytes()))
}

fn run(module: &Module, actions: &[Action]) -> Result<Vec<Effect>, Error> {
    let most_bytes =
        module.memories().map(|memory| Some(memory.maximum_bytes()?.next_multiple_of(8)));
    let most_bytes: Option<u64> = most_bytes.sum();
    let memory_bytes = most_bytes.map_or(LARGEST_WASM_MEMORY_BYTES, |bytes| bytes as usize);
    // Not zeros, which the runtime must provide itself.
    let mut memory = vec![0xa5; memory_bytes + 8];
    let padding = memory.as_ptr().align_offset(8);
    let mut objects = Box::new_uninit_slice(STORE_BYTES);
    let mut store = Store::new(&mut objects, ());
    // Watched code pauses often, and must find its registers as they were.
    static FLAG: Interrupt = Interrupt::new();
    FLAG.raise();
    store.set_interrupt(&FLAG, |()| {
        fill_registers();
        FLAG.raise();
        InterruptAnswer::Continue
    });
    store.set_on_out_of_fuel(|()| {
        fill_registers();
        FuelAnswer::Add(3)
    });
    let mut linker = Linker::<2>::new();
    linker.func_wrap(&mut store, "host", "flip", |bits: i32| !bits)?;
    let reverse = |a: i32, b: f64, c: i64, d: f32, e: i32, f: i64, g: f64| (g, f, e, d, c, b, a);
    linker.func_wrap(&mut store, "host", "reverse", reverse)?;
    // SAFETY: there is one stack, and the reserve lies between this limit and its bottom.
    let stack = unsafe { StackLimit::new(stack::bottom() + STACK_RESERVE_BYTES) };
    let instance =
        linker.instantiate_and_start(&mut store, stack, module, &mut memory[padding..])?;

    let outcome = |action| match act(&mut store, stack, instance, action) {
        Ok(values) => Ok(Ok(values.into_iter().map(bits).collect())),
        Err(Error::Trap(trap)) => Ok(Err(trap.kind().message())),
        Err(other) => Err(other),
    };
    actions.iter().map(outcome).collect()
}

/// Holds more values at once than any target has registers that calls keep.
#[inline(never)]
fn fill_registers() {
    macro_rules! hold {
        ($first:expr; $($name:ident)*) => {
            let mut place = $first;
            // SAFETY: it is a local.
            unsafe {
                $(let $name = (&raw const place).read_volatile();)*
                $((&raw mut place).write_volatile($name);)*
            }
        };
    }
    hold!(1_usize; a b c d e f g h i j k l m n o p q r s t u v w x y z);
    hold!(1.5_f32; a b c d e f g h i j k l m n o p q r s t u v w x y z aa ab ac ad ae);
}

fn act(
    store: &mut Store<()>,
    stack: StackLimit,
    instance: Instance,
    action: &Action,
) -> Result<Vec<Val>, Error> {
    match instance.get_export(store, &action.export) {
        Some(Extern::Global(global)) => Ok(vec![global.get(store)?]),
        Some(Extern::Func(function)) => {
            let signature = function.ty(store)?;
            let arguments: Vec<_> = signature.params().zip(&action.arguments).map(value).collect();
            let mut results = vec![Val::I32(0); signature.results().len()];
            function.call(store, stack, &arguments, &mut results).map(|()| results)
        }
        _ => Err(Error::UnknownExport),
    }
}

fn value((of, &bits): (ValType, &u64)) -> Val {
    match of {
        ValType::I32 => Val::I32(bits as i32),
        ValType::I64 => Val::I64(bits as i64),
        ValType::F32 => Val::F32(f32::from_bits(bits as u32)),
        ValType::F64 => Val::F64(f64::from_bits(bits)),
        ValType::ExternRef => Val::ExternRef(NonZeroU32::new(bits as u32).map(ExternRef::new)),
        _ => Val::FuncRef(None),
    }
}

fn bits(value: Val) -> u64 {
    match value {
        Val::I32(value) => (value as u32).into(),
        Val::I64(value) => value as u64,
        Val::F32(value) => value.to_bits().into(),
        Val::F64(value) => value.to_bits(),
        Val::FuncRef(function) => function.is_some().into(),
        Val::ExternRef(reference) => reference.map_or(0, |one| one.get().get().into()),
        _ => unreachable!("there are no other types"),
    }
}
