//! The locals of one function: their types, and how long their values last.
//!
//! The first are *residents*, which keep a variable of the builder throughout. The others take half
//! a byte each, and validation sorts them in two. A *temporary* is only ever read soon after it is
//! set, with no `loop`, `else` or `end` between, so it shares a place with all whose index has the same remainder. The
//! rest are *lasting*, and each has a place of its own.
//!
//! Memory: a byte for each resident, and 4.5 bits for each other local.

use crate::decode::Reader;
use crate::decode::opcode::Kind;
use crate::error::Refusal;
use crate::pace::Pace;
use crate::types::{EXN_REF, EXTERN_REF, F32, F64, FUNC_REF, I32, I64, TypeCode, V128};
use crate::{Cause, limits};
use thimble_core::arena::{Arena, Exhausted, at, at_mut};
use thimble_core::bits;

/// How many places the temporaries of one type share.
pub(crate) const TEMPORARIES: usize = 32;
/// How far a cut looks ahead for their reads.
const FARTHEST_BYTES: usize = 1024;
const ARENA_BYTES_PER_RESIDENT: usize = 256;
/// Enough for the parameters that come in registers.
const FEWEST_RESIDENTS: usize = 8;
const MOST_RESIDENTS: usize = 1024;

/// The low three bits of a local's half byte index this.
const CODES: [TypeCode; 8] = [I32, I64, F32, F64, FUNC_REF, EXTERN_REF, V128, EXN_REF];
const LASTING: u32 = 8;
const LOCALS_PER_WORD: usize = 8;
const WORDS_PER_GROUP: usize = 4;

#[derive(Default)]
pub(crate) struct Locals<'a> {
    pub residents: &'a mut [TypeCode],
    pub count: usize,
    halves: &'a mut [u32],
    /// How many lasting locals come before each group of words.
    lasting_before: &'a mut [u16],
    pub lasting_count: usize,
    /// For each remainder, the local that was set last.
    last_set: &'a mut [u16],
    /// A bit for each of those that was set since the last label.
    set_since_label: u32,
}

/// Passes over the declarations of locals, and gives how many there are.
pub(crate) fn count_declared(reader: &mut Reader<'_>, pace: &Pace<'_>) -> usize {
    let mut count = 0_usize;
    for _ in 0..reader.count() {
        count = count.saturating_add(reader.index());
        reader.value_type();
        if !pace.spend(1) {
            break;
        }
    }
    count
}

impl<'a> Locals<'a> {
    /// Reads the declarations. The parameters come before them.
    pub fn read(
        &mut self,
        reader: &mut Reader<'_>,
        params: &[TypeCode],
        arena: &mut Arena<'a>,
        pace: &Pace<'_>,
    ) -> Result<(), Refusal> {
        let mut runs = reader.clone();
        self.count = count_declared(reader, pace).saturating_add(params.len());
        reader.require(self.count <= limits::LOCALS, Cause::TooManyLocals);
        reader.status()?;
        reader.require(self.take_tables(arena).is_ok(), Cause::ArenaForLocals);
        reader.status()?;
        for (local, &code) in params.iter().enumerate() {
            self.declare(local, 1, code);
        }
        let mut local = params.len();
        runs.count();
        while runs.position < reader.position {
            let (count, code) = (runs.index(), runs.value_type());
            self.declare(local, count, code);
            local += count;
            pace.spend(1 + count / 8);
        }
        Ok(())
    }

    fn take_tables(&mut self, arena: &mut Arena<'a>) -> Result<(), Exhausted> {
        let most =
            (arena.free_bytes() / ARENA_BYTES_PER_RESIDENT).clamp(FEWEST_RESIDENTS, MOST_RESIDENTS);
        self.residents = arena.slice(self.count.min(most), 0)?;
        if self.count > most {
            self.halves = arena.slice((self.count - most).div_ceil(LOCALS_PER_WORD), 0)?;
            self.lasting_before = arena.slice(self.halves.len().div_ceil(WORDS_PER_GROUP), 0)?;
            self.last_set = arena.slice(TEMPORARIES, 0)?;
        }
        Ok(())
    }

