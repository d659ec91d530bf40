//! Makes a program's routines and control flow from a seed.

use alloc::boxed::Box;
use alloc::vec::Vec;

use thimble_core::ir::VectorOperation;
use thimble_core::sandbox::Sandbox;
use thimble_core::{BinaryOp, IntCondition, Type};

use super::expressions::{binary, quieted, word};
use super::program::*;
use super::random::Random;

/// What one program leans toward. Programs that leave things out reach corners that a blend of
/// everything would not.
pub struct Style {
    /// With repeats.
    pub types: &'static [Type],
    pub operations: Vec<BinaryOp>,
    pub depth: u32,
    /// Chances in percent.
    pub memory: u32,
    pub calls: u32,
    pub control: u32,
    pub cuts: u32,
    /// Empty in three programs of four.
    pub vectors: Vec<VectorOperation>,
}

pub struct Generator<'a> {
    pub random: &'a mut Random,
    pub style: &'a Style,
    pub sandbox: Option<Sandbox>,
    /// The routines that this one may call, and the index of the first.
    pub callees: (&'a [Routine], usize),
    pub variables: Vec<Type>,
    /// The variables that any statement may set.
    pub general: core::ops::Range<usize>,
    /// Variables that mostly hold an index into the sandbox's memory.
    pub pointers: [usize; 2],
    /// Variables whose range a loop or a branch around the statement has bounded.
    pub bounded: Vec<usize>,
    pub has_slot: bool,
    next_code: u32,
    /// Limits the jumps back that no counter does.
    fuel: usize,
    pub statements: Vec<Statement>,
    labels: usize,
    /// Labels that have been branched to and are not bound yet, and those open to jumps back.
    ahead: Vec<usize>,
    behind: Vec<usize>,
    result_type: Type,
}

pub fn program(seed: u64) -> Program {
    use Type::*;
    let random = &mut Random::new(seed);
    let types: [&[Type]; 6] = [
        &[I32],
        &[I32, I64],
        &[I32, I64],
        &[I32, I32, I32, I64],
        &[I32, I64, F32, F64],
        &[I32, F32, F32, F64],
    ];
    let share = random.pick(&[5, 15, 100]);
    let rare = BinaryOp::ALL.iter().copied().filter(|_| random.percent(share));
    let mut operations: Vec<_> = rare.collect();
    operations.extend(super::expressions::COMMON);
    let style = Style {
        types: random.pick(&types),
        operations,
        depth: random.pick(&[1, 2, 2, 3]),
        memory: random.pick(&[5, 20, 50]),
        calls: random.pick(&[0, 1, 2, 6]),
        control: random.pick(&[0, 15, 35]),
        cuts: random.pick(&[0, 0, 0, 6]),
        vectors: if seed % 4 == 3 { super::vectors::some_operations(random) } else { Vec::new() },
    };
    let sandbox = random.percent(55).then(|| Sandbox {
        minimum_memory_bytes: random.pick(&[0, 300, 1024, 1024, 8192]),
        memory_can_grow: random.percent(30),
        stack_overflow_code: random.percent(50).then_some(u32::MAX),
        register_homes: 0,
    });
    let count = if style.calls == 0 { 1 } else { random.pick(&[1, 2, 3, 4]) };
    let mut routines = Vec::new();
    for index in (0..count).rev() {
        let routine = Generator::routine(random, &style, sandbox, (&routines, index + 1));
        routines.insert(0, routine);
    }
    let second_result =
        (count > 1 && random.percent(35)).then(|| random.pick(&[I32, I64, F32, F64, U8, I16]));
    Program { routines, sandbox, second_result }
}

