//! Each subject passes on the inputs that once failed, on its seeds, and on damaged copies of them.

use std::panic::catch_unwind;

use fuzz_subjects::{SUBJECTS, Subject, mir, seeds, wasm};
use thimble_protocol::generator::random::Random;

const MUTANTS: usize = 2000;
/// For each seed.
const REWORDINGS: usize = 100;

#[test]
fn inputs_that_once_failed() {
    for Subject { name, check } in SUBJECTS {
        for path in seeds::kept(name).unwrap() {
            let input = std::fs::read(&path).unwrap();
            assert!(catch_unwind(|| check(&input)).is_ok(), "{}", path.display());
        }
    }
}

fn damage(input: &mut Vec<u8>, random: &mut Random) {
    let (at, from) = (random.index(input.len()), random.index(input.len()));
    match random.index(4) {
        0 => input[at] = random.word() as u8,
        1 => input[at] = input[from],
        2 => input[at] ^= 1,
        _ => drop(input.splice(at..at, input[from..input.len().min(from + 6)].to_vec())),
    }
}

fn compiles(check: fn(&[u8]) -> bool, input: &[u8]) -> bool {
    catch_unwind(|| check(input)).unwrap_or_else(|_| panic!("on \"{}\"", input.escape_ascii()))
}

fn survives_damage(subject: &str) {
    let Subject { check, .. } = SUBJECTS.into_iter().find(|known| known.name == subject).unwrap();
    let (seeds, random) = (seeds::of(subject).unwrap(), &mut Random::new(7));
    let mutants = seeds.iter().cycle().take(MUTANTS).map(|seed| {
        let mut mutant = seed.clone();
        damage(&mut mutant, random);
        mutant
    });
    let compiled =
        seeds.iter().cloned().chain(mutants).filter(|input| compiles(check, input)).count();
    assert!(MUTANTS / 20 < compiled && compiled < MUTANTS * 9 / 10, "{compiled} were compiled");
}

#[test]
fn wasm() {
    survives_damage("wasm");
}

/// Numbers may be padded, and reference types have a long form.
#[test]
fn longer_spellings_in_wasm() {
    let module = &seeds::modules(include_str!("../every-encoding.wat")).unwrap()[0];
    let mut compiled = 0;
    for (at, &byte) in module.iter().enumerate() {
        for spelling in [[byte | 0x80, 0], [byte | 0x80, 0x7f], [0x63, byte]] {
            let respelt = wasm::change_part(module, at, |part, at| {
                part.splice(at..=at, spelling);
            });
            let input = respelt.map(|module| [&[0, 0], &module[..]].concat());
            compiled += usize::from(input.is_some_and(|input| compiles(wasm::check, &input)));
        }
    }
    assert!(compiled > module.len() / 4, "{compiled} were compiled");
}

#[test]
fn mir() {
    survives_damage("mir");
}

/// Each change that compiles is kept, so that the texts drift far from their seeds.
#[test]
fn reworded_mir() {
    let (mut tried, mut compiled) = (0, 0);
    for mut input in seeds::of("mir").unwrap() {
        // A stream for each, so that a new file test does not change what is tried on the others.
        let random = &mut Random::new(input.len() as u64);
        for _ in 0..REWORDINGS {
            let reworded = mir::reword(&input, random).unwrap();
            tried += 1;
            if compiles(mir::check, &reworded) {
                (input, compiled) = (reworded, compiled + 1);
            }
        }
    }
    assert!(compiled > tried / 50, "{compiled} of {tried} were compiled");
}

#[test]
fn builder() {
    survives_damage("builder");
}
