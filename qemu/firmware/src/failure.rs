//! Reports of panics and processor faults. Both end the run.

use thimble_protocol::{FAULT_STATUS, PANIC_STATUS};

use crate::io::{CONSOLE, exit};

#[panic_handler]
fn panic(_details: &core::panic::PanicInfo) -> ! {
    #[cfg(feature = "panic-message")]
    crate::println!("{_details}");
    exit(PANIC_STATUS)
}

/// Avoids `core::fmt`, which the smallest images must not link.
pub fn report_fault(name: &str, cause: usize, code_address: usize, data_address: usize) -> ! {
    CONSOLE.write(b"processor fault: ");
    CONSOLE.write(name.as_bytes());
    write_field(", cause 0x", cause);
    write_field(", at 0x", code_address);
    write_field(", address 0x", data_address);
    let code = crate::memory::code_range();
    if code.contains(&code_address) {
        write_field(", in the code space at offset 0x", code_address - code.start);
    }
    CONSOLE.write(b"\n");
    exit(FAULT_STATUS)
}

fn write_field(label: &str, value: usize) {
    CONSOLE.write(label.as_bytes());
    for position in (0..=(value | 1).ilog2() / 4).rev() {
        CONSOLE.write(&[b"0123456789abcdef"[value >> (4 * position) & 0xf]]);
    }
}
