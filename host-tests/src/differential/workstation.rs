//! Compiles a case on the workstation, and interprets its IR after each generic pass.

use std::sync::{Arc, Mutex};

use thimble_core::checker::Checker;
use thimble_core::compiler::Observer;
use thimble_core::interpreter::{External, Interpreter, Memory, Routine, Stop};
use thimble_core::ir::{Function, Kind};
use thimble_core::target::ContextHeader;
use thimble_core::{Compiler, Error, Pass, Target, Type, semantics, text};

use super::generator::build;
use super::generator::program::*;
use super::generator::wire::{CODE_BYTES, Case, Input, Outcome};
use super::reference::bytes_of;

const INTERPRETED: [Pass; 3] = [Pass::Build, Pass::Combine, Pass::Legalizer];

/// The interpreter's addresses. The code follows the memory, and the stack follows that.
const BLOCK: u64 = 0x10000;
const CONTEXT: u64 = BLOCK + 0x400;
const MEMORY: u64 = BLOCK + 0x808;
const CODE: u64 = MEMORY + LARGEST_MEMORY_BYTES as u64;
const STACK_BYTES: usize = 16 << 10;
const MIX: u64 = 0x100;
const GROW: u64 = 0x200;

/// What the kept attempts at a program's functions looked like.
#[derive(Default)]
struct Snapshots {
    results: Vec<Kind>,
    prints: bool,
    symbol: Option<usize>,
    attempt: Vec<(Pass, Routine)>,
    attempt_text: String,
    kept: Vec<(Pass, Routine)>,
    text: String,
    was_cut: bool,
    checker: Checker,
    /// The first thing that the checker found.
    mismatch: Option<String>,
}

struct Recorder(Arc<Mutex<Snapshots>>);

impl Recorder {
    fn snapshots(&self) -> std::sync::MutexGuard<'_, Snapshots> {
        self.0.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }
}

impl Observer for Recorder {
    fn begin_function(&mut self, symbol: Option<u32>, _: u32) {
        let mut snapshots = self.snapshots();
        snapshots.symbol = symbol.map(|symbol| symbol as usize);
        snapshots.attempt.clear();
        snapshots.attempt_text.clear();
    }

    fn end_function(&mut self, kept: bool) {
        let Snapshots { attempt, attempt_text, kept: all, text, .. } = &mut *self.snapshots();
        if kept {
            all.append(attempt);
            text.extend(attempt_text.drain(..));
        }
    }

    fn after_pass(&mut self, pass: Pass, function: &Function, _: usize) {
        let snapshots = &mut *self.snapshots();
        if let Err(mismatch) = snapshots.checker.after_pass(pass, function) {
            snapshots.mismatch.get_or_insert(mismatch.to_string());
        }
        let Some(symbol) = snapshots.symbol.filter(|_| INTERPRETED.contains(&pass)) else { return };
        snapshots.was_cut |= function.epilogue_label.is_some();
        snapshots.attempt.push((pass, Routine::new(function, Some(snapshots.results[symbol]))));
        if snapshots.prints && pass == Pass::Build {
            text::print(function, &format!("symbol{symbol}"), &mut snapshots.attempt_text)
                .expect("a string takes any text");
        }
    }
}

pub struct Compilation {
    target: Target,
    /// Or why there is none.
    pub code: Result<Vec<u8>, Refusal>,
    snapshots: Snapshots,
}

pub enum Refusal {
    /// An honest lack of room.
    Full,
    Fault(String),
}

/// With `prints`, it keeps the text form too.
pub fn compile(target: Target, case: &Case, program: &Program, prints: bool) -> Compilation {
    let results = program.routines.iter().map(|routine| routine.result_type).chain([Type::Ptr]);
    let results = results.map(|of| of.kind(&target)).collect();
    let recorder =
        Recorder(Arc::new(Mutex::new(Snapshots { results, prints, ..Default::default() })));
    let observer = Box::new(Recorder(recorder.0.clone()));
    let attempt = move || {
        let options = case.options().verify_each(true);
        let mut compiler = Compiler::new(target, options).map_err(|_| Refusal::Full)?;
        compiler.set_observer(Some(observer));
        let mut code = vec![0; CODE_BYTES];
        match build::compile(program, &mut compiler, &mut code, case.far) {
            Ok(layout) => Ok(code[..layout.length].to_vec()),
            Err(Error::Full { .. }) if case.arena_bytes < 64 << 10 => Err(Refusal::Full),
            Err(error @ Error::Verification { .. }) => {
                Err(Refusal::Fault(format!("{error}: {}", compiler.report())))
            }
            Err(error) => Err(Refusal::Fault(error.to_string())),
        }
    };
    let code = std::panic::catch_unwind(std::panic::AssertUnwindSafe(attempt))
        .unwrap_or_else(|_| Err(Refusal::Fault("the compiler panicked".into())));
    let mut snapshots = std::mem::take(&mut *recorder.snapshots());
    let code = snapshots.mismatch.take().map_or(code, |mismatch| Err(Refusal::Fault(mismatch)));
    Compilation { target, code, snapshots }
}

