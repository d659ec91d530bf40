#![no_main]

use thimble_protocol::generator::random::Random;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    fuzz_subjects::wasm::check(input);
});

// Half of the changes stay inside one section or body, whose length then follows them.
libfuzzer_sys::fuzz_mutator!(|buffer: &mut [u8], length: usize, limit: usize, seed: u32| {
    let random = &mut Random::new(seed.into());
    let resized = (length > 2 && random.index(2) > 0).then(|| {
        fuzz_subjects::wasm::change_part(&buffer[2..length], random.index(length - 2), |part, _| {
            let (old_length, room) = (part.len(), part.len() + 16);
            part.resize(room, 0);
            let new_length = libfuzzer_sys::fuzzer_mutate(part, old_length, room);
            part.truncate(new_length);
        })
    });
    match resized.flatten().filter(|wasm| 2 + wasm.len() <= limit) {
        Some(wasm) => {
            buffer[2..][..wasm.len()].copy_from_slice(&wasm);
            2 + wasm.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(buffer, length, limit),
    }
});
