//! Writes a scheduled loop.
//!
//! ```text
//! preheader, tests ─► prologue ─► kernel ─► epilogue ─► exit
//!              └────► the loop as it was, cold ─────────┘
//! ```

use super::body::{Body, MOST_POINTERS};
use super::dependences::{Dependences, Doubt};
use super::schedule::Schedule;
use crate::hexagon::instructions::*;
use thimble_core::arena::Arena;
use thimble_core::error::Failure;
use thimble_core::ir::generic::COPY;
use thimble_core::ir::{Block, Function, Inst, Opcode, Place, Reg, flag};

/// The pipeline takes fewer rounds than this, so that rounds times strides do not wrap.
const MOST_ROUNDS: i32 = 1 << 20;

struct Writer<'w, 'f> {
    function: &'w mut Function<'f>,
    body: &'w Body<'w>,
    schedule: &'w Schedule<'w>,
    /// The steps in the kernel's order: by packet, and within one in the order in which they ran.
    order: &'w [u8],
    /// The block that is being filled.
    block: Block,
}

#[inline(never)]
pub fn write(
    function: &mut Function,
    body: &Body,
    schedule: &Schedule,
    dependences: &Dependences,
    scratch: &mut Arena,
) -> Result<(), Failure> {
    let mut order = scratch.list(body.steps.len())?;
    for packet in 0..schedule.interval {
        for stage in (0..schedule.stages).rev() {
            let mut steps = (0..body.steps.len())
                .filter(|&it| (schedule.packet(it), schedule.stage(it)) == (packet, stage));
            steps.try_for_each(|step| order.push(step as u8).map(drop))?;
        }
    }
    let old_blocks = function.blocks.len() as u16;
    function.remove(function.last(body.preheader));
    let writer = &mut Writer { function, body, schedule, order: &order, block: body.preheader };
    writer.tests(dependences)?;
    let keeps_original = writer.block != body.preheader;
    writer.pipeline(dependences.loads_are_free)?;

    let original = body.header.0..body.latch.0 + 1;
    original.clone().for_each(|block| function.blocks[Block(block)].cold = true);
    let kept = if keeps_original { original.start } else { original.end };
    let mut layout = scratch.list(function.blocks.len())?;
    let blocks =
        (0..original.start).chain(old_blocks..function.blocks.len() as u16).chain(kept..old_blocks);
    blocks.map(Block).try_for_each(|block| layout.push(block).map(drop))?;
    function.reorder_blocks(&layout, scratch)
}

impl Writer<'_, '_> {
    fn add(&mut self, inst: Inst) -> Result<(), Failure> {
        self.function.insert(self.function.end(self.block), inst).map(drop)
    }

    fn define<const N: usize>(
        &mut self,
        opcode: Opcode,
        uses: [Reg; N],
        immediate: i32,
    ) -> Result<Reg, Failure> {
        let mut inst =
            Inst::new(opcode, [self.function.new_register_in(row(opcode).classes[0])?], immediate);
        inst.slots[1..=N].copy_from_slice(&uses);
        self.add(inst).map(|()| inst.result())
    }

    fn next_block(&mut self) -> Result<(), Failure> {
        let next = self.function.add_block()?;
        self.function.append_jump(core::mem::replace(&mut self.block, next), next).map(drop)
    }

    /// Goes to the loop as it was, by one of the two conditional jumps.
    fn give_up(&mut self, jump: Opcode, predicate: Reg) -> Result<(), Failure> {
        self.add(Inst::new(jump, [predicate], 0).with_place(Place::Block(self.body.header)))?;
        self.next_block()
    }

    fn tests(&mut self, dependences: &Dependences) -> Result<(), Failure> {
        let (counter, stages) = (self.body.counter, i32::from(self.schedule.stages));
        let stride = |pointer: u8| self.body.pointers[usize::from(pointer)].stride;
        let drifts =
            dependences.doubts.iter().any(|doubt| stride(doubt.stores) != stride(doubt.loads));
        if drifts && self.body.rounds.is_none_or(|rounds| rounds >= MOST_ROUNDS as usize) {
            let spare = self.define(A2_addi, [counter], -stages)?;
            let is_unfit = self.define(C2_cmpgtui, [spare], MOST_ROUNDS)?;
            self.give_up(J2_jumpt, is_unfit)?;
        } else if stages > 1 && self.body.rounds.is_none() {
            let is_enough = self.define(C2_cmpgtui, [counter], stages - 1)?;
            self.give_up(J2_jumpf, is_enough)?;
        }
        dependences.doubts.iter().try_for_each(|&doubt| self.test_overlap(doubt))
    }

