//! Makes addresses, in the forms that bounds checks and address folding look for.

use alloc::boxed::Box;
use alloc::vec::Vec;

use thimble_core::BinaryOp::*;
use thimble_core::Type;
use thimble_core::sandbox::Sandbox;

use super::expressions::{binary, is_float, quieted, word};
use super::generate::Generator;
use super::program::Expression::{self, Get};
use super::program::*;

/// The same value, but no range shows it.
fn hidden(value: Expression) -> Expression {
    binary(RotateLeft, binary(RotateRight, value, word(3)), word(3))
}

impl Generator<'_> {
    /// Accesses that a proof about bounds only just covers, or only just does not.
    pub fn edge(&mut self, variable: usize, sandbox: Sandbox) {
        let mut location = self.home(variable, 0);
        (location.alignment, location.offset) = (1, 0);
        let mut indices = Vec::new();
        if let Some(last) = sandbox.minimum_memory_bytes.checked_sub(location.bytes.into())
            && self.random.percent(60)
        {
            let span = self.random.below(2);
            location.offset = last - span + self.random.below(2);
            indices.push(self.masked(span));
        } else {
            // A step back from a checked address, which may pass zero.
            let (pointer, back) = (self.random.pick(&self.pointers), 1 + self.random.below(2));
            let small = hidden(self.masked(7));
            self.set(pointer, small);
            let before = binary(Add, Get(pointer), word(back.wrapping_neg()));
            indices.extend([Get(pointer), before]);
        }
        for index in indices {
            let location = Location { space: Space::Memory(self.code()), index, ..location };
            self.set(variable, Expression::Load(Box::new(location)));
        }
    }

    /// A store and then a load that share a few bytes of the block, with either the wider.
    pub fn overlap(&mut self, variable: usize) {
        let wide = self.home(variable, 0);
        let bytes = self.random.pick(&[1, 2]);
        let offset =
            wide.offset + self.random.below((wide.bytes / bytes).into()) * u32::from(bytes);
        let narrow = Location { offset, of: Type::I32, bytes, alignment: bytes, ..wide.clone() };
        let (stored, loaded) =
            if self.random.percent(50) { (wide, narrow) } else { (narrow, wide) };
        let (value, to) = (self.leaf(stored.of), self.variables[variable]);
        self.statements.push(Statement::Store(stored, value));
        let loaded = Box::new(Expression::Load(Box::new(loaded)));
        self.set(
            variable,
            quieted(to, Expression::Apply(Change::Convert { to, signed: false }, loaded)),
        );
    }

    fn masked(&mut self, mask: u32) -> Expression {
        binary(And, self.leaf(Type::I32), word(mask))
    }

    /// An index for the sandbox's memory that the compiler can bound only sometimes.
    pub fn pointer_value(&mut self) -> Expression {
        let near = self.random.pick(&[0, 0, 3, 8, 64, 256, 1000]);
        match self.random.below(6) {
            0 => binary(Add, Get(self.random.pick(&self.pointers)), word(near % 100)),
            1 => binary(Add, self.masked(0xf8), word(near)),
            2 => binary(Sub, Expression::MemorySize, word(near + 150)),
            _ => {
                let mask = self.random.pick(&[7, 0x78, 0xff]);
                hidden(binary(Add, self.masked(mask), word(near)))
            }
        }
    }

    /// A number that is usually small, in the ways that the combiner can bound.
    fn small(&mut self) -> Expression {
        let small = match self.random.below(8) {
            0..=3 if !self.bounded.is_empty() => Get(self.random.pick(&self.bounded)),
            0 => binary(ShiftRightUnsigned, self.leaf(Type::I32), word(26 + self.random.below(5))),
            1 => binary(RemUnsigned, self.leaf(Type::I32), word(1 + self.random.below(40))),
            2 => binary(ShiftRight, self.leaf(Type::I32), word(28)),
            3 => self.condition(0),
            4 => binary(self.random.pick(&[Or, Xor, Add, Mul]), self.masked(6), self.masked(9)),
            _ => {
                let mask = self.random.pick(&[1, 7, 15, 0x1c, 0xff]);
                self.masked(mask)
            }
        };
        match self.random.below(4) {
            0 => binary(ShiftLeft, small, word(self.random.below(4))),
            1 => binary(Mul, small, word(self.random.pick(&[3, 12, 4]))),
            _ => small,
        }
    }

    fn sandbox_index(&mut self, minimum: u32) -> Expression {
        let pointer = Get(self.random.pick(&self.pointers));
        let distances = [0, 1, 2, 4, 4, 8, 12, 16, 40, 100, u32::MAX, 4u32.wrapping_neg()];
        let distance = word(self.random.pick(&distances));
        let edge = minimum.saturating_sub(self.random.below(80));
        let start = word(self.random.pick(&[0, 32, 64, 2100, edge, edge]));
        match self.random.below(10) {
            0 | 1 => pointer,
            2..=4 => binary(Add, pointer, distance),
            5 => binary(Add, binary(Add, pointer, distance), self.small()),
            6 => binary(Add, binary(Add, self.small(), pointer), distance),
            7 => start,
            _ => binary(self.random.pick(&[Add, Add, Add, Or]), self.small(), start),
        }
    }

    pub fn location(&mut self, of: Type, is_written: bool) -> Location {
        let whole = size_of_type(of);
        let bytes = if is_float(of) { whole } else { self.random.pick(&[1, 2, 4, whole, whole]) };
        let signed = self.random.percent(50);
        let likely_alignment = self.random.pick(&[0, 1, 2, 4, 8, 8]).min(bytes);
        if let Some(sandbox) = self.sandbox.filter(|_| self.random.percent(80)) {
            let index = self.sandbox_index(sandbox.minimum_memory_bytes);
            let offset = match self.random.below(60) {
                0 => self.random.pick(&[2040, 2048, 4100, 0x7fff_fff0]),
                1 => 2044,
                _ => self.random.pick(&[0, 0, 0, 1, 4, 8, 24, 64, 130]),
            };
            let space = Space::Memory(self.code());
            return Location {
                space,
                index,
                offset,
                of,
                bytes,
                alignment: 1,
                likely_alignment,
                signed,
                volatile: false,
            };
        }
        let (space, length) = match self.random.below(5) {
            0 if self.has_slot => (Space::Slot, SLOT_BYTES),
            1 if !is_written => (Space::Data, DATA_BYTES),
            // Mostly the start of it, so that accesses overlap.
            2 => (Space::Block, BLOCK_BYTES),
            _ => (Space::Block, 64),
        };
        let alignment = self.random.pick(&[1, 2, 4, 8, 8, 8]).min(bytes);
        let grain = u32::from(alignment);
        let shift = word(grain.trailing_zeros());
        let index = match self.random.below(4) {
            0 => word(0),
            1 => binary(ShiftLeft, self.masked(3), shift),
            // Bits that are shifted out before the index is widened must stay out.
            2 => {
                let high = word(!(u32::MAX >> grain.trailing_zeros()));
                let narrow = binary(ShiftLeft, hidden(binary(Or, self.masked(3), high)), shift);
                let signed = self.random.percent(30);
                Expression::Apply(Change::Convert { to: Type::I64, signed }, Box::new(narrow))
            }
            _ => self.masked((length / 2 - 1) & grain.wrapping_neg()),
        };
        let reach = self.random.pick(&[1, length / 2 - 7, length / 2 - 7]);
        let offset = self.random.below(reach) & grain.wrapping_neg();
        let volatile = self.random.percent(8);
        Location { space, index, offset, of, bytes, alignment, likely_alignment, signed, volatile }
    }
}
