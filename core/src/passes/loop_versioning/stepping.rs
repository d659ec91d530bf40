//! Rewrites a nest that has passed its guard: no checks, known alignments, and in the innermost loops
//! pointers that step in place of indices.

use super::counts::Count;
use super::finals::{self, Final};
use super::nest::Nest;
use super::plan::{Plan, Site};
use super::sums::{Atom, Sum, scaled};
use crate::analysis::Loop;
use crate::arena::{Arena, List};
use crate::edit::Inserter;
use crate::error::Failure;
use crate::ir::IntCondition::{Equal, NotEqual};
use crate::ir::generic::*;
use crate::ir::{AlignmentHint, Block, Entry, Function, Inst, InstId, Kind, Reg};
use crate::target::Tuning;

/// More would take registers that the loop needs.
const MOST_POINTERS: usize = 8;
/// Every target's accesses reach this far from a pointer, either way.
const REACH_BYTES: u32 = 1024;

/// A pointer to where a sum lies in this round, if each bounded value in it were zero.
#[derive(Clone, Copy)]
struct Pointer {
    sum: Sum,
    start: Reg,
    current: Reg,
    next: Reg,
    /// What each round adds, or 0 if that is no constant.
    stride: i32,
}

struct Stepper<'r, 'f, 'a> {
    out: Inserter<'r, 'f>,
    nest: &'a Nest<'a>,
    base: Reg,
    /// The loop that the pointers belong to, and the block that leads into it.
    own: &'a Loop,
    entry: Block,
    pointers: List<'a, Pointer>,
}

/// `entry` is the last block before the root.
#[inline(never)]
pub fn run(
    function: &mut Function,
    tuning: &Tuning,
    nest: &Nest,
    plan: &Plan,
    entry: Block,
    finals: &mut List<Final>,
    scratch: &mut Arena,
) -> Result<(), Failure> {
    let base = function.convention().memory.ok_or(Failure::INTERNAL)?.base;
    let out = Inserter::new(function, InstId::NONE);
    let mut stepper =
        Stepper { out, nest, base, own: nest.root, entry, pointers: scratch.list(MOST_POINTERS)? };
    let site = &mut scratch.table(1, Site::NONE)?[0];
    // Sums are read through the checks, so those go last.
    for own in nest.survey.loops.all.iter().filter(|it| nest.contains(it.header)) {
        (stepper.own, stepper.entry) =
            (own, if own.header == nest.root.header { entry } else { own.preheader });
        stepper.pointers.clear();
        let steps = nest.is_innermost(own) && nest.survey.simple_loop(own.header).is_some();
        for block in nest
            .blocks()
            .filter(|&it| nest.loops_around(it).next().is_some_and(|it| it.header == own.header))
        {
            let mut cursor = stepper.out.function.forward(block);
            while let Some(id) = cursor.next(stepper.out.function) {
                stepper.access(plan, site, id, steps);
            }
        }
        if let Some(count) = plan.count(own.header).filter(|_| steps) {
            stepper.replace_test(count, tuning, finals);
        }
    }
    for block in nest.blocks() {
        let mut cursor = stepper.out.function.forward(block);
        while let Some(id) = cursor.next(stepper.out.function) {
            stepper.check(plan, site, id);
        }
    }
    stepper.out.status()
}

