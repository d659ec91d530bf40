//! Thimble as a static library for C firmware. `include/thimble.h` is generated from these sources.

#![no_std]
#![deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)]
#![allow(non_camel_case_types, reason = "the names are the header's")]
#![allow(clippy::missing_safety_doc, reason = "the header states one rule for all pointers")]

mod builder;
mod error;
#[cfg(feature = "images")]
mod image;
mod jit;
mod numbers;
mod object;
mod options;
mod platform;
#[cfg(feature = "wasm")]
mod plugin;

#[global_allocator]
static HEAP: thimble_core::NoHeap = thimble_core::NoHeap;

unsafe extern "C" {
    /// The firmware defines this. It is called if Thimble finds a fault in itself, and must not return.
    safe fn thimble_fatal();
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    loop {
        thimble_fatal();
    }
}
