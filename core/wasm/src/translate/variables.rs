//! The builder's variables for locals and operands.
//!
//! The resident locals have one throughout, and so has each type at each of the lowest depths of the
//! stack. Everything else has a *place* in one stack slot, and is a *visitor*: it has a variable only
//! in the regions that use it. The temporaries' places come first, then the lasting locals', and
//! then the deeper operands'.
//!
//! Memory: 12 bytes for each variable, and 8 to 12 more for a visitor. Visitors take a twentieth of
//! the arena at most.

use super::labels::Destination;
use super::operands::WINDOW;
use super::{Body, Flow, Translator, machine_type};
use crate::locals::TEMPORARIES;
use crate::types::{EXTERN_REF, F32, F64, FUNC_REF, I32, I64};
use crate::validate::trace::Row;
use thimble_core::arena::{Arena, Exhausted, List, at, at_mut};
use thimble_core::{Builder, StackSlot, Target, Type, Variable, bits};

const TYPES: [Type; 5] = [Type::I32, Type::I64, Type::F32, Type::F64, Type::Ptr];
const ARENA_BYTES_PER_VISITOR: usize = 512;
/// Enough to save the stack and to make a call.
const SPARE_VISITORS: usize = WINDOW + 10;

pub(super) struct Variables<'a> {
    /// That of local 0. If it is not the first, that one points to the caller's area.
    first_local: usize,
    /// A pointer that is never live across a cut. A row for each of the lowest depths follows it.
    scratch: usize,
    pub first_visitor: usize,
    /// Bit `type as u8` is set for each type that a row has.
    types: u8,
    row_length: usize,
    first_lasting_place: usize,
    first_operand_place: usize,
    place_count: usize,
    place_bytes: u32,
    homes: Option<StackSlot>,
    /// The place of each visitor, and a hash table of one more than its number.
    visitors: List<'a, u32>,
    numbers: &'a mut [u16],
}

impl<'a> Variables<'a> {
    pub fn new(
        body: &Body<'_, '_>,
        first_local: usize,
        target: &Target,
        arena: &mut Arena<'a>,
    ) -> Result<Self, Exhausted> {
        let Body { summary, locals, .. } = body;
        let (mut types, mut place_bytes) = (0, 4);
        for &code in &[I32, I64, F32, F64, FUNC_REF, EXTERN_REF] {
            if summary.types_seen >> (code % 32) & 1 != 0 {
                types |= 1 << machine_type(code) as u8;
                let is_wide = machine_type(code) == Type::Ptr && target.pointer_bytes() == 8;
                place_bytes = if is_wide || code == I64 || code == F64 { 8 } else { place_bytes };
            }
        }
        let row_length = bits::count(types) as usize;
        let scratch = first_local + locals.residents.len();
        let first_lasting_place = if locals.has_others() { TEMPORARIES * row_length } else { 0 };
        let first_operand_place = first_lasting_place + locals.lasting_count;
        let place_count =
            first_operand_place + summary.most_operands.saturating_sub(WINDOW) * row_length;
        let share = (arena.free_bytes() / ARENA_BYTES_PER_VISITOR).min(1024) + TEMPORARIES / 2;
        let capacity = if place_count == 0 { 0 } else { place_count.min(share) + SPARE_VISITORS };
        Ok(Self {
            first_local,
            scratch,
            first_visitor: scratch + 1 + summary.most_operands.min(WINDOW) * row_length,
            types: types as u8,
            row_length,
            first_lasting_place,
            first_operand_place,
            place_count,
            place_bytes,
            homes: None,
            visitors: arena.list(capacity)?,
            numbers: arena.slice(2 * capacity, 0)?,
        })
    }

    /// The most that there are at once.
    pub fn count(&self) -> usize {
        self.first_visitor + self.visitors.capacity()
    }

