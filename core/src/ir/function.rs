//! The tables of one region, and the edits that keep them consistent.

use super::generic::{BLOCK_END, COPY};
use super::loop_facts::LoopFacts;
use super::positions::Positions;
use super::{
    ClassId, Convention, Entry, Frame, FrameObject, Inst, InstId, Kind, Mark, ObjectKind, Oddities,
    Opcode, Reg, Row, Units, VirtualRegister, linked,
};
use crate::arena::{Arena, Exhausted, LinkedRows, List, Table, at, index_by};
use crate::bits::power_of_two_up_to;
use crate::error::{Failure, Resource};
use crate::machine::Description;
use core::ops::{Index, IndexMut};

/// A block's position in the layout. Block 0 is the entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Block(pub u16);

index_by!(Block, &Block);

impl Block {
    pub const ENTRY: Self = Self(0);
    pub const NONE: Self = Self(u16::MAX);

    #[inline(always)]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug)]
#[repr(align(4))]
pub struct BlockData {
    /// The `BLOCK_END` that closes the circular list: after the last instruction, before the first.
    pub end: InstId,
    /// The function's label that other regions reach this block by.
    pub label: Option<u16>,
    /// Rarely runs.
    pub cold: bool,
    pub(super) facts: LoopFacts,
}

/// How far a function has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Form {
    /// SSA, any generic operation.
    Generic,
    /// SSA, only operations that the target can select.
    Legal,
    /// SSA, target instructions.
    Selected,
    /// Virtual registers with any number of definitions; no phis.
    Virtual,
    /// Physical registers only.
    Physical,
    /// No frame objects and no `COPY`.
    Framed,
}

/// The number of rows in each table.
#[derive(Clone, Copy, Debug)]
pub struct Capacity {
    /// Each block takes one of these too.
    pub instructions: usize,
    pub registers: usize,
    pub blocks: usize,
    pub entries: usize,
    pub objects: usize,
}

/// A whole function, or one region of a longer one.
///
/// A block without a barrier at its end falls into the next. Built code has no such block until
/// `block-layout`; text may.
pub struct Function<'a> {
    pub target: &'a Description,
    rows: &'static [Row],
    pub(super) instructions: LinkedRows<'a, Inst, { InstId::STEP as usize }>,
    free_instructions: InstId,
    flags_seen: u16,
    pub registers: List<'a, VirtualRegister>,
    pub blocks: List<'a, BlockData>,
    pub pool: List<'a, Entry>,
    pub objects: List<'a, FrameObject>,
    /// By a hash of their value, constants at the top of the entry block. A row may be stale.
    pub constants: &'a mut Table<Reg>,
    pub frame: Frame,
    pub form: Form,
    pub parameters: &'a [Kind],
    pub(super) convention: Convention,
    /// Never allocated, and always count as defined.
    pub reserved: Units,
    /// Reserved units that hold one value throughout the body.
    pub constant: Units,
    /// The physical registers that hold values on entry.
    pub live_in: Units,
    /// What the text declared for each block; otherwise empty.
    pub declared_live_ins: &'a mut [Units],
    pub oddities: Oddities,
    /// Whether the prologue and epilogue are in this region. If not, returns go to this label.
    pub epilogue_label: Option<u16>,
    /// Jumps to labels and calls of symbols take their longest form.
    pub far: bool,
    /// Whether the optional passes run, for required passes that can try harder.
    pub optimising: bool,
    /// A pass left work undone because a table of its own was full.
    pub did_less: bool,
    /// An edge or a block's number may have changed, so the driver must find the graph again. The
    /// methods that change them set it; a pass that redirects a branch itself must too.
    pub reshaped: bool,
    /// One more than the greatest index of a helper that has been called.
    #[cfg(feature = "images")]
    pub(crate) helpers_used: u8,
    /// Lets the client feed its watchdog. False gives the function up.
    pub(crate) step: Option<&'a dyn Fn() -> bool>,
    pub positions: Positions<'a>,
}

