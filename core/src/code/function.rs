//! A function that was built, compiled and published.

use super::entry::{Parameters, Returned, Shape, TypedFunction};
use super::{Code, CodeBuffer};
use crate::compiler::{Compiled, Request, Symbol};
use crate::{Builder, Compiler, Error, Signature};

/// Owns a compiled function's code, which stays callable until this is dropped.
#[derive(Debug)]
pub struct Function<'m> {
    code: Code<'m>,
    entry_offset: u32,
    frame_bytes: u32,
    shape: Shape,
    is_native: bool,
}

impl Compiler {
    /// Compiles what `front_end` builds, and publishes it in `buffer`.
    ///
    /// The front end may be run several times, and must build the same function each time. After
    /// an error nothing has been published, and the compiler is ready for the next function.
    pub fn compile<'m>(
        &mut self,
        buffer: &mut CodeBuffer<'m>,
        signature: &Signature<'_>,
        mut front_end: impl FnMut(&mut Builder<'_>),
    ) -> Result<Function<'m>, Error> {
        self.compile_erased(buffer, signature, &mut front_end)
    }

    fn compile_erased<'m>(
        &mut self,
        buffer: &mut CodeBuffer<'m>,
        signature: &Signature<'_>,
        front_end: &mut dyn FnMut(&mut Builder<'_>),
    ) -> Result<Function<'m>, Error> {
        let mut draft = buffer.draft()?;
        let request = Request { symbol: Some(0), ..Request::new(*signature) };
        let mut attempt = |far| {
            let mut symbols = [Symbol::NEW];
            let (mut session, mut arena) = self.session(draft.bytes(), &mut symbols, far);
            session.function(&mut arena, &request, front_end)
        };
        let Compiled { entry, end, frame_bytes, .. } = match attempt(false) {
            Err(Error::OutOfReach) => attempt(true),
            outcome => outcome,
        }?;
        Ok(Function {
            code: draft.publish(end as usize)?,
            entry_offset: entry,
            frame_bytes,
            shape: Shape::of(signature),
            is_native: self.target().is_native(),
        })
    }
}

impl<'m> Function<'m> {
    /// A way to call the function, if it has these types and was compiled for this machine.
    ///
    /// `Arguments` is a tuple, and `Output` is `()` for a function without a result.
    pub fn typed<Arguments: Parameters, Output: Returned>(
        &self,
    ) -> Result<TypedFunction<'_, Arguments, Output>, Error> {
        if !self.is_native {
            return Err(Error::WrongTarget);
        }
        TypedFunction::new(self.address(), self.shape).ok_or(Error::WrongSignature)
    }

    /// Where to call the function, in the platform's C convention, until it is dropped or moved.
    pub fn address(&self) -> usize {
        self.code.address() + self.entry_offset as usize
    }

    /// Whether `address` lies in the function's code or data, for a fault handler or a profiler.
    pub fn contains(&self, address: usize) -> bool {
        self.code.offset_of(address).is_some()
    }

    /// The function's code and read-only data.
    pub fn bytes(&self) -> &[u8] {
        self.code.bytes()
    }

    /// The stack that one call takes, not counting the functions that it calls.
    pub fn frame_bytes(&self) -> usize {
        self.frame_bytes as usize
    }

    /// Moves the code into the largest free range of a buffer, which may be the one it is in.
    ///
    /// An [`address`](Self::address) taken earlier is void afterwards. After an error nothing has moved.
    pub fn move_code<'buffer: 'm>(
        &mut self,
        buffer: &mut CodeBuffer<'buffer>,
    ) -> Result<(), Error> {
        self.code = buffer.copy(self.code.bytes())?;
        Ok(())
    }
}
