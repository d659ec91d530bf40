//! Guesses how much of a region each loop will take, so that a cut can come before it.
//!
//! Memory: 4 bytes for each of the first loops.

use crate::decode::Reader;
use crate::decode::opcode::{Kind, Operator};
use crate::types::{F32, F64, I32, I64};
use thimble_core::Target;
use thimble_core::arena::List;
use thimble_core::ir::ClassId;

/// Twice the rows of a region that an operator of each kind is likely to take.
static WEIGHTS: [u8; Kind::Illegal as usize + 1] = {
    use Kind::*;
    let (mut weights, mut index) = ([4; _], 0);
    #[rustfmt::skip]
    let unusual = [
        (LocalGet, 1), (LocalSet, 1), (LocalTee, 1), (I32Const, 1), (Block, 1), (Unary, 2),
        (Binary, 2), (Load, 8), (Store, 8), (Call, 10), (BranchIf, 10), (If, 10), (Loop, 10),
        (CallIndirect, 40), (BranchTable, 40),
    ];
    while index < unusual.len() {
        weights[unusual[index].0 as usize] = unusual[index].1;
        index += 1;
    }
    weights
};

/// While a loop is open, its word has the weight before it above the number of the loop around it.
const NUMBER_BITS: u32 = 12;
const MOST_NUMBER: u32 = (1 << NUMBER_BITS) - 1;

/// A `br_table` this long, in a loop, is taken for an interpreter's.
const FEWEST_DISPATCH_CASES: usize = 12;

/// The loops around a function's longest `br_table`. All is zero if there is none.
#[derive(Clone, Copy, Default)]
pub(crate) struct Dispatch {
    /// That of the innermost, from 1.
    pub number: u32,
    /// That of the outermost.
    pub weight: u32,
}

pub(crate) struct LoopWeights<'a, 'l> {
    /// One for each loop, in the order that they open.
    words: &'a mut List<'l, u32>,
    most_loops: usize,
    #[cfg(feature = "vectors")]
    target: &'a Target,
    /// Bit `code % 32` is set for each type that the target has no registers for.
    emulated: u32,
    strict_alignment: bool,
    /// Even an access that is likely to be aligned takes several rows.
    has_packets: bool,
    weight: u32,
    /// The number of the innermost open loop that has a word, from 1.
    pub(super) innermost: u32,
    open_without_word: usize,
    most_cases: usize,
    /// Its weight is zero while it is not known.
    pub(super) dispatch: Dispatch,
}

impl<'a, 'l> LoopWeights<'a, 'l> {
    /// The words take at most an eighth of the list.
    pub fn new(words: &'a mut List<'l, u32>, target: &'a Target) -> Self {
        let classes = [I32, I64, F32, F64].into_iter().zip(target.classes);
        let missing = classes.filter(|&(_, class)| class == ClassId::NONE);
        Self {
            most_loops: (words.capacity() / 8).min(MOST_NUMBER as usize),
            words,
            #[cfg(feature = "vectors")]
            target,
            emulated: missing.fold(0, |types, (code, _)| types | 1 << (code % 32)),
            strict_alignment: target.strict_alignment,
            has_packets: target.machine.has_packets,
            weight: 0,
            innermost: 0,
            open_without_word: 0,
            most_cases: FEWEST_DISPATCH_CASES - 1,
            dispatch: Dispatch::default(),
        }
    }

    #[inline(never)]
    pub(super) fn add(&mut self, operator: Operator, immediates: &Reader<'_>) {
        let mut weight = WEIGHTS[operator.kind as usize].into();
        if self.emulated & (1 << (operator.operand % 32) | 1 << (operator.result % 32)) != 0 {
            weight += 6;
        }
        if matches!(operator.kind, Kind::Load | Kind::Store)
            && self.strict_alignment
            && operator.access_shift() > if self.has_packets { 0 } else { immediates.peek().into() }
        {
            weight += 8;
        }
        self.weight = self.weight.wrapping_add(weight);
    }

    /// Adds what an operator on vectors takes beyond an ordinary one.
    #[cfg(feature = "vectors")]
    pub(super) fn add_vector(&mut self, action: crate::decode::vectors::Action) {
        use crate::decode::vectors::Action;
        let rows = match action {
            Action::Operate(op, lanes) | Action::Rotated(op, lanes) => {
                let operation = thimble_core::ir::VectorOperation::new(op, lanes);
                thimble_core::lower::vectors::inline_weight(self.target, operation)
            }
            _ if self.target.vectors.class() == ClassId::NONE => 9,
            _ => 3,
        };
        self.weight = self.weight.wrapping_add(2 * rows.saturating_sub(2) as u32);
    }

    pub(super) fn note_table(&mut self, cases: usize) {
        if cases > self.most_cases && self.innermost != 0 {
            (self.most_cases, self.dispatch) =
                (cases, Dispatch { number: self.innermost, weight: 0 });
        }
    }

    pub(super) fn open(&mut self) {
        let word = self.weight << NUMBER_BITS | self.innermost;
        if self.words.len() < self.most_loops && self.words.push(word).is_ok() {
            self.innermost = self.words.len() as u32;
        } else {
            self.open_without_word += 1;
        }
    }

    pub(super) fn close(&mut self) {
        if self.open_without_word != 0 {
            self.open_without_word -= 1;
        } else if let Some(word) = self.words.get_mut((self.innermost as usize).wrapping_sub(1)) {
            self.innermost = *word & MOST_NUMBER;
            let since = (self.weight << NUMBER_BITS).wrapping_sub(*word & !MOST_NUMBER);
            *word = (since >> NUMBER_BITS) / 2;
            if self.innermost == 0 && self.dispatch.number != 0 && self.dispatch.weight == 0 {
                self.dispatch.weight = *word;
            }
        }
    }
}
