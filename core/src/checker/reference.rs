//! Names the values of the function as it was before the passes that are checked.

use super::program::{Body, Identity, Lane, Program, Role, Step};
use crate::ir::InstId;
use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec;
use alloc::vec::Vec;

/// Constants mean the same everywhere. The other names only hold within one run of one block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Value {
    /// Any bits will do.
    Undefined,
    /// What a register that never changes holds.
    Fixed(Lane),
    /// A lane of the result of a repeatable instruction on constants, by its number in a table.
    Computed(u32, u8),
    /// What a lane held at the block's start.
    Entered(Lane),
    /// A lane of one of the things that an instruction writes.
    Result(u16, u8, u8),
}

impl Value {
    pub fn is_constant(self) -> bool {
        matches!(self, Self::Fixed(_) | Self::Computed(..))
    }
}

/// Numbers each distinct way to compute a constant.
#[derive(Default)]
pub struct Constants(BTreeMap<(Identity, Vec<Value>), u32>);

impl Constants {
    /// What a step computes, if it is repeatable and every lane that it reads is a constant.
    pub fn computed(&mut self, step: &Step, held: impl Fn(Lane) -> Option<Value>) -> Option<u32> {
        if step.role != Role::Repeatable {
            return None;
        }
        let lanes = step.reads.iter().flat_map(|read| &read.lanes);
        let inputs = lanes.map(|&lane| held(lane).filter(|value| value.is_constant()));
        let key = (step.identity, inputs.collect::<Option<_>>()?);
        let next = self.0.len() as u32;
        Some(*self.0.entry(key).or_insert(next))
    }
}

/// An instruction that the new code must keep, if it keeps its effect.
pub struct Anchor {
    pub block: usize,
    pub position: usize,
    /// For each operand that it reads, the value in each lane.
    pub reads: Vec<Vec<Value>>,
}

pub struct Reference {
    pub program: Program,
    pub constants: Constants,
    pub anchors: BTreeMap<u16, Anchor>,
    /// Each block by its id.
    pub blocks: BTreeMap<u16, usize>,
    /// For each edge, each lane that is live into its end, with its value.
    pub edges: BTreeMap<(usize, usize), Vec<(Lane, Value)>>,
    /// The lanes that are live into each block, the results of its phis included.
    pub live_in: Vec<BTreeSet<Lane>>,
}

type Values = BTreeMap<Lane, Value>;

fn value_in(values: &Values, lane: Lane) -> Value {
    match lane {
        Lane::Fixed { .. } => Value::Fixed(lane),
        _ => values.get(&lane).copied().unwrap_or(Value::Entered(lane)),
    }
}

/// For each lane that a block's phis write, the lane that it takes on the edge from `source`.
pub fn phi_inputs(body: &Body, source: usize) -> BTreeMap<Lane, Lane> {
    let phis = body.steps.iter().take_while(|step| step.role == Role::Phi);
    let inputs = phis.filter_map(|phi| {
        let read = &phi.reads[phi.blocks.iter().position(|&block| block == source)?];
        Some(phi.writes[0].lanes.iter().copied().zip(read.lanes.iter().copied()))
    });
    inputs.flatten().collect()
}

fn live_lanes(program: &Program) -> Vec<BTreeSet<Lane>> {
    let mut live_in = vec![BTreeSet::new(); program.blocks.len()];
    let mut again = true;
    while core::mem::take(&mut again) {
        for (index, body) in program.blocks.iter().enumerate().rev() {
            let mut live = BTreeSet::new();
            for &successor in &body.successors {
                let inputs = phi_inputs(&program.blocks[successor], index);
                live.extend(live_in[successor].iter().map(|lane| inputs.get(lane).unwrap_or(lane)));
            }
            for step in body.steps.iter().rev().filter(|step| step.role != Role::Phi) {
                for lane in step.writes.iter().flat_map(|it| &it.lanes).chain(&step.clobbers) {
                    live.remove(lane);
                }
                live.extend(step.reads.iter().flat_map(|read| &read.lanes));
            }
            live.retain(|lane| !matches!(lane, Lane::Fixed { .. }));
            again |= live != live_in[index];
            live_in[index] = live;
        }
    }
    live_in
}

impl Reference {
    pub fn new(program: Program) -> Self {
        let live_in = live_lanes(&program);
        let blocks =
            program.blocks.iter().enumerate().map(|(index, it)| (it.id.0, index)).collect();
        let (mut constants, mut anchors, mut edges) = Default::default();
        // The lanes that hold one constant on every path into each block.
        let mut starts = vec![None; program.blocks.len()];
        starts[0] = Some(Values::new());
        let mut pending = BTreeSet::from([0]);
        while let Some(index) = pending.pop_first() {
            let body = &program.blocks[index];
            let mut values = starts[index].clone().unwrap_or_default();
            execute(index, body, &mut values, &mut constants, &mut anchors);
            for &successor in &body.successors {
                let inputs = phi_inputs(&program.blocks[successor], index);
                let arriving = |lane: &Lane| value_in(&values, *inputs.get(lane).unwrap_or(lane));
                let carried: Vec<_> =
                    live_in[successor].iter().map(|it| (*it, arriving(it))).collect();
                let mut start: Values =
                    carried.iter().copied().filter(|it| it.1.is_constant()).collect();
                if let Some(earlier) = &starts[successor] {
                    start.retain(|lane, value| earlier.get(lane) == Some(value));
                }
                if starts[successor].as_ref() != Some(&start) {
                    starts[successor] = Some(start);
                    pending.insert(successor);
                }
                BTreeMap::insert(&mut edges, (index, successor), carried);
            }
        }
        Self { program, constants, anchors, blocks, edges, live_in }
    }

    pub fn block(&self, id: InstId) -> Option<usize> {
        self.blocks.get(&id.0).copied()
    }
}

fn execute(
    block: usize,
    body: &Body,
    values: &mut Values,
    constants: &mut Constants,
    anchors: &mut BTreeMap<u16, Anchor>,
) {
    for (position, step) in body.steps.iter().enumerate().filter(|(_, it)| it.role != Role::Phi) {
        let read = |lanes: &[Lane]| lanes.iter().map(|&lane| value_in(values, lane)).collect();
        let reads: Vec<Vec<_>> = step.reads.iter().map(|operand| read(&operand.lanes)).collect();
        let computed = constants.computed(step, |lane| Some(value_in(values, lane)));
        values.extend(step.clobbers.iter().map(|&lane| (lane, Value::Undefined)));
        for (operand, write) in (0..).zip(&step.writes) {
            for (part, &lane) in (0..).zip(&write.lanes) {
                let value = match (step.role, computed) {
                    (Role::Move, _) => reads[0].get(usize::from(part)).copied(),
                    (Role::Undefined, _) => None,
                    (_, Some(number)) => Some(Value::Computed(number, part)),
                    (_, None) => Some(Value::Result(step.id.0, operand, part)),
                };
                values.insert(lane, value.unwrap_or(Value::Undefined));
            }
        }
        if computed.is_none() && matches!(step.role, Role::Repeatable | Role::Other) {
            anchors.insert(step.id.0, Anchor { block, position, reads });
        }
    }
}
