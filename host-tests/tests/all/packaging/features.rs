//! Cargo unifies features, so another crate in a firmware can turn on any of our dependencies'.

use std::process::Command;

use thimble_cli::process::output_of;

/// These change which `Allocator` trait hashbrown wants. allocator-api2's `nightly` alone is left
/// out, as hashbrown itself does not compile with it.
#[test]
fn the_core_compiles_with_the_nightly_features_of_its_dependencies() {
    let others = "bumpalo/allocator_api,heapless/nightly";
    for features in
        ["hashbrown/nightly", &format!("hashbrown/nightly,allocator-api2/nightly,{others}")]
    {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args([
            "check",
            "--locked",
            "--package",
            "thimble-core",
            "--no-default-features",
            "--features",
        ]);
        cargo.args([features, "--target-dir", concat!(env!("CARGO_TARGET_TMPDIR"), "/features")]);
        // Makes the stable compiler a nightly one.
        cargo.env("RUSTC_BOOTSTRAP", "1").current_dir(host_tests::checkout_dir());
        output_of(&mut cargo).unwrap();
    }
}

/// In the workspace the feature is always on, so this builds the client alone.
#[test]
#[ignore = "in the long run"]
fn without_vectors_a_module_with_them_is_refused_by_the_feature_s_name() {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["test", "--locked", "--package", "thimble-wasm", "--lib", "without_vectors"]);
    cargo.args(["--target-dir", concat!(env!("CARGO_TARGET_TMPDIR"), "/features")]);
    let output = output_of(cargo.current_dir(host_tests::checkout_dir())).unwrap();
    assert!(output.contains(" 1 passed"), "{output}");
}
