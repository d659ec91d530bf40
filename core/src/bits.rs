//! Bit counts for cold code. Without an instruction for them, the built-in ones take some 80 bytes
//! at each use.

/// The position of the highest bit that is set, or 0 if none is.
#[inline(never)]
pub fn logarithm(mut value: u32) -> u32 {
    let mut position = 0;
    while value > 1 {
        (position, value) = (position + 1, value >> 1);
    }
    position
}

/// The greatest power of two that is no greater, or 1.
pub fn power_of_two_up_to(value: usize) -> usize {
    1 << logarithm(value as u32)
}

/// How many bits are set.
#[inline(never)]
pub fn count(value: u32) -> u32 {
    value.count_ones()
}
