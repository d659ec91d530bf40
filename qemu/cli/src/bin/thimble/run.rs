//! `thimble run`: compiles a file on the device and calls one of its functions.

use std::process::ExitCode;

use anyhow::{Result, bail};
use thimble_cli::board::{Architecture, Model};
use thimble_cli::call::{Call, CallError, call};
use thimble_cli::input::{Input, in_file};
use thimble_cli::progress::{Progress, say};
use thimble_cli::protocol::{Figures, Problem};
use thimble_cli::values::{readings, to_json};

use crate::arguments::{Arguments, Usage};
use crate::output;

pub fn command(arguments: &Arguments) -> Result<ExitCode> {
    let Some(name) = &arguments.invoke else {
        bail!(Usage("--invoke is missing: it names the function to call".into()))
    };
    let values: Vec<_> = arguments.values.iter().map(|text| readings(text)).collect();
    if let Some(index) = values.iter().position(Vec::is_empty) {
        bail!(Usage(format!("the argument `{}` is not a number", arguments.values[index])));
    }
    let file = &arguments.files[0];
    let input = Input::read(file)?;
    let mut device = arguments.device.clone();
    device.settings.count_passes = arguments.stats;

    let progress = Progress::show(&format!("running on {}", device.board));
    let outcome = call(&device, input, name, values);
    drop(progress);
    let Call { figures, outcome, cost } = outcome.map_err(|error| match error.downcast() {
        Ok(CallError { problem: Problem::Usage, message }) => Usage(message).into(),
        Ok(CallError { message, .. }) => in_file(file, message),
        Err(error) => error,
    })?;

    output::warn_of_skipped_checks(figures.skipped_checks);
    if arguments.stats {
        say(&pass_table(&figures));
    }
    if arguments.json {
        let mut report = output::report(&figures);
        match &outcome {
            Ok(results) => report["results"] = results.iter().map(to_json).collect(),
            Err(trap) => report["trap"] = trap.message.clone().into(),
        }
        report["compile_instructions"] = figures.compile_instructions.into();
        report["run_instructions"] = cost.instructions.into();
        report["longest_step_instructions"] = figures.longest_step_instructions.into();
        report["stack_peak_bytes"] = figures.stack_peak_bytes.into();
        if device.board.architecture() == Architecture::Hexagon {
            report["run_packets"] = cost.packets.into();
        }
        if device.board.model() == Model::VexRiscv {
            report["compile_cycles"] = figures.compile_cycles.into();
            report["run_cycles"] = cost.cycles.into();
        }
        if arguments.stats {
            let passes = figures.passes.iter().map(|pass| (&pass.name, pass.instructions));
            report["pass_instructions"] = passes.collect();
        }
        output::print_json(&report)?;
    } else if let Ok(results) = &outcome {
        output::print(results.iter().map(|value| format!("{value}\n")).collect::<String>())?;
    }
    if let Err(trap) = outcome {
        say(&format!("trap: {}\n", trap.message));
        return Ok(ExitCode::FAILURE);
    }
    Ok(ExitCode::SUCCESS)
}

fn pass_table(figures: &Figures) -> String {
    let greatest = figures.passes.iter().map(|pass| pass.instructions).max().unwrap_or(0);
    let mut table = format!("{:20} {:>12}\n", "pass", "executed");
    for pass in &figures.passes {
        let bar = output::bar(pass.instructions, greatest, 40);
        table += &format!("{:20} {:>12} {}\n", pass.name, pass.instructions, bar.trim_end());
    }
    table + &format!("{:20} {:>12}\n", "all", figures.compile_instructions)
}
