//! Runs a program, which it generates and compiles unless the workstation has sent the code.

use alloc::vec::Vec;
use core::mem::transmute;

use thimble_core::code::CodeBuffer;
use thimble_core::sandbox::ContextHeader;
use thimble_core::semantics::helpers;
use thimble_core::{Compiler, Target};
use thimble_protocol::generator::build;
use thimble_protocol::generator::cases::{self, Input, Layout, Outcome, ProgramCase, Shipment};
use thimble_protocol::generator::program::*;

use crate::{Answer, words};

pub fn answer(
    target: Target,
    case: &ProgramCase,
    shipment: Option<Shipment>,
    buffer: &mut CodeBuffer,
) -> Answer {
    let mut draft = buffer.draft().map_err(words)?;
    let layout = match shipment {
        Some(Shipment { code, layout }) => {
            draft.bytes()[..code.len()].copy_from_slice(&code);
            layout
        }
        None => {
            let mut compiler = Compiler::new(target, case.settings.options()).map_err(words)?;
            build::compile(&case.program(), &mut compiler, draft.bytes(), case.far)
                .map_err(words)?
        }
    };
    let code = draft.publish(layout.length as usize).map_err(words)?;
    let mut outcomes = Vec::new();
    for inputs in case.inputs.chunk_by(|one, next| one.seed == next.seed) {
        let memory = if layout.entry_routine.is_some() { inputs[0].memory() } else { Vec::new() };
        let block = inputs[0].block();
        outcomes.extend(
            inputs
                .iter()
                .map(|&input| run(&target, code.address(), &layout, input, block.clone(), &memory)),
        );
    }
    Ok((cases::report(&portable(code.bytes()), &outcomes), layout.length as usize))
}

/// The code as the workstation makes it, which has no helpers' addresses to put in.
fn portable(code: &[u8]) -> Vec<u8> {
    let addresses: [_; helpers::COUNT] = core::array::from_fn(|at| helpers::address(at as u32));
    let (lowest, highest) = (addresses.iter().min(), addresses.iter().max());
    let mut code = code.to_vec();
    for word in code.as_chunks_mut().0.iter_mut().step_by(8 / size_of::<usize>()) {
        let value = usize::from_le_bytes(*word);
        if (lowest..=highest).contains(&Some(&value)) && addresses.contains(&value) {
            word.fill(0);
        }
    }
    code
}

fn run(
    target: &Target,
    code: usize,
    layout: &Layout,
    input: Input,
    mut block: Vec<u64>,
    fresh: &[u64],
) -> Outcome {
    type Start = extern "C" fn(*mut u64) -> *const u8;
    type Enter = extern "C" fn(*mut ContextHeader, usize, *mut u64) -> *const u32;

    let mut memory = fresh.to_vec();
    block.extend([mix as *const (), grow as *const ()].map(|address| address as usize as u64));
    let start = code + layout.start as usize;
    let mut trap = 0;
    if let Some(entry) = layout.entry_routine {
        let mut context = ContextHeader {
            stack_limit: thimble_firmware::stack::bottom() + 4096,
            helpers: helpers::table(),
            memory_base: memory.as_mut_ptr() as usize,
            memory_bytes: input.memory_bytes as usize,
            target_routine: target.routine_address(),
            ..ContextHeader::BLANK
        };
        // SAFETY: this is the entry routine's signature, and after a trap it gives the address of
        // the code. Whether the rest is sound is what is being tested.
        unsafe {
            let enter = transmute::<usize, Enter>(code + entry as usize);
            let place = enter(&mut context, start, block.as_mut_ptr());
            if !place.is_null() {
                trap = place.read_unaligned();
            }
        }
    } else {
        // SAFETY: the function was built with this signature.
        unsafe { transmute::<usize, Start>(start)(block.as_mut_ptr()) };
    }
    block.truncate(BLOCK_BYTES as usize / 8);
    Outcome { trap, block: digest(block), memory: digest_changes(fresh, &memory) }
}

extern "C" fn grow(context: &mut ContextHeader) {
    context.memory_bytes = grown(context.memory_bytes as u32) as usize;
}

macro_rules! mix {
    ($($name:ident: $of:ty),*) => {
        /// Has the parameters of [`MIX_PARAMETERS`].
        extern "C" fn mix($($name: $of),*) -> u64 {
            digest([$(widen(&$name.to_le_bytes())),*])
        }
    };
}

mix!(
    a: i32, b: f64, c: i64, d: f32, e: i32, f: i64, g: f64, h: i32, i: f32, j: i64,
    k: f64, l: f32, m: i32, n: f64, o: i64, p: f32, q: f64, r: i32, s: f32, t: i64
);
