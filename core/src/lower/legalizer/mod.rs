//! Legalisation: rewrites whatever the target cannot select, and lowers calls.
//!
//! Requires:   SSA, with the blocks in any order.
//! Guarantees: every generic instruction has a total pattern, every virtual register in use has a
//!             type with a class, and no access can fault for its alignment. No block is added.
//! Memory:     4 bytes a virtual register where `I64` is split.
//!
//! A replacement may itself be illegal: the walk goes back over it. Each step moves toward fewer
//! bits or more basic operations, so that ends.

mod calls;
mod convention;
mod expand;
mod memory;
mod split;

pub use convention::{Assigner, Location};

use crate::arena::{Arena, List};
use crate::edit::Inserter;
use crate::error::Failure;
use crate::ir::generic::{self, *};
use crate::ir::{Block, ClassId, Function, Inst, InstId, Kind, Opcode, Reg, linked};
use crate::machine::definition::{Group, Support};
use core::ops::{Deref, DerefMut};

struct Legalizer<'r, 'f, 'a> {
    inserter: Inserter<'r, 'f>,
    /// The integer type of a pointer.
    pointer: Kind,
    /// Some value may be twice as wide as a pointer.
    has_doubles: bool,
    /// The low and high half of each split register, as far as any has been named.
    halves: List<'a, [Reg; 2]>,
    /// How many parameters have been placed, and what they left free.
    parameters: (usize, Assigner),
}

impl<'r, 'f> Deref for Legalizer<'r, 'f, '_> {
    type Target = Inserter<'r, 'f>;

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.inserter
    }
}

impl DerefMut for Legalizer<'_, '_, '_> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.inserter
    }
}

pub fn run(function: &mut Function, scratch: &mut Arena) -> Result<(), Failure> {
    let target = function.target;
    let lacks = |kind: Kind| target.classes[kind as usize & 3] == ClassId::NONE;
    let pointer = target.machine.pointer.machine();
    if linked::TEXT && target.vectors.class() == ClassId::NONE && function.has_vectors() {
        return Err(Failure::unsupported(G_VECTOR_UNARY));
    }
    let mut kinds_seen = 0;
    if pointer == Kind::I32 || lacks(Kind::F64) {
        for register in function.registers.iter_mut() {
            kinds_seen |= register.kind as u8;
            if register.kind.is_float() && lacks(register.kind) {
                register.kind = register.kind.integer();
            }
        }
    }
    let splits = lacks(Kind::I64);
    let mut legalizer = Legalizer {
        halves: scratch.list(if splits { function.registers.capacity() } else { 0 })?,
        inserter: Inserter::new(function, InstId::NONE),
        pointer,
        has_doubles: pointer == Kind::I32 && kinds_seen & Kind::I64 as u8 != 0,
        parameters: (0, Assigner::default()),
    };
    legalizer.splits = splits;
    legalizer.function.block_ids().try_for_each(|block| legalizer.walk(block))
}

