//! How generic operations are spelled. The printer and the reader share these tables.

use crate::ir::generic::*;
use crate::ir::{Lanes, Opcode, VectorForm, VectorOp, VectorOperation, flag};
use alloc::format;
use alloc::string::String;

/// In the order of [`IntCondition::ALL`](crate::ir::IntCondition::ALL).
pub const INT_PREDICATES: [&str; 10] =
    ["eq", "ne", "slt", "sge", "sgt", "sle", "ult", "uge", "ugt", "ule"];
/// In the order of [`FloatCondition::ALL`](crate::ir::FloatCondition::ALL).
pub const FLOAT_PREDICATES: [&str; 6] = ["oeq", "une", "olt", "ole", "ogt", "oge"];

/// One element of an opcode's operand list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Register(usize),
    /// A register that LLVM prints with its type.
    TypedRegister(usize),
    /// A slot as a signed number.
    Number(usize),
    /// The immediate over a scale.
    Immediate(i32),
    Wide,
    Place,
    /// `i32 7` or `float 1.0`.
    Constant,
    IntPredicate,
    FloatPredicate,
    /// `add.i16x8`, or with a lane `extract.i16x8.3`.
    VectorOperation,
    /// `offset(8)`, left out when it is zero.
    Offset,
    /// `named(2)` on a variadic call, and otherwise left out.
    Named,
    /// `trap(3)`, from slots 2 and 3.
    TrapCode,
    Literal(&'static str),
}

/// Reads [`Spelling::operands`](crate::target::Spelling::operands), or a generic opcode's.
pub fn fields(operands: &'static str) -> impl Iterator<Item = Field> + Clone {
    operands.split(',').map(str::trim).filter(|word| !word.is_empty()).map(|word| {
        match word.as_bytes() {
            [b'r', slot @ b'0'..=b'3'] => Field::Register(usize::from(slot - b'0')),
            [b't', slot @ b'0'..=b'3'] => Field::TypedRegister(usize::from(slot - b'0')),
            [b'n', slot @ b'0'..=b'3'] => Field::Number(usize::from(slot - b'0')),
            b"i" => Field::Immediate(1),
            [b'i', b'/', ..] => word[2..].parse().map_or(Field::Literal(word), Field::Immediate),
            b"w" => Field::Wide,
            b"p" => Field::Place,
            b"<constant>" => Field::Constant,
            b"<intpred>" => Field::IntPredicate,
            b"<floatpred>" => Field::FloatPredicate,
            b"<vector>" => Field::VectorOperation,
            b"<offset>" => Field::Offset,
            b"<named>" => Field::Named,
            b"<trap>" => Field::TrapCode,
            _ => Field::Literal(word),
        }
    })
}

/// A generic opcode's operands, but for its list.
pub fn generic_operands(opcode: Opcode) -> &'static str {
    let row = &ROWS[opcode.index()];
    match opcode {
        G_CONSTANT => "<constant>",
        G_FRAME_INDEX => "r1, <offset>",
        G_PARAMETER | READ_VARIABLE => "i",
        G_CODE_ADDRESS | G_BR | G_CALL | G_TAIL_CALL => "p",
        G_CALL_INDIRECT => "t0, <named>",
        G_VECTOR_UNARY => "<vector>, t1",
        G_VECTOR_BINARY => "<vector>, t1, t2",
        G_VECTOR_TERNARY => "<vector>, t1, t2, t3",
        G_FENCE => "i",
        G_ATOMICRMW => "t1, r2, i",
        G_ATOMIC_CMPXCHG => "t1, r2, r3, i",
        G_BRCOND => "t0, p",
        G_SHL | G_LSHR | G_ASHR | G_ROTL | G_ROTR | G_FCOPYSIGN => "r1, t2",
        G_SEXT_INREG | G_SATURATE_SIGNED | G_SATURATE_UNSIGNED => "r1, i",
        G_EXTRACT => "t1, i",
        G_MERGE_VALUES => "t1, t2",
        G_ICMP => "<intpred>, t1, r2",
        G_FCMP => "<floatpred>, t1, r2",
        G_SELECT => "t1, r2, r3",
        G_CHECKED_ADDRESS => "t1, i, <trap>",
        COPY | G_SEXT | G_ZEXT | G_TRUNC | G_BITCAST | G_FPEXT | G_FPTRUNC | G_SITOFP
        | G_UITOFP | G_FPTOSI_SAT | G_FPTOUI_SAT => "t1",
        _ if row.has(flag::LOADS) => "t1, <offset>",
        _ if row.has(flag::STORES) => "t0, t1, <offset>",
        _ => match (row.defs, row.registers) {
            (0, 1) => "t0",
            (1, 2) => "r1",
            (1, 3) => "r1, r2",
            _ => "",
        },
    }
}

/// The row that stands for a narrow `COPY` which also defines the wider register.
pub const EXTENDING_COPY: &str = "SUBREG_TO_REG";

pub fn vector_operation_name(VectorOperation { op, lanes, lane }: VectorOperation) -> String {
    match op.form() {
        VectorForm::Extract | VectorForm::Replace => {
            format!("{}.{}.{lane}", op.name(), lanes.name())
        }
        _ => format!("{}.{}", op.name(), lanes.name()),
    }
}

/// Whether the operation takes those lanes is for the verifier to say.
pub fn vector_operation_named(name: &str) -> Option<VectorOperation> {
    let mut parts = name.splitn(3, '.');
    let (op, lanes) = (parts.next()?, parts.next()?);
    let op = *VectorOp::ALL.iter().find(|known| known.name() == op)?;
    let lanes = Lanes::ALL.into_iter().find(|known| known.name() == lanes)?;
    let lane: u8 = parts.next().map_or(Some(0), |number| number.parse().ok())?;
    Some(VectorOperation::new(op, lanes).at(lane.into()))
}
