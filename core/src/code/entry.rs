//! Calls a compiled function with Rust's types.

#![allow(unsafe_code)]

use crate::builder::{Signature, Type};
use core::marker::PhantomData;
use core::{fmt, mem, ptr};

/// The most parameters that a typed call takes.
const MOST_PARAMETERS: usize = 12;

/// A signature that needs no storage: a digit of three bits for the result and for each parameter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Shape(pub u64);

impl Shape {
    /// One parameter past the most is enough to match no tuple.
    pub fn of(signature: &Signature<'_>) -> Self {
        let digit = |of: Type| of as u64 + 1;
        let parameters = signature.parameters().iter().take(MOST_PARAMETERS + 1).rev();
        let digits = parameters.fold(0, |digits, &of| digits << 3 | digit(of));
        Self(digits << 3 | signature.result().map_or(0, digit))
    }
}

mod sealed {
    use crate::builder::Type;

    pub trait SealedScalar: Copy {
        const TYPE: Type;
    }

    pub trait SealedReturned {
        const TYPE: Option<Type>;
    }

    pub trait SealedParameters {
        const TYPES: &'static [Type];

        /// # Safety
        ///
        /// It is sound to call `code` as a C function of these types.
        unsafe fn call<Output>(self, code: *const ()) -> Output;
    }
}

/// A Rust type that stands for a [`Type`]: a 32-bit or 64-bit integer or float, or a raw pointer.
pub trait Scalar: sealed::SealedScalar {}

/// What a function returns: a [`Scalar`], or `()`.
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

impl<V: sealed::SealedScalar> sealed::SealedReturned for V {
    const TYPE: Option<Type> = Some(V::TYPE);
}

impl sealed::SealedReturned for () {
    const TYPE: Option<Type> = None;
}

macro_rules! tuple {
    ($($name:ident $index:tt)*) => {
        impl<$($name: sealed::SealedScalar),*> sealed::SealedParameters for ($($name,)*) {
            const TYPES: &'static [Type] = &[$($name::TYPE),*];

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

/// A [`Function`](super::Function) whose types have been checked. It borrows the code.
pub struct TypedFunction<'f, Arguments, Output> {
    address: usize,
    function: PhantomData<&'f ()>,
    types: PhantomData<fn(Arguments) -> Output>,
}

impl<Arguments: Parameters, Output: Returned> TypedFunction<'_, Arguments, Output> {
    pub(super) fn new(address: usize, shape: Shape) -> Option<Self> {
        let fits = shape == Shape::of(&Signature::new(Arguments::TYPES, Output::TYPE));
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
        unsafe { arguments.call(ptr::with_exposed_provenance(self.address)) }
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
