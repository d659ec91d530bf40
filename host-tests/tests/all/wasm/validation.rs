//! The validator agrees with `wasmparser` on the specification's modules, whole and damaged.

use std::collections::BTreeSet;
use std::fs;
use std::sync::LazyLock;

use thimble_core::Compiler;
use thimble_wasm::{Category, Cause, Error};
use wasmparser::{Validator, WasmFeatures};
use wast::{QuoteWat, Wast, WastDirective, WastExecute};

use super::{compiler, validate};

/// Every distinct module of the scripts that has a binary form, valid or not.
pub static SPEC_MODULES: LazyLock<Option<BTreeSet<Vec<u8>>>> = LazyLock::new(|| {
    let mut modules = BTreeSet::new();
    let shared = host_tests::shared_dir()?;
    let own = host_tests::checkout_dir().join("host-tests/regressions");
    let folders = [shared.join("wasm-spec"), shared.join("wasm-spec-later"), own];
    for entry in folders.iter().flat_map(|folder| fs::read_dir(folder).unwrap()) {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "wast") {
            modules.extend(modules_of(&fs::read_to_string(path).unwrap()));
        }
    }
    assert!(modules.len() > 2000, "only {} modules", modules.len());
    Some(modules)
});

fn modules_of(script: &str) -> Vec<Vec<u8>> {
    let mut lexer = wast::lexer::Lexer::new(script);
    lexer.allow_confusing_unicode(true);
    let buffer = wast::parser::ParseBuffer::new_with_lexer(lexer).unwrap();
    let directives = wast::parser::parse::<Wast>(&buffer).unwrap().directives.into_iter();
    let modules = directives.filter_map(|directive| match directive {
        WastDirective::Module(module)
        | WastDirective::AssertMalformed { module, .. }
        | WastDirective::AssertInvalid { module, .. } => Some(module),
        WastDirective::AssertUnlinkable { module, .. }
        | WastDirective::AssertTrap { exec: WastExecute::Wat(module), .. } => {
            Some(QuoteWat::Wat(module))
        }
        _ => None,
    });
    modules.filter_map(|mut module| module.encode().ok()).collect()
}

/// Gives whether the module is valid.
fn assert_agreement(compiler: &mut Compiler, wasm: &[u8]) -> bool {
    let features = WasmFeatures::WASM2
        | WasmFeatures::CUSTOM_PAGE_SIZES
        | WasmFeatures::TAIL_CALL
        | WasmFeatures::EXCEPTIONS
        | WasmFeatures::MULTI_MEMORY
        | WasmFeatures::EXTENDED_CONST;
    let theirs = Validator::new_with_features(features).validate_all(wasm).map(drop);
    let ours = validate(compiler, wasm);
    match ours {
        Err(Error::Refused { cause, offset, .. }) => {
            assert!(offset as usize <= wasm.len(), "{cause} at {offset}: {wasm:02x?}");
            // `wasmparser` takes `nullexnref`, whose subtyping came with garbage collection.
            let is_excused = cause.category() == Category::Limit
                || (cause == Cause::GarbageCollection && wasm[offset as usize] == 0x74);
            assert!(
                theirs.is_err() || is_excused,
                "only we refuse, {cause} at {offset}: {wasm:02x?}"
            );
        }
        Err(error) => panic!("{error}: {wasm:02x?}"),
        Ok(()) => assert!(theirs.is_ok(), "only they refuse, {theirs:?}: {wasm:02x?}"),
    }
    ours.is_ok()
}

#[test]
fn whole_modules() {
    let Some(modules) = &*SPEC_MODULES else { return };
    let compiler = &mut compiler(64 << 10);
    let valid = modules.iter().filter(|wasm| assert_agreement(compiler, wasm)).count();
    assert!(valid > 700 && modules.len() - valid > 1500, "{valid} of {}", modules.len());
}

/// The damage costs time in the square of a module's length.
const LONGEST_DAMAGED: usize = 400;

#[test]
fn every_truncation() {
    let Some(modules) = &*SPEC_MODULES else { return };
    let compiler = &mut compiler(64 << 10);
    for wasm in modules.iter().filter(|wasm| wasm.len() <= LONGEST_DAMAGED).step_by(4) {
        for length in 0..wasm.len() {
            assert_agreement(compiler, &wasm[..length]);
        }
    }
}

/// Copies of a module with one byte changed, a few for each place after the header.
pub fn mutants(wasm: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    (8..wasm.len()).flat_map(move |place| {
        let scattered = ((place + wasm.len()) * 167) as u8;
        [wasm[place].wrapping_add(1), wasm[place] ^ 0x80, scattered].map(|byte| {
            let mut mutant = wasm.to_vec();
            mutant[place] = byte;
            mutant
        })
    })
}

#[test]
fn changed_bytes() {
    let Some(modules) = &*SPEC_MODULES else { return };
    let compiler = &mut compiler(64 << 10);
    let originals = modules.iter().filter(|wasm| wasm.len() <= LONGEST_DAMAGED).step_by(5);
    let still_valid =
        originals.flat_map(|wasm| mutants(wasm)).filter(|wasm| assert_agreement(compiler, wasm));
    assert!(still_valid.count() > 1000);
}
