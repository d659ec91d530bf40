//! Built functions. The boards' suite `images` runs them.

use thimble_core::ir::generic::{G_FADD, G_FPTOUI_SAT, G_SMULH};
use thimble_core::ir::{Kind, VectorOp};
use thimble_core::saved::SavedGroup;
use thimble_core::semantics::helpers::{self, Purpose};
use thimble_core::{Builder, Error, Misuse};

use super::front_end::{NAMES, SIGNATURES, build};
use super::*;

fn save_with(
    target: impl Into<Target>,
    buffer_bytes: usize,
    front_end: impl FnMut(usize, &mut Builder),
) -> Result<Vec<u8>, Error> {
    let (mut file, mut buffer) = (File::default(), vec![0; buffer_bytes]);
    let (writer, externals) =
        (ImageWriter::new(&mut file, &mut buffer), [(NAMES[0], 1), (NAMES[1], 2)]);
    let mut compiler = Compiler::new(target, thimble_core::Options::new().verify_each(true))?;
    compiler.save_group(writer, &externals, &SIGNATURES, front_end).map(|_| file.0)
}

pub fn saved(target: impl Into<Target>, buffer_bytes: usize) -> Vec<u8> {
    save_with(target, buffer_bytes, |member, builder| build(member, builder, [1, 2])).unwrap()
}

#[test]
fn the_buffer_does_not_change_the_image() {
    let (whole, streamed) = (saved(RiscV::rv32imac(), 4096), saved(RiscV::rv32imac(), 160));
    assert!(SavedImage::open(&whole).unwrap().parts()[0].len() > 160 && whole == streamed);
}

#[test]
fn each_external_is_asked_for_by_index_and_name() {
    let image = SavedImage::open(placed(&saved(RiscV::rv32imac(), 4096), 0)).unwrap();
    let load = |words, known: &[&str]| {
        let mut bindings = vec![0; words];
        let resolve = |index, name: &str| (known.get(index) == Some(&name)).then_some(100 + index);
        // SAFETY: no code is called.
        let group = unsafe { SavedGroup::load(image, RiscV::rv32imac(), &mut bindings, resolve) }?;
        assert_eq!(group.member_count(), 4);
        assert_eq!(group.typed::<(i32,), i32>(0).err(), Some(Error::WrongTarget));
        drop(group);
        Ok(bindings[1..].to_vec())
    };
    assert_eq!(load(3, &NAMES), Ok(vec![100, 101]));
    assert_eq!(load(3, &["twice", "other"]), Err(ImageError::Unbound(1)));
    assert_eq!(load(2, &NAMES), Err(ImageError::NoRoom));
    assert_eq!(super::load(image.bytes(), RiscV::rv32imac()).err(), Some(ImageError::WrongKind));
}

#[test]
fn an_address_without_a_name_is_refused() {
    let outcome =
        save_with(RiscV::rv32imac(), 4096, |member, builder| build(member, builder, [1, 3]));
    assert_eq!(outcome, Err(Error::Invalid(Misuse::UnlistedExternal)));
}

#[test]
fn a_front_end_that_changes_its_mind_leaves_no_image() {
    let mut runs = 0;
    let outcome = save_with(RiscV::rv32imac(), 160, |member, builder| {
        runs += usize::from(member == 0);
        if runs > 1 && member == 1 {
            return builder.trap(0);
        }
        build(member, builder, [1, 2]);
    });
    assert_eq!(outcome, Err(Error::Invalid(Misuse::Changed)));
}

/// An image of built functions cannot be compiled again, and it holds these numbers.
#[test]
fn helpers_and_vector_operations_keep_their_numbers() {
    let index = |opcode, kind| Purpose::new(opcode, kind, kind, 0).index().unwrap();
    let found =
        [index(G_SMULH, Kind::I64), index(G_FADD, Kind::F32), index(G_FPTOUI_SAT, Kind::I64)];
    assert_eq!((found, helpers::INTEGER_COUNT, helpers::FOR_VECTORS), ([13, 14, 59], 14, 60));
    let last = VectorOp::ReplaceLane as usize;
    let names: Vec<_> = VectorOp::ALL[..=last].iter().map(|op| op.name()).collect();
    assert_eq!(
        (last, thimble_protocol::hash(names.join(" ").as_bytes())),
        (73, 14_173_179_946_599_641_510)
    );
}
