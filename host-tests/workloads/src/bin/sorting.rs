//! Sorts words with the standard library, sorts halves by their digits, and searches the result.

#![cfg_attr(any(target_arch = "wasm32", target_os = "none"), no_std, no_main)]

use workloads::{Random, mix};

workloads::entry!(run);

const LENGTH: usize = 500;

fn sort_by_byte(from: &[u16], to: &mut [u16], shift: u32) {
    let mut starts = [0u16; 256];
    let digit = |key: u16| usize::from((key >> shift) as u8);
    from.iter().for_each(|&key| starts[digit(key)] += 1);
    starts.iter_mut().fold(0, |total, start| total + core::mem::replace(start, total));
    for &key in from {
        to[usize::from(starts[digit(key)])] = key;
        starts[digit(key)] += 1;
    }
}

fn run(n: i32) -> i32 {
    let (mut random, mut checksum) = (Random::new(n), 0);
    let (mut words, mut halves, mut spare) = ([0; LENGTH], [0; LENGTH], [0; LENGTH]);
    for round in 0..n as usize {
        let length = LENGTH - round % 64;
        let (words, halves) = (&mut words[..length], &mut halves[..length]);
        for (word, half) in words.iter_mut().zip(halves.iter_mut()) {
            *word = random.word();
            *half = (*word >> 7) as u16;
        }
        words.sort_unstable();
        sort_by_byte(halves, &mut spare[..length], 0);
        sort_by_byte(&spare[..length], halves, 8);
        for &word in words.iter().step_by(8) {
            checksum = mix(checksum, word ^ halves.partition_point(|&it| it < word as u16) as u32);
        }
    }
    checksum as i32
}