    /// Declares those that follow the resident locals.
    pub fn declare(&mut self, builder: &mut Builder<'_>) {
        builder.variable(Type::Ptr);
        let row = TYPES.iter().filter(|&&of| self.types >> of as u8 & 1 != 0);
        for (_, &of) in (self.scratch + 1..self.first_visitor).zip(row.cycle()) {
            builder.variable(of);
        }
        if self.first_operand_place != self.first_lasting_place {
            builder.clear_frame_on_entry();
        }
        self.homes = None;
        self.forget_visitors();
    }

    #[inline(never)]
    pub fn forget_visitors(&mut self) {
        self.visitors.clear();
        self.numbers.fill(0);
    }

    #[inline(always)]
    pub fn resident(&self, local: usize) -> Variable {
        Variable::from_index((self.first_local + local) as u32)
    }

    pub fn scratch(&self) -> Variable {
        Variable::from_index(self.scratch as u32)
    }

    fn in_rows(&self, row: usize, of: Type) -> usize {
        row * self.row_length + (0..of as u8).filter(|&other| self.types >> other & 1 != 0).count()
    }

    /// Whether a variable may be read after a branch, before it is set.
    pub fn is_live(&self, variable: Variable, at_label: Destination, flow: &Flow<'_>) -> bool {
        let index = variable.index();
        let in_rows = match self.visitors.get(index.wrapping_sub(self.first_visitor)) {
            None if index < self.first_local => return true,
            None if index < self.scratch => {
                return flow.is_live(index - self.first_local, at_label.row);
            }
            None => index.wrapping_sub(self.scratch + 1),
            Some(&place) if (place as usize) < self.first_operand_place => {
                return place as usize >= self.first_lasting_place
                    || matches!(at_label.row, Row::AHEAD | Row::UNKNOWN);
            }
            Some(&place) => place as usize - self.first_operand_place + WINDOW * self.row_length,
        };
        in_rows < usize::from(at_label.operands) * self.row_length
    }
}

impl Translator<'_, '_, '_> {
    /// The variable of a local that is not a resident.
    #[inline(never)]
    pub(super) fn visiting_local(&mut self, local: usize) -> Variable {
        let (locals, variables) = (&self.body.locals, &self.variables);
        let of = machine_type(locals.code(local));
        let place = match locals.lasting_number(local) {
            Some(number) => variables.first_lasting_place + number,
            None => variables.in_rows(local % TEMPORARIES, of),
        };
        self.visitor(place, of)
    }

    /// The variable of the operand at a depth, counted from the bottom.
    #[inline(never)]
    pub(super) fn operand_variable(&mut self, depth: usize, of: Type) -> Variable {
        let variables = &self.variables;
        let in_rows = variables.in_rows(depth, of);
        if depth < WINDOW {
            return Variable::from_index((variables.scratch + 1 + in_rows) as u32);
        }
        self.visitor(variables.first_operand_place + in_rows - WINDOW * variables.row_length, of)
    }

    #[inline(never)]
    fn visitor(&mut self, place: usize, of: Type) -> Variable {
        let (variables, builder) = (&mut self.variables, &mut *self.builder);
        let (place, table_length) = (place as u32, variables.numbers.len().max(1));
        let mut probe = (place.wrapping_mul(0x9e37_79b1) >> 16) as usize % table_length;
        while let number @ 1.. = usize::from(*at(variables.numbers, probe)) {
            if variables.visitors[number - 1] == place {
                return Variable::from_index((variables.first_visitor + number - 1) as u32);
            }
            probe = (probe + 1) % table_length;
        }
        if variables.visitors.push(place).is_err() {
            builder.overflow();
            return variables.scratch();
        }
        *at_mut(variables.numbers, probe) = variables.visitors.len() as u16;
        let size_bytes = variables.place_count as u32 * variables.place_bytes;
        let homes = *variables.homes.get_or_insert_with(|| builder.stack_slot(size_bytes, 8));
        let variable = builder.variable_in(of, homes, place * variables.place_bytes);
        let has_room = variables.visitors.len() + SPARE_VISITORS <= variables.visitors.capacity();
        self.ask_for_cut_unless(has_room);
        variable
    }
}
