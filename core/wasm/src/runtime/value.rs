//! Values on the host's side, and their bits in a slot.

use super::state::Record;
use super::store::Runtime;
use super::{ExnRef, Func};
use crate::layout::slots_each;
use crate::types::{EXN_REF, EXTERN_REF, F32, F64, FUNC_REF, I32, I64, TypeCode};
use crate::{Error, ValType};
use core::num::NonZeroU32;
use core::ptr;

/// A number that a module can hold and pass on but never see or make up. The host gives it meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ExternRef(NonZeroU32);

impl ExternRef {
    /// A reference that stands for `number`.
    pub const fn new(number: NonZeroU32) -> Self {
        Self(number)
    }

    /// The number that it stands for.
    pub const fn get(self) -> NonZeroU32 {
        self.0
    }
}

/// A value of any type. Floats keep their exact bits.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Val {
    /// A 32-bit integer.
    I32(i32),
    /// A 64-bit integer.
    I64(i64),
    /// A 32-bit float.
    F32(f32),
    /// A 64-bit float.
    F64(f64),
    /// A vector, with lane 0 in the lowest bits.
    #[cfg(feature = "vectors")]
    V128(u128),
    /// A function, or null.
    FuncRef(Option<Func>),
    /// A number of the host's, or null.
    ExternRef(Option<ExternRef>),
    /// An exception that a guest has caught, or null.
    ExnRef(Option<ExnRef>),
}

impl Val {
    /// The value's type.
    pub const fn ty(&self) -> ValType {
        match self {
            Self::I32(_) => ValType::I32,
            Self::I64(_) => ValType::I64,
            Self::F32(_) => ValType::F32,
            Self::F64(_) => ValType::F64,
            #[cfg(feature = "vectors")]
            Self::V128(_) => ValType::V128,
            Self::FuncRef(_) => ValType::FuncRef,
            Self::ExternRef(_) => ValType::ExternRef,
            Self::ExnRef(_) => ValType::ExnRef,
        }
    }

    /// The bits of the value's first slot, if it has the type `wanted`.
    pub(crate) fn to_slot(self, wanted: TypeCode, runtime: &Runtime) -> Result<u64, Error> {
        match self {
            _ if self.ty() as TypeCode != wanted => Err(Error::TypeMismatch),
            Self::I32(value) => value.to_slot(runtime),
            Self::I64(value) => value.to_slot(runtime),
            Self::F32(value) => value.to_slot(runtime),
            Self::F64(value) => value.to_slot(runtime),
            #[cfg(feature = "vectors")]
            Self::V128(value) => value.to_slot(runtime),
            Self::FuncRef(value) => value.to_slot(runtime),
            Self::ExternRef(value) => value.to_slot(runtime),
            Self::ExnRef(value) => value.to_slot(runtime),
        }
    }

    /// # Safety
    ///
    /// The slot holds a value of this type from this store.
    pub(crate) unsafe fn from_slot(code: TypeCode, slot: u64, runtime: &Runtime) -> Self {
        // SAFETY: as the caller promises.
        unsafe {
            match ValType::from_code(code) {
                ValType::I32 => Self::I32(Slot::from_slot(slot, runtime)),
                ValType::I64 => Self::I64(Slot::from_slot(slot, runtime)),
                ValType::F32 => Self::F32(Slot::from_slot(slot, runtime)),
                ValType::F64 => Self::F64(Slot::from_slot(slot, runtime)),
                #[cfg(feature = "vectors")]
                ValType::V128 => Self::V128(Slot::from_slot(slot, runtime)),
                ValType::FuncRef => Self::FuncRef(Slot::from_slot(slot, runtime)),
                ValType::ExnRef => Self::ExnRef(Slot::from_slot(slot, runtime)),
                ValType::ExternRef => Self::ExternRef(Slot::from_slot(slot, runtime)),
            }
        }
    }

    /// Writes all of the value, if it has the type `wanted`.
    ///
    /// # Safety
    ///
    /// There is room for one of that type.
    #[inline(always)]
    pub(crate) unsafe fn store(
        self,
        wanted: TypeCode,
        place: *mut u64,
        runtime: &Runtime,
    ) -> Result<(), Error> {
        // SAFETY: as the caller promises.
        unsafe {
            place.write(self.to_slot(wanted, runtime)?);
            #[cfg(feature = "vectors")]
            if let Self::V128(value) = self {
                return value.write(place, runtime);
            }
        }
        Ok(())
    }

