//! Narrow types, variadic calls and two results, in both directions, against clang and rustc.

use alloc::format;
use alloc::vec::Vec;
use core::mem::transmute;

use super::peers::{self, Peer};
use super::{Jit, LEVELS, Native, code_space};
use thimble_core::code::{CodeBuffer, CodeSlot, Scalar};
use thimble_core::{Access, Builder, Callee, Compiler, Error, Misuse, Options, Signature, Type};
use thimble_firmware::native::PLATFORM;

use Type::*;

const NARROW: [Type; 13] = [I8, U8, I16, U16, I8, U8, I16, U16, I8, U8, I16, U16, Ptr];
/// Every narrow type takes one of these as negative or large, and the other as small.
const SAMPLES: [i32; 2] = [0x1234_f6e7, -0x1234_f6e8];
const FIELDS: [(&str, Type); 7] = [
    ("u8", U8),
    ("i16", I16),
    ("i32", I32),
    ("i64", I64),
    ("f32", F32),
    ("f64", F64),
    ("ptr", Ptr),
];
static WORDS: [i64; 2] = [0x4123_4567_c9ab_cdef, -0x3edc_ba98_3654_3211];

fn narrowed(x: i32) -> [i32; 4] {
    [(x as i8).into(), (x as u8).into(), (x as i16).into(), (x as u16).into()]
}

fn with_each_peer(mut check: impl FnMut(&mut Jit, &Peer, &str)) {
    let (theirs, ours) = code_space().split_at_mut(1 << 20);
    for (name, peer) in [("clang", peers::clang(theirs)), ("rustc", peers::rustc())] {
        LEVELS
            .into_iter()
            .for_each(|level| check(&mut Jit::new(Native::native(), level, ours), &peer, name));
    }
}

/// # Safety
///
/// The function must take up to three words, and be sound to call with these.
unsafe fn call(address: usize, words: [usize; 3]) -> i32 {
    // SAFETY: in each convention, a callee may be given more arguments than it takes.
    let function =
        unsafe { transmute::<usize, extern "C" fn(usize, usize, usize) -> i32>(address) };
    function(words[0], words[1], words[2])
}

fn bytes_of(of: Type) -> usize {
    match of {
        U8 => 1,
        I16 => 2,
        I32 | F32 => 4,
        Ptr => size_of::<usize>(),
        _ => 8,
    }
}

/// `docs/calls.md` lists where it does not.
fn rustc_follows_c(a: Type, b: Type) -> bool {
    if cfg!(target_arch = "hexagon") {
        return bytes_of(a).max(bytes_of(b)) >= 4;
    }
    cfg!(target_arch = "aarch64") || !matches!((a, b), (F32 | F64, Ptr) | (Ptr, F32 | F64))
}

fn load_pair(builder: &mut Builder, types: [Type; 2]) {
    let from = builder.parameter(0);
    let [first, second] =
        [0, 1].map(|at| builder.load(Access::new(types[at]).offset(8 * at as i32), from));
    builder.ret_pair(first, second);
}

/// Whether a pair could be tried, as C returns it in registers.
fn check_pair(jit: &mut Jit, give: usize, take: usize, types: [Type; 2], what: &str) -> bool {
    let giver = Signature::with_two_results(&[Ptr], types);
    let expected =
        [0, 1].map(|at| (WORDS[at] as u64 & u64::MAX >> (64 - 8 * bytes_of(types[at]))) as i64);
    let (from, mut found) = (WORDS.as_ptr() as usize, [0i64; 2]);
    let taker = &mut |builder: &mut Builder| {
        let (callee, from, to) =
            (builder.external(give), builder.parameter(0), builder.parameter(1));
        let fields = builder.call_pair(Callee::Pointer(callee, giver), &[from]);
        for at in 0..2 {
            builder.store(Access::new(types[at]).offset(8 * at as i32), to, fields[at]);
        }
        builder.ret(None);
    };
    let request = thimble_core::compiler::Request::new(Signature::new(&[Ptr, Ptr], None));
    let to = found.as_mut_ptr() as usize;
    let outcome = jit.session(
        |session, arena| Ok([session.function(arena, &request, taker)?.entry]),
        // SAFETY: it reads two words and writes two, as does the next.
        |[address]| unsafe { call(address, [from, to, 0]) },
    );
    if outcome == Err(Error::Invalid(Misuse::ResultsInMemory)) {
        return false;
    }
    assert_eq!((outcome.map(drop), core::mem::take(&mut found)), (Ok(()), expected), "from {what}");
    let to = found.as_mut_ptr() as usize;
    jit.function(giver, &mut |it| load_pair(it, types), |address| unsafe {
        call(take, [address, from, to])
    });
    assert_eq!(found, expected, "to {what}");
    true
}

