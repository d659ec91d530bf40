//! Selection patterns. Each machine has a table of its own, so an image links only one.

mod conditions;
mod extensions;
mod float;
pub mod integer;
mod optional;

use super::alignment::patterns as alignment;
use thimble_core::pattern_table;
use thimble_core::target::pattern::Table;

pub const RV32: Table = pattern_table!(
    alignment::TESTED,
    integer::COMMON_32,
    integer::WORDS_32,
    optional::TAIL_CALLS,
    optional::ATOMICS
);

pub const RV32_WITH_FLOATS: Table = pattern_table!(
    alignment::TESTED,
    integer::COMMON_32,
    integer::WORDS_32,
    float::BOTH,
    float::SINGLES_32,
    float::DOUBLES_32,
    float::ONLY_32,
    optional::TAIL_CALLS,
    optional::ATOMICS,
);

pub const RV64: Table = pattern_table!(
    alignment::TESTED,
    integer::ONLY_64,
    integer::COMMON_64,
    integer::WORDS_64,
    integer::DOUBLEWORDS,
    float::BOTH,
    float::SINGLES_64,
    float::DOUBLES_64,
    float::ONLY_64,
    optional::TAIL_CALLS,
    optional::ATOMICS,
);
