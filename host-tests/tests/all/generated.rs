//! A few generated programs on each target. `examples/campaign.rs` runs many.

use host_tests::differential::Campaign;
use thimble_cli::board::{Architecture, Board};
use thimble_core::compiler::Request;
use thimble_core::{Compiler, Options, Signature, Type};

const PROGRAMS: u64 = 40;

fn check(architecture: Architecture, features: &str, first_seed: u64) {
    let board = Board::new(architecture).with_features(features).unwrap();
    if let Err(error) = board.emulator("image".as_ref()) {
        return host_tests::skip(&format!("{error:#}"));
    }
    let mut campaign = Campaign::on_device(board).unwrap();
    if let Some(failure) = campaign.run(first_seed..first_seed + PROGRAMS).unwrap() {
        panic!("{failure}");
    }
    let tally = campaign.tally;
    assert!(u64::from(tally.programs_on_device) > PROGRAMS * 9 / 10, "{tally}");
    assert!(u64::from(tally.interpreted) > PROGRAMS / 2, "{tally}");
    assert!(0 < tally.trapped_runs && tally.trapped_runs < tally.runs / 2, "{tally}");
}

macro_rules! boards {
    ($($name:ident: $architecture:ident $features:literal from $first_seed:literal;)*) => {$(
        #[test]
        fn $name() {
            check(Architecture::$architecture, $features, $first_seed);
        }
    )*};
}

boards! {
    riscv32: Riscv32 "" from 0;
    riscv32_extended: Riscv32 "+d,+zba,+zbb" from 100;
    riscv32_bare: Riscv32 "-m,-c,+strict-align" from 200;
    riscv64: Riscv64 "" from 300;
    aarch64: Aarch64 "" from 60;
    // Seed 719 rotates a negative 64-bit value to the right by zero.
    hexagon: Hexagon "" from 700;
}

/// The emitter once read a literal's bits as the number of a label or a symbol.
#[test]
fn a_literal_that_looks_like_a_place() {
    let target = thimble_cli::workstation::target(&Board::new(Architecture::Aarch64)).unwrap();
    for bits in [0x4026_ec49_1d9d_1375_u64, 0x4026_ec49_2000_0001] {
        let mut compiler = Compiler::new(target, Options::new()).unwrap();
        let mut code = [0; 64];
        let (mut session, mut arena) = compiler.session(&mut code, &mut [], false);
        let request = Request::new(Signature::new(&[], Some(Type::F64)));
        let compiled = session.function(&mut arena, &request, &mut |builder| {
            let literal = builder.constant(Type::F64, bits);
            builder.ret(Some(literal));
        });
        let end = compiled.unwrap().end as usize;
        assert!(code[..end].ends_with(&bits.to_le_bytes()), "{:x?}", &code[..end]);
    }
}
