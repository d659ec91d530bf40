/* A small network in 8-bit integers: a convolution, pooling and a dense layer. */

#include "workload.h"

enum { SIDE = 10, INNER = SIDE - 2, CHANNELS = 16, FILTERS = 8, CLASSES = 24 };
enum { FEATURES = INNER / 2 * (INNER / 2) * FILTERS };

static int8_t image[SIDE * SIDE * CHANNELS], kernels[FILTERS * 9 * CHANNELS];
static int8_t maps[INNER * INNER * FILTERS], features[FEATURES];
static int8_t weights[CLASSES * FEATURES], scores[CLASSES];
static int32_t biases[CLASSES];

static int8_t requantise(int32_t sum, int32_t scale) {
  return (int8_t)clamp((int32_t)(((int64_t)sum * scale + (1 << 30)) >> 31), -128, 127);
}

LIBRARY void convolve(const int8_t *from, const int8_t *kernel, int8_t *to, int channels, int32_t zero) {
  for (int y = 0; y < INNER; y++)
    for (int x = 0; x < INNER; x++)
      for (int filter = 0; filter < FILTERS; filter++) {
        int32_t sum = biases[filter];
        for (int row = 0; row < 3; row++) {
          const int8_t *pixels = from + ((y + row) * SIDE + x) * channels;
          const int8_t *taps = kernel + (filter * 3 + row) * 3 * channels;
          for (int at = 0; at < 3 * channels; at++) sum += (pixels[at] + zero) * taps[at];
        }
        *to++ = requantise(sum, 2000000);
      }
}

static int8_t larger(int8_t a, int8_t b) { return a > b ? a : b; }

static void pool(void) {
  int8_t *to = features;
  for (int y = 0; y < INNER; y += 2)
    for (int x = 0; x < INNER; x += 2)
      for (int filter = 0; filter < FILTERS; filter++) {
        const int8_t *corner = &maps[(y * INNER + x) * FILTERS + filter];
        const int8_t *below = corner + INNER * FILTERS;
        *to++ = larger(larger(corner[0], corner[FILTERS]), larger(below[0], below[FILTERS]));
      }
}

static void dense(void) {
  for (int class = 0; class < CLASSES; class++) {
    int32_t sum = biases[class];
    for (int at = 0; at < FEATURES; at++) sum += features[at] * weights[class * FEATURES + at];
    scores[class] = requantise(sum, 1500000);
  }
}

static void fill(int8_t *bytes, int length, uint32_t *random) {
  for (int at = 0; at < length; at++) bytes[at] = (int8_t)next_random(random);
}

RUN {
  uint32_t random = (uint32_t)n | 1, checksum = 0;
  fill(image, sizeof image, &random);
  fill(kernels, sizeof kernels, &random);
  fill(weights, sizeof weights, &random);
  for (int class = 0; class < CLASSES; class++) biases[class] = (int16_t)next_random(&random);
  for (int32_t round = 0; round < n; round++) {
    convolve(image, kernels, maps, CHANNELS - round % 2, round % 7);
    pool();
    dense();
    for (int class = 0; class < CLASSES; class++) checksum = mix(checksum, (uint32_t)scores[class]);
  }
  return (int32_t)checksum;
}
