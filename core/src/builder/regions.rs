//! Cutting a function into regions, and handing each to the sink.
//!
//! Regions meet only at labels, where every live variable is in its home in the frame. A function
//! that was cut gets its prologue and epilogue last, when the frame is known: see [`super::entry`].

use super::control::{LabelTable, State};
use super::variables::{Exit, Region, Start, VariableData};
use super::{Builder, Label, RegionSink, Request, Sizing, Type, Variable, dominance};
use crate::arena::{Arena, Exhausted, List};
use crate::emit::Symbol;
use crate::error::{Failure, Misuse, Pass};
use crate::ir::generic::{G_BR, G_BRINDIRECT, REGION_ENTRIES};
use crate::ir::{Block, Entry, Function, Inst, InstId, Kind, ObjectKind, Place, Reg, linked};
use crate::machine::Description;

/// The labels that every function starts with, for use if it is cut.
pub(super) const BODY_LABEL: u16 = 0;
pub(super) const EPILOGUE_LABEL: u16 = 1;
pub(super) const RESERVED_LABELS: usize = 2;
/// Those two, and the two that lead into and out of a region.
const OWN_LABELS: usize = 4;

/// Whether a variable may be read after a branch to a label, or with `None` after the cut itself.
pub(super) type Liveness<'l> = dyn FnMut(Variable, Option<Label>) -> bool + 'l;

impl<'a> Builder<'a> {
    /// Runs a front end once, and compiles what it builds. Gives the entry's offset and the frame's size.
    #[inline(never)]
    pub(crate) fn run(
        (target, step): (&'a Description, Option<&'a dyn Fn() -> bool>),
        sink: &'a mut dyn RegionSink,
        sizing: &'a mut Sizing,
        request: &Request<'a>,
        arena: Arena<'a>,
        front_end: &mut dyn FnMut(&mut Builder),
    ) -> Result<(u32, u32), (Failure, Pass)> {
        let mut builder = Builder {
            order: List::default(),
            function: Function::without_tables(target),
            result: request.signature.result().map(|result| result.kind(target)),
            #[cfg(feature = "full-calls")]
            signature: request.signature,
            function_tag: sink.new_tag(),
            scratch: arena,
            variables: List::default(),
            labels: LabelTable::default(),
            end: InstId::NONE,
            chain_start: 0,
            weight: 0,
            region_tag: 0,
            regions: 0,
            last_region: None,
            kept_code_bytes: 0,
            onward_address: Reg::NONE,
            clears_frame: false,
            check_dominance: !request.trusted,
            own_symbol: request.symbol,
            failure: None,
            #[cfg(feature = "specialise")]
            specialises: request.specialises,
            #[cfg(feature = "specialise")]
            facts: Default::default(),
            group: request.group,
            #[cfg(feature = "images")]
            externals: request.externals,
            #[cfg(feature = "positions")]
            position: None,
            sink,
            sizing,
        };
        if linked::CONVENTIONS {
            builder.function.step = step;
        }
        builder.begin(request).map_err(|exhausted| (exhausted.into(), Pass::Build))?;
        #[cfg(feature = "vectors")]
        builder.refuse_vectors_in(&request.signature);
        #[cfg(feature = "full-calls")]
        builder.receive_parameters();
        front_end(&mut builder);
        // What is found from here on lies with no one operation.
        builder.set_position(u32::MAX);
        let entry = builder.finish();
        if linked::CONVENTIONS && request.describes_frame {
            builder.describe_frame();
        }
        builder.sizing.last_weight = builder.weight;
        #[cfg(feature = "positions")]
        if let position @ Some(_) = builder.function.positions.blamed() {
            builder.sizing.details.position = position;
        }
        if linked::CONVENTIONS && builder.kept_code_bytes != 0 {
            // Were regions to grow again, the next attempt could fail in the same place.
            builder.sizing.recovers = false;
        }
        builder.failure.map_or(Ok((entry, builder.function.frame.total_bytes)), Err)
    }

