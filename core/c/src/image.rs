//! Saved images of modules.

use crate::error::thimble_status::THIMBLE_NO_ROOM;
use crate::error::{Failure, report, thimble_error, thimble_status};
use crate::object::{Room, given, list};
use crate::options::{self, Architecture, SingleCore, thimble_options};
use crate::platform::outcome;
use crate::plugin::{create, thimble_host, thimble_plugin};
use core::ffi::c_void;
use thimble_core::Compiler;
use thimble_core::code::PlatformError;
use thimble_core::saved::{ImageError, ImageWriter, PageSink, SavedImage};
use thimble_wasm::{Module, Options, Plugin};

/// Where an image goes, a whole page at a time. Each step gives zero, or a code of the board's own.
#[repr(C)]
pub struct thimble_sink {
    pub context: *mut c_void,
    pub page_bytes: usize,
    /// Null, or the step that erases, once everything has compiled.
    pub begin: Option<unsafe extern "C" fn(context: *mut c_void, image_bytes: usize) -> u32>,
    pub append: Option<unsafe extern "C" fn(context: *mut c_void, page: *const u8) -> u32>,
    /// By this a firmware tells the newest of its images.
    pub sequence: u32,
    /// Not zero for a plug-in that will be given a `stop` flag.
    pub is_interruptible: u8,
}

/// What a whole image holds.
#[repr(C)]
pub struct thimble_image {
    pub length: usize,
    pub sequence: u32,
    /// How many of its first bytes a signature should cover.
    pub signed_bytes: usize,
    pub signature: *const u8,
    pub signature_bytes: usize,
    /// Its module, to compile again if it is stale; or null.
    pub wasm: *const u8,
    pub wasm_bytes: usize,
}

struct Sink<'s>(&'s thimble_sink);

impl PageSink for Sink<'_> {
    fn page_bytes(&self) -> usize {
        self.0.page_bytes
    }

    fn begin(&mut self, image_bytes: usize) -> Result<(), PlatformError> {
        // SAFETY: the step was given for this.
        outcome(self.0.begin.map(|begin| unsafe { begin(self.0.context, image_bytes) }))
    }

    fn append(&mut self, page: &[u8]) -> Result<(), PlatformError> {
        // SAFETY: the step was given for this, and gets a whole page.
        outcome(self.0.append.map(|append| unsafe { append(self.0.context, page.as_ptr()) }))
    }
}

fn refusal(error: ImageError) -> Failure {
    Failure::Core(error.into())
}

/// Compiles a module into an image. `memory` holds the arena, the module's tables, a page and one function's code,
/// and is free again afterwards.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_image_save(
    sink: Option<&thimble_sink>,
    memory: *mut c_void,
    memory_bytes: usize,
    wasm: *const u8,
    wasm_bytes: usize,
    options: Option<&thimble_options>,
    error: *mut thimble_error,
) -> thimble_status {
    // SAFETY: the caller lends the block for this call, and the compiler ends within it.
    unsafe {
        report(error, || {
            let sink = given(sink.filter(|it| it.append.is_some() && it.page_bytes != 0))?;
            let (mut room, wasm, (target, options)) = (
                Room::new(memory, memory_bytes)?,
                list(wasm, wasm_bytes)?,
                options::read(options)?,
            );
            let arena = room.0.split_off_mut(..options.arena()).ok_or(THIMBLE_NO_ROOM)?;
            let (mut compiler, storage) = (
                Compiler::with_arena(target, options, arena)?,
                room.take(Module::storage_bytes(wasm)?, || 0)?,
            );
            let conduct = if sink.is_interruptible == 0 {
                Options::new()
            } else {
                Options::new().interruptible(true)
            };
            let pages = &mut Sink(sink);
            let writer = ImageWriter::new(pages, room.into_bytes()).sequence(sink.sequence);
            Ok(Module::save(&mut compiler, writer, wasm, storage, conduct).map(drop)?)
        })
    }
}

/// Checks the image that a slot starts with, and says what it holds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_image_open(
    image: *mut thimble_image,
    slot: *const u8,
    slot_bytes: usize,
    error: *mut thimble_error,
) -> thimble_status {
    // SAFETY: the caller vouches for the pointers.
    unsafe {
        report(error, || {
            given((!image.is_null()).then_some(()))?;
            let saved = SavedImage::open(list(slot, slot_bytes)?).map_err(refusal)?;
            let (wasm, signature) = (saved.wasm().ok(), saved.signature());
            image.write(thimble_image {
                length: saved.bytes().len(),
                sequence: saved.sequence(),
                signed_bytes: saved.signed_bytes().len(),
                signature: signature.as_ptr(),
                signature_bytes: signature.len(),
                wasm: wasm.map_or(core::ptr::null(), <[u8]>::as_ptr),
                wasm_bytes: wasm.map_or(0, <[u8]>::len),
            });
            Ok(())
        })
    }
}

/// Checks an image and starts it where it lies, which must be executable and on a 16-byte boundary. It needs no
/// compiler, and takes code that suits the library's own target. A checksum is no signature: the caller vouches that
/// nobody has changed the image on purpose.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_plugin_load_image(
    plugin: *mut thimble_plugin,
    memory: *mut c_void,
    memory_bytes: usize,
    slot: *const u8,
    slot_bytes: usize,
    host: Option<&thimble_host>,
    error: *mut thimble_error,
) -> thimble_status {
    // SAFETY: the caller lends the block and the slot until the object is destroyed, and vouches for the image.
    unsafe {
        report(error, || {
            let image = SavedImage::open(list(slot, slot_bytes)?).map_err(refusal)?;
            let module = Module::from_image(image, Architecture::native())?;
            // It may have been written since the last reset.
            image.publish(&SingleCore::new()).map_err(|error| refusal(ImageError::Sink(error)))?;
            create(plugin, Room::new(memory, memory_bytes)?, host, |room, stack, define| {
                Ok(Plugin::with_module(room.into_bytes(), module, (), stack, |imports| {
                    define(imports)
                }))
            })
        })
    }
}
