/* Products of matrices: of a size that is fixed, and of sizes that the caller gives. */

#include "workload.h"

enum { SIDE = 24 };

static uint32_t left[SIDE][SIDE], right[SIDE][SIDE], product[SIDE][SIDE];
static int16_t samples[SIDE * SIDE], weights[SIDE * SIDE];
static int32_t sums[SIDE * SIDE];

LIBRARY static void multiply_fixed(void) {
  for (int row = 0; row < SIDE; row++)
    for (int column = 0; column < SIDE; column++) {
      uint32_t sum = 0;
      for (int at = 0; at < SIDE; at++) sum += left[row][at] * right[at][column];
      product[row][column] = sum;
    }
}

LIBRARY void multiply(const int16_t *a, const int16_t *b, int32_t *to, int rows, int inner, int columns) {
  for (int row = 0; row < rows; row++)
    for (int column = 0; column < columns; column++) {
      int32_t sum = 0;
      for (int at = 0; at < inner; at++) sum += a[row * inner + at] * b[at * columns + column];
      to[row * columns + column] = sum;
    }
}

RUN {
  uint32_t random = (uint32_t)n | 1, checksum = 0;
  for (int at = 0; at < SIDE * SIDE; at++) {
    left[at / SIDE][at % SIDE] = next_random(&random);
    right[at / SIDE][at % SIDE] = next_random(&random);
    samples[at] = (int16_t)next_random(&random) / 8;
    weights[at] = (int16_t)next_random(&random) / 8;
  }
  for (int32_t round = 0; round < n; round++) {
    multiply_fixed();
    multiply(samples, weights, sums, SIDE - round % 2, SIDE - round % 3, SIDE - round % 5);
    checksum = mix(checksum, product[round % SIDE][checksum % SIDE] + (uint32_t)sums[checksum % 256]);
    left[checksum % SIDE][round % SIDE] = checksum;
  }
  return (int32_t)checksum;
}