    #[inline(never)]
    fn declare(&mut self, first: usize, count: usize, code: TypeCode) {
        let half = CODES.iter().position(|&known| known == code).unwrap_or(0);
        for local in first..first + count {
            match self.residents.get_mut(local) {
                Some(resident) => *resident = code,
                None => self.add_bits(local, half as u32),
            }
        }
    }

    /// Whether any local is not a resident.
    pub fn has_others(&self) -> bool {
        !self.halves.is_empty()
    }

    /// The word and the shift of a half byte.
    fn place(&self, local: usize) -> (usize, usize) {
        let other = local - self.residents.len();
        (other / LOCALS_PER_WORD, other % LOCALS_PER_WORD * 4)
    }

    fn add_bits(&mut self, local: usize, bits: u32) {
        let (word, shift) = self.place(local);
        *at_mut(self.halves, word) |= bits << shift;
    }

    fn half(&self, local: usize) -> u32 {
        let (word, shift) = self.place(local);
        at(self.halves, word) >> shift
    }

    /// The type of a local that is not a resident.
    pub fn code(&self, local: usize) -> TypeCode {
        CODES[self.half(local) as usize % CODES.len()]
    }

    /// Notes a use of a local that is not a resident, and gives its type if it exists.
    #[inline(never)]
    pub fn note_use(&mut self, local: usize, is_read: bool) -> Option<TypeCode> {
        (local < self.count).then_some(())?;
        let remainder = local % TEMPORARIES;
        let last_set = at_mut(self.last_set, remainder);
        if !is_read {
            *last_set = local as u16;
            self.set_since_label |= 1 << remainder;
        } else if usize::from(*last_set) != local || self.set_since_label >> remainder & 1 == 0 {
            self.add_bits(local, LASTING);
        }
        Some(self.code(local))
    }

    pub fn note_label(&mut self) {
        self.set_since_label = 0;
    }

    /// A bit for each remainder whose temporary may be read from the next operator of `body` on.
    #[inline(never)]
    pub fn live_temporaries(&self, mut body: Reader<'_>) -> u32 {
        let (mut live, mut undecided, end) = (0, u32::MAX, body.position + FARTHEST_BYTES);
        while undecided != 0 && body.position < end {
            let operator = body.operator();
            match operator.kind {
                Kind::LocalGet | Kind::LocalSet | Kind::LocalTee => {
                    let local = body.index();
                    let bit = u32::from(local >= self.residents.len()) << (local % TEMPORARIES);
                    live |= if operator.kind == Kind::LocalGet { bit & undecided } else { 0 };
                    undecided -= bit & undecided;
                }
                Kind::Loop | Kind::Else | Kind::End | Kind::BranchTable | Kind::Illegal => {
                    return live;
                }
                _ => body.skip_immediates(operator),
            }
        }
        live | undecided
    }

    /// Numbers the lasting locals, once every use has been noted.
    pub fn finish(&mut self) {
        for (before, group) in
            self.lasting_before.iter_mut().zip(self.halves.chunks(WORDS_PER_GROUP))
        {
            *before = self.lasting_count as u16;
            self.lasting_count += group.iter().copied().map(lasting_in).sum::<usize>();
        }
    }

    /// The number of a local that is not a resident among the lasting ones, unless it is a temporary.
    #[inline(never)]
    pub fn lasting_number(&self, local: usize) -> Option<usize> {
        (self.half(local) & LASTING != 0).then_some(())?;
        let (word, shift) = self.place(local);
        let mut number = lasting_in(at(self.halves, word) & ((1 << shift) - 1));
        for earlier in word - word % WORDS_PER_GROUP..word {
            number += lasting_in(*at(self.halves, earlier));
        }
        Some(number + usize::from(*at(self.lasting_before, word / WORDS_PER_GROUP)))
    }
}

fn lasting_in(halves: u32) -> usize {
    bits::count(halves & (LASTING * 0x1111_1111)) as usize
}
