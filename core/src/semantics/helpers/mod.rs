//! Routines that compiled code calls for what its target lacks.
//!
//! They take and give floats as bits, so that one table serves every ABI. The float ones come
//! after the integer ones, and the one for vectors, which needs them, last. So no index depends on
//! what is linked. Saved images hold these indices, so a new helper goes after all of them.

#[cfg(feature = "float-helpers")]
mod float;
mod integer;
#[cfg(feature = "vectors")]
mod vector;

use crate::ir::generic::*;
use crate::ir::{FloatCondition, Kind, Opcode, linked};

/// The operation that a helper stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Purpose {
    opcode: u8,
    /// Bit 0: the result has 64 bits. Bit 1: the operands have. Above: a compare's condition.
    variant: u8,
}

impl Purpose {
    /// `condition` is a compare's immediate, and otherwise 0.
    pub const fn new(opcode: Opcode, result: Kind, operand: Kind, condition: u8) -> Self {
        let variant = result as u8 & 1 | (operand as u8 & 1) << 1 | condition << 2;
        Self { opcode: opcode.0 as u8, variant }
    }

    /// The helper's place in the table, if it is linked.
    pub fn index(self) -> Option<u32> {
        PURPOSES.iter().position(|&purpose| purpose == self).map(|index| index as u32)
    }
}

/// The condition with a helper that stands for this one, whether its operands are exchanged, and
/// whether its answer is negated.
pub const fn basic_condition(condition: FloatCondition) -> (FloatCondition, bool, bool) {
    match condition {
        FloatCondition::NotEqual => (FloatCondition::Equal, false, true),
        FloatCondition::Greater => (FloatCondition::Less, true, false),
        FloatCondition::GreaterOrEqual => (FloatCondition::LessOrEqual, true, false),
        basic => (basic, false, false),
    }
}

