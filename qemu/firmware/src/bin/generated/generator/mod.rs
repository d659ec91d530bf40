//! Generated cases. The device and the workstation both compile these files, so that one seed
//! gives one program on both.

mod addresses;
pub mod build;
mod expressions;
mod generate;
pub mod program;
pub mod random;
pub mod wire;
