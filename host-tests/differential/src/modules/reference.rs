//! Runs a module in wasmi: each exported function a few times, and then every global is read.
//!
//! The memory is summed up after each trap, so that no later store can hide a wrong one.

use thimble_core::Type;
use thimble_protocol::generator::cases::{Action, Effect};
use thimble_protocol::generator::program::digest_bytes;
use thimble_protocol::generator::random::Random;
use thimble_wasm::TrapKind;
use wasmi::{
    Config, Engine, Error, Extern, ExternRef, Instance, Linker, Module, Nullable, Store, TrapCode,
    Val, ValType,
};

use super::exceptions::THROWN;
use super::generate::{DIGEST, FUNCTION, MILEPOSTS, PAST_TABLE, REFUEL};

const ROUNDS: u64 = 3;
/// A module that needs more is endless, which shrinking can make it.
const FUEL: u64 = 10_000_000;

pub struct Run {
    pub steps: Vec<Step>,
    pub mileposts_before_trap: u32,
}

pub struct Step {
    pub action: Action,
    /// A global has none.
    pub parameters: Option<Vec<ValType>>,
    pub results: Vec<ValType>,
    pub effect: Effect,
}

fn engine() -> Engine {
    Engine::new(Config::default().consume_fuel(true).wasm_custom_page_sizes(true))
}

pub fn is_valid(wasm: &[u8]) -> bool {
    Module::validate(&engine(), wasm).is_ok()
}

/// Gives `None` if the module runs for too long.
pub fn run(wasm: &[u8], seed: u64) -> Result<Option<Run>, Error> {
    let engine = engine();
    let module = Module::new(&engine, wasm)?;
    let mut linker = Linker::new(&engine);
    linker.func_wrap("host", "flip", |bits: i32| !bits)?;
    let reverse = |a: i32, b: f64, c: i64, d: f32, e: i32, f: i64, g: f64| (g, f, e, d, c, b, a);
    linker.func_wrap("host", "reverse", reverse)?;
    let mut store = Store::new(&engine, ());
    store.set_fuel(FUEL)?;
    let instance = linker.instantiate_and_start(&mut store, &module)?;
    let mut runner = Runner { store, instance };

    let mut names: Vec<_> = module.exports().map(|export| export.name()).collect();
    names.sort();
    let (functions, others): (Vec<_>, Vec<_>) =
        names.into_iter().partition(|name| name.starts_with(FUNCTION));
    let rounds = (0..ROUNDS)
        .flat_map(|round| functions.iter().flat_map(move |&name| [(REFUEL, 0), (name, round)]));
    let others = others.into_iter().filter(|name| ![REFUEL, PAST_TABLE, THROWN].contains(name));
    // Refuelling also clears the mark that an indirect call may have left.
    let last = [REFUEL].into_iter().chain(others);

    let (mut steps, mut mileposts) = (Vec::new(), None);
    for (name, round) in rounds.chain(last.map(|name| (name, 0))) {
        // Arguments do not depend on which other exports are left.
        let random = &mut Random::new(digest_bytes(name.as_bytes()) ^ seed.rotate_left(8) ^ round);
        let Some(step) = runner.step(name, random)? else { return Ok(None) };
        let has_trapped = step.effect.is_err();
        steps.push(step);
        if has_trapped {
            mileposts.get_or_insert(runner.global(MILEPOSTS));
            if runner.instance.get_func(&runner.store, DIGEST).is_some() {
                let Some(digest) = runner.step(DIGEST, random)? else { return Ok(None) };
                steps.push(digest);
            }
        }
    }
    Ok(Some(Run { steps, mileposts_before_trap: mileposts.unwrap_or(runner.global(MILEPOSTS)) }))
}

struct Runner {
    store: Store<()>,
    instance: Instance,
}

impl Runner {
    fn global(&self, name: &str) -> u32 {
        let global = self.instance.get_global(&self.store, name);
        global.map_or(0, |global| self.bits(&global.get(&self.store)) as u32)
    }

