//! Embeds the firmware's sources, so that an installed `thimble` needs no checkout.
//!
//! `carried/` is laid out as the checkout is, in links, which `cargo package` follows. Cargo's own
//! files end in `.in` there, because it leaves out any folder that has a `Cargo.toml`.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let table = list(&std::path::absolute("carried")?, Path::new(""))?;
    println!("cargo::rerun-if-changed=carried");
    let folder = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    fs::write(folder.join("carried.rs"), format!("&[\n{table}]"))
}

/// A row for each file at or under `path`, which belongs at `place` in a checkout.
fn list(path: &Path, place: &Path) -> io::Result<String> {
    if !path.is_dir() {
        let place = place.to_string_lossy();
        return Ok(format!("({:?}, include_bytes!({path:?})),\n", place.trim_end_matches(".in")));
    }
    let names = fs::read_dir(path)?.map(|entry| Ok(entry?.file_name()));
    let mut names = names.collect::<io::Result<Vec<_>>>()?;
    names.sort();
    names.iter().map(|name| list(&path.join(name), &place.join(name))).collect()
}
