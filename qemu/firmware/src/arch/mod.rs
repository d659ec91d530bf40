//! What each architecture does in its own way: start-up, faults, counters and calls to the host.

#[cfg(target_arch = "aarch64")]
mod aarch64;
#[cfg(target_arch = "hexagon")]
mod hexagon;
#[cfg(any(target_arch = "riscv32", target_arch = "riscv64"))]
mod misaligned;
#[cfg(vexriscv)]
pub(crate) mod ports;
#[cfg(any(target_arch = "riscv32", target_arch = "riscv64"))]
mod riscv;
#[cfg(not(any(target_arch = "hexagon", vexriscv)))]
pub(crate) mod semihosting;

#[cfg(target_arch = "aarch64")]
pub use aarch64::*;
#[cfg(target_arch = "hexagon")]
pub use hexagon::*;
#[cfg(vexriscv)]
pub(crate) use ports as host;
#[cfg(not(any(target_arch = "hexagon", vexriscv)))]
pub(crate) use semihosting as host;
#[cfg(any(target_arch = "riscv32", target_arch = "riscv64"))]
pub use {misaligned::finish_misaligned_accesses, riscv::*};
