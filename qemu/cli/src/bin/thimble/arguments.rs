//! The command line, parsed and checked.

use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use lexopt::{Arg, Parser, ValueExt};
use thimble_cli::board::{Architecture, Board, Model};
use thimble_cli::device::Device;
use thimble_cli::values::{parse_size, readings};

use crate::saved;

pub const HELP: &str = include_str!("help.txt");

/// Marks an error as wrong usage, which has an exit status of its own.
#[derive(Debug)]
pub struct Usage(pub String);

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Usage {}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verb {
    Run,
    Wast,
    Compile,
    Opt,
    Size,
    Library,
}

const COMMON_OPTIONS: [&str; 3] = ["--target", "--features", "--verify-each"];
/// `opt` has no use for these: it runs the passes that it is given, in the memory that they need.
const COMPILER_OPTIONS: [&str; 2] = ["-O", "--arena"];

/// Each command, and the options that it takes beyond the common ones.
const VERBS: [(&str, Verb, &[&str]); 6] = [
    (
        "run",
        Verb::Run,
        &[
            "--invoke",
            "--board",
            "--json",
            "--stats",
            "--memory",
            "--timeout",
            "--partial-memory",
            "--fuel",
            "--interruptible",
            "--stub-imports",
            "--env",
            "--through-images",
        ],
    ),
    (
        "wast",
        Verb::Wast,
        &[
            "--board",
            "--json",
            "--memory",
            "--timeout",
            "--fuel",
            "--interruptible",
            "--through-images",
        ],
    ),
    (
        "compile",
        Verb::Compile,
        &[
            "--emit",
            "-o",
            "--json",
            "--stats",
            "--least-arena",
            "--partial-memory",
            "--fuel",
            "--interruptible",
            "--drop-bodies",
            "--sequence",
            "--signature",
        ],
    ),
    ("opt", Verb::Opt, &["--passes", "--print-after-all", "--print-intervals", "-o"]),
    ("size", Verb::Size, &["--json"]),
    ("library", Verb::Library, &["--with", "-o"]),
];

pub enum Request {
    Help,
    Version,
    Work(Box<Arguments>),
}

pub struct Arguments {
    pub verb: Verb,
    pub device: Device,
    pub files: Vec<PathBuf>,
    /// What follows the file in `run`.
    pub values: Vec<OsString>,
    /// Each is `NAME=value`.
    pub variables: Vec<OsString>,
    pub invoke: Option<String>,
    pub emit: Option<String>,
    pub parts: Option<String>,
    pub passes: Option<String>,
    pub output: Option<PathBuf>,
    pub signature: Option<PathBuf>,
    pub sequence: Option<u32>,
    pub drops_bodies: bool,
    /// `--features` was given, and did not come from an image.
    pub has_features: bool,
    pub json: bool,
    pub stats: bool,
    pub least_arena: bool,
    pub print_after_all: bool,
    pub print_intervals: bool,
}

pub fn parse(mut parser: Parser) -> Result<Request> {
    let verbs = || VERBS.map(|(name, ..)| name).join(", ");
    let name = match parser.next()? {
        Some(Arg::Short('h') | Arg::Long("help")) => return Ok(Request::Help),
        Some(Arg::Short('V') | Arg::Long("version")) => return Ok(Request::Version),
        Some(Arg::Value(name)) if name == "help" => return Ok(Request::Help),
        Some(Arg::Value(name)) => name.string()?,
        _ => bail!("start with a command: {}", verbs()),
    };
    let Some(&(_, verb, own_options)) = VERBS.iter().find(|(known, ..)| *known == name) else {
        bail!("unknown command `{name}`; the commands are {}", verbs())
    };

    let compiler_options: &[_] =
        if matches!(verb, Verb::Opt | Verb::Library) { &[] } else { &COMPILER_OPTIONS };
    let options = [&COMMON_OPTIONS, compiler_options, own_options].concat();

    let mut given = Given::default();
    loop {
        if let Some(number) = negative_number(&mut parser) {
            given.positional.push(number);
            continue;
        }
        if verb == Verb::Run
            && !given.positional.is_empty()
            && let Some(word) = foreign_option(&mut parser, &options)
        {
            given.foreign.get_or_insert(word.clone());
            given.positional.push(word);
            continue;
        }
        let option = match parser.next()? {
            None => match given.foreign.as_ref().filter(|_| given.text("--invoke").is_some()) {
                Some(word) => word.to_string_lossy().into_owned(),
                None => return Ok(Request::Work(Box::new(given.check(&name, verb)?))),
            },
            Some(Arg::Short('h') | Arg::Long("help")) => return Ok(Request::Help),
            Some(Arg::Value(value)) => {
                given.positional.push(value);
                continue;
            }
            Some(Arg::Short(letter)) => format!("-{letter}"),
            Some(Arg::Long(word)) => format!("--{word}"),
        };
        let Some(&option) = options.iter().find(|&&known| known == option) else {
            bail!("`{name}` has no option `{option}`; it takes {}", options.join(", "))
        };
        let is_switch = matches!(
            option,
            "--verify-each"
                | "--json"
                | "--interruptible"
                | "--stub-imports"
                | "--through-images"
                | "--drop-bodies"
                | "--stats"
                | "--least-arena"
                | "--print-after-all"
                | "--print-intervals"
        );
        given.options.push((option, if is_switch { OsString::new() } else { parser.value()? }));
    }
}

/// Takes the next word if it is something like `-5`, `-0x10` or `-inf`, which no option is.
fn negative_number(parser: &mut Parser) -> Option<OsString> {
    parser.try_raw_args()?.next_if(|word| {
        let word = word.to_string_lossy();
        let digit_follows = word.get(1..).is_some_and(|rest| rest.starts_with(char::is_numeric));
        word.starts_with('-') && (digit_follows || !readings(&word).is_empty())
    })
}

