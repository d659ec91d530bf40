//! Compiling functions that call each other into a code buffer.

use super::{Compiler, Request, Symbol};
use crate::builder::{Builder, Signature};
use crate::code::{CodeBuffer, Group, Member};
use crate::error::{Error, Failure, Pass};

impl Compiler {
    /// Compiles one function for each signature, and publishes all of them or none.
    ///
    /// The front end is given each member's index, under the rules of [`Self::compile`]. Members
    /// call each other by [`Builder::call_member`]. Each takes 20 bytes of the arena meanwhile.
    pub fn compile_group<'m>(
        &mut self,
        buffer: &mut CodeBuffer<'m>,
        signatures: &[Signature<'_>],
        mut front_end: impl FnMut(usize, &mut Builder<'_>),
    ) -> Result<Group<'m>, Error> {
        let mut draft = buffer.draft()?;
        let length = self.compile_group_into(draft.bytes(), signatures, &mut front_end)?;
        let group = Group::new(draft.publish(length)?, signatures.len(), self.target().is_native());
        #[cfg(feature = "positions")]
        let group = group.with_map(self.state.map_end);
        Ok(group)
    }

    /// Gives the length of the code.
    pub(crate) fn compile_group_into(
        &mut self,
        code: &mut [u8],
        signatures: &[Signature<'_>],
        front_end: &mut dyn FnMut(usize, &mut Builder<'_>),
    ) -> Result<usize, Error> {
        let mut attempt = |far| {
            let (mut session, mut arena) = self.session(code, &mut [], far);
            let full = |exhausted| Failure::from(exhausted).during(Pass::Build);
            session.symbols = arena.slice(signatures.len(), Symbol::NEW).map_err(full)?;
            let members = arena.slice(signatures.len(), Member::default()).map_err(full)?;
            for (index, (signature, member)) in signatures.iter().zip(&mut *members).enumerate() {
                let symbol = Some(index as u32);
                let request = Request { symbol, group: signatures, ..Request::new(*signature) };
                let compiled =
                    session.function(&mut arena, &request, &mut |it| front_end(index, it))?;
                *member = Member::new(compiled.entry, compiled.frame_bytes, signature);
            }
            for member in members {
                let appended = session.code.append_data(&member.to_bytes());
                appended.map_err(|failure| failure.during(Pass::Emit))?;
            }
            session.finish()
        };
        match attempt(false) {
            Err(Error::OutOfReach) => attempt(true),
            outcome => outcome,
        }
    }
}