    fn step(&mut self, name: &str, random: &mut Random) -> Result<Option<Step>, Error> {
        let mut action = Action { export: name.into(), arguments: Vec::new() };
        let function = match self.instance.get_export(&self.store, name) {
            Some(Extern::Func(function)) => function,
            Some(Extern::Global(global)) => {
                let value = global.get(&self.store);
                let (results, effect) = (vec![value.ty()], Ok(vec![self.bits(&value)]));
                return Ok(Some(Step { action, parameters: None, results, effect }));
            }
            _ => return Err(Error::new(format!("`{name}` is no function or global"))),
        };
        let signature = function.ty(&self.store);
        let arguments: Vec<_> =
            signature.params().iter().map(|&of| self.argument(of, random)).collect();
        action.arguments = arguments.iter().map(|argument| self.bits(argument)).collect();
        let mut results = vec![Val::I32(0); signature.results().len()];
        let effect = match function.call(&mut self.store, &arguments, &mut results) {
            Ok(()) if self.global(THROWN) != 0 => Err(TrapKind::UncaughtException.message()),
            Ok(()) => Ok(results.iter().map(|result| self.bits(result)).collect()),
            Err(error) => match self.kind(error.as_trap_code().ok_or(error)?) {
                Some(kind) => Err(kind.message()),
                None => return Ok(None),
            },
        };
        if let Some(thrown) = self.instance.get_global(&self.store, THROWN) {
            thrown.set(&mut self.store, Val::I32(0))?;
        }
        let (parameters, results) = (Some(signature.params().into()), signature.results().into());
        Ok(Some(Step { action, parameters, results, effect }))
    }

    /// `None` stands for running out of fuel or stack.
    fn kind(&self, code: TrapCode) -> Option<TrapKind> {
        Some(match code {
            TrapCode::UnreachableCodeReached => TrapKind::Unreachable,
            TrapCode::MemoryOutOfBounds => TrapKind::MemoryOutOfBounds,
            TrapCode::TableOutOfBounds if self.global(PAST_TABLE) != 0 => {
                TrapKind::UndefinedElement
            }
            TrapCode::TableOutOfBounds => TrapKind::TableOutOfBounds,
            TrapCode::IndirectCallToNull => TrapKind::UninitializedElement,
            TrapCode::BadSignature => TrapKind::SignatureMismatch,
            TrapCode::IntegerDivisionByZero => TrapKind::DivisionByZero,
            TrapCode::IntegerOverflow => TrapKind::IntegerOverflow,
            TrapCode::BadConversionToInteger => TrapKind::InvalidConversion,
            _ => return None,
        })
    }

    fn argument(&mut self, of: ValType, random: &mut Random) -> Val {
        match of {
            ValType::I32 => Val::I32(random.bits(Type::I32) as i32),
            ValType::I64 => Val::I64(random.bits(Type::I64) as i64),
            ValType::F32 => f32::from_bits(random.bits(Type::F32) as u32).into(),
            ValType::F64 => f64::from_bits(random.bits(Type::F64)).into(),
            ValType::ExternRef if random.percent(70) => {
                ExternRef::new(&mut self.store, 1 + u64::from(random.below(1000))).into()
            }
            ValType::ExternRef => Val::ExternRef(Nullable::Null),
            _ => Val::FuncRef(Nullable::Null),
        }
    }

    fn bits(&self, value: &Val) -> u64 {
        match value {
            Val::I32(value) => (*value as u32).into(),
            Val::I64(value) => *value as u64,
            Val::F32(value) => value.to_bits().into(),
            Val::F64(value) => value.to_bits(),
            Val::FuncRef(Nullable::Val(_)) => 1,
            Val::ExternRef(Nullable::Val(reference)) => {
                *reference.data(&self.store).downcast_ref().expect("references hold numbers")
            }
            _ => 0,
        }
    }
}
