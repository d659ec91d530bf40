//! Prints a function, in any form. A faulty one prints too, as long as its blocks' lists are whole.

mod instruction;
mod operand;

use super::{Names, liveness};
use crate::ir::generic::{G_BR, G_PARAMETER};
use crate::ir::{Bank, Block, Form, Function, InstId, Mark, ObjectKind, Reg, Units, View, flag};
use crate::target::Syntax;
use alloc::string::String;
use alloc::vec;
use alloc::vec::Vec;
use core::fmt::{self, Write};

/// Writes a function as one MIR document. It fails if the target was built without `text`.
pub fn print(function: &Function, name: &str, out: &mut dyn Write) -> fmt::Result {
    print_named(function, name, &Names::default(), out)
}

/// The same, with the names that the function was read with.
pub fn print_named(
    function: &Function,
    name: &str,
    names: &Names,
    out: &mut dyn Write,
) -> fmt::Result {
    let printer = Printer::new(function, names)?;
    printer.header(name, out)?;
    printer.frame(out)?;
    printer.own_keys(out)?;
    out.write_str("body:             |\n")?;
    printer.body(&|_| String::new(), out)?;
    out.write_str("...\n")
}

pub(super) struct Printer<'p> {
    function: &'p Function<'p>,
    names: &'p Names,
    syntax: &'static Syntax,
    /// For each virtual register, whether some instruction defines it.
    defined: Vec<bool>,
    /// Parameters, arguments and results are still values, so their uses do not show their types.
    spells_floats: bool,
    /// The units that the code names in their narrow view and in no other.
    only_narrow: Units,
}

impl<'p> Printer<'p> {
    pub fn new(function: &'p Function<'p>, names: &'p Names) -> Result<Self, fmt::Error> {
        let syntax = function.target.machine.syntax.ok_or(fmt::Error)?;
        let mut defined = vec![false; function.registers.len()];
        let (mut spells_floats, mut narrow, mut wide) = (false, Units::NONE, Units::NONE);
        for id in function.block_ids().flat_map(|block| function.instructions(block)) {
            let inst = &function[id];
            spells_floats |= function.form == Form::Generic
                && inst.opcode.needs_selection()
                && (inst.opcode == G_PARAMETER
                    || function.row(inst.opcode).has(flag::CALLS | flag::RETURNS));
            for register in function.defs(inst) {
                if let Some(defined) = defined.get_mut(register.index()) {
                    *defined = true;
                }
            }
            for register in function.uses(inst).filter(|register| register.is_physical()) {
                if register.view() == View::Narrow { &mut narrow } else { &mut wide }
                    .insert(register);
            }
        }
        Ok(Self { function, names, syntax, defined, spells_floats, only_narrow: narrow - wide })
    }

    fn has_banks(&self) -> bool {
        self.function.form == Form::Legal && !self.names.without_banks
    }

    fn header(&self, name: &str, out: &mut dyn Write) -> fmt::Result {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "_.$".contains(c);
        if !name.is_empty() && name.chars().all(is_plain) {
            writeln!(out, "---\nname:            {name}")?;
        } else {
            writeln!(out, "---\nname:            '{}'", name.replace('\'', "''"))?;
        }
        if self.function.form == Form::Legal {
            out.write_str("legalized:       true\n")?;
        }
        if self.has_banks() {
            out.write_str("regBankSelected: true\n")?;
        }
        if !self.names.untracked {
            out.write_str("tracksRegLiveness: true\n")?;
        }
        if self.function.form == Form::Virtual && self.defined.contains(&true) {
            out.write_str("isSSA:           false\n")?;
        }
        Ok(())
    }

