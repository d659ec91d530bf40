//! The `thimble` command.

mod arguments;
mod compile;
mod library;
mod opt;
mod output;
mod run;
mod saved;
mod size;
mod wast;

use std::process::ExitCode;

use anyhow::Result;
use arguments::{Arguments, Request, Usage, Verb};
use thimble_cli::progress::say;

const USAGE_STATUS: u8 = 2;

fn main() -> ExitCode {
    thimble_cli::interruption::watch();
    let outcome = match arguments::parse(lexopt::Parser::from_env()) {
        Ok(Request::Help) => output::print(arguments::HELP).map(|()| ExitCode::SUCCESS),
        Ok(Request::Version) => {
            let version = concat!("thimble ", env!("CARGO_PKG_VERSION"), "\n");
            output::print(version).map(|()| ExitCode::SUCCESS)
        }
        Ok(Request::Work(arguments)) => work(&arguments),
        Err(error) => Err(Usage(format!("{error}\nSee `thimble --help`.")).into()),
    };
    outcome.unwrap_or_else(|error| {
        say(&format!("error: {error:#}\n"));
        if error.is::<Usage>() { USAGE_STATUS.into() } else { ExitCode::FAILURE }
    })
}

fn work(arguments: &Arguments) -> Result<ExitCode> {
    let outcome = match arguments.verb {
        Verb::Run => run::command(arguments),
        Verb::Wast => wast::command(arguments),
        Verb::Compile => compile::command(arguments),
        Verb::Opt => opt::command(arguments),
        Verb::Library => library::command(arguments),
        Verb::Size => size::command(arguments),
    };
    if let Err(error) = &outcome
        && arguments.json
    {
        output::print_json(&serde_json::json!({ "error": format!("{error:#}") }))?;
    }
    outcome
}
