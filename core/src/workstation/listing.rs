//! What the compiler makes of one function, as text.

use super::assembly::{Assembly, Names};
use super::{compile_to_fit, watch};
use crate::builder::{Builder, Signature};
use crate::compiler::{Compiler, Observer};
use crate::error::{Error, Pass};
use crate::ir::{Function, InstId};
use crate::target::Target;
use crate::text;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;
use core::ops::Range;

/// A function or adapter, with its data.
#[derive(Clone, Debug, Default)]
pub struct Placed {
    /// No two are alike.
    pub name: String,
    /// Its code and data.
    pub bytes: Range<usize>,
    /// Where it is called. Tables may come before that.
    pub entry: usize,
}

/// A function's code, with its MIR after each pass and its assembly. [`Compiler::list`] makes one,
/// and `thimble_targets::object_file` wraps it for a disassembler.
pub struct Listing {
    target: Target,
    code: Vec<u8>,
    assembly: Assembly,
    /// For each region, its text after each pass that ran.
    mir: Vec<Vec<(Pass, String)>>,
    instructions: Vec<Range<usize>>,
}

impl Compiler {
    /// Compiles as [`Self::compile`] does, to the same bytes, but for reading and not for running.
    pub fn list(
        &mut self,
        name: &str,
        signature: &Signature<'_>,
        mut front_end: impl FnMut(&mut Builder<'_>),
    ) -> Result<Listing, Error> {
        // The text quotes bytes that are only final once the last region has been linked.
        let (compiled, code) = compile_to_fit(|code| {
            let compiled = self.compile_into(code, signature, &mut front_end)?;
            Ok((compiled, compiled.end as usize))
        })?;
        let placed =
            Placed { name: name.into(), bytes: 0..code.len(), entry: compiled.entry as usize };
        let (target, mut room) = (*self.target(), alloc::vec![0; 4 * code.len() + 4096]);
        let (assembly, mir, instructions) = Default::default();
        let listing = Listing { target, code, assembly, mir, instructions };
        let recorder = Recorder { listing, names: [(0, name.into())].into(), placed };
        let work =
            |compiler: &mut Self| compiler.compile_into(&mut room, signature, &mut front_end);
        Ok(watch(self, recorder, work)?.1.listing)
    }
}

impl Listing {
    /// The function's code and read-only data.
    pub fn bytes(&self) -> &[u8] {
        &self.code
    }

    /// Writes the assembly. A comment gives each instruction's offset, and the
    /// [position](Builder::set_position) of the operation that it came from.
    pub fn write_assembly(&self, out: &mut dyn fmt::Write) -> fmt::Result {
        out.write_str(&self.assembly.text)
    }

    /// Writes the MIR as a pass left it, or would have if it did not run: one document for each
    /// region.
    pub fn write_mir(&self, after: Pass, out: &mut dyn fmt::Write) -> fmt::Result {
        self.mir.iter().try_for_each(|region| {
            let latest = region.iter().rfind(|(pass, _)| *pass as u8 <= after as u8);
            out.write_str(latest.map_or("", |(_, text)| text))
        })
    }

    /// What an object file needs: the target, the function, and which bytes are instructions.
    #[doc(hidden)]
    pub fn layout(&self) -> (&Target, &Placed, &[Range<usize>]) {
        (&self.target, &self.assembly.function, &self.instructions)
    }
}

impl fmt::Debug for Listing {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_tuple("Listing").field(&self.assembly.function.name).finish()
    }
}

struct Recorder {
    listing: Listing,
    names: Names,
    placed: Placed,
}

impl Observer for Recorder {
    fn begin_function(&mut self, _: Option<u32>, _: u32) {
        let Listing { target, assembly, mir, instructions, .. } = &mut self.listing;

        *assembly = Assembly::new(self.placed.clone(), target.backend(), |position| {
            format!("at {position}")
        });
        (*mir, *instructions) = Default::default();
    }

    fn end_function(&mut self, _: bool) {
        self.listing.assembly.data_up_to(&self.listing.code, self.listing.code.len());
    }

    fn after_pass(&mut self, pass: Pass, function: &Function, _: usize) {
        let Listing { assembly, mir, .. } = &mut self.listing;
        if pass == Pass::Emit {
            // By now its literals are data outside it, and its text could not be read back.
            assembly.region += 1;
            return;
        }
        let mut text = String::new();
        // A target that was built without its syntax has no text.
        let _ = text::print(function, &assembly.region_name(), &mut text);
        match mir.last_mut() {
            Some(region) if pass != Pass::Build => region.push((pass, text)),
            _ => mir.push([(pass, text)].into()),
        }
    }

    fn wants_listing(&self) -> bool {
        true
    }

    fn placed(&mut self, function: &Function, id: InstId, offset: u32, size_bytes: u32) {
        let Listing { code, assembly, instructions, .. } = &mut self.listing;
        let bytes = offset as usize..(offset + size_bytes) as usize;
        assembly.instruction(function, id, bytes.clone(), &self.names, code);
        match instructions.last_mut() {
            Some(last) if last.end == bytes.start => last.end = bytes.end,
            _ => instructions.push(bytes),
        }
    }
}
