//! Compares, and what reads them. The flags are set afresh just before each reader.

use super::super::formats::condition::*;
use super::super::formats::sized;
use super::super::instructions::{
    ADDSWrr, ANDSWrr, Bcc, CBNZW, CBZW, CCMPWi, CCMPWr, CSELWr, CSINCWr, CSINVWr, CSNEGWr, FCMPSri,
    FCMPSrr, FCSELSrrr, SUBSWri, SUBSWrr, TBNZW, TBZW,
};
use super::super::registers::{WZR, zero};
use super::operands::{self, folded, operate, with_immediate};
use super::{constant_in, is_wide, or_zero, sole_source, source};
use thimble_core::error::Failure;
use thimble_core::ir::generic::*;
use thimble_core::ir::{Inst, IntCondition, Opcode, Part, Reg};
use thimble_core::target::pattern::{A, B, C, D, Selection};

/// In the order of `IntCondition` and of `FloatCondition`.
const INTEGER_CODES: [u8; 10] = bytes([EQ, NE, LT, GE, GT, LE, LO, HS, HI, LS]);
const FLOAT_CODES: [u8; 6] = bytes([EQ, NE, MI, LS, GT, GE]);
/// For each code, flags under which it holds.
const SATISFYING: [u8; 14] = [4, 0, 2, 0, 8, 0, 1, 0, 2, 0, 0, 8, 0, 4];
/// How many compares may follow the first in one condition.
const LONGEST_CHAIN: usize = 3;

const fn bytes<const N: usize>(codes: [i32; N]) -> [u8; N] {
    let mut bytes = [0; N];
    let mut index = 0;
    while index < N {
        bytes[index] = codes[index] as u8;
        index += 1;
    }
    bytes
}

fn code_of(condition: IntCondition) -> i32 {
    INTEGER_CODES[condition as usize].into()
}

fn is_comparison(inst: &Inst) -> bool {
    matches!(
        inst.opcode,
        G_ICMP | G_FCMP | G_SADD_OVERFLOWS | G_UADD_OVERFLOWS | G_SSUB_OVERFLOWS | G_USUB_OVERFLOWS
    )
}

/// Sets the flags so that `NE` holds if a value is not zero.
fn test_zero(selection: &mut Selection, value: Reg) -> Result<(), Failure> {
    let wide = is_wide(selection, value);
    match sole_source(selection, value) {
        Some(and) if and.opcode == G_AND => {
            operate(selection, ANDSWrr, [zero(wide), and.left(), and.right()])
        }
        _ => selection.emit(Inst::new(sized(SUBSWri, wide), [zero(wide), value, Reg(0)], 0)),
    }
}

/// The same relation, with the constant one step away. It must not be at the end of its range.
fn stepped(condition: IntCondition, value: i64) -> Option<(IntCondition, i64)> {
    use IntCondition::*;
    // Nothing past this size fits an immediate, and nothing within it wraps round but 0 and -1,
    // which fit as they are.
    let value = Some(value).filter(|value| value.unsigned_abs() < 1 << 25)?;
    Some(match condition {
        SignedLess => (SignedLessOrEqual, value - 1),
        SignedGreaterOrEqual => (SignedGreater, value - 1),
        SignedGreater => (SignedGreaterOrEqual, value + 1),
        SignedLessOrEqual => (SignedLess, value + 1),
        UnsignedLess => (UnsignedLessOrEqual, value - 1),
        UnsignedGreaterOrEqual => (UnsignedGreater, value - 1),
        UnsignedGreater => (UnsignedGreaterOrEqual, value + 1),
        UnsignedLessOrEqual => (UnsignedLess, value + 1),
        _ => return None,
    })
}

fn compare_integers(selection: &mut Selection, inst: &Inst) -> Result<i32, Failure> {
    let [_, mut left, mut right, _] = inst.slots;
    let mut condition = IntCondition::from_number(inst.immediate);
    let is_constant = |operand| constant_in(selection, operand).is_some();
    let folds =
        |operand| selection.has_one_use(operand) && folded(selection, operand, true).is_some();
    if !is_constant(right) && (is_constant(left) || (folds(left) && !folds(right))) {
        (left, right, condition) = (right, left, condition.swapped());
    }
    let nowhere = zero(is_wide(selection, left));
    if let Some(value) = constant_in(selection, right) {
        if value == 0 && code_of(condition) <= NE {
            return test_zero(selection, left).map(|()| code_of(condition));
        }
        for (condition, value) in
            [Some((condition, value)), stepped(condition, value)].into_iter().flatten()
        {
            if let Some((family, second)) = with_immediate(SUBSWrr, value) {
                operands::emit(selection, family, [nowhere, left], second)?;
                return Ok(code_of(condition));
            }
        }
    }
    operate(selection, SUBSWrr, [nowhere, left, right]).map(|()| code_of(condition))
}

