//! Modulo scheduling: gives each instruction a time, so that a new round can start every few packets.

use super::body::{Body, writes};
use super::dependences::{Dependences, MOST_STAGES};
use crate::hexagon::instructions::*;
use crate::hexagon::is_tiny;
use crate::hexagon::layout::Slots;
use crate::hexagon::stepping::can_step;
use crate::hexagon::usage::{Demand, Usage};
use thimble_core::arena::{Arena, Table};
use thimble_core::ir::{Bank, Function, Inst, Reg};

/// The longest interval that is tried, and how many others are before the loop is left as it is.
const LONGEST: usize = 64;
const MOST_INTERVALS: usize = 10;
/// How often the instructions are placed at one interval.
const MOST_TRIES: usize = 24;
/// The general registers and predicates that a kernel may keep busy.
const MOST_REGISTERS: [usize; 2] = [22, 3];

pub struct Schedule<'a> {
    /// The packets from the start of one round to that of the next.
    pub interval: u8,
    pub stages: u8,
    /// For each step, the packet of its round that it is in.
    times: &'a Table<u16>,
}

fn demand(inst: &Inst) -> Demand {
    match layout(inst.opcode) {
        // A copy or a constant, which becomes a transfer.
        own if own.slots == Slots::None => layout(A2_tfr).demand,
        own => own.demand.extended(!own.holds(inst.immediate)),
    }
}

struct Attempt<'t> {
    body: &'t Body<'t>,
    dependences: &'t Dependences<'t>,
    empty: Usage,
    times: &'t mut Table<u16>,
    /// What an earlier try has shown to be too early.
    earliest: &'t mut Table<u16>,
    packets: &'t mut Table<Usage>,
}

impl<'a> Schedule<'a> {
    pub fn stage(&self, step: usize) -> u8 {
        (self.times[step] / u16::from(self.interval)) as u8
    }

    pub fn packet(&self, step: usize) -> u8 {
        (self.times[step] % u16::from(self.interval)) as u8
    }

    /// With the shortest interval up to `longest` that it can find.
    pub fn find(
        function: &Function,
        body: &Body,
        dependences: &Dependences,
        longest: u8,
        most_stages: usize,
        arena: &mut Arena<'a>,
    ) -> Option<Self> {
        let times = arena.table(body.steps.len(), 0).ok()?;
        let (scratch, empty) = (&mut arena.scope(), Usage::empty(is_tiny(function.target)));
        let (earliest, packets) =
            (scratch.table(body.steps.len(), 0).ok()?, scratch.table(LONGEST, empty).ok()?);
        let attempt = &mut Attempt { body, dependences, empty, times, earliest, packets };
        let intervals = body.steps.len().div_ceil(4)..=LONGEST.min(longest.into());
        let (mut tried, mut found) = (0, None);
        for interval in intervals {
            if !attempt.has_slots(interval) {
                continue;
            }
            let stages = attempt.settle(interval, most_stages.min(MOST_STAGES));
            found = stages
                .filter(|&stages| stages == 1 || attempt.has_registers(function, interval))
                .map(|stages| (interval, stages));
            tried += 1;
            if found.is_some() || tried == MOST_INTERVALS || !function.step() {
                break;
            }
        }
        found.map(|(interval, stages)| Self {
            interval: interval as u8,
            stages: stages as u8,
            times,
        })
    }
}

