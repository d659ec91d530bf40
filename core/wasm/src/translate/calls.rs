//! Calls, and a function's own entry and return.

use super::convention::{Convention, REGISTER_WORDS};
use super::{Translator, at, machine_type};
use crate::decode::entries::{BlockType, Space};
use crate::decode::opcode::Kind;
use crate::layout::{
    IMPORT_CODE, RECORD_CODE, RECORD_KEY, SLOT_BYTES, TAIL_SITE, Word, closed_key,
};
use crate::types::{TypeCode, is_vector};
use crate::validate::trace::Row;
use crate::{Routine, TrapKind, features};
use thimble_core::arena::{self, span_mut};
use thimble_core::compiler::optimiser_is_linked;
use thimble_core::{Access, IntCondition, StackSlot, Type, Value, Variable};

/// Points to the caller's area, in a function that has one.
pub(super) const CALLER_AREA: Variable = Variable::from_index(0);

/// About what passing a value through the area adds to a region's weight.
const WEIGHT_PER_VALUE: usize = 4;

/// Every target's loads and stores reach this many slots from one pointer.
const SLOTS_PER_PIECE: usize = 256;

pub(super) enum Callee {
    Routine(Routine),
    Address(Value),
    /// What linking has given an import, which takes the context last.
    Import(Value),
}

impl<'t> Translator<'t, '_, '_> {
    /// Declares the variables, and reads the parameters that are in the caller's area.
    #[inline(never)]
    pub(super) fn enter(&mut self, convention: &Convention<'_>) {
        #[cfg(feature = "tail-calls")]
        self.builder.reserve_tail_exits(self.tail_exits.into());
        let locals = &self.body.locals;
        for &code in locals.residents.iter().skip(convention.direct) {
            self.builder.variable(machine_type(code));
        }
        self.variables.declare(self.builder);
        for local in self.body.frame_locals.aligned().map(usize::from) {
            if optimiser_is_linked() && local < locals.residents.len() {
                self.builder.promise_multiple_of_8(self.variables.resident(local));
            }
        }
        for (number, &local) in self.body.hot_locals.iter().enumerate() {
            if optimiser_is_linked() {
                self.builder.give_register_home(self.variables.resident(local.into()), number);
            }
        }
        let function_type = BlockType(self.module.function(self.body.function).type_index);
        self.nesting.clear();
        self.push_frame(Kind::Block, function_type, Row::RETURN);
        self.reader.mark = self.reader.position;
        self.builder.set_position(self.reader.mark as u32);
        self.foresee_reach();
        for index in convention.direct..self.body.parameters.min(self.plain_locals) {
            let value = self.load_argument(index);
            self.builder.set(self.variables.resident(index), value);
        }
        if self.module.tail_slots() != 0 {
            self.vacate_area(convention);
        }
        if self.body.summary.makes_calls {
            self.check_in();
        }
    }

    /// Reads a parameter from `plain_locals` up.
    pub(super) fn load_parameter(&mut self, index: usize) -> Value {
        if !self.keeps_parameters() {
            return self.load_argument(index);
        }
        let params = self.module.function_signature(self.body.function).params;
        let (area, of) = (self.area(), machine_type(*arena::at(params, index)));
        self.builder.load_from(area, self.kept_parameter_offset(index), of)
    }

    /// Reads a parameter from the caller's area.
    #[inline(never)]
    pub(super) fn load_argument(&mut self, index: usize) -> Value {
        let params = self.module.function_signature(self.body.function).params;
        let piece = self.piece_of_area(params, index);
        self.builder.load(self.slot_in_piece(params, index), piece)
    }

    pub(super) fn store_parameter(&mut self, index: usize, value: Value) {
        if self.keeps_parameters() {
            let area = self.area();
            return self.builder.store_in(area, self.kept_parameter_offset(index), value);
        }
        let params = self.module.function_signature(self.body.function).params;
        let piece = self.piece_of_area(params, index);
        self.builder.store(self.slot_in_piece(params, index), piece, value);
    }

    /// Where the value at `index` of one of the module's lists lies in an area.
    pub(super) fn slot(&self, codes: &[TypeCode], index: usize) -> Access {
        at(machine_type(*arena::at(codes, index)), index as u32 * self.module.slot_bytes(codes))
    }

