//! Saves a module as an image, and loads it from there.
//!
//! The image's tables are [`Facts`], then the module's storage as compiling left it, and then, if the
//! function bodies were dropped, where each of them ended.

#![allow(unsafe_code)]

use crate::declarations::Declarations;
use crate::decode::Reader;
use crate::decode::outline::{Outline, Section};
use crate::layout::Layout;
use crate::load::Guesses;
use crate::options::{Choice, Conduct};
use crate::pace::Pace;
use crate::storage::{GRAIN, Plain, Storage, as_bytes};
use crate::types::{Bounds, EXN_REF, TypeCode, V128, VECTORS};
use crate::{Error, Image, MemoryType, Module, Options, Routine, features};
use core::ops::Range;
use thimble_core::Compiler;
use thimble_core::arena::span;
use thimble_core::compiler::Outlet;
use thimble_core::saved::{
    Feature, Header, ImageError, ImageWriter, Kind, Pages, Processor, SavedImage,
};

/// Raise this with any change to what compiled code and the runtime assume of each other, or to the
/// rows of the storage. Older images are then stale, and are compiled again.
const CONTRACT: u32 = 1;

/// What compiling has found that no row of the storage holds.
#[derive(Clone, Copy)]
#[repr(C)]
struct Facts {
    entry: u32,
    operators: u32,
    export_seed: u32,
    least_memory_bytes: u32,
    minimum_pages: u32,
    maximum_pages: u32,
    widest_tag: u16,
    widest_tail_call: u16,
    records: u16,
    page_shift: u8,
    flags: u8,
}

// SAFETY: it is `repr(C)`, and its fields are integers that leave no gap.
unsafe impl Plain for Facts {}

const HAS_MEMORY: u8 = 1 << 0;
const HAS_MAXIMUM: u8 = 1 << 1;
const MAY_CATCH: u8 = 1 << 2;
const IS_OPEN: u8 = 1 << 3;
#[cfg(feature = "vectors")]
const PASSES_VECTORS: u8 = 1 << 4;

impl Facts {
    fn of(image: &Image<'_>) -> Self {
        let module = &image.declarations;
        let MemoryType { pages, page_shift } = module.memory.unwrap_or(MemoryType::new(0, None));
        let flags = [
            (module.memory.is_some(), HAS_MEMORY),
            (pages.maximum.is_some(), HAS_MAXIMUM),
            (module.may_catch, MAY_CATCH),
            (module.open, IS_OPEN),
            #[cfg(feature = "vectors")]
            (module.passes_vectors, PASSES_VECTORS),
        ];
        Self {
            entry: image.entry,
            operators: image.operators as u32,
            export_seed: module.export_seed,
            least_memory_bytes: module.least_memory_bytes,
            minimum_pages: pages.minimum,
            maximum_pages: pages.maximum.unwrap_or(0),
            widest_tag: module.widest_tag,
            widest_tail_call: module.widest_tail_call,
            records: module.records,
            page_shift,
            flags: flags.into_iter().map(|(holds, bit)| u8::from(holds) * bit).sum(),
        }
    }

    fn tell(&self, module: &mut Declarations<'_>) {
        let has = |bit| self.flags & bit != 0;
        let maximum = has(HAS_MAXIMUM).then_some(self.maximum_pages);
        let pages = Bounds { minimum: self.minimum_pages, maximum };
        module.memory =
            has(HAS_MEMORY).then_some(MemoryType { pages, page_shift: self.page_shift });
        (module.export_seed, module.least_memory_bytes) =
            (self.export_seed, self.least_memory_bytes);
        (module.widest_tag, module.widest_tail_call) = (self.widest_tag, self.widest_tail_call);
        (module.records, module.may_catch, module.open) =
            (self.records, has(MAY_CATCH), has(IS_OPEN));
        #[cfg(feature = "vectors")]
        {
            module.passes_vectors = has(PASSES_VECTORS);
        }
    }
}

