//! Generated functions with tangled control flow give the right result however they are cut.
//!
//! They keep values on the operand stack across blocks, carry values on branches, and reuse their
//! locals, so a wrong answer about what is live at a cut changes the result.

use std::fmt::Write;

use thimble_cli::board::{Architecture, Board};
use thimble_cli::device::Device;
use thimble_cli::input::Input;
use thimble_cli::inspect::{Survey, View, render};
use thimble_cli::script::Script;
use thimble_protocol::generator::random::Random;

/// More than one word of liveness bits.
const REUSED_LOCALS: usize = 40;
/// The rest are set and read in pairs, as in a debug build. A small arena has no variable for each.
const LOCALS: usize = 400;
const DENSE_TURNS: usize = 6;
/// How many loop heads a call passes before it returns.
const FUEL: u32 = 60;

/// Each leaves one `i32`, except the last two.
enum Node {
    Constant(u32),
    Get(usize),
    Tee(usize, Box<Node>),
    /// Three times the first, plus the second.
    Mix(Box<[Node; 2]>),
    /// Grows far more in the legaliser than the builder expects, so that a region overflows.
    Dense(Box<Node>),
    Block(Vec<Node>),
    /// Takes its first value as a parameter, as do the branches to it.
    Loop(Box<Node>, usize, Vec<Node>),
    If(Box<Node>, Vec<Node>, Vec<Node>),
    /// Branches with the first if the second is a multiple of four.
    BranchIf(usize, Box<[Node; 2]>),
    /// Branches with the first, to where the second says.
    Table(Vec<usize>, Box<[Node; 2]>),
    Set(usize, Box<Node>),
    Observe(Box<Node>),
}

struct Generator {
    random: Random,
    is_interpreter: bool,
}

impl Generator {
    /// Most accesses go to a few locals, on both sides of the word's boundary.
    fn local(&mut self) -> usize {
        if self.random.index(4) == 0 {
            self.random.index(REUSED_LOCALS)
        } else {
            27 + self.random.index(10)
        }
    }

    fn pair(&mut self, size: usize, labels: usize) -> Box<[Node; 2]> {
        Box::new([self.value(size / 2, labels), self.value(size / 2, labels)])
    }

    fn value(&mut self, size: usize, labels: usize) -> Node {
        let mix = |first, second| Node::Mix(Box::new([first, second]));
        match if size < 2 { usize::MAX } else { self.random.index(60) } {
            0 => {
                let top = self.plain_value(size, labels);
                (0..12 + self.random.index(20))
                    .fold(top, |top, _| mix(Node::Get(self.local()), top))
            }
            1 | 2 => Node::Dense(self.plain_value(size, labels).into()),
            3..12 => {
                let local = REUSED_LOCALS + self.random.index(LOCALS - REUSED_LOCALS);
                let [first, between] = *self.pair(size, labels);
                mix(Node::Tee(local, first.into()), mix(between, Node::Get(local)))
            }
            _ => self.plain_value(size, labels),
        }
    }

    fn plain_value(&mut self, size: usize, labels: usize) -> Node {
        match if size < 2 {
            self.random.index(3)
        } else {
            3 + self.random.index(if size < 8 { 4 } else { 9 })
        } {
            0 => Node::Constant(self.random.index(1000) as u32),
            1 | 2 => Node::Get(self.local()),
            3 => Node::Tee(self.local(), self.value(size - 1, labels).into()),
            4 | 5 => Node::Mix(self.pair(size, labels)),
            6 => Node::BranchIf(self.random.index(labels.min(4)), self.pair(size, labels)),
            7 | 8 => Node::Block(self.body(size, labels + 1)),
            9 if self.is_interpreter => Node::Block(self.body(size, labels + 1)),
            9 => {
                Node::Loop(self.value(1, labels).into(), self.local(), self.body(size, labels + 1))
            }
            10 => {
                let arms = [(); 2].map(|()| self.body(size / 2, labels + 1));
                let [first, second] = arms;
                Node::If(self.value(2, labels).into(), first, second)
            }
            _ => {
                let length = if self.random.index(8) == 0 { 40 } else { 2 + self.random.index(5) };
                let targets = (0..length).map(|_| self.random.index((labels + 1).min(3))).collect();
                let mut body = self.body(size, labels + 1);
                body.pop();
                body.push(Node::Table(targets, self.pair(2, labels + 1)));
                Node::Block(body)
            }
        }
    }

