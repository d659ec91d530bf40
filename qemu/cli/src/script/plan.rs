//! Turns a script's directives into commands for the device, and what each must come to.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use wast::core::{
    AbstractHeapType, HeapType, NanPattern, V128Const, V128Pattern, WastArgCore, WastRetCore,
};
use wast::token::Id;
use wast::{QuoteWat, QuoteWatTest, Wast, WastArg, WastDirective, WastExecute, WastRet};

use super::expectation::{Expectation, Pattern};
use crate::input;
use crate::protocol::{Command, Problem, Value};

#[derive(Default)]
pub struct Plan {
    pub commands: Vec<Command>,
    pub directives: Vec<Directive>,
    loads: u64,
    /// The modules that were instantiated, and have not been retired.
    in_use: Vec<u64>,
    /// The number of each named module, and under `None` that of the latest.
    modules: HashMap<Option<String>, u64>,
}

pub struct Directive {
    pub line: usize,
    /// Its keyword, and the name that it has or calls.
    pub name: String,
    pub is_assertion: bool,
    pub step: Step,
}

pub enum Step {
    OnDevice {
        commands: Range<usize>,
        expectation: Expectation,
    },
    /// Settled by reading the text, which the device never sees.
    Decided(Result<(), String>),
    Skipped(String),
}

fn failed(message: impl Into<String>) -> Step {
    Step::Decided(Err(message.into()))
}

fn beyond_scope(what: &str) -> Step {
    Step::Skipped(format!("{what} belongs to a proposal that is not supported"))
}

impl Plan {
    pub fn new(text: &str) -> Result<Self, wast::Error> {
        let tokens = input::tokens(text)?;
        let line_ends: Vec<usize> = text.match_indices('\n').map(|(offset, _)| offset).collect();
        let mut plan = Self::default();
        for directive in wast::parser::parse::<Wast>(&tokens)?.directives {
            let line = line_ends.partition_point(|&end| end < directive.span().offset()) + 1;
            let is_assertion = !matches!(
                directive,
                WastDirective::Module(_)
                    | WastDirective::Register { .. }
                    | WastDirective::Invoke(_)
            );
            let name = name_of(&directive);
            let (first, loads_before) = (plan.commands.len(), plan.loads);
            let step = plan.add(directive).map_or_else(
                |step| step,
                |expectation| Step::OnDevice { commands: first..plan.commands.len(), expectation },
            );
            plan.directives.push(Directive { line, name, is_assertion, step });
            if plan.loads != loads_before {
                plan.retire_unnamed();
            }
        }
        Ok(plan)
    }

    pub fn valid_modules(&self) -> impl Iterator<Item = (usize, &[u8])> {
        self.directives.iter().filter_map(|directive| match &directive.step {
            Step::OnDevice { commands, .. } if !directive.is_assertion => {
                let Command::Load { bytes } = &self.commands[commands.start] else { return None };
                Some((directive.line, &bytes[..]))
            }
            _ => None,
        })
    }

    /// Adds the directive's commands, or else gives the step that stands in for them.
    fn add(&mut self, directive: WastDirective) -> Result<Expectation, Step> {
        Ok(match directive {
            WastDirective::Module(module) => {
                let names = [None, module.name().map(|id| id.name().to_owned())];
                // What follows a broken module must not run against the one before.
                self.modules.retain(|name, _| !names.contains(name));
                let number = self.instantiate(module)?;
                self.modules.extend(names.map(|name| (name, number)));
                Expectation::Success
            }
            WastDirective::Register { name, module, .. } => {
                let module = self.module(module)?;
                self.commands.push(Command::Register { module, name: name.into() });
                Expectation::Success
            }
            WastDirective::Invoke(call) => {
                self.execute(WastExecute::Invoke(call))?;
                Expectation::Success
            }
            WastDirective::AssertReturn { exec, results, .. } => {
                self.execute(exec)?;
                let patterns = results.iter().map(result_pattern).collect::<Option<_>>();
                Expectation::Values(patterns.ok_or_else(|| beyond_scope("this kind of result"))?)
            }
            WastDirective::AssertTrap { exec, message, .. } => {
                self.execute(exec)?;
                Expectation::Trap(message.into())
            }
            WastDirective::AssertExhaustion { call, .. } => {
                self.execute(WastExecute::Invoke(call))?;
                Expectation::Trap(thimble_wasm::TrapKind::StackOverflow.message().into())
            }
            WastDirective::AssertException { exec, .. } => {
                self.execute(exec)?;
                Expectation::Trap(thimble_wasm::TrapKind::UncaughtException.message().into())
            }
            WastDirective::AssertMalformed { module, message, .. } => {
                self.load_to_refuse(encode(module).map_err(|_| Step::Decided(Ok(())))?, message);
                Expectation::Refusal(Problem::Malformed, message.into())
            }
            WastDirective::AssertInvalid { module, message, .. } => {
                self.load_to_refuse(
                    encode(module).map_err(|error| failed(error.message()))?,
                    message,
                );
                Expectation::Refusal(Problem::Invalid, message.into())
            }
            WastDirective::AssertUnlinkable { module, message, .. } => {
                self.instantiate(QuoteWat::Wat(module))?;
                Expectation::Refusal(Problem::Unlinkable, message.into())
            }
            _ => return Err(beyond_scope("it")),
        })
    }

