//! The frame of an image, as `docs/images.md` describes it. Every later release must read it.

use crate::compiler::Summary;
use crate::error::Feature;
use crate::machine::Processor;
use crate::semantics::helpers;
use core::ops::Range;

const _: () = assert!(cfg!(target_endian = "little"), "an image's tables are read in place");

pub(super) const MAGIC: [u32; 2] = [u32::from_le_bytes(*b"\x7fThi"), u32::from_le_bytes(*b"mble")];
pub(super) const FORMAT: u32 = 1;
/// The image starts on such a boundary, and so does each of its parts.
pub(super) const ALIGNMENT: usize = 16;
pub(super) const HEADER_WORDS: usize = 16;
pub(super) const HEADER_BYTES: usize = 4 * HEADER_WORDS;
/// The sequence number and the signature's length, which come before the signature.
pub(super) const TRAILER_BYTES: usize = 8;
pub(super) const CHECKSUM_BYTES: usize = 4;
pub(super) const SEED: u32 = 0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Module = 1,
    Group = 2,
}

/// The first bytes of an image.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Header {
    pub(super) magic: [u32; 2],
    /// Where the trailer starts.
    pub(super) signed_bytes: u32,
    pub(super) format: u32,
    pub(super) contract: u32,
    pub(super) kind: u8,
    /// The number after `-O`.
    pub level: u8,
    /// A bit for each [`Feature`].
    pub needs: u16,
    architecture: u8,
    convention: u8,
    abilities: u16,
    reserved: u32,
    /// What it takes to compile the source again in the same way. Its kind gives them their meaning.
    pub options: [u32; 2],
    pub code_bytes: u32,
    pub table_bytes: u32,
    pub source_bytes: u32,
    /// 1 if the source has lost its function bodies.
    pub lacks_bodies: u32,
    pub arena_bytes: u32,
    unused: u32,
}

impl Header {
    pub fn new(code: &Summary, kind: Kind, contract: u32) -> Self {
        let Processor { architecture, convention, abilities, reserved, .. } = code.processor;
        let helpers = code.helpers_used;
        Self {
            magic: MAGIC,
            signed_bytes: 0,
            format: FORMAT,
            contract,
            kind: kind as u8,
            level: code.level as u8,
            needs: Feature::FloatHelpers.bit_if(helpers > helpers::INTEGER_COUNT)
                | Feature::Vectors
                    .bit_if(cfg!(feature = "vectors") && helpers > helpers::FOR_VECTORS),
            architecture,
            convention,
            // No WebAssembly that compiles has atomics.
            abilities: if kind == Kind::Module { abilities & !Processor::A } else { abilities },
            reserved,
            options: [0; 2],
            code_bytes: code.code_bytes,
            table_bytes: 0,
            source_bytes: 0,
            lacks_bodies: 0,
            arena_bytes: code.arena_bytes.try_into().unwrap_or(u32::MAX),
            unused: 0,
        }
    }

    #[allow(unsafe_code)]
    pub(super) fn from_bytes(bytes: [u8; HEADER_BYTES]) -> Self {
        // SAFETY: its fields are integers.
        unsafe { core::mem::transmute(bytes) }
    }

    #[allow(unsafe_code)]
    pub(super) fn to_bytes(self) -> [u8; HEADER_BYTES] {
        // SAFETY: its fields leave no gap, or the sizes would differ.
        unsafe { core::mem::transmute(self) }
    }

    pub(super) fn processor(&self) -> Processor {
        Processor::new(self.architecture, self.convention, self.abilities, self.reserved)
    }

    /// Where the code, the tables and the source lie.
    pub(super) fn parts(&self) -> [Range<u64>; 3] {
        let mut end = HEADER_BYTES as u64;
        [self.code_bytes, self.table_bytes, self.source_bytes].map(|length| {
            let start = end.next_multiple_of(ALIGNMENT as u64);
            end = start + u64::from(length);
            start..end
        })
    }
}