    /// Statements, and then a value.
    fn body(&mut self, mut size: usize, labels: usize) -> Vec<Node> {
        let mut nodes = Vec::new();
        while size > 1 {
            let share = if self.random.index(3) == 0 { 1 + self.random.index(size / 2) } else { 2 };
            size -= share.min(size);
            let value = self.value(share, labels).into();
            nodes.push(if self.random.index(4) == 0 {
                Node::Observe(value)
            } else {
                Node::Set(self.local(), value)
            });
        }
        nodes.push(self.value(1, labels));
        nodes
    }
}

fn print(nodes: &[Node]) -> String {
    nodes.iter().map(|node| print_one(node) + "\n").collect()
}

fn print_one(node: &Node) -> String {
    match node {
        Node::Constant(value) => format!("i32.const {value}"),
        Node::Get(local) => format!("local.get {local}"),
        Node::Tee(local, value) => format!("{} local.tee {local}", print_one(value)),
        Node::Set(local, value) => format!("{} local.set {local}", print_one(value)),
        Node::Observe(value) => format!("{} call $observe", print_one(value)),
        Node::Dense(value) => {
            let turn = "local.tee $wide local.get $wide i64.rotl ".repeat(DENSE_TURNS);
            format!("{} i64.extend_i32_u {turn} i32.wrap_i64", print_one(value))
        }
        Node::Mix(pair) => {
            format!("{} i32.const 3 i32.mul {} i32.add", print_one(&pair[0]), print_one(&pair[1]))
        }
        Node::Block(body) => format!("block (result i32) {} end", print(body)),
        Node::Loop(first, local, body) => format!(
            "{} loop (param i32) (result i32) local.set {local} \
             (if (call $is_spent) (then i32.const 0 return)) {} end",
            print_one(first),
            print(body)
        ),
        Node::If(condition, first, second) => format!(
            "{} i32.const 1 i32.and if (result i32) {} else {} end",
            print_one(condition),
            print(first),
            print(second)
        ),
        Node::BranchIf(depth, pair) => {
            format!("{} i32.const 3 i32.and i32.eqz br_if {depth}", print(&**pair))
        }
        Node::Table(depths, pair) => {
            let labels: String = depths.iter().map(|depth| format!(" {depth}")).collect();
            format!("{} i32.const {} i32.rem_u br_table{labels}", print(&**pair), depths.len())
        }
    }
}

struct Evaluator {
    locals: [u32; LOCALS],
    digest: u32,
    fuel: u32,
}

/// A value, or a branch with its depth and value.
type Outcome = Result<u32, (usize, u32)>;

impl Evaluator {
    fn all(&mut self, nodes: &[Node]) -> Outcome {
        nodes.iter().try_fold(0, |_, node| self.one(node))
    }

    fn block(&mut self, body: &[Node]) -> Outcome {
        self.all(body).or_else(|(depth, value)| {
            depth.checked_sub(1).map_or(Ok(value), |depth| Err((depth, value)))
        })
    }

    fn pair(&mut self, [first, second]: &[Node; 2]) -> Result<(u32, u32), (usize, u32)> {
        Ok((self.one(first)?, self.one(second)?))
    }

    fn one(&mut self, node: &Node) -> Outcome {
        match node {
            Node::Constant(value) => Ok(*value),
            Node::Get(local) => Ok(self.locals[*local]),
            Node::Tee(local, value) | Node::Set(local, value) => {
                self.one(value).inspect(|&value| self.locals[*local] = value)
            }
            Node::Observe(value) => {
                self.one(value).inspect(|&value| self.digest = self.digest.wrapping_mul(31) ^ value)
            }
            Node::Mix(pair) => {
                self.pair(pair).map(|(first, second)| first.wrapping_mul(3).wrapping_add(second))
            }
            Node::Dense(value) => self.one(value).map(|value| {
                (0..DENSE_TURNS).fold(u64::from(value), |wide, _| wide.rotate_left(wide as u32))
                    as u32
            }),
            Node::Block(body) => self.block(body),
            Node::If(condition, first, second) => {
                let arm = if self.one(condition)? % 2 == 1 { first } else { second };
                self.block(arm)
            }
            Node::Loop(first, local, body) => {
                let mut parameter = self.one(first)?;
                loop {
                    self.locals[*local] = parameter;
                    self.fuel = self.fuel.checked_sub(1).ok_or((usize::MAX, 0))?;
                    match self.all(body) {
                        Err((0, value)) => parameter = value,
                        other => return other.map_err(|(depth, value)| (depth - 1, value)),
                    }
                }
            }
            Node::BranchIf(depth, pair) => match self.pair(pair)? {
                (value, condition) if condition % 4 == 0 => Err((*depth, value)),
                (value, _) => Ok(value),
            },
            Node::Table(depths, pair) => {
                let (value, index) = self.pair(pair)?;
                Err((depths[index as usize % depths.len()], value))
            }
        }
    }
}

