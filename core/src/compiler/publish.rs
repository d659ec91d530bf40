//! Compiling one function into a code buffer.

use super::{Compiled, Compiler, Request, Symbol};
use crate::builder::{Builder, Signature};
use crate::code::{CodeBuffer, Function};
use crate::error::Error;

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
        let Compiled { entry, end, frame_bytes, .. } =
            self.compile_into(draft.bytes(), signature, front_end)?;
        let code = draft.publish(end as usize)?;
        let function =
            Function::new(code, entry, frame_bytes, signature, self.target().is_native());
        #[cfg(feature = "positions")]
        let function = function.with_map(self.state.map_end);
        Ok(function)
    }

    pub(crate) fn compile_into(
        &mut self,
        code: &mut [u8],
        signature: &Signature<'_>,
        front_end: &mut dyn FnMut(&mut Builder<'_>),
    ) -> Result<Compiled, Error> {
        let request = Request { symbol: Some(0), ..Request::new(*signature) };
        let mut attempt = |far| {
            let mut symbols = [Symbol::NEW];
            let (mut session, mut arena) = self.session(code, &mut symbols, far);
            session.function(&mut arena, &request, front_end)
        };
        match attempt(false) {
            Err(Error::OutOfReach) => attempt(true),
            outcome => outcome,
        }
    }
}
