//! The workstation's integration tests, as one program so that it links once.

mod budget;
mod c_library;
mod checking;
mod code_buffer;
mod device;
mod examples;
mod folding;
mod front_ends;
mod generated;
mod images;
mod layers;
mod misuse;
mod packaging;
mod passes;
mod setup;
mod surface;
mod targets;
mod wasm;
