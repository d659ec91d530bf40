//! The functions of `qemu/suites/peer.c` as clang has built them, and their twins in Rust.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::String;

use thimble_core::code::{CodeBuffer, CodeSlot};
use thimble_firmware::io;
use thimble_firmware::native::PLATFORM;

/// The address of each function.
pub type Peer = BTreeMap<String, usize>;

/// Publishes the code that follows the test's address in the request.
pub fn clang(memory: &'static mut [u8]) -> Peer {
    let request = io::read_file(c"request").unwrap();
    let (names, code) =
        request.split_at(request.iter().position(|&byte| byte == b'\n').unwrap() + 1);
    let mut slots = [CodeSlot::new()];
    let mut buffer = CodeBuffer::new(memory, &mut slots, &PLATFORM);
    let mut draft = buffer.draft().unwrap();
    draft.bytes()[..code.len()].copy_from_slice(code);
    // Nothing else is written to this memory, so the code outlasts its buffer.
    let start = draft.publish(code.len()).unwrap().address();
    let entries =
        str::from_utf8(names).unwrap().split_whitespace().filter_map(|it| it.split_once('='));
    entries.map(|(name, offset)| (name.into(), start + offset.parse::<usize>().unwrap())).collect()
}

#[rustfmt::skip]
extern "C" fn widen_arguments(
    a: i8, b: u8, c: i16, d: u16, e: i8, f: u8, g: i16, h: u16, i: i8, j: u8, k: i16, l: u16, out: &mut [i32; 12],
) {
    *out = [
        a.into(), b.into(), c.into(), d.into(), e.into(), f.into(),
        g.into(), h.into(), i.into(), j.into(), k.into(), l.into(),
    ];
}

type TakesNarrow = extern "C" fn(i8, u8, i16, u16, i8, u8, i16, u16, i8, u8, i16, u16, *mut i32);

extern "C" fn narrow_arguments(callee: TakesNarrow, x: i32, out: *mut i32) {
    let (a, b, c, d) = (x as i8, x as u8, x as i16, x as u16);
    callee(a, b, c, d, a, b, c, d, a, b, c, d, out);
}

#[repr(C)]
struct Pair<A, B>(A, B);

unsafe extern "C" fn give<A, B>(from: *const i64) -> Pair<A, B> {
    // SAFETY: the tests pass two words that each start with a field.
    unsafe { Pair(from.cast::<A>().read(), from.add(1).cast::<B>().read()) }
}

unsafe extern "C" fn take<A, B>(
    callee: extern "C" fn(*const i64) -> Pair<A, B>,
    from: *const i64,
    to: *mut i64,
) {
    let Pair(first, second) = callee(from);
    // SAFETY: as above.
    unsafe { (to.cast::<A>().write(first), to.add(1).cast::<B>().write(second)) };
}

/// Stable Rust cannot define a variadic function, so it has no `collect`.
pub fn rustc() -> Peer {
    #[allow(non_camel_case_types)]
    type ptr = *mut ();
    let mut peer = Peer::new();
    let mut add = |name: &str, function: *const ()| peer.insert(name.into(), function as usize);
    add("widen_arguments", widen_arguments as _);
    add("narrow_arguments", narrow_arguments as _);
    macro_rules! results {
        ($($of:ident)*) => {$({
            extern "C" fn narrow(x: i32) -> $of { x as $of }
            extern "C" fn widen(callee: extern "C" fn(i32) -> $of, x: i32) -> i32 { callee(x).into() }
            add(concat!("narrow_", stringify!($of)), narrow as _);
            add(concat!("widen_", stringify!($of)), widen as _);
        })*};
    }
    results!(i8 u8 i16 u16);
    macro_rules! pairs {
        ($($first:ident)*) => { $(pairs!($first: u8 i16 i32 i64 f32 f64 ptr);)* };
        ($first:ident: $($second:ident)*) => {$(
            let types = concat!(stringify!($first), "_", stringify!($second));
            add(&format!("give_{types}"), give::<$first, $second> as _);
            add(&format!("take_{types}"), take::<$first, $second> as _);
        )*};
    }
    pairs!(u8 i16 i32 i64 f32 f64 ptr);
    peer
}
