//! Translates a [leaf](super::leaves) in place of a call to it.
//!
//! Its traps keep their own offsets in the module, and so name the callee as before.

use super::leaves::{Leaf, MOST_LOCALS};
use super::wide_product::Stores;
use super::{Translator, machine_type};
use crate::decode::Reader;
use crate::decode::opcode::Kind;
use thimble_core::{BinaryOp, Type, Value};

/// Outside loops, a longer function is not worth its size.
const MOST_OPERATORS_OUTSIDE_LOOPS: u16 = 24;
/// About what a product adds to a region.
const PRODUCT_WEIGHT: usize = 64;

impl Translator<'_, '_, '_> {
    /// Says whether it did.
    #[inline(never)]
    pub(super) fn inline(&mut self, function: usize) -> bool {
        let leaves = self.environment.leaves;
        let found = leaves.binary_search_by_key(&(function as u32), |leaf| leaf.function);
        let Some(leaf) = found.ok().and_then(|index| leaves.get(index)) else { return false };
        let weight =
            if leaf.product.is_some() { PRODUCT_WEIGHT } else { 2 * usize::from(leaf.operators) };
        let is_worth_it = leaf.product.is_some()
            || leaf.operators <= MOST_OPERATORS_OUTSIDE_LOOPS
            || self.progress.open_loops != 0;
        if !is_worth_it || weight > self.builder.region_capacity() / 2 {
            return false;
        }
        self.make_room_for(weight);
        self.environment.pace.spend(3 * usize::from(leaf.operators));
        let own = core::mem::replace(
            &mut self.reader,
            Reader::new(self.module.outline.wasm, leaf.position as usize),
        );
        self.translate_leaf(leaf);
        self.reader = own;
        true
    }

    #[inline(never)]
    fn translate_leaf(&mut self, leaf: &Leaf) {
        let mut locals = [Value::NONE; MOST_LOCALS];
        let mut declared = self.module.function_signature(leaf.function as usize).params.len();
        for local in locals.iter_mut().take(declared).rev() {
            *local = self.pop();
        }
        // The callee's operands then have the whole window to themselves.
        self.save();
        if let Some(stores) = leaf.product {
            let [address, a_low, a_high, b_low, b_high, ..] = locals;
            return self.store_product(leaf, stores, address, [a_low, a_high], [b_low, b_high]);
        }
        for _ in 0..self.reader.count() {
            let (count, code) = (self.reader.index(), self.reader.byte());
            let zero = self.builder.constant(machine_type(code), 0);
            locals.iter_mut().skip(declared).take(count).for_each(|local| *local = zero);
            declared += count;
        }
        loop {
            let operator = self.reader.operator();
            self.builder.set_position(self.reader.mark as u32);
            let result = match operator.kind {
                Kind::End => return,
                Kind::LocalGet => Some(locals[self.reader.index() % MOST_LOCALS]),
                Kind::LocalSet | Kind::LocalTee => {
                    let value = self.pop();
                    locals[self.reader.index() % MOST_LOCALS] = value;
                    (operator.kind == Kind::LocalTee).then_some(value)
                }
                Kind::I32Const => Some(self.builder.i32(self.reader.i32())),
                Kind::Binary => Some(self.binary(operator)),
                Kind::Unary => Some(self.unary(operator)),
                Kind::Load => Some(self.load(operator)),
                Kind::Store => {
                    self.store(operator);
                    None
                }
                _ => self.data(operator),
            };
            if let Some(result) = result {
                self.push(result);
            }
        }
    }

    /// Each factor is its low half and its high half.
    fn store_product(
        &mut self,
        leaf: &Leaf,
        stores: Stores,
        address: Value,
        a: [Value; 2],
        b: [Value; 2],
    ) {
        let [low, mut high] = self.full_product(a[0], b[0]);
        for (left, right) in [(a[0], b[1]), (a[1], b[0])] {
            let across = self.builder.binary(BinaryOp::Mul, left, right);
            high = self.builder.add(high, across);
        }
        let mut order = [(stores.low, low), (stores.high, high)];
        if stores.high < stores.low {
            order.reverse();
        }
        for (distance, value) in order {
            self.reader.position = leaf.position as usize + usize::from(distance);
            let operator = self.reader.operator();
            self.push(address);
            self.push(value);
            self.store(operator);
        }
    }

    /// The two halves of the unsigned product of two `I64`.
    fn full_product(&mut self, a: Value, b: Value) -> [Value; 2] {
        let builder = &mut *self.builder;
        if self.environment.target.pointer_bytes() == 8 {
            return [BinaryOp::Mul, BinaryOp::MulHighUnsigned]
                .map(|operation| builder.binary(operation, a, b));
        }
        let half = builder.i64(32);
        let mut word = |value, is_high: bool| {
            let shifted = if is_high {
                builder.binary(BinaryOp::ShiftRightUnsigned, value, half)
            } else {
                value
            };
            let word = builder.convert(shifted, Type::I32);
            builder.convert_unsigned(word, Type::I64)
        };
        let [a0, a1, b0, b1] = [(a, false), (a, true), (b, false), (b, true)]
            .map(|(value, is_high)| word(value, is_high));
        // A product of two words has room for two more, so none of these sums carries.
        let mask = builder.i64(u32::MAX.into());
        let lowest = builder.binary(BinaryOp::Mul, a0, b0);
        let mut accumulate = |left, right, addends: &[(Value, bool)]| {
            let product = builder.binary(BinaryOp::Mul, left, right);
            addends.iter().fold(product, |sum, &(value, is_high)| {
                let (operation, by) = if is_high {
                    (BinaryOp::ShiftRightUnsigned, half)
                } else {
                    (BinaryOp::And, mask)
                };
                let word = builder.binary(operation, value, by);
                builder.add(sum, word)
            })
        };
        let first = accumulate(a1, b0, &[(lowest, true)]);
        let second = accumulate(a0, b1, &[(first, false)]);
        let high = accumulate(a1, b1, &[(first, true), (second, true)]);
        let (bottom, top) = (
            builder.binary(BinaryOp::And, lowest, mask),
            builder.binary(BinaryOp::ShiftLeft, second, half),
        );
        [builder.binary(BinaryOp::Or, top, bottom), high]
    }
}
