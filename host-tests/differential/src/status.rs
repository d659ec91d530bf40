//! Shows how the running campaigns are getting on, and notices one that hangs on the workstation.

use std::collections::BTreeMap;
use std::io::{IsTerminal, stderr};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use differential::{Campaign, Event};

const TICK: Duration = Duration::from_millis(200);
/// A case takes the workstation milliseconds.
const LONGEST_PREPARATION: Duration = Duration::from_secs(120);

pub struct Status<'a> {
    campaigns: &'a [Campaign],
    running: Mutex<BTreeMap<usize, Running>>,
}

#[derive(Default)]
struct Running {
    done: u64,
    preparing: Option<(u64, Instant)>,
}

impl<'a> Status<'a> {
    pub fn new(campaigns: &'a [Campaign]) -> Self {
        Self { campaigns, running: Mutex::default() }
    }

    fn running(&self) -> MutexGuard<'_, BTreeMap<usize, Running>> {
        self.running.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn note(&self, index: usize, event: Event) {
        let mut all = self.running();
        let running = all.entry(index).or_default();
        match event {
            Event::Preparing(seed) => running.preparing = seed.map(|seed| (seed, Instant::now())),
            Event::Progress(tally) => running.done = self.campaigns[index].kind.count(tally),
            Event::Report(text) => print(&text),
        }
    }

    pub fn finish(&self, index: usize, summary: &str) {
        let mut running = self.running();
        running.remove(&index);
        print(summary);
    }

    /// Keeps the line of progress fresh until `is_over`. A hang ends the process.
    pub fn watch(&self, is_over: impl Fn() -> bool) {
        while !is_over() {
            std::thread::sleep(TICK);
            let (all, mut items) = (self.running(), Vec::new());
            for (&index, running) in &*all {
                let Campaign { kind, architecture, goal, .. } = &self.campaigns[index];
                let name = architecture.name();
                if let Some((seed, since)) = running.preparing
                    && since.elapsed() > LONGEST_PREPARATION
                {
                    print(&format!("{name}: seed {seed} of the {kind} hangs on the workstation"));
                    std::process::exit(1);
                }
                items.push(format!("{name} {}/{goal} {kind}", running.done));
            }
            show_progress(&items.join(", "));
        }
        show_progress("");
    }
}

fn show_progress(line: &str) {
    if stderr().is_terminal() {
        eprint!("\x1b[K{line:.79}\r");
    }
}

fn print(text: &str) {
    show_progress("");
    println!("{text}");
}
