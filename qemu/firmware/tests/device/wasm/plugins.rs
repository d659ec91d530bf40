//! Plug-ins in one block, lent arenas, and loads that are polled.

use alloc::vec;
use core::mem::MaybeUninit;
use core::task::Poll;

use thimble_core::Compiler;
use thimble_firmware::memory;
use thimble_firmware::native::PLATFORM;
use thimble_wasm::{Cause, Error, Loader, Module, NotLoaded, Options, Plugin, Setup};

use super::{PLUGIN, RUNAWAY, buffer_in, checksum, dirty, limit, visit};

const BLOCK_BYTES: usize = 96 << 10;

type Loaded = Result<Plugin<'static, u32>, NotLoaded<'static, u32>>;

fn block() -> &'static mut [u8] {
    &mut memory::take_code_space().unwrap()[..BLOCK_BYTES]
}

fn load(block: &'static mut [u8], options: Options) -> Loaded {
    let setup = Setup::new(thimble_targets::host().unwrap(), &PLATFORM).module(options);
    Plugin::load(block, PLUGIN, setup, 0, limit(), |imports| {
        imports.func_wrap("host", "checksum", checksum)?;
        imports.func_wrap("host", "visit", visit)
    })
}

suite! {
    fn a_plug_in_needs_no_heap_and_gives_its_block_back() {
        let (block, allocations) = (block(), memory::allocations());
        let mut plugin = load(block, Options::new()).unwrap();
        assert_eq!(plugin.call(limit(), "descend", 3), Ok(6));
        let (block, visits) = plugin.end();
        assert_eq!((block.len(), block.iter().max(), visits), (BLOCK_BYTES, Some(&0), 4));
        assert_eq!(load(block, Options::new()).unwrap().call(limit(), "divide", (7, 2)), Ok((3, 1)));
        assert_eq!(memory::allocations(), allocations);
    }

    fn a_plug_in_that_does_not_load_gives_its_block_back() {
        let (small, roomy) = memory::take_code_space().unwrap()[..2 * BLOCK_BYTES].split_at_mut(32 << 10);
        let failure = load(small, Options::new()).unwrap_err();
        assert!(matches!(failure.error, Error::Storage { .. }) && failure.block.len() == 32 << 10);
        let setup = Setup::new(thimble_targets::host().unwrap(), &PLATFORM);
        let failure = Plugin::load(roomy, PLUGIN, setup, 9, limit(), |_| Ok(())).unwrap_err();
        assert!(matches!(failure.error, Error::Refused { cause: Cause::UnknownImport, .. }));
        assert_eq!(failure.data, 9);
        assert_eq!(load(failure.block, Options::new()).unwrap().call(limit(), "descend", 1), Ok(1));
    }

    fn a_lent_arena_comes_back() {
        let (target, options) = (thimble_targets::host().unwrap(), thimble_core::Options::new());
        let arena = vec![MaybeUninit::uninit(); 64 << 10].leak();
        let (storage, buffer, allocations) = (dirty(1024), &mut buffer_in(block()), memory::allocations());
        let start = arena.as_ptr();
        let mut compiler = Compiler::with_arena(target, options, arena).unwrap();
        Module::new(&mut compiler, buffer, RUNAWAY, storage).unwrap();
        assert_eq!(compiler.into_arena().map(|arena| arena.as_ptr()), Some(start));
        assert_eq!(memory::allocations(), allocations);
    }

    fn a_polled_load_takes_steps_and_can_be_abandoned() {
        let (stack, mut spare) = (vec![MaybeUninit::uninit(); 128 << 10].leak(), None);
        let block = block();
        // SAFETY: that stack is far more than even this build needs.
        let mut abandoned = unsafe { Loader::new(stack, |options| spare = load(block, options).err()) };
        assert!(abandoned.step().is_pending());
        drop(abandoned);
        let block = spare.unwrap().block;

        // SAFETY: as above.
        let (mut loader, mut steps) = (unsafe { Loader::new(stack, |options| load(block, options)) }, 1);
        let mut plugin = loop {
            match loader.step() {
                Poll::Ready(loaded) => break loaded.unwrap(),
                Poll::Pending => steps += 1,
            }
        };
        assert!(steps > 2 && loader.step().is_pending());
        assert_eq!(plugin.call(limit(), "descend", 3), Ok(6));
    }
}
