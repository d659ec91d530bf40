//! A second opinion from `llc -verify-machineinstrs`.

use anyhow::{Context, Result, bail};
use host_tests::Tool;
use thimble_cli::board::{Architecture, Board};

use crate::case::Case;

/// What `llc` prints for a text, or why it rejects it. `None` if there is no `llc`.
fn verify(board: &Board, text: &str) -> Option<Result<String, String>> {
    let mut llc = host_tests::tool(Tool::LLC)?;
    llc.args(["-x", "mir", "-run-pass=none", "-verify-machineinstrs", "-o", "-"]);
    llc.arg(format!("-mtriple={}", board.architecture().name()));
    match board.architecture() {
        Architecture::Riscv32 | Architecture::Riscv64 => {
            let on = board.features().filter(|&(name, on)| on && name != "strict-align");
            llc.args(on.map(|(name, _)| format!("-mattr=+{name}")))
        }
        Architecture::Aarch64 => &mut llc,
        Architecture::Hexagon => llc.arg("-mcpu=hexagonv60"),
    };
    // A rejection is an abort, and looking up its stack's symbols takes seconds.
    llc.env("LLVM_DISABLE_SYMBOLIZATION", "1").env("LLVM_DISABLE_CRASH_REPORT", "1");
    let output = host_tests::run_with_input(&mut llc, text.as_bytes());
    let errors = String::from_utf8_lossy(&output.stderr);
    Some(match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        false => Err(errors.split("PLEASE submit").next().unwrap_or_default().to_owned()),
    })
}

/// LLVM must judge the input as we do and accept our output, unless the file says why not.
/// Whatever it prints for a text that both accept must read back.
pub fn compare(
    case: &Case,
    is_valid: bool,
    output: Option<&str>,
    reads: &dyn Fn(&str) -> Result<()>,
) -> Result<()> {
    let mut disagreement = None;
    let texts = [("input", Some(case.input), is_valid), ("output", output, true)];
    for (which, text, is_valid) in texts {
        let Some(text) = text else { continue };
        let Some(verdict) = verify(&case.board, text) else { return Ok(()) };
        match (verdict, is_valid) {
            (Ok(printed), true) => reads(&printed)
                .with_context(|| format!("llc's print of the {which} does not read:\n{printed}"))?,
            (Err(_), false) => {}
            (Ok(_), false) => disagreement = Some(format!("llc accepts the {which}")),
            (Err(why), true) => {
                disagreement.get_or_insert(format!("llc rejects the {which}:\n{why}"));
            }
        }
    }
    match (disagreement, case.explains_llvm) {
        (Some(what), false) => bail!("no '# llc:' line explains why {what}"),
        (None, true) => bail!("the file has an '# llc:' line, but llc agrees"),
        _ => Ok(()),
    }
}
