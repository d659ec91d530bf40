//! The localiser: a value that is cheap to rebuild is built in each block that uses it.
//!
//! Requires:   SSA, generic or selected.
//! Guarantees: each block that reads a rematerialisable value defines it once, just before the
//!             first read; a phi reads at the end of the predecessor. A value that one phi reads
//!             more than once stays in its block, unless that is a virtual entry.
//! Memory:     8 bytes a virtual register, and up to 16 for each such value that a phi reads.

use crate::arena::{Arena, HashTable, Table};
use crate::error::Failure;
use crate::ir::generic::{COPY, PHI};
use crate::ir::{Block, Entry, Function, Inst, InstId, Reg, flag};

#[derive(Clone, Copy)]
struct Value {
    /// Where it was defined, or `NONE` if it is not rematerialisable.
    home: Block,
    /// The latest block to read it, and the register that holds it there.
    reader: Block,
    local: Reg,
    original: Original,
    /// How often the phi being visited reads it.
    phi_reads: u8,
}

/// Which block can have the original instruction. The others get clones.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Original {
    ForAny,
    ForHome,
    Taken,
}

/// The register that holds a value at the end of a block, for the phis of its successors.
#[derive(Clone, Copy)]
struct Outgoing {
    block: Block,
    value: Reg,
    local: Reg,
}

struct Localizer<'a> {
    values: &'a mut Table<Value>,
    outgoing: HashTable<'a, Outgoing>,
}

pub fn run(function: &mut Function, scratch: &mut Arena) -> Result<(), Failure> {
    let (none, local) = (Block::NONE, Reg::NONE);
    let other = Value { home: none, reader: none, local, original: Original::ForAny, phi_reads: 0 };
    let values = scratch.table(function.registers.len(), other)?;
    let Some(phi_reads) = find_homes(function, values) else { return Ok(()) };
    let mut localizer = Localizer { values, outgoing: scratch.hash_table(phi_reads)? };
    if phi_reads > 0 {
        localizer.visit_phi_inputs(function, Localizer::expect_at_end)?;
    }
    for block in function.block_ids() {
        localizer.localize_block(function, block)?;
    }
    if phi_reads > 0 {
        localizer.visit_phi_inputs(function, Localizer::provide_at_end)?;
    }
    if function.entry_is_virtual() {
        let mut cursor = function.forward(Block::ENTRY);
        while let Some(id) = cursor.next(function) {
            let value = localizer.values.get(function[id].result().index());
            if value.is_some_and(|value| {
                value.home == Block::ENTRY && value.original == Original::ForAny
            }) {
                function.remove(id);
            }
        }
    }
    Ok(())
}

/// Unless no value is rematerialisable, gives the number of phi inputs that are.
fn find_homes(function: &Function, values: &mut Table<Value>) -> Option<usize> {
    let (mut found, mut phi_reads) = (false, 0);
    for block in function.block_ids() {
        let mut cursor = function.forward(block);
        while let Some(id) = cursor.next(function) {
            let inst = &function[id];
            if inst.opcode == PHI {
                for input in function.list(inst) {
                    let definition = function.definition(input.register.whole());
                    phi_reads += usize::from(definition.is_some_and(|it| is_cheap(function, it)));
                }
            } else if is_cheap(function, inst) {
                values[inst.result()].home = block;
                found = true;
            }
        }
    }
    found.then_some(phi_reads)
}

#[inline(always)]
fn is_cheap(function: &Function, inst: &Inst) -> bool {
    let row = function.row(inst.opcode);
    row.has(flag::REMATERIALISABLE)
        && !(row.registers > 1 && inst.source().is_virtual())
        && function.is_rematerialisable(inst)
}

#[inline(always)]
fn is_movable(values: &Table<Value>, register: Reg) -> bool {
    values.get(register.index()).is_some_and(|value| value.home != Block::NONE)
}

fn hash(block: Block, value: Reg) -> u32 {
    u32::from(block.0) << 16 | u32::from(value.0)
}

type InputVisitor<'a> = fn(&mut Localizer<'a>, &mut Function, Entry) -> Result<Reg, Failure>;

