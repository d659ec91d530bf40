//! An interpreter for a stack machine, which follows Collatz sequences and keeps their lengths.

#![cfg_attr(any(target_arch = "wasm32", target_os = "none"), no_std, no_main)]

use workloads::mix;

workloads::entry!(run);

#[derive(Clone, Copy)]
enum Step {
    Push(u8),
    Get(u8),
    Set(u8),
    Load,
    Store,
    Duplicate,
    Add,
    Multiply,
    And,
    ShiftRight,
    Less,
    Jump(u8),
    JumpIfZero(u8),
    Stop,
}

use Step::*;

/// Variable 0 counts down, 1 follows its sequence, and 2 is the length.
#[rustfmt::skip]
static PROGRAM: [Step; 39] = [
    Get(0), Set(1), Push(0), Set(2),
    Push(1), Get(1), Less, JumpIfZero(25),
    Get(1), Duplicate, Push(1), And, JumpIfZero(17),
    Push(3), Multiply, Push(1), Add,
    Push(1), ShiftRight, Set(1),
    Get(2), Push(1), Add, Set(2), Jump(4),
    Get(0), Get(0), Load, Get(2), Add, Store,
    Get(0), Get(3), Add, Duplicate, Set(0), JumpIfZero(38), Jump(0),
    Stop,
];

struct Stack {
    values: [u32; 32],
    height: usize,
}

impl Stack {
    fn push(&mut self, value: u32) {
        self.values[self.height] = value;
        self.height += 1;
    }

    fn pop(&mut self) -> u32 {
        self.height -= 1;
        self.values[self.height]
    }

    fn combine(&mut self, operation: fn(u32, u32) -> u32) {
        let (right, left) = (self.pop(), self.pop());
        self.push(operation(left, right));
    }
}

fn interpret(program: &[Step], variables: &mut [u32], memory: &mut [u32; 64]) {
    let (mut stack, mut next) = (Stack { values: [0; 32], height: 0 }, 0);
    loop {
        next += 1;
        match program[next - 1] {
            Push(value) => stack.push(value.into()),
            Get(variable) => stack.push(variables[usize::from(variable)]),
            Set(variable) => variables[usize::from(variable)] = stack.pop(),
            Load => {
                let address = stack.pop() as usize;
                stack.push(memory[address % 64]);
            }
            Store => {
                let (value, address) = (stack.pop(), stack.pop() as usize);
                memory[address % 64] = value;
            }
            Duplicate => stack.push(stack.values[stack.height - 1]),
            Add => stack.combine(u32::wrapping_add),
            Multiply => stack.combine(u32::wrapping_mul),
            And => stack.combine(|left, right| left & right),
            ShiftRight => stack.combine(u32::wrapping_shr),
            Less => stack.combine(|left, right| (left < right).into()),
            Jump(to) => next = to.into(),
            JumpIfZero(to) if stack.pop() == 0 => next = to.into(),
            JumpIfZero(_) => {}
            Stop => return,
        }
    }
}

fn run(n: i32) -> i32 {
    let mut memory = [0; 64];
    let mut variables = [n.max(1) as u32, 0, 0, u32::MAX];
    interpret(core::hint::black_box(&PROGRAM), &mut variables, &mut memory);
    memory.into_iter().fold(0, mix) as i32
}