impl Compilation {
    /// The functions as built, the one that failed to compile included.
    pub fn text(&self) -> String {
        self.snapshots.text.clone() + &self.snapshots.attempt_text
    }

    /// Says how many forms of the program were interpreted, or after which pass one went wrong.
    ///
    /// The interpreter takes whole functions, so it leaves a program that was cut to the device.
    pub fn interpret(
        &mut self,
        program: &Program,
        runs: &[(Input, Outcome)],
    ) -> Result<u32, String> {
        let (Ok(code), false) = (&self.code, self.snapshots.was_cut) else { return Ok(0) };
        let mut forms = 0;
        for pass in INTERPRETED {
            let taken = self.snapshots.kept.extract_if(.., |(after, _)| *after == pass);
            let routines: Vec<_> = taken.map(|(_, routine)| routine).collect();
            if routines.len() != program.routines.len() + 1 {
                continue;
            }
            forms += 1;
            for &(input, expected) in runs {
                let outcome = run(&self.target, &routines, program.sandbox.is_some(), code, input);
                if outcome != Ok(expected) {
                    return Err(format!(
                        "after {pass}: {input:?} gives {outcome:?}, not {expected:?}"
                    ));
                }
            }
        }
        Ok(forms)
    }
}

fn externals(target: &Target) -> [External; 2] {
    let mix =
        |_: &mut Memory, arguments: &[i64]| {
            let sizes =
                MIX_PARAMETERS.map(|of| if size_of_type(of) == 4 { Kind::I32 } else { Kind::I64 });
            Ok(digest(
                sizes.iter().zip(arguments).map(|(&kind, &bits)| semantics::unsigned(kind, bits)),
            ) as i64)
        };
    fn grow<const WORD: u32>(memory: &mut Memory, arguments: &[i64]) -> Result<i64, Stop> {
        let field = arguments[0] as u64 + u64::from(ContextHeader::MEMORY_BYTES * WORD);
        let size = grown(memory.read(field, WORD)? as u32);
        memory.write(field, WORD, size.into()).map(|()| 0)
    }
    let parameters = MIX_PARAMETERS.map(|of| of.kind(target)).into();
    let grow = if target.pointer_bytes() == 4 { grow::<4> } else { grow::<8> };
    [
        External { address: MIX, parameters, result: Some(Kind::I64), run: mix },
        External {
            address: GROW,
            parameters: vec![target.machine.pointer],
            result: None,
            run: grow,
        },
    ]
}

fn run(
    target: &Target,
    routines: &[Routine],
    is_sandboxed: bool,
    code: &[u8],
    input: Input,
) -> Result<Outcome, Stop> {
    let bytes = vec![0xa5; (CODE - BLOCK) as usize + code.len() + STACK_BYTES];
    let mut memory = Memory { origin: BLOCK, bytes };
    let block = bytes_of([input.block(), vec![MIX, GROW]].concat());
    for (address, bytes) in [(BLOCK, &block[..]), (MEMORY, &bytes_of(input.memory())), (CODE, code)]
    {
        memory.at(address, bytes.len())?.copy_from_slice(bytes);
    }
    let word = target.pointer_bytes();
    let field = |index: u32| CONTEXT + u64::from(index * word);
    memory.write(field(ContextHeader::MEMORY_BASE), word, MEMORY as i64)?;
    memory.write(field(ContextHeader::MEMORY_BYTES), word, input.memory_bytes.into())?;

    let externals = externals(target);
    let mut interpreter = Interpreter::new(target, routines, &externals, memory);
    interpreter.data_address = CODE;
    if is_sandboxed {
        interpreter.enter_sandbox(CONTEXT)?;
    }
    let trap = match interpreter.run(&routines[routines.len() - 1], &[BLOCK as i64]) {
        Ok(_) => 0,
        Err(Stop::Trap(code)) => code,
        Err(other) => return Err(other),
    };
    let block = digest_bytes(interpreter.memory.at(BLOCK, BLOCK_BYTES as usize)?);
    let memory = digest_bytes(interpreter.memory.at(MEMORY, LARGEST_MEMORY_BYTES as usize)?);
    Ok(Outcome { trap, block, memory })
}
