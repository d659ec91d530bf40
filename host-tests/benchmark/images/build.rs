//! Links with the board's script, and with the objects that the benchmark has compiled from C.

fn main() {
    println!("cargo::rustc-link-arg=-Tboard.x");
    println!("cargo::rerun-if-env-changed=CHECKED_OBJECTS");
    for object in std::env::split_paths(&std::env::var_os("CHECKED_OBJECTS").unwrap_or_default()) {
        if object.is_file() {
            println!("cargo::rerun-if-changed={}", object.display());
            println!("cargo::rustc-link-arg-bins={}", object.display());
        }
    }
}
