//! 32-bit and 64-bit RISC-V.
//!
//! ```
//! use thimble_targets::riscv::RiscV;
//!
//! let target: thimble_core::Target = RiscV::rv32imac().zbb(true).reserve(9)?.into();
//! assert_eq!(target.name(), "riscv32");
//! # Ok::<(), thimble_targets::OptionError>(())
//! ```

// Opcodes keep LLVM's spelling.
#![allow(non_upper_case_globals)]

mod alignment;
mod encode;
mod frame;
mod instructions;
mod literals;
mod native;
#[cfg(feature = "workstation")]
pub(crate) mod object;
mod patterns;
#[cfg(any(target_arch = "riscv32", target_arch = "riscv64", doc))]
mod platform;
mod registers;
mod stubs;
#[cfg(feature = "text")]
mod syntax;
mod timing;

#[cfg(any(target_arch = "riscv32", target_arch = "riscv64", doc))]
pub use alignment::stepping::finish_misaligned_access;
#[cfg(any(target_arch = "riscv32", target_arch = "riscv64", doc))]
pub use {crate::cores::SeveralCores, platform::SingleCore};

use crate::OptionError;
use crate::shared::{bit_if, reservable};
use registers::*;
use thimble_core::Target;
use thimble_core::ir::{ClassId, Kind, Units, linked};
use thimble_core::target::{
    Abi, Backend, Description, Detours, DoubtfulAccesses, Encoder, Frames, IfImages, IfThorough,
    IfVectors, Machine, Processor, Tuning, Variadics, pattern,
};

/// The bits of `Target::features`. A row can name the first eight.
mod features {
    pub const BASE: u16 = 1 << 0;
    pub const M: u16 = 1 << 1;
    pub const F: u16 = 1 << 2;
    pub const D: u16 = 1 << 3;
    pub const ZBA: u16 = 1 << 4;
    pub const ZBB: u16 = 1 << 5;
    /// Zbb on RV32, where two of its instructions have encodings of their own.
    pub const ZBB_32: u16 = 1 << 6;
    pub const A: u16 = 1 << 7;
    pub const RV64: u16 = 1 << 8;
    pub const MISALIGNED_HANDLER: u16 = 1 << 9;
    pub const C: u16 = 1 << 10;
}

/// Which floats the C calling convention passes in float registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FloatAbi {
    /// None: `ilp32` and `lp64`.
    Soft = 0,
    /// `f32`: `ilp32f` and `lp64f`.
    Single = 4,
    /// Both: `ilp32d` and `lp64d`.
    Double = 8,
}

/// The options of a RISC-V target. It converts into a [`Target`].
#[derive(Clone, Copy)]
#[must_use]
pub struct RiscV {
    // Chosen by the constructor and `f`, so that an image links only what it can use.
    variant: &'static Variant,
    features: u16,
    /// `None` is that of this very build.
    float_abi: Option<FloatAbi>,
    strict_alignment: bool,
    reserved: u32,
}

impl RiscV {
    const fn new(variant: &'static Variant, features: u16, float_abi: FloatAbi) -> Self {
        let features = features | features::BASE | features::M | features::A | features::C;
        let float_abi = Some(float_abi);
        Self { variant, features, float_abi, strict_alignment: true, reserved: RESERVED }
    }

    /// RV32IMAC with the `ilp32` convention.
    pub const fn rv32imac() -> Self {
        Self::new(&RV32, 0, FloatAbi::Soft)
    }

    /// RV64GC with the `lp64d` convention.
    pub const fn rv64gc() -> Self {
        Self::new(&RV64, features::RV64 | features::F | features::D, FloatAbi::Double)
    }

    /// The width, extensions and convention that this program was built for.
    #[cfg(any(target_arch = "riscv32", target_arch = "riscv64", doc))]
    pub const fn native() -> Self {
        const { Self::for_this_build() }
    }

