//! The types and immediates of generic operations.

use super::operands::class_of;
use super::{Rule, Verifier};
use crate::ir::generic::*;
use crate::ir::{
    ClassId, FloatCondition, Form, Function, Inst, IntCondition, Kind, Reg, VectorOp,
    VectorOperation, flag, linked,
};
use crate::machine::definition::types::*;
use crate::target::Class;

/// Whether an operation reads or writes a slot as a float, or as an integer, if it matters.
#[cfg(feature = "text")]
pub fn needs_float(opcode: crate::ir::Opcode, slot: usize) -> Option<bool> {
    let allowed = SIGNATURES
        .get(opcode.index())?
        .get(..=slot)?
        .iter()
        .rev()
        .find(|&&allowed| allowed != SAME)?;
    match (allowed & FLOAT != 0, allowed & (INT | POINTER) != 0) {
        (float, integer) if float != integer && opcode.needs_selection() => Some(float),
        _ => None,
    }
}

/// Of the physical registers, a generic operation takes only those that nothing else can claim: the
/// pinned ones, and the stack pointer as an address.
fn may_take(function: &Function, inst: &Inst, slot: usize) -> bool {
    let register = inst.slots[slot];
    if register == function.target.machine.stack_pointer || register.as_frame_object().is_some() {
        let is_access = function.row(inst.opcode).has(flag::LOADS | flag::STORES);
        return slot == 1 && (is_access || inst.opcode == G_FRAME_INDEX);
    } else if register.is_physical() {
        return is_pinned(function, register);
    }
    has_generic_type(function, register)
}

/// Whether a virtual register is whole, and has no class or one where selection would put its type.
pub fn has_generic_type(function: &Function, register: Reg) -> bool {
    let place = |class: &Class| (class.bank, class.view);
    let home = function.target.class_for(function.kind_of(register));
    let home = function.target.machine.classes.get(usize::from(home.0)).map(place);
    !register.is_part()
        && class_of(function, register).is_none_or(|class| Some(place(class)) == home)
}

fn is_pinned(function: &Function, register: Reg) -> bool {
    register.is_physical() && function.convention().pinned.touches(register)
}

/// A call or return lists either values, or the registers that the convention has put them in.
fn check_list(verifier: &mut Verifier, inst: &Inst) {
    let function = verifier.function;
    let listed = || function.list(inst).iter().map(|entry| entry.register);
    let is_value = |register: Reg| register.is_virtual() || is_pinned(function, register);
    let is_fixed = |register: Reg| register.is_physical() && function.constant.touches(register);
    if listed().any(|register| is_value(register) || is_fixed(register)) {
        for register in listed() {
            verifier.require_of(register, is_value(register), Rule::PhysicalInGeneric);
            let fits = !register.is_virtual()
                || (has_generic_type(function, register)
                    && !function.kind_of(register).is_vector());
            verifier.require_of(register, fits, Rule::WrongType);
        }
    }
}

fn may_be_vector(inst: &Inst, slot: usize) -> bool {
    matches!(inst.opcode, G_VECTOR_UNARY | G_VECTOR_BINARY | G_VECTOR_TERNARY)
        || (slot == 0 && matches!(inst.opcode, G_CONSTANT | G_LOAD | G_STORE))
}

/// Those of the operation, or those that stand for them where the target has it for 64 bits.
fn has_types_of(function: &Function, inst: &Inst, operation: VectorOperation) -> bool {
    let ((result, operands), (packed_result, packed)) =
        (operation.kinds(), operation.packed_kinds());
    let found =
        || inst.registers(function.row(inst.opcode)).iter().map(|&it| function.machine_kind_of(it));
    let whole = || [result].into_iter().chain(operands.iter().copied());
    let stand_ins = whole().skip(1).map(|kind| if kind.is_vector() { packed } else { kind });
    let is_packable = function
        .target
        .vectors
        .unit()
        .is_some_and(|it| it.class == ClassId::NONE && (it.has)(operation));
    found().eq(whole())
        || (is_packable
            && !operation.op.is_high()
            && found().eq([packed_result].into_iter().chain(stand_ins)))
}

