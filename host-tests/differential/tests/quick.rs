//! A short campaign on each target. `cargo campaign` runs a long one.

use differential::{Campaign, Event, Kind, Tally, reference};
use thimble_cli::board::{Architecture, Board};
use thimble_cli::firmware::Profile;
use thimble_wasm::TrapKind;

const FUNCTIONS: u64 = 150;
const MODULES: u64 = 25;
const LOOPS: u64 = 12;

fn passing(campaign: Campaign) -> Tally {
    let mut reports = String::new();
    let tally = campaign.run(&mut |event| {
        if let Event::Report(text) = event {
            reports += &format!("\n{text}");
        }
    });
    let tally = tally.unwrap();
    assert_eq!(tally.failed, 0, "{reports}");
    assert!(tally.discarded * 5 < tally.cases, "{tally:?}");
    tally
}

fn campaign(kind: Kind, architecture: Architecture, features: &str, first_seed: u64) -> Campaign {
    Campaign {
        kind,
        architecture,
        features: Some(features.into()),
        first_seed,
        goal: match kind {
            Kind::Functions => FUNCTIONS,
            Kind::Modules => MODULES,
            Kind::Loops => LOOPS,
        },
        firmware: Some(Profile::from_environment(Profile::Dev).unwrap()),
        shipped_percent: 50,
        most_shrunk: 1,
    }
}

fn check(architecture: Architecture, features: &str, first_seed: u64) {
    let board = Board::new(architecture).with_features(features).unwrap();
    if let Err(error) = board.emulator("image".as_ref()) {
        return host_tests::skip(&format!("{error:#}"));
    }
    let tally = passing(campaign(Kind::Functions, architecture, features, first_seed));
    assert!(tally.interpreted > tally.cases && tally.cut > 0, "{tally:?}");
    assert!(0 < tally.trapped_runs && tally.trapped_runs < tally.runs / 2, "{tally:?}");
    passing(campaign(Kind::Modules, architecture, features, first_seed));
    let tally = passing(campaign(Kind::Loops, architecture, features, first_seed));
    assert!(tally.versioned * 3 > tally.cases, "{tally:?}");
    assert!(
        tally.runs / 20 < tally.trapped_runs && tally.trapped_runs < tally.runs * 2 / 3,
        "{tally:?}"
    );
}

macro_rules! boards {
    ($($(#[$long:meta])* $name:ident: $architecture:ident $features:literal from $first_seed:literal;)*) => {$(
        #[test]
        $(#[$long])*
        fn $name() {
            check(Architecture::$architecture, $features, $first_seed);
        }
    )*};
}

boards! {
    riscv32: Riscv32 "" from 0;
    #[ignore = "in the long run"]
    riscv32_extended: Riscv32 "+d,+zba,+zbb" from 1000;
    #[ignore = "in the long run"]
    riscv32_bare: Riscv32 "-m,-c" from 2000;
    #[ignore = "in the long run"]
    riscv64: Riscv64 "" from 3000;
    aarch64: Aarch64 "" from 4000;
    #[ignore = "in the long run"]
    aarch64_lax: Aarch64 "-strict-align" from 5000;
    hexagon: Hexagon "" from 6000;
    #[ignore = "in the long run"]
    hexagon_tiny: Hexagon "+tiny-core" from 8000;
}

/// Modules that trap at once would pass every comparison, and show nothing.
#[test]
fn most_modules_do_real_work_and_some_trap() {
    let usual = campaign(Kind::Modules, Architecture::Riscv64, "", 7000);
    let tally = passing(Campaign { goal: 100, firmware: None, ..usual });
    assert!(tally.working * 100 >= tally.cases * 70, "{tally:?}");
    assert!(0 < tally.trapped_runs && tally.trapped_runs < tally.runs / 5, "{tally:?}");
}

/// wasmi has one kind of trap for both, so the reference goes by a mark that the call sets.
#[test]
fn a_table_read_is_not_taken_for_the_indirect_call_before_it() {
    let text = r#"(module (table 1 funcref)
        (global $past (export "past-table") (mut i32) (i32.const 0))
        (func (export "refuel") i32.const 0 global.set $past)
        (func (export "call0") i32.const 1 global.set $past i32.const 1 call_indirect)
        (func (export "edge") i32.const 1 table.get drop))"#;
    let wasm = thimble_cli::input::assemble(text).unwrap();
    let steps = reference::run(&wasm, 0).unwrap().unwrap().steps;
    let effect = |name| &steps.iter().rfind(|step| step.action.export == name).unwrap().effect;
    assert_eq!(*effect("call0"), Err(TrapKind::UndefinedElement.message()));
    assert_eq!(*effect("edge"), Err(TrapKind::TableOutOfBounds.message()));
}
