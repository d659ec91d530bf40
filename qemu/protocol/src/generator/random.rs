//! The tests' source of numbers. A seed gives the same on every machine, and the table of planted
//! faults in `docs/testing.md` holds only for these streams.

use alloc::vec::Vec;

use rand_xoshiro::SplitMix64;
use rand_xoshiro::rand_core::{Rng, SeedableRng};
use thimble_core::Type;

pub struct Random(SplitMix64);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(SplitMix64::seed_from_u64(seed))
    }

    pub fn word(&mut self) -> u64 {
        self.0.next_u64()
    }

    pub fn below(&mut self, limit: u32) -> u32 {
        (((self.word() >> 32) * u64::from(limit)) >> 32) as u32
    }

    pub fn index(&mut self, length: usize) -> usize {
        self.below(length as u32) as usize
    }

    pub fn percent(&mut self, chance: u32) -> bool {
        self.below(100) < chance
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.index(choices.len())].clone()
    }

    /// As [`Self::pick`], where there may be no choices.
    pub fn choose<'a, T>(&mut self, choices: &'a [T]) -> Option<&'a T> {
        choices.get(self.index(choices.len()))
    }

    fn integer(&mut self, bits: u32) -> u64 {
        let magnitude = match self.below(8) {
            0 | 1 => self.below(4).into(),
            2 => self.below(70).into(),
            // The edges of immediates, masks and halves.
            3 | 4 => (1u64 << self.below(bits)).wrapping_add(self.pick(&[0, 0, 1, u64::MAX])),
            5 => (u64::MAX >> self.below(64)) << self.below(bits),
            6 => self.word() >> self.below(64),
            _ => self.word(),
        };
        if self.percent(25) { magnitude.wrapping_neg() } else { magnitude }
    }

    /// The bits of a value, zero-extended. They lean toward edges.
    pub fn bits(&mut self, of: Type) -> u64 {
        let (width, fraction_bits, bias) = match of {
            Type::I32 => return self.integer(32) & 0xffff_ffff,
            Type::F32 => (32, 23, 127),
            Type::F64 => (64, 52, 1023),
            _ => return self.integer(64),
        };
        let exponent = match self.below(10) {
            0 => self.pick(&[0, 0, 1, 2 * bias, 2 * bias + 1]),
            1 | 2 => bias + self.pick(&[23, 24, 30, 31, 32, 52, 53, 62, 63, 64]),
            3 => self.below(2 * bias),
            _ => bias - 2 + self.below(8),
        };
        let random = self.word();
        let fraction = self.pick(&[0, 0, u64::MAX, random, random, random << 61]);
        let sign = u64::from(self.percent(40));
        sign << (width - 1)
            | u64::from(exponent) << fraction_bits
            | fraction >> (64 - fraction_bits)
    }

    /// This many bytes, as words that read as interesting values of every type.
    pub fn words(&mut self, length: u32) -> Vec<u64> {
        let mut word = || match self.pick(&[Type::I32, Type::I32, Type::I64, Type::F32, Type::F64])
        {
            of @ (Type::I32 | Type::F32) => self.bits(of) | self.bits(of) << 32,
            of => self.bits(of),
        };
        (0..length / 8).map(|_| word()).collect()
    }
}
