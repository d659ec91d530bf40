//! The images of format 1, which every later release must run. They are never made again.

use std::fs;
use std::path::Path;

use thimble_cli::board::{Architecture, Board};
use thimble_cli::device::Device;
use thimble_cli::input::Input;
use thimble_cli::saving::{self, Choices};
use thimble_cli::workstation;

use super::running::{check, device};
use super::*;

/// `THIMBLE_BLESS` only makes one that is not there, for a new target or format.
fn kept(path: &Path, make: impl FnOnce() -> Vec<u8>) -> Vec<u8> {
    if !path.exists() && std::env::var_os("THIMBLE_BLESS").is_some() {
        fs::write(path, make()).unwrap();
    }
    fs::read(path).unwrap()
}

fn compiled(device: &Device, input: Input) -> Vec<u8> {
    saving::image(device, &input, &Choices::default()).unwrap().0
}

#[test]
fn a_module_runs_in_place_or_is_compiled_again() {
    for architecture in Architecture::ALL {
        let (device, name) = (device(architecture), architecture.name());
        let path = host_tests::checkout_dir().join(format!("host-tests/kept-images/{name}.image"));
        let image = kept(&path, || compiled(&device, Input::Wasm(sample())));
        let is_stale = load(&image, workstation::target(&device.board).unwrap()).err()
            == Some(ImageError::Stale);
        assert_eq!(check(&device, &image).compile_instructions != 0, is_stale, "{name}");

        let stale = with_word(&image, CONTRACT, 0);
        let (on_device, here) = (check(&device, &stale), compiled(&device, Input::Image(stale)));
        assert!(
            on_device.compile_instructions != 0
                && on_device.image_hash == thimble_protocol::hash(&here)
        );
    }
}

#[test]
fn each_board_has_an_image_of_built_functions() {
    for name in ["riscv32", "riscv32+f", "riscv64", "aarch64", "aarch64-fp", "hexagon"] {
        let (architecture, features) = name.split_at(7);
        let board =
            Board::new(Architecture::parse(architecture).unwrap()).with_features(features).unwrap();
        let target = workstation::target(&board).unwrap();
        let path = host_tests::checkout_dir()
            .join(format!("qemu/firmware/tests/device/images/{name}.image"));
        let image = kept(&path, || super::groups::saved(target, 4096));
        assert!(Processor::from(target).runs(&SavedImage::open(&image).unwrap().processor()));
    }
}
