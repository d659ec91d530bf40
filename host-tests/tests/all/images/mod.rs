//! Saved images: writing them, refusing them, and running those of earlier releases.

#[path = "../../../../qemu/firmware/tests/device/images/front_end.rs"]
mod front_end;
mod groups;
mod kept;
mod refusals;
mod running;
mod writing;

use thimble_cli::input::assemble;
use thimble_cli::saving::File;
use thimble_core::saved::{ImageError, ImageWriter, Processor, SavedImage};
use thimble_core::{Compiler, Target};
use thimble_targets::riscv::RiscV;
use thimble_wasm::{Error, Module, Options};

const AMPLE_BYTES: usize = 4 << 20;

fn sample() -> Vec<u8> {
    assemble(include_str!("../../../kept-images/module.wat")).unwrap()
}

fn compiler(target: impl Into<Target>) -> Compiler {
    Compiler::new(target, thimble_core::Options::new()).unwrap()
}

fn write(
    compiler: &mut Compiler,
    writer: ImageWriter,
    wasm: &[u8],
    options: Options,
) -> Result<usize, Error> {
    Module::save(compiler, writer, wasm, &mut vec![0xa5; Module::storage_bytes(wasm)?], options)
}

fn save(
    compiler: &mut Compiler,
    wasm: &[u8],
    buffer_bytes: usize,
    options: Options,
) -> Result<Vec<u8>, Error> {
    let (mut file, mut buffer) = (File::default(), vec![buffer_bytes as u8; buffer_bytes]);
    let length = write(compiler, ImageWriter::new(&mut file, &mut buffer), wasm, options)?;
    assert_eq!(length, file.0.len());
    Ok(file.0)
}

fn for_riscv32(wasm: &[u8], options: Options) -> Vec<u8> {
    save(&mut compiler(RiscV::rv32imac()), wasm, AMPLE_BYTES, options).unwrap()
}

/// A copy this far past a boundary.
fn placed(image: &[u8], offset: usize) -> &'static [u8] {
    let space = vec![0xff; image.len() + 2 * SavedImage::ALIGNMENT].leak();
    let start = space.as_ptr().align_offset(SavedImage::ALIGNMENT) + offset;
    space[start..][..image.len()].copy_from_slice(image);
    &space[start..]
}

fn load(image: &[u8], processor: impl Into<Processor>) -> Result<Module<'static>, ImageError> {
    // SAFETY: no code is called.
    match unsafe { Module::from_image(SavedImage::open(placed(image, 0))?, processor) } {
        Err(Error::Image(error)) => Err(error),
        outcome => Ok(outcome.unwrap()),
    }
}

/// The image with one word changed and its checksum made right, as another release might write it.
fn with_word(image: &[u8], offset: usize, word: u32) -> Vec<u8> {
    let mut covered = image[..image.len() - 4].to_vec();
    covered[offset..][..4].copy_from_slice(&word.to_le_bytes());
    let checksum = twox_hash::XxHash32::oneshot(0, &covered);
    [covered, checksum.to_le_bytes().into()].concat()
}

/// The offsets that `docs/images.md` gives.
const FORMAT: usize = 12;
const CONTRACT: usize = 16;
