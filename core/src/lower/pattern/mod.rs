//! The language of a target's selection patterns.
//!
//! ```text
//! patterns! {
//!     G_ADD I32 [op(G_SHL), reg(A), is(2), reg(B)] if ZBA => [SH2ADD(D, A, B)];
//!     G_ADD I32 [reg(A), constant(B, simm12)]             => [ADDI(D, A; B)];
//!     G_ADD I32 [reg(A), reg(B)]                          => [ADD(D, A, B)];
//!     G_LOAD I32 [address(A, B, simm12)]                  => [LW(D, A; B)];
//!     G_ICMP I32.from(I64) [field(C, keep), reg(A), reg(B)] => {compare};
//! }
//! ```
//!
//! The left side lists the root's uses in prefix order: after `op` come that instruction's own.
//! The right side gives each new instruction's slots, and after `;` its immediate; or it names a
//! function. The first pattern that matches wins. A nested pattern whose root commutes is tried
//! both ways round; constants are already on the right.
//!
//! The table also says what is legal: an operation is left to the selector for the types for which
//! some pattern is *total*, and is otherwise expanded or sent to a helper. A pattern is total if it
//! has only `reg`, `reg_or_zero`, `fixed`, `any_field` and `any_address`. Every target has total
//! patterns for constants, addresses, branches, calls, returns, loads and stores, and for compares,
//! `G_ADD`, `G_SUB`, `G_AND`, `G_OR`, `G_XOR` and the three shifts on each integer type that has a
//! class. One that holds a 64-bit type in less than two `I32` on a 32-bit machine also has
//! `G_MERGE_VALUES` and `G_EXTRACT` for it.

mod line;
mod table;

pub use line::{Pattern, Shortcut};
pub use table::Table;

use crate::error::Failure;
use crate::ir::{Opcode, Reg};
pub use crate::lower::select::Selection;
pub use crate::machine::legal::{ANY, F32, F64, I32, I64, Types};

/// Where a slot or immediate of a new instruction comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Source(pub i16);

/// What the left side binds. Binding a name twice matches only the same register or number.
pub const A: Source = Source(i16::MAX);
pub const B: Source = Source(i16::MAX - 1);
pub const C: Source = Source(i16::MAX - 2);
pub const E: Source = Source(i16::MAX - 3);
pub const F: Source = Source(i16::MAX - 4);
pub const G: Source = Source(i16::MAX - 5);
/// The root's result.
pub const D: Source = Source(i16::MAX - 6);
/// Temporaries: a new register, of the row's class, each time that one is defined.
pub const T: Source = Source(i16::MAX - 7);
pub const U: Source = Source(i16::MAX - 8);
pub const V: Source = Source(i16::MAX - 9);
/// Whatever the root has in the same slot or immediate: a place, a list, half of a constant.
pub const KEEP: Source = Source(i16::MAX - 10);
/// The low and high part of the register bound to `A`, and the low part of `B`.
pub const A_LOW: Source = Source(i16::MAX - 11);
pub const A_HIGH: Source = Source(i16::MAX - 12);
pub const B_LOW: Source = Source(i16::MAX - 13);
pub const NOTHING: Source = Source(-1);

impl Source {
    /// The names from `A` to `V`.
    pub const NAMES: usize = 10;
    /// From this index on, a source is a literal.
    pub const LITERALS: usize = Self::NAMES.next_power_of_two();

    /// Counts from `A`.
    #[inline(always)]
    pub const fn index(self) -> usize {
        (i16::MAX as i32 - self.0 as i32) as usize
    }
}

/// A literal below 32,000.
pub const fn number(value: i16) -> Source {
    Source(value)
}

pub const fn physical(register: Reg) -> Source {
    Source(register.0 as i16)
}

/// Stands among a target's features for "the root is an access with an alignment hint".
pub const HINTED: u16 = 1 << 15;

/// Accepts a number, and gives what to bind for it.
pub type Filter = fn(i64) -> Option<i32>;

#[derive(Clone, Copy)]
pub enum Match {
    Register(u8),
    RegisterOrZero(u8),
    Fixed(Reg),
    Constant(u8, Filter),
    Is(i32),
    Operation { opcode: Opcode, types: Types, shared: bool },
    Field(u8, Filter),
    AnyField(u8),
    FieldIs(i32),
    Address { base: u8, offset: u8, total: bool, fits: Filter },
    When(fn(&Selection) -> bool),
}

/// Any operand.
pub const fn reg(name: Source) -> Match {
    Match::Register(name.index() as u8)
}

