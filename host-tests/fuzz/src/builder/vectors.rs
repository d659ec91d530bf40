//! The calls of the feature `vectors`.

use thimble_core::ir::VectorOperation;
use thimble_core::{Lanes, Type, VectorOp};

use super::TYPES;
use super::caller::Caller;
use super::choices::CARELESS;

impl Caller<'_, '_> {
    pub fn use_vectors(&mut self) {
        let (choice, op) = (self.choices.byte(), self.choices.pick(VectorOp::ALL));
        let first = usize::from(self.choices.byte());
        let mut all = Lanes::ALL.into_iter().cycle().skip(first);
        let lanes = all.find(|&lanes| choice >= CARELESS || op.takes(lanes)).unwrap();
        let lane = first / 6 % (lanes.count() + usize::from(choice >= CARELESS));
        let (a, b) = (self.value(Type::V128), self.value(Type::V128));
        let value = match choice % 16 {
            0 => self.builder.v128(u128::from(self.choices.number()) << (first % 65)),
            1 => self.builder.extract_lane(lanes, a, lane),
            2 => {
                let with = self.value(TYPES[lanes.kind() as usize]);
                self.builder.replace_lane(lanes, a, lane, with)
            }
            3 => {
                let limit = if choice >= 240 { 33 } else { 32 };
                self.builder.shuffle(a, b, [(); 16].map(|()| self.choices.byte() % limit))
            }
            4 => {
                let (access, pointer) = (self.access(Type::V128), self.value(Type::Ptr));
                self.builder.load(access, pointer)
            }
            5 | 6 => {
                let (access, pointer) = (self.access(Type::V128), self.value(Type::Ptr));
                return self.builder.store(access, pointer, a);
            }
            7 => {
                let variable = self.builder.variable(Type::V128);
                self.own.variables.push((variable, Type::V128));
                return self.builder.set(variable, a);
            }
            _ => {
                let kinds = VectorOperation::new(op, lanes).kinds().1;
                let mut operands = [a, b, a];
                for (operand, &kind) in
                    operands.iter_mut().zip(kinds).filter(|it| !it.1.is_vector())
                {
                    *operand = self.value(TYPES[kind as usize]);
                }
                self.builder.vector(op, lanes, &operands[..kinds.len()])
            }
        };
        self.keep(value);
    }
}
