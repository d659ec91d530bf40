/* Inference: a dense layer of signed bytes. */

#include "workload.h"

enum { INPUTS = 128, OUTPUTS = 32 };

static int8_t weights[OUTPUTS * INPUTS], inputs[INPUTS];
static int32_t outputs[OUTPUTS];

LIBRARY void dense(const int8_t *matrix, const int8_t *vector, int32_t *restrict to, int rows, int columns) {
  for (int row = 0; row < rows; row++) {
    int32_t sum = 0;
    for (int column = 0; column < columns; column++) sum += matrix[row * columns + column] * vector[column];
    to[row] = sum;
  }
}

RUN {
  uint32_t random = (uint32_t)n | 1, checksum = 0;
  for (int at = 0; at < OUTPUTS * INPUTS; at++) {
    weights[at] = (int8_t)next_random(&random);
  }
  for (int32_t round = 0; round < n; round++) {
    inputs[round % INPUTS] = (int8_t)next_random(&random);
    dense(weights, inputs, outputs, OUTPUTS - round % 2, INPUTS - 32 * (round % 2));
    checksum = mix(checksum, (uint32_t)outputs[checksum % OUTPUTS]);
  }
  return (int32_t)checksum;
}
