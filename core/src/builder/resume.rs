//! For a client that keeps its own labels and variables between regions, in less room than the
//! builder would. It can then go back to its last cut when a region does not fit.

use super::control::State;
use super::regions::{Liveness, RESERVED_LABELS};
use super::variables::VariableData;
use super::{BinaryOp, Builder, Data, Label, StackSlot, Type, Value, Variable};
use crate::bits::logarithm;
use crate::emit::{Encoding, Symbol};
use crate::error::{Failure, Misuse, Resource};
use crate::ir::generic::{G_LOAD, G_STORE};
use crate::ir::{Block, Frame, Inst, Kind, Opcode, Place, Reg};

/// A row of jumps beside the code, one for each case of a switch whose cases lie in other regions.
pub struct JumpTable {
    next_offset: u32,
    jump: Encoding,
}

#[doc(hidden)]
impl Builder<'_> {
    /// Makes a label that stands for what [`Self::release`] gave, or with 0 a new one.
    pub fn adopt(&mut self, bookmark: u32) -> Label {
        let (label, symbol) = (self.label(), Symbol(bookmark));
        if let Some(row) = self.labels.rows.get_mut(label.index()) {
            self.labels.symbols[label.index()] = symbol;
            if symbol.offset().is_some() {
                row.state = State::OuterLoop;
            }
        }
        label
    }

    /// All that earlier regions have left of a label. It is 0 if none has named it, and its two top
    /// bits are never both set.
    pub fn bookmark(&self, label: Label) -> u32 {
        self.labels.symbols.get(label.index()).map_or(0, |symbol| symbol.0)
    }

    /// Whether the function is compiled at `-O2`.
    #[inline(always)]
    pub fn is_thorough(&self) -> bool {
        self.sizing.method.is_thorough()
    }

    /// What the region holds so far, in the measure of [`Self::region_capacity`].
    pub fn weight(&self) -> usize {
        self.weight
    }

    /// Keeps room in the region for what a pass will add.
    pub fn set_aside(&mut self, weight: usize) {
        self.weight += weight;
    }

    /// Makes the region more than full, as one of the client's own tables nearly is.
    pub fn count_as_full(&mut self) {
        self.weight = self.weight.max(2 * self.sizing.region_weight);
    }

    /// Fails as a region does that is too large, as one of the client's own tables is full.
    pub fn overflow(&mut self) {
        self.fail(Failure::full(Resource::Arena));
    }

    /// Declares a variable whose home lies in a stack slot, so that another can take over from it.
    pub fn variable_in(&mut self, of: Type, slot: StackSlot, offset_bytes: u32) -> Variable {
        let variable = self.variable(of);
        if let Some(data) = self.variables.get_mut(variable.index()) {
            data.home = slot.offset_bytes + offset_bytes;
        }
        self.weight += 1;
        self.weigh_reach(slot.offset_bytes + offset_bytes, 1);
        variable
    }

    /// Reads a whole, aligned value from a stack slot.
    pub fn load_from(&mut self, slot: StackSlot, offset_bytes: u32, of: Type) -> Value {
        let kind = self.kind(of);
        let load = self.slot_access(G_LOAD, Reg::NONE, kind, slot.offset_bytes + offset_bytes);
        self.define(kind, load)
    }

    /// Writes one.
    pub fn store_in(&mut self, slot: StackSlot, offset_bytes: u32, value: Value) {
        let kind = self.any_checked_kind(value);
        self.weight += self.cost(kind) / 2;
        let store =
            self.slot_access(G_STORE, value.register, kind, slot.offset_bytes + offset_bytes);
        self.append(store);
    }

    #[inline(never)]
    fn slot_access(&mut self, opcode: Opcode, value: Reg, kind: Kind, offset_bytes: u32) -> Inst {
        self.weigh_reach(offset_bytes, self.cost(kind).div_ceil(2));
        Inst::access(opcode, value, Frame::LOCALS, offset_bytes as i32, Frame::alignment_of(kind))
    }

    /// A large frame takes several instructions to reach.
    fn weigh_reach(&mut self, offset_bytes: u32, accesses: usize) {
        self.weight += if offset_bytes < 2048 { 0 } else { 2 * accesses };
    }

    /// Lets an integer variable cross cuts in one of the convention's homes, which count from 0.
    pub fn give_register_home(&mut self, variable: Variable, number: usize) {
        let (homes, target) = (self.function.convention().homes, self.function.target);
        let unit = (0..32).filter(|unit| homes >> unit & 1 != 0).nth(number);
        if let (Some(unit), Some(data)) = (unit, self.variables.get_mut(variable.index())) {
            let class = self.function.class(target.class_for(data.kind));
            data.home = class.register(unit).0.into();
            data.flags |= VariableData::IN_REGISTER;
        }
    }

    /// Makes every stack slot start as zeros, if the function is cut.
    pub fn clear_frame_on_entry(&mut self) {
        self.clears_frame = true;
    }

    /// Compiles the region. Unless it is the last, gives the bookmark of the place where control
    /// goes on.
    pub fn leave_region(&mut self, is_last: bool, is_live: &mut Liveness) -> u32 {
        if is_last {
            self.close_last_region(is_live);
            return 0;
        }
        let onward = self.end_region(is_live);
        self.onward_address = Reg::NONE;
        if !self.has_failed() {
            self.sizing.recover();
        }
        self.bookmark(onward)
    }

    /// Begins the next region. It forgets every label but the tail exits, and all but the first `kept_variables`.
    pub fn enter_region(&mut self, bookmark: u32, kept_variables: usize) {
        let mut kept_labels = RESERVED_LABELS;
        while self.labels.rows.get(kept_labels).is_some_and(|row| row.state.is_tail_exit()) {
            kept_labels += 1;
        }
        self.labels.keep_first(kept_labels);
        self.variables.truncate(kept_variables);
        self.kept_code_bytes = self.sink.code().length();
        self.open_region();
        let onward = self.adopt(bookmark);
        self.bind(onward);
    }

    /// Fails with [`Error::OutOfReach`](crate::Error::OutOfReach) if the code so far came from `done`
    /// of `total` units of input, and the rest is likely to take it beyond a short jump's reach.
    pub fn foresee_reach(&mut self, done: usize, total: usize) {
        let (reach_bytes, code) = (self.function.target.machine.near_reach_bytes, self.sink.code());
        // Less code than this says too little about the rest.
        let is_telling = !code.far && code.length() > reach_bytes / 16;
        let product = |bytes: u32, units: usize| u64::from(bytes) * units as u64;
        if is_telling && product(code.length(), total) > product(reach_bytes, done) {
            self.fail(Failure::OUT_OF_REACH);
        }
    }

    /// After a failure in a region that [`Self::enter_region`] began, forgets that region.
    /// False if there was no failure, or if entering it again would do no better.
    pub fn retry_region(&mut self) -> bool {
        let Some((failure, pass)) = self.failure else { return false };
        self.sizing.last_weight = self.weight;
        if !self.sink.retry_region(self.sizing, self.kept_code_bytes, failure, pass) {
            return false;
        }
        (self.failure, self.onward_address) = (None, Reg::NONE);
        self.variables.iter_mut().for_each(VariableData::forget_notes);
        true
    }

    /// Jumps through a table by an index that is below `count`. The cut that must follow takes the
    /// cases for the place where control goes on. After it, [`Self::link_case`] names each in turn.
    pub fn switch_across_regions(&mut self, index: Value, count: usize) -> JumpTable {
        let mut table = JumpTable { next_offset: 0, jump: Encoding::new() };
        let reserved = self.reserve_jumps(&mut table, count);
        self.keep(reserved);
        let first = self.data_address(Data {
            offset_bytes: table.next_offset,
            function_tag: self.function_tag,
        });
        let stride = table.jump.len() as u32;
        let (scale, by) = match stride.is_power_of_two() {
            true => (BinaryOp::ShiftLeft, logarithm(stride)),
            false => (BinaryOp::Mul, stride),
        };
        let by = self.i32(by as i32);
        let distance = self.binary(scale, index, by);
        self.onward_address = self.offset(first, distance).register;
        table
    }

    fn reserve_jumps(&mut self, table: &mut JumpTable, count: usize) -> Result<(), Failure> {
        if self.has_failed() {
            return Ok(());
        }
        let (function, mut code) = (&mut self.function, self.sink.code());
        let jump = Inst::new(function.target.machine.jump, [], 0).with_place(Place::Label(0));
        let id = function.insert(function.first(Block::ENTRY), jump)?;
        let encoded = (code.encoder.encode)(function, id, 0, &mut table.jump);
        function.remove(id);
        encoded?;
        code.align(4)?;
        table.next_offset = code.length();
        code.extend_to(count.saturating_mul(table.jump.len()).saturating_add(*code.length))
    }

    /// Points a table's next jump at the label with this bookmark, which it brings up to date.
    pub fn link_case(&mut self, table: &mut JumpTable, bookmark: &mut u32) {
        self.require(self.onward_address == Reg::NONE, Misuse::WrongForm);
        if self.has_failed() {
            return;
        }
        let (mut code, mut symbol) = (self.sink.code(), Symbol(*bookmark));
        let start = table.next_offset as usize;
        code.span(start..start + table.jump.len()).copy_from_slice(&table.jump);
        let linked = code.link(&mut symbol, table.next_offset);
        self.keep(linked);
        table.next_offset += table.jump.len() as u32;
        *bookmark = symbol.0;
    }
}
