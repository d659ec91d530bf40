//! The code that the builder writes itself: the ways into and out of a cut function.

use super::regions::{BODY_LABEL, EPILOGUE_LABEL, jump_to_label};
use super::variables::VariableData;
use super::{Access, Builder, Type};
use crate::error::{Failure, Resource};
use crate::ir::generic::*;
use crate::ir::{Block, Frame, Inst, IntCondition, Reg, linked};

/// With more homes than this to clear, a loop clears all the locals.
const FEW_HOMES: usize = 32;
const WORDS_A_ROUND: u32 = 4;

impl Builder<'_> {
    /// Adds two small regions to a function that was cut. The first builds the frame, gives the
    /// variables' homes their first values and jumps to the body; the second returns.
    #[inline(never)]
    pub(super) fn add_prologue_and_epilogue(&mut self) -> u32 {
        self.function.epilogue_label = None;
        // The loop that clears the locals must not clear this region's spills.
        self.function.frame.spill_area = (0, 0);
        self.open_region();
        if self.failure.is_none() {
            let filled = self.fill_homes();
            self.keep(filled);
        }
        let entry = self.compile_region();

        self.add_epilogue(EPILOGUE_LABEL, &Inst::new(G_RETURN, [], 0).with_list(0, 0));
        #[cfg(feature = "full-calls")]
        self.add_tail_exits();
        entry
    }

    /// Adds a region that frees the frame and leaves by `exit`, if any jump waits for its label.
    #[inline(always)]
    pub(super) fn add_epilogue(&mut self, label: u16, exit: &Inst) {
        if !self.labels.symbols.get(usize::from(label)).is_some_and(|it| it.is_awaited()) {
            return;
        }
        self.open_region();
        if self.failure.is_none() {
            self.function.blocks[0].label = Some(label);
            self.end = self.function.end(Block::ENTRY);
            self.append_from(exit);
            if linked::FULL_CALLS && exit.opcode == G_TAIL_CALL_INDIRECT {
                self.function.live_in = self.function.target.call_clobbered;
            }
        }
        self.compile_region();
    }

    #[inline(never)]
    pub(super) fn describe_frame(&mut self) {
        let frame = &self.function.frame;
        let word = frame.total_bytes | u32::from(frame.link_depth_bytes) << 24;
        if !self.has_failed() {
            let written = self.sink.code().append(&word.to_le_bytes());
            self.keep(written);
        }
    }

    fn fill_homes(&mut self) -> Result<(), Failure> {
        let is_wanted = |data: &VariableData| {
            data.flags & (VariableData::LOADED | VariableData::FILLED_EARLY) == VariableData::LOADED
        };
        let parameters = self.function.parameters.len();
        let zeroed = self.variables.iter().skip(parameters).filter(|data| is_wanted(data));
        let zeros: usize = zeroed.map(|data| if data.kind.is_vector() { 4 } else { 1 }).sum();
        let few = zeros <= FEW_HOMES.min(self.sizing.region_weight / 4)
            && !(linked::CONVENTIONS && self.clears_frame);
        self.end = self.function.end(Block::ENTRY);
        if !few {
            self.clear_locals()?;
        }
        for index in 0..self.variables.len() {
            let mut data = self.variables[index];
            if is_wanted(&data) && (few || index < parameters || data.register_home().is_some()) {
                let value = match index < parameters {
                    true => data.initial_value(&mut self.function, index)?,
                    false if data.kind.is_vector() => self.constant_of(data.kind, 0).register,
                    false => self.constant_of(data.kind.integer(), 0).register,
                };
                let store = data.access(&mut self.function, G_STORE, value)?;
                self.append(store);
            }
        }
        self.append(jump_to_label(BODY_LABEL));
        Ok(())
    }

    /// The loop keeps its pointer in the frame, since `-O0` has no phis.
    fn clear_locals(&mut self) -> Result<(), Failure> {
        let pointer = self.kind(Type::Ptr);
        let (word, round) = (pointer.bytes(), WORDS_A_ROUND * pointer.bytes());
        let bytes = self.function.frame.reserve(word, round);
        let bytes = bytes.ok_or(Failure::full(Resource::Frame))? as i32;
        let access = Access::new(Type::Ptr);
        let limit = self.compute(pointer, G_FRAME_INDEX, [Frame::LOCALS, Reg::NONE], bytes);
        let first = self.compute(pointer, G_FRAME_INDEX, [Frame::LOCALS, Reg::NONE], 0);
        self.store(access, limit, first);
        let (body, after) = (self.function.add_block()?, self.function.add_block()?);
        self.jump_to(body);
        self.place(body);

        let address = self.load(access, limit);
        let zero = self.constant_of(pointer.integer(), 0).register;
        for offset in (0..WORDS_A_ROUND).map(|index| (index * word) as i32) {
            self.append(Inst::access(G_STORE, zero, address.register, offset, word));
        }
        let step = self.constant_of(pointer.integer(), round.into()).register;
        let next = self.compute(pointer, G_ADD, [address.register, step], 0);
        self.store(access, limit, next);
        let more = self.compare(IntCondition::NotEqual, next, limit);
        self.append(Inst::new(G_BRCOND, [more.register], body.0.into()));
        self.jump_to(after);
        self.place(after);
        Ok(())
    }
}
