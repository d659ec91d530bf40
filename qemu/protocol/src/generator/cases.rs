//! What the workstation asks of the device, and the answers.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use serde::{Deserialize, Serialize};
use thimble_core::compiler::pipeline::STAGES;
use thimble_core::{Options, Pass};

use super::generate;
use super::program::{BLOCK_BYTES, LARGEST_MEMORY_BYTES, Program, digest_bytes};
use super::random::Random;

pub const CODE_BYTES: usize = 256 << 10;
pub const LARGEST_WASM_MEMORY_BYTES: usize = 2 << 16;

/// A request is the target's features, and then any number of these.
#[derive(Serialize, Deserialize)]
pub enum Request {
    Program(ProgramCase, Option<Shipment>),
    Module(ModuleCase),
}

/// How to compile a case.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The number after `-O`.
    pub level: u8,
    /// On the device. The workstation always verifies.
    pub verify_each: bool,
    /// An index into [`Pass::ALL`].
    pub skipped: Option<u32>,
    pub arena_bytes: u32,
}

/// One program, and what to run it on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProgramCase {
    pub seed: u64,
    /// A flag for each optional statement, or none.
    pub dropped: Vec<bool>,
    pub settings: Settings,
    pub far: bool,
    pub inputs: Vec<Input>,
}

/// The workstation's code for a program, which saves the device compiling it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shipment {
    pub code: Vec<u8>,
    pub layout: Layout,
}

/// Offsets into a program's code, and its length.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    /// `extern "C" fn(block) -> null`
    pub start: u32,
    /// The way into a sandbox.
    pub entry_routine: Option<u32>,
    pub length: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Input {
    pub seed: u32,
    pub memory_bytes: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModuleCase {
    pub wasm: Vec<u8>,
    pub settings: Settings,
    pub interruptible: bool,
    pub is_metered: bool,
    pub actions: Vec<Action>,
}

/// Calls a function, or reads a global.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Action {
    pub export: String,
    /// Their bits. A null reference is 0.
    pub arguments: Vec<u64>,
}

/// How one run of a program ended. The block holds the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// 0 if there was none.
    pub trap: u32,
    pub block: u64,
    pub memory: u64,
}

/// The bits of an action's results, or the kind of its trap.
pub type Effect = Result<Vec<u64>, &'static str>;

impl Settings {
    pub fn random(random: &mut Random) -> Self {
        let optional = STAGES.iter().filter(|stage| stage.need.is_optional());
        let optional: Vec<_> = optional.map(|stage| stage.pass as u32).collect();
        let level = random.pick(&[0, 1, 1, 2, 2]);
        Self {
            level,
            verify_each: random.below(300) == 0,
            skipped: (level != 0 && random.percent(30)).then(|| random.pick(&optional)),
            arena_bytes: random.pick(&[8, 12, 16, 24, 32, 64, 64, 64, 64, 64, 256, 256]) << 10,
        }
    }

    pub fn describe(&self) -> String {
        let without = self.skipped_pass().map_or(String::new(), |pass| format!(" without {pass}"));
        format!("-O{} in {} bytes{without}", self.level, self.arena_bytes)
    }

    pub fn options(&self) -> Options {
        let options = Options::new()
            .level(crate::level(self.level))
            .arena_bytes(self.arena_bytes as usize)
            .verify_each(self.verify_each);
        self.skipped_pass().map_or(options, |pass| options.skip(pass))
    }

    pub fn skipped_pass(&self) -> Option<Pass> {
        self.skipped.map(|index| Pass::ALL[index as usize])
    }
}

impl ProgramCase {
    pub fn program(&self) -> Program {
        generate::program(self.seed).without(&self.dropped)
    }
}

impl Input {
    /// What the block starts with.
    pub fn block(self) -> Vec<u64> {
        Random::new(self.seed.into()).words(BLOCK_BYTES)
    }

    /// What a sandbox's memory starts with, the room to grow into included.
    pub fn memory(self) -> Vec<u64> {
        const PATTERN_WORDS: usize = 37;
        let words = LARGEST_MEMORY_BYTES as usize / 8;
        let pattern = Random::new(!u64::from(self.seed)).words(8 * PATTERN_WORDS as u32);
        let mut memory = pattern.repeat(words.div_ceil(PATTERN_WORDS));
        memory.truncate(words);
        memory
    }
}

/// The device's answer to a case, which the workstation also writes for comparison.
pub fn report(code: &[u8], outcomes: &[impl core::fmt::Debug]) -> String {
    let line = format!("code {:x}", digest_bytes(code));
    outcomes.iter().fold(line, |line, outcome| line + &format!("; {outcome:x?}"))
}
