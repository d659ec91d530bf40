//! Vector lowering: what the target cannot do with vectors, it does with their words and lanes.
//!
//! Requires:   generic SSA, with the blocks in any order.
//! Guarantees: if the target has no class for vectors, none is left, and otherwise only operations
//!             that it can select. No block is added.
//! Memory:     10 bytes a virtual register, and what is left of the arena for pieces.
//!
//! Nothing is computed until a *sink* asks for it: a store, or an operation that gives a number. It
//! asks for a *piece*, which is some of a vector's bytes in one register, and gets all that this needs
//! before it asks for the next. So unused lanes cost nothing, shuffles and extensions only rename, a
//! load is as narrow as its reader wants, and few values are live at once.

mod accesses;
mod lanes;
mod moves;
mod pieces;
mod simplify;
mod sinks;
mod survey;
mod words;

use crate::arena::{Arena, List, Table};
use crate::edit::Inserter;
use crate::error::Failure;
use crate::ir::{
    Block, ClassId, Function, InstId, Kind, Reg, VectorForm, VectorOp, VectorOperation,
};
use crate::machine::Description;
use pieces::{Made, Piece};
use survey::{Note, Way};

/// A point in the code, as far as a load can tell.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Moment {
    block: Block,
    /// How many instructions before it in its block may write memory.
    writes: u16,
}

struct Lowering<'r, 'f, 'a> {
    out: Inserter<'r, 'f>,
    /// For each register that was there at the start.
    notes: &'a mut Table<Note>,
    /// How many instructions of each block may write memory.
    writes: &'a mut Table<u16>,
    made: List<'a, Made>,
    /// Each waits for the one above it.
    wanted: List<'a, Piece>,
    /// What the last attempt at a piece found that it needs first.
    missing: Piece,
    /// The sink that is being lowered.
    sink: (InstId, Moment),
    /// Where the inserter stands.
    moment: Option<Moment>,
}

/// The size of the pieces that hold several lanes.
fn word_bytes(function: &Function) -> usize {
    if function.target.vectors.unit().is_some() {
        8
    } else {
        function.target.pointer_bytes() as usize
    }
}

/// Whether the target can select an operation, on whole vectors or on 64 bits.
fn has(function: &Function, operation: VectorOperation) -> bool {
    function.target.vectors.unit().is_some_and(|unit| (unit.has)(operation))
}

fn keeps_vectors(function: &Function) -> bool {
    function.target.vectors.class() != ClassId::NONE
}

/// Whether an operation goes to the helper: if it might not fit the region, or has no better way.
fn needs_helper(function: &Function, operation: VectorOperation) -> bool {
    let VectorOperation { op, lanes, .. } = operation;
    let is_small = op.is_bitwise()
        || matches!(op.form(), VectorForm::Splat | VectorForm::Extract | VectorForm::Replace)
        || op == VectorOp::AnyTrue;
    // With the rows that take the operands apart, and put the result together.
    let rows_a_lane = if lanes.kind() == Kind::I32 && operation.result_lanes().kind() == Kind::I32 {
        12
    } else {
        32
    };
    let count = lanes.count().max(operation.result_lanes().count());
    let is_kept = keeps_vectors(function) && has(function, operation);
    !is_small
        && !is_kept
        && (op == VectorOp::Swizzle || 2 * rows_a_lane * count > function.instruction_capacity())
}

/// About how many rows an operation becomes.
pub(crate) fn weight(function: &Function, operation: VectorOperation) -> usize {
    if needs_helper(function, operation) { 32 } else { inline_weight(function.target, operation) }
}

/// The same, if it is written out.
pub fn inline_weight(target: &Description, operation: VectorOperation) -> usize {
    let VectorOperation { op, lanes, .. } = operation;
    let is_emulated = |kind: Kind| target.class_for(kind) == ClassId::NONE;
    let result = operation.result_lanes();
    match op.form() {
        _ if target.vectors.unit().is_some_and(|unit| (unit.has)(operation)) => {
            2 + usize::from(is_emulated(Kind::V128))
        }
        VectorForm::Extract | VectorForm::Replace | VectorForm::Splat => 2,
        _ if op.is_extension() => 2,
        _ if op.is_bitwise() || op == VectorOp::Shuffle => 6,
        _ if is_emulated(lanes.kind()) || is_emulated(result.kind()) => 6 * result.count(),
        _ => 1 + result.count(),
    }
}

pub fn run(function: &mut Function, scratch: &mut Arena) -> Result<(), Failure> {
    if !function.has_vectors() {
        return Ok(());
    }
    simplify::run(function)?;
    let notes = scratch.table(function.registers.len(), Note::NONE)?;
    let writes = scratch.table(function.blocks.len(), 0)?;
    survey::run(function, notes, writes);
    let room = scratch.free_bytes().saturating_sub(16);
    let mut lowering = Lowering {
        made: scratch.list((room * 3 / 4 / size_of::<Made>()).min(u16::MAX.into()))?,
        wanted: scratch.list(room / 4 / size_of::<Piece>())?,
        out: Inserter::new(function, InstId::NONE),
        missing: Piece::NONE,
        sink: (InstId::NONE, Moment { block: Block::ENTRY, writes: 0 }),
        moment: None,
        notes,
        writes,
    };
    for block in lowering.out.function.block_ids() {
        lowering.lower_sinks(block);
        lowering.out.status()?;
        lowering.out.function.step();
    }
    lowering.complete_phis();
    lowering.out.status()?;
    if !keeps_vectors(function) {
        delete_vectors(function);
    }
    Ok(())
}

impl Lowering<'_, '_, '_> {
    fn note(&self, register: Reg) -> Note {
        self.notes.get(register.index()).copied().unwrap_or(Note::NONE)
    }
}

fn delete_vectors(function: &mut Function) {
    for block in function.block_ids() {
        let mut cursor = function.forward(block);
        while let Some(id) = cursor.next(function) {
            let inst = &function[id];
            if inst
                .registers(function.row(inst.opcode))
                .iter()
                .any(|&it| function.kind_of(it).is_vector())
            {
                function.remove(id);
            }
        }
    }
    for register in function.registers.iter_mut().filter(|register| register.kind.is_vector()) {
        register.kind = Kind::I32;
    }
}
