//! Counts the words of its input. With the argument `panic` it panics, two calls deep.

use std::collections::HashMap;
use std::io::Read;
use std::time::{Duration, Instant, SystemTime};

#[inline(never)]
fn pick(words: &[String], index: usize) -> usize {
    words[index].len()
}

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    if arguments == ["panic"] {
        println!("{}", pick(&arguments, 7));
    }
    let mut input = String::new();
    std::io::stdin().read_to_string(&mut input).unwrap();
    let mut counts = HashMap::<_, u32>::new();
    input.split_whitespace().for_each(|word| *counts.entry(word).or_default() += 1);
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort();
    println!("{arguments:?} {:?}", std::env::vars().collect::<Vec<_>>());
    println!("{counts:?} {:>9.3e} {:#x}", input.len() as f64 / 7.0, u128::MAX / 3);

    let start = Instant::now();
    std::thread::sleep(Duration::from_millis(20));
    assert!(start.elapsed() >= Duration::from_millis(20));
    assert!(SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() > 1_700_000_000);
    eprintln!("{}", std::fs::read("words.rs").is_err());
    std::process::exit(counts.len() as i32);
}
