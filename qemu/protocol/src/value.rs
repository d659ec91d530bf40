//! An argument or a result of a call.

use core::fmt;

use serde::{Deserialize, Serialize};

/// Floats are bits, so that a NaN keeps its payload.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Value {
    I32 { bits: u32 },
    I64 { bits: u64 },
    F32 { bits: u32 },
    F64 { bits: u64 },
    V128 { bytes: [u8; 16] },
    FuncRef { is_null: bool },
    ExternRef { number: Option<u32> },
    ExnRef { is_null: bool },
}

impl Value {
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::I32 { .. } => "i32",
            Self::I64 { .. } => "i64",
            Self::F32 { .. } => "f32",
            Self::F64 { .. } => "f64",
            Self::V128 { .. } => "v128",
            Self::FuncRef { .. } => "funcref",
            Self::ExternRef { .. } => "externref",
            Self::ExnRef { .. } => "exnref",
        }
    }
}

/// Integers are signed decimals. A NaN shows its payload unless that is the canonical one. A vector
/// is one hexadecimal number, which ends with lane 0.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut nan = |negative: bool, payload: u64, canonical: u64| {
            write!(f, "{}nan", if negative { "-" } else { "" })?;
            if payload == canonical { Ok(()) } else { write!(f, ":{payload:#x}") }
        };
        match *self {
            Self::F32 { bits } if f32::from_bits(bits).is_nan() => {
                nan(bits >> 31 == 1, u64::from(bits) & ((1 << 23) - 1), 1 << 22)
            }
            Self::F64 { bits } if f64::from_bits(bits).is_nan() => {
                nan(bits >> 63 == 1, bits & ((1 << 52) - 1), 1 << 51)
            }
            Self::I32 { bits } => write!(f, "{}", bits as i32),
            Self::I64 { bits } => write!(f, "{}", bits as i64),
            Self::F32 { bits } => write!(f, "{:?}", f32::from_bits(bits)),
            Self::F64 { bits } => write!(f, "{:?}", f64::from_bits(bits)),
            Self::V128 { bytes } => write!(f, "{:#034x}", u128::from_le_bytes(bytes)),
            Self::FuncRef { is_null: true } | Self::ExternRef { number: None } => write!(f, "null"),
            Self::ExnRef { is_null } => f.write_str(if is_null { "null" } else { "exception" }),
            Self::FuncRef { is_null: false } => write!(f, "function"),
            Self::ExternRef { number: Some(number) } => write!(f, "{number}"),
        }
    }
}
