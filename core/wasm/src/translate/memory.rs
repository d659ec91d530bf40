//! Linear memory and globals.

use super::{Translator, at, machine_type};
use crate::decode::entries::Space;
use crate::decode::opcode::{Kind, Operator};
use crate::layout::{Service, Word};
use crate::types::TypeCode;
use crate::{Mutability, TrapKind, limits};
use thimble_core::{Access, BinaryOp, Type, Value};

/// The narrow loads start here, and each signed one comes before its unsigned twin.
const FIRST_NARROW_LOAD: u8 = 0x2c;

impl Translator<'_, '_, '_> {
    /// Reads the immediates, pops the index and checks it.
    fn address(&mut self, operator: Operator, code: TypeCode) -> (Access, Value) {
        let bytes = 1 << operator.access_shift();
        let (access, address) = self.checked_access(machine_type(code), bytes);
        let is_signed = operator.code >= FIRST_NARROW_LOAD && operator.code.is_multiple_of(2);
        (if is_signed { access.narrow_signed(bytes) } else { access.narrow(bytes) }, address)
    }

    /// The same for any operator, but the access is not narrowed yet.
    #[inline(always)]
    pub(super) fn checked_access(&mut self, of: Type, bytes: u8) -> (Access, Value) {
        // The alignment is only a hint, and may be false. In a loop, bytes are worth moving in line.
        let hint = match 1 << self.reader.u32() {
            1 if self.progress.open_loops != 0 => 0,
            hint => hint,
        };
        let mut offset = self.reader.u32();
        if offset > limits::MEMORY_BYTES as u32 - u32::from(bytes) {
            let always = self.builder.i32(1);
            self.trap_if(always, TrapKind::MemoryOutOfBounds);
            offset = 0;
        }
        let (index, trap) = (self.pop(), self.trap_code(TrapKind::MemoryOutOfBounds));
        let address = self.builder.checked_address(index, offset + u32::from(bytes), trap);
        (at(of, offset).aligned(1).likely_aligned(hint), address)
    }

    pub(super) fn load(&mut self, operator: Operator) -> Value {
        let (access, address) = self.address(operator, operator.result);
        self.builder.load(access, address)
    }

    pub(super) fn store(&mut self, operator: Operator) {
        let value = self.pop();
        let (access, address) = self.address(operator, operator.operand);
        self.builder.store(access, address, value);
    }

    pub(super) fn global(&mut self, kind: Kind) -> Option<Value> {
        let (module, index) = (self.module, self.reader.index());
        let (global, mut offset) = (module.global(index), self.environment.layout.global(index));
        let mut base = self.context;
        if index < module.outline.imported(Space::Global) {
            (base, offset) = (self.linked(offset), 0);
        }
        let access = at(machine_type(global.content), offset);
        if kind == Kind::GlobalSet {
            let value = self.pop();
            self.builder.store(access, base, value);
            return None;
        }
        let is_constant = global.mutability == Mutability::Const;
        let value = self.builder.load(if is_constant { access.invariant() } else { access }, base);
        if self.environment.stack_pointer != Some(index) {
            return Some(value);
        }
        // The mask changes nothing, but shows the back end what is known.
        let mask = self.builder.i32(-8);
        Some(self.builder.binary(BinaryOp::And, value, mask))
    }

    /// The operands of a bulk operator, from the bottom up.
    pub(super) fn pop_three(&mut self) -> [Value; 3] {
        let (third, second, first) = (self.pop(), self.pop(), self.pop());
        [first, second, third]
    }

    /// Sets the byte in the context that says a segment is dropped.
    pub(super) fn drop_segment(&mut self, flag_offset: u32) {
        let one = self.builder.i32(1);
        self.builder.store(at(Type::I32, flag_offset).narrow(1), self.context, one);
    }

    /// Translates an operator on the memory's size, or on a range of it.
    pub(super) fn whole_memory(&mut self, operator: Operator) -> Option<Value> {
        let segment = self.reader.clone().index();
        self.reader.skip_immediates(operator);
        match operator.kind {
            Kind::MemorySize => {
                let shift = self.module.memory.map_or(0, |memory| memory.page_shift);
                let (bytes, shift) = (self.builder.memory_size(), self.builder.i32(shift.into()));
                return Some(self.builder.binary(BinaryOp::ShiftRightUnsigned, bytes, shift));
            }
            Kind::MemoryGrow => {
                let pages = self.pop();
                let old_pages = self.service(Service::MemoryGrow.with(0, 0), [pages; 3]);
                self.builder.reload_memory_size();
                return Some(old_pages);
            }
            Kind::DataDrop => self.drop_segment(self.environment.layout.data_dropped(segment)),
            kind => {
                let operands = self.pop_three();
                if self.builder.is_thorough() && self.short_range(kind, operands) {
                    return None;
                }
                let failed = match kind {
                    Kind::MemoryCopy => self.call_runtime(Word::MemoryCopy, &operands),
                    Kind::MemoryFill => self.call_runtime(Word::MemoryFill, &operands),
                    _ => self.service(Service::MemoryInit.with(0, segment), operands),
                };
                self.trap_if(failed, TrapKind::MemoryOutOfBounds);
            }
        }
        None
    }
}
