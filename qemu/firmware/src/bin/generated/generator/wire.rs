//! What the workstation asks of the device, and the answers.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use thimble_core::{Level, Options, Pass};

use super::generate;
use super::program::{BLOCK_BYTES, LARGEST_MEMORY_BYTES, Program, digest_bytes};
use super::random::Random;
use crate::protocol::Wire;

pub const CODE_BYTES: usize = 256 << 10;
pub const LARGEST_WASM_MEMORY_BYTES: usize = 2 << 16;

macro_rules! messages {
    ($($(#[$about:meta])* struct $name:ident { $($(#[$note:meta])* $field:ident: $of:ty,)* })*) => {$(
        $(#[$about])*
        #[derive(Clone, Debug, PartialEq)]
        pub struct $name { $($(#[$note])* pub $field: $of,)* }

        impl Wire for $name {
            fn put(&self, out: &mut Vec<u8>) {
                $(self.$field.put(out);)*
            }

            fn take(input: &mut &[u8]) -> Option<Self> {
                Some(Self { $($field: Wire::take(input)?,)* })
            }
        }
    )*};
}

messages! {
    /// How to compile a case.
    #[derive(Copy)]
    struct Settings {
        optimising: bool,
        /// On the device. The workstation always verifies.
        verify_each: bool,
        /// An index into [`Pass::ALL`].
        skipped: Option<u32>,
        arena_bytes: u32,
    }

    /// One program, and what to run it on.
    struct ProgramCase {
        seed: u64,
        /// A flag for each optional statement, or none.
        dropped: Vec<bool>,
        settings: Settings,
        far: bool,
        inputs: Vec<Input>,
    }

    /// The workstation's code for a program, which saves the device compiling it.
    struct Shipment {
        code: Vec<u8>,
        layout: Layout,
    }

    /// Offsets into a program's code, and its length.
    #[derive(Copy)]
    struct Layout {
        /// `extern "C" fn(block) -> null`
        start: u32,
        /// The way into a sandbox.
        entry_routine: Option<u32>,
        length: u32,
    }

    #[derive(Copy)]
    struct Input {
        seed: u32,
        memory_bytes: u32,
    }

    struct ModuleCase {
        wasm: Vec<u8>,
        settings: Settings,
        interruptible: bool,
        actions: Vec<Action>,
    }

    /// Calls a function, or reads a global.
    struct Action {
        export: String,
        /// Their bits. A null reference is 0.
        arguments: Vec<u64>,
    }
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
    pub fn options(&self) -> Options {
        let options = Options::new()
            .level(if self.optimising { Level::O1 } else { Level::O0 })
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
