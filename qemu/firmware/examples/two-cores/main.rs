//! One core compiles functions and swaps them in, while the other keeps calling whichever is current.
//!
//! It needs `-smp 2`. The second core polls a doorbell, where a real firmware would take an interrupt.

#![no_std]
#![no_main]

#[cfg(not(target_arch = "hexagon"))]
mod cores;
#[cfg(not(target_arch = "hexagon"))]
mod swapping;

thimble_firmware::image!(stack = 64 << 10, heap = 68 << 10, code = 4 << 10, main = main);

fn main() {
    #[cfg(not(target_arch = "hexagon"))]
    swapping::run();
}
