//! Turns choices into calls.

use thimble_core::{
    Access, BinaryOp, Builder, FloatCondition, IntCondition, Label, Signature, Type, UnaryOp, Value,
};

use super::TYPES;
use super::choices::{CARELESS, Choices, MOST_OPERANDS};
use super::handles::{Handles, State};

pub struct Caller<'c, 'b> {
    pub builder: &'c mut Builder<'b>,
    pub choices: Choices<'c>,
    pub signature: Signature<'c>,
    pub own: Handles,
    /// Those of the function before.
    pub stale: Handles,
}

impl Caller<'_, '_> {
    pub fn run(mut self) -> Handles {
        let tidies = self.choices.byte() < CARELESS;
        while !self.choices.0.is_empty() {
            let choice = self.choices.byte();
            match choice % 8 {
                1 if choice >= 128 => self.use_vectors(),
                3 if choice >= 128 => self.use_atomics(),
                5 if choice >= 128 => self.call_by_signature(),
                0..3 => self.compute(),
                3 => self.use_memory(),
                4 => self.use_variable(),
                5 => self.call(),
                _ => self.control(),
            }
        }
        if tidies {
            let labels = self.own.labels.0.into_iter().flatten();
            for (label, _) in labels.filter(|&(_, state)| state == State::Unbound) {
                self.builder.bind(label);
                self.forget_values();
            }
            self.ret();
        }
        self.own
    }

    /// Now and then the handles of the function before.
    fn handles(&self, choice: u8) -> &Handles {
        if choice == u8::MAX { &self.stale } else { &self.own }
    }

    pub fn keep(&mut self, value: Value) {
        self.own.values.push((value, self.builder.type_of(value), true));
    }

    fn forget_values(&mut self) {
        self.own.values.0.iter_mut().flatten().for_each(|(.., is_usable)| *is_usable = false);
    }

    pub fn value(&mut self, wanted: Type) -> Value {
        let choice = self.choices.byte();
        let fits = |&(_, of, is_usable): &_| match choice {
            CARELESS.. => choice % 2 == 1 || of == wanted,
            _ => is_usable && of == wanted,
        };
        if let Some((value, ..)) =
            self.handles(choice).values.find(choice, fits).filter(|_| !choice.is_multiple_of(8))
        {
            return value;
        }
        match self
            .own
            .variables
            .find(choice / 16, |&(_, of)| of == wanted)
            .filter(|_| !choice.is_multiple_of(16))
        {
            Some((variable, _)) => self.builder.get(variable),
            None => self.builder.constant(wanted, self.choices.number()),
        }
    }

    fn compute(&mut self) {
        let (integer, float) = (self.choices.pick(&TYPES[..2]), self.choices.pick(&TYPES[2..4]));
        let (choice, any) = (self.choices.byte(), self.choices.pick(&TYPES));
        let of = match choice % 16 {
            _ if choice >= 224 => any,
            1 | 5 => float,
            6..=8 => any,
            _ => integer,
        };
        let (a, b) = (self.value(of), self.value(of));
        let bits = self.choices.mostly(&[8, 16]);
        let value = match choice % 16 {
            1 => self.builder.binary(
                self.choices.pick(&[BinaryOp::Add, BinaryOp::Div, BinaryOp::Min]),
                a,
                b,
            ),
            2 => self.builder.unary(self.choices.pick(UnaryOp::ALL), a),
            3 | 4 => self.builder.compare(self.choices.pick(&IntCondition::ALL), a, b),
            5 => self.builder.compare_floats(self.choices.pick(&FloatCondition::ALL), a, b),
            6 => {
                let condition = self.value(Type::I32);
                self.builder.select(condition, a, b)
            }
            7 => self.builder.convert(a, self.choices.pick(&TYPES[..4])),
            8 => self.builder.convert_unsigned(a, self.choices.pick(&TYPES)),
            9 => self.builder.bitcast(a, any),
            10 => self.builder.sign_extend_low(a, bits),
            11 => self.builder.saturate(a, bits),
            12 => self.builder.saturate_unsigned(a, bits),
            _ => self.builder.binary(self.choices.pick(BinaryOp::ALL), a, b),
        };
        self.keep(value);
    }

    pub fn access(&mut self, of: Type) -> Access {
        let (flags, bytes) = (self.choices.byte(), self.choices.mostly(&[1, 2, 4]) as u8);
        let mut access = Access::new(of).offset(self.choices.number() as i32);
        access = match flags % 8 {
            0 => access.narrow(bytes),
            1 => access.narrow_signed(bytes),
            2 => access.aligned(bytes),
            3 => access.likely_aligned(bytes).aligned(1),
            _ => access,
        };
        match flags / 32 {
            6 => access.volatile(),
            7 => access.invariant(),
            _ => access,
        }
    }

    fn use_memory(&mut self) {
        let (choice, of) = (self.choices.byte(), self.choices.pick(&TYPES));
        let pointer = self.value(Type::Ptr);
        let value = match choice % 10 {
            0 => {
                let size_bytes = self.choices.mostly(&[1, 8, 24, 3000, 70_000]);
                let slot = self.builder.stack_slot(size_bytes, self.choices.mostly(&[1, 4, 8]));
                self.own.slots.push(slot);
                self.builder.stack_address(slot)
            }
            1 => {
                let length = (self.choices.small() * 3).min(self.choices.0.len());
                let data = self.builder.data(&self.choices.0[..length]);
                self.own.data.push(data);
                self.builder.data_address(data)
            }
            2 => {
                let choice = self.choices.byte();
                let Some(slot) = self.handles(choice).slots.any(choice) else { return };
                self.builder.stack_address(slot)
            }
            3 => {
                let choice = self.choices.byte();
                let Some(data) = self.handles(choice).data.any(choice) else { return };
                self.builder.data_address(data)
            }
            4 => self.builder.external(self.choices.number() as usize),
            5 => {
                let bytes = self.value(if choice < 224 { Type::I32 } else { of });
                self.builder.offset(pointer, bytes)
            }
            6 | 7 => {
                let access = self.access(of);
                self.builder.load(access, pointer)
            }
            _ => {
                let (access, value) = (self.access(of), self.value(of));
                return self.builder.store(access, pointer, value);
            }
        };
        self.keep(value);
    }