impl Legalizer<'_, '_, '_> {
    #[inline(never)]
    fn walk(&mut self, block: Block) -> Result<(), Failure> {
        let mut id = self.function.first(block);
        loop {
            id = self.next_doubtful(id);
            let inst = &self.function[id];
            let (previous, next, inst) = (inst.previous(), inst.next(), inst.detached());
            self.start(id);
            match inst.opcode {
                BLOCK_END => return self.status(),
                // It is common, and what it becomes is legal.
                G_CHECKED_ADDRESS => self.checked_address(&inst),
                _ if self.is_legal(&inst) => {}
                _ => {
                    self.rewrite(&inst);
                    self.status().inspect_err(|_| self.function.positions.blame(id))?;
                    self.function.remove(id);
                    id = self.function[previous].next();
                    continue;
                }
            }
            id = next;
        }
    }

    /// Skips what is plainly legal, which is nearly everything.
    #[inline(never)]
    fn next_doubtful(&self, mut id: InstId) -> InstId {
        let function = &*self.function;
        let is_wide = |register: Reg| {
            function.registers.get(register.index()).is_some_and(|row| row.kind.bytes() == 8)
        };
        loop {
            let inst = &function[id];
            let is_doubtful = match SUPPORT.get(inst.opcode.index()) {
                None | Some(Support::Everywhere) => false,
                Some(Support::Varies) => true,
                Some(Support::IfAligned) => {
                    function.target.strict_alignment
                        && inst.alignment() < if is_wide(inst.value()) { 8 } else { 4 }
                        && function.row(inst.opcode).access_bytes != 1
                }
            };
            if is_doubtful
                || (self.has_doubles && (is_wide(inst.result()) || is_wide(inst.source())))
            {
                return id;
            }
            id = inst.next();
        }
    }

    #[inline(always)]
    fn is_legal(&mut self, inst: &Inst) -> bool {
        let [first, second, ..] = inst.slots;
        match inst.opcode {
            G_PARAMETER | G_BRJT => false,
            G_CALL | G_CALL_INDIRECT | G_RETURN => self.is_lowered(inst),
            G_TAIL_CALL | G_TAIL_CALL_INDIRECT if linked::FULL_CALLS => self.is_lowered(inst),
            opcode if opcode.index() >= generic::COUNT => true,
            opcode => {
                let kinds = (self.kind(first), self.kind(second));
                match opcode {
                    _ if kinds.0.is_vector() => true,
                    _ if opcode.is_in(Group::Access) && self.may_be_misaligned(inst) => false,
                    _ if opcode.is_in(Group::Access) && kinds.0.bytes() <= self.pointer.bytes() => {
                        true
                    }
                    G_TRUNC if self.function.kind_of(first) == Kind::S1 => false,
                    G_BITCAST if kinds.0 == kinds.1 => false,
                    _ => self.has_pattern(opcode, kinds.0, kinds.1),
                }
            }
        }
    }

    /// Whether an operation can be selected, given the types of its first two registers.
    #[inline(never)]
    fn has_pattern(&mut self, opcode: Opcode, first: Kind, second: Kind) -> bool {
        if self.splits && (first == Kind::I64 || second == Kind::I64) {
            return false;
        }
        !opcode.needs_selection() || self.function.target.legal.allows(opcode, first, second)
    }

    /// The same for an operation on one type.
    #[inline(never)]
    fn has(&mut self, opcode: Opcode, kind: Kind) -> bool {
        self.has_pattern(opcode, kind, kind)
    }

    /// Writes a replacement, which the walk then puts in the instruction's place.
    #[inline(never)]
    fn rewrite(&mut self, inst: &Inst) {
        let [result, operand, ..] = inst.slots;
        match inst.opcode {
            G_PARAMETER => self.parameter(inst),
            G_CALL | G_CALL_INDIRECT | G_RETURN => self.call_or_return(inst),
            G_TAIL_CALL | G_TAIL_CALL_INDIRECT if linked::FULL_CALLS => self.tail_call(inst),
            opcode if linked::ATOMICS && opcode.is_in(Group::Atomic) => {
                self.fail(Failure::unsupported(opcode));
            }
            G_VECTOR_CALL if linked::VECTORS => self.call_helper(inst),
            G_BRJT => self.jump_table(inst),
            G_TRUNC if self.function.kind_of(result) == Kind::S1 => {
                let low = self.convert(G_TRUNC, Kind::I32, operand);
                let bit = self.with(G_AND, low, 1);
                self.finish(result, bit);
            }
            opcode if opcode.is_in(Group::Access) => self.access(inst),
            _ => {
                let is_wide = self.kind(result).bytes() == 8 || self.kind(operand).bytes() == 8;
                if self.pointer == Kind::I32 && is_wide && self.split(inst) {
                    return;
                }
                match self.expand(inst) {
                    Some(value) => self.finish(result, value),
                    None => self.call_helper(inst),
                }
            }
        }
    }
}
