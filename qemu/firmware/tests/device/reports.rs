//! Errors and statistics can be printed and logged on the device.

use alloc::string::ToString;
use core::fmt::Display;

use thimble_core::code::{CodeBuffer, CodeSlot, PlatformError};
use thimble_core::{Compiler, Options, Signature};
use thimble_firmware::memory;
use thimble_firmware::native::{Architecture, PLATFORM};
use thimble_wasm::{Module, Trap};

fn report(value: &(impl Display + defmt::Format), words: &str) {
    defmt::info!("{}", value);
    assert!(value.to_string().contains(words), "{value}");
}

fn report_error(error: impl core::error::Error + defmt::Format, words: &str) {
    report(&error, words);
}

suite! {
    fn errors_and_statistics_have_both_formats() {
        let mut compiler = Compiler::new(Architecture::native(), Options::new()).unwrap();
        let mut slots = [CodeSlot::new()];
        let mut buffer = CodeBuffer::new(memory::take_code_space().unwrap(), &mut slots, &PLATFORM);
        let signature = Signature::new(&[], None);
        let function = compiler.compile(&mut buffer, &signature, |builder| builder.ret(None));
        report(&compiler.statistics(), "region");
        report_error(function.unwrap().typed::<(i32,), ()>().unwrap_err(), "other types");

        let mut storage = [0; 256];
        let refused = Module::new(&mut compiler, &mut buffer, b"\0asm", &mut storage);
        report_error(refused.err().unwrap(), "unexpected end");
        report_error(Trap::host(22), "22");
        report_error(PlatformError::new(7), "7");
        report_error(Architecture::native().reserve(99).unwrap_err(), "register");
    }
}
