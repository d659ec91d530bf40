//! Loading that returns between its steps.
//!
//! A step may end deep inside a pass, so the load runs on a stack of its own, and that is left as it is
//! until the next.

#![allow(unsafe_code)]

#[cfg_attr(target_arch = "hexagon", path = "hexagon.rs")]
mod fiber;

use crate::Options;
use core::fmt;
use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::ops::ControlFlow;
use core::pin::Pin;
use core::task::{Context, Poll};
use fiber::Fiber;

/// A load that does one [step](Options::on_step) each time that it is polled, so that a cooperative
/// task can compile in the background. Dropping it abandons the load.
///
/// As a `Future` it asks to be polled again at once.
///
/// ```
/// use core::mem::MaybeUninit;
/// use thimble_core::{Compiler, code::CodeBuffer};
/// use thimble_wasm::{Error, Loader, Module};
///
/// async fn load<'m>(
///     compiler: &mut Compiler,
///     buffer: &mut CodeBuffer<'m>,
///     (wasm, storage): (&'m [u8], &'m mut [u8]),
///     stack: &mut [MaybeUninit<u8>; 16 << 10],
/// ) -> Result<Module<'m>, Error> {
///     // SAFETY: that is enough for an optimised build, and interrupts have a stack of their own.
///     unsafe { Loader::new(stack, |options| Module::with_options(compiler, buffer, wasm, storage, options)) }.await
/// }
/// ```
#[must_use]
pub struct Loader<'l, Loaded> {
    /// `None` once it has ended.
    fiber: Option<Fiber<Loaded>>,
    lent: PhantomData<&'l mut [u8]>,
}

impl<'l, Loaded> Loader<'l, Loaded> {
    /// `load` must pass its options on, with any changes but another `on_step`: to
    /// [`Module::with_options`](crate::Module::with_options), `Module::save` or a [`Setup`](crate::Setup).
    ///
    /// # Safety
    ///
    /// `stack` has at least 4 KiB, and room for all that `load` takes and for any interrupt handler that
    /// runs on the current stack. Compiling takes up to 8 KiB in an optimised build. `load` captures
    /// 1 KiB at most, and does not unwind.
    pub unsafe fn new(
        stack: &'l mut [MaybeUninit<u8>],
        load: impl FnOnce(Options<'_>) -> Loaded + 'l,
    ) -> Self {
        let body = move |pause: &dyn Fn() -> ControlFlow<()>| {
            load(Options::new().on_step(&mut || pause()))
        };
        // SAFETY: the fiber does not outlive `'l`, and the caller promises the rest.
        Self { fiber: Some(unsafe { Fiber::new(stack, body) }), lent: PhantomData }
    }

    /// Does one step. After it has given its result it does nothing.
    pub fn step(&mut self) -> Poll<Loaded> {
        self.resume(ControlFlow::Continue(())).map_or(Poll::Pending, Poll::Ready)
    }

    fn resume(&mut self, answer: ControlFlow<()>) -> Option<Loaded> {
        self.fiber.as_mut()?.resume(answer).inspect(|_| self.fiber = None)
    }
}

impl<Loaded> Unpin for Loader<'_, Loaded> {}

impl<Loaded> Future for Loader<'_, Loaded> {
    type Output = Loaded;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Loaded> {
        let outcome = self.step();
        if outcome.is_pending() {
            context.waker().wake_by_ref();
        }
        outcome
    }
}

impl<Loaded> Drop for Loader<'_, Loaded> {
    fn drop(&mut self) {
        while self.fiber.is_some() {
            self.resume(ControlFlow::Break(()));
        }
    }
}

impl<Loaded> fmt::Debug for Loader<'_, Loaded> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Loader").field("has_ended", &self.fiber.is_none()).finish()
    }
}
