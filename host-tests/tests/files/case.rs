//! The comments that make a MIR file a test.

use anyhow::{Context, Result};
use thimble_cli::board::{Architecture, Board};

const EXPECTED: &str = "#>";

pub struct Case<'a> {
    pub board: Board,
    pub passes: &'a str,
    pub fails: bool,
    pub prints_intervals: bool,
    /// Whether the file says why LLVM disagrees.
    pub explains_llvm: bool,
    /// The file without its expectation.
    pub input: &'a str,
    pub expected: String,
}

impl<'a> Case<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        let start = text.find(&format!("\n{EXPECTED}")).unwrap_or(text.len());
        let (input, expectation) = text.split_at(start);
        let setting = |key: &str| {
            let value =
                |line: &'a str| line.strip_prefix("# ")?.strip_prefix(key)?.strip_prefix(':');
            input.lines().find_map(value).map(str::trim)
        };
        let architecture = Architecture::parse(setting("target").context("no '# target:' line")?)?;
        let lines = expectation.lines().filter_map(|line| line.strip_prefix(EXPECTED));
        Ok(Self {
            board: Board::new(architecture).with_features(setting("features").unwrap_or(""))?,
            passes: setting("passes").context("no '# passes:' line")?,
            fails: setting("expect") == Some("error"),
            prints_intervals: setting("print") == Some("intervals"),
            explains_llvm: setting("llc").is_some_and(|reason| !reason.is_empty()),
            input,
            expected: lines.map(|it| format!("{}\n", it.strip_prefix(' ').unwrap_or(it))).collect(),
        })
    }

    pub fn with_expectation(&self, result: &str) -> String {
        let lines = result.lines().map(|line| format!("{EXPECTED} {line}").trim_end().to_owned());
        format!("{}\n\n{}\n", self.input.trim_end(), lines.collect::<Vec<_>>().join("\n"))
    }
}