    /// # Safety
    ///
    /// A value of this type from this store lies there.
    #[inline(always)]
    pub(crate) unsafe fn load(code: TypeCode, place: *const u64, runtime: &Runtime) -> Self {
        // SAFETY: as the caller promises.
        unsafe {
            #[cfg(feature = "vectors")]
            if code == crate::types::V128 {
                return Self::V128(Slot::read(place, runtime));
            }
            Self::from_slot(code, place.read(), runtime)
        }
    }
}

/// How a value travels in a register, in the C convention. `()` stands for none.
pub trait Passed: Copy {
    fn from_bits(slot: u64) -> Self;
    fn to_bits(self) -> u64;
}

macro_rules! passed {
    ($($type:ty, |$slot:pat_param| $from:expr, |$value:pat_param| $to:expr;)*) => {$(
        impl Passed for $type {
            #[inline(always)]
            fn from_bits($slot: u64) -> Self {
                $from
            }

            #[inline(always)]
            fn to_bits(self) -> u64 {
                let $value = self;
                $to
            }
        }
    )*};
}

passed! {
    (), |_| (), |()| 0;
    i32, |slot| slot as i32, |value| (value as u32).into();
    i64, |slot| slot as i64, |value| value as u64;
    usize, |slot| slot as usize, |value| value as u64;
    f32, |slot| f32::from_bits(slot as u32), |value| value.to_bits().into();
    f64, |slot| f64::from_bits(slot), |value| value.to_bits();
}

/// A value lies in the low bits of its slot, and the other bits mean nothing.
pub trait Slot: Copy {
    const CODE: TypeCode;
    type Passed: Passed;

    fn to_slot(self, runtime: &Runtime) -> Result<u64, Error>;

    /// # Safety
    ///
    /// The slot holds a value of this type from this store.
    unsafe fn from_slot(slot: u64, runtime: &Runtime) -> Self;

    /// # Safety
    ///
    /// There is room for a value of this type.
    #[inline(always)]
    unsafe fn write(self, place: *mut u64, runtime: &Runtime) -> Result<(), Error> {
        // SAFETY: as the caller promises.
        unsafe { place.write(self.to_slot(runtime)?) };
        Ok(())
    }

    /// # Safety
    ///
    /// A value of this type from this store lies there.
    #[inline(always)]
    unsafe fn read(place: *const u64, runtime: &Runtime) -> Self {
        // SAFETY: as the caller promises.
        unsafe { Self::from_slot(place.read(), runtime) }
    }
}

/// Its first slot has the low half, and the next the high.
#[cfg(feature = "vectors")]
impl Slot for u128 {
    const CODE: TypeCode = crate::types::V128;
    type Passed = ();

    fn to_slot(self, _: &Runtime) -> Result<u64, Error> {
        Ok(self as u64)
    }

    unsafe fn from_slot(slot: u64, _: &Runtime) -> Self {
        slot.into()
    }

    unsafe fn write(self, place: *mut u64, _: &Runtime) -> Result<(), Error> {
        // SAFETY: as the caller promises.
        unsafe { place.cast::<Self>().write_unaligned(self) };
        Ok(())
    }

    unsafe fn read(place: *const u64, _: &Runtime) -> Self {
        // SAFETY: as the caller promises.
        unsafe { place.cast::<Self>().read_unaligned() }
    }
}

/// A Rust type that stands for a WebAssembly type: `i32`, `u32`, `i64`, `u64`, `f32`, `f64`,
/// `Option<Func>`, `Option<ExternRef>` or `Option<ExnRef>`; and with the feature `vectors`, `u128`.
pub trait WasmType: Slot {}

impl<V: Slot> WasmType for V {}

macro_rules! plain_slots {
    ($($type:ty, $passed:ty, $code:expr, |$value:ident| $to:expr, |$slot:ident| $from:expr;)*) => {$(
        impl Slot for $type {
            const CODE: TypeCode = $code;
            type Passed = $passed;

            #[inline]
            fn to_slot(self, _: &Runtime) -> Result<u64, Error> {
                let $value = self;
                Ok($to)
            }

            #[inline]
            unsafe fn from_slot($slot: u64, _: &Runtime) -> Self {
                $from
            }
        }
    )*};
}

