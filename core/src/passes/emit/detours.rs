//! Detours: rare work that an instruction leaves to code after the region, which then comes back.

use super::{Layout, encode};
use crate::failure::Failure;
use crate::ir::{Function, InstId, Mark, flag};
use crate::target::{Detour, Encoding};

type Visitor<'v> = dyn FnMut(u32, &[u8]) -> Result<(), Failure> + 'v;

/// A target's detours. The emitter reaches its own code for them through here too, so that an image
/// without such a machine holds none of it.
#[derive(Clone, Copy)]
pub struct Detours {
    pub write: Detour,
    pub(super) size: fn(&Function, InstId) -> Result<u32, Failure>,
    pub(super) each: fn(&Layout, &mut Visitor) -> Result<(), Failure>,
}

impl Detours {
    pub const fn new(write: Detour) -> Self {
        Self { write, size, each: |layout, visit| layout.each_detour(visit) }
    }
}

fn write(
    function: &Function,
    id: InstId,
    back: i32,
    write: &mut dyn FnMut(&[u8]) -> Result<(), Failure>,
) -> Result<(), Failure> {
    (function.target.machine.detours.ok_or(Failure::INTERNAL)?.write)(function, id, back, write)
}

fn size(function: &Function, id: InstId) -> Result<u32, Failure> {
    let mut size_bytes = 0;
    write(function, id, 0, &mut |bytes| {
        size_bytes += bytes.len() as u32;
        Ok(())
    })?;
    Ok(size_bytes)
}

impl Layout<'_, '_> {
    /// Gives the offset and bytes of each part of each detour, in order.
    fn each_detour(&self, visit: &mut Visitor) -> Result<(), Failure> {
        let (function, mut bytes) = (self.function, Encoding::new());
        let detours =
            |fixup: &&super::Fixup| function.row(function[fixup.id].opcode).has(flag::DETOURS);
        for fixup in self.instructions().iter().filter(detours) {
            let (mut id, mut resume) =
                (fixup.id, fixup.offset + fixup.shift + u32::from(fixup.size));
            while function[id].is(Mark::BUNDLED) {
                id = function[id].next();
                encode(function, id, 0, &mut bytes)?;
                resume += bytes.len() as u32;
            }
            let mut offset = self.end_offset() + self.stub_bytes + fixup.destination;
            write(function, fixup.id, resume.wrapping_sub(offset) as i32, &mut |bytes| {
                let start = offset;
                offset += bytes.len() as u32;
                visit(start, bytes)
            })?;
        }
        Ok(())
    }
}
