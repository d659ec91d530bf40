//! Generates, compiles and runs programs by their seeds, and reports how each run ended.

#![no_std]
#![no_main]

extern crate alloc;

mod generator;

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::mem::transmute;

use thimble_core::code::{CodeBuffer, CodeSlot};
use thimble_core::target::ContextHeader;
use thimble_core::{Compiler, Target, helpers};
use thimble_firmware::io::{Output, read_file};
use thimble_firmware::memory::take_code_space;
use thimble_firmware::native::{Architecture, PLATFORM};

use generator::build::{self, Layout};
use generator::program::*;
use generator::wire::{self, CODE_BYTES, Case, Input, Outcome};

thimble_firmware::image!(stack = 1 << 20, heap = 16 << 20, code = 2 * CODE_BYTES, main = serve);

/// The request is a line of features, such as `+zbb,-c`, and then the cases' words.
fn serve() {
    static REPLIES: Output = Output::new(c"reply");
    let request = read_file(c"request").expect("the workstation leaves a request");
    let line = request.iter().position(|&byte| byte == b'\n').expect("features come first");
    let features = str::from_utf8(&request[..line]).expect("features are text");
    let switch = |options: Architecture, item: &str| {
        options.feature(&item[1..], item.starts_with('+')).expect("the target has the feature")
    };
    let target: Target = features.split_terminator(',').fold(Architecture::native(), switch).into();
    #[cfg(target_arch = "aarch64")]
    if target.strict_alignment {
        thimble_firmware::arch::fault_on_misalignment();
    }

    let mut slots = [const { CodeSlot::new() }; 2];
    let space = take_code_space().expect("nothing else takes the code space");
    let mut buffer = CodeBuffer::new(space, &mut slots, &PLATFORM);
    let mut words = request[line + 1..].as_chunks().0.iter().copied().map(u32::from_le_bytes);
    while words.len() != 0 {
        let mut case = Case::default();
        case.exchange(&mut |_| words.next().expect("the request is whole"));
        let reply = answer(target, &case, &mut buffer).unwrap_or_else(|error| format!("{error}"));
        REPLIES.write((reply + "\n").as_bytes());
    }
}

fn answer(
    target: Target,
    case: &Case,
    buffer: &mut CodeBuffer,
) -> Result<String, thimble_core::Error> {
    let mut compiler = Compiler::new(target, case.options())?;
    let mut draft = buffer.draft().expect("the last code was dropped");
    let layout = build::compile(&case.program(), &mut compiler, draft.bytes(), case.far)?;
    let code = draft.publish(layout.length).expect("the hook cannot fail");
    let outcomes: Vec<_> =
        case.inputs.iter().map(|&input| run(code.address(), &layout, input)).collect();
    Ok(wire::report(&portable(&code.bytes()[..layout.length]), &outcomes))
}

/// The code as the workstation makes it, which has no helpers' addresses to put in.
fn portable(code: &[u8]) -> Vec<u8> {
    let mut code = code.to_vec();
    for word in code.as_chunks_mut().0.iter_mut().step_by(8 / size_of::<usize>()) {
        if (0..helpers::COUNT as u32).any(|index| helpers::address(index).to_le_bytes() == *word) {
            word.fill(0);
        }
    }
    code
}

fn run(code: usize, layout: &Layout, input: Input) -> Outcome {
    type Start = extern "C" fn(*mut u64) -> *const u8;
    type Enter = extern "C" fn(*mut ContextHeader, usize, *mut u64) -> *const u32;

    let (mut block, mut memory) = (input.block(), input.memory());
    block.extend([mix as *const (), grow as *const ()].map(|address| address as usize as u64));
    let start = code + layout.start as usize;
    let mut trap = 0;
    if let Some(entry) = layout.entry_routine {
        let mut context = ContextHeader {
            entry: [0; 3],
            stack_limit: thimble_firmware::stack::bottom() + 4096,
            helpers: helpers::table(),
            memory_base: memory.as_mut_ptr() as usize,
            memory_bytes: input.memory_bytes as usize,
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
    Outcome { trap, block: digest(block), memory: digest(memory) }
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
