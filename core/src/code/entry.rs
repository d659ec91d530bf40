//! Calls a compiled function with Rust's types.

#![allow(unsafe_code)]

use crate::builder::{Signature, Type};
use core::marker::PhantomData;
use core::{fmt, mem, ptr};

/// The most parameters that a typed call takes.
const MOST_PARAMETERS: usize = 12;

/// A signature that needs no storage: a digit of four bits for each result and for each parameter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Shape(pub u64);

impl Shape {
    /// One parameter past the most is enough to match no tuple.
    pub fn of(signature: &Signature<'_>) -> Self {
        let digit = |of: Type| of as u64 + 1;
        let parameters = signature.parameters().iter().take(MOST_PARAMETERS + 1).rev();
        let digits = parameters.fold(0, |digits, &of| digits << 4 | digit(of));
        #[cfg(feature = "full-calls")]
        let digits = digits << 4 | signature.second_result().map_or(0, digit);
        Self(digits << 4 | signature.result().map_or(0, digit))
    }
}

mod sealed {
    use crate::builder::{Signature, Type};

    pub trait SealedScalar: Copy {
        const TYPE: Type;
    }

    pub trait SealedReturned: Sized {
        fn signature(parameters: &[Type]) -> Signature<'_>;

        /// # Safety
        ///
        /// As [`Passed::call`], and the result fits two words.
        unsafe fn receive(arguments: impl Passed, code: *const ()) -> Self {
            // SAFETY: as the caller promises.
            unsafe { arguments.call(code) }
        }
    }

    pub trait SealedParameters: Passed {
        const TYPES: &'static [Type];

        /// # Safety
        ///
        /// As [`Passed::call`], with one more parameter in front.
        #[cfg(feature = "images")]
        unsafe fn call_after<Output>(self, first: *const usize, code: *const ()) -> Output;
    }

    pub trait Passed: Sized {
        /// # Safety
        ///
        /// It is sound to call `code` as a C function of these types.
        unsafe fn call<Output>(self, code: *const ()) -> Output;
    }
}

/// A Rust type that stands for a [`Type`]: an integer, a float or a raw pointer.
pub trait Scalar: sealed::SealedScalar {}

/// What a function returns: a [`Scalar`], `()`, or a pair of scalars that fits in two words.
pub trait Returned: sealed::SealedReturned {}

/// What a function takes: a tuple of up to 12 [`Scalar`]s.
pub trait Parameters: sealed::SealedParameters {}

impl<V: sealed::SealedScalar> Scalar for V {}
impl<V: sealed::SealedReturned> Returned for V {}
impl<V: sealed::SealedParameters> Parameters for V {}

macro_rules! scalars {
    ($($(<$pointee:ident>)? [$rust:ty] $type:ident,)*) => {$(
        impl$(<$pointee>)? sealed::SealedScalar for $rust {
            const TYPE: Type = Type::$type;
        }
    )*};
}

scalars! {
    [i32] I32, [u32] I32, [i64] I64, [u64] I64, [f32] F32, [f64] F64,
    <T> [*const T] Ptr, <T> [*mut T] Ptr,
}

#[cfg(feature = "full-calls")]
scalars! { [i8] I8, [u8] U8, [i16] I16, [u16] U16, }

impl<V: sealed::SealedScalar> sealed::SealedReturned for V {
    fn signature(parameters: &[Type]) -> Signature<'_> {
        Signature::new(parameters, Some(V::TYPE))
    }
}

impl sealed::SealedReturned for () {
    fn signature(parameters: &[Type]) -> Signature<'_> {
        Signature::new(parameters, None)
    }
}

#[cfg(feature = "full-calls")]
impl<A: sealed::SealedScalar, B: sealed::SealedScalar> sealed::SealedReturned for (A, B) {
    fn signature(parameters: &[Type]) -> Signature<'_> {
        Signature::with_two_results(parameters, [A::TYPE, B::TYPE])
    }

    /// rustc departs from C for small structures on Hexagon, and for a float beside a pointer on
    /// RISC-V. So whatever can take no float register is received as plain words.
    unsafe fn receive(arguments: impl sealed::Passed, code: *const ()) -> Self {
        #[repr(C)]
        struct Pair<A, B>(A, B);
        #[repr(C)]
        struct Words(usize, usize);

        let has = |of| A::TYPE == of || B::TYPE == of;
        let has_float = (has(Type::F32) || has(Type::F64)) && !cfg!(target_arch = "hexagon");
        // SAFETY: the words hold the structure's bytes, of which any make valid scalars.
        let Pair(first, second) = unsafe {
            match has_float && !has(Type::Ptr) {
                true => arguments.call(code),
                false => ptr::from_ref(&arguments.call::<Words>(code))
                    .cast::<Pair<A, B>>()
                    .read_unaligned(),
            }
        };
        (first, second)
    }
}

