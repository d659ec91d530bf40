//! Loads, stores, stack slots and read-only data.

use super::{Builder, Thing, Type, Value};
use crate::error::{Failure, Misuse, Resource};
use crate::ir::generic::*;
use crate::ir::{AlignmentHint, Frame, Inst, Kind, Mark, Opcode, Place, Reg, linked};

/// How a load or store reaches memory, which is little-endian.
///
/// ```
/// use thimble_core::{Access, Type};
///
/// let sample = Access::new(Type::I32).narrow_signed(2).offset(6);
/// let status_register = Access::new(Type::I32).volatile();
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Access {
    pub(super) offset_bytes: i32,
    marks: u16,
    pub(super) of: Type,
    pub(super) narrow_bytes: Option<u8>,
    pub(super) alignment: Option<u8>,
    likely_alignment: u8,
    pub(super) signed: bool,
}

impl Access {
    /// A whole value, at an address that is a multiple of its size. A vector may lie at any address,
    /// unless [`Self::aligned`] promises more.
    pub const fn new(of: Type) -> Self {
        let (of, narrow_bytes, signed) = match of.narrowness() {
            Some((bytes, is_signed)) => (Type::I32, Some(bytes), is_signed),
            None => (of, None, false),
        };
        Self {
            offset_bytes: 0,
            marks: 0,
            of,
            narrow_bytes,
            alignment: None,
            likely_alignment: 0,
            signed,
        }
    }

    /// Only the low 1, 2 or 4 bytes of an integer. A load fills the rest with zeros.
    pub const fn narrow(self, bytes: u8) -> Self {
        Self { narrow_bytes: Some(bytes), signed: false, ..self }
    }

    /// The same, but a load fills the rest with the sign.
    pub const fn narrow_signed(self, bytes: u8) -> Self {
        Self { narrow_bytes: Some(bytes), signed: true, ..self }
    }

    /// Reaches this many bytes past the pointer. It replaces an earlier offset.
    pub const fn offset(self, bytes: i32) -> Self {
        Self { offset_bytes: bytes, ..self }
    }

    /// Promises only that the address is a multiple of this power of two.
    pub const fn aligned(self, bytes: u8) -> Self {
        Self { alignment: Some(bytes), ..self }
    }

    /// Says that the address is probably a multiple of this power of two. It need not be true.
    /// 1 says that it probably is not aligned, and that small code matters more than fast.
    #[doc(hidden)]
    pub const fn likely_aligned(self, bytes: u8) -> Self {
        Self { likely_alignment: bytes, ..self }
    }

    /// Never merged, dropped or reordered with another volatile access: for device registers.
    pub const fn volatile(self) -> Self {
        Self { marks: Mark::VOLATILE, ..self }
    }

    /// Promises that the load gives the same value, without faulting, anywhere in the function.
    /// A volatile access stays volatile.
    pub const fn invariant(self) -> Self {
        if self.marks == Mark::VOLATILE { self } else { Self { marks: Mark::INVARIANT, ..self } }
    }
}

/// Bytes in the function's frame. They start with any contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StackSlot {
    pub(super) offset_bytes: u32,
    pub(super) function_tag: u16,
}

/// Read-only bytes beside the function's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Data {
    pub(super) offset_bytes: u32,
    pub(super) function_tag: u16,
}

