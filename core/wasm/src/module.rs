//! A compiled module.

use crate::decode::entries::text;
use crate::decode::outline::{Outline, Section};
use crate::pace::Pace;
use crate::{Error, ExternType, Image, MemoryType, Options};
use core::fmt;
use thimble_core::Compiler;
use thimble_core::code::{Code, CodeBuffer, CodeError, Draft};

/// A validated and compiled module, from which any number of instances can be made.
///
/// It borrows the module's bytes, its storage and its part of a code buffer. Dropping it frees the
/// code. It does not need the compiler any more.
pub struct Module<'m> {
    pub(crate) image: Image<'m>,
    pub(crate) code: Code<'m>,
    pub(crate) is_native: bool,
}

impl<'m> Module<'m> {
    /// The storage that loading this module needs, wherever that storage is aligned.
    ///
    /// ```
    /// use thimble_wasm::{Cause, Error, Module};
    ///
    /// assert!(Module::storage_bytes(b"\0asm\x01\0\0\0")? < 512);
    /// let refusal = Module::storage_bytes(b"\x7fELF\x01\0\0\0");
    /// assert!(matches!(refusal, Err(Error::Refused { cause: Cause::Magic, .. })));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn storage_bytes(wasm: &[u8]) -> Result<usize, Error> {
        Ok(Image::storage_bytes(&Outline::new(wasm, &mut Default::default(), &Pace::unwatched())?))
    }

    /// Validates and compiles a module. After an error, nothing has been published.
    pub fn new<'buffer: 'm>(
        compiler: &mut Compiler,
        buffer: &mut CodeBuffer<'buffer>,
        wasm: &'m [u8],
        storage: &'m mut [u8],
    ) -> Result<Self, Error> {
        Self::with_options(compiler, buffer, wasm, storage, Options::new())
    }

    /// Like [`Self::new`], with options.
    pub fn with_options<'buffer: 'm>(
        compiler: &mut Compiler,
        buffer: &mut CodeBuffer<'buffer>,
        wasm: &'m [u8],
        storage: &'m mut [u8],
        options: Options<'_>,
    ) -> Result<Self, Error> {
        // With one way out, the module is written straight to where the caller keeps it.
        let (mut draft, mut compiled) = (buffer.draft(), Image::NOT_YET);
        if let Ok(draft) = &mut draft {
            Image::compile_into(&mut compiled, compiler, draft.bytes(), wasm, storage, options);
        }
        Self::publish(&mut compiled, draft, compiler.target().is_native())
    }

    /// It is out of line to keep its copies of the image off the back end's stack.
    #[inline(never)]
    fn publish<'buffer: 'm>(
        compiled: &mut Result<Image<'m>, Error>,
        draft: Result<Draft<'_, 'buffer>, CodeError>,
        is_native: bool,
    ) -> Result<Self, Error> {
        let (draft, image) = (draft?, core::mem::replace(compiled, Image::NOT_YET)?);
        let code = draft.publish(image.code_bytes())?;
        Ok(Self { image, code, is_native })
    }

    /// Checks a module without compiling it. The compiler only lends its arena.
    pub fn validate(compiler: &mut Compiler, wasm: &[u8], storage: &mut [u8]) -> Result<(), Error> {
        crate::load::validate(compiler, wasm, storage)
    }

    /// Moves the code into the largest free range of a buffer, which may be the one it is in.
    pub fn move_code<'buffer: 'm>(
        &mut self,
        buffer: &mut CodeBuffer<'buffer>,
    ) -> Result<(), Error> {
        self.code = buffer.copy(self.code.bytes())?;
        Ok(())
    }

    /// The bytes of a [`Store`](crate::Store)'s storage that each instance takes.
    pub fn instance_bytes(&self) -> usize {
        self.image.instance_bytes()
    }

    /// The first memory that the module defines, for which each instance needs a buffer.
    pub fn memory(&self) -> Option<MemoryType> {
        self.memories().next()
    }

    /// All the memories that the module defines. They share an instance's buffer.
    pub fn memories(&self) -> impl Iterator<Item = MemoryType> {
        let declarations = &self.image.declarations;
        declarations.defined_memories().filter_map(|index| declarations.memory_type(index))
    }

    /// The least buffer that an instance can be lent, if that starts on an 8-byte boundary.
    pub fn memory_bytes(&self) -> u64 {
        self.image.declarations.least_buffer_bytes()
    }

    /// The name of the function with this index: in the name section, or else as an export.
    ///
    /// It is whatever text the module holds, control characters included.
    pub fn function_name(&self, function: u32) -> Option<&'m str> {
        self.image.debug_name(function as usize)
    }

    /// The compiled code.
    #[doc(hidden)]
    pub fn code(&self) -> &[u8] {
        self.code.bytes()
    }

    /// The length of the compiled code.
    pub fn code_bytes(&self) -> usize {
        self.image.code_bytes()
    }

    /// The number of operators in the module's functions.
    #[doc(hidden)]
    pub fn operators(&self) -> usize {
        self.image.operators()
    }

    /// The index of the function whose code is at `address`, for a fault handler or a profiler.
    pub fn function_at(&self, address: usize) -> Option<u32> {
        self.image.function_with_code(self.code.offset_of(address)? as u32)
    }

    /// The imports, in the order that [`Instance::new`](crate::Instance::new) takes them.
    pub fn imports(&self) -> impl ExactSizeIterator<Item = ImportType<'m>> {
        let declarations = &self.image.declarations;
        let mut reader = declarations.outline.reader(Section::Import);
        (0..declarations.outline.count(Section::Import)).map(move |_| {
            let import = reader.import();
            let ty = declarations.extern_type(import.description);
            ImportType { module: text(import.module), name: text(import.name), ty }
        })
    }

    /// The exports.
    pub fn exports(&self) -> impl Iterator<Item = ExportType<'m>> {
        self.image.exports()
    }
}

impl fmt::Debug for Module<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Module").field("code", &self.code).finish_non_exhaustive()
    }
}

/// What a module imports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImportType<'m> {
    module: &'m str,
    name: &'m str,
    ty: ExternType<'m>,
}

impl<'m> ImportType<'m> {
    /// The first of the import's two names.
    pub const fn module(&self) -> &'m str {
        self.module
    }

    /// The second of the import's two names.
    pub const fn name(&self) -> &'m str {
        self.name
    }

    /// The type that the import must have.
    pub const fn ty(&self) -> ExternType<'m> {
        self.ty
    }
}

/// What a module exports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ExportType<'m> {
    pub(crate) name: &'m str,
    pub(crate) ty: ExternType<'m>,
}

impl<'m> ExportType<'m> {
    /// The export's name.
    pub const fn name(&self) -> &'m str {
        self.name
    }

    /// The export's type.
    pub const fn ty(&self) -> ExternType<'m> {
        self.ty
    }
}
