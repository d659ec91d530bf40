//! Hexagon V60 and later, without the vector unit.
//!
//! ```
//! use thimble_targets::hexagon::Hexagon;
//!
//! let target: thimble_core::Target = Hexagon::v60().reserve(19)?.into();
//! assert_eq!(target.name(), "hexagon");
//! # Ok::<(), thimble_targets::OptionError>(())
//! ```

// Opcodes keep LLVM's spelling.
#![allow(non_upper_case_globals)]

mod atomics;
mod encode;
mod forms;
mod frame;
mod instructions;
mod layout;
mod packets;
mod patterns;
mod peephole;
mod pipeliner;
#[cfg(any(all(target_arch = "hexagon", feature = "nightly"), doc))]
mod platform;
mod registers;
mod stepping;
mod stubs;
#[cfg(feature = "text")]
mod syntax;
mod usage;
mod words;

#[cfg(any(all(target_arch = "hexagon", feature = "nightly"), doc))]
pub use platform::SingleCore;

use crate::OptionError;
use crate::shared::{bit_if, reservable};
use registers::*;
use thimble_core::Target;
use thimble_core::ir::{ClassId, Kind, Reg, Units};
use thimble_core::target::{
    Abi, Backend, Description, Detours, DoubtfulAccesses, Encoder, Frames, IfImages, IfThorough,
    IfVectors, Machine, Processor, Tuning, Variadics,
};

/// The bits of `Target::features`.
mod features {
    pub const HARDWARE_LOOPS: u16 = 1 << 0;
    pub const TINY_CORE: u16 = 1 << 1;
}

fn is_tiny(target: &Description) -> bool {
    target.features & features::TINY_CORE != 0
}

/// What an ELF object says about it.
#[cfg(feature = "workstation")]
pub(crate) fn object_machine(target: &Description) -> crate::elf::Machine {
    const V60: u32 = 0x60;
    const V67_TINY: u32 = 0x8067;
    let flags = if is_tiny(target) { V67_TINY } else { V60 };
    crate::elf::Machine { architecture: object::Architecture::Hexagon, flags, attributes: None }
}

/// The options of a Hexagon target. It converts into a [`Target`].
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Hexagon {
    hardware_loops: bool,
    tiny_core: bool,
    reserved: u32,
}

impl Hexagon {
    /// The instructions of V60, in packets of four. V67T and V71T also need [`Self::tiny_core`].
    pub const fn v60() -> Self {
        Self { hardware_loops: true, tiny_core: false, reserved: RESERVED }
    }

    /// The target that this program was built for. It is a tiny core if the target CPU or the
    /// feature `tinycore` says so, and also for a custom Rust target, whose CPU cannot be seen.
    #[cfg(any(target_arch = "hexagon", doc))]
    pub const fn native() -> Self {
        Self::v60().tiny_core(!cfg!(hexagon_full_core))
    }

    /// Runs counted inner loops on `loop0`. Switch it off if an interrupt can change `lc0` or `sa0`.
    pub const fn hardware_loops(self, on: bool) -> Self {
        Self { hardware_loops: on, ..self }
    }

    /// Makes only packets that the tiny cores, V67T and V71T, can run: three instructions, with one
    /// memory access and one multiplication at most. Every other core runs those too.
    pub const fn tiny_core(self, on: bool) -> Self {
        Self { tiny_core: on, ..self }
    }

    /// Keeps generated code from touching register `r<number>`.
    ///
    /// # Errors
    ///
    /// `r0` to `r5` and `r25` to `r31` have fixed jobs.
    pub fn reserve(self, number: u8) -> Result<Self, OptionError> {
        Ok(Self { reserved: self.reserved | reservable(number, IN_USE)?, ..self })
    }

    /// Switches `hardware-loops` or `tiny-core`.
    ///
    /// # Errors
    ///
    /// `strict-align` cannot be switched off, and any other name is unknown.
    pub fn feature(self, name: &str, on: bool) -> Result<Self, OptionError> {
        match name {
            "hardware-loops" => Ok(self.hardware_loops(on)),
            "tiny-core" => Ok(self.tiny_core(on)),
            "strict-align" if on => Ok(self),
            "strict-align" => Err(OptionError::FixedFeature),
            _ => Err(OptionError::UnknownFeature),
        }
    }
}

/// Linux has a convention of its own for variadic arguments.
const IS_LINUX: bool = cfg!(all(target_arch = "hexagon", target_env = "musl"));

