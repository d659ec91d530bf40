//! Handles to functions, and calls through them.

use super::call::Callee;
use super::quick::{Attempt, Shortcut};
use super::store::{AsStore, Handle, Runtime, runtime, runtime_mut};
use super::value::MOST_TYPED;
use super::{StackLimit, Val, WasmTypes};
use crate::layout::{WIDEST, shape, slots_each, slots_of};
use crate::{Error, FuncType, limits};
use core::fmt;
use core::marker::PhantomData;

/// Enough for any typed call.
pub(super) const FEW_SLOTS: usize = WIDEST * MOST_TYPED;

/// A function in a store: an instance's or the host's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Func(pub(crate) Handle);

impl Func {
    /// The function's type.
    pub fn ty<'a>(&self, store: &'a impl AsStore) -> Result<FuncType<'a>, Error> {
        Ok(runtime(store).resolve(self.0)?.signature())
    }

    /// Calls the function. `results` must have one place for each of its results.
    pub fn call(
        &self,
        store: &mut impl AsStore,
        stack: StackLimit,
        params: &[Val],
        results: &mut [Val],
    ) -> Result<(), Error> {
        let runtime = runtime_mut(store);
        let call = DynamicCall { callee: runtime.resolve(self.0)?, stack, params, results };
        let signature = call.callee.signature();
        if signature.params.len() != params.len() || signature.results.len() != call.results.len() {
            return Err(Error::TypeMismatch);
        }
        match slots_of(signature.params).max(slots_of(signature.results)) {
            ..=FEW_SLOTS => return call.with_slots::<FEW_SLOTS>(runtime),
            count if WIDEST > 1 && count > limits::PARAMETERS => {
                stack.require(size_of::<[u64; WIDEST * limits::PARAMETERS]>())?;
                return call.with_slots::<{ WIDEST * limits::PARAMETERS }>(runtime);
            }
            _ => {}
        }
        stack.require(size_of::<[u64; limits::PARAMETERS]>())?;
        call.with_slots::<{ limits::PARAMETERS }>(runtime)
    }

    /// The same function, once it is checked to have these types.
    pub fn typed<Params: WasmTypes, Results: WasmTypes>(
        &self,
        store: &impl AsStore,
    ) -> Result<TypedFunc<Params, Results>, Error> {
        let wanted = FuncType { params: Params::CODES, results: Results::CODES };
        checked_callee(runtime(store), *self, wanted)?;
        Ok(TypedFunc { shortcut: Shortcut::new(runtime(store), self.0), types: PhantomData })
    }
}

/// A call whose numbers of values are right.
struct DynamicCall<'a> {
    callee: Callee,
    stack: StackLimit,
    params: &'a [Val],
    results: &'a mut [Val],
}

impl DynamicCall<'_> {
    /// Out of line, so that only a call with many values takes much stack.
    #[inline(never)]
    fn with_slots<const COUNT: usize>(self, runtime: &mut Runtime) -> Result<(), Error> {
        self.run(runtime, &mut [0; COUNT])
    }

    #[inline(never)]
    fn run(self, runtime: &mut Runtime, slots: &mut [u64]) -> Result<(), Error> {
        let signature = self.callee.signature();
        let (slots, [each_param, each_result]) =
            (slots.as_mut_ptr(), [signature.params, signature.results].map(slots_each));
        // SAFETY: the slots are enough and hold arguments of the right types, and then results.
        unsafe {
            for (index, (value, &code)) in self.params.iter().zip(signature.params).enumerate() {
                value.store(code, slots.add(index * each_param), runtime)?;
            }
            runtime.invoke(self.callee, None, self.stack, slots)?;
            for (index, (value, &code)) in
                self.results.iter_mut().zip(signature.results).enumerate()
            {
                *value = Val::load(code, slots.add(index * each_result), runtime);
            }
        }
        Ok(())
    }
}

/// A function whose types Rust knows.
pub struct TypedFunc<Params, Results> {
    shortcut: Shortcut,
    types: PhantomData<fn(Params) -> Results>,
}

impl<Params: WasmTypes, Results: WasmTypes> TypedFunc<Params, Results> {
    /// The function, without its types.
    pub const fn func(&self) -> Func {
        Func(self.shortcut.handle)
    }

    /// Calls the function.
    #[inline]
    pub fn call(
        &self,
        store: &mut impl AsStore,
        stack: StackLimit,
        params: Params,
    ) -> Result<Results, Error> {
        let runtime = runtime_mut(store);
        let wanted = &const { FuncType { params: Params::CODES, results: Results::CODES } };
        let mut slots = core::mem::MaybeUninit::<[u64; FEW_SLOTS]>::uninit();
        let slots = slots.as_mut_ptr().cast::<u64>();
        // SAFETY: the callee is checked to have these types, and no list of them is longer than the slots.
        unsafe {
            // A narrow result leaves the rest of its slot as it was.
            slots.write_bytes(0, const { slots_of(Results::CODES) });
            params.store(slots, runtime)?;
            let attempt = match const { shape(Params::CODES, Results::CODES) } {
                0 => Attempt::Declined,
                shape => runtime.call_quickly(&self.shortcut, shape, stack, slots),
            };
            if !matches!(attempt, Attempt::Returned) {
                call_fully(runtime, attempt, self.func(), wanted, stack, slots)?;
            }
            Ok(Results::load(slots, runtime))
        }
    }
}

/// Goes on from an attempt that did not return.
///
/// # Safety
///
/// As for [`Runtime::invoke`], if the function has the wanted type.
#[inline(never)]
unsafe fn call_fully(
    runtime: &mut Runtime,
    attempt: Attempt,
    function: Func,
    wanted: &FuncType<'_>,
    stack: StackLimit,
    slots: *mut u64,
) -> Result<(), Error> {
    if matches!(attempt, Attempt::Failed) {
        return Err(runtime.take_failure());
    }
    let callee = checked_callee(runtime, function, *wanted)?;
    // SAFETY: as the caller promises.
    unsafe { runtime.invoke(callee, None, stack, slots) }
}

fn checked_callee(
    runtime: &Runtime,
    function: Func,
    wanted: FuncType<'_>,
) -> Result<Callee, Error> {
    let callee = runtime.resolve(function.0)?;
    if callee.signature() == wanted { Ok(callee) } else { Err(Error::TypeMismatch) }
}

impl<Params, Results> Clone for TypedFunc<Params, Results> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<Params, Results> Copy for TypedFunc<Params, Results> {}

impl<Params, Results> fmt::Debug for TypedFunc<Params, Results> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        Func(self.shortcut.handle).fmt(out)
    }
}
