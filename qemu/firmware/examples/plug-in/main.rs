//! Hosts a WebAssembly plug-in that calls an import. When it traps, the next version takes its place in
//! the same RAM. There is no heap.

#![no_std]
#![no_main]

use thimble_firmware::native::{Architecture, PLATFORM};
use thimble_firmware::{memory, println};
use thimble_wasm::{Error, Plugin, Setup, StackLimit, TypedFunc};

// The program itself would be in flash.
thimble_firmware::image!(stack = 64 << 10, heap = 64, code = 72 << 10, main = main);

const VERSIONS: [&[u8]; 2] = [include_bytes!("version-1.wasm"), include_bytes!("version-2.wasm")];

/// What a host keeps from one event to the next.
struct Gauge {
    plugin: Plugin<'static, ()>,
    handle: TypedFunc<(i32, i32), ()>,
}

fn stack() -> StackLimit {
    // SAFETY: the image's stack has more than this left.
    unsafe { StackLimit::below_here(8 << 10) }
}

fn load(ram: &'static mut [u8], wasm: &'static [u8]) -> Result<Gauge, Error> {
    let plugin = Plugin::load(
        ram,
        wasm,
        Setup::new(Architecture::native(), &PLATFORM),
        (),
        stack(),
        |imports| imports.func_wrap("host", "report", |percent: i32| println!("{percent}%")),
    )?;
    Ok(Gauge { handle: plugin.instance().get_typed_func(&plugin, "handle")?, plugin })
}

fn main() {
    let mut gauge = load(memory::take_code_space().unwrap(), VERSIONS[0]).unwrap();
    for event in [(30, 120), (2, 0), (9, 10)] {
        while let Err(trap) = gauge.handle.call(&mut gauge.plugin, stack(), event) {
            println!("swapping the plug-in: {trap}");
            let (ram, ()) = gauge.plugin.end();
            gauge = load(ram, VERSIONS[1]).unwrap();
        }
    }
    assert_eq!(memory::allocations(), 0);
}
