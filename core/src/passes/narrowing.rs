//! Narrowing: on a 32-bit machine, shows the selector which 64-bit values are only extended words.
//!
//! Requires:   generic SSA.
//! Guarantees: such a load or phi works on the word; a product of two such values multiplies their
//!             extensions; and where a pair is two registers, a sum's carry is read from its halves.
//! Memory:     a byte a virtual register.

use crate::arena::{Arena, Table};
use crate::edit::Inserter;
use crate::error::Failure;
use crate::ir::IntCondition::{UnsignedGreater, UnsignedLess};
use crate::ir::generic::*;
use crate::ir::{Block, ClassId, Function, Inst, InstId, Kind, Mark, Opcode, Reg};

/// Which extensions of its low word give a value back.
const SIGNED: u8 = 1;
const UNSIGNED: u8 = 2;
/// Each sweep carries what is known round one more loop. What has not settled by then is given up.
const MOST_SWEEPS: usize = 6;

struct Narrower<'r, 'f, 'a> {
    out: Inserter<'r, 'f>,
    /// For the phis. Other values show it by their definitions.
    phis: &'a mut Table<u8>,
}

fn extension(fits: u8) -> Opcode {
    if fits & UNSIGNED != 0 { G_ZEXT } else { G_SEXT }
}

pub fn run(function: &mut Function, scratch: &mut Arena) -> Result<(), Failure> {
    if function.target.pointer_bytes() == 8
        || function.registers.iter().all(|it| it.kind != Kind::I64)
    {
        return Ok(());
    }
    let phis = scratch.table(function.registers.len(), SIGNED | UNSIGNED)?;
    let narrower = &mut Narrower { out: Inserter::new(function, InstId::NONE), phis };
    if !(0..MOST_SWEEPS).any(|_| !narrower.sweep()) {
        narrower.phis.fill(0);
    }
    // Every word is made before any is looked for.
    for step in [Narrower::define_word, Narrower::read_words] {
        for block in narrower.out.function.block_ids() {
            let mut cursor = narrower.out.function.forward(block);
            while let Some(id) = cursor.next(narrower.out.function) {
                step(narrower, block, id);
                narrower.out.status()?;
            }
        }
    }
    Ok(())
}

