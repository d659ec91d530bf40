//! The command, driven as a user would.

mod compile;
mod control;
mod guests;
mod images;
mod run;
mod slips;
#[cfg(target_os = "linux")]
mod surroundings;
mod text;
mod wast;

use std::process::Command;

use tempfile::TempDir;

/// Each takes a firmware of its own, so only the long run has the last.
fn targets() -> impl Iterator<Item = &'static str> {
    let is_long_run = std::env::args().any(|argument| argument == "--include-ignored");
    ["riscv32", "aarch64", "hexagon"].into_iter().chain(is_long_run.then_some("riscv64"))
}

const ARITHMETIC: &str = r#"(module
  (func (export "add") (param i32 i32) (result i32) (i32.add (local.get 0) (local.get 1)))
  (func (export "divide") (param i64 i64) (result i64) (i64.div_s (local.get 0) (local.get 1)))
  (func (export "swap") (param f32 f64) (result f64 f32) (local.get 1) (local.get 0))
  (func (export "count") (param i32) (result i32) (local i32)
    (loop
      (local.set 1 (i32.xor (i32.mul (local.get 1) (i32.const 33)) (local.get 0)))
      (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))))
    (local.get 1))
  (func (export "spin") (loop (br 0))))"#;

/// A working folder, away from the checkout, that holds `arithmetic.wat`.
struct Folder(TempDir);

#[derive(Debug)]
struct Outcome {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap()).with("arithmetic.wat", ARITHMETIC)
    }

    fn with(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        std::fs::write(self.0.path().join(name), contents).unwrap();
        self
    }

    /// `line` is split at spaces, and `~` stands for a space within a word.
    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_thimble"));
        command.args(line.split_whitespace().map(|word| word.replace('~', " ")));
        command.current_dir(self.0.path());
        command
    }

    fn thimble(&self, line: &str) -> Outcome {
        Outcome::of(&mut self.command(line))
    }
}

impl Outcome {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            status: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    #[track_caller]
    fn succeeds(self) -> String {
        assert_eq!(self.status, Some(0), "{self:#?}");
        self.stdout
    }

    #[track_caller]
    fn fails(&self, status: i32, words: &[&str]) {
        assert_eq!(self.status, Some(status), "{self:#?}");
        for words in words {
            assert!(self.stderr.contains(words), "no `{words}` in {self:#?}");
        }
    }

    #[track_caller]
    fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }
}
