//! WebAssembly plug-ins.

use crate::builder::{
    MOST_VALUES, THIMBLE_F32, THIMBLE_F64, THIMBLE_I32, THIMBLE_I64, thimble_type,
};
use crate::error::thimble_status::*;
use crate::error::{Failure, report, thimble_error, thimble_status};
use crate::object::{Room, given, list, text, thimble_handle};
use crate::options::{self, thimble_options};
use crate::platform::{Hook, thimble_platform};
use core::ffi::{c_char, c_void};
use core::ptr;
use thimble_wasm::{
    Caller, Error, ExternType, Func, FuncType, Imports, Interrupt, InterruptAnswer, NotLoaded,
    Options, Plugin, Setup, StackLimit, Trap, Val, ValType,
};

/// A module that is running in one block of memory.
#[repr(C)]
pub struct thimble_plugin {
    pub handle: thimble_handle,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub union thimble_bits {
    pub i32: i32,
    pub i64: i64,
    pub f32: f32,
    pub f64: f64,
}

/// An argument or a result.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct thimble_number {
    pub of: thimble_type,
    pub value: thimble_bits,
}

/// What a host function gets. The results already have their types, and are zero.
#[repr(C)]
pub struct thimble_host_call {
    pub context: *mut c_void,
    pub arguments: *const thimble_number,
    pub results: *mut thimble_number,
    /// The caller's linear memory. Check each offset and length that the guest gives against it.
    pub memory: *mut u8,
    pub memory_bytes: usize,
}

/// A function that a module may import.
#[repr(C)]
pub struct thimble_import {
    pub module: *const c_char,
    pub name: *const c_char,
    /// The parameters, a colon, and the results: `i` for i32, `I` for i64, `f` for f32 and `F` for f64, as in "ii:i".
    pub types: *const c_char,
    /// It gives zero, or a code with which the guest traps.
    pub function: Option<unsafe extern "C" fn(call: *const thimble_host_call) -> u32>,
}

/// What a plug-in is given. Nothing here is needed once it has loaded, but for `context` and `stop`.
#[repr(C)]
pub struct thimble_host {
    pub imports: *const thimble_import,
    pub import_count: usize,
    /// For the host functions.
    pub context: *mut c_void,
    /// How much stack the guest may take below each call into it. The stack must have 4 KiB more, and what the host
    /// functions need.
    pub stack_bytes: usize,
    /// Null, or a flag that an interrupt may set to 1. The guest then traps soon, and the flag is cleared.
    pub stop: *mut u8,
}

struct Hosted {
    plugin: Plugin<'static, ()>,
    stack_bytes: usize,
}

fn to_value(number: &thimble_number) -> Option<Val> {
    // SAFETY: the type names the field that was written.
    Some(unsafe {
        match number.of {
            THIMBLE_I32 => Val::I32(number.value.i32),
            THIMBLE_I64 => Val::I64(number.value.i64),
            THIMBLE_F32 => Val::F32(number.value.f32),
            THIMBLE_F64 => Val::F64(number.value.f64),
            _ => return None,
        }
    })
}

fn to_number(value: &Val) -> Option<thimble_number> {
    let (of, bits) = match *value {
        Val::I32(i32) => (THIMBLE_I32, thimble_bits { i32 }),
        Val::I64(i64) => (THIMBLE_I64, thimble_bits { i64 }),
        Val::F32(f32) => (THIMBLE_F32, thimble_bits { f32 }),
        Val::F64(f64) => (THIMBLE_F64, thimble_bits { f64 }),
        _ => return None,
    };
    Some(thimble_number { of, value: bits })
}

fn converted<From, To>(
    items: impl Iterator<Item = From>,
    convert: impl Fn(From) -> Option<To>,
) -> Result<heapless::Vec<To, MOST_VALUES>, Error> {
    let mut all = heapless::Vec::new();
    items
        .map(convert)
        .try_for_each(|item| all.push(item?).ok())
        .map(|()| all)
        .ok_or(Error::TypeMismatch)
}

fn is_spelt(signature: FuncType<'_>, types: &str) -> bool {
    let letter = |of| match of {
        ValType::I32 => b'i',
        ValType::I64 => b'I',
        ValType::F32 => b'f',
        ValType::F64 => b'F',
        _ => 0,
    };
    types.len() <= MOST_VALUES
        && signature
            .params()
            .map(letter)
            .chain([b':'])
            .chain(signature.results().map(letter))
            .eq(types.bytes())
}

/// Defines what the module imports and the host has. A type that differs leaves the import unknown.
unsafe fn define(
    imports: &mut Imports<'_, '_, ()>,
    host: &thimble_host,
    offered: &[thimble_import],
) -> Result<(), Error> {
    if !host.stop.is_null() {
        // SAFETY: a flag is one byte, which lasts as long as the plug-in.
        imports
            .store
            .set_interrupt(unsafe { &*host.stop.cast::<Interrupt>() }, |()| InterruptAnswer::Trap);
    }
    let context = host.context.expose_provenance();
    for wanted in imports.module.imports() {
        let ExternType::Func(signature) = wanted.ty() else { continue };
        // SAFETY: the caller of the C function vouches for the texts.
        let read = |start| unsafe { text(start) }.unwrap_or_default();
        let fits = |it: &&thimble_import| {
            [read(it.module), read(it.name)] == [wanted.module(), wanted.name()]
                && is_spelt(signature, read(it.types))
        };
        let Some(function) = offered.iter().find(fits).and_then(|it| it.function) else { continue };
        let body = move |mut caller: Caller<'_, ()>, arguments: &[Val], results: &mut [Val]| {
            let (mut numbers, memory) =
                (converted(arguments.iter().chain(&*results), to_number)?, caller.memory());
            let (given, returned) = numbers.split_at_mut(arguments.len());
            let call = thimble_host_call {
                context: ptr::with_exposed_provenance_mut(context),
                arguments: given.as_ptr(),
                results: returned.as_mut_ptr(),
                memory: memory.as_mut_ptr(),
                memory_bytes: memory.len(),
            };
            // SAFETY: the function was offered for these types.
            if let code @ 1.. = unsafe { function(&call) } {
                return Err(Trap::host(code).into());
            }
            results
                .iter_mut()
                .zip(&*returned)
                .try_for_each(|(to, from)| to_value(from).map(|it| *to = it))
                .ok_or(Error::TypeMismatch)
        };
        imports.linker.define(
            wanted.module(),
            wanted.name(),
            Func::new(&mut imports.store, signature, body)?,
        )?;
    }
    Ok(())
}

