use std::ops::ControlFlow;

use host_tests::workloads::Workload;
use thimble_cli::board::{Architecture, Board};
use thimble_cli::workstation;
use thimble_core::code::PlatformError;
use thimble_core::saved::PageSink;
use thimble_core::{Level, Resource};
use thimble_wasm::Image;

use super::*;

/// The code as it is compiled into RAM, and the length of its longest routine.
fn plain_code(compiler: &mut Compiler, wasm: &[u8]) -> (Vec<u8>, usize) {
    let (mut code, mut storage) =
        (vec![0; AMPLE_BYTES], vec![0; Module::storage_bytes(wasm).unwrap()]);
    let image = Image::compile(compiler, &mut code, wasm, &mut storage, Options::new()).unwrap();
    code.truncate(image.code_bytes());
    (code, image.routines().map(|(_, bytes)| bytes.len()).max().unwrap())
}

#[test]
fn room_for_one_function_gives_the_same_image_and_the_code_of_a_plain_load() {
    let dispatch = std::fs::read(Workload::named("dispatch").unwrap().wasm().unwrap()).unwrap();
    for architecture in Architecture::ALL {
        let target = workstation::target(&Board::new(architecture)).unwrap();
        for (wasm, level) in
            [(&sample(), Level::O0), (&dispatch, Level::O1), (&dispatch, Level::O2)]
        {
            let compiler =
                &mut Compiler::new(target, thimble_core::Options::new().level(level)).unwrap();
            let (code, longest_bytes) = plain_code(compiler, wasm);
            assert!(longest_bytes + 1 < code.len());
            let [whole, streamed] = [AMPLE_BYTES, 1 + longest_bytes]
                .map(|bytes| save(compiler, wasm, bytes, Options::new()).unwrap());
            assert!(whole == streamed, "{target:?} {level:?}");
            assert!(load(&streamed, target).unwrap().code() == code, "{target:?} {level:?}");

            let refusal = save(compiler, wasm, longest_bytes, Options::new()).unwrap_err();
            let Error::Compile { error: thimble_core::Error::Full { what, .. }, .. } = refusal
            else {
                panic!("{refusal}")
            };
            assert_eq!(what, Resource::Code);
        }
    }
}

#[test]
fn calls_reach_across_more_code_than_a_short_jump_spans() {
    let body = "(i64.store (local.get 0) (i64.load offset=9 (local.get 0)))".repeat(200);
    let functions = format!("(func (param i32) {body})").repeat(120);
    let wasm = assemble(&format!(
        "(module (memory 1) (func (call $last)) {functions} (func $last (call 0)))"
    ))
    .unwrap();
    let compiler = &mut Compiler::only_o0(RiscV::rv32imac(), thimble_core::Options::new()).unwrap();
    let (code, longest_bytes) = plain_code(compiler, &wasm);
    assert!(code.len() > 1 << 20, "{}", code.len());
    let image = save(compiler, &wasm, 1 + longest_bytes, Options::new()).unwrap();
    assert!(load(&image, RiscV::rv32imac()).unwrap().code() == code);
}

/// A slot that keeps what it is not told to erase, and loses power in the middle of a page.
struct Slot {
    bytes: Vec<u8>,
    erases: bool,
    has_begun: bool,
    written_bytes: usize,
    power_lasts_bytes: usize,
}

impl Slot {
    fn holding(old: &[u8], erases: bool, power_lasts_bytes: usize) -> Self {
        let bytes = [old, &[0xff; 8192]].concat();
        Self { bytes, erases, has_begun: false, written_bytes: 0, power_lasts_bytes }
    }
}

impl PageSink for Slot {
    fn page_bytes(&self) -> usize {
        64
    }

    fn begin(&mut self, image_bytes: usize) -> Result<(), PlatformError> {
        assert!(!std::mem::replace(&mut self.has_begun, true));
        self.bytes[..if self.erases { image_bytes } else { 0 }].fill(0xff);
        Ok(())
    }

    fn append(&mut self, page: &[u8]) -> Result<(), PlatformError> {
        assert!(self.has_begun && page.len() == 64 && self.written_bytes <= self.power_lasts_bytes);
        let length = page.len().min(self.power_lasts_bytes - self.written_bytes);
        self.bytes[self.written_bytes..][..length].copy_from_slice(&page[..length]);
        self.written_bytes += page.len();
        if length == page.len() { Ok(()) } else { Err(PlatformError::new(7)) }
    }
}

