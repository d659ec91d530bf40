//! The emulated boards: which Rust target and which emulator go with a target and its features.

use std::fmt;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, bail, ensure};
use thimble_targets::riscv::FloatAbi;

use crate::setup::{Tool, vexriscv};

/// What `--target` names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Architecture {
    Riscv32,
    Riscv64,
    Aarch64,
    Hexagon,
}

impl Architecture {
    pub const ALL: [Self; 4] = [Self::Riscv32, Self::Riscv64, Self::Aarch64, Self::Hexagon];

    pub fn name(self) -> &'static str {
        match self {
            Self::Riscv32 => "riscv32",
            Self::Riscv64 => "riscv64",
            Self::Aarch64 => "aarch64",
            Self::Hexagon => "hexagon",
        }
    }

    pub fn parse(name: &str) -> Result<Self> {
        match Self::ALL.into_iter().find(|known| known.name().eq_ignore_ascii_case(name)) {
            Some(architecture) => Ok(architecture),
            None => {
                let known = Self::ALL.map(Self::name).join(", ");
                bail!("unknown target `{name}`; the targets are {known}")
            }
        }
    }

    fn known_features(self) -> &'static [&'static str] {
        match self {
            Self::Riscv32 | Self::Riscv64 => {
                &["m", "c", "f", "d", "zba", "zbb", "strict-align", "misaligned-handler"]
            }
            Self::Aarch64 => &["fp", "strict-align"],
            Self::Hexagon => &["hardware-loops", "strict-align", "tiny-core"],
        }
    }

    fn default_features(self) -> &'static [&'static str] {
        match self {
            Self::Riscv32 => &["m", "c", "strict-align"],
            Self::Riscv64 => &["m", "c", "f", "d", "strict-align"],
            Self::Aarch64 => &["fp", "strict-align"],
            Self::Hexagon => &["hardware-loops", "strict-align"],
        }
    }
}

/// What `--board` names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Model {
    Qemu,
    /// The RTL of an RV32IMAC core, under Verilator.
    VexRiscv,
}

impl Model {
    const ALL: [Self; 2] = [Self::Qemu, Self::VexRiscv];

    pub fn name(self) -> &'static str {
        match self {
            Self::Qemu => "qemu",
            Self::VexRiscv => "vexriscv",
        }
    }

    pub fn parse(name: &str) -> Result<Self> {
        match Self::ALL.into_iter().find(|known| known.name().eq_ignore_ascii_case(name)) {
            Some(model) => Ok(model),
            None => {
                let known = Self::ALL.map(Self::name).join(", ");
                bail!("unknown board `{name}`; the boards are {known}")
            }
        }
    }
}

/// An architecture with a choice of features, and what runs it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Board {
    architecture: Architecture,
    /// Those that are on, in the order of `known_features`.
    features: Vec<&'static str>,
    model: Model,
}

impl Board {
    /// The architecture with its default features, under QEMU.
    pub fn new(architecture: Architecture) -> Self {
        Self {
            architecture,
            features: architecture.default_features().to_vec(),
            model: Model::Qemu,
        }
    }

    /// The same on `model`, if that has the architecture and the features.
    pub fn on(self, model: Model) -> Result<Self> {
        if model == Model::VexRiscv {
            let (board, target) = (model.name(), self.architecture.name());
            ensure!(
                self.architecture == Architecture::Riscv32,
                "the board {board} is a riscv32 core, so it cannot run --target {target}"
            );
            let mut lacking = vec!["f", "d", "zba", "zbb"];
            lacking.retain(|feature| self.has(feature));
            let lacking = lacking.join(", ");
            ensure!(lacking.is_empty(), "the board {board} is RV32IMAC, and lacks {lacking}");
        }
        Ok(Self { model, ..self })
    }

