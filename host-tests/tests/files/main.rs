//! Runs each `.mir` file under `host-tests/files` as a test. `docs/text-form.md` has their format.

mod case;
mod llvm;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use libtest_mimic::{Arguments, Trial};
use thimble_core::Target;
use thimble_core::checker::Checker;
use thimble_core::ir::Function;
use thimble_core::text::{self, Opt};

use case::Case;

fn main() -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("files");
    let mut trials = Vec::new();
    for path in files_under(&root)? {
        let name = path.strip_prefix(&root)?.with_extension("").display().to_string();
        trials.push(Trial::test(name, move || Ok(run(&path).map_err(|it| format!("{it:#}"))?)));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}

fn files_under(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in std::fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            files.extend(files_under(&path)?);
        } else {
            ensure!(path.extension().is_some_and(|it| it == "mir"), "{path:?} is not a .mir file");
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}

/// What `thimble opt --verify-each` prints, or its error. The allocation checker must agree.
fn opt(
    target: &Target,
    passes: &str,
    intervals: bool,
    input: &str,
) -> Result<Result<String, String>> {
    let (mut checker, mut checked) = (Checker::default(), Ok(()));
    let mut watcher = |pass, function: &Function| {
        checked = checked.and(checker.after_pass(pass, function));
    };
    let mut opt = Opt::new(passes).map_err(anyhow::Error::msg)?;
    (opt.verify_each, opt.print_intervals) = (true, intervals);
    opt.watcher = Some(&mut watcher);
    let file = text::read(target, input.as_bytes()).map_err(|error| error.to_string());
    let outcome = file.and_then(|file| opt.run(target, &file).map_err(|it| it.to_string()));
    checked.with_context(|| {
        format!("the allocation checker rejects:\n{}", outcome.clone().unwrap_or_default())
    })?;
    Ok(outcome)
}

fn run(path: &Path) -> Result<()> {
    let text = std::fs::read_to_string(path)?;
    let case = Case::parse(&text)?;
    let target = thimble_cli::workstation::target(&case.board)?;
    let outcome = opt(&target, case.passes, case.prints_intervals, case.input)?;
    // Blessing must not turn a test of a pass into a test of an error, or the reverse.
    let found = match (&outcome, case.fails) {
        (Ok(text), false) | (Err(text), true) => text,
        (Ok(output), true) => bail!("it should fail, but gives:\n{output}"),
        (Err(error), false) => bail!("{error}"),
    };
    if std::env::var_os("THIMBLE_BLESS").is_some() {
        std::fs::write(path, case.with_expectation(found))?;
    } else if case.expected.trim_end() != found.trim_end() {
        let changes = difference(&case.expected, found);
        bail!("the result differs; THIMBLE_BLESS=1 accepts it:\n{changes}");
    }

    if let Ok(output) = &outcome {
        let again =
            opt(&target, "none", case.prints_intervals, output)?.map_err(anyhow::Error::msg);
        let again = again.context("the output does not read back")?;
        ensure!(again == *output, "printing does not round-trip:\n{}", difference(output, &again));
    }
    let is_valid = opt(&target, "none", false, case.input)?.is_ok();
    let reads =
        |text: &str| opt(&target, "none", false, text)?.map(drop).map_err(anyhow::Error::msg);
    llvm::compare(&case, is_valid, outcome.as_deref().ok(), &reads)
}

/// The lines between the common start and the common end.
fn difference(expected: &str, found: &str) -> String {
    let (old, new): (Vec<_>, Vec<_>) = (expected.lines().collect(), found.lines().collect());
    let start = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let (old, new) = (&old[start..], &new[start..]);
    let end = old.iter().rev().zip(new.iter().rev()).take_while(|(a, b)| a == b).count();
    let marked = |sign: char, lines: &[&str]| -> String {
        lines[..lines.len() - end].iter().map(|line| format!("{sign}{line}\n")).collect()
    };
    format!("at line {}:\n{}{}", start + 1, marked('-', old), marked('+', new))
}
