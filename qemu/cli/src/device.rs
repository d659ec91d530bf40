//! Sends commands to the JIT host, the image that compiles and runs code on the device.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::Duration;

use anyhow::Result;
use wasmparser::{Parser, Payload};

use crate::board::{Architecture, Board, Model};
use crate::emulator;
use crate::firmware::{self, Profile, Program};
use crate::guest::Server;
use crate::protocol::{Command, Feature, Reply, Settings, encode, take};

pub const DEFAULT_ARENA_BYTES: u64 = 64 << 10;
/// How much longer the emulator may run, so that a guest which is late can trap.
const INTERRUPT_GRACE: Duration = Duration::from_secs(30);

/// How long one command may take by default, and how much each byte of a module adds to that.
fn patience_of(model: Model) -> (Duration, Duration) {
    match model {
        // A megabyte of WebAssembly keeps the compiler busy for about a minute, and is no hang.
        Model::Qemu => (emulator::DEFAULT_PATIENCE, Duration::from_micros(400)),
        // A byte takes some thousands of cycles to compile, and a second has about two million.
        Model::VexRiscv => (10 * emulator::DEFAULT_PATIENCE, Duration::from_millis(10)),
    }
}

/// A board, and how to compile for it.
#[derive(Clone, Debug)]
pub struct Device {
    pub board: Board,
    pub settings: Settings,
    pub profile: Profile,
    /// Links the verifier even where it is not asked to run, so that one image serves both ways.
    pub links_verifier: bool,
    /// How long one command may take, before the allowance for large modules.
    pub patience: Duration,
    /// A plug-in for QEMU, with its arguments, as QEMU's own option takes them.
    pub plug_in: Option<String>,
    /// Keeps a guest's standard output, and does not pass it on.
    pub captures_output: bool,
}

/// The replies of one boot.
pub struct Replies {
    /// One for each command, up to the one at which the device stopped.
    pub replies: Vec<Reply>,
    /// Why it stopped early, if it did.
    pub failure: Option<String>,
    pub output: Vec<u8>,
}

impl Device {
    /// The board with every default of the command line.
    pub fn new(board: Board) -> Result<Self> {
        let settings = Settings {
            features: board
                .features()
                .map(|(name, on)| Feature { name: name.into(), on })
                .collect(),
            level: 1,
            arena_bytes: DEFAULT_ARENA_BYTES,
            ..Settings::default()
        };
        let profile = Profile::from_environment(Profile::Release)?;
        let links_verifier = profile == Profile::Dev;
        let (patience, _) = patience_of(board.model());
        Ok(Self {
            board,
            settings,
            profile,
            links_verifier,
            patience,
            plug_in: None,
            captures_output: false,
        })
    }

    /// Boots once, and carries out `commands` in order.
    pub fn execute(&self, commands: &[Command]) -> Result<Replies> {
        let mut request = encode(&self.settings);
        request.extend(commands.iter().flat_map(encode));

        // A missing emulator should be found out before a long build, not after.
        self.board.emulator("".as_ref())?;
        let reads_text = commands.iter().any(|command| matches!(command, Command::LoadMir { .. }));
        let image = self.image(reads_text)?;
        let (_, patience_per_byte) = patience_of(self.board.model());
        let allowance = patience_per_byte * largest_module_bytes(commands) as u32;
        let has_timer = self.settings.guest.as_ref().is_some_and(|guest| guest.has_timer);
        let grace = if has_timer { INTERRUPT_GRACE } else { Duration::ZERO };
        let patience = self.patience.saturating_add(allowance + grace);
        let mut command = self.board.emulator(&std::path::absolute(image)?)?;
        match (&self.plug_in, self.board.architecture()) {
            (None, _) => &mut command,
            // In user mode, what follows the image is the program's.
            (Some(plug_in), Architecture::Hexagon) => command.env("QEMU_PLUGIN", plug_in),
            (Some(plug_in), _) => command.args(["-plugin", plug_in]),
        };
        let boot = emulator::boot_serving(command, &request, &[], patience, |folder| {
            let start = |_| Server::start(folder, self.captures_output, self.patience);
            self.settings.guest.as_ref().map(start).transpose()
        })?;
        let mut bytes = &boot.reply[..];
        let replies: Vec<Reply> = std::iter::from_fn(|| take(&mut bytes)).collect();
        let cut_short =
            || (replies.len() < commands.len()).then(|| "the emulator stopped early".into());
        Ok(Replies { failure: boot.failure().or_else(cut_short), replies, output: boot.output })
    }

    /// The JIT host with no more in it than this boot needs. Cargo is asked once for each.
    fn image(&self, reads_text: bool) -> Result<PathBuf> {
        type Variant = (&'static str, Profile, Vec<&'static str>);
        static BUILT: LazyLock<Mutex<HashMap<Variant, PathBuf>>> = LazyLock::new(Mutex::default);

        let mut features = vec!["guests", "o2", "panic-message"];
        if self.settings.verify_each || self.links_verifier {
            features.push("verifier");
        }
        if reads_text {
            features.push("text");
        }
        let variant = (self.board.triple(), self.profile, features);
        let mut built = BUILT.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(image) = built.get(&variant) {
            return Ok(image.clone());
        }
        let program = Program::Binary("jit-host");
        let image = firmware::build(&self.board, program, &variant.2, self.profile)?;
        built.insert(variant, image.clone());
        Ok(image)
    }
}

/// Debugging information can be most of a module, and takes no time to compile.
fn custom_bytes(wasm: &[u8]) -> usize {
    let payloads = Parser::new(0).parse_all(wasm).map_while(Result::ok);
    payloads
        .map(|it| if let Payload::CustomSection(section) = it { section.data().len() } else { 0 })
        .sum()
}

pub(crate) fn largest_module_bytes(commands: &[Command]) -> usize {
    let bytes = |command: &Command| match command {
        Command::Load { bytes } => bytes.len() - custom_bytes(bytes),
        Command::LoadImage { bytes } => bytes.len(),
        _ => 0,
    };
    commands.iter().map(bytes).max().unwrap_or(0)
}