    /// Applies a list such as `+zbb,-c`. As in LLVM, `+d` brings `f` and `-f` takes `d` away.
    pub fn with_features(mut self, list: &str) -> Result<Self> {
        let (target, known) = (self.architecture.name(), self.architecture.known_features());
        for item in list.split(',').map(str::trim).filter(|item| !item.is_empty()) {
            let on = !item.starts_with('-');
            let name = item.strip_prefix(['+', '-']).unwrap_or(item).to_ascii_lowercase();
            if !known.contains(&name.as_str()) {
                bail!("unknown feature `{item}`; {target} has {}", known.join(", "));
            }
            if !on && self.architecture == Architecture::Hexagon && name == "strict-align" {
                bail!("hexagon cannot turn `{name}` off");
            }
            let follows =
                |other| matches!((on, &*name, other), (true, "d", "f") | (false, "f", "d"));
            let keeps = |other: &&'static str| {
                if *other == name || follows(*other) { on } else { self.has(other) }
            };
            self.features = known.iter().copied().filter(keeps).collect();
        }
        let model = self.model;
        self.on(model)
    }

    pub fn model(&self) -> Model {
        self.model
    }

    pub fn architecture(&self) -> Architecture {
        self.architecture
    }

    /// Every feature of the architecture, and whether it is on.
    pub fn features(&self) -> impl Iterator<Item = (&'static str, bool)> {
        self.architecture.known_features().iter().map(|&name| (name, self.has(name)))
    }

    pub fn has(&self, feature: &str) -> bool {
        self.features.contains(&feature)
    }

    /// The Rust target that the board's firmware is built for.
    pub fn triple(&self) -> &'static str {
        match self.architecture {
            // Of the A extension, the core has only `lr` and `sc`.
            _ if self.model == Model::VexRiscv => "riscv32imc-unknown-none-elf",
            Architecture::Riscv32 if self.has("f") => "riscv32imafc-unknown-none-elf",
            Architecture::Riscv32 => "riscv32imac-unknown-none-elf",
            Architecture::Riscv64 if self.has("d") => "riscv64gc-unknown-none-elf",
            Architecture::Riscv64 => "riscv64imac-unknown-none-elf",
            Architecture::Aarch64 if self.has("fp") => "aarch64-unknown-none",
            Architecture::Aarch64 => "aarch64-unknown-none-softfloat",
            Architecture::Hexagon => "hexagon-unknown-none-elf",
        }
    }

    /// The firmware's calling convention, whatever instructions are switched on beyond it.
    pub fn riscv_float_abi(&self) -> FloatAbi {
        match self.architecture {
            Architecture::Riscv32 if self.has("f") => FloatAbi::Single,
            Architecture::Riscv64 if self.has("d") => FloatAbi::Double,
            _ => FloatAbi::Soft,
        }
    }

    /// clang, for freestanding C that the board's firmware can call.
    pub fn clang(&self) -> Result<Command> {
        let machine: &[&str] = match self.architecture {
            Architecture::Riscv32 if self.riscv_float_abi() == FloatAbi::Single => {
                &["--target=riscv32", "-march=rv32imafc", "-mabi=ilp32f"]
            }
            Architecture::Riscv32 => &["--target=riscv32", "-march=rv32imac"],
            Architecture::Riscv64 => &["--target=riscv64", "-march=rv64gc", "-mcmodel=medany"],
            Architecture::Aarch64 if self.triple().ends_with("softfloat") => {
                &["--target=aarch64", "-march=armv8-a+nofp", "-mabi=aapcs-soft"]
            }
            Architecture::Aarch64 => &["--target=aarch64"],
            // Nothing defines the routines that it would otherwise save registers with.
            Architecture::Hexagon => &[
                "--target=hexagon",
                "-mcpu=hexagonv60",
                "-G0",
                "-mllvm",
                "-spill-func-threshold=99",
            ],
        };
        let mut clang = Tool::CLANG.command()?;
        clang.args(machine).args(["-ffreestanding", "-fomit-frame-pointer", "-O2"]);
        clang.args(["-fno-vectorize", "-fno-slp-vectorize"]);
        Ok(clang)
    }

    /// The command that boots `image`.
    pub fn emulator(&self, image: &Path) -> Result<Command> {
        let mut command = self.uncounting_emulator(image)?;
        if self.model == Model::Qemu && self.architecture != Architecture::Hexagon {
            command.args(["-icount", "shift=0,sleep=off"]);
        }
        Ok(command)
    }

    /// The same but faster, for an image that reads no counter or timer.
    pub fn uncounting_emulator(&self, image: &Path) -> Result<Command> {
        if self.model == Model::VexRiscv {
            let mut command = Command::new(vexriscv::simulator()?);
            command.arg(image);
            return Ok(command);
        }
        let (tool, machine): (_, &[&str]) = match self.architecture {
            Architecture::Riscv32 => (Tool::QEMU_RISCV32, &["-bios", "none"]),
            Architecture::Riscv64 => (Tool::QEMU_RISCV64, &["-bios", "none"]),
            Architecture::Aarch64 => (Tool::QEMU_AARCH64, &[]),
            Architecture::Hexagon => {
                let mut command = Tool::QEMU_HEXAGON.command()?;
                command.arg(image);
                return Ok(command);
            }
        };
        let mut command = tool.command()?;
        command.args(["-M", "virt", "-m", "1G", "-cpu", &self.processor()]).args(machine);
        command.args(["-nic", "none", "-display", "none", "-serial", "none", "-monitor", "none"]);
        command.args(["-semihosting-config", "enable=on,target=native", "-kernel"]).arg(image);
        Ok(command)
    }

    /// The smallest system model with the chosen features, so that a stray instruction faults.
    /// `m` and `c` are always there, as the firmware itself uses them.
    fn processor(&self) -> String {
        let (zba, zbb) = (self.has("zba"), self.has("zbb"));
        let generic = |base| format!("{base},zba={zba},zbb={zbb},zbc=false,zbs=false");
        match self.architecture {
            Architecture::Riscv32 if zba || zbb || self.has("d") => generic("rv32"),
            Architecture::Riscv32 if self.has("f") => "sifive-e34".into(),
            Architecture::Riscv32 => "sifive-e31".into(),
            Architecture::Riscv64 if zba || zbb => generic("rv64"),
            Architecture::Riscv64 if self.has("f") => "sifive-u54".into(),
            Architecture::Riscv64 => "sifive-e51".into(),
            Architecture::Aarch64 | Architecture::Hexagon => "cortex-a53".into(),
        }
    }
}