impl Options<'_> {
    /// Those with which an image was saved, whichever release did that.
    pub fn of_image(image: &SavedImage<'_>) -> Self {
        let [bits, partial_memory_bytes] = image.header().options;
        let choice =
            |bits| [Choice::Unmade, Choice::No, Choice::Yes, Choice::Yes][bits as usize & 3];
        let (interrupts, fuel) = (choice(bits), choice(bits >> 2));
        Self {
            conduct: Conduct { interrupts, fuel, skips_initialize: bits >> 4 & 1 != 0 },
            has_one_memory: bits >> 5 & 1 != 0,
            partial_memory_bytes: Some(partial_memory_bytes).filter(|&bytes| bytes != u32::MAX),
            drops_bodies: image.header().lacks_bodies != 0,
            step: None,
        }
    }

    /// With `false`, [`Module::save`] leaves the function bodies out. The image is then only a cache:
    /// once it is stale, it takes the original module to make a new one.
    pub const fn keep_bodies(mut self, keeps_them: bool) -> Self {
        self.drops_bodies = !keeps_them;
        self
    }

    #[doc(hidden)]
    pub fn is_metered(&self) -> bool {
        self.conduct.fuel == Choice::Yes
    }

    #[doc(hidden)]
    pub fn is_interruptible(&self) -> bool {
        self.conduct.is_interruptible()
    }

    #[doc(hidden)]
    pub fn partial_memory_bytes(&self) -> Option<u32> {
        self.partial_memory_bytes
    }

    /// The header's words, which keep their meaning in every release.
    fn words(&self) -> [u32; 2] {
        let Conduct { interrupts, fuel, skips_initialize } = self.conduct;
        let switches = u32::from(skips_initialize) | u32::from(self.has_one_memory) << 1;
        let bits = interrupts as u32 | (fuel as u32) << 2 | switches << 4;
        [bits, self.partial_memory_bytes.unwrap_or(u32::MAX)]
    }
}

/// The features of the runtime that a module needs.
fn needs(image: &Image<'_>, pace: &Pace<'_>) -> u16 {
    let module = &image.declarations;
    let types = (0..module.types.len()).map(|index| module.signature(index));
    let listed = types.flat_map(|it| it.params.iter().chain(it.results).copied());
    let codes = listed
        .chain(module.globals.iter().map(|row| row.content))
        .chain((0..module.tables.len()).map(|index| module.table(index).element))
        .chain(module.elements.iter().map(|row| row.element as TypeCode));
    let of_types = codes.take_while(|_| pace.spend(1)).fold(0, |bits, code| {
        bits | Feature::Vectors.bit_if(code == V128) | Feature::Exceptions.bit_if(code == EXN_REF)
    });
    of_types
        | Feature::Exceptions.bit_if(module.may_catch)
        | Feature::TailCalls.bit_if(module.tail_slots() != 0)
        | Feature::MultiMemory.bit_if(module.memory_count() > 1)
        | Feature::ExtendedConstants.bit_if(module.has_extended_constants)
        | Feature::Fuel.bit_if(image.conduct.is_metered())
}

const FEATURES: u16 = Feature::Vectors.bit_if(VECTORS)
    | Feature::Exceptions.bit_if(features::EXCEPTIONS)
    | Feature::TailCalls.bit_if(features::TAIL_CALLS)
    | Feature::MultiMemory.bit_if(features::MULTI_MEMORY)
    | Feature::ExtendedConstants.bit_if(features::EXTENDED_CONSTANTS)
    | Feature::Fuel.bit_if(features::FUEL);

/// All of a valid module's code section, from its id on.
fn code_section(wasm: &[u8], pace: &Pace<'_>) -> Range<usize> {
    let mut reader = Reader::new(wasm, 8);
    while reader.remaining() != 0 && pace.spend(1) {
        let (start, id) = (reader.position, reader.byte());
        reader.part();
        if id == Section::Code as u8 + 1 {
            return start..reader.position;
        }
    }
    0..0
}

