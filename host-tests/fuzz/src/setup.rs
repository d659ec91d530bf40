//! The target and the options that an input's first two bytes choose.

use thimble_core::{Compiler, Error, Level, Options, Target};
use thimble_targets::aarch64::AArch64;
use thimble_targets::hexagon::Hexagon;
use thimble_targets::riscv::RiscV;

pub const CODE_BYTES: usize = 128 << 10;

pub struct Setup {
    pub compiler: Compiler,
    arena_bytes: usize,
    /// For the subject's own choices.
    pub spare_bits: u8,
}

impl Setup {
    /// Gives the rest of the input too.
    pub fn take(input: &[u8]) -> Option<(Self, &[u8])> {
        let (&[target, options], rest) = input.split_first_chunk()?;
        let arena_bytes = [64, 4, 8, 16][usize::from(options & 3)] << 10;
        let level = match (options & 4, target & 8) {
            (0, 0) => Level::O1,
            (0, _) => Level::O2,
            _ => Level::O0,
        };
        let settings = Options::new().arena_bytes(arena_bytes).level(level).verify_each(true);
        let compiler = Compiler::new(self::target(target), settings).expect("there is memory");
        Some((Self { compiler, arena_bytes, spare_bits: options >> 3 }, rest))
    }

    /// Compiling may fail, but not by Thimble's fault, and it must keep to the arena.
    pub fn judge(&self, error: Option<Error>) {
        let peak_bytes = self.compiler.statistics().arena_peak_bytes as usize;
        assert!(peak_bytes <= self.arena_bytes, "{peak_bytes} bytes of {}", self.arena_bytes);
        match error {
            Some(error @ Error::Verification { .. }) => {
                panic!("{error}: {}", self.compiler.report())
            }
            Some(error @ (Error::Internal { .. } | Error::Unsupported { .. })) => panic!("{error}"),
            _ => {}
        }
    }
}

pub fn target(choice: u8) -> Target {
    let riscv = |base: RiscV, features: &[(&str, bool)]| {
        let changed = features.iter().try_fold(base, |base, &(name, on)| base.feature(name, on));
        changed.expect("RISC-V has these features").into()
    };
    match choice % 8 {
        0 => RiscV::rv32imac().into(),
        1 => RiscV::rv64gc().into(),
        2 => AArch64::new().into(),
        3 => Hexagon::v60().into(),
        4 => riscv(RiscV::rv32imac(), &[("d", true), ("zba", true), ("zbb", true)]),
        5 => riscv(RiscV::rv64gc(), &[("zba", true), ("zbb", true), ("strict-align", false)]),
        6 => AArch64::new().feature("fp", false).expect("AArch64 has this feature").into(),
        _ => riscv(RiscV::rv32imac(), &[("m", false), ("c", false)]),
    }
}
