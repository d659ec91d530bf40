//! From eight-byte words to instructions that the translator can take as they are.

use crate::Refusal;
use alloc::vec::Vec;
use thimble_core::{BinaryOp, IntCondition, Type};

pub const FRAME_POINTER: u8 = 10;

#[derive(Clone, Copy)]
pub enum Operand {
    Register(u8),
    Number(i64),
}

#[derive(Clone, Copy)]
pub enum Operation {
    Binary(BinaryOp),
    Negate,
    /// Sign-extends this many bits, unless that is 0.
    Move(u32),
    /// Keeps this many low bits, with their bytes reversed or not.
    Reorder {
        bits: u32,
        swaps: bool,
    },
}

/// Without a relation, it holds if the two have a bit in common.
#[derive(Clone, Copy)]
pub struct Test(pub Option<IntCondition>, pub Type, pub u8, pub Operand);

#[derive(Clone, Copy)]
pub struct Location {
    pub base: u8,
    pub offset: i32,
    pub bytes: u8,
}

#[derive(Clone, Copy)]
pub enum Instruction {
    Compute(Operation, Type, u8, Operand),
    Load {
        into: u8,
        from: Location,
        is_signed: bool,
    },
    Store(Location, Operand),
    Jump(Option<Test>, usize),
    Call(usize),
    Helper(usize),
    Exit,
    /// The second word of a 64-bit constant.
    Continuation,
}

struct Word {
    opcode: u8,
    destination: u8,
    source: u8,
    offset: i32,
    immediate: i32,
}

impl Word {
    fn new(&[opcode, registers, low, high, a, b, c, d]: &[u8; 8]) -> Self {
        let (destination, source) = (registers & 15, registers >> 4);
        let offset = i16::from_le_bytes([low, high]).into();
        Self { opcode, destination, source, offset, immediate: i32::from_le_bytes([a, b, c, d]) }
    }

    fn operand(&self, is_register: bool) -> Operand {
        match is_register {
            true => Operand::Register(self.source),
            false => Operand::Number(self.immediate.into()),
        }
    }

    fn location(&self, base: u8) -> Location {
        let bytes = [4, 2, 1, 8][usize::from(self.opcode >> 3 & 3)];
        Location { base, offset: self.offset, bytes }
    }

    fn arithmetic(&self, of: Type) -> Option<Instruction> {
        use BinaryOp::*;
        let (has_source, bits) = (self.opcode & 8 != 0, self.immediate as u32);
        let operation = Operation::Binary(match (self.opcode >> 4, self.offset) {
            (0, 0) => Add,
            (1, 0) => Sub,
            (2, 0) => Mul,
            (3, 0) => DivUnsigned,
            (3, 1) => Div,
            (4, 0) => Or,
            (5, 0) => And,
            (6, 0) => ShiftLeft,
            (7, 0) => ShiftRightUnsigned,
            (9, 0) => RemUnsigned,
            (9, 1) => Rem,
            (10, 0) => Xor,
            (12, 0) => ShiftRight,
            (8, 0) => return self.compute(Operation::Negate, of),
            (11, 0 | 8 | 16) => return self.compute(Operation::Move(self.offset as u32), of),
            (11, 32) if of == Type::I64 => return self.compute(Operation::Move(32), of),
            (13, 0) if matches!(bits, 16 | 32 | 64) => {
                let swaps = has_source || of == Type::I64;
                let of = if bits == 64 { Type::I64 } else { Type::I32 };
                return self.compute(Operation::Reorder { bits, swaps }, of);
            }
            _ => return None,
        });
        self.compute(operation, of)
    }

    fn compute(&self, operation: Operation, of: Type) -> Option<Instruction> {
        let operand = self.operand(self.opcode & 8 != 0);
        Some(Instruction::Compute(operation, of, self.destination, operand))
    }

