//! Built functions that run from saved images.

mod front_end;

use thimble_core::code::PlatformError;
use thimble_core::saved::{ImageError, ImageWriter, PageSink, SavedGroup, SavedImage};
use thimble_core::{Compiler, Error, Level, Options};
use thimble_firmware::memory;
use thimble_firmware::native::{Architecture, PLATFORM};

use front_end::{NAMES, SIGNATURES};

/// One for each board, as format 1 was first released.
const KEPT: [&[u8]; 6] = [
    include_bytes!("riscv32.image"),
    include_bytes!("riscv32+f.image"),
    include_bytes!("riscv64.image"),
    include_bytes!("aarch64.image"),
    include_bytes!("aarch64-fp.image"),
    include_bytes!("hexagon.image"),
];

static OFFSET: i32 = 5;

extern "C" fn twice(number: i32) -> i32 {
    2 * number
}

struct Flash<'f>(&'f mut [u8]);

impl PageSink for Flash<'_> {
    fn page_bytes(&self) -> usize {
        32
    }

    fn append(&mut self, page: &[u8]) -> Result<(), PlatformError> {
        self.0.split_off_mut(..page.len()).unwrap().copy_from_slice(page);
        Ok(())
    }
}

fn run(flash: &[u8]) -> Result<(), Error> {
    let (image, mut bindings) = (SavedImage::open(flash)?, [0; 3]);
    let addresses = [twice as *const () as usize, &raw const OFFSET as usize];
    let resolve = |index: usize, name: &str| (name == NAMES[index]).then_some(addresses[index]);
    // SAFETY: the image is in the code space, and its functions only use the two externals.
    unsafe {
        image.publish(&PLATFORM).unwrap();
        let group = SavedGroup::load(image, Architecture::native(), &mut bindings, resolve)?;
        assert_eq!(group.typed::<(i32,), i32>(0)?.call((4,)), 80);
        assert_eq!(group.typed::<(i64, f64), f64>(2)?.call((8, 19.0)), 12.0);
        assert_eq!(group.typed::<_, (i32, u8)>(3)?.call((1, 2, 3, 4, 5, 6, 7, 8, 264)), (300, 44));
        assert_eq!(group.typed::<(i64,), i32>(0).err(), Some(Error::WrongSignature));

        let plain: extern "C" fn(*const usize, i32) -> i32 =
            core::mem::transmute(group.address(1).unwrap());
        assert_eq!(plain(group.bindings(), 0), 10);
    }
    SavedImage::open(flash).map(drop).map_err(Error::from)
}

suite! {
    fn a_group_is_written_a_function_at_a_time_and_runs_anywhere() {
        let flash = memory::take_code_space().unwrap();
        for level in [Level::O0, Level::O1] {
            let mut compiler = Compiler::new(Architecture::native(), Options::new().level(level)).unwrap();
            let (mut sink, mut buffer) = (Flash(flash), [0; 32 + 320]);
            let (externals, writer) = ([(NAMES[0], 1), (NAMES[1], 2)], ImageWriter::new(&mut sink, &mut buffer));
            let front_end = |member, builder: &mut thimble_core::Builder| front_end::build(member, builder, [1, 2]);
            let length = compiler.save_group(writer, &externals, &SIGNATURES, front_end).unwrap();
            assert!(compiler.statistics().code_bytes > 160);
            run(flash).unwrap();
            flash.copy_within(..length, 48);
            run(&flash[48..]).unwrap();
        }
    }

    fn one_kept_image_runs_and_the_others_are_foreign() {
        let flash = memory::take_code_space().unwrap();
        let outcomes = KEPT.map(|image| {
            flash[..image.len()].copy_from_slice(image);
            run(flash)
        });
        let count = |outcome| outcomes.iter().filter(|&&it| it == outcome).count();
        assert_eq!((count(Ok(())), count(Err(ImageError::Foreign.into()))), (1, 5));
    }
}
