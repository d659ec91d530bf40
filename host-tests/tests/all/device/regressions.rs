//! Each script in `host-tests/regressions` passes on every target.

use thimble_cli::device::{DEFAULT_ARENA_BYTES, Device};
use thimble_cli::script::Script;

fn check(mut device: Device) {
    if let Err(error) = device.board.emulator("image".as_ref()) {
        return host_tests::skip(&format!("{error:#}"));
    }
    device.settings.verify_each = true;
    let mut passed = 0;
    for entry in host_tests::checkout_dir().join("host-tests/regressions").read_dir().unwrap() {
        let path = entry.unwrap().path();
        let text = std::fs::read_to_string(&path).unwrap();
        let arena = text.lines().find_map(|line| line.strip_prefix(";; arena: "));
        device.settings.arena_bytes = arena.map_or(DEFAULT_ARENA_BYTES, |it| it.parse().unwrap());
        let tally = Script::read(&path).unwrap().run(&device).unwrap();
        assert_eq!([tally.failures, tally.skips].concat(), [""; 0]);
        passed += tally.passed;
    }
    assert!(passed > 0);
}

on_every_device!(check, once_for_most_targets);
