//! The code buffer shares out its memory, and drives the platform hook in the right order.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use thimble_core::code::{CodeBuffer, CodeError, CodeRange, CodeSlot, Platform, PlatformError};

const GRANULE: usize = 64;
/// How far from where code is written the recorder says that it runs.
const ALIAS_DISTANCE: usize = 1 << 20;

#[repr(align(64))]
struct Space([u8; 8 * GRANULE]);

impl Space {
    fn new() -> Self {
        Self([0; _])
    }
}

pub struct NeverRun;

// SAFETY: these tests never run the code.
unsafe impl Platform for NeverRun {
    fn publish(&self, _: CodeRange) -> Result<(), PlatformError> {
        Ok(())
    }
}

/// Notes each step, with its range in granules from the start of the first.
#[derive(Default)]
struct Recorder {
    steps: Mutex<Vec<(&'static str, usize, usize)>>,
    base: std::sync::OnceLock<usize>,
    failing: AtomicBool,
}

impl Recorder {
    fn note(&self, step: &'static str, range: CodeRange) {
        assert_eq!(range.execute_address(), range.write_address() + ALIAS_DISTANCE);
        assert_eq!((range.write_address() | range.length_bytes()) % GRANULE, 0);
        let start =
            (range.write_address() - self.base.get_or_init(|| range.write_address())) / GRANULE;
        self.steps.lock().unwrap().push((step, start, start + range.length_bytes() / GRANULE));
    }

    fn take(&self) -> Vec<(&'static str, usize, usize)> {
        std::mem::take(&mut self.steps.lock().unwrap())
    }
}

// SAFETY: these tests never run the code.
unsafe impl Platform for Recorder {
    fn granule_bytes(&self) -> usize {
        GRANULE
    }

    fn execute_address(&self, write_address: usize) -> usize {
        write_address + ALIAS_DISTANCE
    }

    fn begin_writing(&self, range: CodeRange) -> Result<(), PlatformError> {
        self.note("write", range);
        Ok(())
    }

    fn publish(&self, range: CodeRange) -> Result<(), PlatformError> {
        self.note("publish", range);
        if self.failing.load(Relaxed) { Err(PlatformError::new(7)) } else { Ok(()) }
    }

    fn retire(&self, range: CodeRange) -> Result<(), PlatformError> {
        self.note("retire", range);
        Ok(())
    }
}

#[test]
fn dropped_code_is_retired_and_its_space_reused_around_live_code() {
    let (mut space, mut slots, platform) =
        (Space::new(), <[CodeSlot; 4]>::default(), Recorder::default());
    let mut buffer = CodeBuffer::new(&mut space.0, &mut slots, &platform);
    let first = buffer.copy(&[1; 4 * GRANULE + 1]).unwrap();
    let second = buffer.copy(&[2; GRANULE]).unwrap();
    assert_eq!(second.address(), first.address() + 5 * GRANULE);
    assert_eq!(
        platform.take(),
        [("write", 0, 8), ("publish", 0, 5), ("write", 5, 8), ("publish", 5, 6)]
    );

    std::thread::scope(|scope| scope.spawn(move || drop(first)).join().unwrap());
    let third = buffer.copy(&[3; 5 * GRANULE]).unwrap();
    assert_eq!(platform.take(), [("retire", 0, 5), ("write", 0, 5), ("publish", 0, 5)]);
    assert_eq!(second.bytes(), [2; GRANULE]);

    drop((second, third));
    assert_eq!(buffer.reclaim(), Ok(8 * GRANULE));
    assert_eq!(platform.take(), [("retire", 0, 5), ("retire", 5, 6)]);
}

#[test]
fn running_out_of_space_or_slots_is_an_error_that_loses_nothing() {
    let (mut space, mut slots, platform) =
        (Space::new(), <[CodeSlot; 1]>::default(), Recorder::default());
    let mut buffer = CodeBuffer::new(&mut space.0[1..], &mut slots, &platform);
    assert_eq!(buffer.copy(&[1; 7 * GRANULE + 1]).unwrap_err(), CodeError::Full);
    let only = buffer.copy(&[1]).unwrap();
    assert_eq!(buffer.copy(&[2]).unwrap_err(), CodeError::NoSlot);
    drop(only);
    assert_eq!(buffer.copy(&[3; 7 * GRANULE]).unwrap().bytes(), [3; 7 * GRANULE]);
}

#[test]
fn a_range_that_failed_to_publish_is_retired() {
    let (mut space, mut slots, platform) =
        (Space::new(), <[CodeSlot; 1]>::default(), Recorder::default());
    let mut buffer = CodeBuffer::new(&mut space.0, &mut slots, &platform);
    platform.failing.store(true, Relaxed);
    assert_eq!(buffer.copy(&[1]).unwrap_err(), CodeError::Platform(PlatformError::new(7)));
    assert_eq!(buffer.reclaim(), Ok(8 * GRANULE));
    assert_eq!(platform.take(), [("write", 0, 8), ("publish", 0, 1), ("retire", 0, 1)]);
}
