//! Lets a counted inner loop test the interrupt flag once for a strip of rounds.
//!
//! The loop runs until its counter meets the strip's end, which lies on the operand stack below it. An
//! outer loop tests the flag and works that end out, so that the last strip ends where the loop would.
//! A counter that misses its bound still meets the end of every strip.

use super::Translator;
use super::labels::Destination;
use crate::decode::Reader;
use crate::decode::opcode::Kind;
use thimble_core::{BinaryOp, IntCondition, Label, Value};

const ROUNDS_PER_STRIP: u32 = 128;
/// A loop that is known to make no more rounds needs no test at all.
const MOST_KNOWN_ROUNDS: u32 = 1024;
/// In a longer loop the test hardly counts.
const LONGEST_BYTES: usize = 400;
const LARGEST_STEP: u32 = 1 << 16;
const EMPTY_BLOCK_TYPE: u8 = 0x40;
const I32_NE: u8 = 0x47;
const I32_ADD: u8 = 0x6a;
/// The most operators that a loop's count takes, with its branch.
const LONGEST_COUNT: usize = 7;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Token {
    Get(u16),
    Tee(u16),
    Constant(i32),
    Add,
    Differs,
    Other,
}

/// How a loop ends: it adds `step` to its counter, and goes round unless that equals the bound.
#[derive(Clone, Copy)]
struct Count {
    counter: u16,
    step: i32,
    /// A local or a constant.
    bound: Token,
}

/// Reads the rest of a loop, if it has no loop inside and its only way round is such a count.
#[inline(never)]
fn count_of(mut body: Reader<'_>, plain_locals: usize) -> Option<Count> {
    let (mut recent, end) = ([Token::Other; LONGEST_COUNT - 1], body.position + LONGEST_BYTES);
    // Bit `local % 64` is set for each local that is written, and for each that is written again.
    let (mut depth, mut written, mut rewritten) = (0, 0_u64, 0_u64);
    while body.position < end {
        let operator = body.operator();
        let token = match operator.kind {
            Kind::LocalGet => Token::Get(body.u32() as u16),
            Kind::LocalSet | Kind::LocalTee => {
                let local = body.u32() as u16;
                rewritten |= written & 1 << (local % 64);
                written |= 1 << (local % 64);
                if operator.kind == Kind::LocalTee { Token::Tee(local) } else { Token::Other }
            }
            Kind::I32Const => Token::Constant(body.i32()),
            Kind::Binary if operator.code == I32_ADD => Token::Add,
            Kind::Binary if operator.code == I32_NE => Token::Differs,
            Kind::Branch | Kind::BranchIf if body.index() != depth => Token::Other,
            Kind::BranchIf if depth == 0 && body.operator().kind == Kind::End => {
                let count = Count::from_last(recent)?;
                let changes = |set: u64, local: u16| {
                    usize::from(local) >= plain_locals || set >> (local % 64) & 1 != 0
                };
                let moves = matches!(count.bound, Token::Get(bound) if changes(written, bound));
                return (!moves && !changes(rewritten, count.counter)).then_some(count);
            }
            Kind::Branch | Kind::BranchIf | Kind::BranchTable | Kind::Loop | Kind::TryTable => {
                break;
            }
            kind => {
                depth += usize::from(matches!(kind, Kind::Block | Kind::If));
                depth = depth.checked_sub((kind == Kind::End).into())?;
                body.skip_immediates(operator);
                Token::Other
            }
        };
        recent.copy_within(1.., 0);
        recent[LONGEST_COUNT - 2] = token;
    }
    None
}

impl Count {
    fn from_last(tokens: [Token; LONGEST_COUNT - 1]) -> Option<Self> {
        use Token::*;
        let (read, step, counter, bound) = match tokens {
            [_, _, Get(read), Constant(step), Add, Tee(counter)] => {
                (read, step, counter, Constant(0))
            }
            [
                Get(read),
                Constant(step),
                Add,
                Tee(counter),
                bound @ (Get(_) | Constant(_)),
                Differs,
            ]
            | [bound @ Get(_), Get(read), Constant(step), Add, Tee(counter), Differs] => {
                (read, step, counter, bound)
            }
            _ => return None,
        };
        (read == counter && (1..=LARGEST_STEP).contains(&step.unsigned_abs())).then_some(Self {
            counter,
            step,
            bound,
        })
    }
}

