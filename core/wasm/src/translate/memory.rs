//! Linear memory and globals.

use super::{Translator, at, machine_type};
use crate::decode::entries::Space;
use crate::decode::opcode::{Kind, NAMES_MEMORY, Operator};
use crate::layout::{STOPPED, Service, TABLE_ELEMENTS, TABLE_LENGTH, Word};
use crate::types::TypeCode;
use crate::{Mutability, TrapKind, features, limits};
use thimble_core::{Access, BinaryOp, IntCondition, Type, Value};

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
        let (mut flags, mut memory) = (self.reader.u32() as u8, 0);
        if features::MULTI_MEMORY && flags >= NAMES_MEMORY {
            (flags, memory) = (flags - NAMES_MEMORY, self.reader.index());
        }
        // The alignment is only a hint, and may be false. In a loop, bytes are worth moving in line.
        let hint = match 1 << flags {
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
        let address = match (memory, offset + u32::from(bytes)) {
            (0, end) => self.builder.checked_address(index, end, trap),
            (_, end) => self.further_address(memory, index, end),
        };
        (at(of, offset).aligned(1).likely_aligned(hint), address)
    }

    /// Reads a word of the state of a memory after the first, which has no registers of its own.
    fn memory_word(&mut self, memory: usize, word: u32) -> Value {
        let layout = self.environment.layout;
        let (mut base, mut offset) = (self.context, layout.memory(memory));
        if memory < self.module.outline.imported(Space::Memory) {
            (base, offset) = (self.linked(offset), 0);
        }
        let access = match offset + word * layout.word_bytes {
            offset if word == TABLE_LENGTH => at(Type::I32, offset),
            offset => at(Type::Ptr, offset).invariant(),
        };
        self.builder.load(access, base)
    }

    /// The address of an index in such a memory. Traps unless `index + end` is at most its size.
    #[inline(never)]
    fn further_address(&mut self, memory: usize, index: Value, end: u32) -> Value {
        let (length, beyond) =
            (self.memory_word(memory, TABLE_LENGTH), TrapKind::MemoryOutOfBounds);
        if end > self.module.least_bytes_of(memory) {
            self.trap_when(length, IntCondition::UnsignedLess, end.into(), beyond);
        }
        let end = self.builder.i32(end as i32);
        let last = self.builder.binary(BinaryOp::Sub, length, end);
        let is_beyond = self.builder.compare(IntCondition::UnsignedGreater, index, last);
        self.trap_if(is_beyond, beyond);
        let base = self.memory_word(memory, TABLE_ELEMENTS);
        self.builder.offset(base, index)
    }

    /// In pages. A memory that was lent less than it declares still gives that.
    fn memory_size(&mut self, memory: usize) -> Value {
        let Some(declared) = self.module.memory_type(memory) else { return Value::NONE };
        let bytes = match memory {
            1.. if features::MULTI_MEMORY => self.memory_word(memory, TABLE_LENGTH),
            _ => self.builder.memory_size(),
        };
        let shift = self.builder.i32(declared.page_shift.into());
        let pages = self.builder.binary(BinaryOp::ShiftRightUnsigned, bytes, shift);
        if u64::from(self.module.least_bytes_of(memory)) == declared.minimum_bytes() {
            return pages;
        }
        let least = self.builder.i32(declared.pages.minimum as i32);
        let is_partial = self.builder.compare(IntCondition::UnsignedLess, pages, least);
        self.builder.select(is_partial, least, pages)
    }

    /// Has the runtime grow a memory or a table, and gives the old size.
    pub(super) fn grow(&mut self, request: u32, value: Value, count: Value) -> Value {
        let old_size = self.service(request, [count, value, count]);
        if self.environment.conduct.is_watched() {
            self.trap_when(old_size, IntCondition::Equal, STOPPED.into(), TrapKind::Interrupted);
        }
        old_size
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
        // A segment comes before its memory, and a copy's destination before its source.
        let first = self.reader.index();
        let has_second = matches!(operator.kind, Kind::MemoryInit | Kind::MemoryCopy);
        let second = if has_second { self.reader.index() } else { 0 };
        match operator.kind {
            Kind::MemorySize => return Some(self.memory_size(first)),
            Kind::MemoryGrow => {
                let pages = self.pop();
                let old_pages = self.grow(Service::MemoryGrow.with(first, 0), pages, pages);
                // Two of the memories may be one.
                self.builder.reload_memory_size();
                return Some(old_pages);
            }
            Kind::DataDrop => self.drop_segment(self.environment.layout.data_dropped(first)),
            kind => {
                let operands = self.pop_three();
                let is_further = features::MULTI_MEMORY && first | second != 0;
                if self.builder.is_thorough() && !is_further && self.short_range(kind, operands) {
                    return None;
                }
                let failed = match kind {
                    Kind::MemoryCopy if is_further => {
                        self.service(Service::MemoryCopy.with(first, second), operands)
                    }
                    Kind::MemoryFill if is_further => {
                        self.service(Service::MemoryFill.with(first, 0), operands)
                    }
                    Kind::MemoryCopy => self.call_runtime(Word::MemoryCopy, &operands),
                    Kind::MemoryFill => self.call_runtime(Word::MemoryFill, &operands),
                    _ => self.service(Service::MemoryInit.with(second, first), operands),
                };
                self.trap_if(failed, TrapKind::MemoryOutOfBounds);
            }
        }
        None
    }
}
