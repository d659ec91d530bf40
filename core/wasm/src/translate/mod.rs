//! Turns validated function bodies into calls of the back end's builder.
//!
//! Memory: see [`nesting`], [`operands`], [`variables`], [`labels`] and [`flow`]. None of it depends
//! on the body's length.

mod adapters;
mod calls;
mod control;
mod convention;
mod exceptions;
mod flow;
pub(crate) mod hot_locals;
mod inlining;
mod labels;
pub(crate) mod leaves;
mod memory;
mod nesting;
mod numeric;
mod operands;
mod regions;
mod short_ranges;
pub(crate) mod stack_pointer;
mod strips;
mod switch;
mod tables;
mod tail_calls;
mod variables;
#[cfg(feature = "vectors")]
mod vectors;
mod watch;
mod wide_product;

pub(crate) use flow::Flow;
pub(crate) use nesting::nesting_bytes;

use crate::declarations::Declarations;
use crate::decode::Reader;
use crate::decode::opcode::{Kind, Operator};
use crate::layout::{Layout, Word};
use crate::locals::Locals;
use crate::options::Conduct;
use crate::pace::Pace;
use crate::types::{F32, F64, I32, I64, TypeCode};
use crate::validate::Summary;
use crate::validate::trace::Row;
use crate::{Routine, TrapKind, features};
use convention::Convention;
use hot_locals::HotLocals;
use labels::{BUILDERS_LABELS, Loan};
use nesting::Nesting;
use operands::WINDOW;
use regions::Start;
use stack_pointer::FrameLocals;
use thimble_core::arena::{Arena, Exhausted};
use thimble_core::compiler::{Compiled, Request, Session};
use thimble_core::error::Failure;
use thimble_core::sandbox::Sandbox;
use thimble_core::{
    Access, Builder, IntCondition, Pass, Signature, StackSlot, Target, Type, Value,
};
use variables::Variables;

/// Work is counted after this many operators.
const OPERATORS_PER_BATCH: usize = 128;
const UNITS_PER_OPERATOR: usize = 3;
/// Loading this many on entry fits any region.
const MOST_LOADED_PARAMETERS: usize = 16;

/// A function, and what is learnt of it before it is translated.
pub(crate) struct Body<'a, 'm> {
    pub function: usize,
    /// At the first operator, once the locals are read.
    pub reader: Reader<'m>,
    /// The parameters come first.
    pub locals: Locals<'a>,
    pub parameters: usize,
    pub summary: Summary,
    frame_locals: FrameLocals,
    hot_locals: HotLocals,
}

impl<'m> Body<'_, 'm> {
    /// Takes the next of `bodies`.
    #[inline(never)]
    pub fn new(function: usize, bodies: &mut Reader<'m>) -> Self {
        let (locals, summary, frame_locals, hot_locals) = Default::default();
        Self {
            function,
            reader: bodies.part(),
            locals,
            parameters: 0,
            summary,
            frame_locals,
            hot_locals,
        }
    }

    /// The locals below this are residents. The parameters from here up stay in the caller's area.
    fn plain_locals(&self) -> usize {
        let most = if self.parameters > MOST_LOADED_PARAMETERS {
            MOST_LOADED_PARAMETERS
        } else {
            usize::MAX
        };
        self.locals.residents.len().min(most)
    }

    /// Each level may need a second label, and the stack one more operand.
    pub fn make_room_for_strips(&mut self) {
        self.summary.tables_carry_values = true;
        self.summary.most_operands += 1;
    }

    pub fn nesting_bytes(&self) -> usize {
        let Summary { deepest, most_first_arms, tables_carry_values, has_tries, .. } = self.summary;
        nesting_bytes(deepest, most_first_arms, tables_carry_values, has_tries)
    }

    pub fn operand_bytes(&self) -> usize {
        2 * self.summary.most_operands
    }
}

/// What is the same for every function of a module. Validation changes the declarations meanwhile.
pub(crate) struct Environment<'a> {
    pub layout: &'a Layout,
    pub target: &'a Target,
    pub conduct: Conduct,
    /// A global that is always a multiple of 8.
    pub stack_pointer: Option<usize>,
    pub pace: &'a Pace<'a>,
    /// Empty below `-O2`.
    pub leaves: &'a [leaves::Leaf],
}

