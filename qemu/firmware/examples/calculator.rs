//! A front end for a small language, which calls the builder as it parses.
//!
//! ```text
//! program   = statement* expression
//! statement = letter "=" expression ";" | "@" expression "{" statement* "}"    (`@` is "while")
//! expression = term (("+" | "-") term)*        term = factor (("*" | "/" | "%") factor)*
//! factor    = number | letter | "(" expression ")"
//! ```
//!
//! `a` and `b` are the parameters, and the other letters start as zero.

#![no_std]
#![no_main]

use thimble_core::code::{CodeBuffer, CodeSlot};
use thimble_core::{BinaryOp, Builder, Compiler, Options, Signature, Type, Value, Variable};
use thimble_firmware::native::{Architecture, PLATFORM};
use thimble_firmware::{memory, println};

thimble_firmware::image!(stack = 32 << 10, heap = 68 << 10, code = 4 << 10, main = main);

/// Operators by precedence, loosest first.
const LEVELS: [&[(char, BinaryOp)]; 2] = [
    &[('+', BinaryOp::Add), ('-', BinaryOp::Sub)],
    &[('*', BinaryOp::Mul), ('/', BinaryOp::Div), ('%', BinaryOp::Rem)],
];

/// Each method gives `None` at a syntax error, and leaves `rest` there.
struct Parser<'p, 'b> {
    builder: &'p mut Builder<'b>,
    rest: &'static str,
    letters: [Variable; 26],
}

impl Parser<'_, '_> {
    fn take(&mut self, wanted: impl Fn(char) -> bool) -> Option<char> {
        self.rest = self.rest.trim_start();
        let next = self.rest.chars().next().filter(|&next| wanted(next))?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    fn symbol(&mut self, symbol: char) -> Option<char> {
        self.take(|next| next == symbol)
    }

    fn letter(&mut self) -> Option<Variable> {
        self.take(|next| next.is_ascii_lowercase())
            .map(|letter| self.letters[letter as usize - 'a' as usize])
    }

    fn statements(&mut self) -> Option<()> {
        loop {
            // No value is held between statements, so a long program can be cut here.
            self.builder.cut_if_full();
            let start = self.rest;
            if self.symbol('@').is_some() {
                self.while_loop()?;
            } else if let Some(variable) = self.letter().filter(|_| self.symbol('=').is_some()) {
                let value = self.expression(0)?;
                self.builder.set(variable, value);
                self.symbol(';')?;
            } else {
                self.rest = start;
                return Some(());
            }
        }
    }

    fn while_loop(&mut self) -> Option<()> {
        let (top, after) = (self.builder.label(), self.builder.label());
        self.builder.bind_loop(top);
        let condition = self.expression(0)?;
        self.builder.branch_unless(condition, after);
        self.symbol('{')?;
        self.statements()?;
        self.builder.jump(top);
        self.builder.seal(top);
        self.builder.bind(after);
        self.symbol('}').map(drop)
    }

    fn expression(&mut self, level: usize) -> Option<Value> {
        let Some(operators) = LEVELS.get(level) else { return self.factor() };
        let mut left = self.expression(level + 1)?;
        while let Some(&(_, operation)) =
            operators.iter().find(|(symbol, _)| self.symbol(*symbol).is_some())
        {
            let right = self.expression(level + 1)?;
            left = self.builder.binary(operation, left, right);
        }
        Some(left)
    }

    fn factor(&mut self) -> Option<Value> {
        if self.symbol('(').is_some() {
            return self.expression(0).filter(|_| self.symbol(')').is_some());
        }
        if let Some(variable) = self.letter() {
            return Some(self.builder.get(variable));
        }
        let end = self.rest.find(|next: char| !next.is_ascii_digit()).unwrap_or(self.rest.len());
        let number = self.rest[..end].parse().ok()?;
        self.rest = &self.rest[end..];
        Some(self.builder.i32(number))
    }
}

fn main() {
    let mut compiler = Compiler::new(Architecture::native(), Options::new()).unwrap();
    let mut slots = [CodeSlot::new()];
    let mut buffer = CodeBuffer::new(memory::take_code_space().unwrap(), &mut slots, &PLATFORM);
    let signature = Signature::new(&[Type::I32; 2], Some(Type::I32));

    for source in ["(a + 2) * 3 - b / 10", "@ b { t = a % b; a = b; b = t; } a", "a + * b"] {
        let mut stopped_at = None;
        let function = compiler.compile(&mut buffer, &signature, |builder| {
            let letters = core::array::from_fn(|index| match index {
                0 | 1 => builder.parameter_variable(index),
                _ => builder.variable(Type::I32),
            });
            let mut parser = Parser { builder, rest: source, letters };
            let result = parser.statements().and_then(|()| parser.expression(0));
            if result.is_some() && parser.rest.trim_start().is_empty() {
                builder.ret(result);
            } else {
                stopped_at = Some(parser.rest);
                builder.abandon();
            }
        });
        if let Some(rest) = stopped_at {
            println!("{source}: syntax error at `{rest}`");
            continue;
        }
        // SAFETY: the language can only compute.
        let result =
            unsafe { function.unwrap().typed::<(i32, i32), i32>().unwrap().call((1071, 462)) };
        println!("{source} = {result}");
    }
}
