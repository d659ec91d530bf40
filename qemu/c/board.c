// The least that C needs to run on QEMU's boards: a stack, a way to print, and a way to stop.

#include "board.h"

#include <stdint.h>

#define START __attribute__((naked, section(".text.start"))) void _start(void)

#if defined(__riscv)
START {
    // The float unit is on, where there is one.
    __asm__("la sp, __stack_top\n li t0, 1 << 13\n .insn i 0x73, 2, x0, t0, 0x300\n call main\n tail board_exit");
}

static void call_host(uintptr_t operation, const void *block) {
    register uintptr_t a0 __asm__("a0") = operation;
    register const void *a1 __asm__("a1") = block;
    __asm__ volatile(".balign 16\n .option push\n .option norvc\n slli zero, zero, 0x1f\n ebreak\n srai zero, zero, 7\n .option pop"
                     : "+r"(a0) : "r"(a1) : "memory");
}
#elif defined(__aarch64__)
START {
    __asm__("ldr x0, =__stack_top\n mov sp, x0\n mov x0, 3 << 20\n msr cpacr_el1, x0\n isb\n bl main\n b board_exit");
}

static void call_host(uintptr_t operation, const void *block) {
    register uintptr_t x0 __asm__("x0") = operation;
    register const void *x1 __asm__("x1") = block;
    __asm__ volatile("hlt 0xf000" : "+r"(x0) : "r"(x1) : "memory");
}
#elif defined(__hexagon__)
__asm__(".section .text.start, \"ax\"\n .globl _start\n _start:\n r29 = ##__stack_top\n call main\n jump board_exit\n .previous");

static void call_linux(uintptr_t number, uintptr_t first, const void *second, uintptr_t third) {
    register uintptr_t r0 __asm__("r0") = first;
    register const void *r1 __asm__("r1") = second;
    register uintptr_t r2 __asm__("r2") = third;
    register uintptr_t r6 __asm__("r6") = number;
    __asm__ volatile("trap0(#1)" : "+r"(r0) : "r"(r1), "r"(r2), "r"(r6) : "memory");
}
#endif

#if defined(__hexagon__)
enum { WRITE = 64, EXIT_GROUP = 94 };

void board_print(const char *text) {
    for (; *text != 0; text++) {
        call_linux(WRITE, 1, text, 1);
    }
}

void board_exit(int status) {
    for (;;) {
        call_linux(EXIT_GROUP, (uintptr_t)status, 0, 0);
    }
}
#else
enum { WRITE_TEXT = 0x04, EXIT_EXTENDED = 0x20, APPLICATION_EXIT = 0x20026 };

void board_print(const char *text) { call_host(WRITE_TEXT, text); }

void board_exit(int status) {
    const uintptr_t block[] = {APPLICATION_EXIT, (uintptr_t)status};
    for (;;) {
        call_host(EXIT_EXTENDED, block);
    }
}
#endif
