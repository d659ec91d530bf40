//! Parameters, calls and returns, as copies of physical registers and stack traffic.

use super::{Assigner, Legalizer, Location};
use crate::arena::span;
use crate::error::{Failure, Misuse, Resource};
use crate::ir::generic::*;
use crate::ir::{
    Bank, ClassId, Convention, Entry, FloatCondition, Frame, Inst, InstId, IntCondition, Kind,
    Mark, ObjectKind, Place, Reg, linked,
};
use crate::semantics::helpers::{self, Purpose};

const MOST_RESULTS: usize = if linked::FULL_CALLS { 2 } else { 1 };

/// A call or return whose values are being placed.
struct Transfer {
    assigner: Assigner,
    /// Floats travel as integers.
    as_bits: bool,
    /// The arguments from here on are those that a variadic callee does not name.
    is_unnamed: bool,
    /// The instruction that is being replaced. Copies go right before it, and all else before them.
    root: InstId,
    /// No convention has more than eight registers in each bank, and two for each result.
    registers: heapless::Vec<Entry, { 16 + 2 * MOST_RESULTS }>,
}

impl Legalizer<'_, '_, '_> {
    /// Whether a list names the registers that carry values, and not the values.
    pub(super) fn is_lowered(&self, inst: &Inst) -> bool {
        let function = &*self.function;
        function.list(inst).iter().all(|&Entry { register, .. }| {
            register.is_physical()
                && !function.constant.touches(register)
                && !function.convention().pinned.touches(register)
        })
    }

    pub(super) fn parameter(&mut self, inst: &Inst) {
        let (result, number) = (inst.result(), inst.immediate as usize);
        let (target, kinds) = (self.function.target, self.function.parameters);
        if number >= kinds.len() {
            return self.fail(Misuse::WrongArgumentCount.into());
        }
        if self.parameters.0 > number {
            self.parameters = (0, Assigner::default());
        }
        let (placed, assigner) = &mut self.parameters;
        for &kind in span(kinds, *placed..number) {
            assigner.assign(target, kind);
        }
        *placed = number + 1;
        let (low, high) = assigner.assign(target, kinds[number]);
        match (low, high) {
            (_, Some(high)) => {
                let halves = [self.register(Kind::I32), self.register(Kind::I32)];
                self.receive(halves[0], low);
                self.receive(halves[1], high);
                self.join(result, halves[0], halves[1]);
            }
            (Location::Register(register), _)
                if kinds[number].is_float() && register.bank() == Bank::General =>
            {
                let bits = self.inserter.register(self.kind(register));
                self.receive(bits, low);
                let bits = self.inserter.convert(G_TRUNC, kinds[number].integer(), bits);
                self.finish(result, bits);
            }
            _ => self.receive(result, low),
        }
    }

    fn receive(&mut self, value: Reg, location: Location) {
        match location {
            Location::Register(register) => {
                self.function.live_in.insert(register);
                let first = self.below_top();
                self.top = self.insert_before(first, &Inst::new(COPY, [value, register], 0));
            }
            Location::Stack(offset) => {
                let kind = self.kind(value);
                let area = self.incoming_area(offset + kind.bytes());
                let loaded = self.load_invariant(kind, area, offset);
                self.finish(value, loaded);
            }
        }
    }

    /// The object that spans the arguments on the stack. Text may not have declared one.
    fn incoming_area(&mut self, bytes: u32) -> Reg {
        for (index, object) in self.function.objects.iter_mut().enumerate() {
            if object.kind == ObjectKind::Incoming && object.offset_bytes == 0 {
                object.size_bytes = object.size_bytes.max(bytes);
                return Reg::frame_object(index);
            }
        }
        self.function.add_object(ObjectKind::Incoming, 0, bytes).unwrap_or_else(|failure| {
            self.fail(failure);
            Reg::NONE
        })
    }

    pub(super) fn call_or_return(&mut self, inst: &Inst) {
        let mut transfer = self.transfer(false);
        let mut results = [Reg::NONE; MOST_RESULTS];
        for (number, index) in inst.list_range().enumerate() {
            let entry = self.function.pool[index];
            transfer.is_unnamed |= inst.named_arguments() == Some(number);
            if !entry.is_definition() {
                self.pass(&mut transfer, entry.register);
            } else if let Some(result) = results.iter_mut().find(|it| **it == Reg::NONE) {
                *result = entry.register;
            } else {
                self.fail(Misuse::WrongArgumentCount.into());
            }
        }
        if inst.opcode == G_RETURN && transfer.assigner.stack_bytes != 0 {
            self.fail(Misuse::WrongArgumentCount.into());
        }
        self.complete(&mut transfer, inst, results);
    }

    pub(super) fn tail_call(&mut self, inst: &Inst) {
        let (mut transfer, mut values) = (self.transfer(false), inst.list_range());
        let callee = (inst.opcode == G_TAIL_CALL_INDIRECT).then(|| values.next_back()).flatten();
        for index in values {
            self.pass(&mut transfer, self.function.pool[index].register);
        }
        // The frame that would hold them is gone by the time of the jump.
        if transfer.assigner.stack_bytes != 0 {
            self.fail(Misuse::TailCallOnStack.into());
        }
        match (callee, self.function.target.tail_register()) {
            (None, _) => {}
            (Some(_), None) => self.fail(Failure::full(Resource::MachineRegisters)),
            (Some(index), Some(register)) => {
                let callee = self.function.pool[index].register;
                self.send(&mut transfer, Location::Register(register), callee);
            }
        }
        self.complete(&mut transfer, inst, [Reg::NONE; MOST_RESULTS]);
    }

    pub(super) fn call_helper(&mut self, inst: &Inst) {
        let [result, a, b, _] = inst.slots;
        let number = if inst.opcode == G_FCMP { inst.immediate } else { 0 };
        let (condition, swaps, negates) =
            helpers::basic_condition(FloatCondition::from_number(number));
        let (a, b) = if swaps { (b, a) } else { (a, b) };
        let answer = if negates { self.register(Kind::I32) } else { result };
        let purpose = Purpose::new(inst.opcode, self.kind(result), self.kind(a), condition as u8);
        let is_for_vectors = linked::VECTORS && inst.opcode == G_VECTOR_CALL;
        let Some(index) = is_for_vectors.then_some(helpers::FOR_VECTORS).or(purpose.index()) else {
            return self.fail(Failure::unsupported(inst.opcode));
        };
        let callee = self.helper_address(index);
        let mut transfer = self.transfer(true);
        self.pass(&mut transfer, a);
        if self.function.row(inst.opcode).registers > 2 {
            self.pass(&mut transfer, b);
        }
        let call = Inst::new(G_CALL_INDIRECT, [callee], 0).with_list(0, 0);
        let mut results = [Reg::NONE; MOST_RESULTS];
        results[0] = answer;
        self.complete(&mut transfer, &call, results);
        if negates {
            let differs = self.compare_with(IntCondition::Equal, answer, 0);
            self.finish(result, differs);
        }
    }

    fn helper_address(&mut self, index: u32) -> Reg {
        #[cfg(feature = "images")]
        {
            self.function.helpers_used = self.function.helpers_used.max(index as u8 + 1);
        }
        let pointer = self.pointer;
        let &Convention { context, helper_table, .. } = self.function.convention();
        let Some(offset) = helper_table else {
            let slot = self.code_address(Place::HelperSlot(index));
            return self.load_invariant(pointer, slot, 0);
        };
        let table = self.load_invariant(pointer, context, offset);
        self.load_invariant(pointer, table, index * pointer.bytes())
    }

    fn transfer(&self, as_bits: bool) -> Transfer {
        let (assigner, registers) = (Assigner::default(), heapless::Vec::new());
        Transfer { assigner, as_bits, is_unnamed: false, root: self.before, registers }
    }

    fn place(&self, transfer: &mut Transfer, value: Reg) -> (Location, Option<Location>) {
        let kind = self.kind(value);
        let kind = if transfer.as_bits { kind.integer() } else { kind };
        if linked::FULL_CALLS && transfer.is_unnamed {
            return transfer.assigner.assign_unnamed(self.function.target, kind);
        }
        transfer.assigner.assign(self.function.target, kind)
    }

    fn list(&mut self, transfer: &mut Transfer, entry: Entry) {
        if transfer.registers.push(entry).is_err() {
            self.fail(Failure::INTERNAL);
        }
    }

    fn pass(&mut self, transfer: &mut Transfer, value: Reg) {
        match self.place(transfer, value) {
            (whole, None) => self.send(transfer, whole, value),
            (low, Some(high)) => {
                let halves = self.halves(value);
                self.send(transfer, low, halves[0]);
                self.send(transfer, high, halves[1]);
            }
        }
    }

    /// The type that a value has in a register. A general one may be wider than the value.
    fn carried(&self, register: Reg, value: Reg) -> Kind {
        match (register.bank(), self.kind(value).bytes()) {
            (Bank::General, 4) => Kind::I32,
            _ => self.kind(register),
        }
    }

    fn send(&mut self, transfer: &mut Transfer, location: Location, mut value: Reg) {
        match location {
            Location::Register(register) => {
                let value = self.inserter.convert(G_BITCAST, self.carried(register, value), value);
                let copy =
                    self.insert_before(transfer.root, &Inst::new(COPY, [register, value], 0));
                if transfer.registers.is_empty() {
                    self.before = copy;
                }
                self.list(transfer, Entry::reading(register));
            }
            Location::Stack(offset) => {
                // RV64's callees may rely on the extension, and it harms nobody else.
                if self.kind(value) == Kind::I32 {
                    value = self.inserter.convert(G_SEXT, self.pointer, value);
                }
                let stack_pointer = self.function.target.machine.stack_pointer;
                let alignment = self.kind(value).bytes();
                self.insert(Inst::access(G_STORE, value, stack_pointer, offset as i32, alignment));
            }
        }
    }

    /// Writes the call or return itself, and takes the results that are not `NONE`.
    fn complete(&mut self, transfer: &mut Transfer, inst: &Inst, results: [Reg; MOST_RESULTS]) {
        (self.before, transfer.is_unnamed) = (transfer.root, false);
        let stack_bytes = core::mem::take(&mut transfer.assigner).stack_bytes;
        if stack_bytes > Frame::LARGEST_BYTES {
            self.fail(Failure::full(Resource::Frame));
        }
        let frame = &mut self.function.frame;
        frame.outgoing_bytes = frame.outgoing_bytes.max(stack_bytes.next_multiple_of(16));

        let first_start = self.list_result(transfer, results[0]);
        let second = if linked::FULL_CALLS { results[MOST_RESULTS - 1] } else { Reg::NONE };
        let second_start = self.list_result(transfer, second);
        let entries = &transfer.registers[..];
        let mut start = inst.list_range().start;
        if entries.len() <= inst.list_range().len() {
            self.function.pool[start..].iter_mut().zip(entries).for_each(|(old, new)| *old = *new);
        } else {
            start = self.function.pool.len();
            entries.iter().for_each(|&entry| self.push_entry(entry));
        }
        self.insert(inst.detached().with_list(start, entries.len()));

        let (arguments_and_first, rest) =
            entries.split_at_checked(second_start).unwrap_or_default();
        let first = self.take(
            transfer.as_bits,
            results[0],
            arguments_and_first.get(first_start..).unwrap_or_default(),
        );
        if linked::FULL_CALLS {
            let parts = self.take(transfer.as_bits, second, rest);
            self.assemble(second, parts);
        }
        self.assemble(results[0], first);
    }

    /// Lists the registers of a result, if it is not `NONE`, and gives where they start.
    #[inline(always)]
    fn list_result(&mut self, transfer: &mut Transfer, result: Reg) -> usize {
        let start = transfer.registers.len();
        if result != Reg::NONE {
            let (low, high) = self.place(transfer, result);
            for location in [Some(low), high] {
                if let Some(Location::Register(register)) = location {
                    self.list(transfer, Entry::defining(register));
                }
            }
        }
        start
    }

    /// Copies a result's one or two parts out of their registers.
    #[inline]
    fn take(&mut self, as_bits: bool, result: Reg, entries: &[Entry]) -> [Reg; 2] {
        // A callee extends an integer, but not a float. Floats without a class have been retyped.
        let retyped = self.function.target.classes[Kind::F32 as usize] == ClassId::NONE;
        let mut parts = [Reg::NONE; 2];
        for (part, &Entry { register, .. }) in parts.iter_mut().zip(entries) {
            let may_be_float = !as_bits && (retyped || self.kind(result).is_float());
            let kind =
                if may_be_float { self.kind(register) } else { self.carried(register, result) };
            *part = self.inserter.define(COPY, kind, register, Reg::NONE, 0);
        }
        parts
    }

    #[inline]
    fn assemble(&mut self, result: Reg, parts: [Reg; 2]) {
        match parts {
            [Reg::NONE, _] => {}
            [whole, Reg::NONE] if self.kind(whole).bytes() > self.kind(result).bytes() => {
                let bits = self.inserter.convert(G_TRUNC, Kind::I32, whole);
                self.finish(result, bits);
            }
            [whole, Reg::NONE] => self.finish(result, whole),
            [low, high] => self.join(result, low, high),
        }
    }

    pub(super) fn push_entry(&mut self, entry: Entry) {
        if let Err(failure) = self.function.push_entry(entry) {
            self.fail(failure);
        }
    }

    pub(super) fn code_address(&mut self, place: Place) -> Reg {
        let address = self.inserter.register(self.pointer);
        self.insert(Inst::new(G_CODE_ADDRESS, [address], 0).with_place(place));
        address
    }

    /// Loads a naturally aligned value that never changes.
    fn load_invariant(&mut self, kind: Kind, base: Reg, offset: u32) -> Reg {
        let value = self.register(kind);
        let load = Inst::access(G_LOAD, value, base, offset as i32, kind.bytes());
        self.insert(load.marked(Mark::INVARIANT));
        value
    }
}
