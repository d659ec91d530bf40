//! The code written so far, and the branches in it that still wait for their destination.
//!
//! Waiting branches to one destination form a chain through their own offset fields, so they cost
//! no memory.

use super::Encoder;
use crate::arena::span_mut;
use crate::error::{Failure, Resource};
use crate::ir::{Place, linked};
use core::hint::black_box;
use core::ops::Range;

/// A place in the code that may be branched to before it is known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Symbol(pub(crate) u32);

const BOUND: u32 = 1 << 31;
const AWAITED: u32 = 1 << 30;

impl Symbol {
    /// Not placed, and not branched to. All its bits are zero.
    pub const NEW: Self = Self(0);

    /// Its offset in the code, once it is placed.
    pub const fn offset(self) -> Option<u32> {
        if self.0 & BOUND != 0 { Some(self.0 - BOUND) } else { None }
    }

    /// Whether a branch waits for it.
    pub const fn is_awaited(self) -> bool {
        self.0 & AWAITED != 0
    }

    /// For a reader of regions that writes no code: a number in place of an offset.
    #[cfg(feature = "workstation")]
    pub(crate) const fn named(name: u32, is_bound: bool) -> Self {
        Self(name | if is_bound { BOUND } else { AWAITED })
    }

    #[cfg(feature = "workstation")]
    pub(crate) fn name(self) -> Option<u32> {
        self.offset().or(self.last_branch())
    }

    fn last_branch(self) -> Option<u32> {
        self.is_awaited().then_some(self.0 & !AWAITED)
    }
}

pub struct Assembly<'a> {
    pub(crate) bytes: &'a mut [u8],
    pub(crate) length: &'a mut usize,
    /// The offset of the first of `bytes`. The code before it has left for an image.
    #[cfg(feature = "images")]
    pub(crate) origin: usize,
    pub(crate) encoder: &'static Encoder,
    pub(crate) far: bool,
    /// Called now and then during long work. False abandons it.
    pub(crate) step: Option<&'a dyn Fn() -> bool>,
}

/// Pointing this many branches at their destination takes less than a pass over a region.
const BRANCHES_PER_STEP: u32 = 4096;

/// Copies between slices of one length. For one instruction, a call to `memcpy` costs ten times as much.
#[inline(never)]
pub fn overwrite(to: &mut [u8], from: &[u8]) {
    match (to, from) {
        ([a, b], &[first, second]) => (*a, *b) = (first, second),
        ([a, b, c, d], &[first, second, third, fourth]) => {
            (*a, *b, *c, *d) = (first, second, third, fourth)
        }
        // The hint keeps this loop from becoming that call.
        (to, from) => to.iter_mut().zip(from).for_each(|(to, from)| *to = black_box(*from)),
    }
}

impl Assembly<'_> {
    pub fn length(&self) -> u32 {
        *self.length as u32
    }

    /// Lets the client feed its watchdog, or give up.
    #[inline]
    pub(crate) fn step(&self) -> Result<(), Failure> {
        let gives_up = linked::CONVENTIONS && self.step.is_some_and(|step| !step());
        if gives_up { Err(Failure::ABANDONED) } else { Ok(()) }
    }

    #[inline(always)]
    fn origin(&self) -> usize {
        core::cfg_select! {
            feature = "images" => { self.origin }
            _ => { 0 }
        }
    }

    /// The bytes at these offsets, which must be the current function's.
    #[inline(always)]
    pub fn span(&mut self, offsets: Range<usize>) -> &mut [u8] {
        let origin = self.origin();
        span_mut(self.bytes, offsets.start.wrapping_sub(origin)..offsets.end.wrapping_sub(origin))
    }

    /// What is written from an offset on, unless that has left.
    #[cfg(feature = "specialise")]
    pub(crate) fn written_from(&self, offset: usize) -> Option<&[u8]> {
        self.bytes.get(offset.checked_sub(self.origin())?..*self.length - self.origin())
    }

    /// What the code can still grow into.
    #[inline(always)]
    pub(super) fn room(&mut self) -> &mut [u8] {
        let start = *self.length - self.origin();
        self.bytes.get_mut(start..).unwrap_or_default()
    }

    /// Makes the code longer, or says that there is no room.
    pub fn extend_to(&mut self, length: usize) -> Result<(), Failure> {
        if length > (self.origin() + self.bytes.len()).min(Place::LARGEST as usize) {
            return Err(Failure::full(Resource::Code));
        }
        *self.length = length;
        Ok(())
    }

    #[inline(never)]
    pub fn append(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        let start = *self.length;
        self.extend_to(start.saturating_add(bytes.len()))?;
        overwrite(self.span(start..*self.length), bytes);
        Ok(())
    }

    /// Pads with zeros to a multiple of 1, 2, 4 or 8.
    pub fn align(&mut self, alignment: usize) -> Result<(), Failure> {
        self.append(&[0; 8][..self.length.wrapping_neg() & (alignment - 1) & 7])
    }

    /// Appends bytes at a multiple of 8, leaves room for code to follow, and gives their offset.
    pub fn append_data(&mut self, bytes: &[u8]) -> Result<u32, Failure> {
        self.align(8)?;
        let offset = self.length();
        self.append(bytes)?;
        self.align(4)?;
        Ok(offset)
    }

    /// Points the branch in the packet at `branch` to a symbol, now or when that is placed.
    pub fn link(&mut self, symbol: &mut Symbol, branch: u32) -> Result<(), Failure> {
        let destination = symbol.offset().or(symbol.last_branch()).unwrap_or(branch);
        self.redirect(branch, destination)?;
        if symbol.offset().is_none() {
            *symbol = Symbol(AWAITED | branch);
        }
        Ok(())
    }

    /// Places a symbol, and points the branches that wait for it there.
    pub fn bind(&mut self, symbol: &mut Symbol, offset: u32) -> Result<(), Failure> {
        let mut count = 0;
        while let Some(branch) = symbol.last_branch() {
            *symbol = self.redirect(branch, offset)?;
            count += 1;
            if count % BRANCHES_PER_STEP == 0 {
                self.step()?;
            }
        }
        *symbol = Symbol(BOUND | offset);
        Ok(())
    }

    /// Drops the code from an offset on, with the branches in it that wait for these symbols.
    pub(crate) fn roll_back(&mut self, offset: u32, symbols: &mut [Symbol]) {
        if self.length() == offset {
            return;
        }
        for symbol in symbols {
            while let Some(branch) = symbol.last_branch().filter(|&branch| branch >= offset) {
                *symbol = self.redirect(branch, branch).unwrap_or(Symbol::NEW);
            }
        }
        *self.length = offset as usize;
    }

    /// Gives the rest of the chain that the branch was in.
    fn redirect(&mut self, branch: u32, destination: u32) -> Result<Symbol, Failure> {
        if (branch as usize) < self.origin() {
            return Ok(Symbol::NEW);
        }
        let (relink, far) = (self.encoder.relink, self.far);
        match relink(
            self.span(branch as usize..*self.length),
            far,
            destination.wrapping_sub(branch) as i32,
        ) {
            None => Err(Failure::OUT_OF_REACH),
            Some(0) => Ok(Symbol::NEW),
            Some(distance) => Ok(Symbol(AWAITED | branch.wrapping_add_signed(distance))),
        }
    }
}
