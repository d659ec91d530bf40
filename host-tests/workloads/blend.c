/* Pixels: blending by an alpha channel, conversion to grey, and a curve from a table. */

#include "workload.h"

enum { PIXELS = 1024 };

static uint8_t front[4 * PIXELS], back[3 * PIXELS], grey[PIXELS], curve[256];

LIBRARY void blend(const uint8_t *over, uint8_t *under, int pixels) {
  for (int at = 0; at < pixels; at++) {
    uint32_t alpha = over[4 * at + 3];
    for (int channel = 0; channel < 3; channel++) {
      uint32_t sum = over[4 * at + channel] * alpha + under[3 * at + channel] * (255 - alpha);
      under[3 * at + channel] = (uint8_t)((sum + 128) >> 8);
    }
  }
}

LIBRARY void to_grey(const uint8_t *restrict from, uint8_t *restrict to, int pixels) {
  for (; pixels > 0; pixels--, from += 3) *to++ = (uint8_t)((77 * from[0] + 150 * from[1] + 29 * from[2]) >> 8);
}

LIBRARY void apply(const uint8_t *table, uint8_t *pixels, int count) {
  for (int at = 0; at < count; at++) pixels[at] = table[pixels[at]];
}

RUN {
  uint32_t random = (uint32_t)n | 1, checksum = 0;
  for (int at = 0; at < 4 * PIXELS; at++) front[at] = (uint8_t)next_random(&random);
  for (int level = 0; level < 256; level++) curve[level] = (uint8_t)(level * level / 255);
  for (int32_t round = 0; round < n; round++) {
    int pixels = PIXELS - round % 7;
    blend(front + 4 * (round % 7), back, pixels);
    to_grey(back, grey, pixels);
    apply(curve, grey, pixels);
    checksum = mix(checksum, grey[(checksum + (uint32_t)round) % PIXELS]);
  }
  return (int32_t)checksum;
}
