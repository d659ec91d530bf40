//! Works out how to call a function that was read.

use super::Source;
use crate::builder::Type;
use crate::ir::generic::COPY;
use crate::ir::{Bank, Entry, Inst, Kind, Reg, View, flag};
use crate::target::Target;
use alloc::vec::Vec;

impl Source {
    /// Without a `parameters` key, the parameters are the argument registers up to the last that
    /// is live into the entry, integers first. The result is what the first return reads.
    pub fn signature(&self, target: &Target) -> (Vec<Type>, Option<Type>) {
        let mut parameters: Vec<_> = self.parameters.iter().map(|&kind| type_of(kind)).collect();
        let banks = [(Bank::General, target.abi.general), (Bank::Second, target.abi.float)];
        for (bank, (first, count)) in banks.into_iter().filter(|_| self.parameters.is_empty()) {
            let all = (first..first + count).map(|unit| Reg::physical(bank, View::Whole, unit));
            let all: Vec<_> = all.collect();
            let used = all.iter().rposition(|&register| self.is_argument(target, register));
            let used = &all[..used.map_or(0, |last| last + 1)];
            parameters.extend(used.iter().map(|&register| self.argument_type(target, register)));
        }
        let rows = target.machine.rows;
        let mut returns = self.insts().filter(|inst| {
            let row = &rows[inst.opcode.index()];
            row.has(flag::RETURNS) && !row.is_tail_call()
        });
        let result =
            returns.find_map(|inst| self.result_type(target, &self.pool[inst.list_range()]));
        (parameters, result)
    }

    fn insts(&self) -> impl DoubleEndedIterator<Item = &Inst> {
        self.instructions.iter().map(|written| &written.inst)
    }

    /// The first instruction to touch a register, and the operand if it reads it.
    fn first_read(&self, target: &Target, register: Reg) -> Option<(&Inst, Reg)> {
        let is_it = |it: &&Reg| it.is_physical() && it.overlaps(register);
        self.insts().find_map(|inst| {
            let row = &target.machine.rows[inst.opcode.index()];
            let (defs, uses) = inst.slots[..row.registers.into()].split_at(row.defs.into());
            let read = uses.iter().find(is_it).map(|&operand| (inst, operand));
            let is_written = row.has(flag::CALLS) || defs.iter().any(|it| is_it(&it));
            (read.is_some() || is_written).then_some(read)
        })?
    }

    fn is_argument(&self, target: &Target, register: Reg) -> bool {
        self.blocks[0].live_in.touches(register)
            || (self.names.untracked && self.first_read(target, register).is_some())
    }

    /// Each half of a pair counts as an argument of its own.
    fn argument_type(&self, target: &Target, register: Reg) -> Type {
        match self.first_read(target, register) {
            Some((_, operand)) if operand.view() == View::Pair => Type::I32,
            Some((inst, operand)) if inst.opcode == COPY => {
                self.carried(target, operand, inst.result())
            }
            Some((_, operand)) => self.carried(target, operand, Reg::NONE),
            None => self.carried(target, register, Reg::NONE),
        }
    }

    fn result_type(&self, target: &Target, list: &[Entry]) -> Option<Type> {
        let read = || list.iter().filter(|it| !it.is_definition()).map(|it| it.register);
        if let Some(row) = read().find_map(|value| self.registers.get(value.index())) {
            return Some(type_of(row.kind));
        }
        let at = |bank, unit| {
            read().find(|it| it.is_physical() && (it.bank(), it.unit()) == (bank, unit))
        };
        let first = target.abi.general.0;
        let low = at(Bank::General, first).or(at(Bank::Second, target.abi.float.0))?;
        if target.pointer_bytes() == 4 && at(Bank::General, first + 1).is_some() {
            return Some(Type::I64);
        }
        let copy = self.insts().rfind(|inst| inst.opcode == COPY && inst.result() == low);
        Some(self.carried(target, low, copy.map_or(Reg::NONE, |copy| copy.source())))
    }

    /// What a physical register carries. A virtual one that it is copied to or from shows the size.
    fn carried(&self, target: &Target, register: Reg, beside: Reg) -> Type {
        let is_float = register.bank() == Bank::Second;
        let row = self.registers.get(beside.index()).filter(|_| beside.is_whole_virtual());
        let is_wide = match (row, register.view()) {
            (Some(row), _) => row.kind.bytes() == 8,
            (None, View::Whole) => is_float || target.pointer_bytes() == 8,
            (None, view) => view == View::Pair,
        };
        TYPES[2 * usize::from(is_float) + usize::from(is_wide)]
    }
}

/// In the order of the machine's kinds.
const TYPES: [Type; 4] = [Type::I32, Type::I64, Type::F32, Type::F64];

fn type_of(kind: Kind) -> Type {
    TYPES[kind.machine() as usize]
}
