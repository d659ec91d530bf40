//! A workload's module, its size and its right answer.

use std::path::PathBuf;

use anyhow::Result;
use host_tests::workloads::Workload;
use wasmparser::{Parser, Payload};

#[derive(Clone)]
pub struct Program {
    pub workload: Workload,
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    pub expected: i32,
    pub operators: usize,
    /// The function bodies alone.
    pub code_bytes: usize,
    pub memory_bytes: u64,
}

impl Program {
    pub fn build(workload: Workload) -> Result<Self> {
        let path = workload.wasm()?;
        let bytes = std::fs::read(&path)?;
        let (mut operators, mut code_bytes, mut memory_bytes) = (0, 0, 0);
        for payload in Parser::new(0).parse_all(&bytes) {
            match payload? {
                Payload::CodeSectionEntry(body) => {
                    code_bytes += body.as_bytes().len();
                    for operator in body.get_operators_reader()? {
                        operator?;
                        operators += 1;
                    }
                }
                Payload::MemorySection(memories) => {
                    for memory in memories {
                        memory_bytes = memory?.initial << 16;
                    }
                }
                _ => {}
            }
        }
        let expected = workload.native_result(workload.size)?;
        Ok(Self { workload, path, bytes, expected, operators, code_bytes, memory_bytes })
    }

    pub fn name(&self) -> &'static str {
        self.workload.name
    }
}
