//! Real programs lose little by a small arena.

use host_tests::workloads;
use thimble_cli::device::Device;

use super::cost;

fn a_small_arena_costs_little(device: Device) {
    let mut slow = Vec::new();
    for workload in workloads::MAIN {
        let (wasm, n) = (std::fs::read(workload.wasm().unwrap()).unwrap(), workload.size / 4);
        let expected = workload.native_result(n).unwrap();
        let [_, usual, ample] = [16 << 10, 64 << 10, 4 << 20]
            .map(|arena_bytes| super::run(&device, arena_bytes, workload.name, &wasm, n, expected));
        assert_eq!(usual.figures.degraded_functions, 0, "{}", workload.name);
        let ratio = cost(&usual) / cost(&ample);
        if ratio > 1.1 {
            slow.push(format!("{} costs {ratio:.3} times as much as in 4 MiB", workload.name));
        }
    }
    assert!(slow.is_empty(), "{}", slow.join("\n"));
}

on_every_target!(a_small_arena_costs_little);

/// `run` also holds it to the arena and the stack.
fn o2_pays_in_the_same_memory(mut device: Device) {
    let mut product = 1.0;
    let chosen = ["fir", "inference", "blend", "bignum", "x25519"]
        .map(|name| workloads::Workload::named(name).unwrap());
    for workload in &chosen {
        let (wasm, n) = (std::fs::read(workload.wasm().unwrap()).unwrap(), workload.size / 4);
        let expected = workload.native_result(n).unwrap();
        let [o1, _, o2] =
            [(1, 64 << 10), (2, 16 << 10), (2, 64 << 10)].map(|(level, arena_bytes)| {
                device.settings.level = level;
                super::run(&device, arena_bytes, workload.name, &wasm, n, expected)
            });
        assert_eq!(o2.figures.degraded_functions, 0, "{}", workload.name);
        let ratio = cost(&o2) / cost(&o1);
        assert!(ratio < 1.1, "{} costs {ratio:.2} times as much as at -O1", workload.name);
        product *= ratio;
    }
    let mean = product.powf(1.0 / chosen.len() as f64);
    assert!(mean < 0.75, "-O2 costs {mean:.2} times as much as -O1");
}

on_every_target!(o2_pays_in_the_same_memory);
