//! The firmware's `crossings` example, in the wasmi interpreter.

#![no_std]
#![no_main]

#[path = "../../../../../qemu/firmware/examples/crossings/rounds.rs"]
mod rounds;

use rounds::{WASM, report};
use wasmi::{CompilationMode, Config, Engine, Func, Instance, Module, Store};

thimble_firmware::image!(stack = 256 << 10, heap = 16 << 20, code = 0, main = run);

fn run() {
    let engine = Engine::new(Config::default().compilation_mode(CompilationMode::Eager));
    let (module, mut store) = (Module::new(&engine, WASM).unwrap(), Store::new(&engine, ()));
    let host = Func::wrap(&mut store, |value: i32| value);
    let first = Instance::new(&mut store, &module, &[host.into()]).unwrap();
    let echo = first.get_typed_func::<i32, i32>(&store, "echo").unwrap();
    let second = Instance::new(&mut store, &module, &[(*echo.func()).into()]).unwrap();
    for (name, instance) in [("import", first), ("instance", second)] {
        let rounds = instance.get_typed_func::<i32, i32>(&store, "rounds").unwrap();
        report(name, |count| rounds.call(&mut store, count).unwrap());
    }
    report("export", |count| {
        (1..count + 1).map(|value| echo.call(&mut store, value).unwrap()).sum()
    });
}
