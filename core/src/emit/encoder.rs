//! What the emitter asks of a target.

use super::{Assembly, Detours, Encoding};
use crate::error::Failure;
use crate::ir::{Function, Inst, InstId};
use crate::machine::Description;

#[derive(Clone, Copy)]
pub struct Encoder {
    /// Appends an instruction's shortest encoding, or gives `Failure::UNENCODABLE`.
    ///
    /// The number is the distance in bytes from the start of its packet to its place. The size
    /// must not shrink as that grows in either direction. For a label or a symbol it is zero, and
    /// the size depends only on [`Function::far`]: `relink` supplies the distance.
    pub encode: fn(&Function, InstId, i32, &mut Encoding) -> Result<(), Failure>,
    /// A quicker way to the same bytes, for a run of instructions.
    pub write_run: Option<RunWriter>,
    /// For an encoding of two bytes and for a longer one: no distance of fewer bytes than this
    /// makes it grow.
    pub sure_reach: [u16; 2],
    /// Spares a machine with packets the encoding of a whole packet for each new distance.
    pub patch: Option<Patcher>,
    /// In the packet that starts the slice, sets the distance of the jump to a label or call of a
    /// symbol. Gives the old one, or `None` if it is out of reach. The flag is `Function::far`.
    pub relink: fn(&mut [u8], bool, i32) -> Option<i32>,
    pub stub: fn(&Description, Stub, &mut Encoding),
    /// Writes the context's `pauser`. It saves all that a call may change, calls the context's
    /// `pause_handler`, restores everything, and jumps to the handler's result.
    pub pauser: Option<WritePauser>,
    /// For rows that have `flag::DETOURS`.
    pub detours: Option<&'static Detours>,
    /// Runs just before emission, so it is also where a target keeps instructions apart.
    pub place_literals: Option<LiteralPlacer>,
}

/// Writes the instructions from this one on, up to the first that has a place or a detour, does
/// not fit, or is declined for any other reason. Gives that one, and how many bytes it wrote.
pub type RunWriter = fn(&Function, InstId, &mut [u8]) -> (InstId, usize);
/// Sets the distance in the bytes that `encode` gave for an instruction at distance zero, and says
/// so. It must decline if `encode` would give another size, and may decline at any time.
pub type Patcher = fn(&Inst, i32, &mut [u8]) -> bool;
/// Appends constants to the code, and makes instructions load them where they would have built them.
pub type LiteralPlacer = fn(&mut Function, &mut Assembly) -> Result<(), Failure>;
/// Takes code, piece by piece.
pub type Sink<'s> = dyn FnMut(&[u8]) -> Result<(), Failure> + 's;

/// A fixed piece of code that the emitter asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stub {
    /// Called with a callee in the second argument register. Fills the context's `entry` words,
    /// then jumps to the callee with the first argument and the return address untouched.
    Enter,
    /// Jumps to the context's `unwinder`.
    Unwind,
    /// The unwinder. Calls the context's `trap_observer`, and returns its result from the innermost
    /// `Enter`.
    Leave,
    /// Copies the link register to the second argument register, before a `Trap` overwrites it.
    KeepLink,
    /// Stores the link register in the context, and calls its `pauser`.
    Pause,
    /// Calls the `Unwind` stub at this distance, which is negative. The emitter puts the trap
    /// code's four bytes where the call would return to.
    Trap(i32),
    /// Raises the hardware's breakpoint or illegal-instruction exception.
    Halt,
}

pub type WritePauser = fn(&Description, &mut Sink) -> Result<(), Failure>;
