//! Measures what a watchdog would have to allow while a module is loaded or instantiated.

use core::ops::ControlFlow;

use thimble_firmware::counters::Counts;

#[derive(Default)]
pub struct StepClock {
    start: Counts,
    pub longest_instructions: u64,
}

impl StepClock {
    pub fn start() -> Self {
        Self { start: Counts::now(), longest_instructions: 0 }
    }

    #[inline(never)]
    pub fn step(&mut self) -> ControlFlow<()> {
        self.longest_instructions =
            self.longest_instructions.max(self.start.elapsed().instructions);
        self.start = Counts::now();
        ControlFlow::Continue(())
    }
}
