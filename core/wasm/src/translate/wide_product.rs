//! Proves that a function only stores the low 128 bits of a product, whatever way it takes there.
//!
//! Toolchains link such a routine, `fn(address, a_low, a_high, b_low, b_high)`, made of 32-bit products
//! and carries. Each value in it is an exact sum of earlier ones and of unknowns, such as a carry or an
//! upper half. Substituting backward must leave the terms of the product, and no unknown.
//!
//! Memory: 32 bytes for each operator.

use super::leaves::{MOST_LOCALS, MOST_OPERANDS, MOST_OPERATORS};
use crate::FuncType;
use crate::decode::Reader;
use crate::decode::opcode::Kind;
use crate::types::{I32, I64};
use thimble_core::arena::{Arena, List};

const I64_LT_U: u8 = 0x54;
const I64_GT_U: u8 = 0x56;
const I64_ADD: u8 = 0x7c;
const I64_MUL: u8 = 0x7e;
const I64_AND: u8 = 0x83;
const I64_OR: u8 = 0x84;
const I64_SHL: u8 = 0x86;
const I64_SHR_U: u8 = 0x88;
const I32_WRAP: u8 = 0xa7;
const I64_EXTEND_U: u8 = 0xad;
const I64_STORE: u8 = 0x37;
const WORD: u64 = u32::MAX as u64;

/// How far into the body the stores of the two halves are.
#[derive(Clone, Copy)]
pub(crate) struct Stores {
    pub low: u16,
    pub high: u16,
}

/// A row of the table. The parameters are the first.
type Id = u8;
const ADDRESS: Id = 0;
const A_LOW: Id = 1;
const A_HIGH: Id = 2;
const B_LOW: Id = 3;
const B_HIGH: Id = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Parameter(Id),
    Constant,
    /// An unknown: the upper half of a value.
    Upper(Id),
    /// The first less 2³² times the second, which is its upper half.
    Lower(Id, Id),
    /// 2³² times a value that fits 32 bits.
    Raised(Id),
    /// An unknown: whether the sum of two overflows.
    Carry(Id, Id),
    /// The first two, less 2⁶⁴ times the third, which is their carry.
    Sum(Id, Id, Id),
    /// Of two values, modulo 2⁶⁴.
    Product(Id, Id),
}

#[derive(Clone, Copy)]
struct Node {
    form: Form,
    /// A constant has this very value.
    highest: u64,
}

struct Values<'a>(List<'a, Node>);

/// The body must have been checked as a leaf.
#[inline(never)]
pub(super) fn prove(
    signature: FuncType<'_>,
    mut reader: Reader<'_>,
    arena: &mut Arena<'_>,
) -> Option<Stores> {
    (signature.params == [I32, I64, I64, I64, I64] && signature.results.is_empty()).then_some(())?;
    let (start, values) = (reader.position, &mut Values(arena.list(MOST_OPERATORS).ok()?));
    for parameter in ADDRESS..=B_HIGH {
        values.add(Form::Parameter(parameter), u64::MAX)?;
    }
    let zero = values.add(Form::Constant, 0)?;
    let mut locals: [Id; MOST_LOCALS] = core::array::from_fn(|local| (local as Id).min(zero));
    for _ in 0..2 * reader.count() {
        reader.u32();
    }
    let (mut stack, mut stored) = (heapless::Vec::<Id, MOST_OPERANDS>::new(), [None; 2]);
    loop {
        let operator = reader.operator();
        let result = match (operator.kind, operator.code) {
            (Kind::End, _) => break,
            (Kind::LocalGet, _) => *locals.get(reader.index())?,
            (Kind::LocalSet | Kind::LocalTee, _) => {
                *locals.get_mut(reader.index())? = *stack.last()?;
                stack.truncate(stack.len() - usize::from(operator.kind == Kind::LocalSet));
                continue;
            }
            (Kind::I64Const, _) => values.add(Form::Constant, reader.i64().cast_unsigned())?,
            (_, I32_WRAP) => values.lower(stack.pop()?)?,
            (_, I64_EXTEND_U) => stack.pop()?,
            (Kind::Binary, code) => {
                stack.pop().and_then(|right| values.binary(code, stack.pop()?, right))?
            }
            (Kind::Select, _) => {
                let [condition, otherwise, chosen] = [stack.pop()?, stack.pop()?, stack.pop()?];
                let is_raising = values.is(chosen, WORD + 1)
                    && otherwise == zero
                    && values.highest(condition) <= 1;
                is_raising.then(|| values.raised(condition))??
            }
            (_, I64_STORE) => {
                let (value, address, _, offset) =
                    (stack.pop()?, stack.pop()?, reader.u32(), reader.u32());
                let place = stored
                    .get_mut(offset as usize / 8)
                    .filter(|it| address == ADDRESS && offset % 8 == 0 && it.is_none())?;
                *place = Some((value, (reader.mark - start) as u16));
                continue;
            }
            _ => return None,
        };
        stack.push(result).ok()?;
    }
    let (low, high) = stored[0].zip(stored[1])?;
    values.are_product(low.0, high.0, arena)?.then_some(Stores { low: low.1, high: high.1 })
}

