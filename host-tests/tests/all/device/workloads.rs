//! Every workload gives its native result on every target, from the same bytes of code as the
//! workstation compiles.

use std::sync::LazyLock;

use host_tests::workloads;
use thimble_cli::call::call;
use thimble_cli::device::Device;
use thimble_cli::input::Input;
use thimble_cli::protocol::Value;
use thimble_cli::workstation;

struct Case {
    name: &'static str,
    wasm: Vec<u8>,
    n: i32,
    expected: i32,
}

static CASES: LazyLock<Vec<Case>> = LazyLock::new(|| {
    let build = |workload: workloads::Workload| {
        let (name, n) = (workload.name, workload.size / 4);
        let wasm = std::fs::read(workload.wasm().unwrap()).unwrap();
        Case { name, wasm, n, expected: workload.native_result(n).unwrap() }
    };
    workloads::ALL.map(build).into()
});

fn check(device: Device) {
    let mut failures = Vec::new();
    for Case { name, wasm, n, expected } in &*CASES {
        let argument = vec![Value::I32 { bits: *n as u32 }];
        let run = match call(&device, Input::Wasm(wasm.clone()), "run", vec![argument]) {
            Ok(run) => run,
            Err(error) => {
                failures.push(format!("{name}: {error:#}"));
                continue;
            }
        };
        if run.outcome != Ok(vec![Value::I32 { bits: *expected as u32 }]) {
            failures.push(format!("{name}: run({n}) is {expected}, not {:?}", run.outcome));
        }
        let here = workstation::compile(&device, &Input::Wasm(wasm.clone()), None).unwrap();
        if here.figures.code_hash != run.figures.code_hash {
            failures.push(format!("{name}: the device's code differs from the workstation's"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

on_every_device!(check);
