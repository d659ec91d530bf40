//! The interpreter's address space: one run of bytes, and made-up addresses for what is in the code.

use super::{Interpreter, Routine, Stop};
use crate::ir::generic::*;
use crate::ir::{AlignmentHint, AtomicOp, Block, Inst, Place};
use crate::machine::DoubtfulAccesses;
use crate::semantics;
use alloc::vec::Vec;

/// A word for each helper, which holds the helper's address.
pub const HELPER_TABLE: u64 = 0x3000_0000;
/// A helper's address is this plus its index.
pub const HELPERS: u64 = 0x3100_0000;
const BLOCKS: i64 = 0x3200_0000;
/// Each table has a window of its own, so that an entry's address tells where its table starts.
const JUMP_TABLES: u64 = 0x4000_0000;
const WINDOW_BYTES: u64 = 1 << 16;

pub fn block_address(block: Block) -> i64 {
    BLOCKS + i64::from(block.0)
}

/// Little-endian bytes, which must end below 768 MiB.
#[derive(Clone)]
pub struct Memory {
    /// The address of the first byte.
    pub origin: u64,
    pub bytes: Vec<u8>,
}

impl Memory {
    pub fn end(&self) -> u64 {
        self.origin + self.bytes.len() as u64
    }

    pub fn at(&mut self, address: u64, length: usize) -> Result<&mut [u8], Stop> {
        let start = usize::try_from(address.wrapping_sub(self.origin)).ok();
        let bytes = start.and_then(|start| self.bytes.get_mut(start..)?.get_mut(..length));
        bytes.ok_or(Stop::OutOfBounds { address })
    }

    /// Up to 8 bytes, zero-extended.
    pub fn read(&mut self, address: u64, bytes: u32) -> Result<i64, Stop> {
        let bytes = self.at(address, bytes as usize)?.iter().rev();
        Ok(bytes.fold(0, |value, &byte| value << 8 | i64::from(byte)))
    }

    pub fn write(&mut self, address: u64, bytes: u32, value: i64) -> Result<(), Stop> {
        let length = bytes as usize;
        self.at(address, length)?.copy_from_slice(&value.to_le_bytes()[..length]);
        Ok(())
    }
}

/// Addresses that may be reached.
pub struct Extent {
    pub addresses: core::ops::Range<u64>,
    pub is_writable: bool,
}

impl Extent {
    /// Requires an access to lie in one of these, which are in order, if there are any.
    pub fn check(all: &[Self], address: u64, bytes: u64, writes: bool) -> Result<(), Stop> {
        let earlier = all.partition_point(|extent| extent.addresses.start <= address);
        let is_allowed = all[..earlier].last().is_some_and(|extent| {
            address.saturating_add(bytes) <= extent.addresses.end && (extent.is_writable || !writes)
        });
        if is_allowed || all.is_empty() { Ok(()) } else { Err(Stop::OutOfBounds { address }) }
    }
}