#[test]
fn the_old_image_is_the_newest_until_the_new_one_is_whole() {
    let (wasm, compiler) = (sample(), &mut compiler(RiscV::rv32imac()));
    let buffer = &mut vec![0; 128 + plain_code(compiler, &wasm).1];
    let mut install = |slot: &mut Slot, sequence| {
        write(compiler, ImageWriter::new(slot, buffer).sequence(sequence), &wasm, Options::new())
    };
    let [mut oldest, mut current] = [0; 2].map(|_| Slot::holding(&[], true, usize::MAX));
    let length = install(&mut oldest, 1).and(install(&mut current, 2)).unwrap();

    // Twice for each page, and for each byte at the end.
    for power_lasts_bytes in (0..length).step_by(32).chain(length - 16..length + 2) {
        for erases in [true, false] {
            let mut slot = Slot::holding(&oldest.bytes, erases, power_lasts_bytes);
            let outcome = install(&mut slot, 3);
            if slot.written_bytes > power_lasts_bytes {
                assert_eq!(outcome, Err(ImageError::Sink(PlatformError::new(7)).into()));
            }
            let (index, image) = SavedImage::newest(&[&slot.bytes, &current.bytes]).unwrap();
            let expected = if power_lasts_bytes < length { (1, 2) } else { (0, 3) };
            assert_eq!(
                (index, image.sequence()),
                expected,
                "after {power_lasts_bytes} of {length} bytes"
            );
        }
    }
}

#[test]
fn the_sink_hears_nothing_of_a_module_that_does_not_compile() {
    let last_is_invalid = format!("(module {} (func i32.const 0))", "(func (call 50))".repeat(50));
    let (wasm, compiler) = (assemble(&last_is_invalid).unwrap(), &mut compiler(RiscV::rv32imac()));
    let mut slot = Slot::holding(&[], true, usize::MAX);
    let outcome =
        write(compiler, ImageWriter::new(&mut slot, &mut [0; 600]), &wasm, Options::new());
    assert!(matches!(outcome, Err(Error::Refused { .. })), "{outcome:?}");
    let outcome =
        write(compiler, ImageWriter::new(&mut slot, &mut [0; 63]), &sample(), Options::new());
    assert_eq!((outcome, slot.has_begun), (Err(ImageError::NoRoom.into()), false));
}

#[test]
fn saving_can_be_abandoned_at_any_step() {
    let (wasm, compiler) = (sample(), &mut compiler(RiscV::rv32imac()));
    let buffer = &mut vec![0; 128 + plain_code(compiler, &wasm).1];
    for steps in 0_u32.. {
        let (mut slot, mut left) = (Slot::holding(&[], true, usize::MAX), steps + 1);
        let step = &mut || {
            left -= 1;
            if left == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let outcome = write(
            compiler,
            ImageWriter::new(&mut slot, buffer),
            &wasm,
            Options::new().on_step(step),
        );
        assert_eq!(SavedImage::open(&slot.bytes).is_ok(), outcome.is_ok());
        if left != 0 {
            return assert!(outcome.is_ok() && steps > 10);
        }
        assert_eq!(outcome, Err(thimble_core::Error::Abandoned.into()));
    }
}

#[test]
fn a_signature_and_a_number_leave_the_signed_bytes_alone() {
    let plain = for_riscv32(&sample(), Options::new());
    let (plain, mut signed, mut copied) =
        (SavedImage::open(&plain).unwrap(), File::default(), File::default());
    assert_eq!(plain.signed_bytes().len(), plain.bytes().len() - 12);
    ImageWriter::new(&mut signed, &mut [0]).signature(b"signed").copy(&plain).unwrap();
    let signed = SavedImage::open(&signed.0).unwrap();
    ImageWriter::new(&mut copied, &mut [0]).sequence(9).copy(&signed).unwrap();
    let copied = SavedImage::open(&copied.0).unwrap();
    assert_eq!((copied.sequence(), copied.signature()), (9, &b"signed"[..]));
    assert_eq!(copied.signed_bytes(), plain.signed_bytes());
}
