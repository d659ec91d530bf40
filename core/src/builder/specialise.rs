//! Answers from what the builder already knows: constants, read-only data, and the recent loads,
//! stores and branches on the one way that leads here.
//!
//! Memory: 16 bytes for each of 32 facts.

use super::{Builder, Value};
use crate::arena::{Arena, Exhausted, List};
use crate::ir::generic::*;
use crate::ir::{Block, Function, Inst, IntCondition, Kind, Mark, Opcode, Place, Reg};
use crate::semantics;

const MOST_FACTS: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Question {
    /// `G_BRCOND` asks whether the relation in `immediate` holds.
    opcode: Opcode,
    operands: [Reg; 2],
    immediate: i32,
    kind: Kind,
}

#[derive(Clone, Copy)]
struct Fact {
    question: Question,
    answer: Reg,
    /// How many bytes of memory it depends on.
    bytes: u8,
}

/// The latest to be of use come last. Without room for any, nothing is specialised.
#[derive(Default)]
pub(super) struct Facts<'a>(List<'a, Fact>);

impl<'a> Facts<'a> {
    pub fn new(arena: &mut Arena<'a>) -> Result<Self, Exhausted> {
        arena.list(MOST_FACTS).map(Self)
    }

    pub fn are_kept(&self) -> bool {
        self.0.capacity() != 0
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    fn keep_where(&mut self, mut holds: impl FnMut(&Fact) -> bool) {
        let mut kept = 0;
        for index in 0..self.0.len() {
            let fact = self.0[index];
            self.0[kept] = fact;
            kept += usize::from(holds(&fact));
        }
        self.0.truncate(kept);
    }

    /// After a call or a volatile access.
    pub fn forget_memory(&mut self) {
        self.keep_where(|fact| fact.bytes == 0);
    }

    fn move_to_end(&mut self, index: usize, fact: Fact) {
        self.0.copy_within(index + 1.., index);
        self.0.pop();
        self.0.push(fact).ok();
    }

    fn recall(&mut self, question: Question) -> Option<Reg> {
        let index = self.0.iter().rposition(|fact| fact.question == question)?;
        let fact = self.0[index];
        self.move_to_end(index, fact);
        Some(fact.answer)
    }

    fn learn(&mut self, question: Question, answer: Reg, bytes: u32) {
        let fact = Fact { question, answer, bytes: bytes as u8 };
        if self.0.push(fact).is_err() && self.are_kept() {
            self.move_to_end(0, fact);
        }
    }
}

/// What was known where a side exit turned off.
pub(super) struct Way<'a> {
    facts: Facts<'a>,
    region_tag: u16,
    chain_start: u16,
    /// The position of the exit's first block.
    exit_start: u16,
}

impl<'a> Builder<'a> {
    pub(super) fn leave_way(&mut self) -> Way<'a> {
        let Self { region_tag, chain_start, .. } = *self;
        let (facts, exit_start) = (core::mem::take(&mut self.facts), self.order.len() as u16);
        Way { facts, region_tag, chain_start, exit_start }
    }

    /// Goes on from where the exit turned off, as `condition` did not hold.
    pub(super) fn rejoin_way(&mut self, way: Way<'a>, condition: Reg) {
        self.facts = way.facts;
        // `-O0` takes a chain's first read of a variable for its first value, so it starts a new one.
        if way.region_tag != self.region_tag || !self.facts.are_kept() {
            return self.facts.clear();
        }
        self.chain_start = way.chain_start;
        for data in self.variables.iter_mut().filter(|data| data.block.0 >= way.exit_start) {
            data.block = Block::ENTRY;
        }
        self.note_failed(condition);
    }
}

/// A pointer as an earlier one plus a number, and the instruction that made that earlier one.
pub(super) fn origin_of<'f>(function: &'f Function, mut base: Reg) -> (Reg, i64, Option<&'f Inst>) {
    /// Keeps the time linear on a long chain of sums.
    const MOST_STEPS: usize = 4;
    let mut offset = 0i64;
    for _ in 0..MOST_STEPS {
        let sum = function.definition(base).filter(|inst| inst.opcode == G_ADD);
        let Some((sum, added)) =
            sum.and_then(|it| Some((it, function.constant_value(it.right())?)))
        else {
            break;
        };
        (base, offset) = (sum.left(), offset.wrapping_add(added));
    }
    (base, offset, function.definition(base))
}

