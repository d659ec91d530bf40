//! Runs a module through Silverfir-nano's JIT.

#![no_std]
#![no_main]

use benchmark_images::{Request, report};
use sf_nano_core::{Config, Engine, Instance, Value};
use thimble_firmware::counters::measure;
use thimble_firmware::{memory, println};

const CODE_BYTES: usize = 4 << 20;

thimble_firmware::image!(stack = 256 << 10, heap = 32 << 20, code = CODE_BYTES, main = run);

fn run() {
    let request = Request::read();
    let config = Config::new().code_arena_bytes(CODE_BYTES).wasm_memory_max_pages(32);
    let engine =
        Engine::new(config.wasm_stack_bytes(256 << 10).compiler_ram_budget_bytes(u32::MAX))
            .unwrap();
    // It has no step that only compiles, so clearing the linear memory is counted too.
    let (instance, compiling) = measure(|| Instance::new(&engine, &request.wasm, &[]));
    let mut instance = match instance {
        Ok(instance) => instance,
        Err(error) => return println!("refused {error}"),
    };
    let entry = instance.get_func("run").unwrap();
    let (arguments, mut results) = ([Value::I32(request.argument)], [Value::I32(0)]);
    let (outcome, running) = measure(|| instance.call(&entry, &arguments, &mut results));
    outcome.unwrap();
    let [Value::I32(result)] = results else { panic!("`run` gives an i32") };
    report(result, compiling, running);
    println!("code_bytes {}", sf_nano_core::jit_stats_snapshot().bytes_emitted);
}

#[unsafe(no_mangle)]
extern "C" fn sf_os_alloc_executable(capacity: usize) -> *mut u8 {
    let space = memory::take_code_space().filter(|space| space.len() >= capacity);
    space.map_or(core::ptr::null_mut(), <[u8]>::as_mut_ptr)
}

#[unsafe(no_mangle)]
extern "C" fn sf_os_free_executable(_: *mut u8, _: usize) {}

#[unsafe(no_mangle)]
extern "C" fn sf_os_begin_write_executable(_: *mut u8, _: usize) {}

#[unsafe(no_mangle)]
extern "C" fn sf_os_finish_write_executable(_: *mut u8, _: usize, _: usize, _: usize) {
    // SAFETY: it only orders instruction fetches after earlier stores.
    unsafe { core::arch::asm!("fence.i") }
}
