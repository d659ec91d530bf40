//! Runs a module through Thimble, and reports on each pass. The choice is a mask of passes to skip,
//! and its highest bit asks for `-O2`.

#![no_std]
#![no_main]

extern crate alloc;

use alloc::boxed::Box;
use alloc::vec;
use core::mem::MaybeUninit;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use benchmark_images::{Request, report};
use thimble_core::code::{CodeBuffer, CodeSlot};
use thimble_core::compiler::Observer;
use thimble_core::ir::generic::COPY;
use thimble_core::ir::{Form, Function};
use thimble_core::{Compiler, Level, Options, Pass};
use thimble_firmware::counters::{Counts, measure};
use thimble_firmware::{memory, println};
use thimble_targets::riscv::{RiscV, SingleCore};
use thimble_wasm::{Instance, Module, StackLimit, Store};

thimble_firmware::image!(stack = 256 << 10, heap = 4 << 20, code = 1 << 20, main = run);

const PASSES: usize = Pass::ALL.len();
const _: () = assert!(PASSES <= 31);

// The compiler owns the observer, so its findings come out through these.
static COSTS: [AtomicU32; PASSES] = [const { AtomicU32::new(0) }; PASSES];
static SCRATCH: [AtomicU32; PASSES] = [const { AtomicU32::new(0) }; PASSES];
static COPIES: AtomicU32 = AtomicU32::new(0);
static RETRIED: AtomicU32 = AtomicU32::new(0);
static OBSERVING: AtomicU32 = AtomicU32::new(0);

/// The figures of the attempt that is under way.
#[derive(Default)]
struct Profiler {
    since: Counts,
    costs: [u32; PASSES],
    copies: u32,
    region_copies: u32,
}

impl Observer for Profiler {
    fn begin_function(&mut self, _: Option<u32>, _: u32) {
        *self = Self { since: Counts::now(), ..Self::default() };
    }

    fn after_pass(&mut self, pass: Pass, function: &Function, scratch_peak_bytes: usize) {
        let entered = Counts::now();
        self.costs[pass as usize] += (entered.instructions - self.since.instructions) as u32;
        SCRATCH[pass as usize].fetch_max(scratch_peak_bytes as u32, Relaxed);
        if function.form == Form::Physical {
            let all = function.block_ids().flat_map(|block| function.instructions(block));
            self.region_copies = all.filter(|&id| function[id].opcode == COPY).count() as u32;
        } else if pass == Pass::Emit {
            self.copies += core::mem::take(&mut self.region_copies);
        }
        OBSERVING.fetch_add(entered.elapsed().instructions as u32, Relaxed);
        self.since = Counts::now();
    }

    fn end_function(&mut self, kept: bool) {
        let entered = Counts::now();
        if kept {
            COPIES.fetch_add(self.copies, Relaxed);
        } else {
            RETRIED.fetch_add((entered.instructions - self.since.instructions) as u32, Relaxed);
        }
        for (total, cost) in COSTS.iter().zip(self.costs) {
            (if kept { total } else { &RETRIED }).fetch_add(cost, Relaxed);
        }
        OBSERVING.fetch_add(entered.elapsed().instructions as u32, Relaxed);
    }
}

fn run() {
    let request = Request::read();
    let skipped = Pass::ALL.iter().copied().filter(|&pass| request.choice >> pass as u32 & 1 != 0);
    let level = if request.choice >> 31 == 0 { Level::O1 } else { Level::O2 };
    let options = skipped.fold(Options::new().level(level), Options::skip);
    let mut compiler = Compiler::new(RiscV::rv32imac(), options).unwrap();
    compiler.set_observer(Some(Box::new(Profiler::default())));

    // SAFETY: the board has one core, and its code space is writable and executable.
    let platform = unsafe { SingleCore::new() };
    let mut storage = vec![0; Module::storage_bytes(&request.wasm).unwrap()];
    let mut slots = [CodeSlot::new()];
    let mut buffer = CodeBuffer::new(memory::take_code_space().unwrap(), &mut slots, &platform);
    let (module, compiling) =
        measure(|| Module::new(&mut compiler, &mut buffer, &request.wasm, &mut storage));
    let module = module.unwrap();

    let mut linear_memory =
        vec![0; module.memory().map_or(0, |memory| memory.minimum_bytes() as usize)];
    let mut store_storage = vec![MaybeUninit::uninit(); module.instance_bytes() + 1024];
    let mut store = Store::new(&mut store_storage, ());
    // SAFETY: the stack is twice as large, and little of it is in use.
    let stack = unsafe { StackLimit::below_here(128 << 10) };
    let instance = Instance::new(&mut store, stack, &module, &[], &mut linear_memory).unwrap();
    let entry = instance.get_typed_func::<i32, i32>(&store, "run").unwrap();
    let (result, running) = measure(|| entry.call(&mut store, stack, request.argument));

    report(result.unwrap(), compiling, running);
    println!("code_bytes {}\ncopies {}", module.code_bytes(), COPIES.load(Relaxed));
    println!("cost.retried {}", RETRIED.load(Relaxed));
    let mut rest = compiling.instructions as u32 - RETRIED.load(Relaxed) - OBSERVING.load(Relaxed);
    for ((pass, cost), scratch) in Pass::ALL.iter().zip(&COSTS).zip(&SCRATCH) {
        println!("cost.{pass} {}\nscratch.{pass} {}", cost.load(Relaxed), scratch.load(Relaxed));
        rest -= cost.load(Relaxed);
    }
    println!("cost.rest {rest}");
}
