//! Validates one function body, and measures what translating it will need.
//!
//! Memory: a byte for each operand, 6 for each level of nesting, and what is left for the trace.

#[cfg(feature = "vectors")]
mod vectors;

use super::stack::{ANY, Stacks};
use super::trace::{Row, Trace, event};
use super::weights::{Dispatch, LoopWeights};
use crate::declarations::{Declarations, TypeRow};
use crate::decode::Reader;
use crate::decode::entries::{BlockType, Space};
use crate::decode::opcode::{Kind, NAMES_MEMORY, Operator, why_illegal};
use crate::decode::outline::Section;
use crate::error::Refusal;
use crate::layout::{REGISTER_WORDS, SLOT_BYTES};
use crate::locals::Locals;
use crate::pace::Pace;
use crate::types::{EXN_REF, F32, F64, FUNC_REF, I32, I64, TypeCode, is_reference};
use crate::{Cause, FuncType, Mutability, features, limits};
use thimble_core::arena::Arena;
use thimble_core::compiler::optimiser_is_linked;

/// Work is counted after this many operators.
const OPERATORS_PER_BATCH: usize = 512;

#[derive(Clone, Copy, Default)]
pub(crate) struct Summary {
    pub operators: usize,
    pub most_operands: usize,
    /// The most blocks that are open at once, besides the function's own.
    pub deepest: usize,
    /// The most `if`s that are in their first arm at once.
    pub most_first_arms: usize,
    /// Bit `code % 32` is set for each type that an operand has.
    pub types_seen: u32,
    /// One for each block and loop, and two for each `if`.
    pub labels: usize,
    /// Whether any `br_table` carries values.
    pub tables_carry_values: bool,
    pub dispatch: Dispatch,
    /// The most slots that the parameters, or the results, of any call take.
    pub widest_call: usize,
    /// Whether it names the first global that the module defines.
    pub uses_first_global: bool,
    pub makes_calls: bool,
    pub has_tries: bool,
    /// How many tail calls it has, or all ones.
    pub tail_calls: u16,
}

/// What validation notes for the cuts of a long function.
pub(crate) struct Notes<'t, 'w, 'l> {
    pub trace: Trace<'t>,
    pub loops: Option<LoopWeights<'w, 'l>>,
}

/// Validates the operators in `reader`. If `pace` gives up, so does this, with any refusal.
#[inline(never)]
pub(crate) fn validate_body<'m>(
    module: &mut Declarations<'m>,
    function: usize,
    reader: Reader<'m>,
    locals: &mut Locals<'_>,
    Notes { trace, loops }: &mut Notes<'_, '_, '_>,
    arena: &mut Arena<'_>,
    pace: &Pace<'_>,
) -> Result<Summary, Refusal> {
    let function_type = BlockType(module.function(function).type_index);
    let results = module.block_signature(function_type).results;
    let next_row = Row::first_label(reader.remaining());
    let stacks = Stacks::new(reader, function_type, trace, &mut arena.scope(), pace);
    let (summary, loops) = (Summary::default(), loops.as_mut());
    let mut body =
        Body { module, locals, results, stacks, summary, first_arms: 0, next_row, loops };
    let mut operators = 0;
    loop {
        let left = body.operators(OPERATORS_PER_BATCH);
        operators += OPERATORS_PER_BATCH - left.unwrap_or(0);
        if left.is_some() {
            break;
        }
        body.stacks.reader.require(pace.spend(OPERATORS_PER_BATCH), Cause::UnexpectedEnd);
    }
    let Stacks { most_operands, deepest, types_seen, .. } = body.stacks;
    body.stacks.reader.finish()?;
    body.locals.finish();
    let dispatch = body.loops.map(|loops| loops.dispatch).unwrap_or_default();
    Ok(Summary { dispatch, operators, most_operands, deepest, types_seen, ..body.summary })
}

struct Body<'a, 't, 'l, 'w, 'v, 'm> {
    stacks: Stacks<'a, 't, 'm>,
    module: &'a mut Declarations<'m>,
    locals: &'a mut Locals<'l>,
    results: &'m [TypeCode],
    summary: Summary,
    first_arms: usize,
    next_row: Row,
    loops: Option<&'a mut LoopWeights<'w, 'v>>,
}

