//! The memory bound: any function compiles well in a small arena, on a small stack, in linear time.

/// Makes a test of `check(device)` for each target.
macro_rules! on_every_target {
    ($check:ident) => {
        mod $check {
            on_every_target! { $check:
                riscv32
                #[ignore = "in the long run"]
                riscv64
                aarch64
                #[ignore = "in the long run"]
                hexagon
            }
        }
    };
    ($check:ident: $($(#[$long:meta])* $name:ident)*) => {$(
        #[test]
        $(#[$long])*
        fn $name() {
            super::$check(crate::budget::device(stringify!($name)));
        }
    )*};
}

mod baseline;
mod builder;
mod coalescer;
mod extremes;
mod real_shapes;
mod scaling;
mod shapes;
mod workloads;

use thimble_cli::board::{Architecture, Board};
use thimble_cli::call::{Call, call};
use thimble_cli::device::Device;
use thimble_cli::firmware::Profile;
use thimble_cli::input::Input;
use thimble_cli::protocol::Value;

/// The image whose figures are published: optimised for size, without the verifier.
fn device(target: &str) -> Device {
    let device = Device::new(Board::new(Architecture::parse(target).unwrap())).unwrap();
    Device { profile: Profile::Release, links_verifier: false, ..device }
}

/// Packets where the core counts them, and otherwise instructions.
fn cost(call: &Call) -> f64 {
    (if call.cost.packets > 0 { call.cost.packets } else { call.cost.instructions }) as f64
}

/// Calls `run(n)` with an arena of this size, and checks the result and the compiler's stack.
fn run(device: &Device, arena_bytes: u64, name: &str, wasm: &[u8], n: i32, expected: i32) -> Call {
    let mut device = device.clone();
    device.settings.arena_bytes = arena_bytes;
    let argument = vec![Value::I32 { bits: n as u32 }];
    let outcome = call(&device, Input::Wasm(wasm.to_vec()), "run", vec![argument]);
    let run = outcome.unwrap_or_else(|error| panic!("{name} in {arena_bytes} bytes: {error:#}"));
    assert_eq!(
        run.outcome,
        Ok(vec![Value::I32 { bits: expected as u32 }]),
        "{name} in {arena_bytes} bytes"
    );
    assert!(run.figures.arena_peak_bytes <= arena_bytes);

    let is_wide =
        matches!(device.board.architecture(), Architecture::Riscv64 | Architecture::Aarch64);
    let limits = if device.settings.level == 2 { [5 << 10, 8 << 10] } else { [4 << 10, 6 << 10] };
    let (stack_bytes, limit) = (run.figures.stack_peak_bytes, limits[usize::from(is_wide)]);
    assert!(0 < stack_bytes && stack_bytes < limit, "{name} took {stack_bytes} bytes of stack");
    run
}