    #[cfg(any(target_arch = "riscv32", target_arch = "riscv64", doc))]
    const fn for_this_build() -> Self {
        let base = if cfg!(target_arch = "riscv32") { Self::rv32imac() } else { Self::rv64gc() };
        Self { float_abi: None, ..base }
            .m(cfg!(target_feature = "m"))
            .a(cfg!(target_feature = "a"))
            .c(cfg!(target_feature = "c"))
            .f(native::HAS_F)
            .d(native::HAS_D)
            .zba(cfg!(target_feature = "zba"))
            .zbb(cfg!(target_feature = "zbb"))
    }

    const fn switch(mut self, features: u16, on: bool) -> Self {
        self.features = if on { self.features | features } else { self.features & !features };
        self
    }

    /// Multiplication and division. Without it they call helpers.
    pub const fn m(self, on: bool) -> Self {
        self.switch(features::M, on)
    }

    /// Atomic updates. Without them the builder has only atomic loads, stores and fences.
    pub const fn a(self, on: bool) -> Self {
        self.switch(features::A, on)
    }

    /// Compressed encodings.
    pub const fn c(self, on: bool) -> Self {
        self.switch(features::C, on)
    }

    /// Instructions on `f32`. Switching them off switches off `d` too, but keeps the convention.
    pub const fn f(mut self, on: bool) -> Self {
        if on && self.features & features::RV64 == 0 {
            self.variant = &RV32_WITH_FLOATS;
        }
        self.switch(if on { features::F } else { features::F | features::D }, on)
    }

    /// Instructions on `f64`. Switching them on switches on `f` too.
    pub const fn d(self, on: bool) -> Self {
        if on { self.f(true) } else { self }.switch(features::D, on)
    }

    /// Shift-and-add instructions.
    pub const fn zba(self, on: bool) -> Self {
        self.switch(features::ZBA, on)
    }

    /// Bit counts, rotates, minimum and maximum.
    pub const fn zbb(self, on: bool) -> Self {
        self.switch(features::ZBB, on)
    }

    /// Never makes a misaligned access, which is the default: on many cores one faults or is emulated.
    pub const fn strict_align(self, on: bool) -> Self {
        Self { strict_alignment: on, ..self }
    }

    /// Leaves out every test of alignment, for a firmware whose exception handler finishes a
    /// misaligned access with [`finish_misaligned_access`]. An access that is said to be misaligned
    /// still goes byte by byte, which is far quicker than an exception.
    pub const fn misaligned_handler(self, on: bool) -> Self {
        self.switch(features::MISALIGNED_HANDLER, on)
    }

    /// Chooses the convention, and switches on the instructions that it needs.
    ///
    /// If those are switched off afterwards, the convention narrows to the registers that remain.
    pub const fn float_abi(self, float_abi: FloatAbi) -> Self {
        let chosen = Self { float_abi: Some(float_abi), ..self };
        match float_abi {
            FloatAbi::Soft => chosen,
            FloatAbi::Single => chosen.f(true),
            FloatAbi::Double => chosen.d(true),
        }
    }

    /// Keeps generated code from touching register `x<number>`.
    ///
    /// # Errors
    ///
    /// `x0` to `x2`, `x10` to `x17`, `x25` to `x27` and `x31` have fixed jobs.
    pub fn reserve(self, number: u8) -> Result<Self, OptionError> {
        Ok(Self { reserved: self.reserved | reservable(number, IN_USE)?, ..self })
    }

    /// Switches `m`, `a`, `c`, `f`, `d`, `zba`, `zbb`, `strict-align` or `misaligned-handler`.
    ///
    /// # Errors
    ///
    /// Any other name is unknown.
    pub fn feature(self, name: &str, on: bool) -> Result<Self, OptionError> {
        Ok(match name {
            "m" => self.m(on),
            "a" => self.a(on),
            "c" => self.c(on),
            "f" => self.f(on),
            "d" => self.d(on),
            "zba" => self.zba(on),
            "zbb" => self.zbb(on),
            "strict-align" => self.strict_align(on),
            "misaligned-handler" => self.misaligned_handler(on),
            _ => return Err(OptionError::UnknownFeature),
        })
    }
}

impl core::fmt::Debug for RiscV {
    fn fmt(&self, formatter: &mut core::fmt::Formatter) -> core::fmt::Result {
        formatter.write_str(self.variant.machine.name)
    }
}

