/* Audio: a gain in Q14, and a saturating sum of two channels. */

#include "workload.h"

enum { SAMPLES = 1024 };

static int16_t voice[SAMPLES], music[SAMPLES], scaled[SAMPLES];

LIBRARY void amplify(const int16_t *restrict from, int16_t *restrict to, int count, int16_t gain) {
  for (int at = 0; at < count; at++) to[at] = (int16_t)clamp((from[at] * gain + 8192) >> 14, -32768, 32767);
}

LIBRARY void add(const int16_t *restrict from, int16_t *restrict to, int count) {
  for (int at = 0; at < count; at++) to[at] = (int16_t)clamp(to[at] + from[at], -32768, 32767);
}

RUN {
  uint32_t random = (uint32_t)n | 1, checksum = 0;
  for (int at = 0; at < SAMPLES; at++) {
    voice[at] = (int16_t)next_random(&random);
    music[at] = (int16_t)next_random(&random);
  }
  for (int32_t round = 0; round < n; round++) {
    int count = SAMPLES - round % 5;
    amplify(voice, scaled, count, (int16_t)(9000 + 100 * (round % 128)));
    add(music, scaled, count);
    checksum = mix(checksum, (uint32_t)scaled[checksum % SAMPLES]);
  }
  return (int32_t)checksum;
}
