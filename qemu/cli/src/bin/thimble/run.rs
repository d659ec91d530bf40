//! `thimble run`: compiles a file on the device and runs it, or calls one of its functions.

use std::ffi::OsStr;
use std::io::{self, IsTerminal};
use std::process::ExitCode;

use anyhow::{Result, bail};
use serde_json::json;
use thimble_cli::backtrace::{Backtrace, Entry};
use thimble_cli::board::{Architecture, Model};
use thimble_cli::call::{Call, CallError, call};
use thimble_cli::device::Device;
use thimble_cli::input::{Input, in_file};
use thimble_cli::progress::{Progress, say};
use thimble_cli::protocol::{Figures, Guest, Problem, Value};
use thimble_cli::values::{readings, to_json};

use crate::arguments::{Arguments, Usage};
use crate::{output, saved};

pub fn command(arguments: &Arguments) -> Result<ExitCode> {
    let (name, values) = match &arguments.invoke {
        Some(name) => (&name[..], numbers(arguments)?),
        None => ("_start", Vec::new()),
    };
    let file = &arguments.files[0];
    let input = Input::read(file)?;
    if arguments.invoke.is_none() && matches!(input, Input::Mir(_)) {
        bail!(Usage("--invoke is missing: it names the function to call".into()))
    }
    let mut device = arguments.device.clone();
    if let Input::Image(bytes) = &input {
        saved::prepare(&mut device, bytes).map_err(|error| in_file(file, error))?;
    }
    device.captures_output = arguments.json;
    device.settings.guest = Some(guest(arguments));
    device.settings.skips_initialize = name == "_initialize";
    device.settings.count_passes = arguments.stats;

    let progress = Progress::show(&format!("running on {}", device.board));
    let outcome = call(&device, input.clone(), name, values);
    drop(progress);
    let Call { figures, outcome, cost, exit_status, output } =
        outcome.map_err(|error| match error.downcast() {
            Ok(CallError { problem: Problem::Usage, message }) => Usage(message).into(),
            Ok(CallError { message, .. }) => in_file(file, message),
            Err(error) => error,
        })?;

    output::warn_of_skipped_checks(figures.skipped_checks);
    if matches!(input, Input::Image(_)) && figures.compile_instructions != 0 {
        say("note: the image is stale, so the device compiled it again\n");
    }
    if arguments.stats {
        say(&pass_table(&figures));
    }
    let frames = outcome.as_ref().err().map_or(&[][..], |trap| &trap.backtrace);
    let backtrace = Backtrace::new(frames, &device, &input, figures.code_hash);
    if arguments.json {
        let mut report = output::report(&figures);
        report["backtrace"] = backtrace.entries.iter().map(frame_report).collect();
        report["stdout"] = String::from_utf8_lossy(&output).into();
        report["exit_status"] = exit_status.or(outcome.is_ok().then_some(0)).into();
        if device.settings.fuel.is_some() {
            report["fuel_used"] = cost.fuel.into();
        }
        match &outcome {
            Ok(results) => report["results"] = results.iter().map(to_json).collect(),
            Err(trap) => report["trap"] = trap.message.clone().into(),
        }
        report["compile_instructions"] = figures.compile_instructions.into();
        if let Some(instructions) = figures.load_instructions {
            report["load_instructions"] = instructions.into();
        }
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
        say(&format!("trap: {}\n{backtrace}", trap.message));
        return Ok(ExitCode::FAILURE);
    }
    // A process's status has eight bits, and a failure must not turn into success.
    Ok(match exit_status.unwrap_or(0) {
        status @ 256.. if status as u8 == 0 => ExitCode::FAILURE,
        status => ExitCode::from(status as u8),
    })
}

fn numbers(arguments: &Arguments) -> Result<Vec<Vec<Value>>> {
    let read = |text: &OsStr| match readings(&text.to_string_lossy()) {
        none if none.is_empty() => {
            bail!(Usage(format!("the argument `{}` is not a number", text.display())))
        }
        some => Ok(some),
    };
    arguments.values.iter().map(|text| read(text)).collect()
}

/// It learns the file's name, but not where that lies.
fn guest(arguments: &Arguments) -> Guest {
    let bytes = |text: &OsStr| text.as_encoded_bytes().to_vec();
    let words = arguments.values.iter().filter(|_| arguments.invoke.is_none());
    let name = arguments.files[0].file_name().unwrap_or_default();
    let Device { board, settings, .. } = &arguments.device;
    Guest {
        arguments: [name].into_iter().chain(words.map(|word| &**word)).map(bytes).collect(),
        variables: arguments.variables.iter().map(|variable| bytes(variable)).collect(),
        is_terminal: [
            io::stdin().is_terminal(),
            io::stdout().is_terminal() && !arguments.json,
            io::stderr().is_terminal(),
        ],
        // The timer and the handler each need the board's vectors.
        has_timer: settings.interruptible
            && board.model() == Model::Qemu
            && !board.has("misaligned-handler"),
    }
}

fn frame_report(Entry { function, name, offset, source }: &Entry) -> serde_json::Value {
    json!({
        "function": function,
        "name": name,
        "offset": offset,
        "file": source.as_ref().map(|source| &source.file),
        "line": source.as_ref().map(|source| source.line),
        "column": source.as_ref().and_then(|source| source.column),
    })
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
