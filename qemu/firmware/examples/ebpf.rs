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
    // SAFETY: `main` lent the machine this memory, and the program waits for the helper.
    let all = unsafe { core::slice::from_raw_parts(machine.memory, machine.memory_bytes as usize) };
    let bytes = usize::try_from(count)
        .ok()
        .and_then(|count| all.get(start as u32 as usize..)?.get(..count));
    machine.has_faulted = bytes.is_none().into();
    bytes.unwrap_or_default().iter().map(|&byte| u64::from(byte)).sum()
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
    let entry = group.typed::<(*mut Machine, u32, u64, u64, u64, u64, u64), u64>(0).unwrap();

    let memory_bytes = STACK_BYTES + packet.len() as u32;
    let mut words = alloc::vec![0u64; (memory_bytes as usize).div_ceil(8)];
    let memory = words.as_mut_ptr().cast::<u8>();
    let mut machine = Machine { memory_bytes, has_faulted: 0, memory };
    let (start, length) = (STACK_BYTES.into(), packet.len() as u64);
    // SAFETY: the words have room for the packet. The program checks each access against them, and
    // takes at most eight small frames of the stack.
    let (result, cost) = unsafe {
        memory.add(STACK_BYTES as usize).copy_from(packet.as_ptr(), packet.len());
        counters::measure(|| entry.call((&raw mut machine, STACK_BYTES, start, length, 0, 0, 0)))
    };
    match machine.has_faulted {
        0 => println!("{result} in {} instructions", cost.instructions),
        _ => println!("fault"),
    }
}
