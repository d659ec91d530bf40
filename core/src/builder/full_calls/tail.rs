//! Tail calls. A function that is cut learns its frame last, so there each callee gets an epilogue
//! of its own at the end, as returns do.

use super::Callee;
use crate::builder::control::State;
use crate::builder::{Builder, Type, Value};
use crate::error::{Failure, Misuse, Resource};
use crate::ir::generic::{G_TAIL_CALL, G_TAIL_CALL_INDIRECT};
use crate::ir::{Entry, Inst, InstId, Place, Reg};

/// Stands among the symbols for every callee that a pointer leads to.
const INDIRECT: u16 = u16::MAX;
/// Marks the exits that were reserved and have no callee yet, and the one after the last of those.
const SPARE: u16 = INDIRECT - 1;
const NO_MORE: u16 = INDIRECT - 2;

fn tail_call_of(symbol: Option<u32>) -> Inst {
    match symbol {
        Some(symbol) => Inst::new(G_TAIL_CALL, [], 0).with_place(Place::Symbol(symbol)),
        None => Inst::new(G_TAIL_CALL_INDIRECT, [], 0),
    }
}

impl Builder<'_> {
    /// Leaves the function by calling one with the same results, in no more stack.
    ///
    /// The frame is freed first, so no argument may point to a [`StackSlot`](crate::StackSlot). All
    /// must fit in registers: six words on Hexagon, and elsewhere eight and any float registers.
    pub fn tail_call(&mut self, callee: Callee<'_>, arguments: &[Value]) {
        let Some((signature, destination)) = self.resolve(callee) else { return };
        let results = [signature, self.signature].map(|it| (it.result(), it.second_result()));
        self.require(results[0] == results[1], Misuse::TailCallResults);
        let start = self.list_arguments(&signature, arguments);
        let mut assigner = crate::lower::legalizer::Assigner::default();
        for &of in signature.parameters() {
            assigner.assign(self.function.target, self.kind(of));
        }
        let is_named = arguments.len() <= signature.parameters().len();
        self.require(is_named && assigner.stack_bytes == 0, Misuse::TailCallOnStack);
        self.append_tail_call(start, destination);
    }

    /// The same for a client that checks its own calls, to a symbol or else through a pointer.
    #[doc(hidden)]
    pub fn tail_call_trusted(&mut self, callee: Result<u32, Value>, arguments: &[Value]) {
        let start = self.function.pool.len();
        for &argument in arguments {
            let kind = self.checked_kind(argument);
            self.append_operand(Entry::reading(argument.register), kind);
        }
        let callee = callee.map_err(|pointer| self.expect(pointer, self.kind(Type::Ptr)));
        self.append_tail_call(start, callee);
    }

    /// Takes the first labels, as [`Self::enter_region`] would forget any others. All but the last
    /// can each serve the tail calls of one callee, if the function is cut.
    #[doc(hidden)]
    pub fn reserve_tail_exits(&mut self, labels: usize) {
        for left in (0..labels).rev() {
            self.add_exit(if left == 0 { NO_MORE } else { SPARE });
        }
    }

    fn append_tail_call(&mut self, start: usize, destination: Result<u32, Reg>) {
        if let Err(pointer) = destination {
            self.append_operand(Entry::reading(pointer), self.kind(Type::Ptr));
        }
        let call = tail_call_of(destination.ok());
        self.append(call.with_list(start, self.function.pool.len() - start));
        self.end = InstId::NONE;
    }

    #[inline(never)]
    pub(in crate::builder) fn send_tail_calls_to_exits(&mut self) {
        if self.function.epilogue_label.is_none() || self.is_simulated() || self.has_failed() {
            return;
        }
        for block in self.function.block_ids() {
            let id = self.function.last(block);
            let callee = match (self.function[id].opcode, self.function[id].place()) {
                (G_TAIL_CALL, Place::Symbol(symbol)) if symbol < NO_MORE.into() => symbol as u16,
                (G_TAIL_CALL, _) => return self.fail(Failure::full(Resource::Labels)),
                (G_TAIL_CALL_INDIRECT, _) => INDIRECT,
                _ => continue,
            };
            let exit = Place::Label(self.exit_for(callee) as u32);
            self.function.replace(id, self.function[id].detached().with_place(exit));
        }
    }

    fn exit_for(&mut self, callee: u16) -> usize {
        let mut rows = self.labels.rows.iter();
        let serves = |generation| [callee, SPARE, NO_MORE].contains(&generation);
        let found = rows.position(|row| row.state == State::TailExit && serves(row.generation));
        let Some(index) = found else { return self.add_exit(callee) };
        match &mut self.labels.rows[index].generation {
            &mut NO_MORE => self.fail(Failure::full(Resource::Labels)),
            generation => *generation = callee,
        }
        index
    }

    fn add_exit(&mut self, callee: u16) -> usize {
        let index = self.label().index();
        if let Some(row) = self.labels.rows.get_mut(index) {
            (row.state, row.generation) = (State::TailExit, callee);
        }
        index
    }

    pub(in crate::builder) fn add_tail_exits(&mut self) {
        for index in 0..self.labels.rows.len() {
            let row = self.labels.rows[index];
            if row.state == State::TailExit {
                let symbol = (row.generation != INDIRECT).then_some(row.generation.into());
                self.add_epilogue(index as u16, &tail_call_of(symbol).with_list(0, 0));
            }
        }
    }
}
