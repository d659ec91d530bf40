//! Modular powers of 512-bit numbers in Montgomery's form: 128-bit products and chains of carries.

#![cfg_attr(any(target_arch = "wasm32", target_os = "none"), no_std, no_main)]

use workloads::{Random, mix_wide};

workloads::entry!(run);

const LIMBS: usize = 8;

type Number = [u64; LIMBS];

/// Adds `factor * number` to `sum`, and gives the limb that is carried out.
fn add_product(sum: &mut [u64], number: &[u64], factor: u64) -> u64 {
    let mut carry = 0;
    for (total, &limb) in sum.iter_mut().zip(number) {
        let wide = u128::from(limb) * u128::from(factor) + u128::from(*total) + u128::from(carry);
        (*total, carry) = (wide as u64, (wide >> 64) as u64);
    }
    carry
}

/// The difference, and whether it is negative.
fn subtract(left: &[u64], right: &Number) -> (Number, bool) {
    let (mut difference, mut borrow) = ([0; LIMBS], false);
    for ((limb, &left), &right) in difference.iter_mut().zip(left).zip(right) {
        (*limb, borrow) = left.borrowing_sub(right, borrow);
    }
    (difference, borrow)
}

/// The modulus is odd and below 2⁵¹¹, and `inverse` times its lowest limb is -1.
fn multiply(left: &Number, right: &Number, modulus: &Number, inverse: u64) -> Number {
    let mut sum = [0; 2 * LIMBS];
    for (position, &factor) in right.iter().enumerate() {
        let window = &mut sum[position..=position + LIMBS];
        let carry = add_product(window, left, factor);
        let quotient = window[0].wrapping_mul(inverse);
        window[LIMBS] = carry.wrapping_add(add_product(window, modulus, quotient));
    }
    match subtract(&sum[LIMBS..], modulus) {
        (reduced, false) => reduced,
        _ => core::array::from_fn(|limb| sum[LIMBS + limb]),
    }
}

fn run(n: i32) -> i32 {
    let mut random = Random::new(n);
    let mut number = |top_bits: u32| {
        let mut limbs: Number =
            core::array::from_fn(|_| u64::from(random.word()) << 32 | u64::from(random.word()));
        limbs[LIMBS - 1] = (limbs[LIMBS - 1] | 1 << 63) >> (64 - top_bits);
        limbs
    };
    let (mut modulus, base, exponent) = (number(63), number(62), number(64));
    modulus[0] |= 1;
    let refine = |it: u64, _| it.wrapping_mul(it.wrapping_mul(modulus[0]).wrapping_add(2));
    let inverse = (0..6).fold(1, refine);
    let mut power = base;
    for bit in 0..n as usize {
        power = multiply(&power, &power, &modulus, inverse);
        if exponent[bit / 64 % LIMBS] >> (bit % 64) & 1 != 0 {
            power = multiply(&power, &base, &modulus, inverse);
        }
    }
    power.into_iter().fold(0, mix_wide) as i32
}