fn script(seed: u64) -> String {
    let generator =
        &mut Generator { random: Random::new(seed), is_interpreter: seed.is_multiple_of(3) };
    // Blocks and loops around the parts keep a branch from ending the call early.
    let part = |generator: &mut Generator| {
        Node::Observe(Node::Block(vec![Node::Block(generator.body(60, 2))]).into())
    };
    let mut parts: Vec<_> = (0..4).map(|_| part(generator)).collect();
    // With a long table and no inner loop, the hottest locals keep registers.
    if generator.is_interpreter {
        let table = Node::Table(vec![0; 50], generator.pair(2, 1));
        parts.insert(0, Node::Observe(Node::Block(vec![table]).into()));
    }
    parts.push(Node::BranchIf(0, generator.pair(2, 1)));
    let body = [Node::Loop(Node::Get(0).into(), 30, parts)];
    let mut text = format!(
        r#"(module (global $digest (mut i32) (i32.const 0)) (global $fuel (mut i32) (i32.const 0))
        (func $observe (param i32) (global.set $digest (i32.xor (i32.mul (global.get $digest) (i32.const 31)) (local.get 0))))
        (func $is_spent (result i32) (i32.eqz (global.get $fuel)) (global.set $fuel (i32.sub (global.get $fuel) (i32.const 1))))
        (func $tangle (param i32) (result i32) (local {}) (local $wide i64) {})
        (func (export "run") (param i32) (result i32 i32)
            (global.set $digest (i32.const 0)) (global.set $fuel (i32.const {FUEL}))
            (call $tangle (local.get 0)) (global.get $digest)))"#,
        "i32 ".repeat(LOCALS - 1),
        print(&body),
    );
    for argument in 0..12 {
        let mut evaluator = Evaluator { locals: [0; _], digest: 0, fuel: FUEL };
        evaluator.locals[0] = argument;
        let result = evaluator.all(&body).unwrap_or_else(|(_, value)| value);
        let wanted = format!("(i32.const {result}) (i32.const {})", evaluator.digest);
        write!(text, "\n(assert_return (invoke \"run\" (i32.const {argument})) {wanted})").unwrap();
    }
    text
}

#[test]
fn tangled_functions_agree_with_an_evaluator_in_any_arena() {
    agree_with_an_evaluator(Architecture::Riscv32, 40);
}

#[test]
fn they_do_on_the_other_targets_too() {
    for architecture in [Architecture::Riscv64, Architecture::Aarch64, Architecture::Hexagon] {
        agree_with_an_evaluator(architecture, 16);
    }
}

fn agree_with_an_evaluator(architecture: Architecture, modules: u64) {
    let mut device = Device::new(Board::new(architecture)).unwrap();
    if let Err(error) = device.board.emulator("image".as_ref()) {
        return host_tests::skip(&format!("{error:#}"));
    }
    let file = tempfile::Builder::new().suffix(".wast").tempfile().unwrap();
    std::fs::write(&file, (0..modules).map(script).collect::<Vec<_>>().join("\n")).unwrap();
    let script = Script::read(file.path()).unwrap();
    device.settings.arena_bytes = 12 << 10;
    let first = Input::Wasm(script.valid_modules().next().unwrap().1.to_vec());
    let mir = render(&device, &first, &Survey::take(&device, &first).unwrap(), View::Mir);
    assert!(mir.unwrap().contains("registerHomes"));
    for (arena_bytes, level) in [(8 << 10, 1), (8 << 10, 0), (12 << 10, 2), (64 << 10, 1)] {
        (device.settings.arena_bytes, device.settings.level) = (arena_bytes, level);
        let tally = script.run(&device).unwrap();
        assert_eq!(tally.failures, [""; 0], "on {architecture:?}, in an arena of {arena_bytes}");
        assert_eq!(tally.passed, 12 * modules as usize);
        assert!(
            tally.retries >= modules || arena_bytes > 8 << 10 || level == 0,
            "{}",
            tally.retries
        );
    }
}
