//! Finds out whether bytes are a whole image, and whether this firmware may run it.

#![allow(unsafe_code)]

use super::header::*;
use crate::code::{Code, CodeRange, Platform};
use crate::error::{Feature, ImageError, PlatformError};
use crate::machine::{Processor, linked};
use core::fmt;
use twox_hash::XxHash32;

/// An image that is whole, as far as its checksum can tell.
///
/// A checksum is no signature. It finds accidents, and anybody who changes an image can make it right
/// again. So opening one is safe, and loading one is `unsafe`.
#[derive(Clone, Copy)]
pub struct SavedImage<'i> {
    bytes: &'i [u8],
    header: Header,
}

fn word_at(bytes: &[u8], offset: usize) -> Result<u32, ImageError> {
    let word = bytes.get(offset..).and_then(<[u8]>::first_chunk).ok_or(ImageError::Truncated)?;
    Ok(u32::from_le_bytes(*word))
}

impl<'i> SavedImage<'i> {
    /// An image is loaded from a multiple of this address.
    pub const ALIGNMENT: usize = ALIGNMENT;

    /// Checks the image that `bytes` start with, such as those of a whole slot of flash. It reads
    /// each of the image's bytes once.
    ///
    /// # Errors
    ///
    /// [`ImageError::Absent`], [`Truncated`](ImageError::Truncated), [`Damaged`](ImageError::Damaged)
    /// or [`NewerFormat`](ImageError::NewerFormat).
    pub fn open(bytes: &'i [u8]) -> Result<Self, ImageError> {
        if [word_at(bytes, 0), word_at(bytes, 4)] != MAGIC.map(Ok) {
            return Err(ImageError::Absent);
        }
        let header = Header::from_bytes(*bytes.first_chunk().ok_or(ImageError::Truncated)?);
        let trailer = bytes.get(header.signed_bytes as usize..).ok_or(ImageError::Truncated)?;
        let signature_words = word_at(trailer, 4)?.div_ceil(4) as usize;
        let covered_bytes = signature_words
            .saturating_mul(4)
            .saturating_add(header.signed_bytes as usize + TRAILER_BYTES);
        let stored = word_at(bytes, covered_bytes)?;
        let [.., source] = header.parts();
        match bytes.get(..covered_bytes).zip(bytes.get(..covered_bytes + CHECKSUM_BYTES)) {
            Some((covered, _)) if XxHash32::oneshot(SEED, covered) != stored => {
                Err(ImageError::Damaged)
            }
            _ if header.format != FORMAT => Err(ImageError::NewerFormat),
            Some((_, bytes)) if source.end <= header.signed_bytes.into() => {
                Ok(Self { bytes, header })
            }
            _ => Err(ImageError::Damaged),
        }
    }

    /// Of the slots that hold a whole image, the one with the greatest [sequence](Self::sequence)
    /// number, and its index. Write the next image to another, and a loss of power loses nothing.
    pub fn newest(slots: &[&'i [u8]]) -> Option<(usize, Self)> {
        let opened = slots
            .iter()
            .enumerate()
            .filter_map(|(index, slot)| Some((index, Self::open(slot).ok()?)));
        opened.max_by_key(|(_, image)| image.sequence())
    }

    /// The whole image.
    pub fn bytes(&self) -> &'i [u8] {
        self.bytes
    }

    /// What a signature should cover: all but the sequence number, the signature and the checksum.
    pub fn signed_bytes(&self) -> &'i [u8] {
        self.bytes.get(..self.header.signed_bytes as usize).unwrap_or_default()
    }

    fn trailer(&self) -> &'i [u8] {
        self.bytes.get(self.header.signed_bytes as usize..).unwrap_or_default()
    }

    /// What [`ImageWriter::signature`](super::ImageWriter::signature) was given. Thimble never reads it.
    pub fn signature(&self) -> &'i [u8] {
        let length = word_at(self.trailer(), 4).unwrap_or(0) as usize;
        self.trailer().get(TRAILER_BYTES..TRAILER_BYTES + length).unwrap_or_default()
    }

    /// What [`ImageWriter::sequence`](super::ImageWriter::sequence) was given.
    pub fn sequence(&self) -> u32 {
        word_at(self.trailer(), 0).unwrap_or(0)
    }

    /// The target and options that it was compiled for.
    pub fn processor(&self) -> Processor {
        self.header.processor()
    }

    /// The WebAssembly module that it was compiled from, whether or not its code is stale.
    ///
    /// # Errors
    ///
    /// [`ImageError::WrongKind`] or [`ImageError::NoBodies`].
    pub fn wasm(&self) -> Result<&'i [u8], ImageError> {
        match self.header {
            Header { kind, .. } if kind != Kind::Module as u8 => Err(ImageError::WrongKind),
            Header { lacks_bodies: 1.., .. } => Err(ImageError::NoBodies),
            _ => Ok(self.parts()[2]),
        }
    }

    /// Has the platform hook publish the granules that the image lies in. That is for an image which
    /// was written since the last reset, to memory whose old contents a cache may still hold.
    ///
    /// # Errors
    ///
    /// Those of the hook.
    ///
    /// # Safety
    ///
    /// The hook must serve that memory, and execute it where it is read. Nothing may write to those
    /// granules if the hook protects them.
    pub unsafe fn publish(&self, platform: &dyn Platform) -> Result<(), PlatformError> {
        platform.publish(CodeRange::around(self.bytes, platform.granule_bytes().max(ALIGNMENT)))
    }
}

#[doc(hidden)]
impl<'i> SavedImage<'i> {
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The code, the tables and the source.
    #[inline(never)]
    pub fn parts(&self) -> [&'i [u8]; 3] {
        let bytes = self.bytes;
        self.header
            .parts()
            .map(|it| bytes.get(it.start as usize..it.end as usize).unwrap_or_default())
    }

    /// Gives the code, if a runtime with this contract and these features can run it on the processor.
    pub fn admit(
        &self,
        kind: Kind,
        contract: u32,
        features: u16,
        processor: &Processor,
    ) -> Result<Code<'i>, ImageError> {
        let features = features
            | Feature::FloatHelpers.bit_if(cfg!(feature = "float-helpers"))
            | Feature::Vectors.bit_if(linked::VECTORS && kind == Kind::Group);
        let lacking = (self.header.needs & !features).trailing_zeros() as usize;
        Err(match self.header {
            header if header.kind != kind as u8 => ImageError::WrongKind,
            header if !processor.runs(&header.processor()) => ImageError::Foreign,
            header if header.contract != contract => ImageError::Stale,
            _ if let Some(&feature) = Feature::ALL.get(lacking) => ImageError::Lacks(feature),
            // A later release has a feature that this one never heard of.
            _ if lacking != u16::BITS as usize => ImageError::Stale,
            _ if !self.bytes.as_ptr().addr().is_multiple_of(ALIGNMENT) => ImageError::Misaligned,
            _ => return Ok(Code::in_place(self.parts()[0])),
        })
    }
}

impl fmt::Debug for SavedImage<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("SavedImage")
            .field("length_bytes", &self.bytes.len())
            .field("sequence", &self.sequence())
            .finish_non_exhaustive()
    }
}