    fn use_variable(&mut self) {
        let (action, choice) = (self.choices.byte(), self.choices.byte());
        let parameters = self.signature.parameters();
        let index =
            usize::from(choice) % (parameters.len() + usize::from(choice >= CARELESS)).max(1);
        match (action % 6, self.handles(choice).variables.any(choice)) {
            (0, _) if index < parameters.len() || choice >= CARELESS => {
                let of = parameters.get(index).copied().unwrap_or(Type::I32);
                self.own.variables.push((self.builder.parameter_variable(index), of));
            }
            (2, Some((variable, _))) => {
                let value = self.builder.get(variable);
                self.keep(value);
            }
            (3.., Some((variable, of))) => {
                let value = self.value(of);
                self.builder.set(variable, value);
            }
            _ => {
                let of = self.choices.pick(&TYPES);
                self.own.variables.push((self.builder.variable(of), of));
            }
        }
    }

    fn call(&mut self) {
        let (choice, count) = (self.choices.byte(), self.choices.small());
        let (callee, own) = (self.value(Type::Ptr), self.signature.parameters());
        let calls_self = choice % 4 == 0;
        let mut arguments = [callee; MOST_OPERANDS];
        let arguments =
            &mut arguments[..if calls_self && choice < CARELESS { own.len() } else { count }];
        for (index, argument) in arguments.iter_mut().enumerate() {
            let of = own.get(index).copied().filter(|_| calls_self);
            let of = of.unwrap_or_else(|| self.choices.pick(&TYPES));
            *argument = self.value(of);
        }
        let result = match calls_self {
            true => self.builder.call_self(arguments),
            false => {
                self.builder.call(callee, arguments, TYPES.get(usize::from(choice % 7)).copied())
            }
        };
        result.into_iter().for_each(|value| self.keep(value));
    }

    fn label(&mut self, fits: fn(State) -> bool) -> Label {
        let choice = self.choices.byte();
        let known = self
            .handles(choice)
            .labels
            .find(choice, |&(_, state)| choice >= CARELESS || fits(state));
        known
            .filter(|_| !choice.is_multiple_of(4))
            .map_or_else(|| self.new_label(), |(label, _)| label)
    }

    fn new_label(&mut self) -> Label {
        let label = self.builder.label();
        self.own.labels.push((label, State::Unbound));
        label
    }

    fn mark(&mut self, label: Label, state: State) {
        let rows = self.own.labels.0.iter_mut().flatten();
        rows.filter(|(known, _)| *known == label).for_each(|row| row.1 = state);
    }

    fn ret(&mut self) {
        let is_careless = self.choices.byte() >= CARELESS;
        if let Some(types) = self.signature.result().zip(self.signature.second_result()) {
            let (first, second) = (self.value(types.0), self.value(types.1));
            return self.builder.ret_pair(first, second);
        }
        let result = self.signature.result().xor(is_careless.then_some(Type::I32));
        let value = result.map(|of| self.value(of));
        self.builder.ret(value);
    }

    fn control(&mut self) {
        let is_open = |state| state != State::Closed;
        let (choice, condition) = (self.choices.byte(), self.value(Type::I32));
        match choice % 24 {
            0..7 => {
                let label = self.label(|state| state == State::Unbound);
                if choice % 24 < 4 {
                    self.builder.bind(label);
                    self.mark(label, State::Closed);
                } else {
                    self.builder.bind_loop(label);
                    self.mark(label, State::Loop);
                }
                self.forget_values();
            }
            7 if self.own.labels.find(0, |&(_, state)| state == State::Loop).is_some() => {
                let label = self.label(|state| state == State::Loop);
                self.builder.seal(label);
                self.mark(label, State::Closed);
            }
            8..15 => match (self.label(is_open), choice % 24) {
                (label, 8) => self.builder.jump(label),
                (label, 9..12) => self.builder.branch_if(condition, label),
                (label, _) => self.builder.branch_unless(condition, label),
            },
            15 => {
                let (default, count) = (self.label(is_open), self.choices.small());
                let mut cases = [default; MOST_OPERANDS];
                cases[..count].fill_with(|| self.label(is_open));
                self.builder.switch(condition, &cases[..count], default);
            }
            16 => self.builder.trap(self.choices.number() as u32),
            17 => self.builder.trap_if(condition, self.choices.number() as u32),
            18 => self.ret(),
            19 => self.builder.mark_cold(),
            20 => {
                self.builder.cut();
                self.forget_values();
            }
            21 => {
                // Any answer is the caller's right, even one that loses a variable.
                self.builder.cut_with(&mut |_, label| label.is_some() == (choice > 128));
                self.forget_values();
            }
            _ if choice == 239 => self.builder.abandon(),
            _ if self.builder.cut_if_full() => self.forget_values(),
            _ => {}
        }
    }
}
