//! What control flow proves: the ranges that branches leave, and those of loop counters.

use super::Combiner;
use super::facts::{Facts, trailing_zeros};
use super::range::Range;
use crate::ir::generic::*;
use crate::ir::{Block, Inst, InstId, IntCondition, Kind, Mark, Reg};

/// How far above a loop's back edge its test is looked for, in dominators.
const TEST_DISTANCE: usize = 4;

/// The range that a register had before a block narrowed it.
#[derive(Clone, Copy)]
pub struct Refinement {
    register: Reg,
    block: Block,
    before: Range,
}

impl Combiner<'_, '_, '_> {
    /// Forgets what does not hold in a block, and learns what its only edge proves.
    #[inline(never)]
    pub(super) fn enter(&mut self, block: Block) {
        self.block = block;
        self.forget_checks();
        while let Some(&row) = self.refinements.last()
            && !self.dominators.dominates(row.block, block)
        {
            self.facts[row.register].range = row.before;
            self.refinements.pop();
        }
        if let [from] = *self.graph.predecessors(block)
            && block != Block::ENTRY
            && let Some((register, allowed)) = self.edge_range(from, block)
            && let Some(row) = self.facts.get_mut(register.index())
            && let Some(range) = row.range.meet(allowed)
            && self.refinements.push(Refinement { register, block, before: row.range }).is_ok()
        {
            row.range = range;
        }
    }

    /// An `I32` register, and a range that it lies in whenever this edge is taken.
    fn edge_range(&self, from: Block, to: Block) -> Option<(Reg, Range)> {
        let function = &*self.out.function;
        let jump = &function[function.last(from)];
        let branch = &function[jump.previous()];
        let is_fork = |inst: &Inst| inst.opcode == G_BRCOND && !inst.is(Mark::TRAPS);
        let is_taken = branch.immediate == to.0.into();
        if jump.opcode != G_BR
            || !is_fork(branch)
            || is_fork(&function[branch.previous()])
            || jump.immediate == branch.immediate
        {
            return None;
        }
        let mut condition = if is_taken { IntCondition::NotEqual } else { IntCondition::Equal };
        let (mut left, mut right) = (self.resolve(branch.selector()), Range::only(0));
        // The walk may not have reached these compares, and so not have merged them yet.
        while let Some(compare) = function.definition(left).filter(|inst| inst.opcode == G_ICMP) {
            let negates = i32::from(condition == IntCondition::Equal);
            condition = IntCondition::from_number(compare.immediate ^ negates);
            left = self.resolve(compare.left());
            let other = self.resolve(compare.right());
            right = self.facts(other).range;
            if right.span != 0 {
                right = self.out.value(other).map_or(right, |value| Range::only(value as u32));
            }
            if right.span == u32::MAX || function.kind_of(left).bytes() != 4 {
                return None;
            }
            if right != Range::only(0) || condition as u8 > IntCondition::NotEqual as u8 {
                break;
            }
        }
        left.is_whole_virtual().then_some((left, right.related(condition)?))
    }

    #[inline(never)]
    pub(super) fn phi(&mut self, id: InstId) -> Option<Reg> {
        let inst = &self.out.function[id];
        let result = inst.result();
        let inputs = self.out.function.list(inst);
        let mut others = inputs.iter().map(|input| input.register).filter(|&input| input != result);
        let first = others.next()?;
        let (mut facts, mut is_trivial) = (*self.facts(first), true);
        for input in others {
            is_trivial &= input == first;
            if facts.range.span != u32::MAX || facts.zeros != 0 || facts.is_narrow {
                facts = facts.join(self.facts(input));
            }
        }
        if is_trivial {
            // A phi cannot become a copy, so the input has to be able to stand for it.
            return first.is_whole_virtual().then_some(first);
        }
        if let [one, other] = *inputs
            && self.out.kind(result) == Kind::I32
        {
            let (start, back) =
                if one.block() < other.block() { (one, other) } else { (other, one) };
            if let Some((counter, step)) = self.inner_with_constant(back.register, G_ADD)
                && counter == result
            {
                let start = self.facts(start.register);
                let zeros = start.zeros.min(trailing_zeros(step as u32));
                let counter = Counter { value: result, next: back.register, step: step as i32 };
                let range = self.counter_range(counter, start.range, back.block());
                facts = Facts::new(range.unwrap_or(Range::FULL), zeros, false);
            }
        }
        self.learn(result, Facts::new(facts.range, facts.zeros, facts.is_narrow));
        None
    }

    /// Finds a test that every trip to the back edge passes.
    fn counter_range(&self, counter: Counter, start: Range, latch: Block) -> Option<Range> {
        if start.span != 0 || counter.step == 0 || !self.dominators.is_reachable(latch) {
            return None;
        }
        let (header, mut from, mut to) = (self.block, latch, self.block);
        for _ in 0..TEST_DISTANCE {
            if !self.dominators.dominates(header, from) {
                break;
            }
            if (to == header || self.graph.predecessors(to).len() == 1)
                && let Some((tested, allowed)) = self.edge_range(from, to)
                && (tested == counter.next || tested == counter.value)
            {
                return counter.range(start.low, allowed, tested == counter.value);
            }
            if from == header {
                break;
            }
            (from, to) = (self.dominators.parent(from), from);
        }
        None
    }
}

/// `next = value + step`, where `value` is a phi of a constant and `next`.
#[derive(Clone, Copy)]
struct Counter {
    value: Reg,
    next: Reg,
    step: i32,
}

impl Counter {
    /// The values that it takes if the loop only goes round while the tested one is `allowed`.
    fn range(self, start: u32, allowed: Range, tests_value: bool) -> Option<Range> {
        let stride = self.step.unsigned_abs();
        let mut allowed = allowed.moved(start.wrapping_neg());
        if self.step < 0 {
            allowed = allowed.negated();
        }
        // Seen from the start, it now counts up from zero, and must not jump the forbidden run.
        let last_allowed = allowed.low.wrapping_add(allowed.span);
        let last = last_allowed - last_allowed % stride;
        let stop = last.checked_add(stride)?;
        if stop - last_allowed > !allowed.span {
            return None;
        }
        let range = Range::up_to(if tests_value { stop } else { last });
        Some(if self.step < 0 { range.negated() } else { range }.moved(start))
    }
}
