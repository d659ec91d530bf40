/* The correlation of two signals at a few lags, and the peak of one. */

#include "workload.h"

enum { SAMPLES = 1024, LAGS = 4 };

static int16_t sent[SAMPLES], heard[SAMPLES + LAGS];

LIBRARY int32_t correlate(const int16_t *one, const int16_t *other, int count) {
  int32_t sum = 0;
  for (int at = 0; at < count; at++) sum += one[at] * other[at];
  return sum;
}

LIBRARY int16_t peak(const int16_t *samples, int count) {
  int16_t highest = INT16_MIN;
  for (int at = 0; at < count; at++) highest = samples[at] > highest ? samples[at] : highest;
  return highest;
}

RUN {
  uint32_t random = (uint32_t)n | 1, checksum = 0;
  for (int at = 0; at < SAMPLES; at++) {
    sent[at] = (int16_t)next_random(&random) >> 6;
    heard[at] = (int16_t)next_random(&random) >> 6;
  }
  for (int32_t round = 0; round < n; round++) {
    int count = SAMPLES - round % 5;
    checksum = mix(checksum, (uint32_t)correlate(sent, heard + round % LAGS, count));
    checksum = mix(checksum, (uint32_t)peak(heard, count));
    heard[checksum % SAMPLES] = (int16_t)(checksum >> 24);
  }
  return (int32_t)checksum;
}
