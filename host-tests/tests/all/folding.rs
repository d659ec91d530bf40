//! An operation on constants, which the builder folds, gives what it gives on unknown values.
//!
//! The generated cases cannot show this alone: their reference is the function as it was built.

use std::sync::mpsc::{Receiver, Sender, channel};

use thimble_core::code::{CodeBuffer, CodeSlot};
use thimble_core::compiler::Observer;
use thimble_core::interpreter::{Interpreter, Memory, Routine};
use thimble_core::ir::{Function, Kind};
use thimble_core::{
    BinaryOp, Builder, Compiler, IntCondition, Level, Options, Pass, Signature, Type, Value,
};
use thimble_targets::riscv::RiscV;

use crate::code_buffer::NeverRun;

const NUMBERS: [i64; 11] =
    [0, 1, -1, 5, 32, 33, 64, 0x8000_0000, 0xffff_ffff, 0x1_0000_0000, i64::MIN];

type Operation<'o> = dyn Fn(&mut Builder, Value, Value) -> Value + 'o;

struct Capture(Sender<Routine>);

impl Observer for Capture {
    fn after_pass(&mut self, pass: Pass, function: &Function, _: usize) {
        if pass == Pass::Build {
            self.0.send(Routine::new(function, &[Kind::I64])).unwrap();
        }
    }
}

struct Bench {
    compiler: Compiler,
    built: Receiver<Routine>,
}

impl Bench {
    fn new() -> Self {
        let mut compiler = Compiler::new(RiscV::rv64gc(), Options::new().level(Level::O0)).unwrap();
        let (sender, built) = channel();
        compiler.set_observer(Some(Box::new(Capture(sender))));
        Self { compiler, built }
    }

    /// Each operand is a constant, or else its parameter.
    fn build(&mut self, of: Type, known: [Option<i64>; 2], operation: &Operation) -> Routine {
        let (mut space, mut slots) = ([0; 1024], [CodeSlot::new()]);
        let mut buffer = CodeBuffer::new(&mut space, &mut slots, &NeverRun);
        let parameters = [of; 2];
        let signature = Signature::new(&parameters, Some(Type::I64));
        let compiled = self.compiler.compile(&mut buffer, &signature, |builder| {
            let [a, b] = [0, 1].map(|index| match known[index] {
                Some(number) => builder.constant(of, number as u64),
                None => builder.parameter(index),
            });
            let result = operation(builder, a, b);
            let result = builder.convert(result, Type::I64);
            builder.ret(Some(result));
        });
        compiled.unwrap();
        self.built.try_iter().last().unwrap()
    }

    fn run(&self, routine: &Routine, of: Type, numbers: [i64; 2]) -> i64 {
        let arguments = numbers.map(|it| if of == Type::I32 { (it as i32).into() } else { it });
        let memory = Memory { origin: 0x1000, bytes: vec![0; 256] };
        Interpreter::new(self.compiler.target(), &[], &[], memory).run(routine, &arguments).unwrap()
            [0]
    }

    fn check(&mut self, name: &str, of: Type, operation: &Operation) {
        let plain = self.build(of, [None; 2], operation);
        let on_itself = self.build(of, [None; 2], &|builder, a, _| operation(builder, a, a));
        for a in NUMBERS {
            let expected = self.run(&plain, of, [a, a]);
            assert_eq!(self.run(&on_itself, of, [a, 0]), expected, "{name} {of:?} {a} twice");
            let left = self.build(of, [Some(a), None], operation);
            let right = self.build(of, [None, Some(a)], operation);
            for b in NUMBERS {
                let both = self.build(of, [Some(a), Some(b)], operation);
                for (folded, numbers) in [(&left, [a, b]), (&right, [b, a]), (&both, [a, b])] {
                    let expected = self.run(&plain, of, numbers);
                    assert_eq!(
                        self.run(folded, of, numbers),
                        expected,
                        "{name} {of:?} {numbers:?}"
                    );
                }
            }
        }
    }
}

#[test]
fn arithmetic_keeps_its_meaning() {
    let mut bench = Bench::new();
    for &operation in BinaryOp::ALL.iter().filter(|&&it| it != BinaryOp::CopySign) {
        let is_narrow = matches!(operation, BinaryOp::MulQ15 | BinaryOp::MulQ31);
        for &of in &[Type::I32, Type::I64][..if is_narrow { 1 } else { 2 }] {
            let name = format!("{operation:?}");
            bench.check(&name, of, &|builder, a, b| builder.binary(operation, a, b));
        }
    }
}

#[test]
fn compares_and_what_tests_them_keep_their_meaning() {
    let mut bench = Bench::new();
    for condition in (0..10).map(IntCondition::from_number) {
        for of in [Type::I32, Type::I64] {
            let name = format!("{condition:?}");
            bench.check(&name, of, &|builder, a, b| builder.compare(condition, a, b));
            for (outer, on_failure) in [(IntCondition::Equal, 1), (IntCondition::NotEqual, 0)] {
                let tested = |builder: &mut Builder, a, b| {
                    let (holds, zero) = (builder.compare(condition, a, b), builder.i32(0));
                    let again = builder.compare(outer, holds, zero);
                    builder.select(again, a, b)
                };
                let direct = bench.build(of, [None; 2], &|builder, a, b| {
                    let holds = builder.compare(condition, a, b);
                    builder.select(holds, [a, b][on_failure], [b, a][on_failure])
                });
                let nested = bench.build(of, [None; 2], &tested);
                for numbers in [[1, 2], [2, 1], [-1, 2], [2, -1]] {
                    let expected = bench.run(&direct, of, numbers);
                    assert_eq!(bench.run(&nested, of, numbers), expected, "{name} {outer:?}");
                }
                bench.check(&name, of, &tested);
            }
        }
    }
}

#[test]
fn conversions_keep_their_meaning() {
    let mut bench = Bench::new();
    for (of, other) in [(Type::I32, Type::I64), (Type::I64, Type::I32)] {
        bench.check("convert", of, &|builder, a, _| builder.convert(a, other));
        bench.check("convert_unsigned", of, &|builder, a, _| builder.convert_unsigned(a, other));
        bench.check("sign_extend_low", of, &|builder, a, _| builder.sign_extend_low(a, 8));
    }
}