impl Narrower<'_, '_, '_> {
    fn is_wide(&self, value: Reg) -> bool {
        value.is_whole_virtual() && self.out.function.kind_of(value) == Kind::I64
    }

    fn fits(&self, value: Reg) -> u8 {
        let Some(inst) = self.out.function.definition(value).filter(|_| self.is_wide(value)) else {
            return 0;
        };
        let of = |number: i64| {
            (SIGNED * u8::from(i32::try_from(number).is_ok()))
                | (UNSIGNED * u8::from(u32::try_from(number).is_ok()))
        };
        let right = || self.out.value(inst.right());
        match inst.opcode {
            G_CONSTANT => of(inst.wide()),
            PHI => self.phis.get(value.index()).copied().unwrap_or(0),
            G_SEXT | G_SEXTLOAD8 | G_SEXTLOAD16 | G_SEXTLOAD32 | G_SEXT_INREG => SIGNED,
            G_ZEXT | G_ZEXTLOAD32 => UNSIGNED,
            G_ZEXTLOAD8 | G_ZEXTLOAD16 => SIGNED | UNSIGNED,
            G_AND => right().filter(|&mask| mask >= 0).map_or(0, of),
            G_LSHR if right().is_some_and(|count| count & 32 != 0) => UNSIGNED,
            G_ASHR if right().is_some_and(|count| count & 32 != 0) => SIGNED,
            _ => 0,
        }
    }

    /// Says whether it has learnt anything.
    fn sweep(&mut self) -> bool {
        let (function, mut changed) = (&*self.out.function, false);
        for block in function.block_ids() {
            for phi in function
                .instructions(block)
                .map(|id| &function[id])
                .take_while(|it| it.opcode == PHI)
            {
                let fits = function
                    .list(phi)
                    .iter()
                    .fold(SIGNED | UNSIGNED, |all, it| all & self.fits(it.register));
                changed |= self.phis[phi.result()] != fits;
                self.phis[phi.result()] = fits;
            }
        }
        changed
    }

    /// Makes a load or a phi give a word, which is then extended. A phi's inputs are still wide.
    fn define_word(&mut self, block: Block, id: InstId) {
        let inst = self.out.function[id].detached();
        let opcode = match inst.opcode {
            G_SEXTLOAD32 | G_ZEXTLOAD32 => G_LOAD,
            PHI | G_SEXTLOAD8 | G_ZEXTLOAD8 | G_SEXTLOAD16 | G_ZEXTLOAD16 => inst.opcode,
            _ => return,
        };
        let fits @ 1.. = self.fits(inst.result()) else { return };
        if inst.is(Mark::VOLATILE) {
            return;
        }
        let mut narrow = inst;
        narrow.opcode = opcode;
        narrow.set_result(self.out.register(Kind::I32));
        let after = if opcode == PHI {
            self.out.function.after_phis(block)
        } else {
            self.out.function[id].next()
        };
        self.out.function.replace(id, narrow);
        self.out
            .insert_before(after, &Inst::new(extension(fits), [inst.result(), narrow.result()], 0));
    }

    fn low_word(&mut self, value: Reg) -> Reg {
        let inst =
            self.out.function.definition(value).map_or(Inst::new(PHI, [], 0), Inst::detached);
        match (inst.opcode, self.out.value(inst.right())) {
            (G_SEXT | G_ZEXT, _) if inst.source().is_virtual() => inst.source(),
            (G_SEXT_INREG, _) if inst.immediate == 32 => {
                self.out.convert(G_TRUNC, Kind::I32, inst.source())
            }
            (G_AND, Some(mask)) => {
                let word = self.out.convert(G_TRUNC, Kind::I32, inst.left());
                self.out.with(G_AND, word, mask as i32)
            }
            _ => self.out.convert(G_TRUNC, Kind::I32, value),
        }
    }

    fn read_words(&mut self, _: Block, id: InstId) {
        let inst = self.out.function[id].detached();
        self.out.start(id);
        match inst.opcode {
            PHI if self.out.kind(inst.result()) == Kind::I32 => {
                for index in inst.list_range() {
                    let input = self.out.function.pool[index];
                    if self.is_wide(input.register) {
                        self.out.start(self.out.function.first_terminator(input.block()));
                        self.out.function.pool[index].register = self.low_word(input.register);
                    }
                }
            }
            G_MUL if let fits @ 1.. = self.fits(inst.left()) & self.fits(inst.right()) => {
                for slot in [1, 2] {
                    let factor = inst.slots[slot];
                    if self.out.value(factor).is_none()
                        && self.out.defined_by(factor, extension(fits)).is_none()
                    {
                        let word = self.low_word(factor);
                        self.out.function[id].slots[slot] =
                            self.out.convert(extension(fits), Kind::I64, word);
                    }
                }
            }
            G_ICMP if self.out.function.target.classes[Kind::I64 as usize] == ClassId::NONE => {
                if let Some(carry) = self.carry(&inst) {
                    self.out.function.replace(id, Inst::new(COPY, [inst.result(), carry], 0));
                }
            }
            _ => {}
        }
    }

    /// For a compare of a sum with one of its terms. The first two steps are those of the sum itself,
    /// once that is split, and `machine-cse` finds them.
    fn carry(&mut self, compare: &Inst) -> Option<Reg> {
        let (sum, term) = match compare.relation() {
            UnsignedLess => (compare.left(), compare.right()),
            UnsignedGreater => (compare.right(), compare.left()),
            _ => return None,
        };
        let [_, left, right, _] =
            self.out.defined_by(sum, G_ADD).filter(|_| self.is_wide(sum))?.slots;
        ([left, right].contains(&term) && self.out.value(right).is_none()).then_some(())?;
        let has_high_halves = (self.fits(left) | self.fits(right)) & UNSIGNED == 0;
        let mut half =
            |value, first_bit| self.out.define(G_EXTRACT, Kind::I32, value, Reg::NONE, first_bit);
        let [low, right_low, high, left_high, right_high] =
            [(sum, 0), (right, 0), (sum, 32), (left, 32), (right, 32)]
                .map(|(value, bit)| half(value, bit));
        let inner = self.out.compare(UnsignedLess, low, right_low);
        let by_inner = self.out.compare(UnsignedLess, high, inner);
        if !has_high_halves {
            return Some(by_inner);
        }
        let partial = self.out.binary(G_ADD, left_high, right_high);
        let by_halves = self.out.compare(UnsignedLess, partial, right_high);
        Some(self.out.binary(G_OR, by_halves, by_inner))
    }
}
