//! Builds the workloads, and prints each one's module, its usual `n` and the native `run(n)`.

fn main() -> anyhow::Result<()> {
    for workload in host_tests::workloads::ALL {
        let (module, n) = (workload.wasm()?, workload.size);
        println!("{} {n} {}", module.display(), workload.native_result(n)?);
    }
    Ok(())
}
