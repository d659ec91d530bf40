//! Making virtual registers, and asking for their types, classes and definitions.

use super::generic::G_CONSTANT;
use super::{
    Bank, ClassId, Function, Inst, InstId, Kind, Lanes, Part, Reg, VectorOp, VectorOperation, View,
};
use crate::arena::{Exhausted, at};
use crate::error::{Failure, Resource};
use crate::machine::Class;

#[derive(Clone, Copy, Debug)]
#[repr(align(4))]
pub struct VirtualRegister {
    /// Kept up to date by every insertion, so it is exact in SSA form and meaningless afterwards.
    pub definition: InstId,
    pub kind: Kind,
    /// `NONE` until instruction selection.
    pub class: ClassId,
}

impl Function<'_> {
    /// Makes a generic virtual register.
    #[inline(never)]
    pub fn new_register(&mut self, kind: Kind) -> Result<Reg, Failure> {
        let row = VirtualRegister { definition: InstId::NONE, kind, class: ClassId::NONE };
        match self.registers.push(row) {
            Ok(index) => Ok(Reg::from_index(index)),
            Err(Exhausted) => Err(Failure::full(Resource::Registers)),
        }
    }

    /// Makes a virtual register of a class.
    pub fn new_register_in(&mut self, class: ClassId) -> Result<Reg, Failure> {
        let register = self.new_register(self.class(class).kind)?;
        self.registers[register].class = class;
        Ok(register)
    }

    /// Makes a virtual register of the same type and class as another.
    pub fn new_register_like(&mut self, model: Reg) -> Result<Reg, Failure> {
        let VirtualRegister { kind, class, .. } = self.registers[model];
        let register = self.new_register(kind)?;
        self.registers[register].class = class;
        Ok(register)
    }

    #[inline]
    pub fn class(&self, class: ClassId) -> &'static Class {
        at(self.target.machine.classes, class.0.into())
    }

    /// The class of a selected virtual register, whatever part is named.
    #[inline(never)]
    pub fn class_of(&self, register: Reg) -> &'static Class {
        self.class(self.registers[register].class)
    }

    /// The type of any operand. A frame object is a pointer.
    #[inline(never)]
    pub fn kind_of(&self, register: Reg) -> Kind {
        if let Some(row) = self.registers.get(register.index()) {
            return if register.part() == Part::Whole { row.kind } else { Kind::I32 };
        }
        match (register.bank(), register.view()) {
            _ if register.is_virtual() => Kind::I32,
            _ if !register.is_physical() => self.target.machine.pointer,
            (_, View::Vector) => Kind::V128,
            (Bank::Second, View::Narrow) => Kind::F32,
            (Bank::Second, _) => Kind::F64,
            (_, View::Narrow) => Kind::I32,
            (_, View::Pair) => Kind::I64,
            (_, View::Whole) => self.target.machine.pointer,
        }
    }

    /// The same as the machine sees it.
    #[inline(never)]
    pub fn machine_kind_of(&self, register: Reg) -> Kind {
        self.kind_of(register).machine()
    }

    /// In SSA form, the instruction that defines a whole virtual register in one of its slots.
    #[inline(never)]
    pub fn definition(&self, register: Reg) -> Option<&Inst> {
        let row = self.registers.get(register.index())?;
        self.instructions.get(row.definition.0).filter(|inst| inst.result() == register)
    }

    /// In SSA form, the `G_CONSTANT` that defines a register.
    #[inline(always)]
    pub fn constant_definition(&self, register: Reg) -> Option<&Inst> {
        let inst = self.instructions.get(self.registers.get(register.index())?.definition.0)?;
        (inst.opcode == G_CONSTANT && inst.result() == register).then_some(inst)
    }

    /// Its value.
    #[inline(never)]
    pub fn constant_value(&self, register: Reg) -> Option<i64> {
        self.constant_definition(register).map(Inst::wide)
    }

    /// In SSA form, the vector operation that defines a register, and its operands.
    pub fn vector_definition(&self, register: Reg) -> Option<(VectorOperation, [Reg; 3])> {
        let inst = self.definition(register)?;
        let [_, a, b, c] = inst.slots;
        Some((inst.vector_operation()?, [a, b, c]))
    }

    /// A constant vector's halves. Unless they are equal, it is a constant with its high half replaced.
    pub fn constant_vector(&self, register: Reg) -> Option<[i64; 2]> {
        const HIGH: VectorOperation =
            VectorOperation::new(VectorOp::ReplaceLane, Lanes::I64x2).at(1);
        match self.vector_definition(register) {
            Some((HIGH, [low, high, _])) => {
                Some([self.constant_value(low)?, self.constant_value(high)?])
            }
            _ => self.constant_value(register).map(|half| [half; 2]),
        }
    }

    /// The same as bytes.
    pub fn constant_bytes(&self, register: Reg) -> Option<[u8; 16]> {
        self.constant_vector(register)?.map(i64::to_le_bytes).as_flattened().try_into().ok()
    }
}
