//! Host functions whose types are known only at run time.

use super::host::{Closure, HostFunction};
use super::state::InstanceRef;
use super::store::Runtime;
use super::{Caller, Func, StackLimit, Store, Val};
use crate::layout::slots_each;
use crate::{Error, FuncType, limits};
use core::marker::PhantomData;

/// So many parameters and results together need no test of the stack.
const FEW_VALUES: usize = 16;
const MANY_VALUES: usize = 128;

type Body<'b> = dyn FnMut(&mut Runtime, &[Val], &mut [Val]) -> Result<(), Error> + 'b;

struct Call<'c> {
    signature: FuncType<'c>,
    slots: *mut u64,
    body: &'c mut Body<'c>,
}

impl Call<'_> {
    /// # Safety
    ///
    /// The slots hold the parameters, and have room for the results.
    #[inline(never)]
    unsafe fn make(self, runtime: &mut Runtime, stack: StackLimit) -> Result<(), Error> {
        const MOST_VALUES: usize = 2 * limits::PARAMETERS;
        let count = self.signature.params.len() + self.signature.results.len();
        // SAFETY: as the caller promises.
        unsafe {
            if count <= FEW_VALUES {
                return self.with_room::<FEW_VALUES>(runtime);
            } else if count <= MANY_VALUES {
                stack.require(size_of::<[Val; MANY_VALUES]>())?;
                return self.with_room::<MANY_VALUES>(runtime);
            }
            stack.require(size_of::<[Val; MOST_VALUES]>())?;
            self.with_room::<MOST_VALUES>(runtime)
        }
    }

    /// Out of line, so that only a call with many values takes much stack.
    #[inline(never)]
    unsafe fn with_room<const COUNT: usize>(self, runtime: &mut Runtime) -> Result<(), Error> {
        // SAFETY: as for `make`.
        unsafe { self.run(runtime, &mut [Val::I32(0); COUNT]) }
    }

    #[inline(never)]
    unsafe fn run(self, runtime: &mut Runtime, room: &mut [Val]) -> Result<(), Error> {
        let Self { signature: FuncType { params, results }, slots, body } = self;
        let room = room.get_mut(..params.len() + results.len()).ok_or(Error::TypeMismatch)?;
        let [each_param, each_result] = [params, results].map(slots_each);
        // SAFETY: as for `make`; and zero is a value of every type.
        unsafe {
            for (index, (value, &code)) in
                room.iter_mut().zip(params.iter().chain(results)).enumerate()
            {
                *value = match index < params.len() {
                    true => Val::load(code, slots.add(index * each_param), runtime),
                    false => Val::from_slot(code, 0, runtime),
                };
            }
            let (given, returned) = room.split_at_mut_checked(params.len()).unwrap_or_default();
            body(runtime, given, returned)?;
            for (index, (value, &code)) in returned.iter().zip(results).enumerate() {
                value.store(code, slots.add(index * each_result), runtime)?;
            }
        }
        Ok(())
    }
}

/// # Safety
///
/// As for the typed [`invoke`](super::host), with the function's own signature.
unsafe fn invoke<T, Function: Fn(Caller<'_, T>, &[Val], &mut [Val]) -> Result<(), Error>>(
    function: *const HostFunction,
    runtime: &mut Runtime,
    instance: Option<InstanceRef>,
    stack: StackLimit,
    slots: *mut u64,
) -> Result<(), Error> {
    // SAFETY: as the caller promises.
    unsafe {
        let Closure { function, body } = &*function.cast::<Closure<Function>>();
        let body = &mut |runtime: &mut Runtime, params: &[Val], results: &mut [Val]| {
            body(Caller { runtime, instance, stack, data: PhantomData }, params, results)
        };
        Call { signature: function.signature, slots, body }.make(runtime, stack)
    }
}

impl Func {
    /// Makes a host function of a type that is known only at run time, such as that of an
    /// [import](crate::Module::imports).
    ///
    /// `body` gets the arguments, and results that start as zeros and nulls. If it leaves one of
    /// another type, the call gives [`Error::TypeMismatch`].
    ///
    /// ```
    /// use core::mem::MaybeUninit;
    /// use thimble_wasm::{Error, Func, FuncType, StackLimit, Store, Val, ValType};
    ///
    /// let mut storage = [MaybeUninit::uninit(); 256];
    /// let mut store = Store::new(&mut storage, ());
    /// let ty = FuncType::new(&[ValType::I32, ValType::F64], &[ValType::F64, ValType::I32]);
    /// let reverse = Func::new(&mut store, ty, |_, params, results| {
    ///     results.copy_from_slice(params);
    ///     results.reverse();
    ///     Ok(())
    /// })?;
    ///
    /// // SAFETY: this thread's stack is far larger.
    /// let stack = unsafe { StackLimit::below_here(16 << 10) };
    /// let reverse = reverse.typed::<(i32, f64), (f64, i32)>(&store)?;
    /// assert_eq!(reverse.call(&mut store, stack, (1, 0.5)), Ok((0.5, 1)));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn new<'s, T, Function>(
        store: &mut Store<'s, T>,
        ty: FuncType<'s>,
        body: Function,
    ) -> Result<Self, Error>
    where
        Function: Fn(Caller<'_, T>, &[Val], &mut [Val]) -> Result<(), Error> + Copy + Send + 's,
    {
        if ty.params.len().max(ty.results.len()) > limits::PARAMETERS {
            return Err(Error::TypeMismatch);
        }
        // SAFETY: the store borrows the types for as long as it lives, and lends them for no longer.
        let ty = unsafe { core::mem::transmute::<FuncType<'s>, FuncType<'static>>(ty) };
        store.runtime.add_function(ty, (invoke::<T, Function>, 0), body)
    }
}
