//! Detours: rare work that an instruction leaves to code after the region, which then comes back.
//! What many of them need is written once, among routines that a session's regions share.

use super::{Aim, Layout, Output, Sink};
use crate::error::Failure;
use crate::ir::{Function, InstId, flag};
use crate::machine::Description;

/// Writes the detour of an instruction. If that is empty, the instruction is encoded with the
/// distance to the shared routines instead.
pub type Detour = fn(&Function, InstId, DetourSite, &mut Sink) -> Result<(), Failure>;
/// Writes the routines that detours and instructions may call, whichever region they are in.
pub type SharedRoutines = fn(&Description, &mut Sink) -> Result<(), Failure>;

/// Where a detour starts. The two distances must not affect its size.
#[derive(Clone, Copy)]
pub struct DetourSite {
    /// To the end of the instruction's packet.
    pub back: i32,
    /// To the shared routines.
    pub shared: i32,
    /// The size of the region's detours before it.
    pub earlier_bytes: u32,
}

type Visitor<'v> = dyn FnMut(u32, &[u8]) -> Result<(), Failure> + 'v;

/// A region that starts farther than this from the shared routines gets a copy of its own. With the
/// longest region, a call of them then spans less than 1 MiB.
const SHARING_REACH_BYTES: u32 = 256 << 10;

/// A target's detours. The emitter reaches its own code for them through here too, so that an image
/// without such a machine holds none of it.
#[derive(Clone, Copy)]
pub struct Detours {
    pub write: Detour,
    /// Only code with a context has these, and so the detours that call them.
    pub shared: Option<SharedRoutines>,
    pub(super) prepare: fn(&Self, &Function, &mut Output) -> Result<u32, Failure>,
    pub(super) size: fn(&Self, &Function, InstId, u32) -> Result<u32, Failure>,
    pub(super) each: fn(&Self, &Layout, &mut Visitor) -> Result<(), Failure>,
}

impl Detours {
    pub const fn new(write: Detour, shared: Option<SharedRoutines>) -> Self {
        Self {
            write,
            shared,
            prepare,
            size,
            each: |it, layout, visit| layout.each_detour(it, visit),
        }
    }

    /// Finds an instruction's detour's size with this, and not by writing it.
    pub const fn sized_by(
        self,
        size: fn(&Self, &Function, InstId, u32) -> Result<u32, Failure>,
    ) -> Self {
        Self { size, ..self }
    }
}

/// Appends the shared routines if the region may need them and has none in reach. Gives their offset.
fn prepare(detours: &Detours, function: &Function, output: &mut Output) -> Result<u32, Failure> {
    let Some(write) = detours.shared.filter(|_| function.may_have(flag::DETOURS)) else {
        return Ok(0);
    };
    let start = output.code.length();
    match *output.shared_routines {
        Some(offset) if start - offset < SHARING_REACH_BYTES => return Ok(offset),
        _ => write(function.target, &mut |bytes| output.code.append(bytes))?,
    }
    if let Some(listing) = output.listing.as_mut() {
        listing(function, InstId::NONE, start, output.code.length() - start);
    }
    *output.shared_routines = Some(start);
    Ok(start)
}

fn size(
    detours: &Detours,
    function: &Function,
    id: InstId,
    earlier_bytes: u32,
) -> Result<u32, Failure> {
    let (site, mut size_bytes) = (DetourSite { back: 0, earlier_bytes, shared: 0 }, 0);
    (detours.write)(function, id, site, &mut |bytes| {
        size_bytes += bytes.len() as u32;
        Ok(())
    })?;
    Ok(size_bytes)
}

impl Layout<'_, '_> {
    /// Gives the offset and bytes of each part of each detour, in order.
    fn each_detour(&self, detours: &Detours, visit: &mut Visitor) -> Result<(), Failure> {
        let function = self.function;
        for fixup in self.instructions().iter().filter(|it| it.destination.is(Aim::Detour)) {
            let resume = self.packet_end(fixup)?;
            let mut offset = self.end_offset() + self.stub_bytes + fixup.destination.number();
            let site = DetourSite {
                back: resume.wrapping_sub(offset) as i32,
                earlier_bytes: fixup.destination.number(),
                shared: self.shared_routines.wrapping_sub(offset) as i32,
            };
            (detours.write)(function, fixup.id, site, &mut |bytes| {
                let start = offset;
                offset += bytes.len() as u32;
                visit(start, bytes)
            })?;
        }
        Ok(())
    }
}
