/* Video: how far two frames differ, and which pixels have changed much. */

#include "workload.h"

enum { PIXELS = 2048 };

static uint8_t earlier[PIXELS], later[PIXELS], moved[PIXELS];

LIBRARY int32_t distance(const uint8_t *one, const uint8_t *other, int count) {
  int32_t sum = 0;
  for (int at = 0; at < count; at++) sum += __builtin_abs(one[at] - other[at]);
  return sum;
}

LIBRARY void mark(const uint8_t *one, const uint8_t *other, uint8_t *restrict to, int count, uint8_t limit) {
  for (int at = 0; at < count; at++) to[at] = (uint8_t)(one[at] - other[at]) > limit ? 255 : 0;
}

RUN {
  uint32_t random = (uint32_t)n | 1, checksum = 0;
  for (int at = 0; at < PIXELS; at++) {
    earlier[at] = (uint8_t)next_random(&random);
    later[at] = (uint8_t)next_random(&random);
  }
  for (int32_t round = 0; round < n; round++) {
    int count = PIXELS - round % 5;
    checksum = mix(checksum, (uint32_t)distance(earlier, later, count));
    mark(earlier, later, moved, count, (uint8_t)checksum);
    later[checksum % PIXELS] ^= moved[round % PIXELS];
  }
  return (int32_t)checksum;
}
