//! Finds the commands that Thimble cannot carry out, as they need a proposal that it does not take.

use std::collections::HashMap;

use thimble_wasm::Cause;
use wasmparser::{Parser, Payload};

use crate::protocol::{Command, Problem, Reply};

const PROPOSALS: [(Cause, &str); 3] = [
    (Cause::FunctionReferences, "typed function references"),
    (Cause::GarbageCollection, "garbage collection"),
    (Cause::OwnGlobalInConstant, GLOBALS_IN_CONSTANTS),
];

/// A script for WebAssembly 2.0 asserts that a module which needs this is invalid.
pub const GLOBALS_IN_CONSTANTS: &str = "garbage collection, for a defined global in a constant";

/// For each command, what its module needs, or a module that it imports from.
pub fn needs(commands: &[Command], replies: &[Reply]) -> Vec<Option<&'static str>> {
    let (mut modules, mut names) = (Vec::new(), HashMap::new());
    let need_of = |(command, reply): (&Command, &Reply)| match command {
        Command::Load { bytes } => {
            modules.push(refused_for(reply).or_else(|| imported_need(bytes, &names)));
            modules.last().copied().flatten()
        }
        Command::Register { module, name } => {
            let need = *modules.get(*module as usize)?;
            names.remove(name);
            names.extend(need.map(|need| (name.clone(), need)));
            need
        }
        Command::Instantiate { module }
        | Command::Invoke { module, .. }
        | Command::Get { module, .. } => *modules.get(*module as usize)?,
        _ => None,
    };
    commands.iter().zip(replies).map(need_of).collect()
}

fn refused_for(reply: &Reply) -> Option<&'static str> {
    let Reply::Failed { problem: Problem::Unsupported, message } = reply else { return None };
    PROPOSALS.iter().find(|(cause, _)| message.starts_with(cause.message())).map(|it| it.1)
}

fn imported_need(wasm: &[u8], names: &HashMap<String, &'static str>) -> Option<&'static str> {
    let payloads = Parser::new(0).parse_all(wasm).take_while(|_| !names.is_empty());
    payloads.map_while(Result::ok).find_map(|payload| {
        let Payload::ImportSection(section) = payload else { return None };
        section.into_imports().map_while(Result::ok).find_map(|it| names.get(it.module).copied())
    })
}
