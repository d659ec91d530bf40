/* A cascade of recursive filters in fixed point, with 64-bit sums. */

#include "workload.h"

enum { SAMPLES = 512, STAGES = 4 };

struct stage {
  int32_t forward[3], back[2], inputs[2], outputs[2];
};

static int32_t signal[SAMPLES];
static struct stage stages[STAGES];

LIBRARY void run_stage(struct stage *stage, int32_t *samples, int length) {
  int32_t x1 = stage->inputs[0], x2 = stage->inputs[1];
  int32_t y1 = stage->outputs[0], y2 = stage->outputs[1];
  const int32_t b0 = stage->forward[0], b1 = stage->forward[1], b2 = stage->forward[2];
  const int32_t a1 = stage->back[0], a2 = stage->back[1];
  for (int at = 0; at < length; at++) {
    int32_t x = samples[at];
    int64_t sum = (int64_t)b0 * x + (int64_t)b1 * x1 + (int64_t)b2 * x2;
    sum += (int64_t)a1 * y1 + (int64_t)a2 * y2;
    x2 = x1, x1 = x, y2 = y1;
    samples[at] = y1 = (int32_t)(sum >> 30);
  }
  stage->inputs[0] = x1, stage->inputs[1] = x2;
  stage->outputs[0] = y1, stage->outputs[1] = y2;
}

RUN {
  uint32_t random = (uint32_t)n | 1, checksum = 0;
  for (int at = 0; at < SAMPLES; at++) signal[at] = (int32_t)next_random(&random) / 256;
  for (int stage = 0; stage < STAGES; stage++) {
    for (int tap = 0; tap < 3; tap++) stages[stage].forward[tap] = (int32_t)next_random(&random) / 8;
    for (int tap = 0; tap < 2; tap++) stages[stage].back[tap] = (int32_t)next_random(&random) / 8;
  }
  for (int32_t round = 0; round < n; round++) {
    signal[round % SAMPLES] = (int32_t)next_random(&random) / 256;
    for (int stage = 0; stage < STAGES; stage++) run_stage(&stages[stage], signal, SAMPLES - round % 5);
    checksum = mix(checksum, (uint32_t)signal[checksum % SAMPLES]);
  }
  return (int32_t)checksum;
}
