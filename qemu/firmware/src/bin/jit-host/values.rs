//! Between the protocol's values and the runtime's.

use alloc::format;
use alloc::vec::Vec;
use core::num::NonZeroU32;

use thimble_protocol::{Problem, Reply, Value};
use thimble_wasm::{ExternRef, Val, ValType};

use crate::{failed, join};

/// For each parameter of the function `name`, the reading of its argument that has its type.
pub fn choose_arguments(
    name: &str,
    parameters: &[ValType],
    arguments: &[Vec<Value>],
) -> Result<Vec<Val>, Reply> {
    let misfit = |fault| {
        failed(Problem::Usage, format!("`{name}` takes ({}), {fault}", join(parameters.iter())))
    };
    if parameters.len() != arguments.len() {
        return Err(misfit(format!("but the number of arguments is {}", arguments.len())));
    }
    let choose = |(index, (parameter, readings)): (usize, (&ValType, &Vec<Value>))| {
        let chosen = readings.iter().filter_map(to_runtime).find(|value| value.ty() == *parameter);
        chosen.ok_or_else(|| misfit(format!("and argument {} is no {parameter}", index + 1)))
    };
    parameters.iter().zip(arguments).enumerate().map(choose).collect()
}

/// Scripts number external references from 0, and the runtime from 1.
fn to_runtime(value: &Value) -> Option<Val> {
    Some(match *value {
        Value::I32 { bits } => Val::I32(bits as i32),
        Value::I64 { bits } => Val::I64(bits as i64),
        Value::F32 { bits } => Val::F32(f32::from_bits(bits)),
        Value::F64 { bits } => Val::F64(f64::from_bits(bits)),
        #[cfg(not(feature = "vectors"))]
        Value::V128 { .. } => return None,
        #[cfg(feature = "vectors")]
        Value::V128 { bytes } => Val::V128(u128::from_le_bytes(bytes)),
        Value::FuncRef { is_null: true } => Val::FuncRef(None),
        Value::ExnRef { is_null: true } => Val::ExnRef(None),
        Value::FuncRef { is_null: false } | Value::ExnRef { is_null: false } => return None,
        Value::ExternRef { number: None } => Val::ExternRef(None),
        Value::ExternRef { number: Some(number) } => {
            Val::ExternRef(Some(ExternRef::new(NonZeroU32::new(number.wrapping_add(1))?)))
        }
    })
}

pub fn from_runtime(value: Val) -> Value {
    match value {
        Val::I32(value) => Value::I32 { bits: value as u32 },
        Val::I64(value) => Value::I64 { bits: value as u64 },
        Val::F32(value) => Value::F32 { bits: value.to_bits() },
        Val::F64(value) => Value::F64 { bits: value.to_bits() },
        #[cfg(feature = "vectors")]
        Val::V128(bits) => Value::V128 { bytes: bits.to_le_bytes() },
        Val::FuncRef(function) => Value::FuncRef { is_null: function.is_none() },
        Val::ExternRef(reference) => {
            Value::ExternRef { number: reference.map(|reference| reference.get().get() - 1) }
        }
        Val::ExnRef(exception) => Value::ExnRef { is_null: exception.is_none() },
        _ => unreachable!("the protocol has every type of value"),
    }
}
