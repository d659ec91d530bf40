//! `thimble compile --emit image`, and the commands that take an image.

use std::fs;

use crate::Folder;

fn read(folder: &Folder, name: &str) -> Vec<u8> {
    fs::read(folder.0.path().join(name)).unwrap()
}

fn with_image(options: &str) -> Folder {
    let folder = Folder::new();
    folder
        .thimble(&format!("compile --target riscv32 --emit image {options} arithmetic.wat"))
        .succeeds();
    folder
}

#[test]
fn an_image_runs_without_compiling_and_brings_its_options() {
    let folder = with_image("--features +zbb --fuel 1");
    let report = folder.thimble("run --json --invoke add arithmetic.image 2 3").json();
    assert_eq!((&report["results"][0], &report["compile_instructions"]), (&5.into(), &0.into()));
    assert!(report["load_instructions"].as_u64() > Some(0));
    folder.thimble("run --fuel 1000 --invoke spin arithmetic.image").fails(1, &["fuel"]);
    folder
        .thimble("run --interruptible --invoke spin arithmetic.image")
        .fails(1, &["without --interruptible"]);
    for other in ["--target aarch64", "--features -zbb"] {
        folder
            .thimble(&format!("run {other} --invoke spin arithmetic.image"))
            .fails(1, &["another target, riscv32:", "+zbb"]);
    }
}

#[test]
fn compiling_an_image_keeps_what_is_not_chosen_anew() {
    let folder = Folder::new().with("signature", "signed");
    let options =
        "-O0 --arena 16K --features -c --interruptible --sequence 7 --signature signature";
    folder
        .thimble(&format!("compile --target riscv32 --emit image {options} arithmetic.wat"))
        .succeeds();
    folder.thimble("compile --emit image arithmetic.image").fails(2, &["overwrite the input"]);
    folder.thimble("compile --emit image -o again arithmetic.image").succeeds();
    assert_eq!(read(&folder, "again"), read(&folder, "arithmetic.image"));

    let moved = folder.thimble("compile --target hexagon --emit image -o moved.image again");
    assert!(moved.stderr.contains("signature is left out"), "{moved:?}");
    assert!(folder.thimble("compile --emit asm moved.image").succeeds().contains("jumpr"));
}

#[test]
fn a_bad_image_is_refused_with_its_cause() {
    let folder = with_image("--drop-bodies");
    folder
        .thimble("compile --emit image -o again.image arithmetic.image")
        .fails(1, &["without its function bodies"]);
    let image = read(&folder, "arithmetic.image");
    let changed = [&image[..100], &[!image[100]], &image[101..]].concat();
    for (bytes, cause) in
        [(&image[..100], "truncated"), (&changed, "checksum"), (&[], "not a saved image")]
    {
        let folder = Folder::new().with("bad.image", bytes);
        folder.thimble("run --invoke spin bad.image").fails(1, &["bad.image", cause]);
        folder.thimble("compile --emit image -o out.image bad.image").fails(1, &[cause]);
        assert!(!folder.0.path().join("out.image").exists());
    }
    folder
        .thimble("compile --target riscv32 --drop-bodies arithmetic.wat")
        .fails(2, &["--emit image"]);
}
