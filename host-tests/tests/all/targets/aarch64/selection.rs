//! Folded operands, conditions and addresses give the right values on the device.

use super::expressions;
use thimble_cli::board::{Architecture, Board};
use thimble_cli::device::Device;
use thimble_cli::firmware::Profile;
use thimble_cli::script::Script;

fn run(features: &str, level: u8, (text, assertions): (String, usize)) {
    if host_tests::tool(host_tests::Tool::QEMU_AARCH64).is_none() {
        return;
    }
    let file = tempfile::NamedTempFile::with_suffix(".wast").unwrap();
    std::fs::write(&file, text).unwrap();
    let board = Board::new(Architecture::Aarch64).with_features(features).unwrap();
    let mut device = Device::new(board).unwrap();
    device.profile = Profile::from_environment(Profile::Dev).unwrap();
    (device.settings.level, device.settings.verify_each) = (level, true);
    let tally = Script::read(file.path()).unwrap().run(&device).unwrap();
    assert_eq!((tally.passed, &tally.failures[..]), (assertions, &[][..]));
}

#[test]
fn random_expressions_have_their_values() {
    run("", 1, expressions::script(1, 300));
    run("", 0, expressions::script(2, 300));
}

#[test]
fn misaligned_loads_have_their_values_with_alignment_faults_on() {
    run("+strict-align", 1, expressions::script(3, 300));
}

/// Each store is read back by bytes, with a byte on either side, and by each load of its size.
#[test]
fn every_detour_moves_exactly_its_bytes_with_alignment_faults_on() {
    const BITS: u64 = 0xc192_a3b4_c5d6_e7f8;
    let (mut functions, mut assertions) = (String::new(), Vec::new());
    // How a store takes an `i64`, and how its load gives one.
    let kinds = [
        (2, "i64.store16", "i64.load16_u", false),
        (2, "i32.wrap_i64 i32.store16", "i32.load16_s; i64.extend_i32_s", true),
        (2, "i64.store16", "i64.load16_s", true),
        (4, "i32.wrap_i64 i32.store", "i32.load; i64.extend_i32_u", false),
        (4, "i64.store32", "i64.load32_s", true),
        (
            4,
            "i32.wrap_i64 f32.reinterpret_i32 f32.store",
            "f32.load; f32.neg f32.neg i32.reinterpret_f32 i64.extend_i32_u",
            false,
        ),
        (8, "i64.store", "i64.load", false),
        (
            8,
            "f64.reinterpret_i64 f64.store",
            "f64.load; f64.neg f64.neg i64.reinterpret_f64",
            false,
        ),
    ];
    for (index, (size, store, load, signed)) in kinds.into_iter().enumerate() {
        let (load, widen) = load.split_once(';').unwrap_or((load, ""));
        let unused = 64 - 8 * size;
        let loaded = if signed {
            ((BITS << unused) as i64 >> unused) as u64
        } else {
            BITS << unused >> unused
        };
        for offset in [0, 8, 4096, 4104] {
            let name = format!("{index} {offset}");
            functions += &format!(
                "(func (export \"put {name}\") (param i32 i64)
                   (memory.fill (i32.const {offset}) (i32.const 0x55) (i32.const 24))
                   local.get 0 local.get 1 {store} offset={offset})
                 (func (export \"get {name}\") (param i32) (result i64)
                   local.get 0 {load} offset={offset} {widen})"
            );
            for address in 1..=8 {
                let mut expect = |call: String, result: String| {
                    assertions.push(format!("(assert_return (invoke {call}) {result})"));
                };
                let at = format!("(i32.const {address})");
                expect(format!("\"put {name}\" {at} (i64.const {BITS})"), String::new());
                expect(format!("\"get {name}\" {at}"), format!("(i64.const {loaded})"));
                let bytes = [&[0x55], &BITS.to_le_bytes()[..size], &[0x55]].concat();
                for (place, byte) in (offset + address - 1..).zip(bytes) {
                    expect(format!("\"byte\" (i32.const {place})"), format!("(i32.const {byte})"));
                }
            }
        }
    }
    let byte = "(func (export \"byte\") (param i32) (result i32) (i32.load8_u (local.get 0)))";
    let script = format!("(module (memory 1) {byte} {functions}) {}", assertions.concat());
    run("+strict-align", 1, (script, assertions.len()));
}

/// An instruction's immediate holds the low word, where its top bits could pass for a kind of place.
#[test]
fn float_literals_keep_their_bits() {
    let (mut functions, mut assertions) = (String::new(), String::new());
    for top in 0..16 {
        for (width, bits) in
            [(32, top << 28 | 0x12_3456), (64, 0x4009_21fb_0044_2d18_u64 | top << 28)]
        {
            let value = if width == 32 {
                format!("{:e}", f32::from_bits(bits as u32))
            } else {
                format!("{:e}", f64::from_bits(bits))
            };
            let constant = format!("(f{width}.const {value})");
            functions += &format!("(func (export \"{bits}\") (result f{width}) {constant})");
            assertions += &format!("(assert_return (invoke \"{bits}\") {constant})");
        }
    }
    for features in ["", "-strict-align"] {
        run(features, 1, (format!("(module {functions}) {assertions}"), 32));
    }
}