impl Environment<'_> {
    fn request<'a>(
        &self,
        module: &Declarations<'_>,
        routine: Routine,
        signature: Signature<'a>,
        body: Option<&Body<'_, '_>>,
    ) -> Request<'a> {
        let (offset, hot_locals) =
            body.map_or((0, 0), |it| (it.reader.position, it.hot_locals.len()));
        let can_grow = |memory: crate::MemoryType| memory.pages.most() != memory.pages.minimum;
        let sandbox = Sandbox {
            minimum_memory_bytes: module.least_memory_bytes,
            memory_can_grow: module.memory.is_some_and(can_grow),
            stack_overflow_code: Some(TrapKind::StackOverflow.at(offset)),
            register_homes: hot_locals as u8,
        };
        Request {
            symbol: Some(routine.symbol(&module.outline) as u32),
            convention: sandbox.convention(self.target),
            variables: Some(0),
            labels: Some(0),
            trusted: true,
            specialises: false,
            describes_frame: true,
            ..Request::new(signature)
        }
    }

    #[inline(never)]
    pub fn compile_function<'a>(
        &self,
        module: &Declarations<'_>,
        session: &mut Session<'_>,
        arena: &mut Arena<'a>,
        body: &Body<'_, '_>,
        flow: &mut Flow<'a>,
    ) -> Result<Compiled, thimble_core::Error> {
        let convention = Convention::new(module.function_signature(body.function), self.target);
        let mut tables = Tables::new(body, module, &convention, flow, self.target, arena);
        let Ok(tables) = &mut tables else {
            return Err(Failure::from(Exhausted).during(Pass::Build));
        };
        let routine = Routine::Function(body.function);
        let mut request = self.request(module, routine, convention.signature(), Some(body));
        request.variables = Some(tables.variables.count() - request.signature.parameters().len());
        request.labels = Some(tables.loans.len() - BUILDERS_LABELS);
        session.function(arena, &request, &mut |builder| {
            let (saved_types, types_at_cut) = tables.types.split_at_mut(body.summary.most_operands);
            let next_row = Row::first_label(body.reader.remaining());
            let mut translator = Translator {
                context: builder.context(),
                builder,
                reader: body.reader.clone(),
                values: tables.values,
                height: 0,
                saved: 0,
                plain_locals: body.plain_locals(),
                saved_types,
                types_at_cut,
                variables: &mut tables.variables,
                nesting: &mut tables.nesting,
                loans: tables.loans,
                loans_used: 0,
                flow,
                progress: Progress { next_row, loops: 0, open_loops: 0, strip: 0 },
                start: Start::Entry,
                area: None,
                copied_loop: None,
                tail_exits: tables.tail_exits,
                environment: self,
                module,
                body,
            };
            translator.enter(&convention);
            loop {
                translator.operators();
                translator.compile_region(true);
                if !translator.go_back() {
                    break;
                }
            }
        })
    }

    /// Reads a word of the context.
    fn load_word(&self, builder: &mut Builder<'_>, word: Word) -> Value {
        let context = builder.context();
        builder.load(at(Type::Ptr, self.layout.word(word)), context)
    }
}

/// How the back end holds a value of this type.
fn machine_type(code: TypeCode) -> Type {
    match code {
        I32 => Type::I32,
        I64 => Type::I64,
        F32 => Type::F32,
        F64 => Type::F64,
        #[cfg(feature = "vectors")]
        crate::types::V128 => Type::V128,
        _ => Type::Ptr,
    }
}

/// A whole, aligned value at an offset.
fn at(of: Type, offset_bytes: u32) -> Access {
    let access = Access::new(of).offset(offset_bytes as i32);
    #[cfg(feature = "vectors")]
    if of == Type::V128 {
        return access.aligned(crate::layout::SLOT_BYTES as u8);
    }
    access
}

/// What translating one function keeps in the arena.
struct Tables<'a> {
    values: &'a mut [Value; WINDOW],
    types: &'a mut [Type],
    nesting: Nesting<'a>,
    variables: Variables<'a>,
    loans: &'a mut [Loan],
    tail_exits: u16,
}

