#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    fuzz_subjects::builder::check(input);
});