    /// Takes the tables, and opens the first region.
    #[inline(never)]
    fn begin(&mut self, request: &Request) -> Result<(), Exhausted> {
        let (arena, sizing, types) =
            (&mut self.scratch, &mut *self.sizing, request.signature.parameters());
        let parameters = arena.slice(types.len(), Kind::I32)?;
        for (kind, parameter) in parameters.iter_mut().zip(types) {
            *kind = parameter.kind(self.function.target);
        }
        self.variables = arena.list(sizing.variables.saturating_add(types.len()))?;
        self.labels.take_tables(sizing.labels.saturating_add(OWN_LABELS), arena)?;
        #[cfg(feature = "workstation")]
        {
            self.specialises &= !sizing.is_simulated;
        }
        #[cfg(feature = "specialise")]
        if self.specialises && sizing.method.keeps_facts {
            self.facts = super::specialise::Facts::new(arena)?;
        }
        let capacity = sizing.fit(arena.free_bytes())?;
        self.order = arena.list(capacity.blocks)?;
        self.function.take_tables(capacity, arena)?;
        #[cfg(feature = "positions")]
        if sizing.maps {
            self.function.positions.keep_in_arena(capacity.instructions, arena)?;
        }
        self.sink.prepare(&mut self.function);
        self.function.parameters = parameters;
        self.function.frame.outgoing_bytes = sizing.outgoing_bytes;
        self.function.set_convention(&request.convention);
        for &parameter in types {
            self.variable(if parameter.narrowness().is_some() { Type::I32 } else { parameter });
        }
        for _ in [BODY_LABEL, EPILOGUE_LABEL] {
            self.label();
        }
        self.open_region();
        let body = self.new_block();
        self.place(body);
        Ok(())
    }
}

