//! Compiles built functions into an image.

use super::group::{CONTRACT, Member, shape};
use super::{Header, ImageWriter, Kind, Pages};
use crate::arena::{Arena, Exhausted};
use crate::builder::{Builder, Request, Signature, Type, Value};
use crate::compiler::{Compiler, Outlet, Session, Symbol};
use crate::error::{Error, Failure, ImageError, Pass};
use crate::ir::{Convention, Units};

struct Job<'j> {
    externals: &'j [(&'j str, usize)],
    signatures: &'j [Signature<'j>],
    front_end: &'j mut dyn FnMut(usize, &mut Builder<'_>),
}

impl Compiler {
    /// Compiles one function for each signature, as [`Self::compile_group`] does, into an image. Gives
    /// its length. A single function is a group of one.
    ///
    /// `externals` names every address that the front end gives to [`Builder::external`]. The image
    /// keeps only the names, so on a workstation any distinct numbers will do. Each member takes 24
    /// bytes of the arena meanwhile.
    ///
    /// # Errors
    ///
    /// The sink hears of nothing unless all the functions compile.
    pub fn save_group(
        &mut self,
        writer: ImageWriter<'_>,
        externals: &[(&str, usize)],
        signatures: &[Signature<'_>],
        mut front_end: impl FnMut(usize, &mut Builder<'_>),
    ) -> Result<usize, Error> {
        u16::try_from(externals.len()).or(Err(ImageError::TooLarge))?;
        let ((pages, window), front_end) = (writer.split()?, &mut front_end);
        let job = &mut Job { externals, signatures, front_end };
        match job.write(self, &pages, window, false) {
            Err(Error::OutOfReach) => job.write(self, &pages, window, true),
            outcome => outcome,
        }
    }
}

fn no_room(exhausted: Exhausted) -> Error {
    Failure::from(exhausted).during(Pass::Build)
}

impl Job<'_> {
    fn write(
        &mut self,
        compiler: &mut Compiler,
        pages: &Pages<'_>,
        window: &mut [u8],
        far: bool,
    ) -> Result<usize, Error> {
        let (count, write_code) = (self.signatures.len(), |bytes: &[u8]| pages.write_code(bytes));
        let (mut session, mut arena) = compiler.session(window, &mut [], far);
        session
            .set_outlet(Outlet::Measuring, arena.slice(2 * count, Symbol::NEW).map_err(no_room)?);
        let members = arena.slice(count, Member::default()).map_err(no_room)?;
        self.compile(&mut session, &mut arena, members)?;

        let mut header = Header::new(&session.summary(), Kind::Group, CONTRACT);
        let name_bytes = self.externals.iter().map(|(name, _)| 4 + name.len() as u64).sum::<u64>();
        let table_bytes = (8 + count * Member::BYTES) as u64 + name_bytes;
        header.table_bytes = table_bytes.try_into().or(Err(ImageError::TooLarge))?;
        pages.begin(header)?;
        if let Some(code) = session.kept_code() {
            pages.write(code)?;
        } else {
            session.start_writing(&write_code);
            self.compile(&mut session, &mut arena, members)?;
            session.require_length(header.code_bytes)?;
        }
        pages.end_part()?;

        let write_number = |number: usize| pages.write(&(number as u32).to_le_bytes());
        [count, self.externals.len()].into_iter().try_for_each(write_number)?;
        members.iter().try_for_each(|member| pages.write(&member.to_bytes()))?;
        for (name, _) in self.externals {
            write_number(name.len())?;
            pages.write(name.as_bytes())?;
        }
        Ok(pages.finish()?)
    }

    fn compile(
        &mut self,
        session: &mut Session<'_>,
        arena: &mut Arena<'_>,
        members: &mut [Member],
    ) -> Result<(), Error> {
        let (group, context) = (self.signatures, session.target().machine.context);
        let convention = Convention {
            pinned: Units::of(context),
            context,
            helper_table: Some(0),
            ..Convention::C
        };
        for (index, (signature, member)) in group.iter().zip(members).enumerate() {
            let (symbol, externals) = (Some(index as u32), Some(self.externals));
            let request =
                Request { symbol, group, convention, externals, ..Request::new(*signature) };
            let body = session.function(arena, &request, &mut |it| (self.front_end)(index, it))?;

            let (arena, own) = (&mut arena.scope(), signature.parameters());
            let arguments = arena.slice(own.len(), Value::NONE).map_err(no_room)?;
            let parameters = arena.slice(1 + own.len(), Type::Ptr).map_err(no_room)?;
            parameters[1..].copy_from_slice(own);
            let symbol = Some((group.len() + index) as u32);
            let request =
                Request { symbol, group, ..Request::new(signature.with_parameters(parameters)) };
            let wrapper = session.function(arena, &request, &mut |builder| {
                let bindings = builder.parameter(0);
                builder.save_and_pin(context, bindings);
                for (position, argument) in arguments.iter_mut().enumerate() {
                    *argument = builder.parameter(1 + position);
                }
                pass_on(builder, index, signature, arguments);
            })?;
            let frame_bytes = body.frame_bytes + wrapper.frame_bytes;
            *member = Member { entry_offset: wrapper.entry, frame_bytes, shape: shape(signature) };
        }
        Ok(())
    }
}

/// Calls a member, and returns what it does.
fn pass_on(
    builder: &mut Builder<'_>,
    member: usize,
    signature: &Signature<'_>,
    arguments: &[Value],
) {
    #[cfg(feature = "full-calls")]
    if signature.second_result().is_some() {
        let [first, second] = builder.call_pair(crate::builder::Callee::Member(member), arguments);
        return builder.ret_pair(first, second);
    }
    let result = builder.call_member(member, arguments);
    builder.ret(result.filter(|_| signature.result().is_some()));
}
