//! Saved images. Parts of the code buffer stand in for flash, and are never freed.

use alloc::boxed::Box;
use alloc::vec;
use core::ops::ControlFlow;

use thimble_core::Resource;
use thimble_core::code::PlatformError;
use thimble_core::saved::{ImageError, ImageWriter, PageSink, SavedImage};
use thimble_firmware::counters;
use thimble_protocol::{CODE_BYTES, Figures, Reply, hash};
use thimble_wasm::{Error, Module, Options};

use crate::compiling::Workshop;
use crate::steps::StepClock;
use crate::wasm::{Loaded, failure, refusal};

const PAGE_BYTES: usize = 256;
/// So small that most modules do not fit, and are written a function at a time.
const FIRST_BUFFER_BYTES: usize = 1 << 10;

type Step<'s> = &'s mut dyn FnMut() -> ControlFlow<()>;

struct Flash<'f>(&'f mut [u8]);

impl PageSink for Flash<'_> {
    fn page_bytes(&self) -> usize {
        PAGE_BYTES
    }

    fn append(&mut self, page: &[u8]) -> Result<(), PlatformError> {
        self.0.split_off_mut(..PAGE_BYTES).ok_or(PlatformError::new(0))?.copy_from_slice(page);
        Ok(())
    }
}

/// Runs an image that was sent, or else compiles it again if it is stale.
pub fn load(workshop: &mut Workshop, bytes: &[u8]) -> Result<(Loaded, Figures), Reply> {
    let placed = workshop.buffer.copy(bytes).map_err(|error| failure(error.into()))?;
    let flash = Box::leak(Box::new(placed)).bytes();
    match run_in_place(workshop, flash, Figures::default()) {
        Err(Error::Image(ImageError::Stale)) => {
            let image = SavedImage::open(flash).map_err(|error| failure(error.into()))?;
            let stale = |_| failure(ImageError::Stale.into());
            save(workshop, image.wasm().map_err(stale)?, &|step| {
                Options::of_image(&image).on_step(step)
            })
        }
        outcome => outcome.map_err(failure),
    }
}

/// Compiles a module into an image, and runs that.
pub fn save(
    workshop: &mut Workshop,
    wasm: &[u8],
    options: &dyn Fn(Step<'_>) -> Options<'_>,
) -> Result<(Loaded, Figures), Reply> {
    let mut storage = vec![0; Module::storage_bytes(wasm).map_err(failure)?];
    let (mut buffer, mut clock) = (vec![0; FIRST_BUFFER_BYTES], StepClock::default());
    loop {
        let (saved, measured) = workshop.measure(false, |compiler, code| {
            let mut draft = code.draft()?;
            let mut flash = Flash(draft.bytes());
            clock = StepClock::start();
            let step = &mut || clock.step();
            let writer = ImageWriter::new(&mut flash, &mut buffer);
            let length = Module::save(compiler, writer, wasm, &mut storage, options(step))?;
            draft.publish(length).map_err(Error::from)
        });
        match saved {
            Err(Error::Compile {
                error: thimble_core::Error::Full { what: Resource::Code, .. },
                ..
            }) if buffer.len() < CODE_BYTES => {
                buffer = vec![0; 8 * buffer.len()];
            }
            Err(error) => return Err(refusal(workshop, error)),
            Ok(placed) => {
                let longest_step_instructions = clock.longest_instructions;
                let figures =
                    Figures { longest_step_instructions, ..workshop.figures(&[], measured) };
                return run_in_place(workshop, Box::leak(Box::new(placed)).bytes(), figures)
                    .map_err(failure);
            }
        }
    }
}

fn run_in_place(
    workshop: &Workshop,
    flash: &'static [u8],
    figures: Figures,
) -> Result<(Loaded, Figures), Error> {
    let (module, counts) = counters::measure(|| {
        // SAFETY: the code buffer has published the bytes, and whoever sends an image vouches for it.
        unsafe { Module::from_image(SavedImage::open(flash)?, workshop.compiler.target()) }
    });
    let module = module?;
    let figures = Figures {
        load_instructions: Some(counts.instructions),
        image_bytes: flash.len() as u64,
        image_hash: hash(flash),
        code_bytes: module.code_bytes() as u64,
        code_hash: hash(module.code()),
        operators: module.operators() as u64,
        instance_bytes: module.instance_bytes() as u64,
        ..figures
    };
    Ok((Loaded::new(module), figures))
}
