//! Facts about a function that passes compute into their scratch memory.

mod dominators;
mod graph;
mod intervals;
mod loops;
mod physical_liveness;
mod shape;

pub use dominators::Dominators;
pub use graph::Graph;
pub use intervals::{BlockStart, Detail, Intervals, Life, Segment, Segments};
pub use loops::{Loop, Loops};
pub use physical_liveness::PhysicalLiveness;
pub use shape::Shape;