struct Saving<'s, 'w> {
    pages: &'s Pages<'w>,
    option_words: [u32; 2],
    drops_bodies: bool,
}

impl Saving<'_, '_> {
    /// Takes a module that has been compiled once, and gives its image's length.
    #[inline(never)]
    fn write(
        &self,
        image: &mut Image<'_>,
        compiler: &mut Compiler,
        window: &mut [u8],
        mut guesses: Guesses,
        pace: &Pace<'_>,
    ) -> Result<usize, Error> {
        let hole = self.begin(image, compiler, pace)?;
        if compiler.has_kept_code() {
            self.in_steps(span(window, 0..image.code_bytes), pace)?;
        } else {
            let outlet = Outlet::Writing(&|code| self.in_steps(code, pace));
            image.compile_routines(compiler, window, &mut guesses, pace, outlet)?;
        }
        pace.status()?;
        self.finish(image, hole, pace)
    }

    fn in_steps(&self, bytes: &[u8], pace: &Pace<'_>) -> Result<(), thimble_core::Error> {
        let mut outcome = Ok(());
        pace.in_pieces(bytes.len(), &mut |piece| {
            outcome = self.pages.write_code(span(bytes, piece));
            outcome.is_ok()
        });
        outcome.and(pace.status())
    }

    /// Gives the part of the module that is left out.
    #[inline(never)]
    fn begin(
        &self,
        image: &Image<'_>,
        compiler: &Compiler,
        pace: &Pace<'_>,
    ) -> Result<Range<usize>, Error> {
        let outline = &image.declarations.outline;
        let hole = if self.drops_bodies { code_section(outline.wasm, pace) } else { 0..0 };
        let body_ends = if self.drops_bodies { outline.count(Section::Code) } else { 0 };
        let storage_bytes = Image::storage_bytes(outline) - (GRAIN - 1);
        let mut header = Header::new(&compiler.summary(), Kind::Module, CONTRACT);
        header.needs |= needs(image, pace);
        (header.options, header.lacks_bodies) = (self.option_words, self.drops_bodies.into());
        header.table_bytes =
            (size_of::<Facts>() + storage_bytes + (4 * body_ends).next_multiple_of(GRAIN)) as u32;
        header.source_bytes = (outline.wasm.len() - hole.len()) as u32;
        pace.status()?;
        self.pages.begin(header)?;
        Ok(hole)
    }

    /// Writes all that follows the code.
    #[inline(never)]
    fn finish(
        &self,
        image: &Image<'_>,
        hole: Range<usize>,
        pace: &Pace<'_>,
    ) -> Result<usize, Error> {
        let (pages, module) = (self.pages, &image.declarations);
        let table = |rows: &[u8]| {
            self.in_steps(rows, pace)?;
            pages.write_code(span(&[0; GRAIN], 0..rows.len().wrapping_neg() % GRAIN))
        };
        let words = |words: &mut dyn ExactSizeIterator<Item = usize>| {
            let padding = (words.len() % 2 == 1).then_some(0);
            words.chain(padding).try_for_each(|word| {
                pace.spend(1);
                pages.write_code(&(word as u32).to_le_bytes()).and(pace.status())
            })
        };
        pages.end_part()?;
        table(as_bytes(&[Facts::of(image)]))?;
        table(as_bytes(&[module.outline.contents.without(&hole)]))?;
        let (before, after) = module.rows_around_data();
        before.into_iter().try_for_each(table)?;
        words(&mut module.data.iter().map(|&position| position as usize - hole.len()))?;
        after.into_iter().try_for_each(table)?;
        [as_bytes(&image.ends), as_bytes(&image.symbols), as_bytes(&image.landmarks)]
            .into_iter()
            .try_for_each(table)?;
        if self.drops_bodies {
            let mut bodies = module.outline.reader(Section::Code);
            words(&mut (0..module.outline.count(Section::Code)).map(|_| bodies.part().end()))?;
        }
        pages.end_part()?;
        let wasm = module.outline.wasm;
        self.in_steps(span(wasm, 0..hole.start), pace)?;
        self.in_steps(span(wasm, hole.end..wasm.len()), pace)?;
        Ok(pages.finish()?)
    }
}

