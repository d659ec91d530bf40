// Stirs the packet's words with every operation at both widths, and counts its bytes on the stack
// through a function of its own and a helper.

#include "program.h"

__attribute__((noinline)) static void count(uint8_t *counts, const uint8_t *bytes, uint64_t length) {
    for (uint64_t index = 0; index < length; index++) {
        counts[bytes[index] % 16]++;
    }
}

uint64_t run(uint8_t *packet, uint64_t length) {
    uint64_t wide = 0x9e3779b97f4a7c15;
    uint32_t narrow = 1;
    for (uint64_t index = 0; index < length / 8; index++) {
        uint64_t word = ((uint64_t *)packet)[index];
        uint32_t half = ((uint32_t *)packet)[2 * index + 1];
        wide = (wide ^ __builtin_bswap64(word)) * 31 + wide / (word >> 40 | 1) - wide % (half | 1);
        wide += (wide << (half & 63)) ^ (uint64_t)((int64_t)word >> (narrow & 63));
        narrow = (narrow + __builtin_bswap32(half)) * 33 - half / (narrow | 1) + half % 1000;
        narrow ^= (uint32_t)((int32_t)half >> (word & 31)) | -narrow >> 7;
        wide += (uint64_t)((int8_t *)packet)[index] + (uint64_t)(int16_t)narrow;
        if ((int64_t)word < (int64_t)wide || (int32_t)half >= (int32_t)narrow) {
            wide = -wide;
        } else if (word > wide && (half & 0x180) != 0) {
            ((uint16_t *)packet)[4 * index] = (uint16_t)wide;
        }
#if !defined(__bpf__) || __BPF_CPU_VERSION__ >= 4
        // Older versions have no signed division.
        wide ^= (uint64_t)((int64_t)word / (int64_t)(half | 2));
        narrow += (uint32_t)((int32_t)half % (int32_t)(narrow >> 9 | 2));
#else
        uint64_t quotient = ((int64_t)word < 0 ? -word : word) / (half | 2);
        uint32_t remainder = ((int32_t)half < 0 ? -half : half) % (narrow >> 9 | 2);
        wide ^= (int64_t)word < 0 ? -quotient : quotient;
        narrow += (int32_t)half < 0 ? -remainder : remainder;
#endif
    }
    uint8_t counts[16] = {0};
    count(counts, packet, length);
    return wide + narrow + (sum_bytes(counts + 3, 9) << 32);
}
