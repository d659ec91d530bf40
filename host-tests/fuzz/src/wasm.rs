//! The decoder and the validator accept exactly what `wasmparser` does, and that compiles.

mod resizing;

pub use resizing::change_part;

use thimble_wasm::{Category, Cause, Error, Image, Module, Options};
use wasmparser::{Validator, WasmFeatures};

use crate::allocations;
use crate::setup::{CODE_BYTES, Setup};

pub fn check(input: &[u8]) -> bool {
    let Some((mut setup, wasm)) = Setup::take(input) else { return false };
    let features = WasmFeatures::WASM2
        | WasmFeatures::CUSTOM_PAGE_SIZES
        | WasmFeatures::TAIL_CALL
        | WasmFeatures::EXCEPTIONS
        | WasmFeatures::MULTI_MEMORY
        | WasmFeatures::EXTENDED_CONST;
    let theirs = Validator::new_with_features(features).validate_all(wasm).map(drop);

    let storage_bytes = allocations::forbidden(|| Module::storage_bytes(wasm));
    let mut storage = vec![0; storage_bytes.unwrap_or(0)];
    assert!(storage.len() <= 256 + 32 * wasm.len(), "it asks for {} bytes", storage.len());
    let compiler = &mut setup.compiler;
    let ours = allocations::forbidden(|| Module::validate(compiler, wasm, &mut storage));
    match ours {
        Ok(()) => assert!(theirs.is_ok(), "only wasmparser refuses it: {theirs:?}"),
        Err(Error::Refused { cause, offset, .. }) => {
            assert!(offset as usize <= wasm.len(), "{cause} is at {offset}, past the end");
            let is_excused = cause.category() == Category::Limit
                || is_bottom_type(cause, &wasm[offset as usize..]);
            assert!(theirs.is_err() || is_excused, "only Thimble refuses it: {cause} at {offset}");
        }
        Err(other) => panic!("validation ends with: {other}"),
    }

    let mut code = vec![0; CODE_BYTES];
    let options =
        Options::new().interruptible(setup.spare_bits & 1 != 0).fuel(setup.spare_bits & 2 != 0);
    let compiled = allocations::forbidden(|| {
        Image::compile(compiler, &mut code, wasm, &mut storage, options).map(drop)
    });
    match compiled {
        Err(Error::Compile { error: thimble_core::Error::Invalid(misuse), .. }) => {
            panic!("the translator misuses the builder: {misuse}")
        }
        Err(Error::Compile { error, .. }) => setup.judge(Some(error)),
        Err(Error::Refused { cause, .. }) if cause.category() == Category::Limit => {}
        _ => assert_eq!(compiled, ours, "compiling and validating disagree"),
    }
    setup.judge(None);
    compiled.is_ok()
}

/// `wasmparser` takes `nullexnref` with exceptions alone, though its subtyping came with garbage
/// collection.
fn is_bottom_type(cause: Cause, place: &[u8]) -> bool {
    cause == Cause::GarbageCollection && place.first() == Some(&0x74)
}
