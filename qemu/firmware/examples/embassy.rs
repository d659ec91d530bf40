//! Compiles a module in the background on the Embassy executor, while a periodic task keeps its deadline.
//!
//! The module is the file `request`, and exports `run`. The board's count of instructions is the clock.

#![no_std]
#![no_main]

extern crate alloc;

use alloc::boxed::Box;
use core::cell::Cell;

use embassy_executor::Executor;
use embassy_futures::yield_now;
use thimble_firmware::counters::Counts;
use thimble_firmware::native::{Architecture, PLATFORM};
use thimble_firmware::{io, memory, println};
use thimble_wasm::{Error, Loader, Options, Plugin, Setup, StackLimit};

thimble_firmware::image!(stack = 64 << 10, heap = 256 << 10, code = 2 << 20, main = main);

const PERIOD_INSTRUCTIONS: u64 = 4_000_000;
const LOADER_STACK_BYTES: usize = 32 << 10;

#[derive(Default)]
struct Record {
    ticks: Cell<u64>,
    most_lateness: Cell<u64>,
}

#[embassy_executor::task]
async fn control_loop(record: &'static Record) {
    let start = Counts::now();
    loop {
        let due = (record.ticks.get() + 1) * PERIOD_INSTRUCTIONS;
        while start.elapsed().instructions < due {
            yield_now().await;
        }
        record.ticks.update(|ticks| ticks + 1);
        record.most_lateness.update(|most| most.max(start.elapsed().instructions - due));
    }
}

async fn load(block: &'static mut [u8], wasm: &'static [u8]) -> Result<Plugin<'static, ()>, Error> {
    let mut stack = Box::new_uninit_slice(LOADER_STACK_BYTES);
    // SAFETY: that stack is ample, and the board takes no interrupts.
    unsafe { Loader::new(&mut stack, |options| start(block, wasm, options)) }.await
}

fn start<'m>(
    block: &'m mut [u8],
    wasm: &'m [u8],
    options: Options,
) -> Result<Plugin<'m, ()>, Error> {
    let setup = Setup::new(Architecture::native(), &PLATFORM).module(options);
    // SAFETY: a start function would run on the loader's stack, which has more than this left.
    let stack = unsafe { StackLimit::below_here(8 << 10) };
    Ok(Plugin::load(block, wasm, setup, (), stack, |_| Ok(()))?)
}

#[embassy_executor::task]
async fn update(record: &'static Record) {
    let wasm = io::read_file(c"request").unwrap().leak();
    let mut plugin = load(memory::take_code_space().unwrap(), wasm).await.unwrap();
    println!("{} ticks during the load", record.ticks.get());
    println!(
        "{}% of a period late at worst",
        100 * record.most_lateness.get() / PERIOD_INSTRUCTIONS
    );
    // SAFETY: the image's stack has more than this left.
    let result: i32 = plugin.call(unsafe { StackLimit::below_here(32 << 10) }, "run", 1).unwrap();
    println!("{result} from the plug-in");
    io::exit(0);
}

fn main() {
    let record = &*Box::leak(Box::default());
    Box::leak(Box::new(Executor::new())).run(|spawner| {
        spawner.spawn(control_loop(record).unwrap());
        spawner.spawn(update(record).unwrap());
    })
}
