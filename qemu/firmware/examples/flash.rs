//! Receives a module, compiles it into flash, and runs it from there after a reboot, with the
//! compiler's RAM put to other use. An update that loses power halfway leaves the old module running.
//!
//! The board's code space stands in for two slots of flash, and nothing else outlasts a reboot.

#![no_std]
#![no_main]

extern crate alloc;

use alloc::vec;
use core::mem::MaybeUninit;

use thimble_core::Compiler;
use thimble_core::code::PlatformError;
use thimble_core::saved::{ImageWriter, PageSink, SavedImage};
use thimble_firmware::native::{Architecture, PLATFORM};
use thimble_firmware::{memory, println};
use thimble_wasm::{Error, Linker, Module, Options, StackLimit, Store};

// The heap can hold the compiler or the linear memory, but not both.
thimble_firmware::image!(stack = 64 << 10, heap = 68 << 10, code = 16 << 10, main = main);

const VERSIONS: [&[u8]; 2] =
    [include_bytes!("plug-in/version-1.wasm"), include_bytes!("plug-in/version-2.wasm")];
const PAGE_BYTES: usize = 256;
const TOO_LARGE: PlatformError = PlatformError::new(1);
const POWER_LOST: PlatformError = PlatformError::new(2);

struct Slot<'f> {
    /// What is not written yet.
    rest: &'f mut [u8],
    pages_until_power_fails: usize,
}

impl PageSink for Slot<'_> {
    fn page_bytes(&self) -> usize {
        PAGE_BYTES
    }

    fn begin(&mut self, image_bytes: usize) -> Result<(), PlatformError> {
        self.rest.get_mut(..image_bytes.next_multiple_of(PAGE_BYTES)).ok_or(TOO_LARGE)?.fill(0xff);
        Ok(())
    }

    fn append(&mut self, page: &[u8]) -> Result<(), PlatformError> {
        self.pages_until_power_fails =
            self.pages_until_power_fails.checked_sub(1).ok_or(POWER_LOST)?;
        self.rest.split_off_mut(..PAGE_BYTES).ok_or(TOO_LARGE)?.copy_from_slice(page);
        Ok(())
    }
}

fn slots(flash: &[u8]) -> [&[u8]; 2] {
    flash.split_at(flash.len() / 2).into()
}

/// Compiles a module into the slot that is not in use.
fn install(flash: &mut [u8], wasm: &[u8], pages_until_power_fails: usize) -> Result<usize, Error> {
    let newest = SavedImage::newest(&slots(flash));
    let (free, sequence) = newest.map_or((0, 0), |(slot, image)| (1 - slot, image.sequence() + 1));
    let slot_bytes = flash.len() / 2;
    let mut slot =
        Slot { rest: &mut flash[free * slot_bytes..][..slot_bytes], pages_until_power_fails };

    let mut compiler = Compiler::new(Architecture::native(), thimble_core::Options::new())?;
    // One page, and the code of one function.
    let (mut buffer, mut storage) = ([0; PAGE_BYTES + 512], [0; 512]);
    let writer = ImageWriter::new(&mut slot, &mut buffer).sequence(sequence);
    Module::save(&mut compiler, writer, wasm, &mut storage, Options::new())
}

/// What the firmware does after a reset. It needs no compiler.
fn boot(flash: &[u8]) -> Result<(), Error> {
    let Some((slot, image)) = SavedImage::newest(&slots(flash)) else {
        println!("no module is installed");
        return Ok(());
    };
    println!("image {} runs from slot {slot}", image.sequence());
    // SAFETY: the hook only synchronises the caches, which a real reset would have emptied.
    unsafe { image.publish(&PLATFORM) }.expect("the hook cannot fail");
    // SAFETY: only `install` writes to the flash, and it can be executed.
    let module = unsafe { Module::from_image(image, Architecture::native()) }?;

    let (mut storage, mut linear_memory) = ([MaybeUninit::uninit(); 1024], vec![0; 64 << 10]);
    let mut store = Store::new(&mut storage, ());
    let mut linker = Linker::<1>::new();
    linker.func_wrap(&mut store, "host", "report", |percent: i32| println!("{percent}%"))?;
    // SAFETY: the image's stack has more than this left.
    let stack = unsafe { StackLimit::below_here(8 << 10) };
    let instance = linker.instantiate_and_start(&mut store, stack, &module, &mut linear_memory)?;
    let handle = instance.get_typed_func::<(i32, i32), ()>(&store, "handle")?;
    handle.call(&mut store, stack, (30, 120))?;
    handle.call(&mut store, stack, (2, 0))
}

fn main() {
    let flash = memory::take_code_space().unwrap();
    boot(flash).unwrap();
    for (wasm, power) in [(VERSIONS[0], usize::MAX), (VERSIONS[1], 2), (VERSIONS[1], usize::MAX)] {
        if let Err(error) = install(flash, wasm, power) {
            println!("not installed: {error}");
        }
        if let Err(error) = boot(flash) {
            println!("{error}");
        }
    }
}
