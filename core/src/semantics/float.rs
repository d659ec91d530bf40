//! Float arithmetic, for the interpreter. Folding leaves it alone, so that the code which comes out
//! does not depend on whether a firmware links it.

use crate::helpers::{self, Purpose};
use crate::ir::generic::G_FCMP;
use crate::ir::{FloatCondition, Kind, Opcode};

/// The result of an operation that [`super::integer`] does not know. It is what the helper gives.
///
/// Only the sizes of the types count, so this also serves floats that have been retyped.
pub fn float(opcode: Opcode, kinds: [Kind; 2], a: i64, b: i64, immediate: i32) -> Option<i64> {
    let condition = FloatCondition::from_number(if opcode == G_FCMP { immediate } else { 0 });
    let (basic, swaps, negates) = helpers::basic_condition(condition);
    let index = Purpose::new(opcode, kinds[0], kinds[1], basic as u8).index()?;
    let mut operands = if swaps { [b, a] } else { [a, b] }.into_iter();
    let (_, result) = helpers::call(index, &mut |_| operands.next().unwrap_or(0) as u64)?;
    Some(result as i64 ^ i64::from(negates))
}
