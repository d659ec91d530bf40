//! One generic instruction being replaced: what a pattern's own functions work with.

use crate::arena::Table;
use crate::error::Failure;
use crate::ir::generic::{BLOCK_END, COPY};
use crate::ir::{
    Block, Function, Inst, InstId, Mark, Opcode, Part, Reg, Row, VectorOperation, flag,
};
use crate::lower::pattern::{self, A, A_HIGH, A_LOW, Action, B, B_LOW, KEEP, Output, Source, T};

/// What is known of a virtual register.
#[derive(Clone, Copy)]
#[repr(align(8))]
pub(super) struct Usage {
    /// How many operands read it.
    pub count: u16,
    pub defined_in: Block,
    /// The generic operation that defines it, or 0.
    pub opcode: u8,
}

impl Usage {
    pub const NONE: Self = Self { count: 0, defined_in: Block::NONE, opcode: 0 };

    #[inline(always)]
    pub fn forget(all: &mut [Self], operand: Reg) {
        if let Some(used) = all.get_mut(operand.index()) {
            used.count -= 1;
        }
    }
}

/// A power of two, so that any name indexes it.
const BINDINGS: usize = Source::LITERALS;

pub struct Selection<'s, 'f> {
    pub function: &'s mut Function<'f>,
    pub(super) patterns: pattern::Table,
    /// The instruction being replaced.
    pub root: Inst,
    pub(super) block: Block,
    /// The root's place. New instructions go before it.
    pub(super) before: InstId,
    bound: [i32; BINDINGS],
    /// Each physical register that the pattern reads, and the value that it must hold.
    pub(super) fixed: heapless::Vec<(Reg, Reg), 4>,
    /// The name of a base register, and an offset that must be added to it first.
    pub(super) far_offset: Option<(u8, i32)>,
    pub(super) emitted_generic: bool,
    pub(super) usage: &'s mut Table<Usage>,
}

impl<'s, 'f> Selection<'s, 'f> {
    pub(super) fn new(
        function: &'s mut Function<'f>,
        patterns: pattern::Table,
        usage: &'s mut Table<Usage>,
    ) -> Self {
        Self {
            function,
            patterns,
            root: Inst::new(BLOCK_END, [], 0),
            block: Block::ENTRY,
            before: InstId::NONE,
            bound: [0; BINDINGS],
            fixed: heapless::Vec::new(),
            far_offset: None,
            emitted_generic: false,
            usage,
        }
    }

    /// The register bound to a name; for `D`, the root's result.
    #[inline]
    pub fn register(&self, name: Source) -> Reg {
        Reg(self.number(name) as u16)
    }

    /// The number bound to a name.
    #[inline]
    pub fn number(&self, name: Source) -> i32 {
        self.bound[name.index() % BINDINGS]
    }

    #[inline(always)]
    pub(super) fn binding(&mut self, name: u8) -> &mut i32 {
        &mut self.bound[usize::from(name) % BINDINGS]
    }

    /// Whether exactly one operand reads a register.
    pub fn has_one_use(&self, register: Reg) -> bool {
        self.usage.get(register.index()).is_some_and(|used| used.count == 1)
    }

    /// The vector operation in this block that defines a register which nothing else reads, and its operands.
    pub fn sole_vector_operation(&self, register: Reg) -> Option<(VectorOperation, [Reg; 3])> {
        self.usage
            .get(register.index())
            .filter(|used| used.count == 1 && used.defined_in == self.block)?;
        self.function
            .vector_definition(register)
            .filter(|(_, operands)| !operands.iter().any(|it| it.is_physical()))
    }

    /// Whether an instruction comes directly before the next one that is added.
    pub fn directly_follows(&self, inst: &Inst) -> bool {
        inst.next() == self.before
    }

    /// Whether an earlier instruction's operands still hold their values where the next one is
    /// added. It must be the function's own row, as a detached one has no links.
    #[inline(always)]
    pub fn can_repeat(&self, inst: &Inst, row: &Row) -> bool {
        inst.next() == self.before || inst.uses(row).iter().all(|&it| self.keeps_its_value(it))
    }

    /// Adds an instruction after those added so far. It may be generic, if it is legal: it is
    /// selected next. It takes the root's marks and list as a pattern's output does.
    #[inline(never)]
    pub fn emit(&mut self, mut inst: Inst) -> Result<(), Failure> {
        let row = self.function.row(inst.opcode);
        self.complete(&mut inst, row);
        self.function.insert_from(self.before, &inst).map(drop)
    }

