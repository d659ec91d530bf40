//! The names of the steps of compilation.

use core::fmt;

macro_rules! passes {
    ($($(#[$about:meta])* $pass:ident $name:literal $(| $alias:literal)* $(if $feature:literal)?;)*) => {
        /// A step of compilation.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[cfg_attr(feature = "defmt", derive(defmt::Format))]
        #[non_exhaustive]
        pub enum Pass { $($(#[$about])* $(#[cfg(feature = $feature)])? $pass,)* }

        impl Pass {
            /// Every step, in the order in which they run.
            #[doc(hidden)]
            pub const ALL: &[Self] = &[$($(#[cfg(feature = $feature)])? Self::$pass),*];

            /// The name that `--passes` takes.
            pub const fn name(self) -> &'static str {
                match self { $($(#[cfg(feature = $feature)])? Self::$pass => $name,)* }
            }

            /// The pass with this name, or with this name in LLVM.
            #[doc(hidden)]
            pub fn from_name(name: &str) -> Option<Self> {
                match name { $($(#[cfg(feature = $feature)])? $name $(| $alias)* => Some(Self::$pass),)* _ => None }
            }
        }
    };
}

passes! {
    /// The front end's calls to the builder, and SSA construction.
    Build "build";
    /// Turns the operations on vectors that the target lacks into operations on words and lanes.
    VectorLowering "vector-lowering" if "vectors";
    /// Folds constants, simplifies, and drops checks that cannot fail.
    Combine "combine";
    /// Deletes the branches on constants, and the code that only they reach.
    BranchFolding "branch-folding";
    /// Gives a load the value that an earlier store or load has, past stores that cannot change it.
    LoadForwarding "load-forwarding" if "o2";
    /// On a 32-bit machine, works on the words that 64-bit values are extended from.
    Narrowing "narrowing" if "o2";
    /// Deletes dead code, and gives back the rows of its registers.
    Compaction "compaction" if "o2";
    /// Tests once that a loop stays in the memory, and runs a copy that steps pointers and has no checks.
    LoopVersioning "loop-versioning" if "o2";
    /// Rewrites what the target cannot select, and lowers calls.
    Legalizer "legalizer";
    /// Replaces generic operations by the target's instructions.
    InstructionSelect "instruction-select";
    /// Reuses values that were already computed.
    MachineCse "machine-cse";
    /// Moves constants next to their uses.
    Localizer "localizer";
    /// Moves invariant instructions out of loops.
    MachineLicm "machine-licm" | "early-machinelicm" | "machinelicm";
    /// The target's own rewrites on SSA.
    MachinePeephole "machine-peephole" | "peephole-opt";
    /// Deletes instructions whose results are never needed.
    DeadCode "dead-code" | "dead-mi-elimination";
    /// Puts other work between a slow instruction and the reader of its result.
    Scheduler "scheduler" if "o2";
    /// Turns phis and tied operands into copies.
    PhiElimination "phi-elimination" | "phi-node-elimination";
    /// Joins the two sides of copies.
    RegisterCoalescer "register-coalescer";
    /// Moves a copy that every successor makes into their predecessor.
    CopyHoisting "copy-hoisting" | "hexagon-move-phicopy";
    /// Overlaps the rounds of a counted loop, on a target with packets.
    Pipeliner "pipeliner" if "o2";
    /// Assigns registers by weight, and splits and spills what does not fit.
    Regalloc "regalloc" | "greedy";
    /// Assigns registers in one walk, and keeps values that cross a merge in the frame.
    RegallocFast "regalloc-fast" | "regallocfast";
    /// Forwards and deletes copies between physical registers.
    MachineCp "machine-cp";
    /// Lays out the frame, and adds the prologue and epilogues.
    Frame "frame" | "prologepilog";
    /// The target's own rewrites on physical registers.
    LatePeephole "late-peephole";
    /// Orders the blocks, and deletes jumps to the next one.
    BlockLayout "block-layout" | "block-placement";
    /// The target's own rewrites of inner loops, such as accesses that step their pointers.
    LoopTuning "loop-tuning" if "o2";
    /// Lets one test of alignment stand for the accesses that follow it.
    AlignmentTests "alignment-tests";
    /// Groups instructions into packets.
    Packetizer "packetizer" | "hexagon-packetizer";
    /// Relaxes branches and writes the bytes.
    Emit "emit";
}

impl fmt::Display for Pass {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.name())
    }
}
