//! NEON: each operation on vectors as its instruction, or as a few.

mod fused;
mod memory;
mod moves;

use super::super::FLOAT;
use super::super::instructions::*;
use super::super::registers::{WZR, class};
use super::super::shapes::Shape;
use super::constant_in;
use thimble_core::error::Failure;
use thimble_core::ir::VectorOp::*;
use thimble_core::ir::generic::*;
use thimble_core::ir::{
    Inst, IntCondition, Kind, Lanes, Opcode, Reg, VectorForm, VectorOperation, linked,
};
use thimble_core::patterns;
use thimble_core::target::VectorUnit;
use thimble_core::target::pattern::{
    A, ANY, B, C, D, F64, KEEP, NOTHING, Pattern, Selection, only_if, reg, when,
};

pub static VECTOR_UNIT: VectorUnit = VectorUnit { class: class::Q, has };

fn has(operation: VectorOperation) -> bool {
    (operation.op, operation.lanes) != (Mul, Lanes::I64x2)
}

/// A pattern's types do not tell a vector from an `F64`.
pub const PATTERNS: &[Pattern] = only_if(
    linked::VECTORS,
    patterns! {
        G_CONSTANT F64 [when(is_on_vector)] if FLOAT => [MOVv128imm(D, NOTHING, KEEP, KEEP; KEEP)];
        G_LOAD ANY [reg(A), when(memory::is_wanted)] if FLOAT => {memory::load};
        G_STORE ANY [reg(B), reg(A), when(memory::is_wanted)] if FLOAT => {memory::store};
        G_STORE8 ANY [reg(B), reg(A), when(memory::is_wanted)] if FLOAT => {memory::store};
        G_STORE16 ANY [reg(B), reg(A), when(memory::is_wanted)] if FLOAT => {memory::store};
        G_VECTOR_UNARY ANY [reg(A)] if FLOAT => {select};
        G_VECTOR_BINARY ANY [reg(A), reg(B)] if FLOAT => {select};
        G_VECTOR_TERNARY ANY [reg(A), reg(B), reg(C)] if FLOAT => {select};
    },
);

fn is_on_vector(selection: &Selection) -> bool {
    selection.function.kind_of(selection.root.value()).is_vector()
}

/// An instruction that lacks only its result.
fn step<const N: usize>(opcode: Opcode, uses: [Reg; N], shape: Shape) -> Inst {
    let mut inst = Inst::new(opcode, [], shape.immediate());
    inst.slots[1..=N].copy_from_slice(&uses);
    inst
}

/// The same for a row that takes no shape.
fn plain<const N: usize>(opcode: Opcode, uses: [Reg; N]) -> Inst {
    step(opcode, uses, Shape::default())
}

/// Adds such an instruction, and gives its result.
fn first(selection: &mut Selection, mut inst: Inst) -> Result<Reg, Failure> {
    let class = match selection.function.row(inst.opcode).classes[0] {
        class::W | class::W_SP => class::W_COMMON,
        class::X => class::X_COMMON,
        other => other,
    };
    inst.set_result(selection.function.new_register_in(class)?);
    selection.emit(inst).map(|()| inst.result())
}

fn constant(selection: &mut Selection, bits: i64) -> Result<Reg, Failure> {
    first(selection, Inst::new(MOVv128imm, [], 0).with_wide(bits))
}

/// With the operation's sign and half.
fn variant(VectorOperation { op, lanes, .. }: VectorOperation) -> Shape {
    Shape { is_unsigned: op.is_unsigned(), is_high: op.is_high(), ..Shape::of(lanes) }
}

fn select(selection: &mut Selection) -> Result<(), Failure> {
    let unsupported = Failure::unsupported(selection.root.opcode);
    let operation = selection.root.vector_operation().filter(|&it| has(it)).ok_or(unsupported)?;
    let [result, a, b, c] = selection.root.slots;
    let mut last = match operation.op.form() {
        _ if let Some(fused) = fused::find(selection, operation, [a, b]) => fused,
        VectorForm::Splat | VectorForm::Extract | VectorForm::Replace => {
            moves::lane(selection, operation, [a, b])?
        }
        VectorForm::Shift => shift(selection, operation, [a, b])?,
        VectorForm::Reduction => reduce(selection, operation, a)?,
        VectorForm::Ternary if operation.op == Select => plain(BSLv, [a, b, c]),
        VectorForm::Ternary => moves::shuffle(selection, [a, b, c])?,
        _ if operation.lanes.is_float() => on_floats(selection, operation, [a, b])?,
        _ => on_integers(selection, operation, [a, b])?,
    };
    last.set_result(result);
    selection.emit(last)
}