impl<'a> Tables<'a> {
    /// It is out of line to keep its copies off the back end's stack.
    #[inline(never)]
    fn new(
        body: &Body<'_, '_>,
        module: &Declarations<'_>,
        convention: &Convention<'_>,
        flow: &Flow<'_>,
        target: &Target,
        arena: &mut Arena<'a>,
    ) -> Result<Self, Exhausted> {
        let tail_exits = body.tail_exits(module, arena.free_bytes());
        Ok(Self {
            values: arena.slice(WINDOW, Value::NONE)?.first_chunk_mut().ok_or(Exhausted)?,
            types: arena.slice(2 * body.summary.most_operands, Type::I32)?,
            nesting: Nesting::new(&body.summary, flow.has_rows(), arena)?,
            variables: Variables::new(body, convention.has_area.into(), target, arena)?,
            loans: arena
                .slice(Loan::capacity(body, module, tail_exits, arena.free_bytes()), Loan::NONE)?,
            tail_exits,
        })
    }
}

/// What has been counted on the way to an operator.
#[derive(Clone, Copy)]
struct Progress {
    next_row: Row,
    /// How many loops have begun.
    loops: u32,
    /// How many of those are around the operator.
    open_loops: u16,
    /// Where the operators of the open loop start, if that runs in [`strips`]; or else zero.
    strip: u32,
}

/// One run over one body. The back end may ask for several.
#[repr(C)]
struct Translator<'t, 'b, 'a> {
    builder: &'t mut Builder<'b>,
    reader: Reader<'t>,
    /// The operands from `saved` up to `height`, by the remainder of their depth.
    values: &'t mut [Value; WINDOW],
    height: usize,
    /// The operands below this are in variables, with the types in `saved_types`.
    saved: usize,
    plain_locals: usize,
    context: Value,
    variables: &'t mut Variables<'a>,
    nesting: &'t mut Nesting<'a>,
    environment: &'t Environment<'t>,
    module: &'t Declarations<'t>,
    body: &'t Body<'t, 't>,
    saved_types: &'t mut [Type],
    /// By the index of each label. Those from `loans_used` up are free.
    loans: &'t mut [Loan],
    loans_used: usize,
    progress: Progress,
    flow: &'t mut Flow<'a>,
    types_at_cut: &'t mut [Type],
    start: Start,
    /// For the arguments and results of this function's calls that do not fit registers.
    area: Option<StackSlot>,
    /// The open loop that `-O2` may copy: how many are around it, and the region's weight before it.
    copied_loop: Option<(u16, u16)>,
    /// How many of the builder's labels are kept for tail calls.
    tail_exits: u16,
}

