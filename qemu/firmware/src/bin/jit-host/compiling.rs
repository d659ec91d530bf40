//! The compiler and its code buffer, and the measuring of a compilation.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::sync::atomic::{AtomicUsize, Ordering};

use thimble_core::code::{CodeBuffer, CodeSlot};
use thimble_core::compiler::Observer;
use thimble_core::ir::Function;
use thimble_core::{Compiler, Pass};
use thimble_firmware::counters::{self, Counts};
use thimble_firmware::native::{Architecture, PLATFORM};
use thimble_firmware::{arch, memory, stack};
use thimble_protocol::{Figures, PassCost, Problem, Reply, Settings};

use crate::failed;

/// How many modules one script may load.
const CODE_SLOTS: usize = 8192;

pub struct Workshop {
    pub compiler: Compiler,
    pub buffer: CodeBuffer<'static>,
    count_passes: bool,
}

/// What only the device can tell about a compilation.
pub struct Measured {
    counts: Counts,
    stack_peak_bytes: usize,
}

impl Workshop {
    pub fn new(settings: &Settings) -> Result<Self, Reply> {
        let mut target = Architecture::native();
        for feature in &settings.features {
            let changed = target.feature(&feature.name, feature.on);
            target = changed.map_err(|error| failed(Problem::Usage, error))?;
            if feature.on && feature.name == "strict-align" {
                arch::fault_on_misalignment();
            }
            #[cfg(any(target_arch = "riscv32", target_arch = "riscv64"))]
            if feature.on && feature.name == "misaligned-handler" {
                // SAFETY: only the compiler writes to the code space.
                unsafe { arch::finish_misaligned_accesses() };
            }
        }
        let options = settings.options();
        #[cfg(feature = "verifier")]
        let options = options.verify_each(settings.verify_each);
        let compiler = Compiler::new(target, options)
            .map_err(|_| failed(Problem::Other, settings.arena_refusal()))?;

        let space = memory::take_code_space().expect("there is one workshop");
        let slots = (0..CODE_SLOTS).map(|_| CodeSlot::new()).collect::<Vec<_>>().leak();
        let buffer = CodeBuffer::new(space, slots, &PLATFORM);
        Ok(Self { compiler, buffer, count_passes: settings.count_passes })
    }

    /// Runs one compilation, and checks that it keeps away from the global allocator unless
    /// `may_allocate`.
    pub fn measure<T>(
        &mut self,
        may_allocate: bool,
        compile: impl FnOnce(&mut Compiler, &mut CodeBuffer<'static>) -> T,
    ) -> (T, Measured) {
        let Self { compiler, buffer, count_passes } = self;
        PASS_INSTRUCTIONS.iter().for_each(|count| count.store(0, Ordering::Relaxed));
        let clock = count_passes.then(|| Box::new(PassClock(Counts::default())));
        let allocations = memory::allocations();
        let ((result, counts), stack_peak_bytes) = stack::measure(|| {
            if let Some(mut clock) = clock {
                clock.0 = Counts::now();
                compiler.set_observer(Some(clock));
            }
            counters::measure(|| compile(compiler, buffer))
        });
        assert!(may_allocate || memory::allocations() == allocations, "the compiler allocated");
        (result, Measured { counts, stack_peak_bytes })
    }

    /// The figures of the compilation that has just made `code`.
    pub fn figures(&self, code: &[u8], measured: Measured) -> Figures {
        let passes = Pass::ALL.iter().zip(&PASS_INSTRUCTIONS).map(|(pass, count)| PassCost {
            name: pass.name().into(),
            instructions: count.load(Ordering::Relaxed) as u64,
        });
        Figures {
            compile_instructions: measured.counts.instructions,
            compile_cycles: measured.counts.cycles,
            stack_peak_bytes: measured.stack_peak_bytes as u64,
            passes: passes.filter(|pass| pass.instructions != 0).collect(),
            ..Figures::new(code, self.compiler.statistics())
        }
    }

    /// Adds the verifier's findings to a failure that it caused.
    pub fn explain(&self, error: thimble_core::Error, message: impl core::fmt::Display) -> Reply {
        match error {
            #[cfg(feature = "verifier")]
            thimble_core::Error::Verification { .. } => {
                failed(Problem::Other, alloc::format!("{message}\n{}", self.compiler.report()))
            }
            _ => failed(Problem::Other, message),
        }
    }
}

static PASS_INSTRUCTIONS: [AtomicUsize; Pass::ALL.len()] =
    [const { AtomicUsize::new(0) }; Pass::ALL.len()];

/// Charges each pass with all that ran since the one before, so `build` includes the front end.
struct PassClock(Counts);

impl Observer for PassClock {
    fn after_pass(&mut self, pass: Pass, _: &Function, _: usize) {
        let instructions = self.0.elapsed().instructions as usize;
        let total = &PASS_INSTRUCTIONS[pass as usize];
        total.store(total.load(Ordering::Relaxed).wrapping_add(instructions), Ordering::Relaxed);
        self.0 = Counts::now();
    }
}
