/* A window, a Fourier transform in 16-bit fixed point, and the power in each bin. */

#include "workload.h"

enum { POINTS = 256 };

static int16_t samples[POINTS], window[POINTS], cosines[POINTS / 2], sines[POINTS / 2];
static int16_t real[POINTS], imaginary[POINTS];
static int32_t power[POINTS];

LIBRARY void transform(int16_t *re, int16_t *im, int points) {
  for (int half = points / 2, stride = 1; half > 0; half /= 2, stride *= 2)
    for (int start = 0; start < points; start += 2 * half)
      for (int at = 0; at < half; at++) {
        int low = start + at, high = low + half;
        int32_t a = (re[low] - re[high]) >> 1, b = (im[low] - im[high]) >> 1;
        int32_t cosine = cosines[at * stride], sine = sines[at * stride];
        re[low] = (int16_t)((re[low] + re[high]) >> 1);
        im[low] = (int16_t)((im[low] + im[high]) >> 1);
        re[high] = (int16_t)((a * cosine - b * sine) >> 15);
        im[high] = (int16_t)((a * sine + b * cosine) >> 15);
      }
}

RUN {
  uint32_t random = (uint32_t)n | 1, checksum = 0;
  int32_t cosine = 23000 << 8, sine = 0;
  for (int at = 0; at < POINTS / 2; at++) {
    cosines[at] = (int16_t)(cosine / 256), sines[at] = (int16_t)(sine / 256);
    window[at] = window[POINTS - 1 - at] = (int16_t)(at * 255);
    sine -= cosine / 41;
    cosine += sine / 41;
  }
  for (int at = 0; at < POINTS; at++) samples[at] = (int16_t)next_random(&random) / 2;
  for (int32_t round = 0; round < n; round++) {
    for (int at = 0; at < POINTS; at++) {
      real[at] = (int16_t)(samples[at] * window[at] >> 15);
      imaginary[at] = 0;
    }
    transform(real, imaginary, POINTS >> round % 2);
    for (int at = 0; at < POINTS; at++) power[at] = real[at] * real[at] + imaginary[at] * imaginary[at];
    checksum = mix(checksum, (uint32_t)power[checksum % POINTS]);
    samples[round % POINTS] = (int16_t)checksum / 2;
  }
  return (int32_t)checksum;
}
