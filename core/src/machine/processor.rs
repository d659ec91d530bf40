//! What saved code asks of a processor, in numbers that no release changes.

use core::fmt;

/// A target and its options, without the compiler for it. It decides which
/// [saved images](crate::saved) a firmware may run.
///
/// A `Target` converts into one, and so do the options of each architecture, such as `RiscV::native()`.
#[derive(Clone, Copy, Debug)]
pub struct Processor {
    pub(crate) architecture: u8,
    /// Code and firmware must agree on these bits.
    pub(crate) convention: u8,
    /// Code may use fewer of these than the processor has.
    pub(crate) abilities: u16,
    /// The general registers that code leaves alone.
    pub(crate) reserved: u32,
    pub(crate) is_native: bool,
    pub(crate) routine: Option<unsafe extern "C" fn()>,
}

#[doc(hidden)]
impl Processor {
    pub const RISCV32: u8 = 1;
    pub const RISCV64: u8 = 2;
    pub const AARCH64: u8 = 3;
    pub const HEXAGON: u8 = 4;

    /// There are registers for `f32`, and for `f64`.
    pub const SINGLES: u8 = 1 << 0;
    pub const DOUBLES: u8 = 1 << 1;
    /// C passes its floats in them.
    pub const PASSES_SINGLES: u8 = 1 << 2;
    pub const PASSES_DOUBLES: u8 = 1 << 3;
    pub const VARIADICS_ON_STACK: u8 = 1 << 4;

    pub const MISALIGNED_ACCESSES: u16 = 1 << 0;
    pub const MISALIGNED_HANDLER: u16 = 1 << 1;
    pub const M: u16 = 1 << 2;
    pub const A: u16 = 1 << 3;
    pub const C: u16 = 1 << 4;
    pub const ZBA: u16 = 1 << 5;
    pub const ZBB: u16 = 1 << 6;
    pub const HARDWARE_LOOPS: u16 = 1 << 7;
    pub const FULL_CORE: u16 = 1 << 8;

    /// One that cannot be run here.
    pub const fn new(architecture: u8, convention: u8, abilities: u16, reserved: u32) -> Self {
        Self { architecture, convention, abilities, reserved, is_native: false, routine: None }
    }

    /// # Safety
    ///
    /// As for `Target::new`.
    #[allow(unsafe_code)]
    pub const unsafe fn native_if(
        self,
        is_native: bool,
        routine: Option<unsafe extern "C" fn()>,
    ) -> Self {
        Self { is_native, routine, ..self }
    }

    pub const fn architecture(&self) -> u8 {
        self.architecture
    }

    pub const fn convention(&self) -> u8 {
        self.convention
    }

    pub const fn reserved(&self) -> u32 {
        self.reserved
    }

    pub const fn is_native(&self) -> bool {
        self.is_native
    }

    pub const fn pointer_bytes(&self) -> u32 {
        if matches!(self.architecture, Self::RISCV64 | Self::AARCH64) { 8 } else { 4 }
    }

    /// For a context's `target_routine`.
    pub fn routine_address(&self) -> usize {
        self.routine.map_or(0, |routine| routine as usize)
    }
}

impl Processor {
    /// The architecture's name, such as `riscv32`.
    pub fn name(&self) -> &'static str {
        let names = ["riscv32", "riscv64", "aarch64", "hexagon"];
        names.get(usize::from(self.architecture).wrapping_sub(1)).unwrap_or(&"an unknown target")
    }

    /// Each option of the architecture, as its `feature` method takes them.
    pub fn features(&self) -> impl Iterator<Item = (&'static str, bool)> + use<> {
        let (has, floats) = (|it| self.abilities & it != 0, |it| self.convention & it != 0);
        let (is_riscv, is_hexagon) =
            (self.architecture <= Self::RISCV64, self.architecture == Self::HEXAGON);
        let all = [
            (is_riscv, "m", has(Self::M)),
            (is_riscv, "a", has(Self::A)),
            (is_riscv, "c", has(Self::C)),
            (is_riscv, "f", floats(Self::SINGLES)),
            (is_riscv, "d", floats(Self::DOUBLES)),
            (is_riscv, "zba", has(Self::ZBA)),
            (is_riscv, "zbb", has(Self::ZBB)),
            (is_riscv, "misaligned-handler", has(Self::MISALIGNED_HANDLER)),
            (self.architecture == Self::AARCH64, "fp", floats(Self::DOUBLES)),
            (is_hexagon, "hardware-loops", has(Self::HARDWARE_LOOPS)),
            (is_hexagon, "tiny-core", !has(Self::FULL_CORE)),
            (true, "strict-align", !has(Self::MISALIGNED_ACCESSES)),
        ];
        all.into_iter().filter_map(|(applies, name, on)| applies.then_some((name, on)))
    }

    /// Whether this one runs code that was made for the other: it has the same architecture and
    /// float convention, all that the code may use, and no reserved register that the code may touch.
    pub fn runs(&self, other: &Self) -> bool {
        (self.architecture, self.convention) == (other.architecture, other.convention)
            && other.abilities & !self.abilities == 0
            && self.reserved & !other.reserved == 0
    }
}

/// As in `aarch64:+fp,+strict-align`.
impl fmt::Display for Processor {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name())?;
        self.features().enumerate().try_for_each(|(index, (name, on))| {
            write!(
                out,
                "{}{}{name}",
                if index == 0 { ':' } else { ',' },
                if on { '+' } else { '-' }
            )
        })
    }
}

/// Holds a [`Processor`] only in a build that has saved images.
#[derive(Clone, Copy)]
pub struct IfImages(#[cfg(feature = "images")] pub(crate) Processor);

impl IfImages {
    #[inline(always)]
    pub fn new(describe: impl FnOnce() -> Processor) -> Self {
        core::cfg_select! {
            feature = "images" => { Self(describe()) }
            _ => {
                let _ = describe;
                Self()
            }
        }
    }
}