    /// `next` is the index of the word that follows.
    fn control(&self, of: Type, next: usize, helpers: &[usize]) -> Option<Instruction> {
        use IntCondition::*;
        // One that lies outside the program is refused once all are known.
        let after = |distance: i32| next.wrapping_add_signed(distance as isize);
        let relation = match (self.opcode >> 4, of) {
            (0, Type::I64) => return Some(Instruction::Jump(None, after(self.offset))),
            (0, _) => return Some(Instruction::Jump(None, after(self.immediate))),
            (8, Type::I64) if self.opcode & 8 == 0 && self.source == 0 => {
                let index = usize::try_from(self.immediate).ok()?.checked_sub(1)?;
                return helpers.get(index).copied().map(Instruction::Helper);
            }
            (8, Type::I64) if self.opcode & 8 == 0 && self.source == 1 => {
                return Some(Instruction::Call(after(self.immediate)));
            }
            (9, Type::I64) => return Some(Instruction::Exit),
            (1, _) => Some(Equal),
            (2, _) => Some(UnsignedGreater),
            (3, _) => Some(UnsignedGreaterOrEqual),
            (4, _) => None,
            (5, _) => Some(NotEqual),
            (6, _) => Some(SignedGreater),
            (7, _) => Some(SignedGreaterOrEqual),
            (10, _) => Some(UnsignedLess),
            (11, _) => Some(UnsignedLessOrEqual),
            (12, _) => Some(SignedLess),
            (13, _) => Some(SignedLessOrEqual),
            _ => return None,
        };
        let test = Test(relation, of, self.destination, self.operand(self.opcode & 8 != 0));
        Some(Instruction::Jump(Some(test), after(self.offset)))
    }
}

pub fn all(text: &[u8], helpers: &[usize]) -> Result<Vec<Instruction>, Refusal> {
    let (words, rest) = text.as_chunks();
    if words.is_empty() || !rest.is_empty() {
        return Err(Refusal("is cut short", words.len()));
    }
    let mut instructions = Vec::with_capacity(words.len());
    while let Some(word) = words.get(instructions.len()).map(Word::new) {
        let (index, into) = (instructions.len(), word.destination);
        let instruction = match (word.opcode & 7, word.opcode >> 5) {
            _ if into.max(word.source) > FRAME_POINTER => None,
            _ if word.opcode == 0x18 && word.source == 0 => words.get(index + 1).map(|high| {
                let high = i64::from(Word::new(high).immediate) << 32;
                let number = Operand::Number(high | i64::from(word.immediate as u32));
                Instruction::Compute(Operation::Move(0), Type::I64, into, number)
            }),
            (1, mode @ (3 | 4)) => {
                let from = word.location(word.source);
                Some(Instruction::Load { into, from, is_signed: mode == 4 })
            }
            (class @ (2 | 3), 3) => {
                Some(Instruction::Store(word.location(into), word.operand(class == 3)))
            }
            (4, _) => word.arithmetic(Type::I32),
            (5, _) => word.control(Type::I64, index + 1, helpers),
            (6, _) => word.control(Type::I32, index + 1, helpers),
            (7, _) => word.arithmetic(Type::I64),
            _ => None,
        };
        match instruction.ok_or(Refusal("is not supported, or calls an unknown helper", index))? {
            Instruction::Compute(_, _, FRAME_POINTER, _)
            | Instruction::Load { into: FRAME_POINTER, .. } => {
                return Err(Refusal("changes the frame pointer", index));
            }
            instruction => instructions.push(instruction),
        }
        instructions.extend((word.opcode == 0x18).then_some(Instruction::Continuation));
    }
    let goes_astray = |instruction: &Instruction| match *instruction {
        Instruction::Jump(_, to) | Instruction::Call(to) => {
            instructions.get(to).is_none_or(|it| matches!(it, Instruction::Continuation))
        }
        _ => false,
    };
    match instructions.iter().position(goes_astray) {
        Some(index) => Err(Refusal("leads to no instruction", index)),
        None => Ok(instructions),
    }
}
