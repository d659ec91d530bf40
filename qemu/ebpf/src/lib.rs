//! An example front end: a JIT for eBPF, as RFC 9669 defines it, less its atomics and maps.
//!
//! A program sees one run of memory, which is its stack and then the packet, and the low halves of its
//! pointers are signed offsets from the packet. Every access is checked for bounds and alignment. It may call helpers and its
//! own functions, eight deep. Nothing bounds its loops.

#![no_std]

extern crate alloc;

mod decode;
mod translate;

use alloc::vec::Vec;
use core::fmt;
use core::ops::Range;
use decode::Instruction;
use thimble_core::{Signature, Type};

const FRAME_BYTES: i32 = 512;
/// What lies below the packet.
pub const STACK_BYTES: u32 = 8 * FRAME_BYTES as u32;

/// What a program runs on. The fields lie at the same offsets on every target.
#[repr(C)]
pub struct Machine {
    /// Under 2 GiB.
    pub packet_bytes: u32,
    /// Starts as 0. A bad access or a helper sets it, which ends the run.
    pub has_faulted: u32,
    /// Aligned to 8, with [`STACK_BYTES`] before it.
    pub packet: *mut u8,
}

impl Machine {
    /// For a helper: the offset from the packet of some bytes, if they all lie in the memory.
    pub fn locate(&self, pointer: u64, bytes: u64) -> Option<isize> {
        let start = i64::from(pointer as i32);
        let end = start.checked_add_unsigned(bytes)?;
        (start >= -i64::from(STACK_BYTES) && end <= self.packet_bytes.into())
            .then_some(start as isize)
    }
}

/// The entry takes the machine. It starts with the packet in `r1`, and its length in `r2`.
pub const ENTRY: Signature = Signature::new(&[Type::Ptr], Some(Type::I64));

/// Any other function takes the machine, the top of its frame, and `r1` to `r5`.
const FUNCTION: Signature = Signature::new(
    &[Type::Ptr, Type::I32, Type::I64, Type::I64, Type::I64, Type::I64, Type::I64],
    Some(Type::I64),
);

/// A helper takes the machine, and `r1` to `r5`. It must check any pointer among those itself.
pub const HELPER: Signature = Signature::new(
    &[Type::Ptr, Type::I64, Type::I64, Type::I64, Type::I64, Type::I64],
    Some(Type::I64),
);

/// Why a program is not taken, and the index of the instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Refusal(pub &'static str, pub usize);

impl fmt::Display for Refusal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "instruction {} {}", self.1, self.0)
    }
}

impl core::error::Error for Refusal {}

/// A program that has been checked.
pub struct Program {
    instructions: Vec<Instruction>,
    /// The instructions of the entry, and then of each function that is called.
    members: Vec<Range<usize>>,
    /// For each instruction, the last that jumps back to it.
    last_latches: Vec<Option<usize>>,
}

impl Program {
    /// Takes a little-endian `.text` section, whose first function is the entry. Helper `n` is at
    /// `helpers[n - 1]`.
    pub fn new(text: &[u8], helpers: &[usize]) -> Result<Self, Refusal> {
        let instructions = decode::all(text, helpers)?;
        let callees = instructions.iter().filter_map(|instruction| match *instruction {
            Instruction::Call(start) => Some(start),
            _ => None,
        });
        let mut starts: Vec<_> = callees.chain([0, instructions.len()]).collect();
        starts.sort_unstable();
        starts.dedup();

        let mut last_latches = alloc::vec![None; instructions.len()];
        let mut members: Vec<_> = starts.windows(2).map(|bounds| bounds[0]..bounds[1]).collect();
        for function in &members {
            for index in function.clone() {
                match instructions[index] {
                    Instruction::Jump(_, to) if !function.contains(&to) => {
                        return Err(Refusal("jumps out of its function", index));
                    }
                    Instruction::Jump(_, to) if to <= index => last_latches[to] = Some(index),
                    _ => {}
                }
            }
            let last = function.end - 1;
            if !matches!(instructions[last], Instruction::Exit | Instruction::Jump(None, _)) {
                return Err(Refusal("runs off the end of its function", last));
            }
        }
        if instructions.iter().any(|instruction| matches!(instruction, Instruction::Call(0))) {
            members.insert(0, members[0].clone());
        }
        Ok(Self { instructions, members, last_latches })
    }

    /// One for each member of the group that it becomes. The first is the entry.
    pub fn signatures(&self) -> Vec<Signature<'static>> {
        (0..self.members.len()).map(|member| if member == 0 { ENTRY } else { FUNCTION }).collect()
    }
}
