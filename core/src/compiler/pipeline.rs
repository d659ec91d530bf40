//! The passes as one table, and the pipeline that each level makes of its lines.

use crate::analysis::Shape;
use crate::arena::{Arena, Exhausted};
use crate::builder::{self, Method};
use crate::error::{Failure, Pass};
use crate::ir::{Form, Function};
use crate::target::{Backend, TargetPass};
use crate::{emit, lower, passes, quick};
use Run::{Hooked, Own, Plain, Shaped};

/// A pass's entry point. What it takes from the arena is released when it returns.
///
/// An optional pass that finds no room must fail before its first edit, or leave valid code and
/// set [`Function::did_less`].
#[derive(Clone, Copy)]
pub enum Run {
    Plain(fn(&mut Function, &mut Arena) -> Result<(), Failure>),
    /// It reads the graph or the loops.
    Shaped(fn(&mut Function, &Shape, &mut Arena) -> Result<(), Failure>),
    /// It calls the target's patterns or hooks.
    Hooked(fn(&mut Function, &Backend, &mut Arena) -> Result<(), Failure>),
    /// It is the target's own, if the target has one.
    Own(fn(&Backend) -> Option<TargetPass>),
}

/// At which levels a pass runs. At `-O0` built code needs fewer than text does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    Always,
    /// At `-O1` and `-O2`, and the code is still right without it.
    Optional,
    /// The same, but only at `-O2`.
    #[cfg(feature = "o2")]
    Thorough,
    OnlyOptimising,
    OnlyQuick,
}

impl Need {
    pub const fn is_optional(self) -> bool {
        !matches!(self, Self::Always | Self::OnlyOptimising | Self::OnlyQuick)
    }

    /// Whether `-O1` runs such a pass, or with `is_thorough` whether `-O2` does.
    const fn optimises(self, is_thorough: bool) -> bool {
        matches!(self, Self::Always | Self::Optional | Self::OnlyOptimising)
            || (is_thorough && self.is_optional())
    }
}

/// One line of the table.
#[derive(Clone, Copy)]
pub struct Stage {
    pub pass: Pass,
    /// The earliest and latest form that it accepts.
    pub takes: (Form, Form),
    /// The form that it leaves, if that is later than the one it got.
    pub leaves: Form,
    pub need: Need,
    pub run: Run,
}