/// The size of a float register: 0, 4 or 8.
const fn float_register_bytes(features: u16) -> u8 {
    4 * ((features & features::F != 0) as u8 + (features & features::D != 0) as u8)
}

impl RiscV {
    /// The widest float that the convention passes in a register, and whether this program shares it.
    #[inline(always)]
    fn convention(&self) -> (u8, bool) {
        let native_abi = native::float_abi();
        let chosen = self.float_abi.unwrap_or(native_abi);
        let float_bytes = float_register_bytes(self.features).min(chosen as u8);
        let same_width = cfg!(any(target_arch = "riscv32", target_arch = "riscv64"))
            && !cfg!(target_abi = "ilp32e")
            && (self.features & features::RV64 != 0) == (usize::BITS == 64);
        (float_bytes, same_width && float_bytes == native_abi as u8)
    }
}

impl From<RiscV> for Processor {
    // In line, so that the options' pointer to the compiler is seen to be unused.
    #[inline(always)]
    #[allow(unsafe_code)]
    fn from(options: RiscV) -> Self {
        let has = |feature| options.features & feature != 0;
        let (float_bytes, is_native) = options.convention();
        let convention = bit_if(has(features::F), Self::SINGLES)
            | bit_if(has(features::D), Self::DOUBLES)
            | bit_if(float_bytes >= 4, Self::PASSES_SINGLES)
            | bit_if(float_bytes >= 8, Self::PASSES_DOUBLES);
        let abilities = bit_if(!options.strict_alignment, Self::MISALIGNED_ACCESSES)
            | bit_if(has(features::MISALIGNED_HANDLER), Self::MISALIGNED_HANDLER)
            | bit_if(has(features::M), Self::M)
            | bit_if(has(features::A), Self::A)
            | bit_if(has(features::C), Self::C)
            | bit_if(has(features::ZBA), Self::ZBA)
            | bit_if(has(features::ZBB), Self::ZBB);
        let architecture = if has(features::RV64) { Self::RISCV64 } else { Self::RISCV32 };
        let processor = Self::new(architecture, convention, abilities, options.reserved);
        // SAFETY: both follow the build. Any core may be given strict code, which needs the routine.
        unsafe { processor.native_if(is_native, alignment::stepping::ROUTINE) }
    }
}

impl From<RiscV> for Target {
    #[allow(unsafe_code)]
    fn from(options: RiscV) -> Self {
        let has = |feature| options.features & feature != 0;
        let class = |feature, class| if has(feature) { class } else { ClassId::NONE };
        let register_bytes = float_register_bytes(options.features);
        let (float_bytes, native) = options.convention();
        let kept_floats = if float_bytes == 0 { 0 } else { CALLEE_SAVED };
        // A callee keeps only as much of a register as the convention knows of.
        let clobbered_floats = if float_bytes < register_bytes { u32::MAX } else { !CALLEE_SAVED };
        let floats = if has(features::F) { u32::MAX } else { 0 };
        let features =
            options.switch(features::ZBB_32, has(features::ZBB) && !has(features::RV64)).features;
        let description = Description {
            machine: &options.variant.machine,
            features,
            vectors: IfVectors::new(None),
            legal: options.variant.backend.patterns.legal(features),
            strict_alignment: options.strict_alignment,
            classes: [
                GPR,
                class(features::RV64, GPR),
                class(features::F, FPR32),
                class(features::D, FPR64),
            ],
            processor: IfImages::new(|| options.into()),
            abi: Abi {
                general: (FIRST_ARGUMENT.unit(), 8),
                float: (FIRST_ARGUMENT.unit(), if float_bytes == 0 { 0 } else { 8 }),
                float_bytes,
                floats_overflow_to_general: true,
                aligned_pairs: false,
                variadics: Variadics::InGeneralRegisters,
                splits_mixed_structures: true,
                native,
            },
            reserved: Units([options.reserved, !floats, 0]),
            call_clobbered: Units([CALLER_SAVED, clobbered_floats & floats, 0]),
            saved: Units([CALLEE_SAVED | LINK.mask(), kept_floats, 0]),
            routine: (options.strict_alignment && !has(features::MISALIGNED_HANDLER))
                .then_some(alignment::stepping::ROUTINE)
                .flatten(),
        };
        // SAFETY: the machine is this module's own, and `native` follows the build.
        unsafe { Self::new(description, &options.variant.backend) }
    }
}

