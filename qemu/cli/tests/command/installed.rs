//! Away from the folder that cargo built it in, the command uses the sources that it carries.

use std::process::Command;

use thimble_cli::setup::{Tool, cache};

use crate::{Folder, Outcome};

#[test]
fn a_copy_of_the_command_builds_its_own_firmware() {
    let folder = Folder::new();
    let (installed, own_cache) = (folder.0.path().join("thimble"), folder.0.path().join("cache"));
    // Another thread's child would inherit a file that this process had open for writing, and the
    // file could then not be run.
    Outcome::of(Command::new("cp").arg(env!("CARGO_BIN_EXE_thimble")).arg(&installed)).succeeds();
    // A cache of its own, but with what set-up has fetched already.
    Tool::QEMU_RISCV64.command().unwrap();
    std::fs::create_dir(&own_cache).unwrap();
    for entry in ["packages", "sysroots", "rust-src"] {
        let shared = cache::root().unwrap().join(entry);
        std::fs::create_dir_all(&shared).unwrap();
        std::os::unix::fs::symlink(shared, own_cache.join(entry)).unwrap();
    }

    let mut command = Command::new(installed);
    command.args("run --target riscv64 --invoke add arithmetic.wat 40 2".split(' '));
    command.env("THIMBLE_CACHE", &own_cache).env("THIMBLE_PROFILE", "dev");
    assert_eq!(Outcome::of(command.current_dir(folder.0.path())).succeeds(), "42\n");
    let unpacked = std::fs::read_dir(own_cache.join("sources")).unwrap().flatten();
    assert_eq!(unpacked.filter(|entry| entry.path().join("target/images").is_dir()).count(), 1);
}