impl From<Hexagon> for Processor {
    #[allow(unsafe_code)]
    fn from(options: Hexagon) -> Self {
        let abilities = bit_if(options.hardware_loops, Self::HARDWARE_LOOPS)
            | bit_if(!options.tiny_core, Self::FULL_CORE);
        let convention = bit_if(!IS_LINUX, Self::VARIADICS_ON_STACK);
        let processor = Self::new(Self::HEXAGON, convention, abilities, options.reserved);
        // SAFETY: it follows the build.
        unsafe { processor.native_if(cfg!(target_arch = "hexagon"), None) }
    }
}

impl From<Hexagon> for Target {
    #[allow(unsafe_code)]
    fn from(options: Hexagon) -> Self {
        let reserved_predicates = !PREDICATES | ALIGNED.mask();
        let features = bit_if(options.hardware_loops, features::HARDWARE_LOOPS)
            | bit_if(options.tiny_core, features::TINY_CORE);
        let description = Description {
            machine: &MACHINE,
            features,
            vectors: IfVectors::new(Some(&patterns::VECTOR_UNIT)),
            legal: BACKEND.patterns.legal(features),
            strict_alignment: true,
            classes: [WORD, PAIR, ClassId::NONE, ClassId::NONE],
            processor: IfImages::new(|| options.into()),
            abi: Abi {
                general: (FIRST_ARGUMENT.unit(), ARGUMENTS.count_ones() as u8),
                float: (0, 0),
                float_bytes: 0,
                floats_overflow_to_general: true,
                aligned_pairs: true,
                variadics: if IS_LINUX { Variadics::AsIfNamed } else { Variadics::OnStack },
                splits_mixed_structures: false,
                native: cfg!(target_arch = "hexagon"),
            },
            reserved: Units([options.reserved, reserved_predicates, special::ALL.into()]),
            call_clobbered: Units([CALLER_SAVED, PREDICATES, 0]),
            saved: Units([CALLEE_SAVED | LINK.mask(), 0, 0]),
            routine: None,
        };
        // SAFETY: the machine is this module's own, and `native` follows the build.
        unsafe { Self::new(description, &BACKEND) }
    }
}

static MACHINE: Machine = Machine {
    name: "hexagon",
    pointer: Kind::P32,
    rows: &instructions::ROWS,
    classes: CLASSES,
    preference: PREFERENCE,
    allows_renaming: true,
    stack_pointer: STACK_POINTER,
    link: LINK,
    zero: Reg::NONE,
    // Float instructions read the rounding mode, which generated code never changes.
    constant: Units([STACK_POINTER.mask(), 0, special::STATUS as u32]),
    context: CONTEXT,
    memory_base: MEMORY_BASE,
    memory_size: MEMORY_SIZE,
    jump: instructions::J2_jump,
    near_reach_bytes: 8 << 20,
    has_packets: true,
    doubtful_accesses: DoubtfulAccesses::Tested,
    #[cfg(feature = "text")]
    syntax: Some(&syntax::SYNTAX),
    #[cfg(not(feature = "text"))]
    syntax: None,
};

static BACKEND: Backend = Backend {
    patterns: patterns::TABLE,
    invert_branch: forms::invert_branch,
    frames: Frames {
        frame_bytes: frame::frame_bytes,
        prologue: frame::prologue,
        epilogue: frame::epilogue,
        finalize: frame::finalize,
    },
    encoder: Encoder {
        encode: encode::encode,
        write_run: Some(encode::write_run),
        // An address below the packet needs an extender, however near.
        sure_reach: [0; 2],
        patch: Some(encode::patch),
        relink: encode::relink,
        stub: stubs::stub,
        pauser: if thimble_core::ir::linked::CONVENTIONS { Some(stubs::pauser) } else { None },
        detours: Some(&Detours::new(packets::detour, None).sized_by(packets::detour_bytes)),
        place_literals: None,
    },
    peephole: Some(peephole::run),
    late_peephole: None,
    share_alignment_tests: None,
    packetize: Some(packets::run),
    tuning: IfThorough::new(Tuning {
        counts_down: true,
        // A result is for the next packet. Interleaved chains get registers of their own, and so can share packets.
        delay: |_, _| 2,
        look_ahead: 48,
        pipeline_loops: Some(pipeliner::run),
        tune_loops: Some(stepping::run),
    }),
    check_packet: Some(packets::check),
    #[cfg(feature = "text")]
    write_assembly: Some(syntax::write_assembly),
    #[cfg(not(feature = "text"))]
    write_assembly: None,
};
