//! Keeps a program's IR after each generic pass, and interprets it.

use thimble_core::compiler::Observer;
use thimble_core::interpreter::{Extent, External, Interpreter, Memory, Results, Routine, Stop};
use thimble_core::ir::{Function, Kind, Place, flag};
use thimble_core::sandbox::ContextHeader;
use thimble_core::{Builder, Pass, Target, semantics, text};
use thimble_protocol::generator::cases::{Input, Outcome};
use thimble_protocol::generator::program::*;

use super::reference::{bytes_of, fresh_memory};

const INTERPRETED: [Pass; 4] = [Pass::Build, Pass::VectorLowering, Pass::Combine, Pass::Legalizer];

/// The interpreter's addresses. The code follows the memory, and the stack follows that.
const BLOCK: u64 = 0x10000;
const CONTEXT: u64 = BLOCK + 0x400;
const MEMORY: u64 = BLOCK + 0x808;
const CODE: u64 = MEMORY + LARGEST_MEMORY_BYTES as u64;
const STACK_BYTES: usize = 16 << 10;
const MIX: u64 = 0x100;
const GROW: u64 = 0x200;

/// What the attempts at a program's functions looked like.
#[derive(Default)]
pub struct Forms {
    results: Vec<Vec<Kind>>,
    prints: bool,
    symbol: Option<usize>,
    attempt: Vec<(Pass, Routine)>,
    attempt_text: String,
    kept: Vec<(Pass, Routine)>,
    kept_text: String,
    was_cut: bool,
    /// The code holds a helper's address, which only the device knows.
    pub names_helpers: bool,
}

impl Observer for Forms {
    fn begin_function(&mut self, symbol: Option<u32>, _: u32) {
        self.symbol = symbol.map(|symbol| symbol as usize);
        self.attempt.clear();
        self.attempt_text.clear();
    }

    fn end_function(&mut self, kept: bool) {
        if kept {
            self.kept.append(&mut self.attempt);
            self.kept_text.extend(self.attempt_text.drain(..));
        }
    }

    fn after_pass(&mut self, pass: Pass, function: &Function, _: usize) {
        self.names_helpers |= pass == Pass::Emit && names_helpers(function);
        let Some(symbol) = self.symbol.filter(|_| INTERPRETED.contains(&pass)) else { return };
        self.was_cut |= function.epilogue_label.is_some();
        if !self.was_cut {
            self.attempt.push((pass, Routine::new(function, &self.results[symbol])));
        }
        if self.prints && pass == Pass::Build {
            let name = match self.attempt_text.matches("\nname:").count() {
                0 => format!("symbol{symbol}"),
                region => format!("symbol{symbol}.{region}"),
            };
            text::print(function, &name, &mut self.attempt_text).expect("a string takes any text");
        }
    }
}

fn names_helpers(function: &Function) -> bool {
    let mut all = function.block_ids().flat_map(|block| function.instructions(block));
    all.any(|id| {
        let inst = &function[id];
        function.row(inst.opcode).has(flag::PLACE) && matches!(inst.place(), Place::HelperSlot(_))
    })
}

impl Forms {
    /// With `prints`, it keeps the text form too.
    pub fn new(target: &Target, program: &Program, prints: bool) -> Self {
        let signatures = program.signatures().into_iter();
        let results = signatures.map(|it| Builder::result_kinds(target, &it).collect()).collect();
        Self { results, prints, ..Self::default() }
    }

    /// The functions as built, the one that failed to compile included.
    pub fn text(self) -> String {
        self.kept_text + &self.attempt_text
    }

    /// Says how many forms of the program were interpreted, or after which pass one went wrong.
    ///
    /// The interpreter takes whole functions, so it leaves a program that was cut to the device.
    pub fn interpret(
        mut self,
        target: &Target,
        program: &Program,
        code: &[u8],
        inputs: &[Input],
        outcomes: &[Outcome],
    ) -> Result<u64, String> {
        let form = |pass| {
            let taken = self.kept.extract_if(.., |(after, _)| *after == pass);
            let routines: Vec<_> = taken.map(|(_, routine)| routine).collect();
            (routines.len() == program.routines.len() + 1).then_some((pass, routines))
        };
        let forms: Vec<_> = INTERPRETED.into_iter().filter_map(form).collect();
        for (&input, &expected) in inputs.iter().zip(outcomes).filter(|_| !forms.is_empty()) {
            let start = (input, &input.block()[..], &fresh_memory(program, input)[..]);
            for (pass, routines) in &forms {
                let outcome = run(target, routines, program.sandbox.is_some(), code, start);
                if outcome != Ok(expected) {
                    return Err(format!(
                        "after {pass}, {input:?} gives {outcome:x?}, not {expected:x?}"
                    ));
                }
            }
        }
        Ok(forms.len() as u64)
    }
}

fn externals(target: &Target) -> [External<'static>; 2] {
    let mix = |_: &mut Memory, _: &[Extent], arguments: &[i64]| {
        let sizes =
            MIX_PARAMETERS.map(|of| if size_of_type(of) == 4 { Kind::I32 } else { Kind::I64 });
        let words =
            sizes.iter().zip(arguments).map(|(&kind, &bits)| semantics::unsigned(kind, bits));
        Ok([digest(words) as i64, 0])
    };
    fn grow<const WORD: u32>(
        memory: &mut Memory,
        _: &[Extent],
        arguments: &[i64],
    ) -> Result<Results, Stop> {
        let field = arguments[0] as u64 + u64::from(ContextHeader::MEMORY_BYTES * WORD);
        let size = grown(memory.read(field, WORD)? as u32);
        memory.write(field, WORD, size.into()).map(|()| [0; 2])
    }
    let parameters = MIX_PARAMETERS.map(|of| of.kind(target)).into();
    let grow = if target.pointer_bytes() == 4 { grow::<4> } else { grow::<8> };
    [
        External {
            address: MIX,
            parameters,
            is_variadic: false,
            results: vec![Kind::I64],
            run: Box::new(mix),
        },
        External {
            address: GROW,
            parameters: vec![target.machine.pointer],
            is_variadic: false,
            results: Vec::new(),
            run: Box::new(grow),
        },
    ]
}

fn run(
    target: &Target,
    routines: &[Routine],
    is_sandboxed: bool,
    code: &[u8],
    (input, block, fresh): (Input, &[u64], &[u64]),
) -> Result<Outcome, Stop> {
    let bytes = vec![0xa5; (CODE - BLOCK) as usize + code.len() + STACK_BYTES];
    let mut memory = Memory { origin: BLOCK, bytes };
    let block = bytes_of(&[block, &[MIX, GROW]].concat());
    for (address, bytes) in [(BLOCK, &block[..]), (MEMORY, &bytes_of(fresh)), (CODE, code)] {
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
    let memory: Vec<_> = words_of(interpreter.memory.at(MEMORY, 8 * fresh.len())?).collect();
    let memory = digest_changes(fresh, &memory);
    Ok(Outcome { trap, block, memory })
}
