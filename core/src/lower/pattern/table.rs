//! A target's patterns, grouped by root.

use super::{Pattern, Types};
use crate::arena::{at, at_mut, span};
use crate::machine::{Legal, Opcode, generic};

#[derive(Clone, Copy)]
pub struct Table {
    pub patterns: &'static [Pattern],
    /// Where each generic opcode's patterns start.
    pub starts: &'static [u16; generic::COUNT + 1],
}

impl Table {
    #[inline]
    pub fn rooted_at(&self, opcode: Opcode) -> &'static [Pattern] {
        let end = usize::from(*at(self.starts, opcode.index() + 1));
        let start = usize::from(*at(self.starts, opcode.index()));
        span(self.patterns, start..end)
    }

    /// What can be selected with these features.
    pub fn legal(&self, features: u16) -> Legal {
        let mut legal = [Types(0); generic::COUNT];
        for pattern in
            self.patterns.iter().filter(|it| it.is_total() && it.features & !features == 0)
        {
            let types = at_mut(&mut legal, pattern.root.into());
            *types = types.or(pattern.types);
        }
        Legal(legal)
    }

    pub const fn starts(groups: &[&[Pattern]]) -> [u16; generic::COUNT + 1] {
        let mut starts = [0; generic::COUNT + 1];
        let mut group = 0;
        while group < groups.len() {
            let mut index = 0;
            while index < groups[group].len() {
                starts[groups[group][index].root as usize + 1] += 1;
                index += 1;
            }
            group += 1;
        }
        let mut root = 0;
        while root < generic::COUNT {
            starts[root + 1] += starts[root];
            root += 1;
        }
        starts
    }

    pub const fn sorted<const N: usize>(groups: &[&[Pattern]]) -> [Pattern; N] {
        let mut next = Self::starts(groups);
        // Any pattern will do to start with. A feature may leave the first group empty.
        let mut sorted = [groups[if groups[0].is_empty() { 1 } else { 0 }][0]; N];
        let mut group = 0;
        while group < groups.len() {
            let mut index = 0;
            while index < groups[group].len() {
                let pattern = groups[group][index];
                sorted[next[pattern.root as usize] as usize] = pattern;
                next[pattern.root as usize] += 1;
                index += 1;
            }
            group += 1;
        }
        sorted
    }
}

/// Joins constant groups of patterns into a [`Table`]. Earlier groups are tried first.
#[macro_export]
#[doc(hidden)]
macro_rules! pattern_table {
    ($($group:expr),+ $(,)?) => {{
        use $crate::target::pattern::{Pattern, Table};
        const GROUPS: &[&[Pattern]] = &[$($group),+];
        const SORTED: [Pattern; 0 $(+ $group.len())+] = Table::sorted(GROUPS);
        Table { patterns: &SORTED, starts: &const { Table::starts(GROUPS) } }
    }};
}