/// Asks what a load gives, unless the offset is too large to say.
fn load_question(
    function: &Function,
    access: &Inst,
    opcode: Opcode,
    kind: Kind,
) -> Option<Question> {
    let (base, offset, _) = origin_of(function, access.base());
    let offset = offset.wrapping_add(access.immediate.into());
    // Small offsets cannot wrap round to meet.
    let immediate = i32::try_from(offset).ok().filter(|it| it.unsigned_abs() < 1 << 30)?;
    base.is_virtual().then_some(Question { opcode, operands: [base, Reg::NONE], immediate, kind })
}

impl Builder<'_> {
    /// Spares a whole function without branches the work that each pass does for an edge.
    pub(super) fn join_entry_and_body(&mut self) {
        let is_whole = self.function.epilogue_label.is_none() && !self.has_failed();
        let function = &mut self.function;
        if !is_whole || !self.facts.are_kept() || function.blocks.len() != 2 {
            return;
        }
        let (body, end) = (Block(1), function.end(Block::ENTRY));
        function.remove(function.last(Block::ENTRY));
        let mut cursor = function.forward(body);
        while let Some(id) = cursor.next(function) {
            function.move_before(id, end);
        }
        function.remove(function.end(body));
        function.blocks.truncate(1);
    }

    /// Gives an operation's value if it is known, and otherwise has it written.
    pub(super) fn specialise_operation(
        &mut self,
        inst: (Opcode, [Reg; 2], i32),
        kind: Kind,
        write: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let (opcode, operands, immediate) = inst;
        let question = Question { opcode, operands, immediate, kind };
        if !self.facts.are_kept() {
            return write(self);
        } else if let Some(bits) = self.evaluate(question) {
            return self.constant_of(kind, bits);
        }
        // Only what guards and addresses are made of is worth a fact.
        let is_wanted = matches!(opcode, G_AND | G_LSHR | G_TRUNC | G_FRAME_INDEX)
            && !operands.iter().any(|operand| operand.is_physical());
        if is_wanted && let Some(answer) = self.facts.recall(question) {
            return self.value(answer);
        }
        let value = write(self);
        if is_wanted {
            self.facts.learn(question, value.register, 0);
        }
        value
    }

    /// The bits of a NaN depend on the target, so one is never folded.
    fn evaluate(&self, question: Question) -> Option<i64> {
        let (Question { opcode, operands: [a, b], immediate, kind }, function) =
            (question, &self.function);
        let left = function.constant_value(a)?;
        let right = if b == Reg::NONE { 0 } else { function.constant_value(b)? };
        let kinds = [kind.machine(), function.kind_of(a).machine()];
        let bits = semantics::evaluate(opcode, kinds, left, right, immediate)?;
        let is_nan = match kind {
            Kind::F32 => f32::from_bits(bits as u32).is_nan(),
            Kind::F64 => f64::from_bits(bits as u64).is_nan(),
            _ => false,
        };
        (!is_nan).then_some(bits)
    }

    fn access_bytes(&self, opcode: Opcode, kind: Kind) -> u32 {
        match self.function.row(opcode).access_bytes {
            0 => kind.bytes(),
            bytes => bytes.into(),
        }
    }

    /// Gives a load's value if it is known, and otherwise writes it.
    pub(super) fn specialise_load(&mut self, kind: Kind, load: Inst) -> Value {
        if load.is(Mark::VOLATILE) {
            self.facts.forget_memory();
        }
        let is_plain = self.facts.are_kept() && self.is_reachable() && !load.is(Mark::VOLATILE);
        let question = load_question(&self.function, &load, load.opcode, kind).filter(|_| is_plain);
        let Some(question) = question else { return self.define(kind, load) };
        let bytes = self.access_bytes(load.opcode, kind);
        if let Some(bits) = self.read_data(question, bytes) {
            return self.constant_of(kind, bits);
        } else if let Some(answer) = self.facts.recall(question) {
            return self.value(answer);
        }
        let value = self.define(kind, load);
        self.facts.learn(
            question,
            value.register,
            if load.is(Mark::INVARIANT) { 0 } else { bytes },
        );
        value
    }

    fn read_data(&mut self, load: Question, bytes: u32) -> Option<i64> {
        let address =
            self.function.definition(load.operands[0]).filter(|_| !load.kind.is_vector())?;
        let Place::Data(start) = Some(address).filter(|it| it.opcode == G_CODE_ADDRESS)?.place()
        else {
            return None;
        };
        let (start, code) = (start.checked_add_signed(load.immediate)? as usize, self.sink.code());
        let found = code.written_from(start)?.get(..bytes as usize)?;
        let bits = found.iter().rev().fold(0, |bits, &byte| bits << 8 | i64::from(byte));
        let is_signed = matches!(load.opcode, G_SEXTLOAD8 | G_SEXTLOAD16 | G_SEXTLOAD32);
        let spare = if is_signed { 64 - 8 * bytes } else { 0 };
        Some(bits << spare >> spare)
    }

    /// Forgets the loads that a store may change, and learns what it wrote.
    pub(super) fn note_store(&mut self, kind: Kind, store: &Inst) {
        let bytes = self.access_bytes(store.opcode, kind);
        let (function, facts) = (&self.function, &mut self.facts);
        let is_plain = facts.are_kept() && !store.is(Mark::VOLATILE);
        let Some(written) = load_question(function, store, G_LOAD, kind).filter(|_| is_plain)
        else {
            return facts.forget_memory();
        };
        let slot_of = |question: &Question| {
            let address = function.definition(question.operands[0]);
            address.filter(|inst| inst.opcode == G_FRAME_INDEX).map(|inst| inst.immediate)
        };
        facts.keep_where(|Fact { question: read, bytes: read_bytes, .. }| {
            let lies_apart = read.immediate + i32::from(*read_bytes) <= written.immediate
                || written.immediate + bytes as i32 <= read.immediate;
            *read_bytes == 0
                || (read.operands == written.operands && lies_apart)
                || slot_of(read).zip(slot_of(&written)).is_some_and(|(one, other)| one != other)
        });
        if store.opcode == G_STORE && store.value().is_virtual() {
            facts.learn(written, store.value(), bytes);
        }
    }

    /// Asks whether a condition holds, and says whether the answer is to be turned round.
    fn relation(&mut self, condition: Reg) -> Option<(Question, bool)> {
        self.facts.are_kept().then_some(())?;
        let compare = self.function.definition(condition).filter(|inst| inst.opcode == G_ICMP);
        let (operands, number) = match compare {
            Some(compare) => ([compare.left(), compare.right()], compare.immediate),
            None => ([condition, self.i32(0).register], IntCondition::NotEqual as i32),
        };
        let question =
            Question { opcode: G_BRCOND, operands, immediate: number & !1, kind: Kind::S1 };
        operands.iter().all(|it| it.is_virtual()).then_some((question, number & 1 != 0))
    }

    /// Whether a condition holds, if it is a constant or an earlier branch has decided it.
    pub(super) fn decided(&mut self, condition: Reg) -> Option<bool> {
        if let Some(value) = self.function.constant_value(condition) {
            return self.specialises.then_some(value != 0);
        }
        let (question, is_negated) = self.relation(condition)?;
        let answer = self.facts.recall(question)?;
        Some((answer != Reg::NONE) != is_negated)
    }

    /// Notes that control only comes here if a condition does not hold.
    pub(super) fn note_failed(&mut self, condition: Reg) {
        if let Some((question, is_negated)) = self.relation(condition) {
            // Any register stands for yes.
            self.facts.learn(question, if is_negated { condition } else { Reg::NONE }, 0);
        }
    }
}