impl Translator<'_, '_, '_> {
    /// Translates up to the function's end, or to a failure.
    fn operators(&mut self) {
        while self.batch() && !self.builder.has_failed() {
            if !self.environment.pace.spend(UNITS_PER_OPERATOR * OPERATORS_PER_BATCH) {
                self.builder.abandon();
            }
        }
    }

    /// False if there is no more to do.
    #[inline(always)]
    fn batch(&mut self) -> bool {
        for _ in 0..OPERATORS_PER_BATCH {
            let operator = self.reader.operator();
            self.builder.set_position(self.reader.mark as u32);
            if self.builder.is_full() {
                self.cut_soon();
            }
            let result = match operator.kind {
                Kind::LocalGet => match self.reader.index() {
                    local if local >= self.plain_locals => self.get_other(local),
                    local => self.builder.get(self.variables.resident(local)),
                },
                Kind::LocalSet | Kind::LocalTee => {
                    let value = self.pop();
                    match self.reader.index() {
                        local if local >= self.plain_locals => self.set_other(local, value),
                        local => self.builder.set(self.variables.resident(local), value),
                    }
                    if operator.kind == Kind::LocalSet {
                        continue;
                    }
                    value
                }
                Kind::I32Const => self.builder.i32(self.reader.i32()),
                Kind::Binary => self.binary(operator),
                Kind::Unary => self.unary(operator),
                Kind::Load => self.load(operator),
                Kind::Store => {
                    self.store(operator);
                    continue;
                }
                // Its cuts need the most stack, so they are spared the frame of `other`.
                Kind::BranchTable if !self.builder.has_failed() => {
                    self.branch_table();
                    if self.goes_on() {
                        continue;
                    }
                    return false;
                }
                _ if self.other(operator) => continue,
                _ => return false,
            };
            self.push(result);
        }
        true
    }

    /// Translates an operator that is not among the commonest. False if there is no more to do.
    #[inline(never)]
    fn other(&mut self, operator: Operator) -> bool {
        if self.builder.has_failed() {
            return false;
        }
        match operator.kind {
            Kind::Block | Kind::Loop | Kind::If => self.open(operator.kind),
            Kind::Else => self.second_arm(),
            Kind::End => self.close(),
            Kind::Branch => {
                let depth = self.reader.index();
                self.branch(depth);
            }
            Kind::Return => self.leave(),
            Kind::BranchIf => self.branch_if(),
            Kind::Unreachable => self.builder.trap(self.trap_code(TrapKind::Unreachable)),
            Kind::Call | Kind::ReturnCall => self.call(operator.kind == Kind::ReturnCall),
            Kind::CallIndirect | Kind::ReturnCallIndirect => {
                self.call_indirect(operator.kind == Kind::ReturnCallIndirect)
            }
            Kind::TryTable if features::EXCEPTIONS => self.open_try(),
            Kind::Throw if features::EXCEPTIONS => self.throw(),
            Kind::ThrowRef if features::EXCEPTIONS => self.throw_again(),
            Kind::BranchTable | Kind::Illegal => return false,
            _ => {
                if let Some(result) = self.data(operator) {
                    self.push(result);
                }
            }
        }
        self.goes_on()
    }

    /// Moves on to the next operator that can run. False if there is none.
    #[inline(never)]
    fn goes_on(&mut self) -> bool {
        if self.nesting.depth == 0 || self.builder.has_failed() {
            return false;
        }
        if !self.builder.is_reachable() {
            self.skip_unreachable();
        }
        // The next region can be tried again.
        self.ask_for_cut_unless(!matches!(self.start, Start::Inside));
        true
    }

    /// Translates an operator that does not transfer control, and gives its result.
    fn data(&mut self, operator: Operator) -> Option<Value> {
        Some(match operator.kind {
            Kind::Nop => return None,
            Kind::Drop => {
                self.lower(self.height - 1);
                return None;
            }
            Kind::Select | Kind::TypedSelect => {
                self.reader.skip_immediates(operator);
                let (condition, second, first) = (self.pop(), self.pop(), self.pop());
                self.builder.select(condition, first, second)
            }
            Kind::I64Const => self.builder.i64(self.reader.i64()),
            Kind::FloatConst => {
                let bits = self.reader.float_bits(operator);
                self.builder.constant(machine_type(operator.result), bits)
            }
            Kind::RefNull => {
                self.reader.byte();
                self.builder.constant(Type::Ptr, 0)
            }
            Kind::RefIsNull => {
                let reference = self.pop();
                self.compare_with(IntCondition::Equal, reference, 0)
            }
            Kind::RefFunc => {
                let function = self.reader.index();
                self.function_reference(function)
            }
            #[cfg(feature = "vectors")]
            Kind::Vector => return self.vector(),
            Kind::GlobalGet | Kind::GlobalSet => return self.global(operator.kind),
            Kind::MemorySize
            | Kind::MemoryGrow
            | Kind::MemoryInit
            | Kind::DataDrop
            | Kind::MemoryCopy
            | Kind::MemoryFill => return self.whole_memory(operator),
            kind => return self.table_operator(kind),
        })
    }

    fn trap_code(&self, kind: TrapKind) -> u32 {
        kind.at(self.reader.mark)
    }

    fn trap_if(&mut self, condition: Value, kind: TrapKind) {
        self.builder.trap_if(condition, self.trap_code(kind));
    }

    /// Compares an integer or pointer with a constant.
    #[inline(never)]
    fn compare_with(&mut self, condition: IntCondition, value: Value, bits: u64) -> Value {
        let constant = self.builder.constant(self.builder.type_of(value), bits);
        self.builder.compare(condition, value, constant)
    }

    #[inline(never)]
    fn trap_when(&mut self, value: Value, condition: IntCondition, bits: u64, kind: TrapKind) {
        let holds = self.compare_with(condition, value, bits);
        self.trap_if(holds, kind);
    }

    fn store_word(&mut self, word: Word, value: Value) {
        self.builder.store(at(Type::Ptr, self.environment.layout.word(word)), self.context, value);
    }

    /// The address of a place in the context.
    fn context_address(&mut self, offset_bytes: u32) -> Value {
        let offset = self.builder.i32(offset_bytes as i32);
        self.builder.offset(self.context, offset)
    }

    /// A pointer that linking stored in the context.
    fn linked(&mut self, offset_bytes: u32) -> Value {
        self.builder.load(at(Type::Ptr, offset_bytes).invariant(), self.context)
    }
}
