//! Each subject passes on the inputs that once failed, on its seeds, and on damaged copies of them.

use std::panic::catch_unwind;

use fuzz_subjects::seeds::{self, Random};
use fuzz_subjects::{SUBJECTS, Subject};

const MUTANTS: usize = 2000;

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
    let (at, from) = (random.below(input.len()), random.below(input.len()));
    match random.below(4) {
        0 => input[at] = random.byte(),
        1 => input[at] = input[from],
        2 => input[at] ^= 1,
        _ => drop(input.splice(at..at, input[from..input.len().min(from + 6)].to_vec())),
    }
}

fn survives_damage(subject: &str) {
    let Subject { check, .. } = SUBJECTS.into_iter().find(|known| known.name == subject).unwrap();
    let (seeds, random) = (seeds::of(subject).unwrap(), &mut Random(7));
    let mutants = seeds.iter().cycle().take(MUTANTS).map(|seed| {
        let mut mutant = seed.clone();
        damage(&mut mutant, random);
        mutant
    });
    let passes = |input: &Vec<u8>| {
        catch_unwind(|| check(input)).unwrap_or_else(|_| panic!("on \"{}\"", input.escape_ascii()))
    };
    let compiled = seeds.iter().cloned().chain(mutants).filter(passes).count();
    assert!(MUTANTS / 20 < compiled && compiled < MUTANTS * 9 / 10, "{compiled} were compiled");
}

#[test]
fn wasm() {
    survives_damage("wasm");
}

#[test]
fn mir() {
    survives_damage("mir");
}

#[test]
fn builder() {
    survives_damage("builder");
}