    /// Gives up if a load could read what a store has written up to a round of the pipeline earlier.
    fn test_overlap(&mut self, doubt: Doubt) -> Result<(), Failure> {
        let body = self.body;
        let [stores, loads] = [doubt.stores, doubt.loads].map(|it| body.pointers[usize::from(it)]);
        let through = |pointer: u8, kind: u16| {
            let steps = body.steps.iter().enumerate();
            steps.filter(move |(_, it)| {
                body.pointer_of(it) == Some(pointer.into()) && row(it.opcode).has(kind)
            })
        };
        // The distances from the loads' pointer to the stores', in the store's round, at which two meet.
        let (mut lowest, mut highest) = (i32::MAX, i32::MIN);
        for (earlier, store) in through(doubt.stores, flag::STORES) {
            for (later, load) in through(doubt.loads, flag::LOADS) {
                let bytes = |inst: &Inst| i32::from(row(inst.opcode).access_bytes);
                for rounds in [i32::from(later < earlier), self.schedule.stages.into()] {
                    let level = load
                        .immediate
                        .wrapping_sub(store.immediate)
                        .wrapping_add(rounds * loads.stride);
                    lowest = lowest.min(level.saturating_sub(bytes(store) - 1));
                    highest = highest.max(level.saturating_add(bytes(load) - 1));
                }
            }
        }
        // That distance changes by this in each round. Turned round if need be, it grows.
        let drift = stores.stride - loads.stride;
        let (ahead, behind, last) = if drift < 0 {
            (loads, stores, lowest.wrapping_neg())
        } else {
            (stores, loads, highest)
        };
        let distance = self.define(A2_sub, [ahead.register, behind.register], 0)?;
        let to_go = self.define(A2_subri, [distance], last)?;
        let width = highest.wrapping_sub(lowest);
        let are_apart = match drift {
            0 => self.define(C2_cmpgtui, [to_go], width)?,
            _ => {
                let travel = self.define(M2_mpysip, [body.counter], drift.abs())?;
                let reach = self.define(A2_addi, [travel], width)?;
                self.define(C2_cmpgtu, [to_go, reach], 0)?
            }
        };
        self.give_up(J2_jumpf, are_apart)
    }

    /// Writes the stages in a range as they are in the pipeline's round with this number, with each
    /// pointer this far from where it was as round 0 began.
    fn round(
        &mut self,
        number: i32,
        stages: core::ops::Range<u8>,
        moved: &[i32],
    ) -> Result<(), Failure> {
        for step in self
            .order
            .iter()
            .map(|&step| usize::from(step))
            .filter(|&it| stages.contains(&self.schedule.stage(it)))
        {
            self.add(self.placed(step, number, moved))?;
        }
        Ok(())
    }

    fn placed(&self, step: usize, number: i32, moved: &[i32]) -> Inst {
        let mut inst = self.body.steps[step];
        if let Some((pointer, moved)) =
            self.body.pointer_of(&inst).and_then(|it| self.body.pointers.get(it).zip(moved.get(it)))
        {
            inst.immediate +=
                (number - i32::from(self.schedule.stage(step))) * pointer.stride - moved;
        }
        inst
    }

    fn pipeline(&mut self, loads_are_free: bool) -> Result<(), Failure> {
        let (body, stages) = (self.body, self.schedule.stages);
        let first_full = i32::from(stages) - 1;
        let mut moved = [0; MOST_POINTERS];
        for number in 0..first_full {
            self.round(number, 0..number as u8 + 1, &moved)?;
        }
        // Each pointer is moved so that its last access in the kernel has no offset, and can step it.
        let last_access = |pointer| {
            self.order
                .iter()
                .rposition(|&it| body.pointer_of(&body.steps[usize::from(it)]) == Some(pointer))
        };
        let lasts: [Option<usize>; MOST_POINTERS] = core::array::from_fn(last_access);
        for (index, pointer) in body.pointers.iter().enumerate().filter(|it| it.1.stride != 0) {
            let step = lasts[index].and_then(|it| self.order.get(it)).ok_or(Failure::INTERNAL)?;
            moved[index] = self.placed(usize::from(*step), first_full, &moved).immediate;
            if moved[index] != 0 {
                self.add(Inst::new(A2_addi, [pointer.register; 2], moved[index]))?;
            }
        }
        if stages > 1 {
            self.add(Inst::new(A2_addi, [body.counter; 2], -first_full))?;
        }

        self.next_block()?;
        self.function.blocks[self.block].describe_counted(loads_are_free);
        for (position, &step) in self.order.iter().enumerate() {
            self.add(self.placed(step.into(), first_full, &moved))?;
            for (pointer, _) in body
                .pointers
                .iter()
                .zip(lasts)
                .filter(|(it, last)| it.stride != 0 && *last == Some(position))
            {
                self.add(Inst::new(A2_addi, [pointer.register; 2], pointer.stride))?;
            }
        }
        let [decrement, compare, branch] = body.control;
        [decrement, compare, branch.with_place(Place::Block(self.block))]
            .into_iter()
            .try_for_each(|inst| self.add(inst))?;

        self.next_block()?;
        for finished in 1..stages {
            self.round(first_full + i32::from(finished) - 1, finished..stages, &moved)?;
        }
        body.restored.iter().try_for_each(|&registers| self.add(Inst::new(COPY, registers, 0)))?;
        self.function.append_jump(self.block, body.exit).map(drop)
    }
}