    fn frame(&self, out: &mut dyn Write) -> fmt::Result {
        let Function { frame, form, objects, .. } = self.function;
        let has_prologue = self.function.is_laid_out();
        if has_prologue || frame.outgoing_bytes != 0 {
            out.write_str("frameInfo:\n")?;
        }
        if frame.outgoing_bytes != 0 {
            writeln!(out, "  maxCallFrameSize: {}", frame.outgoing_bytes)?;
        }
        if has_prologue {
            writeln!(out, "  stackSize:       {}", frame.total_bytes)?;
            out.write_str("  isCalleeSavedInfoValid: true\n")?;
        }
        if *form == Form::Framed {
            return Ok(());
        }
        for (key, fixed) in [("fixedStack:\n", true), ("stack:\n", false)] {
            let mut key = key;
            for (index, object) in objects.iter().enumerate() {
                if (object.kind == ObjectKind::Incoming) != fixed {
                    continue;
                }
                let (id, alignment) = self.object_id(index);
                write!(out, "{}  - {{ id: {id}, ", core::mem::take(&mut key))?;
                if object.kind == ObjectKind::Spill {
                    out.write_str("type: spill-slot, ")?;
                }
                let offset_key = if fixed { "offset" } else { "local-offset" };
                let (size, offset) = (object.size_bytes, object.offset_bytes);
                writeln!(out, "size: {size}, alignment: {alignment}, {offset_key}: {offset} }}")?;
            }
        }
        Ok(())
    }

    /// A frame object's id in the text, and its alignment.
    fn object_id(&self, index: usize) -> (u32, u32) {
        let named = &self.names.objects;
        named.get(index).copied().unwrap_or_else(|| {
            let first = named.iter().map(|(id, _)| id.saturating_add(1)).max().unwrap_or(0);
            let object = self.function.objects.get(index);
            let bits = object.map_or(0, |object| object.offset_bytes | object.size_bytes) | 8;
            (first.saturating_add((index - named.len()) as u32), 1 << bits.trailing_zeros())
        })
    }

    /// What LLVM has no key for.
    fn own_keys(&self, out: &mut dyn Write) -> fmt::Result {
        let function = self.function;
        if function.form == Form::Generic && !function.parameters.is_empty() {
            let types: Vec<_> =
                function.parameters.iter().map(|&kind| operand::type_name(kind, true)).collect();
            writeln!(out, "parameters:      [ {} ]", types.join(", "))?;
        }
        if let Some(sandbox) = crate::sandbox::Sandbox::of(function.convention()) {
            let (bytes, grows) = (sandbox.minimum_memory_bytes, sandbox.memory_can_grow);
            write!(out, "sandbox:         {{ minimumMemory: {bytes}, canGrow: {grows}")?;
            if let Some(code) = sandbox.stack_overflow_code {
                write!(out, ", stackOverflowTrap: {code}")?;
            }
            if sandbox.register_homes != 0 {
                write!(out, ", registerHomes: {}", sandbox.register_homes)?;
            }
            out.write_str(" }\n")?;
        }
        if let Some(label) = function.epilogue_label {
            writeln!(out, "epilogueLabel:   {label}")?;
        }
        if function.far {
            out.write_str("farReach:        true\n")?;
        }
        Ok(())
    }

    /// Writes the blocks. `margin` gives the text before a line: it gets the instruction, or for a
    /// label the block's end.
    pub fn body(
        &self,
        margin: &dyn Fn(Option<InstId>) -> String,
        out: &mut dyn Write,
    ) -> fmt::Result {
        let function = self.function;
        let successors = liveness::successors(function);
        let live_ins = self.live_ins(&successors);
        for block in function.block_ids() {
            if block != Block::ENTRY {
                out.write_str("\n")?;
            }
            write!(out, "{}  bb.{}", margin(Some(function.end(block))), block.0)?;
            let data = function.blocks[block.index()];
            match (data.label, data.cold) {
                (Some(label), true) => write!(out, " (label {label}, cold)")?,
                (Some(label), false) => write!(out, " (label {label})")?,
                (None, true) => out.write_str(" (cold)")?,
                (None, false) => {}
            }
            out.write_str(":\n")?;
            let (successors, live_in) = (&successors[block.index()], live_ins[block.index()]);
            self.block_lists(block, successors, live_in, &margin(None), out)?;

            let mut in_bundle = false;
            let mut written_in_bundle = Units::NONE;
            for id in function.instructions(block) {
                let continues = function[id].is(Mark::BUNDLED);
                if continues && !in_bundle {
                    self.bundle_header(id, function.end(block), out)?;
                }
                let indent = if continues || in_bundle { "      " } else { "    " };
                write!(out, "{}{indent}", margin(Some(id)))?;
                self.instruction(id, written_in_bundle, out)?;
                out.write_str(if in_bundle && !continues { "\n    }\n" } else { "\n" })?;
                in_bundle = continues;
                written_in_bundle = match continues {
                    true => written_in_bundle | function.units_defined(&function[id]),
                    false => Units::NONE,
                };
            }
        }
        Ok(())
    }

