use host_tests::workloads::Workload;
use thimble_cli::board::{Architecture, Board};
use thimble_cli::call::call;
use thimble_cli::device::Device;
use thimble_cli::emulator::{self, DEFAULT_PATIENCE};
use thimble_cli::flash::{Contents, Levels, smallest_image};
use thimble_cli::input::Input;
use thimble_cli::process::output_of;
use thimble_cli::protocol::{Figures, Value};

use super::*;

pub fn device(architecture: Architecture) -> Device {
    Device { links_verifier: true, ..Device::new(Board::new(architecture)).unwrap() }
}

fn run(device: &Device, input: Input, n: u32) -> thimble_cli::call::Call {
    call(device, input, "run", vec![vec![Value::I32 { bits: n }]]).unwrap()
}

/// Runs an image of the sample, to its result and to its trap.
pub fn check(device: &Device, image: &[u8]) -> Figures {
    let trap = run(device, Input::Image(image.to_vec()), 0).outcome.unwrap_err();
    let frames: Vec<_> =
        trap.backtrace.iter().map(|it| (it.function, it.name.as_deref())).collect();
    assert_eq!(
        (&trap.kind[..], frames),
        ("integer divide by zero", vec![(2, Some("halve")), (1, Some("run"))])
    );
    assert_eq!(sample()[trap.backtrace[0].offset.unwrap() as usize], 0x80, "i64.div_u");
    let returned = run(device, Input::Image(image.to_vec()), 100);
    assert_eq!(returned.outcome, Ok(vec![Value::I32 { bits: 1002 }]));
    returned.figures
}

#[test]
fn an_image_without_bodies_runs_and_names_its_traps() {
    let [whole, cache] =
        [true, false].map(|keeps| for_riscv32(&sample(), Options::new().keep_bodies(keeps)));
    assert!(cache.len() + 100 < whole.len());
    assert_eq!(check(&device(Architecture::Riscv32), &cache).compile_instructions, 0);
}

#[test]
fn the_device_writes_the_workstation_s_bytes_and_loads_them_cheaply() {
    let wasm = std::fs::read(Workload::named("json").unwrap().wasm().unwrap()).unwrap();
    let (mut device, image) = (device(Architecture::Riscv32), for_riscv32(&wasm, Options::new()));
    let [compiled, loaded] =
        [Input::Wasm(wasm.clone()), Input::Image(image)].map(|it| run(&device, it, 1));
    device.settings.through_images = true;
    let written = run(&device, Input::Wasm(wasm), 1);
    assert_eq!(
        (&compiled.outcome, written.figures.image_hash),
        (&loaded.outcome, loaded.figures.image_hash)
    );
    let (loading, compiling) =
        (loaded.figures.load_instructions.unwrap(), compiled.figures.compile_instructions);
    assert!(100 * loading <= 3 * compiling, "{loading} of {compiling}");
}

#[test]
fn a_runtime_alone_holds_no_compiler_and_refuses_what_is_stale() {
    let board = Board::new(Architecture::Riscv32);
    let runtime = smallest_image(&board, Contents::Runtime, Levels::Both).unwrap();
    assert!(runtime.flash_bytes <= 28 << 10, "{}", runtime.flash_bytes);
    let square =
        "(func (export \"run\") (param i32) (result i32) (i32.mul (local.get 0) (local.get 0)))";
    let image = for_riscv32(&assemble(square).unwrap(), Options::new());
    let runs = |image: &[u8]| {
        emulator::boot(&board, &runtime.elf, image, &[], DEFAULT_PATIENCE)
            .unwrap()
            .failure()
            .is_none()
    };
    assert!(runs(&image) && !runs(&with_word(&image, CONTRACT, 0)));

    let Some(mut objdump) = host_tests::tool(host_tests::Tool::LLVM_OBJDUMP) else { return };
    let symbols = output_of(objdump.args(["--syms", "--demangle"]).arg(&runtime.elf)).unwrap();
    assert!(symbols.contains("thimble_wasm::runtime"));
    for module in ["::validate::", "::translate::", "::builder::", "::compiler::", "::patterns::"] {
        assert!(!symbols.contains(module), "{module}");
    }
}
