use thimble_core::saved::{Feature, Kind};
use thimble_targets::aarch64::AArch64;
use thimble_targets::hexagon::Hexagon;

use super::*;

fn signed() -> Vec<u8> {
    let (plain, mut file) = (for_riscv32(&sample(), Options::new()), File::default());
    ImageWriter::new(&mut file, &mut [0])
        .signature(b"signed")
        .copy(&SavedImage::open(&plain).unwrap())
        .unwrap();
    file.0
}

#[test]
fn every_cut_is_refused() {
    let image = signed();
    for length in 0..image.len() {
        let expected = if length < 8 { ImageError::Absent } else { ImageError::Truncated };
        assert_eq!(SavedImage::open(&image[..length]).err(), Some(expected), "{length}");
        for blank in [0, 0xff] {
            let slot = [&image[..length], &vec![blank; image.len()]].concat();
            assert!(SavedImage::open(&slot).is_err() || slot.starts_with(&image), "{length}");
        }
    }
}

#[test]
fn every_changed_byte_is_refused() {
    let mut slot = [signed(), vec![0xff; 1 << 16]].concat();
    for position in 0..slot.len() - (1 << 16) {
        slot[position] ^= 1 << (position % 8);
        let refusal = SavedImage::open(&slot).unwrap_err();
        assert!(matches!(
            refusal,
            ImageError::Absent | ImageError::Truncated | ImageError::Damaged
        ));
        slot[position] ^= 1 << (position % 8);
    }
    assert_eq!(SavedImage::open(&sample()).err(), Some(ImageError::Absent));
}

#[test]
fn a_processor_runs_what_asks_no_more_of_it() {
    let (small, large, arm, dsp) =
        (RiscV::rv32imac(), RiscV::rv64gc(), AArch64::new(), Hexagon::v60());
    // In each pair, the second runs the code of the first but not the reverse.
    let ordered: [[Target; 2]; 10] = [
        [small.c(false).into(), small.into()],
        [small.m(false).into(), small.into()],
        [small.into(), small.zba(true).into()],
        [small.into(), small.zbb(true).into()],
        [small.into(), small.strict_align(false).into()],
        [small.into(), small.misaligned_handler(true).into()],
        [large.reserve(9).unwrap().into(), large.into()],
        [arm.into(), arm.strict_align(false).into()],
        [dsp.tiny_core(true).into(), dsp.into()],
        [dsp.hardware_loops(false).into(), dsp.into()],
    ];
    let apart: [[Target; 2]; 5] = [
        [small.into(), large.f(false).into()],
        [small.into(), small.f(true).into()],
        [large.into(), large.d(false).into()],
        [arm.into(), arm.fp(false).into()],
        [small.into(), dsp.into()],
    ];
    let refusal = |made_for: Target, here: Target| {
        load(
            &save(&mut compiler(made_for), b"\0asm\x01\0\0\0", 4096, Options::new()).unwrap(),
            here,
        )
        .err()
    };
    let foreign = Some(ImageError::Foreign);
    for (pairs, forward) in [(&ordered[..], None), (&apart[..], foreign)] {
        for &[first, second] in pairs {
            let found = [refusal(first, first), refusal(first, second), refusal(second, first)];
            assert_eq!(found, [None, forward, foreign], "{}", Processor::from(first));
        }
    }
    assert_eq!(refusal(small.into(), small.a(false).into()), None, "a module has no atomics");
}

#[test]
fn an_image_must_lie_on_a_boundary() {
    let image = SavedImage::open(placed(&signed(), 8)).unwrap();
    // SAFETY: no code is called.
    let refusal = unsafe { Module::from_image(image, RiscV::rv32imac()) }.err();
    assert_eq!(refusal, Some(ImageError::Misaligned.into()));
}

#[test]
fn a_stale_image_gives_what_it_takes_to_compile_it_again() {
    let options =
        Options::new().fuel(true).interruptible(false).partial_memory(4096).initialize(false);
    let (wasm, processor) = (sample(), RiscV::rv32imac());
    let fresh = for_riscv32(&wasm, options);
    let stale = with_word(&fresh, CONTRACT, 0);
    assert_eq!(load(&stale, processor).err(), Some(ImageError::Stale));
    let stale = SavedImage::open(&stale).unwrap();
    assert_eq!(stale.wasm(), Ok(&wasm[..]));
    assert!(for_riscv32(&wasm, Options::of_image(&stale)) == fresh);

    assert_eq!(load(&with_word(&fresh, FORMAT, 2), processor).err(), Some(ImageError::NewerFormat));
    let cache = for_riscv32(&wasm, Options::new().keep_bodies(false));
    assert_eq!(SavedImage::open(&cache).unwrap().wasm(), Err(ImageError::NoBodies));
}

#[test]
fn a_runtime_names_the_feature_that_it_lacks() {
    let swizzle = "(func (param i32) (result i32)
        (v128.any_true (i8x16.swizzle (v128.const i64x2 1 2) (i8x16.splat (local.get 0)))))";
    for (fields, feature) in [
        ("(func (result i32) (i32.const 1)) (func (drop (v128.const i64x2 1 2)))", None),
        ("(func (param v128))", Some(Feature::Vectors)),
        ("(global v128 (v128.const i64x2 1 2))", Some(Feature::Vectors)),
        (swizzle, Some(Feature::Vectors)),
        ("(tag)", Some(Feature::Exceptions)),
        ("(func (try_table (catch_all 0)))", Some(Feature::Exceptions)),
        ("(table 1 exnref)", Some(Feature::Exceptions)),
        ("(import \"\" \"\" (func)) (func return_call 0)", Some(Feature::TailCalls)),
        ("(memory 1) (memory 1)", Some(Feature::MultiMemory)),
        ("(global i32 (i32.add (i32.const 1) (i32.const 2)))", Some(Feature::ExtendedConstants)),
        ("", Some(Feature::Fuel)),
    ] {
        let options = Options::new().fuel(feature == Some(Feature::Fuel));
        let image = for_riscv32(&assemble(&format!("(module {fields})")).unwrap(), options);
        let image = SavedImage::open(placed(&image, 0)).unwrap();
        let contract = u32::from_le_bytes(*image.bytes()[CONTRACT..].first_chunk().unwrap());
        let refusal = image.admit(Kind::Module, contract, 0, &RiscV::rv32imac().into()).err();
        assert_eq!(refusal, feature.map(ImageError::Lacks), "{fields}");
    }
    // This build has the helpers, so only the header can show that they are needed.
    let square = "(module (func (param f32) (result f32) (f32.mul (local.get 0) (local.get 0))))";
    let needs = [RiscV::rv32imac(), RiscV::rv64gc()].map(|target| {
        let image =
            save(&mut compiler(target), &assemble(square).unwrap(), 4096, Options::new()).unwrap();
        SavedImage::open(&image).unwrap().header().needs
    });
    assert_eq!(needs, [Feature::FloatHelpers.bit_if(true), 0]);
}
