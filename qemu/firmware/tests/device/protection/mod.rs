//! Compiling, running and retiring code on a board where no byte is both writable and executable.

#[cfg(target_arch = "aarch64")]
mod aarch64 {
    pub mod mmu;
    pub mod traps;
}
#[cfg(not(target_arch = "aarch64"))]
mod riscv {
    pub mod pmp;
    pub mod traps;
}

use core::mem::MaybeUninit;

use thimble_core::code::{CodeBuffer, CodeSlot, Function, Platform};
use thimble_core::{Access, Compiler, Options, Signature, Type};
use thimble_firmware::memory;
use thimble_firmware::native::{Architecture, PLATFORM};
use thimble_wasm::{Instance, Module, StackLimit, Store};

#[cfg(target_arch = "aarch64")]
use aarch64::{mmu as hook, traps};
#[cfg(not(target_arch = "aarch64"))]
use riscv::{pmp as hook, traps};

const PAGE_BYTES: usize = 4096;
const PAGES: usize = 8;
const UNARY: Signature = Signature::new(&[Type::I32], Some(Type::I32));

/// What the processor tells a fault handler.
#[derive(Debug, PartialEq)]
struct Fault {
    kind: FaultKind,
    code_address: usize,
    data_address: usize,
}

#[derive(Debug, PartialEq)]
enum FaultKind {
    Fetch,
    Write,
    Other,
}

struct Bench<'m> {
    compiler: Compiler,
    buffer: CodeBuffer<'m>,
    platform: &'m dyn Platform,
    /// Where the first page is written.
    start: usize,
}

impl<'m> Bench<'m> {
    fn new(space: &'m mut [u8], slots: &'m mut [CodeSlot], platform: &'m dyn Platform) -> Self {
        let compiler = Compiler::new(Architecture::native(), Options::new()).unwrap();
        let start = space.as_ptr().addr();
        Self { compiler, buffer: CodeBuffer::new(space, slots, platform), platform, start }
    }

    /// A function that adds `constant`, which it reads from data of its own.
    fn adder(&mut self, constant: i32) -> Result<Function<'m>, thimble_core::Error> {
        self.compiler.compile(&mut self.buffer, &UNARY, |builder| {
            let data = builder.data(&constant.to_le_bytes());
            let (address, parameter) = (builder.data_address(data), builder.parameter(0));
            let addend = builder.load(Access::new(Type::I32), address);
            let sum = builder.add(parameter, addend);
            builder.ret(Some(sum));
        })
    }

    /// Checks the first and the last word of every page, at both of its addresses.
    #[track_caller]
    fn assert_published(&self, pages: &[usize]) {
        for page in 0..PAGES {
            for offset in [0, PAGE_BYTES - 4] {
                let written = self.start + page * PAGE_BYTES + offset;
                let fetched = self.platform.execute_address(written);
                if pages.contains(&page) {
                    assert!(!can_write(written) && !can_write(fetched), "page {page}");
                } else {
                    assert!(can_write(written), "page {page}");
                    assert!(!can_run_a_return(written, written), "page {page}");
                    assert!(!can_run_a_return(written, fetched), "page {page}");
                }
            }
        }
    }
}

fn pages() -> &'static mut [u8] {
    &mut memory::take_code_space().unwrap()[..PAGES * PAGE_BYTES]
}

fn protected(test: impl FnOnce(&mut Bench)) {
    let (space, mut slots) = (pages(), <[CodeSlot; PAGES]>::default());
    let addresses = space.as_ptr().addr()..space.as_ptr_range().end.addr();
    hook::enforce(addresses, |platform| test(&mut Bench::new(space, &mut slots, platform)));
}

/// Gives `false` for a fault of this kind at this address. Any other fault fails the test.
fn is_allowed(outcome: Option<Fault>, kind: FaultKind, address: usize) -> bool {
    let fault = outcome.map(|fault| (fault.kind, fault.data_address));
    assert!(fault.as_ref().is_none_or(|fault| *fault == (kind, address)), "{fault:x?}");
    fault.is_none()
}

fn can_write(address: usize) -> bool {
    // SAFETY: the routine has no frame, and leaves the byte as it is.
    let outcome = unsafe { traps::attempt(traps::rewrite_byte as *const () as usize, address) };
    is_allowed(outcome, FaultKind::Write, address)
}

/// Writes a return instruction without publishing it, and calls it.
fn can_run_a_return(written: usize, fetched: usize) -> bool {
    // SAFETY: the word is unused, and QEMU needs no cache maintenance.
    let outcome = unsafe {
        (written as *mut u32).write_volatile(traps::RETURN);
        traps::attempt(fetched, 0)
    };
    is_allowed(outcome, FaultKind::Fetch, fetched)
}

fn call(function: &Function, argument: i32) -> i32 {
    // SAFETY: the functions here only compute.
    unsafe { function.typed::<(i32,), i32>().unwrap().call((argument,)) }
}

