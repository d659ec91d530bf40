// Gives the Internet checksum of the whole packet.

#include "program.h"

uint64_t run(uint8_t *packet, uint64_t length) {
    uint32_t sum = 0, bytes = length;
    for (uint32_t index = 0; index < bytes / 2; index++) {
        sum += ((const uint16_t *)packet)[index];
    }
    if (bytes % 2 != 0) {
        sum += packet[bytes - 1];
    }
    while (sum > 0xffff) {
        sum = (sum & 0xffff) + (sum >> 16);
    }
    return (uint16_t)~sum;
}