macro_rules! tuple {
    ($($name:ident $index:tt)*) => {
        impl<$($name: sealed::SealedScalar),*> sealed::SealedParameters for ($($name,)*) {
            const TYPES: &'static [Type] = &[$($name::TYPE),*];

            #[cfg(feature = "images")]
            unsafe fn call_after<Output>(self, first: *const usize, code: *const ()) -> Output {
                // SAFETY: as the caller promises.
                unsafe {
                    let code = mem::transmute::<*const (), extern "C" fn(*const usize, $($name),*) -> Output>(code);
                    code(first, $(self.$index),*)
                }
            }
        }

        impl<$($name: sealed::SealedScalar),*> sealed::Passed for ($($name,)*) {
            unsafe fn call<Output>(self, code: *const ()) -> Output {
                // SAFETY: as the caller promises.
                unsafe {
                    let code = mem::transmute::<*const (), extern "C" fn($($name),*) -> Output>(code);
                    code($(self.$index),*)
                }
            }
        }
    };
}

macro_rules! each_tuple {
    ([$($done:tt)*]) => {
        tuple!($($done)*);
    };
    ([$($done:tt)*] $name:ident $index:tt $($rest:tt)*) => {
        tuple!($($done)*);
        each_tuple!([$($done)* $name $index] $($rest)*);
    };
}

each_tuple!([] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);

/// The signature of these types, unless C may return the result through memory, as built code never does.
pub(crate) fn fits_registers<Arguments: Parameters, Output: Returned>() -> Option<Signature<'static>>
{
    (size_of::<Output>() <= 2 * size_of::<usize>()).then(|| Output::signature(Arguments::TYPES))
}

/// # Safety
///
/// It is sound to call `address` as a C function that takes `first` and then these types, whose result
/// [fits registers](fits_registers).
#[cfg(feature = "images")]
pub(crate) unsafe fn call_after<Output: Returned>(
    first: *const usize,
    arguments: impl Parameters,
    address: usize,
) -> Output {
    struct After<Rest>(*const usize, Rest);

    impl<Rest: Parameters> sealed::Passed for After<Rest> {
        unsafe fn call<Output>(self, code: *const ()) -> Output {
            // SAFETY: as the caller promises.
            unsafe { self.1.call_after(self.0, code) }
        }
    }

    // SAFETY: as the caller promises.
    unsafe { Output::receive(After(first, arguments), ptr::with_exposed_provenance(address)) }
}

/// A [`Function`](super::Function) whose types have been checked. It borrows the code.
pub struct TypedFunction<'f, Arguments, Output> {
    address: usize,
    function: PhantomData<&'f ()>,
    types: PhantomData<fn(Arguments) -> Output>,
}

impl<Arguments: Parameters, Output: Returned> TypedFunction<'_, Arguments, Output> {
    pub(super) fn new(address: usize, shape: Shape) -> Option<Self> {
        let fits = fits_registers::<Arguments, Output>().is_some_and(|it| shape == Shape::of(&it));
        fits.then_some(Self { address, function: PhantomData, types: PhantomData })
    }

    /// Calls the function.
    ///
    /// # Safety
    ///
    /// The builder does not sandbox: whatever the function reads, writes and calls with these
    /// arguments must be sound, and the stack must have room for it. The processor must have every
    /// extension that the target's options named.
    pub unsafe fn call(&self, arguments: Arguments) -> Output {
        // SAFETY: the code is published for this machine, has these types, and is borrowed.
        unsafe { Output::receive(arguments, ptr::with_exposed_provenance(self.address)) }
    }
}

impl<Arguments, Output> Clone for TypedFunction<'_, Arguments, Output> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<Arguments, Output> Copy for TypedFunction<'_, Arguments, Output> {}

impl<Arguments, Output> fmt::Debug for TypedFunction<'_, Arguments, Output> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_tuple("TypedFunction").field(&self.address).finish()
    }
}
