//! The passes. Each header says what the pass requires, guarantees and costs.

mod accesses;
pub mod block_layout;
#[cfg(feature = "specialise")]
pub mod branch_folding;
pub mod coalescer;
pub mod combine;
#[cfg(feature = "o2")]
pub mod compaction;
pub mod copy_hoisting;
pub mod dead_code;
#[cfg(feature = "o2")]
pub mod load_forwarding;
pub mod localizer;
#[cfg(feature = "o2")]
pub mod loop_versioning;
pub mod machine_cp;
pub mod machine_cse;
pub mod machine_licm;
#[cfg(feature = "o2")]
pub mod narrowing;
pub mod phi_elimination;
pub mod regalloc;
#[cfg(feature = "o2")]
pub mod scheduler;
mod values;
