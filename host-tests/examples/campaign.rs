//! Runs a range of seeds on some boards, and shrinks each program that fails.

use std::process::ExitCode;

use anyhow::{Context, Result};
use host_tests::differential::Campaign;
use thimble_cli::board::{Architecture, Board};

const USAGE: &str = "usage: campaign [--workstation] FIRST_SEED COUNT [TARGET[:FEATURES]]...";
/// More failures than this on one board are likely to be the same one.
const MOST_FAILURES: u32 = 3;

fn board(name: &str) -> Result<Board> {
    let (target, features) = name.split_once(':').unwrap_or((name, ""));
    Board::new(Architecture::parse(target)?).with_features(features)
}

fn main() -> Result<ExitCode> {
    let mut arguments = std::env::args().skip(1).peekable();
    let workstation_only = arguments.next_if_eq("--workstation").is_some();
    let mut number = || arguments.next().and_then(|text| text.parse::<u64>().ok()).context(USAGE);
    let first = number()?;
    let end = first.checked_add(number()?).context("the seeds must fit 64 bits")?;
    let mut boards = arguments.map(|name| board(&name)).collect::<Result<Vec<_>>>()?;
    if boards.is_empty() {
        boards = Architecture::ALL.map(Board::new).into();
    }

    let mut status = ExitCode::SUCCESS;
    for board in boards {
        let name = board.to_string();
        let start = if workstation_only { Campaign::on_workstation } else { Campaign::on_device };
        let (mut campaign, mut next) = (start(board)?, first);
        for _ in 0..MOST_FAILURES {
            let Some(failure) = campaign.run(next..end)? else { break };
            println!("{failure}");
            (next, status) = (failure.seed + 1, ExitCode::FAILURE);
        }
        println!("{name}: {}", campaign.tally);
    }
    Ok(status)
}