impl<'a> Generator<'a> {
    fn routine(
        random: &'a mut Random,
        style: &'a Style,
        sandbox: Option<Sandbox>,
        callees: (&'a [Routine], usize),
    ) -> Routine {
        let is_first = callees.1 == 1;
        let parameters = 1 + if is_first { 0 } else { random.pick(&[0, 1, 2, 2, 3, 5, 9, 20]) };
        // A few routines are large enough to exhaust the registers and the arena.
        let crowded = random.percent(if is_first { 20 } else { 4 });
        let locals = random.pick(if crowded { &[12, 16, 24, 36] } else { &[1, 2, 3, 4] });
        let mut variables = Vec::from([Type::Ptr]);
        variables.extend((1..parameters + locals).map(|_| random.pick(style.types)));
        let own = variables.len();
        variables.extend([Type::I32; 3]);
        let length =
            if is_first { random.pick(&[3, 5, 8, 8, 12, 30]) } else { 1 + random.below(5) };
        let mut generator = Self {
            result_type: random.pick(style.types),
            has_slot: random.percent(25),
            random,
            style,
            sandbox,
            callees,
            variables,
            general: 1..own,
            pointers: [own, own + 1],
            bounded: Vec::new(),
            next_code: 100_000 * callees.1 as u32,
            fuel: own + 2,
            statements: Vec::new(),
            labels: 0,
            ahead: Vec::new(),
            behind: Vec::new(),
        };
        generator.body(parameters, length);
        Routine {
            result: generator.returned(),
            result_type: generator.result_type,
            variables: generator.variables,
            parameters,
            labels: generator.labels,
            has_slot: generator.has_slot,
            statements: generator.statements,
        }
    }

    fn body(&mut self, parameters: usize, length: u32) {
        self.set(self.fuel, word(6));
        for variable in parameters..self.general.end {
            let location = self.home(variable, 0);
            self.set(variable, Expression::Load(Box::new(location)));
        }
        if self.sandbox.is_some() {
            for pointer in self.pointers {
                self.aim(pointer);
            }
        }
        self.for_each_vector(0, |index, home| {
            Statement::SetVector(index, Vector::Load(Box::new(home)))
        });
        // Every routine runs, unless a trap comes first.
        if !self.callees.0.is_empty() {
            let (variable, of) = (self.general.start, self.variables[self.general.start]);
            let call = self.call(0, of);
            self.set(variable, quieted(of, call));
        }
        self.sequence(length, 0);
        while let Some(label) = self.ahead.pop() {
            self.statements.push(Statement::Bind { label, is_loop: false });
        }
        for variable in self.general.clone() {
            let location = self.home(variable, 13);
            self.statements.push(Statement::Store(location, Expression::Get(variable)));
        }
        self.for_each_vector(5, |index, home| Statement::StoreVector(home, Vector::Get(index)));
    }

    /// Often a call that needs no conversion, which can be a tail call.
    fn returned(&mut self) -> Expression {
        let of = self.result_type;
        let fits =
            |callee: &Routine| callee.result_type == of && matches!(of, Type::I32 | Type::I64);
        match self.callees.0.iter().position(fits).filter(|_| self.random.percent(60)) {
            Some(choice) => self.plain_call(choice),
            None => self.exact(of, 1),
        }
    }

    /// A word of the block that starts or ends with a variable's value.
    pub fn home(&self, variable: usize, skew: u32) -> Location {
        let of = self.variables[variable];
        let bytes = size_of_type(of);
        let offset = (variable as u32 + skew * self.callees.1 as u32) * 8 % BLOCK_BYTES;
        let (space, index) = (Space::Block, word(0));
        Location {
            space,
            index,
            offset,
            of,
            bytes,
            alignment: bytes,
            likely_alignment: 0,
            signed: false,
            volatile: false,
        }
    }

    pub fn set(&mut self, variable: usize, value: Expression) {
        self.statements.push(Statement::Set(variable, value));
    }

    fn aim(&mut self, pointer: usize) {
        let value = self.pointer_value();
        self.set(pointer, value);
    }

    fn new_label(&mut self) -> usize {
        self.labels += 1;
        self.labels - 1
    }

    /// A label that some later statement binds, perhaps in the middle of a loop.
    fn label_ahead(&mut self) -> usize {
        if self.ahead.is_empty() || self.random.percent(50) {
            let label = self.new_label();
            self.ahead.push(label);
        }
        self.random.pick(&self.ahead)
    }

    fn sequence(&mut self, length: u32, nesting: u32) {
        for _ in 0..length {
            if !self.ahead.is_empty() && self.random.percent(35) {
                let position = self.random.below(self.ahead.len() as u32) as usize;
                let label = self.ahead.swap_remove(position);
                self.statements.push(Statement::Bind { label, is_loop: false });
            }
            if self.random.percent(self.style.cuts) {
                self.statements.push(Statement::Cut);
            }
            if self.random.percent(self.style.control >> nesting) {
                self.control(nesting + 1);
            } else {
                self.simple();
            }
        }
    }

    fn simple(&mut self) {
        let variable = self.general.start + self.random.below(self.general.len() as u32) as usize;
        let of = self.variables[variable];
        let statement = match (self.random.below(20), self.sandbox) {
            _ if !self.style.vectors.is_empty() && self.random.percent(65) => {
                self.on_vectors(variable)
            }
            _ if self.random.percent(self.style.memory) => {
                Statement::Store(self.location(of, true), self.exact(of, self.style.depth - 1))
            }
            (0 | 1, _) => {
                let alike = self.general.clone().filter(|&other| self.variables[other] == of);
                Statement::Rotate(alike.filter(|_| self.random.percent(60)).take(5).collect())
            }
            (2, Some(_)) => {
                let pointer = self.random.pick(&self.pointers);
                return self.aim(pointer);
            }
            (5..=7, Some(sandbox)) if self.random.percent(50) => {
                return self.edge(variable, sandbox);
            }
            (8, _) => return self.overlap(variable),
            (3, Some(sandbox)) if sandbox.memory_can_grow => Statement::Grow,
            (4, Some(_)) if self.random.percent(40) => {
                let rare = Expression::Compare(
                    IntCondition::Equal,
                    Box::new([self.expression(Type::I32, 1), word(self.random.below(4))]),
                );
                Statement::TrapIf(rare, self.code())
            }
            _ => Statement::Set(variable, self.exact(of, self.style.depth)),
        };
        self.statements.push(statement);
    }

    pub fn code(&mut self) -> u32 {
        self.next_code += 1;
        self.next_code
    }

    fn branch(&mut self, condition: Expression, when: bool, label: usize) {
        self.statements.push(Statement::Branch { condition, when, label });
    }

    fn control(&mut self, nesting: u32) {
        let length = 1 + self.random.below(5);
        match self.random.below(12) {
            0 | 1 => {
                let (condition, when) = (self.condition(1), self.random.percent(50));
                let label = self.label_ahead();
                self.branch(condition, when, label);
            }
            2 => {
                let index = binary(BinaryOp::And, self.expression(Type::I32, 1), word(0x8000_0007));
                let cases = (0..self.random.below(8)).map(|_| self.label_ahead()).collect();
                let default = self.label_ahead();
                self.statements.push(Statement::Switch { index, cases, default });
                self.ahead.retain(|&label| label != default);
                self.statements.push(Statement::Bind { label: default, is_loop: false });
            }
            3..=5 => self.conditional(length, nesting),
            6..=8 => self.counted_loop(length, nesting),
            9 if !self.behind.is_empty() => {
                let label = self.random.pick(&self.behind);
                self.again(label);
            }
            _ => {
                let label = self.new_label();
                self.statements.push(Statement::Bind { label, is_loop: true });
                self.behind.push(label);
                self.sequence(length, nesting);
                self.again(label);
                self.behind.pop();
                self.maybe_seal(label);
            }
        }
    }

    fn maybe_seal(&mut self, label: usize) {
        if self.random.percent(80) {
            self.statements.push(Statement::Seal(label));
        }
    }

    fn again(&mut self, label: usize) {
        self.set(self.fuel, binary(BinaryOp::Sub, Expression::Get(self.fuel), word(1)));
        let operands = Box::new([Expression::Get(self.fuel), word(0)]);
        self.branch(Expression::Compare(IntCondition::SignedGreater, operands), true, label);
    }

    fn conditional(&mut self, length: u32, nesting: u32) {
        let (otherwise, outer) = (self.new_label(), self.bounded.len());
        let condition = if self.random.percent(40) {
            let variable = self.variables.len();
            self.variables.push(Type::I32);
            let value = binary(BinaryOp::ShiftRight, self.expression(Type::I32, 1), word(2));
            self.set(variable, value);
            self.bounded.push(variable);
            let operands = Box::new([Expression::Get(variable), word(self.random.below(20))]);
            Expression::Compare(self.random.pick(&IntCondition::ALL), operands)
        } else {
            self.condition(1)
        };
        let when = self.random.percent(30);
        self.branch(condition, when, otherwise);
        if self.random.percent(10) {
            self.statements.push(Statement::Cold);
        }
        self.sequence(length, nesting);
        let after = self.new_label();
        let ending = match self.random.below(12) {
            0 => Statement::Return(self.returned()),
            _ => Statement::Jump(after),
        };
        self.statements.extend([ending, Statement::Bind { label: otherwise, is_loop: false }]);
        let length = self.random.below(3);
        self.sequence(length, nesting);
        self.statements.push(Statement::Bind { label: after, is_loop: false });
        self.bounded.truncate(outer);
    }

    fn counted_loop(&mut self, length: u32, nesting: u32) {
        use IntCondition::*;
        let (counter, label, exit) = (self.variables.len(), self.new_label(), self.new_label());
        self.variables.push(Type::I32);
        let step: i32 = self.random.pick(&[1, 1, 1, 2, 3, 4, 8, 12, -1, -1, -4, -7]);
        let distance = step * (1 + self.random.below(6) as i32);
        let near_sign = i32::MAX.wrapping_sub(distance / 2);
        let start = self.random.pick(&[0, 0, 1, 40, 288, -distance, -distance / 2, near_sign]);
        let relations = match step > 0 {
            true => [NotEqual, NotEqual, SignedLess, UnsignedLess, UnsignedLessOrEqual],
            false => [NotEqual, NotEqual, SignedGreater, UnsignedGreater, SignedGreaterOrEqual],
        };
        let relation = self.random.pick(&relations);
        let slack = if relation == NotEqual { 0 } else { self.random.below(3) as i32 };
        let limit = word(start.wrapping_add(distance + slack) as u32);
        let test =
            |relation| Expression::Compare(relation, Box::new([Expression::Get(counter), limit]));

        // A jump into the middle could find the counter past its limit.
        let outside = core::mem::take(&mut self.ahead);
        let behind = core::mem::take(&mut self.behind);
        self.set(counter, word(start as u32));
        self.statements.push(Statement::Bind { label, is_loop: true });
        let shape = self.random.below(4);
        if shape == 0 {
            self.branch(test.clone()(relation.negated()), true, exit);
        }
        self.bounded.push(counter);
        self.sequence(length, nesting);
        self.set(counter, binary(BinaryOp::Add, Expression::Get(counter), word(step as u32)));
        match shape {
            0 => self.statements.push(Statement::Jump(label)),
            1 => {
                self.branch(test(relation), false, exit);
                self.simple();
                self.statements.push(Statement::Jump(label));
            }
            _ => self.branch(test(relation), true, label),
        }
        self.maybe_seal(label);
        self.statements.push(Statement::Bind { label: exit, is_loop: false });
        if self.random.percent(70) {
            self.bounded.pop();
        }
        self.ahead.extend(outside);
        self.behind = behind;
    }
}
