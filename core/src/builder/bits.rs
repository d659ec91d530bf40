//! Handles as numbers, for the C interface. Any number is checked like any other handle.

use super::{Data, Label, StackSlot, Value};
use crate::ir::Reg;

macro_rules! as_bits {
    ($($handle:ident as $bits:ty: $shift:literal, $low:ident $(. $inner:tt in $wrap:ident)?, $high:ident;)*) => {$(
        #[doc(hidden)]
        impl $handle {
            pub const fn to_bits(self) -> $bits {
                (self.$high as $bits) << $shift | self.$low$(.$inner)? as $bits
            }

            pub const fn from_bits(bits: $bits) -> Self {
                Self { $low: $($wrap)?(bits as _), $high: (bits >> $shift) as u16 }
            }
        }
    )*};
}

// The first two are laid out as their numbers are.
as_bits! {
    Value as u32: 16, register.0 in Reg, region_tag;
    Label as u32: 16, index, generation;
    StackSlot as u64: 32, offset_bytes, function_tag;
    Data as u64: 32, offset_bytes, function_tag;
}