impl<'a> Localizer<'a> {
    /// Lets `visit` rewrite each phi input that is to be built in its predecessor.
    fn visit_phi_inputs(
        &mut self,
        function: &mut Function,
        visit: InputVisitor<'a>,
    ) -> Result<(), Failure> {
        let unusable = if function.entry_is_virtual() { Block::ENTRY } else { Block::NONE };
        for block in function.block_ids() {
            let mut id = function.first(block);
            while function[id].opcode == PHI {
                let range = function[id].list_range();
                // Clears the counts, then counts.
                for step in [0, 1] {
                    for input in &function.pool[range.clone()] {
                        if let Some(value) = self.values.get_mut(input.register.index()) {
                            value.phi_reads = value.phi_reads.saturating_add(1) * step;
                        }
                    }
                }
                for index in range {
                    let input = function.pool[index];
                    if !is_movable(self.values, input.register) {
                        continue;
                    }
                    let value = &mut self.values[input.register];
                    if value.phi_reads == 1 || value.home == unusable {
                        function.pool[index].register = visit(self, function, input)?;
                    } else if value.original == Original::ForAny {
                        value.original = Original::ForHome;
                    }
                }
                id = function[id].next();
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn outgoing(&mut self, block: Block, value: Reg) -> Option<&mut Outgoing> {
        self.outgoing.find(hash(block, value), |row| row.block == block && row.value == value)
    }

    fn expect_at_end(&mut self, _: &mut Function, input: Entry) -> Result<Reg, Failure> {
        let (block, value) = (input.block(), input.register.whole());
        if self.outgoing(block, value).is_none() {
            self.outgoing
                .insert(hash(block, value), Outgoing { block, value, local: Reg::NONE })?;
        }
        Ok(input.register)
    }

    fn provide_at_end(&mut self, function: &mut Function, input: Entry) -> Result<Reg, Failure> {
        let (block, value) = (input.block(), input.register.whole());
        let mut local = self.outgoing(block, value).map_or(Reg::NONE, |row| row.local);
        if local == Reg::NONE {
            local = self.build(function, block, function.end(block), value)?;
        }
        Ok(local.with_part(input.register.part()))
    }

    fn localize_block(&mut self, function: &mut Function, block: Block) -> Result<(), Failure> {
        let (mut id, end) = (function.after_phis(block), function.end(block));
        while id != end {
            let row = function.row(function[id].opcode);
            for slot in (row.defs..row.registers).map(|slot| usize::from(slot & 3)) {
                let read = function[id].slots[slot];
                if is_movable(self.values, read) {
                    function[id].slots[slot] = self.local(function, block, id, read)?;
                }
            }
            if row.has(flag::LIST) {
                for index in function[id].list_range() {
                    let read = function.pool[index].register;
                    if is_movable(self.values, read) {
                        function.pool[index].register = self.local(function, block, id, read)?;
                    }
                }
            }
            // Read last: the instruction that followed may just have been moved.
            id = function[id].next();
        }
        Ok(())
    }

    /// What `reader` should read instead of `read`.
    fn local(
        &mut self,
        function: &mut Function,
        block: Block,
        reader: InstId,
        read: Reg,
    ) -> Result<Reg, Failure> {
        if self.values[read].reader != block {
            self.build(function, block, reader, read.whole())?;
        }
        Ok(self.values[read].local.with_part(read.part()))
    }

    /// Defines a value in a block. The first block to ask gets the original instruction.
    fn build(
        &mut self,
        function: &mut Function,
        block: Block,
        reader: InstId,
        original: Reg,
    ) -> Result<Reg, Failure> {
        let before = place_for(function, block, reader);
        let definition = function.registers[original].definition;
        let value = &mut self.values[original];
        let mut local = original;
        if value.original == Original::ForAny
            || (value.original == Original::ForHome && value.home == block)
        {
            value.original = Original::Taken;
            function.move_before(definition, before);
        } else {
            let mut clone = function[definition].detached();
            local = function.new_register_like(original)?;
            clone.set_result(local);
            function.insert(before, clone)?;
        }
        (value.reader, value.local) = (block, local);
        // The count is left over from the last phi to read it.
        if value.phi_reads > 0
            && let Some(row) = self.outgoing(block, original)
        {
            row.local = local;
        }
        Ok(local)
    }
}

/// The latest place before `reader` that parts no terminators, no flags from their readers, and no
/// call from its arguments.
fn place_for(function: &Function, block: Block, reader: InstId) -> InstId {
    let mut before = reader;
    if reader == function.end(block) || function.is_terminator(&function[reader]) {
        before = function.first_terminator(block);
    }
    let takes_arguments = function.row(function[before].opcode).has(flag::CALLS);
    loop {
        let earlier = &function[function[before].previous()];
        let row = function.row(earlier.opcode);
        let flags = function.row(function[before].opcode).implicit_uses();
        let is_argument = earlier.opcode == COPY && earlier.result().is_physical();
        if flags & (row.implicit_defs() | row.implicit_uses()) == 0
            && !(takes_arguments && is_argument)
        {
            return before;
        }
        before = function[before].previous();
    }
}
