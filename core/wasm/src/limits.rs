//! The largest modules that are accepted. Going past a limit gives a [`Cause`](crate::Cause) that
//! names it. Below these limits, what a function needs must still fit the compiler's arena.
//! A later version may raise them.

/// Bytes in a module.
pub const MODULE_BYTES: usize = (1 << 27) - 1;
/// Function types.
pub const TYPES: usize = 10_000;
/// Functions, imported ones included.
pub const FUNCTIONS: usize = 40_000;
/// Tables, imported ones included.
pub const TABLES: usize = 100;
/// Linear memories, imported ones included.
pub const MEMORIES: usize = 100;
/// Tags, imported ones included.
pub const TAGS: usize = 100_000;
/// Clauses of one `try_table`.
pub const CATCHES: usize = 1_000;
/// Operators in a constant expression.
pub const CONSTANT_OPERATORS: usize = 256;
/// Values that a constant expression holds at once.
pub const CONSTANT_OPERANDS: usize = 64;
/// Globals, imported ones included.
pub const GLOBALS: usize = 100_000;
/// Exports.
pub const EXPORTS: usize = 10_000;
/// Element segments, and likewise data segments.
pub const SEGMENTS: usize = 100_000;
/// Parameters of a function or block, and likewise its results.
pub const PARAMETERS: usize = 1_000;
/// Locals of a function, its parameters included.
pub const LOCALS: usize = 50_000;
/// Blocks, loops and `if`s inside one another.
pub const NESTING: usize = 10_000;
/// Values on a function's operand stack.
pub const OPERANDS: usize = 10_000;
/// Elements in a table.
pub const TABLE_ELEMENTS: usize = 10_000_000;
/// Bytes in a linear memory.
pub const MEMORY_BYTES: usize = (1 << 31) - 1;
