//! Calls and returns.

use super::{Builder, Type, Value};
use crate::error::Misuse;
use crate::ir::generic::{G_CALL, G_CALL_INDIRECT, G_RETURN};
use crate::ir::{Entry, Inst, InstId, Kind, Place, Reg};

impl Builder<'_> {
    /// Calls the C function that a pointer leads to, and gives its result if `result` names a type.
    ///
    /// Each argument is passed as the type that it has.
    pub fn call(
        &mut self,
        callee: Value,
        arguments: &[Value],
        result: Option<Type>,
    ) -> Option<Value> {
        let callee = self.expect(callee, self.kind(Type::Ptr));
        let kind = result.map(|result| self.kind(result));
        let value = self.append_call(Inst::new(G_CALL_INDIRECT, [callee], 0), arguments, kind)?;
        Some(result.map_or(value, |of| self.extend(value, of)))
    }

    /// Calls the function that is being built.
    pub fn call_self(&mut self, arguments: &[Value]) -> Option<Value> {
        #[cfg(feature = "full-calls")]
        return self.call_with(super::Callee::Itself, arguments);
        #[cfg(not(feature = "full-calls"))]
        {
            let parameters = self.function.parameters;
            self.require_count(parameters.len(), arguments.len());
            for (&argument, &kind) in arguments.iter().zip(parameters) {
                self.expect(argument, kind);
            }
            let symbol = self.own_symbol.unwrap_or(u32::MAX);
            self.call_symbol(symbol, arguments, self.result.map(Type::of))
        }
    }

    /// Calls the function with this index in the [group](crate::Compiler::compile_group) that is
    /// being compiled.
    pub fn call_member(&mut self, member: usize, arguments: &[Value]) -> Option<Value> {
        #[cfg(feature = "full-calls")]
        return self.call_with(super::Callee::Member(member), arguments);
        #[cfg(not(feature = "full-calls"))]
        {
            let Some(signature) = self.group.get(member) else {
                self.fail(Misuse::UnknownMember.into());
                return None;
            };
            self.require_count(signature.parameters().len(), arguments.len());
            for (&argument, &of) in arguments.iter().zip(signature.parameters()) {
                self.expect(argument, self.kind(of));
            }
            self.call_symbol(member as u32, arguments, signature.result())
        }
    }

    /// Calls a function of the same session, which may be compiled later.
    #[doc(hidden)]
    pub fn call_symbol(
        &mut self,
        symbol: u32,
        arguments: &[Value],
        result: Option<Type>,
    ) -> Option<Value> {
        let known = (symbol as usize) < self.sink.symbol_count() && symbol <= Place::LARGEST;
        self.require(known, Misuse::UnknownSymbol);
        let result = result.map(|result| self.kind(result));
        self.append_call(
            Inst::new(G_CALL, [], 0).with_place(Place::Symbol(symbol)),
            arguments,
            result,
        )
    }

    /// Leaves the function, with a value if its signature has a result.
    pub fn ret(&mut self, value: Option<Value>) {
        #[cfg(feature = "full-calls")]
        if self.signature.second_result().is_some() {
            return self.require_count(2, value.is_some().into());
        }
        self.require_count(self.result.is_some().into(), value.is_some().into());
        if let Some((value, kind)) = value.zip(self.result) {
            self.expect(value, kind);
        }
        #[cfg(feature = "full-calls")]
        let value = value.zip(self.signature.result()).map(|(value, of)| self.extend(value, of));
        self.append_call(Inst::new(G_RETURN, [], 0), value.as_slice(), None);
        self.end = InstId::NONE;
    }

    pub(super) fn append_call(
        &mut self,
        inst: Inst,
        arguments: &[Value],
        result: Option<Kind>,
    ) -> Option<Value> {
        #[cfg(feature = "specialise")]
        self.facts.forget_memory();
        let (start, result) = (self.function.pool.len(), result.map(|kind| self.scalar(kind)));
        for &argument in arguments {
            let kind = self.checked_kind(argument);
            self.append_operand(Entry::reading(argument.register), kind);
        }
        if !self.is_reachable() {
            return result.map(|kind| self.constant_of(kind, 0));
        }
        let result = result.map(|kind| {
            let made = self.function.new_register(kind);
            let register = self.keep(made).unwrap_or(Reg::NONE);
            self.append_operand(Entry::defining(register), kind);
            register
        });
        let id = self.append(inst.with_list(start, self.function.pool.len() - start));
        if let Some(row) = self.function.registers.get_mut(result?.index()) {
            row.definition = id;
        }
        result.map(|register| self.value(register))
    }

    pub(super) fn append_operand(&mut self, entry: Entry, kind: Kind) {
        if self.is_reachable() {
            self.weight += 1 + self.cost(kind) / 2;
            let pushed = self.function.push_entry(entry);
            self.keep(pushed);
        }
    }
}
