//! From a function's packets to bytes.

use super::atomics;
use super::instructions::*;
use super::usage::Usage;
use super::words::{ENDS_PACKET, EXTENDER_MASK, PACKET_WORDS, Words, deposit, is_extender};
use thimble_core::error::Failure;
use thimble_core::ir::{Function, Inst, InstId, Mark, Place, flag, generic};
use thimble_core::target::Encoding;

/// The reverse of [`deposit`].
fn gather(word: u32, mask: u32) -> u32 {
    let bits = crate::shared::units(mask).enumerate();
    bits.fold(0, |value, (index, bit)| value | (word >> bit & 1) << index)
}

#[inline(always)]
fn takes_distance(inst: &Inst) -> bool {
    row(inst.opcode).has(flag::PLACE | flag::DETOURS) && inst.opcode != ENDLOOP0
}

/// Whether an instruction that takes a distance has an extender, however near its place may be.
#[inline(always)]
pub fn is_widened(inst: &Inst, far: bool) -> bool {
    inst.opcode == C4_addipc || (far && matches!(inst.place(), Place::Label(_) | Place::Symbol(_)))
}

/// The start of the packet that an instruction is in.
#[inline(always)]
pub fn first_member(function: &Function, mut id: InstId) -> InstId {
    while function[function[id].previous()].is(Mark::BUNDLED) {
        id = function[id].previous();
    }
    id
}

/// The instructions of a packet, from this one on.
#[inline(always)]
pub fn members<'f>(function: &'f Function, mut next: InstId) -> impl Iterator<Item = &'f Inst> {
    core::iter::from_fn(move || {
        let inst = (next != InstId::NONE).then(|| &function[next])?;
        next = if inst.is(Mark::BUNDLED) { inst.next() } else { InstId::NONE };
        Some(inst)
    })
}

/// Writes the words of a packet that fall to one member.
///
/// The emitter gives each jump its own distance. So the member that takes one writes everything, or
/// else the last member does. Of two jumps, which stand first among the words, the first writes
/// only itself and the second all the rest.
pub fn encode(
    function: &Function,
    id: InstId,
    distance: i32,
    out: &mut Encoding,
) -> Result<(), Failure> {
    if function[id].is(Mark::BUNDLED) && !takes_distance(&function[id]) {
        return Ok(());
    } else if atomics::stands_alone(function[id].opcode) {
        let is_alone = first_member(function, id) == id;
        return if is_alone {
            atomics::encode(&function[id], out)
        } else {
            Err(Failure::UNENCODABLE)
        };
    }
    write_share(function, id, distance, out).ok_or(Failure::UNENCODABLE)
}

/// Writes whole packets in which nothing has a place.
pub fn write_run(function: &Function, mut first: InstId, room: &mut [u8]) -> (InstId, usize) {
    if function[function[first].previous()].is(Mark::BUNDLED) {
        return (first, 0);
    }
    let (mut words, mut bytes) = (Words::new(Usage::empty(false)), Encoding::new());
    let (mut room, mut length) = (room.as_chunks_mut::<4>().0.iter_mut(), 0);
    while room.len() >= PACKET_WORDS && !has_place_or_is_generic(function, first) {
        words.restart(Usage::empty(false));
        bytes.clear();
        let mut next = first;
        let added = members(function, first).try_for_each(|inst| {
            next = inst.next();
            words.add(inst, inst.immediate, false)
        });
        if added.and_then(|()| words.finish(&mut bytes)).is_none() {
            break;
        }
        bytes.as_chunks().0.iter().zip(&mut room).for_each(|(word, to)| *to = *word);
        (first, length) = (next, length + bytes.len());
    }
    (first, length)
}

#[inline(always)]
fn has_place_or_is_generic(function: &Function, first: InstId) -> bool {
    function[first].opcode.index() < generic::COUNT
        || members(function, first).any(|inst| row(inst.opcode).has(flag::PLACE | flag::DETOURS))
}

