//! The stubs that branches to a trap go to. Each is followed by its trap's code.
//!
//! A trap that [pauses](crate::ir::Convention::pauses) has a stub before that one, followed by the
//! distance from there back to the code after its branch.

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

    /// Gives the offset of the stub for the next branch, and any new bytes to `write`. The code
    /// after the branch starts `back_bytes` before the first stub.
    pub fn place(&mut self, code: u32, back_bytes: u32, write: &mut Sink) -> Result<u32, Failure> {
        let (function, convention) = (self.function, self.function.convention());
        let (unwinds, pauses) = (convention.traps_unwind, convention.pauses(code));
        let mut bytes = Encoding::new();
        match self.last {
            Some((last_code, offset)) if last_code == code && !pauses => return Ok(offset),
            None if unwinds => self.finish(&mut bytes, Stub::Unwind, None, write)?,
            _ => {}
        }
        let offset = self.size_bytes;
        if pauses {
            (self.encoder.stub)(function.target, Stub::Pause, &mut bytes);
            bytes.word((back_bytes + offset + bytes.len() as u32).wrapping_neg());
            self.flush(&mut bytes, write)?;
        }
        // A backtrace needs the caller, which is in the frame only after a prologue has saved it.
        if unwinds
            && (convention.stack_overflow_code == Some(code)
                || !function.frame.written.touches(function.target.machine.link))
        {
            (self.encoder.stub)(function.target, Stub::KeepLink, &mut bytes);
        }
        let distance = -((self.size_bytes + bytes.len() as u32) as i32);
        let stub = if unwinds { Stub::Trap(distance) } else { Stub::Halt };
        self.finish(&mut bytes, stub, Some(code), write)?;
        self.last = Some((code, offset));
        Ok(offset)
    }

    fn finish(
        &mut self,
        bytes: &mut Encoding,
        stub: Stub,
        code: Option<u32>,
        write: &mut Sink,
    ) -> Result<(), Failure> {
        (self.encoder.stub)(self.function.target, stub, bytes);
        code.into_iter().for_each(|code| bytes.word(code));
        self.flush(bytes, write)
    }

    fn flush(&mut self, bytes: &mut Encoding, write: &mut Sink) -> Result<(), Failure> {
        self.size_bytes += bytes.len() as u32;
        let written = write(bytes);
        bytes.clear();
        written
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
            again.place(code, 0, &mut |bytes| {
                let data_bytes = if core::mem::take(&mut unwinds) { 0 } else { size_of::<u32>() };
                listing(function, InstId::NONE, offset, (bytes.len() - data_bytes) as u32);
                offset += bytes.len() as u32;
                Ok(())
            })?;
        }
        Ok(())
    }
}
