//! Writes the tests that a nest's streams stay in the memory, and are aligned, in every round.
//!
//! The rounds and the scales are held to limits, so that the spans are true and not only right modulo
//! 2³². A stream's lowest address may wrap as it likes: every other one is that plus a true distance.

use super::counts::{Bound, Count, Ending};
use super::nest::Nest;
use super::plan::{LARGEST_SPAN, Plan, Stream};
use super::sums::{Atom, Term, scaled};
use crate::arena::List;
use crate::edit::Inserter;
use crate::error::{Failure, Resource};
use crate::ir::IntCondition::{self, *};
use crate::ir::generic::*;
use crate::ir::{Function, Kind, Reg};
use crate::semantics;

/// The limit on a scale times its factor, and on the rounds that it multiplies.
const LARGEST_SCALED: [u32; 2] = [1 << 14, LARGEST_SPAN >> 14];

/// The nest must run with its checks if the relation, which is strict, holds between the two.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Test(pub IntCondition, pub Reg, pub Reg);

pub const MOST_TESTS: usize = 48;

struct Guard<'r, 'f, 'a> {
    out: Inserter<'r, 'f>,
    tests: &'r mut List<'a, Test>,
    minimum_bytes: u32,
    size: Reg,
    /// For 2, 4 and 8, the union of the bits of what must be a multiple of it.
    multiples: [Reg; 3],
}

/// Computes the tests' operands at the end of the preheader.
#[inline(never)]
pub fn write(
    function: &mut Function,
    nest: &Nest,
    plan: &mut Plan,
    tests: &mut List<Test>,
) -> Result<(), Failure> {
    let memory = function.convention().memory.ok_or(Failure::INTERNAL)?;
    let before = function.first_terminator(nest.root.preheader);
    let mut guard = Guard {
        out: Inserter::new(function, before),
        tests,
        minimum_bytes: memory.minimum_bytes,
        size: memory.size,
        multiples: [Reg::NONE; 3],
    };
    for count in plan.counts.iter_mut() {
        let terms = plan.streams.iter().flat_map(|stream| stream.sum.terms());
        let limits = terms.filter(|term| term.atom == Atom::Rounds(count.header)).map(|term| {
            match term.scale {
                Reg::NONE => LARGEST_SPAN / term.factor.unsigned_abs(),
                _ => LARGEST_SCALED[1],
            }
        });
        if let Some(limit) = limits.min() {
            count.scaled_rounds = guard.rounds(count, limit);
        }
    }
    for stream in plan.streams.iter() {
        guard.stream(plan, stream);
    }
    for (union, mask) in guard.multiples.into_iter().zip([1, 3, 7]).filter(|it| it.0 != Reg::NONE) {
        guard.forbid_bits(union, mask);
    }
    guard.out.status()
}