/// Takes the next word if it is an option, but none of these, and so perhaps the guest's. After `--`
/// it takes nothing that would not have been a plain word anyway.
fn foreign_option(parser: &mut Parser, own: &[&str]) -> Option<OsString> {
    parser.try_raw_args()?.next_if(|word| {
        let word = word.to_string_lossy();
        let name = if word.starts_with("-O") { "-O" } else { word.split('=').next().unwrap_or("") };
        word.starts_with('-')
            && !own.contains(&name)
            && !["-", "--", "-h", "--help"].contains(&name)
    })
}

#[derive(Default)]
struct Given {
    /// The first of the positional words that looks like an option.
    foreign: Option<OsString>,
    options: Vec<(&'static str, OsString)>,
    positional: Vec<OsString>,
}

impl Given {
    fn all(&self, option: &str) -> impl Iterator<Item = &OsString> {
        self.options.iter().filter(move |(name, _)| *name == option).map(|(_, value)| value)
    }

    /// The option's value. If it is repeated, the last one holds.
    fn text(&self, option: &str) -> Option<String> {
        self.all(option).last().map(|value| value.to_string_lossy().into_owned())
    }

    fn size(&self, option: &str) -> Result<Option<u64>> {
        let parse = |text: String| {
            parse_size(&text).with_context(|| {
                format!("{option} takes a size such as 65536 or 64K, not `{text}`")
            })
        };
        self.text(option).map(parse).transpose()
    }

    fn device(&self) -> Result<Device> {
        let Some(target) = self.text("--target") else {
            let known = Architecture::ALL.map(Architecture::name).join(", ");
            bail!("--target is missing; the targets are {known}")
        };
        let mut board = Board::new(Architecture::parse(&target)?);
        for list in self.all("--features") {
            board = board.with_features(&list.to_string_lossy())?;
        }
        if let Some(name) = self.text("--board") {
            board = board.on(Model::parse(&name)?)?;
        }
        let mut device = Device::new(board)?;
        let settings = &mut device.settings;
        settings.level = match self.text("-O").as_deref() {
            Some("0") => 0,
            Some("1") | None => 1,
            Some("2") => 2,
            Some(level) => bail!("there is no -O{level}; the levels are -O0, -O1 and -O2"),
        };
        settings.verify_each = self.text("--verify-each").is_some();
        settings.arena_bytes = self.size("--arena")?.unwrap_or(settings.arena_bytes);
        settings.memory_bytes = self.size("--memory")?;
        let partial_bytes = self.size("--partial-memory")?;
        settings.partial_memory_bytes =
            partial_bytes.map(|bytes| bytes.try_into().unwrap_or(u32::MAX));
        let count = |text: String| {
            parse_size(&text)
                .with_context(|| format!("--fuel takes a number of units, not `{text}`"))
        };
        settings.fuel = self.text("--fuel").map(count).transpose()?;
        settings.interruptible = self.text("--interruptible").is_some();
        settings.stub_imports = self.text("--stub-imports").is_some();
        settings.through_images = self.text("--through-images").is_some();
        if let Some(text) = self.text("--timeout") {
            let seconds = text.trim_end_matches('s').parse().ok().filter(|&seconds| seconds > 0.0);
            let patience = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
            device.patience =
                patience.with_context(|| format!("--timeout takes seconds, not `{text}`"))?;
        }
        Ok(device)
    }

    fn check(mut self, name: &str, verb: Verb) -> Result<Arguments> {
        let has_features = self.text("--features").is_some();
        if let (Verb::Run | Verb::Compile, Some(file)) = (verb, self.positional.first()) {
            let defaults =
                saved::defaults(file.as_ref(), self.text("--target").as_deref(), has_features);
            self.options.splice(..0, defaults);
        }
        let device = self.device()?;
        let number = |text: String| {
            let number = parse_size(&text).and_then(|number| number.try_into().ok());
            number.with_context(|| format!("--sequence takes a number below 2³², not `{text}`"))
        };
        let file_count = match verb {
            Verb::Size | Verb::Library => 0,
            Verb::Wast => self.positional.len().max(1),
            Verb::Run | Verb::Compile | Verb::Opt => 1,
        };
        ensure!(self.positional.len() >= file_count, "`{name}` needs a file");
        let rest = self.positional.split_off(file_count);
        if let Some(surplus) = rest.first().filter(|_| verb != Verb::Run) {
            bail!("`{name}` has no use for `{}`", surplus.display());
        }
        let is_nameless = |it: &&OsString| it.to_string_lossy().find('=').is_none_or(|at| at == 0);
        if let Some(variable) = self.all("--env").find(is_nameless) {
            bail!("--env takes NAME=VALUE, not `{}`", variable.display());
        }
        Ok(Arguments {
            verb,
            device,
            files: self.positional.iter().map(PathBuf::from).collect(),
            values: rest,
            variables: self.all("--env").cloned().collect(),
            invoke: self.text("--invoke"),
            emit: self.text("--emit"),
            parts: self.text("--with"),
            passes: self.text("--passes"),
            output: self.all("-o").last().map(PathBuf::from),
            signature: self.all("--signature").last().map(PathBuf::from),
            sequence: self.text("--sequence").map(number).transpose()?,
            drops_bodies: self.text("--drop-bodies").is_some(),
            has_features,
            json: self.text("--json").is_some(),
            stats: self.text("--stats").is_some(),
            least_arena: self.text("--least-arena").is_some(),
            print_intervals: self.text("--print-intervals").is_some(),
            print_after_all: self.text("--print-after-all").is_some(),
        })
    }
}
