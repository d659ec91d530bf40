//! What the workstation asks of the device, and the answers.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use thimble_core::{Level, Options, Pass};

use super::generate;
use super::program::{BLOCK_BYTES, LARGEST_MEMORY_BYTES, Program, digest_bytes};
use super::random::Random;

pub const CODE_BYTES: usize = 256 << 10;

/// One program, how to compile it, and what to run it on.
#[derive(Clone, Debug, Default)]
pub struct Case {
    pub seed: u64,
    /// A flag for each optional statement, or none.
    pub dropped: Vec<bool>,
    pub optimising: bool,
    pub far: bool,
    pub verify_each: bool,
    /// An index into [`Pass::ALL`].
    pub skipped: u32,
    pub arena_bytes: u32,
    pub inputs: Vec<Input>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Input {
    pub seed: u32,
    pub memory_bytes: u32,
}

/// How one run ended. The block holds the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// 0 if there was none.
    pub trap: u32,
    pub block: u64,
    pub memory: u64,
}

impl Input {
    /// What the block starts with.
    pub fn block(self) -> Vec<u64> {
        Random::new(self.seed.into()).words(BLOCK_BYTES)
    }

    /// What a sandbox's memory starts with, the room to grow into included.
    pub fn memory(self) -> Vec<u64> {
        let pattern = Random::new(!u64::from(self.seed)).words(8 * 37);
        pattern.into_iter().cycle().take(LARGEST_MEMORY_BYTES as usize / 8).collect()
    }
}

impl Case {
    pub fn program(&self) -> Program {
        generate::program(self.seed).without(&self.dropped)
    }

    pub fn options(&self) -> Options {
        Options::new()
            .level(if self.optimising { Level::O1 } else { Level::O0 })
            .arena_bytes(self.arena_bytes as usize)
            .verify_each(self.verify_each)
            .skip(Pass::ALL[self.skipped as usize])
    }

    /// Reads or writes each field through `word`, which gives the value to keep.
    pub fn exchange(&mut self, word: &mut dyn FnMut(u32) -> u32) {
        self.seed =
            u64::from(word(self.seed as u32)) | u64::from(word((self.seed >> 32) as u32)) << 32;
        self.dropped.resize(word(self.dropped.len() as u32) as usize, false);
        let switches = [&mut self.optimising, &mut self.far, &mut self.verify_each];
        for flag in self.dropped.iter_mut().chain(switches) {
            *flag = word((*flag).into()) != 0;
        }
        self.skipped = word(self.skipped);
        self.arena_bytes = word(self.arena_bytes);
        self.inputs.resize(word(self.inputs.len() as u32) as usize, Input::default());
        for input in &mut self.inputs {
            *input = Input { seed: word(input.seed), memory_bytes: word(input.memory_bytes) };
        }
    }
}

/// The device's answer to a case: one line, which the workstation also writes for comparison.
pub fn report(code: &[u8], outcomes: &[Outcome]) -> String {
    format!("code {:x} {outcomes:x?}", digest_bytes(code))
}
