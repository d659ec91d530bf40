//! The builder. As in Rust no call fails: the first fault is remembered, and compiling reports it.

use crate::error::Failure;
use crate::error::thimble_status::THIMBLE_BAD_ARGUMENT;
use crate::numbers;
use crate::object::list;
use core::cell::Cell;
use core::ffi::c_void;
use core::ptr::{self, NonNull};
use thimble_core::{Access, Builder, Data, Label, StackSlot, Type, Value, Variable};

/// The most parameters of a function, and arguments of a call.
pub(crate) const MOST_VALUES: usize = 32;

pub type thimble_type = u32;
pub const THIMBLE_VOID: thimble_type = 0;
pub const THIMBLE_I32: thimble_type = 1;
pub const THIMBLE_I64: thimble_type = 2;
pub const THIMBLE_F32: thimble_type = 3;
pub const THIMBLE_F64: thimble_type = 4;
pub const THIMBLE_PTR: thimble_type = 5;

pub fn type_of(code: thimble_type) -> Option<Type> {
    Some(match code {
        THIMBLE_I32 => Type::I32,
        THIMBLE_I64 => Type::I64,
        THIMBLE_F32 => Type::F32,
        THIMBLE_F64 => Type::F64,
        THIMBLE_PTR => Type::Ptr,
        _ => return None,
    })
}

/// The result of an operation. It lasts until the next cut.
pub type thimble_value = u32;
/// A value that changes. It starts as zero, or as a parameter.
pub type thimble_variable = u32;
pub type thimble_label = u32;
/// Bytes in the frame.
pub type thimble_slot = u64;
/// Read-only bytes beside the code.
pub type thimble_data = u64;

/// What a front end is given. Outside the front end, or as a null pointer, it does nothing.
#[derive(Default)]
pub struct thimble_builder {
    lent: Cell<Option<NonNull<Builder<'static>>>>,
    had_bad_argument: Cell<bool>,
}

