//! Bounds checks that earlier ones, or the index's range, make needless or cheaper.
//!
//! A memory never shrinks and is smaller than 2 GiB. So an index that passed a check is below
//! 2³¹, and adding less than that to it cannot wrap. No check moves, so each trap keeps its code.

use super::Combiner;
use super::facts::Facts;
use super::range::{BIAS, Range};
use crate::ir::generic::*;
use crate::ir::{Block, Inst, Kind, Reg};

/// Offsets below this are free, or nearly, in every target's loads and stores.
pub const NEAR_BYTES: u32 = 2048;

/// `bytes` bytes at `index`, which is the root plus a constant, are in the memory.
#[derive(Clone, Copy)]
pub struct Check {
    root: Reg,
    index: Reg,
    /// The memory's base plus the index.
    address: Reg,
    block: Block,
    /// The root's check before this one.
    outer: u16,
    bytes: u32,
}

impl Combiner<'_, '_, '_> {
    pub(super) fn forget_checks(&mut self) {
        while let Some(&check) = self.checks.last()
            && !self.dominators.dominates(check.block, self.block)
        {
            self.facts[check.root].check = check.outer;
            self.checks.pop();
        }
    }

    /// A register as another plus a constant.
    fn decompose(&self, register: Reg) -> (Reg, u32) {
        let sum = self.inner_with_constant(register, G_ADD);
        sum.map_or((register, 0), |(root, constant)| (root, constant as u32))
    }

    /// The last check on a root, and how far `root + constant` lies past its index.
    fn check_on(&self, root: Reg, constant: u32) -> Option<(Check, u32)> {
        let check = *self.checks.get(self.facts.get(root.index())?.check as usize)?;
        let checked = if check.index == root { 0 } else { self.decompose(check.index).1 };
        Some((check, constant.wrapping_sub(checked)))
    }

    fn record(&mut self, root: Reg, index: Reg, address: Reg, bytes: u32) {
        let Some(row) = self.facts.get_mut(root.index()) else { return };
        let mut check = Check { root, index, address, block: self.block, outer: row.check, bytes };
        match self.checks.get_mut(usize::from(row.check)) {
            Some(old) if old.block == check.block => {
                check.outer = old.outer;
                *old = check;
            }
            _ => match self.checks.push(check) {
                Ok(position) => row.check = position as u16,
                Err(_) => self.out.function.did_less = true,
            },
        }
    }

    #[inline(never)]
    pub(super) fn checked_address(&mut self, inst: &Inst) -> Option<Reg> {
        let minimum = self.out.function.convention().memory?.minimum_bytes;
        let [result, index, ..] = inst.slots;
        let end = inst.immediate as u32;
        let facts = *self.facts(index);
        // The memory's base is a multiple of 8.
        self.learn(result, Facts::new(Range::FULL, facts.zeros.min(3), false));
        if !index.is_whole_virtual() || end >= BIAS {
            return None;
        }
        let (root, constant) = self.decompose(index);
        // How many bytes at the index are known to be in the memory.
        let mut room = minimum.checked_sub(facts.range.highest());

        if let Some((known, distance)) = self.check_on(root, constant) {
            if distance < BIAS {
                room = room.max(known.bytes.checked_sub(distance));
                let (is_safe, reach) = (room >= Some(end), distance + end);
                if distance < NEAR_BYTES && (is_safe || reach <= minimum) {
                    if !is_safe {
                        self.check(inst, known.index, reach);
                        self.record(root, known.index, known.address, reach);
                    }
                    return Some(self.offset(known.address, distance));
                }
            } else if distance.wrapping_neg() < NEAR_BYTES {
                // The upper side may be covered, which leaves the question whether it wraps.
                let back = distance.wrapping_neg();
                let covered = known.bytes.saturating_add(back);
                if self.facts(known.index).range.lowest() >= back {
                    room = room.max(Some(covered));
                }
                if room < Some(end) {
                    self.check(inst, index, if end <= covered { 1 } else { end });
                }
                self.record(root, index, result, covered.max(end));
                return Some(self.offset(known.address, distance));
            }
        }
        if room < Some(end)
            && let Some((room, address)) = self.within_checked_object(root, constant, end)
        {
            self.record(root, index, result, room);
            return Some(address.unwrap_or_else(|| self.unchecked(index, root, constant)));
        }
        match room {
            Some(room) if room >= end => {
                if facts.range.span != 0 {
                    self.record(root, index, result, room);
                }
                Some(self.unchecked(index, root, constant))
            }
            _ => {
                self.record(root, index, result, end);
                None
            }
        }
    }

    /// Writes a check that stands for `original`, only for its trap.
    fn check(&mut self, original: &Inst, index: Reg, end: u32) {
        let unused = self.out.register(self.out.function.kind_of(original.result()));
        let check = Inst::new(G_CHECKED_ADDRESS, [unused, index], end as i32);
        self.out.insert(check.with_upper(original.trap_code()));
    }

    fn offset(&mut self, address: Reg, distance: u32) -> Reg {
        let address = self.resolve(address);
        match self.inner_with_constant(address, G_ADD) {
            _ if distance == 0 => address,
            Some((base, first)) if (first as i32).unsigned_abs() < NEAR_BYTES => {
                self.out.with(G_ADD, base, first as i32 + distance as i32)
            }
            _ => self.out.with(G_ADD, address, distance as i32),
        }
    }

    /// For a root that is a checked pointer plus a bounded offset: the room left after it, and the
    /// address if the pointer's own is a good start.
    fn within_checked_object(
        &mut self,
        root: Reg,
        constant: u32,
        end: u32,
    ) -> Option<(u32, Option<Reg>)> {
        let [_, a, b, _] = self.inner(root, G_ADD)?.slots;
        let (pointer, offset) =
            if self.facts(a).range.span < self.facts(b).range.span { (b, a) } else { (a, b) };
        let range = self.facts(offset).range;
        if range.span >= BIAS {
            return None;
        }
        let (object, start) = self.decompose(pointer);
        let (known, distance) = self.check_on(object, start.wrapping_add(constant))?;
        let room = known.bytes.checked_sub(range.moved(distance).highest());
        let room = room.filter(|&room| room >= end)?;
        let address = (range.highest() < BIAS && distance < NEAR_BYTES).then(|| {
            let (object, offset) = (self.resolve(known.address), self.out.extend_index(offset));
            let element = self.out.binary(G_ADD, object, offset);
            self.out.with(G_ADD, element, distance as i32)
        });
        Some((room, address))
    }

    /// The address of `index`, which is `root + constant` and in the memory.
    fn unchecked(&mut self, index: Reg, root: Reg, constant: u32) -> Reg {
        let base = self.out.function.convention().memory.map_or(Reg::NONE, |memory| memory.base);
        let pointer = self.out.function.target.machine.pointer.machine();
        let signed = self.facts(root).range.moved(BIAS);
        let constant = constant as i32;
        // In a wider type, the sum is the index only if it does not overflow.
        let is_exact = signed.lowest().checked_add_signed(constant).is_some()
            && signed.highest().checked_add_signed(constant).is_some();
        if constant == 0 || (pointer == Kind::I64 && !is_exact) {
            let extended = self.out.extend_index(index);
            return self.out.binary(G_ADD, base, extended);
        }
        let root = if signed.lowest() >= BIAS {
            self.out.extend_index(root)
        } else {
            self.out.convert(G_SEXT, pointer, root)
        };
        if constant.unsigned_abs() < NEAR_BYTES {
            let start = self.out.binary(G_ADD, base, root);
            self.out.with(G_ADD, start, constant)
        } else {
            // This way round, a loop can keep the first sum.
            let start = self.out.with(G_ADD, base, constant);
            self.out.binary(G_ADD, start, root)
        }
    }
}