fn on_integers(
    selection: &mut Selection,
    operation: VectorOperation,
    [a, b]: [Reg; 2],
) -> Result<Inst, Failure> {
    let (op, same, variant) = (operation.op, Shape::of(operation.lanes), variant(operation));
    let narrower = Shape { size: same.size.saturating_sub(1), ..same };
    let (opcode, shape) = match op {
        Not => (NOTv, same),
        And => (ANDv, same),
        AndNot => (BICv, same),
        Or => (ORRv, same),
        Xor => (EORv, same),
        CountOnes => (CNTv, same),
        Swizzle => (TBLv, same),
        Add => (ADDv, same),
        Sub => (SUBv, same),
        Mul => (MULv, same),
        Negate => (NEGv, same),
        Abs => (ABSv, same),
        Equal => (CMEQv, same),
        Truncate => (UZP1v, narrower),
        Min | MinUnsigned => (MINv, variant),
        Max | MaxUnsigned => (MAXv, variant),
        Distance | DistanceUnsigned => (ABDv, variant),
        AddSaturating | AddSaturatingUnsigned => (QADDv, variant),
        SubSaturating | SubSaturatingUnsigned => (QSUBv, variant),
        AverageUnsigned => (RHADDv, variant),
        AddPairs | AddPairsUnsigned => (ADDLPv, variant),
        MulQ15 => return Ok(plain(SQRDMULHv8i16, [a, b])),
        NotEqual => return Ok(plain(NOTv, [first(selection, step(CMEQv, [a, b], same))?])),
        Less => return Ok(step(CMGTv, [b, a], same)),
        LessUnsigned => return Ok(step(CMHIv, [b, a], same)),
        LessOrEqual => return Ok(step(CMGEv, [b, a], same)),
        LessOrEqualUnsigned => return Ok(step(CMHSv, [b, a], same)),
        Dot => {
            let low = first(selection, step(MULLv, [a, b], same))?;
            let high = first(selection, step(MULLv, [a, b], Shape { is_high: true, ..same }))?;
            return Ok(step(ADDPv, [low, high], Shape::of(Lanes::I32x4)));
        }
        Narrow | NarrowUnsigned => {
            let [to_low, to_high] =
                if op == Narrow { [SQXTNv, SQXTN2v] } else { [SQXTUNv, SQXTUN2v] };
            return Ok(step(
                to_high,
                [first(selection, step(to_low, [a], narrower))?, b],
                narrower,
            ));
        }
        ToF32 => (SCVTFv, same),
        ToF32Unsigned => (UCVTFv, same),
        ToF64 | ToF64Unsigned => {
            let wide = first(selection, step(SHLLv, [a], variant))?;
            return Ok(step(
                if op == ToF64 { SCVTFv } else { UCVTFv },
                [wide],
                Shape::of(Lanes::F64x2),
            ));
        }
        _ if op.is_extension() => (SHLLv, variant),
        _ => (MULLv, variant),
    };
    Ok(step(opcode, [a, b], shape))
}

