//! Saved images, made on this machine. They are the bytes that a device would write.

use anyhow::{Result, bail};
use thimble_core::Target;
use thimble_core::code::PlatformError;
use thimble_core::saved::{ImageWriter, PageSink, Processor, SavedImage};
use thimble_targets::aarch64::AArch64;
use thimble_targets::hexagon::Hexagon;
use thimble_targets::riscv::{FloatAbi, RiscV};
use thimble_wasm::{Module, Options};

use crate::device::Device;
use crate::input::Input;
use crate::protocol::{CODE_BYTES, Figures, hash};
use crate::workstation;

/// What is not chosen here stays as it is in an image that is compiled again.
#[derive(Default)]
pub struct Choices {
    pub drops_bodies: bool,
    pub sequence: Option<u32>,
    pub signature: Option<Vec<u8>>,
    /// Compiles for the very processor of an image, with the options that a board cannot have.
    pub keeps_processor: bool,
}

/// An image as it grows.
#[derive(Default)]
pub struct File(pub Vec<u8>);

impl PageSink for File {
    fn page_bytes(&self) -> usize {
        1
    }

    fn append(&mut self, page: &[u8]) -> Result<(), PlatformError> {
        self.0.extend(page);
        Ok(())
    }
}

/// Compiles a module, or the one in an image.
pub fn image(device: &Device, input: &Input, choices: &Choices) -> Result<(Vec<u8>, Figures)> {
    let (wasm, old) = match input {
        Input::Wasm(wasm) => (&wasm[..], None),
        Input::Image(bytes) => {
            let old = SavedImage::open(bytes)?;
            (old.wasm()?, Some(old))
        }
        Input::Mir(_) => bail!("only WebAssembly can be saved as an image"),
    };
    let target = match old.filter(|_| choices.keeps_processor) {
        Some(old) => target_of(&old.processor())?,
        None => workstation::target(&device.board)?,
    };
    let mut compiler = workstation::compiler_for(target, &device.settings)?;
    let options = old.as_ref().map_or_else(Options::new, Options::of_image);
    let options =
        workstation::wasm_options(options, &device.settings).keep_bodies(!choices.drops_bodies);

    let (mut file, mut buffer) = (File::default(), vec![0; CODE_BYTES]);
    let writer = ImageWriter::new(&mut file, &mut buffer)
        .sequence(choices.sequence.or(old.map(|old| old.sequence())).unwrap_or(0))
        .signature(choices.signature.as_deref().unwrap_or_default());
    let storage = &mut vec![0; Module::storage_bytes(wasm)?];
    Module::save(&mut compiler, writer, wasm, storage, options)
        .map_err(|error| workstation::explain(error, &compiler))?;

    let image = SavedImage::open(&file.0)?;
    // SAFETY: it is only looked at.
    let module = unsafe { Module::from_image(image, target) }?;
    let figures = Figures {
        image_bytes: file.0.len() as u64,
        image_hash: hash(&file.0),
        operators: module.operators() as u64,
        instance_bytes: module.instance_bytes() as u64,
        ..Figures::new(module.code(), compiler.statistics())
    };
    drop(module);
    Ok((file.0, figures))
}

fn target_of(processor: &Processor) -> Result<Target> {
    macro_rules! like_it {
        ($options:expr) => {{
            let options =
                processor.features().try_fold($options, |it, (name, on)| it.feature(name, on))?;
            let further = processor.reserved() & !Processor::from(options).reserved();
            (0..32)
                .filter(|unit| further >> unit & 1 != 0)
                .try_fold(options, |it, unit| it.reserve(unit))?
                .into()
        }};
    }
    let float_abi = match processor.convention() {
        bits if bits & Processor::PASSES_DOUBLES != 0 => FloatAbi::Double,
        bits if bits & Processor::PASSES_SINGLES != 0 => FloatAbi::Single,
        _ => FloatAbi::Soft,
    };
    Ok(match processor.architecture() {
        Processor::RISCV32 => like_it!(RiscV::rv32imac().float_abi(float_abi)),
        Processor::RISCV64 => like_it!(RiscV::rv64gc().float_abi(float_abi)),
        Processor::AARCH64 => like_it!(AArch64::new()),
        Processor::HEXAGON => like_it!(Hexagon::v60()),
        _ => bail!("the image is for a target that this release does not have"),
    })
}
