//! The device suites and examples have no assembler, so each of their modules is kept as text and as bytes.

use std::fs;

#[test]
fn each_binary_matches_its_text() {
    let firmware = host_tests::checkout_dir().join("qemu/firmware");
    let folders = ["tests/device/modules", "examples/crossings", "examples/plug-in"]
        .map(|folder| firmware.join(folder));
    let paths = folders
        .iter()
        .flat_map(|folder| fs::read_dir(folder).unwrap())
        .map(|entry| entry.unwrap().path());
    let texts: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|end| end == "wat")).collect();
    assert!(!texts.is_empty());
    for text in texts {
        let (binary, wanted) =
            (text.with_extension("wasm"), super::assemble(&fs::read_to_string(text).unwrap()));
        if std::env::var_os("THIMBLE_BLESS").is_some() {
            fs::write(&binary, &wanted).unwrap();
        }
        assert!(
            fs::read(&binary).is_ok_and(|found| found == wanted),
            "{binary:?} is stale: set THIMBLE_BLESS=1"
        );
    }
}
