/* Inference: sums take a bias, and are scaled and clamped to bytes. */

#include "workload.h"

enum { SUMS = 1024 };

static int32_t sums[SUMS], biases[SUMS];
static uint8_t outputs[SUMS];

LIBRARY void add_bias(int32_t *restrict to, const int32_t *restrict from, int count) {
  for (int at = 0; at < count; at++) to[at] += from[at];
}

LIBRARY void quantise(const int32_t *restrict from, uint8_t *restrict to, int count, int32_t scale) {
  for (int at = 0; at < count; at++) to[at] = (uint8_t)clamp((from[at] * scale >> 12) + 128, 0, 255);
}

RUN {
  uint32_t random = (uint32_t)n | 1, checksum = 0;
  for (int at = 0; at < SUMS; at++) {
    sums[at] = (int16_t)next_random(&random);
    biases[at] = (int8_t)next_random(&random);
  }
  for (int32_t round = 0; round < n; round++) {
    int count = SUMS - round % 5;
    add_bias(sums, biases, count);
    quantise(sums, outputs, count, 3 + round % 16);
    checksum = mix(checksum, outputs[checksum % SUMS]);
  }
  return (int32_t)checksum;
}
