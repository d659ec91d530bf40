//! Takes an image to flash in order, a page at a time.

use super::SavedImage;
use super::header::*;
use crate::error::{Error, ImageError, PlatformError};
use core::cell::RefCell;
use core::fmt;
use core::hash::Hasher;
use twox_hash::XxHash32;

/// Where an image goes: one slot of flash, or a file.
pub trait PageSink {
    /// The unit of writing. It may be 1.
    fn page_bytes(&self) -> usize;

    /// Comes once before the first page, and only if everything has compiled. This is the place to
    /// erase the slot, or to refuse an image that does not fit it.
    fn begin(&mut self, _image_bytes: usize) -> Result<(), PlatformError> {
        Ok(())
    }

    /// Writes the next page. The last one is filled up with `0xff`.
    fn append(&mut self, page: &[u8]) -> Result<(), PlatformError>;
}

/// Writes one image. Give it to [`Compiler::save_group`](crate::Compiler::save_group), or to
/// `Module::save` of `thimble-wasm`.
#[must_use]
pub struct ImageWriter<'w> {
    sink: &'w mut dyn PageSink,
    buffer: &'w mut [u8],
    sequence: u32,
    signature: &'w [u8],
}

impl<'w> ImageWriter<'w> {
    /// `buffer` must hold one page, and the code of the largest function.
    ///
    /// If not all the code fits, it is compiled twice: once to learn where each function will lie, and
    /// once to write it. The image is the same either way.
    pub fn new(sink: &'w mut dyn PageSink, buffer: &'w mut [u8]) -> Self {
        Self { sink, buffer, sequence: 0, signature: &[] }
    }

    /// Numbers the image, for [`SavedImage::newest`]. The default is 0.
    pub fn sequence(self, sequence: u32) -> Self {
        Self { sequence, ..self }
    }

    /// Stores any bytes with the image, for [`SavedImage::signature`].
    pub fn signature(self, signature: &'w [u8]) -> Self {
        Self { signature, ..self }
    }

    /// Writes an image that was compiled elsewhere, with this writer's sequence number, and gives its
    /// length. It keeps its signature unless the writer has one. The buffer need only hold a page.
    ///
    /// # Errors
    ///
    /// [`ImageError::NoRoom`], [`TooLarge`](ImageError::TooLarge) or [`Sink`](ImageError::Sink).
    pub fn copy(self, image: &SavedImage<'w>) -> Result<usize, ImageError> {
        let signature = if self.signature.is_empty() { image.signature() } else { self.signature };
        let (pages, _) = self.signature(signature).split()?;
        pages.0.borrow_mut().begin(image.signed_bytes().len() as u64)?;
        pages.write(image.signed_bytes())?;
        pages.finish()
    }

    /// Gives the room for code too.
    #[doc(hidden)]
    pub fn split(self) -> Result<(Pages<'w>, &'w mut [u8]), ImageError> {
        let Self { sink, buffer, sequence, signature } = self;
        let (page, code) =
            buffer.split_at_mut_checked(sink.page_bytes().max(1)).ok_or(ImageError::NoRoom)?;
        let (written_bytes, signed_bytes, checksum) = (0, 0, XxHash32::with_seed(SEED));
        let state =
            State { sink, page, sequence, signature, written_bytes, signed_bytes, checksum };
        Ok((Pages(RefCell::new(state)), code))
    }
}

impl fmt::Debug for ImageWriter<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("ImageWriter").field("sequence", &self.sequence).finish_non_exhaustive()
    }
}

/// An image on its way out.
pub struct Pages<'w>(RefCell<State<'w>>);

struct State<'w> {
    sink: &'w mut dyn PageSink,
    page: &'w mut [u8],
    sequence: u32,
    signature: &'w [u8],
    written_bytes: usize,
    signed_bytes: usize,
    checksum: XxHash32,
}

impl State<'_> {
    fn begin(&mut self, signed_bytes: u64) -> Result<(), ImageError> {
        let after = TRAILER_BYTES + self.signature.len().next_multiple_of(4) + CHECKSUM_BYTES;
        let image_bytes =
            u32::try_from(signed_bytes + after as u64).or(Err(ImageError::TooLarge))?;
        self.signed_bytes = signed_bytes as usize;
        self.sink.begin(image_bytes as usize).map_err(ImageError::Sink)
    }

    #[inline(never)]
    fn write(&mut self, mut bytes: &[u8]) -> Result<(), ImageError> {
        self.checksum.write(bytes);
        while !bytes.is_empty() {
            let filled = self.written_bytes % self.page.len();
            let (now, later) = bytes.split_at(bytes.len().min(self.page.len() - filled));
            self.page[filled..][..now.len()].copy_from_slice(now);
            (self.written_bytes, bytes) = (self.written_bytes + now.len(), later);
            if filled + now.len() == self.page.len() {
                self.sink.append(self.page).map_err(ImageError::Sink)?;
            }
        }
        Ok(())
    }

    fn align(&mut self, alignment: usize) -> Result<(), ImageError> {
        self.write(&[0; ALIGNMENT][..self.written_bytes.wrapping_neg() % alignment])
    }
}

#[doc(hidden)]
impl Pages<'_> {
    /// Writes the header, whose three parts must follow.
    pub fn begin(&self, mut header: Header) -> Result<(), ImageError> {
        let ([.., source], mut state) = (header.parts(), self.0.borrow_mut());
        state.begin(source.end.next_multiple_of(ALIGNMENT as u64))?;
        header.signed_bytes = state.signed_bytes as u32;
        state.write(&header.to_bytes())
    }

    pub fn write(&self, bytes: &[u8]) -> Result<(), ImageError> {
        self.0.borrow_mut().write(bytes)
    }

    /// For a session's outlet.
    pub fn write_code(&self, bytes: &[u8]) -> Result<(), Error> {
        Ok(self.write(bytes)?)
    }

    pub fn end_part(&self) -> Result<(), ImageError> {
        self.0.borrow_mut().align(ALIGNMENT)
    }

    /// Ends the last part and writes the trailer. Gives the image's length.
    pub fn finish(&self) -> Result<usize, ImageError> {
        self.end_part()?;
        let state = &mut *self.0.borrow_mut();
        if state.written_bytes != state.signed_bytes {
            return Err(ImageError::Damaged);
        }
        state.write(
            [state.sequence, state.signature.len() as u32].map(u32::to_le_bytes).as_flattened(),
        )?;
        state.write(state.signature)?;
        state.align(4)?;
        state.write(&state.checksum.finish_32().to_le_bytes())?;
        let filled = state.written_bytes % state.page.len();
        if filled != 0 {
            state.page[filled..].fill(0xff);
            state.sink.append(state.page).map_err(ImageError::Sink)?;
        }
        Ok(state.written_bytes)
    }
}
