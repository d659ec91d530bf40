/* Training: a step along a gradient in floats, and the rectifier after it. */

#include "workload.h"

enum { WEIGHTS = 512 };

static float weights[WEIGHTS], slopes[WEIGHTS], active[WEIGHTS];

LIBRARY void descend(float *restrict to, const float *restrict by, int count, float rate) {
  for (int at = 0; at < count; at++) to[at] -= rate * by[at];
}

LIBRARY void rectify(const float *restrict from, float *restrict to, int count) {
  for (int at = 0; at < count; at++) to[at] = from[at] < 0 ? 0 : from[at];
}

RUN {
  uint32_t random = (uint32_t)n | 1, checksum = 0;
  for (int at = 0; at < WEIGHTS; at++) {
    weights[at] = (float)(int16_t)next_random(&random);
    slopes[at] = (float)(int8_t)next_random(&random);
  }
  for (int32_t round = 0; round < n; round++) {
    int count = WEIGHTS - round % 3;
    descend(weights, slopes, count, 0.125f);
    rectify(weights, active, count);
    checksum = mix(checksum, (uint32_t)active[checksum % WEIGHTS]);
  }
  return (int32_t)checksum;
}