impl<'a> Function<'a> {
    /// Takes the tables from the arena. They start empty, without even an entry block.
    pub fn new(
        target: &'a Description,
        capacity: Capacity,
        arena: &mut Arena<'a>,
    ) -> Result<Self, Exhausted> {
        let mut function = Self::without_tables(target);
        function.take_tables(capacity, arena).map(|()| function)
    }

    /// The second half of [`Self::new`], for a function that is already where it will stay.
    pub fn take_tables(
        &mut self,
        capacity: Capacity,
        arena: &mut Arena<'a>,
    ) -> Result<(), Exhausted> {
        self.instructions = LinkedRows::new(capacity.instructions, arena)?;
        self.registers = arena.list(capacity.registers.min(Reg::VIRTUAL_LIMIT))?;
        self.blocks = arena.list(capacity.blocks.min(InstId::LIMIT))?;
        self.pool = arena.list(capacity.entries.min(u16::MAX as usize))?;
        self.objects = arena.list(capacity.objects.min(1 << 13))?;
        self.constants = arena.table(power_of_two_up_to(capacity.instructions / 4), Reg::NONE)?;
        Ok(())
    }

    #[inline(always)]
    pub fn without_tables(target: &'a Description) -> Self {
        Self {
            target,
            rows: target.machine.rows,
            instructions: LinkedRows::default(),
            free_instructions: InstId::NONE,
            flags_seen: 0,
            registers: List::default(),
            blocks: List::default(),
            pool: List::default(),
            objects: List::default(),
            constants: Default::default(),
            frame: Frame::default(),
            form: Form::Generic,
            parameters: &[],
            convention: Convention::C,
            reserved: target.reserved,
            constant: target.machine.constant,
            live_in: Units::NONE,
            declared_live_ins: &mut [],
            oddities: Oddities::NONE,
            epilogue_label: None,
            far: false,
            optimising: true,
            did_less: false,
            reshaped: false,
            #[cfg(feature = "images")]
            helpers_used: 0,
            step: None,
            positions: Positions::default(),
        }
    }

    /// Whether the code may hold any of these.
    #[inline(always)]
    pub fn may_hold(&self, oddities: Oddities) -> bool {
        self.oddities.0 & oddities.0 != 0
    }

    /// Divides long work on a large region, for the client's watchdog. False if the client gives up,
    /// which a pass may ignore: the driver asks again after it.
    #[inline(always)]
    pub fn step(&self) -> bool {
        !linked::CONVENTIONS || self.step_if_large()
    }

    #[inline(never)]
    fn step_if_large(&self) -> bool {
        /// A region with fewer rows passes through the whole pipeline in one step.
        const FEWEST_ROWS: usize = 128;
        self.instruction_rows() < FEWEST_ROWS || self.step.is_none_or(|step| step())
    }

    /// Whether it is too late to save one more callee-saved register.
    #[inline(always)]
    pub fn is_laid_out(&self) -> bool {
        self.form == Form::Framed || self.may_hold(Oddities::EARLY_PROLOGUE)
    }

    /// Empties the tables for the next region. The frame stays.
    pub fn clear(&mut self) {
        if !self.registers.is_empty() {
            self.constants.fill(Reg::NONE);
        }
        self.instructions.clear();
        self.free_instructions = InstId::NONE;
        (self.flags_seen, self.oddities) = (0, Oddities::NONE);
        self.registers.clear();
        self.blocks.clear();
        self.pool.clear();
        self.objects.clear();
        self.form = Form::Generic;
        self.live_in = Units::NONE;
    }

    /// The length of a side table with a row for each instruction made so far.
    #[inline]
    pub fn instruction_rows(&self) -> usize {
        self.instructions.count()
    }

    pub fn instruction_capacity(&self) -> usize {
        self.instructions.capacity()
    }

