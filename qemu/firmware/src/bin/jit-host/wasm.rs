//! Loads, links and calls WebAssembly. Nothing is freed: any module may be named again later.

use alloc::boxed::Box;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use alloc::{format, vec};

use core::ops::ControlFlow;
use thimble_firmware::counters::Counts;
use thimble_firmware::{counters, memory, stack};
use thimble_protocol::{Command, Cost, Figures, Problem, Reply, Settings, Value};
use thimble_wasm::{
    Category, Error, ExternType, Global, Instance, Linker, Memory, MemoryType, Module, Mutability,
    Options, StackLimit, Store, Table, TableType, Val, ValType,
};

use crate::compiling::Workshop;
use crate::values::{choose_arguments, from_runtime};
use crate::{cost, failed, join};

const STORE_BYTES: usize = 64 << 20;
/// The `spectest` module's items, and a script's `register`s.
const DEFINITIONS: usize = 256;
/// Ample also for the runtime of the quick profile.
const STACK_RESERVE_BYTES: usize = 64 << 10;
/// A memory may grow into this fraction of the free heap, so later ones always find some left.
const GROWTH_SHARE: usize = 8;

pub struct Loaded {
    module: &'static Module<'static>,
    instance: Option<Instance>,
}

pub fn load(workshop: &mut Workshop, wasm: &'static [u8]) -> Result<(Loaded, Figures), Reply> {
    let storage_bytes = Module::storage_bytes(wasm).map_err(failure)?;
    let storage = vec![0; storage_bytes].leak();
    let (mut step_start, mut longest_step_instructions) = (Counts::now(), 0);
    let mut step = || {
        longest_step_instructions =
            step_start.elapsed().instructions.max(longest_step_instructions);
        step_start = Counts::now();
        ControlFlow::Continue(())
    };
    let options =
        if workshop.count_passes { Options::new().on_step(&mut step) } else { Options::new() };
    // Passing the module back through the measuring would add copies of it to the measured stack.
    let mut loaded = None;
    let ((), measured) = workshop.measure(false, |compiler, buffer| {
        loaded = Some(Module::with_options(compiler, buffer, wasm, storage, options));
    });
    let module = loaded.expect("the closure has run").map_err(|error| match error {
        Error::Compile { error: cause, .. } => workshop.explain(cause, error),
        _ => failure(error),
    })?;
    let figures = Figures {
        operators: module.operators() as u64,
        longest_step_instructions,
        instance_bytes: (storage_bytes + module.instance_bytes()) as u64,
        ..workshop.figures(module.code(), measured)
    };
    Ok((Loaded { module: Box::leak(Box::new(module)), instance: None }, figures))
}

/// One store, which all of a boot's instances share.
pub struct World {
    store: Store<'static, ()>,
    linker: Linker<'static, DEFINITIONS>,
    stack: StackLimit,
    memory_bytes: Option<u64>,
}

impl World {
    pub fn new(settings: &Settings) -> Result<Self, Error> {
        let mut world = Self {
            store: Store::new(Box::leak(Box::new_uninit_slice(STORE_BYTES)), ()),
            linker: Linker::new(),
            // SAFETY: there is one stack, and the reserve lies between this limit and its bottom.
            stack: unsafe { StackLimit::new(stack::bottom() + STACK_RESERVE_BYTES) },
            memory_bytes: settings.memory_bytes,
        };
        world.define_spectest()?;
        Ok(world)
    }

    /// The module that the specification's scripts import from. Its functions print nothing here.
    fn define_spectest(&mut self) -> Result<(), Error> {
        const NAME: &str = "spectest";
        let Self { store, linker, .. } = self;
        linker.func_wrap(store, NAME, "print", || {})?;
        linker.func_wrap(store, NAME, "print_i32", |_: i32| {})?;
        linker.func_wrap(store, NAME, "print_i64", |_: i64| {})?;
        linker.func_wrap(store, NAME, "print_f32", |_: f32| {})?;
        linker.func_wrap(store, NAME, "print_f64", |_: f64| {})?;
        linker.func_wrap(store, NAME, "print_i32_f32", |_: i32, _: f32| {})?;
        linker.func_wrap(store, NAME, "print_f64_f64", |_: f64, _: f64| {})?;
        for (name, value) in [
            ("global_i32", Val::I32(666)),
            ("global_i64", Val::I64(666)),
            ("global_f32", Val::F32(666.6)),
            ("global_f64", Val::F64(666.6)),
        ] {
            linker.define(NAME, name, Global::new(store, value, Mutability::Const)?)?;
        }
        let table = TableType::new(ValType::FuncRef, 10, Some(20));
        linker.define(NAME, "table", Table::new(store, table, Val::FuncRef(None))?)?;
        let memory = MemoryType::new(1, Some(2));
        linker.define(NAME, "memory", Memory::new(store, memory, buffer_for(memory, None))?)?;
        Ok(())
    }

