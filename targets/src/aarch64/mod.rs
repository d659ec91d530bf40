//! 64-bit Arm, little-endian, from Armv8.0-A on.
//!
//! ```
//! use thimble_targets::aarch64::AArch64;
//!
//! let target: thimble_core::Target = AArch64::new().fp(false).reserve(29)?.into();
//! assert_eq!(target.name(), "aarch64");
//! # Ok::<(), thimble_targets::OptionError>(())
//! ```

// Opcodes keep LLVM's spelling.
#![allow(non_upper_case_globals)]

mod alignment;
mod atomics;
mod encode;
mod errata;
mod formats;
mod frame;
mod immediates;
mod instructions;
mod literals;
mod patterns;
mod peephole;
#[cfg(any(target_arch = "aarch64", doc, test))]
mod platform;
mod registers;
mod shapes;
mod stepping;
mod stubs;
#[cfg(feature = "text")]
mod syntax;
mod timing;

#[cfg(any(target_arch = "aarch64", all(doc, feature = "riscv")))]
pub use crate::cores::SeveralCores;
#[cfg(any(target_arch = "aarch64", doc))]
pub use platform::SingleCore;

use crate::OptionError;
use crate::shared::{bit_if, reservable};
use registers::*;
use thimble_core::Target;
use thimble_core::ir::{ClassId, Kind, Units};
use thimble_core::target::{
    Abi, Backend, Description, Detours, DoubtfulAccesses, Encoder, Frames, IfImages, IfThorough,
    IfVectors, Machine, Processor, Tuning, Variadics,
};

/// The one bit of `Target::features`.
const FLOAT: u16 = 1;

/// Whether this very build, if it is for AArch64, passes floats in float registers.
const NATIVE_FLOAT: bool = cfg!(target_feature = "neon");

/// Apple packs arguments on the stack, which AAPCS64 does not.
const IS_AAPCS64: bool = cfg!(all(
    target_arch = "aarch64",
    target_endian = "little",
    target_pointer_width = "64",
    not(target_vendor = "apple")
));

/// The options of an AArch64 target. It converts into a [`Target`].
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct AArch64 {
    fp: bool,
    strict_alignment: bool,
    reserved: u32,
}

impl AArch64 {
    /// Armv8.0-A with float registers, and the AAPCS64 convention.
    pub const fn new() -> Self {
        Self { fp: true, strict_alignment: true, reserved: RESERVED }
    }

    /// The convention that this program was built for. Alignment is strict, except on Linux
    /// and Android, whose kernels leave alignment faults off.
    #[cfg(any(target_arch = "aarch64", doc))]
    pub const fn native() -> Self {
        let is_lax = cfg!(any(target_os = "linux", target_os = "android"));
        Self::new().fp(NATIVE_FLOAT).strict_align(!is_lax)
    }

    /// Float and vector registers. Without them no instruction touches one: floats travel in
    /// general registers, as on `aarch64-unknown-none-softfloat`, and helpers do their arithmetic.
    pub const fn fp(self, on: bool) -> Self {
        Self { fp: on, ..self }
    }

    /// Never makes a misaligned access, which is the default. One faults while the MMU is off, in
    /// device memory, and when `SCTLR_ELx.A` is set.
    pub const fn strict_align(self, on: bool) -> Self {
        Self { strict_alignment: on, ..self }
    }

    /// Keeps generated code from touching register `x<number>`. `x18` is always left alone.
    ///
    /// # Errors
    ///
    /// `x0` to `x7`, `x16`, `x26` to `x28` and `x30` have fixed jobs, and there is no `x31`.
    pub fn reserve(self, number: u8) -> Result<Self, OptionError> {
        if number == XZR.unit() {
            return Err(OptionError::NoSuchRegister);
        }
        Ok(Self { reserved: self.reserved | reservable(number, IN_USE)?, ..self })
    }

    /// Switches `fp` or `strict-align`.
    ///
    /// # Errors
    ///
    /// Any other name is unknown.
    pub fn feature(self, name: &str, on: bool) -> Result<Self, OptionError> {
        match name {
            "fp" => Ok(self.fp(on)),
            "strict-align" => Ok(self.strict_align(on)),
            _ => Err(OptionError::UnknownFeature),
        }
    }
}

impl Default for AArch64 {
    fn default() -> Self {
        Self::new()
    }
}

