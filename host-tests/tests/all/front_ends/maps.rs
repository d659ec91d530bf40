use std::collections::BTreeSet;

use thimble_core::code::Function;
use thimble_core::{Builder, Compiler, Level};

use super::{UNARY, checking, compiled, recurrence, targets};

const STEPS: u32 = 200;

fn front_end(builder: &mut Builder) {
    builder.data(&[0xa5; 64]);
    recurrence(builder, STEPS, 2);
}

fn start_of(function: &Function) -> usize {
    (0..=function.address()).rev().take_while(|&it| function.contains(it)).last().unwrap()
}

#[test]
fn every_operation_can_be_found_from_an_address_and_data_from_none() {
    for target in targets() {
        for (level, arena_bytes) in [
            (Level::O2, 16 << 10),
            (Level::O1, 256 << 10),
            (Level::O1, 16 << 10),
            (Level::O0, 16 << 10),
        ] {
            let options = checking().level(level).arena_bytes(arena_bytes).code_map(true);
            let look = |function: &Function| {
                let (start, ranges) =
                    (start_of(function), Vec::from_iter(function.instruction_ranges()));
                assert_eq!(ranges.len() > 1, arena_bytes < 256 << 10);
                assert!(ranges.iter().any(|range| range.contains(&function.address())));
                assert_eq!(function.bytes()[..64], [0xa5; 64]);
                assert!(ranges.iter().all(|range| range.start >= start + 64));
                let mut found = BTreeSet::new();
                for address in start - 8..start + function.bytes().len() + 8 {
                    let position = function.position_at(address);
                    assert!(position.is_none() || ranges.iter().any(|it| it.contains(&address)));
                    found.extend(position);
                }
                // A packet has the position of only one of its members.
                let least = if target.name() == "hexagon" { STEPS * 9 / 10 } else { STEPS + 1 };
                assert!(found.len() >= least as usize, "{target:?} {options:?}: {found:?}");
                assert!(found.iter().all(|&position| position <= STEPS));
            };
            compiled(&mut Compiler::new(target, options).unwrap(), &UNARY, front_end, look)
                .unwrap();
        }
    }
}

#[test]
fn the_map_agrees_with_the_listing() {
    for target in targets() {
        let mut compiler = Compiler::new(target, checking().code_map(true)).unwrap();
        let mut assembly = String::new();
        compiler.list("f", &UNARY, front_end).unwrap().write_assembly(&mut assembly).unwrap();
        let notes =
            assembly.lines().filter_map(|line| line.rsplit_once(" 0x")?.1.split_once(" at "));
        let notes: Vec<_> = notes
            .map(|(offset, position)| {
                (usize::from_str_radix(offset, 16).unwrap(), position.parse::<u32>().unwrap())
            })
            .collect();
        assert!(notes.len() > STEPS as usize);
        let look = |function: &Function| {
            // The members of a packet are listed at its start, and one of them stands for it.
            for packet in notes.chunk_by(|one, other| one.0 == other.0) {
                let found = function.position_at(start_of(function) + packet[0].0);
                assert!(packet.iter().any(|&(_, position)| Some(position) == found), "{packet:?}");
            }
        };
        compiled(&mut compiler, &UNARY, front_end, look).unwrap();
    }
}

#[test]
fn without_the_option_there_is_no_map() {
    let mut compiler = Compiler::new(targets()[0], checking()).unwrap();
    let look = |it: &Function| (it.position_at(it.address()), it.instruction_ranges().count());
    assert_eq!(compiled(&mut compiler, &UNARY, front_end, look), Ok((None, 0)));
}
