//! Folded operands, conditions and addresses give the right values on the device.

use super::expressions;
use thimble_cli::board::{Architecture, Board};
use thimble_cli::device::Device;
use thimble_cli::firmware::Profile;
use thimble_cli::script::Script;

fn run(features: &str, optimise: bool, seed: u64) {
    if host_tests::tool(host_tests::Tool::QEMU_AARCH64).is_none() {
        return;
    }
    let (text, assertions) = expressions::script(seed, 300);
    let file = tempfile::NamedTempFile::with_suffix(".wast").unwrap();
    std::fs::write(&file, text).unwrap();
    let board = Board::new(Architecture::Aarch64).with_features(features).unwrap();
    let mut device = Device::new(board).unwrap();
    device.profile = Profile::from_environment(Profile::Dev).unwrap();
    (device.settings.optimise, device.settings.verify_each) = (optimise, true);
    let tally = Script::read(file.path()).unwrap().run(&device).unwrap();
    assert_eq!((tally.passed, &tally.failures[..]), (assertions, &[][..]));
}

#[test]
fn random_expressions_have_their_values() {
    run("", true, 1);
    run("", false, 2);
}

#[test]
fn misaligned_loads_have_their_values_with_alignment_faults_on() {
    run("+strict-align", true, 3);
}
