/* Filters of 16-bit samples with several numbers of taps. */

#include "workload.h"

enum { SAMPLES = 256, MOST_TAPS = 48 };

static int16_t input[SAMPLES + MOST_TAPS], taps[MOST_TAPS], output[SAMPLES];

LIBRARY void smooth(const int16_t *from, const int16_t *weights, int count, int16_t *to, int length) {
  for (int at = 0; at < length; at++) {
    int32_t sum = 1 << 14;
    for (int tap = 0; tap < count; tap++) sum += from[at + tap] * weights[tap];
    to[at] = (int16_t)clamp(sum >> 15, INT16_MIN, INT16_MAX);
  }
}

RUN {
  uint32_t random = (uint32_t)n | 1, checksum = 0;
  for (int at = 0; at < SAMPLES + MOST_TAPS; at++) input[at] = (int16_t)next_random(&random);
  for (int tap = 0; tap < MOST_TAPS; tap++) taps[tap] = (int16_t)next_random(&random) / 32;
  for (int32_t round = 0; round < n; round++) {
    smooth(input, taps, MOST_TAPS - round % 24, output, SAMPLES - round % 3);
    checksum = mix(checksum, (uint32_t)output[checksum % SAMPLES]);
    input[round % SAMPLES] = (int16_t)checksum;
  }
  return (int32_t)checksum;
}
