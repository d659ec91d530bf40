//! How a target's instructions and registers are spelled, in MIR and in assembly.

use super::{Abi, Reg};
use core::fmt::{self, Write};

/// One row's spellings.
#[derive(Clone, Copy)]
pub struct Spelling {
    /// LLVM's name for the opcode. Rows that share one differ in a literal operand.
    pub name: &'static str,
    /// For `write_template`: `{0}` to `{3}` are registers, `{n0}` to `{n3}` slots as signed
    /// numbers, `{i}` the immediate, `{w}` the 64-bit constant and `{p}` the place. The target
    /// fills anything else between braces.
    pub assembly: &'static str,
    /// The MIR operands after the opcode, in LLVM's order and separated by commas: `r1` is the
    /// register in a slot, `n2` a slot as a signed number, `i` the immediate, `i/4` the immediate
    /// over a scale, `w` the 64-bit constant and `p` the place. Anything else must stand as
    /// written. Definitions, lists and the row's implicit operands are not listed.
    pub operands: &'static str,
}

pub struct Syntax {
    /// One for each of the target's own rows.
    pub instructions: &'static [Spelling],
    /// LLVM's name for each class.
    pub classes: &'static [&'static str],
    /// Other names that LLVM has for nearly the same class, and the name that they read as.
    pub class_aliases: &'static [(&'static str, &'static str)],
    /// LLVM's names for the general and second register banks.
    pub banks: [&'static str; 2],
    /// The sub-register indices of the low and high part.
    pub parts: [&'static str; 2],
    /// What starts a comment in assembly.
    pub comment: &'static str,
    /// The register mask on a call.
    pub call_mask: fn(&Abi) -> &'static str,
    /// Writes a physical register's MIR name without the `$`, or fails if there is no such register.
    pub write_register: fn(Reg, &mut dyn Write) -> fmt::Result,
}
