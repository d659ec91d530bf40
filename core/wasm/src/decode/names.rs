//! The `name` section. It has no bearing on whether a module is valid, so reading it merely stops
//! at the first fault.

use super::Reader;
use crate::pace::Pace;

/// The magic number and the version.
const HEADER_BYTES: usize = 8;
const CUSTOM_SECTION: u8 = 0;
const FUNCTION_NAMES: u8 = 1;
const GLOBAL_NAMES: u8 = 7;

/// The index of the first global with this name. The module need not have such a global.
pub(crate) fn global_named(wasm: &[u8], wanted: &[u8], pace: &Pace<'_>) -> Option<usize> {
    let mut names = subsection(wasm, GLOBAL_NAMES, pace)?;
    (0..names.count()).find_map(|_| {
        pace.spend(1);
        let index = names.index();
        (names.sized() == wanted).then_some(index)
    })
}

pub(crate) fn function_name(wasm: &[u8], function: usize) -> Option<&str> {
    let mut names = subsection(wasm, FUNCTION_NAMES, &Pace::unwatched())?;
    let mut entries = (0..names.count()).map(|_| (names.index(), names.sized()));
    let (_, name) = entries.find(|&(index, _)| index == function)?;
    str::from_utf8(name).ok().filter(|name| !name.is_empty())
}

fn subsection<'a>(wasm: &'a [u8], id: u8, pace: &Pace<'_>) -> Option<Reader<'a>> {
    let mut sections = Reader::new(wasm, HEADER_BYTES);
    loop {
        let mut section = next_part(&mut sections, CUSTOM_SECTION, pace)?;
        if section.sized() == b"name" {
            return next_part(&mut section, id, pace);
        }
    }
}

/// The next section or subsection with this id.
fn next_part<'a>(parts: &mut Reader<'a>, wanted: u8, pace: &Pace<'_>) -> Option<Reader<'a>> {
    loop {
        pace.spend(1);
        let (id, part) = (parts.next_byte()?, parts.part());
        if id == wanted {
            return Some(part);
        }
    }
}