    #[inline(always)]
    pub fn row(&self, opcode: Opcode) -> &'static Row {
        at(self.rows, opcode.index())
    }

    /// The blocks in layout order. It does not borrow the function.
    #[inline]
    pub fn block_ids(&self) -> impl DoubleEndedIterator<Item = Block> + use<> {
        (0..self.blocks.len() as u16).map(Block)
    }

    /// Marks both ends of a block: insert before it to append.
    #[inline(always)]
    pub fn end(&self, block: Block) -> InstId {
        self.blocks[block].end
    }

    /// The first instruction, or the end of an empty block.
    #[inline(never)]
    pub fn first(&self, block: Block) -> InstId {
        self[self.end(block)].next
    }

    /// The last instruction, or the end of an empty block.
    #[inline(never)]
    pub fn last(&self, block: Block) -> InstId {
        self[self.end(block)].previous
    }

    /// Takes a row for an instruction. Its contents mean nothing.
    #[inline(always)]
    fn allocate(&mut self) -> Result<InstId, Failure> {
        let id = self.free_instructions;
        if let Some(row) = self.instructions.get(id.0) {
            self.free_instructions = row.next;
            return Ok(id);
        }
        self.instructions.add().map(InstId).ok_or(Failure::full(Resource::Instructions))
    }

    /// Appends an empty block to the layout.
    pub fn add_block(&mut self) -> Result<Block, Failure> {
        self.reshaped = true;
        let (block, end) = (Block(self.blocks.len() as u16), self.allocate()?);
        let inst = &mut self[end];
        inst.overwrite(&Inst::new(BLOCK_END, [], block.0.into()));
        (inst.previous, inst.next) = (end, end);
        let data = BlockData { end, label: None, cold: false, facts: LoopFacts::NONE };
        self.blocks.push(data).map_err(|_| Failure::full(Resource::Blocks))?;
        Ok(block)
    }

    #[inline(always)]
    fn link(&mut self, before: InstId, id: InstId) -> &mut Inst {
        let previous = core::mem::replace(&mut self[before].previous, id);
        self[previous].next = id;
        let inst = &mut self[id];
        (inst.previous, inst.next) = (previous, before);
        inst
    }

    #[inline(always)]
    fn unlink(&mut self, id: InstId) {
        let Inst { previous, next, .. } = self[id];
        self[previous].next = next;
        self[next].previous = previous;
    }

    /// Inserts an instruction, and records it as the definition of what its slots define.
    #[inline(always)]
    pub fn insert(&mut self, before: InstId, inst: Inst) -> Result<InstId, Failure> {
        self.insert_from(before, &inst)
    }

    /// The same, without a copy of the instruction on the way.
    #[inline(never)]
    pub fn insert_from(&mut self, before: InstId, inst: &Inst) -> Result<InstId, Failure> {
        let id = self.allocate()?;
        self.link(before, id).overwrite(inst);
        self.record(id, inst);
        self.positions.set(id, self.positions.get(before));
        Ok(id)
    }

    /// Inserts a generic instruction with a new register as its result, and gives that.
    #[inline(never)]
    pub fn insert_definition(
        &mut self,
        before: InstId,
        kind: Kind,
        inst: &Inst,
    ) -> Result<Reg, Failure> {
        let definition = self.allocate()?;
        let index = self.registers.push(VirtualRegister { definition, kind, class: ClassId::NONE });
        let result = Reg::from_index(index.or(Err(Failure::full(Resource::Registers)))?);
        let row = self.link(before, definition);
        row.overwrite(inst);
        row.set_result(result);
        self.positions.set(definition, self.positions.get(before));
        Ok(result)
    }

    /// Inserts `to = COPY from`.
    #[inline(never)]
    pub fn insert_copy(&mut self, before: InstId, to: Reg, from: Reg) -> Result<InstId, Failure> {
        self.insert(before, Inst::new(COPY, [to, from], 0))
    }

    /// Overwrites an instruction where it stands.
    #[inline(always)]
    pub fn replace(&mut self, id: InstId, inst: Inst) {
        self.replace_from(id, &inst);
    }

    /// The same, without a copy of the instruction on the way.
    #[inline(never)]
    pub fn replace_from(&mut self, id: InstId, inst: &Inst) {
        self[id].overwrite(inst);
        self.record(id, inst);
    }

    /// Gives an instruction another opcode that defines the same slots. Its operands lose their marks.
    #[inline(always)]
    pub fn change_operation(&mut self, id: InstId, opcode: Opcode, immediate: i32) {
        self.flags_seen |= self.row(opcode).flags;
        let inst = &mut self[id];
        (inst.opcode, inst.immediate) = (opcode, immediate);
        inst.marks &= !Mark::OPERANDS;
    }

    #[inline(always)]
    fn record(&mut self, id: InstId, inst: &Inst) {
        let row = self.row(inst.opcode);
        self.flags_seen |= row.flags;
        // Only text gives a second definition a virtual register, and nothing gives a third one.
        let mut define = |slot: usize| {
            if slot < row.defs.into()
                && let Some(register) = self.registers.get_mut(inst.slots[slot].index())
            {
                register.definition = id;
            }
        };
        define(0);
        if linked::TEXT {
            define(1);
        }
    }

    /// Whether a target's row with any of these flags has been inserted or has replaced another. If not, a
    /// pass that looks for one has nothing to do.
    #[inline(always)]
    pub fn may_have(&self, flags: u16) -> bool {
        self.flags_seen & flags != 0
    }

    /// Deletes an instruction. A later insertion may reuse its id.
    pub fn remove(&mut self, id: InstId) {
        self.unlink(id);
        let free = core::mem::replace(&mut self.free_instructions, id);
        let inst = &mut self[id];
        // A stale `definition` then matches no pattern.
        (inst.opcode, inst.next) = (BLOCK_END, free);
    }

    /// Moves an instruction, within its block or to another.
    pub fn move_before(&mut self, id: InstId, before: InstId) {
        if id != before {
            self.unlink(id);
            self.link(before, id);
        }
    }

    /// Appends to the pool, where the lists of instructions lie end to end.
    #[inline(never)]
    pub fn push_entry(&mut self, entry: Entry) -> Result<usize, Failure> {
        self.pool.push(entry).map_err(|_| Failure::full(Resource::Operands))
    }

    /// Whether any virtual register is a vector.
    #[inline(always)]
    pub fn has_vectors(&self) -> bool {
        linked::VECTORS && self.registers.iter().any(|register| register.kind.is_vector())
    }

    /// Adds the object for this region's spill slots, unless they take no room.
    #[inline(never)]
    pub fn add_spill_area(&mut self, bytes: u32) -> Result<Reg, Failure> {
        if bytes == 0 {
            return Ok(Reg::NONE);
        }
        let alignment = if self.has_vectors() { 16 } else { 8 };
        let frame = &mut self.frame;
        if bytes > frame.spill_area.1 || (alignment == 16 && !frame.spill_area.0.is_multiple_of(16))
        {
            // Doubling bounds what the abandoned areas of earlier regions waste.
            let size = bytes.max(2 * frame.spill_area.1);
            frame.spill_area =
                (frame.reserve(size, alignment).ok_or(Failure::full(Resource::Frame))?, size);
        }
        let (offset, size) = frame.spill_area;
        self.add_object(ObjectKind::Spill, offset, size)
    }

    #[inline(never)]
    pub fn add_object(&mut self, kind: ObjectKind, offset: u32, size: u32) -> Result<Reg, Failure> {
        let object = FrameObject { offset_bytes: offset, size_bytes: size, kind };
        Ok(Reg::frame_object(self.objects.push(object)?))
    }
}

impl Index<InstId> for Function<'_> {
    type Output = Inst;

    #[inline(always)]
    fn index(&self, id: InstId) -> &Inst {
        &self.instructions[id.0]
    }
}

/// For changing fields. To overwrite a whole instruction use [`Function::replace`].
impl IndexMut<InstId> for Function<'_> {
    #[inline(always)]
    fn index_mut(&mut self, id: InstId) -> &mut Inst {
        &mut self.instructions[id.0]
    }
}
