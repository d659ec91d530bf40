//! Proves that the shadow stack pointer of a C or Rust guest stays a multiple of 8, so that accesses
//! to its frames need no test of alignment.
//!
//! The global starts aligned and only the module can write it. So each function may assume that it
//! is aligned, provided that no function sets it to anything else: [`survey`] checks that.
//!
//! Memory: 3 bytes for each level of nesting.

use super::Body;
use crate::declarations::Declarations;
use crate::decode::entries::{Constant, Space};
use crate::decode::opcode::Kind;
use crate::decode::outline::Section;
use crate::features;
use crate::pace::Pace;
use crate::types::I32;
use thimble_core::arena::{Arena, List};

const I32_ADD: u8 = 0x6a;
const I32_SUB: u8 = 0x6b;
const I32_AND: u8 = 0x71;
/// Work is counted after this much of a body.
const BYTES_PER_BATCH: usize = 1024;

/// The global that linkers make the stack pointer, if it starts aligned and is not exported.
pub(crate) fn candidate(module: &Declarations<'_>, pace: &Pace<'_>) -> Option<usize> {
    let outline = &module.outline;
    let global = outline.imported(Space::Global);
    module.globals.get(global).filter(|row| row.mutable != 0 && module.memory.is_some())?;
    let mut reader = outline.reader(Section::Global);
    reader.description(Space::Global);
    let starts_aligned = matches!(reader.constant(), Constant::Bits(I32, bits) if bits % 8 == 0);
    reader = outline.reader(Section::Export);
    let is_exported = (0..outline.count(Section::Export)).any(|_| {
        pace.spend(1);
        let export = reader.export();
        export.space == Space::Global && export.index == global
    });
    (starts_aligned && !is_exported).then_some(global)
}

/// The locals that hold a frame's address at some point. A set of them is a bit for each.
#[derive(Clone, Default)]
pub(crate) struct FrameLocals {
    locals: heapless::Vec<u16, 8, u8>,
    /// Those that hold something else at another.
    spoilt: u8,
}

impl FrameLocals {
    /// Those that always hold a multiple of 8.
    pub fn aligned(&self) -> impl Iterator<Item = u16> {
        let numbered = self.locals.iter().enumerate();
        numbered.filter(|(bit, _)| self.spoilt >> bit & 1 == 0).map(|(_, &local)| local)
    }

    #[inline(always)]
    fn bit(&self, local: u16) -> u8 {
        self.locals.iter().position(|&known| known == local).map_or(0, |position| 1 << position)
    }
}

#[derive(Clone, Copy)]
struct Frame {
    is_loop: bool,
    /// What is aligned at a loop's head, or on the way round an `if`'s open arm.
    at_start: u8,
    /// What is aligned at every branch to its end.
    at_end: u8,
}

/// Two bits for each of the top operands, the topmost lowest. Zero says nothing.
type Operands = u32;
const ALIGNED: Operands = 1;
/// Worth following through a local. A constant is not, as it often starts a counter, and nor is an
/// address within a frame, as it often starts a walk. Either would cost another scan.
const FOLLOWED: Operands = 2;

struct Survey<'a> {
    global: usize,
    frames: List<'a, Frame>,
    found: FrameLocals,
    /// Those that some loop is seen to spoil.
    broken: u8,
}

/// Finds the body's frame locals. False unless it is seen to keep the global aligned.
#[inline(never)]
pub(crate) fn survey(
    body: &mut Body<'_, '_>,
    global: Option<usize>,
    arena: &mut Arena<'_>,
    pace: &Pace<'_>,
) -> bool {
    let Some(global) = global.filter(|_| body.summary.uses_first_global) else { return true };
    let Ok(frames) = arena.scope().list(body.summary.deepest + 1) else { return false };
    let mut survey = Survey { global, frames, found: FrameLocals::default(), broken: 0 };
    // Each scan but the last breaks one more local, and there are eight at most.
    loop {
        let broken = survey.broken;
        if survey.scan(body, pace).is_none() {
            return false;
        }
        if survey.broken == broken {
            body.frame_locals = survey.found;
            return true;
        }
    }
}

