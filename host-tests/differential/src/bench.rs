//! One board, and the running of prepared cases on it.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::Duration;

use anyhow::Result;
use thimble_cli::board::Board;
use thimble_cli::emulator;
use thimble_cli::firmware::{self, Profile, Program};
use thimble_core::Target;
use thimble_protocol::{Feature, encode};

use crate::case::Prepared;

pub struct Bench {
    pub board: Board,
    pub target: Target,
    /// Without one, only the workstation checks.
    image: Option<PathBuf>,
}

impl Bench {
    /// `firmware` is the profile of the device's image, if there is to be a device.
    pub fn new(board: Board, firmware: Option<Profile>) -> Result<Self> {
        let image = firmware.map(|profile| image(&board, profile)).transpose()?;
        Ok(Self { target: thimble_cli::workstation::target(&board)?, board, image })
    }

    /// Says for each case what was wrong with it, if anything. It boots once, and again after each
    /// case that stops the device.
    pub fn run(&self, cases: &[&Prepared], patience: Duration) -> Result<Vec<Option<String>>> {
        let Some(image) = &self.image else { return Ok(vec![None; cases.len()]) };
        let feature = |(name, on): (&str, _)| Feature { name: name.into(), on };
        let features: Vec<_> = self.board.features().map(feature).collect();
        let mut faults = Vec::new();
        while let rest @ [_, ..] = &cases[faults.len()..] {
            let mut request = encode(&features);
            rest.iter().for_each(|case| request.extend(&case.request));
            let qemu = self.board.uncounting_emulator(image)?;
            let boot = emulator::boot_with(qemu, &request, &[], patience)?;
            let reply = String::from_utf8_lossy(&boot.reply);
            faults
                .extend(reply.lines().zip(rest).map(|(line, case)| difference(line, &case.report)));
            match (boot.failure(), faults.len() < cases.len()) {
                (failure, true) => faults.push(failure.or(Some("the device ended early".into()))),
                (Some(failure), false) => faults[cases.len() - 1] = Some(failure),
                (None, false) => {}
            }
        }
        Ok(faults)
    }
}

/// Cargo is asked once for each image, so that a campaign tests one state of the sources.
fn image(board: &Board, profile: Profile) -> Result<PathBuf> {
    static BUILT: LazyLock<Mutex<HashMap<(&str, Profile), PathBuf>>> =
        LazyLock::new(Mutex::default);
    let mut built = BUILT.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(image) = built.get(&(board.triple(), profile)) {
        return Ok(image.clone());
    }
    let features = ["generator", "panic-message"];
    let image = std::path::absolute(firmware::build(
        board,
        Program::Binary("generated"),
        &features,
        profile,
    )?)?;
    built.insert((board.triple(), profile), image.clone());
    Ok(image)
}

/// The first item of a report that is not as expected.
fn difference(found: &str, expected: &str) -> Option<String> {
    let items = found.split("; ").zip(expected.split("; ")).enumerate();
    (found != expected).then(|| match items.clone().find(|(_, (one, other))| one != other) {
        Some((0, (found, _))) if found.starts_with("code ") => {
            "the device's code is not the workstation's".into()
        }
        Some((run @ 1.., (found, expected))) => format!("run {run} gives {found}, not {expected}"),
        _ => format!("the device says: {found}"),
    })
}
