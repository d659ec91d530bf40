//! Compiles the text form, and calls its functions. They run without any sandbox.

use alloc::vec::Vec;
use alloc::{format, vec};

use thimble_core::code::{Code, CodeBuffer};
use thimble_core::compiler::Compiled;
use thimble_core::text::{self, File};
use thimble_core::{Access, Builder, Compiler, Signature, Type};
use thimble_firmware::counters;
use thimble_protocol::{Command, Figures, Problem, Reply, Value};
use thimble_wasm::{Val, ValType};

use crate::compiling::Workshop;
use crate::values::choose_arguments;
use crate::{cost, failed, join};

pub struct Loaded {
    file: File,
    places: Vec<Compiled>,
    code: Code<'static>,
}

pub fn load(workshop: &mut Workshop, text: &str) -> Result<(Loaded, Figures), Reply> {
    let file = text::read(workshop.compiler.target(), text.as_bytes());
    let file = file.map_err(|error| failed(Problem::Malformed, error))?;
    let (compiled, measured) =
        workshop.measure(true, |compiler, buffer| compile(&file, compiler, buffer));
    let (places, code) = compiled?;
    let figures = workshop.figures(code.bytes(), measured);
    Ok((Loaded { file, places, code }, figures))
}

fn compile(
    file: &File,
    compiler: &mut Compiler,
    buffer: &mut CodeBuffer<'static>,
) -> Result<(Vec<Compiled>, Code<'static>), Reply> {
    let mut draft = buffer.draft().map_err(other)?;
    let (places, length_bytes) = file.compile(compiler, draft.bytes()).map_err(other)?;
    Ok((places, draft.publish(length_bytes).map_err(other)?))
}

impl Loaded {
    pub fn obey(&self, workshop: &mut Workshop, command: Command) -> Result<Reply, Reply> {
        let Command::Invoke { name, arguments, .. } = command else {
            return Err(other("the text form has only functions"));
        };
        let functions = &self.file.functions;
        let Some(index) = functions.iter().position(|function| function.name == name) else {
            let names = join(functions.iter().map(|function| &function.name));
            return Err(failed(
                Problem::Usage,
                format!("there is no `{name}`; the file has {names}"),
            ));
        };
        let (parameters, result) = functions[index].signature(workshop.compiler.target());
        let types: Vec<_> = parameters.iter().map(|&parameter| wasm_type(parameter)).collect();
        let arguments = choose_arguments(&name, &types, &arguments)?;

        // Rust cannot make a call whose types it learns only now, so the compiler does.
        let address = self.code.address() + self.places[index].entry as usize;
        let signature = Signature::new(&[Type::Ptr], None);
        let caller = workshop.compiler.compile(&mut workshop.buffer, &signature, |builder| {
            call_and_store(builder, address, &arguments, result);
        });
        let caller = caller.map_err(other)?;
        let caller = caller.typed::<(*mut u64,), ()>().map_err(other)?;
        let mut bits = 0;
        // SAFETY: none can be promised for code from a file. This board exists to run it anyway.
        let ((), counts) = counters::measure(|| unsafe { caller.call((&raw mut bits,)) });
        let values = match result.map(wasm_type) {
            None => vec![],
            Some(ValType::I32) => vec![Value::I32 { bits: bits as u32 }],
            Some(ValType::F32) => vec![Value::F32 { bits: bits as u32 }],
            Some(ValType::F64) => vec![Value::F64 { bits }],
            Some(_) => vec![Value::I64 { bits }],
        };
        Ok(Reply::Returned { values, cost: cost(counts) })
    }
}

/// Builds `fn(place)`, which calls `address` and leaves its result at `place`.
fn call_and_store(builder: &mut Builder, address: usize, arguments: &[Val], result: Option<Type>) {
    let constant = |argument: &Val| match *argument {
        Val::I32(value) => builder.i32(value),
        Val::I64(value) => builder.i64(value),
        Val::F32(value) => builder.f32(value),
        Val::F64(value) => builder.f64(value),
        _ => unreachable!("`wasm_type` gives only numbers"),
    };
    let arguments: Vec<_> = arguments.iter().map(constant).collect();
    let (place, callee) = (builder.parameter(0), builder.external(address));
    if let (Some(value), Some(result)) = (builder.call(callee, &arguments, result), result) {
        builder.store(Access::new(result), place, value);
    }
    builder.ret(None);
}

fn wasm_type(of: Type) -> ValType {
    match of {
        Type::I32 => ValType::I32,
        Type::F32 => ValType::F32,
        Type::F64 => ValType::F64,
        _ => ValType::I64,
    }
}

fn other(error: impl core::fmt::Display) -> Reply {
    failed(Problem::Other, error)
}
