//! Tests in which the firmware compiles and runs what the workstation sends it.

/// Makes a test of `check(device)` for each target at each level, and for the main options.
macro_rules! on_every_device {
    ($check:ident) => {
        on_every_device!($check,);
    };
    ($check:ident, once_for_most_targets) => {
        on_every_device!($check, #[ignore = "in the long run"]);
    };
    ($check:ident, $(#[$long:meta])?) => {
        on_every_device! { $check:
            $(#[$long])?
            riscv32_o0 "riscv32" "" 0;
            riscv32_o1 "riscv32" "" 1;
            riscv32_o2 "riscv32" "" 2;
            #[ignore = "in the long run"]
            riscv32_with_f "riscv32" "+f" 1;
            #[ignore = "in the long run"]
            riscv32_lax_uncompressed_zba_zbb "riscv32" "-strict-align,-c,+zba,+zbb" 1;
            #[ignore = "in the long run"]
            riscv64_o0 "riscv64" "" 0;
            $(#[$long])?
            riscv64_o1 "riscv64" "" 1;
            riscv64_o2 "riscv64" "" 2;
            #[ignore = "in the long run"]
            riscv64_lax_zba_zbb "riscv64" "-strict-align,+zba,+zbb" 1;
            #[ignore = "in the long run"]
            aarch64_o0 "aarch64" "" 0;
            $(#[$long])?
            aarch64_o1 "aarch64" "" 1;
            aarch64_o2 "aarch64" "" 2;
            #[ignore = "in the long run"]
            aarch64_lax "aarch64" "-strict-align" 1;
            #[ignore = "in the long run"]
            aarch64_without_fp "aarch64" "-fp" 1;
            #[ignore = "in the long run"]
            hexagon_o0 "hexagon" "" 0;
            $(#[$long])?
            hexagon_o1 "hexagon" "" 1;
            hexagon_o2 "hexagon" "" 2;
        }
    };
    ($check:ident: $($(#[$long:meta])* $name:ident $target:literal $features:literal $level:literal;)*) => {$(
        #[test]
        $(#[$long])*
        fn $name() {
            $check(crate::device::device($target, $features, $level));
        }
    )*};
}

mod alignment;
mod later;
mod real_core;
mod regressions;
mod scripts;
mod workloads;

use thimble_cli::board::{Architecture, Board};
use thimble_cli::device::Device;

fn device(target: &str, features: &str, level: u8) -> Device {
    let board = Board::new(Architecture::parse(target).unwrap()).with_features(features).unwrap();
    let mut device = Device::new(board).unwrap();
    device.settings.level = level;
    device.links_verifier = true;
    device
}
