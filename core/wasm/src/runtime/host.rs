//! Functions that the host defines.

use super::state::{InstanceRef, Record};
use super::store::{AsStore, Object, Runtime, Sealed, Token};
use super::value::{Passed, Slot, Slots, for_each_tuple};
use super::{Extern, Func, Instance, StackLimit, Store, WasmType, WasmTypes};
use crate::layout::{REGISTER_WORDS, Word, slots_each, slots_of};
use crate::{Error, FuncType, Trap};
use core::fmt;
use core::marker::PhantomData;

/// What a host function can reach: the host's data, the calling instance, and the rest of the store.
pub struct Caller<'a, T> {
    pub(super) runtime: &'a mut Runtime,
    pub(super) instance: Option<InstanceRef>,
    pub(super) stack: StackLimit,
    pub(super) data: PhantomData<&'a mut T>,
}

impl<T> Caller<'_, T> {
    /// The host's data.
    #[inline]
    pub fn data(&self) -> &T {
        // SAFETY: the outermost call borrows the store, and lends its data to one caller at a time.
        unsafe { &*self.runtime.data.cast() }
    }

    /// The host's data.
    #[inline]
    pub fn data_mut(&mut self) -> &mut T {
        self.memory_and_data().1
    }

    /// The calling instance's first linear memory, exported or not. It is empty if there is none.
    #[inline]
    pub fn memory(&mut self) -> &mut [u8] {
        self.memory_and_data().0
    }

    /// Both [`Self::memory`] and [`Self::data_mut`].
    #[inline]
    pub fn memory_and_data(&mut self) -> (&mut [u8], &mut T) {
        // SAFETY: as in `data`; and no code can run or grow the memory while `self` is borrowed.
        unsafe {
            let memory = self.instance.and_then(|instance| instance.memory().as_mut());
            let bytes = memory.map(|memory| memory.bytes_mut()).unwrap_or_default();
            (bytes, &mut *self.runtime.data.cast())
        }
    }

    /// The calling instance, unless the host itself made the call.
    pub fn instance(&self) -> Option<Instance> {
        // SAFETY: the prefix is initialised, and an instance is registered before it runs.
        Some(Instance(unsafe { self.runtime.handle((*self.instance?.prefix()).entry as u32, 0) }))
    }

    /// An export of the calling instance.
    pub fn get_export(&self, name: &str) -> Option<Extern> {
        self.instance()?.get_export(self, name)
    }

    /// The limit to use when calling back in.
    pub fn stack(&self) -> StackLimit {
        self.stack
    }
}

impl<T> fmt::Debug for Caller<'_, T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Caller").field("instance", &self.instance()).finish_non_exhaustive()
    }
}

impl<T> AsStore for Caller<'_, T> {}

impl<T> Sealed for Caller<'_, T> {
    fn runtime(&self, _: Token) -> &Runtime {
        self.runtime
    }

    fn runtime_mut(&mut self, _: Token) -> &mut Runtime {
        self.runtime
    }
}

type Invoke = unsafe fn(
    *const HostFunction,
    &mut Runtime,
    Option<InstanceRef>,
    StackLimit,
    *mut u64,
) -> Result<(), Error>;

/// The part of a host function that does not depend on its closure, which follows it.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct HostFunction {
    record: Record,
    pub signature: FuncType<'static>,
    pub invoke: Invoke,
}

const _: () = assert!(
    size_of::<HostFunction>() + Runtime::ENTRY_BYTES + 2 * size_of::<u64>()
        <= Store::<()>::OBJECT_BYTES
);

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Closure<Body> {
    pub function: HostFunction,
    pub body: Body,
}

