//! Finds the functions that `-O2` translates in place of a call: short ones with no control flow.
//!
//! A callee may lie after its caller, and so not be validated yet. So the search checks each body
//! itself. It passes over one that is wrong, which validation then refuses.
//!
//! Memory: 16 bytes for each, and a sixty-fourth of the arena at most.

use super::wide_product::{self, Stores};
use crate::Mutability;
use crate::declarations::Declarations;
use crate::decode::Reader;
use crate::decode::entries::Space;
use crate::decode::opcode::Kind;
use crate::decode::outline::Section;
use crate::pace::Pace;
use crate::types::{F32, F64, I32, I64, TypeCode};
use thimble_core::arena::{Arena, Exhausted};

pub(super) const MOST_LOCALS: usize = 16;
/// Fewer than the translator holds without saving one.
pub(super) const MOST_OPERANDS: usize = 12;
pub(super) const MOST_OPERATORS: usize = 128;
const MOST_BYTES: usize = 512;
const ARENA_BYTES_PER_LEAF: usize = 1024;

#[derive(Clone, Copy)]
pub(crate) struct Leaf {
    pub function: u32,
    /// Where its declarations of locals start in the module.
    pub position: u32,
    pub operators: u16,
    /// Present if all that it does is to store the low 128 bits of a product.
    pub product: Option<Stores>,
}

/// In the order of their functions.
#[inline(never)]
pub(crate) fn find<'a>(
    module: &Declarations<'_>,
    arena: &mut Arena<'a>,
    pace: &Pace<'_>,
) -> &'a [Leaf] {
    let most = arena.free_bytes() / ARENA_BYTES_PER_LEAF;
    let side_bytes = arena.free_bytes() / 2;
    let found = arena.collect::<Leaf, Exhausted>(side_bytes, |side, leaves| {
        let mut bodies = module.outline.reader(Section::Code);
        for function in module.outline.imported(Space::Function)..module.functions.len() {
            let body = bodies.part();
            let is_short = body.remaining() <= MOST_BYTES;
            if bodies.failed() || !pace.spend(if is_short { 1 + body.remaining() } else { 1 }) {
                break;
            }
            let Some(operators) = is_short.then(|| check(module, function, body.clone())).flatten()
            else {
                continue;
            };
            let signature = module.function_signature(function);
            let product = wide_product::prove(signature, body.clone(), &mut side.scope());
            // A linker puts the toolchain's routines last, so some rows are kept for them.
            if leaves.len() < if product.is_some() { most } else { most - most / 8 } {
                leaves.push(Leaf {
                    function: function as u32,
                    position: body.position as u32,
                    operators,
                    product,
                })?;
            }
        }
        Ok(())
    });
    found.map_or(&[], |leaves| leaves)
}

fn is_number(code: TypeCode) -> bool {
    matches!(code, I32 | I64 | F32 | F64)
}

/// Gives the number of operators in a valid body that can be a leaf.
fn check(module: &Declarations<'_>, function: usize, mut reader: Reader<'_>) -> Option<u16> {
    let signature = module.function_signature(function);
    let mut locals = heapless::Vec::<TypeCode, MOST_LOCALS>::from_slice(signature.params).ok()?;
    for _ in 0..reader.count() {
        let (count, code) = (reader.index(), reader.byte());
        is_number(code).then_some(())?;
        locals.resize(locals.len().checked_add(count)?, code).ok()?;
    }
    let mut stack = heapless::Vec::<TypeCode, MOST_OPERANDS>::new();
    for count in 1..=MOST_OPERATORS as u16 {
        let operator = reader.operator();
        let mut take = |code| (stack.pop() == Some(code)).then_some(code);
        let result = match operator.kind {
            Kind::End => {
                return (stack == signature.results && reader.finish().is_ok()).then_some(count);
            }
            Kind::Nop => None,
            Kind::LocalGet => Some(*locals.get(reader.index())?),
            Kind::LocalTee => Some(take(*locals.get(reader.index())?)?),
            Kind::LocalSet => take(*locals.get(reader.index())?).map(|_| None)?,
            Kind::I32Const => (reader.i32(), Some(I32)).1,
            Kind::I64Const => (reader.i64(), Some(I64)).1,
            Kind::FloatConst => (reader.float_bits(operator), Some(operator.result)).1,
            Kind::Unary => take(operator.operand).map(|_| Some(operator.result))?,
            Kind::Binary => take(operator.operand).and_then(take).map(|_| Some(operator.result))?,
            Kind::Load | Kind::Store => {
                (module.memory.is_some() && reader.u32() <= operator.access_shift())
                    .then_some(())?;
                reader.u32();
                if operator.kind == Kind::Store {
                    take(operator.operand)?;
                }
                take(I32).map(|_| (operator.kind == Kind::Load).then_some(operator.result))?
            }
            Kind::GlobalGet | Kind::GlobalSet => {
                let global =
                    module.global(Some(reader.index()).filter(|&it| it < module.globals.len())?);
                match operator.kind {
                    Kind::GlobalGet => Some(global.content),
                    _ => take(global.content)
                        .filter(|_| global.mutability == Mutability::Var)
                        .map(|_| None)?,
                }
            }
            Kind::Select => {
                take(I32)?;
                let code = stack.pop().filter(|&code| is_number(code))?;
                Some(stack.pop().filter(|&other| other == code)?)
            }
            Kind::Drop => stack.pop().map(|_| None)?,
            _ => return None,
        };
        result.map_or(Ok(()), |code| stack.push(code)).ok()?;
    }
    None
}
