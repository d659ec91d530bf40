//! Builds firmware images with cargo.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use crate::board::{Architecture, Board, Model};
use crate::process::die_with_parent;
use crate::setup::{announce, cache, cross_cargo, outside_source_folders};
use crate::sources::{FIRMWARE, Sources};

/// One of the firmware package's cargo profiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Profile {
    /// Small and link-time optimised. Every published figure comes from it.
    Release,
    /// Quick to rebuild, with debug assertions. Its compile costs and stack depths mean nothing.
    Dev,
}

impl Profile {
    /// What `THIMBLE_PROFILE` asks for, or else `default`.
    pub fn from_environment(default: Self) -> Result<Self> {
        match std::env::var("THIMBLE_PROFILE").as_deref() {
            Err(_) | Ok("") => Ok(default),
            Ok("release") => Ok(Self::Release),
            Ok("dev") => Ok(Self::Dev),
            Ok(other) => bail!("THIMBLE_PROFILE is `{other}`; the profiles are release and dev"),
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Release => "release",
            Self::Dev => "dev",
        }
    }
}

/// A program in the firmware package.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Program<'a> {
    Binary(&'a str),
    Example(&'a str),
    Test(&'a str),
}

/// Brings `program` up to date for `board`, with exactly these cargo `features`, and returns its
/// ELF file.
pub fn build(
    board: &Board,
    program: Program,
    features: &[&str],
    profile: Profile,
) -> Result<PathBuf> {
    let (selector, name) = match program {
        Program::Binary(name) => ("--bin", name),
        Program::Example(name) => ("--example", name),
        Program::Test(name) => ("--test", name),
    };
    // defmt's symbols lie near address 0, out of the default code model's reach.
    let logs_from_afar =
        matches!(program, Program::Test(_)) && board.architecture() == Architecture::Riscv64;
    let flags: &[&str] = match board.architecture() {
        _ if logs_from_afar => &["-Ccode-model=large"],
        // As C compilers do by default, let the linker shorten calls that are in reach.
        Architecture::Riscv32 | Architecture::Riscv64 => &["-Ctarget-feature=+relax"],
        _ => &[],
    };
    let remappings = path_remappings()?;
    let flags: Vec<_> = remappings.iter().map(String::as_str).chain(flags.to_vec()).collect();
    let mut command = cargo("build", board, &flags)?;
    command.args([selector, name, "--profile", profile.name()]);
    command.args(["--no-default-features", "--features", &features.join(",")]);
    if let Program::Binary(_) = program {
        command.args(["--features", "binaries"]);
    }

    // Cargo writes every choice of features to one path, so take a copy before the next build.
    let images = Sources::locate()?.build.join("images");
    let _lock = cache::lock(&images)?;
    let built = executable_from(command, &format!("{name} for {}", board.triple()))?;
    let variant = [&[name, profile.name()], features].concat().join("-");
    let image = images.join(board.triple()).join(format!("{variant}.elf"));
    let draft = image.with_extension("draft");
    fs::create_dir_all(images.join(board.triple()))?;
    fs::copy(built, &draft)?;
    fs::rename(&draft, &image)?;
    Ok(image)
}

/// Panic locations hold the paths of source files. Without their folders, an image's size does not
/// depend on where it was built.
pub(crate) fn path_remappings() -> Result<Vec<String>> {
    let mut folders = vec![Sources::locate()?.root];
    folders.extend(outside_source_folders()?);
    Ok(folders.iter().map(|folder| format!("--remap-path-prefix={}=", folder.display())).collect())
}

/// `cargo SUBCOMMAND` in the firmware package, for `board`.
pub fn cargo(subcommand: &str, board: &Board, flags: &[&str]) -> Result<Command> {
    let sources = Sources::locate()?;
    let mut command = cross_cargo(subcommand, board.triple(), flags)?;
    command.env("DEFMT_LOG", "info");
    if board.model() == Model::VexRiscv {
        command.args(["--features", "vexriscv"]);
    }
    // Hexagon's builds allow unstable features. Procedural macros notice that, so in one folder
    // every change of board would rebuild them and all that uses them.
    let is_hexagon = board.architecture() == Architecture::Hexagon;
    let build = if is_hexagon { sources.build.join("unstable") } else { sources.build };
    command.current_dir(sources.root.join(FIRMWARE)).arg("--target-dir").arg(build);
    Ok(command)
}

/// Runs a `cargo build` of one program, and returns the file that it makes. It says `what` it is
/// building if that turns out to take work.
pub fn executable_from(mut command: Command, what: &str) -> Result<PathBuf> {
    let diagnostics = tempfile::NamedTempFile::new().context("cannot make a temporary file")?;
    command.arg("--message-format=json-render-diagnostics");
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(diagnostics.reopen()?);
    die_with_parent(&mut command);
    let mut cargo = command.spawn().context("cannot start `cargo`, which builds the firmware")?;
    let (mut executable, mut announced) = (None, false);
    for line in BufReader::new(cargo.stdout.take().context("cargo has no output")?).lines() {
        let message: Value = serde_json::from_str(&line?).unwrap_or_default();
        if message["fresh"] == false && !std::mem::replace(&mut announced, true) {
            announce(&format!("building {what}"));
        }
        executable = message["executable"].as_str().map(PathBuf::from).or(executable);
    }
    let succeeded = cargo.wait()?.success();
    ensure!(succeeded, "cannot build {what}:\n{}", fs::read_to_string(diagnostics)?.trim_end());
    executable.with_context(|| format!("cargo made no program for {what}"))
}