const INTEGER_32: u16 = !(features::RV64 | features::F | features::D);
static RV32: Variant = variant::<INTEGER_32>(patterns::RV32);
static RV32_WITH_FLOATS: Variant = variant::<{ !features::RV64 }>(patterns::RV32_WITH_FLOATS);
static RV64: Variant = variant::<{ !features::ZBB_32 }>(patterns::RV64);

struct Variant {
    machine: Machine,
    backend: Backend,
}

/// What serves any choice among the `POSSIBLE` features.
const fn variant<const POSSIBLE: u16>(patterns: pattern::Table) -> Variant {
    Variant { machine: machine::<POSSIBLE>(), backend: backend::<POSSIBLE>(patterns) }
}

const fn machine<const POSSIBLE: u16>() -> Machine {
    let (name, pointer, classes) = match POSSIBLE & features::RV64 {
        0 => ("riscv32", Kind::P32, CLASSES_32),
        _ => ("riscv64", Kind::P64, CLASSES_64),
    };
    Machine {
        name,
        pointer,
        rows: instructions::rows(POSSIBLE),
        classes,
        preference: PREFERENCE,
        allows_renaming: true,
        stack_pointer: STACK_POINTER,
        link: LINK,
        zero: ZERO,
        constant: Units::of(STACK_POINTER).with(ZERO),
        context: CONTEXT,
        memory_base: MEMORY_BASE,
        memory_size: MEMORY_SIZE,
        jump: instructions::PseudoBR,
        near_reach_bytes: 1 << 20,
        has_packets: false,
        doubtful_accesses: if linked::CONVENTIONS {
            DoubtfulAccesses::TestedOrShared
        } else {
            DoubtfulAccesses::Split
        },
        #[cfg(feature = "text")]
        syntax: Some(&syntax::SYNTAX),
        #[cfg(not(feature = "text"))]
        syntax: None,
    }
}

const fn backend<const POSSIBLE: u16>(patterns: pattern::Table) -> Backend {
    Backend {
        patterns,
        invert_branch: encode::invert_branch,
        frames: Frames {
            frame_bytes: frame::frame_bytes,
            prologue: frame::prologue,
            epilogue: frame::epilogue,
            finalize: frame::finalize,
        },
        encoder: Encoder {
            encode: encode::encode::<POSSIBLE>,
            write_run: Some(encode::write_run::<POSSIBLE>),
            // Those of `c.beqz` and `beq`, less the test of alignment that may come first.
            sure_reach: [1 << 8, (1 << 12) - 8],
            patch: None,
            relink: encode::relink,
            stub: stubs::stub::<POSSIBLE>,
            pauser: if thimble_core::ir::linked::CONVENTIONS {
                Some(stubs::pauser::<POSSIBLE>)
            } else {
                None
            },
            detours: match linked::CONVENTIONS {
                false => None,
                true => Some(
                    const {
                        &Detours::new(
                            encode::detour::<POSSIBLE>,
                            Some(encode::shared_routines::<POSSIBLE>),
                        )
                    },
                ),
            },
            place_literals: match POSSIBLE & (features::RV64 | features::D) {
                0 => None,
                _ => Some(literals::place::<POSSIBLE>),
            },
        },
        peephole: None,
        late_peephole: None,
        share_alignment_tests: if linked::CONVENTIONS {
            Some(alignment::sharing::run)
        } else {
            None
        },
        packetize: None,
        tuning: IfThorough::new(Tuning {
            counts_down: false,
            delay: timing::delay,
            look_ahead: 8,
            pipeline_loops: None,
            tune_loops: None,
        }),
        check_packet: None,
        #[cfg(feature = "text")]
        write_assembly: Some(syntax::write_assembly),
        #[cfg(not(feature = "text"))]
        write_assembly: None,
    }
}
