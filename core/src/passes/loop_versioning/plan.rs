//! Which of a nest's checks one guard can stand for, and whether that pays.

use super::counts::Count;
use super::nest::Nest;
use super::sums::{Atom, Sum, Term};
use crate::analysis::Loop;
use crate::arena::{Arena, Exhausted, List};
use crate::ir::generic::G_CHECKED_ADDRESS;
use crate::ir::{AlignmentHint, Block, ClassId, Function, Inst, Mark, Reg, linked};
use crate::machine::definition::Group;

const MOST_STREAMS: usize = 12;
const MOST_COUNTS: usize = 6;
/// No term of a stream spans more, so all of them together stay far below 2³¹.
pub const LARGEST_SPAN: u32 = 1 << 27;
const LARGEST_STRIDE: u32 = 1 << 16;
const LARGEST_OFFSET: u32 = 1 << 24;
/// The most rows that are copied: of one loop, and of a loop with others inside it.
const MOST_ROWS: [usize; 2] = [480, 260];
/// The rounds that a loop is taken to make if it has one way out, and if it has several.
const LIKELY_ROUNDS: [u32; 2] = [16, 3];

/// The accesses whose addresses differ only by constants.
#[derive(Clone, Copy)]
pub struct Stream {
    /// Where the first of them starts.
    pub sum: Sum,
    /// All lie between these distances from there.
    pub low: i32,
    pub high: i32,
    /// The guard makes sure that the address at this distance is a multiple of `alignment`.
    pub aligned_at: i32,
    pub alignment: u32,
    /// About how many instructions its checks take, each time that the nest runs.
    saving: u32,
}

impl Stream {
    /// The alignment that the guard proves of the address at a distance from the first.
    pub fn alignment_at(&self, distance: i32) -> u32 {
        1 << (distance.wrapping_sub(self.aligned_at).cast_unsigned() | self.alignment)
            .trailing_zeros()
    }
}

/// A check, or an access that goes through the checked memory's base.
#[derive(Clone, Copy)]
pub struct Site {
    /// Of its first byte.
    pub sum: Sum,
    bytes: u32,
    /// The alignment that it would test for, or 1.
    wanted: u32,
}

impl Site {
    pub const NONE: Self = Self { sum: Sum::ZERO, bytes: 0, wanted: 1 };

    /// Becomes the site of an instruction, if that has one.
    #[inline(never)]
    pub fn read(
        &mut self,
        function: &Function,
        nest: &Nest,
        within: &Loop,
        inst: &Inst,
    ) -> Option<&Self> {
        let pointer = if inst.opcode == G_CHECKED_ADDRESS {
            (self.bytes, self.wanted) = (inst.immediate.cast_unsigned(), 1);
            self.sum.restart(0);
            (self.bytes < LARGEST_OFFSET).then_some(inst.result())?
        } else {
            (inst.opcode.is_in(Group::Access) && !inst.is(Mark::VOLATILE)).then_some(())?;
            self.bytes = function.access_bytes(inst);
            self.wanted = match inst.hint() {
                // Whole vectors and their halves move as quickly at any address.
                _ if linked::VECTORS && self.bytes == 16 => 1,
                AlignmentHint::Likely(likely)
                    if inst.alignment() < self.bytes.min(likely.into()) =>
                {
                    self.bytes.min(likely.into())
                }
                AlignmentHint::OfVector(_)
                    if self.bytes < 8 || function.target.vectors.class() == ClassId::NONE =>
                {
                    self.bytes
                }
                _ => 1,
            };
            self.sum.restart(inst.immediate);
            inst.base()
        };
        self.sum.add_address(function, nest.survey, within, pointer).map(|()| &*self)
    }
}

pub struct Plan<'a> {
    pub streams: List<'a, Stream>,
    pub counts: List<'a, Count>,
}

impl<'a> Plan<'a> {
    pub fn new(arena: &mut Arena<'a>) -> Result<Self, Exhausted> {
        Ok(Self { streams: arena.list(MOST_STREAMS)?, counts: arena.list(MOST_COUNTS)? })
    }

    pub fn count(&self, header: Block) -> Option<&Count> {
        self.counts.iter().find(|count| count.header == header)
    }

