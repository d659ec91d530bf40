//! `cargo campaign`: runs generated functions and modules on the devices.

mod status;

use std::process::ExitCode;
use std::sync::Mutex;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use differential::{Campaign, Kind, Tally};
use thimble_cli::board::{Architecture, Board};
use thimble_cli::firmware::Profile;

use status::Status;

/// The checker spends a quarter of its time in the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const USAGE: &str = "usage: cargo campaign [OPTION]... [TARGET[:FEATURES]]...

  --functions N   builder functions to run on each target
  --modules N     WebAssembly modules to run on each target
  --loops N       modules of loops at the memory's edges to run on each target
  --seed N        the first seed (0)
  --jobs N        how many cores to use (1)
  --shrink N      how many failures of each kind to shrink on each target (2)
  --ship PERCENT  for this share of the programs, run the workstation's code on the device
                  without compiling there too, which is quicker (0)
  --workstation   leave the devices out

With no target it takes all four. A target without a colon takes many choices of features in turn.";

fn main() -> ExitCode {
    if std::env::args().any(|argument| argument == "--help" || argument == "-h") {
        println!("{USAGE}");
        return ExitCode::SUCCESS;
    }
    match plan().and_then(|(campaigns, jobs)| run(&campaigns, jobs)) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}

/// The campaigns that the command line asks for, and how many to run at once.
fn plan() -> Result<(Vec<Campaign>, u64)> {
    let (mut functions, mut modules, mut first_seed, mut jobs, mut most_shrunk) = (0, 0, 0, 1, 2);
    let mut firmware = Some(Profile::from_environment(Profile::Release)?);
    let (mut loops, mut shipped_percent) = (0, 0);
    let mut targets = Vec::new();
    let mut arguments = std::env::args().skip(1);
    while let Some(argument) = arguments.next() {
        let mut number = || {
            let number = arguments.next().and_then(|text| text.parse::<u64>().ok());
            number.with_context(|| format!("{argument} takes a number"))
        };
        match argument.as_str() {
            "--functions" => functions = number()?,
            "--modules" => modules = number()?,
            "--loops" => loops = number()?,
            "--seed" => first_seed = number()?,
            "--jobs" => jobs = number()?,
            "--ship" => shipped_percent = number()?,
            "--shrink" => most_shrunk = number()?,
            "--workstation" => firmware = None,
            option if option.starts_with('-') => bail!("unknown option `{option}`\n{USAGE}"),
            target => targets.push(parse_target(target)?),
        }
    }
    ensure!(
        functions > 0 || modules > 0 || loops > 0,
        "give --functions, --modules or --loops\n{USAGE}"
    );
    ensure!(jobs > 0, "--jobs must be at least 1");
    ensure!(shipped_percent <= 100, "--ship takes at most 100");
    // The slowest come first, so that the jobs end together.
    if targets.is_empty() {
        targets
            .extend(Architecture::ALL.into_iter().rev().map(|architecture| (architecture, None)));
    }
    let goals = [(Kind::Loops, loops), (Kind::Modules, modules), (Kind::Functions, functions)];
    let campaigns = goals.into_iter().filter(|&(_, goal)| goal > 0).flat_map(|(kind, goal)| {
        targets.iter().cloned().map(move |(architecture, features)| Campaign {
            kind,
            architecture,
            features,
            first_seed,
            goal,
            firmware,
            shipped_percent,
            most_shrunk,
        })
    });
    Ok((campaigns.collect(), jobs))
}

fn parse_target(text: &str) -> Result<(Architecture, Option<String>)> {
    let (name, features) = text.split_once(':').map_or((text, None), |(a, b)| (a, Some(b)));
    let architecture = Architecture::parse(name)?;
    Board::new(architecture).with_features(features.unwrap_or(""))?;
    Ok((architecture, features.map(String::from)))
}

/// Says whether nothing failed.
fn run(campaigns: &[Campaign], jobs: u64) -> Result<bool> {
    let (status, waiting) = (Status::new(campaigns), Mutex::new(campaigns.iter().enumerate()));
    let work = || -> Result<u64> {
        let mut failed = 0;
        while let Some((index, campaign)) = waiting.lock().map_or(None, |mut rest| rest.next()) {
            let start = Instant::now();
            let tally = campaign.run(&mut |event| status.note(index, event))?;
            status.finish(index, &summary(campaign, &tally, start.elapsed().as_secs()));
            failed += tally.failed;
        }
        Ok(failed)
    };
    let failed: u64 = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..jobs).zip(campaigns).map(|_| scope.spawn(work)).collect();
        status.watch(|| workers.iter().all(|worker| worker.is_finished()));
        let outcomes =
            workers.into_iter().map(|worker| worker.join().ok().context("a job panicked")?);
        outcomes.sum::<Result<_>>()
    })?;
    println!("{failed} failed");
    Ok(failed == 0)
}

fn summary(campaign: &Campaign, tally: &Tally, seconds: u64) -> String {
    let Tally { failed, discarded, cases, functions, runs, interpreted, .. } = *tally;
    let percent = |part: u64, whole: u64| 100 * part / whole.max(1);
    let (passed, own) = match campaign.kind {
        Kind::Functions => (
            format!("{functions} functions in {cases} programs"),
            format!("{}% shipped; {interpreted} forms interpreted", percent(tally.shipped, cases)),
        ),
        Kind::Loops => (
            format!("{cases} modules of loops"),
            format!("{}% lost checks", percent(tally.versioned, cases)),
        ),
        Kind::Modules => (
            format!("{cases} modules of {functions} functions"),
            format!("{}% did real work before any trap", percent(tally.working, cases)),
        ),
    };
    format!(
        "{}: {passed} passed on the {}, {failed} failed, {discarded} discarded, in {seconds} s\n  \
         {} KiB of code, {}% cut, {}% stepped down; {runs} runs, {}% to a trap; {own}",
        campaign.architecture.name(),
        if campaign.firmware.is_some() { "device" } else { "workstation alone" },
        tally.code_bytes >> 10,
        percent(tally.cut, cases),
        percent(tally.stepped_down, cases),
        percent(tally.trapped_runs, runs),
    )
}
