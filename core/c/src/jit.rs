//! A compiler with its code buffer, and the functions that it has built.

use crate::builder::{MOST_VALUES, thimble_builder, thimble_type, type_of};
use crate::error::thimble_status::*;
use crate::error::{Failure, report, thimble_error, thimble_status};
use crate::object::{Room, given, list, new_stamp, thimble_handle};
use crate::options::{self, thimble_options};
use crate::platform::{Hook, thimble_platform};
use core::ffi::c_void;
use thimble_core::code::{CodeBuffer, CodeSlot, Function};
use thimble_core::{Compiler, Signature};

/// A compiler, and the memory for its code.
#[repr(C)]
pub struct thimble_jit {
    pub handle: thimble_handle,
}

/// A function that was built.
#[repr(C)]
pub struct thimble_function {
    pub jit: thimble_handle,
    pub stamp: usize,
}

/// Describes one function. It may be run several times, and must build the same function each time.
pub type thimble_front_end =
    Option<unsafe extern "C" fn(builder: *mut thimble_builder, context: *mut c_void)>;

/// The address of a built function. Cast it to the function's own type.
pub type thimble_code = Option<unsafe extern "C" fn()>;

struct Jit {
    /// Each with its stamp.
    functions: &'static mut [Option<(usize, Function<'static>)>],
    buffer: CodeBuffer<'static>,
    compiler: Compiler,
    builder: &'static thimble_builder,
}

impl Drop for Jit {
    fn drop(&mut self) {
        self.functions.fill_with(|| None);
    }
}

/// Makes a compiler in `memory`, for up to `most_functions` at a time in `code`, which must be executable. All but
/// about 1 KiB of `memory`, and 128 bytes for each function, is the arena.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_jit_create(
    jit: *mut thimble_jit,
    memory: *mut c_void,
    memory_bytes: usize,
    code: *mut c_void,
    code_bytes: usize,
    most_functions: usize,
    options: Option<&thimble_options>,
    platform: Option<&thimble_platform>,
    error: *mut thimble_error,
) -> thimble_status {
    // SAFETY: the caller lends both blocks until the object is destroyed.
    unsafe {
        report(error, || {
            given((!jit.is_null()).then_some(()))?;
            let (code, (target, options), hook) =
                (Room::new(code, code_bytes)?, options::read(options)?, Hook::new(platform)?);
            let handle = Room::new(memory, memory_bytes)?.create(|mut room| {
                let (hook, builder) =
                    (&room.take(1, || hook)?[0], &room.take(1, thimble_builder::default)?[0]);
                let (slots, functions) = (
                    room.take(most_functions, CodeSlot::new)?,
                    room.take(most_functions, || None)?,
                );
                let compiler = Compiler::with_arena(target, options, room.0)?;
                Ok(Jit {
                    functions,
                    buffer: CodeBuffer::new(code.into_bytes(), slots, hook),
                    compiler,
                    builder,
                })
            })?;
            jit.write(thimble_jit { handle });
            Ok(())
        })
    }
}

/// Ends a compiler and all its functions. Both blocks are the caller's again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_jit_destroy(jit: Option<&thimble_jit>) -> thimble_status {
    // SAFETY: the handle is checked.
    unsafe { report(core::ptr::null_mut(), || given(jit)?.handle.destroy::<Jit>()) }
}

/// Compiles what `front_end` builds. `result` may be `THIMBLE_VOID`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_jit_compile(
    jit: Option<&thimble_jit>,
    function: *mut thimble_function,
    parameters: *const thimble_type,
    parameter_count: usize,
    result: thimble_type,
    front_end: thimble_front_end,
    context: *mut c_void,
    error: *mut thimble_error,
) -> thimble_status {
    // SAFETY: the handle is checked, and the caller vouches for the rest.
    unsafe {
        report(error, || {
            let (handle, front_end) =
                (given(jit.filter(|_| !function.is_null()))?.handle, given(front_end)?);
            let mut types = heapless::Vec::<_, MOST_VALUES>::new();
            for &code in list(parameters, parameter_count)? {
                given(type_of(code).and_then(|of| types.push(of).ok()))?;
            }
            let signature = Signature::new(
                &types,
                if result == 0 { None } else { Some(given(type_of(result))?) },
            );
            handle.with(|Jit { functions, buffer, compiler, builder }: &mut Jit| {
                let vacant = functions.iter_mut().find(|it| it.is_none()).ok_or(THIMBLE_NO_ROOM)?;
                let compiled = builder.session(|lend| {
                    compiler.compile(buffer, &signature, |inner| {
                        lend(inner, &mut |it| front_end(it, context))
                    })
                })?;
                let (stamp, _) = vacant.insert((new_stamp(), compiled));
                function.write(thimble_function { jit: handle, stamp: *stamp });
                Ok(())
            })
        })
    }
}

unsafe fn with_function(
    function: Option<&thimble_function>,
    work: impl FnOnce(&mut Option<(usize, Function<'static>)>) -> Result<(), Failure>,
) -> thimble_status {
    // SAFETY: the handle is checked.
    unsafe {
        report(core::ptr::null_mut(), || {
            let function = given(function)?;
            function.jit.with(|jit: &mut Jit| {
                let is_it = |row: &&mut Option<(usize, _)>| {
                    row.as_ref().is_some_and(|it| it.0 == function.stamp)
                };
                work(jit.functions.iter_mut().find(is_it).ok_or(THIMBLE_STALE_HANDLE)?)
            })
        })
    }
}

/// Where to call a function, until it is destroyed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_function_code(
    function: Option<&thimble_function>,
    code: *mut thimble_code,
) -> thimble_status {
    // SAFETY: an address is a possible function pointer, and `code` is checked.
    unsafe {
        with_function(function, |row| {
            let address = given(row.as_ref().filter(|_| !code.is_null()))?.1.address();
            code.cast::<*const ()>().write(core::ptr::with_exposed_provenance(address));
            Ok(())
        })
    }
}

/// Frees a function's code for later ones.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_function_destroy(
    function: Option<&thimble_function>,
) -> thimble_status {
    // SAFETY: the handle is checked.
    unsafe { with_function(function, |row| given(row.take()).map(drop)) }
}
