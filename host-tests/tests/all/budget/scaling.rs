//! Compile cost follows the input's length, and neither memory nor the stack does.

use thimble_cli::device::Device;
use thimble_cli::protocol::Figures;

use super::shapes::{self, ARGUMENT, Sample};

fn compile(device: &Device, arena_bytes: u64, name: &str, sample: Sample) -> Figures {
    super::run(device, arena_bytes, name, &sample.wasm, ARGUMENT, sample.expected).figures
}

fn ten_times_the_input_costs_at_most_twelve_times(device: Device) {
    for (name, generate, count) in shapes::ALL {
        let [small, large] =
            [count, 10 * count].map(|count| compile(&device, 64 << 10, name, generate(count)));
        let ratio = large.compile_instructions as f64 / small.compile_instructions as f64;
        assert!(ratio <= 12.0, "{name}: {ratio:.2} times the instructions");
        assert_eq!(large.degraded_functions, 0, "{name}");
    }
}

on_every_target!(ten_times_the_input_costs_at_most_twelve_times);

fn two_hundred_thousand_operators_fit(device: Device) {
    let figures = compile(&device, 64 << 10, "one long function", shapes::straight_line(20_000));
    assert!(figures.operators >= 200_000);
    assert_eq!(figures.degraded_functions, 0);
}

on_every_target!(two_hundred_thousand_operators_fit);

fn deep_nesting_takes_no_stack(device: Device) {
    compile(&device, 64 << 10, "300 levels", shapes::nested(300));
    compile(&device, 2 << 20, "9,999 levels", shapes::nested(9999));
}

on_every_target!(deep_nesting_takes_no_stack);
