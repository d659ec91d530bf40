//! The instructions that take or give vectors.

use super::{Activation, Interpreter, Stop};
use crate::ir::generic::*;
use crate::ir::{Inst, Reg, VectorOperation};
use crate::semantics;
use crate::semantics::vectors::{Bytes, evaluate, from_scalar};

impl Interpreter<'_> {
    /// Any value, in the low bytes of a vector.
    pub(super) fn read_bytes(&self, frame: &Activation, register: Reg) -> Result<Bytes, Stop> {
        let kind = frame.routine.kind(register);
        if kind.is_vector() {
            return frame.vectors.get(&register.0).copied().ok_or(Stop::Undefined(register));
        }
        Ok(from_scalar(semantics::unsigned(kind, self.read(frame, register)?) as i64))
    }

    pub(super) fn write_bytes(&mut self, frame: &mut Activation, register: Reg, bytes: Bytes) {
        match frame.routine.kind(register).is_vector() {
            true => _ = frame.vectors.insert(register.0, bytes),
            false => self.write(frame, register, u128::from_le_bytes(bytes) as i64),
        }
    }

    pub(super) fn step_on_vectors(
        &mut self,
        frame: &mut Activation,
        inst: &Inst,
    ) -> Result<(), Stop> {
        let (row, unsupported) = (&ROWS[inst.opcode.index()], Stop::Unsupported(inst.opcode));
        let mut operands = [[0; 16]; 3];
        for (operand, &register) in operands.iter_mut().zip(inst.uses(row)) {
            *operand = self.read_bytes(frame, register)?;
        }
        let result = match inst.opcode {
            COPY => operands[0],
            IMPLICIT_DEF => [0; 16],
            G_CONSTANT => (u128::from(inst.wide() as u64) * (1 << 64 | 1)).to_le_bytes(),
            G_LOAD | G_STORE => {
                let (address, _) =
                    self.locate(frame.routine, inst, self.read(frame, inst.base())?)?;
                let place = self.vector_at(address)?;
                if inst.opcode == G_STORE {
                    *place = operands[0];
                    return Ok(());
                }
                *place
            }
            G_VECTOR_CALL => {
                let (area, immediate) =
                    (self.read(frame, inst.left())?, self.read(frame, inst.right())?);
                return self.call_for_vectors(area, immediate);
            }
            _ => evaluate(
                inst.vector_operation().filter(|it| it.is_valid()).ok_or(unsupported)?,
                &operands,
            ),
        };
        self.write_bytes(frame, inst.result(), result);
        Ok(())
    }

    fn vector_at(&mut self, address: u64) -> Result<&mut Bytes, Stop> {
        self.memory.at(address, 16)?.try_into().or(Err(Stop::OutOfBounds { address }))
    }

    pub(super) fn call_for_vectors(&mut self, area: i64, immediate: i64) -> Result<(), Stop> {
        let operation =
            VectorOperation::from_immediate(immediate as i32).filter(|it| it.is_valid());
        let (area, mut operands) = (self.pointer(area), [[0; 16]; 3]);
        for (address, operand) in (area..).step_by(16).zip(&mut operands) {
            *operand = *self.vector_at(address)?;
        }
        *self.vector_at(area)? =
            evaluate(operation.ok_or(Stop::Unsupported(G_VECTOR_CALL))?, &operands);
        Ok(())
    }
}
