//! Each instruction against its row and the function's form.

use super::{Rule, Verifier, encodings, types};
use crate::arena::{Arena, Exhausted};
use crate::ir::generic::{self, *};
use crate::ir::{Bank, ClassId, Form, Function, Inst, InstId, Mark, Part, Reg, View, flag};
use crate::target::Class;

pub fn check(verifier: &mut Verifier, scratch: &mut Arena) -> Result<(), Exhausted> {
    let before = verifier.report.len();
    verifier.walk(&mut check_instruction);
    // The target's own checks may rely on the operands being of their classes.
    if verifier.report.len() == before { encodings::check(verifier, scratch) } else { Ok(()) }
}

fn check_instruction(verifier: &mut Verifier, id: InstId) {
    let function = verifier.function;
    let inst = &function[id];
    let row = function.row(inst.opcode);
    let last_form = match inst.opcode {
        READ_VARIABLE | WRITE_VARIABLE => None,
        G_PARAMETER | G_BRJT | G_CHECKED_ADDRESS => Some(Form::Generic),
        PHI => Some(Form::Selected),
        COPY => Some(Form::Physical),
        opcode if opcode.needs_selection() => Some(Form::Legal),
        _ => Some(Form::Framed),
    };
    verifier.require(Some(function.form) <= last_form, Rule::WrongForm);

    let before = verifier.report.len();
    for slot in 0..usize::from(row.registers) {
        let register = inst.slots[slot];
        let is_object = register.as_frame_object().is_some();
        let is_missing = register == Reg::NONE || (is_object && slot < row.defs.into());
        verifier.require_of(register, !is_missing, Rule::MissingOperand);
        check_register(verifier, inst, register, row.classes[slot]);
        if inst.is(Mark::on(slot, Mark::RENAMABLE)) {
            verifier.require_of(register, !register.is_virtual(), Rule::RenamableMisplaced);
            let is_reserved = register.is_physical() && function.reserved.touches(register);
            verifier.require_of(register, !is_reserved, Rule::RenamableReserved);
        }
    }
    for entry in function.list(inst) {
        let register = entry.register;
        check_register(verifier, inst, register, ClassId::NONE);
        if inst.opcode == PHI {
            let is_fixed = register.is_physical() && function.constant.covers(register);
            verifier.require_of(register, register.is_virtual() || is_fixed, Rule::PhiOperand);
        } else if !row.has(flag::BRANCHES) {
            let is_register = register.is_virtual() || register.is_physical();
            verifier.require_of(register, is_register, Rule::MissingOperand);
            let is_renamable = entry.tag & Mark::RENAMABLE != 0;
            verifier.require_of(register, !is_renamable, Rule::RenamableMisplaced);
        }
    }
    if verifier.report.len() != before {
        return;
    }

    let result = inst.result();
    if inst.opcode == PHI {
        verifier.require_of(result, result.is_whole_virtual(), Rule::PhiOperand);
    }
    if matches!(inst.opcode, COPY | PHI) {
        let rule = if inst.opcode == COPY { Rule::CopySize } else { Rule::WrongType };
        for source in function.uses(inst) {
            let needs_cast = inst.opcode == PHI
                && function.form <= Form::Legal
                && source.is_whole_virtual()
                && function.kind_of(result).machine() != function.kind_of(source).machine();
            verifier.require_of(source, same_size(function, result, source) && !needs_cast, rule);
        }
    } else if inst.opcode.needs_selection() {
        types::check(verifier, inst);
    }
    if row.has(flag::TIED) {
        let source = inst.slots[usize::from(row.defs)];
        let is_free = function.form <= Form::Selected && result.is_virtual();
        verifier.require_of(source, is_free || source == result, Rule::NotTied);
    }
}

fn check_register(verifier: &mut Verifier, inst: &Inst, register: Reg, wanted: ClassId) {
    let function = verifier.function;
    let classes = function.target.machine.classes;
    let wanted = classes.get(usize::from(wanted.0));
    let Some(row) = function.registers.get(register.index()) else {
        if register.is_physical() {
            let fits = wanted.is_none_or(|class| class.contains(register));
            verifier.require_of(register, fits, Rule::WrongClass);
        }
        return;
    };
    verifier.require_of(register, function.form < Form::Physical, Rule::VirtualAfterAllocation);
    let Some(whole) = classes.get(usize::from(row.class.0)) else {
        let may_be_generic = function.form <= Form::Legal && inst.opcode.index() < generic::COUNT;
        verifier.require_of(register, may_be_generic, Rule::MissingClass);
        return verifier.require_of(register, register.part() == Part::Whole, Rule::WrongPart);
    };
    let Some(class) = class_of(function, register) else {
        return verifier.require_of(register, false, Rule::WrongPart);
    };
    if let Some(wanted) = wanted {
        let mut usable = whole.members & !function.reserved.0[class.bank as usize];
        if register.part() == Part::High {
            usable <<= 1;
        }
        let fits = (class.bank, class.view) == (wanted.bank, wanted.view);
        verifier.require_of(register, fits && usable & !wanted.members == 0, Rule::WrongClass);
    }
}

/// The class of what an operand names: a part has its own, and a physical register the first.
pub fn class_of(function: &Function, register: Reg) -> Option<&'static Class> {
    let classes = function.target.machine.classes;
    let Some(row) = function.registers.get(register.index()) else {
        return classes.iter().find(|class| register.is_physical() && class.contains(register));
    };
    let whole = classes.get(usize::from(row.class.0))?;
    match register.part() {
        Part::Whole => Some(whole),
        Part::High if whole.view != View::Pair => None,
        _ => classes.get(usize::from(whole.part.0)),
    }
}

fn is_generic(function: &Function, register: Reg) -> bool {
    register.is_virtual() && class_of(function, register).is_none()
}

fn same_size(function: &Function, one: Reg, other: Reg) -> bool {
    // Beside a real register, a generic value has the size of the class that it is going to get.
    let sizes = |register: Reg, beside: Reg| match class_of(function, register) {
        Some(class) => class.kind.bytes(),
        None if register.is_physical() && register.bank() == Bank::Special => u32::MAX,
        None => {
            let kind = function.kind_of(register);
            let class = function.target.class_for(kind);
            let class = function.target.machine.classes.get(usize::from(class.0));
            let held = class.filter(|_| !is_generic(function, beside)).map_or(kind, |it| it.kind);
            // A float register takes the bits as they are, so a word that is held wider needs a cast.
            let is_float = class_of(function, beside).is_some_and(|it| it.kind.is_float());
            if is_float { held.bytes() & kind.bytes() } else { held.bytes() }
        }
    };
    // A class may be wider than the type that it holds, but the rest is no part of the value.
    let widens = |typed: Reg, beside: Reg| {
        typed.is_whole_virtual()
            && is_generic(function, beside)
            && function.kind_of(typed).bytes() < function.kind_of(beside).bytes()
    };
    sizes(one, other) & sizes(other, one) != 0 && !widens(one, other) && !widens(other, one)
}
