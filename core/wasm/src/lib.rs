//! WebAssembly for Thimble.

#![no_std]
