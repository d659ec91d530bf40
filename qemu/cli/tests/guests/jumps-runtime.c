// What LLVM's lowering of `setjmp` calls.
#include <stddef.h>
#include <stdint.h>

struct jump {
    void *buffer;
    int value;
};

struct buffer {
    void *invocation;
    uint32_t label;
    struct jump jump;
};

__asm__(".globl __c_longjmp\n.tagtype __c_longjmp i32\n__c_longjmp:");

void __wasm_setjmp(struct buffer *buffer, uint32_t label, void *invocation) {
    *buffer = (struct buffer){.invocation = invocation, .label = label};
}

uint32_t __wasm_setjmp_test(struct buffer *buffer, void *invocation) {
    return buffer->invocation == invocation ? buffer->label : 0;
}

void __wasm_longjmp(struct buffer *buffer, int value) {
    enum { LONGJMP_TAG = 1 };
    buffer->jump = (struct jump){buffer, value ? value : 1};
    __builtin_wasm_throw(LONGJMP_TAG, &buffer->jump);
}