#[inline(never)]
fn write_share(function: &Function, id: InstId, distance: i32, out: &mut Encoding) -> Option<()> {
    let writer = &function[id];
    let is_jump = takes_distance(writer);
    let mut inst = writer;
    while let earlier = &function[inst.previous()]
        && earlier.is(Mark::BUNDLED)
    {
        if !is_jump && takes_distance(earlier) {
            return Some(());
        }
        inst = earlier;
    }
    let mut words = Words::new(Usage::empty(false));
    let (mut jumps, mut earlier_jumps) = (0, 0);
    loop {
        let (mut value, mut widened) = (inst.immediate, false);
        if is_jump && takes_distance(inst) {
            (value, widened) = (0, is_widened(inst, function.far));
            if core::ptr::eq(inst, writer) {
                (distance & 3 == 0 || inst.opcode == C4_addipc).then_some(())?;
                (value, earlier_jumps) = (distance, jumps);
            }
            jumps += 1;
        }
        words.add(inst, value, widened)?;
        if !inst.is(Mark::BUNDLED) {
            break;
        }
        inst = &function[inst.next()];
    }
    if jumps < 2 { words.finish(out) } else { write_part(&mut words, earlier_jumps == 0, out) }
}

/// Writes either the first of a packet's instructions or the others.
#[inline(never)]
fn write_part(words: &mut Words, first: bool, out: &mut Encoding) -> Option<()> {
    let (mut whole, mut in_first) = (Encoding::new(), true);
    words.finish(&mut whole)?;
    for word in whole.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes)) {
        if in_first == first {
            out.word(word);
        }
        in_first &= is_extender(word);
    }
    Some(())
}

/// Appends a packet that is in no function. A jump's immediate is its distance.
pub fn packet(members: &[Inst], out: &mut Encoding) -> Result<(), Failure> {
    let mut words = Words::new(Usage::empty(false));
    let added = members.iter().try_for_each(|inst| words.add(inst, inst.immediate, false));
    added.and_then(|()| words.finish(out)).ok_or(Failure::UNENCODABLE)
}

/// Among the words that a jump writes, no other has its instruction class, which is the top four bits.
pub fn patch(inst: &Inst, distance: i32, written: &mut [u8]) -> bool {
    let (row, layout) = (row(inst.opcode), layout(inst.opcode));
    if !row.has(flag::BRANCHES | flag::DETOURS) || !layout.holds(distance) {
        return false;
    }
    // The end of a loop has no field.
    let mask = layout.immediate_mask;
    let is_jump = |bytes: &&mut [u8; 4]| u32::from(bytes[3] >> 4) == row.bits >> 28;
    mask == 0
        || written.as_chunks_mut().0.iter_mut().find(is_jump).is_some_and(|bytes| {
            let field = deposit((distance >> layout.scale) as u32, mask);
            *bytes = (u32::from_le_bytes(*bytes) & !mask | field).to_le_bytes();
            true
        })
}

pub fn relink(packet: &mut [u8], far: bool, distance: i32) -> Option<i32> {
    let layout = layout(J2_jump);
    let mask = layout.immediate_mask;
    let (words, _) = packet.as_chunks_mut::<4>();
    let index = words.iter().take(PACKET_WORDS).position(|&bytes| {
        let fixed = u32::from_le_bytes(bytes) & !(mask | ENDS_PACKET);
        fixed == row(J2_jump).bits || fixed == row(J2_call).bits
    })?;
    let mut exchange = |index: usize, mask: u32, value: u32| {
        let word = u32::from_le_bytes(words[index]);
        words[index] = (word & !mask | deposit(value, mask)).to_le_bytes();
        gather(word, mask)
    };
    if far {
        let high = exchange(index.checked_sub(1)?, EXTENDER_MASK, distance as u32 >> 6);
        Some((high << 6 | exchange(index, mask, distance as u32 & 0x3f)) as i32)
    } else {
        // The field has 22 bits, and counts words.
        layout
            .holds(distance)
            .then(|| (exchange(index, mask, (distance >> 2) as u32) << 10) as i32 >> 8)
    }
}