impl From<AArch64> for Processor {
    #[allow(unsafe_code)]
    fn from(options: AArch64) -> Self {
        let floats = Self::SINGLES | Self::DOUBLES | Self::PASSES_SINGLES | Self::PASSES_DOUBLES;
        let abilities = bit_if(!options.strict_alignment, Self::MISALIGNED_ACCESSES);
        let processor =
            Self::new(Self::AARCH64, bit_if(options.fp, floats), abilities, options.reserved);
        // SAFETY: it follows the build.
        unsafe { processor.native_if(IS_AAPCS64 && options.fp == NATIVE_FLOAT, None) }
    }
}

impl From<AArch64> for Target {
    #[allow(unsafe_code)]
    fn from(options: AArch64) -> Self {
        let float_class = |class| if options.fp { class } else { ClassId::NONE };
        let floats = if options.fp { u32::MAX } else { 0 };
        let features = if options.fp { FLOAT } else { 0 };
        let description = Description {
            machine: &MACHINE,
            features,
            vectors: IfVectors::new(options.fp.then_some(&patterns::VECTOR_UNIT)),
            legal: BACKEND.patterns.legal(features),
            strict_alignment: options.strict_alignment,
            classes: [
                class::W_COMMON,
                class::X_COMMON,
                float_class(class::S),
                float_class(class::D),
            ],
            processor: IfImages::new(|| options.into()),
            abi: Abi {
                general: (0, 8),
                float: (0, if options.fp { 8 } else { 0 }),
                float_bytes: if options.fp { 8 } else { 0 },
                floats_overflow_to_general: false,
                aligned_pairs: false,
                variadics: Variadics::AsIfNamed,
                splits_mixed_structures: false,
                native: IS_AAPCS64 && options.fp == NATIVE_FLOAT,
            },
            reserved: Units([options.reserved, !floats, SP.mask()]),
            call_clobbered: Units([GENERAL_CLOBBERED, !FLOAT_SAVED & floats, NZCV.mask()]),
            saved: Units([GENERAL_SAVED, FLOAT_SAVED & floats, 0]),
            routine: None,
        };
        // SAFETY: the machine is this module's own, and `native` follows the build.
        unsafe { Self::new(description, &BACKEND) }
    }
}

static MACHINE: Machine = Machine {
    name: "aarch64",
    pointer: Kind::P64,
    rows: &instructions::ROWS,
    classes: &CLASSES,
    preference: PREFERENCE,
    allows_renaming: true,
    stack_pointer: SP,
    link: LR,
    zero: XZR,
    constant: Units::of(SP).with(XZR),
    context: CONTEXT,
    memory_base: MEMORY_BASE,
    memory_size: MEMORY_SIZE,
    jump: instructions::B,
    near_reach_bytes: 128 << 20,
    has_packets: false,
    doubtful_accesses: DoubtfulAccesses::TestedOrShared,
    #[cfg(feature = "text")]
    syntax: Some(&syntax::SYNTAX),
    #[cfg(not(feature = "text"))]
    syntax: None,
};

static BACKEND: Backend = Backend {
    patterns: patterns::TABLE,
    invert_branch: encode::invert_branch,
    frames: Frames {
        frame_bytes: frame::frame_bytes,
        prologue: frame::prologue,
        epilogue: frame::epilogue,
        finalize: frame::finalize,
    },
    encoder: Encoder {
        encode: encode::encode,
        write_run: None,
        // That of `tbz`, less the longest sequence that holds one.
        sure_reach: [(1 << 15) - 64; 2],
        patch: None,
        relink: encode::relink,
        stub: stubs::stub,
        pauser: if thimble_core::ir::linked::CONVENTIONS { Some(stubs::pauser) } else { None },
        detours: Some(&Detours::new(alignment::detour, Some(alignment::shared_routines))),
        place_literals: Some(|function, code| {
            literals::place(function, code)?;
            errata::separate_accesses_from_products(function);
            Ok(())
        }),
    },
    peephole: None,
    late_peephole: Some(peephole::run),
    share_alignment_tests: None,
    packetize: None,
    tuning: IfThorough::new(Tuning {
        counts_down: true,
        delay: timing::delay,
        look_ahead: 8,
        pipeline_loops: None,
        tune_loops: Some(stepping::run),
    }),
    check_packet: None,
    #[cfg(feature = "text")]
    write_assembly: Some(syntax::write_assembly),
    #[cfg(not(feature = "text"))]
    write_assembly: None,
};
