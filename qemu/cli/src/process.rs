//! Child processes that never outlive the command that started them.

use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use crate::interruption;

/// A running child, killed and reaped when dropped.
pub struct Supervised(Child);

impl Supervised {
    /// Starts `command`. On Linux the kernel also kills it if the calling thread dies first.
    pub fn spawn(command: &mut Command) -> Result<Self> {
        die_with_parent(command);
        let child = command.stdin(Stdio::null()).spawn();
        Ok(Self(child.with_context(|| format!("cannot start {}", program(command)))?))
    }

    /// Waits for the exit status, or kills the child and gives `None` once `progress` has
    /// returned `false` for all of `patience`. Ctrl-C also kills it, and is an error.
    pub fn wait(
        mut self,
        patience: Duration,
        mut progress: impl FnMut() -> bool,
    ) -> Result<Option<ExitStatus>> {
        let mut last_progress = Instant::now();
        let mut pause = Duration::from_millis(1);
        loop {
            ensure!(!interruption::is_pending(), "interrupted");
            if let Some(status) = self.0.try_wait()? {
                return Ok(Some(status));
            }
            if progress() {
                last_progress = Instant::now();
            } else if last_progress.elapsed() > patience {
                return Ok(None);
            }
            std::thread::sleep(pause);
            pause = (pause * 2).min(Duration::from_millis(20));
        }
    }
}

impl Drop for Supervised {
    fn drop(&mut self) {
        // Both fail only for a child that is already gone.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[cfg(target_os = "linux")]
pub(crate) fn die_with_parent(command: &mut Command) {
    use std::os::unix::process::CommandExt;
    let no_core_file = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the closure makes two plain system calls, which is allowed between fork and exec.
    unsafe {
        command.pre_exec(move || {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            libc::setrlimit(libc::RLIMIT_CORE, &no_core_file);
            Ok(())
        });
    }
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn die_with_parent(_: &mut Command) {}

/// Runs `command` to its end and returns its standard output. A failure quotes its standard error.
pub fn output_of(command: &mut Command) -> Result<String> {
    die_with_parent(command);
    let output = command.stdin(Stdio::null()).output();
    let output = output.with_context(|| format!("cannot start {}", program(command)))?;
    if !output.status.success() {
        let errors = String::from_utf8_lossy(&output.stderr);
        bail!("{} failed ({}):\n{}", program(command), output.status, errors.trim_end());
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

fn program(command: &Command) -> String {
    format!("`{}`", command.get_program().display())
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_silent_child_is_killed_and_reaped() {
        let child = Supervised::spawn(Command::new("sleep").arg("600")).unwrap();
        let entry = format!("/proc/{}", child.0.id());
        assert!(std::fs::exists(&entry).unwrap());
        assert_eq!(child.wait(Duration::from_millis(10), || false).unwrap(), None);
        assert!(!std::fs::exists(&entry).unwrap());
    }

    #[test]
    fn progress_extends_the_wait() {
        let child = Supervised::spawn(Command::new("sleep").arg("0.1")).unwrap();
        assert!(child.wait(Duration::ZERO, || true).unwrap().unwrap().success());
    }

    #[test]
    fn a_failure_quotes_standard_error() {
        let error = output_of(Command::new("sh").args(["-c", "echo broken >&2; exit 3"]));
        assert!(error.unwrap_err().to_string().ends_with("broken"));
    }
}
