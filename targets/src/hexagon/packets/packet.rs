//! A packet being filled: what may join it, and what may move above it.

use super::super::encode::members;
use super::super::forms::*;
use super::super::instructions::*;
use super::super::layout::CONTROL;
use super::super::registers::{ALIGNED, SCRATCH};
use super::super::usage::Usage;
use super::memory::{ACCESSES, conflict, is_harmless, is_in_frame};
use super::rules::{Set, reads, set_of, writes};
use thimble_core::ir::{Function, Inst, InstId, Mark, Opcode, Reg, Row, flag};

/// How an instruction can be in a packet.
#[derive(Clone, Copy)]
pub enum Form {
    Plain,
    /// As another row, which reads a result of the packet.
    New(Opcode),
    /// Under the condition on which control goes on.
    Guarded(Condition),
    /// A `mux`, as transfers on a new predicate.
    Arms,
    /// An access under a test of its alignment, which may be new, with or without its own jump.
    Tested {
        new: bool,
        jumps: bool,
    },
}

/// An instruction that is looking for a packet.
pub struct Candidate {
    pub inst: Inst,
    pub row: &'static Row,
    pub reads: Set,
    pub writes: Set,
    /// It is an access whose alignment is tested, so it needs a jump to its detour.
    pub is_tested: bool,
    /// It is a trap that may come back, to the end of its packet.
    pauses: bool,
    /// It may run on a path that did not ask for it, if its result is not needed there.
    harmless: bool,
    /// See [`Packet::accesses`].
    accesses: u16,
}

#[inline(always)]
fn accesses(inst: &Inst, row: &Row) -> u16 {
    if inst.is(Mark::VOLATILE) { ACCESSES } else { row.flags & ACCESSES }
}

#[inline(always)]
pub fn pauses(function: &Function, inst: &Inst) -> bool {
    inst.is(Mark::TRAPS) && function.convention().pauses(inst.immediate as u32)
}

impl Candidate {
    #[inline(always)]
    pub fn new(function: &Function, inst: &Inst, is_tested: bool) -> Self {
        let row = row(inst.opcode);
        // Setting the sticky overflow bit is an effect too.
        let harmless = !row.has(flag::OBSERVABLE)
            && row.implicit_defs() == 0
            && !is_tested
            && (!row.has(flag::LOADS) || is_harmless(function, inst));
        let (reads, accesses) = (reads(inst), accesses(inst, row));
        let writes = writes(inst) | if is_tested { set_of(SCRATCH) } else { 0 };
        let pauses = pauses(function, inst);
        Self { inst: inst.detached(), row, reads, writes, is_tested, pauses, harmless, accesses }
    }
}

impl Candidate {
    /// Notes that a load reads nothing that an earlier store has written, unless it is a reload.
    pub fn free_load(&mut self) {
        if self.accesses == flag::LOADS && !is_in_frame(&self.inst) {
            self.accesses = 0;
        }
    }
}

impl Form {
    /// Turns `last` into this form. Says whether another instruction, `earlier`, comes with it.
    #[inline(always)]
    pub fn write(self, earlier: &mut Inst, last: &mut Inst) -> Option<bool> {
        let mut has_earlier = false;
        let condition = match self {
            Form::Plain => return Some(false),
            Form::New(opcode) => {
                last.opcode = opcode;
                return Some(false);
            }
            Form::Guarded(condition) => condition,
            Form::Tested { new, jumps } => {
                let detour = if new { PS_detournew } else { PS_detour };
                earlier.overwrite(&Inst::new(detour, [ALIGNED], 0));
                has_earlier = jumps;
                last.opcode = unpredicated_access(last.opcode)?;
                Condition { predicate: ALIGNED, negated: false, new }
            }
            Form::Arms => {
                let chosen = Condition { predicate: last.slots[1], negated: false, new: true };
                let [first, second] = &mux_arms(last)?;
                let moves = |arm: &Inst| arm.slots[0] != arm.slots[1];
                earlier.overwrite(first);
                has_earlier = moves(first) && moves(second);
                guard(earlier, chosen)?;
                last.overwrite(if moves(second) { second } else { first });
                moves(last).then_some(())?;
                Condition { negated: moves(second), ..chosen }
            }
        };
        guard(last, condition).map(|()| has_earlier)
    }
}

