//! Tells the RISC-V target which float convention this build uses: stable Rust has no `cfg` for it.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!(r#"cargo::rustc-check-cfg=cfg(riscv_float_abi, values("single", "double"))"#);
    let triple = std::env::var("TARGET").unwrap_or_default();
    let architecture = triple.split('-').next().unwrap_or_default();
    let Some(letters) = ["riscv32", "riscv64"].iter().find_map(|p| architecture.strip_prefix(p))
    else {
        return;
    };
    // A name without a list of letters is an application profile, and those all have D.
    if letters.contains(['g', 'd']) || !letters.starts_with(['i', 'e']) {
        println!(r#"cargo::rustc-cfg=riscv_float_abi="double""#);
    } else if letters.contains('f') {
        println!(r#"cargo::rustc-cfg=riscv_float_abi="single""#);
    }
}
