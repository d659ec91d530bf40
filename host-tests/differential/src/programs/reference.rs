//! Evaluates a generated program directly, with no builder and no IR between.

use thimble_core::ir::VectorOperation;
use thimble_core::semantics::vectors::{Bytes, evaluate};
use thimble_core::{Type, VectorOp};
use thimble_protocol::generator::cases::{Input, Outcome};
use thimble_protocol::generator::program::*;

use super::arithmetic::{self, Number};

/// More statements than this count as an endless loop, which shrinking can make.
const MOST_STEPS: u32 = 5_000;

pub struct Run {
    pub outcome: Outcome,
    /// The end of each access to the sandbox's memory that reached further than all before it.
    pub record_ends: Vec<u32>,
}

enum Stop {
    Trap(u32),
    Endless,
}

struct State<'a> {
    program: &'a Program,
    block: Vec<u8>,
    memory: Vec<u8>,
    data: Vec<u8>,
    memory_bytes: u32,
    record_ends: Vec<u32>,
    steps: u32,
}

struct Frame {
    variables: Vec<Number>,
    vectors: [Bytes; VECTORS],
    slot: Vec<u8>,
}

pub fn bytes_of(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// Only a sandbox has a memory.
pub fn fresh_memory(program: &Program, input: Input) -> Vec<u64> {
    program.sandbox.map_or(Vec::new(), |_| input.memory())
}

/// Gives `None` if the program runs for too long.
pub fn run(program: &Program, input: Input) -> Option<Run> {
    let fresh = fresh_memory(program, input);
    let mut state = State {
        program,
        block: bytes_of(&input.block()),
        memory: bytes_of(&fresh),
        data: data().into(),
        memory_bytes: input.memory_bytes,
        record_ends: Vec::new(),
        steps: 0,
    };
    let trap = match state.call(0, &[]) {
        Ok(Number(of, bits)) => {
            let length = size_of_type(of).into();
            state.block[..length].copy_from_slice(&bits.to_le_bytes()[..length]);
            0
        }
        Err(Stop::Trap(code)) => code,
        Err(Stop::Endless) => return None,
    };
    let (block, memory) = (
        digest_bytes(&state.block),
        digest_changes(&fresh, &words_of(&state.memory).collect::<Vec<_>>()),
    );
    Some(Run { outcome: Outcome { trap, block, memory }, record_ends: state.record_ends })
}

impl State<'_> {
    fn call(&mut self, index: usize, arguments: &[Number]) -> Result<Number, Stop> {
        let routine = &self.program.routines[index];
        let variables = routine.variables.iter().map(|&of| Number(of, 0)).collect();
        let frame = &mut Frame {
            variables,
            vectors: Default::default(),
            slot: vec![0; SLOT_BYTES as usize],
        };
        frame.variables[1..routine.parameters].copy_from_slice(arguments);
        let mut position = 0;
        while let Some(statement) = routine.statements.get(position) {
            self.steps += 1;
            if self.steps > MOST_STEPS {
                return Err(Stop::Endless);
            }
            if let Statement::Return(value) = statement {
                return self.value(frame, value);
            }
            position += 1;
            if let Some(target) = self.statement(frame, statement)? {
                let binds =
                    |one: &_| matches!(one, Statement::Bind { label, .. } if *label == target);
                position = routine.statements.iter().position(binds).expect("labels are bound");
            }
        }
        self.value(frame, &routine.result)
    }

    /// Gives the label to go to, if any.
    fn statement(
        &mut self,
        frame: &mut Frame,
        statement: &Statement,
    ) -> Result<Option<usize>, Stop> {
        match statement {
            Statement::Set(variable, value) => {
                frame.variables[*variable] = self.value(frame, value)?
            }
            Statement::Rotate(variables) => {
                variables.windows(2).for_each(|pair| frame.variables.swap(pair[0], pair[1]));
            }
            Statement::Store(location, value) => {
                let bytes = self.value(frame, value)?.1.to_le_bytes();
                self.locate(frame, location)?.copy_from_slice(&bytes[..location.bytes.into()]);
            }
            Statement::SetVector(index, value) => {
                frame.vectors[*index] = self.vector(frame, value)?
            }
            Statement::StoreVector(location, value) => {
                let bytes = self.vector(frame, value)?;
                self.locate(frame, location)?.copy_from_slice(&bytes);
            }
            Statement::Jump(label) => return Ok(Some(*label)),
            Statement::Branch { condition, when, label } => {
                return Ok(((self.value(frame, condition)?.1 != 0) == *when).then_some(*label));
            }
            Statement::Switch { index, cases, default } => {
                return Ok(Some(
                    *cases.get(self.value(frame, index)?.1 as usize).unwrap_or(default),
                ));
            }
            Statement::TrapIf(condition, code) if self.value(frame, condition)?.1 != 0 => {
                return Err(Stop::Trap(*code));
            }
            Statement::Grow => self.memory_bytes = grown(self.memory_bytes),
            _ => {}
        }
        Ok(None)
    }

    fn locate<'s>(&'s mut self, frame: &'s mut Frame, at: &Location) -> Result<&'s mut [u8], Stop> {
        let start = self.value(frame, &at.index)?.1 + u64::from(at.offset);
        let end = start + u64::from(at.bytes);
        let bytes = match at.space {
            Space::Block => &mut self.block,
            Space::Slot => &mut frame.slot,
            Space::Data => &mut self.data,
            Space::Memory(code) if end > self.memory_bytes.into() => return Err(Stop::Trap(code)),
            Space::Memory(_) => {
                if self.record_ends.last() < Some(&(end as u32)) {
                    self.record_ends.push(end as u32);
                }
                &mut self.memory
            }
        };
        Ok(&mut bytes[start as usize..end as usize])
    }

    /// Operations mean what the back end's own statement of them says, which the modules hold to wasmi.
    fn vector(&mut self, frame: &mut Frame, vector: &Vector) -> Result<Bytes, Stop> {
        let with = |op, lanes, operands| evaluate(VectorOperation::new(op, lanes), &operands);
        Ok(match vector {
            Vector::Number(expression) => {
                u128::from(self.value(frame, expression)?.1).to_le_bytes()
            }
            Vector::Constant(bits) => bits.to_le_bytes(),
            Vector::Get(index) => frame.vectors[*index],
            Vector::Load(location) => {
                (*self.locate(frame, location)?).try_into().expect("it has 16 bytes")
            }
            Vector::Operate(operation, operands) => {
                let mut values = [Bytes::default(); 3];
                for (value, operand) in values.iter_mut().zip(operands) {
                    *value = self.vector(frame, operand)?;
                }
                evaluate(*operation, &values)
            }
            Vector::Shuffle(order, operands) => {
                let both = [self.vector(frame, &operands[0])?, self.vector(frame, &operands[1])?];
                order.map(|number| both.as_flattened()[usize::from(number)])
            }
            Vector::Select(condition, operands) => {
                let holds = self.value(frame, condition)?.1 != 0;
                [self.vector(frame, &operands[0])?, self.vector(frame, &operands[1])?]
                    [usize::from(!holds)]
            }
            Vector::Quiet(lanes, operand) => {
                let a = self.vector(frame, operand)?;
                let is_number = with(VectorOp::Equal, *lanes, [a; 3]);
                with(VectorOp::Select, *lanes, [is_number, a, canonical_nans(*lanes).to_le_bytes()])
            }
        })
    }

    fn values(&mut self, frame: &mut Frame, operands: &[Expression]) -> Result<Vec<Number>, Stop> {
        operands.iter().map(|operand| self.value(frame, operand)).collect()
    }

    fn value(&mut self, frame: &mut Frame, expression: &Expression) -> Result<Number, Stop> {
        Ok(match expression {
            Expression::Constant(of, bits) => Number(*of, *bits),
            Expression::Get(variable) => frame.variables[*variable],
            Expression::Load(location) => {
                let loaded = Number(location.of, widen(self.locate(frame, location)?));
                let extension = Change::SignExtendLow(8 * u32::from(location.bytes));
                let extends = location.signed && location.bytes < size_of_type(location.of);
                if extends { arithmetic::apply(extension, loaded) } else { loaded }
            }
            Expression::MemorySize => Number(Type::I32, self.memory_bytes.into()),
            Expression::Binary(operation, operands) => {
                let values = self.values(frame, &operands[..])?;
                arithmetic::binary(*operation, values[0], values[1])
            }
            Expression::Compare(condition, operands) => {
                let values = self.values(frame, &operands[..])?;
                arithmetic::compare(*condition, values[0], values[1])
            }
            Expression::CompareFloats(condition, operands) => {
                let values = self.values(frame, &operands[..])?;
                arithmetic::compare_floats(*condition, values[0], values[1])
            }
            Expression::Select(operands) => {
                let values = self.values(frame, &operands[..])?;
                values[if values[0].1 != 0 { 1 } else { 2 }]
            }
            Expression::Apply(change, operand) => {
                arithmetic::apply(*change, self.value(frame, operand)?)
            }
            Expression::Call(callee, arguments) => {
                let arguments = self.values(frame, arguments)?;
                self.call(*callee, &arguments)?
            }
            Expression::FromVector(operation, vector) => {
                let of = [Type::I32, Type::I64, Type::F32, Type::F64][operation.kinds().0 as usize];
                let bytes = evaluate(*operation, &[self.vector(frame, vector)?; 3]);
                Number(of, widen(&bytes[..size_of_type(of).into()]))
            }
            Expression::Mix(arguments) => Number(
                Type::I64,
                digest(self.values(frame, arguments)?.iter().map(|value| value.1)),
            ),
        })
    }
}
