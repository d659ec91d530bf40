//! Writes a module and the reference's results as a `.wast` script.

use wasmi::ValType;

use super::reference::Step;

/// Stands in for the functions that the firmware and the reference define.
const HOST: &str = r#"(module
  (func (export "flip") (param i32) (result i32) local.get 0 i32.const -1 i32.xor)
  (func (export "reverse") (param i32 f64 i64 f32 i32 i64 f64) (result f64 i64 i32 f32 i64 f64 i32)
    local.get 6 local.get 5 local.get 4 local.get 3 local.get 2 local.get 1 local.get 0))
(register "host")
"#;

pub fn write(comment: &str, arena_bytes: u32, module: &str, steps: &[Step]) -> String {
    let mut text: String = comment.lines().map(|line| format!(";; {line}\n")).collect();
    text += &format!(";; arena: {arena_bytes}\n");
    if module.contains("(import ") {
        text += HOST;
    }
    text += module;
    for Step { action, parameters, results, effect } in steps {
        let name = &action.export;
        let action = match parameters {
            Some(types) => format!("(invoke \"{name}\"{})", constants(types, &action.arguments)),
            None => format!("(get \"{name}\")"),
        };
        text += &match effect {
            Ok(bits) => format!("(assert_return {action}{})\n", constants(results, bits)),
            Err(kind) => format!("(assert_trap {action} \"{kind}\")\n"),
        };
    }
    text
}

fn constants(types: &[ValType], bits: &[u64]) -> String {
    types.iter().zip(bits).map(|(&of, &bits)| format!(" ({})", constant(of, bits))).collect()
}

fn constant(of: ValType, bits: u64) -> String {
    let nan =
        |sign: u64, payload: u64| format!("{}nan:{payload:#x}", if sign == 1 { "-" } else { "" });
    let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits));
    match of {
        ValType::I32 => format!("i32.const {}", bits as i32),
        ValType::I64 => format!("i64.const {}", bits as i64),
        ValType::F32 if single.is_nan() => {
            format!("f32.const {}", nan(bits >> 31, bits & 0x7f_ffff))
        }
        ValType::F32 => format!("f32.const {single:?}"),
        ValType::F64 if double.is_nan() => {
            format!("f64.const {}", nan(bits >> 63, bits << 12 >> 12))
        }
        ValType::F64 => format!("f64.const {double:?}"),
        ValType::ExternRef if bits == 0 => "ref.null extern".into(),
        ValType::ExternRef => format!("ref.extern {bits}"),
        _ if bits == 0 => "ref.null func".into(),
        _ => "ref.func".into(),
    }
}
