//! A cursor over a module's bytes, with a sticky error.
//!
//! The first failure is kept and the cursor jumps to the end, where every read gives zero. So
//! callers check once, and code that reads validated bytes does not check at all.

use crate::Cause;
use crate::error::Refusal;
use crate::pace::Pace;

#[derive(Clone)]
pub(crate) struct Reader<'a> {
    /// From the start of the module to the end of what is being read.
    bytes: &'a [u8],
    pub position: usize,
    /// The start of the operator or entry being read, which [`Self::refuse`] blames.
    pub mark: usize,
    failure: Option<Refusal>,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8], position: usize) -> Self {
        Self { bytes, position, mark: position, failure: None }
    }

    pub fn end(&self) -> usize {
        self.bytes.len()
    }

    pub fn remaining(&self) -> usize {
        self.end().saturating_sub(self.position)
    }

    /// The bytes that remain.
    pub fn rest(&self) -> &'a [u8] {
        self.bytes.get(self.position..).unwrap_or_default()
    }

    pub fn failed(&self) -> bool {
        self.failure.is_some()
    }

    pub fn status(&self) -> Result<(), Refusal> {
        self.failure.map_or(Ok(()), Err)
    }

    /// The status of a reader that should have used up its bytes.
    #[inline(never)]
    pub fn finish(&mut self) -> Result<(), Refusal> {
        if self.remaining() != 0 {
            self.fail_at(Cause::SectionSize, self.position);
        }
        self.status()
    }

    #[cold]
    #[inline(never)]
    fn fail_at(&mut self, cause: Cause, offset: usize) {
        self.failure.get_or_insert(Refusal { cause, offset: offset as u32 });
        self.position = self.end();
    }

    /// Blames the byte that was just read.
    #[cold]
    #[inline(never)]
    pub fn reject(&mut self, cause: Cause) {
        self.fail_at(cause, self.position.saturating_sub(1));
    }

    /// Blames the marked operator or entry.
    #[cold]
    #[inline(never)]
    pub fn refuse(&mut self, cause: Cause) {
        self.fail_at(cause, self.mark);
    }

    #[inline(always)]
    pub fn require(&mut self, holds: bool, cause: Cause) {
        if !holds {
            self.refuse(cause);
        }
    }

    pub fn peek(&self) -> u8 {
        self.bytes.get(self.position).copied().unwrap_or(0)
    }

    #[inline(always)]
    pub fn next_byte(&mut self) -> Option<u8> {
        let byte = *self.bytes.get(self.position)?;
        self.position += 1;
        Some(byte)
    }

    #[inline(never)]
    pub fn byte(&mut self) -> u8 {
        self.next_byte().unwrap_or_else(|| {
            self.fail_at(Cause::UnexpectedEnd, self.end());
            0
        })
    }

    pub fn take(&mut self, length: usize) -> &'a [u8] {
        let Some(taken) = self.bytes.get(self.position..).and_then(|rest| rest.get(..length))
        else {
            self.fail_at(Cause::UnexpectedEnd, self.end());
            return &[];
        };
        self.position += length;
        taken
    }

    /// A little-endian integer of `length` bytes.
    pub fn fixed(&mut self, length: usize) -> u64 {
        self.take(length).iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
    }

    #[inline(never)]
    pub fn u32(&mut self) -> u32 {
        match self.bytes.get(self.position) {
            Some(&byte @ ..0x80) => {
                self.position += 1;
                byte.into()
            }
            _ => self.long_32(false),
        }
    }

    pub fn index(&mut self) -> usize {
        self.u32() as usize
    }

    #[inline(never)]
    pub fn i32(&mut self) -> i32 {
        match self.bytes.get(self.position) {
            Some(&byte @ ..0x80) => {
                self.position += 1;
                i32::from(byte) << 25 >> 25
            }
            _ => self.long_32(true) as i32,
        }
    }

    #[inline(never)]
    fn long_32(&mut self, signed: bool) -> u32 {
        let (mut value, mut shift) = (0, 0);
        while shift < 28 {
            let byte = self.byte();
            value |= u32::from(byte & 0x7f) << shift;
            shift += 7;
            if byte < 0x80 {
                let negative = signed && byte >= 0x40;
                return if negative { value | u32::MAX << shift } else { value };
            }
        }
        let last = if signed { self.last_byte(0x78, 0x78) } else { self.last_byte(0x70, 0) };
        value | u32::from(last) << 28
    }

    pub fn i64(&mut self) -> i64 {
        let (mut value, mut shift) = (0, 0);
        while shift < 63 {
            let byte = self.byte();
            value |= i64::from(byte & 0x7f) << shift;
            shift += 7;
            if byte < 0x80 {
                return if byte >= 0x40 { value | -1 << shift } else { value };
            }
        }
        value | i64::from(self.last_byte(0x7f, 0x7f)) << 63
    }

    /// The last byte that an integer may have, whose `spare` bits are zero or else `negative`.
    fn last_byte(&mut self, spare: u8, negative: u8) -> u8 {
        let byte = self.byte();
        if byte >= 0x80 {
            self.reject(Cause::IntegerTooLong);
        } else if byte & spare != 0 && byte & spare != negative {
            self.reject(Cause::IntegerTooLarge);
        }
        byte
    }

    /// The length of a vector. Every item takes a byte at least, so it is never more than remain.
    pub fn count(&mut self) -> usize {
        let start = self.position;
        let count = self.index();
        if count > self.remaining() {
            self.fail_at(Cause::Length, start);
            return 0;
        }
        count
    }

    /// Bytes that follow their length.
    pub fn sized(&mut self) -> &'a [u8] {
        let length = self.count();
        self.take(length)
    }

    /// A reader of the bytes that follow their length.
    pub fn part(&mut self) -> Self {
        let length = self.sized().len();
        Self::new(self.bytes.get(..self.position).unwrap_or_default(), self.position - length)
    }

    /// Checks that `count` names lie ahead, and stays where it is if they do.
    pub fn check_names(&mut self, count: usize, pace: &Pace<'_>) {
        const PIECE_BYTES: usize = 1024;
        let start = self.position;
        for _ in 0..count {
            let (name_start, mut rest) = (self.position, self.sized());
            while !rest.is_empty() {
                // A piece that ends inside a character leaves that to the next.
                let piece = rest.get(..PIECE_BYTES).unwrap_or(rest);
                let valid = str::from_utf8(piece).map_or_else(|it| it.valid_up_to(), str::len);
                if valid == 0 || !pace.spend(valid / 8) {
                    return self.fail_at(Cause::Utf8, name_start);
                }
                rest = rest.get(valid..).unwrap_or_default();
            }
        }
        if self.failure.is_none() {
            self.position = start;
        }
    }
}