type Lend<'l> = &'l dyn Fn(&mut Builder<'_>, &mut dyn FnMut(*mut thimble_builder));

impl thimble_builder {
    /// Gives `compile` a way to lend each of its builders to C.
    pub fn session<V>(
        &self,
        compile: impl FnOnce(Lend<'_>) -> Result<V, thimble_core::Error>,
    ) -> Result<V, Failure> {
        self.had_bad_argument.set(false);
        let outcome = compile(&|builder, front_end| {
            self.lent.set(Some(NonNull::from(builder).cast()));
            front_end(ptr::from_ref(self).cast_mut());
            self.lent.set(None);
        });
        if self.had_bad_argument.get() { Err(THIMBLE_BAD_ARGUMENT.into()) } else { Ok(outcome?) }
    }
}

/// `None` from the work means a bad argument.
unsafe fn build<Out: Default>(
    builder: *mut thimble_builder,
    work: impl FnOnce(&mut Builder<'_>) -> Option<Out>,
) -> Out {
    // SAFETY: the pointer is valid unless null, and what it is lent waits for the front end to return.
    let Some((outer, inner)) =
        (unsafe { builder.as_ref().and_then(|it| Some((it, it.lent.get()?.as_mut()))) })
    else {
        return Out::default();
    };
    work(inner).unwrap_or_else(|| {
        outer.had_bad_argument.set(true);
        inner.abandon();
        Out::default()
    })
}

unsafe fn compute(
    builder: *mut thimble_builder,
    work: impl FnOnce(&mut Builder<'_>) -> Option<Value>,
) -> thimble_value {
    // SAFETY: as for `build`.
    unsafe { build(builder, |it| work(it).map(Value::to_bits)) }
}

unsafe fn act(builder: *mut thimble_builder, work: impl FnOnce(&mut Builder<'_>)) {
    // SAFETY: as for `build`.
    unsafe {
        build(builder, |it| {
            work(it);
            Some(())
        });
    }
}

fn value(bits: thimble_value) -> Value {
    Value::from_bits(bits)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_parameter(
    builder: *mut thimble_builder,
    index: usize,
) -> thimble_value {
    unsafe { compute(builder, |it| Some(it.parameter(index))) }
}

/// A narrower type takes the low bits. A float takes its bits as they are.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_constant(
    builder: *mut thimble_builder,
    of: thimble_type,
    bits: u64,
) -> thimble_value {
    unsafe { compute(builder, |it| Some(it.constant(type_of(of)?, bits))) }
}

/// A pointer to a function or an object of the firmware.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_external(
    builder: *mut thimble_builder,
    address: usize,
) -> thimble_value {
    unsafe { compute(builder, |it| Some(it.external(address))) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_binary(
    builder: *mut thimble_builder,
    operation: u32,
    a: thimble_value,
    b: thimble_value,
) -> thimble_value {
    unsafe {
        compute(builder, |it| Some(it.binary(numbers::binary(operation)?, value(a), value(b))))
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_unary(
    builder: *mut thimble_builder,
    operation: u32,
    a: thimble_value,
) -> thimble_value {
    unsafe { compute(builder, |it| Some(it.unary(numbers::unary(operation)?, value(a)))) }
}

/// Gives the `THIMBLE_I32` 0 or 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_compare(
    builder: *mut thimble_builder,
    condition: u32,
    a: thimble_value,
    b: thimble_value,
) -> thimble_value {
    let compare = |it: &mut Builder<'_>| match numbers::int_condition(condition) {
        Some(condition) => Some(it.compare(condition, value(a), value(b))),
        None => Some(it.compare_floats(numbers::float_condition(condition)?, value(a), value(b))),
    };
    unsafe { compute(builder, compare) }
}

/// `a` if the condition is not zero, and otherwise `b`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_select(
    builder: *mut thimble_builder,
    condition: thimble_value,
    a: thimble_value,
    b: thimble_value,
) -> thimble_value {
    unsafe { compute(builder, |it| Some(it.select(value(condition), value(a), value(b)))) }
}

/// The same number in another type, where integers count as signed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_convert(
    builder: *mut thimble_builder,
    a: thimble_value,
    to: thimble_type,
) -> thimble_value {
    unsafe { compute(builder, |it| Some(it.convert(value(a), type_of(to)?))) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_convert_unsigned(
    builder: *mut thimble_builder,
    a: thimble_value,
    to: thimble_type,
) -> thimble_value {
    unsafe { compute(builder, |it| Some(it.convert_unsigned(value(a), type_of(to)?))) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_bitcast(
    builder: *mut thimble_builder,
    a: thimble_value,
    to: thimble_type,
) -> thimble_value {
    unsafe { compute(builder, |it| Some(it.bitcast(value(a), type_of(to)?))) }
}

/// Clamps a signed integer to what so many signed bits hold.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_saturate(
    builder: *mut thimble_builder,
    a: thimble_value,
    bits: u32,
) -> thimble_value {
    unsafe { compute(builder, |it| Some(it.saturate(value(a), bits))) }
}

/// Clamps a signed integer to what so many unsigned bits hold.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_saturate_unsigned(
    builder: *mut thimble_builder,
    a: thimble_value,
    bits: u32,
) -> thimble_value {
    unsafe { compute(builder, |it| Some(it.saturate_unsigned(value(a), bits))) }
}

/// How a load or a store reaches memory. Only `of` must be given.
#[repr(C)]
pub struct thimble_access {
    pub of: thimble_type,
    /// Added to the pointer.
    pub offset: i32,
    /// 1, 2 or 4, for fewer bytes than the type has.
    pub narrow_bytes: u8,
    /// Not zero if a narrow load extends the sign.
    pub is_signed: u8,
    /// For an address that may be less aligned than the access is wide.
    pub alignment: u8,
    pub is_volatile: u8,
}

fn access_of(given: Option<&thimble_access>) -> Option<Access> {
    let &thimble_access { of, offset, narrow_bytes, is_signed, alignment, is_volatile } = given?;
    let whole = Access::new(type_of(of)?).offset(offset);
    let access = match (narrow_bytes, is_signed) {
        (0, _) => whole,
        (bytes, 0) => whole.narrow(bytes),
        (bytes, _) => whole.narrow_signed(bytes),
    };
    let access = if alignment == 0 { access } else { access.aligned(alignment) };
    Some(if is_volatile == 0 { access } else { access.volatile() })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_load(
    builder: *mut thimble_builder,
    access: Option<&thimble_access>,
    pointer: thimble_value,
) -> thimble_value {
    unsafe { compute(builder, |it| Some(it.load(access_of(access)?, value(pointer)))) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_store(
    builder: *mut thimble_builder,
    access: Option<&thimble_access>,
    pointer: thimble_value,
    stored: thimble_value,
) {
    unsafe {
        build(builder, |it| {
            access_of(access).map(|access| it.store(access, value(pointer), value(stored)))
        })
    }
}

/// A pointer plus a number of bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_offset(
    builder: *mut thimble_builder,
    pointer: thimble_value,
    bytes: thimble_value,
) -> thimble_value {
    unsafe { compute(builder, |it| Some(it.offset(value(pointer), value(bytes)))) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_new_slot(
    builder: *mut thimble_builder,
    bytes: u32,
    alignment: u32,
) -> thimble_slot {
    unsafe { build(builder, |it| Some(it.stack_slot(bytes, alignment).to_bits())) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_slot_address(
    builder: *mut thimble_builder,
    slot: thimble_slot,
) -> thimble_value {
    unsafe { compute(builder, |it| Some(it.stack_address(StackSlot::from_bits(slot)))) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_new_data(
    builder: *mut thimble_builder,
    bytes: *const c_void,
    length: usize,
) -> thimble_data {
    unsafe { build(builder, |it| Some(it.data(list(bytes.cast(), length).ok()?).to_bits())) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_data_address(
    builder: *mut thimble_builder,
    data: thimble_data,
) -> thimble_value {
    unsafe { compute(builder, |it| Some(it.data_address(Data::from_bits(data)))) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_new_variable(
    builder: *mut thimble_builder,
    of: thimble_type,
) -> thimble_variable {
    unsafe { build(builder, |it| Some(it.variable(type_of(of)?).index() as u32)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_parameter_variable(
    builder: *mut thimble_builder,
    index: usize,
) -> thimble_variable {
    unsafe { build(builder, |it| Some(it.parameter_variable(index).index() as u32)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_get(
    builder: *mut thimble_builder,
    variable: thimble_variable,
) -> thimble_value {
    unsafe { compute(builder, |it| Some(it.get(Variable::from_index(variable)))) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_set(
    builder: *mut thimble_builder,
    variable: thimble_variable,
    to: thimble_value,
) {
    unsafe { act(builder, |it| it.set(Variable::from_index(variable), value(to))) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_new_label(builder: *mut thimble_builder) -> thimble_label {
    unsafe { build(builder, |it| Some(it.label().to_bits())) }
}

/// Places a label, after every branch to it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_bind(builder: *mut thimble_builder, label: thimble_label) {
    unsafe { act(builder, |it| it.bind(Label::from_bits(label))) }
}

/// Places a label that later code may branch back to, until it is sealed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_bind_loop(builder: *mut thimble_builder, label: thimble_label) {
    unsafe { act(builder, |it| it.bind_loop(Label::from_bits(label))) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_seal(builder: *mut thimble_builder, label: thimble_label) {
    unsafe { act(builder, |it| it.seal(Label::from_bits(label))) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_jump(builder: *mut thimble_builder, label: thimble_label) {
    unsafe { act(builder, |it| it.jump(Label::from_bits(label))) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_branch_if(
    builder: *mut thimble_builder,
    condition: thimble_value,
    label: thimble_label,
) {
    unsafe { act(builder, |it| it.branch_if(value(condition), Label::from_bits(label))) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_branch_unless(
    builder: *mut thimble_builder,
    condition: thimble_value,
    label: thimble_label,
) {
    unsafe { act(builder, |it| it.branch_unless(value(condition), Label::from_bits(label))) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_switch(
    builder: *mut thimble_builder,
    index: thimble_value,
    cases: *const thimble_label,
    case_count: usize,
    otherwise: thimble_label,
) {
    // SAFETY: any 32 bits are a label.
    let cases = unsafe { list(cases.cast::<Label>(), case_count) }.ok();
    unsafe {
        build(builder, |it| {
            cases.map(|cases| it.switch(value(index), cases, Label::from_bits(otherwise)))
        })
    }
}

/// Calls the C function that a pointer leads to. `result` may be `THIMBLE_VOID`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_call(
    builder: *mut thimble_builder,
    callee: thimble_value,
    arguments: *const thimble_value,
    argument_count: usize,
    result: thimble_type,
) -> thimble_value {
    // SAFETY: any 32 bits are a value.
    let arguments = unsafe { list(arguments.cast::<Value>(), argument_count) }.ok();
    let call = |it: &mut Builder<'_>| {
        let result = if result == THIMBLE_VOID { None } else { Some(type_of(result)?) };
        Some(it.call(value(callee), arguments?, result).unwrap_or(Value::NONE))
    };
    unsafe { compute(builder, call) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_call_self(
    builder: *mut thimble_builder,
    arguments: *const thimble_value,
    argument_count: usize,
) -> thimble_value {
    // SAFETY: any 32 bits are a value.
    let arguments = unsafe { list(arguments.cast::<Value>(), argument_count) }.ok();
    unsafe { compute(builder, |it| Some(it.call_self(arguments?).unwrap_or(Value::NONE))) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_return(builder: *mut thimble_builder, result: thimble_value) {
    unsafe { act(builder, |it| it.ret(Some(value(result)))) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_return_void(builder: *mut thimble_builder) {
    unsafe { act(builder, |it| it.ret(None)) }
}

/// Raises the processor's exception if the condition is not zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_trap_if(
    builder: *mut thimble_builder,
    condition: thimble_value,
    code: u32,
) {
    unsafe { act(builder, |it| it.trap_if(value(condition), code)) }
}

/// Lets a long function be compiled in regions. Call it wherever no `thimble_value` is needed any more.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_cut_if_full(builder: *mut thimble_builder) {
    unsafe { act(builder, |it| _ = it.cut_if_full()) }
}

/// Makes compiling end with `THIMBLE_ABANDONED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn thimble_abandon(builder: *mut thimble_builder) {
    unsafe { act(builder, |it| it.abandon()) }
}
