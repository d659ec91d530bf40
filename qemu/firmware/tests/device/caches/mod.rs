//! The range and the order of cache synchronisation.
//!
//! QEMU's instruction cache is never stale, so a model stands in: code is fetched from a second
//! copy of the buffer, which changes only where and when the platform hook is told to publish.

#[cfg(target_arch = "aarch64")]
mod stepping;

use alloc::vec::Vec;
use core::cell::RefCell;
use core::mem::MaybeUninit;
use core::ops::Range;

use thimble_core::code::{CodeBuffer, CodeRange, CodeSlot, Function, Platform, PlatformError};
use thimble_core::{Access, Compiler, Options, Signature, Type};
use thimble_firmware::memory;
use thimble_firmware::native::{Architecture, PLATFORM};
use thimble_wasm::{Instance, Module, StackLimit, Store};

const BUFFER_BYTES: usize = 64 << 10;
const LINE_BYTES: usize = 64;
const STALE: u8 = 0xff;

#[derive(Debug, PartialEq)]
enum Step {
    Open,
    Publish,
    Retire,
}

struct Incoherent {
    start: usize,
    /// Each with its offsets in the buffer.
    steps: RefCell<Vec<(Step, Range<usize>)>>,
    /// Makes the model wrong, to show that the tests would notice.
    forgotten_bytes: usize,
}

// SAFETY: every board has one core, and no interrupt is on.
unsafe impl Sync for Incoherent {}

impl Incoherent {
    fn new() -> (Self, &'static mut [u8]) {
        let space = &mut memory::take_code_space().unwrap()[..2 * BUFFER_BYTES];
        space.fill(STALE);
        let start = space.as_mut_ptr().expose_provenance();
        (Self { start, steps: RefCell::default(), forgotten_bytes: 0 }, &mut space[..BUFFER_BYTES])
    }

    fn note(&self, step: Step, range: CodeRange) {
        let offset = range.write_address() - self.start;
        self.steps.borrow_mut().push((step, offset..offset + range.length_bytes()));
    }

    /// False if a byte lay outside the published range, or was written after it was published.
    fn fetches(&self, written: &[u8]) -> bool {
        let fetched = self.execute_address(written.as_ptr().addr()) as *const u8;
        // SAFETY: the copy is as long as the buffer.
        written == unsafe { core::slice::from_raw_parts(fetched, written.len()) }
    }
}

// SAFETY: both halves are writable and executable, and the copy of a range is that range's alone.
unsafe impl Platform for Incoherent {
    fn granule_bytes(&self) -> usize {
        LINE_BYTES
    }

    fn execute_address(&self, write_address: usize) -> usize {
        write_address + BUFFER_BYTES
    }

    fn begin_writing(&self, range: CodeRange) -> Result<(), PlatformError> {
        self.note(Step::Open, range);
        Ok(())
    }

    fn publish(&self, range: CodeRange) -> Result<(), PlatformError> {
        self.note(Step::Publish, range);
        let (from, to) = (range.write_address() as *const u8, range.execute_address() as *mut u8);
        // SAFETY: as above.
        unsafe { to.copy_from(from, range.length_bytes() - self.forgotten_bytes) };
        PLATFORM.publish(range)
    }

    fn retire(&self, range: CodeRange) -> Result<(), PlatformError> {
        self.note(Step::Retire, range);
        // SAFETY: as above.
        unsafe { (range.execute_address() as *mut u8).write_bytes(STALE, range.length_bytes()) };
        Ok(())
    }
}

fn compiler() -> Compiler {
    Compiler::new(Architecture::native(), Options::new()).unwrap()
}

/// Builds `3 * (x + 1000)` from what is filled in late: a frame's size, a branch to a later
/// region, and an outside address.
fn patched_late<'m>(buffer: &mut CodeBuffer<'m>) -> Function<'m> {
    extern "C" fn triple(value: i32) -> i32 {
        3 * value
    }
    let signature = Signature::new(&[Type::I32], Some(Type::I32));
    let function = compiler().compile(buffer, &signature, |builder| {
        let (variable, later) = (builder.parameter_variable(0), builder.label());
        let parameter = builder.get(variable);
        builder.branch_if(parameter, later);
        builder.trap(0);
        builder.cut();
        builder.bind(later);
        let data = builder.data(&1000_i32.to_le_bytes());
        let (address, parameter) = (builder.data_address(data), builder.get(variable));
        let addend = builder.load(Access::new(Type::I32), address);
        let sum = builder.add(parameter, addend);
        let callee = builder.external(triple as *const () as usize);
        let result = builder.call(callee, &[sum], Some(Type::I32));
        builder.ret(result);
    });
    function.unwrap()
}

suite! {
    fn each_piece_is_published_once_whole_and_after_its_last_write() {
        let ((platform, space), mut slots) = (Incoherent::new(), <[CodeSlot; 2]>::default());
        let mut buffer = CodeBuffer::new(space, &mut slots, &platform);
        let mut function = patched_late(&mut buffer);
        let end = function.bytes().len().next_multiple_of(LINE_BYTES);
        let check = |function: &Function| {
            assert!(platform.fetches(function.bytes()));
            // SAFETY: the function only computes.
            assert_eq!(unsafe { function.typed::<(i32,), i32>().unwrap().call((1,)) }, 3003);
        };
        check(&function);
        assert_eq!(platform.steps.take(), [(Step::Open, 0..BUFFER_BYTES), (Step::Publish, 0..end)]);

        function.move_code(&mut buffer).unwrap();
        buffer.reclaim().unwrap();
        check(&function);
        let moved = [(Step::Open, end..BUFFER_BYTES), (Step::Publish, end..2 * end), (Step::Retire, 0..end)];
        assert_eq!(platform.steps.take(), moved);
    }

    fn so_is_a_module() {
        let ((platform, space), mut slots) = (Incoherent::new(), [CodeSlot::new()]);
        let mut buffer = CodeBuffer::new(space, &mut slots, &platform);
        let (mut storage, mut objects) = ([0; 1024], [MaybeUninit::uninit(); 1024]);
        let wasm = include_bytes!("../modules/runaway.wasm");
        let module = Module::new(&mut compiler(), &mut buffer, wasm, &mut storage).unwrap();
        // SAFETY: the image's stack is far larger.
        let stack = unsafe { StackLimit::below_here(32 << 10) };
        let store = &mut Store::new(&mut objects, ());
        let instance = Instance::new(store, stack, &module, &[], &mut []).unwrap();
        assert_eq!(instance.get_typed_func::<i32, i32>(store, "add").unwrap().call(store, stack, 5), Ok(5));

        assert!(platform.fetches(module.code()));
        let end = module.code().len().next_multiple_of(LINE_BYTES);
        assert_eq!(platform.steps.take(), [(Step::Open, 0..BUFFER_BYTES), (Step::Publish, 0..end)]);
    }

    fn a_range_that_is_one_line_short_would_be_noticed() {
        let ((platform, space), mut slots) = (Incoherent::new(), [CodeSlot::new()]);
        let platform = Incoherent { forgotten_bytes: LINE_BYTES, ..platform };
        let function = patched_late(&mut CodeBuffer::new(space, &mut slots, &platform));
        assert!(!platform.fetches(function.bytes()));
    }
}
