/* Audio: two channels become their middle and their side, which are then interleaved. */

#include "workload.h"

enum { FRAMES = 1024 };

static int16_t left[FRAMES], right[FRAMES], middle[FRAMES], side[FRAMES], packed[2 * FRAMES];

LIBRARY void split(const int16_t *one, const int16_t *other, int16_t *restrict sums, int16_t *restrict differences, int count) {
  for (int at = 0; at < count; at++) {
    sums[at] = (int16_t)((one[at] + other[at]) >> 1);
    differences[at] = (int16_t)(one[at] - other[at]);
  }
}

LIBRARY void interleave(const int16_t *one, const int16_t *other, int16_t *restrict to, int count) {
  for (int at = 0; at < count; at++) {
    to[2 * at] = one[at];
    to[2 * at + 1] = other[at];
  }
}

RUN {
  uint32_t random = (uint32_t)n | 1, checksum = 0;
  for (int at = 0; at < FRAMES; at++) {
    left[at] = (int16_t)next_random(&random);
    right[at] = (int16_t)next_random(&random);
  }
  for (int32_t round = 0; round < n; round++) {
    int count = FRAMES - round % 5;
    split(left, right, middle, side, count);
    interleave(middle, side, packed, count);
    checksum = mix(checksum, (uint32_t)packed[checksum % (2 * FRAMES)]);
  }
  return (int32_t)checksum;
}
