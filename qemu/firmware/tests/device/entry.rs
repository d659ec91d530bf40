//! Built functions are called with checked types, and outlive their compiler.

use thimble_core::code::{CodeBuffer, CodeSlot};
use thimble_core::{Access, Compiler, Error, Options, Signature, Type};
use thimble_firmware::memory;
use thimble_firmware::native::PLATFORM;

suite! {
    fn a_typed_call_checks_the_signature_and_survives_a_move() {
        let mut slots = [CodeSlot::new(), CodeSlot::new()];
        let mut buffer = CodeBuffer::new(memory::take_code_space().unwrap(), &mut slots, &PLATFORM);
        let mut compiler = Compiler::new(thimble_targets::host().unwrap(), Options::new()).unwrap();
        let signature = Signature::new(&[Type::Ptr, Type::I64], Some(Type::I64));
        let scale = compiler.compile(&mut buffer, &signature, |builder| {
            let (pointer, factor) = (builder.parameter(0), builder.parameter(1));
            let value = builder.load(Access::new(Type::I64), pointer);
            let product = builder.mul(value, factor);
            builder.ret(Some(product));
        });
        let mut scale = scale.unwrap();
        drop(compiler);

        assert_eq!(scale.typed::<(*const i64, i32), i64>().unwrap_err(), Error::WrongSignature);
        assert_eq!(scale.typed::<(*const i64, i64), ()>().unwrap_err(), Error::WrongSignature);
        assert_eq!(scale.typed::<(*const i64,), i64>().unwrap_err(), Error::WrongSignature);
        let old_address = scale.address();
        scale.move_code(&mut buffer).unwrap();
        assert!(scale.contains(scale.address()) && !scale.contains(old_address));
        let (typed, value) = (scale.typed::<(*const i64, i64), i64>().unwrap(), 3_i64 << 31);
        // SAFETY: it reads only `value`.
        assert_eq!(unsafe { typed.call((&raw const value, -5)) }, -15 << 31);
    }
}