plain_slots! {
    i32, i32, I32, |value| (value as u32).into(), |slot| slot as i32;
    u32, i32, I32, |value| value.into(), |slot| slot as u32;
    i64, i64, I64, |value| value as u64, |slot| slot as i64;
    u64, i64, I64, |value| value, |slot| slot;
    f32, f32, F32, |value| value.to_bits().into(), |slot| f32::from_bits(slot as u32);
    f64, f64, F64, |value| value.to_bits(), |slot| f64::from_bits(slot);
    Option<ExternRef>, usize, EXTERN_REF, |value| value.map_or(0, |number| number.0.get().into()),
        |slot| NonZeroU32::new(slot as u32).map(ExternRef);
    Option<ExnRef>, usize, EXN_REF, |value| value.map_or(0, |reference| reference.0.get().into()),
        |slot| NonZeroU32::new(slot as u32).map(ExnRef);
}

impl Slot for Option<Func> {
    const CODE: TypeCode = FUNC_REF;
    type Passed = usize;

    fn to_slot(self, runtime: &Runtime) -> Result<u64, Error> {
        self.map_or(Ok(0), |function| Ok(runtime.record(function.0)?.expose_provenance() as u64))
    }

    unsafe fn from_slot(slot: u64, runtime: &Runtime) -> Self {
        // SAFETY: a function reference is null, or points to a record in the store.
        unsafe {
            let record = ptr::with_exposed_provenance::<Record>(slot as usize).as_ref()?;
            Some(Func(runtime.handle(record.entry, record.function)))
        }
    }
}

/// The most values in a [`WasmTypes`].
pub(crate) const MOST_TYPED: usize = 12;

pub trait Slots: Sized {
    const CODES: &'static [TypeCode];
    /// That of the first.
    type Passed: Passed;

    /// # Safety
    ///
    /// There is a slot for each value.
    unsafe fn store(self, slots: *mut u64, runtime: &Runtime) -> Result<(), Error>;

    /// # Safety
    ///
    /// The slots hold values of these types from this store.
    unsafe fn load(slots: *const u64, runtime: &Runtime) -> Self;
}

/// The parameters or results of a typed function: one [`WasmType`], or a tuple of up to 12.
pub trait WasmTypes: Slots {}

impl<V: Slots> WasmTypes for V {}

impl<V: Slot> Slots for V {
    const CODES: &'static [TypeCode] = &[V::CODE];
    type Passed = V::Passed;

    #[inline(always)]
    unsafe fn store(self, slots: *mut u64, runtime: &Runtime) -> Result<(), Error> {
        // SAFETY: as the caller promises.
        unsafe { self.write(slots, runtime) }
    }

    #[inline(always)]
    unsafe fn load(slots: *const u64, runtime: &Runtime) -> Self {
        // SAFETY: as the caller promises.
        unsafe { V::read(slots, runtime) }
    }
}

impl Slots for () {
    const CODES: &'static [TypeCode] = &[];
    type Passed = ();

    #[inline(always)]
    unsafe fn store(self, _: *mut u64, _: &Runtime) -> Result<(), Error> {
        Ok(())
    }

    #[inline(always)]
    unsafe fn load(_: *const u64, _: &Runtime) {}
}

/// Expands another macro for each tuple length from 1 to [`MOST_TYPED`].
macro_rules! for_each_tuple {
    ($each:ident) => {
        for_each_tuple!($each [] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);
    };
    ($each:ident [$($done:tt)*]) => {};
    ($each:ident [$($done:tt)*] $name:ident $index:tt $($rest:tt)*) => {
        $each!($($done)* $name $index);
        for_each_tuple!($each [$($done)* $name $index] $($rest)*);
    };
}
pub(crate) use for_each_tuple;

macro_rules! tuple_slots {
    ($($name:ident $index:tt)*) => {
        impl<$($name: Slot),*> Slots for ($($name,)*) {
            const CODES: &'static [TypeCode] = &[$($name::CODE),*];
            type Passed = A::Passed;

            #[inline(always)]
            unsafe fn store(self, slots: *mut u64, runtime: &Runtime) -> Result<(), Error> {
                // SAFETY: as the caller promises.
                unsafe { $(self.$index.store(slots.add($index * const { slots_each(Self::CODES) }), runtime)?;)* }
                Ok(())
            }

            #[inline(always)]
            unsafe fn load(slots: *const u64, runtime: &Runtime) -> Self {
                // SAFETY: as the caller promises.
                unsafe { ($($name::load(slots.add($index * const { slots_each(Self::CODES) }), runtime),)*) }
            }
        }
    };
}

for_each_tuple!(tuple_slots);
