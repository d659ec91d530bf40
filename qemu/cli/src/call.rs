//! One boot that compiles a program and calls one of its functions.

use std::fmt;

use anyhow::{Result, bail};

use crate::device::Device;
use crate::input::Input;
use crate::protocol::{Command, Cost, Figures, Frame, Problem, Reply, Value};

/// A call that returned or trapped.
#[derive(Debug)]
pub struct Call {
    pub figures: Figures,
    pub outcome: Result<Vec<Value>, Trap>,
    /// Of the call alone, without instantiation and the start function.
    pub cost: Cost,
    /// The status with which the guest ended itself. It then has no results.
    pub exit_status: Option<u32>,
    /// Its standard output, if the device captures that.
    pub output: Vec<u8>,
}

#[derive(Debug, PartialEq)]
pub struct Trap {
    pub kind: String,
    pub message: String,
    pub backtrace: Vec<Frame>,
}

/// The device refused the program or the call.
#[derive(Debug)]
pub struct CallError {
    pub problem: Problem,
    pub message: String,
}

impl fmt::Display for CallError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for CallError {}

/// Calls `name`. Each of `arguments` lists the types that it may be read as.
pub fn call(device: &Device, input: Input, name: &str, arguments: Vec<Vec<Value>>) -> Result<Call> {
    let mut commands = match input {
        Input::Wasm(bytes) => vec![Command::Load { bytes }, Command::Instantiate { module: 0 }],
        Input::Image(bytes) => {
            vec![Command::LoadImage { bytes }, Command::Instantiate { module: 0 }]
        }
        Input::Mir(text) => vec![Command::LoadMir { text }],
    };
    commands.push(Command::Invoke { module: 0, name: name.into(), arguments });
    let answer = device.execute(&commands)?;
    let mut figures = Figures::default();
    for reply in answer.replies {
        let (outcome, exit_status, cost) = match reply {
            Reply::Done => continue,
            Reply::Loaded { figures: loaded } => {
                figures = *loaded;
                continue;
            }
            Reply::Instantiated { longest_step_instructions: longest, .. } => {
                figures.longest_step_instructions = figures.longest_step_instructions.max(longest);
                continue;
            }
            Reply::Returned { values, cost } => (Ok(values), None, cost),
            Reply::Exited { status, cost } => (Ok(Vec::new()), Some(status), cost),
            Reply::Trapped { kind, message, cost, backtrace } => {
                (Err(Trap { kind, message, backtrace }), None, cost)
            }
            Reply::Failed { problem, message } => bail!(CallError { problem, message }),
        };
        return Ok(Call { figures, outcome, cost, exit_status, output: answer.output });
    }
    bail!(answer.failure.unwrap_or("the device did not answer the call".into()))
}