/// Sets the flags for a comparison, and gives the code that holds when it does.
fn compare(selection: &mut Selection, inst: &Inst) -> Result<i32, Failure> {
    let [_, left, right, _] = inst.slots;
    let wide = is_wide(selection, left);
    let (family, code) = match inst.opcode {
        G_ICMP => return compare_integers(selection, inst),
        G_FCMP => {
            selection.emit(match constant_in(selection, right) {
                Some(0) => Inst::new(sized(FCMPSri, wide), [left], 0),
                _ => Inst::new(sized(FCMPSrr, wide), [left, right], 0),
            })?;
            return Ok(FLOAT_CODES[inst.immediate as usize % FLOAT_CODES.len()].into());
        }
        G_SADD_OVERFLOWS => (ADDSWrr, VS),
        G_UADD_OVERFLOWS => (ADDSWrr, HS),
        G_SSUB_OVERFLOWS => (SUBSWrr, VS),
        _ => (SUBSWrr, LO),
    };
    operate(selection, family, [zero(wide), left, right]).map(|()| code)
}

/// Splits `rest AND compare` or `rest OR compare`, where the last is an integer compare.
fn link(selection: &Selection, inst: &Inst) -> Option<(Inst, Inst)> {
    if !matches!(inst.opcode, G_AND | G_OR) {
        return None;
    }
    let (first, second) =
        (sole_source(selection, inst.left())?, sole_source(selection, inst.right())?);
    let pair = if second.opcode == G_ICMP { (first, second) } else { (second, first) };
    (pair.1.opcode == G_ICMP).then_some(pair)
}

/// A first comparison, and the compares that are joined to it, from the last to the first.
struct Chain {
    first: Inst,
    /// With each compare, whether it is joined by OR.
    rest: heapless::Vec<(Inst, bool), LONGEST_CHAIN>,
}

impl Chain {
    fn ending_at(selection: &Selection, mut first: Inst) -> Option<Self> {
        let mut rest = heapless::Vec::new();
        while !is_comparison(&first) {
            let (earlier, last) = link(selection, &first)?;
            rest.push((last, first.opcode == G_OR)).ok()?;
            first = earlier;
        }
        Some(Self { first, rest })
    }

    fn emit(&self, selection: &mut Selection) -> Result<i32, Failure> {
        let mut code = compare(selection, &self.first)?;
        for (inst, is_or) in self.rest.iter().rev() {
            let [_, left, right, _] = inst.slots;
            let next = code_of(IntCondition::from_number(inst.immediate));
            // Where the outcome is already settled, the flags are forced to say so.
            let (runs, settled) = if *is_or { (code ^ 1, next) } else { (code, next ^ 1) };
            let (opcode, right) = match constant_in(selection, right) {
                Some(small @ 0..=31) => (CCMPWi, Reg(small as u16)),
                _ => (CCMPWr, right),
            };
            let slots = [left, right, Reg(SATISFYING[settled as usize].into())];
            selection.emit(Inst::new(sized(opcode, is_wide(selection, left)), slots, runs))?;
            code = next;
        }
        Ok(code)
    }
}

/// Looks through tests against zero: the condition holds if the value is not zero, or the reverse.
fn tested(selection: &Selection, mut value: Reg) -> (Reg, bool) {
    let mut reversed = false;
    while let Some(inst) = source(selection, value)
        && inst.opcode == G_ICMP
        && inst.immediate <= IntCondition::NotEqual as i32
        && constant_in(selection, inst.right()) == Some(0)
    {
        reversed ^= inst.immediate == IntCondition::Equal as i32;
        value = inst.left();
    }
    (value, reversed)
}

/// Sets the flags for a condition, and gives the code that holds when it does.
fn set_flags(selection: &mut Selection, condition: Reg) -> Result<i32, Failure> {
    let (value, reversed) = tested(selection, condition);
    let inst =
        source(selection, value).filter(|i| is_comparison(i) || selection.has_one_use(value));
    let code = match inst.and_then(|inst| Chain::ending_at(selection, inst)) {
        Some(chain) => chain.emit(selection)?,
        None => test_zero(selection, value).map(|()| NE)?,
    };
    Ok(code ^ i32::from(reversed))
}

/// The root comparison's result, as 0 or 1.
pub fn materialise(selection: &mut Selection) -> Result<(), Failure> {
    let root = selection.root;
    let code = compare(selection, &root)?;
    selection.emit(Inst::new(CSINCWr, [root.result(), WZR, WZR], code ^ 1))
}

