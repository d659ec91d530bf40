//! Changes that make part of a module longer or shorter, and keep the lengths around it right.

use std::ops::Range;

use wasm_encoder::Encode;
use wasmparser::BinaryReader;

const HEADER_BYTES: usize = 8;
const CODE_SECTION: u8 = 10;

/// A section or a function body.
struct Part {
    length_start: usize,
    contents: Range<usize>,
}

impl Part {
    fn read(reader: &mut BinaryReader) -> Option<Self> {
        let length_start = reader.current_position();
        let length = reader.read_var_u32().ok()? as usize;
        let start = reader.current_position();
        reader.read_bytes(length).ok()?;
        Some(Self { length_start, contents: start..start + length })
    }
}

/// Gives `change` the body, or else the section, that holds the byte `at`, and that byte's place in
/// it. There is no result if the module's own lengths lead to neither.
pub fn change_part(
    wasm: &[u8],
    at: usize,
    change: impl FnOnce(&mut Vec<u8>, usize),
) -> Option<Vec<u8>> {
    let (id, section) = section_at(wasm, at)?;
    let body = (id == CODE_SECTION).then(|| body_at(wasm, &section, at)).flatten();
    let innermost = &body.as_ref().unwrap_or(&section).contents;
    let mut contents = wasm[innermost.clone()].to_vec();
    change(&mut contents, at - innermost.start);
    if let Some(body) = body {
        contents = replace(wasm, section.contents.clone(), &body, &contents);
    }
    Some(replace(wasm, 0..wasm.len(), &section, &contents))
}

fn section_at(wasm: &[u8], at: usize) -> Option<(u8, Part)> {
    let mut reader = BinaryReader::new(wasm, 0);
    reader.read_bytes(HEADER_BYTES).ok()?;
    std::iter::from_fn(|| Some((reader.read_u8().ok()?, Part::read(&mut reader)?)))
        .find(|(_, section)| section.contents.contains(&at))
}

fn body_at(wasm: &[u8], section: &Part, at: usize) -> Option<Part> {
    let mut reader = BinaryReader::new(&wasm[..section.contents.end], 0);
    reader.read_bytes(section.contents.start).ok()?;
    reader.read_var_u32().ok()?;
    std::iter::from_fn(|| Part::read(&mut reader)).find(|body| body.contents.contains(&at))
}

/// The bytes of `around`, with new contents for `part`, and their length.
fn replace(wasm: &[u8], around: Range<usize>, part: &Part, contents: &[u8]) -> Vec<u8> {
    let mut bytes = wasm[around.start..part.length_start].to_vec();
    contents.encode(&mut bytes);
    bytes.extend(&wasm[part.contents.end..around.end]);
    bytes
}
