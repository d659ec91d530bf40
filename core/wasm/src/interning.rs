//! Finds a type or an export by its bytes, in a hash table that lies in the module's storage.
//!
//! The hash starts from all the bytes of the section. Choosing names that collide under one start
//! therefore changes the start.

use crate::pace::Pace;
use thimble_core::arena::span;

/// A name, or the parameters and results of a type.
pub(crate) type Key<'m> = [&'m [u8]; 2];

/// The slots that this many entries need. An empty one holds zero, and some always are.
pub(crate) const fn slot_count(entries: usize) -> usize {
    entries + entries.div_ceil(2)
}

#[inline(never)]
pub(crate) fn hash(mut state: u32, bytes: &[u8], pace: &Pace<'_>) -> u32 {
    pace.in_pieces(bytes.len(), &mut |piece| {
        for &byte in span(bytes, piece) {
            state = (state ^ u32::from(byte)).wrapping_mul(0x9e37_79b1).rotate_left(15);
        }
        true
    });
    state
}

/// The slot whose entry has this key, or else the empty one where it belongs.
#[inline(never)]
pub(crate) fn find<'m>(
    slots: &[u32],
    seed: u32,
    key: Key<'_>,
    key_of: &dyn Fn(u32) -> Key<'m>,
    pace: &Pace<'_>,
) -> Option<usize> {
    let is_same = |ours: &[u8], theirs: &[u8]| {
        ours.len() == theirs.len()
            && pace.in_pieces(ours.len(), &mut |piece| {
                span(ours, piece.clone()) == span(theirs, piece)
            })
    };
    let hash = hash(hash(seed, key[0], pace) ^ key[0].len() as u32, key[1], pace);
    let mut slot = (hash as usize).checked_rem(slots.len())?;
    loop {
        let entry = *slots.get(slot)?;
        if entry == 0
            || key.into_iter().zip(key_of(entry)).all(|(ours, theirs)| is_same(ours, theirs))
        {
            return Some(slot);
        }
        pace.spend(1).then_some(())?;
        slot = if slot == 0 { slots.len() } else { slot } - 1;
    }
}