#[derive(Clone, Copy)]
pub struct Packet {
    pub first: InstId,
    pub last: InstId,
    /// The first terminator, or `NONE`. Whatever else joins goes before it.
    pub exit: InstId,
    pub usage: Usage,
    pub reads: Set,
    pub writes: Set,
    /// Registers whose values are needed where its branches and traps go.
    pub needed_outside: Set,
    /// Registers that are still read after whatever joins: by a terminator, or in a detour.
    read_last: Set,
    /// The condition under which control goes on, if one predicate says it all.
    goes_on: Option<Condition>,
    /// The condition under which its tested accesses need no detour.
    aligned: Option<Condition>,
    branches: bool,
    pauses: bool,
    /// Whether it loads and whether it stores, as flags. A volatile access counts as both.
    accesses: u16,
    /// Something in it must have happened by the time of a later trap.
    pub observable: bool,
}

impl Packet {
    #[inline(always)]
    pub const fn new(usage: Usage) -> Self {
        Self {
            first: InstId::NONE,
            last: InstId::NONE,
            exit: InstId::NONE,
            usage,
            reads: 0,
            writes: 0,
            needed_outside: 0,
            read_last: 0,
            goes_on: None,
            aligned: None,
            branches: false,
            pauses: false,
            accesses: 0,
            observable: false,
        }
    }

    /// Takes note of a new member, which reads and writes these registers.
    #[inline(always)]
    pub fn record(&mut self, inst: &Inst, id: InstId, reads: Set, writes: Set) {
        let row = row(inst.opcode);
        self.reads |= reads;
        self.writes |= writes;
        self.accesses |= accesses(inst, row);
        self.observable |= self.accesses & flag::STORES != 0;
        if self.branches {
            self.goes_on = self.goes_on.filter(|goes_on| set_of(goes_on.predicate) & writes == 0);
        }
        if !row.has(CONTROL) && row.format & IF == 0 {
            return;
        }
        let condition = Condition::of(inst);
        if row.has(flag::DETOURS) {
            self.aligned = condition.map(Condition::opposite);
        } else if row.has(flag::BRANCHES) {
            self.goes_on = condition.filter(|_| !self.branches).map(Condition::opposite);
            (self.branches, self.observable) = (true, true);
        } else if condition.is_some() && condition == self.aligned {
            self.read_last |= reads & !set_of(ALIGNED);
        }
        if row.has(flag::BARRIER) || (row.has(flag::BRANCHES) && !inst.is(Mark::TRAPS)) {
            self.read_last |= reads;
            self.exit = if self.exit == InstId::NONE { id } else { self.exit };
        }
    }

    /// Notes that its last branch may come back. All that joins or passes it then runs before the
    /// pause, which overwrites the scratch register.
    pub fn note_pause(&mut self) {
        (self.pauses, self.goes_on) = (true, None);
        self.needed_outside |= set_of(SCRATCH);
    }

    /// Only one of a packet's jumps is taken. So a pause would skip a later one, and a detour a pause.
    #[inline(always)]
    pub fn admits(&self, candidate: &Candidate) -> bool {
        !(self.pauses && (candidate.row.has(CONTROL) || candidate.is_tested)
            || candidate.pauses && (self.aligned.is_some() || self.writes & set_of(SCRATCH) != 0))
    }

    /// Whether a candidate can run whichever way this packet's branches go.
    #[inline(always)]
    fn can_speculate(&self, candidate: &Candidate) -> bool {
        !self.branches || (candidate.harmless && candidate.writes & self.needed_outside == 0)
    }

    /// Whether some member's access must come before the candidate's. With `beside`, only those
    /// count that the order within a packet does not serve.
    #[inline(always)]
    fn conflicts(&self, function: &Function, candidate: &Candidate, beside: bool) -> bool {
        candidate.accesses != 0
            && self.accesses != 0
            && (self.accesses | candidate.accesses) & flag::STORES != 0
            && self.has_conflict(function, candidate, beside)
    }

    #[inline(never)]
    fn has_conflict(&self, function: &Function, candidate: &Candidate, beside: bool) -> bool {
        // A load sees memory as it was before its packet, and a detour runs after its packet.
        let is_in_order = beside
            && candidate.row.has(flag::STORES)
            && !candidate.inst.is(Mark::VOLATILE)
            && self.aligned.is_none();
        members(function, self.first).any(|one| {
            row(one.opcode).has(ACCESSES)
                && (!is_in_order || one.is(Mark::VOLATILE))
                && conflict(function, one, &candidate.inst)
        })
    }