/// The target's name, or the core's, and how it differs from the default, as in `riscv32+zbb-c`.
impl fmt::Display for Board {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self.model {
            Model::Qemu => self.architecture.name(),
            Model::VexRiscv => self.model.name(),
        })?;
        for feature in self.architecture.known_features() {
            match (self.architecture.default_features().contains(feature), self.has(feature)) {
                (false, true) => write!(f, "+{feature}")?,
                (true, false) => write!(f, "-{feature}")?,
                _ => {}
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn features_choose_the_firmware_and_the_processor() {
        use Architecture::*;
        for (architecture, list, name, triple, processor) in [
            (Riscv32, "", "riscv32", "riscv32imac-", "sifive-e31"),
            (Riscv32, "+F", "riscv32+f", "riscv32imafc-", "sifive-e34"),
            (Riscv32, "+d", "riscv32+f+d", "riscv32imafc-", "rv32,zba=false,zbb=false"),
            (Riscv32, "+zbb, -c", "riscv32-c+zbb", "riscv32imac-", "rv32,zba=false,zbb=true"),
            (Riscv64, "-f", "riscv64-f-d", "riscv64imac-", "sifive-e51"),
            (Aarch64, "-fp", "aarch64-fp", "aarch64-unknown-none-softfloat", "cortex-a53"),
        ] {
            let board = Board::new(architecture).with_features(list).unwrap();
            assert_eq!(board.to_string(), name);
            assert!(board.triple().starts_with(triple), "{name}");
            assert!(board.processor().starts_with(processor), "{name}");
        }
    }
}
