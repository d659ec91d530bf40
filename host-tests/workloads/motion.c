/* Searches for a block of one frame in another, by the sum of absolute differences. */

#include "workload.h"

enum { SIDE = 48, BLOCK = 16, REACH = 6 };

static uint8_t earlier[SIDE * SIDE], later[SIDE * SIDE];

LIBRARY uint32_t difference(const uint8_t *one, const uint8_t *other, int stride, int size) {
  uint32_t sum = 0;
  for (int y = 0; y < size; y++, one += stride, other += stride)
    for (int x = 0; x < size; x++) {
      int32_t step = one[x] - other[x];
      sum += (uint32_t)(step < 0 ? -step : step);
    }
  return sum;
}

RUN {
  uint32_t random = (uint32_t)n | 1, checksum = 0;
  for (int at = 0; at < SIDE * SIDE; at++) {
    earlier[at] = (uint8_t)next_random(&random);
    later[at] = (uint8_t)next_random(&random);
  }
  for (int32_t round = 0; round < n; round++) {
    uint32_t best = UINT32_MAX;
    for (int y = 0; y < REACH; y++)
      for (int x = 0; x < REACH; x++) {
        const uint8_t *candidate = earlier + y * SIDE + x + round % 8;
        uint32_t found = difference(candidate, later + round % 16, SIDE, BLOCK + round % 4);
        best = found < best ? found : best;
      }
    checksum = mix(checksum, best);
  }
  return (int32_t)checksum;
}
