//! Runs scripts in the format of WebAssembly's specification tests, one boot for each.
//!
//! No command depends on an earlier one's reply, so a whole script is planned, then executed on the
//! device, and then judged.

mod expectation;
mod plan;
mod scope;

use std::fmt;
use std::ops::AddAssign;
use std::path::Path;

use anyhow::Result;

use crate::device::Device;
use crate::input;
use crate::protocol::Reply;
use plan::{Plan, Step};

/// How a script fared. Only assertions count as passed, but any directive can fail.
#[derive(Debug, Default)]
pub struct Tally {
    pub passed: usize,
    /// Each is `FILE:LINE: what went wrong`.
    pub failures: Vec<String>,
    /// Directives that need a proposal which Thimble does not take, in the same form.
    pub skips: Vec<String>,
    /// The verifier's checks that found no room, in all the modules.
    pub skipped_checks: u64,
    /// The regions and functions that were started again.
    pub retries: u64,
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.passed += other.passed;
        self.failures.extend(other.failures);
        self.skips.extend(other.skips);
        self.skipped_checks += other.skipped_checks;
        self.retries += other.retries;
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (failed, skipped) = (self.failures.len(), self.skips.len());
        write!(f, "{} passed, {failed} failed, {skipped} skipped", self.passed)
    }
}

/// A script that is ready to run on any device.
pub struct Script {
    name: String,
    plan: Plan,
}

impl Script {
    pub fn read(path: &Path) -> Result<Self> {
        let text = input::read_text(path)?;
        let plan = Plan::new(&text).map_err(|error| input::locate(error, path, &text))?;
        Ok(Self { name: path.display().to_string(), plan })
    }

    pub fn run(&self, device: &Device) -> Result<Tally> {
        let mut device = device.clone();
        device.settings.skips_initialize = true;
        let answer = device.execute(&self.plan.commands)?;
        let needs = scope::needs(&self.plan.commands, &answer.replies);
        let mut stop = answer.failure;
        let mut tally = Tally::default();
        for reply in &answer.replies {
            if let Reply::Loaded { figures } = reply {
                tally.skipped_checks += figures.skipped_checks;
                tally.retries += figures.retries;
            }
        }
        for directive in &self.plan.directives {
            let place = |message: &str| format!("{}:{}: {message}", self.name, directive.line);
            let verdict = match &directive.step {
                Step::Skipped(reason) => {
                    tally.skips.push(place(&format!("{}: {reason}", directive.name)));
                    continue;
                }
                Step::Decided(verdict) => verdict.clone(),
                Step::OnDevice { commands, expectation } => {
                    let need =
                        needs.get(commands.clone()).and_then(|all| all.iter().find_map(|&it| it));
                    if let Some(need) = need.filter(|need| !expectation.is_met_by_lacking(need)) {
                        tally.skips.push(place(&format!("{} needs {need}", directive.name)));
                        continue;
                    }
                    match answer.replies.get(commands.clone()) {
                        Some(replies) => expectation.judge(replies),
                        None => Err(stop.take().unwrap_or(NOT_RUN.into())),
                    }
                }
            };
            match verdict {
                Ok(()) => tally.passed += usize::from(directive.is_assertion),
                Err(message) => tally.failures.push(place(&message)),
            }
        }
        tally.failures.extend(stop.map(|failure| format!("{}: {failure}", self.name)));
        Ok(tally)
    }

    pub fn largest_module_bytes(&self) -> usize {
        crate::device::largest_module_bytes(&self.plan.commands)
    }

    /// The script's modules that must load, with the line of each.
    pub fn valid_modules(&self) -> impl Iterator<Item = (usize, &[u8])> {
        self.plan.valid_modules()
    }
}

/// The end of the failure of each directive after the one at which the device stopped.
pub const NOT_RUN: &str = "not run, as the device had stopped";