/// What a loop's head does about interrupts.
pub(super) enum Rhythm {
    EveryRound,
    EveryStrip,
    Never,
}

impl Translator<'_, '_, '_> {
    /// The values of a loop's counter and bound, and its step. Its operators start at `position`.
    fn count_at(&mut self, position: usize) -> Option<(Value, Value, i32)> {
        self.environment.pace.spend(LONGEST_BYTES / 4);
        let body = Reader::new(self.module.outline.wasm, position);
        let Count { counter, step, bound } = count_of(body, self.plain_locals)?;
        let bound = match bound {
            Token::Get(local) => self.builder.get(self.variables.resident(local.into())),
            Token::Constant(bound) => self.builder.i32(bound),
            _ => return None,
        };
        Some((self.builder.get(self.variables.resident(counter.into())), bound, step))
    }

    /// Decides for the loop whose type has just been read. For strips it pushes an operand.
    #[inline(never)]
    pub(super) fn choose_rhythm(&mut self) -> Rhythm {
        let is_plain =
            self.module.outline.wasm.get(self.reader.mark + 1) == Some(&EMPTY_BLOCK_TYPE);
        let count = is_plain.then(|| self.count_at(self.reader.position)).flatten();
        let Some((counter, bound, step)) = count else { return Rhythm::EveryRound };
        let [first, last] = [counter, bound].map(|it| self.builder.constant_value(it));
        if let Some((first, last)) = first.zip(last) {
            let distance = (last.wrapping_sub(first) as i32).wrapping_mul(step.signum()) as u32;
            let rounds = distance / step.unsigned_abs();
            if distance.is_multiple_of(step.unsigned_abs())
                && (1..=MOST_KNOWN_ROUNDS).contains(&rounds)
            {
                return Rhythm::Never;
            }
        }
        if !step.unsigned_abs().is_power_of_two() {
            return Rhythm::EveryRound;
        }
        self.progress.strip = self.reader.position as u32;
        self.push(counter);
        Rhythm::EveryStrip
    }

    fn strip_head(&mut self) -> Label {
        let frame = self.nesting.frame(0);
        self.label(frame.landing(), Destination::new(frame.row, usize::from(frame.height) - 1))
    }

    /// Adds the head of the outer loop, once the block is open.
    #[inline(never)]
    pub(super) fn begin_strip(&mut self) {
        let head = self.strip_head();
        self.builder.bind_loop(head);
        self.check_in();
        let Some((counter, bound, step)) = self.count_at(self.progress.strip as usize) else {
            return;
        };
        let builder = &mut *self.builder;
        let mask = builder.i32(((ROUNDS_PER_STRIP - 1) * step.unsigned_abs()) as i32);
        let stride = builder.i32(step);
        let next = builder.add(counter, stride);
        let (from, to, onward) =
            if step > 0 { (next, bound, BinaryOp::Add) } else { (bound, next, BinaryOp::Sub) };
        let distance = builder.binary(BinaryOp::Sub, to, from);
        let distance = builder.binary(BinaryOp::And, distance, mask);
        let end = builder.binary(onward, next, distance);
        self.place(self.height - 1, end);
    }

    /// Stands for the branch that goes round.
    #[inline(never)]
    pub(super) fn go_round_in_strips(&mut self) {
        let frame = self.nesting.frame(0);
        let Some((counter, bound, _)) = self.count_at(self.progress.strip as usize) else { return };
        let end = self.peek(usize::from(frame.height) - 1);
        for (last, head) in [(end, self.label_of(0)), (bound, self.strip_head())] {
            let differs = self.builder.compare(IntCondition::NotEqual, counter, last);
            self.builder.branch_if(differs, head);
        }
    }
}
