//! A routine for 128-bit products, which `-O2` replaces, and others that differ from it by one word.

use thimble_protocol::generator::random::Random;

/// It takes an address, and the low and the high half of each factor.
const ROUTINE: &str = "
    local.get 1 i64.const 4294967295 i64.and local.set 5
    local.get 1 i64.const 32 i64.shr_u local.set 6
    local.get 3 i64.const 4294967295 i64.and local.set 7
    local.get 3 i64.const 32 i64.shr_u local.set 8
    local.get 5 local.get 7 i64.mul local.set 9
    local.get 6 local.get 7 i64.mul local.get 9 i64.const 32 i64.shr_u i64.add local.set 10
    local.get 5 local.get 8 i64.mul local.get 10 i64.const 4294967295 i64.and i64.add local.set 11
    local.get 0
    local.get 11 i64.const 32 i64.shl local.get 9 i64.const 4294967295 i64.and i64.or i64.store offset=0
    local.get 0
    local.get 6 local.get 8 i64.mul local.get 10 i64.const 32 i64.shr_u i64.add
    local.get 11 i64.const 32 i64.shr_u i64.add
    local.get 1 local.get 4 i64.mul i64.add local.get 2 local.get 3 i64.mul i64.add i64.store offset=8";

/// Any word of a line can stand for any other.
const ALIKE: [&[&str]; 4] = [
    &["1", "2", "3", "4", "5", "6", "7", "8", "9", "10", "11"],
    &["32", "31", "4294967295", "2147483647", "8589934591"],
    &["i64.add", "i64.or", "i64.mul", "i64.and", "i64.shl", "i64.shr_u", "i64.shr_s"],
    &["offset=0", "offset=8", "offset=4"],
];

pub fn routine(random: &mut Random) -> String {
    let mut words: Vec<_> = ROUTINE.split_whitespace().collect();
    let is_changed = random.percent(60);
    let place = std::iter::repeat_with(|| random.index(words.len())).find_map(|index| {
        Some((index, *ALIKE.iter().find(|alike| alike.contains(&words[index]))?))
    });
    if let Some((index, alike)) = place.filter(|_| is_changed) {
        words[index] = random.pick(alike);
    }
    format!(
        "  (func $product (param i32 i64 i64 i64 i64) (local i64 i64 i64 i64 i64 i64 i64)\n    {})",
        words.join(" ")
    )
}
