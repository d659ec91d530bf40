/* What the workloads in C share. Each defines RUN, which does work in proportion to `n` and returns a
   checksum. */

#include <stdint.h>

#ifdef __wasm__
#define RUN __attribute__((export_name("run"))) int32_t run(int32_t n)
#else
#define RUN int32_t run(int32_t n)
#endif

/* A routine of a library, which knows nothing of its caller's buffers. */
#define LIBRARY __attribute__((noinline))

/* A xorshift generator: input that the optimiser cannot know. The state must not be zero. */
static inline uint32_t next_random(uint32_t *state) {
  *state ^= *state << 13;
  *state ^= *state >> 17;
  return *state ^= *state << 5;
}

static inline uint32_t mix(uint32_t checksum, uint32_t value) {
  return ((checksum << 5 | checksum >> 27) ^ value) * 0x01000193u;
}

static inline int32_t clamp(int32_t value, int32_t lowest, int32_t highest) {
  return value < lowest ? lowest : value > highest ? highest : value;
}

#if __STDC_HOSTED__
#include <stdio.h>
#include <stdlib.h>

int32_t run(int32_t n);

int main(int count, char **arguments) {
  for (int index = 1; index < count; index++) printf("%d\n", run(atoi(arguments[index])));
  return 0;
}
#endif