impl Values<'_> {
    /// Equal values share a row, so that their unknowns cancel.
    fn add(&mut self, form: Form, highest: u64) -> Option<Id> {
        let form = if highest == 0 { Form::Constant } else { form };
        let known = self.0.iter().position(|node| (node.form, node.highest) == (form, highest));
        known.or_else(|| self.0.push(Node { form, highest }).ok()).map(|row| row as Id)
    }

    fn form(&self, id: Id) -> Form {
        self.0[usize::from(id)].form
    }

    fn highest(&self, id: Id) -> u64 {
        self.0[usize::from(id)].highest
    }

    fn is(&self, id: Id, constant: u64) -> bool {
        self.form(id) == Form::Constant && self.highest(id) == constant
    }

    fn upper(&mut self, of: Id) -> Option<Id> {
        self.add(Form::Upper(of), self.highest(of) >> 32)
    }

    fn lower(&mut self, of: Id) -> Option<Id> {
        if self.highest(of) <= WORD {
            return Some(of);
        }
        let upper = self.upper(of)?;
        self.add(Form::Lower(of, upper), WORD)
    }

    fn raised(&mut self, of: Id) -> Option<Id> {
        let lower = self.lower(of)?;
        self.add(Form::Raised(lower), self.highest(lower) << 32)
    }

    fn binary(&mut self, code: u8, left: Id, right: Id) -> Option<Id> {
        let (first, second) = (left.min(right), left.max(right));
        let are_apart =
            |high, low| matches!(self.form(high), Form::Raised(_)) && self.highest(low) <= WORD;
        match code {
            I64_AND if self.is(right, WORD) => self.lower(left),
            I64_SHR_U if self.is(right, 32) => self.upper(left),
            I64_SHL if self.is(right, 32) => self.raised(left),
            I64_MUL => self.add(
                Form::Product(first, second),
                self.highest(left).saturating_mul(self.highest(right)),
            ),
            I64_OR if !are_apart(left, right) && !are_apart(right, left) => None,
            I64_ADD | I64_OR => {
                let highest = self.highest(left).checked_add(self.highest(right));
                let carry = self.add(Form::Carry(first, second), highest.is_none().into())?;
                self.add(Form::Sum(first, second, carry), highest.unwrap_or(u64::MAX))
            }
            // A sum is below one of its terms exactly if it has overflowed.
            I64_LT_U | I64_GT_U => {
                let (less, greater) = if code == I64_LT_U { (left, right) } else { (right, left) };
                let Form::Sum(a, b, carry) = self.form(less) else { return None };
                (greater == a || greater == b).then_some(carry)
            }
            _ => None,
        }
    }

    /// Which term of the whole product one of two values is, and the power of 2³² that it counts for.
    fn term(&self, left: Id, right: Id) -> Option<(usize, u32)> {
        let word = |id, of| match self.form(id) {
            Form::Lower(whole, _) if whole == of => Some(0),
            Form::Upper(whole) if whole == of => Some(1),
            _ => None,
        };
        let words = |a, b| word(a, A_LOW).zip(word(b, B_LOW));
        match (left, right) {
            // Where these wrap, the difference is a multiple of 2¹²⁸.
            (A_LOW, B_HIGH) => Some((4, 2)),
            (A_HIGH, B_LOW) => Some((5, 2)),
            _ => {
                words(left, right).or(words(right, left)).map(|(a, b)| (2 * a + b, (a + b) as u32))
            }
        }
    }

    fn are_product(&self, low: Id, high: Id, arena: &mut Arena<'_>) -> Option<bool> {
        // In two halves, as the arena aligns to no more.
        let weights = arena.table(self.0.len(), [0u64; 2]).ok()?;
        let join = |[low, high]: [u64; 2]| u128::from(high) << 64 | u128::from(low);
        let credit = |weights: &mut [[u64; 2]], id: Id, weight: u128| {
            let sum = join(*weights.get(usize::from(id))?).wrapping_add(weight);
            weights.get_mut(usize::from(id)).map(|row| *row = [sum as u64, (sum >> 64) as u64])
        };
        credit(weights, low, 1)?;
        credit(weights, high, 1 << 64)?;
        let mut terms_found = 0;
        for (index, node) in self.0.iter().enumerate().rev() {
            let weight = join(weights[index]);
            match node.form {
                _ if weight == 0 || node.highest == 0 => {}
                Form::Lower(whole, upper) => {
                    credit(weights, whole, weight)?;
                    credit(weights, upper, (weight << 32).wrapping_neg())?;
                }
                Form::Raised(word) => credit(weights, word, weight << 32)?,
                Form::Sum(a, b, carry) => {
                    credit(weights, a, weight)?;
                    credit(weights, b, weight)?;
                    credit(weights, carry, (weight << 64).wrapping_neg())?;
                }
                Form::Product(left, right) => {
                    let (term, _) =
                        self.term(left, right).filter(|&(_, power)| weight == 1 << (32 * power))?;
                    terms_found |= 1 << term;
                }
                _ => return None,
            }
        }
        Some(terms_found == 0b11_1111)
    }
}
