//! What this build has. The code for the rest is left out of an image, and a module that does
//! without it compiles to the same bytes either way.

pub(crate) const EXCEPTIONS: bool = cfg!(feature = "exceptions");
pub(crate) const EXTENDED_CONSTANTS: bool = cfg!(feature = "extended-constants");
pub(crate) const FUEL: bool = cfg!(feature = "fuel");
pub(crate) const MULTI_MEMORY: bool = cfg!(feature = "multi-memory");
pub(crate) const TAIL_CALLS: bool = cfg!(feature = "tail-calls");
