//! What compiling a module leaves behind besides its code, for any target.

use crate::declarations::{Declarations, TypeRow};
use crate::decode::entries::{Export, Space, text};
use crate::decode::names::{function_name, global_named};
use crate::decode::outline::{Contents, Outline, Section};
use crate::layout::Layout;
use crate::options::Conduct;
use crate::pace::Pace;
use crate::storage::{GRAIN, Rows, bytes_for};
use crate::types::I32;
use crate::{ExportType, GlobalType, Mutability};
use core::ops::Range;
use thimble_core::compiler::Symbol;

/// The place of one function's body in so many is kept, so that a trap finds its function quickly.
pub(crate) const BODIES_PER_LANDMARK: usize = 16;

/// A piece of a module's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Routine {
    /// Where Rust enters: it saves registers and calls an inbound adapter.
    Entry,
    /// The function with this index.
    Function(usize),
    /// Calls a function of the type with this index, with arguments from an array.
    Inbound(usize),
    /// Puts the arguments of the type with this index in an array, and calls out of the instance.
    Outbound(usize),
}

impl Routine {
    /// The index among the back end's symbols.
    pub(crate) fn symbol(self, outline: &Outline<'_>) -> usize {
        let adapters = 1 + outline.count(Section::Function);
        match self {
            Self::Entry => 0,
            Self::Function(function) => 1 + function - outline.imported(Space::Function),
            Self::Inbound(type_index) => adapters + 2 * type_index,
            Self::Outbound(type_index) => adapters + 2 * type_index + 1,
        }
    }

    pub(crate) fn symbol_count(outline: &Outline<'_>) -> usize {
        Self::Inbound(outline.count(Section::Type)).symbol(outline)
    }
}

impl Declarations<'_> {
    /// The adapters that the module needs, each after the index of its type.
    pub(crate) fn adapters(&self) -> impl Iterator<Item = (usize, Routine)> {
        (0..2 * self.types.len()).filter_map(|index| {
            let (wanted, routine) = match index % 2 {
                0 => (TypeRow::INBOUND, Routine::Inbound(index / 2)),
                _ => (TypeRow::OUTBOUND, Routine::Outbound(index / 2)),
            };
            (self.types[index / 2].adapters & wanted != 0).then_some((index / 2, routine))
        })
    }
}

/// A module that was compiled into plain bytes. Only Thimble's own crates may use it.
pub struct Image<'m> {
    pub(crate) declarations: Declarations<'m>,
    pub(crate) layout: Layout,
    pub(crate) symbols: Rows<'m, Symbol>,
    /// Where the code of each symbol ends. It starts where that of the routine before it ends.
    pub(crate) ends: Rows<'m, u32>,
    /// Where the bodies start whose number is a multiple of [`BODIES_PER_LANDMARK`], but for the first.
    pub(crate) landmarks: Rows<'m, u32>,
    /// Where each body ended, in a saved image that has none.
    #[cfg(feature = "images")]
    pub(crate) body_ends: Option<&'m [u32]>,
    /// Where the entry routine is called.
    pub(crate) entry: u32,
    pub(crate) code_bytes: usize,
    pub(crate) operators: usize,
    pub(crate) conduct: Conduct,
    /// For the context's word of that name.
    pub(crate) target_routine: usize,
}

impl<'m> Image<'m> {
    pub(crate) fn storage_bytes(outline: &Outline<'_>) -> usize {
        let count = Routine::symbol_count(outline);
        let symbols = bytes_for::<Symbol>(count) + bytes_for::<u32>(count);
        let landmarks = bytes_for::<u32>(Self::landmark_count(outline));
        GRAIN - 1
            + bytes_for::<Contents>(1)
            + Declarations::storage_bytes(outline)
            + symbols
            + landmarks
    }

    pub(crate) fn landmark_count(outline: &Outline<'_>) -> usize {
        outline.count(Section::Code).saturating_sub(1) / BODIES_PER_LANDMARK
    }

    /// The function whose body holds the byte at `offset` in the module.
    pub(crate) fn function_with_byte(&self, offset: u32) -> Option<u32> {
        let outline = &self.declarations.outline;
        #[cfg(feature = "images")]
        if let Some(ends) = self.body_ends {
            let number = Some(count_up_to(ends, offset)).filter(|&number| number < ends.len())?;
            return Some((outline.imported(Space::Function) + number) as u32);
        }
        let mut bodies = outline.reader(Section::Code);
        let passed = count_up_to(&self.landmarks, offset);
        if let Some(&landmark) = self.landmarks.get(passed.wrapping_sub(1)) {
            bodies.position = landmark as usize;
        }
        let further = (0..BODIES_PER_LANDMARK).position(|_| {
            let body = bodies.part();
            (body.position..body.end()).contains(&(offset as usize))
        })?;
        Some((outline.imported(Space::Function) + passed * BODIES_PER_LANDMARK + further) as u32)
    }