macro_rules! stages {
    ($($(#[$condition:meta])* $pass:ident: $first:ident..=$last:ident => $leaves:ident, $need:ident, $run:expr;)*) => {
        &[$($(#[$condition])* Stage {
            pass: Pass::$pass,
            takes: (Form::$first, Form::$last),
            leaves: Form::$leaves,
            need: Need::$need,
            run: $run,
        }),*]
    };
}

/// The passes that turn IR into IR.
pub const STAGES: &[Stage] = stages! {
    #[cfg(feature = "vectors")]
    VectorLowering: Generic..=Generic => Generic, Always, Plain(lower::vectors::run);
    Combine: Generic..=Generic => Generic, Optional, Shaped(passes::combine::run);
    #[cfg(feature = "specialise")]
    BranchFolding: Generic..=Generic => Generic, Optional, Plain(passes::branch_folding::run);
    #[cfg(feature = "o2")]
    LoadForwarding: Generic..=Generic => Generic, Thorough, Shaped(passes::load_forwarding::run);
    #[cfg(feature = "o2")]
    Narrowing: Generic..=Generic => Generic, Thorough, Plain(passes::narrowing::run);
    #[cfg(feature = "o2")]
    Compaction: Generic..=Selected => Generic, Thorough, Plain(passes::compaction::run);
    #[cfg(feature = "o2")]
    LoopVersioning: Generic..=Generic => Generic, Thorough, Hooked(|it, backend, arena| passes::loop_versioning::run(it, backend.tuning(), arena));
    Legalizer: Generic..=Legal => Legal, Always, Plain(lower::legalizer::run);
    InstructionSelect: Legal..=Legal => Selected, Always,
        Hooked(|it, backend, arena| lower::select::run(it, &backend.patterns, arena));
    MachineCse: Generic..=Selected => Generic, Optional, Shaped(passes::machine_cse::run);
    Localizer: Generic..=Selected => Generic, OnlyOptimising, Plain(passes::localizer::run);
    MachineLicm: Selected..=Selected => Selected, Optional, Shaped(passes::machine_licm::run);
    MachinePeephole: Selected..=Selected => Selected, Optional, Own(|backend| backend.peephole);
    DeadCode: Generic..=Selected => Generic, Optional, Shaped(passes::dead_code::run);
    #[cfg(feature = "o2")]
    Scheduler: Selected..=Selected => Selected, Thorough, Hooked(|it, backend, arena| passes::scheduler::run(it, backend.tuning(), arena));
    PhiElimination: Selected..=Virtual => Virtual, Always, Shaped(passes::phi_elimination::run);
    RegisterCoalescer: Virtual..=Virtual => Virtual, Optional, Shaped(passes::coalescer::run);
    CopyHoisting: Selected..=Virtual => Selected, Optional, Shaped(passes::copy_hoisting::run);
    #[cfg(feature = "o2")]
    Pipeliner: Virtual..=Virtual => Virtual, Thorough, Own(|backend| backend.tuning().pipeline_loops);
    Regalloc: Virtual..=Virtual => Physical, OnlyOptimising, Shaped(passes::regalloc::run);
    RegallocFast: Virtual..=Virtual => Physical, OnlyQuick, ALLOCATE_ANY;
    MachineCp: Physical..=Framed => Physical, Optional, Plain(passes::machine_cp::run);
    Frame: Physical..=Physical => Framed, Always,
        Hooked(|it, backend, _| emit::frame::run(it, &backend.frames));
    LatePeephole: Framed..=Framed => Framed, Optional, Own(|backend| backend.late_peephole);
    BlockLayout: Physical..=Framed => Physical, Always,
        Hooked(|it, backend, arena| passes::block_layout::run(it, backend.invert_branch, arena));
    #[cfg(feature = "o2")]
    LoopTuning: Framed..=Framed => Framed, Thorough, Own(|backend| backend.tuning().tune_loops);
    AlignmentTests: Framed..=Framed => Framed, Optional,
        Own(|backend| backend.share_alignment_tests);
    Packetizer: Framed..=Framed => Framed, Always, Own(|backend| backend.packetize);
};

#[cfg(feature = "text")]
const ALLOCATE_ANY: Run = Shaped(quick::run_on_any);
#[cfg(not(feature = "text"))]
const ALLOCATE_ANY: Run = Plain(quick::run);

/// A bit for each optional pass.
pub(super) const OPTIONAL: u32 = {
    let (mut passes, mut index) = (0, 0);
    while index < STAGES.len() {
        let Stage { pass, need, .. } = STAGES[index];
        passes |= (need.is_optional() as u32) << pass as u32;
        index += 1;
    }
    passes
};

/// Makes what a [`Run::Shaped`] pass reads.
pub type ShapeFinder = for<'a> fn(&Function, &mut Arena<'a>) -> Result<Shape<'a>, Exhausted>;
const FIND_SHAPE: Option<ShapeFinder> = Some(|function, arena| Shape::new(function, arena));

/// All that differs between the levels. An image links only those that its compilers name.
pub(super) struct Pipeline {
    pub method: Method,
    pub find_shape: Option<ShapeFinder>,
    pub stages: &'static [Stage],
}

pub(super) static OPTIMISING: Pipeline = Pipeline {
    method: builder::IN_SSA,
    find_shape: FIND_SHAPE,
    stages: &optimising::<{ count_optimising(false) }>(false),
};

#[cfg(feature = "o2")]
pub(super) static THOROUGH: Pipeline = Pipeline {
    method: builder::IN_SSA.thorough(),
    find_shape: FIND_SHAPE,
    stages: &optimising::<{ count_optimising(true) }>(true),
};

/// `-O0`. The builder leaves it no phis, and its blocks in their final order.
pub(super) static QUICK: Pipeline = Pipeline {
    method: builder::IN_FRAME,
    find_shape: None,
    stages: &[
        #[cfg(feature = "vectors")]
        line(Pass::VectorLowering),
        line(Pass::Legalizer),
        line(Pass::InstructionSelect),
        Stage {
            takes: (Form::Selected, Form::Selected),
            run: Plain(quick::run),
            ..line(Pass::RegallocFast)
        },
        line(Pass::Frame),
        line(Pass::Packetizer),
    ],
};

/// `-O0` for a function that the builder did not make.
#[cfg(feature = "text")]
pub(super) static QUICK_FOR_TEXT: Pipeline = Pipeline {
    method: builder::IN_FRAME,
    find_shape: FIND_SHAPE,
    stages: &[
        #[cfg(feature = "vectors")]
        line(Pass::VectorLowering),
        line(Pass::Legalizer),
        line(Pass::InstructionSelect),
        line(Pass::PhiElimination),
        line(Pass::RegallocFast),
        line(Pass::Frame),
        line(Pass::BlockLayout),
        line(Pass::Packetizer),
    ],
};

const fn position(pass: Pass) -> usize {
    let mut index = 0;
    while STAGES[index].pass as u8 != pass as u8 {
        index += 1;
    }
    index
}

const fn line(pass: Pass) -> Stage {
    STAGES[position(pass)]
}

const fn count_optimising(is_thorough: bool) -> usize {
    let (mut count, mut index) = (0, 0);
    while index < STAGES.len() {
        count += STAGES[index].need.optimises(is_thorough) as usize;
        index += 1;
    }
    count
}

const fn optimising<const N: usize>(is_thorough: bool) -> [Stage; N] {
    let (mut stages, mut count, mut index) = ([STAGES[0]; N], 0, 0);
    while count < N {
        stages[count] = STAGES[index];
        count += STAGES[index].need.optimises(is_thorough) as usize;
        index += 1;
    }
    stages
}

impl Stage {
    /// The line of a pass that turns IR into IR.
    pub fn of(pass: Pass) -> Option<&'static Self> {
        STAGES.iter().find(|stage| stage.pass == pass)
    }

    pub fn accepts(&self, form: Form) -> bool {
        self.takes.0 <= form && form <= self.takes.1
    }

    /// Runs the pass in a scope of the arena, and advances the function's form.
    pub fn apply(
        &self,
        function: &mut Function,
        backend: &Backend,
        arena: &mut Arena,
    ) -> Result<(), Failure> {
        self.apply_with(function, backend, &mut None, FIND_SHAPE, &mut arena.scope())
    }

    /// The same, with a shape that it makes in the arena if it needs one and has none. The shape is
    /// good for later passes until [`Function::reshaped`] is set.
    pub fn apply_with<'a>(
        &self,
        function: &mut Function,
        backend: &Backend,
        shape: &mut Option<Shape<'a>>,
        find_shape: Option<ShapeFinder>,
        arena: &mut Arena<'a>,
    ) -> Result<(), Failure> {
        function.reshaped = false;
        match self.run {
            Run::Plain(run) => run(function, &mut arena.scope())?,
            Run::Hooked(run) => run(function, backend, &mut arena.scope())?,
            Run::Shaped(run) => {
                let shape = match shape {
                    Some(shape) => shape,
                    None => shape.insert(find_shape.ok_or(Failure::INTERNAL)?(function, arena)?),
                };
                run(function, shape, &mut arena.scope())?;
            }
            Run::Own(find) => {
                if let Some(run) = find(backend) {
                    run(function, &mut arena.scope())?;
                    function.reshaped = true;
                }
            }
        }
        function.form = function.form.max(self.leaves);
        Ok(())
    }
}
