//! One function of a program, as calls to the builder. Each register is a variable.

use crate::decode::{FRAME_POINTER, Instruction, Location, Operand, Operation, Test};
use crate::{FRAME_BYTES, Machine, Program, STACK_BYTES};
use alloc::collections::BTreeMap;
use core::mem::offset_of;
use thimble_core::{
    Access, BinaryOp, Builder, IntCondition, Label, Type, UnaryOp, Value, Variable,
};

const HAS_FAULTED: Access = Access::new(Type::I32).offset(offset_of!(Machine, has_faulted) as i32);

/// Its low half is zero, though it is not a null pointer.
const PACKET_ADDRESS: i64 = 1 << 32;

struct Translator<'t, 'b> {
    builder: &'t mut Builder<'b>,
    program: &'t Program,
    /// `r0` to `r9`.
    registers: [Variable; 10],
    /// Then the top of the frame and the packet's address are constants, which the compiler folds.
    is_entry: bool,
    packet: Variable,
    packet_bytes: Variable,
    /// Those that are still open, by the index of their instruction.
    labels: BTreeMap<usize, Label>,
    fault: Label,
}

impl Program {
    /// Builds one member of the group. Positions are the indices of instructions.
    pub fn translate(&self, member: usize, builder: &mut Builder) {
        let registers = core::array::from_fn(|number| match number {
            1..=5 if member != 0 => builder.parameter_variable(number + 1),
            _ => builder.variable(Type::I64),
        });
        let fields = [
            (Type::Ptr, offset_of!(Machine, packet)),
            (Type::I32, offset_of!(Machine, packet_bytes)),
        ];
        let [packet, packet_bytes] = fields.map(|(of, offset)| {
            let (machine, variable) = (builder.parameter(0), builder.variable(of));
            let field = builder.load(Access::new(of).offset(offset as i32), machine);
            builder.set(variable, field);
            variable
        });
        let (fault, labels) = (builder.label(), BTreeMap::new());
        let is_entry = member == 0;
        let mut translator = Translator {
            builder,
            program: self,
            registers,
            is_entry,
            packet,
            packet_bytes,
            labels,
            fault,
        };
        if is_entry {
            let (start, length) =
                (translator.builder.i64(PACKET_ADDRESS), translator.builder.get(packet_bytes));
            translator.write(1, start);
            translator.write(2, length);
        }
        for index in self.members[member].clone() {
            translator.builder.set_position(index as u32);
            translator.builder.cut_if_full();
            if self.last_latches[index].is_some() {
                let label = translator.label(index);
                translator.builder.bind_loop(label);
            } else if let Some(label) = translator.labels.remove(&index) {
                translator.builder.bind(label);
            }
            translator.instruction(index);
        }
        builder.bind(fault);
        builder.mark_cold();
        let (machine, one, zero) = (builder.parameter(0), builder.i32(1), builder.i64(0));
        builder.store(HAS_FAULTED, machine, one);
        builder.ret(Some(zero));
    }
}

impl Translator<'_, '_> {
    fn label(&mut self, index: usize) -> Label {
        *self.labels.entry(index).or_insert_with(|| self.builder.label())
    }

    fn read(&mut self, operand: Operand, of: Type) -> Value {
        let whole = match operand {
            Operand::Number(number) => return self.builder.constant(of, number as u64),
            Operand::Register(FRAME_POINTER) if self.is_entry => self.builder.i64(PACKET_ADDRESS),
            Operand::Register(FRAME_POINTER) => self.builder.parameter(1),
            Operand::Register(number) => self.builder.get(self.registers[usize::from(number)]),
        };
        self.builder.convert_unsigned(whole, of)
    }

    fn write(&mut self, register: u8, value: Value) {
        let whole = self.builder.convert_unsigned(value, Type::I64);
        self.builder.set(self.registers[usize::from(register)], whole);
    }

    fn with(&mut self, operation: BinaryOp, value: Value, number: i32) -> Value {
        let number = self.builder.constant(self.builder.type_of(value), number as u64);
        self.builder.binary(operation, value, number)
    }