    /// The function that has the byte at `offset` in the code.
    pub(crate) fn function_with_code(&self, offset: u32) -> Option<u32> {
        let outline = &self.declarations.outline;
        let ends = self.ends.get(..=outline.count(Section::Code))?;
        let symbol =
            Some(count_up_to(ends, offset)).filter(|symbol| (1..ends.len()).contains(symbol))?;
        Some((outline.imported(Space::Function) + symbol - 1) as u32)
    }

    /// Where the routine ends that has the byte at `offset` in the code, and which it is.
    pub(crate) fn routine_with_code(&self, offset: u32) -> Option<(u32, Routine)> {
        let outline = &self.declarations.outline;
        if let Some(function) = self.function_with_code(offset) {
            let routine = Routine::Function(function as usize);
            return Some((*self.ends.get(routine.symbol(outline))?, routine));
        }
        // An adapter that is not needed has no end.
        let first = Routine::Inbound(0).symbol(outline);
        let (ends, starts_at) = (self.ends.get(first..)?, *self.ends.get(first - 1)?);
        let index = ends.iter().position(|&end| (starts_at..end).contains(&offset))?;
        let adapter = if index % 2 == 0 { Routine::Inbound } else { Routine::Outbound };
        Some((ends[index], adapter(index / 2)))
    }

    /// How much of the code range was used.
    pub fn code_bytes(&self) -> usize {
        self.code_bytes
    }

    /// The number of operators in the module's functions.
    pub fn operators(&self) -> usize {
        self.operators
    }

    /// What each instance takes of a store, on the target.
    pub fn instance_bytes(&self) -> usize {
        crate::runtime::instance_bytes(self)
    }

    /// Every routine and the bytes that it spans, in the order of the code.
    pub fn routines(&self) -> impl Iterator<Item = (Routine, Range<usize>)> {
        let declarations = &self.declarations;
        let functions =
            declarations.outline.imported(Space::Function)..declarations.functions.len();
        let routines = [Routine::Entry].into_iter().chain(functions.map(Routine::Function));
        let mut start = 0;
        routines.chain(declarations.adapters().map(|(_, adapter)| adapter)).map(move |routine| {
            let end = self.ends[routine.symbol(&declarations.outline)] as usize;
            (routine, core::mem::replace(&mut start, end)..end)
        })
    }

    /// The exports.
    pub fn exports(&self) -> impl Iterator<Item = ExportType<'m>> {
        self.export_entries().filter_map(|export| {
            let description = self.declarations.describe(export.space, export.index)?;
            Some(ExportType {
                name: text(export.name),
                ty: self.declarations.extern_type(description),
            })
        })
    }

    /// A function's name in the name section, or else as an export.
    pub fn debug_name(&self, function: usize) -> Option<&'m str> {
        function_name(self.declarations.outline.wasm, function).or(self.function_name(function))
    }

    /// The first name under which a function is exported.
    pub fn function_name(&self, function: usize) -> Option<&'m str> {
        let is_it = |export: &Export| (export.space, export.index) == (Space::Function, function);
        self.export_entries().find(is_it).map(|export| text(export.name))
    }

    fn export_entries(&self) -> impl Iterator<Item = Export<'m>> + use<'m> {
        let outline = &self.declarations.outline;
        let mut reader = outline.reader(Section::Export);
        (0..outline.count(Section::Export)).map(move |_| reader.export())
    }

    /// The global that points into the stack which C and Rust keep in linear memory, if the module
    /// names it.
    pub(crate) fn stack_pointer(&self, pace: &Pace<'_>) -> Option<usize> {
        const NAME: &[u8] = b"__stack_pointer";
        const TYPE: GlobalType = GlobalType { content: I32, mutability: Mutability::Var };
        let outline = &self.declarations.outline;
        let mut reader = outline.reader(Section::Import);
        let imports = (0..outline.count(Section::Import))
            .take_while(|_| pace.spend(1))
            .map(|_| reader.import());
        let imported =
            imports.filter(|it| it.space == Space::Global).position(|it| it.name == NAME);
        let exported = self.declarations.export(NAME, pace);
        let exported = exported.filter(|it| it.space == Space::Global).map(|it| it.index);
        let named = global_named(outline.wasm, NAME, pace);
        // A global that does not exist is described as a constant.
        let is_it = |&index: &usize| self.declarations.global(index) == TYPE;
        imported.filter(is_it).or(exported.filter(is_it)).or(named.filter(is_it))
    }

    /// Where a routine that was compiled is called, which need not be its start.
    #[inline(never)]
    pub fn offset(&self, routine: Routine) -> usize {
        let symbol = self.symbols.get(routine.symbol(&self.declarations.outline));
        symbol.and_then(|symbol| symbol.offset()).unwrap_or(self.entry) as usize
    }

    /// Whether Rust can call this defined function.
    pub(crate) fn can_enter(&self, function: usize) -> bool {
        let type_index = usize::from(self.declarations.function(function).type_index);
        let row = self.declarations.types.get(type_index);
        row.is_some_and(|row| row.adapters & TypeRow::INBOUND != 0)
    }
}

/// How many of these ascending offsets are at most `offset`.
#[inline(never)]
fn count_up_to(offsets: &[u32], offset: u32) -> usize {
    offsets.partition_point(|&other| other <= offset)
}