impl Runtime {
    /// `invoke` must take the function for the start of a `Closure<Body>`, and so must the code at `direct`
    /// unless that is zero.
    pub(super) fn add_function<Body: Copy>(
        &mut self,
        signature: FuncType<'static>,
        (invoke, direct): (Invoke, usize),
        body: Body,
    ) -> Result<Func, Error> {
        let record = Record {
            key: 0,
            code: direct,
            entry: self.next_entry(),
            function: 0,
            shape: 0,
            inbound: 0,
        };
        let closure =
            self.place(Closure { function: HostFunction { record, signature, invoke }, body })?;
        self.register(Object::Function(closure.cast())).map(Func)
    }
}

pub trait Outcome {
    type Values: WasmTypes;

    fn into_result(self) -> Result<Self::Values, Error>;
}

/// What a host function may return: [`WasmTypes`], or a `Result` of them with a [`Trap`] or an
/// [`Error`]. A failure stops the module's code and comes out of the call that entered it.
pub trait HostResult: Outcome {}

impl<R: Outcome> HostResult for R {}

impl<V: Slots> Outcome for V {
    type Values = V;

    #[inline(always)]
    fn into_result(self) -> Result<V, Error> {
        Ok(self)
    }
}

impl<V: Slots> Outcome for Result<V, Error> {
    type Values = V;

    fn into_result(self) -> Self {
        self
    }
}

impl<V: Slots> Outcome for Result<V, Trap> {
    type Values = V;

    #[inline(always)]
    fn into_result(self) -> Result<V, Error> {
        Ok(self?)
    }
}

pub trait Body<T, Shape>: Copy + Send {
    type Params: WasmTypes;
    type Results: WasmTypes;