    #[inline(never)]
    fn slot_in_piece(&self, codes: &[TypeCode], index: usize) -> Access {
        let offset_bytes = (index % SLOTS_PER_PIECE) as u32 * self.module.slot_bytes(codes);
        at(machine_type(*arena::at(codes, index)), offset_bytes)
    }

    /// Points to the piece of the caller's area that has this slot.
    #[inline(never)]
    fn piece_of_area(&mut self, codes: &[TypeCode], index: usize) -> Value {
        let area = self.builder.get(CALLER_AREA);
        if index < SLOTS_PER_PIECE {
            return area;
        }
        let distance = (index - index % SLOTS_PER_PIECE) as u32 * self.module.slot_bytes(codes);
        let distance = self.builder.i32(distance as i32);
        self.builder.offset(area, distance)
    }

    /// Returns the values on top of the stack, which it leaves as high as it was.
    pub(super) fn leave(&mut self) {
        let results = self.module.function_signature(self.body.function).results;
        let first = self.height - results.len();
        if let [only] = *results
            && !is_vector(only)
        {
            let value = self.peek(first);
            return self.builder.ret(Some(value));
        }
        let mut piece = Value::NONE;
        for index in 0..results.len() {
            if self.make_room() || index % SLOTS_PER_PIECE == 0 {
                piece = self.piece_of_area(results, index);
            }
            let value = self.peek(first + index);
            self.builder.store(self.slot_in_piece(results, index), piece, value);
        }
        self.builder.ret(None);
    }

    /// This function's area.
    #[inline(never)]
    fn area(&mut self) -> StackSlot {
        let bytes = match self.keeps_parameters() {
            true => self.kept_parameter_offset(self.body.parameters),
            false => self.body.summary.widest_call as u32 * SLOT_BYTES,
        };
        *self.area.get_or_insert_with(|| self.builder.stack_slot(bytes, SLOT_BYTES))
    }

