// Sums the numbers of its input, and leaves a deep call by `longjmp` at each negative one.
#include <stdio.h>
#include <stdlib.h>

// Older releases of wasi-libc have no <setjmp.h>. `jumps-runtime.c` has what it would link.
typedef void *jmp_buf[4];
int setjmp(jmp_buf) __attribute__((returns_twice));
_Noreturn void longjmp(jmp_buf, int);

static jmp_buf refusal;

__attribute__((noinline)) static long check(long number, int depth) {
    volatile long kept[8] = {number};
    if (depth == 0 && number < 0)
        longjmp(refusal, (int)-number);
    return depth == 0 ? number : check(number, depth - 1) + kept[1];
}

int main(int count, char **arguments) {
    volatile long sum = 0, refused = 0;
    refused += setjmp(refusal);
    for (char line[32]; fgets(line, sizeof line, stdin);)
        sum += check(strtol(line, NULL, 10), 5);
    printf("%s: %ld, %ld refused, mean %.2f\n", arguments[count - 1], sum, refused, sum / 3.0);
    return 3;
}
