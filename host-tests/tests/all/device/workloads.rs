//! Every workload gives its native result on every target, from the same bytes of code as the
//! workstation compiles.

use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use host_tests::workloads::{self, Workload};
use thimble_cli::call::{Call, call};
use thimble_cli::device::Device;
use thimble_cli::input::Input;
use thimble_cli::protocol::Value;
use thimble_cli::workstation;

use super::alignment::watched;

pub struct Case {
    name: &'static str,
    wasm: Vec<u8>,
    n: i32,
    expected: i32,
}

impl Case {
    pub fn new(workload: Workload, n: i32) -> Self {
        let wasm = std::fs::read(workload.wasm().unwrap()).unwrap();
        Self { name: workload.name, wasm, n, expected: workload.native_result(n).unwrap() }
    }

    pub fn check(&self, device: &Device) -> Result<Call> {
        let Self { name, wasm, n, expected } = self;
        let argument = vec![Value::I32 { bits: *n as u32 }];
        let run = call(device, Input::Wasm(wasm.clone()), "run", vec![argument]).context(*name)?;
        ensure!(
            run.outcome == Ok(vec![Value::I32 { bits: *expected as u32 }]),
            "{name}: run({n}) is {expected}, not {:?}",
            run.outcome
        );
        let here = workstation::compile(device, &Input::Wasm(wasm.clone()), None)?;
        ensure!(
            here.figures.code_hash == run.figures.code_hash,
            "{name}: the device's code differs from the workstation's"
        );
        Ok(run)
    }
}

fn cases(workloads: &[Workload]) -> Vec<Case> {
    workloads.iter().map(|&workload| Case::new(workload, workload.size / 4)).collect()
}

static CASES: LazyLock<Vec<Case>> = LazyLock::new(|| cases(&workloads::MAIN));
static ONLY_AT_O2: LazyLock<Vec<Case>> = LazyLock::new(|| {
    let vectorised = workloads::VECTORISABLE.map(Workload::vectorised);
    cases(&[&workloads::MISALIGNING[..], &workloads::LOOPING, &vectorised].concat())
});

fn check(device: Device) {
    let run = |case: &Case| watched(&device, case.name, |device| case.check(device)).err();
    let more = if device.settings.level == 2 { &ONLY_AT_O2[..] } else { &[] };
    let failures: Vec<_> =
        CASES.iter().chain(more).filter_map(run).map(|error| format!("{error:#}")).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

on_every_device!(check, once_for_most_targets);
