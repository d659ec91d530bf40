//! Builds `qemu/firmware/tests/device` for each board, and boots it once for each of its tests.
//!
//! Tests are named `BOARD::module::test`. A filter that starts with `BOARD::` builds only that
//! board's image.

use std::fmt::Write;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use defmt_decoder::Table;
use libtest_mimic::{Arguments, Trial};
use object::{Object, ObjectSection, ObjectSymbol};
use thimble_cli::board::{Architecture, Board};
use thimble_cli::emulator::{self, Ending};
use thimble_cli::firmware::{self, Profile, Program};

/// Every board with a calling convention of its own. RV64 and those with options are in the long run, or run by name.
const BOARDS: [(Architecture, &str); 6] = [
    (Architecture::Riscv32, ""),
    (Architecture::Riscv32, "+f"),
    (Architecture::Riscv64, ""),
    (Architecture::Aarch64, ""),
    (Architecture::Aarch64, "-fp"),
    (Architecture::Hexagon, ""),
];

fn main() -> Result<()> {
    let arguments = Arguments::from_args();
    let mut boards = Vec::new();
    for (architecture, features) in BOARDS {
        boards.push(Board::new(architecture).with_features(features)?);
    }
    let filter = arguments.filter.as_deref().unwrap_or_default();
    if let Some(only) = boards.iter().find(|board| filter.starts_with(&format!("{board}::"))) {
        boards = vec![only.clone()];
    } else if !arguments.include_ignored && !arguments.ignored {
        boards.retain(|board| *board == Board::new(board.architecture()));
        boards.retain(|board| board.architecture() != Architecture::Riscv64);
    }

    let mut trials = Vec::new();
    for board in boards {
        let suite = Arc::new(Suite::build(board)?);
        for test in suite.tests()? {
            let (suite, show_log) = (suite.clone(), arguments.nocapture);
            let name = format!("{}::{}::{}", suite.board, test.module, test.name);
            trials.push(Trial::test(name, move || {
                suite.run(&test, show_log).map_err(|error| format!("{error:#}").into())
            }));
        }
    }
    libtest_mimic::run(&arguments, trials).exit()
}

/// clang's side of the convention's tests: ` NAME=OFFSET` for each function, a line break, and code
/// that runs at any address.
fn c_peer(board: &Board) -> Result<Vec<u8>> {
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/peer.c");
    let mut clang = board.clang()?;
    clang.args(["-Wall", "-Wextra", "-Werror", "-fno-jump-tables", "-c", source, "-o", "-"]);
    if matches!(board.architecture(), Architecture::Riscv32 | Architecture::Riscv64) {
        clang.arg("-mno-relax");
    }
    let built = clang.output()?;
    ensure!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    let object = object::File::parse(&*built.stdout)?;
    let text = object.section_by_name(".text").context("the peer has no code")?;
    ensure!(text.relocations().next().is_none(), "the peer's code needs linking for {board}");
    let mut names = String::new();
    for symbol in object.symbols().filter(|symbol| symbol.is_global()) {
        write!(names, " {}={}", symbol.name()?, symbol.address())?;
    }
    Ok([names.as_bytes(), b"\n", text.data()?].concat())
}

struct Suite {
    board: Board,
    image: PathBuf,
    elf: Vec<u8>,
    /// What follows the test's address in each request.
    peer: Vec<u8>,
}

struct Test {
    module: String,
    name: String,
    address: u64,
}

impl Suite {
    fn build(board: Board) -> Result<Self> {
        let profile = Profile::from_environment(Profile::Dev)?;
        let features = ["guests", "o2", "panic-message", "verifier"];
        let image = firmware::build(&board, Program::Test("device"), &features, profile)?;
        Ok(Self { peer: c_peer(&board)?, board, elf: std::fs::read(&image)?, image })
    }

    /// Each test has a symbol named in JSON, at a record of its entry point and its module's name.
    fn tests(&self) -> Result<Vec<Test>> {
        let elf = object::File::parse(&*self.elf)?;
        let section = elf.section_by_name(".embedded_test").context("the image has no tests")?;
        let word_bytes = if elf.is_64() { 8 } else { 4 };
        let mut tests = Vec::new();
        for symbol in elf.symbols().filter(|s| s.section_index() == Some(section.index())) {
            let Ok(details) = serde_json::from_str::<serde_json::Value>(symbol.name()?) else {
                continue;
            };
            let record = section.data_range(symbol.address(), 3 * word_bytes)?;
            let words = record.context("a test has no record")?.chunks(word_bytes as usize);
            let words =
                words.map(|bytes| bytes.iter().rfold(0, |word, &b| word << 8 | u64::from(b)));
            let [address, module, module_bytes] = words.collect::<Vec<_>>()[..] else {
                bail!("a test's record is cut short")
            };
            let module = elf.sections().find_map(|s| s.data_range(module, module_bytes).ok()?);
            let module = str::from_utf8(module.context("a test has no module")?)?;
            tests.push(Test {
                module: module.trim_start_matches("device::").trim_end_matches("::tests").into(),
                name: details["name"].as_str().context("a test has no name")?.into(),
                address,
            });
        }
        tests.sort_by(|a, b| (&a.module, &a.name).cmp(&(&b.module, &b.name)));
        Ok(tests)
    }

    fn run(&self, test: &Test, show_log: bool) -> Result<()> {
        let address = test.address.to_string();
        let semihosted = self.board.architecture() != Architecture::Hexagon;
        let arguments: &[&str] = if semihosted { &["run_addr", &address] } else { &[] };
        let patience = emulator::DEFAULT_PATIENCE * 3;
        let request = [address.as_bytes(), &self.peer].concat();
        let boot = emulator::boot(&self.board, &self.image, &request, arguments, patience)?;
        let expected = match &test.name {
            name if name.starts_with("must_panic") => Ending::Panicked,
            name if name.starts_with("must_fault") => Ending::Faulted,
            _ => Ending::Finished,
        };
        if boot.ending != expected {
            let failure = boot.failure().unwrap_or("the test returned".into());
            bail!("{}{failure}", self.decode(&boot.log)?);
        }
        if show_log {
            print!("{}{}", self.decode(&boot.log)?, boot.console);
        }
        Ok(())
    }

    fn decode(&self, log: &[u8]) -> Result<String> {
        let table = Table::parse(&self.elf)?.context("the image has no defmt table")?;
        let mut decoder = table.new_stream_decoder();
        decoder.received(log);
        let mut text = String::new();
        loop {
            match decoder.decode() {
                Ok(frame) => writeln!(text, "{}", frame.display(false))?,
                Err(defmt_decoder::DecodeError::UnexpectedEof) => return Ok(text),
                Err(error) => bail!("{text}the log is damaged: {error}"),
            }
        }
    }
}
