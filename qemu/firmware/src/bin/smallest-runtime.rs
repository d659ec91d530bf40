//! The least that an image can hold and still check, load, link and run a saved module.
//! `thimble size` measures it. It exits with 0 if the module that it is sent squares 7.

#![no_std]
#![no_main]

use core::hint::black_box;
use core::mem::MaybeUninit;

use thimble_core::saved::SavedImage;
use thimble_firmware::native::{Architecture, PLATFORM};
use thimble_firmware::{io, memory, stack};
use thimble_wasm::{Instance, Module, StackLimit, Store};

thimble_firmware::image!(stack = 32 << 10, heap = 1 << 10, code = 16 << 10, main = start);

fn start() {
    io::exit(u8::from(run() != Some(49)))
}

fn run() -> Option<i32> {
    let flash = memory::take_code_space()?;
    // The image ends before the flash does.
    _ = io::Input::open(c"request")?.fill(flash);
    let image = SavedImage::open(flash).ok()?;
    // SAFETY: the hook serves the code space, and the workstation has made the image.
    let module = unsafe {
        image.publish(&PLATFORM).ok()?;
        Module::from_image(image, Architecture::native()).ok()?
    };

    let mut store_storage = [MaybeUninit::uninit(); 1024];
    let mut store = Store::new(&mut store_storage, ());
    // SAFETY: the reserve lies between this limit and the bottom of the only stack.
    let stack = unsafe { StackLimit::new(stack::bottom() + StackLimit::RUNTIME_RESERVE_BYTES) };
    let instance =
        Instance::new(&mut store, stack, &module, black_box(&[]), black_box(&mut [])).ok()?;
    instance.get_typed_func::<i32, i32>(&store, "run").ok()?.call(&mut store, stack, 7).ok()
}
