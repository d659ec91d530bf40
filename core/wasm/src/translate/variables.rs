//! The builder's variables for locals and operands.
//!
//! The resident locals have one throughout, and so has each type at each of the lowest depths of the
//! stack. Everything else has a *place* in one stack slot: the temporaries first, then the lasting
//! locals, and then the deeper operands. Such a local is a *visitor*: it has a variable only in the
//! regions that use it.
//!
//! Memory: 12 bytes for each variable, and 8 to 12 more for a visitor. Visitors take a twentieth of
//! the arena at most.

use super::labels::Destination;
use super::operands::WINDOW;
use super::{Body, Flow, Translator, machine_type};
use crate::locals::TEMPORARIES;
use crate::types::{EXN_REF, EXTERN_REF, F32, F64, FUNC_REF, I32, I64, V128, VECTORS};
use crate::validate::trace::Row;
use thimble_core::arena::{Arena, Exhausted, List, at, at_mut};
use thimble_core::{Builder, StackSlot, Target, Type, Value, Variable, bits};

const TYPES: &[Type] = &[
    Type::I32,
    Type::I64,
    Type::F32,
    Type::F64,
    Type::Ptr,
    #[cfg(feature = "vectors")]
    Type::V128,
];
const ARENA_BYTES_PER_VISITOR: usize = 512;
/// Enough to finish an operator once a cut has been asked for.
const SPARE_VISITORS: usize = 2;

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
    /// At the cut, a bit for each row of temporaries.
    pub live_temporaries: u32,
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
        for &code in &[I32, I64, F32, F64, FUNC_REF, EXTERN_REF, EXN_REF] {
            if summary.types_seen >> (code % 32) & 1 != 0 {
                types |= 1 << machine_type(code) as u8;
                let is_wide = machine_type(code) == Type::Ptr && target.pointer_bytes() == 8;
                place_bytes = if is_wide || code == I64 || code == F64 { 8 } else { place_bytes };
            }
        }
        if VECTORS && summary.types_seen >> (V128 % 32) & 1 != 0 {
            (types, place_bytes) = (types | 1 << machine_type(V128) as u8, 16);
        }
        let row_length = bits::count(types) as usize;
        let scratch = first_local + locals.residents.len();
        let first_lasting_place = if locals.has_others() { TEMPORARIES * row_length } else { 0 };
        let first_operand_place = first_lasting_place + locals.lasting_count;
        let place_count = first_operand_place + summary.most_operands.saturating_sub(WINDOW);
        let share = (arena.free_bytes() / ARENA_BYTES_PER_VISITOR).min(1024) + TEMPORARIES;
        let capacity =
            if locals.has_others() { first_operand_place.min(share) + SPARE_VISITORS } else { 0 };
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
            live_temporaries: u32::MAX,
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

    /// That of one of the lowest operands.
    #[inline(never)]
    pub fn operand(&self, depth: usize, of: Type) -> Variable {
        Variable::from_index((self.scratch + 1 + self.in_rows(depth, of)) as u32)
    }

    /// Where one of the others lies.
    pub fn deep_operand(&mut self, builder: &mut Builder<'_>, depth: usize) -> (StackSlot, u32) {
        self.home(builder, self.first_operand_place + depth - WINDOW)
    }

    #[inline(never)]
    fn home(&mut self, builder: &mut Builder<'_>, place: usize) -> (StackSlot, u32) {
        let size_bytes = self.place_count as u32 * self.place_bytes;
        let homes = *self.homes.get_or_insert_with(|| builder.stack_slot(size_bytes, 8));
        (homes, place as u32 * self.place_bytes)
    }

    /// Whether a variable may be read after a branch, before it is set.
    pub fn is_live(&self, variable: Variable, at_label: Destination, flow: &Flow<'_>) -> bool {
        let index = variable.index();
        match self.visitors.get(index.wrapping_sub(self.first_visitor)) {
            Some(&place) if place as usize >= self.first_lasting_place => true,
            Some(&place) if at_label.row == Row::AHEAD => {
                self.live_temporaries >> (place as usize / self.row_length.max(1)) & 1 != 0
            }
            Some(_) => at_label.row == Row::UNKNOWN,
            None if index < self.first_local => true,
            None if index < self.scratch => flow.is_live(index - self.first_local, at_label.row),
            None => {
                index.wrapping_sub(self.scratch + 1)
                    < usize::from(at_label.operands) * self.row_length
            }
        }
    }
}

impl Translator<'_, '_, '_> {
    /// Reads a local from `plain_locals` up.
    #[inline(never)]
    pub(super) fn get_other(&mut self, local: usize) -> Value {
        if local < self.body.parameters {
            return self.load_parameter(local);
        }
        let variable = self.variable_of(local);
        self.builder.get(variable)
    }

    #[inline(never)]
    pub(super) fn set_other(&mut self, local: usize, value: Value) {
        if local < self.body.parameters {
            return self.store_parameter(local, value);
        }
        let variable = self.variable_of(local);
        self.builder.set(variable, value);
    }

    #[inline(never)]
    fn variable_of(&mut self, local: usize) -> Variable {
        let (locals, variables) = (&self.body.locals, &self.variables);
        if local < locals.residents.len() {
            return variables.resident(local);
        }
        let of = machine_type(locals.code(local));
        let place = match locals.lasting_number(local) {
            Some(number) => variables.first_lasting_place + number,
            None => variables.in_rows(local % TEMPORARIES, of),
        };
        self.visitor(place, of)
    }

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
        let (homes, offset_bytes) = variables.home(builder, place as usize);
        let variable = builder.variable_in(of, homes, offset_bytes);
        let has_room = variables.visitors.len() + SPARE_VISITORS <= variables.visitors.capacity();
        self.ask_for_cut_unless(has_room);
        variable
    }
}
