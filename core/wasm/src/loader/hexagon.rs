//! A function that runs on a lent stack and can pause, for Hexagon, which corosensei lacks.

use core::cell::Cell;
use core::mem::MaybeUninit;
use core::ops::ControlFlow;
use core::ptr::NonNull;

/// `r16` to `r27`, the frame pointer and the return address.
type Saved = [usize; 14];

/// Saves registers on this stack, exchanges it for the one in `other`, and restores from there.
/// A new fiber finds `other` as its argument.
#[unsafe(naked)]
unsafe extern "C" fn switch(other: *mut usize) {
    core::arch::naked_asm!(
        "r29 = add(r29, #-56)",
        "memd(r29 + #0) = r17:16",
        "memd(r29 + #8) = r19:18",
        "memd(r29 + #16) = r21:20",
        "memd(r29 + #24) = r23:22",
        "memd(r29 + #32) = r25:24",
        "memd(r29 + #40) = r27:26",
        "memd(r29 + #48) = r31:30",
        "r1 = memw(r0)",
        "memw(r0) = r29",
        "r29 = r1",
        "r17:16 = memd(r29 + #0)",
        "r19:18 = memd(r29 + #8)",
        "r21:20 = memd(r29 + #16)",
        "r23:22 = memd(r29 + #24)",
        "r25:24 = memd(r29 + #32)",
        "r27:26 = memd(r29 + #40)",
        "r31:30 = memd(r29 + #48)",
        "r29 = add(r29, #56)",
        "jumpr r31",
    )
}

/// What both sides see, at the top of the lent stack.
#[repr(C, align(8))]
struct Shared<Outcome> {
    /// The stack pointer of the side that is not running.
    other: Cell<usize>,
    answer: Cell<ControlFlow<()>>,
    outcome: Cell<Option<Outcome>>,
}

#[repr(C)]
struct Start<Outcome, Body> {
    shared: Shared<Outcome>,
    body: Body,
}

unsafe extern "C" fn run<Outcome, Body: FnOnce(&dyn Fn() -> ControlFlow<()>) -> Outcome>(
    start: *mut Start<Outcome, Body>,
) -> ! {
    // SAFETY: `Fiber::new` has put these here, and this runs once.
    unsafe {
        let (shared, body) = (&(*start).shared, (&raw const (*start).body).read());
        let pause = || {
            switch(shared.other.as_ptr());
            shared.answer.get()
        };
        shared.outcome.set(Some(body(&pause)));
        loop {
            _ = pause();
        }
    }
}

pub struct Fiber<Outcome>(NonNull<Shared<Outcome>>);

impl<Outcome> Fiber<Outcome> {
    /// # Safety
    ///
    /// The stack is large enough for `body`, and both last until the fiber has given its outcome.
    pub unsafe fn new<Body: FnOnce(&dyn Fn() -> ControlFlow<()>) -> Outcome>(
        stack: &mut [MaybeUninit<u8>],
        body: Body,
    ) -> Self {
        let top = stack.as_mut_ptr_range().end.cast::<Start<Outcome, Body>>();
        // SAFETY: as the caller promises. Both places are aligned to 8 bytes, as a stack must be.
        unsafe {
            let start =
                top.sub(1).map_addr(|address| address & !(align_of::<Start<Outcome, Body>>() - 1));
            let (saved, mut registers) = (start.cast::<Saved>().sub(1), Saved::default());
            registers[13] = (run::<Outcome, Body> as *const ()).expose_provenance();
            saved.write(registers);
            let (other, answer) =
                (saved.expose_provenance().into(), ControlFlow::Continue(()).into());
            start.write(Start { shared: Shared { other, answer, outcome: None.into() }, body });
            Self(NonNull::new_unchecked(start).cast())
        }
    }

    /// Runs to the next pause or to the end. The last pause gives `answer`.
    pub fn resume(&mut self, answer: ControlFlow<()>) -> Option<Outcome> {
        // SAFETY: the stack is still lent, and the fiber is paused.
        unsafe {
            let shared = self.0.as_ref();
            shared.answer.set(answer);
            switch(shared.other.as_ptr());
            shared.outcome.take()
        }
    }
}
