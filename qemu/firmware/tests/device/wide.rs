//! A bytecode interpreter's loop, whose switch is far wider than a region.

use alloc::vec::Vec;

use thimble_core::code::{CodeBuffer, CodeSlot};
use thimble_core::{Access, Builder, Compiler, Level, Options, Signature, Type};
use thimble_firmware::native::PLATFORM;
use thimble_firmware::{counters, memory};

/// Opcode 0 halts, and any other adds its own square.
fn interpreter(builder: &mut Builder) {
    let (next, total) = (builder.parameter_variable(0), builder.variable(Type::I32));
    let cases: Vec<_> = (0..256).map(|_| builder.label()).collect();
    let again = builder.label();
    builder.bind_loop(again);
    let (pointer, one) = (builder.get(next), builder.i32(1));
    let opcode = builder.load(Access::new(Type::I32).narrow(1), pointer);
    let advanced = builder.offset(pointer, one);
    builder.set(next, advanced);
    builder.switch(opcode, &cases, cases[0]);
    for (opcode, &case) in (1..).zip(&cases[1..]) {
        builder.bind(case);
        let (so_far, square) = (builder.get(total), builder.i32(opcode * opcode));
        let sum = builder.add(so_far, square);
        builder.set(total, sum);
        builder.jump(again);
        builder.cut_if_full();
    }
    builder.seal(again);
    builder.bind(cases[0]);
    let result = builder.get(total);
    builder.ret(Some(result));
}

suite! {
    fn a_loop_over_256_opcodes_compiles_in_16_kib() {
        let mut slots = [CodeSlot::new()];
        let mut buffer = CodeBuffer::new(memory::take_code_space().unwrap(), &mut slots, &PLATFORM);
        let program: Vec<u8> = (0..=255).rev().collect();
        for level in [Level::O0, Level::O1, Level::O2] {
            let options = Options::new().arena_bytes(16 << 10).level(level);
            let mut compiler = Compiler::new(thimble_targets::host().unwrap(), options).unwrap();
            let signature = Signature::new(&[Type::Ptr], Some(Type::I32));
            let function = compiler.compile(&mut buffer, &signature, interpreter).unwrap();
            let typed = function.typed::<(*const u8,), i32>().unwrap();
            // SAFETY: it reads the program up to its last byte, which halts it.
            let (result, cost) = counters::measure(|| unsafe { typed.call((program.as_ptr(),)) });
            assert_eq!(result, 255 * 256 * 511 / 6);
            if cfg!(target_arch = "riscv32") && level == Level::O1 {
                assert!(cost.instructions <= 20 * 256, "{}", cost.instructions);
            }
        }
    }
}
