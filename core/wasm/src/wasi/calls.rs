//! What each call does with the guest's memory and the host.

use super::functions::{Call, List};
use super::memory::GuestMemory;
use super::{Clock, Errno, Stream, StreamKind, Wasi};

/// An `iovec` is a pointer and a length.
const VECTOR_BYTES: u32 = 8;
const DESCRIPTOR_STATUS_BYTES: u32 = 24;
const RIGHTS_OFFSET: u32 = 8;
const FILE_STATUS_BYTES: u32 = 64;
const FILE_TYPE_OFFSET: u32 = 16;
const CHARACTER_DEVICE: u64 = 2;
const RIGHT_TO_READ: u64 = 1 << 1;
const RIGHT_TO_WRITE: u64 = 1 << 6;
const RIGHTS_TO_STAT_AND_POLL: u64 = 1 << 21 | 1 << 27;

pub(super) struct Guest<'a> {
    pub memory: GuestMemory<'a>,
    pub host: &'a mut dyn Wasi,
}

pub(super) fn clock(number: u32) -> Result<Clock, Errno> {
    let all = [Clock::Real, Clock::Monotonic, Clock::Process, Clock::Thread];
    all.get(number as usize).copied().ok_or(Errno::INVAL)
}

fn stream(descriptor: u32) -> Result<Stream, Errno> {
    let all = [Stream::Input, Stream::Output, Stream::Error];
    all.get(descriptor as usize).copied().ok_or(Errno::BADF)
}

fn strings(host: &dyn Wasi, list: List) -> impl Iterator<Item = &[u8]> {
    (0..).map_while(move |index| match list {
        List::Arguments => host.argument(index),
        List::Variables => host.variable(index),
    })
}

/// How many strings a list has, and the bytes that they take with their final zeros.
fn sizes(host: &dyn Wasi, list: List) -> Result<(u32, u32), Errno> {
    let sizes = strings(host, list).try_fold((0, 0_u32), |(count, bytes), text| {
        Some((count + 1, bytes.checked_add(u32::try_from(text.len()).ok()?)?.checked_add(1)?))
    });
    sizes.ok_or(Errno::OVERFLOW)
}

impl Guest<'_> {
    pub fn answer(&mut self, call: Call, [a, b, c, d]: [u32; 4]) -> Result<(), Errno> {
        match call {
            Call::Strings(list) => self.copy_strings(list, a, b),
            Call::Sizes(list) => {
                let (count, bytes) = sizes(self.host, list)?;
                self.memory.bytes(b, 4)?;
                self.memory.set(a, 4, count.into())?;
                self.memory.set(b, 4, bytes.into())
            }
            Call::Resolution => self.memory.set(b, 8, self.host.resolution(clock(a)?)?),
            Call::Time => self.memory.set(c, 8, self.host.time(clock(a)?)?),
            Call::Close => self.open(a).and_then(|(stream, _)| self.host.close(stream)),
            Call::DescriptorStatus => {
                let (stream, file_type) = self.open(a)?;
                self.memory.set(b, DESCRIPTOR_STATUS_BYTES, file_type)?;
                let right = if stream == Stream::Input { RIGHT_TO_READ } else { RIGHT_TO_WRITE };
                self.memory.set(b + RIGHTS_OFFSET, 8, right | RIGHTS_TO_STAT_AND_POLL)
            }
            Call::FileStatus => {
                let (_, file_type) = self.open(a)?;
                self.memory.set(b, FILE_STATUS_BYTES, 0)?;
                self.memory.set(b + FILE_TYPE_OFFSET, 1, file_type)
            }
            Call::SetFlags => self.open(a).and(if b == 0 { Ok(()) } else { Err(Errno::NOTSUP) }),
            Call::Read | Call::Write => self.transfer(matches!(call, Call::Read), a, (b, c), d),
            Call::Poll => self.poll(a, b, c, d),
            Call::Exit | Call::Raise => Err(Errno::NOSYS),
            Call::Yield => Ok(()),
            Call::Random => self.host.random(self.memory.bytes(a, b)?),
            Call::Refused(errno) => self.open(a).and(Err(errno)),
            Call::Symlink => self.open(c).and(Err(Errno::NOTDIR)),
        }
    }

    /// The stream of a descriptor that is open, and its `filetype`.
    pub fn open(&self, descriptor: u32) -> Result<(Stream, u64), Errno> {
        let stream = stream(descriptor)?;
        let kind = self.host.stream_kind(stream).ok_or(Errno::BADF)?;
        Ok((stream, if kind == StreamKind::Terminal { CHARACTER_DEVICE } else { 0 }))
    }

    fn copy_strings(
        &mut self,
        list: List,
        mut pointers: u32,
        mut buffer: u32,
    ) -> Result<(), Errno> {
        let (count, bytes) = sizes(self.host, list)?;
        self.memory.check_array(pointers, count, 4)?;
        self.memory.bytes(buffer, bytes)?;
        for text in strings(self.host, list) {
            let length = u32::try_from(text.len()).or(Err(Errno::OVERFLOW))?;
            self.memory.set(pointers, 4, buffer.into())?;
            self.memory.bytes(buffer, length)?.copy_from_slice(text);
            self.memory.set(buffer + length, 1, 0)?;
            (pointers, buffer) = (pointers + 4, buffer + length + 1);
        }
        Ok(())
    }

    /// The buffer that the `iovec` at an address describes.
    fn vector(memory: &mut GuestMemory<'_>, address: u32) -> Result<(u32, u32), Errno> {
        let both = memory.get(address, VECTOR_BYTES)?;
        Ok((both as u32, (both >> 32) as u32))
    }

    /// Reads or writes. A read fills only one buffer, since a second could wait with bytes in hand.
    fn transfer(
        &mut self,
        reads: bool,
        descriptor: u32,
        (vectors, count): (u32, u32),
        result: u32,
    ) -> Result<(), Errno> {
        let (Self { memory, host }, stream) = (self, stream(descriptor)?);
        if reads != (stream == Stream::Input) {
            return Err(Errno::BADF);
        }
        memory.bytes(result, 4)?;
        memory.check_array(vectors, count, VECTOR_BYTES)?;
        let addresses = (0..count).map(|index| vectors + index * VECTOR_BYTES);
        let mut wanted_bytes = 0_u32;
        for address in addresses.clone() {
            let (start, length) = Self::vector(memory, address)?;
            memory.bytes(start, length)?;
            wanted_bytes = wanted_bytes.checked_add(length).ok_or(Errno::INVAL)?;
        }
        let mut total = 0;
        for address in addresses {
            let (start, length) = Self::vector(memory, address)?;
            if length == 0 {
                continue;
            }
            let buffer = memory.bytes(start, length)?;
            let moved = match if reads { host.read(buffer) } else { host.write(stream, buffer) } {
                Ok(moved) => moved.min(length as usize) as u32,
                Err(errno) if total == 0 => return Err(errno),
                Err(_) => 0,
            };
            total += moved;
            if reads || moved < length {
                break;
            }
        }
        memory.set(result, 4, total.into())
    }
}
