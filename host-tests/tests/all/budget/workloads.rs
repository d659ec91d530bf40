//! Real programs lose little by a small arena.

use host_tests::workloads;
use thimble_cli::device::Device;

use super::cost;

fn a_small_arena_costs_little(device: Device) {
    let mut slow = Vec::new();
    for workload in workloads::ALL {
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
