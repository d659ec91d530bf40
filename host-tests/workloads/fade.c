/* Pixels: a cross-fade of two pictures, and a change of brightness that saturates. */

#include "workload.h"

enum { PIXELS = 2048 };

static uint8_t before[PIXELS], after[PIXELS], shown[PIXELS];

LIBRARY void fade(const uint8_t *one, const uint8_t *other, uint8_t *restrict to, int count, uint8_t share) {
  for (int at = 0; at < count; at++) to[at] = (uint8_t)((one[at] * share + other[at] * (256 - share)) >> 8);
}

LIBRARY void brighten(uint8_t *pixels, int count, uint8_t step) {
  for (int at = 0; at < count; at++) pixels[at] = (uint8_t)clamp(pixels[at] + step, 0, 255);
}

RUN {
  uint32_t random = (uint32_t)n | 1, checksum = 0;
  for (int at = 0; at < PIXELS; at++) {
    before[at] = (uint8_t)next_random(&random);
    after[at] = (uint8_t)next_random(&random);
  }
  for (int32_t round = 0; round < n; round++) {
    int count = PIXELS - round % 5;
    fade(before, after, shown, count, (uint8_t)(7 * round));
    brighten(shown, count, (uint8_t)(round % 64));
    checksum = mix(checksum, shown[checksum % PIXELS]);
  }
  return (int32_t)checksum;
}
