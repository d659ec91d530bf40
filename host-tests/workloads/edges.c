/* Finds the edges in a picture by its gradients, and counts their strengths. */

#include "workload.h"

enum { WIDTH = 64, HEIGHT = 40 };

static uint8_t picture[WIDTH * HEIGHT], strengths[WIDTH * HEIGHT];
static uint32_t counts[256];

static int32_t magnitude(int32_t value) { return value < 0 ? -value : value; }

LIBRARY void gradients(const uint8_t *restrict from, uint8_t *restrict to, int width, int height) {
  for (int y = 1; y < height - 1; y++) {
    const uint8_t *above = from + (y - 1) * width, *level = above + width, *below = level + width;
    for (int x = 1; x < width - 1; x++) {
      int32_t across = above[x + 1] - above[x - 1] + 2 * (level[x + 1] - level[x - 1]);
      int32_t down = below[x - 1] - above[x - 1] + 2 * (below[x] - above[x]);
      across += below[x + 1] - below[x - 1];
      down += below[x + 1] - above[x + 1];
      to[y * width + x] = (uint8_t)clamp((magnitude(across) + magnitude(down)) / 2, 0, 255);
    }
  }
}

RUN {
  uint32_t random = (uint32_t)n | 1, checksum = 0;
  for (int at = 0; at < WIDTH * HEIGHT; at++) picture[at] = (uint8_t)next_random(&random);
  for (int32_t round = 0; round < n; round++) {
    gradients(picture, strengths, WIDTH - round % 3, HEIGHT - round % 2);
    for (int at = 0; at < WIDTH * HEIGHT; at++) counts[strengths[at]]++;
    checksum = mix(checksum, counts[(checksum + (uint32_t)round) % 256]);
  }
  return (int32_t)checksum;
}