    pub fn obey(&mut self, loaded: &mut Loaded, command: Command) -> Result<Reply, Reply> {
        let Self { store, linker, stack, memory_bytes } = self;
        if let Command::Instantiate { .. } = command {
            let buffer = loaded.module.memory().map(|memory| buffer_for(memory, *memory_bytes));
            let buffer = buffer.unwrap_or_default();
            let instance = linker.instantiate_and_start(store, *stack, loaded.module, buffer);
            loaded.instance = Some(instance.map_err(|error| unlinked(error, loaded.module))?);
            return Ok(Reply::Done);
        }
        let no_instance = || failed(Problem::Other, "its module was not instantiated");
        let instance = loaded.instance.ok_or_else(no_instance)?;
        match command {
            Command::Register { name, .. } => {
                linker.instance(name.leak(), instance).map_err(failure)?;
                Ok(Reply::Done)
            }
            Command::Get { name, .. } => {
                let missing = || failed(Problem::Usage, format!("no global `{name}` is exported"));
                let global = instance.get_global(store, &name).ok_or_else(missing)?;
                let values = vec![from_runtime(global.get(store).map_err(failure)?)];
                Ok(Reply::Returned { values, cost: Cost::default() })
            }
            Command::Invoke { name, arguments, .. } => {
                self.invoke(loaded.module, instance, &name, &arguments)
            }
            _ => unreachable!("loading and instantiating are done elsewhere"),
        }
    }

    /// Out of line, so that the count does not depend on how the rest of the host is compiled.
    #[inline(never)]
    fn invoke(
        &mut self,
        module: &Module,
        instance: Instance,
        name: &str,
        arguments: &[Vec<Value>],
    ) -> Result<Reply, Reply> {
        let Some(function) = instance.get_func(&self.store, name) else {
            let exports =
                module.exports().filter(|export| matches!(export.ty(), ExternType::Func(_)));
            let names = join(exports.map(|export| export.name()));
            let names = if names.is_empty() { "none" } else { &names };
            let message = format!("no function `{name}` is exported; the module has {names}");
            return Err(failed(Problem::Usage, message));
        };
        let signature = function.ty(&self.store).map_err(failure)?;
        let arguments = choose_arguments(name, &signature.params().collect::<Vec<_>>(), arguments)?;
        let mut results = vec![Val::I32(0); signature.results().len()];
        let (outcome, counts) = counters::measure(|| {
            function.call(&mut self.store, self.stack, &arguments, &mut results)
        });
        outcome.map_err(|error| failure_costing(error, cost(counts)))?;
        Ok(Reply::Returned {
            values: results.into_iter().map(from_runtime).collect(),
            cost: cost(counts),
        })
    }
}

/// The buffer for a linear memory. Where too little is free, the runtime reports both sizes.
fn buffer_for(memory: MemoryType, chosen_bytes: Option<u64>) -> &'static mut [u8] {
    let free_bytes = memory::heap_free_bytes();
    let roomy = memory.minimum_bytes() + (free_bytes / GROWTH_SHARE) as u64;
    let bytes = chosen_bytes.unwrap_or(roomy).min(memory.maximum_bytes().unwrap_or(u64::MAX));
    let mut bytes = bytes.min(free_bytes as u64) as usize;
    loop {
        match memory::leak_uncleared(bytes) {
            Some(buffer) => return buffer,
            None => bytes -= bytes.div_ceil(16),
        }
    }
}

/// Adds to a linking failure what the module wanted, which the runtime does not keep.
fn unlinked(error: Error, module: &Module) -> Reply {
    let mut reply = failure(error);
    if let Reply::Failed { problem: Problem::Unlinkable, message } = &mut reply {
        let imports =
            module.imports().map(|import| format!("{}.{}", import.module(), import.name()));
        *message += &format!("; the module imports {}", join(imports));
    }
    reply
}

pub fn failure(error: Error) -> Reply {
    failure_costing(error, Cost::default())
}

fn failure_costing(error: Error, cost: Cost) -> Reply {
    let problem = match error {
        Error::Trap(trap) => {
            let kind = String::from(trap.kind().message());
            return Reply::Trapped { kind, message: trap.to_string(), cost };
        }
        Error::Refused { cause, .. } => match cause.category() {
            Category::Malformed => Problem::Malformed,
            Category::Invalid => Problem::Invalid,
            Category::Unsupported => Problem::Unsupported,
            Category::Limit => Problem::Limit,
            Category::Unlinkable => Problem::Unlinkable,
            _ => Problem::Other,
        },
        _ => Problem::Other,
    };
    failed(problem, error)
}
