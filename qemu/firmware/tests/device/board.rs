//! The board's instruments read true, since every figure rests on them.

use alloc::boxed::Box;
use core::arch::asm;
use core::hint::black_box;
use core::sync::atomic::{AtomicBool, Ordering};

use thimble_firmware::{counters, memory, stack, timer};

/// Executes `COUNT` more instructions than `additions::<0>` does.
#[inline(never)]
fn additions<const COUNT: usize>() {
    macro_rules! repeat {
        ($instruction:literal) => {
            // SAFETY: it changes one scratch register.
            unsafe { asm!(".rept {1}", $instruction, ".endr", inout(reg) 0_usize => _, const COUNT) }
        };
    }
    #[cfg(any(target_arch = "riscv32", target_arch = "riscv64"))]
    repeat!("addi {0}, {0}, 1");
    #[cfg(target_arch = "aarch64")]
    repeat!("add {0}, {0}, 1");
    #[cfg(target_arch = "hexagon")]
    repeat!("{0} = add({0}, #1)");
}

#[inline(never)]
fn use_stack<const BYTES: usize>() {
    black_box(&mut [1_u8; BYTES]);
}

#[inline(never)]
fn cost(work: fn()) -> counters::Counts {
    counters::measure(black_box(work)).1
}

suite! {
    fn the_counter_counts_each_instruction() {
        let (short, long) = (cost(additions::<10>), cost(additions::<510>));
        defmt::info!("ten additions and a call take {} instructions", short.instructions);
        assert_eq!(long.instructions - short.instructions, 500);
        assert_eq!(long.packets - short.packets, if cfg!(target_arch = "hexagon") { 500 } else { 0 });
    }

    fn painting_finds_the_deepest_frame() {
        let (_, deep) = stack::measure(use_stack::<6000>);
        let (_, shallow) = stack::measure(use_stack::<2000>);
        assert!((6000..7000).contains(&deep), "{deep}");
        assert!((2000..3000).contains(&shallow), "{shallow}");
    }

    fn the_heap_counts_and_takes_back() {
        let (allocations, used_bytes) = (memory::allocations(), memory::heap_used_bytes());
        let block = black_box(Box::new([7_u8; 256]));
        assert_eq!(memory::allocations(), allocations + 1);
        assert_eq!(memory::heap_used_bytes(), used_bytes + 256);
        drop(block);
        assert_eq!(memory::heap_used_bytes(), used_bytes);
    }

    fn the_timer_interrupts_a_loop_and_leaves_its_registers() {
        static FIRED: AtomicBool = AtomicBool::new(false);
        for _ in 0..3 {
            FIRED.store(false, Ordering::SeqCst);
            // SAFETY: the handler only sets a flag.
            unsafe { timer::after(2000, || FIRED.store(true, Ordering::SeqCst)) };
            let (mut turns, mut sum) = (0_u64, 0_u64);
            while !FIRED.load(Ordering::SeqCst) {
                turns += 1;
                sum += black_box(turns);
            }
            assert_eq!(sum, turns * (turns + 1) / 2);
        }
    }

    fn floats_work() {
        assert_eq!(black_box(1.5_f32) * black_box(3.0), 4.5);
        assert_eq!(black_box(1.0_f64) / black_box(8.0), 0.125);
    }

    fn the_code_space_is_lent_once() {
        assert_eq!(memory::take_code_space().map(|space| space.len()), Some(130 << 20));
        assert!(memory::take_code_space().is_none());
    }

    #[cfg(target_arch = "aarch64")]
    fn must_fault_on_a_misaligned_load_once_asked_to() {
        let words = [0_u32; 2];
        thimble_firmware::arch::fault_on_misalignment();
        // SAFETY: the four bytes are inside `words`.
        unsafe { asm!("ldur {0:w}, [{0:x}, #1]", inout(reg) words.as_ptr() as usize => _) };
    }

    #[cfg(all(target_arch = "aarch64", not(target_feature = "neon")))]
    fn must_fault_on_a_float_register() {
        // SAFETY: this is `fmov s0, wzr`, and nothing else in this image uses `s0`.
        unsafe { asm!(".inst 0x1e2703e0") };
    }

    fn must_panic_on_request() {
        panic!("as intended");
    }

    fn must_fault_on_an_unmapped_read() {
        // SAFETY: nothing is mapped there, so the read ends the run.
        unsafe { (0xf000_0000 as *const u32).read_volatile() };
    }
}
