//! Compiled code keeps the platform's C convention, as rustc and clang understand it.

mod arguments;
mod distance;
mod full;
mod peers;
mod probe;
mod sentinels;

use thimble_core::arena::Arena;
use thimble_core::code::{CodeBuffer, CodeSlot};
use thimble_core::compiler::{Request, Session, Symbol};
use thimble_core::{Builder, Compiler, Error, Level, Options, Signature, Target};
use thimble_firmware::native::{Architecture as Native, PLATFORM};

const LEVELS: [Level; 3] = [Level::O0, Level::O1, Level::O2];

fn code_space() -> &'static mut [u8] {
    thimble_firmware::memory::take_code_space().expect("each test has a boot of its own")
}

/// A compiler, and memory that each piece of code has to itself while it runs.
struct Jit<'m> {
    compiler: Compiler,
    memory: &'m mut [u8],
    far: bool,
}

impl<'m> Jit<'m> {
    fn new(target: impl Into<Target>, level: Level, memory: &'m mut [u8]) -> Self {
        let options = Options::new().level(level).verify_each(true);
        Self { compiler: Compiler::new(target, options).unwrap(), memory, far: false }
    }

    /// Publishes what `compile` writes, and gives `run` the addresses of the entries that it names.
    fn session<const N: usize, R>(
        &mut self,
        compile: impl FnOnce(&mut Session, &mut Arena) -> Result<[u32; N], Error>,
        run: impl FnOnce([usize; N]) -> R,
    ) -> Result<R, Error> {
        let (mut slots, mut symbols) = ([CodeSlot::new()], [Symbol::NEW; N]);
        let mut buffer = CodeBuffer::new(self.memory, &mut slots, &PLATFORM);
        let mut draft = buffer.draft().unwrap();
        let (mut session, mut arena) = self.compiler.session(draft.bytes(), &mut symbols, self.far);
        let entries = compile(&mut session, &mut arena)?;
        let length_bytes = session.finish()?;
        let code = draft.publish(length_bytes).unwrap();
        Ok(run(entries.map(|entry| code.address() + entry as usize)))
    }

    /// The same for one function, which must compile.
    fn function<R>(
        &mut self,
        signature: Signature,
        build: &mut dyn FnMut(&mut Builder),
        run: impl FnOnce(usize) -> R,
    ) -> R {
        let compile = |session: &mut Session, arena: &mut Arena| {
            Ok([session.function(arena, &Request::new(signature), build)?.entry])
        };
        let outcome = self.session(compile, |[address]| run(address));
        outcome.unwrap_or_else(|error| panic!("{signature:?}: {error}\n{}", self.compiler.report()))
    }
}
