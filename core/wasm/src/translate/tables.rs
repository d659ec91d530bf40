//! Tables.

use super::{Translator, at};
use crate::TrapKind;
use crate::decode::entries::Space;
use crate::decode::opcode::Kind;
use crate::layout::{Service, TABLE_ELEMENTS, TABLE_LENGTH};
use thimble_core::{BinaryOp, IntCondition, Type, Value};

impl Translator<'_, '_, '_> {
    /// Reads a word of a table's state. A table that cannot grow has a known length and place.
    fn table_word(&mut self, table: usize, word: u32) -> Value {
        let (module, layout) = (self.module, self.environment.layout);
        let length = module.table(table).length;
        let is_fixed = length.minimum == length.most();
        if is_fixed && word == TABLE_LENGTH {
            return self.builder.i32(length.minimum as i32);
        }
        let (mut base, mut offset) = (self.context, layout.table(table));
        if table < module.outline.imported(Space::Table) {
            (base, offset) = (self.linked(offset), 0);
        }
        let of = if word == TABLE_LENGTH { Type::I32 } else { Type::Ptr };
        let access = at(of, offset + word * layout.word_bytes);
        self.builder.load(if is_fixed { access.invariant() } else { access }, base)
    }

    /// Traps with `beyond` unless the table has this element.
    pub(super) fn element_address(
        &mut self,
        table: usize,
        index: Value,
        beyond: TrapKind,
    ) -> Value {
        let length = self.table_word(table, TABLE_LENGTH);
        let is_beyond = self.builder.compare(IntCondition::UnsignedGreaterOrEqual, index, length);
        self.trap_if(is_beyond, beyond);
        let shift = self.builder.i32(self.environment.layout.word_bytes.trailing_zeros() as i32);
        let distance = self.builder.binary(BinaryOp::ShiftLeft, index, shift);
        let elements = self.table_word(table, TABLE_ELEMENTS);
        self.builder.offset(elements, distance)
    }

    pub(super) fn table_operator(&mut self, kind: Kind) -> Option<Value> {
        let first = self.reader.index();
        let request = match kind {
            Kind::TableSize => return Some(self.table_word(first, TABLE_LENGTH)),
            Kind::TableGet | Kind::TableSet => {
                let value = (kind == Kind::TableSet).then(|| self.pop());
                let index = self.pop();
                let element = self.element_address(first, index, TrapKind::TableOutOfBounds);
                let Some(value) = value else {
                    return Some(self.builder.load(at(Type::Ptr, 0), element));
                };
                self.builder.store(at(Type::Ptr, 0), element, value);
                return None;
            }
            Kind::TableGrow => {
                let (count, value) = (self.pop(), self.pop());
                return Some(self.grow(Service::TableGrow.with(first, 0), value, count));
            }
            Kind::ElementDrop => {
                self.drop_segment(self.environment.layout.element_dropped(first));
                return None;
            }
            Kind::TableInit => Service::TableInit.with(self.reader.index(), first),
            Kind::TableCopy => Service::TableCopy.with(first, self.reader.index()),
            _ => Service::TableFill.with(first, 0),
        };
        let operands = self.pop_three();
        let failed = self.service(request, operands);
        self.trap_if(failed, TrapKind::TableOutOfBounds);
        None
    }
}