    /// Lets the device free the memory of the modules that the script can no longer name.
    fn retire_unnamed(&mut self) {
        let named: HashSet<_> = self.modules.values().collect();
        let retired = self.in_use.extract_if(.., |number| !named.contains(number));
        self.commands.extend(retired.map(|module| Command::Retire { module }));
    }

    fn load(&mut self, bytes: Vec<u8>) -> u64 {
        self.commands.push(Command::Load { bytes });
        self.loads += 1;
        self.loads - 1
    }

    /// A script that expects these words was written before multiple memories, and is judged without.
    fn load_to_refuse(&mut self, bytes: Vec<u8>, words: &str) {
        let has_one = ["multiple memories", "zero byte expected"].contains(&words);
        let allow = |is_allowed| has_one.then_some(Command::AllowMemories { is_allowed });
        self.commands.extend(allow(false));
        self.load(bytes);
        self.commands.extend(allow(true));
    }

    fn instantiate(&mut self, module: QuoteWat) -> Result<u64, Step> {
        let module = self.load(encode(module).map_err(|error| failed(error.message()))?);
        self.commands.push(Command::Instantiate { module });
        self.in_use.push(module);
        Ok(module)
    }

    fn module(&self, name: Option<Id>) -> Result<u64, Step> {
        let number = self.modules.get(&name.map(|id| id.name().to_owned()));
        number.copied().ok_or_else(|| failed("there is no such module"))
    }

    fn execute(&mut self, action: WastExecute) -> Result<(), Step> {
        let command = match action {
            WastExecute::Wat(module) => return self.instantiate(QuoteWat::Wat(module)).map(drop),
            WastExecute::Get { module, global, .. } => {
                Command::Get { module: self.module(module)?, name: global.into() }
            }
            WastExecute::Invoke(call) => {
                let arguments = call.args.iter().map(|given| Some(vec![argument(given)?]));
                let arguments = arguments.collect::<Option<_>>();
                Command::Invoke {
                    module: self.module(call.module)?,
                    name: call.name.into(),
                    arguments: arguments.ok_or_else(|| beyond_scope("this kind of argument"))?,
                }
            }
        };
        self.commands.push(command);
        Ok(())
    }
}

fn name_of(directive: &WastDirective) -> String {
    fn called<'a>(action: &WastExecute<'a>) -> Option<&'a str> {
        match action {
            WastExecute::Invoke(call) => Some(call.name),
            WastExecute::Get { global, .. } => Some(global),
            WastExecute::Wat(_) => None,
        }
    }
    let (keyword, name) = match directive {
        WastDirective::Module(module) => ("module", module.name().map(|id| id.name())),
        WastDirective::Register { name, .. } => ("register", Some(*name)),
        WastDirective::Invoke(call) => ("invoke", Some(call.name)),
        WastDirective::AssertReturn { exec, .. } => ("assert_return", called(exec)),
        WastDirective::AssertTrap { exec, .. } => ("assert_trap", called(exec)),
        WastDirective::AssertException { exec, .. } => ("assert_exception", called(exec)),
        WastDirective::AssertExhaustion { call, .. } => ("assert_exhaustion", Some(call.name)),
        WastDirective::AssertInvalid { message, .. } => ("assert_invalid", Some(*message)),
        WastDirective::AssertUnlinkable { message, .. } => ("assert_unlinkable", Some(*message)),
        _ => ("directive", None),
    };
    name.map_or(keyword.into(), |name| format!("{keyword} {name:?}"))
}

