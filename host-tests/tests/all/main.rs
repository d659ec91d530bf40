//! The workstation's integration tests, as one program so that it links once.

mod setup;
mod targets;
