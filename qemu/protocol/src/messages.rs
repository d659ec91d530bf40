//! What the workstation and the JIT host say to each other.
//!
//! A request is [`Settings`] and then any number of [`Command`]s. Each command gets one [`Reply`].

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use serde::{Deserialize, Serialize};
use thimble_core::{Level, Options, Statistics};

use crate::{Guest, Value};

/// The JIT host's code buffer, and the workstation's.
pub const CODE_BYTES: usize = 64 << 20;

/// How to compile, for the whole of one boot.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub features: Vec<Feature>,
    /// The number after `-O`.
    pub level: u8,
    pub verify_each: bool,
    pub arena_bytes: u64,
    /// The buffer lent to each linear memory, or else a share of what the board has.
    pub memory_bytes: Option<u64>,
    /// Whether to fill in [`Figures::passes`], which adds to the compile cost.
    pub count_passes: bool,
    /// Modules may be lent this little for a memory that they declare larger.
    pub partial_memory_bytes: Option<u32>,
    /// Meters the modules, and gives each command that runs code this much.
    pub fuel: Option<u64>,
    pub interruptible: bool,
    pub stub_imports: bool,
    /// Leaves a reactor's `_initialize` uncalled.
    pub skips_initialize: bool,
    /// Saves each module as an image, and runs it from there.
    pub through_images: bool,
    /// Links WASI.
    pub guest: Option<Guest>,
}

impl Settings {
    /// The compiler's options, but for `verify_each`, which not every build has.
    pub fn options(&self) -> Options {
        Options::new()
            .level(level(self.level))
            .arena_bytes(self.arena_bytes.try_into().unwrap_or(usize::MAX))
    }

    /// Why no compiler could be made with these settings.
    pub fn arena_refusal(&self) -> String {
        format!("an arena of {} bytes is too small to use, or more than is free", self.arena_bytes)
    }
}

/// The level with this number, or the highest below it that the build has.
pub fn level(number: u8) -> Level {
    match number {
        0 => Level::O0,
        #[cfg(feature = "o2")]
        2.. => Level::O2,
        _ => Level::O1,
    }
}

/// An option of the target.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Feature {
    pub name: String,
    pub on: bool,
}

/// Modules are numbered from 0 in the order of their `Load`, whether or not that succeeds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Command {
    /// Validates and compiles WebAssembly.
    Load {
        bytes: Vec<u8>,
    },
    /// Runs a saved image where it lies, or compiles it again if it is stale.
    LoadImage {
        bytes: Vec<u8>,
    },
    /// Compiles the text form. Its functions are called without instantiating it.
    LoadMir {
        text: String,
    },
    Instantiate {
        module: u64,
    },
    /// Says that no later command names this module.
    Retire {
        module: u64,
    },
    /// Lets later modules import this one's exports.
    Register {
        module: u64,
        name: String,
    },
    /// Each argument lists its readings, and the one of the parameter's type is passed.
    Invoke {
        module: u64,
        name: String,
        arguments: Vec<Vec<Value>>,
    },
    /// Says whether the modules that are loaded from now on may have several memories.
    AllowMemories {
        is_allowed: bool,
    },
    /// Reads an exported global.
    Get {
        module: u64,
        name: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reply {
    Done,
    Loaded {
        figures: Box<Figures>,
    },
    /// The step is the longest up to the start function.
    Instantiated {
        cost: Cost,
        longest_step_instructions: u64,
    },
    Returned {
        values: Vec<Value>,
        cost: Cost,
    },
    /// `kind` is in the words of the specification's tests, and `message` adds the place.
    Trapped {
        kind: String,
        message: String,
        cost: Cost,
        backtrace: Vec<Frame>,
    },
    Exited {
        status: u32,
        cost: Cost,
    },
    Failed {
        problem: Problem,
        message: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Problem {
    Malformed,
    Invalid,
    Unsupported,
    /// The module is past a stated limit.
    Limit,
    Unlinkable,
    /// The command names an export that is not there, or its arguments do not fit.
    Usage,
    Other,
}

/// What the core executed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cost {
    pub instructions: u64,
    pub packets: u64,
    /// Zero under QEMU.
    pub cycles: u64,
    pub fuel: u64,
}

/// The most frames of a backtrace that are shown. One more is sent if there is one.
pub const MOST_FRAMES: usize = 64;

/// A call that was under way at a trap.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Frame {
    pub function: u32,
    pub name: Option<String>,
    /// In the module, and in its code.
    pub offset: Option<u32>,
    pub code_offset: Option<u32>,
}

/// What compiling made and took.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Figures {
    pub code_bytes: u64,
    /// By this the device's code is compared with the workstation's.
    pub code_hash: u64,
    pub arena_peak_bytes: u64,
    pub degraded_functions: u64,
    pub skipped_checks: u64,
    pub regions: u64,
    pub retries: u64,
    /// Of WebAssembly, in all the functions.
    pub operators: u64,
    /// What a loaded module and one instance keep, apart from code and linear memory.
    pub instance_bytes: u64,
    pub compile_instructions: u64,
    /// Zero under QEMU.
    pub compile_cycles: u64,
    pub stack_peak_bytes: u64,
    /// The most between two calls of the step callback.
    pub longest_step_instructions: u64,
    pub passes: Vec<PassCost>,
    /// To check and load a saved image, if the code runs from one.
    pub load_instructions: Option<u64>,
    pub image_bytes: u64,
    pub image_hash: u64,
}

/// FNV-1a.
pub fn hash(bytes: &[u8]) -> u64 {
    let step = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, step)
}

impl Figures {
    /// Those that need no device to measure.
    pub fn new(code: &[u8], statistics: Statistics) -> Self {
        Self {
            code_bytes: code.len() as u64,
            code_hash: hash(code),
            arena_peak_bytes: statistics.arena_peak_bytes.into(),
            degraded_functions: statistics.degraded_functions().into(),
            skipped_checks: statistics.skipped_checks.into(),
            regions: statistics.regions.into(),
            retries: statistics.retries.into(),
            ..Self::default()
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PassCost {
    pub name: String,
    pub instructions: u64,
}
