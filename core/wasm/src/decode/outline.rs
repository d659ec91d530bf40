//! Finds the sections and counts their entries, which is enough to size a module's tables.

use super::Reader;
use super::entries::Space;
use crate::error::Refusal;
use crate::pace::Pace;
use crate::types::{NULLABLE, is_reference};
use crate::{Cause, features, limits};
use thimble_core::arena::span;

/// In the order of their ids, from 1.
#[derive(Clone, Copy)]
pub(crate) enum Section {
    Type,
    Import,
    Function,
    Table,
    Memory,
    Global,
    Export,
    Start,
    Element,
    Code,
    Data,
    DataCount,
    Tag,
}

const SECTIONS: usize = Section::Tag as usize + 1;
/// Where each section comes in a module.
const RANKS: [u8; SECTIONS] = [1, 2, 3, 4, 5, 7, 8, 9, 10, 12, 13, 11, 6];
/// The most entries that a section may have, its imports included.
const MOST_ENTRIES: [(Section, usize, Cause); 9] = [
    (Section::Type, limits::TYPES, Cause::TooManyTypes),
    (Section::Function, limits::FUNCTIONS, Cause::TooManyFunctions),
    (Section::Table, limits::TABLES, Cause::TooManyTables),
    (Section::Memory, limits::MEMORIES, Cause::TooManyMemories),
    (Section::Tag, limits::TAGS, Cause::TooManyTags),
    (Section::Global, limits::GLOBALS, Cause::TooManyGlobals),
    (Section::Export, limits::EXPORTS, Cause::TooManyExports),
    (Section::Element, limits::SEGMENTS, Cause::TooManySegments),
    (Section::Data, limits::SEGMENTS, Cause::TooManySegments),
];

/// Every section starts with a number: its length in entries, or the start function.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Extent {
    number: u32,
    /// Just after the number. Zero if the section is absent.
    start: u32,
    end: u32,
}

/// Kept in the module's storage, so that what refers to it is small on the compiler's stack.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct Contents {
    extents: [Extent; SECTIONS],
    imported: [u32; 5],
    /// The length of the type section, if it may spell a type in two bytes.
    pub respelt_bytes: u32,
}

impl Contents {
    fn find_sections(&mut self, wasm: &[u8], pace: &Pace<'_>) -> Result<(), Refusal> {
        let mut reader = Reader::new(wasm, 0);
        reader.require(wasm.len() <= limits::MODULE_BYTES, Cause::ModuleTooLarge);
        let magic = reader.fixed(4) as u32;
        reader.require(magic == u32::from_le_bytes(*b"\0asm"), Cause::Magic);
        reader.mark = reader.position;
        let version = reader.fixed(4) as u32;
        reader.require(version >> 16 != 1, Cause::Components);
        reader.require(version == 1, Cause::Version);
        let mut last_rank = 0;
        while reader.remaining() > 0 && pace.spend(2) {
            reader.mark = reader.position;
            let id = usize::from(reader.byte());
            reader.require(id != SECTIONS || features::EXCEPTIONS, Cause::Exceptions);
            reader.require(id <= SECTIONS, Cause::SectionId);
            let mut section = reader.part();
            reader.status()?;
            if let Some(index) = id.checked_sub(1).filter(|&index| index < SECTIONS) {
                reader.require(RANKS[index] > last_rank, Cause::SectionOrder);
                last_rank = RANKS[index];
                let is_vector =
                    index != Section::Start as usize && index != Section::DataCount as usize;
                let number = if is_vector { section.count() as u32 } else { section.u32() };
                let (start, end) = (section.position as u32, section.end() as u32);
                self.extents[index] = Extent { number, start, end };
                if !is_vector {
                    section.finish()?;
                }
            } else {
                section.check_names(1, pace);
            }
            section.status()?;
        }
        reader.status()
    }

    /// For the module less this range, which is empty or its code section. The count of bodies stays.
    #[cfg(feature = "images")]
    pub fn without(mut self, hole: &core::ops::Range<usize>) -> Self {
        let [code, data, ..] = &mut self.extents[Section::Code as usize..] else { return self };
        if !hole.is_empty() {
            (code.start, code.end) = (0, 0);
        }
        for position in [&mut data.start, &mut data.end] {
            *position = position.saturating_sub(hole.len() as u32);
        }
        self
    }

    #[inline(never)]
    fn reader<'a>(&self, wasm: &'a [u8], section: Section) -> Reader<'a> {
        let Extent { start, end, .. } = self.extents[section as usize];
        Reader::new(wasm.get(..end as usize).unwrap_or_default(), start as usize)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Outline<'a> {
    pub wasm: &'a [u8],
    pub contents: &'a Contents,
}

impl<'a> Outline<'a> {
    /// Fills `contents`, which starts blank.
    pub fn new(
        wasm: &'a [u8],
        contents: &'a mut Contents,
        pace: &Pace<'_>,
    ) -> Result<Self, Refusal> {
        contents.find_sections(wasm, pace)?;
        let types = contents.reader(wasm, Section::Type).rest();
        pace.in_pieces(types.len(), &mut |piece| {
            let mut pairs = span(types, piece.start.saturating_sub(1)..piece.end).array_windows();
            if pairs.any(|&[first, second]| first == NULLABLE && is_reference(second)) {
                contents.respelt_bytes = types.len() as u32;
            }
            true
        });
        let mut imports = contents.reader(wasm, Section::Import);
        for _ in 0..contents.extents[Section::Import as usize].number {
            imports.check_names(2, pace);
            contents.imported[imports.import().space as usize] += 1;
            if imports.failed() || !pace.spend(2) {
                break;
            }
        }
        imports.finish()?;
        let outline = Self { wasm, contents };
        for &(section, most, cause) in &MOST_ENTRIES {
            outline.require(outline.total(section) <= most, section, cause)?;
        }
        let bodies_match = outline.count(Section::Code) == outline.count(Section::Function);
        outline.require(bodies_match, Section::Code, Cause::FunctionCount)?;
        let data_matches = !outline.has(Section::DataCount)
            || outline.count(Section::DataCount) == outline.count(Section::Data);
        outline.require(data_matches, Section::Data, Cause::DataCount)?;
        Ok(outline)
    }

    pub fn require(&self, holds: bool, section: Section, cause: Cause) -> Result<(), Refusal> {
        let start = self.contents.extents[section as usize].start;
        let offset = if start == 0 { self.wasm.len() as u32 } else { start - 1 };
        if holds { Ok(()) } else { Err(Refusal { cause, offset }) }
    }

    pub fn has(&self, section: Section) -> bool {
        self.contents.extents[section as usize].start != 0
    }

    /// The number that the section starts with, or zero if it is absent.
    pub fn count(&self, section: Section) -> usize {
        self.contents.extents[section as usize].number as usize
    }

    pub fn imported(&self, space: Space) -> usize {
        self.contents.imported[space as usize] as usize
    }

    /// The entries of a section, and the imports that come before them in its index space.
    #[inline(never)]
    pub fn total(&self, section: Section) -> usize {
        let space = match section {
            Section::Tag => Space::Tag as usize,
            Section::Export => usize::MAX,
            _ => (section as usize).wrapping_sub(Section::Function as usize),
        };
        self.count(section) + self.contents.imported.get(space).map_or(0, |&count| count as usize)
    }

    /// A reader of the section's entries.
    pub fn reader(&self, section: Section) -> Reader<'a> {
        self.contents.reader(self.wasm, section)
    }
}
