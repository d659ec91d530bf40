//! The stubs that branches to a trap go to. Each is followed by its trap's code.

use super::{Encoder, Encoding, Listing, Sink, Stub};
use crate::error::Failure;
use crate::ir::{Function, InstId};

/// Lays the stubs out in the order of their branches. If traps unwind, they all call one
/// more stub, which comes first and does that.
pub struct TrapStubs<'t, 'f> {
    function: &'t Function<'f>,
    encoder: &'t Encoder,
    pub size_bytes: u32,
    /// The last stub's code and offset. Neighbours with one code share a stub.
    last: Option<(u32, u32)>,
}

impl<'t, 'f> TrapStubs<'t, 'f> {
    pub fn new(function: &'t Function<'f>, encoder: &'t Encoder) -> Self {
        Self { function, encoder, size_bytes: 0, last: None }
    }

    /// Gives the offset of the stub for the next branch, and any new bytes to `write`.
    pub fn place(&mut self, code: u32, write: &mut Sink) -> Result<u32, Failure> {
        let unwinds = self.function.convention().traps_unwind;
        match self.last {
            Some((last_code, offset)) if last_code == code => return Ok(offset),
            None if unwinds => self.add(Stub::Unwind, None, write)?,
            _ => {}
        }
        let offset = self.size_bytes;
        let stub = if unwinds { Stub::Trap(-(offset as i32)) } else { Stub::Halt };
        self.add(stub, Some(code), write)?;
        self.last = Some((code, offset));
        Ok(offset)
    }

    fn add(&mut self, stub: Stub, code: Option<u32>, write: &mut Sink) -> Result<(), Failure> {
        let mut bytes = Encoding::new();
        (self.encoder.stub)(self.function.target, stub, &mut bytes);
        code.into_iter().for_each(|code| bytes.word(code));
        self.size_bytes += bytes.len() as u32;
        write(&bytes)
    }

    /// Lists the stubs, which start at `offset`, for the branches to these traps.
    pub fn list(
        function: &Function,
        encoder: &Encoder,
        listing: &mut Listing,
        mut offset: u32,
        codes: impl Iterator<Item = u32>,
    ) -> Result<(), Failure> {
        let mut again = TrapStubs::new(function, encoder);
        for code in codes {
            let mut unwinds = again.last.is_none() && function.convention().traps_unwind;
            again.place(code, &mut |bytes| {
                let data_bytes = if core::mem::take(&mut unwinds) { 0 } else { size_of::<u32>() };
                listing(function, InstId::NONE, offset, (bytes.len() - data_bytes) as u32);
                offset += bytes.len() as u32;
                Ok(())
            })?;
        }
        Ok(())
    }
}