    /// The stream that covers a site, and how far into it the site is.
    pub fn covering(&self, site: &Site) -> Option<(&Stream, i32)> {
        let stream = self.streams.iter().find(|stream| stream.sum.has_terms_of(&site.sum))?;
        let distance = site.sum.constant.wrapping_sub(stream.sum.constant);
        (stream.low <= distance
            && i64::from(distance) + i64::from(site.bytes) <= stream.high.into())
        .then_some((stream, distance))
    }

    /// Says whether to go ahead.
    pub fn make(&mut self, function: &Function, nest: &Nest) -> bool {
        if nest.rows > MOST_ROWS[usize::from(!nest.is_innermost(nest.root))]
            || nest.always_calls(function)
        {
            return false;
        }
        self.find_counts(function, nest);
        self.find_streams(function, nest) && self.choose(function, nest)
    }

    #[inline(never)]
    fn find_counts(&mut self, function: &Function, nest: &Nest) {
        for block in nest.blocks() {
            if let Some(edge) = Count::deciding_edge(function, nest.survey, nest.root, block)
                && let Some(count) = Count::from_edge(function, nest.survey, nest.root, block, edge)
            {
                _ = self.counts.push(count);
            }
        }
    }

    /// Says whether the nest is the best place for their guard.
    #[inline(never)]
    fn find_streams(&mut self, function: &Function, nest: &Nest) -> bool {
        let mut site = Site::NONE;
        for block in nest.blocks().filter(|&block| !function.blocks[block].cold) {
            let (frequency, innermost) =
                (self.frequency(function, nest, block), nest.loops_around(block).next());
            for inst in function.instructions(block).map(|id| &function[id]) {
                let cost = |site: &Site| {
                    2 * u32::from(inst.opcode == G_CHECKED_ADDRESS || site.wanted > 1)
                };
                if inst.opcode != G_CHECKED_ADDRESS && !inst.opcode.is_in(Group::Access) {
                    continue;
                }
                let found = site.read(function, nest, nest.root, inst);
                if found.is_some_and(|site| self.add(site, cost(site) * frequency).is_some()) {
                    continue;
                }
                // A guard of its own would serve an inner loop better.
                if let Some(inner) = innermost.filter(|inner| inner.header != nest.root.header)
                    && let Some(site) =
                        site.read(function, nest, inner, inst).filter(|site| cost(site) > 0)
                    && (site.sum.variants().all(|term| term.atom != Atom::Rounds(inner.header))
                        || Count::deciding_edge(function, nest.survey, inner, inner.header)
                            .is_some())
                {
                    return false;
                }
            }
        }
        true
    }

    /// How often a block is likely to run each time that the nest does.
    #[inline(never)]
    fn frequency(&self, function: &Function, nest: &Nest, block: Block) -> u32 {
        let survey = nest.survey;
        let each = nest.loops_around(block).map(|found| {
            let members = found.blocks().filter(|&it| nest.contains(it));
            let successors = members.flat_map(|it| survey.graph.successors(it));
            let exits = successors.filter(|&&to| {
                !(found.contains(to) && nest.contains(to) || function.blocks[to].cold)
            });
            let known = self.count(found.header).and_then(Count::known);
            let rounds = match (exits.count() > 1, known) {
                (false, Some(known)) => known.saturating_add(1),
                (leaves_early, _) => {
                    LIKELY_ROUNDS[usize::from(leaves_early)].min(known.unwrap_or(u32::MAX - 1) + 1)
                }
            };
            if survey.dominators.dominates(block, found.last) { rounds } else { rounds.div_ceil(2) }
        });
        each.fold(1, |all, rounds| all.saturating_mul(rounds).min(1 << 12))
    }

