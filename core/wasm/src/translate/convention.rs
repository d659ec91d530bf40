//! How a module's functions pass values to one another.
//!
//! If they all fit registers, that is where they go. Otherwise the first argument points to an area
//! in the caller's frame, which has a slot for each parameter and for each result. The parameters
//! that still fit registers leave their slots unused, and a lone result is in a register. A vector never
//! is, and a list that has one takes two slots for each value.
//! The runtime lays out its slots alike, so an adapter passes them on as they are.
//!
//! A tail call has no frame to keep an area in: see [`super::tail_calls`].

use super::{at, machine_type};
use crate::FuncType;
pub(super) use crate::layout::REGISTER_WORDS;
use crate::layout::{SLOT_BYTES, slots_each};
use crate::types::{TypeCode, VECTORS, is_vector};
use thimble_core::{Access, Signature, Target, Type, arena};

pub(super) struct Convention<'a> {
    pub wasm: FuncType<'a>,
    pub has_area: bool,
    /// How many of the parameters are in registers.
    pub direct: usize,
    parameters: [Type; REGISTER_WORDS],
    pub result: Option<Type>,
}

impl<'a> Convention<'a> {
    pub fn new(wasm: FuncType<'a>, target: &Target) -> Self {
        let result = if let [only] = *wasm.results
            && !is_vector(only)
        {
            Some(machine_type(only))
        } else {
            None
        };
        let parameters = [Type::Ptr; REGISTER_WORDS];
        let has_area = wasm.results.len() > usize::from(!VECTORS || result.is_some());
        let mut convention = Self { wasm, has_area, direct: 0, parameters, result };
        while !convention.assign(target) && !convention.has_area {
            convention.has_area = true;
        }
        convention
    }

    /// Gives registers to the first parameters. True if that was all of them.
    fn assign(&mut self, target: &Target) -> bool {
        let first = usize::from(self.has_area);
        let mut words = first;
        (self.parameters[0], self.direct) = (Type::Ptr, 0);
        for &code in self.wasm.params {
            let of = machine_type(code);
            let is_pair = matches!(of, Type::I64 | Type::F64) && target.pointer_bytes() == 4;
            let padding = if target.abi.aligned_pairs { words % 2 } else { 0 };
            words += if is_pair { padding + 2 } else { 1 };
            if words > REGISTER_WORDS || is_vector(code) {
                return false;
            }
            *arena::at_mut(&mut self.parameters, first + self.direct) = of;
            self.direct += 1;
        }
        true
    }

    pub fn signature(&self) -> Signature<'_> {
        Signature::new(
            arena::span(&self.parameters, 0..usize::from(self.has_area) + self.direct),
            self.result,
        )
    }

    /// The results that come back in the area.
    pub fn area_results(&self) -> &'a [TypeCode] {
        if self.result.is_some() { &[] } else { self.wasm.results }
    }
}

/// Where one of the values that travel in registers lies in an area.
#[inline(never)]
pub(super) fn slot(codes: &[TypeCode], index: usize) -> Access {
    at(machine_type(*arena::at(codes, index)), (index * slots_each(codes)) as u32 * SLOT_BYTES)
}