impl Interpreter<'_> {
    pub(super) fn place_address(&self, place: Place) -> Option<u64> {
        Some(match place {
            Place::Data(offset) => self.data_address + u64::from(offset),
            Place::JumpTable(start) => JUMP_TABLES + u64::from(start) * WINDOW_BYTES,
            Place::HelperSlot(index) => {
                HELPER_TABLE + u64::from(index * self.target.pointer_bytes())
            }
            _ => return None,
        })
    }

    /// An access's address and size.
    pub(super) fn locate(
        &self,
        routine: &Routine,
        inst: &Inst,
        base: i64,
    ) -> Result<(u64, u32), Stop> {
        let address = self.pointer(base.wrapping_add(inst.immediate.into()));
        let bytes = match ROWS[inst.opcode.index()].access_bytes {
            0 => routine.kind(inst.value()).bytes(),
            bytes => bytes.into(),
        };
        let writes = ROWS[inst.opcode.index()].defs == 0;
        Extent::check(self.extents, address, bytes.into(), writes)?;
        // A target with detours tests an access that is only likely to be aligned.
        let is_tested = self.target.machine.doubtful_accesses != DoubtfulAccesses::Split
            && match inst.hint() {
                _ if bytes == 16 => true,
                AlignmentHint::OfVector(_)
                    if self.target.vectors.reaches_anywhere(bytes, !writes) =>
                {
                    true
                }
                AlignmentHint::Likely(likely) | AlignmentHint::OfVector(likely) => {
                    u32::from(likely) >= bytes
                }
                hint => hint == AlignmentHint::Unlikely,
            };
        let is_strict = routine.is_legal && self.target.strict_alignment && !is_tested;
        let alignment = if is_strict { bytes } else { inst.alignment() };
        if self.checks_alignment && !address.is_multiple_of(alignment.max(1).into()) {
            return Err(Stop::Misaligned { address });
        }
        Ok((address, bytes))
    }

    pub(super) fn load(&mut self, routine: &Routine, inst: &Inst, base: i64) -> Result<i64, Stop> {
        let (address, bytes) = self.locate(routine, inst, base)?;
        let value = if (HELPER_TABLE..HELPERS).contains(&address) {
            (HELPERS + (address - HELPER_TABLE) / u64::from(self.target.pointer_bytes())) as i64
        } else if let Some(offset) = address.checked_sub(JUMP_TABLES) {
            let (start, within) = (offset / WINDOW_BYTES, offset % WINDOW_BYTES);
            let entry =
                usize::try_from(start + within / 4).ok().and_then(|at| routine.pool.get(at));
            block_address(entry.ok_or(Stop::OutOfBounds { address })?.block())
                - (address - within) as i64
        } else {
            self.memory.read(address, bytes)?
        };
        let spare = 64 - 8 * bytes;
        let is_signed = matches!(inst.opcode, G_SEXTLOAD8 | G_SEXTLOAD16 | G_SEXTLOAD32);
        Ok(if is_signed { value << spare >> spare } else { value })
    }

    /// An atomic update or swap, which gives what was there.
    pub(super) fn update(
        &mut self,
        routine: &Routine,
        inst: &Inst,
        [base, operand, new]: [i64; 3],
    ) -> Result<i64, Stop> {
        let (address, kind) = (self.pointer(base), routine.kind(inst.result()).machine());
        Extent::check(self.extents, address, kind.bytes().into(), true)?;
        if !address.is_multiple_of(kind.bytes().into()) {
            return Err(Stop::Misaligned { address });
        }
        let old = semantics::wrap(kind, self.memory.read(address, kind.bytes())?);
        let with = |opcode| semantics::evaluate(opcode, [kind; 2], old, operand, 0);
        let written = match inst.atomic().operation() {
            _ if inst.opcode == G_ATOMIC_CMPXCHG => Some(if old == operand { new } else { old }),
            Some(AtomicOp::Exchange) => Some(operand),
            Some(AtomicOp::Add) => with(G_ADD),
            Some(AtomicOp::Sub) => with(G_SUB),
            Some(AtomicOp::And) => with(G_AND),
            Some(AtomicOp::Or) => with(G_OR),
            Some(AtomicOp::Xor) => with(G_XOR),
            Some(AtomicOp::Min) => with(G_SMIN),
            Some(AtomicOp::Max) => with(G_SMAX),
            Some(AtomicOp::MinUnsigned) => with(G_UMIN),
            Some(AtomicOp::MaxUnsigned) => with(G_UMAX),
            None => None,
        };
        self.memory.write(address, kind.bytes(), written.ok_or(Stop::Unsupported(inst.opcode))?)?;
        Ok(old)
    }

    pub(super) fn store(
        &mut self,
        routine: &Routine,
        inst: &Inst,
        base: i64,
        value: i64,
    ) -> Result<(), Stop> {
        let (address, bytes) = self.locate(routine, inst, base)?;
        self.memory.write(address, bytes, value)
    }
}
