//! The QEMU boards: start-up, memory, input and output, counters and fault reports.
//!
//! An image states its memory with [`image!`], and links with `-Tboard.x`:
//!
//! ```ignore
//! thimble_firmware::image!(stack = 16 << 10, heap = 80 << 10, code = 16 << 10, main = run);
//!
//! fn run() {
//!     thimble_firmware::println!("booted");
//! }
//! ```

#![no_std]
#![cfg_attr(target_arch = "hexagon", feature(asm_experimental_arch))]

extern crate alloc;

pub mod arch;
pub mod counters;
mod failure;
pub mod io;
pub mod memory;
pub mod native;
pub mod stack;
pub mod timer;

/// Gives an image its stack, heap and code space, in bytes, and the `fn()` that it runs.
#[macro_export]
macro_rules! image {
    (stack = $stack:expr, heap = $heap:expr, code = $code:expr $(, main = $main:path)? $(,)?) => {
        $crate::image!(@region ".bss.0stack", $stack);
        $crate::image!(@region ".bss.0heap", $heap);
        $crate::image!(@region ".bss.0jit", $code);
        $(
            #[unsafe(export_name = "main")]
            extern "C" fn __image_main() {
                $main()
            }
        )?
    };
    (@region $section:literal, $bytes:expr) => {
        const _: () = {
            use core::mem::MaybeUninit;
            #[used]
            #[unsafe(link_section = $section)]
            static mut REGION: MaybeUninit<[u8; $bytes]> = MaybeUninit::uninit();
        };
    };
}

/// Where each architecture's start-up code goes once it has a stack.
extern "C" fn start() -> ! {
    unsafe extern "C" {
        fn main();
    }
    arch::prepare();
    // SAFETY: nothing has allocated yet, and `image!` or the test harness defines `main`.
    unsafe {
        memory::start_heap();
        main();
    }
    io::exit(0)
}
