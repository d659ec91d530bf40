//! Chooses which successor each block falls into, and lays out the chains that this makes.
//!
//! Only one block can fall into another, so the blocks with most to lose choose first: those in
//! deeper loops, and among them those that would otherwise need a jump. A latch that only jumps
//! therefore takes its header, and the block that would close the ring falls out of the loop
//! instead. That rotates the loop, and runs the copies of a split back edge without a jump.

use super::Ending;
use super::heat::{COLD, UNREACHABLE};
use crate::analysis::Graph;
use crate::arena::{Arena, Exhausted, List};
use crate::ir::{Block, Function};

/// The turns at each heat, from the last to the first.
const LEAVES_LOOP: u8 = 1;
const BRANCHES: u8 = 2;
const JUMPS: u8 = 3;
const TURNS: u8 = 4;

#[derive(Clone, Copy)]
struct Link {
    next: Block,
    previous: Block,
    /// For the first or last block of a chain, its other end.
    far_end: Block,
    /// Higher turns choose earlier, and 0 never does.
    turn: u8,
    placed: bool,
}

pub fn order(
    function: &Function,
    graph: &Graph,
    heat: &[u8],
    order: &mut List<Block>,
    scratch: &mut Arena,
) -> Result<(), Exhausted> {
    let none = Block::NONE;
    let alone = Link { next: none, previous: none, far_end: none, turn: 0, placed: false };
    let links = scratch.slice(graph.blocks(), alone)?;
    if function.optimising {
        choose(function, graph, heat, links);
    }
    for cold in [false, true] {
        for block in function.block_ids() {
            let heat = heat[block.index()];
            if heat == UNREACHABLE || (heat == COLD) != cold || links[block.index()].placed {
                continue;
            }
            let mut member = block;
            while links[member.index()].previous != none {
                member = links[member.index()].previous;
            }
            while let Some(link) = links.get_mut(member.index()) {
                order.push(member)?;
                link.placed = true;
                member = link.next;
            }
        }
    }
    Ok(())
}

fn choose(function: &Function, graph: &Graph, heat: &[u8], links: &mut [Link]) {
    let mut turns = 0u32;
    for (block, link) in function.block_ids().zip(links.iter_mut()) {
        link.far_end = block;
        let own = heat[block.index()];
        if own != UNREACHABLE && Ending::of(function, block).is_some() {
            let leaves = |to: &Block| (COLD + 1..own).contains(&heat[to.index()]);
            link.turn = own * TURNS
                + match graph.successors(block) {
                    [_] => JUMPS,
                    several if several.iter().any(leaves) => LEAVES_LOOP,
                    _ => BRANCHES,
                };
            turns |= 1 << link.turn;
        }
    }
    while let Some(turn) = turns.checked_ilog2() {
        turns ^= 1 << turn;
        // Of several jumps to one block, the last is the one that was meant to fall into it.
        let backward = turn as u8 % TURNS == JUMPS;
        for step in 0..links.len() {
            let index = if backward { links.len() - 1 - step } else { step };
            if links[index].turn == turn as u8 {
                link_to_best(graph, Block(index as u16), heat, links);
            }
        }
    }
}

fn link_to_best(graph: &Graph, block: Block, heat: &[u8], links: &mut [Link]) {
    let (successors, head) = (graph.successors(block), links[block.index()].far_end);
    let own = heat[block.index()];
    let mut best = (0, Block::NONE);
    // A branch back to a loop's header is free already, and moving the header would cost a jump.
    for &to in successors.iter().filter(|&&to| successors.len() == 1 || to > block) {
        let is_free = links[to.index()].previous == Block::NONE && to != head && to != Block::ENTRY;
        let other = heat[to.index()];
        // Leave a block that others can reach to them, and otherwise keep to the source's order.
        let is_only_way = graph.predecessors(to).len() == 1;
        let score =
            u32::from(other.min(own)) << 17 | u32::from(is_only_way) << 16 | u32::from(!to.0);
        if is_free && (other == COLD) == (own == COLD) && score > best.0 {
            best = (score, to);
        }
    }
    if let Some(link) = links.get_mut(best.1.index()) {
        link.previous = block;
        let tail = link.far_end;
        links[block.index()].next = best.1;
        links[head.index()].far_end = tail;
        links[tail.index()].far_end = head;
    }
}
