//! One way to write a test for all four targets, and the defmt logger.
//!
//! embedded-test has no Hexagon port, so there the macro writes the same records into the image
//! itself. The runner reads them, and boots once for each test.

use core::cell::RefCell;

use thimble_firmware::io::Output;

/// Makes a test of each function. It may carry `#[cfg]`, and sees its file's imports.
///
/// A test passes by returning. One whose name starts with `must_panic` or `must_fault` passes only
/// by ending in a panic or a processor fault.
macro_rules! suite {
    ($($(#[$attribute:meta])* fn $name:ident() $body:block)*) => {
        $($(#[$attribute])* fn $name() $body)*

        #[cfg(not(target_arch = "hexagon"))]
        #[embedded_test::tests]
        mod tests {
            $($(#[$attribute])* #[test] fn $name() { super::$name() })*
        }

        #[cfg(target_arch = "hexagon")]
        mod tests {
            $($(#[$attribute])* const _: () = {
                #[used]
                #[unsafe(link_section = ".embedded_test.tests")]
                #[unsafe(export_name = concat!(
                    r#"{"disambiguator":""#, module_path!(), r#"","name":""#, stringify!($name), r#""}"#
                ))]
                static RECORD: (fn(), &str) = (super::$name, module_path!());
            };)*
        }
    };
}

/// Runs the test whose address the runner has left in a file.
#[cfg(target_arch = "hexagon")]
#[unsafe(no_mangle)]
extern "C" fn main() {
    let request = thimble_firmware::io::read_file(c"request").expect("the runner names a test");
    let digits = request.split(|&byte| byte == b' ').next().unwrap();
    let address: usize = str::from_utf8(digits).unwrap().parse().unwrap();
    // SAFETY: the runner took the address from a record that `suite!` wrote.
    let test = unsafe { core::mem::transmute::<usize, fn()>(address) };
    test();
}

static LOG: Output = Output::new(c"log");
static ENCODER: Encoder = Encoder(RefCell::new(defmt::Encoder::new()));

struct Encoder(RefCell<defmt::Encoder>);

// SAFETY: every board has one core, and no interrupt handler logs.
unsafe impl Sync for Encoder {}

#[defmt::global_logger]
struct Logger;

// SAFETY: as above, frames cannot interleave.
unsafe impl defmt::Logger for Logger {
    fn acquire() {
        ENCODER.0.borrow_mut().start_frame(|bytes| LOG.write(bytes));
    }

    unsafe fn write(data: &[u8]) {
        ENCODER.0.borrow_mut().write(data, |bytes| LOG.write(bytes));
    }

    unsafe fn release() {
        ENCODER.0.borrow_mut().end_frame(|bytes| LOG.write(bytes));
    }

    unsafe fn flush() {}
}

/// `defmt::assert!` has logged its message already.
#[defmt::panic_handler]
fn defmt_panic() -> ! {
    panic!("a defmt assertion failed")
}