suite! {
    fn without_it_the_probes_do_not_fault() {
        let mut slots = [CodeSlot::new()];
        let mut bench = Bench::new(pages(), &mut slots, &PLATFORM);
        let (function, unused) = (bench.adder(1).unwrap(), bench.start + PAGE_BYTES);
        assert!(can_write(function.address()) && can_run_a_return(unused, unused));
    }

    fn the_firmware_itself_keeps_the_rule() {
        protected(|_| {
            let mut word = 0_u32;
            let on_the_stack = (&raw mut word).expose_provenance();
            assert!(!can_run_a_return(on_the_stack, on_the_stack));
            assert!(!can_write(pages as *const () as usize));
        });
    }

    fn published_code_runs_but_cannot_be_written_and_the_rest_cannot_run() {
        protected(|bench| {
            bench.assert_published(&[]);
            let function = bench.adder(40).unwrap();
            bench.assert_published(&[0]);
            assert_eq!(call(&function, 2), 42);
        });
    }

    fn old_code_stays_live_while_new_code_is_written_on_either_side() {
        protected(|bench| {
            // Five pages, so that the largest free range comes to lie below the old code.
            let filler = bench.compiler.compile(&mut bench.buffer, &UNARY, |builder| {
                builder.data(&[0; 4 * PAGE_BYTES]);
                builder.trap(0);
            });
            let old = bench.adder(100).unwrap();
            let write_beside = |bench: &mut Bench, page: usize| {
                let open = bench.start + page * PAGE_BYTES;
                let new = bench.compiler.compile(&mut bench.buffer, &UNARY, |builder| {
                    assert!(can_write(open) && !can_write(old.bytes().as_ptr().addr()));
                    let answer = builder.i32(call(&old, page as i32));
                    builder.ret(Some(answer));
                });
                assert_eq!((call(&new.unwrap(), 0), call(&old, 1)), (100 + page as i32, 101));
                bench.assert_published(if page == 0 { &[0, 5] } else { &[0, 1, 2, 3, 4, 5, 6] });
            };
            write_beside(bench, 6);
            drop(filler);
            write_beside(bench, 0);
        });
    }

    fn retired_code_cannot_run_and_its_page_is_used_again() {
        protected(|bench| {
            let (first, second) = (bench.adder(1).unwrap(), bench.adder(2).unwrap());
            let address = first.address();
            assert_eq!(call(&first, 0), 1);
            drop(first);
            bench.buffer.reclaim().unwrap();
            // SAFETY: the function has no frame, and only computes.
            assert!(!is_allowed(unsafe { traps::attempt(address, 0) }, FaultKind::Fetch, address));
            bench.assert_published(&[1]);
            assert_eq!(call(&second, 0), 2);

            drop(second);
            let third = bench.adder(3).unwrap();
            assert_eq!((third.address(), call(&third, 0)), (address, 3));
            bench.assert_published(&[0]);
        });
    }

    fn abandoned_code_cannot_run() {
        protected(|bench| {
            let abandoned = bench.compiler.compile(&mut bench.buffer, &UNARY, |builder| {
                builder.data(&[1; PAGE_BYTES]);
                builder.abandon();
            });
            assert!(abandoned.is_err());
            bench.assert_published(&[]);
        });
    }

    #[cfg(not(target_arch = "aarch64"))]
    fn running_out_of_entries_is_an_error_that_loses_nothing() {
        protected(|bench| {
            let [first, second, third] = [1, 2, 3].map(|constant| bench.adder(constant).unwrap());
            assert_eq!(bench.adder(4).unwrap_err(), thimble_core::Error::Code(thimble_core::code::CodeError::Platform(hook::NO_ENTRY)));
            bench.assert_published(&[0, 1, 2]);
            drop(second);
            let fourth = bench.adder(4).unwrap();
            assert_eq!([first, third, fourth].map(|function| call(&function, 10)), [11, 13, 14]);
        });
    }

    fn a_module_runs_traps_and_moves() {
        const RUNAWAY: &[u8] = include_bytes!("../modules/runaway.wasm");
        protected(|bench| {
            let (mut storage, mut objects) = ([0; 1024], [MaybeUninit::uninit(); 1024]);
            let module = Module::new(&mut bench.compiler, &mut bench.buffer, RUNAWAY, &mut storage);
            let mut module = module.unwrap();
            bench.assert_published(&[0]);
            module.move_code(&mut bench.buffer).unwrap();
            bench.buffer.reclaim().unwrap();
            bench.assert_published(&[1]);

            // SAFETY: the image's stack is far larger.
            let stack = unsafe { StackLimit::below_here(32 << 10) };
            let store = &mut Store::new(&mut objects, ());
            let instance = Instance::new(store, stack, &module, &[], &mut []).unwrap();
            let recurse = instance.get_typed_func::<i64, i64>(store, "recurse").unwrap();
            let trap = *recurse.call(store, stack, 0).unwrap_err().as_trap().unwrap();
            assert_eq!(trap.function(), Some(1));
            let root = instance.get_typed_func::<f64, f64>(store, "root").unwrap();
            assert_eq!(root.call(store, stack, 49.5), Ok(7.0));
        });
    }

    fn the_address_of_a_fault_names_its_function() {
        protected(|bench| {
            let functions = [false, true, false].map(|traps| match traps {
                true => bench.compiler.compile(&mut bench.buffer, &UNARY, |builder| builder.trap(7)),
                false => bench.adder(1),
            });
            let functions = functions.map(Result::unwrap);
            assert_eq!(functions[1].frame_bytes(), 0);
            // SAFETY: the function has no frame.
            let fault = unsafe { traps::attempt(functions[1].address(), 0) }.unwrap();
            assert_eq!(fault.kind, FaultKind::Other);
            assert_eq!(functions.map(|function| function.contains(fault.code_address)), [false, true, false]);
        });
    }
}
