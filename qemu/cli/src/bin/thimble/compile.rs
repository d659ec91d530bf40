//! `thimble compile`: the device's compiler on the workstation, to look at what it makes.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail};
use thimble_cli::elf;
use thimble_cli::input::{Input, in_file};
use thimble_cli::inspect::{PassFigures, Survey, View, render};
use thimble_cli::progress::{Progress, say};
use thimble_cli::workstation;

use crate::arguments::{Arguments, Usage};
use crate::{output, saved};

/// The first is the default, and the only one that is not text. `image` has a way of its own.
const FORMATS: [(&str, Option<View>); 4] = [
    ("obj", None),
    ("asm", Some(View::Assembly)),
    ("mir", Some(View::Mir)),
    ("dot", Some(View::Dot)),
];

pub fn command(arguments: &Arguments) -> Result<ExitCode> {
    if arguments.least_arena {
        return least_arena(arguments);
    }
    let format = arguments.emit.as_deref().unwrap_or(FORMATS[0].0);
    if format.eq_ignore_ascii_case("image") {
        let destination = destination(arguments, &arguments.files[0], Some("image"))?;
        return saved::compile(arguments, destination.as_deref()).map(|()| ExitCode::SUCCESS);
    } else if arguments.drops_bodies
        || arguments.sequence.is_some()
        || arguments.signature.is_some()
    {
        bail!(Usage("--drop-bodies, --sequence and --signature are for --emit image".into()));
    }
    let Some((_, view)) = FORMATS.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(format))
    else {
        let known = FORMATS.map(|(name, _)| name).join(", ");
        bail!(Usage(format!("cannot emit `{format}`; the formats are {known}, image")))
    };
    let file = &arguments.files[0];
    let destination = destination(arguments, file, view.is_none().then_some("o"))?;
    let (device, input) = (&arguments.device, Input::read(file)?);
    let progress = Progress::show(&format!("compiling {}", file.display()));
    let survey = Survey::take(device, &input).map_err(|error| in_file(file, error))?;
    let text = view.map(|view| render(device, &input, &survey, view)).transpose()?;
    drop(progress);

    let mut report = output::report(&survey.compiled.figures);
    match (text, &destination) {
        (None, None) => {}
        (None, Some(path)) => output::write_file(path, &elf::object_file(&device.board, &survey)?)?,
        (Some(text), None) => report["output"] = text.into(),
        (Some(text), Some(path)) => output::write_file(path, text.as_bytes())?,
    }
    output::warn_of_skipped_checks(survey.compiled.figures.skipped_checks);
    if arguments.stats {
        say(&pass_table(&survey));
    }
    if arguments.json {
        output::print_json(&report)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn least_arena(arguments: &Arguments) -> Result<ExitCode> {
    if arguments.emit.is_some() || arguments.output.is_some() || arguments.stats {
        bail!(Usage("--least-arena makes no code, so it takes no --emit, -o or --stats".into()));
    }
    let file = &arguments.files[0];
    let input = Input::read(file)?;
    let progress = Progress::show(&format!("trying arenas for {}", file.display()));
    let found = workstation::least_arena(&arguments.device, &input);
    let (arena_bytes, figures) = found.map_err(|error| in_file(file, error))?;
    drop(progress);
    if arguments.json {
        let mut report = output::report(&figures);
        report["least_arena_bytes"] = arena_bytes.into();
        output::print_json(&report)?;
    } else {
        output::print(format!("{arena_bytes}\n"))?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Without `-o`, text goes to standard output, and what has an `extension` into the working folder.
/// Asking for figures alone writes no file.
fn destination(
    arguments: &Arguments,
    input: &Path,
    extension: Option<&str>,
) -> Result<Option<PathBuf>> {
    let only_figures = arguments.emit.is_none() && (arguments.json || arguments.stats);
    let path = match (&arguments.output, extension) {
        (Some(path), _) if path == "-" && arguments.json => {
            bail!(Usage("--json and `-o -` cannot share standard output".into()))
        }
        (Some(path), _) => Some(path.clone()),
        (None, None) => (!arguments.json).then(|| "-".into()),
        (None, _) if only_figures => None,
        (None, Some(extension)) => input.with_extension(extension).file_name().map(PathBuf::from),
    };
    let existing = path.as_ref().and_then(|path| path.canonicalize().ok());
    if existing.is_some() && existing == input.canonicalize().ok() {
        let (flag, input) =
            (if arguments.output.is_some() { "-o" } else { "without -o, this" }, input.display());
        bail!(Usage(format!("{flag} would overwrite the input, {input}")))
    }
    Ok(path)
}

fn pass_table(survey: &Survey) -> String {
    type Column = (&'static str, fn(&PassFigures) -> u64);
    let columns: [Column; 3] = [
        ("instructions", |figures| figures.instructions),
        ("copies", |figures| figures.copies),
        ("scratch bytes", |figures| figures.scratch_peak_bytes),
    ];
    let headings: String =
        columns.iter().map(|(name, _)| format!(" {name:>13} {:12}", "")).collect();
    let mut table = format!("{:18}{}\n", "after", headings.trim_end());
    for figures in &survey.passes {
        let cells = columns.iter().map(|(_, value)| {
            let greatest = survey.passes.iter().map(value).max().unwrap_or(0);
            format!(" {:>13} {}", value(figures), output::bar(value(figures), greatest, 12))
        });
        table += &format!("{:18}{}\n", figures.pass, cells.collect::<String>().trim_end());
    }
    let figures = &survey.compiled.figures;
    table
        + &format!(
            "{} bytes of code in {} regions; arena peak {} bytes; {} degraded functions\n",
            figures.code_bytes,
            figures.regions,
            figures.arena_peak_bytes,
            figures.degraded_functions
        )
}
