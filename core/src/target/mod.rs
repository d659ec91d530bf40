//! What a target tells the rest of the compiler.
//!
//! Only Thimble's own crates may use this module: it is not stable. [`Target`] itself is.

mod assembly;
mod tuning;

pub use crate::emit::frame::{FrameLayout, Frames};
pub use crate::emit::{Assembly, DetourSite, Detours, Encoder, Encoding, Sink, Stub};
pub use crate::lower::pattern;
pub use crate::machine::{
    Abi, Class, Description, DoubtfulAccesses, IfImages, IfVectors, Machine, Processor, Spelling,
    Syntax, Variadics, VectorUnit,
};
pub use assembly::{AssemblyWriter, write_template};
pub use tuning::{IfThorough, Tuning};

use crate::arena::Arena;
use crate::error::Failure;
use crate::ir::{Function, Inst, InstId};

/// A machine and the options chosen for it. The `thimble-targets` crate makes these.
///
/// A target cannot be changed:
///
/// ```compile_fail,E0594
/// fn claim_native(target: &mut thimble_core::Target) {
///     target.abi.native = true;
/// }
/// ```
#[derive(Clone, Copy)]
pub struct Target {
    // Private, as sandboxed code is called safely and these decide its bytes.
    description: Description,
    backend: &'static Backend,
}

#[doc(hidden)]
impl core::ops::Deref for Target {
    type Target = Description;

    #[inline(always)]
    fn deref(&self) -> &Description {
        &self.description
    }
}

impl Target {
    /// # Safety
    ///
    /// The machine's tables and hooks must turn IR into code that means the same, and `abi.native`
    /// must be set only if this program can call that code.
    #[doc(hidden)]
    #[allow(unsafe_code)]
    pub const unsafe fn new(description: Description, backend: &'static Backend) -> Self {
        Self { description, backend }
    }

    #[doc(hidden)]
    pub fn backend(&self) -> &'static Backend {
        self.backend
    }

    /// The architecture's name, such as `riscv32`.
    pub fn name(&self) -> &'static str {
        self.machine.name
    }

    /// The size of a pointer.
    pub fn pointer_bytes(&self) -> u32 {
        self.machine.pointer.bytes()
    }

    /// Whether this program runs on that architecture and ABI, and so can call the code.
    pub fn is_native(&self) -> bool {
        self.abi.native
    }
}

#[cfg(feature = "images")]
impl From<&Target> for Processor {
    fn from(target: &Target) -> Self {
        target.processor.0
    }
}

#[cfg(feature = "images")]
impl From<Target> for Processor {
    fn from(target: Target) -> Self {
        target.processor.0
    }
}

impl core::fmt::Debug for Target {
    fn fmt(&self, formatter: &mut core::fmt::Formatter) -> core::fmt::Result {
        formatter.write_str(self.name())
    }
}

/// A pass of the target's own.
pub type TargetPass = fn(&mut Function, &mut Arena) -> Result<(), Failure>;
/// Checks the packet that starts at an instruction, and names the rule that it breaks.
pub type PacketCheck = fn(&Function, InstId) -> Result<(), &'static str>;
/// The code that goes with a [`Machine`].
pub struct Backend {
    /// From [`pattern_table!`](crate::pattern_table).
    pub patterns: pattern::Table,
    /// Makes a conditional branch test the opposite, if it can.
    pub invert_branch: fn(&mut Inst) -> bool,
    pub frames: Frames,
    pub encoder: Encoder,

    /// The `machine-peephole` pass, on selected SSA. Optional.
    pub peephole: Option<TargetPass>,
    /// The `late-peephole` pass, after `frame` and before `block-layout`. Optional.
    pub late_peephole: Option<TargetPass>,
    /// The `alignment-tests` pass, after `block-layout`. Optional.
    pub share_alignment_tests: Option<TargetPass>,
    /// The `packetizer` pass, after `block-layout`. Required where it exists.
    pub packetize: Option<TargetPass>,
    pub tuning: IfThorough,
    pub check_packet: Option<PacketCheck>,

    /// Present with the machine's [`Syntax`].
    pub write_assembly: Option<AssemblyWriter>,
}