impl Guard<'_, '_, '_> {
    fn test(&mut self, relation: IntCondition, left: Reg, right: Reg) {
        let never = matches!((self.out.value(left), self.out.value(right)), (Some(left), Some(right)) if !semantics::holds(relation, left, right));
        let test = Test(relation, left, right);
        if !never && left != right && !self.tests.contains(&test) && self.tests.push(test).is_err()
        {
            self.out.fail(Failure::full(Resource::Arena));
        }
    }

    fn test_with(&mut self, relation: IntCondition, left: Reg, right: i32) {
        let right = self.out.constant(self.out.kind(left), right.into());
        self.test(relation, left, right);
    }

    fn forbid_bits(&mut self, value: Reg, mask: i32) {
        let bits = self.out.with(G_AND, value, mask);
        self.test_with(NotEqual, bits, 0);
    }

    /// Gives the rounds, shifted left, and requires that there are at most `limit`.
    fn rounds(&mut self, count: &Count, limit: u32) -> Reg {
        let (shift, distance) = (count.shift(), count.distance.write_start(&mut self.out, 0));
        let (scaled, low_bits) = match count.ending {
            // This is the only solution below 2³², if its low bits show that there is one.
            Ending::Exact => {
                (self.out.with(G_MUL, distance, count.inverse().cast_signed()), (1 << shift) - 1)
            }
            Ending::Ordered(bound) => {
                self.forbid_wrapping(bound, distance);
                (self.out.with(G_AND, distance, -1 << shift), 0)
            }
        };
        let bits = ((limit + 1).ilog2() + shift).min(30);
        match self.out.value(scaled) {
            Some(known) if known & low_bits == 0 && known as u32 >> shift <= limit => {}
            _ => self.forbid_bits(scaled, -1 << bits | low_bits as i32),
        }
        scaled
    }

    /// Requires that the counter's start and its bound both come no later than its farthest end.
    fn forbid_wrapping(&mut self, Bound { value, overshoot, later }: Bound, distance: Reg) {
        if value == Reg::NONE {
            return;
        }
        let end = self.out.with(G_ADD, value, overshoot);
        self.test(later, value, end);
        // The distance is held below 2³⁰.
        let rises = matches!(later, SignedGreater | UnsignedGreater);
        let is_safe = self.out.value(end).is_some_and(|end| {
            let farthest =
                semantics::wrap(Kind::I32, if rises { end - (1 << 30) } else { end + (1 << 30) });
            !semantics::holds(later, farthest, end)
        });
        if !is_safe {
            let start = self.out.binary(if rises { G_SUB } else { G_ADD }, end, distance);
            self.test(later, start, end);
        }
    }

    /// How far a term goes from its first value.
    fn span(&mut self, plan: &Plan, term: &Term) -> Reg {
        let count = match (plan.known_span(term), term.atom) {
            (None, Atom::Rounds(header)) if let Some(count) = plan.count(header) => count,
            (known, _) => return self.out.word(known.unwrap_or(LARGEST_SPAN).cast_signed()),
        };
        let stride = term.factor.unsigned_abs();
        if term.scale != Reg::NONE {
            self.test_with(UnsignedGreater, term.scale, (LARGEST_SCALED[0] / stride).cast_signed());
        }
        let shared = count.shift().min(stride.trailing_zeros());
        let rounds = self.out.with(G_LSHR, count.scaled_rounds, (count.shift() - shared) as i32);
        scaled(&mut self.out, rounds, term.scale, (stride >> shared).cast_signed())
    }

    fn stream(&mut self, plan: &Plan, stream: &Stream) {
        let first = stream.sum.write_start(&mut self.out, stream.low);
        let (mut lowest, mut spans, mut fixed_bytes) = (first, None, stream.high - stream.low);
        for term in stream.sum.variants() {
            let span = self.span(plan, term);
            if term.factor < 0 {
                lowest = self.out.binary(G_SUB, lowest, span);
            }
            match self.out.value(span) {
                Some(bytes) => fixed_bytes = fixed_bytes.saturating_add(bytes as i32),
                None => {
                    spans = Some(spans.map_or(span, |others| self.out.binary(G_ADD, others, span)))
                }
            }
            if term.scale != Reg::NONE {
                let alignment = stream.alignment >> term.factor.trailing_zeros().min(3);
                self.require_multiple(term.scale, alignment);
            }
        }
        let misfit = (stream.aligned_at - stream.low) & (stream.alignment.cast_signed() - 1);
        let aligned = self.out.with(G_ADD, first, misfit);
        self.require_multiple(aligned, stream.alignment);

        let room =
            self.minimum_bytes.checked_sub(fixed_bytes.cast_unsigned()).filter(|_| spans.is_none());
        if self.out.value(lowest).zip(room).is_some_and(|(lowest, room)| lowest as u32 <= room) {
            return;
        }
        let kind = self.out.size_kind();
        let widen = |out: &mut Inserter, value| out.convert(G_SEXT, kind, value);
        let mut limit = self.size;
        if let Some(spans) = spans {
            let spans = widen(&mut self.out, spans);
            limit = self.out.binary(G_SUB, limit, spans);
        }
        limit = self.out.with(G_SUB, limit, fixed_bytes);
        if room.is_none() {
            self.test_with(SignedLess, limit, 0);
        }
        let lowest = widen(&mut self.out, lowest);
        self.test(UnsignedGreater, lowest, limit);
    }

    fn require_multiple(&mut self, value: Reg, alignment: u32) {
        let is_known =
            self.out.value(value).is_some_and(|value| value % i64::from(alignment.max(1)) == 0);
        if let Some(union) =
            self.multiples.get_mut((alignment.trailing_zeros() as usize).wrapping_sub(1))
            && !is_known
        {
            *union = if *union == Reg::NONE { value } else { self.out.binary(G_OR, *union, value) };
        }
    }
}