    /// Whether a candidate, which comes later in program order, may go in an earlier packet.
    #[inline(always)]
    pub fn lets_pass(&self, function: &Function, candidate: &Candidate) -> bool {
        if candidate.reads & self.writes | candidate.writes & (self.reads | self.writes) != 0 {
            return false;
        }
        let is_free = if candidate.row.has(CONTROL | flag::EFFECTS) {
            candidate.inst.is(Mark::TRAPS)
                && !candidate.row.has(flag::BARRIER)
                && !self.observable
                && !candidate.pauses
        } else {
            self.can_speculate(candidate)
        };
        is_free && !self.conflicts(function, candidate, false)
    }

    /// Whether a candidate that may pass this packet could as well join it as it is.
    #[inline(always)]
    pub fn takes_plainly(&self, candidate: &Candidate) -> bool {
        self.exit == InstId::NONE && !candidate.is_tested && !candidate.row.has(flag::EFFECTS)
    }

    /// The form in which a candidate can join, if there are slots for it. It has `passed` if
    /// [`Self::lets_pass`] says so.
    #[inline(never)]
    pub fn form_for(
        &self,
        function: &Function,
        candidate: &Candidate,
        passed: bool,
    ) -> Option<Form> {
        let form = if candidate.is_tested {
            self.tested_form(candidate)?
        } else {
            self.untested_form(function, candidate)?
        };
        (passed || !self.conflicts(function, candidate, true)).then_some(form)
    }

    #[inline(always)]
    fn untested_form(&self, function: &Function, candidate: &Candidate) -> Option<Form> {
        let fresh = candidate.reads & self.writes;
        if candidate.writes & self.writes != 0 {
            return None;
        }
        if !candidate.row.has(CONTROL) {
            let splits_terminators = self.exit != InstId::NONE
                && function.is_terminator(&function[function[self.exit].previous()]);
            if splits_terminators || candidate.writes & self.read_last != 0 {
                return None;
            }
            if !self.can_speculate(candidate) {
                let can_guard = fresh == 0 && first_predicated(candidate.inst.opcode).is_some();
                return self.goes_on.filter(|_| can_guard).map(Form::Guarded);
            }
        }
        if fresh == 0 { Some(Form::Plain) } else { self.new_form(function, &candidate.inst, fresh) }
    }

    /// The form of an instruction that reads these results of the packet.
    #[inline(always)]
    fn new_form(&self, function: &Function, inst: &Inst, fresh: Set) -> Option<Form> {
        if is_mux(inst.opcode) {
            let has_row = function.instruction_rows() < function.instruction_capacity();
            return (fresh == set_of(inst.slots[1]) && has_row).then_some(Form::Arms);
        } else if let Some(opcode) = on_new_predicate(inst.opcode) {
            return Some(Form::New(opcode));
        }
        let opcode = new_value_store(inst.opcode)?;
        let mut address = inst.registers(row(opcode)).iter().skip(1);
        let only_value = address.all(|&register| set_of(register) & fresh == 0);
        (only_value && self.produces(function, inst.slots[0], false)).then_some(Form::New(opcode))
    }

    /// Whether a member's result in this register can be a new value.
    #[inline(never)]
    pub fn produces(&self, function: &Function, register: Reg, for_jump: bool) -> bool {
        members(function, self.first).any(|one| produces_new_value(one, register, for_jump))
    }

    /// Accesses under one test share a jump, and their detour makes them in program order.
    #[inline(always)]
    fn tested_form(&self, candidate: &Candidate) -> Option<Form> {
        let new = self.writes & set_of(ALIGNED) != 0;
        let aligned = Condition { predicate: ALIGNED, negated: false, new };
        let touched = (candidate.reads | candidate.writes) & !(set_of(ALIGNED) | set_of(SCRATCH));
        let names_scratch = candidate.inst.slots[..2].contains(&SCRATCH);
        let fits = match self.aligned {
            Some(shared) => shared == aligned && !names_scratch,
            None => set_of(SCRATCH) & self.writes == 0,
        };
        (fits && touched & self.writes == 0)
            .then_some(Form::Tested { new, jumps: self.aligned.is_none() })
    }
}
