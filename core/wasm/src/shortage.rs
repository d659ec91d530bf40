//! Says what a module needs, once the arena has proved too small for it.

use crate::decode::opcode::Kind;
use crate::decode::outline::{Outline, Section};
use crate::locals::count_declared;
use crate::pace::Pace;
use crate::translate::{Body, nesting_bytes};
use crate::{Cause, Error, limits};
use thimble_core::Resource;

/// Holds as many operands as the limit allows, the shares of the tables that follow the arena's
/// size, and a region of fair length.
const BASE_BYTES: usize = 36 << 10;
const PAGE_BYTES: usize = 4 << 10;

fn is_arena(error: thimble_core::Error) -> bool {
    let thimble_core::Error::Full { what, .. } = error else { return false };
    !matches!(what, Resource::Code | Resource::Frame | Resource::MachineRegisters)
}

fn local_bytes(count: usize) -> usize {
    count * 9 / 16
}

/// The error for a function that did not compile. If the arena ran out, and one of the function's
/// own tables took a quarter of it, that is the cause.
#[cold]
pub(crate) fn blame(error: thimble_core::Error, body: &Body<'_, '_>, arena_bytes: usize) -> Error {
    let tables = [
        (local_bytes(body.locals.count), Cause::ArenaForLocals),
        (body.nesting_bytes(), Cause::ArenaForNesting),
        (body.operand_bytes(), Cause::ArenaForOperands),
    ];
    match tables.into_iter().max_by_key(|table| table.0) {
        Some((bytes, cause)) if is_arena(error) && bytes >= arena_bytes / 4 => {
            Error::Refused { cause, offset: body.reader.position as u32, enough_arena_bytes: None }
        }
        _ => {
            Error::Compile { error, function: Some(body.function as u32), enough_arena_bytes: None }
        }
    }
}

/// Adds a size that would do, if the arena is at fault.
#[cold]
#[inline(never)]
pub(crate) fn advise(error: &mut Error, outline: &Outline<'_>, pace: &Pace<'_>) {
    use Cause::{ArenaForLocals, ArenaForNesting, ArenaForOperands};
    let advice = match error {
        Error::Refused {
            cause: ArenaForLocals | ArenaForNesting | ArenaForOperands,
            enough_arena_bytes,
            ..
        } => enough_arena_bytes,
        Error::Compile { error, enough_arena_bytes, .. } if is_arena(*error) => enough_arena_bytes,
        _ => return,
    };
    let (mut bodies, mut most_bytes) = (outline.reader(Section::Code), 0);
    // These bodies need not be valid.
    for _ in 0..outline.count(Section::Code) {
        let mut body = bodies.part();
        let locals = count_declared(&mut body, pace).min(limits::LOCALS) + limits::PARAMETERS;
        let (mut depth, mut deepest, mut has_tries) = (0_usize, 0, false);
        loop {
            let operator = body.operator();
            match operator.kind {
                Kind::Block | Kind::Loop | Kind::If => depth += 1,
                Kind::TryTable => (depth, has_tries) = (depth + 1, true),
                Kind::End => depth = depth.saturating_sub(1),
                _ => {}
            }
            deepest = depth.max(deepest);
            if !body.skip_at_pace(operator, pace) || body.remaining() == 0 {
                break;
            }
        }
        let deepest = deepest.min(limits::NESTING);
        most_bytes = (local_bytes(locals) + nesting_bytes(deepest, deepest, true, has_tries))
            .max(most_bytes);
    }
    *advice = Some((BASE_BYTES + most_bytes + most_bytes / 8).next_multiple_of(PAGE_BYTES) as u32);
}