    fn run(&self, caller: Caller<'_, T>, params: Self::Params) -> Result<Self::Results, Error>;

    /// The address of a C function that takes the parameters and then the calling instance.
    fn direct() -> *const ();
}

/// A closure that can be a host function.
///
/// It takes up to 12 [`WasmType`]s, perhaps after a [`Caller`], and returns a [`HostResult`]. It is
/// `Copy` because a store drops nothing: keep changing state in the store's data. `Shape` is
/// inferred.
pub trait IntoFunc<T, Shape>: Body<T, Shape> {}

impl<T, Shape, Function: Body<T, Shape>> IntoFunc<T, Shape> for Function {}

/// Marks the shape of a closure that takes a [`Caller`].
pub struct WithCaller;

macro_rules! direct {
    ($shape:ty; $($name:ident)*) => {
        fn direct() -> *const () {
            #[allow(non_snake_case, improper_ctypes_definitions, clippy::too_many_arguments)]
            unsafe extern "C" fn call<T, Shape, Function: Body<T, Shape>, $($name: Slot),*>(
                $($name: $name::Passed,)*
                instance: InstanceRef,
            ) -> <Function::Results as Slots>::Passed {
                // SAFETY: linking compared the types, and the code that calls has set its callee word.
                unsafe { call_directly::<T, Shape, Function>(instance, &mut [$(Passed::to_bits($name),)* 0]) }
            }
            call::<T, $shape, Self, $($name),*> as *const ()
        }
    };
}

macro_rules! bodies {
    ($($name:ident $index:tt)*) => {
        impl<T, Function, R, $($name),*> Body<T, fn($($name),*) -> R> for Function
        where
            Function: Fn($($name),*) -> R + Copy + Send,
            R: HostResult,
            $($name: WasmType,)*
        {
            type Params = ($($name,)*);
            type Results = R::Values;

            direct!(fn($($name),*) -> R; $($name)*);

            #[inline(always)]
            fn run(&self, _: Caller<'_, T>, _params: Self::Params) -> Result<R::Values, Error> {
                self($(_params.$index),*).into_result()
            }
        }

        impl<T, Function, R, $($name),*> Body<T, (WithCaller, fn($($name),*) -> R)> for Function
        where
            Function: Fn(Caller<'_, T>, $($name),*) -> R + Copy + Send,
            R: HostResult,
            $($name: WasmType,)*
        {
            type Params = ($($name,)*);
            type Results = R::Values;

            direct!((WithCaller, fn($($name),*) -> R); $($name)*);

            #[inline(always)]
            fn run(&self, caller: Caller<'_, T>, _params: Self::Params) -> Result<R::Values, Error> {
                self(caller, $(_params.$index),*).into_result()
            }
        }
    };
}

bodies!();
for_each_tuple!(bodies);

/// # Safety
///
/// `function` starts a `Closure<Function>`, the runtime's data is a `T`, and the slots hold the
/// closure's parameters and have room for its results.
#[inline(always)]
unsafe fn invoke<T, Shape, Function: Body<T, Shape>>(
    function: *const HostFunction,
    runtime: &mut Runtime,
    instance: Option<InstanceRef>,
    stack: StackLimit,
    slots: *mut u64,
) -> Result<(), Error> {
    // SAFETY: as the caller promises.
    unsafe {
        let params = Function::Params::load(slots, runtime);
        let caller = Caller { runtime, instance, stack, data: PhantomData };
        (*function.cast::<Closure<Function>>()).body.run(caller, params)?.store(slots, runtime)
    }
}

/// # Safety
///
/// The instance is running, its callee word holds a `Closure<Function>`, and the slots are as for [`invoke`].
#[inline(always)]
unsafe fn call_directly<T, Shape, Function: Body<T, Shape>>(
    instance: InstanceRef,
    slots: &mut [u64],
) -> <Function::Results as Slots>::Passed {
    // SAFETY: the entry that is running lent its runtime, and the caller promises the rest.
    unsafe {
        let function = core::ptr::with_exposed_provenance(*instance.word(Word::Callee));
        let (runtime, stack) =
            (&mut *(*instance.prefix()).runtime, StackLimit::new((*instance.0).stack_limit));
        let slots = slots.as_mut_ptr();
        match invoke::<T, Shape, Function>(function, runtime, Some(instance), stack, slots) {
            Ok(()) => instance.refresh_memory_size(),
            Err(error) => instance.fail_direct_call(&error),
        }
        Passed::from_bits(*slots)
    }
}

impl Func {
    /// Makes a host function of a closure.
    ///
    /// ```
    /// use core::mem::MaybeUninit;
    /// use thimble_wasm::{Caller, Error, Func, StackLimit, Store, Trap};
    ///
    /// let mut storage = [MaybeUninit::uninit(); 256];
    /// let mut store = Store::new(&mut storage, 100);
    /// let spend = Func::wrap(&mut store, |mut caller: Caller<u32>, cost: u32| {
    ///     *caller.data_mut() = caller.data().checked_sub(cost).ok_or(Trap::host(7))?;
    ///     Ok::<_, Trap>(*caller.data())
    /// })?;
    ///
    /// // SAFETY: this thread's stack is far larger.
    /// let stack = unsafe { StackLimit::below_here(16 << 10) };
    /// let spend = spend.typed::<u32, u32>(&store)?;
    /// assert_eq!(spend.call(&mut store, stack, 60), Ok(40));
    /// assert_eq!(spend.call(&mut store, stack, 60), Err(Trap::host(7).into()));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn wrap<'s, T, Shape, Function: IntoFunc<T, Shape> + 's>(
        store: &mut Store<'s, T>,
        body: Function,
    ) -> Result<Self, Error> {
        let signature =
            FuncType { params: Function::Params::CODES, results: Function::Results::CODES };
        // Code calls no other directly, so no other needs the flash.
        let may_fit_registers = const {
            let (params, results) = (Function::Params::CODES, Function::Results::CODES);
            params.len() <= REGISTER_WORDS && slots_each(params) == 1 && slots_of(results) <= 1
        };
        let direct = if may_fit_registers { Function::direct().expose_provenance() } else { 0 };
        store.runtime.add_function(signature, (invoke::<T, Shape, Function>, direct), body)
    }
}