type Define<'d> = &'d dyn Fn(&mut Imports<'_, '_, ()>) -> Result<(), Error>;
type Loaded = Result<Plugin<'static, ()>, NotLoaded<'static, ()>>;

/// Makes the object of the plug-in that `load` starts in the rest of the block.
pub unsafe fn create(
    plugin: *mut thimble_plugin,
    room: Room,
    host: Option<&thimble_host>,
    load: impl FnOnce(Room, StackLimit, Define<'_>) -> Result<Loaded, Failure>,
) -> Result<(), Failure> {
    let host = given(host.filter(|it| it.stack_bytes != 0 && !plugin.is_null()))?;
    // SAFETY: the caller of the C function vouches for the list and for the stack.
    unsafe {
        let offered = list(host.imports, host.import_count)?;
        for import in offered {
            [import.module, import.name, import.types]
                .into_iter()
                .try_for_each(|it| text(it).map(drop))?;
            given(import.function)?;
        }
        let handle = room.create(|room| {
            let loaded = load(room, StackLimit::below_here(host.stack_bytes), &|it| {
                define(it, host, offered)
            })?;
            Ok(Hosted { plugin: loaded.map_err(Error::from)?, stack_bytes: host.stack_bytes })
        })?;
        plugin.write(thimble_plugin { handle });
    }
    Ok(())
}

/// Compiles a module and starts it, all in `memory`, which must be executable. What the code, the tables and the store
/// leave of that is linear memory. `wasm` must last as long as the plug-in.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_plugin_load(
    plugin: *mut thimble_plugin,
    memory: *mut c_void,
    memory_bytes: usize,
    wasm: *const u8,
    wasm_bytes: usize,
    host: Option<&thimble_host>,
    options: Option<&thimble_options>,
    platform: Option<&thimble_platform>,
    error: *mut thimble_error,
) -> thimble_status {
    // SAFETY: the caller lends the block and the module until the object is destroyed.
    unsafe {
        report(error, || {
            let (wasm, (target, options), hook) =
                (list(wasm, wasm_bytes)?, options::read(options)?, Hook::new(platform)?);
            let conduct = Options::new().interruptible(!given(host)?.stop.is_null());
            create(plugin, Room::new(memory, memory_bytes)?, host, |mut room, stack, define| {
                let setup = Setup::new(target, &room.take(1, || hook)?[0])
                    .compiler(options)
                    .module(conduct);
                Ok(Plugin::load(room.into_bytes(), wasm, setup, (), stack, |imports| {
                    define(imports)
                }))
            })
        })
    }
}

/// Calls an export. The counts must be those of its type. After a trap the plug-in can be called again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_plugin_call(
    plugin: Option<&thimble_plugin>,
    name: *const c_char,
    arguments: *const thimble_number,
    argument_count: usize,
    results: *mut thimble_number,
    result_count: usize,
    error: *mut thimble_error,
) -> thimble_status {
    // SAFETY: the handle is checked, and the caller vouches for the rest.
    unsafe {
        report(error, || {
            given(plugin)?.handle.with(|Hosted { plugin, stack_bytes }: &mut Hosted| {
                given((result_count == 0 || !results.is_null()).then_some(()))?;
                let function =
                    plugin.instance().get_func(plugin, text(name)?).ok_or(THIMBLE_NO_EXPORT)?;
                let arguments = converted(list(arguments, argument_count)?.iter(), to_value)?;
                let mut values = converted(0..result_count, |_| Some(Val::I32(0)))?;
                function.call(
                    plugin,
                    StackLimit::below_here(*stack_bytes),
                    &arguments,
                    &mut values,
                )?;
                for (index, value) in values.iter().enumerate() {
                    results.add(index).write(to_number(value).ok_or(THIMBLE_WRONG_TYPES)?);
                }
                Ok(())
            })
        })
    }
}

/// Where the linear memory is that is exported under this name. A call may make it longer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_plugin_memory(
    plugin: Option<&thimble_plugin>,
    name: *const c_char,
    start: *mut *mut u8,
    length: *mut usize,
) -> thimble_status {
    // SAFETY: the handle is checked, and the caller vouches for the rest.
    unsafe {
        report(ptr::null_mut(), || {
            given(plugin.filter(|_| !start.is_null() && !length.is_null()))?.handle.with(
                |hosted: &mut Hosted| {
                    let memory = hosted.plugin.instance().get_memory(&hosted.plugin, text(name)?);
                    let bytes = memory.ok_or(THIMBLE_NO_EXPORT)?.data_mut(&mut hosted.plugin)?;
                    (*start, *length) = (bytes.as_mut_ptr(), bytes.len());
                    Ok(())
                },
            )
        })
    }
}

/// Ends a plug-in. Its memory is the caller's again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_plugin_destroy(plugin: Option<&thimble_plugin>) -> thimble_status {
    // SAFETY: the handle is checked.
    unsafe { report(ptr::null_mut(), || given(plugin)?.handle.destroy::<Hosted>()) }
}