/// Selects a sum in which one side is a comparison's result, if this is one.
pub fn increment(selection: &mut Selection, [result, a, b]: [Reg; 3]) -> Result<bool, Failure> {
    for (base, step) in [(a, b), (b, a)] {
        let inst = sole_source(selection, step).and_then(|inst| match inst.opcode {
            G_ZEXT => sole_source(selection, inst.left()),
            _ => Some(inst),
        });
        if let Some(inst) = inst.filter(|inst| is_comparison(inst) && base.is_virtual()) {
            let code = compare(selection, &inst)?;
            let opcode = sized(CSINCWr, is_wide(selection, result));
            return selection
                .emit(Inst::new(opcode, [result, base, base], code ^ 1))
                .map(|()| true);
        }
    }
    Ok(false)
}

/// `A` if it compares with `B` as the code says, and otherwise `B`.
pub fn extreme(selection: &mut Selection, code: i32) -> Result<(), Failure> {
    let [result, left, right] = [D, A, B].map(|name| selection.register(name));
    let wide = is_wide(selection, result);
    operate(selection, SUBSWrr, [zero(wide), left, right])?;
    selection.emit(Inst::new(sized(CSELWr, wide), [result, left, or_zero(selection, right)], code))
}

/// The select that computes this value from its second operand, and that operand.
fn derived(selection: &Selection, value: Reg) -> Option<(Opcode, Reg)> {
    let nothing = zero(is_wide(selection, value));
    match constant_in(selection, value) {
        Some(1) => return Some((CSINCWr, nothing)),
        Some(-1) => return Some((CSINVWr, nothing)),
        _ => {}
    }
    let inst = sole_source(selection, value)?;
    let [_, left, right, _] = inst.slots;
    match inst.opcode {
        G_ADD if constant_in(selection, right) == Some(1) => Some((CSINCWr, left)),
        G_XOR if constant_in(selection, right) == Some(-1) => Some((CSINVWr, left)),
        G_SUB if constant_in(selection, left) == Some(0) => Some((CSNEGWr, right)),
        _ => None,
    }
}

pub fn choose(selection: &mut Selection) -> Result<(), Failure> {
    let [result, condition, yes, no] = [D, C, A, B].map(|name| selection.register(name));
    let kind = selection.function.kind_of(result);
    let code = set_flags(selection, condition)?;
    let (opcode, first, second, code) = if kind.is_float() {
        (FCSELSrrr, yes, no, code)
    } else if let Some((opcode, second)) = derived(selection, no) {
        (opcode, or_zero(selection, yes), second, code)
    } else if let Some((opcode, second)) = derived(selection, yes) {
        (opcode, or_zero(selection, no), second, code ^ 1)
    } else {
        (CSELWr, or_zero(selection, yes), or_zero(selection, no), code)
    };
    selection.emit(Inst::new(sized(opcode, kind.bytes() == 8), [result, first, second], code))
}

/// If an instruction's result is not zero exactly when one bit is set, or exactly when it is clear:
/// the register, the bit, and whether it is the latter.
fn single_bit(selection: &Selection, inst: &Inst) -> Option<(Reg, u32, bool)> {
    use IntCondition::*;
    if !matches!(inst.opcode, G_AND | G_ICMP) {
        return None;
    }
    let (value, constant) = (inst.left(), constant_in(selection, inst.right())?);
    let top = selection.function.kind_of(value).bits() - 1;
    if inst.opcode == G_ICMP {
        return match (IntCondition::from_number(inst.immediate), constant) {
            (SignedLess, 0) | (SignedLessOrEqual, -1) => Some((value, top, false)),
            (SignedGreaterOrEqual, 0) | (SignedGreater, -1) => Some((value, top, true)),
            _ => None,
        };
    }
    let mask = constant as u64 & u64::MAX >> (63 - top);
    let bit = mask.is_power_of_two().then(|| mask.trailing_zeros())?;
    let shifted =
        sole_source(selection, value).filter(|inst| inst.opcode == G_LSHR).and_then(|inst| {
            let bit = bit + (constant_in(selection, inst.right())? as u32 & top);
            (bit <= top).then_some((inst.left(), bit, false))
        });
    shifted.or(Some((value, bit, false)))
}

pub fn branch(selection: &mut Selection) -> Result<(), Failure> {
    let place = selection.root.immediate;
    let (value, reversed) = tested(selection, selection.register(C));
    let inst = sole_source(selection, value);
    let branch = if let Some((value, bit, clear)) = inst.and_then(|i| single_bit(selection, &i)) {
        let is_low = bit < 32 && is_wide(selection, value);
        let value = if is_low { value.with_part(Part::Low) } else { value };
        let opcode = sized(if clear != reversed { TBZW } else { TBNZW }, bit >= 32);
        Inst::new(opcode, [value, Reg(bit as u16)], place)
    } else if let Some(chain) = inst.and_then(|inst| Chain::ending_at(selection, inst)) {
        let code = chain.emit(selection)? ^ i32::from(reversed);
        Inst::new(Bcc, [Reg(code as u16)], place)
    } else {
        let opcode = sized(if reversed { CBZW } else { CBNZW }, is_wide(selection, value));
        Inst::new(opcode, [value], place)
    };
    selection.emit(branch)
}
