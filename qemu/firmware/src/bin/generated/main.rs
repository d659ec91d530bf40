//! Compiles and runs the cases of a differential campaign, and answers each with one line.

#![no_std]
#![no_main]

extern crate alloc;

mod modules;
mod programs;

use alloc::string::String;
use alloc::vec::Vec;

use thimble_core::Target;
use thimble_core::code::{CodeBuffer, CodeSlot};
use thimble_firmware::io::{Output, read_file};
use thimble_firmware::memory::take_code_space;
use thimble_firmware::native::{Architecture, PLATFORM};
use thimble_protocol::generator::cases::{CODE_BYTES, Request};
use thimble_protocol::{Feature, take};

const CODE_SPACE_BYTES: usize = 48 << 20;
/// QEMU is slow to store to a page whose code has run, so each case starts on a new one.
const PAGE_BYTES: usize = if cfg!(target_arch = "hexagon") { 64 << 10 } else { 4 << 10 };

thimble_firmware::image!(stack = 1 << 20, heap = 32 << 20, code = CODE_SPACE_BYTES, main = serve);

fn serve() {
    static REPLIES: Output = Output::new(c"reply");
    let request = read_file(c"request").expect("the workstation leaves a request");
    let request = &mut &request[..];
    let switch = |options: Architecture, feature: &Feature| {
        options.feature(&feature.name, feature.on).expect("the target has the feature")
    };
    let features: Vec<Feature> = take(request).expect("a request starts with the features");
    let target: Target = features.iter().fold(Architecture::native(), switch).into();
    if target.strict_alignment {
        thimble_firmware::arch::fault_on_misalignment();
    }

    let space = take_code_space().expect("nothing else takes the code space");
    let mut start = 0;
    while !request.is_empty() {
        let mut slots = [const { CodeSlot::new() }; 1];
        let mut buffer = CodeBuffer::new(&mut space[start..][..CODE_BYTES], &mut slots, &PLATFORM);
        let answer = match take(request).expect("the request is whole") {
            Request::Module(case) => modules::answer(target, &case, &mut buffer),
            Request::Program(case, shipment) => {
                programs::answer(target, &case, shipment, &mut buffer)
            }
        };
        let (line, code_bytes) = answer.unwrap_or_else(|error| (error, 0));
        REPLIES.write((line + "\n").as_bytes());
        start += code_bytes.next_multiple_of(PAGE_BYTES);
        start %= CODE_SPACE_BYTES - CODE_BYTES;
    }
}

/// The line to reply with and the length of the code, or else what went wrong.
type Answer = Result<(String, usize), String>;

fn words(error: impl core::fmt::Display) -> String {
    alloc::format!("{error}")
}
