//! Runs a module in the wasmi interpreter, translated eagerly.

#![no_std]
#![no_main]

use benchmark_images::{Request, report};
use thimble_firmware::counters::measure;
use wasmi::{CompilationMode, Config, Engine, Instance, Module, Store};

thimble_firmware::image!(stack = 256 << 10, heap = 16 << 20, code = 0, main = run);

fn run() {
    let request = Request::read();
    let engine = Engine::new(Config::default().compilation_mode(CompilationMode::Eager));
    let (module, compiling) = measure(|| Module::new(&engine, &request.wasm));
    let mut store = Store::new(&engine, ());
    let instance = Instance::new(&mut store, &module.unwrap(), &[]).unwrap();
    let entry = instance.get_typed_func::<i32, i32>(&store, "run").unwrap();
    let (result, running) = measure(|| entry.call(&mut store, request.argument));
    report(result.unwrap(), compiling, running);
}
