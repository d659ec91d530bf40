//! Loads, links and calls WebAssembly. Only a retired instance's linear memory is ever freed.

use alloc::boxed::Box;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use alloc::{format, vec};

use core::ptr::NonNull;

use thimble_firmware::{counters, memory, stack};
use thimble_protocol::{
    Command, Cost, Figures, Frame, MOST_FRAMES, Problem, Reply, Settings, Value,
};
use thimble_wasm::{
    Category, Error, ExternType, Global, ImportType, Instance, Linker, Memory, MemoryType, Module,
    Mutability, Options, StackLimit, Store, Table, TableType, Trap, Val, ValType, wasi,
};

use crate::compiling::Workshop;
use crate::steps::StepClock;
use crate::system::{FLAG, System};
use crate::values::{choose_arguments, from_runtime};
use crate::{cost, failed, images, join};

const STORE_BYTES: usize = 64 << 20;
/// The `spectest` module's items, a script's `register`s, WASI's functions and stubs.
const DEFINITIONS: usize = 4096;
/// Ample also for the runtime of the quick profile.
const STACK_RESERVE_BYTES: usize = 64 << 10;
/// The first memory may grow into this fraction of the free heap. Each that is still in use makes
/// the divisor greater by the second number, so that hundreds more find room.
const GROWTH_SHARE: usize = 8;
const GROWTH_SHARE_PER_MEMORY: usize = 2;
/// What no memory gets, so that the host can still load and answer.
const HEAP_RESERVE_BYTES: usize = 32 << 20;

pub struct Loaded {
    module: &'static Module<'static>,
    instance: Option<Instance>,
    /// What was lent as its linear memory.
    buffer: Option<NonNull<[u8]>>,
}

impl Loaded {
    pub fn new(module: Module<'static>) -> Self {
        Self { module: Box::leak(Box::new(module)), instance: None, buffer: None }
    }
}

/// The reply for a module that did not compile.
pub fn refusal(workshop: &Workshop, error: Error) -> Reply {
    match error {
        Error::Compile { error: cause, .. } => workshop.explain(cause, error),
        _ => failure(error),
    }
}

pub fn load(
    workshop: &mut Workshop,
    world: &World,
    wasm: &'static [u8],
) -> Result<(Loaded, Figures), Reply> {
    if world.settings.through_images {
        return images::save(workshop, wasm, &|step| world.options().on_step(step));
    }
    let storage_bytes = Module::storage_bytes(wasm).map_err(failure)?;
    let storage = vec![0; storage_bytes].leak();
    let mut clock = StepClock::default();
    let (loaded, measured) = workshop.measure(false, |compiler, buffer| {
        clock = StepClock::start();
        let step = &mut || clock.step();
        let loaded =
            Module::with_options(compiler, buffer, wasm, storage, world.options().on_step(step));
        _ = clock.step();
        loaded
    });
    let module = loaded.map_err(|error| refusal(workshop, error))?;
    let figures = Figures {
        operators: module.operators() as u64,
        longest_step_instructions: clock.longest_instructions,
        instance_bytes: (storage_bytes + module.instance_bytes()) as u64,
        ..workshop.figures(module.code(), measured)
    };
    Ok((Loaded::new(module), figures))
}

/// One store, which all of a boot's instances share.
pub struct World {
    store: Store<'static, System>,
    linker: Linker<'static, DEFINITIONS>,
    stack: StackLimit,
    settings: Settings,
    pub allows_memories: bool,
    /// How many instances have a linear memory that has not been freed.
    memories: usize,
    registered: Vec<(Instance, &'static str)>,
}

impl World {
    pub fn new(settings: &Settings) -> Result<Self, Error> {
        let mut world = Self {
            store: Store::new(
                Box::leak(Box::new_uninit_slice(STORE_BYTES)),
                System::new(settings.guest.clone().unwrap_or_default()),
            ),
            linker: Linker::new(),
            // SAFETY: there is one stack, and the reserve lies between this limit and its bottom.
            stack: unsafe { StackLimit::new(stack::bottom() + STACK_RESERVE_BYTES) },
            settings: settings.clone(),
            allows_memories: true,
            memories: 0,
            registered: Vec::new(),
        };
        world.store.set_on_step(|system| system.clock.step());
        world.store.set_backtrace(Box::leak(Box::new_uninit_slice(MOST_FRAMES + 1)));
        if settings.interruptible {
            world.store.set_interrupt(&FLAG, System::on_tick);
        }
        world.define_spectest()?;
        Ok(world)
    }

