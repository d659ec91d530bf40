//! Runs an eBPF program beside the same C built for the board, and compiles two small functions.
//!
//! The choice is the program's position. The bytes are its `.text`, as long as the argument says,
//! and then the packet.

#![no_std]
#![no_main]

extern crate alloc;

use benchmark_images::Request;
use ebpf_example::{Machine, Program, STACK_BYTES};
use thimble_core::code::{CodeBuffer, CodeSlot};
use thimble_core::{Builder, Compiler, IntCondition, Level, Options, Signature, Type};
use thimble_firmware::counters::{Counts, measure};
use thimble_firmware::native::{Architecture, PLATFORM};
use thimble_firmware::{memory, println};

thimble_firmware::image!(stack = 64 << 10, heap = 512 << 10, code = 256 << 10, main = run);

unsafe extern "C" {
    /// Null past the last.
    safe fn native_program(position: u32) -> Option<unsafe extern "C" fn(*mut u8, u64) -> u64>;
}

fn cost(counts: Counts) -> u64 {
    if counts.packets == 0 { counts.instructions } else { counts.packets }
}

extern "C" fn sum_bytes(machine: &Machine, start: u64, count: u64, _: u64, _: u64, _: u64) -> u64 {
    let offset = machine.locate(start, count).unwrap();
    // SAFETY: the machine's memory is lent to the program, which waits for its helper.
    let bytes =
        unsafe { core::slice::from_raw_parts(machine.packet.offset(offset), count as usize) };
    bytes.iter().map(|&byte| u64::from(byte)).sum()
}

fn run() {
    let request = Request::read();
    let mut slots = [CodeSlot::new()];
    let mut buffer = CodeBuffer::new(memory::take_code_space().unwrap(), &mut slots, &PLATFORM);
    match native_program(request.choice) {
        Some(native) => run_both(&request, native, &mut buffer),
        None => compile_small_functions(&mut buffer),
    }
}

fn run_both(
    request: &Request,
    native: unsafe extern "C" fn(*mut u8, u64) -> u64,
    buffer: &mut CodeBuffer,
) {
    let (text, packet) = request.wasm.split_at(request.argument as usize);
    let program = Program::new(text, &[sum_bytes as *const () as usize]).unwrap();
    let mut compiler = Compiler::new(Architecture::native(), Options::new()).unwrap();
    let group = compiler
        .compile_group(buffer, &program.signatures(), |member, it| program.translate(member, it));
    let group = group.unwrap();
    let entry = group.typed::<(*mut Machine,), u64>(0).unwrap();

    let mut words = alloc::vec![0u64; (STACK_BYTES as usize + packet.len()).div_ceil(8)];
    let start = words.as_mut_ptr().cast::<u8>().wrapping_add(STACK_BYTES as usize);
    let mut machine = Machine { packet_bytes: packet.len() as u32, has_faulted: 0, packet: start };
    // SAFETY: the words have room for the packet, and both programs stay within them.
    let (ours, theirs) = unsafe {
        start.copy_from(packet.as_ptr(), packet.len());
        let ours = measure(|| entry.call((&raw mut machine,)));
        start.copy_from(packet.as_ptr(), packet.len());
        (ours, measure(|| native(start, packet.len() as u64)))
    };
    assert_eq!((ours.0, machine.has_faulted), (theirs.0, 0));
    let counting = cost(measure(|| ()).1);
    println!("ebpf {}\nnative {}", cost(ours.1) - counting, cost(theirs.1) - counting);
}

fn identity(builder: &mut Builder) {
    let x = builder.parameter(0);
    builder.ret(Some(x));
}

fn guards(builder: &mut Builder) {
    for guard in 0..1000 {
        let (x, number) = (builder.parameter(0), builder.i32(guard));
        let fails = builder.compare(IntCondition::Equal, x, number);
        builder.side_exit(fails, |builder| {
            let code = builder.i32(-guard);
            builder.ret(Some(code));
        });
        builder.cut_if_full();
    }
    identity(builder);
}

fn compile_small_functions(buffer: &mut CodeBuffer) {
    const UNARY: Signature = Signature::new(&[Type::I32], Some(Type::I32));
    for level in [Level::O1, Level::O0] {
        let mut compiler =
            Compiler::new(Architecture::native(), Options::new().level(level)).unwrap();
        for (name, front_end) in [("identity", identity as fn(&mut Builder)), ("guards", guards)] {
            let (function, counts) = measure(|| compiler.compile(buffer, &UNARY, front_end));
            // SAFETY: it only computes.
            assert_eq!(
                unsafe { function.unwrap().typed::<(i32,), i32>().unwrap().call((1000,)) },
                1000
            );
            println!("{name}_{level:?} {}", counts.instructions);
        }
    }
}
