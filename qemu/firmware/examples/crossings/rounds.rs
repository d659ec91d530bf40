use thimble_firmware::counters::measure;
use thimble_firmware::println;

pub const WASM: &[u8] = include_bytes!("module.wasm");

/// Prints what one more round costs. `sum` adds the numbers up to its argument, with a crossing for each.
pub fn report(name: &str, mut sum: impl FnMut(i32) -> i32) {
    let [few, many] = [1000, 2000].map(|rounds| {
        let (total, cost) = measure(|| sum(core::hint::black_box(rounds)));
        assert_eq!(total, rounds * (rounds + 1) / 2);
        cost.instructions
    });
    println!("{name} {}", (many - few + 500) / 1000);
}