fn on_floats(
    selection: &mut Selection,
    operation: VectorOperation,
    [a, b]: [Reg; 2],
) -> Result<Inst, Failure> {
    let (op, same) = (operation.op, Shape::of(operation.lanes));
    let opcode = match op {
        Add => FADDv,
        Sub => FSUBv,
        Mul => FMULv,
        Div => FDIVv,
        Min => FMINv,
        Max => FMAXv,
        Equal => FCMEQv,
        Negate => FNEGv,
        Abs => FABSv,
        Sqrt => FSQRTv,
        Ceil => FRINTPv,
        Floor => FRINTMv,
        Trunc => FRINTZv,
        Nearest => FRINTNv,
        NotEqual => return Ok(plain(NOTv, [first(selection, step(FCMEQv, [a, b], same))?])),
        Less => return Ok(step(FCMGTv, [b, a], same)),
        LessOrEqual => return Ok(step(FCMGEv, [b, a], same)),
        PseudoMin | PseudoMax => {
            let takes_b = first(
                selection,
                step(FCMGTv, if op == PseudoMin { [a, b] } else { [b, a] }, same),
            )?;
            return Ok(plain(BSLv, [takes_b, b, a]));
        }
        Promote => return Ok(plain(FCVTLv, [a])),
        Demote => return Ok(plain(FCVTNv, [a])),
        _ => {
            let [convert, narrow] = if op == ToI32 { [FCVTZSv, SQXTNv] } else { [FCVTZUv, UQXTNv] };
            if operation.lanes == Lanes::F64x2 {
                return Ok(step(
                    narrow,
                    [first(selection, step(convert, [a], same))?],
                    Shape::of(Lanes::I32x4),
                ));
            }
            convert
        }
    };
    Ok(step(opcode, [a, b], same))
}

/// A shift's count, if it is a constant.
fn known_count(selection: &Selection, lanes: Lanes, count: Reg) -> Option<usize> {
    constant_in(selection, count).map(|count| count as usize % (8 * lanes.bytes()))
}

fn shift(
    selection: &mut Selection,
    operation: VectorOperation,
    [a, count]: [Reg; 2],
) -> Result<Inst, Failure> {
    let (same, is_left) = (Shape::of(operation.lanes), operation.op == ShiftLeft);
    Ok(match known_count(selection, operation.lanes, count) {
        Some(0) => plain(COPY, [a]),
        Some(count) if is_left => step(SHLv, [a], same.at(count)),
        Some(count) => step(SHRv, [a], variant(operation).at(count)),
        // The low byte of each lane is a signed count to the left.
        None => {
            let mut count =
                first(selection, Inst::new(ANDWri, [Reg::NONE, count], same.size as i32 + 2))?;
            if !is_left {
                count = first(selection, plain(SUBWrr, [WZR, count]))?;
            }
            step(SHLregv, [a, first(selection, plain(DUPw, [count]))?], variant(operation))
        }
    })
}

fn reduce(
    selection: &mut Selection,
    operation: VectorOperation,
    mut a: Reg,
) -> Result<Inst, Failure> {
    let (op, same) = (operation.op, Shape::of(operation.lanes));
    let (halves, words) = (Shape::of(Lanes::I16x8), Shape::of(Lanes::I32x4));
    Ok(match op {
        AnyTrue | AllTrue => {
            if op == AllTrue {
                a = first(selection, step(CMEQzv, [a], same))?;
            }
            let greatest = first(selection, plain(UMAXVv4i32, [a]))?;
            let (word, zero) = (
                first(selection, step(UMOVw, [greatest], words))?,
                selection.function.new_register(Kind::I32)?,
            );
            selection.emit(Inst::new(G_CONSTANT, [zero], 0).with_wide(0))?;
            let condition =
                if op == AllTrue { IntCondition::Equal } else { IntCondition::NotEqual };
            Inst::new(G_ICMP, [Reg::NONE, word, zero], condition as i32)
        }
        // The top bytes come together, each keeps the bit that is its own, and those are added up.
        SignBits => {
            for _ in 0..same.size {
                let zeros = constant(selection, 0)?;
                a = first(selection, plain(UZP2v, [a, zeros]))?;
            }
            let (signs, places) = (
                first(selection, plain(CMLTzv, [a]))?,
                constant(selection, 0x8040_2010_0804_0201_u64 as i64)?,
            );
            a = first(selection, plain(ANDv, [signs, places]))?;
            for _ in 0..3 {
                a = first(selection, plain(ADDPv, [a, a]))?;
            }
            step(UMOVw, [a], halves)
        }
        _ if operation.lanes == Lanes::I32x4 => {
            step(UMOVw, [first(selection, plain(ADDVv4i32, [a]))?], words)
        }
        _ => {
            let sum = first(selection, step(ADDLVv, [a], variant(operation)))?;
            if (op, operation.lanes) == (Sum, Lanes::I8x16) {
                step(SMOVw, [sum], halves)
            } else {
                step(UMOVw, [sum], words)
            }
        }
    })
}
