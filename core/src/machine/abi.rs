//! The convention that compiled code shares with the firmware.

/// The C calling convention.
///
/// Arguments take registers in order, and a result takes the first. A 64-bit value on a 32-bit
/// machine takes two. On the stack each takes a word or more, at its natural alignment.
#[derive(Clone, Copy)]
pub struct Abi {
    /// The units that carry arguments, in the general bank.
    pub general: (u8, u8),
    /// The same in the second bank, for floats: the first unit and the count.
    pub float: (u8, u8),
    /// The widest float that travels in a float register: 0, 4 or 8 bytes.
    pub float_bytes: u8,
    /// A float that finds no float register tries the general ones before the stack.
    pub floats_overflow_to_general: bool,
    /// Two registers start at an even one, and never straddle the last register and the stack.
    pub aligned_pairs: bool,
    pub variadics: Variadics,
    /// A structure of two floats that differ in size, or of a float and an integer, comes back as
    /// two arguments would go. Otherwise only two like floats do.
    pub splits_mixed_structures: bool,
    /// This very program uses the convention.
    pub native: bool,
}

/// Where the arguments go that a variadic function does not name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variadics {
    AsIfNamed,
    /// As integers, and a pair of registers starts at an even one.
    InGeneralRegisters,
    OnStack,
}
