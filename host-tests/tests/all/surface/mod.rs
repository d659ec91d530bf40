//! The documented surface of the libraries is the one recorded in `surface.txt`.
//!
//! A line of that file that changes or goes away breaks somebody's firmware. `THIMBLE_BLESS=1`
//! records the surface again, after an addition.

mod names;
mod promises;

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;
use std::sync::LazyLock;

use thimble_cli::process::output_of;

use names::Names;
use promises::Promise;

const CRATES: [&str; 3] = ["thimble_core", "thimble_targets", "thimble_wasm"];

static PROMISES: LazyLock<Vec<Promise>> = LazyLock::new(|| {
    let sources = CRATES.map(expanded);
    let mut names = Names::default();
    for (name, source) in CRATES.into_iter().zip(&sources) {
        names.read(&[name.into()], &source.items);
    }
    promises::of(&names, &CRATES.map(|name| names.shown(&[name.into()], name)).concat())
});

/// A library's source with its macros expanded, since they declare several public enums.
fn expanded(name: &str) -> syn::File {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["rustc", "--locked", "--profile=check", "--all-features", "--package"]);
    cargo.arg(name.replace('_', "-")).current_dir(host_tests::checkout_dir());
    cargo.args(["--target-dir", concat!(env!("CARGO_TARGET_TMPDIR"), "/surface")]);
    // `doc` brings in what each architecture has only on itself.
    cargo.args(["--", "--cfg=doc", "-Zunpretty=expanded"]).env("RUSTC_BOOTSTRAP", "1");
    syn::parse_file(&output_of(&mut cargo).unwrap()).unwrap()
}

#[test]
fn the_surface_is_the_recorded_one() {
    let line = |Promise { item, text, .. }: &Promise| format!("{item}: {text}\n");
    let lines: BTreeSet<_> = PROMISES.iter().map(line).collect();
    let file = host_tests::checkout_dir().join("host-tests/surface.txt");
    if std::env::var_os("THIMBLE_BLESS").is_some() {
        fs::write(&file, String::from_iter(lines.clone())).unwrap();
    }
    let recorded = fs::read_to_string(file).unwrap();
    let recorded: BTreeSet<_> = recorded.split_inclusive('\n').map(str::to_owned).collect();
    let (gone, added) = (&recorded - &lines, &lines - &recorded);
    assert!(gone.is_empty(), "released and now gone: {gone:#?}\nadded: {added:#?}");
    assert!(added.is_empty(), "THIMBLE_BLESS=1 promises these for good: {added:#?}");
}

/// `missing_docs` overlooks an item that is exported from a hidden module.
#[test]
fn every_item_is_documented() {
    let missing = PROMISES.iter().filter(|promise| promise.lacks_documentation);
    let missing: Vec<_> = missing.map(|promise| (&promise.item, &promise.text)).collect();
    assert!(missing.is_empty(), "{missing:#?}");
}

#[test]
fn errors_and_statistics_can_be_shown() {
    let require = |endings: &[&str], traits: &[&str]| {
        for ending in endings {
            let items = PROMISES.iter().map(|promise| &promise.item);
            let items: BTreeSet<_> = items.filter(|item| item.ends_with(ending)).collect();
            assert!(!items.is_empty(), "nothing is called {ending}");
            for item in items {
                for name in traits {
                    let wanted = format!(" {name} for ");
                    let mut promises = PROMISES.iter().filter(|promise| promise.item == *item);
                    assert!(promises.any(|it| it.text.contains(&wanted)), "{item} lacks {name}");
                }
            }
        }
    };
    require(&["Error", "Trap"], &["Display", "Format", "Error"]);
    let details = ["Category", "Cause", "Misuse", "Pass", "Resource", "TrapKind"];
    require(&details, &["Display", "Format"]);
    require(&["Report", "Statistics"], &["Display", "Format"]);
}

/// No source says which types are `Send` and `Sync`, so the compiler is asked. Those that hold only
/// numbers are left out.
#[test]
fn code_is_shared_between_threads_and_its_owners_are_sent() {
    use thimble_core::{self as core, code};
    use thimble_targets::{aarch64::AArch64, hexagon::Hexagon, riscv::RiscV};
    use thimble_wasm::*;

    fn shared<T: Send + Sync>() {}
    fn sent<T: Send>() {}
    shared::<(code::Function, code::TypedFunction<(*const u8,), ()>, code::CodeSlot)>();
    shared::<(core::Error, core::Options, core::Report, core::Signature, core::Target)>();
    shared::<(code::CodeRange, AArch64, Hexagon, RiscV)>();
    shared::<(Module, ExportType, ImportType, ExternType, FuncType, Error, Trap, Interrupt)>();
    shared::<(Linker<1>, Instance, Extern, Func, TypedFunc<(), ()>, Global, Memory, Table, Val)>();
    sent::<(core::Compiler, code::CodeBuffer, Store<u32>)>();
}
