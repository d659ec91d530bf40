//! The types of values, and of what modules import and export.

use core::fmt;

/// The type of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
#[repr(u8)]
pub enum ValType {
    /// A 32-bit integer.
    I32 = I32,
    /// A 64-bit integer.
    I64 = I64,
    /// A 32-bit float.
    F32 = F32,
    /// A 64-bit float.
    F64 = F64,
    /// A 128-bit vector.
    #[cfg(feature = "vectors")]
    V128 = V128,
    /// A function, or null.
    FuncRef = FUNC_REF,
    /// A number that only the host can interpret, or null.
    ExternRef = EXTERN_REF,
    /// An exception that was caught, or null.
    ExnRef = EXN_REF,
}

/// A value type in its binary encoding, so that lists of types can stay in the module's bytes.
pub(crate) type TypeCode = u8;

pub(crate) const I32: TypeCode = 0x7f;
pub(crate) const I64: TypeCode = 0x7e;
pub(crate) const F32: TypeCode = 0x7d;
pub(crate) const F64: TypeCode = 0x7c;
pub(crate) const V128: TypeCode = 0x7b;
pub(crate) const FUNC_REF: TypeCode = 0x70;
pub(crate) const EXTERN_REF: TypeCode = 0x6f;
pub(crate) const EXN_REF: TypeCode = 0x69;
/// Comes before one of those three in its two-byte spelling.
pub(crate) const NULLABLE: TypeCode = 0x63;

pub(crate) const VECTORS: bool = cfg!(feature = "vectors");

#[inline(always)]
pub(crate) const fn is_vector(code: TypeCode) -> bool {
    VECTORS && code == V128
}

pub(crate) const fn is_reference(code: TypeCode) -> bool {
    matches!(code, FUNC_REF | EXTERN_REF | EXN_REF)
}

impl ValType {
    pub(crate) const fn from_code(code: TypeCode) -> Self {
        match code {
            I64 => Self::I64,
            F32 => Self::F32,
            F64 => Self::F64,
            #[cfg(feature = "vectors")]
            V128 => Self::V128,
            FUNC_REF => Self::FuncRef,
            EXTERN_REF => Self::ExternRef,
            EXN_REF => Self::ExnRef,
            _ => Self::I32,
        }
    }
}

impl fmt::Display for ValType {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::I32 => "i32",
            Self::I64 => "i64",
            Self::F32 => "f32",
            Self::F64 => "f64",
            #[cfg(feature = "vectors")]
            Self::V128 => "v128",
            Self::FuncRef => "funcref",
            Self::ExternRef => "externref",
            Self::ExnRef => "exnref",
        })
    }
}

/// The parameters and results of a function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct FuncType<'a> {
    pub(crate) params: &'a [TypeCode],
    pub(crate) results: &'a [TypeCode],
}

impl<'a> FuncType<'a> {
    /// A type for [`Func::new`](crate::Func::new).
    pub const fn new(params: &'a [ValType], results: &'a [ValType]) -> Self {
        #[allow(unsafe_code)]
        const fn codes(types: &[ValType]) -> &[TypeCode] {
            // SAFETY: a `ValType` is represented as its code.
            unsafe { core::slice::from_raw_parts(types.as_ptr().cast(), types.len()) }
        }
        Self { params: codes(params), results: codes(results) }
    }

    /// Whether its results come back through memory, and not in a register.
    pub(crate) fn returns_in_area(&self) -> bool {
        !matches!(*self.results, [] | [_]) || self.results.iter().any(|&code| is_vector(code))
    }

    /// The types of the parameters.
    pub fn params(&self) -> impl ExactSizeIterator<Item = ValType> + use<'a> {
        self.params.iter().map(|&code| ValType::from_code(code))
    }

    /// The types of the results.
    pub fn results(&self) -> impl ExactSizeIterator<Item = ValType> + use<'a> {
        self.results.iter().map(|&code| ValType::from_code(code))
    }
}

/// The least and the greatest size of a table or memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Bounds {
    pub minimum: u32,
    pub maximum: Option<u32>,
}

impl Bounds {
    pub fn most(self) -> u32 {
        self.maximum.unwrap_or(u32::MAX)
    }

    /// Whether something with these bounds may be imported where `wanted` is declared.
    pub fn satisfies(self, wanted: Self) -> bool {
        let stays_within = |most| self.maximum.is_some_and(|maximum| maximum <= most);
        self.minimum >= wanted.minimum && wanted.maximum.is_none_or(stays_within)
    }
}

/// The size of a linear memory, in pages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryType {
    pub(crate) pages: Bounds,
    pub(crate) page_shift: u8,
}

impl MemoryType {
    /// A memory with pages of 64 KiB.
    pub const fn new(minimum_pages: u32, maximum_pages: Option<u32>) -> Self {
        Self { pages: Bounds { minimum: minimum_pages, maximum: maximum_pages }, page_shift: 16 }
    }

    /// The same numbers of pages, of one byte each.
    pub const fn with_byte_pages(self) -> Self {
        Self { page_shift: 0, ..self }
    }

    /// The size of a page.
    pub const fn page_bytes(&self) -> u32 {
        1 << self.page_shift
    }

    /// The size that the memory starts with.
    pub const fn minimum_bytes(&self) -> u64 {
        self.pages.minimum as u64 * self.page_bytes() as u64
    }

    /// The size past which the memory never grows, if it declares one.
    pub fn maximum_bytes(&self) -> Option<u64> {
        self.pages.maximum.map(|pages| u64::from(pages) * u64::from(self.page_bytes()))
    }
}

/// The elements and size of a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TableType {
    pub(crate) element: TypeCode,
    pub(crate) length: Bounds,
}

impl TableType {
    /// A table of `element`, which must be a reference type.
    pub const fn new(element: ValType, minimum: u32, maximum: Option<u32>) -> Self {
        Self { element: element as TypeCode, length: Bounds { minimum, maximum } }
    }

    /// The type of the elements.
    pub const fn element(&self) -> ValType {
        ValType::from_code(self.element)
    }

    /// The number of elements that the table starts with.
    pub const fn minimum(&self) -> u32 {
        self.length.minimum
    }

    /// The number of elements past which the table never grows, if it declares one.
    pub const fn maximum(&self) -> Option<u32> {
        self.length.maximum
    }
}

/// Whether a global can be set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mutability {
    /// It keeps its first value.
    Const,
    /// It can be set.
    Var,
}

/// The type of a global.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GlobalType {
    pub(crate) content: TypeCode,
    pub(crate) mutability: Mutability,
}

impl GlobalType {
    /// The type of the value.
    pub const fn content(&self) -> ValType {
        ValType::from_code(self.content)
    }

    /// Whether the value can be set.
    pub const fn mutability(&self) -> Mutability {
        self.mutability
    }
}

/// The type of an import or export.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ExternType<'a> {
    /// A function.
    Func(FuncType<'a>),
    /// A table.
    Table(TableType),
    /// A linear memory.
    Memory(MemoryType),
    /// A global.
    Global(GlobalType),
    /// A tag, whose parameters are the values that its exceptions carry.
    Tag(FuncType<'a>),
}
