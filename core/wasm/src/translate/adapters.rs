//! The code between a module's convention and the runtime's arrays of slots, one for each type.

use super::Environment;
use super::convention::{Convention, REGISTER_WORDS, slot};
use crate::declarations::Declarations;
use crate::layout::{SLOT_BYTES, Word, shape};
use crate::{Routine, TrapKind};
use thimble_core::arena::{Arena, span_mut};
use thimble_core::compiler::{Compiled, Session};
use thimble_core::{Builder, Signature, Type, Value};

impl Environment<'_> {
    pub fn compile_adapter(
        &self,
        module: &Declarations<'_>,
        session: &mut Session<'_>,
        arena: &mut Arena<'_>,
        (type_index, adapter): (usize, Routine),
    ) -> Result<Compiled, thimble_core::Error> {
        let is_inbound = matches!(adapter, Routine::Inbound(_));
        let convention = Convention::new(module.signature(type_index), self.target);
        let from_runtime = Signature::new(&[Type::Ptr], Some(Type::Ptr));
        let signature = if is_inbound { from_runtime } else { convention.signature() };
        session.function(arena, &self.request(module, adapter, signature, None), &mut |builder| {
            if is_inbound {
                self.inbound(builder, &convention);
            } else {
                self.outbound(builder, &convention, type_index, module.tail_slots() != 0);
            }
        })
    }

    /// Calls the code in the context's callee word, and gives the entry routine a null pointer.
    fn inbound(&self, builder: &mut Builder<'_>, convention: &Convention<'_>) {
        let slots = builder.parameter(0);
        let mut arguments = [slots; REGISTER_WORDS];
        let skipped = usize::from(convention.has_area);
        let arguments = span_mut(&mut arguments, 0..skipped + convention.direct);
        for (index, argument) in arguments.iter_mut().skip(skipped).enumerate() {
            *argument = builder.load(slot(convention.wasm.params, index), slots);
        }
        let callee = self.load_word(builder, Word::Callee);
        if let Some(result) = builder.call(callee, arguments, convention.result) {
            builder.store(slot(convention.wasm.results, 0), slots, result);
        }
        let no_trap = builder.constant(Type::Ptr, 0);
        builder.ret(Some(no_trap));
    }

    /// Has the runtime call the reference in the context's callee word.
    fn outbound(
        &self,
        builder: &mut Builder<'_>,
        convention: &Convention<'_>,
        type_index: usize,
        may_be_tail: bool,
    ) {
        // It lies at the stack pointer, by which the runtime tells what is left below a tail call.
        let own = (may_be_tail || !convention.has_area).then(|| {
            let own = builder.stack_slot(convention.direct.max(1) as u32 * SLOT_BYTES, SLOT_BYTES);
            builder.stack_address(own)
        });
        let slots = own.filter(|_| !convention.has_area).unwrap_or_else(|| builder.parameter(0));
        for index in 0..convention.direct {
            let value = builder.parameter(usize::from(convention.has_area) + index);
            builder.store(slot(convention.wasm.params, index), slots, value);
        }
        let call_out = self.load_word(builder, Word::CallOut);
        let type_index = builder.constant(Type::Ptr, type_index as u64);
        let is_plain = !may_be_tail && !self.conduct.is_metered();
        let shape =
            if is_plain { shape(convention.wasm.params, convention.wasm.results) } else { 0 };
        let arguments =
            [builder.context(), slots, type_index, builder.i32(shape as i32), own.unwrap_or(slots)];
        let arguments = &arguments[..4 + usize::from(may_be_tail)];
        let failed = builder.call(call_out, arguments, Some(Type::I32)).unwrap_or(Value::NONE);
        builder.trap_if(failed, TrapKind::Host.at(0));
        builder.reload_memory_size();
        let result =
            convention.result.map(|_| builder.load(slot(convention.wasm.results, 0), slots));
        builder.ret(result);
    }
}
