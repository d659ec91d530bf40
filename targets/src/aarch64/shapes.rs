//! The immediate of a row on vectors, and its bits.

use super::formats::Format;
use thimble_core::ir::Lanes;

/// Which lanes a row works on, and which of its variants it is.
#[derive(Clone, Copy, Default)]
pub struct Shape {
    /// The base-2 logarithm of a lane's bytes. If the row has two sizes, it is the smaller.
    pub size: u32,
    pub is_unsigned: bool,
    pub is_high: bool,
    /// A count, or a lane.
    pub number: u32,
    /// The lane that is read, where another is written.
    pub source: u32,
}

impl Shape {
    pub fn of(lanes: Lanes) -> Self {
        Self { size: lanes.bytes().ilog2(), ..Self::default() }
    }

    pub fn at(self, number: usize) -> Self {
        Self { number: number as u32, ..self }
    }

    pub fn immediate(self) -> i32 {
        let variant = u32::from(self.is_unsigned) | u32::from(self.is_high) << 1;
        (self.size | variant << 2 | self.number << 4 | self.source << 12) as i32
    }

    pub fn from_immediate(immediate: i32) -> Self {
        let bits = immediate as u32;
        let (is_unsigned, is_high) = (bits & 4 != 0, bits & 8 != 0);
        Self { size: bits & 3, is_unsigned, is_high, number: bits >> 4 & 0xff, source: bits >> 12 }
    }

    /// Its part of an instruction's word, if the format has room for it.
    pub fn bits(self, format: Format) -> Option<u32> {
        use Format::*;
        let Self { size, is_unsigned, is_high, number, source } = self;
        let (width, count) = (8 << size, 16 >> size);
        let sizes = match format {
            ShortLanes | EitherSign | Long | LongLeft | ShortSplat | ShortLane => 0..3,
            FloatLanes => 2..4,
            ByteCount => 0..1,
            NarrowLane => 0..2,
            WordLane => 2..3,
            DoubleLane => 3..4,
            _ => 0..4,
        };
        let lane = (2 * number + 1) << size << 16;
        let (numbers, bits) = match format {
            FloatLanes => (0..1, (size & 1) << 22),
            Left | LongLeft => (0..width, (width + number) << 16),
            Right => (1..width + 1, (2 * width).wrapping_sub(number) << 16),
            ByteCount => (0..16, number << 11),
            ShortSplat => (0..1, lane),
            Lane | NarrowLane | ShortLane | WordLane | DoubleLane => (0..count, lane),
            TwoLanes => (0..count, lane | source << size << 11),
            LoadedLanes => (0..1, size << 10),
            // A doubleword is spelled as a word, with the lowest bit of its offset set.
            AccessedLane => {
                let offset = number << size | u32::from(size == 3);
                (0..count, size.min(2) << 14 | (offset & 7) << 10 | (offset & 8) << 27)
            }
            _ => (0..1, size << 22),
        };
        let has_halves = matches!(format, Long | LongLeft);
        let fits = sizes.contains(&size)
            && numbers.contains(&number)
            && source < if format == TwoLanes { count } else { 1 }
            && (!is_high || has_halves)
            && (!is_unsigned || has_halves || matches!(format, EitherSign | AnyEitherSign | Right));
        fits.then_some(bits | u32::from(is_unsigned) << 29 | u32::from(is_high) << 30)
    }
}
