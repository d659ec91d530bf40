//! Runs one of the workloads that `wasm2c` and clang have compiled. The choice is its position.

#![no_std]
#![no_main]

use benchmark_images::{Request, report};
use thimble_firmware::counters::{Counts, measure};

thimble_firmware::image!(stack = 256 << 10, heap = 256 << 10, code = 0, main = run);

#[repr(C)]
struct Workload {
    instantiate: extern "C" fn(),
    run: extern "C" fn(i32) -> i32,
}

unsafe extern "C" {
    /// Null past the last.
    safe fn checked_workload(position: u32) -> Option<&'static Workload>;
}

#[unsafe(no_mangle)]
extern "C" fn wasm_rt_trap(code: u32) -> ! {
    panic!("trap {code}")
}

fn run() {
    let request = Request::read();
    let workload = checked_workload(request.choice).expect("the workload is linked");
    (workload.instantiate)();
    let (result, running) = measure(|| (workload.run)(request.argument));
    report(result, Counts::default(), running);
}
