//! What the commands do with saved images.

use std::ffi::OsString;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use thimble_cli::board::{Architecture, Board};
use thimble_cli::device::Device;
use thimble_cli::input::{Input, in_file};
use thimble_cli::progress::{Progress, say};
use thimble_cli::saving::{self, Choices};
use thimble_cli::workstation;
use thimble_core::saved::{Processor, SavedImage};
use thimble_wasm::Options;

use crate::arguments::{Arguments, Usage};
use crate::output;

/// If `file` is an image, the options that it was compiled with. Its features count only for its own
/// target, and only if no others are given.
pub fn defaults(
    file: &Path,
    target: Option<&str>,
    has_features: bool,
) -> Vec<(&'static str, OsString)> {
    if !Input::is_image(file) {
        return Vec::new();
    }
    let bytes = fs::read(file).unwrap_or_default();
    // With any target, the command gets far enough to say what is wrong with the file.
    let Ok(image) = SavedImage::open(&bytes) else { return vec![("--target", "riscv32".into())] };
    let (header, processor) = (image.header(), image.processor());
    let mut options = vec![
        ("--target", processor.name().to_owned()),
        ("-O", header.level.to_string()),
        ("--arena", header.arena_bytes.to_string()),
    ];
    if !has_features
        && target.is_none_or(|target| target.eq_ignore_ascii_case(processor.name()))
        && let Ok(board) = Architecture::parse(processor.name()).map(Board::new)
    {
        let known =
            processor.features().filter(|(name, _)| board.features().any(|it| it.0 == *name));
        options.extend(
            known.map(|(name, on)| ("--features", format!("{}{name}", if on { '+' } else { '-' }))),
        );
    }
    let partial_bytes = Options::of_image(&image).partial_memory_bytes();
    options.extend(partial_bytes.map(|bytes| ("--partial-memory", bytes.to_string())));
    options.into_iter().map(|(name, value)| (name, value.into())).collect()
}

/// Checks that the device can run an image as the command line asks, and gives it what the image needs.
pub fn prepare(device: &mut Device, bytes: &[u8]) -> Result<()> {
    let image = SavedImage::open(bytes)?;
    let (made_for, here) =
        (image.processor(), Processor::from(workstation::target(&device.board)?));
    ensure!(
        here.runs(&made_for),
        "the image is for another target, {made_for}, which {here} cannot run"
    );
    let (options, settings) = (Options::of_image(&image), &mut device.settings);
    for (flag, is_asked, is_compiled) in [
        ("--fuel", settings.fuel.is_some(), options.is_metered()),
        ("--interruptible", settings.interruptible, options.is_interruptible()),
        (
            "--partial-memory",
            settings.partial_memory_bytes.is_some(),
            options.partial_memory_bytes().is_some(),
        ),
    ] {
        ensure!(
            is_compiled || !is_asked,
            "the image was compiled without {flag}; compile it again with that"
        );
    }
    settings.fuel = settings.fuel.or(options.is_metered().then_some(u64::MAX));
    settings.interruptible = options.is_interruptible();
    Ok(())
}

/// `thimble compile --emit image`.
pub fn compile(arguments: &Arguments, destination: Option<&Path>) -> Result<()> {
    if arguments.stats {
        bail!(Usage("--emit image takes no --stats".into()));
    }
    let (file, device) = (&arguments.files[0], &arguments.device);
    let read =
        |path: &Path| fs::read(path).with_context(|| format!("cannot read {}", path.display()));
    let input = Input::read(file)?;
    let old = if let Input::Image(bytes) = &input { SavedImage::open(bytes).ok() } else { None };
    let mut choices = Choices {
        drops_bodies: arguments.drops_bodies,
        sequence: arguments.sequence,
        signature: arguments.signature.as_deref().map(read).transpose()?,
        keeps_processor: !arguments.has_features
            && old.is_some_and(|old| old.processor().name() == device.board.architecture().name()),
    };
    let progress = Progress::show(&format!("compiling {}", file.display()));
    let compile = |choices: &Choices| {
        saving::image(device, &input, choices).map_err(|error| in_file(file, error))
    };
    let (mut image, mut figures) = compile(&choices)?;
    drop(progress);
    if let Some(old) = old.filter(|old| !old.signature().is_empty() && choices.signature.is_none())
    {
        if SavedImage::open(&image)?.signed_bytes() == old.signed_bytes() {
            choices.signature = Some(old.signature().to_vec());
            (image, figures) = compile(&choices)?;
        } else {
            say("warning: the image has changed, so its signature is left out\n");
        }
    }
    destination.map_or(Ok(()), |path| output::write_file(path, &image))?;
    output::warn_of_skipped_checks(figures.skipped_checks);
    if arguments.json { output::print_json(&output::report(&figures)) } else { Ok(()) }
}