    #[inline(never)]
    fn options<'a>(&self) -> Options<'a> {
        let settings = &self.settings;
        let options = if settings.interruptible {
            Options::new().interruptible(true)
        } else {
            Options::new()
        };
        if settings.fuel.is_some() { options.fuel(true) } else { options }
            .partial_memory(settings.partial_memory_bytes.unwrap_or(u32::MAX))
            .initialize(!settings.skips_initialize)
            .multi_memory(self.allows_memories)
    }

    /// Runs guest code with fresh fuel, and gives what that cost.
    #[inline(always)]
    fn measure<V>(&mut self, work: impl FnOnce(&mut Self) -> V) -> (V, Cost) {
        let fuel = self.settings.fuel.unwrap_or(0);
        if self.settings.fuel.is_some() {
            self.store.set_fuel(fuel);
        }
        if self.settings.interruptible {
            self.store.data().start_timer();
        }
        let (outcome, counts) = counters::measure(|| work(self));
        (outcome, Cost { fuel: fuel - self.store.fuel(), ..cost(counts) })
    }

    /// The reply for an error of running `module`, or an instance that it has called.
    fn ending(&self, error: Error, cost: Cost, module: &Module) -> Reply {
        let Error::Trap(trap) = error else { return unlinked(error, module) };
        if let Some(status) = trap.exit_status() {
            return Reply::Exited { status, cost };
        }
        let mut message = trap.to_string();
        if let Some(import) = trap.import().and_then(|index| module.imports().nth(index)) {
            message += &format!(": {}", import_name(&import));
        }
        let frames = self.store.backtrace().iter().map(|frame| Frame {
            function: frame.function(),
            // An instance that has failed to start is gone, and only one that is alone is sure to be it.
            name: match self.registered.is_empty() {
                true => module.function_name(frame.function()),
                false => frame.name(&self.store),
            }
            .map(String::from),
            offset: frame.offset(),
            code_offset: frame.code_offset(),
        });
        let kind = trap.kind().message().into();
        Reply::Trapped { kind, message, cost, backtrace: frames.collect() }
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
        let buffer = buffer_for(memory.minimum_bytes(), memory.maximum_bytes(), None, 0);
        linker.define(NAME, "memory", Memory::new(store, memory, buffer)?)?;
        Ok(())
    }