impl Builder<'_> {
    /// Reads memory.
    pub fn load(&mut self, access: Access, pointer: Value) -> Value {
        let opcodes = if access.signed {
            [G_SEXTLOAD8, G_SEXTLOAD16, G_SEXTLOAD32, G_LOAD]
        } else {
            [G_ZEXTLOAD8, G_ZEXTLOAD16, G_ZEXTLOAD32, G_LOAD]
        };
        let inst = self.access(access, pointer, opcodes);
        #[cfg(feature = "specialise")]
        return self.specialise_load(self.kind(access.of), inst);
        #[cfg(not(feature = "specialise"))]
        self.define(self.kind(access.of), inst)
    }

    /// Writes memory.
    pub fn store(&mut self, access: Access, pointer: Value, value: Value) {
        let mut inst = self.access(access, pointer, [G_STORE8, G_STORE16, G_STORE32, G_STORE]);
        let kind = self.kind(access.of);
        inst.set_value(self.expect(value, kind));
        inst.marks &= !Mark::INVARIANT;
        self.weight += self.cost(kind) / 2;
        #[cfg(feature = "specialise")]
        self.note_store(kind, &inst);
        self.append(inst);
    }

    /// `opcodes` are for 1, 2 and 4 bytes of a wider value, and for a whole value.
    fn access(&mut self, access: Access, pointer: Value, opcodes: [Opcode; 4]) -> Inst {
        let kind = self.kind(access.of);
        let base = self.expect(pointer, self.kind(Type::Ptr));
        let bytes = access.narrow_bytes.unwrap_or(kind.bytes() as u8);
        let alignment = access.alignment.unwrap_or(if kind.is_vector() { 1 } else { bytes });
        let opcode = match (bytes, kind) {
            _ if u32::from(bytes) == kind.bytes() => opcodes[3],
            (1 | 2 | 4, Kind::I32 | Kind::I64) => opcodes[usize::from(bytes / 2)],
            _ => {
                self.fail(Misuse::OutOfRange.into());
                opcodes[3]
            }
        };
        self.require(alignment.is_power_of_two(), Misuse::OutOfRange);
        let known = alignment.min(bytes).into();
        let mut inst = Inst::access(opcode, Reg::NONE, base, access.offset_bytes, known);
        if alignment < bytes && self.function.target.strict_alignment {
            // A test takes no row of its own, except in packets.
            let is_one_row =
                access.likely_alignment >= bytes && !self.function.target.machine.has_packets;
            self.weight += if is_one_row { 0 } else { 4 };
            if linked::CONVENTIONS && access.likely_alignment >= alignment {
                inst.set_hint(match access.likely_alignment {
                    1 => AlignmentHint::Unlikely,
                    bytes => AlignmentHint::Likely(bytes.into()),
                });
            }
        }
        inst.marked(access.marks)
    }

    /// A pointer plus a signed integer number of bytes.
    pub fn offset(&mut self, pointer: Value, bytes: Value) -> Value {
        let kind = self.kind(Type::Ptr);
        let base = self.expect(pointer, kind);
        let found = self.checked_kind(bytes);
        self.require_type(matches!(found, Kind::I32 | Kind::I64), Thing::Integer, found);
        let distance = self.convert(bytes, Type::of(kind.integer()));
        self.compute(kind, G_ADD, [base, distance.register], 0)
    }

    /// Reserves bytes of the frame, aligned to 1, 2, 4 or 8.
    pub fn stack_slot(&mut self, size_bytes: u32, alignment: u32) -> StackSlot {
        self.require(matches!(alignment, 1 | 2 | 4 | 8), Misuse::OutOfRange);
        let reserved = self.function.frame.reserve(size_bytes, alignment.clamp(1, 8));
        let offset_bytes = self.keep(reserved.ok_or(Failure::full(Resource::Frame))).unwrap_or(0);
        StackSlot { offset_bytes, function_tag: self.function_tag }
    }

    /// A pointer to a stack slot.
    pub fn stack_address(&mut self, slot: StackSlot) -> Value {
        self.require(slot.function_tag == self.function_tag, Misuse::StaleValue);
        let uses = [Frame::LOCALS, Reg::NONE];
        self.compute(self.kind(Type::Ptr), G_FRAME_INDEX, uses, slot.offset_bytes as i32)
    }

    /// Copies bytes into the code buffer, aligned to 8.
    pub fn data(&mut self, bytes: &[u8]) -> Data {
        let written = self.sink.code().append_data(bytes);
        Data { offset_bytes: self.keep(written).unwrap_or(0), function_tag: self.function_tag }
    }

    /// A pointer to read-only data.
    pub fn data_address(&mut self, data: Data) -> Value {
        self.require(data.function_tag == self.function_tag, Misuse::StaleValue);
        let inst = Inst::new(G_CODE_ADDRESS, [], 0).with_place(Place::Data(data.offset_bytes));
        self.define(self.kind(Type::Ptr), inst)
    }

    /// A pointer to something outside the code buffer, such as a function of the firmware.
    ///
    /// Any distance is in reach. A saved image holds the address's name instead, and binds it when it
    /// is loaded.
    pub fn external(&mut self, address: usize) -> Value {
        #[cfg(feature = "images")]
        if let Some(externals) = self.externals {
            let index = externals.iter().position(|&(_, listed)| listed == address);
            self.require(index.is_some(), Misuse::UnlistedExternal);
            let offset = (1 + index.unwrap_or(0) as u32) * self.function.target.pointer_bytes();
            let bindings = self.context();
            return self.load(Access::new(Type::Ptr).offset(offset as i32).invariant(), bindings);
        }
        self.constant(Type::Ptr, address as u64)
    }
}
