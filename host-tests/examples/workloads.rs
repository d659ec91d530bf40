//! Builds the workloads, and prints each one's module, its usual `n` and the native `run(n)`.

use host_tests::workloads;

fn main() -> anyhow::Result<()> {
    for workload in workloads::all() {
        let (module, n) = (workload.wasm()?, workload.size);
        println!("{} {n} {}", module.display(), workload.native_result(n)?);
    }
    Ok(())
}
