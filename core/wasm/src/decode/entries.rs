//! The entries of sections: types, imports, exports, constants and segments.

use super::Reader;
pub(crate) use super::constant::Constant;
use crate::types::{Bounds, FUNC_REF, NULLABLE, TypeCode, VECTORS, is_reference};
use crate::{Cause, GlobalType, MemoryType, Mutability, TableType, features, limits};

/// A name that validation has checked.
pub(crate) fn text(name: &[u8]) -> &str {
    str::from_utf8(name).unwrap_or_default()
}

/// The index spaces that are imported and exported, in the order of their encodings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Space {
    Function,
    Table,
    Memory,
    Global,
    Tag,
}

/// What an import asks for, or what a module defines.
#[derive(Clone, Copy)]
pub(crate) enum Description {
    Function { type_index: usize },
    Table(TableType),
    Memory(MemoryType),
    Global(GlobalType),
    Tag { type_index: usize },
}

pub(crate) struct Import<'a> {
    /// Where its description starts in the module.
    pub position: usize,
    pub module: &'a [u8],
    pub name: &'a [u8],
    pub space: Space,
    pub description: Description,
}

pub(crate) struct Export<'a> {
    pub name: &'a [u8],
    pub space: Space,
    pub index: usize,
}

/// What becomes of a segment when its module is instantiated.
#[derive(Clone, Copy)]
pub(crate) enum Mode {
    Active { target: usize, start: Constant },
    Passive,
    Declared,
}

/// What comes before the items of an element segment.
pub(crate) struct ElementHeader {
    pub mode: Mode,
    pub element: TypeCode,
    /// The items are constant expressions, not function indices.
    pub expressions: bool,
}

/// The type of a block: an index, or one of the single-byte forms above [`Self::INLINE`].
#[derive(Clone, Copy)]
pub(crate) struct BlockType(pub u16);

impl BlockType {
    pub const INLINE: u16 = 0xff00;
}

/// A clause of a `try_table`, up to its label.
pub(crate) struct Catch {
    /// `None` catches every exception.
    pub tag: Option<usize>,
    /// The label also gets a reference to the exception.
    pub gives_reference: bool,
}

impl<'a> Reader<'a> {
    pub fn catch(&mut self) -> Catch {
        let flags = self.byte();
        if flags > 3 {
            self.reject(Cause::Flags);
        }
        Catch { tag: (flags < 2).then(|| self.index()), gives_reference: flags & 1 != 0 }
    }

    pub fn value_type(&mut self) -> TypeCode {
        let code = self.byte();
        match code {
            0x7c..=0x7f | 0x6f | 0x70 => {}
            0x7b if VECTORS => {}
            0x7b => self.reject(Cause::Simd),
            NULLABLE => return self.heap_type(),
            0x64 => self.reject(Cause::FunctionReferences),
            0x69..=0x74 => self.check_heap_type(code),
            _ => self.reject(Cause::TypeEncoding),
        }
        code
    }

    /// What `ref.null` names. It has the code of the type of its nullable references.
    pub fn heap_type(&mut self) -> TypeCode {
        let code = self.byte();
        self.check_heap_type(code);
        code
    }

    #[inline(never)]
    fn check_heap_type(&mut self, code: TypeCode) {
        self.reject(match code {
            0x6f | 0x70 => return,
            0x69 if features::EXCEPTIONS => return,
            0x69 => Cause::Exceptions,
            0x6a..=0x74 => Cause::GarbageCollection,
            0x40..0x80 => Cause::TypeEncoding,
            _ => Cause::FunctionReferences,
        });
    }

    pub fn reference_type(&mut self) -> TypeCode {
        let code = self.value_type();
        if !is_reference(code) {
            self.reject(Cause::TypeEncoding);
        }
        code
    }

    pub fn block_type(&mut self) -> BlockType {
        match self.peek() {
            0x40 => BlockType(BlockType::INLINE | u16::from(self.byte())),
            0x41..0x80 => BlockType(BlockType::INLINE | u16::from(self.value_type())),
            // No type has the last index, so a negative or huge one is reported as unknown.
            _ => BlockType((self.i32() as u32).min(u32::from(BlockType::INLINE - 1)) as u16),
        }
    }

