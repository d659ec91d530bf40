//! The operations on a convention's pinned registers and checked memory. Only Thimble's own clients use them.

use super::{Access, Builder, Data, Type, Value};
use crate::emit::Sink;
use crate::error::{Failure, Misuse};
use crate::ir::generic::{COPY, G_CHECKED_ADDRESS, G_TRUNC};
use crate::ir::{Inst, Kind, Reg, Units};

#[doc(hidden)]
impl Builder<'_> {
    /// The context pointer. It survives cuts, as does the next.
    pub fn context(&mut self) -> Value {
        self.pinned(self.function.convention().context)
    }

    pub fn memory_base(&mut self) -> Value {
        self.pinned(self.function.convention().memory.map_or(Reg::NONE, |memory| memory.base))
    }

    /// The memory's size in bytes at this point, as an `I32`.
    pub fn memory_size(&mut self) -> Value {
        let size = self
            .pinned(self.function.convention().memory.map_or(Reg::NONE, |memory| memory.size))
            .register;
        let kind = self.function.kind_of(size).machine();
        let copy = self.compute(kind, COPY, [size, Reg::NONE], 0);
        if kind == Kind::I32 {
            return copy;
        }
        self.compute(Kind::I32, G_TRUNC, [copy.register, Reg::NONE], 0)
    }

    /// Reads the memory's size from the context again, after a call that may have grown it.
    pub fn reload_memory_size(&mut self) {
        let context = self.context();
        let convention = self.function.convention();
        if let Some(memory) =
            convention.memory.filter(|it| convention.changed_by_calls.touches(it.size))
        {
            self.load_pinned(memory.size, context, memory.size_offset);
        }
    }

    /// The memory's base plus an `I32` index. Traps unless `index + end` is at most the size.
    pub fn checked_address(&mut self, index: Value, end: u32, trap_code: u32) -> Value {
        self.require(self.function.convention().memory.is_some(), Misuse::WrongConvention);
        let slots = [Reg::NONE, self.expect(index, Kind::I32)];
        self.weight += 2;
        let inst = Inst::new(G_CHECKED_ADDRESS, slots, end as i32).with_upper(trap_code);
        self.define(self.kind(Type::Ptr), inst)
    }

    /// Makes the frame hold every callee-saved register, and keeps these from the allocator.
    pub(crate) fn save_all_and_reserve(&mut self, registers: Units) {
        self.function.frame.written = self.function.target.saved - self.function.target.reserved;
        self.function.reserved |= registers;
    }

    /// Puts a value in a callee-saved register for this function's callees.
    #[cfg(feature = "images")]
    pub(crate) fn save_and_pin(&mut self, register: Reg, value: Value) {
        self.function.frame.written |= Units::of(register);
        self.function.reserved |= Units::of(register);
        self.pin(register, value);
    }

    /// As [`Self::data`], for more than a buffer on the stack should hold.
    pub(crate) fn data_in_pieces(
        &mut self,
        source: &dyn Fn(&mut Sink) -> Result<(), Failure>,
    ) -> Data {
        let start = self.data(&[]);
        let mut code = self.sink.code();
        let written = source(&mut |piece| code.append(piece)).and_then(|()| code.align(4));
        self.keep(written);
        start
    }

    pub(crate) fn pin(&mut self, register: Reg, value: Value) {
        self.append(Inst::new(COPY, [register, value.register], 0));
    }

    pub(crate) fn load_pinned(&mut self, register: Reg, context: Value, offset: u32) {
        let access = Access::new(Type::of(self.function.kind_of(register))).offset(offset as i32);
        let loaded = self.load(access, context);
        self.pin(register, loaded);
    }

    fn pinned(&mut self, register: Reg) -> Value {
        self.require(register != Reg::NONE, Misuse::WrongConvention);
        self.value(register)
    }
}