/// Any operand; the constant zero binds the zero register, in the view of its type.
pub const fn reg_or_zero(name: Source) -> Match {
    Match::RegisterOrZero(name.index() as u8)
}

/// Any operand, copied to this physical register before the new instructions.
pub const fn fixed(register: Reg) -> Match {
    Match::Fixed(register)
}

/// A constant that the filter accepts. A 32-bit one is given to it sign-extended.
pub const fn constant(name: Source, filter: Filter) -> Match {
    Match::Constant(name.index() as u8, filter)
}

/// This very constant.
pub const fn is(value: i32) -> Match {
    Match::Is(value)
}

/// The only use of a result of this operation in the same block. It must not touch memory.
pub const fn op(opcode: Opcode) -> Match {
    op_on(opcode, ANY)
}

pub const fn op_on(opcode: Opcode, types: Types) -> Match {
    Match::Operation { opcode, types, shared: false }
}

/// The same as [`op_on`], in any block and with any number of uses: for what folds for free.
pub const fn shared(opcode: Opcode, types: Types) -> Match {
    Match::Operation { opcode, types, shared: true }
}

/// The immediate of the root, or of the last `op` before this; for `G_CONSTANT`, its value.
/// It consumes no operand, nor do the next three.
pub const fn field(name: Source, filter: Filter) -> Match {
    Match::Field(name.index() as u8, filter)
}

pub const fn any_field(name: Source) -> Match {
    Match::AnyField(name.index() as u8)
}

pub const fn field_is(value: i32) -> Match {
    Match::FieldIs(value)
}

/// A test of what has been bound so far.
pub const fn when(test: fn(&Selection) -> bool) -> Match {
    Match::When(test)
}

/// The pointer of the root load or store, as a base and an offset that `fits`. Added constants
/// fold into the offset while it fits. A frame object can be the base, with any offset.
pub const fn address(base: Source, offset: Source, fits: Filter) -> Match {
    Match::Address { base: base.index() as u8, offset: offset.index() as u8, total: false, fits }
}

/// The same, but an offset that does not fit is added to the base first, by `G_ADD`.
pub const fn any_address(base: Source, offset: Source, fits: Filter) -> Match {
    Match::Address { base: base.index() as u8, offset: offset.index() as u8, total: true, fits }
}

/// One new instruction. It takes the root's memory and trap marks if its row accesses memory or
/// branches, and the root's list if its row has one.
#[derive(Clone, Copy)]
pub struct Output {
    pub opcode: Opcode,
    pub slots: [Source; 4],
    pub immediate: Source,
    /// How many slots are filled.
    pub given: u8,
    pub names_temporary: bool,
}

impl Output {
    pub const fn new(opcode: Opcode, given: &[Source], immediate: Source) -> Self {
        let mut slots = [NOTHING; 4];
        let (mut slot, mut names_temporary) = (0, false);
        while slot < given.len() {
            names_temporary |=
                T.index() <= given[slot].index() && given[slot].index() < Source::NAMES;
            slots[slot] = given[slot];
            slot += 1;
        }
        Self { opcode, slots, immediate, given: given.len() as u8, names_temporary }
    }
}

#[derive(Clone, Copy)]
pub enum Action {
    Emit(&'static [Output]),
    Call(fn(&mut Selection) -> Result<(), Failure>),
}

/// A group of patterns that an image holds only where it can need them.
pub const fn only_if(is_linked: bool, patterns: &'static [Pattern]) -> &'static [Pattern] {
    if is_linked { patterns } else { &[] }
}

/// Gives a `&[Pattern]`. The module's header shows the form of a line.
#[macro_export]
#[doc(hidden)]
macro_rules! patterns {
    (@action [$($opcode:ident($($slot:expr),* $(; $immediate:expr)?)),*]) => {
        $crate::target::pattern::Action::Emit(const { &[$($crate::target::pattern::Output::new(
            $opcode,
            &[$($slot),*],
            [$($immediate,)? $crate::target::pattern::number(0)][0],
        )),*] })
    };
    (@action {$function:expr}) => { $crate::target::pattern::Action::Call($function) };
    ($(
        $root:ident $types:ident $(.$narrow:ident($by:expr))* [$($step:expr),*]
        $(if $features:expr)? => $action:tt;
    )*) => {
        &[$($crate::target::pattern::Pattern::new(
            $root,
            $types $(.$narrow($by))*,
            [$($features,)? 0][0],
            const { &[$($step),*] },
            $crate::patterns!(@action $action),
        )),*]
    };
}