    /// Adds an instruction that defines a new register of its row's class, and gives that.
    pub fn define(&mut self, opcode: Opcode, uses: &[Reg], immediate: i32) -> Result<Reg, Failure> {
        let result = self.function.new_register_in(self.function.row(opcode).classes[0])?;
        let mut inst = Inst::new(opcode, [result], immediate);
        inst.slots.iter_mut().skip(1).zip(uses).for_each(|(slot, operand)| *slot = *operand);
        self.emit(inst)?;
        Ok(result)
    }

    #[inline(always)]
    fn complete(&mut self, inst: &mut Inst, row: &Row) {
        if row.has(flag::LOADS | flag::STORES | flag::BRANCHES) {
            inst.marks |= self.root.marks & !Mark::OPERANDS;
        }
        if row.has(flag::LIST) {
            (inst.slots[2], inst.slots[3]) = (self.root.slots[2], self.root.slots[3]);
        }
        for register in inst.uses(row) {
            if let Some(used) = self.usage.get_mut(register.index()) {
                used.count += 1;
            }
        }
        self.emitted_generic |= inst.opcode.needs_selection();
    }

    /// Carries out the pattern that has just matched. Its last instruction takes the root's row.
    #[inline(always)]
    pub(super) fn act(&mut self, action: &Action) -> Result<(), Failure> {
        if self.far_offset.is_some() || !self.fixed.is_empty() {
            self.prepare_operands()?;
        }
        match *action {
            Action::Emit(outputs @ [_, ..]) => return self.render(outputs),
            Action::Emit([]) => {}
            Action::Call(function) => function(self)?,
        }
        self.function.remove(self.before);
        Ok(())
    }

    #[cold]
    fn prepare_operands(&mut self) -> Result<(), Failure> {
        if let Some((base, offset)) = self.far_offset.take() {
            self.add_to_base(base, offset)?;
        }
        self.fixed.reverse();
        while let Some((physical, value)) = self.fixed.pop() {
            self.emit(Inst::new(COPY, [physical, value], 0))?;
        }
        Ok(())
    }

    #[inline(always)]
    fn render(&mut self, mut outputs: &[Output]) -> Result<(), Failure> {
        while let Some((output, rest)) = outputs.split_first() {
            let mut inst =
                Inst::new(output.opcode, [], self.resolve(output.immediate, self.root.immediate));
            for ((slot, &source), kept) in inst
                .slots
                .iter_mut()
                .zip(&output.slots)
                .zip(&self.root.slots)
                .take(output.given.into())
            {
                *slot = Reg(self.resolve(source, kept.0.into()) as u16);
            }
            let row = self.function.row(output.opcode);
            if output.names_temporary {
                self.make_temporaries(output, row, &mut inst)?;
            }
            self.complete(&mut inst, row);
            if rest.is_empty() {
                self.function.replace_from(self.before, &inst);
            } else {
                self.function.insert_from(self.before, &inst)?;
            }
            outputs = rest;
        }
        Ok(())
    }

    /// This comes after the uses are read, so that a temporary can be built from its last value.
    #[inline(never)]
    fn make_temporaries(
        &mut self,
        output: &Output,
        row: &Row,
        inst: &mut Inst,
    ) -> Result<(), Failure> {
        for slot in 0..usize::from(row.defs).min(4) {
            let name = output.slots[slot].index();
            if (T.index()..Source::NAMES).contains(&name) {
                inst.slots[slot] = self.function.new_register_in(row.classes[slot])?;
                self.bound[name] = inst.slots[slot].0.into();
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn resolve(&self, source: Source, kept: i32) -> i32 {
        match source.index() {
            name if name < Source::NAMES => self.bound[name],
            name if name >= BINDINGS => source.0.into(),
            _ if source == KEEP => kept,
            _ => self.part(source).0.into(),
        }
    }

    #[cold]
    fn part(&self, source: Source) -> Reg {
        let whole = self.register(if matches!(source, A_LOW | A_HIGH) { A } else { B });
        whole.with_part(if matches!(source, A_LOW | B_LOW) { Part::Low } else { Part::High })
    }
}
