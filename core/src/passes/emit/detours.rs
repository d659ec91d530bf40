//! Detours: rare work that an instruction leaves to code after the region, which then comes back.

use super::{Layout, encode};
use crate::failure::Failure;
use crate::ir::{Function, InstId, Mark, flag};
use crate::target::Encoding;

type Visitor<'v> = dyn FnMut(u32, &[u8]) -> Result<(), Failure> + 'v;

/// Gives a detour's bytes to `write`, and says how many there are.
pub fn write(
    function: &Function,
    id: InstId,
    back: i32,
    write: &mut dyn FnMut(&[u8]) -> Result<(), Failure>,
) -> Result<u32, Failure> {
    let detour = function.target.machine.detour.ok_or(Failure::INTERNAL)?;
    let mut size_bytes = 0;
    detour(function, id, back, &mut |bytes| {
        size_bytes += bytes.len() as u32;
        write(bytes)
    })?;
    Ok(size_bytes)
}

impl Layout<'_, '_> {
    /// Gives the offset and bytes of each part of each detour, in order.
    pub(super) fn each_detour(&self, visit: &mut Visitor) -> Result<(), Failure> {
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