    pub fn obey(&mut self, loaded: &mut Loaded, command: Command) -> Result<Reply, Reply> {
        match command {
            Command::Instantiate { .. } => return self.instantiate(loaded),
            Command::Retire { .. } => return Ok(self.retire(loaded)),
            _ => {}
        }
        let Self { store, linker, registered, .. } = self;
        let no_instance = || failed(Problem::Other, "its module was not instantiated");
        let instance = loaded.instance.ok_or_else(no_instance)?;
        match command {
            Command::Register { name, .. } => {
                let name = &*name.leak();
                linker.instance(name, instance).map_err(failure)?;
                registered.push((instance, name));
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

    fn instantiate(&mut self, loaded: &mut Loaded) -> Result<Reply, Reply> {
        let (module, mut buffer): (_, &'static mut [u8]) = (loaded.module, &mut []);
        if self.settings.guest.is_some() {
            wasi::link(&mut self.linker, &mut self.store, module).map_err(failure)?;
        }
        if self.settings.stub_imports {
            self.linker.stub_unknown_imports(&mut self.store, module).map_err(failure)?;
        }
        if module.memory().is_some() {
            let most = module.memories().map(|it| Some(it.maximum_bytes()?.next_multiple_of(8)));
            let Settings { memory_bytes, partial_memory_bytes, .. } = self.settings;
            let chosen = memory_bytes.or(partial_memory_bytes.map(u64::from));
            let lent = buffer_for(module.memory_bytes(), most.sum(), chosen, self.memories);
            let mut lent = NonNull::from(lent);
            (loaded.buffer, self.memories) = (Some(lent), self.memories + 1);
            // SAFETY: nothing else uses the pointer until the instance is retired.
            buffer = unsafe { lent.as_mut() };
        }
        self.store.data_mut().clock = StepClock::start();
        let (instance, cost) = self.measure(|Self { linker, store, stack, .. }| {
            linker.instantiate_and_start(store, *stack, module, buffer)
        });
        loaded.instance = Some(instance.map_err(|error| self.ending(error, cost.clone(), module))?);
        // The last step comes just before the start function, which is the guest's own time.
        Ok(Reply::Instantiated {
            cost,
            longest_step_instructions: self.store.data().clock.longest_instructions,
        })
    }

    /// Frees a module's linear memory, unless another instance may still call into it.
    fn retire(&mut self, loaded: &mut Loaded) -> Reply {
        let instance = loaded.instance.take();
        let is_registered = self.registered.iter().any(|&(known, _)| Some(known) == instance);
        let may_have_shared_a_function = loaded.module.imports().any(|import| match import.ty() {
            ExternType::Func(function) => function.params().any(|of| of == ValType::FuncRef),
            ExternType::Global(global) => global.content() == ValType::FuncRef,
            other => !matches!(other, ExternType::Memory(_)),
        });
        if let Some(buffer) =
            loaded.buffer.take_if(|_| !is_registered && !may_have_shared_a_function)
        {
            // SAFETY: `buffer_for` took it, and nothing can reach the instance that it was lent to.
            unsafe { memory::free_uncleared(buffer) };
            self.memories -= 1;
        }
        Reply::Done
    }

    /// Adds to a trap whose it is, if it is not that of the instance that was called.
    fn blame(&self, mut reply: Reply, error: Error, called: Instance) -> Reply {
        let other = error.as_trap().and_then(Trap::instance).filter(|&other| other != called);
        if let (Reply::Trapped { message, .. }, Some(other)) = (&mut reply, other) {
            *message += &match self.registered.iter().find(|(known, _)| *known == other) {
                Some((_, name)) => format!(" of the instance registered as \"{name}\""),
                None => " of another instance".into(),
            };
        }
        reply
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
            let names = join(exports.map(|export| export.name().escape_debug()));
            let names = if names.is_empty() { "none" } else { &names };
            let mut message = format!("no function `{name}` is exported; the module has {names}");
            if name == "_start" {
                message += "; --invoke names the one to call";
            }
            return Err(failed(Problem::Usage, message));
        };
        let signature = function.ty(&self.store).map_err(failure)?;
        let arguments = choose_arguments(name, &signature.params().collect::<Vec<_>>(), arguments)?;
        let mut results = vec![Val::I32(0); signature.results().len()];
        let (outcome, cost) = self.measure(|Self { store, stack, .. }| {
            function.call(store, *stack, &arguments, &mut results)
        });
        outcome.map_err(|error| {
            self.blame(self.ending(error, cost.clone(), module), error, instance)
        })?;
        Ok(Reply::Returned { values: results.into_iter().map(from_runtime).collect(), cost })
    }
}

/// The buffer for a linear memory. Where too little is free, the runtime reports both sizes.
fn buffer_for(
    least_bytes: u64,
    most_bytes: Option<u64>,
    chosen_bytes: Option<u64>,
    others: usize,
) -> &'static mut [u8] {
    let free_bytes = memory::heap_free_bytes().saturating_sub(HEAP_RESERVE_BYTES);
    let share = GROWTH_SHARE + GROWTH_SHARE_PER_MEMORY * others;
    let roomy = least_bytes + (free_bytes / share) as u64;
    let bytes = chosen_bytes.unwrap_or(roomy).min(most_bytes.unwrap_or(u64::MAX));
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
        let imports = module.imports().map(|import| import_name(&import));
        *message += &format!("; the module imports {}", join(imports));
    }
    reply
}

fn import_name(import: &ImportType) -> String {
    format!("{}.{}", import.module().escape_debug(), import.name().escape_debug())
}

pub fn failure(error: Error) -> Reply {
    let problem = match error {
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
