//! What some target or tool in this build can make. The passes' code for the rest is left out of
//! an image, and gives the same results either way.

/// Operands that name part of a virtual register, pairs of registers, and `undef` operands.
pub const REGISTER_PARTS: bool = cfg!(feature = "register-parts");
/// Rows that read or write special units implicitly.
pub const FLAGS: bool = cfg!(feature = "flags");
pub const PACKETS: bool = cfg!(feature = "packets");
/// Conventions other than C's: pinned registers, bounds checks, traps that unwind, and accesses that
/// test their alignment as they run.
pub const CONVENTIONS: bool = cfg!(feature = "sandbox");
/// Jumps from one region into a row of jumps to others.
pub const JUMP_ROWS: bool = CONVENTIONS || cfg!(feature = "specialise");
/// Atomic accesses and fences.
pub const ATOMICS: bool = cfg!(feature = "atomics");
/// Tail calls, calls with two results, and variadic calls.
pub const FULL_CALLS: bool = cfg!(feature = "full-calls");
/// `-O2`.
pub const O2: bool = cfg!(feature = "o2");
/// 128-bit vectors.
pub const VECTORS: bool = cfg!(feature = "vectors");
/// Listings and maps of the code.
pub const POSITIONS: bool = cfg!(feature = "positions");
/// What only the text form makes, such as physical registers that live across blocks.
pub const TEXT: bool = cfg!(feature = "text");