impl Builder<'_> {
    /// How full the region is, in percent. At 100 it is time to cut.
    pub fn fullness(&mut self) -> usize {
        self.sizing.front_end_cuts = true;
        self.weight * 100 / self.sizing.region_weight
    }

    /// Whether it is time to cut.
    #[inline]
    pub fn is_full(&mut self) -> bool {
        self.sizing.front_end_cuts = true;
        self.weight >= self.sizing.region_weight
    }

    /// About how many simple operations an empty region takes.
    pub fn region_capacity(&self) -> usize {
        self.sizing.region_weight
    }

    /// How many cases of a [`Self::switch`] an empty region takes, wherever they go.
    pub fn switch_capacity(&self) -> usize {
        (self.sizing.region_weight / 8).max(4)
    }

    /// Calls [`Self::cut`] if the region is full, and says whether it did.
    pub fn cut_if_full(&mut self) -> bool {
        let full = self.is_full();
        if full {
            self.cut();
        }
        full
    }

    /// Compiles what has been built so far, and frees its memory for what follows.
    ///
    /// Every [`Value`](super::Value) becomes stale. Variables, labels, stack slots and data last.
    /// Variables cross the cut through the frame, so a cut inside a hot loop slows it down.
    pub fn cut(&mut self) {
        self.cut_with(&mut |_, _| true);
    }

    /// As [`Self::cut`], but stores only the variables for which `is_live` says that they may be
    /// read before they are next set: after a branch to the label, or with `None` after the cut.
    pub fn cut_with(&mut self, is_live: &mut dyn FnMut(Variable, Option<Label>) -> bool) {
        let onward = self.end_region(is_live);
        self.open_region();
        self.bind(onward);
    }

    /// Compiles the region, and gives the label at which control goes on.
    #[inline]
    pub(super) fn end_region(&mut self, is_live: &mut Liveness) -> Label {
        if self.has_failed() {
            return Label::NONE;
        }
        if self.regions == 0 {
            self.function.epilogue_label = Some(EPILOGUE_LABEL);
            self.function.blocks[self.order[1].index()].label = Some(BODY_LABEL);
        }
        let onward = self.label();
        self.jump(onward);
        self.close_region(onward, &mut |variable, label| {
            is_live(variable, label.filter(|&label| label != onward))
        });
        onward
    }

    /// Gives the offset of the function's entry.
    fn finish(&mut self) -> u32 {
        if !linked::CONVENTIONS || self.last_region.is_none() {
            self.close_last_region(&mut |_, _| true);
        }
        match self.function.epilogue_label {
            None => self.last_region.unwrap_or(0),
            Some(_) => self.add_prologue_and_epilogue(),
        }
    }

    pub(super) fn close_last_region(&mut self, is_live: &mut Liveness) {
        self.require(!self.is_reachable(), Misuse::MissingReturn);
        let labels = &self.labels;
        let dangling = labels.rows.iter().zip(labels.symbols.iter()).skip(RESERVED_LABELS).any(
            |(row, &symbol)| {
                row.state == State::Unbound && (row.block != Block::NONE || symbol != Symbol::NEW)
            },
        );
        self.require(!dangling, Misuse::UnboundLabel);
        self.last_region = Some(self.close_region(Label::NONE, is_live));
    }

    pub(super) fn open_region(&mut self) {
        if self.has_failed() {
            return;
        }
        self.function.clear();
        self.order.clear();
        self.weight = 0;
        self.region_tag = self.sink.new_tag();
        // The first becomes `Frame::LOCALS`.
        for kind in [ObjectKind::Local, ObjectKind::Incoming] {
            let added = self.function.add_object(kind, 0, 0);
            self.keep(added);
        }
        let entry = self.new_block();
        self.place(entry);
        self.chain_start = 1;
        self.end = InstId::NONE;
    }

    /// Gives the offset of the region's code. The last region has no `onward` label.
    #[inline(never)]
    fn close_region(&mut self, onward: Label, is_live: &mut Liveness) -> u32 {
        if self.failure.is_none() {
            let connected = self.connect(onward, is_live);
            self.keep(connected);
        }
        // A region that nothing enters has no code.
        let is_entered = self.function.blocks.len() > 1;
        #[cfg(feature = "specialise")]
        self.join_entry_and_body();
        let start = if is_entered { self.compile_region() } else { 0 };
        for index in RESERVED_LABELS..self.labels.rows.len() {
            let row = &mut self.labels.rows[index];
            match row.state {
                State::Free => {}
                #[cfg(feature = "full-calls")]
                State::TailExit => {}
                State::Entered | State::SealedOuterLoop => self.labels.free(index),
                State::Unbound => row.block = Block::NONE,
                State::Loop | State::OuterLoop => {
                    (row.block, row.state) = (Block::NONE, State::OuterLoop)
                }
            }
        }
        start
    }

    #[inline(never)]
    pub(super) fn compile_region(&mut self) -> u32 {
        #[cfg(feature = "full-calls")]
        self.send_tail_calls_to_exits();
        if self.has_failed() {
            return 0;
        }
        let (function, labels) = (&mut self.function, &mut *self.labels.symbols);
        function.objects[0].size_bytes = function.frame.local_bytes;
        let first = self.regions == 0;
        self.regions += 1;
        let compiled =
            self.sink.compile_region(function, &mut self.scratch, labels, self.sizing, first);
        self.failure = compiled.err();
        compiled.unwrap_or(0)
    }

    /// Gives the region its exits and entries, puts its blocks in order, and resolves its variables.
    #[inline(never)]
    fn connect(&mut self, onward: Label, is_live: &mut Liveness) -> Result<(), Failure> {
        let more_follows = onward != Label::NONE;
        let (function, mut scratch) = (&mut self.function, self.scratch.scope());
        let leaves = |row: &super::control::LabelData| match row.state {
            State::Free | State::Entered => false,
            State::Loop => more_follows,
            _ => row.block != Block::NONE,
        };
        let mut exits = scratch.list(self.labels.rows.iter().filter(|row| leaves(row)).count())?;
        let stand_ins =
            scratch.table(if more_follows { function.blocks.len() } else { 0 }, Block::NONE)?;
        for (index, row) in self.labels.rows.iter().enumerate().filter(|(_, row)| leaves(row)) {
            let block = match row.state {
                State::Loop => {
                    // Later regions will branch to an open loop's header, so this one must go the
                    // same way.
                    function.blocks[row.block].label = Some(index as u16);
                    stand_ins[row.block] = function.add_block()?;
                    stand_ins[row.block]
                }
                _ => row.block,
            };
            let is_indirect =
                linked::JUMP_ROWS && index == onward.index() && self.onward_address != Reg::NONE;
            let jump = match is_indirect {
                true => Inst::new(G_BRINDIRECT, [self.onward_address], 0)
                    .with_list(function.pool.len(), 0),
                false => jump_to_label(index as u16),
            };
            function.insert(function.end(block), jump)?;
            let position = Block(self.order.push(block)? as u16);
            let label = (row.state != State::SealedOuterLoop).then(|| self.labels.handle(index));
            exits.push(Exit { block: position, label })?;
        }
        if function.blocks.len() > stand_ins.len() && more_follows {
            for block in function.block_ids() {
                function.change_successors(block, &mut |next| match stand_ins[next] {
                    Block::NONE => next,
                    exit => exit,
                });
            }
        }
        link_entries(function, &self.order, self.regions == 0)?;
        function.reorder_blocks(&self.order, &mut scratch)?;
        if function.blocks.len() == 1 {
            return Ok(());
        }
        // A function of one block after its entry has nothing to get wrong.
        let is_straight =
            cfg!(feature = "specialise") && function.blocks.len() == 2 && self.regions == 0;
        let has_unreachable = self.check_dominance
            && !is_straight
            && dominance::check(function, &mut scratch.scope())?;
        let start = match (self.regions, more_follows) {
            (0, false) => Start::WholeFunction,
            (0, true) => Start::FirstRegion,
            _ => Start::LaterRegion,
        };
        #[cfg(feature = "specialise")]
        if start == Start::WholeFunction && self.facts.are_kept() {
            super::promotion::run(function, &mut self.variables, &mut scratch.scope())?;
        }
        let region = &mut Region { start, exits: &exits, is_live };
        let resolve = self.sizing.method.resolve_variables;
        resolve(function, &mut self.variables, region, &mut scratch.scope())?;
        self.variables.iter_mut().for_each(VariableData::forget_notes);
        if has_unreachable {
            dominance::remove_unreachable(function, &mut scratch)?;
        }
        Ok(())
    }
}

pub(super) fn jump_to_label(label: u16) -> Inst {
    Inst::new(G_BR, [], 0).with_place(Place::Label(label.into()))
}

/// Ends the entry block with a way to each block that control can come in by. SSA construction
/// relies on those having no other predecessor.
fn link_entries(function: &mut Function, order: &[Block], is_first: bool) -> Result<(), Failure> {
    let start = function.pool.len();
    for block in order {
        if function.blocks[block.index()].label.is_some() {
            function.push_entry(Entry::edge(Reg::NONE, *block))?;
        }
    }
    let terminator = match function.pool[start..] {
        [] if is_first => Inst::new(G_BR, [], order.get(1).map_or(0, |body| body.0.into())),
        // Whatever the region holds is dead, and is about to be deleted.
        [] => Inst::new(G_BR, [], 0).with_place(Place::Trap(0)),
        [only] => {
            function.blocks[0].label = function.blocks[only.block().index()].label.take();
            Inst::new(G_BR, [], only.block().0.into())
        }
        _ => Inst::new(REGION_ENTRIES, [], 0).with_list(start, function.pool.len() - start),
    };
    function.insert(function.end(Block::ENTRY), terminator).map(drop)
}
