// What each program is built on, as eBPF, for a board, or as a program for the workstation.

#include <stdint.h>

// The first function of the file. The packet is aligned to 8.
uint64_t run(uint8_t *packet, uint64_t length);

#ifdef __bpf__

// Helper 1 adds up some bytes, and faults if they are not all there.
static uint64_t (*const sum_bytes)(const void *start, uint64_t count) = (void *)1;

#else

static inline uint64_t sum_bytes(const void *start, uint64_t count) {
    uint64_t sum = 0;
    for (uint64_t index = 0; index < count; index++) {
        sum += ((const uint8_t *)start)[index];
    }
    return sum;
}

#endif

#if __STDC_HOSTED__

#include <inttypes.h>
#include <stdio.h>

// Runs the program on its standard input.
int main(void) {
    static _Alignas(8) uint8_t packet[2048];
    printf("%" PRIu64 "\n", run(packet, fread(packet, 1, sizeof packet, stdin)));
    return 0;
}

#endif
