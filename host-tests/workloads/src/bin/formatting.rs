//! Prints floats through `core::fmt` and reads them back: big numbers, tables and digits.

#![cfg_attr(any(target_arch = "wasm32", target_os = "none"), no_std, no_main)]

use core::fmt::{self, Write};

use workloads::{Random, mix_bytes, mix_wide};

workloads::entry!(run);

struct Line {
    bytes: [u8; 96],
    length: usize,
}

impl Write for Line {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let end = self.length + text.len();
        self.bytes.get_mut(self.length..end).ok_or(fmt::Error)?.copy_from_slice(text.as_bytes());
        self.length = end;
        Ok(())
    }
}

fn run(n: i32) -> i32 {
    let (mut random, mut checksum) = (Random::new(n), 0);
    for _ in 0..n {
        // From about a billionth to a billion.
        let high = 0x3e10_0000 + random.word() % 0x03c0_0000;
        let value = f64::from_bits(u64::from(high) << 32 | u64::from(random.word()));
        let mut line = Line { bytes: [0; 96], length: 0 };
        if write!(line, "{value} {value:.4} {value:.20e}").is_err() {
            return -1;
        }
        let bytes = &line.bytes[..line.length];
        let last = str::from_utf8(bytes).ok().and_then(|text| text.rsplit(' ').next());
        let Some(Ok(read)) = last.map(str::parse::<f64>) else { return -2 };
        checksum = mix_wide(mix_bytes(checksum, bytes), read.to_bits());
    }
    checksum as i32
}
