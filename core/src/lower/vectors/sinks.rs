//! What asks for pieces: stores, operations that give a number, and those that leave the lowering.

use super::pieces::{Fill, Piece, View};
use super::simplify::repeated;
use super::survey::{Way, may_write};
use super::{Lowering, Moment, accesses, has, keeps_vectors, needs_helper, word_bytes};
use crate::error::{Failure, Resource};
use crate::ir::VectorOp::*;
use crate::ir::generic::*;
use crate::ir::{
    Block, Inst, IntCondition, Kind, Lanes, Mark, ObjectKind, Reg, VectorForm, VectorOperation,
    flag,
};
use crate::machine::definition::Group;

/// Three operands.
const AREA_BYTES: u32 = 48;

impl Lowering<'_, '_, '_> {
    pub(super) fn lower_sinks(&mut self, block: Block) {
        let (mut cursor, mut now) = (self.out.function.forward(block), Moment { block, writes: 0 });
        while let Some(id) = cursor.next(self.out.function) {
            let inst = self.out.function[id].detached();
            (self.sink, self.out.before) = ((id, now), id);
            now.writes += u16::from(may_write(self.out.function, &inst));
            if keeps_vectors(self.out.function) {
                self.hope_for_alignment(&inst);
            }
            if self.lower_sink(&inst) {
                self.out.function.remove(id);
            }
            if self.out.status().is_err() {
                return self.out.function.positions.blame(id);
            }
        }
    }

    /// Says whether the instruction has been replaced.
    fn lower_sink(&mut self, inst: &Inst) -> bool {
        let (function, result) = (&*self.out.function, inst.result());
        let is_vector = |register| function.kind_of(register).is_vector();
        let is_store =
            inst.opcode.is_in(Group::Access) && function.row(inst.opcode).has(flag::STORES);
        let Some(operation) =
            inst.vector_operation().filter(|_| is_vector(result) || is_vector(inst.left()))
        else {
            if is_store && !keeps_vectors(function) {
                return self.lower_store(inst);
            } else if inst.opcode == G_LOAD && self.note(result).way == Way::Called {
                let view = self.note(result).view;
                for offset in (0..16).step_by(view.bytes()) {
                    let value = self.load_at(inst, offset, view);
                    self.supply(Piece::new(result, offset, view), value);
                }
            }
            return false;
        };
        if keeps_vectors(function) && has(function, operation) {
            return false;
        } else if !is_vector(result) {
            let is_only_stored =
                operation.op.form() == VectorForm::Extract && !self.note(result).is_read;
            // Its stores come later, and look at it.
            if is_only_stored {
                return false;
            }
            let value = if needs_helper(function, operation) {
                self.call(operation, inst)
            } else {
                self.number(operation, inst.left())
            };
            self.out.copy(result, value);
            return true;
        } else if self.note(result).way == Way::Called {
            self.call(operation, inst);
        }
        keeps_vectors(self.out.function) && self.gather(result)
    }

    fn lower_store(&mut self, store: &Inst) -> bool {
        let function = &*self.out.function;
        let (value, bytes) = (store.value(), function.access_bytes(store) as usize);
        match function.vector_definition(value) {
            _ if function.kind_of(value).is_vector() => self.store(store, value, 0, bytes),
            Some((operation @ VectorOperation { op, lanes, lane }, [vector, ..]))
                if op.form() == VectorForm::Extract =>
            {
                if bytes > lanes.bytes() || store.is(Mark::VOLATILE) {
                    let value = self.number(operation, vector);
                    self.out.function[self.sink.0].set_value(value);
                    return false;
                }
                self.store(store, vector, usize::from(lane) * lanes.bytes(), bytes);
            }
            _ => return false,
        }
        true
    }

    /// Marks the loads and stores of lanes, on a target that keeps vectors.
    fn hope_for_alignment(&mut self, inst: &Inst) {
        let function = &*self.out.function;
        let form_of = |inst: &Inst| inst.vector_operation().map(|operation| operation.op.form());
        let id = match form_of(inst) {
            Some(VectorForm::Splat | VectorForm::Replace) => {
                let lane = if inst.opcode == G_VECTOR_UNARY { inst.left() } else { inst.right() };
                self.out.defined_by(lane, G_LOAD).map(|_| function.registers[lane].definition)
            }
            _ if inst.opcode == G_STORE => {
                let is_lane = function.definition(inst.value()).and_then(form_of)
                    == Some(VectorForm::Extract);
                is_lane.then_some(self.sink.0)
            }
            _ => None,
        };
        if let Some(id) = id {
            let mut access = function[id].detached();
            accesses::align(
                function,
                &mut access,
                &function[id],
                0,
                function.access_bytes(&function[id]),
            );
            self.out.function[id].overwrite(&access);
        }
    }

    /// Makes a vector again of the lanes of an operation that the target lacks.
    fn gather(&mut self, result: Reg) -> bool {
        let view = self.note(result).view;
        let mut whole = self.out.constant(Kind::V128, 0);
        for lane in 0..view.lanes().count() {
            let value = self.demand(Piece::new(result, lane * view.bytes(), view));
            whole = self.operate(
                VectorOperation::new(ReplaceLane, view.lanes()).at(lane),
                Kind::V128,
                [whole, value],
            );
        }
        self.out.copy(result, whole);
        self.notes[result].way = Way::Kept;
        true
    }

    fn number(&mut self, operation: VectorOperation, vector: Reg) -> Reg {
        let VectorOperation { op, lanes, lane } = operation;
        let fill = if op.is_unsigned() || op == AllTrue { Fill::Zeros } else { Fill::Signs };
        let (own, is_packable) = (self.note(vector).view, has(self.out.function, operation));
        let in_words = lanes.bytes() < 4 && own.bytes() >= 4;
        let view = match op {
            ExtractLane | ExtractLaneUnsigned => {
                return self.demand(Piece::new(
                    vector,
                    usize::from(lane) * lanes.bytes(),
                    View::of(lanes, fill),
                ));
            }
            AnyTrue => View::new(own.bytes(), Fill::Zeros),
            _ if is_packable && in_words => View::new(8, Fill::Any),
            AllTrue | SignBits if in_words => View::new(4, Fill::Any),
            _ => View::of(lanes, fill),
        };
        let (mut total, top) = (Reg::NONE, 1 << (8 * lanes.bytes() - 1));
        for offset in (0..16).step_by(view.bytes()) {
            let (value, first_lane) =
                (self.demand(Piece::new(vector, offset, view)), (offset / lanes.bytes()) as i32);
            let term = match op {
                AnyTrue => value,
                _ if is_packable && in_words => {
                    self.operate(operation, Kind::I32, [value, Reg::NONE])
                }
                // Subtracting one from each lane first borrows at a zero, and sets a top bit that was clear.
                AllTrue if in_words => {
                    let (less, clear) = (
                        self.out.with_wide(G_SUB, value, repeated(lanes, 1)),
                        self.out.with(G_XOR, value, -1),
                    );
                    let turned = self.out.binary(G_AND, less, clear);
                    self.out.with_wide(G_AND, turned, repeated(lanes, top))
                }
                AllTrue => self.out.compare_with(IntCondition::Equal, value, 0),
                // The product brings the top bits together in its own.
                SignBits if in_words => {
                    let (factor, count) =
                        if lanes == Lanes::I8x16 { (0x0020_4081, 4) } else { (0x8001, 2) };
                    let tops = self.out.with_wide(G_AND, value, repeated(lanes, top));
                    let gathered = self.out.with(G_MUL, tops, factor);
                    self.out.with(G_LSHR, gathered, 32 - count)
                }
                SignBits => self.out.compare_with(IntCondition::SignedLess, value, 0),
                _ => value,
            };
            let term = if op == SignBits { self.out.with(G_SHL, term, first_lane) } else { term };
            let opcode = if matches!(op, Sum | SumUnsigned) { G_ADD } else { G_OR };
            total = if total == Reg::NONE { term } else { self.out.binary(opcode, total, term) };
        }
        match op {
            AnyTrue => self.out.compare_with(IntCondition::NotEqual, total, 0),
            AllTrue => self.out.compare_with(IntCondition::Equal, total, 0),
            _ => total,
        }
    }

    /// An access to the helper's area.
    fn area(&mut self) -> Result<Inst, Failure> {
        let function = &mut *self.out.function;
        let reserved = function.frame.vector_area.or_else(|| function.frame.reserve(AREA_BYTES, 8));
        let offset =
            *function.frame.vector_area.insert(reserved.ok_or(Failure::full(Resource::Frame))?);
        let known = function.objects.iter().position(|object| {
            (object.kind, object.offset_bytes, object.size_bytes)
                == (ObjectKind::Local, offset, AREA_BYTES)
        });
        let object = match known {
            Some(index) => Reg::frame_object(index),
            None => function.add_object(ObjectKind::Local, offset, AREA_BYTES)?,
        };
        Ok(Inst::access(G_LOAD, Reg::NONE, object, 0, 8))
    }

    /// Has the helper do an operation. Gives its result if that is a number, and otherwise notes its words.
    fn call(&mut self, operation: VectorOperation, inst: &Inst) -> Reg {
        let Ok(area) = self.area().inspect_err(|&failure| self.out.fail(failure)) else {
            return Reg::NONE;
        };
        let (word, number) =
            (View::new(word_bytes(self.out.function), Fill::Any), View::new(4, Fill::Any));
        for (index, (&operand, kind)) in inst.slots[1..].iter().zip(operation.kinds().1).enumerate()
        {
            if !kind.is_vector() {
                self.store_at(&area, 16 * index, operand, number);
                continue;
            }
            for offset in (0..16).step_by(word.bytes()) {
                let value = self.demand(Piece::new(operand, offset, word));
                self.store_at(&area, 16 * index + offset, value, word);
            }
        }
        let pointer = self.out.function.target.machine.pointer;
        let address = self.out.define(G_FRAME_INDEX, pointer, area.base(), Reg::NONE, 0);
        let immediate = self.out.word(operation.immediate());
        self.out.define(G_VECTOR_CALL, Kind::I32, address, immediate, 0);
        if operation.op.form() == VectorForm::Reduction {
            return self.load_at(&area, 0, number);
        }
        for offset in (0..16).step_by(word.bytes()) {
            let value = self.load_at(&area, offset, word);
            self.supply(Piece::new(inst.result(), offset, word), value);
        }
        Reg::NONE
    }
}
