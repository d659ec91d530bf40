//! Any sequence of calls to the builder gives code that verifies, or an error that blames the caller.
//!
//! Each byte picks a call or an operand. Operands are mostly of the right type, so that a sequence
//! gets far before it breaks a rule. Handles outlive their function, and are used in the next.

mod caller;
mod choices;
mod handles;
mod optional;
mod vectors;

use thimble_core::compiler::{Request, Symbol};
use thimble_core::{Error, Type};

use crate::allocations;
use crate::setup::{CODE_BYTES, Setup};
use caller::Caller;
use choices::Choices;
use handles::Handles;

const TYPES: [Type; 5] = [Type::I32, Type::I64, Type::F32, Type::F64, Type::Ptr];

pub fn check(input: &[u8]) -> bool {
    let Some((mut setup, rest)) = Setup::take(input) else { return false };
    let mut code = vec![0; CODE_BYTES];
    let (earlier, later) =
        rest.split_at(if setup.spare_bits & 1 == 0 { 0 } else { rest.len() / 4 });
    let mut foreign = Handles::default();
    let mut is_compiled = false;
    for bytes in [earlier, later] {
        let mut choices = Choices(bytes);
        let parameters: Vec<_> = (0..choices.small()).map(|_| choices.pick(&TYPES)).collect();
        let signature = optional::signature(&parameters, choices.byte());
        let request = Request { symbol: Some(0), ..Request::new(signature) };
        let (stale, is_far) = (foreign, setup.spare_bits & 2 != 0);
        let outcome = allocations::forbidden(|| {
            let mut symbols = [Symbol::NEW];
            let (mut session, mut arena) = setup.compiler.session(&mut code, &mut symbols, is_far);
            session.function(&mut arena, &request, &mut |builder| {
                let (own, signature) = (Handles::default(), request.signature);
                foreign = Caller { builder, choices, signature, own, stale }.run();
            })
        });
        // RV32 has no atomics on 64 bits.
        let is_too_wide = |error: &Error| {
            setup.compiler.target().name() == "riscv32"
                && error.to_string().ends_with("G_ATOMIC_CMPXCHG")
        };
        setup.judge(outcome.err().filter(|error| !is_too_wide(error)));
        is_compiled = outcome.is_ok();
    }
    is_compiled
}