impl<'m> Body<'_, '_, '_, '_, '_, 'm> {
    /// Checks up to `left` operators. If the body ends or fails, gives how many were left.
    #[inline(never)]
    fn operators(&mut self, mut left: usize) -> Option<usize> {
        loop {
            left = left.checked_sub(1)?;
            let stacks = &mut self.stacks;
            let operator = stacks.reader.operator();
            if let Some(loops) = &mut self.loops
                && loops.innermost != 0
                && optimiser_is_linked()
            {
                loops.add(operator, &stacks.reader);
            }
            let result = match operator.kind {
                Kind::LocalGet => self.local(event::READ),
                Kind::LocalSet | Kind::LocalTee => {
                    let code = self.local(event::WRITE);
                    self.stacks.pop_inline(code);
                    if operator.kind == Kind::LocalSet {
                        continue;
                    }
                    code
                }
                Kind::I32Const => {
                    stacks.reader.i32();
                    I32
                }
                Kind::Binary | Kind::Unary => {
                    if operator.kind == Kind::Binary {
                        stacks.pop_inline(operator.operand);
                    }
                    stacks.pop_inline(operator.operand);
                    operator.result
                }
                Kind::Load | Kind::Store => {
                    self.access(operator);
                    if operator.kind == Kind::Store {
                        continue;
                    }
                    operator.result
                }
                Kind::End => {
                    if self.end() {
                        continue;
                    }
                    return Some(left);
                }
                Kind::Illegal => {
                    stacks.reader.refuse(why_illegal(operator.code));
                    return Some(left);
                }
                _ => match self.control(operator) {
                    Some(result) => result,
                    None => continue,
                },
            };
            self.stacks.push_inline(result);
        }
    }

    #[inline(always)]
    fn local(&mut self, access: u16) -> TypeCode {
        let local = self.stacks.reader.index();
        if let Some(&code) = self.locals.residents.get(local) {
            self.stacks.note(access | local as u16);
            return code;
        }
        let code = self.locals.note_use(local, access == event::READ);
        self.stacks.reader.require(code.is_some(), Cause::UnknownLocal);
        code.unwrap_or(ANY)
    }

    fn access(&mut self, operator: Operator) {
        self.place(operator.access_shift());
        if operator.kind == Kind::Store {
            self.stacks.pop(operator.operand);
        }
        self.stacks.pop(I32);
    }

    /// Reads where an access of `1 << shift` bytes goes.
    #[inline(always)]
    fn place(&mut self, shift: u32) {
        let reader = &mut self.stacks.reader;
        let alignment = reader.u32();
        if alignment > shift {
            self.unusual_access(shift, alignment);
        }
        let reader = &mut self.stacks.reader;
        reader.u32();
        reader.require(self.module.memory.is_some(), Cause::UnknownMemory);
    }

    #[cold]
    fn unusual_access(&mut self, shift: u32, mut flags: u32) {
        if features::MULTI_MEMORY && self.module.takes_memories && flags >> 6 == 1 {
            flags -= u32::from(NAMES_MEMORY);
            self.memory(true);
        }
        if flags > shift {
            self.stacks.reader.refuse(match flags {
                ..32 => Cause::Alignment,
                64..128 => Cause::MultipleMemories,
                _ => Cause::Flags,
            });
        }
    }

    /// False at the end of the function.
    fn end(&mut self) -> bool {
        let frame = self.stacks.innermost;
        let signature = self.module.block_signature(frame.block_type);
        self.stacks.finish_arm(signature.results);
        let needs_else = frame.kind == Kind::If && signature.params != signature.results;
        self.stacks.reader.require(!needs_else, Cause::TypeMismatch);
        self.stacks.push_all(signature.results);
        if !self.stacks.close() {
            return false;
        }
        if frame.kind == Kind::If {
            self.first_arms -= 1;
            self.stacks.note(event::LABEL | frame.row.second_arm().0);
        }
        self.locals.note_label();
        if frame.kind != Kind::Loop {
            self.stacks.note(event::LABEL | frame.row.0);
        } else if let Some(loops) = self.loops.as_mut().filter(|_| optimiser_is_linked()) {
            loops.close();
        }
        true
    }

    /// Reads a label and gives the types that a branch to it carries.
    fn label(&mut self) -> &'m [TypeCode] {
        let frame = self.stacks.label();
        let signature = self.module.block_signature(frame.block_type);
        if frame.kind == Kind::Loop { signature.params } else { signature.results }
    }

    /// Reads an index, which must be below `count`.
    fn index(&mut self, count: usize, cause: Cause) -> usize {
        let index = self.stacks.reader.index();
        self.stacks.reader.require(index < count, cause);
        index
    }

    /// Reads a table's index and gives the type of its elements.
    fn table(&mut self) -> TypeCode {
        let table = self.index(self.module.tables.len(), Cause::UnknownTable);
        self.module.table(table).element
    }

    /// Reads a memory's index. With one memory only the bulk operators may pad it, as with `wasmparser`.
    fn memory(&mut self, may_be_padded: bool) {
        if features::MULTI_MEMORY && self.module.takes_memories {
            self.index(self.module.memory_count(), Cause::UnknownMemory);
            return;
        }
        let reader = &mut self.stacks.reader;
        match if may_be_padded { reader.u32() } else { reader.byte().into() } {
            0 => reader.require(self.module.memory.is_some(), Cause::UnknownMemory),
            0x80 if !may_be_padded => reader.reject(Cause::Flags),
            _ => reader.reject(Cause::MultipleMemories),
        }
    }

    fn call(&mut self, type_index: usize, may_leave: bool, is_tail: bool) {
        if may_leave {
            self.module.need_adapter(type_index, TypeRow::OUTBOUND);
        }
        let signature = self.module.signature(type_index);
        let slots = |codes: &[TypeCode]| {
            codes.len() * (self.module.slot_bytes(codes) / SLOT_BYTES) as usize
        };
        let width = slots(signature.params).max(slots(signature.results));
        self.summary.makes_calls = true;
        self.stacks.pop_all(signature.params);
        if features::TAIL_CALLS && is_tail {
            return self.tail_call(signature, width, may_leave);
        }
        self.summary.widest_call = self.summary.widest_call.max(width);
        self.stacks.push_all(signature.results);
    }

    fn tail_call(&mut self, signature: FuncType<'_>, width: usize, may_leave: bool) {
        self.stacks.reader.require(signature.results == self.results, Cause::TypeMismatch);
        self.stacks.pace.spend(signature.results.len() / 16);
        self.summary.tail_calls = self.summary.tail_calls.saturating_add(1);
        // On any target, a pair of registers wastes at most one more.
        let words = signature.params.iter().take(REGISTER_WORDS + 1).map(|&code| match code {
            I64 | F64 => 3,
            _ if code == I32 || code == F32 || is_reference(code) => 1,
            _ => REGISTER_WORDS + 1,
        });
        if may_leave || signature.returns_in_area() || words.sum::<usize>() > REGISTER_WORDS {
            let widest = &mut self.module.widest_tail_call;
            *widest = (width as u16).max(*widest).max(1);
        }
        self.stacks.mark_unreachable();
    }

    /// Reads a tag's index, and gives the types that its exceptions carry.
    fn payload(&mut self, tag: usize) -> &'m [TypeCode] {
        self.stacks.reader.require(tag < self.module.tag_count(), Cause::UnknownTag);
        self.module.payload(tag)
    }

    /// Checks the clauses of a `try_table`, whose labels lie outside it.
    #[inline(never)]
    fn catches(&mut self) {
        // The trace has no room for a branch from each call to each clause.
        self.stacks.trace.give_up();
        (self.summary.has_tries, self.module.may_catch) = (true, true);
        let count = self.stacks.reader.count();
        self.stacks.reader.require(count <= limits::CATCHES, Cause::TooManyCatches);
        for _ in 0..count.min(limits::CATCHES) {
            self.stacks.pace.spend(2);
            let catch = self.stacks.reader.catch();
            let payload = catch.tag.map_or(&[][..], |tag| self.payload(tag));
            let reference: &[_] = if catch.gives_reference { &[EXN_REF] } else { &[] };
            let carried = self.label();
            let fits = carried.strip_suffix(reference) == Some(payload);
            self.stacks.reader.require(fits, Cause::TypeMismatch);
            // The translator puts them on the stack.
            self.stacks.push_all(carried);
            self.stacks.pop_all(carried);
        }
    }

    fn open(&mut self, mut kind: Kind) {
        let block_type = self.stacks.reader.block_type();
        let is_known = !(self.module.types.len() as u16..BlockType::INLINE).contains(&block_type.0);
        self.stacks.reader.require(is_known, Cause::UnknownType);
        self.summary.labels += 1;
        if kind == Kind::Loop {
            self.locals.note_label();
            self.stacks.note(event::LOOP_HEAD | self.next_row.0);
            if let Some(loops) = self.loops.as_mut().filter(|_| optimiser_is_linked()) {
                loops.open();
            }
        } else if kind == Kind::If {
            self.summary.labels += 1;
            self.first_arms += 1;
            self.summary.most_first_arms = self.summary.most_first_arms.max(self.first_arms);
            self.stacks.pop(I32);
            self.stacks.note(event::BRANCH | self.next_row.take().0);
        }
        let params = self.module.block_signature(block_type).params;
        self.stacks.pop_all(params);
        if features::EXCEPTIONS && kind == Kind::TryTable {
            self.catches();
            kind = Kind::Block;
        }
        self.stacks.open(kind, block_type, self.next_row.take());
        self.stacks.push_all(params);
    }

    fn branch_table(&mut self) {
        self.stacks.pop(I32);
        let (mut arity, count) = (None, self.stacks.reader.count());
        if let Some(loops) = self.loops.as_mut().filter(|_| optimiser_is_linked()) {
            loops.note_table(count);
        }
        for _ in 0..=count {
            if !self.stacks.pace.spend(1) {
                return self.stacks.reader.refuse(Cause::UnexpectedEnd);
            }
            let carried = self.label();
            let agrees = *arity.get_or_insert(carried.len()) == carried.len();
            self.stacks.reader.require(agrees, Cause::TypeMismatch);
            self.stacks.peek_all(carried);
            self.summary.tables_carry_values |= !carried.is_empty();
        }
        self.stacks.mark_unreachable();
    }

    /// Checks an operator that is not among the commonest. Gives the type of one result to push.
    #[inline(never)]
    fn control(&mut self, operator: Operator) -> Option<TypeCode> {
        match operator.kind {
            Kind::Nop => {}
            Kind::Unreachable => self.stacks.mark_unreachable(),
            Kind::Block | Kind::Loop | Kind::If | Kind::TryTable => self.open(operator.kind),
            Kind::Throw | Kind::ThrowRef if features::EXCEPTIONS => {
                let mut taken: &[_] = &[EXN_REF];
                if operator.kind == Kind::Throw {
                    let tag = self.stacks.reader.index();
                    taken = self.payload(tag);
                }
                self.module.may_catch = true;
                self.stacks.pop_all(taken);
                self.stacks.mark_unreachable();
            }
            Kind::Else => {
                let frame = self.stacks.innermost;
                if frame.kind != Kind::If {
                    self.stacks.reader.refuse(Cause::MisplacedElse);
                    return None;
                }
                let signature = self.module.block_signature(frame.block_type);
                self.stacks.finish_arm(signature.results);
                self.stacks.innermost.kind = Kind::Else;
                self.first_arms -= 1;
                self.locals.note_label();
                self.stacks.note(event::BRANCH | frame.row.0);
                self.stacks.note(event::STOP);
                self.stacks.note(event::LABEL | frame.row.second_arm().0);
                self.stacks.push_all(signature.params);
            }
            Kind::Branch | Kind::Return => {
                let is_return = operator.kind == Kind::Return;
                let carried = if is_return { self.results } else { self.label() };
                self.stacks.pop_all(carried);
                self.stacks.mark_unreachable();
            }
            Kind::BranchIf => {
                let carried = self.label();
                self.stacks.pop(I32);
                self.stacks.pop_all(carried);
                self.stacks.push_all(carried);
            }
            Kind::BranchTable => self.branch_table(),
            Kind::Call | Kind::ReturnCall => {
                let function = self.index(self.module.functions.len(), Cause::UnknownFunction);
                let is_imported = function < self.module.outline.imported(Space::Function);
                let type_index = self.module.function(function).type_index.into();
                self.call(type_index, is_imported, operator.kind == Kind::ReturnCall);
            }
            Kind::CallIndirect | Kind::ReturnCallIndirect => {
                let type_index = self.index(self.module.types.len(), Cause::UnknownType);
                let holds_functions = self.table() == FUNC_REF;
                self.stacks.reader.require(holds_functions, Cause::TypeMismatch);
                self.stacks.pop(I32);
                let is_tail = operator.kind == Kind::ReturnCallIndirect;
                self.call(self.module.canonical(type_index), self.module.open, is_tail);
            }
            _ => return self.data(operator),
        }
        None
    }

    fn select(&mut self, operator: Operator) -> TypeCode {
        let mut stated = ANY;
        if operator.kind == Kind::TypedSelect {
            let arity = self.stacks.reader.u32();
            self.stacks.reader.require(arity == 1, Cause::ResultArity);
            stated = self.stacks.reader.value_type();
        }
        self.stacks.pop(I32);
        let second = self.stacks.pop(stated);
        let result = self.stacks.pop(second);
        self.stacks.reader.require(stated != ANY || !is_reference(result), Cause::TypeMismatch);
        result
    }

    /// Checks an operator that does not transfer control. Gives the type of its result.
    fn data(&mut self, operator: Operator) -> Option<TypeCode> {
        let reader = &mut self.stacks.reader;
        match operator.kind {
            Kind::Drop => _ = self.stacks.pop(ANY),
            Kind::Select | Kind::TypedSelect => return Some(self.select(operator)),
            Kind::I64Const => _ = reader.i64(),
            Kind::FloatConst => _ = reader.float_bits(operator),
            Kind::GlobalGet | Kind::GlobalSet => {
                let index = self.index(self.module.globals.len(), Cause::UnknownGlobal);
                let global = self.module.global(index);
                self.summary.uses_first_global |=
                    index == self.module.outline.imported(Space::Global);
                if operator.kind == Kind::GlobalGet {
                    return Some(global.content);
                }
                let is_mutable = global.mutability == Mutability::Var;
                self.stacks.reader.require(is_mutable, Cause::ImmutableGlobal);
                self.stacks.pop(global.content);
            }
            Kind::RefNull => return Some(reader.heap_type()),
            Kind::RefIsNull => {
                let found = self.stacks.pop(ANY);
                self.stacks
                    .reader
                    .require(found == ANY || is_reference(found), Cause::TypeMismatch);
                return Some(I32);
            }
            Kind::RefFunc => {
                let function = self.index(self.module.functions.len(), Cause::UnknownFunction);
                let is_declared = self.module.function(function).record != 0;
                self.stacks.reader.require(is_declared, Cause::UndeclaredReference);
                return Some(FUNC_REF);
            }
            #[cfg(feature = "vectors")]
            Kind::Vector => return self.vector(),
            Kind::MemorySize => self.memory(false),
            Kind::MemoryGrow => {
                self.memory(false);
                self.stacks.pop(I32);
            }
            Kind::MemoryInit | Kind::DataDrop | Kind::MemoryCopy | Kind::MemoryFill => {
                self.bulk_memory(operator.kind);
            }
            kind => return self.table_operator(kind),
        }
        (operator.result != 0).then_some(operator.result)
    }

    fn bulk_memory(&mut self, kind: Kind) {
        if kind == Kind::MemoryCopy {
            self.memory(true);
        } else if kind != Kind::MemoryFill {
            let is_counted = self.module.outline.has(Section::DataCount);
            self.stacks.reader.require(is_counted, Cause::DataCountRequired);
            self.index(self.module.data.len(), Cause::UnknownDataSegment);
        }
        if kind != Kind::DataDrop {
            self.memory(true);
            self.stacks.pop_all(&[I32; 3]);
        }
    }

    fn table_operator(&mut self, kind: Kind) -> Option<TypeCode> {
        let element = if matches!(kind, Kind::TableInit | Kind::ElementDrop) {
            let segment = self.index(self.module.elements.len(), Cause::UnknownElementSegment);
            self.module.elements.get(segment).map_or(ANY, |row| row.element as TypeCode)
        } else {
            self.table()
        };
        let (operands, result): (&[TypeCode], _) = match kind {
            Kind::TableGet => (&[I32], Some(element)),
            Kind::TableSet => (&[I32, element], None),
            Kind::TableSize => (&[], Some(I32)),
            Kind::TableGrow => (&[element, I32], Some(I32)),
            Kind::TableFill => (&[I32, element, I32], None),
            Kind::TableInit | Kind::TableCopy => {
                let agrees = self.table() == element;
                self.stacks.reader.require(agrees, Cause::TypeMismatch);
                (&[I32; 3], None)
            }
            _ => (&[], None),
        };
        self.stacks.pop_all(operands);
        result
    }
}
