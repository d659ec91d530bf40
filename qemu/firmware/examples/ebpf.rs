//! Compiles an eBPF program that `clang --target=bpf` has built, and runs it on a packet. The front
//! end is in `qemu/ebpf`.
//!
//! The file `request` holds the program's length in four bytes, its `.text` section, and the packet.

#![no_std]
#![no_main]

extern crate alloc;

use ebpf_example::{Machine, Program, STACK_BYTES};
use thimble_core::code::{CodeBuffer, CodeSlot};
use thimble_core::{Compiler, Options};
use thimble_firmware::native::{Architecture, PLATFORM};
use thimble_firmware::{counters, io, memory, println};

thimble_firmware::image!(stack = 32 << 10, heap = 256 << 10, code = 64 << 10, main = main);

extern "C" fn sum_bytes(
    machine: &mut Machine,
    start: u64,
    count: u64,
    _: u64,
    _: u64,
    _: u64,
) -> u64 {
    let Some(offset) = machine.locate(start, count) else {
        machine.has_faulted = 1;
        return 0;
    };
    // SAFETY: `main` lent the machine this memory, and the program waits for the helper.
    let bytes =
        unsafe { core::slice::from_raw_parts(machine.packet.offset(offset), count as usize) };
    bytes.iter().map(|&byte| u64::from(byte)).sum()
}

fn main() {
    let request = io::read_file(c"request").unwrap_or_default();
    let parts = request.split_first_chunk();
    let parts = parts
        .and_then(|(length, rest)| rest.split_at_checked(u32::from_le_bytes(*length) as usize));
    let Some((text, packet)) = parts else { return println!("the request is cut short") };
    let program = match Program::new(text, &[sum_bytes as *const () as usize]) {
        Ok(program) => program,
        Err(refusal) => return println!("{refusal}"),
    };

    let mut compiler = Compiler::new(Architecture::native(), Options::new()).unwrap();
    let mut slots = [CodeSlot::new()];
    let mut buffer = CodeBuffer::new(memory::take_code_space().unwrap(), &mut slots, &PLATFORM);
    let front_end =
        |member, builder: &mut thimble_core::Builder| program.translate(member, builder);
    let group = compiler.compile_group(&mut buffer, &program.signatures(), front_end).unwrap();
    let entry = group.typed::<(*mut Machine,), u64>(0).unwrap();

    let mut words = alloc::vec![0u64; (STACK_BYTES as usize + packet.len()).div_ceil(8)];
    let start = words.as_mut_ptr().cast::<u8>().wrapping_add(STACK_BYTES as usize);
    let mut machine = Machine { packet_bytes: packet.len() as u32, has_faulted: 0, packet: start };
    // SAFETY: the words have room for the packet. The program checks each access against them, and
    // takes at most eight small frames of the stack.
    let (result, cost) = unsafe {
        start.copy_from(packet.as_ptr(), packet.len());
        counters::measure(|| entry.call((&raw mut machine,)))
    };
    match machine.has_faulted {
        0 => println!("{result} in {} instructions", cost.instructions),
        _ => println!("fault"),
    }
}
