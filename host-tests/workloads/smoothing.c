/* An image is smoothed down its columns and along its rows. */

#include "workload.h"

enum { WIDTH = 128, HEIGHT = 16 };

static uint8_t image[WIDTH * (HEIGHT + 2)], columns[WIDTH * HEIGHT + 2], smooth[WIDTH * HEIGHT];

LIBRARY void smooth_by(const uint8_t *restrict from, uint8_t *restrict to, int count, int step) {
  for (int at = 0; at < count; at++) to[at] = (uint8_t)((from[at] + 2 * from[at + step] + from[at + 2 * step] + 2) >> 2);
}

RUN {
  uint32_t random = (uint32_t)n | 1, checksum = 0;
  for (int at = 0; at < WIDTH * (HEIGHT + 2); at++) {
    image[at] = (uint8_t)next_random(&random);
  }
  for (int32_t round = 0; round < n; round++) {
    smooth_by(image, columns, WIDTH * HEIGHT, WIDTH);
    smooth_by(columns, smooth, WIDTH * HEIGHT - round % 5, 1);
    checksum = mix(checksum, smooth[checksum % (WIDTH * HEIGHT)]);
    image[checksum % (WIDTH * HEIGHT)] = (uint8_t)round;
  }
  return (int32_t)checksum;
}
