//! The suites that run on the devices. To add one, write a file that uses `suite!` and list it here.

#![no_std]
#![no_main]
#![cfg_attr(target_arch = "hexagon", feature(asm_experimental_arch))]

extern crate alloc;

#[macro_use]
mod harness;

mod atomics;
mod board;
mod budget;
mod caches;
mod convention;
mod entry;
mod groups;
mod images;
#[cfg(not(target_arch = "hexagon"))]
mod protection;
mod reports;
mod tail_calls;
mod wasm;
mod wide;

thimble_firmware::image!(stack = 1 << 20, heap = 64 << 20, code = 130 << 20);