    fn instruction(&mut self, index: usize) {
        match self.program.instructions[index] {
            Instruction::Compute(operation, of, register, operand) => {
                let (a, b) = (self.read(Operand::Register(register), of), self.read(operand, of));
                let result = self.compute(operation, a, b);
                self.write(register, result);
            }
            Instruction::Load { into, from, is_signed } => {
                let (pointer, offset) = self.reach(from);
                let access = match from.bytes {
                    8 => Access::new(Type::I64),
                    bytes if is_signed => Access::new(Type::I64).narrow_signed(bytes),
                    bytes => Access::new(Type::I32).narrow(bytes),
                };
                let value = self.builder.load(access.offset(offset), pointer);
                self.write(into, value);
            }
            Instruction::Store(to, operand) => {
                let of = if to.bytes == 8 { Type::I64 } else { Type::I32 };
                let ((pointer, offset), value) = (self.reach(to), self.read(operand, of));
                self.builder.store(Access::new(of).narrow(to.bytes).offset(offset), pointer, value);
            }
            Instruction::Jump(test, to) => {
                let label = self.label(to);
                match test.map(|test| self.test(test)) {
                    Some(holds) => self.builder.branch_if(holds, label),
                    None => self.builder.jump(label),
                }
                if self.program.last_latches[to] == Some(index) {
                    self.builder.seal(label);
                }
            }
            Instruction::Call(start) => {
                let frame = self.read(Operand::Register(FRAME_POINTER), Type::I32);
                let (frame, least) = (
                    self.with(BinaryOp::Sub, frame, FRAME_BYTES),
                    self.builder.i32(FRAME_BYTES - STACK_BYTES as i32),
                );
                let is_too_deep = self.builder.compare(IntCondition::SignedLess, frame, least);
                self.builder.branch_if(is_too_deep, self.fault);
                let [machine, a, b, c, d, e] = self.arguments();
                let member =
                    1 + self.program.members[1..].partition_point(|other| other.start < start);
                let result = self.builder.call_member(member, &[machine, frame, a, b, c, d, e]);
                self.come_back(machine, result);
            }
            Instruction::Helper(address) => {
                let (arguments, helper) = (self.arguments(), self.builder.external(address));
                let result = self.builder.call(helper, &arguments, Some(Type::I64));
                self.come_back(arguments[0], result);
            }
            Instruction::Exit => {
                let result = self.builder.get(self.registers[0]);
                self.builder.ret(Some(result));
            }
            Instruction::Continuation => {}
        }
    }

    fn compute(&mut self, operation: Operation, a: Value, b: Value) -> Value {
        match operation {
            // The builder's quotient by zero has every bit set. Its remainder is eBPF's.
            Operation::Binary(divide @ (BinaryOp::Div | BinaryOp::DivUnsigned)) => {
                let zero = self.builder.constant(self.builder.type_of(a), 0);
                let is_usable = self.builder.compare(IntCondition::NotEqual, b, zero);
                let quotient = self.builder.binary(divide, a, b);
                self.builder.select(is_usable, quotient, zero)
            }
            Operation::Binary(other) => self.builder.binary(other, a, b),
            Operation::Negate => self.builder.unary(UnaryOp::Negate, a),
            Operation::Move(0) => b,
            Operation::Move(bits) => self.builder.sign_extend_low(b, bits),
            Operation::Reorder { bits: 16, swaps: false } => self.with(BinaryOp::And, a, 0xffff),
            Operation::Reorder { swaps: false, .. } => a,
            Operation::Reorder { bits, .. } => {
                let swapped = self.builder.unary(UnaryOp::SwapBytes, a);
                self.with(BinaryOp::ShiftRightUnsigned, swapped, bits as i32 % 32)
            }
        }
    }

    fn test(&mut self, Test(relation, of, register, operand): Test) -> Value {
        let (a, b) = (self.read(Operand::Register(register), of), self.read(operand, of));
        let Some(relation) = relation else {
            let common = self.builder.binary(BinaryOp::And, a, b);
            let zero = self.builder.constant(of, 0);
            return self.builder.compare(IntCondition::NotEqual, common, zero);
        };
        self.builder.compare(relation, a, b)
    }

    /// Checks an access, and gives a pointer and an offset from it. Only an address's low half counts.
    fn reach(&mut self, Location { base, mut offset, bytes }: Location) -> (Value, i32) {
        let bytes = i32::from(bytes);
        let mut address = self.read(Operand::Register(base), Type::I32);
        let is_in_frame =
            base == FRAME_POINTER && (-FRAME_BYTES..0).contains(&offset) && offset % bytes == 0;
        if !is_in_frame {
            address = self.with(BinaryOp::Add, address, core::mem::take(&mut offset));
            // In this form the program's own tests of the length can decide the check.
            let (last, packet_bytes) =
                (self.with(BinaryOp::Or, address, bytes - 1), self.builder.get(self.packet_bytes));
            let (is_in_packet, fits) = (
                self.builder.compare(IntCondition::UnsignedLess, last, packet_bytes),
                self.builder.label(),
            );
            self.builder.branch_if(is_in_packet, fits);
            self.builder.mark_cold();
            let bottom = self.builder.i32(-(STACK_BYTES as i32));
            let is_outside = self.builder.compare(IntCondition::UnsignedLess, address, bottom);
            self.builder.branch_if(is_outside, self.fault);
            self.builder.bind(fits);
            if bytes > 1 {
                let low_bits = self.with(BinaryOp::And, address, bytes - 1);
                self.builder.branch_if(low_bits, self.fault);
            }
        }
        let packet = self.builder.get(self.packet);
        (self.builder.offset(packet, address), offset)
    }

    /// The machine, and `r1` to `r5`.
    fn arguments(&mut self) -> [Value; 6] {
        core::array::from_fn(|number| match number {
            0 => self.builder.parameter(0),
            _ => self.builder.get(self.registers[number]),
        })
    }

    fn come_back(&mut self, machine: Value, result: Option<Value>) {
        let has_faulted = self.builder.load(HAS_FAULTED, machine);
        self.builder.branch_if(has_faulted, self.fault);
        // A call leaves nothing in `r1` to `r5`, so they need not be kept across it.
        let zero = self.builder.i64(0);
        (1..=5).for_each(|register| self.write(register, zero));
        self.write(0, result.unwrap_or(zero));
    }
}
