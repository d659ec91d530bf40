//! The scripts of the later proposals pass, and skip only what is listed here.

use thimble_cli::device::Device;
use thimble_cli::script::Script;

/// Each script, and the lines of its directives that need typed references or garbage collection.
const SKIPPED: [(&str, &[usize]); 8] = [
    ("data", &[89, 90]),
    (
        "elem",
        &[
            87, 178, 182, 315, 448, 453, 465, 470, 482, 487, 499, 504, 516, 524, 539, 544, 556,
            561, 573, 578,
        ],
    ),
    ("global", &[373, 374, 634, 659, 660, 661, 663, 664, 674]),
    ("return_call", &[]),
    ("return_call_indirect", &[]),
    ("tag", &[30, 38, 40, 48, 59]),
    ("throw", &[]),
    ("try_table", &[393, 437, 438, 439, 440, 441, 443, 456]),
];

fn check(device: Device) {
    let Some(shared) = host_tests::shared_dir() else { return };
    for (name, lines) in SKIPPED {
        let path = shared.join("wasm-spec-later").join(name).with_extension("wast");
        let tally = Script::read(&path).unwrap().run(&device).unwrap();
        assert_eq!(tally.failures, [""; 0]);
        assert!(tally.passed > 0 && tally.skips.len() == lines.len(), "{tally:#?}");
        for (skip, line) in tally.skips.iter().zip(lines) {
            let is_excused = ["needs typed function references", "needs garbage collection"]
                .map(|it| skip.contains(it));
            assert!(
                skip.starts_with(&format!("{}:{line}: ", path.display()))
                    && is_excused.contains(&true),
                "{skip}"
            );
        }
    }
}

on_every_device!(check, once_for_most_targets);
