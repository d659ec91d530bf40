/* Networking: a payload is masked, its lines are counted, and its 16-bit words are summed. */

#include "workload.h"

enum { BYTES = 1536 };

static uint8_t payload[BYTES], key[BYTES];
static uint16_t words[BYTES / 2];

LIBRARY void mask(uint8_t *restrict to, const uint8_t *restrict with, int count) {
  for (int at = 0; at < count; at++) to[at] ^= with[at];
}

LIBRARY uint32_t count_lines(const uint8_t *text, int count) {
  uint32_t lines = 0;
  for (int at = 0; at < count; at++) lines += text[at] == '\n';
  return lines;
}

LIBRARY uint32_t sum_words(const uint16_t *from, int count) {
  uint32_t sum = 0;
  for (int at = 0; at < count; at++) sum += from[at];
  return sum;
}

RUN {
  uint32_t random = (uint32_t)n | 1, checksum = 0;
  for (int at = 0; at < BYTES; at++) {
    payload[at] = (uint8_t)next_random(&random);
    key[at] = (uint8_t)next_random(&random);
  }
  for (int32_t round = 0; round < n; round++) {
    int count = BYTES - round % 5;
    mask(payload, key, count);
    words[round % (BYTES / 2)] = (uint16_t)next_random(&random);
    checksum = mix(checksum, count_lines(payload, count) + sum_words(words, count / 2));
  }
  return (int32_t)checksum;
}
