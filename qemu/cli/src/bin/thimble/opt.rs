//! `thimble opt`: runs chosen passes on the text form.

use std::process::ExitCode;

use anyhow::{Result, bail};
use thimble_cli::input::{Input, in_file};
use thimble_cli::progress::say;
use thimble_cli::workstation;
use thimble_core::text::{self, Opt};

use crate::arguments::{Arguments, Usage};
use crate::output;

pub fn command(arguments: &Arguments) -> Result<ExitCode> {
    let Some(passes) = &arguments.passes else {
        bail!(Usage(
            "--passes is missing: it takes names with commas between them, or `none`".into()
        ))
    };
    let mut dumps = String::new();
    let mut opt = Opt::new(passes).map_err(Usage)?;
    opt.verify_each = arguments.device.settings.verify_each;
    opt.print_intervals = arguments.print_intervals;
    if arguments.print_after_all {
        opt.print_after_all = Some(&mut dumps);
    }
    let path = &arguments.files[0];
    let Input::Mir(source) = Input::read(path)? else {
        bail!(Usage("`opt` takes a .mir file, which `compile --emit mir` can make".into()))
    };
    let target = workstation::target(&arguments.device.board)?;
    let file = text::read(&target, source.as_bytes()).map_err(|error| in_file(path, error))?;
    let outcome = opt.run(&target, &file);
    drop(opt);
    // The dumps are wanted most when a pass has failed.
    say(&dumps);
    let optimised = outcome.map_err(|problem| in_file(path, problem))?;
    output::write_file(arguments.output.as_deref().unwrap_or("-".as_ref()), optimised.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}
