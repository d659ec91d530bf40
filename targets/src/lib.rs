//! Targets for Thimble.

#![no_std]
