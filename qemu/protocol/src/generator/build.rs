//! Compiles a program through the builder.

use alloc::vec;
use alloc::vec::Vec;

use thimble_core::compiler::{Request, Symbol};
use thimble_core::ir::Convention;
use thimble_core::{
    Access, Builder, Callee, Compiler, Data, Error, FloatCondition, IntCondition, Label, StackSlot,
    Type, UnaryOp, Value, Variable,
};

mod vectors;

use super::atomics::Atomic;
use super::cases::Layout;
use super::program::*;

/// The routines' symbols are their indices, and the last symbol is the start.
pub fn compile(
    program: &Program,
    compiler: &mut Compiler,
    code: &mut [u8],
    far: bool,
) -> Result<Layout, Error> {
    let mut symbols = vec![Symbol::NEW; program.routines.len() + 1];
    let (mut session, mut arena) = compiler.session(code, &mut symbols, far);
    let convention = program.sandbox.map_or(Convention::C, |it| it.convention(session.target()));
    let signatures = program.signatures();
    let request = |symbol: usize| Request {
        symbol: Some(symbol as u32),
        group: &signatures,
        convention,
        ..Request::new(signatures[symbol])
    };
    let widest_swap_bytes = if session.target().name() == "riscv32" { 4 } else { 8 };
    for (index, routine) in program.routines.iter().enumerate() {
        let front_end =
            &mut |builder: &mut Builder| build(program, routine, widest_swap_bytes, builder);
        session.function(&mut arena, &request(index), front_end)?;
    }
    let start = session.function(&mut arena, &request(program.routines.len()), &mut |builder| {
        let (block, of) = (builder.parameter(0), program.routines[0].result_type);
        let result = call(program, builder, 0, &[block]);
        builder.store(Access::new(of), block, result);
        let null = builder.constant(Type::Ptr, 0);
        builder.ret(Some(null));
    })?;
    let entry_routine = match program.sandbox {
        Some(_) => Some(session.entry_routine(&mut arena, false)?.entry),
        None => None,
    };
    Ok(Layout { start: start.entry, entry_routine, length: session.finish()? as u32 })
}

/// Gives the first result, or zero if the second does not go with it.
fn call(program: &Program, builder: &mut Builder, callee: usize, arguments: &[Value]) -> Value {
    let Some(of) = program.second_result else {
        return builder.call_member(callee, arguments).unwrap_or(Value::NONE);
    };
    let [first, second] = builder.call_pair(Callee::Member(callee), arguments);
    let expected = second_result(builder, first, of);
    let [found, expected] = [second, expected].map(|value| bits_of(builder, value));
    let (agree, zero) = (
        builder.compare(IntCondition::Equal, found, expected),
        builder.constant(builder.type_of(first), 0),
    );
    builder.select(agree, first, zero)
}

fn bits_of(builder: &mut Builder, value: Value) -> Value {
    match builder.type_of(value) {
        Type::F32 => builder.bitcast(value, Type::I32),
        Type::F64 => builder.bitcast(value, Type::I64),
        _ => value,
    }
}

fn second_result(builder: &mut Builder, first: Value, of: Type) -> Value {
    let bits = bits_of(builder, first);
    let flipped = builder.unary(UnaryOp::Not, bits);
    builder.convert(flipped, of)
}

/// What every target passes in registers, after the block.
const MOST_TAIL_ARGUMENTS: usize = 2;

/// More than a region holds in 16 KiB.
const PADDING_CASES: usize = 200;

struct Translator<'t, 'b> {
    program: &'t Program,
    builder: &'t mut Builder<'b>,
    variables: Vec<Variable>,
    vectors: [Option<Variable>; VECTORS],
    labels: Vec<Option<Label>>,
    slot: Option<StackSlot>,
    data: Option<Data>,
    widest_swap_bytes: u8,
}

fn build(program: &Program, routine: &Routine, widest_swap_bytes: u8, builder: &mut Builder) {
    let declare = |(index, &of)| match index < routine.parameters {
        true => builder.parameter_variable(index),
        false => builder.variable(of),
    };
    let variables = routine.variables.iter().enumerate().map(declare).collect();
    let labels = vec![None; routine.labels];
    let mut translator = Translator {
        program,
        builder,
        variables,
        vectors: [None; VECTORS],
        labels,
        slot: None,
        data: None,
        widest_swap_bytes,
    };
    if routine.has_slot {
        translator.clear_slot();
    }
    for statement in &routine.statements {
        translator.statement(statement);
        translator.builder.cut_if_full();
    }
    translator.leave(&routine.result);
}