impl Attempt<'_> {
    /// Takes a slot in the first packet from `time` on that has one.
    fn reserve(&mut self, interval: usize, time: u16, demand: Demand) -> Option<u16> {
        (time..time + interval as u16).find(|&time| {
            let packet = &mut self.packets[usize::from(time) % interval];
            packet.with(demand).map(|usage| *packet = usage).is_some()
        })
    }

    /// A pointer that no access can step needs an addition, in the last packet so that all can come first.
    fn start(&mut self, interval: usize) -> Option<()> {
        self.packets.fill(self.empty);
        let is_stepped = |pointer: usize| {
            let mut accesses =
                self.body.steps.iter().filter(|it| self.body.pointer_of(it) == Some(pointer));
            accesses.all(|access| can_step(access, self.body.pointers[pointer].stride))
        };
        let additions = (0..self.body.pointers.len())
            .filter(|&it| self.body.pointers[it].stride != 0 && !is_stepped(it));
        let count = additions.count();
        (0..count).try_for_each(|_| {
            self.reserve(interval, interval as u16 - 1, layout(A2_addi).demand).map(drop)
        })
    }

    /// Whether the instructions would fit if none waited for another.
    fn has_slots(&mut self, interval: usize) -> bool {
        let body = self.body;
        let is_flexible = |inst: &&Inst| layout(inst.opcode).slots == Slots::Any;
        let mut all = body
            .steps
            .iter()
            .filter(|it| !is_flexible(it))
            .chain(body.steps.iter().filter(is_flexible));
        self.start(interval).is_some()
            && all.all(|inst| self.reserve(interval, 0, demand(inst)).is_some())
    }

    /// Places every step, and again with those later that came too early. Gives the number of stages.
    fn settle(&mut self, interval: usize, most_stages: usize) -> Option<usize> {
        let (body, edges) = (self.body, &self.dependences.edges);
        self.earliest.fill(0);
        for _ in 0..MOST_TRIES {
            self.start(interval)?;
            self.times.copy_from_slice(self.earliest);
            // Edges are in the order of their starts.
            let mut pending = edges.iter().peekable();
            for (step, inst) in body.steps.iter().enumerate() {
                self.times[step] = self.reserve(interval, self.times[step], demand(inst))?;
                while let Some(edge) = pending.next_if(|edge| usize::from(edge.from) == step) {
                    let ready = (self.times[step] + u16::from(edge.delay))
                        .saturating_sub(u16::from(edge.rounds) * interval as u16);
                    let table =
                        if edge.to > edge.from { &mut *self.times } else { &mut *self.earliest };
                    table[usize::from(edge.to)] = table[usize::from(edge.to)].max(ready);
                }
            }
            let first_stage = usize::from(*self.times.iter().min()?) / interval;
            let stages = usize::from(*self.times.iter().max()?) / interval + 1 - first_stage;
            (stages <= most_stages).then_some(())?;
            if self.times.iter().zip(self.earliest.iter()).all(|(time, earliest)| time >= earliest)
            {
                self.times.iter_mut().for_each(|time| *time -= (first_stage * interval) as u16);
                return Some(stages);
            }
        }
        None
    }

    /// Whether the values that are live at once are likely to need no spill.
    fn has_registers(&self, function: &Function, interval: usize) -> bool {
        let units = |register| {
            let class = function.class_of(register);
            (usize::from(class.bank != Bank::General), 1 + usize::from(class.is_pair()))
        };
        // In registers times packets.
        let mut busy =
            [interval * self.body.pointers.iter().filter(|it| it.stride != 0).count(), 0];
        let steps = &self.body.steps;
        for (step, inst) in steps.iter().enumerate() {
            if row(inst.opcode).defs > 0 {
                let readers = self.dependences.edges.iter().filter(|edge| {
                    let reader = &steps[usize::from(edge.to)];
                    usize::from(edge.from) == step
                        && reader
                            .uses(row(reader.opcode))
                            .iter()
                            .any(|it| it.index() == inst.result().index())
                });
                let end = readers
                    .map(|edge| {
                        usize::from(self.times[usize::from(edge.to)])
                            + usize::from(edge.rounds) * interval
                    })
                    .max();
                let (bank, units) = units(inst.result());
                busy[bank] +=
                    units * end.map_or(1, |end| end.saturating_sub(self.times[step].into()));
            }
            for (slot, &read) in
                inst.uses(row(inst.opcode)).iter().enumerate().filter(|it| it.1.is_virtual())
            {
                let is_it = |other: &Reg| other.index() == read.index();
                let is_counted = steps[..step]
                    .iter()
                    .any(|it| it.registers(row(it.opcode)).iter().any(is_it))
                    || inst.uses(row(inst.opcode)).iter().take(slot).any(is_it)
                    || steps.iter().any(|it| writes(it, read))
                    || self.body.pointers.iter().any(|it| it.register == read && it.stride != 0);
                let (bank, units) = units(read);
                busy[bank] += if is_counted { 0 } else { units * interval };
            }
        }
        busy.iter().zip(MOST_REGISTERS).all(|(&busy, most)| busy <= most * interval)
    }
}