impl<'m> Module<'m> {
    /// Validates a module and compiles it into an image, whose length it gives. `storage` is as for
    /// [`Self::new`], but is free again afterwards.
    ///
    /// The sink hears of nothing unless the whole module compiles.
    pub fn save(
        compiler: &mut Compiler,
        writer: ImageWriter<'_>,
        wasm: &[u8],
        storage: &mut [u8],
        options: Options<'_>,
    ) -> Result<usize, Error> {
        let ((pages, window), mut length) = (writer.split()?, 0);
        let saving = Saving {
            pages: &pages,
            option_words: options.words(),
            drops_bodies: options.drops_bodies,
        };
        let write = |image: &mut Image<'_>,
                     compiler: &mut Compiler,
                     window: &mut [u8],
                     guesses,
                     pace: &Pace<'_>| {
            saving.write(image, compiler, window, guesses, pace).map(|written| length = written)
        };
        let mut image = Image::NOT_YET;
        Image::compile_then(
            &mut image,
            compiler,
            window,
            (wasm, storage),
            options,
            Outlet::Measuring,
            write,
        );
        match image {
            Ok(_) => Ok(length),
            Err(Error::Compile { error: thimble_core::Error::Image(error), .. }) => {
                Err(error.into())
            }
            Err(error) => Err(error),
        }
    }

    /// The module in an image, which runs where it lies. It copies nothing, and links neither the
    /// compiler nor the validator.
    ///
    /// # Errors
    ///
    /// [`Error::Image`] says why this firmware cannot run it. After [`ImageError::Stale`], compile
    /// [`SavedImage::wasm`] with [`Options::of_image`].
    ///
    /// # Safety
    ///
    /// The sandbox is in the image's code, so the caller vouches for the image: Thimble wrote it, and
    /// nobody has changed it on purpose. Every core that calls it can execute it where it lies, with no
    /// older bytes in its caches.
    pub unsafe fn from_image(
        image: SavedImage<'m>,
        processor: impl Into<Processor>,
    ) -> Result<Self, Error> {
        // SAFETY: as the caller promises.
        Ok(unsafe { Self::in_place(&image, &processor.into()) }?)
    }

    /// # Safety
    ///
    /// As [`Self::from_image`].
    unsafe fn in_place(saved: &SavedImage<'m>, processor: &Processor) -> Result<Self, ImageError> {
        let code = saved.admit(Kind::Module, CONTRACT, FEATURES, processor)?;
        let [_, tables, wasm] = saved.parts();
        // SAFETY: a loaded module never writes to its rows.
        let storage = &mut unsafe { Storage::read_only(tables) };
        let ([facts], [contents]) = (storage.take::<Facts>(1).keep(), storage.take(1).keep())
        else {
            return Err(ImageError::Damaged);
        };
        let outline = Outline { wasm, contents };
        let mut declarations = Declarations::new(outline, storage);
        facts.tell(&mut declarations);
        let mut layout = Layout::new(&declarations, processor.pointer_bytes());
        layout.add_tail_area(declarations.tail_slots());
        let (options, routines) = (Options::of_image(saved), Routine::symbol_count(&outline));
        let image = Image {
            ends: storage.take(routines),
            symbols: storage.take(routines),
            landmarks: storage.take(Image::landmark_count(&outline)),
            body_ends: options
                .drops_bodies
                .then(|| storage.take(outline.count(Section::Code)).keep()),
            declarations,
            layout,
            entry: facts.entry,
            code_bytes: code.bytes().len(),
            operators: facts.operators as usize,
            conduct: options.conduct,
            target_routine: processor.routine_address(),
        };
        Ok(Self { image, code, is_native: processor.is_native() })
    }
}
