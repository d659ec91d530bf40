//! One boot of an image under QEMU or the RTL simulator.
//!
//! The firmware exchanges files with the workstation in a private working folder: it reads
//! `request`, and appends to `reply`, `console` and `log`.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::board::Board;
use crate::guest::Server;
use crate::interruption::Deferral;
use crate::process::Supervised;
use crate::protocol::{FAULT_STATUS, PANIC_STATUS};

/// How long a device may work without replying before it counts as hung.
pub const DEFAULT_PATIENCE: Duration = Duration::from_secs(60);

/// How a boot ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Finished,
    Panicked,
    Faulted,
    Hung(Duration),
    /// The emulator stopped for a reason of its own, or with a status that no board gives.
    Crashed(String),
}

/// What a boot left behind.
#[derive(Debug)]
pub struct Boot {
    pub ending: Ending,
    pub reply: Vec<u8>,
    pub console: String,
    /// defmt frames.
    pub log: Vec<u8>,
    /// The emulator's own standard output and error.
    pub printed: String,
    /// A guest's standard output, if that was captured.
    pub output: Vec<u8>,
}

impl Boot {
    /// Why the image did not finish, if it did not.
    pub fn failure(&self) -> Option<String> {
        let console = self.console.trim_end();
        match &self.ending {
            Ending::Finished => None,
            Ending::Panicked => Some(format!("the firmware panicked: {console}")),
            Ending::Faulted => Some(format!("the device stopped with a {console}")),
            Ending::Hung(patience) => Some(format!(
                "the device gave no answer for {:.1} s and was stopped; --timeout allows longer",
                patience.as_secs_f32()
            )),
            Ending::Crashed(report) => Some(format!("the emulator crashed ({report})")),
        }
    }
}

/// Boots `image`, and waits until it exits or has been silent for `patience`. On the system
/// emulators `arguments` become its semihosting command line.
pub fn boot(
    board: &Board,
    image: &Path,
    request: &[u8],
    arguments: &[&str],
    patience: Duration,
) -> Result<Boot> {
    boot_with(board.emulator(&std::path::absolute(image)?)?, request, arguments, patience)
}

/// The same, given the emulator's command for an absolute path.
pub fn boot_with(
    qemu: Command,
    request: &[u8],
    arguments: &[&str],
    patience: Duration,
) -> Result<Boot> {
    boot_serving(qemu, request, arguments, patience, |_| Ok(None))
}

/// The same. `serve` is given the working folder, and may start answering a guest there.
pub fn boot_serving(
    mut qemu: Command,
    request: &[u8],
    arguments: &[&str],
    patience: Duration,
    serve: impl FnOnce(&Path) -> Result<Option<Server>>,
) -> Result<Boot> {
    let _until_the_folder_is_removed = Deferral::begin();
    let folder = tempfile::Builder::new().prefix("thimble-").tempdir();
    let folder = folder.context("cannot make a temporary folder")?;
    let file = |name| folder.path().join(name);
    fs::write(file("request"), request)?;
    if !arguments.is_empty() {
        qemu.args(["-semihosting-config", &format!("arg={}", arguments.join(",arg="))]);
    }
    let complaints = File::create(file("qemu"))?;
    qemu.current_dir(folder.path()).stdout(complaints.try_clone()?).stderr(complaints);

    let (server, mut reply_bytes) = (serve(folder.path())?, 0);
    let status = Supervised::spawn(&mut qemu)?.wait(patience, || {
        let bytes = fs::metadata(file("reply")).map_or(0, |metadata| metadata.len());
        std::mem::replace(&mut reply_bytes, bytes) != bytes
            || server.as_ref().is_some_and(Server::is_waiting)
    })?;

    // The firmware makes only the files that it writes to.
    let read = |name| fs::read(file(name)).unwrap_or_default();
    let text = |name| String::from_utf8_lossy(&read(name)).into_owned();
    let printed = text("qemu");
    let ending = match status.map(|status| (status, status.code().map(u8::try_from))) {
        None => Ending::Hung(patience),
        Some((_, Some(Ok(0)))) => Ending::Finished,
        Some((_, Some(Ok(PANIC_STATUS)))) => Ending::Panicked,
        Some((_, Some(Ok(FAULT_STATUS)))) => Ending::Faulted,
        Some((status, _)) => Ending::Crashed(format!("{status}; {}", printed.trim_end())),
    };
    let output = server.map(Server::finish).unwrap_or_default();
    Ok(Boot {
        output,
        ending,
        reply: read("reply"),
        console: text("console"),
        log: read("log"),
        printed,
    })
}