    /// Also gives the flags, of which those outside `allowed` are refused.
    fn bounds(&mut self, allowed: u8) -> (Bounds, u8) {
        let flags = self.byte();
        match flags & !allowed {
            0 => {}
            2 => self.reject(Cause::Threads),
            4 | 6 => self.reject(Cause::Memory64),
            _ => self.reject(Cause::Flags),
        }
        let minimum = self.u32();
        let maximum = (flags & 1 != 0).then(|| self.u32());
        self.require(maximum.is_none_or(|most| minimum <= most), Cause::MinimumAboveMaximum);
        (Bounds { minimum, maximum }, flags)
    }

    pub fn memory_type(&mut self) -> MemoryType {
        const HAS_PAGE_SIZE: u8 = 8;
        let (pages, flags) = self.bounds(1 | HAS_PAGE_SIZE);
        let page_shift = if flags & HAS_PAGE_SIZE == 0 { 16 } else { self.u32() };
        self.require(matches!(page_shift, 0 | 16), Cause::PageSize);
        let most = pages.maximum.unwrap_or(pages.minimum);
        self.require(page_shift == 0 || most <= 1 << 16, Cause::MemorySize);
        let memory = MemoryType { pages, page_shift: page_shift as u8 & 16 };
        let fits = pages.minimum as usize <= limits::MEMORY_BYTES >> memory.page_shift;
        self.require(fits, Cause::MemoryTooLarge);
        memory
    }

    pub fn description(&mut self, space: Space) -> Description {
        match space {
            Space::Function => Description::Function { type_index: self.index() },
            Space::Table => {
                self.require(self.peek() != 0x40, Cause::FunctionReferences);
                let (element, length) = (self.reference_type(), self.bounds(1).0);
                self.require(
                    length.minimum as usize <= limits::TABLE_ELEMENTS,
                    Cause::TableTooLarge,
                );
                Description::Table(TableType { element, length })
            }
            Space::Tag => {
                if self.byte() != 0 {
                    self.reject(Cause::Flags);
                }
                Description::Tag { type_index: self.index() }
            }
            Space::Memory => Description::Memory(self.memory_type()),
            Space::Global => {
                let content = self.value_type();
                let flags = self.byte();
                if flags > 1 {
                    self.reject(Cause::Flags);
                }
                let mutability = if flags == 0 { Mutability::Const } else { Mutability::Var };
                Description::Global(GlobalType { content, mutability })
            }
        }
    }

    fn space(&mut self) -> Space {
        match self.byte() {
            0 => Space::Function,
            1 => Space::Table,
            2 => Space::Memory,
            3 => Space::Global,
            4 if features::EXCEPTIONS => Space::Tag,
            other => {
                self.reject(if other == 4 { Cause::Exceptions } else { Cause::Flags });
                Space::Function
            }
        }
    }

    pub fn import(&mut self) -> Import<'a> {
        self.mark = self.position;
        let (module, name, space) = (self.sized(), self.sized(), self.space());
        Import {
            position: self.position,
            module,
            name,
            space,
            description: self.description(space),
        }
    }

    pub fn export(&mut self) -> Export<'a> {
        self.mark = self.position;
        Export { name: self.sized(), space: self.space(), index: self.index() }
    }

    /// Reads the two flags that element and data segments share.
    fn mode(&mut self, flags: u32) -> Mode {
        match flags & 3 {
            1 => Mode::Passive,
            3 => Mode::Declared,
            explicit => {
                let target = if explicit == 0 { 0 } else { self.index() };
                Mode::Active { target, start: self.constant() }
            }
        }
    }

    pub fn element_header(&mut self) -> ElementHeader {
        self.mark = self.position;
        let flags = self.u32();
        self.require(flags < 8, Cause::Flags);
        let mode = self.mode(flags);
        let expressions = flags & 4 != 0;
        let mut element = FUNC_REF;
        if flags & 3 != 0 {
            if expressions {
                element = self.reference_type();
            } else if self.byte() != 0 {
                self.reject(Cause::Flags);
            }
        }
        ElementHeader { mode, element, expressions }
    }

    pub fn element_item(&mut self, expressions: bool) -> Constant {
        if expressions { self.constant() } else { Constant::Function(self.index()) }
    }

    pub fn data_header(&mut self) -> Mode {
        self.mark = self.position;
        let flags = self.u32();
        self.require(flags < 3, Cause::Flags);
        self.mode(flags)
    }
}
