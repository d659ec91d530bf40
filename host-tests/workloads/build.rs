//! Compresses the text that the `inflate` workload unpacks.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let sensors = ["boiler", "intake", "exhaust fan", "north wall", "pump", "valve seven", "tank"];
    let states = ["steady", "rising", "falling", "out of range", "calibrating"];
    let record = |index: usize| {
        let noise = (index as u32).wrapping_mul(0x9e37_79b9) as usize >> 8;
        let (sensor, state) = (sensors[noise % sensors.len()], states[noise / 7 % states.len()]);
        format!("{:05} {sensor}: {}.{} and {state}\n", index * 17, noise % 300, noise % 97)
    };
    let text: String = (0..180).map(record).collect();
    let folder = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    println!("cargo::rerun-if-changed=build.rs");
    fs::write(
        folder.join("records.zlib"),
        miniz_oxide::deflate::compress_to_vec_zlib(text.as_bytes(), 9),
    )
}