impl Survey<'_> {
    fn branch(&mut self, depth: usize, aligned: u8) -> Option<()> {
        let frame = self.frames.iter_mut().nth_back(depth)?;
        frame.at_end &= aligned;
        self.broken |= if frame.is_loop { frame.at_start & !aligned } else { 0 };
        Some(())
    }

    fn scan(&mut self, body: &Body<'_, '_>, pace: &Pace<'_>) -> Option<()> {
        let mut reader = body.reader.clone();
        let (mut aligned, mut operands, trusted) = (0u8, 0, !self.broken);
        // Bit `local % 32` is set for each local that may have held any value so far.
        let mut used = u32::MAX.checked_shl(body.parameters as u32).map_or(u32::MAX, |rest| !rest);
        self.frames.push(Frame { is_loop: false, at_start: u8::MAX, at_end: u8::MAX }).ok()?;
        let mut counted_up_to = reader.position;
        loop {
            if reader.position >= counted_up_to {
                counted_up_to = reader.position + BYTES_PER_BATCH;
                pace.spend(BYTES_PER_BATCH / 4).then_some(())?;
            }
            let operator = reader.operator();
            operands = match operator.kind {
                Kind::LocalGet => {
                    let is_aligned = self.found.bit(reader.u32() as u16) & aligned != 0;
                    operands << 2 | if is_aligned { ALIGNED | FOLLOWED } else { 0 }
                }
                Kind::LocalSet | Kind::LocalTee => {
                    let local = reader.u32() as u16;
                    let mut bit = self.found.bit(local);
                    if operands & 3 != ALIGNED | FOLLOWED {
                        (aligned, self.found.spoilt) = (aligned & !bit, self.found.spoilt | bit);
                        used |= 1 << (local % 32);
                    } else if bit == 0 && self.found.locals.push(local).is_ok() {
                        bit = self.found.bit(local);
                        self.found.spoilt |= if used >> (local % 32) & 1 != 0 { bit } else { 0 };
                        aligned |= bit;
                    } else {
                        aligned |= bit;
                    }
                    if operator.kind == Kind::LocalSet { operands >> 2 } else { operands }
                }
                Kind::I32Const => {
                    let value = reader.i32();
                    operands << 2 | u32::from(value % 8 == 0) | u32::from(value < 0) << 1
                }
                Kind::Binary => {
                    let (left, right) = (operands >> 2 & 3, operands & 3);
                    let result = match operator.code {
                        I32_ADD => left & right,
                        I32_SUB => left & (right | FOLLOWED),
                        I32_AND => left | right,
                        _ => 0,
                    };
                    operands >> 4 << 2 | result
                }
                Kind::Unary | Kind::Load => {
                    reader.skip_immediates(operator);
                    operands & !3
                }
                Kind::GlobalGet => {
                    operands << 2
                        | if reader.index() == self.global { ALIGNED | FOLLOWED } else { 0 }
                }
                Kind::GlobalSet => {
                    (reader.index() != self.global || operands & ALIGNED != 0).then_some(0)?
                }
                Kind::Block | Kind::Loop | Kind::If => {
                    reader.skip_immediates(operator);
                    let is_loop = operator.kind == Kind::Loop;
                    aligned &= if is_loop { trusted } else { u8::MAX };
                    let at_start = if operator.kind == Kind::Block { u8::MAX } else { aligned };
                    self.frames
                        .push(Frame { is_loop, at_start, at_end: u8::MAX })
                        .ok()
                        .map(|_| 0)?
                }
                // Its clauses are reached from anywhere inside, so they get only what always holds.
                Kind::TryTable if features::EXCEPTIONS => {
                    reader.block_type();
                    for _ in 0..reader.count() {
                        pace.spend(1).then_some(())?;
                        reader.catch();
                        self.branch(reader.index(), aligned & trusted)?;
                    }
                    let frame = Frame { is_loop: false, at_start: u8::MAX, at_end: u8::MAX };
                    self.frames.push(frame).ok().map(|_| 0)?
                }
                Kind::Else => {
                    let frame = self.frames.last_mut()?;
                    frame.at_end &= aligned;
                    aligned = core::mem::replace(&mut frame.at_start, u8::MAX);
                    0
                }
                Kind::End => {
                    let frame = self.frames.pop()?;
                    if self.frames.is_empty() {
                        self.broken |= if body.summary.has_tries { self.found.spoilt } else { 0 };
                        return Some(());
                    }
                    aligned &= if frame.is_loop { u8::MAX } else { frame.at_start & frame.at_end };
                    0
                }
                Kind::Branch | Kind::BranchIf | Kind::BranchTable => {
                    let others =
                        if operator.kind == Kind::BranchTable { reader.index() } else { 0 };
                    for case in 0..=others {
                        (case == 0 || pace.spend(1)).then_some(())?;
                        self.branch(reader.index(), aligned)?;
                    }
                    // Anything holds of code that is never reached.
                    aligned |= if operator.kind == Kind::BranchIf { 0 } else { u8::MAX };
                    0
                }
                Kind::Return
                | Kind::Unreachable
                | Kind::ReturnCall
                | Kind::ReturnCallIndirect
                | Kind::Throw
                | Kind::ThrowRef => {
                    reader.skip_immediates(operator);
                    aligned = u8::MAX;
                    0
                }
                Kind::Illegal => return None,
                _ => {
                    reader.skip_immediates(operator);
                    0
                }
            };
        }
    }
}
