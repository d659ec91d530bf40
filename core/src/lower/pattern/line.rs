//! One pattern, and what is worked out about it as the table is built.

use super::{Action, D, KEEP, Match, Types};
use crate::ir::{Opcode, flag, generic};

/// The commonest forms of pattern, which the selector applies to the root where it stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shortcut {
    None,
    /// `[reg(A), reg(B)] => [OPCODE(D, A, B)]`, with any number of operands.
    SameOperands,
    /// The same with `KEEP` as the immediate.
    SameImmediate,
    /// `[reg(A), constant(B, filter)] => [OPCODE(D, A; B)]`
    Immediate,
    /// `[address(A, B, fits)] => [OPCODE(D, A; B)]`, or the same for a store with its value first.
    /// It applies only where there is nothing to fold; otherwise the pattern is matched in full.
    Access,
}

impl Shortcut {
    const fn of(root: Opcode, matches: &[Match], action: &Action) -> Self {
        let Action::Emit([output]) = action else { return Self::None };
        let row = generic::EVERY_ROW[root.index()];
        let defs = row.defs as usize;
        if let [value @ .., Match::Address { base, offset, .. }] = matches
            && row.has(flag::LOADS | flag::STORES)
            && !output.opcode.needs_selection()
            && output.given == 2
            && output.slots[1].index() == *base as usize
            && output.immediate.index() == *offset as usize
        {
            return match value {
                [] if output.slots[0].0 == D.0 => Self::Access,
                [Match::Register(name) | Match::RegisterOrZero(name)]
                    if output.slots[0].index() == *name as usize =>
                {
                    Self::Access
                }
                _ => Self::None,
            };
        }
        // These keep numbers in their spare slots.
        let has_numbers = root.0 == generic::G_CONSTANT.0 || row.has(flag::LOADS | flag::STORES);
        if has_numbers || output.opcode.needs_selection() || (defs == 1 && output.slots[0].0 != D.0)
        {
            return Self::None;
        }
        let mut kept = 0;
        while kept < matches.len()
            && let Match::Register(name) = matches[kept]
            && output.slots[defs + kept].index() == name as usize
        {
            kept += 1;
        }
        let immediate = output.immediate;
        match matches.split_at(kept).1 {
            _ if output.given as usize != defs + kept => Self::None,
            [] if immediate.0 == 0 => Self::SameOperands,
            [] if immediate.0 == KEEP.0 => Self::SameImmediate,
            [Match::Constant(name, _)]
                if defs + kept == 2 && immediate.index() == *name as usize =>
            {
                Self::Immediate
            }
            _ => Self::None,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Pattern {
    pub root: u8,
    /// The opcode that must define the root's first and second use, or 0: a quick way to say no.
    pub leading: [u8; 2],
    /// The next three, a bit each.
    traits: u8,
    pub shortcut: Shortcut,
    /// What a shortcut makes of the root.
    pub opcode: Opcode,
    pub types: Types,
    /// The target's features that must all be on.
    pub features: u16,
    pub matches: &'static [Match],
    pub action: Action,
}

impl Pattern {
    #[inline(always)]
    pub const fn is_nested(&self) -> bool {
        self.traits & 1 != 0
    }

    /// Whether it binds some name twice.
    #[inline(always)]
    pub const fn repeats_name(&self) -> bool {
        self.traits & 2 != 0
    }

    /// Whether it matches whatever the operands are.
    #[inline(always)]
    pub const fn is_total(&self) -> bool {
        self.traits & 4 != 0
    }

    pub const fn new(
        root: Opcode,
        types: Types,
        features: u16,
        mut matches: &'static [Match],
        mut action: Action,
    ) -> Self {
        let (mut leading, mut nested) = ([0; 2], false);
        let (mut index, mut operand, mut inner_operands) = (0, 0, 0);
        let (mut named, mut repeats_name) = (0u32, false);
        let row = generic::EVERY_ROW[root.index()];
        let uses = (row.registers - row.defs) as usize;
        while index < matches.len() {
            if let Match::Register(name)
            | Match::RegisterOrZero(name)
            | Match::Constant(name, _)
            | Match::Field(name, _)
            | Match::AnyField(name) = matches[index]
            {
                repeats_name |= named >> name & 1 != 0;
                named |= 1 << name;
            }
            let (definition, more) = match matches[index] {
                Match::Operation { opcode, .. } => {
                    let row = generic::EVERY_ROW[opcode.index()];
                    nested = true;
                    (Some(opcode.0), row.registers - row.defs)
                }
                Match::Constant(..) | Match::Is(_) => (Some(generic::G_CONSTANT.0), 0),
                Match::Field(..) | Match::AnyField(_) | Match::FieldIs(_) | Match::When(_) => {
                    (None, 0)
                }
                _ => (Some(0), 0),
            };
            if let Some(definition) = definition {
                if inner_operands > 0 {
                    inner_operands -= 1;
                } else {
                    if operand < leading.len() {
                        leading[operand] = definition as u8;
                    }
                    operand += 1;
                }
                inner_operands += more;
                assert!(
                    inner_operands as usize + uses <= 4 + operand,
                    "too many operands wait at once"
                );
            }
            index += 1;
        }
        let complete = inner_operands == 0 && operand == uses;
        assert!(complete, "a pattern must match each use exactly once");
        let shortcut =
            if repeats_name { Shortcut::None } else { Shortcut::of(root, matches, &action) };
        let traits =
            nested as u8 | (repeats_name as u8) << 1 | (Self::takes_any(matches) as u8) << 2;
        let opcode = if let Action::Emit([output]) = action { output.opcode } else { root };
        // A firmware need not hold what the shortcut replaces.
        match shortcut {
            Shortcut::None | Shortcut::Access => {}
            Shortcut::Immediate => action = Action::Emit(&[]),
            _ => (matches, action) = (&[], Action::Emit(&[])),
        }
        let root = root.0 as u8;
        Self { root, leading, traits, shortcut, opcode, types, features, matches, action }
    }

    const fn takes_any(mut matches: &[Match]) -> bool {
        while let [
            Match::Register(_)
            | Match::RegisterOrZero(_)
            | Match::Fixed(_)
            | Match::AnyField(_)
            | Match::Address { total: true, .. },
            rest @ ..,
        ] = matches
        {
            matches = rest;
        }
        matches.is_empty()
    }
}
