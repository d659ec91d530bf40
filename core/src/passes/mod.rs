//! The passes. Each header says what the pass requires, guarantees and costs.

mod accesses;
pub mod block_layout;
#[cfg(feature = "specialise")]
pub mod branch_folding;
pub mod coalescer;
pub mod combine;
pub mod copy_hoisting;
pub mod dead_code;
pub mod localizer;
pub mod machine_cp;
pub mod machine_cse;
pub mod machine_licm;
pub mod phi_elimination;
pub mod regalloc;
mod values;
