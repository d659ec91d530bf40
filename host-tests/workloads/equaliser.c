/* Audio in single precision: a recursive filter, a mixer and a meter. */

#include "workload.h"

enum { SAMPLES = 512 };

static float voice[SAMPLES], music[SAMPLES], mixed[SAMPLES];
static float shape[5] = {0.2f, 0.4f, 0.2f, -0.37f, 0.19f}, state[2];

LIBRARY void filter(const float *factors, float *memory, const float *from, float *to, int length) {
  float first = memory[0], second = memory[1];
  for (const float *end = from + length; from != end; from++) {
    float x = *from, y = factors[0] * x + first;
    first = factors[1] * x - factors[3] * y + second;
    second = factors[2] * x - factors[4] * y;
    *to++ = y;
  }
  memory[0] = first, memory[1] = second;
}

LIBRARY void add_scaled(float *restrict to, const float *restrict from, float gain, int length) {
  for (int at = 0; at < length; at++) to[at] = to[at] * 0.5f + from[at] * gain;
}

LIBRARY float energy(const float *samples, int length) {
  float sum = 0;
  for (int at = 0; at < length; at++) sum += samples[at] * samples[at];
  return sum;
}

RUN {
  uint32_t random = (uint32_t)n | 1, checksum = 0;
  for (int at = 0; at < SAMPLES; at++) {
    voice[at] = (float)(int16_t)next_random(&random) * 0x1p-12f;
    music[at] = (float)(int16_t)next_random(&random) * 0x1p-12f;
  }
  for (int32_t round = 0; round < n; round++) {
    int length = SAMPLES - round % 5;
    filter(shape, state, voice, mixed, length);
    add_scaled(mixed, music, (float)(round % 9) * 0.125f, length);
    union {
      float value;
      uint32_t bits;
    } level = {energy(mixed, length)};
    checksum = mix(checksum, level.bits);
  }
  return (int32_t)checksum;
}
