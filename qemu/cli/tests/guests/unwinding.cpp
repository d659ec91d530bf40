// Throws through destructors, one of which throws and catches many more meanwhile.
#include <stdio.h>
#include <stdlib.h>

// Distributions build libc++abi for WebAssembly without exceptions. This is enough for `catch (...)`.
asm(".globl __cpp_exception\n.tagtype __cpp_exception i32\n__cpp_exception:");
asm(".globl _ZTIi\n.section .rodata.int_type,\"\",@\n_ZTIi:\n.int32 0\n.size _ZTIi, 4\n.text");
static void *caught;
extern "C" {
void *__cxa_allocate_exception(size_t bytes) noexcept { return malloc(bytes); }
void __cxa_throw(void *thrown, void *, void *) { __builtin_wasm_throw(0, thrown); }
void *__cxa_begin_catch(void *thrown) noexcept { return caught = thrown; }
void __cxa_end_catch() {}
void __cxa_rethrow() { __builtin_wasm_throw(0, caught); }
}
namespace std {
void terminate() noexcept { abort(); }
} // namespace std

namespace {

int destroyed;

struct Counted {
    ~Counted() { destroyed++; }
};

[[gnu::noinline]] void fail(int depth, int code) {
    Counted counted;
    if (depth == 0)
        throw code;
    fail(depth - 1, code);
}

struct Busy {
    ~Busy() {
        for (int round = 0; round < 100; round++)
            try {
                fail(2, round);
            } catch (...) {
            }
    }
};

} // namespace

int main() {
    try {
        try {
            Busy busy;
            fail(40, 1234);
        } catch (...) {
            puts("again");
            throw;
        }
    } catch (...) {
        printf("caught %d, destroyed %d\n", *static_cast<int *>(caught), destroyed);
    }
}
