//! What a user gets from the packages, and from a git URL, works outside the checkout.

mod features;
mod release;

use std::fs;
use std::path::Path;
use std::process::Command;

use host_tests::{Tool, checkout_dir};
use thimble_cli::board::{Architecture, Board};
use thimble_cli::emulator;
use thimble_cli::process::output_of;
use thimble_cli::setup::{cache, cross_cargo};

use release::{CRATES, Origin, Release};

/// One test, so that both origins share a build of the dependencies, and it is removed afterwards.
#[test]
#[ignore = "in the long run"]
fn firmware_and_the_command_build_from_the_packages_and_from_git() {
    let (Some(release), Some(_)) = (Release::make(), host_tests::tool(Tool::QEMU_RISCV32)) else {
        return;
    };
    for name in CRATES {
        check_contents(&release.package(name));
    }
    for origin in [Origin::Packages, Origin::Git] {
        check_starter(&release, origin);
        check_command(&release, origin);
    }
    check_what_is_off_is_not_compiled(&release);
}

fn read(path: impl AsRef<Path>) -> String {
    let path = path.as_ref();
    fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

fn check_contents(package: &Path) {
    for file in ["LICENSE-APACHE", "LICENSE-MIT", "README.md"] {
        assert_eq!(read(package.join(file)), read(checkout_dir().join(file)));
    }
    let (manifest, minimum) = (read(package.join("Cargo.toml")), env!("CARGO_PKG_RUST_VERSION"));
    for field in ["description = ", "license = ", &format!("rust-version = \"{minimum}\"")] {
        assert!(manifest.lines().any(|line| line.starts_with(field)), "no {field} in {manifest}");
    }
    assert!(read(package.join("README.md")).contains(&format!("Rust {minimum} or later")));
}

/// Copies `qemu/starter`, changes only where Thimble comes from, and boots it.
fn check_starter(release: &Release, origin: Origin) {
    let starter = release.folder(&format!("starter from {origin:?}"));
    let files = release.repository().join("qemu/starter/.");
    output_of(Command::new("cp").arg("-R").arg(files).arg(&starter)).unwrap();
    let source = match origin {
        Origin::Packages => format!("version = \"{}\"", env!("CARGO_PKG_VERSION")),
        Origin::Git => format!("git = \"{}\"", release.url()),
    };
    let manifest = read(starter.join("Cargo.toml"))
        .replace("path = \"../../core\"", &source)
        .replace("path = \"../../targets\"", &source);
    fs::write(starter.join("Cargo.toml"), manifest).unwrap();

    let board = Board::new(Architecture::Riscv32);
    let mut build = cross_cargo("build", board.triple(), &[]).unwrap();
    release.run_cargo(build.current_dir(&starter), origin);
    let image = release.target().join(board.triple()).join("debug/starter");
    let boot = emulator::boot(&board, &image, &[], &[], emulator::DEFAULT_PATIENCE).unwrap();
    assert_eq!((boot.failure(), &*boot.printed), (None, "6 * 7 + 5 = 47\n"), "{origin:?}");
}

/// The starter has RISC-V alone, and rustc lists every file that it read for it.
fn check_what_is_off_is_not_compiled(release: &Release) {
    let built = release.target().join(Board::new(Architecture::Riscv32).triple());
    let files = fs::read_dir(built.join("debug/deps")).unwrap().map(|entry| entry.unwrap().path());
    let lists = files.filter(|file| file.extension().is_some_and(|extension| extension == "d"));
    let sources: String = lists.map(read).collect();
    assert!(sources.contains("src/riscv/mod.rs") && sources.contains("src/passes/"));
    for off in ["aarch64", "hexagon", "text", "verifier"] {
        assert!(!sources.contains(&format!("src/{off}/mod.rs")), "{off} was compiled");
    }
}

fn check_command(release: &Release, origin: Origin) {
    let root = release.folder(&format!("installed from {origin:?}"));
    let mut install = Command::new(env!("CARGO"));
    install.args(["install", "--debug", "--locked", "--root"]).arg(&root).current_dir(&root);
    match origin {
        Origin::Packages => install.arg("--path").arg(release.package("thimble-cli")),
        Origin::Git => install.args(["--git", &release.url(), "thimble-cli"]),
    };
    release.run_cargo(&mut install, origin);

    // A cache of its own, but with what set-up has fetched already. Both origins must carry the
    // same sources, so the second finds its firmware built.
    let own_cache = release.folder("cache");
    for entry in ["packages", "sysroots", "rust-src"] {
        if !own_cache.join(entry).exists() {
            let shared = cache::root().unwrap().join(entry);
            fs::create_dir_all(&shared).unwrap();
            std::os::unix::fs::symlink(shared, own_cache.join(entry)).unwrap();
        }
    }
    let work = release.folder(&format!("work with {origin:?}"));
    let module = r#"(module (func (export "scale") (param i32 i32) (result i32)
        (i32.mul (local.get 0) (local.get 1))))"#;
    fs::write(work.join("scale.wat"), module).unwrap();
    let thimble = |line: &str| {
        let mut command = Command::new(root.join("bin/thimble"));
        command.args(line.split(' ')).args(["--target", "riscv32"]).current_dir(&work);
        output_of(command.env("THIMBLE_CACHE", &own_cache).env("THIMBLE_PROFILE", "dev")).unwrap()
    };
    thimble("compile scale.wat");
    assert!(fs::read(work.join("scale.o")).unwrap().starts_with(b"\x7fELF"));
    thimble("compile --emit mir -o scale.mir scale.wat");
    assert!(thimble("opt --passes none scale.mir").contains("= MUL"));
    assert_eq!(thimble("run --invoke scale scale.wat -6 7"), "-42\n");
    let unpacked = fs::read_dir(own_cache.join("sources")).unwrap().flatten();
    assert_eq!(unpacked.filter(|entry| entry.path().join("target/images").is_dir()).count(), 1);
}
