//! Calls that go by a signature: with 8- and 16-bit types, variadic arguments or two results, and
//! tail calls.

mod pairs;
mod tail;

use super::{Builder, Signature, Type, Value, Variable};
use crate::error::Misuse;
use crate::ir::generic::{G_CALL, G_CALL_INDIRECT, G_RETURN};
use crate::ir::{Entry, Inst, InstId, Kind, Place, Reg};

/// What a call goes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Callee<'s> {
    /// The C function of this signature that a pointer leads to.
    Pointer(Value, Signature<'s>),
    /// The function with this index in the [group](crate::Compiler::compile_group) that is being
    /// compiled.
    Member(usize),
    /// The function that is being built.
    Itself,
}

impl<'a> Builder<'a> {
    /// Calls a function, and gives its first result if it has one.
    ///
    /// Arguments are checked against the signature, and extended where that has a narrow type. Of
    /// the further ones that a variadic function takes, an `F32` becomes an `F64`, as in C.
    ///
    /// ```
    /// use thimble_core::{Builder, Callee, Signature, Type};
    ///
    /// fn print_level(builder: &mut Builder, printf: usize) {
    ///     const PRINTF: Signature = Signature::new(&[Type::Ptr], Some(Type::I32)).variadic();
    ///     let format = builder.data(b"level %f\n\0");
    ///     let arguments = [builder.data_address(format), builder.f32(0.5)];
    ///     let printf = builder.external(printf);
    ///     builder.call_with(Callee::Pointer(printf, PRINTF), &arguments);
    /// }
    /// ```
    pub fn call_with(&mut self, callee: Callee<'_>, arguments: &[Value]) -> Option<Value> {
        self.call_for_all(callee, arguments)[0]
    }

    /// The same for a function with [two results](Signature::with_two_results).
    pub fn call_pair(&mut self, callee: Callee<'_>, arguments: &[Value]) -> [Value; 2] {
        let results = self.call_for_all(callee, arguments);
        self.require_count(results.iter().flatten().count(), 2);
        results.map(|result| result.unwrap_or(Value::NONE))
    }

    /// Leaves a function with [two results](Signature::with_two_results).
    pub fn ret_pair(&mut self, first: Value, second: Value) {
        let Some(pair) = self.pair_of(&self.signature) else {
            return self.require_count(self.result.is_some().into(), 2);
        };
        let carried = self.pack(&pair, [first, second]);
        let count = pair.carriers.iter().flatten().count();
        self.append_call(Inst::new(G_RETURN, [], 0), &carried[..count], None);
        self.end = InstId::NONE;
    }

    /// Not every convention has the caller extend a narrow argument.
    pub(super) fn receive_parameters(&mut self) {
        self.require(!self.signature.is_variadic(), Misuse::VariadicFunction);
        for (index, &of) in self.signature.parameters().iter().enumerate() {
            if of.narrowness().is_some() {
                let parameter = self.parameter(index);
                let extended = self.extend(parameter, of);
                self.set(Variable::from_index(index as u32), extended);
            }
        }
    }

    /// The callee's signature, and its symbol or else its address.
    fn resolve<'s>(&mut self, callee: Callee<'s>) -> Option<(Signature<'s>, Result<u32, Reg>)>
    where
        'a: 's,
    {
        let found = match callee {
            Callee::Pointer(pointer, signature) => {
                let is_in_memory = self.pair_of(&signature).is_some_and(|pair| !pair.is_as_in_c);
                self.require(!is_in_memory, Misuse::ResultsInMemory);
                Ok((signature, Err(self.expect(pointer, self.kind(Type::Ptr)))))
            }
            Callee::Member(member) => match self.group.get(member) {
                Some(&signature) if signature.is_variadic() => Err(Misuse::VariadicFunction),
                Some(&signature) => Ok((signature, Ok(member as u32))),
                None => Err(Misuse::UnknownMember),
            },
            Callee::Itself => self
                .own_symbol
                .map(|symbol| (self.signature, Ok(symbol)))
                .ok_or(Misuse::UnknownSymbol),
        };
        #[cfg(feature = "vectors")]
        if let Ok((signature, _)) = &found {
            self.refuse_vectors_in(signature);
        }
        self.keep(found.map_err(Into::into))
    }

    /// Starts a call's list, and gives its start.
    fn list_arguments(&mut self, signature: &Signature, arguments: &[Value]) -> usize {
        let (start, parameters) = (self.function.pool.len(), signature.parameters());
        if !signature.is_variadic() || arguments.len() < parameters.len() {
            self.require_count(parameters.len(), arguments.len());
        }
        for (index, &argument) in arguments.iter().enumerate() {
            let passed = match parameters.get(index) {
                Some(&of) => {
                    self.expect(argument, self.kind(of));
                    self.extend(argument, of)
                }
                None if self.checked_kind(argument) == Kind::F32 => {
                    self.convert(argument, Type::F64)
                }
                None => argument,
            };
            let kind = self.checked_kind(passed);
            self.append_operand(Entry::reading(passed.register), kind);
        }
        start
    }

    fn call_for_all(&mut self, callee: Callee<'_>, arguments: &[Value]) -> [Option<Value>; 2] {
        let Some((signature, destination)) = self.resolve(callee) else { return [None; 2] };
        #[cfg(feature = "specialise")]
        self.facts.forget_memory();
        let (start, pair) = (self.list_arguments(&signature, arguments), self.pair_of(&signature));
        let types = pair.as_ref().map_or([signature.result(), None], |pair| pair.carriers);
        let results = types.map(|of| Some(self.list_result(self.kind(of?))));
        let call = match destination {
            Ok(symbol) => Inst::new(G_CALL, [], 0).with_place(Place::Symbol(symbol)),
            Err(pointer) => {
                let named = signature.is_variadic().then(|| signature.parameters().len());
                Inst::new(G_CALL_INDIRECT, [pointer], named.map_or(0, |count| count as i32 + 1))
            }
        };
        let id = self.append(call.with_list(start, self.function.pool.len() - start));
        for result in results.iter().flatten().filter(|_| id != InstId::NONE) {
            self.function.registers[result.register.index()].definition = id;
        }
        match pair {
            Some(pair) => self.unpack(&pair, results).map(Some),
            None => [results[0].zip(signature.result()).map(|(it, of)| self.extend(it, of)), None],
        }
    }

    fn list_result(&mut self, kind: Kind) -> Value {
        if !self.is_reachable() {
            return self.constant_of(kind, 0);
        }
        let made = self.function.new_register(kind);
        let register = self.keep(made).unwrap_or(Reg::NONE);
        self.append_operand(Entry::defining(register), kind);
        self.value(register)
    }
}