    fn block_lists(
        &self,
        block: Block,
        successors: &[Block],
        live_in: Units,
        margin: &str,
        out: &mut dyn Write,
    ) -> fmt::Result {
        let remarks = &self.names.remarks;
        let successors = remarks.successors.get(&block.0).cloned().unwrap_or_else(|| {
            let names: Vec<_> =
                successors.iter().map(|to| alloc::format!("%bb.{}", to.0)).collect();
            names.join(", ")
        });
        let declared = remarks.live_ins.get(&block.0).cloned();
        let live_in = declared.unwrap_or_else(|| self.unit_names(live_in, "").join(", "));
        // LLVM's trap is no terminator, so without the line LLVM would take it to fall through.
        let last = &self.function[self.function.last(block)];
        if successors.is_empty() && last.opcode == G_BR && last.is(Mark::TRAPS) {
            writeln!(out, "{margin}    successors:")?;
        } else if !successors.is_empty() {
            writeln!(out, "{margin}    successors: {successors}")?;
        }
        if !live_in.is_empty() {
            writeln!(out, "{margin}    liveins: {live_in}")?;
        }
        if !(successors.is_empty() && live_in.is_empty()) {
            out.write_str("\n")?;
        }
        Ok(())
    }

    fn live_ins(&self, successors: &[Vec<Block>]) -> Vec<Units> {
        let function = self.function;
        if function.declared_live_ins.len() == successors.len() {
            return function.declared_live_ins.to_vec();
        }
        let mut live_ins = liveness::live_ins(function, successors);
        if let Some(entry) = live_ins.first_mut()
            && !liveness::entry_has_predecessors(successors)
        {
            *entry |= function.live_in;
        }
        live_ins
    }

    fn bundle_header(&self, first: InstId, end: InstId, out: &mut dyn Write) -> fmt::Result {
        let (mut written, mut read) = (Units::NONE, Units::NONE);
        let mut id = first;
        while id != end {
            let inst = &self.function[id];
            read |= self.function.units_read(inst) - written;
            written |= self.function.units_defined(inst);
            id = if inst.is(Mark::BUNDLED) { inst.next() } else { end };
        }
        let mut operands = self.unit_names(written, "implicit-def ");
        operands.extend(self.unit_names(read, "implicit "));
        let space = if operands.is_empty() { "" } else { " " };
        writeln!(out, "    BUNDLE{space}{} {{", operands.join(", "))
    }

    /// A register for each unit, after a prefix.
    fn unit_names(&self, units: Units, prefix: &str) -> Vec<String> {
        let banks = [Bank::General, Bank::Second, Bank::Special].into_iter();
        let all = banks.flat_map(|bank| (0..32).map(move |unit| (bank, unit)));
        all.map(|(bank, unit)| Reg::physical(bank, View::Whole, unit))
            .filter(|&register| units.touches(register))
            .map(|register| match self.only_narrow.touches(register) {
                true => register.with_view(View::Narrow),
                false => register,
            })
            .map(|register| alloc::format!("{prefix}{}", self.register(register)))
            .collect()
    }
}
