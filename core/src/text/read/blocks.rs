//! Reads a block: its attributes, live-ins, instructions and successors.

use super::error::{Reading, refuse};
use super::operands::number;
use super::syntax::{BlockText, first_word};
use super::{Item, Reader};
use crate::ir::generic::{G_BR, IMPLICIT_DEF};
use crate::ir::{Block, ClassId, Entry, Inst, Mark, Place, Reg, flag};
use crate::text::source::BlockHeader;
use alloc::format;
use alloc::vec::Vec;

impl<'t> Reader<'_, 't> {
    pub(super) fn header(&self, text: &BlockText<'t>) -> Reading<'t, BlockHeader> {
        let mut header = BlockHeader::default();
        for &attribute in &text.attributes {
            match first_word(attribute) {
                ("label", digits) => header.label = Some(number(digits, 0..=0xffff)? as u16),
                ("cold", "") => header.cold = true,
                (word, _) if word == "align" || word.starts_with("%ir-block.") => {}
                (word, _) => {
                    return refuse!(word, "'{word}' is outside the supported subset of MIR");
                }
            }
        }
        for &name in &text.live_ins {
            // A lane mask may follow the name.
            match self.physical(name.split(':').next().unwrap_or(name))? {
                Reg::NONE => return refuse!(name, "expected a register, found '{name}'"),
                register => header.live_in.insert(register),
            }
        }
        header.written_live_ins = text.live_ins.join(", ");
        if let Some(listed) = &text.successors {
            let mut written = Vec::new();
            for &successor in listed {
                let (name, weight) =
                    successor.split_at(successor.find('(').unwrap_or(successor.len()));
                written.push(format!("%bb.{}{weight}", self.block(name)?.0));
            }
            header.written_successors = Some(written.join(", "));
        }
        Ok(header)
    }

    pub(super) fn body(
        &mut self,
        block: Block,
        text: &BlockText<'t>,
    ) -> Reading<'t, Vec<Item<'t>>> {
        let mut listed = Vec::new();
        for &successor in text.successors.iter().flatten() {
            listed.push((self.block(successor.split('(').next().unwrap_or(successor))?, successor));
        }
        for (index, line) in text.lines.iter().enumerate() {
            match line.opcode {
                "G_TRAP" => {
                    let has_branched =
                        self.items.last().is_some_and(|item| self.ends_block(&item.inst));
                    self.trap(
                        line,
                        (listed.is_empty() || has_branched) && index + 1 == text.lines.len(),
                    )?
                }
                _ => self.line(line)?,
            }
        }
        let mut items = core::mem::take(&mut self.items);
        let mut edges = Vec::new();
        for item in &mut items {
            let row = self.row(item.inst.opcode);
            if !row.has(flag::BRANCHES) {
                continue;
            }
            if !row.has(flag::PLACE) {
                if item.list.is_empty() {
                    item.list.extend(listed.iter().map(|&(to, _)| Entry::edge(Reg::NONE, to)));
                }
                edges.extend(item.list.iter().map(|entry| (entry.block(), item.at)));
            } else if let Place::Block(to) = item.inst.place() {
                edges.push((to, item.at));
            }
        }
        if text.successors.is_none() {
            return Ok(items);
        }

        let falls = !items.iter().any(|item| self.row(item.inst.opcode).has(flag::BARRIER));
        if falls && block.index() + 1 < self.block_numbers.len() {
            if listed.is_empty() && edges.is_empty() {
                // It says that its end is never reached.
                let is_generic = self.registers.rows.iter().any(|row| row.class == ClassId::NONE);
                let jump = if is_generic { G_BR } else { self.target.machine.jump };
                items.push(Item::new(text.at, Inst::new(jump, [], 0).with_place(Place::Trap(0))));
            } else {
                edges.push((Block(block.0 + 1), text.at));
            }
        }
        let lacks = |list: &[(Block, &str)], block| list.iter().all(|&(other, _)| other != block);
        if let Some(&(to, at)) = edges.iter().find(|&&(to, _)| lacks(&listed, to)) {
            let to =
                self.block_numbers.iter().find(|(_, block)| **block == to).map_or(0, |it| *it.0);
            return refuse!(
                at,
                "bb.{} goes to %bb.{to}, which is not among its successors",
                text.number
            );
        }
        if let Some(&(_, at)) = listed.iter().find(|&&(to, _)| lacks(&edges, to)) {
            return refuse!(
                at,
                "bb.{} neither branches nor falls through to its successor {at}",
                text.number
            );
        }
        Ok(items)
    }

    /// A phi's list has no room for `undef`, so the predecessor defines such an input.
    pub(super) fn define_undefined_inputs(
        &mut self,
        blocks: &mut [Vec<Item<'t>>],
    ) -> Reading<'t, ()> {
        let mut definitions = Vec::new();
        for item in blocks.iter_mut().flatten() {
            let Some(&model) = self.registers.rows.get(item.inst.result().index()) else {
                continue;
            };
            for &index in &item.undefined_inputs {
                let entry = &mut item.list[index];
                entry.register = self.registers.temporary(item.at, model.kind)?;
                self.registers.rows[entry.register.index()].class = model.class;
                let definition = Inst::new(IMPLICIT_DEF, [entry.register], 0);
                definitions.push((entry.block(), Item::new(item.at, definition)));
            }
        }
        for (block, item) in definitions {
            self.insert_before_terminators(&mut blocks[block.index()], item);
        }
        Ok(())
    }

    fn ends_block(&self, inst: &Inst) -> bool {
        let row = self.row(inst.opcode);
        row.has(flag::BARRIER) || (row.has(flag::BRANCHES) && !inst.is(Mark::TRAPS))
    }

    pub(super) fn insert_before_terminators(&self, items: &mut Vec<Item<'t>>, item: Item<'t>) {
        let first = items.iter().position(|item| self.ends_block(&item.inst));
        items.insert(first.unwrap_or(items.len()), item);
    }
}
