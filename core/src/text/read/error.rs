//! Why a text was refused, and where.

use alloc::string::String;
use core::fmt;

/// A text that is not in the subset, or is not MIR at all.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReadError {
    /// Counted from 1, as is the column.
    pub line: u32,
    pub column: u32,
    pub message: String,
}

impl fmt::Display for ReadError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}: {}", self.line, self.column, self.message)
    }
}

impl core::error::Error for ReadError {}

/// The reader passes slices of the text around, so a slice is also a position.
pub struct Refusal<'t> {
    pub at: &'t str,
    pub message: String,
}

pub type Reading<'t, T> = Result<T, Refusal<'t>>;

/// Gives an `Err` that points at a slice of the text.
macro_rules! refuse {
    ($at:expr, $($message:tt)*) => {
        Err($crate::text::read::error::Refusal { at: $at, message: alloc::format!($($message)*) })
    };
}
pub(super) use refuse;

/// Where a slice of `text` starts in it.
pub fn offset_in(text: &str, slice: &str) -> usize {
    slice.as_ptr().addr().saturating_sub(text.as_ptr().addr()).min(text.len())
}

/// Finds lines and columns. Any of LF, CRLF and CR ends a line.
pub struct LineTable<'t> {
    text: &'t str,
    starts: alloc::vec::Vec<usize>,
}

impl<'t> LineTable<'t> {
    pub fn new(text: &'t str) -> Self {
        let breaks = text.match_indices(['\n', '\r']).map(|(at, _)| at);
        let ends = breaks.filter(|&at| !text[at..].starts_with("\r\n")).map(|at| at + 1);
        Self { text, starts: core::iter::once(0).chain(ends).collect() }
    }

    pub fn locate(&self, slice: &str) -> (u32, u32) {
        let offset = offset_in(self.text, slice);
        let line = self.starts.partition_point(|&start| start <= offset);
        let before = self.text.get(self.starts[line - 1]..offset).unwrap_or_default();
        (line as u32, before.chars().count() as u32 + 1)
    }
}
