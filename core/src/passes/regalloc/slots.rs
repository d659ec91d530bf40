//! Spill slots. Values whose lives do not overlap share one, and regions share one area.

use super::{Allocator, CHEAP, SPILLED};
use crate::arena::{Arena, Exhausted};
use crate::error::Failure;
use crate::ir::Reg;

/// Offsets are kept in these units.
pub const WORD_BYTES: u32 = 4;

#[derive(Clone, Copy)]
struct Slot {
    /// It is in use somewhere in this range, and nowhere else.
    start: u16,
    end: u16,
    offset_words: u16,
    words: u16,
}

impl Allocator<'_, '_> {
    /// Gives each spilled register an offset, and gives the object that holds them.
    #[inline(never)]
    pub(super) fn share_slots(&mut self, scratch: &mut Arena) -> Result<Reg, Failure> {
        let mut total_words = 0u16;
        scratch.scope().collect::<Slot, Exhausted>(0, |_, slots| {
            for (index, candidate) in self.candidates.iter_mut().enumerate() {
                if candidate.flags & (SPILLED | CHEAP) != SPILLED {
                    continue;
                }
                let register = Reg::from_index(index);
                let words = (self.function.class_of(register).kind.bytes() / WORD_BYTES) as u16;
                let extent =
                    self.intervals.of(register).map(|segment| (segment.start, segment.end));
                let (start, end) =
                    extent.reduce(|all, one| (all.0, one.1)).unwrap_or((0, u16::MAX));
                let is_free = |slot: &&mut Slot| {
                    slot.words == words && (slot.end <= start || end <= slot.start)
                };
                candidate.set_slot_offset_words(
                    if let Some(slot) = slots.iter_mut().find(is_free) {
                        (slot.start, slot.end) = (slot.start.min(start), slot.end.max(end));
                        slot.offset_words
                    } else {
                        total_words += (total_words.wrapping_neg() & (words - 1)) + words;
                        slots.push(Slot {
                            start,
                            end,
                            offset_words: total_words - words,
                            words,
                        })?;
                        total_words - words
                    },
                );
            }
            Ok(())
        })?;
        self.function.add_spill_area(u32::from(total_words) * WORD_BYTES)
    }
}