impl Stepper<'_, '_, '_> {
    fn site<'s>(&self, site: &'s mut Site, id: InstId, within: &Loop) -> Option<&'s Site> {
        site.read(self.out.function, self.nest, within, &self.out.function[id])
    }

    fn check(&mut self, plan: &Plan, site: &mut Site, id: InstId) -> Option<()> {
        (self.out.function[id].opcode == G_CHECKED_ADDRESS).then_some(())?;
        let inst = self.out.function[id].detached();
        plan.covering(self.site(site, id, self.nest.root)?)?;
        self.out.start(id);
        let index = self.out.extend_index(inst.source());
        self.out.function.replace(id, Inst::new(G_ADD, [inst.result(), self.base, index], 0));
        Some(())
    }

    fn access(&mut self, plan: &Plan, site: &mut Site, id: InstId, steps: bool) -> Option<()> {
        (self.out.function[id].opcode != G_CHECKED_ADDRESS).then_some(())?;
        let (stream, distance) = plan.covering(self.site(site, id, self.nest.root)?)?;
        let bytes = self.out.function.access_bytes(&self.out.function[id]);
        let inst = &mut self.out.function[id];
        inst.set_alignment(inst.alignment().max(stream.alignment_at(distance).min(bytes)));
        if inst.alignment() >= bytes {
            inst.set_hint(AlignmentHint::None);
        }

        steps.then_some(())?;
        let sum = if self.own.header == self.nest.root.header {
            &site.sum
        } else {
            &self.site(site, id, self.own)?.sum
        };
        let mut bounded = sum.variants().filter(|term| matches!(term.atom, Atom::Bounded(..)));
        let (element, None) = (bounded.next().copied(), bounded.next()) else { return None };
        // What never changes, and a table at a fixed address, can be left to the hoisting.
        (sum.terms().len() > usize::from(element.is_some()) && sum.variants().next().is_some())
            .then_some(())?;
        let (mut address, offset) = self.pointer_for(sum)?;
        if let Some(term) = element
            && let Atom::Bounded(value, _) = term.atom
        {
            self.out.start(id);
            let distance = scaled(&mut self.out, value, Reg::NONE, term.factor);
            let distance = self.out.extend_index(distance);
            address = self.out.binary(G_ADD, address, distance);
        }
        let inst = &mut self.out.function[id];
        inst.set_base(address);
        inst.immediate = offset;
        Some(())
    }

    /// A pointer that is near a sum, and the offset from it.
    #[inline(never)]
    fn pointer_for(&mut self, sum: &Sum) -> Option<(Reg, i32)> {
        let offset = |pointer: &Pointer| sum.constant.wrapping_sub(pointer.sum.constant);
        let is_alike = |one: &Sum, other: &Sum| {
            let mut moving =
                one.terms().iter().filter(|term| !matches!(term.atom, Atom::Bounded(..)));
            moving.all(|term| other.terms().contains(term))
        };
        let mut near = self.pointers.iter().filter(|it| offset(it).unsigned_abs() < REACH_BYTES);
        if let Some(pointer) = near.find(|it| is_alike(&it.sum, sum) && is_alike(sum, &it.sum)) {
            return Some((pointer.current, offset(pointer)));
        }
        (self.pointers.len() < MOST_POINTERS).then_some(())?;

        // The guard has covered the first round, so this index is in the memory.
        self.write_before_loop();
        let index = sum.write_start(&mut self.out, 0);
        let index = self.out.extend_index(index);
        let start = self.out.binary(G_ADD, self.base, index);
        let mut stride = None;
        for term in sum.variants().filter(|term| matches!(term.atom, Atom::Rounds(_))) {
            let part = match term.scale {
                Reg::NONE => self.out.word(term.factor),
                scale => scaled(&mut self.out, scale, Reg::NONE, term.factor),
            };
            stride = Some(stride.map_or(part, |rest| self.out.binary(G_ADD, rest, part)));
        }
        let mut pointer = Pointer { sum: *sum, start, current: start, next: start, stride: 0 };
        if let Some(stride) = stride {
            pointer.stride = self.out.value(stride).unwrap_or(0) as i32;
            let stride = self.out.convert(G_SEXT, self.out.kind(start), stride);
            let latch = self.nest.survey.latch(self.own);
            [pointer.current, pointer.next] = self.add_counter(start, stride, latch);
        }
        let current = pointer.current;
        self.pointers.push(pointer).ok().map(|_| (current, 0))
    }

    fn write_before_loop(&mut self) {
        self.out.start(self.out.function.first_terminator(self.entry));
    }

    /// Makes a phi to which the end of `block` adds `step` in each round. Gives it and that sum.
    fn add_counter(&mut self, start: Reg, step: Reg, block: Block) -> [Reg; 2] {
        let (own, kind) = (self.own, self.out.kind(start));
        let current = self.out.register(kind);
        self.out.start(self.out.function.first_terminator(block));
        let next = self.out.define(G_ADD, kind, current, step, 0);
        let first = self.out.function.pool.len();
        for input in
            [Entry::edge(start, own.preheader), Entry::edge(next, self.nest.survey.latch(own))]
        {
            if let Err(failure) = self.out.function.push_entry(input) {
                self.out.fail(failure);
            }
        }
        let phi = Inst::new(PHI, [current], 0).with_list(first, 2);
        self.out.insert_before(self.out.function.first(own.header), &phi);
        [current, next]
    }

    /// Ends the loop by a test that costs least, which often leaves its own counter unread.
    #[inline(never)]
    fn replace_test(
        &mut self,
        count: &Count,
        tuning: &Tuning,
        finals: &mut List<Final>,
    ) -> Option<()> {
        (count.scaled_rounds != Reg::NONE && count.is_exact()).then_some(())?;
        let &Pointer { start, current, next, stride, .. } =
            self.pointers.iter().find(|it| it.stride != 0).or(self.pointers.first())?;
        let latch = self.nest.survey.latch(self.own);
        self.write_before_loop();
        let shift = count.shift();
        let rounds = self.out.with(G_LSHR, count.scaled_rounds, shift as i32);
        let visits = self.out.with(G_ADD, rounds, 1);
        if self.own.header == latch && self.nest.survey.graph.successors(latch).len() == 2 {
            finals::write(&mut self.out, latch, visits, finals);
        }
        let sides = if tuning.counts_down || stride == 0 {
            let step = self.out.word(-1);
            if self.own.header == latch {
                self.out.function.blocks[latch].describe_counted(false);
            }
            [self.add_counter(visits, step, count.block)[1], self.out.word(0)]
        } else {
            let shared = shift.min(stride.trailing_zeros());
            let rounds = self.out.with(G_LSHR, count.scaled_rounds, (shift - shared) as i32);
            let mut span = scaled(&mut self.out, rounds, Reg::NONE, stride >> shared);
            if count.block == latch {
                span = self.out.with(G_ADD, span, stride);
            }
            let span = self.out.convert(G_SEXT, self.out.kind(start), span);
            [if count.block == latch { next } else { current }, self.out.binary(G_ADD, start, span)]
        };
        self.out.start(count.branch);
        let relation = if count.goes_on_if_taken { NotEqual } else { Equal };
        let condition = self.out.define(G_ICMP, Kind::I32, sides[0], sides[1], relation as i32);
        self.out.function[count.branch].set_selector(condition);
        Some(())
    }
}