    /// Stores the arguments that go through the area. `above` more operands lie on top of them.
    fn prepare(&mut self, type_index: usize, above: usize, is_tail: bool) -> Convention<'t> {
        let signature = self.module.signature(type_index);
        let convention = Convention::new(signature, self.environment.target);
        let first = self.height - above - signature.params.len();
        if convention.has_area {
            self.make_room_for(
                WEIGHT_PER_VALUE * (signature.params.len() + signature.results.len()),
            );
        }
        for index in convention.direct..signature.params.len() {
            self.make_room();
            if features::TAIL_CALLS && is_tail {
                let (area, value) = (self.tail_area(), self.peek(first + index));
                self.builder.store(self.slot(signature.params, index), area, value);
                continue;
            }
            let (area, value) = (self.area(), self.peek(first + index));
            self.builder.store_in(
                area,
                index as u32 * self.module.slot_bytes(signature.params),
                value,
            );
        }
        convention
    }

    /// Makes a prepared call, and replaces its arguments with its results.
    fn complete(&mut self, convention: &Convention<'_>, callee: Callee, is_tail: bool) {
        let is_tail = features::TAIL_CALLS && is_tail;
        let first = self.height - convention.wasm.params.len();
        let mut arguments = [self.context; REGISTER_WORDS + 1];
        let skipped = usize::from(convention.has_area);
        if convention.has_area && is_tail {
            arguments[0] = self.tail_area();
        } else if convention.has_area {
            let area = self.area();
            arguments[0] = self.builder.stack_address(area);
        }
        let is_import = matches!(callee, Callee::Import(_));
        let arguments =
            span_mut(&mut arguments, 0..skipped + convention.direct + usize::from(is_import));
        for (index, argument) in (0..convention.direct).zip(arguments.iter_mut().skip(skipped)) {
            *argument = self.peek(first + index);
        }
        self.lower(first);
        if is_tail {
            return self.jump_to_callee(convention, callee, arguments);
        }
        let result = match callee {
            Callee::Address(address) | Callee::Import(address) => {
                self.builder.call(address, arguments, convention.result)
            }
            Callee::Routine(routine) => {
                let symbol = routine.symbol(&self.module.outline) as u32;
                self.builder.call_symbol(symbol, arguments, convention.result)
            }
        };
        if is_import {
            let failed = self
                .builder
                .load(at(Type::I32, self.environment.layout.word(Word::Failed)), self.context);
            self.trap_if(failed, TrapKind::Host);
            self.builder.reload_memory_size();
        }
        if self.module.catches() {
            self.test_for_exception();
        }
        if let Some(result) = result {
            self.push(result);
        }
        for (index, &code) in (0..).zip(convention.area_results()) {
            self.make_room();
            let area = self.area();
            let result = self.builder.load_from(
                area,
                index * self.module.slot_bytes(convention.wasm.results),
                machine_type(code),
            );
            self.push(result);
        }
    }

    pub(super) fn call(&mut self, is_tail: bool) {
        let (module, function) = (self.module, self.reader.index());
        if self.builder.is_thorough() && !is_tail && self.inline(function) {
            return;
        }
        let type_index = module.function(function).type_index.into();
        let convention = self.prepare(type_index, 0, is_tail);
        let mut callee = Callee::Routine(Routine::Function(function));
        if function < module.outline.imported(Space::Function) {
            let record = self.function_reference(function);
            self.aim_outbound(record, is_tail);
            let layout = self.environment.layout;
            callee =
                match is_tail || convention.has_area {
                    true => Callee::Routine(Routine::Outbound(type_index)),
                    false => Callee::Import(self.linked(
                        layout.imported_function(function) + IMPORT_CODE * layout.word_bytes,
                    )),
                };
        }
        self.complete(&convention, callee, is_tail);
    }

    /// Tells the outbound adapter what to call, and from where.
    fn aim_outbound(&mut self, record: Value, is_tail: bool) {
        let site = self.reader.mark | if is_tail { TAIL_SITE } else { 0 };
        let site = self.builder.constant(Type::Ptr, site as u64);
        self.store_word(Word::Callee, record);
        self.store_word(Word::CallSite, site);
    }

    pub(super) fn call_indirect(&mut self, is_tail: bool) {
        let (module, layout) = (self.module, self.environment.layout);
        let (type_index, table) = (module.canonical(self.reader.index()), self.reader.index());
        let convention = self.prepare(type_index, 1, is_tail);
        let index = self.pop();
        let element = self.element_address(table, index, TrapKind::UndefinedElement);
        let record = self.builder.load(at(Type::Ptr, 0), element);
        self.trap_when(record, IntCondition::Equal, 0, TrapKind::UninitializedElement);
        let key = self.builder.load(at(Type::Ptr, RECORD_KEY * layout.word_bytes), record);
        let mut address = self.builder.load(at(Type::Ptr, RECORD_CODE * layout.word_bytes), record);
        if module.open {
            // A stranger, or a function of another type, goes through the runtime.
            let type_word = self.context_address(layout.type_word(type_index));
            let is_own = self.builder.compare(IntCondition::Equal, key, type_word);
            let (chosen, ready) = (self.variables.scratch(), self.builder.label());
            self.builder.set(chosen, address);
            self.builder.branch_if(is_own, ready);
            self.builder.mark_cold();
            self.aim_outbound(record, is_tail);
            let adapter = self.builder.load(at(Type::Ptr, 0), type_word);
            self.builder.set(chosen, adapter);
            self.builder.bind(ready);
            address = self.builder.get(chosen);
        } else {
            let expected = closed_key(type_index) as u64;
            self.trap_when(key, IntCondition::NotEqual, expected, TrapKind::SignatureMismatch);
        }
        self.complete(&convention, Callee::Address(address), is_tail);
    }

    pub(super) fn function_reference(&mut self, function: usize) -> Value {
        let (module, layout) = (self.module, self.environment.layout);
        if function < module.outline.imported(Space::Function) {
            return self.linked(layout.imported_function(function));
        }
        self.context_address(layout.record(module.function(function).record))
    }

    /// Calls the Rust routine in a word of the context, with the context and `arguments`.
    pub(super) fn call_runtime(&mut self, routine: Word, arguments: &[Value]) -> Value {
        let mut all = [self.context; 5];
        all[1..=arguments.len()].copy_from_slice(arguments);
        let address = self.environment.load_word(self.builder, routine);
        self.builder.call(address, &all[..=arguments.len()], Some(Type::I32)).unwrap_or(Value::NONE)
    }

    pub(super) fn service(&mut self, request: u32, [to, value, count]: [Value; 3]) -> Value {
        let request = self.builder.i32(request as i32);
        self.call_runtime(Word::Service, &[to, value, count, request])
    }
}
