// The other side of calls to and from built code. It calls no library, so it needs no linker.

#include <stdarg.h>
#include <stdint.h>

typedef uint8_t u8;
typedef int8_t i8;
typedef uint16_t u16;
typedef int16_t i16;
typedef int32_t i32;
typedef int64_t i64;
typedef float f32;
typedef double f64;
typedef void *ptr;

#define NARROW i8, u8, i16, u16

// The last four are on the stack everywhere.
void widen_arguments(i8 a, u8 b, i16 c, u16 d, i8 e, u8 f, i16 g, u16 h, i8 i, u8 j, i16 k, u16 l, i32 *out) {
    out[0] = a, out[1] = b, out[2] = c, out[3] = d, out[4] = e, out[5] = f;
    out[6] = g, out[7] = h, out[8] = i, out[9] = j, out[10] = k, out[11] = l;
}

void narrow_arguments(void (*callee)(NARROW, NARROW, NARROW, i32 *), i32 x, i32 *out) {
    callee(x, x, x, x, x, x, x, x, x, x, x, x, out);
}

#define RESULT(T)                                       \
    T narrow_##T(i32 x) { return x; }                   \
    i32 widen_##T(T (*callee)(i32), i32 x) { return callee(x); }

RESULT(i8)
RESULT(u8)
RESULT(i16)
RESULT(u16)

// Keeps the bits of each further argument. Each kind is `i`, `l` or `d`.
void collect(i64 *out, const char *kinds, ...) {
    va_list rest;
    va_start(rest, kinds);
    for (; *kinds; kinds++, out++) {
        if (*kinds == 'd') {
            double number = va_arg(rest, double);
            __builtin_memcpy(out, &number, sizeof number);
        } else {
            *out = *kinds == 'l' ? va_arg(rest, i64) : va_arg(rest, int);
        }
    }
    va_end(rest);
}

// Each field lies at the start of eight bytes of its own.
#define PAIR(A, B)                                                                 \
    struct A##_##B { A first; B second; };                                         \
    struct A##_##B give_##A##_##B(const i64 *from) {                               \
        return (struct A##_##B){*(const A *)from, *(const B *)(from + 1)};         \
    }                                                                              \
    void take_##A##_##B(struct A##_##B (*callee)(const i64 *), const i64 *from, i64 *to) { \
        struct A##_##B pair = callee(from);                                        \
        *(A *)to = pair.first, *(B *)(to + 1) = pair.second;                       \
    }

#define PAIRS(A) PAIR(A, u8) PAIR(A, i16) PAIR(A, i32) PAIR(A, i64) PAIR(A, f32) PAIR(A, f64) PAIR(A, ptr)

PAIRS(u8)
PAIRS(i16)
PAIRS(i32)
PAIRS(i64)
PAIRS(f32)
PAIRS(f64)
PAIRS(ptr)
