//! The device's compiler, run on this machine. It gives the same bytes.

use std::collections::HashMap;

use anyhow::{Result, anyhow};
use thimble_core::compiler::Observer;
use thimble_core::saved::SavedImage;
pub use thimble_core::workstation::Placed;
use thimble_core::{Compiler, Target};
use thimble_targets::aarch64::AArch64;
use thimble_targets::hexagon::Hexagon;
use thimble_targets::riscv::RiscV;
use thimble_wasm::{Image, Module, Options, Routine};

use crate::board::{Architecture, Board};
use crate::device::Device;
use crate::input::Input;
use crate::protocol::{CODE_BYTES, Figures, Settings};

pub struct Compiled {
    pub code: Vec<u8>,
    /// In the order of the code.
    pub functions: Vec<Placed>,
    pub figures: Figures,
}

/// The target that the board's firmware compiles for.
pub fn target(board: &Board) -> Result<Target> {
    macro_rules! with_features {
        ($options:expr) => {
            board
                .features()
                .try_fold($options, |options, (name, on)| options.feature(name, on))?
                .into()
        };
    }
    Ok(match board.architecture() {
        Architecture::Riscv32 => {
            with_features!(RiscV::rv32imac().float_abi(board.riscv_float_abi()))
        }
        Architecture::Riscv64 => {
            with_features!(RiscV::rv64gc().float_abi(board.riscv_float_abi()))
        }
        Architecture::Aarch64 => with_features!(AArch64::new()),
        Architecture::Hexagon => with_features!(Hexagon::v60()),
    })
}

pub fn compiler(device: &Device) -> Result<Compiler> {
    compiler_for(target(&device.board)?, &device.settings)
}

pub fn compiler_for(target: Target, settings: &Settings) -> Result<Compiler> {
    Compiler::new(target, settings.options().verify_each(settings.verify_each))
        .map_err(|_| anyhow!(settings.arena_refusal()))
}

/// Compiles `input` as `device` would.
pub fn compile(
    device: &Device,
    input: &Input,
    observer: Option<Box<dyn Observer + Send>>,
) -> Result<Compiled> {
    let mut compiler = compiler(device)?;
    compiler.set_observer(observer);
    match input {
        Input::Wasm(wasm) => {
            compile_wasm(&mut compiler, wasm, wasm_options(Options::new(), &device.settings))
        }
        Input::Image(bytes) => {
            let options = Options::of_image(&SavedImage::open(bytes)?);
            compile_wasm(&mut compiler, input.wasm()?, wasm_options(options, &device.settings))
        }
        Input::Mir(source) => compile_mir(&mut compiler, source),
    }
}

/// The least multiple of 4 KiB in which `input` compiles, and the figures there. An input that
/// fails for another reason gives the error that it has in an ample arena.
pub fn least_arena(device: &Device, input: &Input) -> Result<(u64, Figures)> {
    const PAGE_BYTES: u64 = 4 << 10;
    const AMPLE_PAGES: u64 = 1024;
    let compile_in = |pages| {
        let mut device = device.clone();
        device.settings.arena_bytes = pages * PAGE_BYTES;
        compile(&device, input, None).map(|compiled| compiled.figures)
    };
    let (mut too_few, mut enough) = (0, 1);
    let mut figures = loop {
        match compile_in(enough) {
            Err(_) if enough < AMPLE_PAGES => (too_few, enough) = (enough, 2 * enough),
            outcome => break outcome?,
        }
    };
    while too_few + 1 < enough {
        let pages = too_few.midpoint(enough);
        match compile_in(pages) {
            Ok(found) => (enough, figures) = (pages, found),
            Err(_) => too_few = pages,
        }
    }
    Ok((enough * PAGE_BYTES, figures))
}

fn compile_mir(compiler: &mut Compiler, source: &str) -> Result<Compiled> {
    let file = thimble_core::text::read(compiler.target(), source.as_bytes())?;
    let mut code = vec![0; CODE_BYTES];
    let (places, length_bytes) = file.compile(compiler, &mut code)?;
    code.truncate(length_bytes);
    let functions = file.functions.iter().zip(places);
    let functions = functions.map(|(source, at)| Placed {
        name: source.name.clone(),
        bytes: at.start as usize..at.end as usize,
        entry: at.entry as usize,
    });
    let figures = Figures::new(&code, compiler.statistics());
    Ok(Compiled { functions: named_apart(functions), code, figures })
}

/// Adds what the settings ask for. A control that they leave out is not declined, so a store that has
/// it refuses the module.
pub fn wasm_options<'a>(options: Options<'a>, settings: &Settings) -> Options<'a> {
    let options = if settings.interruptible { options.interruptible(true) } else { options };
    let options = if settings.fuel.is_some() { options.fuel(true) } else { options };
    settings.partial_memory_bytes.into_iter().fold(options, Options::partial_memory)
}

/// Adds the verifier's findings to a failure that it caused.
pub fn explain(error: thimble_wasm::Error, compiler: &Compiler) -> anyhow::Error {
    match error {
        thimble_wasm::Error::Compile {
            error: thimble_core::Error::Verification { .. }, ..
        } => {
            anyhow!("{error}\n{}", compiler.report())
        }
        _ => error.into(),
    }
}

fn compile_wasm(compiler: &mut Compiler, wasm: &[u8], options: Options) -> Result<Compiled> {
    let mut storage = vec![0; Module::storage_bytes(wasm)?];
    let storage_bytes = storage.len();
    let mut code = vec![0; CODE_BYTES];
    let image = Image::compile(compiler, &mut code, wasm, &mut storage, options);
    let image = image.map_err(|error| explain(error, compiler))?;
    code.truncate(image.code_bytes());

    let functions = image.routines().map(|(routine, bytes)| Placed {
        name: routine_name(&image, routine),
        bytes,
        entry: image.offset(routine),
    });
    let figures = Figures {
        operators: image.operators() as u64,
        instance_bytes: (storage_bytes + image.instance_bytes()) as u64,
        ..Figures::new(&code, compiler.statistics())
    };
    Ok(Compiled { functions: named_apart(functions), code, figures })
}

fn routine_name(image: &Image, routine: Routine) -> String {
    match routine {
        Routine::Entry => "thimble.entry".into(),
        Routine::Function(index) => match image.function_name(index) {
            Some(name) if !name.is_empty() => name.into(),
            _ => format!("function.{index}"),
        },
        Routine::Inbound(index) => format!("thimble.inbound.{index}"),
        Routine::Outbound(index) => format!("thimble.outbound.{index}"),
    }
}

fn named_apart(functions: impl Iterator<Item = Placed>) -> Vec<Placed> {
    let mut uses = HashMap::new();
    let rename = |function: Placed| match *uses
        .entry(function.name.clone())
        .and_modify(|uses| *uses += 1)
        .or_insert(0)
    {
        0 => function,
        earlier => Placed { name: format!("{}.{earlier}", function.name), ..function },
    };
    functions.map(rename).collect()
}