impl Translator<'_, '_> {
    fn clear_slot(&mut self) {
        let slot = self.builder.stack_slot(SLOT_BYTES, 8);
        let (address, zero) = (self.builder.stack_address(slot), self.builder.i64(0));
        for offset in (0..SLOT_BYTES as i32).step_by(8) {
            self.builder.store(Access::new(Type::I64).offset(offset), address, zero);
        }
        self.slot = Some(slot);
    }

    fn label(&mut self, index: usize) -> Label {
        *self.labels[index].get_or_insert_with(|| self.builder.label())
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Set(variable, value) => {
                let value = self.value(value);
                self.builder.set(self.variables[*variable], value);
            }
            Statement::Rotate(variables) => {
                let get = |&variable: &usize| self.builder.get(self.variables[variable]);
                let values: Vec<_> = variables.iter().map(get).collect();
                for (&variable, &value) in variables.iter().zip(values.iter().cycle().skip(1)) {
                    self.builder.set(self.variables[variable], value);
                }
            }
            Statement::Store(location, value) => {
                let value = self.value(value);
                let (access, pointer) = self.locate(location);
                match Atomic::new(location, (access, pointer), self.widest_swap_bytes) {
                    Some(atomic) => atomic.store(self.builder, value),
                    None => self.builder.store(access, pointer, value),
                }
            }
            Statement::SetVector(index, value) => {
                let (value, variable) = (self.vector(value), self.vector_variable(*index));
                self.builder.set(variable, value);
            }
            Statement::StoreVector(location, value) => {
                let (value, (access, pointer)) = (self.vector(value), self.locate(location));
                self.builder.store(access, pointer, value);
            }
            Statement::Bind { label, is_loop } => match (self.label(*label), is_loop) {
                (label, true) => self.builder.bind_loop(label),
                (label, false) => self.builder.bind(label),
            },
            Statement::Seal(label) => {
                let label = self.label(*label);
                self.builder.seal(label);
            }
            Statement::Jump(label) => {
                let label = self.label(*label);
                self.builder.jump(label);
            }
            Statement::Branch { condition, when: true, label } if label % 2 == 1 => {
                let (condition, label) = (self.value(condition), self.label(*label));
                self.side_exit(condition, label);
            }
            Statement::Branch { condition, when, label } => {
                match (self.value(condition), self.label(*label), when) {
                    (condition, label, true) => self.builder.branch_if(condition, label),
                    (condition, label, false) => self.builder.branch_unless(condition, label),
                }
            }
            Statement::Switch { index, cases, default } => {
                // Cases that go to the default change nothing, but can make the switch a cut.
                let count = cases.len() + if default % 4 == 0 { PADDING_CASES } else { 0 };
                let mut cases: Vec<_> = cases.iter().map(|&case| self.label(case)).collect();
                let (index, default) = (self.value(index), self.label(*default));
                cases.resize(count, default);
                self.builder.switch(index, &cases, default);
            }
            Statement::TrapIf(condition, code) => {
                let condition = self.value(condition);
                self.builder.trap_if(condition, *code);
            }
            Statement::Return(value) => self.leave(value),
            Statement::Grow => {
                let (grow, context) = (self.external(GROW_OFFSET), self.builder.context());
                self.builder.call(grow, &[context], None);
                self.builder.reload_memory_size();
            }
            Statement::Cut => self.builder.cut(),
            Statement::Cold => self.builder.mark_cold(),
        }
    }

    fn leave(&mut self, result: &Expression) {
        if let Expression::Call(callee, arguments) = result
            && arguments.len() <= MOST_TAIL_ARGUMENTS
        {
            let arguments = self.arguments(arguments);
            return self.builder.tail_call(Callee::Member(*callee), &arguments);
        }
        let first = self.value(result);
        match self.program.second_result.map(|of| second_result(self.builder, first, of)) {
            Some(second) => self.builder.ret_pair(first, second),
            None => self.builder.ret(Some(first)),
        }
    }

    /// The block, and then these.
    fn arguments(&mut self, expressions: &[Expression]) -> Vec<Value> {
        let mut arguments = self.values(expressions);
        arguments.insert(0, self.builder.parameter(0));
        arguments
    }

    /// The exit sets variables to what they are on its way, and to zero on any other.
    fn side_exit(&mut self, condition: Value, label: Label) {
        self.builder.side_exit(condition, |builder| {
            for &variable in self.variables.iter().skip(1).step_by(3).take(4) {
                let value = builder.get(variable);
                let zero = builder.constant(builder.type_of(value), 0);
                let same = builder.select(condition, value, zero);
                builder.set(variable, same);
            }
            builder.jump(label);
        });
    }

    fn external(&mut self, offset: u32) -> Value {
        let block = self.builder.parameter(0);
        self.builder.load(Access::new(Type::Ptr).offset(offset as i32), block)
    }

    fn locate(&mut self, location: &Location) -> (Access, Value) {
        let index = self.value(&location.index);
        let builder = &mut *self.builder;
        let mut access = Access::new(location.of).offset(location.offset as i32);
        access = match location.signed {
            true => access.narrow_signed(location.bytes),
            false => access.narrow(location.bytes),
        };
        access = access.aligned(location.alignment).likely_aligned(location.likely_alignment);
        if location.volatile {
            access = access.volatile();
        }
        let base = match (location.space, self.slot) {
            (Space::Memory(code), _) => {
                let end = location.offset + u32::from(location.bytes);
                return (access, builder.checked_address(index, end, code));
            }
            (Space::Slot, Some(slot)) => builder.stack_address(slot),
            (Space::Data, _) => {
                let data = *self.data.get_or_insert_with(|| builder.data(&data()));
                builder.data_address(data)
            }
            _ => builder.parameter(0),
        };
        (access, builder.offset(base, index))
    }

    fn values(&mut self, expressions: &[Expression]) -> Vec<Value> {
        expressions.iter().map(|expression| self.value(expression)).collect()
    }

    fn value(&mut self, expression: &Expression) -> Value {
        match expression {
            Expression::Constant(of, bits) => self.builder.constant(*of, *bits),
            Expression::Get(variable) => self.builder.get(self.variables[*variable]),
            Expression::Load(location) => {
                let (access, pointer) = self.locate(location);
                match Atomic::new(location, (access, pointer), self.widest_swap_bytes) {
                    Some(atomic) => atomic.load(self.builder),
                    None => self.builder.load(access, pointer),
                }
            }
            Expression::MemorySize => self.builder.memory_size(),
            Expression::Binary(operation, operands) => {
                let [a, b] = operands.each_ref().map(|operand| self.value(operand));
                self.builder.binary(*operation, a, b)
            }
            Expression::Compare(condition, operands) => {
                let [a, b] = operands.each_ref().map(|operand| self.value(operand));
                self.builder.compare(*condition, a, b)
            }
            Expression::CompareFloats(condition, operands) => {
                let [a, b] = operands.each_ref().map(|operand| self.value(operand));
                self.builder.compare_floats(*condition, a, b)
            }
            Expression::Select(operands) => {
                let [condition, a, b] = operands.each_ref().map(|operand| self.value(operand));
                self.builder.select(condition, a, b)
            }
            Expression::Apply(change, operand) => {
                let operand = self.value(operand);
                self.apply(*change, operand)
            }
            Expression::Call(callee, arguments) => {
                let arguments = self.arguments(arguments);
                call(self.program, self.builder, *callee, &arguments)
            }
            Expression::FromVector(operation, vector) => {
                self.operate(*operation, core::slice::from_ref(vector))
            }
            Expression::Mix(arguments) => {
                let (arguments, mix) = (self.values(arguments), self.external(MIX_OFFSET));
                self.builder.call(mix, &arguments, Some(Type::I64)).unwrap_or(Value::NONE)
            }
        }
    }

    fn apply(&mut self, change: Change, a: Value) -> Value {
        let builder = &mut *self.builder;
        match change {
            Change::Unary(operation) => builder.unary(operation, a),
            Change::SignExtendLow(bits) => builder.sign_extend_low(a, bits),
            Change::Saturate { bits, signed: true } => builder.saturate(a, bits),
            Change::Saturate { bits, signed: false } => builder.saturate_unsigned(a, bits),
            Change::Convert { to, signed: true } => builder.convert(a, to),
            Change::Convert { to, signed: false } => builder.convert_unsigned(a, to),
            Change::Bitcast(to) => builder.bitcast(a, to),
            Change::Quiet => {
                let of = builder.type_of(a);
                let is_number = builder.compare_floats(FloatCondition::Equal, a, a);
                let nan = builder.constant(of, canonical_nan(of));
                builder.select(is_number, a, nan)
            }
        }
    }
}
