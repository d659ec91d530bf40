//! Reads the binary format in place.

pub(crate) mod entries;
pub(crate) mod names;
pub(crate) mod opcode;
pub(crate) mod outline;
mod reader;
#[cfg(feature = "vectors")]
pub(crate) mod vectors;

pub(crate) use reader::Reader;
