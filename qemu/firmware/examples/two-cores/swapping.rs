use core::hint::spin_loop;
use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::{AtomicBool, AtomicUsize};

use thimble_core::code::{CodeBuffer, CodeSlot};
use thimble_core::{Compiler, Options, Signature, Type};
use thimble_firmware::native::Architecture;
use thimble_firmware::{memory, println};
#[cfg(target_arch = "aarch64")]
use thimble_targets::aarch64::SeveralCores;
#[cfg(not(target_arch = "aarch64"))]
use thimble_targets::riscv::SeveralCores;

use crate::cores;

const VERSIONS: usize = 100;

static DOORBELL: AtomicBool = AtomicBool::new(false);
// SAFETY: the code space can be executed, and the second core joins before it calls.
static PLATFORM: SeveralCores<2> =
    unsafe { SeveralCores::new(cores::this_core, |_| DOORBELL.store(true, SeqCst)) };

/// The address of the function to call, which gives its version; and what the last call gave.
static CURRENT: AtomicUsize = AtomicUsize::new(0);
static LAST_RESULT: AtomicUsize = AtomicUsize::new(usize::MAX);
static DOORBELLS_ANSWERED: AtomicUsize = AtomicUsize::new(0);

pub fn keep_calling() -> ! {
    PLATFORM.join();
    LAST_RESULT.store(0, SeqCst);
    loop {
        if DOORBELL.load(SeqCst) {
            DOORBELL.store(false, SeqCst);
            DOORBELLS_ANSWERED.store(DOORBELLS_ANSWERED.load(SeqCst) + 1, SeqCst);
            PLATFORM.synchronise();
        }
        // SAFETY: the first core keeps a function until this one has been seen to call the next.
        if let Some(function) = unsafe {
            core::mem::transmute::<usize, Option<extern "C" fn() -> u32>>(CURRENT.load(SeqCst))
        } {
            LAST_RESULT.store(function() as usize, SeqCst);
        }
    }
}

pub fn run() {
    let mut compiler = Compiler::new(Architecture::native(), Options::new()).unwrap();
    let mut slots = [CodeSlot::new(), CodeSlot::new()];
    // So little room that each address is soon used again.
    let mut buffer =
        CodeBuffer::new(&mut memory::take_code_space().unwrap()[..48], &mut slots, &PLATFORM);
    cores::start_second();
    while LAST_RESULT.load(SeqCst) != 0 {
        spin_loop();
    }

    let mut current = None;
    for version in 1..=VERSIONS {
        let next =
            compiler.compile(&mut buffer, &Signature::new(&[], Some(Type::I32)), |builder| {
                let version = builder.i32(version as i32);
                builder.ret(Some(version));
            });
        assert_eq!(DOORBELLS_ANSWERED.load(SeqCst), version, "publishing waits for the other core");
        CURRENT.store(next.as_ref().unwrap().address(), SeqCst);
        while LAST_RESULT.load(SeqCst) == version - 1 {
            spin_loop();
        }
        assert_eq!(LAST_RESULT.load(SeqCst), version);
        drop(current.replace(next));
    }
    println!("the second core has called {} versions", LAST_RESULT.load(SeqCst));
    // It is still calling the last.
    core::mem::forget((current, buffer));
}
