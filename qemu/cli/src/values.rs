//! Numbers as people type and read them.

use crate::protocol::Value;

/// Every type that `text` can be read as. An integer may be signed or unsigned, decimal or hex.
pub fn readings(text: &str) -> Vec<Value> {
    let mut readings = Vec::new();
    let integer = parse_integer(text);
    if let Some(integer) = integer {
        if (i128::from(i32::MIN)..=u32::MAX.into()).contains(&integer) {
            readings.push(Value::I32 { bits: integer as u32 });
        }
        if (i128::from(i64::MIN)..=u64::MAX.into()).contains(&integer) {
            readings.push(Value::I64 { bits: integer as u64 });
        }
    }
    // The text format's syntax has hexadecimal floats and NaN payloads; Rust's has `.5` and `NaN`.
    let single = as_in_wat::<wast::token::F32>(text).map(|float| float.bits);
    let single = single.or_else(|| text.parse().ok().map(f32::to_bits));
    readings.extend(single.map(|bits| Value::F32 { bits }));
    let double = as_in_wat::<wast::token::F64>(text).map(|float| float.bits);
    let double = double.or_else(|| text.parse().ok().map(f64::to_bits));
    readings.extend(double.map(|bits| Value::F64 { bits }));
    readings.extend(parse_vector(text).map(|bytes| Value::V128 { bytes }));
    if text == "null" {
        readings.extend([
            Value::FuncRef { is_null: true },
            Value::ExternRef { number: None },
            Value::ExnRef { is_null: true },
        ]);
    } else if let Some(number) = integer.and_then(|integer| u32::try_from(integer).ok()) {
        readings.push(Value::ExternRef { number: Some(number) });
    }
    readings
}

fn as_in_wat<T: for<'a> wast::parser::Parse<'a>>(text: &str) -> Option<T> {
    wast::parser::parse(&wast::parser::ParseBuffer::new(text).ok()?).ok()
}

/// One number, or lanes as in the text format, though commas and colons may stand for its spaces.
fn parse_vector(text: &str) -> Option<[u8; 16]> {
    let lanes = as_in_wat::<wast::core::V128Const>(
        &text.replace([',', ':'], " ").replace("nan 0x", "nan:0x"),
    );
    let digits = text.replace('_', "").to_ascii_lowercase();
    let number = match digits.strip_prefix("0x") {
        Some(hex) => u128::from_str_radix(hex, 16).ok().filter(|_| !hex.starts_with('+')),
        None => digits.parse().ok().or(digits.parse().ok().map(i128::cast_unsigned)),
    };
    lanes.map(|lanes| lanes.to_le_bytes()).or(number.map(u128::to_le_bytes))
}

fn parse_integer(text: &str) -> Option<i128> {
    let digits =
        text.strip_prefix(['-', '+']).unwrap_or(text).replace('_', "").to_ascii_lowercase();
    let (digits, radix) = digits.strip_prefix("0x").map_or((&*digits, 10), |hex| (hex, 16));
    let magnitude = i128::from(u64::from_str_radix(digits, radix).ok()?);
    let signed_once = !digits.starts_with('+');
    signed_once.then_some(if text.starts_with('-') { -magnitude } else { magnitude })
}

/// A number of bytes, such as `65536`, `0x10000`, `64K` or `4MiB`.
pub fn parse_size(text: &str) -> Option<u64> {
    let text = text.to_ascii_lowercase();
    let scaled = [("k", 10), ("m", 20), ("g", 30)].into_iter().find_map(|(prefix, shift)| {
        let (number, unit) = text.split_once(prefix)?;
        matches!(unit, "" | "b" | "ib").then_some((number, shift))
    });
    let (number, shift) = scaled.unwrap_or((&text, 0));
    u64::try_from(parse_integer(number.trim_end())?).ok()?.checked_mul(1 << shift)
}

/// A JSON number where there is one for it, or else its text.
pub fn to_json(value: &Value) -> serde_json::Value {
    match *value {
        Value::I32 { bits } => (bits as i32).into(),
        Value::I64 { bits } => (bits as i64).into(),
        Value::F32 { bits } if f32::from_bits(bits).is_finite() => {
            f64::from(f32::from_bits(bits)).into()
        }
        Value::F64 { bits } if f64::from_bits(bits).is_finite() => f64::from_bits(bits).into(),
        _ => value.to_string().into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str, type_name: &str) -> Option<String> {
        readings(text).iter().find(|value| value.type_name() == type_name).map(Value::to_string)
    }

    #[test]
    fn arguments_are_read_by_type_and_never_truncated() {
        for (text, type_name, expected) in [
            ("-5", "i32", Some("-5")),
            ("0xFFFF_FFFF", "i32", Some("-1")),
            ("-0x80000000", "i32", Some("-2147483648")),
            ("-2147483649", "i32", None),
            ("4294967296", "i32", None),
            ("4294967296", "i64", Some("4294967296")),
            ("18446744073709551616", "i64", None),
            ("1.5", "i32", None),
            ("-+1", "i32", None),
            ("-0", "f32", Some("-0.0")),
            ("0x1p-1", "f64", Some("0.5")),
            (".25", "f64", Some("0.25")),
            ("-inf", "f32", Some("-inf")),
            ("NaN", "f64", Some("nan")),
            ("-nan:0x1", "f32", Some("-nan:0x1")),
            ("null", "funcref", Some("null")),
            ("seven", "f64", None),
            ("i32x4 1 2 3 -1", "v128", Some("0xffffffff000000030000000200000001")),
            ("i64x2:1,0x20", "v128", Some("0x00000000000000200000000000000001")),
            ("f64x2 nan:0x1 -0", "v128", Some("0x80000000000000007ff0000000000001")),
            ("0x1_0000000000000002", "v128", Some("0x00000000000000010000000000000002")),
            ("-1", "v128", Some("0xffffffffffffffffffffffffffffffff")),
            ("i32x4 1 2 3", "v128", None),
            ("i8x16 256 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0", "v128", None),
        ] {
            assert_eq!(read(text, type_name).as_deref(), expected, "{text} as {type_name}");
        }
    }

    #[test]
    fn sizes_take_binary_units() {
        for text in ["65536", "0x10000", "64K", "64k", "64KiB", "64 KB"] {
            assert_eq!(parse_size(text), Some(65536), "{text}");
        }
        assert_eq!(parse_size("4M"), Some(4 << 20));
        for text in ["", "K", "-1", "1.5M", "64Q", "99999999999999G"] {
            assert_eq!(parse_size(text), None, "{text}");
        }
    }
}
