//! The most times that a loop can go round, from a test that every round passes.

use super::nest::Survey;
use super::sums::{Atom, Sum, Term};
use crate::analysis::Loop;
use crate::ir::IntCondition::{self, *};
use crate::ir::generic::*;
use crate::ir::{Block, Function, Inst, InstId, Kind, Mark, Place, Reg};

/// How far above the back edge its test is looked for, in dominators.
const TEST_DISTANCE: usize = 12;
const LARGEST_STEP: i32 = 1 << 12;

#[derive(Clone, Copy)]
pub struct Count {
    pub header: Block,
    /// The branch that tests, its block, and whether the loop goes on if it is taken.
    pub branch: InstId,
    pub block: Block,
    pub goes_on_if_taken: bool,
    /// What lies between the counter and its bound in the first round. It shrinks by `step` in each.
    pub distance: Sum,
    pub step: u32,
    pub ending: Ending,
    /// Once the guard is written: the number of rounds, shifted left by [`Self::shift`].
    pub scaled_rounds: Reg,
}

#[derive(Clone, Copy)]
pub enum Ending {
    /// The loop ends when the distance is zero.
    Exact,
    /// It ends when the distance is less than a step, unless the counter wraps on its way.
    Ordered(Bound),
}

#[derive(Clone, Copy)]
pub struct Bound {
    /// `NONE` if it changes in the nest. The overshoot is then zero.
    pub value: Reg,
    /// How far past it the counter may end: negative if it falls.
    pub overshoot: i32,
    /// How a value that the counter comes to later compares with an earlier one.
    pub later: IntCondition,
}

impl Count {
    pub fn shift(&self) -> u32 {
        self.step.trailing_zeros()
    }

    /// The inverse of the step's odd part, modulo 2³².
    pub fn inverse(&self) -> u32 {
        let odd = self.step >> self.shift();
        // Each of Newton's steps doubles the bits that are right, and three are at first.
        (0..4).fold(odd, |it, _| it.wrapping_mul(2u32.wrapping_sub(odd.wrapping_mul(it))))
    }

    /// Whether the guard shows that the loop makes all its rounds, unless it leaves by another way.
    pub fn is_exact(&self) -> bool {
        !matches!(self.ending, Ending::Ordered(Bound { value: Reg::NONE, .. }))
    }

    /// The rounds, if they are a constant.
    pub fn known(&self) -> Option<u32> {
        let distance = self.distance.constant.cast_unsigned();
        let ends = match self.ending {
            Ending::Exact => distance.is_multiple_of(self.step),
            Ending::Ordered(_) => true,
        };
        (ends && self.distance.invariants().next().is_none()).then(|| distance / self.step)
    }

    /// The edge whose test best counts the loop with this header, in terms that `within` does not change.
    #[inline(never)]
    pub fn deciding_edge(
        function: &Function,
        survey: &Survey,
        within: &Loop,
        header: Block,
    ) -> Option<[Block; 2]> {
        let (mut from, mut to) = (survey.latch(survey.simple_loop(header)?), header);
        let mut found = None;
        for _ in 0..TEST_DISTANCE {
            if (to == header || survey.graph.predecessors(to).len() == 1)
                && Self::from_edge(function, survey, within, header, [from, to]).is_some()
            {
                // A test that leaves for a cold block is a check, and its bound may be far off.
                let mut exits = survey.graph.successors(from).iter().filter(|&&exit| exit != to);
                if exits.any(|&exit| !function.blocks[exit].cold) {
                    return Some([from, to]);
                }
                found = Some([from, to]);
            }
            if from == header || !survey.dominators.is_reachable(from) {
                break;
            }
            (from, to) = (survey.dominators.parent(from), from);
        }
        found
    }

    #[inline(never)]
    pub fn from_edge(
        function: &Function,
        survey: &Survey,
        within: &Loop,
        header: Block,
        [from, to]: [Block; 2],
    ) -> Option<Self> {
        let jump = &function[function.last(from)];
        let (id, branch) = (jump.previous(), &function[jump.previous()]);
        let is_fork = |inst: &Inst| inst.opcode == G_BRCOND && !inst.is(Mark::TRAPS);
        if jump.opcode != G_BR
            || !is_fork(branch)
            || is_fork(&function[branch.previous()])
            || jump.place() == branch.place()
        {
            return None;
        }
        let goes_on_if_taken = branch.place() == Place::Block(to);
        let (mut relation, mut sides) = match function.definition(branch.selector()) {
            Some(compare) if compare.opcode == G_ICMP => {
                (compare.relation(), [compare.left(), compare.right()])
            }
            _ => (NotEqual, [branch.selector(), Reg::NONE]),
        };
        if !goes_on_if_taken {
            relation = relation.negated();
        }
        (function.kind_of(sides[0]).machine() == Kind::I32).then_some(())?;
        // From here on the counter is on the left.
        if survey.is_invariant(sides[0], survey.simple_loop(header)?) && sides[1] != Reg::NONE {
            (relation, sides) = (relation.swapped(), [sides[1], sides[0]]);
        }
        let mut distance = Sum::ZERO;
        distance.add_difference(function, survey, within, sides)?;
        let step = match (distance.variants().next(), distance.variants().nth(1)) {
            (Some(&Term { atom, scale: Reg::NONE, factor }), None)
                if atom == Atom::Rounds(header) =>
            {
                factor
            }
            _ => return None,
        };
        (-LARGEST_STEP..=LARGEST_STEP).contains(&step).then_some(())?;
        if step > 0 {
            distance.negate();
        }
        let (rises, step) = (step > 0, step.unsigned_abs());
        let is_inclusive = match (relation, rises) {
            (NotEqual, _) => None,
            (SignedLess | UnsignedLess, true) | (SignedGreater | UnsignedGreater, false) => {
                Some(false)
            }
            (SignedLessOrEqual | UnsignedLessOrEqual, true) => Some(true),
            (SignedGreaterOrEqual | UnsignedGreaterOrEqual, false) => Some(true),
            _ => return None,
        };
        let mut ending = Ending::Exact;
        if let Some(is_inclusive) = is_inclusive {
            (step.is_power_of_two() && survey.is_invariant(sides[1], survey.simple_loop(header)?))
                .then_some(())?;
            // The counter ends at most this far past its bound.
            let overshoot = (step - 1 + u32::from(is_inclusive)).cast_signed();
            distance.constant = distance.constant.wrapping_add(overshoot);
            let later = match (relation.is_signed(), rises) {
                (true, true) => SignedGreater,
                (true, false) => SignedLess,
                (false, true) => UnsignedGreater,
                (false, false) => UnsignedLess,
            };
            let value = if survey.is_invariant(sides[1], within) { sides[1] } else { Reg::NONE };
            (value != Reg::NONE || overshoot == 0).then_some(())?;
            ending = Ending::Ordered(Bound {
                value,
                overshoot: if rises { overshoot } else { -overshoot },
                later,
            });
        }
        let scaled_rounds = Reg::NONE;
        Some(Self {
            header,
            branch: id,
            block: from,
            goes_on_if_taken,
            distance,
            step,
            ending,
            scaled_rounds,
        })
    }
}