    #[inline(never)]
    fn add(&mut self, site: &Site, saving: u32) -> Option<()> {
        let mut wanted = site.wanted;
        for term in site.sum.variants() {
            (term.factor.unsigned_abs() <= LARGEST_STRIDE).then_some(())?;
            if let Atom::Rounds(header) = term.atom {
                let rounds = self.count(header)?.known().unwrap_or(0);
                (rounds <= LARGEST_SPAN / term.factor.unsigned_abs()).then_some(())?;
            }
            // The guard tests a scale, but a factor is what it is.
            if term.scale == Reg::NONE {
                wanted = wanted.min(1 << term.factor.trailing_zeros());
            }
        }
        let position = match self.streams.iter().position(|it| it.sum.has_terms_of(&site.sum)) {
            Some(position) => position,
            None => self
                .streams
                .push(Stream {
                    sum: site.sum,
                    low: 0,
                    high: 0,
                    aligned_at: 0,
                    alignment: 1,
                    saving: 0,
                })
                .ok()?,
        };
        let stream = &mut self.streams[position];
        let distance = site.sum.constant.wrapping_sub(stream.sum.constant);
        (distance.unsigned_abs() < LARGEST_OFFSET).then_some(())?;
        (stream.low, stream.high) =
            (stream.low.min(distance), stream.high.max(distance + site.bytes.cast_signed()));
        if wanted > stream.alignment {
            (stream.aligned_at, stream.alignment) = (distance, wanted);
        }
        stream.saving += saving;
        Some(())
    }

    /// How far a term goes from its first value, if that is a constant.
    pub fn known_span(&self, term: &Term) -> Option<u32> {
        let highest = match term.atom {
            Atom::Rounds(header) => self.count(header)?.known()?,
            Atom::Bounded(_, highest) => highest.into(),
            Atom::Invariant(_) => 0,
        };
        (term.scale == Reg::NONE).then(|| highest.saturating_mul(term.factor.unsigned_abs()))
    }

    /// Whether a stream is sure to pass the guard, or sure to fail it in the least memory.
    fn verdict(&self, stream: &Stream, minimum_bytes: u32) -> Option<bool> {
        let (mut low, mut high) = (i64::from(stream.low), i64::from(stream.high));
        for term in stream.sum.variants() {
            let span = i64::from(self.known_span(term)?);
            (low, high) = if term.factor < 0 { (low - span, high) } else { (low, high + span) };
        }
        if stream.sum.invariants().next().is_some() {
            return None;
        }
        let start = i64::from(stream.sum.constant);
        let is_aligned = (start + i64::from(stream.aligned_at)) % i64::from(stream.alignment) == 0;
        Some(start + low >= 0 && start + high <= minimum_bytes.into() && is_aligned)
    }

    fn keep(&mut self, is_wanted: impl Fn(&Self, &Stream) -> bool) {
        let mut kept = 0;
        for index in 0..self.streams.len() {
            if is_wanted(self, &self.streams[index]) {
                self.streams[kept] = self.streams[index];
                kept += 1;
            }
        }
        self.streams.truncate(kept);
    }

    /// Drops the streams that cost more than they save, and says whether any is left.
    #[inline(never)]
    fn choose(&mut self, function: &Function, nest: &Nest) -> bool {
        let minimum = function.convention().memory.map_or(0, |memory| memory.minimum_bytes);
        let cost = |stream: &Stream| 2 + stream.sum.terms().len() as u32;
        self.keep(|plan, stream| {
            plan.verdict(stream, minimum).unwrap_or(stream.saving > cost(stream))
        });
        let doubtful = || self.streams.iter().filter(|it| self.verdict(it, minimum).is_none());
        let costs = doubtful().map(cost).sum::<u32>()
            + 4 * self.counts.iter().filter(|it| it.known().is_none()).count() as u32;
        let saving = doubtful().map(|stream| stream.saving).sum::<u32>();

        let guard_rows = 12 * (self.streams.len() + self.counts.len());
        let blocks = nest.blocks().count() + 2 * self.streams.len() + 2 * self.counts.len() + 4;
        let has_room = |rows: usize, blocks: usize| {
            let fits = |needed: usize, capacity: usize| needed <= capacity - capacity / 16;
            fits(nest.survey.rows + rows, function.instruction_capacity())
                && fits(function.blocks.len() + blocks, function.blocks.capacity())
        };
        // A large copy must save more than a small one.
        if saving < costs + costs / 2 + nest.rows as u32 / 8
            || !has_room(nest.rows + guard_rows, blocks)
        {
            // An inner loop may do better alone.
            if doubtful().next().is_some() && !nest.is_innermost(nest.root) {
                return false;
            }
            self.keep(|plan, stream| plan.verdict(stream, minimum).is_some());
            return !self.streams.is_empty() && has_room(4 * self.streams.len(), 0);
        }
        !self.streams.is_empty()
    }
}
