//! The reasons for which a module is refused.

use core::fmt;

/// Whose problem a [`Cause`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Category {
    /// The bytes are not a module.
    Malformed,
    /// The module breaks a rule of validation.
    Invalid,
    /// The module uses a proposal that is not supported, or whose feature is off.
    Unsupported,
    /// The module is past one of the [`limits`](crate::limits), or too much for the arena.
    Limit,
    /// An import cannot be satisfied.
    Unlinkable,
}

impl fmt::Display for Category {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Malformed => "malformed",
            Self::Invalid => "invalid",
            Self::Unsupported => "unsupported",
            Self::Limit => "past a limit",
            Self::Unlinkable => "unlinkable",
        })
    }
}

macro_rules! causes {
    ($($category:ident { $($name:ident $text:literal)* })*) => {
        /// Why a module was refused.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[cfg_attr(feature = "defmt", derive(defmt::Format))]
        #[non_exhaustive]
        pub enum Cause {
            $($(#[doc = $text] $name,)*)*
        }

        impl Cause {
            /// Whose problem this is.
            pub const fn category(self) -> Category {
                match self {
                    $($(Self::$name)|* => Category::$category,)*
                }
            }

            /// The cause in words.
            pub const fn message(self) -> &'static str {
                match self {
                    $($(Self::$name => $text,)*)*
                }
            }
        }
    };
}

causes! {
    Malformed {
        UnexpectedEnd "unexpected end"
        Magic "magic header not detected"
        Version "unknown binary version"
        IntegerTooLong "integer representation too long"
        IntegerTooLarge "integer too large"
        Length "length out of bounds: unexpected end"
        SectionId "malformed section id"
        SectionOrder "section out of order or repeated"
        SectionSize "section size mismatch"
        Utf8 "malformed UTF-8 encoding"
        TypeEncoding "malformed type"
        Flags "malformed kind or flags"
        Opcode "illegal opcode"
        FunctionCount "function and code section have inconsistent lengths"
        DataCount "data count and data section have inconsistent lengths"
        DataCountRequired "data count section required"
        MisplacedElse "else without if"
    }
    Invalid {
        TypeMismatch "type mismatch"
        UnknownType "unknown type"
        UnknownFunction "unknown function"
        UnknownTable "unknown table"
        UnknownMemory "unknown memory"
        UnknownGlobal "unknown global"
        UnknownTag "unknown tag"
        TagResults "non-empty tag result type"
        UnknownLocal "unknown local"
        UnknownLabel "unknown label"
        UnknownElementSegment "unknown elem segment"
        UnknownDataSegment "unknown data segment"
        UndeclaredReference "undeclared function reference"
        ImmutableGlobal "global is immutable"
        Alignment "alignment must not be larger than natural"
        LaneIndex "invalid lane index"
        ResultArity "invalid result arity"
        ConstantRequired "constant expression required"
        DuplicateExport "duplicate export name"
        StartType "start function must take and return nothing"
        MinimumAboveMaximum "size minimum must not be greater than maximum"
        MemorySize "memory size must be at most 65536 pages (4GiB)"
        PageSize "invalid custom page size"
    }
    Unsupported {
        Simd "SIMD needs the feature `vectors`"
        RelaxedSimd "relaxed SIMD is not supported"
        Threads "threads and atomics are not supported"
        TailCalls "tail calls need the feature `tail-calls`"
        Exceptions "exception handling needs the feature `exceptions`"
        LegacyExceptions "legacy exceptions are not supported: give LLVM -wasm-use-legacy-eh=false"
        FunctionReferences "typed function references are not supported"
        GarbageCollection "garbage collection is not supported"
        Memory64 "memory64 is not supported"
        MultipleMemories "multiple memories need the feature and the option `multi-memory`"
        ExtendedConstants "extended constant expressions need the feature `extended-constants`"
        OwnGlobalInConstant "a constant that reads a defined global needs garbage collection"
        WideArithmetic "wide arithmetic is not supported"
        Components "the component model is not supported"
    }
    Limit {
        ModuleTooLarge "the module is 128 MiB or larger"
        TooManyTypes "more than 10,000 types"
        TooManyFunctions "more than 40,000 functions"
        TooManyTables "more than 100 tables"
        TooManyMemories "more than 100 memories"
        TooManyTags "more than 100,000 tags"
        TooManyCatches "more than 1,000 clauses in a try_table"
        ConstantTooLong "a constant expression has more than 256 operators or 64 operands"
        TooManyGlobals "more than 100,000 globals"
        TooManyExports "more than 10,000 exports"
        TooManySegments "more than 100,000 segments"
        TooManyParameters "more than 1,000 parameters or results"
        TooManyLocals "too many locals: more than 50,000"
        NestingTooDeep "nesting more than 10,000 deep"
        TooManyOperands "more than 10,000 values on the operand stack"
        TableTooLarge "a table starts with more than 10,000,000 elements"
        MemoryTooLarge "a memory starts with 2 GiB or more"
        ArenaForDeclarations "the arena is too small for this many types or exports"
        ArenaForLocals "the arena is too small for this many locals"
        ArenaForNesting "the arena is too small for nesting this deep"
        ArenaForOperands "the arena is too small for this many values on the operand stack"
    }
    Unlinkable {
        UnknownImport "unknown import"
        IncompatibleImport "incompatible import type"
        SurplusImports "more imports were given than the module has"
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.message())
    }
}