macro_rules! helpers {
    (@kind u32) => { Kind::I32 };
    (@kind u64) => { Kind::I64 };
    ($(
        $(#[$linked:meta])? $opcode:ident $($condition:ident)?:
        $module:ident::$name:ident($first:tt $(, $second:tt)?) -> $result:tt;
    )*) => {
        #[repr(C)]
        struct Table {
            $($(#[$linked])? $name: extern "C" fn($first $(, $second)?) -> $result,)*
            #[cfg(feature = "vectors")]
            for_vectors: vector::Helper,
        }

        static TABLE: Table = Table {
            $($(#[$linked])? $name: $module::$name,)*
            #[cfg(feature = "vectors")]
            for_vectors: vector::operate,
        };

        const PURPOSES: &[Purpose] = &[$($(#[$linked])? Purpose::new(
            $opcode,
            helpers!(@kind $result),
            helpers!(@kind $first),
            [$(FloatCondition::$condition as u8,)? 0][0],
        ),)*];

        /// A helper's address, or 0 if there is none with this index.
        pub fn address(index: u32) -> usize {
            const ADDRESSES: &[*const ()] = &[
                $($(#[$linked])? { $module::$name as *const () },)*
                #[cfg(feature = "vectors")]
                { vector::operate as *const () },
            ];
            ADDRESSES.get(index as usize).map_or(0, |address| address.expose_provenance())
        }

        /// Calls a helper, and gives its result zero-extended. `word` is asked for each argument
        /// in turn, with its type.
        #[cfg(any(feature = "interpreter", feature = "specialise", feature = "vectors"))]
        pub fn call(index: u32, word: &mut dyn FnMut(Kind) -> u64) -> Option<(Kind, u64)> {
            type Caller = fn(&mut dyn FnMut(Kind) -> u64) -> (Kind, u64);
            const CALLERS: &[Caller] = &[$(|word| {
                let result = (TABLE.$name)(
                    word(helpers!(@kind $first)) as $first
                    $(, word(helpers!(@kind $second)) as $second)?
                );
                (helpers!(@kind $result), result.into())
            },)*];
            CALLERS.get(index as usize).map(|caller| caller(word))
        }
    };
}

macro_rules! with_floats {
    ({ $($integers:tt)* } $(
        $opcode:ident $($condition:ident)?: $name:ident $arguments:tt -> $result:tt;
    )*) => {
        helpers! {
            $($integers)*
            $(
                #[cfg(feature = "float-helpers")]
                $opcode $($condition)?: float::$name $arguments -> $result;
            )*
        }
    };
}

with_floats! {
    {
        G_UDIV: integer::divide_u32(u32, u32) -> u32;
        G_UREM: integer::remainder_u32(u32, u32) -> u32;
        G_SDIV: integer::divide_i32(u32, u32) -> u32;
        G_SREM: integer::remainder_i32(u32, u32) -> u32;
        G_UDIV: integer::divide_u64(u64, u64) -> u64;
        G_UREM: integer::remainder_u64(u64, u64) -> u64;
        G_SDIV: integer::divide_i64(u64, u64) -> u64;
        G_SREM: integer::remainder_i64(u64, u64) -> u64;
        G_MUL: integer::multiply_u32(u32, u32) -> u32;
        G_MUL: integer::multiply_u64(u64, u64) -> u64;
        G_UMULH: integer::high_u32(u32, u32) -> u32;
        G_SMULH: integer::high_i32(u32, u32) -> u32;
        G_UMULH: integer::high_u64(u64, u64) -> u64;
        G_SMULH: integer::high_i64(u64, u64) -> u64;
    }
    G_FADD: add_f32(u32, u32) -> u32;
    G_FADD: add_f64(u64, u64) -> u64;
    G_FMUL: multiply_f32(u32, u32) -> u32;
    G_FMUL: multiply_f64(u64, u64) -> u64;
    G_FSUB: subtract_f32(u32, u32) -> u32;
    G_FSUB: subtract_f64(u64, u64) -> u64;
    G_FDIV: divide_f32(u32, u32) -> u32;
    G_FDIV: divide_f64(u64, u64) -> u64;
    G_FCMP Equal: equal_f32(u32, u32) -> u32;
    G_FCMP Equal: equal_f64(u64, u64) -> u32;
    G_FCMP Less: less_f32(u32, u32) -> u32;
    G_FCMP Less: less_f64(u64, u64) -> u32;
    G_FCMP LessOrEqual: less_or_equal_f32(u32, u32) -> u32;
    G_FCMP LessOrEqual: less_or_equal_f64(u64, u64) -> u32;
    G_FPEXT: promote(u32) -> u64;
    G_FPTRUNC: demote(u64) -> u32;
    G_FMINIMUM: minimum_f32(u32, u32) -> u32;
    G_FMINIMUM: minimum_f64(u64, u64) -> u64;
    G_FMAXIMUM: maximum_f32(u32, u32) -> u32;
    G_FMAXIMUM: maximum_f64(u64, u64) -> u64;
    G_FSQRT: root_f32(u32) -> u32;
    G_FSQRT: root_f64(u64) -> u64;
    G_FCEIL: ceiling_f32(u32) -> u32;
    G_FCEIL: ceiling_f64(u64) -> u64;
    G_FFLOOR: floor_f32(u32) -> u32;
    G_FFLOOR: floor_f64(u64) -> u64;
    G_INTRINSIC_TRUNC: truncate_f32(u32) -> u32;
    G_INTRINSIC_TRUNC: truncate_f64(u64) -> u64;
    G_INTRINSIC_ROUNDEVEN: nearest_f32(u32) -> u32;
    G_INTRINSIC_ROUNDEVEN: nearest_f64(u64) -> u64;
    G_SITOFP: i32_to_f32(u32) -> u32;
    G_SITOFP: i32_to_f64(u32) -> u64;
    G_SITOFP: i64_to_f32(u64) -> u32;
    G_SITOFP: i64_to_f64(u64) -> u64;
    G_UITOFP: u32_to_f32(u32) -> u32;
    G_UITOFP: u32_to_f64(u32) -> u64;
    G_UITOFP: u64_to_f32(u64) -> u32;
    G_UITOFP: u64_to_f64(u64) -> u64;
    G_FPTOSI_SAT: f32_to_i32(u32) -> u32;
    G_FPTOSI_SAT: f32_to_i64(u32) -> u64;
    G_FPTOSI_SAT: f64_to_i32(u64) -> u32;
    G_FPTOSI_SAT: f64_to_i64(u64) -> u64;
    G_FPTOUI_SAT: f32_to_u32(u32) -> u32;
    G_FPTOUI_SAT: f32_to_u64(u32) -> u64;
    G_FPTOUI_SAT: f64_to_u32(u64) -> u32;
    G_FPTOUI_SAT: f64_to_u64(u64) -> u64;
}

/// How many of them come before those for floats.
pub const INTEGER_COUNT: u32 = 14;
/// How many helpers are linked.
pub const COUNT: usize = PURPOSES.len() + linked::VECTORS as usize;
/// The index of the one behind `G_VECTOR_CALL`.
pub const FOR_VECTORS: u32 = PURPOSES.len() as u32;

/// The address of the table, which has one word for each helper: a context's `helpers` field.
pub fn table() -> usize {
    core::ptr::from_ref(&TABLE).expose_provenance()
}