fn encode(mut module: QuoteWat) -> Result<Vec<u8>, wast::Error> {
    let span = module.span();
    match module.to_test()? {
        QuoteWatTest::Binary(bytes) => Ok(bytes),
        QuoteWatTest::Text(bytes) => {
            let text = String::from_utf8(bytes);
            input::assemble(&text.map_err(|error| wast::Error::new(span, error.to_string()))?)
        }
    }
}

fn null(heap_type: &HeapType) -> Option<Value> {
    let HeapType::Abstract { ty, .. } = heap_type else { return None };
    match ty {
        AbstractHeapType::Func => Some(Value::FuncRef { is_null: true }),
        AbstractHeapType::Extern => Some(Value::ExternRef { number: None }),
        AbstractHeapType::Exn => Some(Value::ExnRef { is_null: true }),
        _ => None,
    }
}

fn argument(argument: &WastArg) -> Option<Value> {
    let WastArg::Core(argument) = argument else { return None };
    Some(match *argument {
        WastArgCore::I32(value) => Value::I32 { bits: value as u32 },
        WastArgCore::I64(value) => Value::I64 { bits: value as u64 },
        WastArgCore::F32(value) => Value::F32 { bits: value.bits },
        WastArgCore::F64(value) => Value::F64 { bits: value.bits },
        WastArgCore::V128(ref lanes) => Value::V128 { bytes: lanes.to_le_bytes() },
        WastArgCore::RefNull(ref heap_type) => null(heap_type)?,
        WastArgCore::RefExtern(number) => Value::ExternRef { number: Some(number) },
        _ => return None,
    })
}

fn float<T>(pattern: NanPattern<T>, name: &'static str, value: fn(T) -> Value) -> Pattern {
    match pattern {
        NanPattern::CanonicalNan => Pattern::CanonicalNan(name),
        NanPattern::ArithmeticNan => Pattern::ArithmeticNan(name),
        NanPattern::Value(float) => Pattern::Exactly(value(float)),
    }
}

fn single(pattern: NanPattern<wast::token::F32>) -> Pattern {
    float(pattern, "f32", |float| Value::F32 { bits: float.bits })
}

fn double(pattern: NanPattern<wast::token::F64>) -> Pattern {
    float(pattern, "f64", |float| Value::F64 { bits: float.bits })
}

fn vector(pattern: &V128Pattern) -> Pattern {
    let integers = match *pattern {
        V128Pattern::F32x4(lanes) => return Pattern::Lanes(lanes.map(single).into()),
        V128Pattern::F64x2(lanes) => return Pattern::Lanes(lanes.map(double).into()),
        V128Pattern::I8x16(lanes) => V128Const::I8x16(lanes),
        V128Pattern::I16x8(lanes) => V128Const::I16x8(lanes),
        V128Pattern::I32x4(lanes) => V128Const::I32x4(lanes),
        V128Pattern::I64x2(lanes) => V128Const::I64x2(lanes),
    };
    Pattern::Exactly(Value::V128 { bytes: integers.to_le_bytes() })
}

fn result_pattern(result: &WastRet) -> Option<Pattern> {
    let WastRet::Core(result) = result else { return None };
    Some(Pattern::Exactly(match *result {
        WastRetCore::F32(float) => return Some(single(float)),
        WastRetCore::F64(float) => return Some(double(float)),
        WastRetCore::V128(ref lanes) => return Some(vector(lanes)),
        WastRetCore::RefNull(None) => return Some(Pattern::Null),
        WastRetCore::I32(value) => Value::I32 { bits: value as u32 },
        WastRetCore::I64(value) => Value::I64 { bits: value as u64 },
        WastRetCore::RefNull(Some(ref heap_type)) => null(heap_type)?,
        WastRetCore::RefExtern(Some(number)) => Value::ExternRef { number: Some(number) },
        WastRetCore::RefFunc(None) => Value::FuncRef { is_null: false },
        _ => return None,
    }))
}
