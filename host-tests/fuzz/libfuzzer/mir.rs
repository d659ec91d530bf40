#![no_main]

use thimble_protocol::generator::random::Random;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    fuzz_subjects::mir::check(input);
});

// Three changes in four are to words and lines, and the rest to bytes.
libfuzzer_sys::fuzz_mutator!(|buffer: &mut [u8], length: usize, limit: usize, seed: u32| {
    let random = &mut Random::new(seed.into());
    let reworded =
        (random.index(4) > 0).then(|| fuzz_subjects::mir::reword(&buffer[..length], random));
    match reworded.flatten().filter(|input| input.len() <= limit) {
        Some(input) => {
            buffer[..input.len()].copy_from_slice(&input);
            input.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(buffer, length, limit),
    }
});
