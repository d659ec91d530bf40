//! Counts of what a campaign has covered.

use std::ops::AddAssign;

use thimble_core::Statistics;

macro_rules! tally {
    ($($(#[$about:meta])* $field:ident,)*) => {
        /// Apart from the first two, these count only cases that passed.
        #[derive(Clone, Copy, Debug, Default)]
        pub struct Tally { $($(#[$about])* pub $field: u64,)* }

        impl AddAssign for Tally {
            fn add_assign(&mut self, other: Self) {
                $(self.$field += other.$field;)*
            }
        }
    };
}

tally! {
    failed,
    /// Cases that ran for too long, or did not fit a small arena.
    discarded,
    cases,
    /// Generated ones, without the harness's.
    functions,
    code_bytes,
    /// Cases with a function in several regions.
    cut,
    /// Cases that were retried, or lost an optimisation, for lack of memory.
    stepped_down,
    runs,
    trapped_runs,
    /// Programs for which the device ran the workstation's code.
    shipped,
    /// Forms of programs that were interpreted.
    interpreted,
    /// Modules that did real work before their first trap.
    working,
    /// Modules in which `loop-versioning` took a check out.
    versioned,
}

impl Tally {
    /// One case, as far as compiling it tells.
    pub(crate) fn of(statistics: Statistics) -> Self {
        Self {
            cases: 1,
            code_bytes: statistics.code_bytes.into(),
            cut: (statistics.regions > statistics.functions).into(),
            stepped_down: (statistics.retries + statistics.degraded_functions() > 0).into(),
            ..Self::default()
        }
    }
}