suite! {
    fn narrow_arguments_arrive_extended() {
        with_each_peer(|jit, peer, name| for x in SAMPLES {
            let mut found = [[0; 4]; 3];
            let pass = &mut |builder: &mut Builder| {
                let mut arguments = [builder.parameter(0); 13];
                arguments[12] = builder.parameter(1);
                let callee = builder.external(peer["widen_arguments"]);
                builder.call_with(Callee::Pointer(callee, Signature::new(&NARROW, None)), &arguments);
                builder.ret(None);
            };
            let out = found.as_mut_ptr() as usize;
            // SAFETY: each writes twelve numbers.
            jit.function(Signature::new(&[I32, Ptr], None), pass, |it| unsafe { call(it, [x as usize, out, 0]) });
            assert_eq!(core::mem::take(&mut found), [narrowed(x); 3], "to {name}");

            let receive = &mut |builder: &mut Builder| {
                for index in 0..12 {
                    let (value, out) = (builder.parameter(index), builder.parameter(12));
                    builder.store(Access::new(I32).offset(4 * index as i32), out, value);
                    // Half of them cross a cut.
                    if index == 5 {
                        builder.cut();
                    }
                }
                builder.ret(None);
            };
            let out = found.as_mut_ptr() as usize;
            let run = |it| unsafe { call(peer["narrow_arguments"], [it, x as usize, out]) };
            jit.function(Signature::new(&NARROW, None), receive, run);
            assert_eq!(found, [narrowed(x); 3], "from {name}");
        });
    }

    fn narrow_results_arrive_extended() {
        with_each_peer(|jit, peer, name| for (index, spelled) in ["i8", "u8", "i16", "u16"].into_iter().enumerate() {
            for (of, x) in SAMPLES.map(|x| (NARROW[index], x)) {
                let receive = &mut |builder: &mut Builder| {
                    let (callee, x) = (builder.external(peer[&format!("narrow_{spelled}")]), builder.parameter(0));
                    let result = builder.call(callee, &[x], Some(of));
                    builder.ret(result);
                };
                // SAFETY: these only compute.
                let run = |it| unsafe { call(it, [x as usize, 0, 0]) };
                let found = jit.function(Signature::new(&[I32], Some(I32)), receive, run);
                assert_eq!(found, narrowed(x)[index], "{of:?} from {name}");
                let give = &mut |builder: &mut Builder| {
                    let x = builder.parameter(0);
                    builder.ret(Some(x));
                };
                let run = |it| unsafe { call(peer[&format!("widen_{spelled}")], [it, x as usize, 0]) };
                let found = jit.function(Signature::new(&[I32], Some(of)), give, run);
                assert_eq!(found, narrowed(x)[index], "{of:?} to {name}");
            }
        });
    }

    fn variadic_arguments_are_where_c_looks_for_them() {
        // Pairs at odd and even registers, at the last one, and past the float registers. `f` is a single.
        const LISTS: [&str; 7] = ["", "d", "id", "iiiiildi", "lfidlfidlfid", "ddddddddddfi", "iiiiiiiil"];
        const COLLECT: Signature = Signature::new(&[Ptr, Ptr], None).variadic();
        with_each_peer(|jit, peer, _| for list in LISTS.into_iter().filter(|_| peer.contains_key("collect")) {
            let number = |at: usize| -3 * at as i32 - 1;
            let build = &mut |builder: &mut Builder| {
                let kinds = builder.data(format!("{}\0", list.replace('f', "d")).as_bytes());
                let mut arguments = Vec::from([builder.parameter(0), builder.data_address(kinds)]);
                arguments.extend(list.chars().enumerate().map(|(at, kind)| match kind {
                    'i' => builder.i32(number(at)),
                    'l' => builder.i64(i64::from(number(at)) << 29),
                    'f' => builder.f32(number(at) as f32),
                    _ => builder.f64(f64::from(number(at)) / 3.0),
                }));
                let callee = builder.external(peer["collect"]);
                builder.call_with(Callee::Pointer(callee, COLLECT), &arguments);
                builder.ret(None);
            };
            let mut found = [0i64; 12];
            let out = found.as_mut_ptr() as usize;
            // SAFETY: no list is longer than the table.
            jit.function(Signature::new(&[Ptr], None), build, |it| unsafe { call(it, [out, 0, 0]) });
            let expected = list.chars().enumerate().map(|(at, kind)| match kind {
                'i' => number(at).into(),
                'l' => i64::from(number(at)) << 29,
                'f' => f64::from(number(at)).to_bits() as i64,
                _ => (f64::from(number(at)) / 3.0).to_bits() as i64,
            });
            assert_eq!(found[..list.len()], expected.collect::<Vec<_>>(), "{list}");
        });
    }

    fn two_results_are_a_c_structure() {
        with_each_peer(|jit, peer, name| for (first, a) in FIELDS {
            for (second, b) in FIELDS.into_iter().filter(|&(_, b)| name == "clang" || rustc_follows_c(a, b)) {
                let [give, take] = ["give", "take"].map(|way| peer[&format!("{way}_{first}_{second}")]);
                let was_tried = check_pair(jit, give, take, [a, b], &format!("{name}: {first}, {second}"));
                assert_eq!(was_tried, bytes_of(a).max(bytes_of(b)) <= size_of::<usize>(), "{first}, {second}");
            }
        });
    }

    fn typed_calls_receive_pairs_as_c_returns_them() {
        fn swapped<A: Scalar, B: Scalar>(buffer: &mut CodeBuffer, types: [Type; 2], (a, b): (A, B)) -> (B, A) {
            let mut compiler = Compiler::new(Native::native(), Options::new()).unwrap();
            let signature = Signature::with_two_results(&types, [types[1], types[0]]);
            let function = compiler.compile(buffer, &signature, |builder| {
                let (a, b) = (builder.parameter(0), builder.parameter(1));
                builder.ret_pair(b, a);
            });
            // SAFETY: it only moves its arguments.
            unsafe { function.unwrap().typed::<(A, B), (B, A)>().unwrap().call((a, b)) }
        }
        let mut slots = [CodeSlot::new()];
        let buffer = &mut CodeBuffer::new(code_space(), &mut slots, &PLATFORM);
        assert_eq!(swapped(buffer, [U8, I16], (200u8, -3i16)), (-3, 200));
        assert_eq!(swapped(buffer, [U8, F32], (200u8, 1.5f32)), (1.5, 200));
        assert_eq!(swapped(buffer, [F32, F32], (-2f32, 1.5f32)), (1.5, -2.0));
        assert_eq!(swapped(buffer, [Ptr, F32], (WORDS.as_ptr(), 1.5f32)), (1.5, WORDS.as_ptr()));
    }

    fn typed_calls_take_narrow_types_and_pairs() {
        let mut slots = [CodeSlot::new()];
        let mut buffer = CodeBuffer::new(code_space(), &mut slots, &PLATFORM);
        let mut compiler = Compiler::new(Native::native(), Options::new()).unwrap();
        let signature = Signature::with_two_results(&[I8, U16], [U8, I32]);
        let function = compiler.compile(&mut buffer, &signature, |builder| {
            let (a, b) = (builder.parameter(0), builder.parameter(1));
            let product = builder.mul(a, b);
            builder.ret_pair(a, product);
        });
        let function = function.unwrap();
        assert_eq!(function.typed::<(u8, u16), (u8, i32)>().unwrap_err(), Error::WrongSignature);
        assert_eq!(function.typed::<(i8, u16), u8>().unwrap_err(), Error::WrongSignature);
        // SAFETY: it only computes.
        assert_eq!(unsafe { function.typed::<(i8, u16), (u8, i32)>().unwrap().call((-2, 40_000)) }, (254, -80_000));
    }
}