fn is_operation(function: &Function, inst: &Inst) -> bool {
    let is_order = |numbers: [u8; 16]| numbers.iter().all(|&number| number < 32);
    inst.vector_operation().is_some_and(|operation| {
        operation.is_valid()
            && operation
                == VectorOperation::new(operation.op, operation.lanes).at(operation.lane.into())
            && (operation.op != VectorOp::Shuffle
                || function.constant_bytes(inst.slots[3]).is_some_and(is_order))
    })
}

pub(super) fn check(verifier: &mut Verifier, inst: &Inst) {
    let function = verifier.function;
    let row = function.row(inst.opcode);
    let set_of = |kind: Kind| 1u8 << (kind as u8 & 3);
    let lacks = |kind: &Kind| function.target.classes[*kind as usize] == ClassId::NONE;
    let lacking: u8 = [Kind::F32, Kind::F64].into_iter().filter(lacks).map(set_of).sum();
    let result = function.kind_of(inst.result());
    let (mut previous, faults_before) = (ANY, verifier.report.len());
    for (slot, (&register, allowed)) in
        inst.registers(row).iter().zip(SIGNATURES[inst.opcode.index()]).enumerate()
    {
        if !may_take(function, inst, slot) {
            let rule =
                if register.is_physical() { Rule::PhysicalInGeneric } else { Rule::WrongType };
            verifier.fault(rule, register);
            continue;
        }
        let allowed = match allowed {
            POINTER => set_of(function.target.machine.pointer),
            SAME => previous,
            RESULT => set_of(result),
            // The legaliser retypes a float that lives in integer registers.
            _ if function.form > Form::Generic => allowed | (allowed & lacking) >> 2,
            _ => allowed,
        };
        let found = set_of(function.kind_of(register));
        let is_misplaced = function.kind_of(register).is_vector() && !may_be_vector(inst, slot);
        verifier.require_of(register, found & allowed != 0 && !is_misplaced, Rule::WrongType);
        previous = if found & allowed != 0 { found } else { allowed };
    }

    check_list(verifier, inst);

    let source = function.kind_of(inst.source());
    let types_agree = match inst.opcode {
        _ if let Some(operation) = inst.vector_operation() => {
            has_types_of(function, inst, operation)
        }
        G_BITCAST => result.bytes() == source.bytes(),
        G_TRUNC => result == Kind::S1 || source.bytes() == 8,
        G_FRAME_INDEX => inst.source().as_frame_object().is_some() || inst.source().is_physical(),
        G_PARAMETER => {
            let declared = function.parameters.get(inst.immediate as usize);
            declared.is_some_and(|kind| kind.machine() == result.machine())
        }
        _ => true,
    };
    let is_reported = verifier.report.len() != faults_before;
    verifier.require_of(inst.result(), types_agree || is_reported, Rule::WrongType);

    let number = inst.immediate as u32;
    let is_allowed = match inst.opcode {
        G_VECTOR_UNARY | G_VECTOR_BINARY | G_VECTOR_TERNARY if linked::VECTORS => {
            is_operation(function, inst)
        }
        G_CONSTANT => result.bytes() >= 8 || inst.wide() == inst.immediate.into(),
        G_SEXT_INREG => matches!(number, 8 | 16 | 32) && number < result.bits(),
        G_SATURATE_SIGNED => (1..result.bits()).contains(&number),
        G_SATURATE_UNSIGNED => number < result.bits(),
        G_EXTRACT => matches!(number, 0 | 32),
        G_ICMP => number < IntCondition::ALL.len() as u32,
        G_FCMP => number < FloatCondition::ALL.len() as u32,
        G_FENCE | G_ATOMIC_CMPXCHG => inst.atomic().is_ordering(),
        G_ATOMICRMW => inst.atomic().operation().is_some(),
        _ => !row.has(flag::LOADS | flag::STORES) || inst.alignment().is_power_of_two(),
    };
    verifier.require(is_allowed, Rule::BadImmediate);
}
