//! A function that runs on a lent stack, and can pause.

use core::mem::MaybeUninit;
use core::ops::ControlFlow;
use corosensei::stack::{STACK_ALIGNMENT, Stack, StackPointer};
use corosensei::{Coroutine, Yielder};

struct Lent {
    bottom: usize,
    top: usize,
}

// SAFETY: whoever makes a fiber vouches for its stack's size, in place of a guard page.
unsafe impl Stack for Lent {
    fn base(&self) -> StackPointer {
        StackPointer::new(self.top).unwrap_or(StackPointer::MAX)
    }

    fn limit(&self) -> StackPointer {
        StackPointer::new(self.bottom).unwrap_or(StackPointer::MAX)
    }
}

pub struct Fiber<Outcome>(Coroutine<ControlFlow<()>, (), Outcome, Lent>);

impl<Outcome> Fiber<Outcome> {
    /// # Safety
    ///
    /// The stack is large enough for `body`, and both last until the fiber has given its outcome.
    pub unsafe fn new(
        stack: &mut [MaybeUninit<u8>],
        body: impl FnOnce(&dyn Fn() -> ControlFlow<()>) -> Outcome,
    ) -> Self {
        let start = stack.as_mut_ptr().expose_provenance();
        let (bottom, top) = (
            start.next_multiple_of(STACK_ALIGNMENT),
            (start + stack.len()) & !(STACK_ALIGNMENT - 1),
        );
        let run = |yielder: &Yielder<ControlFlow<()>, ()>, _| body(&|| yielder.suspend(()));
        // SAFETY: as the caller promises.
        Self(unsafe { Coroutine::with_stack_unchecked(Lent { bottom, top }, run) })
    }

    /// Runs to the next pause or to the end. The last pause gives `answer`.
    pub fn resume(&mut self, answer: ControlFlow<()>) -> Option<Outcome> {
        self.0.resume(answer).as_return()
    }
}
