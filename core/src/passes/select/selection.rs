//! One generic instruction being replaced: what a pattern's own functions work with.

use crate::error::Failure;
use crate::ir::generic::{BLOCK_END, COPY, G_ADD, G_CONSTANT};
use crate::ir::{Block, Function, Inst, InstId, Mark, Opcode, Part, Reg, flag};
use crate::target::pattern::{
    A, A_HIGH, A_LOW, Action, B, B_HIGH, B_LOW, D, KEEP, Output, Source, T,
};

#[derive(Clone, Copy)]
pub(super) struct Usage {
    /// How many operands read the register.
    pub count: u16,
    pub defined_in: Block,
}

pub struct Selection<'s, 'f> {
    pub function: &'s mut Function<'f>,
    /// The instruction being replaced.
    pub root: Inst,
    pub(super) block: Block,
    /// New instructions go before this one.
    pub(super) before: InstId,
    pub(super) bound: [i32; Source::NAMES],
    /// Each physical register that the pattern reads, and the value that it must hold.
    pub(super) fixed: heapless::Vec<(Reg, Reg), 4>,
    /// The name of a base register, and an offset that must be added to it first.
    pub(super) far_offset: Option<(u8, i32)>,
    pub(super) emitted_generic: bool,
    pub(super) usage: &'s mut [Usage],
}

impl<'s, 'f> Selection<'s, 'f> {
    pub(super) fn new(function: &'s mut Function<'f>, usage: &'s mut [Usage]) -> Self {
        Self {
            function,
            root: Inst::new(BLOCK_END, [], 0),
            block: Block::ENTRY,
            before: InstId::NONE,
            bound: [0; Source::NAMES],
            fixed: heapless::Vec::new(),
            far_offset: None,
            emitted_generic: false,
            usage,
        }
    }

    /// The register bound to a name; for `D`, the root's result.
    pub fn register(&self, name: Source) -> Reg {
        Reg(self.bound[name.index()] as u16)
    }

    /// The number bound to a name.
    pub fn number(&self, name: Source) -> i32 {
        self.bound[name.index()]
    }

    /// Whether exactly one operand reads a register.
    pub fn has_one_use(&self, register: Reg) -> bool {
        self.usage.get(register.index()).is_some_and(|used| used.count == 1)
    }

    /// Adds an instruction after those added so far. It may be generic, if it is legal: it is
    /// selected next. It takes the root's marks and list as a pattern's output does.
    pub fn emit(&mut self, mut inst: Inst) -> Result<(), Failure> {
        let row = self.function.row(inst.opcode);
        if row.has(flag::LOADS | flag::STORES | flag::BRANCHES) {
            inst.marks |= self.root.marks & !Mark::OPERANDS;
        }
        if row.has(flag::LIST) {
            inst = inst.with_upper(self.root.upper());
        }
        for register in self.function.use_slots(&inst) {
            if let Some(used) = self.usage.get_mut(register.index()) {
                used.count += 1;
            }
        }
        self.emitted_generic |= inst.opcode.needs_selection();
        self.function.insert(self.before, inst).map(drop)
    }

    /// Adds an instruction that defines a new register of its row's class, and gives that.
    pub fn define(&mut self, opcode: Opcode, uses: &[Reg], immediate: i32) -> Result<Reg, Failure> {
        let result = self.function.new_register_in(self.function.row(opcode).classes[0])?;
        let mut inst = Inst::new(opcode, [result], immediate);
        inst.slots[1..=uses.len()].copy_from_slice(uses);
        self.emit(inst)?;
        Ok(result)
    }

    /// Carries out the pattern that has just matched.
    pub(super) fn act(&mut self, action: Action) -> Result<(), Failure> {
        if let Some((base, offset)) = self.far_offset {
            self.add_to_base(base.into(), offset)?;
        }
        for index in 0..self.fixed.len() {
            let (physical, value) = self.fixed[index];
            self.emit(Inst::new(COPY, [physical, value], 0))?;
        }
        match action {
            Action::Emit(outputs) => outputs.iter().try_for_each(|output| self.render(output)),
            Action::Call(function) => function(self),
        }
    }

    #[cold]
    fn add_to_base(&mut self, base: usize, offset: i32) -> Result<(), Failure> {
        let pointer = self.function.target.machine.pointer;
        let constant = self.function.new_register(pointer.integer())?;
        self.emit(Inst::new(G_CONSTANT, [constant], 0).with_wide(offset.into()))?;
        let mut sum = Reg(self.bound[base] as u16);
        let mut terms = [constant, Reg::NONE];
        // A register that never changes takes the offset first, so that loops can hoist that sum.
        if let Some(&Inst { opcode: G_ADD, slots: [_, fixed, index, _], .. }) =
            self.function.definition(sum)
            && fixed.is_physical()
            && self.function.constant.covers(fixed)
            && index.is_virtual()
        {
            (sum, terms[1]) = (fixed, index);
        }
        for term in terms.into_iter().filter(|&term| term != Reg::NONE) {
            let result = self.function.new_register(pointer)?;
            self.emit(Inst::new(G_ADD, [result, sum, term], 0))?;
            sum = result;
        }
        self.bound[base] = sum.0.into();
        Ok(())
    }

    fn render(&mut self, output: &Output) -> Result<(), Failure> {
        let mut inst =
            Inst::new(output.opcode, [], self.resolve(output.immediate, self.root.immediate));
        for slot in 0..4 {
            inst.slots[slot] =
                Reg(self.resolve(output.slots[slot], self.root.slots[slot].0.into()) as u16);
        }
        // Temporaries are made after the uses are read, so that one can be built from its last value.
        let row = self.function.row(output.opcode);
        for slot in 0..usize::from(row.defs).min(4) {
            let name = output.slots[slot].index();
            if (T.index()..Source::NAMES).contains(&name) {
                inst.slots[slot] = self.function.new_register_in(row.classes[slot])?;
                self.bound[name] = inst.slots[slot].0.into();
            }
        }
        self.emit(inst)
    }

    #[inline(always)]
    fn resolve(&self, source: Source, kept: i32) -> i32 {
        match self.bound.get(source.index()) {
            Some(&bound) => bound,
            None if source.0 < B_HIGH.0 => source.0.into(),
            None if source == KEEP => kept,
            None => self.part(source).0.into(),
        }
    }

    #[inline(never)]
    fn part(&self, source: Source) -> Reg {
        let whole = self.register(if matches!(source, A_LOW | A_HIGH) { A } else { B });
        whole.with_part(if matches!(source, A_LOW | B_LOW) { Part::Low } else { Part::High })
    }

    pub(super) fn bind_result(&mut self) {
        self.bound[D.index()] = self.root.slots[0].0.into();
    }
}
